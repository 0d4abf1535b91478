//! Turns a survey and the options into the one schema that every batch has.

use std::collections::HashSet;

use lath::{Description, Error, Expr, Field, Result, Schema, Type};

use super::footer::has_order;
use super::given::{check_units, with_categories_of};
use super::merge::{Conflict, merge};
use super::samples::{self, interleaved_schema};
use super::survey::First;
use super::{Missing, ReadOptions, Survey};
use crate::Dataset;

/// A read whose types are settled.
pub struct Plan {
    pub options: ReadOptions,
    /// Only what it says [about](Survey::about) the files to read.
    pub survey: Survey,
    /// The columns that come from files and folders.
    pub data: Schema,
    /// Those, and what else the filter tests.
    pub tested: Schema,
    /// `data`, and the columns of origin.
    pub output: Schema,
    /// Those, with the keys that all files have together.
    pub description: Description,
}

impl Plan {
    pub fn new(options: &ReadOptions, survey: &Survey, dataset: &Dataset) -> Result<Plan> {
        if options.batch_rows == Some(0)
            || options.batch_bytes == Some(0)
            || options.samples == Some(Some(0))
        {
            return Err(error!(Usage, "a batch needs room for a row"));
        }
        let (all, conflicts) = options.all_columns(survey)?;
        let all = all.with_dictionaries(&options.dictionaries)?;
        let selected = options.selected(&all);
        let data = selected
            .as_ref()
            .map_or_else(|| Ok(all.clone()), |paths| select(&all, paths))?;
        let tested = match selected {
            Some(paths) => select(
                &all,
                &paths
                    .into_iter()
                    .chain(options.tested().map(str::to_owned))
                    .collect::<Vec<_>>(),
            )?,
            None => data.clone(),
        };
        if let Some(conflict) = conflicts
            .into_iter()
            .find(|conflict| find(tested.fields(), &conflict.names).is_some())
        {
            return Err(conflict.error);
        }
        let footers = survey.footers.values();
        check_units(
            &footers
                .map(|footer| (footer.schema().fields(), &*footer.first.1))
                .collect::<Vec<_>>(),
            tested.fields(),
        )?;
        options
            .filter
            .iter()
            .try_for_each(|filter| filter.check(&tested))?;
        if options.missing == Missing::Fail && options.samples.is_none() {
            check_present(survey, &data)?;
        }
        if options.samples.is_some() {
            samples::id_position(&data)?;
        }
        let output = options.with_origins(&data)?;
        Ok(Plan {
            options: options.clone(),
            survey: survey.about(dataset),
            data,
            tested,
            description: options.joined_keys(survey, &output)?,
            output,
        })
    }
}

impl ReadOptions {
    /// The paths that the filter tests.
    pub(super) fn tested(&self) -> impl Iterator<Item = &str> {
        self.filter.iter().flat_map(Expr::columns)
    }

    /// The paths that the caller has named.
    pub(super) fn named(&self) -> impl Iterator<Item = &str> {
        let overridden = self
            .overrides
            .iter()
            .filter(|_| self.schema.is_none())
            .map(|given| &given.name);
        self.select
            .iter()
            .flatten()
            .chain(overridden)
            .map(String::as_str)
            .chain(self.tested())
    }

    pub(super) fn lacks_a_column(&self, survey: &Survey) -> bool {
        let lacks = |(found, _): (Schema, _)| self.named().any(|path| found.resolve(path).is_err());
        self.schema.is_none() && !self.fills_all() && self.found(survey).is_ok_and(lacks)
    }

    fn fills_all(&self) -> bool {
        self.missing == Missing::FillAll || self.samples.is_some()
    }

