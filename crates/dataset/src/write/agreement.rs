//! Checks, before a commit, that the parts of all tasks can be read together as what their rows meant.

use std::collections::{HashMap, HashSet};

use lath::{Column, Description, Field, Reader, Result, Schema, Type};
use serde::{Deserialize, Serialize};

use super::Receipt;
use crate::Survey;
use crate::read::footer::{has_order, kind_of};

/// What a task's Parquet parts say of their rows, as far as a commit must know without opening them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Outline {
    /// The same for tasks that cannot conflict.
    kind: u64,
    /// pandas' index and the rows that it labels, if it is a range with a name.
    named_range: Option<(String, u64)>,
}

impl Outline {
    pub fn new(description: &Description, task: usize) -> Outline {
        // Each task has its own order of categories, which only its pages show.
        let own = has_order(description.schema().fields()).then_some(task);
        let range = description.range_index();
        let range = range.filter(|range| range.name.is_some());
        Outline {
            kind: kind_of(description) ^ own.map_or(0, |task| task as u64 + 1),
            named_range: range.map(|range| (range.to_string(), range.rows())),
        }
    }
}

/// `open` opens a part by its name.
pub(super) fn check(receipts: &[&Receipt], open: &dyn Fn(&str) -> Result<Reader>) -> Result<()> {
    let written = receipts.iter().filter_map(|receipt| {
        let last = receipt.parts.last().filter(|part| part.rows > 0)?;
        Some((receipt.outline.as_ref()?, receipt.task, &last.name))
    });
    let mut written: Vec<_> = written.collect();
    let mut ranges = written.iter().map(|(outline, ..)| &outline.named_range);
    if let Some(named @ Some((range, labelled))) = ranges.clone().find(|range| range.is_some()) {
        // Each part has the range of the whole, which pandas uses only if it is as long as the folder.
        let parts = receipts.iter().flat_map(|receipt| &receipt.parts);
        let rows = parts.fold(0u64, |sum, part| sum.saturating_add(part.rows));
        if rows != *labelled || !ranges.all(|other| other == named) {
            let remedy = lath::RangeIndex::REMEDY;
            return Err(error!(
                Schema,
                "pandas' index would be {range} for {rows} rows; {remedy}"
            ));
        }
    }
    written.sort_by_key(|(outline, task, _)| (outline.kind, *task));
    written.dedup_by_key(|(outline, ..)| outline.kind);
    if written.len() < 2 {
        return Ok(());
    }
    written.sort_by_key(|(_, task, _)| *task);
    let (mut survey, mut schemas) = (Survey::default(), Vec::new());
    for (_, task, part) in written {
        let part = open(part)?;
        let schema = part.schema_with_categories(|_| true)?;
        let description = Description::new(&schema, part.metadata().key_values());
        survey.add_rows(description, task as u64, format!("task {task}"))?;
        schemas.push((task, schema));
    }
    match crate::ReadOptions::new().description_of(&survey) {
        Ok(joined) => {
            let columns = joined.schema().fields();
            schemas
                .iter()
                .try_for_each(|(task, own)| check_types(own.fields(), columns, *task))?;
            columns
                .iter()
                .try_for_each(|column| check_order(column, &schemas))
        }
        // The remedies after the semicolon are those of a reader.
        Err(conflict) => {
            let (what, _) = conflict
                .message()
                .rsplit_once("; ")
                .unwrap_or((conflict.message(), ""));
            let mut error = error!(Schema, "{what}; give all tasks one schema");
            *error.place_mut() = conflict.place().clone();
            Err(error)
        }
    }
}

/// Other programs read every part with the first one's types, and may round what does not fit.
fn check_types(own: &[Field], joined: &[Field], task: usize) -> Result<()> {
    let joined: HashMap<_, _> = joined.iter().map(|field| (&field.name, field)).collect();
    for field in own.iter().filter(|field| field.ty != Type::Null) {
        let Some(all) = joined.get(&field.name) else {
            continue;
        };
        let kind = |field: &Field| match field.meaning.duration() {
            Some(unit) => format!("a duration in {unit}"),
            None => field.ty.to_string(),
        };
        let checked = match field.ty.children() {
            [] if kind(field) != kind(all) => {
                let (own, all) = (kind(field), kind(all));
                Err(error!(
                    Schema,
                    "it is {own} in task {task}, but all tasks together need {all}; give them one schema"
                ))
            }
            children => check_types(children, all.ty.children(), task),
        };
        checked.map_err(|error| error.in_column(&field.name))?;
    }
    Ok(())
}

/// Other programs unite ordered categories as they meet them, which must give the order of the `joined` column.
fn check_order(joined: &Field, tasks: &[(usize, Schema)]) -> Result<()> {
    let categories = |field: &Field| {
        let all = field
            .meaning
            .dictionary()
            .and_then(|kind| kind.categories.as_ref());
        all.into_iter()
            .flat_map(Column::iter)
            .map(|value| format!("{value:?}"))
            .collect::<Vec<_>>()
    };
    let (mut expected, mut met) = (categories(joined).into_iter(), HashSet::new());
    for (task, schema) in tasks.iter().filter(|_| joined.meaning.is_ordered()) {
        let own = schema
            .position(&joined.name)
            .map(|at| categories(&schema.fields()[at]));
        let mut new = own
            .into_iter()
            .flatten()
            .filter(|category| met.insert(category.clone()));
        if !new.all(|category| expected.next() == Some(category)) {
            let remedy = "give all tasks the same categories";
            let error = error!(
                Schema,
                "task {task} lacks an ordered category that a later task puts before one of its own; {remedy}"
            );
            return Err(error.in_column(&joined.name));
        }
    }
    Ok(())
}
