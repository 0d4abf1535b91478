//! Reads Arrow's dictionary arrays as dictionary columns.

use std::ops::Range;

use lath::{Bitmap, Buffer, Bytes, Column, Data, Native, Result, Type};

use super::column::part;
use crate::abi::Foreign;
use crate::node::{Form, Node};

/// Some `slots` of a dictionary array, whose indices are integers of `width` bytes.
pub(super) fn import(
    node: &Node,
    array: Foreign<'_>,
    slots: Range<usize>,
    (width, signed): (usize, bool),
    valid: Option<Bitmap>,
) -> Result<Column> {
    let entries = entries(node, array.dictionary()?)?;
    let (bytes, len) = (array.bytes(1, slots, width)?, entries.len());
    let codes = match (width, signed) {
        (1, true) => codes(&Buffer::<i8>::from_bytes(bytes), len, valid),
        (1, false) => codes(&Buffer::<u8>::from_bytes(bytes), len, valid),
        (2, true) => codes(&Buffer::<i16>::from_bytes(bytes), len, valid),
        (2, false) => codes(&Buffer::<u16>::from_bytes(bytes), len, valid),
        (4, true) => codes(&Buffer::<i32>::from_bytes(bytes), len, valid),
        (4, false) => codes(&Buffer::<u32>::from_bytes(bytes), len, valid),
        _ => codes(&Buffer::<i64>::from_bytes(bytes), len, valid),
    }?;
    match entries.ty().can_be_dictionary() {
        true => Column::from_dictionary(&codes, &entries),
        false => entries.take(&codes),
    }
}

/// `indices` among `count` entries as a column of `u32`, checked wherever `valid` has a set bit.
pub(super) fn codes<T: Native + Into<i64>>(
    indices: &[T],
    count: usize,
    valid: Option<Bitmap>,
) -> Result<Column> {
    let count = count.min(u32::MAX as usize) as u64;
    let is_outside = |index: T| index.into() as u64 >= count;
    // A search would stop early, and so could not use vectors.
    let extremes =
        indices
            .iter()
            .fold((T::default(), T::default()), |(least, greatest), &index| {
                (
                    if index < least { index } else { least },
                    if index > greatest { index } else { greatest },
                )
            });
    if is_outside(extremes.0) || is_outside(extremes.1) {
        let is_valid = |row: usize| valid.as_ref().is_none_or(|valid| valid.get(row));
        if let Some(row) = (0..indices.len()).find(|&row| is_outside(indices[row]) && is_valid(row))
        {
            let index: i64 = indices[row].into();
            return Err(
                error!(Value, "index {index} is not among its {count} entries").at_row(row as u64),
            );
        }
    }
    let narrow = Buffer::<u32>::build(indices.len(), |out| {
        out.iter_mut()
            .zip(indices)
            .for_each(|(slot, &index)| *slot = index.into() as u32);
        Ok(())
    });
    Column::new(
        Type::UInt32,
        indices.len(),
        valid,
        Data::Fixed(narrow?.into_bytes()),
    )
}

/// The entries of a dictionary. Many small batches may share one that is large, so the last is
/// remembered: it is checked once, and a writer hashes it once.
fn entries(node: &Node, array: Foreign<'_>) -> Result<Column> {
    let (values, rows) = (node.values(), 0..array.len());
    let last = node.last_imported.get();
    let is_text = matches!(values.form, Form::Offsets(_) | Form::Views);
    if let Some((_, entries)) = last
        .as_ref()
        .filter(|(known, _)| is_text && array.is(known))
    {
        return Ok(entries.clone());
    }
    let mut entries = part(values, array, rows)?;
    // Numbers often lie in a NumPy array, which may be filled anew.
    if let Data::Fixed(bytes) = entries.data() {
        if let Some((_, known)) = last.filter(|(_, known)| *known == entries) {
            return Ok(known);
        }
        let copy = Data::Fixed(Bytes::copy_from_slice(bytes));
        entries = Column::new(
            entries.ty().clone(),
            entries.len(),
            entries.validity().cloned(),
            copy,
        )?;
    }
    node.last_imported.set((array.identity(), entries.clone()));
    Ok(entries)
}