    /// The columns of the files, or the given ones, and then those of the folders.
    pub(super) fn found(&self, survey: &Survey) -> Result<(Schema, Vec<Conflict>)> {
        let inferred = survey.lines.as_ref().filter(|_| self.schema.is_none());
        let inferred = inferred.map(|lines| {
            lath_json::ReadOptions::new()
                .strict(self.strict)
                .schema(&lines.inference)
        });
        let inferred = inferred.transpose()?;
        let mut schemas: Vec<_> = survey
            .footers
            .values()
            .map(|footer| (&footer.first, footer.schema()))
            .collect();
        schemas.extend(
            survey
                .lines
                .as_ref()
                .map(|lines| &lines.first)
                .zip(inferred.as_ref()),
        );
        schemas.sort_by_key(|(first, _)| *first);
        let named = schemas
            .into_iter()
            .map(|((_, file), schema)| (schema, &**file));
        let merged = || merge(&named.collect::<Vec<_>>());
        let (stored, conflicts) = match &self.schema {
            // The order of categories is known only from the files.
            Some(given) if has_order(given.fields()) => {
                let (found, mut conflicts) = merged();
                conflicts.retain(|conflict| {
                    find(given.fields(), &conflict.names).is_some_and(Field::lacks_categories)
                });
                (
                    Schema::new(with_categories_of(given.fields(), found.fields())),
                    conflicts,
                )
            }
            Some(given) => (given.clone(), Vec::new()),
            None => merged(),
        };
        let mut keys: Vec<_> = survey
            .folders
            .iter()
            .map(|(key, place)| (place, key))
            .collect();
        keys.sort();
        let mut fields = stored.fields().to_vec();
        for (_, key) in keys {
            match stored.position(key).map(|position| &mut fields[position]) {
                Some(field) if field.ty == Type::Null && self.schema.is_none() => {
                    field.ty = Type::String
                }
                Some(_) => {}
                None => fields.push(Field::optional(key, Type::String)),
            }
        }
        Ok((Schema::new(fields), conflicts))
    }

    /// The description of all the surveyed files together, as `output`.
    fn joined_keys(&self, survey: &Survey, output: &Schema) -> Result<Description> {
        let footers = survey
            .footers
            .values()
            .map(|footer| (&footer.first, footer.description.clone()));
        let mut inputs: Vec<_> = footers.collect();
        if let Some(lines) = survey.lines.as_ref().filter(|_| !inputs.is_empty()) {
            inputs.push((
                &lines.first,
                Description::new(&super::survey::keys_of(&lines.inference)?, &[]),
            ));
        }
        inputs.sort_by_key(|(first, _)| *first);
        let join = |inputs: &[(&First, Description)]| {
            let named: Vec<_> = inputs
                .iter()
                .map(|((_, file), input)| (input, &**file))
                .collect();
            Description::join(&named, output)
        };
        // Files may label a column differently if the caller has said what it is, or wants only what is stored.
        let joined = join(&inputs).or_else(|_| {
            for (_, input) in &mut inputs {
                if self.stored_types {
                    *input = Description::new(input.schema(), &[]);
                }
                *input = self
                    .overrides
                    .iter()
                    .fold(input.clone(), |input, given| without(&input, &given.name));
            }
            join(&inputs).map_err(super::merge::with_remedy)
        });
        let all_store = |name: &str| {
            survey
                .footers
                .values()
                .all(|footer| footer.schema().position(name).is_some())
        };
        survey.ranges.check_apart_from(output, &all_store)?;
        let range = survey.ranges.join().map(|range| {
            self.plain_limit()
                .and_then(|rows| range.slice(0..rows))
                .unwrap_or(range)
        });
        Ok(joined?.with_range_index(range.as_ref()))
    }

