//! `lath.Table` and `lath.Batch`: rows in memory, already in Arrow's layout.

use lath::{Crew, Limits, Reader, Writer};
use lath_dataset::Sourced;
use lath_interchange::{Array, ArrowArray, Exporter, Options};
use pyo3::exceptions::{PyIndexError, PyKeyError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyDict, PyRange};

use crate::capsule::{self, Capsule, Held};
use crate::column::Column;
use crate::error::Result;
use crate::inspect::record;
use crate::numpy::UNITS;
use crate::schema::Schema;
use crate::value::{keys, row_to_python};

#[pyclass(module = "lath", frozen, subclass)]
pub struct Table {
    pub exporter: Exporter,
    pub arrays: Vec<Array>,
}

/// A column's name, or its position.
#[derive(FromPyObject)]
enum Key {
    Name(String),
    Position(isize),
}

/// The arguments of [`unpickle_table`].
type Pickled = (Option<Vec<u8>>, usize, usize);

impl Table {
    /// The rows in lath's layout.
    pub fn batches(&self) -> impl Iterator<Item = lath::Result<lath::Batch>> {
        self.arrays
            .iter()
            .map(|array| self.exporter.batch(array.clone()))
    }

    pub fn export(
        schema: &lath::Schema,
        batches: impl Iterator<Item = lath::Result<lath::Batch>>,
        options: &Options,
    ) -> lath::Result<Table> {
        let exporter = Exporter::new(schema, options)?;
        let arrays = exporter
            .arrays(batches, Crew::new(0))
            .collect::<lath::Result<_>>()?;
        Ok(Table { exporter, arrays })
    }

    /// A Parquet file, unless there is no column to make one of.
    fn to_parquet(&self) -> lath::Result<Option<Vec<u8>>> {
        let description = self.exporter.description();
        if description.schema().fields().is_empty() {
            return Ok(None);
        }
        let builder =
            Writer::builder(description.schema().clone()).metadata(description.entries().to_vec());
        let mut writer = builder
            .statistics(false)
            .page_index(false)
            .from_writer(Vec::new())?;
        self.batches().try_for_each(|batch| writer.write(&batch?))?;
        writer.finish().map(Some)
    }
}

#[pyfunction]
pub fn unpickle_table(
    py: Python<'_>,
    file: Option<PyBackedBytes>,
    rows: usize,
    int96_unit: usize,
) -> Result<Table> {
    let options = Options {
        int96_unit: UNITS[int96_unit.min(2)],
        every_row: true,
        ..Options::default()
    };
    let read = || {
        let Some(file) = file else {
            let schema = lath::Schema::default();
            let batch = lath::Batch::from_columns(schema.clone(), rows, Vec::new());
            return Table::export(&schema, std::iter::once(batch), &options);
        };
        // The table has been in memory once already.
        let mut limits = Limits::default();
        limits.decoded_bytes = Some(u64::MAX);
        let file = Reader::builder()
            .limits(limits)
            .from_bytes(lath::Bytes::from_owner(file))?;
        let scan = file.scan().batch_rows(crate::scan::BATCH_ROWS).build()?;
        Table::export(
            file.schema(),
            scan,
            &options.clone().of_file(&file, file.schema()),
        )
    };
    Ok(py.detach(read)?)
}

#[pymethods]
impl Table {
    #[getter]
    fn column_names(&self) -> Vec<&str> {
        let fields = self.exporter.schema().fields();
        fields.iter().map(|field| &field.name[..]).collect()
    }

    fn column(&self, key: Key) -> Result<Column> {
        let (schema, count) = (
            self.exporter.schema(),
            self.exporter.schema().fields().len(),
        );
        let position = match key {
            Key::Name(name) => schema
                .position(&name)
                .ok_or_else(|| PyKeyError::new_err(name))?,
            Key::Position(index) => {
                let position = if index < 0 {
                    count.checked_add_signed(index)
                } else {
                    Some(index as usize)
                };
                let missing = || {
                    PyIndexError::new_err(format!(
                        "there is no column {index}; the table has {count}"
                    ))
                };
                position
                    .filter(|&position| position < count)
                    .ok_or_else(missing)?
            }
        };
        Ok(Column(Table {
            exporter: self.exporter.select(position)?,
            arrays: self
                .arrays
                .iter()
                .map(|array| array.select(position))
                .collect(),
        }))
    }

    fn __getitem__(&self, key: Key) -> Result<Column> {
        self.column(key)
    }

    fn __contains__(&self, name: &str) -> bool {
        self.exporter.schema().position(name).is_some()
    }

