//! Joins the pieces of a projection's leaves into a batch.

use super::stripe::Piece;
use crate::limits::total;
use crate::{Batch, Column, Data, Layout, Result, Schema, Type};

/// Makes a batch of the next rows of `pieces`, one for each leaf of `schema`: as many as they all have, up to `rows`,
/// and as fit `budget`.
pub(super) fn next_batch(
    schema: &Schema,
    pieces: &mut [Option<Piece>],
    rows: usize,
    budget: usize,
) -> Result<Batch> {
    let mut rows = pieces
        .iter()
        .flatten()
        .map(Piece::rows_left)
        .fold(rows, usize::min);
    if total(pieces.iter().flatten().map(|piece| piece.size_bound)) > budget {
        rows = rows_within(pieces, rows, budget);
    }
    let mut parts = pieces
        .iter_mut()
        .filter_map(|piece| Piece::take(piece, rows));
    let mut columns = Vec::with_capacity(schema.fields().len());
    for field in schema.fields() {
        match field.ty.leaf_count() {
            1 => columns.extend(parts.next()),
            count => columns.push(
                join(&field.ty, parts.by_ref().take(count).collect())
                    .map_err(|error| error.in_column(&field.name))?,
            ),
        }
    }
    Ok(Batch::trusted(schema.clone(), rows, columns))
}

/// How many of the next `rows` fit `budget`, or 1. Strides double and then halve, so the work follows the answer.
fn rows_within(pieces: &[Option<Piece>], rows: usize, mut budget: usize) -> usize {
    let (mut fitting, mut stride, mut growing) = (0, 64, true);
    while fitting < rows && stride > 0 {
        stride = stride.min(rows - fitting);
        let size = |piece: &Piece| {
            piece
                .column
                .byte_size(piece.taken + fitting..piece.taken + fitting + stride)
        };
        match budget.checked_sub(total(pieces.iter().flatten().map(size))) {
            Some(rest) => {
                (budget, fitting, stride) = (rest, fitting + stride, stride << usize::from(growing))
            }
            None => (stride, growing) = (stride / 2, false),
        }
    }
    fitting.max(1)
}

/// Joins `parts`, one for each leaf of `ty`. Each has its own copy of the lists and structs that they share, and those
/// must agree.
fn join(ty: &Type, mut parts: Vec<Column>) -> Result<Column> {
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    let (len, validity) = (parts[0].len(), parts[0].validity().cloned());
    let (mut shared_offsets, mut inner) = (None, Vec::with_capacity(parts.len()));
    for part in parts {
        let mut same = part.len() == len && part.validity() == validity.as_ref();
        match part.into_parts().1 {
            Data::List { offsets, items } => {
                same &= shared_offsets.get_or_insert_with(|| offsets.clone())[..] == offsets[..];
                inner.push(*items);
            }
            Data::Struct(only) => inner.extend(only),
            _ => same = false,
        }
        ensure!(
            same,
            Corrupt,
            "its leaves disagree on where it is null or on how long its lists are"
        );
    }
    let data = match (ty.layout(), ty.item(), shared_offsets) {
        (Layout::List, Some(item), Some(offsets)) => Data::List {
            offsets,
            items: Box::new(join(&item, inner)?),
        },
        _ => {
            let mut inner = inner.into_iter();
            let field = |field: &crate::Field| {
                join(
                    &field.ty,
                    inner.by_ref().take(field.ty.leaf_count()).collect(),
                )
            };
            Data::Struct(ty.children().iter().map(field).collect::<Result<_>>()?)
        }
    };
    Ok(Column::trusted(ty.clone(), len, validity, data))
}
