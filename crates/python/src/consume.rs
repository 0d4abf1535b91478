//! Takes the rows out of whatever a caller gives to be written.

use lath::{Batch, Buffer, Column, Data, Description, Field, Schema};
use lath_interchange::{
    ArrowArray, ArrowArrayStream, ArrowSchema, Importer, Options, import_column,
    import_column_stream,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyMapping, PyString};

use crate::blocking::Signals;
use crate::capsule::{Capsule, Held, capsule_of};
use crate::error::{Failure, Result};
use crate::rows::Table;
use crate::scan::BATCH_ROWS;
use crate::{infer, numpy};

/// What takes imported rows. It is called without the GIL.
pub trait Consumer: Send {
    /// Announces each table, even one that has no rows.
    fn start(&mut self, table: &Description) -> lath::Result<()>;

    fn write(&mut self, batch: &Batch) -> lath::Result<()>;

    /// The most rows to take at once, which bounds both the copied numbers and the wait for Ctrl-C.
    fn rows_at_once(&self) -> usize {
        BATCH_ROWS
    }

    fn is_folder(&self) -> bool {
        false
    }
}

/// Gives `consumer` the rows of Arrow data, a frame, a dictionary of columns or a list of rows, or of an
/// iterable of Arrow data and frames.
pub fn consume(data: &Bound<'_, PyAny>, consumer: &mut dyn Consumer) -> Result<()> {
    if consume_table(data, consumer)? {
        return Ok(());
    }
    if let Ok(columns) = data.cast::<PyMapping>() {
        return feed_batch(data.py(), from_columns(columns)?, consumer);
    }
    let refuse = |object: &Bound<'_, PyAny>| {
        let expected = "a frame, Arrow data, a dictionary of columns, a list of rows, or an iterable of frames or Arrow data";
        Err(PyTypeError::new_err(format!(
            "expected {expected}, not {}",
            object.get_type().name()?
        ))
        .into())
    };
    let is_text = data.is_instance_of::<PyString>() || data.is_instance_of::<PyBytes>();
    let Some(mut items) = data
        .try_iter()
        .ok()
        .filter(|_| !is_text && data.hasattr("__iter__").unwrap_or(false))
    else {
        return refuse(data);
    };
    while let Some(item) = items.next().transpose()? {
        if item.cast::<PyMapping>().is_ok() {
            let rows = PyList::new(data.py(), [item])?;
            rows.call_method1("extend", (items,))?;
            return feed_batch(data.py(), from_rows(&rows)?, consumer);
        }
        if !consume_table(&item, consumer)? {
            return refuse(&item);
        }
        data.py().check_signals()?;
    }
    Ok(())
}

fn feed(
    table: &Description,
    batches: &mut dyn Iterator<Item = lath::Result<Batch>>,
    consumer: &mut dyn Consumer,
) -> lath::Result<()> {
    let mut signals = Signals::new();
    consumer.start(table)?;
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
    Ok(())
}

fn feed_batch(py: Python<'_>, batch: Batch, consumer: &mut dyn Consumer) -> Result<()> {
    let table = Description::new(batch.schema(), &[]);
    Ok(py.detach(|| feed(&table, &mut std::iter::once(Ok(batch)), consumer))?)
}

