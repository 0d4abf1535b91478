//! Takes a column apart into one strand for each leaf: the values, and the nulls and lists above them.

use std::ops::Range;
use std::sync::Arc;

use super::physical;
use crate::column::span;
use crate::{Bitmap, Buffer, Column, Data, Field, Leaf, Result, Type};

/// All that one leaf needs of a column. It shares the column's memory, but keeps no other leaf's values alive.
pub(super) struct Strand {
    /// The lists that the leaf lies in, outermost first.
    pub lists: Vec<(Nulls, Buffer<i64>)>,
    /// The nulls below the innermost list.
    pub nulls: Nulls,
    /// Which slots hold a value.
    pub validity: Option<Bitmap>,
    /// The value of each slot, or of each entry if the leaf keeps a dictionary.
    pub data: Data,
    /// The dictionary column, if the leaf keeps one.
    pub coded: Option<Box<Column>>,
    /// The bytes that a slot counts for, beside the length of a text or binary value.
    pub slot_size: usize,
}

/// The nullable fields between two lists. The fields of a null struct are all null, so a slot's definition level is
/// `floor`, and one more for each mask that has its bit set.
#[derive(Clone, Default)]
pub(super) struct Nulls {
    pub floor: u8,
    pub masks: Vec<Bitmap>,
}

/// Some rows of a strand.
pub(super) struct Piece {
    pub strand: Arc<Strand>,
    pub rows: Range<usize>,
}

impl Strand {
    /// The slots of the leaf that `rows` hold.
    pub fn slots(&self, rows: Range<usize>) -> Range<usize> {
        self.lists
            .iter()
            .fold(rows, |rows, (_, offsets)| span(offsets, rows))
    }

    /// The bytes of values in `rows`, before encoding. Whatever has a level counts for a byte at least.
    pub fn size(&self, mut rows: Range<usize>) -> usize {
        let mut size = 0;
        for (_, offsets) in &self.lists {
            size += 8 * rows.len();
            rows = span(offsets, rows);
        }
        size += rows.len() * self.slot_size;
        match (&self.data, &self.coded) {
            (Data::Views(_), Some(column)) => size.saturating_add(
                column
                    .byte_size(rows.clone())
                    .saturating_sub(4 * rows.len()),
            ),
            (Data::Views(views), None) => size.saturating_add(views.payload(rows)),
            _ => size,
        }
    }

    /// The codes of the values in `rows`, without their nulls, and the entries that they name.
    pub fn codes(&self, rows: Range<usize>) -> Option<(Column, &Column)> {
        let (codes, entries) = self.coded.as_ref()?.to_codes()?;
        let codes = codes.slice(self.slots(rows));
        Some((
            codes
                .validity()
                .map_or_else(|| codes.clone(), |valid| codes.filter(valid)),
            entries,
        ))
    }
}

/// The strands of `columns`, which have the types of `fields`, in the order of `leaves`.
pub(super) fn split(
    fields: &[Field],
    columns: &[Column],
    leaves: &[Leaf],
) -> Result<Vec<Arc<Strand>>> {
    let mut walk = Walk {
        leaves,
        lists: Vec::new(),
        strands: Vec::with_capacity(leaves.len()),
    };
    fields
        .iter()
        .zip(columns)
        .try_for_each(|(field, column)| walk.field(field, column, Nulls::default()))?;
    Ok(walk.strands)
}

struct Walk<'a> {
    leaves: &'a [Leaf],
    lists: Vec<(Nulls, Buffer<i64>)>,
    strands: Vec<Arc<Strand>>,
}

impl Walk<'_> {
    fn field(&mut self, field: &Field, column: &Column, mut nulls: Nulls) -> Result<()> {
        match column.validity() {
            Some(validity) if field.nullable => nulls.masks.push(validity.clone()),
            _ => nulls.floor += u8::from(field.nullable),
        }
        if field.ty.children().is_empty() {
            return self.leaf(field, column, nulls);
        }
        let (children, nulls) = match column.data() {
            Data::Struct(columns) => (&columns[..], nulls),
            Data::List { offsets, items } => {
                let inside = Nulls {
                    floor: nulls.floor + nulls.masks.len() as u8 + 1,
                    masks: Vec::new(),
                };
                self.lists.push((nulls, offsets.clone()));
                match items.data() {
                    Data::Struct(entry) if field.ty.fields().is_some() => (&entry[..], inside),
                    _ => (std::slice::from_ref(&**items), inside),
                }
            }
            _ => unreachable!("a type with children is a list or struct"),
        };
        field
            .ty
            .children()
            .iter()
            .zip(children)
            .try_for_each(|(field, child)| self.field(field, child, nulls.clone()))?;
        if matches!(column.data(), Data::List { .. }) {
            self.lists.pop();
        }
        Ok(())
    }

    fn leaf(&mut self, field: &Field, column: &Column, nulls: Nulls) -> Result<()> {
        let leaf = &self.leaves[self.strands.len()];
        // Parquet has no dictionary of booleans. An entry that does not fit may be one that no row uses.
        let is_kept = field.meaning.dictionary().is_some() && field.ty != Type::Bool;
        let entries = column.dictionary().filter(|_| is_kept);
        let entries = entries.and_then(|entries| physical::admit(entries, leaf).ok());
        let coded = entries.is_some().then(|| Box::new(column.clone()));
        let data = entries
            .map_or_else(|| physical::admit(column, leaf), Ok)
            .map_err(|slot| {
                let lists = self.lists.iter().rev();
                let row = lists.fold(slot, |item, (_, offsets)| {
                    offsets.partition_point(|&at| at <= item as i64) - 1
                });
                let error = error!(
                    Value,
                    "the value {} does not fit {}",
                    column.value(slot),
                    leaf.physical
                );
                error.in_column(leaf.name()).at_row(row as u64)
            })?;
        let slot_size = match data {
            Data::Fixed(_) => leaf.physical.width().unwrap_or(1),
            Data::Views(_) => 4,
            _ => 1,
        };
        let validity = column.validity().cloned();
        self.strands.push(Arc::new(Strand {
            lists: self.lists.clone(),
            nulls,
            validity,
            data,
            coded,
            slot_size,
        }));
        Ok(())
    }
}

/// How many of `rows`, from the first, fit in `budget` bytes, and their size. The time taken grows with that number.
pub(super) fn fit(
    rows: Range<usize>,
    budget: usize,
    size: &dyn Fn(Range<usize>) -> usize,
) -> (usize, usize) {
    let (mut end, mut used, mut stride, mut growing) = (rows.start, 0, 1, true);
    while stride > 0 && end < rows.end {
        let next = rows.end.min(end + stride);
        match size(end..next) {
            more if more <= budget - used => (end, used) = (next, used + more),
            _ => growing = false,
        }
        stride = if growing { stride * 2 } else { stride / 2 };
    }
    (end - rows.start, used)
}
