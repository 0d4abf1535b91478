//! The entries that Polars adds to a field's metadata, to tell an `Enum` from a `Categorical`.

use super::{DictionaryType, KeyValue, Type};
use crate::column::{Column, Data, Views};

/// Whether the entry lists the categories of an `Enum`. Polars has had two keys for that.
pub(super) fn lists_categories(entry: &KeyValue) -> bool {
    entry.key == "_PL_ENUM_VALUES2" || entry.key == "_PL_ENUM_VALUES"
}

pub(super) fn describes_dictionary(entry: &KeyValue) -> bool {
    lists_categories(entry) || entry.key.starts_with(b"_PL_CATEGORICAL")
}

/// Gives a dictionary that has no categories those that its field's `metadata` lists.
#[cold]
pub(super) fn read_categories(kind: &mut DictionaryType, metadata: &[KeyValue], ty: &Type) {
    for entry in metadata.iter().filter(|entry| lists_categories(entry)) {
        if kind.categories.is_none() {
            kind.categories = entry.value.as_deref().and_then(|list| parse(list, ty));
        }
        // Older versions of Polars do not mark an Enum as ordered.
        kind.ordered |= kind.categories.is_some();
    }
}

/// Makes any list in `metadata` that of these categories, which are text.
pub(super) fn write_categories(categories: &Column, metadata: &mut [KeyValue]) {
    for entry in metadata.iter_mut().filter(|entry| lists_categories(entry)) {
        entry.value = Some(print(categories).into());
    }
}

/// Each category is its length in bytes, a semicolon, and its text.
fn parse(list: &[u8], ty: &Type) -> Option<Column> {
    let (mut rest, mut text, mut ends) = (str::from_utf8(list).ok()?, String::new(), vec![0]);
    while !rest.is_empty() {
        let (len, after) = rest.split_once(';')?;
        let (category, after) = after.split_at_checked(len.parse().ok()?)?;
        text.push_str(category);
        ends.push(text.len());
        rest = after;
    }
    let (len, views) = (
        ends.len() - 1,
        Views::from_offsets(ends, &text.into()).ok()?,
    );
    Some(Column::trusted(ty.clone(), len, None, Data::Views(views)))
}

fn print(categories: &Column) -> Vec<u8> {
    let mut list = Vec::new();
    for row in 0..categories.len() {
        let category = categories.bytes_at(row);
        list.extend(format!("{};", category.len()).bytes());
        list.extend(category);
    }
    list
}
