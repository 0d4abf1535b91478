//! Borrowed views of a row, a struct, a list or a map.

use std::fmt::{self, Debug, Display};
use std::ops::Range;

use super::Value;
use crate::{Column, Result, Schema};

/// One row of a [`Batch`](crate::Batch), or one struct value: a view that copies nothing.
///
/// ```
/// use lath::{Batch, Value};
///
/// let batch = Batch::new([("city", vec!["Oslo", "Lima"])])?;
/// assert_eq!(batch.row(1).get("city")?, Value::Str("Lima"));
/// assert_eq!(batch.row(0).to_string(), r#"{"city": "Oslo"}"#);
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Row<'a> {
    schema: &'a Schema,
    columns: &'a [Column],
    row: usize,
}

impl<'a> Row<'a> {
    #[inline]
    pub(crate) fn new(schema: &'a Schema, columns: &'a [Column], row: usize) -> Row<'a> {
        Row {
            schema,
            columns,
            row,
        }
    }

    /// The fields.
    pub fn schema(&self) -> &'a Schema {
        self.schema
    }

    /// The value of the field with exactly this name. The error lists the fields that there are.
    #[inline]
    pub fn get(&self, name: &str) -> Result<Value<'a>> {
        self.schema
            .position(name)
            .map(|position| self.value(position))
            .ok_or_else(|| self.schema.unknown(&[name]))
    }

    /// The value of the field at `position`. Panics if that is out of range.
    #[inline]
    pub fn value(&self, position: usize) -> Value<'a> {
        self.columns[position].value(self.row)
    }

    /// Each field's name and value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&'a str, Value<'a>)> + Clone + use<'a> {
        let row = self.row;
        self.schema
            .fields()
            .iter()
            .zip(self.columns)
            .map(move |(field, column)| (&*field.name, column.value(row)))
    }
}

/// One list or map value: a view that copies nothing.
#[derive(Clone, Copy)]
pub struct List<'a> {
    items: &'a Column,
    start: usize,
    end: usize,
}

impl<'a> List<'a> {
    #[inline]
    pub(crate) fn new(items: &'a Column, range: Range<usize>) -> List<'a> {
        List {
            items,
            start: range.start,
            end: range.end,
        }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.end - self.start
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// The items. Those of a map are structs of key and value.
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = Value<'a>> + DoubleEndedIterator + Clone + use<'a> {
        let items = self.items;
        (self.start..self.end).map(move |item| items.value(item))
    }

    /// A map's keys and values, as stored: a key may repeat.
    pub fn entries(
        &self,
    ) -> impl DoubleEndedIterator<Item = (Value<'a>, Value<'a>)> + Clone + use<'a> {
        self.iter().filter_map(|entry| match entry {
            Value::Struct(entry) if entry.columns.len() == 2 => {
                Some((entry.value(0), entry.value(1)))
            }
            _ => None,
        })
    }

    /// The value of `key` in a map. If the key repeats, the last one wins.
    #[inline]
    pub fn lookup(&self, key: Value<'_>) -> Option<Value<'a>> {
        self.entries()
            .rev()
            .find(|(stored, _)| *stored == key)
            .map(|(_, value)| value)
    }
}

impl PartialEq for Row<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl PartialEq for List<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Debug for List<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_all(
            f,
            "{}",
            self.iter()
                .map(|(name, value)| (Some(Value::Str(name)), value)),
        )
    }
}

/// Writes values, each perhaps after its key, between the two `brackets`.
pub(super) fn write_all<'a>(
    f: &mut fmt::Formatter<'_>,
    brackets: &str,
    items: impl Iterator<Item = (Option<Value<'a>>, Value<'a>)>,
) -> fmt::Result {
    fn write_one(f: &mut fmt::Formatter<'_>, value: Value<'_>) -> fmt::Result {
        if let Value::Str(text) = value {
            write!(f, "{text:?}")
        } else {
            write!(f, "{value}")
        }
    }
    f.write_str(&brackets[..1])?;
    for (index, (key, value)) in items.enumerate() {
        f.write_str(if index > 0 { ", " } else { "" })?;
        key.into_iter()
            .try_for_each(|key| write_one(f, key).and_then(|()| f.write_str(": ")))?;
        write_one(f, value)?;
    }
    f.write_str(&brackets[1..])
}