    /// Every column that can be selected or tested, in its final type, and the conflicts that no given type settles.
    fn all_columns(&self, survey: &Survey) -> Result<(Schema, Vec<Conflict>)> {
        let (mut all, mut conflicts) = self.found(survey)?;
        let has_no_file =
            survey.footers.is_empty() && survey.lines.is_none() && self.schema.is_none();
        let reserved = if self.samples.is_some() && self.schema.is_none() {
            interleaved_schema()
        } else {
            Schema::default()
        };
        for field in reserved.fields() {
            let position = all.position(&field.name).unwrap_or(all.fields().len());
            all = edit(&all, &[position], &|_| field.clone());
            conflicts.retain(|conflict| conflict.steps[0] != position);
        }
        for path in self.named() {
            let Err(unknown) = all.resolve(path) else {
                continue;
            };
            if let Some(inside) = conflicts
                .iter()
                .position(|conflict| path.starts_with(&(conflict.names.join(".") + ".")))
            {
                return Err(conflicts.swap_remove(inside).error);
            }
            let is_only_tested =
                self.samples.is_some() && self.tested().any(|tested| tested == path);
            if !has_no_file && (!self.fills_all() || is_only_tested) {
                return Err(unknown_key(survey, path).unwrap_or(unknown));
            }
            all = add_null(&all, path);
        }
        for given in self.overrides.iter().filter(|_| self.schema.is_none()) {
            let Field {
                name: path,
                ty,
                meaning,
                ..
            } = given;
            let steps = all.resolve(path)?;
            all = edit(&all, &steps, &|old| {
                let field = old.map_or_else(
                    || Field::optional(path, ty.clone()),
                    |old| old.with_type(ty.clone()),
                );
                // To give a column the type that it is stored as can only be meant to take its meaning away.
                // A zone changes no value, and so stays.
                if meaning.is_empty()
                    && old.is_none_or(|old| old.ty != *ty || old.meaning.zone().is_some())
                {
                    return field;
                }
                let calendar = field.meaning.calendar().clone();
                let field = field.with_meaning(meaning.clone().with_calendar(calendar));
                with_categories_of(&[field], old.map(std::slice::from_ref).unwrap_or_default())
                    .swap_remove(0)
            });
            conflicts
                .retain(|conflict| given.lacks_categories() || !conflict.steps.starts_with(&steps));
        }
        // A file has one calendar for all its columns.
        Ok((Description::new(&all, &[]).schema().clone(), conflicts))
    }

    /// The paths of the columns to give, or `None` for all.
    fn selected(&self, all: &Schema) -> Option<Vec<String>> {
        let whole = |schema: &Schema| {
            schema
                .fields()
                .iter()
                .map(|field| quoted(&field.name))
                .collect::<Vec<_>>()
        };
        match (&self.schema, &self.select) {
            (Some(given), None) => Some(whole(given)),
            (Some(given), Some(_)) if self.samples.is_some() => Some(whole(given)),
            (None, _) if self.samples.is_some() => {
                let overridden = self.overrides.iter().map(|given| given.name.clone());
                let others = self.select.clone().unwrap_or_else(|| whole(all));
                Some(
                    whole(&interleaved_schema())
                        .into_iter()
                        .chain(others)
                        .chain(overridden)
                        .collect(),
                )
            }
            _ => self.select.clone(),
        }
    }

    fn with_origins(&self, data: &Schema) -> Result<Schema> {
        let mut schema = data.clone();
        for (name, ty) in [
            (&self.file_column, Type::String),
            (&self.row_column, Type::Int64),
        ] {
            let Some(name) = name else { continue };
            if schema.position(name).is_some() {
                return Err(error!(
                    Schema,
                    "there is already a column {name:?}; give the rows' origin another name"
                ));
            }
            schema = edit(&schema, &[schema.fields().len()], &|_| {
                Field::required(name, ty.clone())
            });
        }
        Ok(schema)
    }
}

/// The description with nothing about the field at `path` that could conflict with another's.
fn without(input: &Description, path: &str) -> Description {
    let Ok(steps) = input.schema().resolve(path) else {
        return input.clone();
    };
    let nulls =
        |old: Option<&Field>| Field::optional(old.map_or(path, |old| &old.name), Type::Null);
    Description::new(
        &edit(input.schema(), &steps, &nulls),
        input.forget(path).entries(),
    )
}

