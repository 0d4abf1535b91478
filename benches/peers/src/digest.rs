//! Adds Arrow arrays to a digest.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, TimeUnit};

use crate::worker::{Digest, Node, Result};

/// Adds a batch whose columns are the table's from `first_column` on.
pub fn add_batch(digest: &mut Digest, first_column: usize, batch: &RecordBatch) -> Result<()> {
    let rows: Vec<usize> = (0..batch.num_rows()).collect();
    batch
        .columns()
        .iter()
        .zip(first_column..)
        .try_for_each(|(array, index)| add(digest.column(index), array, &rows))
}

fn add(node: &mut Node, array: &dyn Array, rows: &[usize]) -> Result<()> {
    let nulls = array.nulls();
    macro_rules! each {
        ($row:ident => $add:expr) => {
            for &$row in rows {
                if nulls.is_some_and(|nulls| nulls.is_null($row)) { node.null() } else { $add }
            }
        };
        ($method:ident, $array:expr) => {{
            let values = $array;
            each!(row => node.$method(values.value(row).into()))
        }};
    }
    match array.data_type() {
        DataType::Boolean => each!(integer, array.as_boolean()),
        DataType::Int8 => each!(integer, array.as_primitive::<Int8Type>()),
        DataType::Int16 => each!(integer, array.as_primitive::<Int16Type>()),
        DataType::Int32 => each!(integer, array.as_primitive::<Int32Type>()),
        DataType::Int64 => each!(integer, array.as_primitive::<Int64Type>()),
        DataType::Date32 => each!(integer, array.as_primitive::<Date32Type>()),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            each!(integer, array.as_primitive::<TimestampMicrosecondType>())
        }
        DataType::Float32 => each!(float, array.as_primitive::<Float32Type>()),
        DataType::Float64 => each!(float, array.as_primitive::<Float64Type>()),
        DataType::Decimal32(..) => each!(decimal, array.as_primitive::<Decimal32Type>()),
        DataType::Decimal64(..) => each!(decimal, array.as_primitive::<Decimal64Type>()),
        DataType::Decimal128(..) => each!(decimal, array.as_primitive::<Decimal128Type>()),
        DataType::Utf8 => each!(row => node.bytes(array.as_string::<i32>().value(row).as_bytes())),
        DataType::Utf8View => {
            each!(row => node.bytes(array.as_string_view().value(row).as_bytes()))
        }
        DataType::Struct(_) => {
            let mut present = Vec::new();
            each!(row => {
                node.group(0);
                present.push(row);
            });
            for (index, field) in array.as_struct().columns().iter().enumerate() {
                add(node.child(index), field, &present)?;
            }
        }
        DataType::List(_) | DataType::LargeList(_) | DataType::FixedSizeList(..) => {
            let (items, offsets) = list_parts(array);
            let mut present = Vec::new();
            each!(row => {
                node.group(offsets[row + 1] - offsets[row]);
                present.extend(offsets[row]..offsets[row + 1]);
            });
            add(node.child(0), items, &present)?;
        }
        other => return Err(format!("the digest does not cover {other}").into()),
    }
    Ok(())
}

fn list_parts(array: &dyn Array) -> (&dyn Array, Vec<usize>) {
    if let Some(list) = array.as_list_opt::<i32>() {
        (
            list.values(),
            list.offsets()
                .iter()
                .map(|&offset| offset as usize)
                .collect(),
        )
    } else if let Some(list) = array.as_list_opt::<i64>() {
        (
            list.values(),
            list.offsets()
                .iter()
                .map(|&offset| offset as usize)
                .collect(),
        )
    } else {
        let list = array.as_fixed_size_list();
        (
            list.values(),
            (0..=list.len())
                .map(|row| row * list.value_length() as usize)
                .collect(),
        )
    }
}
