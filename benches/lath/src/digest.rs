//! Adds lath's columns to a digest.

use lath::{Batch, Column, Data, Type};

use crate::worker::{Digest, Node, Result};

pub fn add_batch(digest: &mut Digest, batch: &Batch) -> Result<()> {
    let rows: Vec<usize> = (0..batch.num_rows()).collect();
    batch
        .columns()
        .iter()
        .enumerate()
        .try_for_each(|(index, column)| add(digest.column(index), column, &rows))
}

fn add(node: &mut Node, column: &Column, rows: &[usize]) -> Result<()> {
    macro_rules! each {
        ($row:ident => $add:expr) => {
            for &$row in rows {
                if column.is_null($row) { node.null() } else { $add }
            }
        };
        ($method:ident, $native:ty) => {{
            let values = column.values::<$native>().ok_or_else(|| format!("the digest does not cover {}", column.ty()))?;
            each!(row => node.$method(values[row].into()))
        }};
    }
    let mut inner = Vec::new();
    match (column.data(), column.ty()) {
        (Data::Bits(bits), _) => each!(row => node.integer(bits.get(row).into())),
        (Data::Views(views), _) => each!(row => node.bytes(views.get(row))),
        (Data::Struct(fields), _) => {
            each!(row => {
                node.group(0);
                inner.push(row);
            });
            fields
                .iter()
                .enumerate()
                .try_for_each(|(index, field)| add(node.child(index), field, &inner))?;
        }
        (Data::List { offsets, items }, _) => {
            each!(row => {
                node.group((offsets[row + 1] - offsets[row]) as usize);
                inner.extend(offsets[row] as usize..offsets[row + 1] as usize);
            });
            add(node.child(0), items, &inner)?;
        }
        (_, Type::Float32) => each!(float, f32),
        (_, Type::Float64) => each!(float, f64),
        (_, Type::Decimal { .. }) if column.values::<i32>().is_some() => each!(decimal, i32),
        (_, Type::Decimal { .. }) if column.values::<i64>().is_some() => each!(decimal, i64),
        (_, Type::Decimal { .. }) => each!(decimal, i128),
        (_, Type::Int8) => each!(integer, i8),
        (_, Type::Int16) => each!(integer, i16),
        (_, Type::Int32 | Type::Date) => each!(integer, i32),
        (_, Type::Int64 | Type::Timestamp { .. }) => each!(integer, i64),
        (_, other) => return Err(format!("the digest does not cover {other}").into()),
    }
    Ok(())
}