    fn to_numpy<'py>(&self, py: Python<'py>, column: Key) -> PyResult<Bound<'py, PyAny>> {
        Column::to_numpy(&Bound::new(py, self.column(column)?)?)
    }

    fn to_pandas<'py>(this: &Bound<'py, Table>) -> PyResult<Bound<'py, PyAny>> {
        this.py()
            .import("lath._pandas")?
            .call_method1("to_pandas", (this,))
    }

    fn to_polars<'py>(this: &Bound<'py, Table>) -> PyResult<Bound<'py, PyAny>> {
        this.py()
            .import("lath._frames")?
            .call_method1("to_polars", (this,))
    }

    /// The same rows in the layouts that Polars computes with.
    fn _for_polars(&self, py: Python<'_>) -> Result<Table> {
        let options = Options {
            strings: lath_interchange::Strings::Views,
            for_polars: true,
            every_row: true,
            int96_unit: self.exporter.int96_unit(),
            ..Options::default()
        };
        let exporter = Exporter::new(self.exporter.schema(), &options)?;
        let arrays = py.detach(|| exporter.again(&self.exporter, &self.arrays, &Crew::new(0)))?;
        Ok(Table { exporter, arrays })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyAny>, Pickled)> {
        let file = py.detach(|| self.to_parquet())?;
        let unpickle = py.import("lath._lath")?.getattr("unpickle_table")?;
        Ok((
            unpickle,
            (file, self.num_rows(), self.exporter.int96_unit() as usize),
        ))
    }
    #[getter]
    fn schema(&self) -> Schema {
        Schema::from(&self.exporter)
    }

    #[getter]
    pub fn num_rows(&self) -> usize {
        self.arrays.iter().map(Array::num_rows).sum()
    }

    fn __len__(&self) -> usize {
        self.num_rows()
    }

    fn to_pylist<'py>(&self, py: Python<'py>) -> Result<Vec<Bound<'py, PyAny>>> {
        let mut rows = Vec::new();
        for batch in self.batches() {
            let batch = batch?;
            let keys = keys(py, batch.schema());
            for row in batch.rows() {
                py.check_signals()?;
                rows.push(row_to_python(py, &keys, row)?);
            }
        }
        Ok(rows)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Capsule<'py>>,
    ) -> Result<Capsule<'py>> {
        let (own, wanted) = (
            self.exporter.clone(),
            capsule::requested(&self.exporter, requested_schema)?,
        );
        let arrays = self.arrays.clone().into_iter();
        let stream = match wanted.agrees_with(&own) {
            true => own.stream(arrays.map(Ok)),
            false => wanted
                .stream(wanted.arrays(arrays.map(move |array| own.batch(array)), Crew::new(1))),
        };
        stream.into_capsule(py)
    }

    fn __repr__(this: &Bound<'_, Table>) -> PyResult<String> {
        let (class, table) = (this.get_type().name()?, this.get());
        Ok(format!(
            "lath.{class} of {} rows\n{}",
            table.num_rows(),
            table.schema().__repr__()
        ))
    }
}

/// A table of one array.
#[pyclass(module = "lath", frozen, extends = Table)]
#[derive(Default)]
pub struct Batch {
    origins: Vec<lath_dataset::Origin>,
    #[pyo3(get)]
    source_files: Vec<String>,
    #[pyo3(get)]
    oversize: bool,
}

impl From<&Sourced> for Batch {
    fn from(sourced: &Sourced) -> Batch {
        Batch {
            origins: sourced.origins.clone(),
            source_files: sourced.source_files(),
            oversize: sourced.oversize,
        }
    }
}

#[pymethods]
impl Batch {
    #[getter]
    fn origins<'py>(&self, py: Python<'py>) -> Result<Vec<Bound<'py, PyDict>>> {
        let describe = |origin: &lath_dataset::Origin| {
            let rows = match origin.kept {
                Some(_) => origin.row_numbers().collect::<Vec<_>>().into_pyobject(py)?,
                None => PyRange::new(py, origin.rows.start as isize, origin.rows.end as isize)?
                    .into_any(),
            };
            Ok(
                record!(py, "file" => &*origin.file, "rows" => rows, "first_byte" => origin.first_byte),
            )
        };
        self.origins.iter().map(describe).collect()
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        this: &Bound<'py, Batch>,
        requested_schema: Option<&Capsule<'py>>,
    ) -> Result<(Capsule<'py>, Capsule<'py>)> {
        let (py, Table { exporter, arrays }) = (this.py(), this.as_super().get());
        let (wanted, mut array) = (
            capsule::requested(exporter, requested_schema)?,
            arrays[0].clone(),
        );
        if !wanted.agrees_with(exporter) {
            array = py.detach(|| wanted.array(exporter.batch(array)?))?;
        }
        Ok((
            wanted.arrow_schema().into_capsule(py)?,
            ArrowArray::from(array).into_capsule(py)?,
        ))
    }
}
