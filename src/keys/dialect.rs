//! What the JSON keys of pandas, Spark, Hugging Face and GeoParquet have in common.
//!
//! Each is taken apart into a *note* for each field that it says something about. Notes follow their
//! fields through a selection, cast or join, and the key is then put together again.

use std::collections::{BTreeMap, BTreeSet};

use super::json::Json;
use super::{geo, huggingface, pandas, set, spark};
use crate::error::Result;
use crate::schema::{Field, KeyValue, Schema, Type};

/// The names from a column down to a field.
pub(super) type Path = Vec<String>;
pub(super) type Notes = BTreeMap<Path, Json>;

pub(super) const ALL: [&dyn Dialect; 4] = [
    &pandas::Pandas,
    &spark::Spark,
    &huggingface::HuggingFace,
    &geo::Geo,
];

/// One program's key. `root` is always the whole of it.
pub(super) trait Dialect {
    fn key(&self) -> &'static str;

    /// The notes on the fields of `schema`, and on any column that it lacks. `None` if `root` is not
    /// this kind of key.
    fn read(&self, root: &Json, schema: &Schema) -> Option<Notes>;

    /// The notes that the fields themselves amount to, where there is no key.
    fn implied(&self, _schema: &Schema) -> Notes {
        Notes::new()
    }

    /// The key for `schema`, or `None` if there can be none.
    fn write(&self, root: Json, schema: &Schema, notes: &Notes) -> Option<Json>;

    /// What is left of a note when its field changes.
    fn cast(&self, note: &Json, from: &Field, to: &Field) -> Option<Json>;

    /// The part of a note that decides what values stand for, in words. Inputs must agree on it.
    fn label(&self, note: &Json, field: &Field) -> Option<String>;

    /// The note for the rows of two inputs. The second may have the field, but no note on it.
    fn merge(&self, first: Json, second: Option<&Json>) -> Json;

    /// The note once rows are added that lack the field, and so are null.
    fn with_nulls(&self, note: Json) -> Json {
        note
    }

    /// What two inputs' keys say together, apart from their notes.
    fn merge_roots(&self, first: Json, _second: &Json) -> Json {
        first
    }

    fn rename(&self, root: &mut Json, old: &str, new: &str);
}

/// `path` with one more name.
pub(super) fn below(path: &[String], name: &str) -> Path {
    path.iter().cloned().chain([name.to_owned()]).collect()
}

fn field_at<'a>(schema: &'a Schema, path: &[String]) -> Option<&'a Field> {
    let named = |fields: &'a Schema, name: &str| Some(&fields.fields()[fields.position(name)?]);
    let (column, rest) = path.split_first()?;
    rest.iter()
        .try_fold(named(schema, column)?, |field, name| match &field.ty {
            Type::List(element) => Some(&**element),
            ty => named(ty.fields()?, name),
        })
}

/// Whether the paths of all fields together are small enough to keep. One long name above many fields
/// is in the path of each.
fn has_short_paths(schema: &Schema) -> bool {
    fn bytes(fields: &[Field], above: usize) -> usize {
        let each = fields.iter().map(|field| {
            let own = above + size_of::<String>() + field.name.len();
            own.saturating_add(bytes(field.ty.children(), own))
        });
        each.fold(0, usize::saturating_add)
    }
    bytes(schema.fields(), 0) <= 64 << 20
}

/// The key of `dialect` and its notes, if `entries` have one that is sound.
fn parse(dialect: &dyn Dialect, entries: &[KeyValue], schema: &Schema) -> Option<(Json, Notes)> {
    let text = KeyValue::find(entries, dialect.key()).filter(|_| has_short_paths(schema))?;
    let root = Json::parse(text)?;
    let notes = dialect.read(&root, schema)?;
    Some((root, notes))
}

fn store(dialect: &dyn Dialect, root: Option<Json>, entries: &mut Vec<KeyValue>) {
    let text = root.map(|root| root.to_string());
    set(entries, dialect.key(), text.as_deref().map(str::as_bytes));
}

