//! Fits new Parquet parts to the folder that they join. Other programs read all parts with the first one's schema.

use lath::{Description, Field, Layout, RangeIndex, Result, Schema, Type};

use crate::{ReadOptions, Survey};

/// What a task's Parquet parts are to be like.
pub(super) struct Fit {
    pub description: Description,
    /// The schema whose categories they continue.
    pub earlier: Schema,
    /// The columns in which a null would turn pandas' old integers into floats.
    pub never_null: Vec<String>,
}

impl Fit {
    /// Parts that hold `rows`. In an append they take the types, meanings and keys of the `existing` ones.
    pub fn new(rows: Description, existing: Option<&Survey>) -> Result<Fit> {
        let Some(existing) = existing else {
            return Ok(Fit::alone(with_wide_codes(rows)));
        };
        // The files of a folder that already conflict have nothing to keep.
        let Ok(folder) = ReadOptions::new().description_of(existing) else {
            existing.check_admits_parquet(rows.schema())?;
            return Ok(Fit::alone(rows));
        };
        let joined = folder.append(&rows, ["the folder", "the new rows"])?;
        check_index(&folder, &rows, existing)?;
        // Types that no join could merge are refused, even where a cast would go through.
        let adopt = |field: &Field| match folder.schema().position(&field.name) {
            Some(position) => field.with_meaning_of(&folder.schema().fields()[position]),
            None => field.clone(),
        };
        existing.check_admits_parquet(&Schema::new(rows.schema().fields().iter().map(adopt)))?;
        let open = folder.schema().open_to(rows.schema());
        let schema = Schema::new(like(rows.schema().fields(), open.fields()));

        let mut entries = joined.follow(&schema).entries().to_vec();
        // The folder's keys say nothing of a new column.
        let is_new = |field: &Field| folder.schema().position(&field.name).is_none();
        if schema.fields().iter().any(is_new)
            && let Ok(both) = Description::join(&[(&folder, ""), (&rows, "")], &schema)
        {
            let both = both.with_range_index(None);
            entries.extend(
                both.entries()
                    .iter()
                    .filter(|entry| entry.describes_schema())
                    .cloned(),
            );
        }
        Ok(Fit {
            description: Description::new(&schema, &entries),
            earlier: folder.schema().clone(),
            never_null: folder.changed_by_nulls(),
        })
    }

    pub fn alone(description: Description) -> Fit {
        Fit {
            description,
            earlier: Schema::default(),
            never_null: Vec::new(),
        }
    }
}

fn is_by_pandas(description: &Description) -> bool {
    description
        .entries()
        .iter()
        .any(|entry| entry.key == "pandas")
}

/// A folder keeps the width of its first codes. pandas picks one for the frame at hand, and reads any.
fn with_wide_codes(rows: Description) -> Description {
    let widen = |field: &Field| {
        let mut kind = field.meaning.dictionary().cloned();
        kind.iter_mut().for_each(|kind| kind.index = Type::Int32);
        field
            .clone()
            .with_meaning(field.meaning.clone().with_dictionary(kind))
    };
    match is_by_pandas(&rows) {
        true => rows.follow(&Schema::new(rows.schema().fields().iter().map(widen))),
        false => rows,
    }
}

fn check_index(folder: &Description, rows: &Description, existing: &Survey) -> Result<()> {
    let (own, remedy) = (rows.range_index(), RangeIndex::REMEDY);
    let own = own.filter(|range| !existing.ranges.is_continued_by(range));
    let mut ranges = folder.range_index().into_iter().chain(own);
    if let Some(range) = ranges.find(|range| !range.is_default()) {
        return Err(error!(
            Schema,
            "pandas' index is {range}, which a folder loses when it grows; {remedy}"
        ));
    }
    let has_index = |table: &Description| table.schema().position("__index_level_0__").is_some();
    let (with, without) = match (has_index(folder), has_index(rows)) {
        (true, false) => ("the folder", "the new rows"),
        (false, true) => ("the new rows", "the folder"),
        _ => return Ok(()),
    };
    let remedy = "write both with reset_index(drop=True), or both with an index that has a name";
    Err(error!(
        Schema,
        "pandas' index is a column in {with}, but not in {without}; {remedy}"
    ))
}

/// The fields of `new`, each with the type and meaning that its name has among `old`.
fn like(new: &[Field], old: &[Field]) -> Vec<Field> {
    let old: std::collections::HashMap<_, _> =
        old.iter().map(|field| (&field.name, field)).collect();
    let like = |field: &Field| {
        old.get(&field.name)
            .map_or_else(|| field.clone(), |old| field_like(field, old))
    };
    new.iter().map(like).collect()
}

fn field_like(new: &Field, old: &Field) -> Field {
    let ty = match (&new.ty, &old.ty, new.ty.layout()) {
        (Type::Null, ..) => old.ty.clone(),
        (Type::List(own), Type::List(theirs), _) => Type::List(field_like(own, theirs).into()),
        _ if old.ty == Type::Null
            || new.ty.children().is_empty() != old.ty.children().is_empty() =>
        {
            return new.clone();
        }
        (.., Layout::List | Layout::Struct) => new
            .ty
            .with_children(like(new.ty.children(), old.ty.children())),
        _ => old.ty.clone(),
    };
    Field { ty, ..new.clone() }.with_meaning(old.meaning.clone())
}