/// A name as a path that cannot be taken for anything else.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// [`Schema::select`], where a path may repeat another or lie inside it.
fn select(schema: &Schema, paths: &[String]) -> Result<Schema> {
    let steps = paths
        .iter()
        .map(|path| schema.resolve(path))
        .collect::<Result<Vec<_>>>()?;
    let (all, mut seen) = (
        steps.iter().map(Vec::as_slice).collect::<HashSet<_>>(),
        HashSet::new(),
    );
    let is_needed =
        |(_, steps): &(_, &'_ Vec<usize>)| !(1..steps.len()).any(|len| all.contains(&steps[..len]));
    let needed = paths
        .iter()
        .zip(&steps)
        .filter(is_needed)
        .filter(|(_, steps)| seen.insert(*steps));
    schema.select(&needed.map(|(path, _)| path.clone()).collect::<Vec<_>>())
}

/// The field with these `names` on its way.
fn find<'a>(fields: &'a [Field], names: &[String]) -> Option<&'a Field> {
    let (name, rest) = names.split_first()?;
    let field = fields.iter().find(|field| field.name == *name)?;
    if rest.is_empty() {
        Some(field)
    } else {
        find(field.ty.children(), rest)
    }
}

/// Replaces the field at `steps`, or adds one if the last step is past the end.
fn edit(schema: &Schema, steps: &[usize], make: &dyn Fn(Option<&Field>) -> Field) -> Schema {
    let (mut fields, step) = (schema.fields().to_vec(), steps[0]);
    let field = match (fields.get(step), &steps[1..]) {
        (Some(old), inner @ [_, ..]) => {
            let children = edit(&Schema::new(old.ty.children().to_vec()), inner, make);
            old.with_type(old.ty.with_children(children.fields().to_vec()))
        }
        (old, _) => make(old),
    };
    fields.splice(step..fields.len().min(step + 1), [field]);
    Schema::new(fields)
}

/// Adds a field of nulls: to the struct that `path` leads through if there is one, and otherwise as a column.
fn add_null(schema: &Schema, path: &str) -> Schema {
    let inside = path.rsplit_once('.').and_then(|(parent, name)| {
        let Type::Struct(fields) = &schema.field(parent).ok()?.ty else {
            return None;
        };
        Some((
            [schema.resolve(parent).ok()?, vec![fields.fields().len()]].concat(),
            name,
        ))
    });
    let (steps, name) = inside.unwrap_or((vec![schema.fields().len()], path));
    edit(schema, &steps, &|_| Field::optional(name, Type::Null))
}

/// The error that lists the keys of JSON Lines, of which only the selected ones have become columns.
fn unknown_key(survey: &Survey, path: &str) -> Option<Error> {
    let lines = survey
        .lines
        .as_ref()
        .filter(|_| survey.footers.is_empty() && !path.contains(['.', '"']))?;
    lath_json::ReadOptions::new()
        .select([path])
        .schema(&lines.inference)
        .err()
}

fn check_present(survey: &Survey, wanted: &Schema) -> Result<()> {
    fn absent(stored: &[Field], wanted: &Field) -> Option<String> {
        let Some(own) = stored.iter().find(|own| own.name == wanted.name) else {
            return Some(wanted.name.clone());
        };
        let mut inside = wanted
            .ty
            .children()
            .iter()
            .filter(|_| own.ty.name() == wanted.ty.name());
        inside
            .find_map(|child| absent(own.ty.children(), child))
            .map(|path| format!("{}.{path}", wanted.name))
    }
    let wanted = || {
        wanted
            .fields()
            .iter()
            .filter(|field| !survey.folders.contains_key(&field.name))
    };
    let footers = survey.footers.values().filter_map(|footer| {
        Some((
            footer.first.0,
            &footer.first.1,
            wanted().find_map(|field| absent(footer.schema().fields(), field))?,
        ))
    });
    let lines = survey.keys.iter().filter_map(|(&rank, (file, keys))| {
        Some((
            rank,
            file,
            wanted()
                .find(|field| !keys.contains(&field.name))?
                .name
                .clone(),
        ))
    });
    footers
        .chain(lines)
        .min()
        .map_or(Ok(()), |(_, file, path)| Err(missing(&path).in_file(file)))
}

pub fn missing(path: &str) -> Error {
    error!(Schema, "the file does not have this column").in_column(path)
}
