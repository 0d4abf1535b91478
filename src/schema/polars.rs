//! The entries that Polars adds to a field's metadata, to tell an `Enum` from a `Categorical`.

use super::{DictionaryType, KeyValue, Type};
use crate::column::{Column, ColumnBuilder};

/// Whether the entry lists the categories of an `Enum`. Polars has had two keys for that.
pub(super) fn lists_categories(entry: &KeyValue) -> bool {
    entry.key == "_PL_ENUM_VALUES2" || entry.key == "_PL_ENUM_VALUES"
}

pub(super) fn describes_dictionary(entry: &KeyValue) -> bool {
    lists_categories(entry) || entry.key.starts_with(b"_PL_CATEGORICAL")
}

/// Makes the categories of a dictionary and those in its field's `metadata` the same. If both are
/// there, the dictionary's win.
pub(super) fn reconcile(kind: &mut DictionaryType, ty: &Type, metadata: &mut Vec<KeyValue>) {
    if !ty.is_text() {
        return metadata.retain(|entry| !describes_dictionary(entry));
    }
    for entry in metadata.iter_mut().filter(|entry| lists_categories(entry)) {
        match &kind.categories {
            Some(categories) => entry.value = Some(print(categories).into()),
            None => kind.categories = entry.value.as_deref().and_then(|list| parse(list, ty)),
        }
        // Older versions of Polars do not mark an Enum as ordered.
        kind.ordered |= kind.categories.is_some();
    }
}

/// Each category is its length in bytes, a semicolon, and its text.
fn parse(list: &[u8], ty: &Type) -> Option<Column> {
    let (mut rest, mut categories) = (str::from_utf8(list).ok()?, ColumnBuilder::new(ty));
    while !rest.is_empty() {
        let (len, after) = rest.split_once(';')?;
        let (category, after) = after.split_at_checked(len.parse().ok()?)?;
        categories.push_str(category).ok()?;
        rest = after;
    }
    Some(categories.finish())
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
