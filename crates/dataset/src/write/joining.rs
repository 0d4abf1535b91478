//! Fits new Parquet parts to the folder that they join. Other programs read all parts with the first one's schema.

use std::collections::HashMap;

use lath::{Description, Field, RangeIndex, Result, Schema, Type};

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
        // pandas and Polars cannot read values into a field of the null type. Rows from JSON often need that.
        let has_arrow_schema = folder.schema().without_meaning() != *folder.schema();
        let keeps_nulls = is_by_pandas(&folder) || has_arrow_schema;
        let schema = Schema::new(like(rows.schema().fields(), open.fields(), keeps_nulls)?);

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
    let (old, new) = (folder.index_columns(), rows.index_columns());
    let is_empty = rows.range_index().is_some_and(|range| range.rows() == 0);
    // Rows with no index may give the index as plain columns.
    let is_given = new.is_empty()
        && old
            .iter()
            .all(|name| rows.schema().position(name).is_some());
    if old == new || is_empty || is_given {
        return Ok(());
    }
    let remedy = "give both the same index, or none with reset_index()";
    Err(error!(
        Schema,
        "pandas' index is the columns {old:?} in the folder, but {new:?} in the new rows; {remedy}"
    ))
}

/// The fields of `old` with any that `new` adds to them, and with its types where it has only nulls.
fn like(new: &[Field], old: &[Field], keeps_nulls: bool) -> Result<Vec<Field>> {
    let mut unmatched: HashMap<_, _> = new.iter().map(|field| (&field.name, field)).collect();
    let mut fields = Vec::new();
    for old in old {
        fields.push(match unmatched.remove(&old.name) {
            Some(new) => {
                field_like(new, old, keeps_nulls).map_err(|error| error.in_column(&old.name))?
            }
            None if old.nullable => old.clone(),
            None => {
                return Err(error!(
                    Schema,
                    "the new rows lack it, and it is never null in the folder"
                )
                .in_column(&old.name));
            }
        });
    }
    fields.extend(
        new.iter()
            .filter(|field| unmatched.contains_key(&field.name))
            .cloned(),
    );
    Ok(fields)
}

/// If `keeps_nulls`, a field of the null type cannot take values.
fn field_like(new: &Field, old: &Field, keeps_nulls: bool) -> Result<Field> {
    let ty = match (&new.ty, &old.ty) {
        (Type::Null, _) => old.ty.clone(),
        (ty, Type::Null) if keeps_nulls => {
            let remedy = "write the folder's first rows with a schema that gives it a type";
            return Err(error!(
                Schema,
                "it has only nulls and no type in the folder, but is {ty} in the new rows; {remedy}"
            ));
        }
        (_, Type::Null) => return Ok(new.clone()),
        (Type::List(own), Type::List(theirs)) => {
            Type::List(field_like(own, theirs, keeps_nulls)?.into())
        }
        (own, theirs) if own.children().is_empty() || theirs.children().is_empty() => {
            theirs.clone()
        }
        (own, theirs) => {
            theirs.with_children(like(own.children(), theirs.children(), keeps_nulls)?)
        }
    };
    Ok(Field { ty, ..old.clone() })
}