fn cast(dialect: &dyn Dialect, note: &Json, from: &Field, to: &Field) -> Option<Json> {
    match from.ty == to.ty && from.meaning == to.meaning {
        true => Some(note.clone()),
        false => dialect.cast(note, from, to),
    }
}

/// The keys among `entries` that cannot be understood.
pub(super) fn damaged(entries: &[KeyValue], schema: &Schema) -> Vec<&'static str> {
    let is_damaged = |dialect: &&dyn Dialect| {
        KeyValue::find(entries, dialect.key()).is_some()
            && parse(*dialect, entries, schema).is_none()
    };
    ALL.into_iter()
        .filter(is_damaged)
        .map(Dialect::key)
        .collect()
}

/// Makes the keys among `entries`, which describe `from`, describe `to`. The notes on the columns
/// that `forgets` picks are left out.
pub(super) fn follow(
    entries: &mut Vec<KeyValue>,
    from: &Schema,
    to: &Schema,
    forgets: &dyn Fn(&[String]) -> bool,
) {
    for dialect in ALL {
        let Some((root, notes)) = parse(dialect, entries, from) else {
            if from != to {
                store(dialect, None, entries);
            }
            continue;
        };
        let follow = |(path, note): (&Path, &Json)| {
            let (old, new) = (field_at(from, path)?, field_at(to, path)?);
            let note = cast(dialect, note, old, new).filter(|_| !forgets(path))?;
            Some((path.clone(), note))
        };
        let followed: Notes = notes.iter().filter_map(follow).collect();
        if from != to || followed.len() < notes.len() {
            store(dialect, dialect.write(root, to, &followed), entries);
        }
    }
}

pub(super) fn rename(entries: &mut Vec<KeyValue>, schema: &Schema, old: &str, new: &str) {
    for dialect in ALL {
        let mut root = parse(dialect, entries, schema).map(|(root, _)| root);
        root.iter_mut()
            .for_each(|root| dialect.rename(root, old, new));
        store(dialect, root, entries);
    }
}

/// Every label, with its key and its field.
pub(super) fn labels(entries: &[KeyValue], schema: &Schema) -> Vec<String> {
    let mut labels = Vec::new();
    for dialect in ALL {
        for (path, note) in Input::new(dialect, schema, entries, "").notes {
            let label = field_at(schema, &path).and_then(|field| dialect.label(&note, field));
            labels.extend(label.map(|label| format!("{}: {label}", path.join("."))));
        }
    }
    labels
}

/// What one input's key says.
pub(super) struct Input<'a> {
    schema: &'a Schema,
    /// What errors call the input.
    name: &'a str,
    root: Option<Json>,
    notes: Notes,
}

impl<'a> Input<'a> {
    pub fn new(
        dialect: &dyn Dialect,
        schema: &'a Schema,
        entries: &[KeyValue],
        name: &'a str,
    ) -> Input<'a> {
        let (root, notes) = match parse(dialect, entries, schema) {
            Some((root, notes)) => (Some(root), notes),
            None if has_short_paths(schema) => (None, dialect.implied(schema)),
            None => (None, Notes::new()),
        };
        Input {
            schema,
            name,
            root,
            notes,
        }
    }
}

/// Whether the inputs of [`join`] are equals.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Joining {
    Equals,
    /// The first is a file, and the second is rows to add to it. The file keeps its own account of
    /// the table, and rows that say nothing take its labels.
    Append,
}