/// Returns whether `data` is a frame, or speaks Arrow's protocol.
fn consume_table(data: &Bound<'_, PyAny>, consumer: &mut dyn Consumer) -> Result<bool> {
    let (py, module) = (data.py(), data.py().import("lath._data")?);
    let data = module.call_method1("from_frame", (data, consumer.is_folder()))?;
    if data.hasattr("__arrow_c_stream__")? {
        let is_polars = module.call_method1("is_polars", (&data,))?.is_truthy()?;
        let adjust = if is_polars {
            Importer::without_layouts
        } else {
            std::convert::identity
        };
        let stream = ArrowArrayStream::take(&capsule_of(&data, "__arrow_c_stream__")?)?;
        let fed = py.detach(|| {
            let (importer, mut batches) = Importer::from_stream_with(stream, adjust)?;
            feed(&importer.description(), &mut batches, consumer)
        });
        // If the stream failed because of Ctrl-C, that is what to raise.
        py.check_signals()?;
        fed?;
    } else if data.hasattr("__arrow_c_array__")? {
        let (schema, array) = array_of(&data)?;
        let importer = Importer::new(&schema)?;
        py.detach(|| {
            feed(
                &importer.description(),
                &mut std::iter::once(importer.batch(array)),
                consumer,
            )
        })?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn array_of(data: &Bound<'_, PyAny>) -> Result<(ArrowSchema, ArrowArray)> {
    let (schema, array): (Capsule<'_>, Capsule<'_>) =
        data.call_method0("__arrow_c_array__")?.extract()?;
    Ok((ArrowSchema::take(&schema)?, ArrowArray::take(&array)?))
}

/// A dictionary of columns as a table.
#[pyfunction]
pub fn table_of(columns: &Bound<'_, PyMapping>) -> Result<Table> {
    let batch = from_columns(columns)?;
    Ok(Table::export(
        &batch.schema().clone(),
        std::iter::once(Ok(batch)),
        &Options::default(),
    )?)
}

/// A batch of columns by name. Each is Arrow data, a NumPy array or a sequence of values.
fn from_columns(columns: &Bound<'_, PyMapping>) -> Result<Batch> {
    let named = |name: &str, values: &Bound<'_, PyAny>| -> Result<(Field, Column)> {
        // Arrow has no place for a lone column's calendar.
        if let Ok(own) = values.cast::<crate::column::Column>() {
            return Ok(own.get().whole()?);
        }
        let module = values.py().import("lath._data")?;

        if values.hasattr("__arrow_c_array__")? {
            let (schema, array) = array_of(values)?;
            return Ok(import_column(&schema, array)?);
        }
        if values.hasattr("__arrow_c_stream__")? {
            return Ok(import_column_stream(ArrowArrayStream::take(&capsule_of(
                values,
                "__arrow_c_stream__",
            )?)?)?);
        }
        if let Some(column) = numpy::to_column(name, values)? {
            return Ok(column);
        }
        let values = module.call_method1("values_of", (values,))?;
        infer::column(name, values.cast::<PyList>().map_err(PyErr::from)?)
    };
    let (mut fields, mut all) = (Vec::new(), Vec::new());
    for (name, values) in columns
        .items()?
        .extract::<Vec<(String, Bound<'_, PyAny>)>>()?
    {
        let (field, column) = named(&name, &values)
            .map_err(|failure: Failure| failure.map(|error| error.in_column(&name)))?;
        fields.push(Field {
            name,
            nullable: true,
            ..field
        });
        all.push(column);
    }
    Ok(Batch::from_columns(
        Schema::new(fields),
        all.first().map_or(0, Column::len),
        all,
    )?)
}

/// A batch of rows, each a dictionary. A key that a row lacks is null there.
fn from_rows(rows: &Bound<'_, PyList>) -> Result<Batch> {
    let is_other = |row: &Bound<'_, PyAny>| {
        !row.is_instance_of::<PyDict>() && row.cast::<PyMapping>().is_err()
    };
    if let Some(other) = rows.iter().find(is_other) {
        return Err(PyTypeError::new_err(format!(
            "a row is a dictionary, not {}",
            other.get_type().name()?
        ))
        .into());
    }
    let (field, column) = infer::column("", rows)?;
    let (Some(schema), (_, Data::Struct(columns))) = (field.ty.fields(), column.into_parts())
    else {
        unreachable!("dictionaries make a struct")
    };
    Ok(Batch::from_columns(schema.clone(), rows.len(), columns)?)
}

/// A copy of the numbers, which often lie in a NumPy array that is filled anew while a writer still holds the rows.
fn with_own_numbers(column: &Column) -> lath::Result<Column> {
    // The importer has copied a dictionary's codes and entries.
    if column.dictionary().is_some() || column.null_count() == column.len() {
        return Ok(column.clone());
    }
    let data = match column.data() {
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
