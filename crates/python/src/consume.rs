//! Takes the rows out of whatever a caller gives to be written.

use lath::{Batch, Buffer, Column, Data};
use lath_interchange::{ArrowArray, ArrowArrayStream, ArrowSchema, Importer};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};

use crate::blocking::Signals;
use crate::capsule::{Capsule, Held, capsule_of};
use crate::error::Result;
use crate::scan::BATCH_ROWS;

/// What takes imported rows. It is called without the GIL.
pub trait Consumer: Send {
    /// Announces each table, even one that has no rows.
    fn start(&mut self, importer: &Importer) -> lath::Result<()>;

    fn write(&mut self, batch: &Batch) -> lath::Result<()>;

    /// The most rows to take at once, which bounds both the copied numbers and the wait for Ctrl-C.
    fn rows_at_once(&self) -> usize {
        BATCH_ROWS
    }
}

/// Gives `consumer` the rows of an Arrow stream or array, or of an iterable of those.
pub fn consume(data: &Bound<'_, PyAny>, consumer: &mut dyn Consumer) -> Result<()> {
    if consume_one(data, consumer)? {
        return Ok(());
    }
    let refuse = |object: &Bound<'_, PyAny>| {
        let expected =
            "Arrow data, such as a pyarrow, Polars or DuckDB table, or an iterable of those";
        Err(PyTypeError::new_err(format!(
            "expected {expected}, not {}",
            object.get_type().name()?
        ))
        .into())
    };
    let is_plain = data.is_instance_of::<PyDict>()
        || data.is_instance_of::<PyString>()
        || data.is_instance_of::<PyBytes>();
    let Some(items) = data
        .try_iter()
        .ok()
        .filter(|_| !is_plain && data.hasattr("__iter__").unwrap_or(false))
    else {
        return refuse(data);
    };
    for item in items {
        let item = item?;
        if !consume_one(&item, consumer)? {
            return refuse(&item);
        }
        data.py().check_signals()?;
    }
    Ok(())
}

/// Returns whether `data` speaks the protocol.
fn consume_one(data: &Bound<'_, PyAny>, consumer: &mut dyn Consumer) -> Result<bool> {
    let mut feed = |importer: &Importer, batches: &mut dyn Iterator<Item = lath::Result<Batch>>| {
        let mut signals = Signals::new();
        consumer.start(importer)?;
        for batch in batches {
            let (batch, step) = (batch?, consumer.rows_at_once());
            for start in (0..batch.num_rows()).step_by(step) {
                signals.check()?;
                let piece = batch.slice(start..batch.num_rows().min(start.saturating_add(step)));
                let columns = piece
                    .columns()
                    .iter()
                    .map(with_own_numbers)
                    .collect::<lath::Result<_>>()?;
                consumer.write(&Batch::from_columns(
                    piece.schema().clone(),
                    piece.num_rows(),
                    columns,
                )?)?;
            }
        }
        Ok::<(), lath::Error>(())
    };
    if data.hasattr("__arrow_c_stream__")? {
        let stream = ArrowArrayStream::take(&capsule_of(data, "__arrow_c_stream__")?)?;
        let fed = data.py().detach(|| {
            Importer::from_stream(stream)
                .and_then(|(importer, mut batches)| feed(&importer, &mut batches))
        });
        // If the stream failed because of Ctrl-C, that is what to raise.
        data.py().check_signals()?;
        fed?;
    } else if data.hasattr("__arrow_c_array__")? {
        let (schema, array): (Capsule<'_>, Capsule<'_>) =
            data.call_method0("__arrow_c_array__")?.extract()?;
        let (importer, array) = (
            Importer::new(&ArrowSchema::take(&schema)?)?,
            ArrowArray::take(&array)?,
        );
        data.py()
            .detach(|| feed(&importer, &mut std::iter::once(importer.batch(array))))?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// A copy of the numbers, which often lie in a NumPy array that is filled anew while a writer still holds the rows.
fn with_own_numbers(column: &Column) -> lath::Result<Column> {
    let data = match column.data() {
        _ if column.null_count() == column.len() => return Ok(column.clone()),
        Data::Fixed(values) => {
            let copy = |out: &mut [u8]| {
                out.copy_from_slice(values);
                Ok(())
            };
            Data::Fixed(Buffer::build(values.len(), copy)?.into_bytes())
        }
        Data::List { offsets, items } => Data::List {
            offsets: offsets.clone(),
            items: with_own_numbers(items)?.into(),
        },
        Data::Struct(fields) => Data::Struct(
            fields
                .iter()
                .map(with_own_numbers)
                .collect::<lath::Result<_>>()?,
        ),
        _ => return Ok(column.clone()),
    };
    Column::new(
        column.ty().clone(),
        column.len(),
        column.validity().cloned(),
        data,
    )
}