/// Sets the key of `dialect` among `entries` to one that describes the rows of all `inputs` as `schema`.
pub(super) fn join(
    dialect: &dyn Dialect,
    inputs: &[Input<'_>],
    schema: &Schema,
    joining: Joining,
    entries: &mut Vec<KeyValue>,
) -> Result<()> {
    let mut notes = Notes::new();
    for path in inputs
        .iter()
        .flat_map(|input| input.notes.keys())
        .collect::<BTreeSet<_>>()
    {
        let Some(field) = field_at(schema, path) else {
            continue;
        };
        let note = join_notes(dialect, inputs, path, field, joining);
        let note = note.map_err(|error| error.in_column(path.join(".")))?;
        notes.extend(note.map(|note| (path.clone(), note)));
    }
    let mut roots = inputs.iter().filter_map(|input| input.root.as_ref());
    let root = match joining {
        Joining::Append if inputs[0].root.is_none() => return Ok(()),
        Joining::Append => roots.next().cloned(),
        Joining::Equals => {
            let first = roots.next().cloned();
            first.map(|first| roots.fold(first, |all, root| dialect.merge_roots(all, root)))
        }
    };
    store(
        dialect,
        root.and_then(|root| dialect.write(root, schema, &notes)),
        entries,
    );
    Ok(())
}

fn join_notes(
    dialect: &dyn Dialect,
    inputs: &[Input<'_>],
    path: &Path,
    field: &Field,
    joining: Joining,
) -> Result<Option<Json>> {
    let (mut first, mut notes) = (None, Vec::new());
    for (index, input) in inputs.iter().enumerate() {
        let Some(own) = field_at(input.schema, path).filter(|own| own.ty != Type::Null) else {
            continue;
        };
        let note = input.notes.get(path);
        let label = note.and_then(|note| dialect.label(note, own));
        let says_nothing =
            joining == Joining::Append && index > 0 && input.root.is_none() && note.is_none();
        let (known, known_name, known_ty) =
            first.get_or_insert((label.clone(), input.name, &own.ty));
        if *known != label && !says_nothing {
            let words = |label: &Option<String>, ty: &Type| match label {
                Some(label) => label.chars().take(200).collect(),
                None => format!("plain {ty}"),
            };
            let (a, b, name) = (words(known, known_ty), words(&label, &own.ty), input.name);
            return Err(error!(
                Schema,
                "it is {a} in {known_name}, but {b} in {name}"
            ));
        }
        notes.push(note.and_then(|note| cast(dialect, note, own, field)));
    }
    let Some(start) = notes.iter().position(Option::is_some) else {
        return Ok(None);
    };
    let has_gaps = notes.len() < inputs.len();
    let first = notes.remove(start).expect("it was found there");
    let merge = |all, note: &Option<Json>| dialect.merge(all, note.as_ref());
    let merged = notes.iter().fold(first, merge);
    Ok(Some(if has_gaps {
        dialect.with_nulls(merged)
    } else {
        merged
    }))
}

/// The columns whose notes do not allow for nulls.
pub(super) fn changed_by_nulls(entries: &[KeyValue], schema: &Schema) -> Vec<String> {
    let mut columns = Vec::new();
    for dialect in ALL {
        let notes = parse(dialect, entries, schema)
            .into_iter()
            .flat_map(|(_, notes)| notes);
        let changed = notes.filter(|(_, note)| dialect.with_nulls(note.clone()) != *note);
        columns.extend(changed.map(|(path, _)| path[0].clone()));
    }
    columns
}

/// Makes the keys among `entries` allow for nulls in the columns that `has_nulls` picks.
#[cfg(feature = "write")]
pub(super) fn allow_nulls(
    entries: &mut Vec<KeyValue>,
    schema: &Schema,
    has_nulls: &dyn Fn(&str) -> bool,
) {
    for dialect in ALL {
        let Some((root, notes)) = parse(dialect, entries, schema) else {
            continue;
        };
        let mut allowing = notes.clone();
        for (_, note) in allowing.iter_mut().filter(|(path, _)| has_nulls(&path[0])) {
            *note = dialect.with_nulls(note.clone());
        }
        if allowing != notes {
            store(dialect, dialect.write(root, schema, &allowing), entries);
        }
    }
}
