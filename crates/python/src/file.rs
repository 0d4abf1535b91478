//! `lath.File`: opens a Parquet file, and describes reads of it.

use std::sync::{Mutex, PoisonError};

use lath::{ErrorKind, Reader, ScanBuilder, Severity, Validator};
use lath_interchange::{Exporter, Options};
use pyo3::exceptions::{PyIsADirectoryError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyRange, PyRangeMethods, PyTuple};

use crate::blocking::wait_for;
use crate::capsule::{self, Capsule};
use crate::error::{Failure, Result, described, usage};
use crate::inspect::{self, Records};
use crate::rows::Table;
use crate::scan::{BATCH_ROWS, Scan, Source};
use crate::schema::Schema;
use crate::settings::Settings;
use crate::storage::{ObjectSource, Storage};
use crate::{expr, value};

#[pyclass(module = "lath", frozen)]
pub struct File {
    /// `None` once it is closed.
    reader: Mutex<Option<Reader>>,
    /// Whether a Python object does the reading. A consumer may hold the GIL while it waits for a batch, so that is
    /// never left to another thread.
    is_object: bool,
    /// The arguments that open it again.
    arguments: (Py<PyAny>, Py<PyDict>),
}

impl File {
    fn reader(&self) -> Result<Reader> {
        self.reader
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
            .ok_or_else(|| usage("the file is closed"))
    }

    fn builder(&self, settings: &Settings<'_>) -> Result<(ScanBuilder, Options)> {
        let reader = self.reader()?;
        let filter = settings
            .object("filter")?
            .map(|given| expr::filter_of(&given, reader.limits()))
            .transpose()?;
        let rows = settings.take::<Bound<'_, PyRange>>("rows")?;
        let options = Options {
            every_row: filter.is_none() && rows.is_none(),
            ..settings.export()?
        };
        let mut scan = filter.into_iter().fold(reader.scan(), ScanBuilder::filter);
        if let Some(rows) = rows {
            let (start, stop) = (rows.start()?, rows.stop()?);
            if rows.step()? != 1 || start < 0 {
                return Err(usage("rows is a range from 0 or more, with a step of 1"));
            }
            scan = scan.rows(start as u64..stop.max(start) as u64);
        }
        scan = settings
            .names("columns")?
            .into_iter()
            .fold(scan, ScanBuilder::select);
        scan = settings.apply(scan, "row_groups", |scan, chosen: Vec<usize>| {
            scan.row_groups(chosen)
        })?;
        scan = settings.apply(scan, "text_as_binary", ScanBuilder::text_as_binary)?;
        scan = settings
            .names("dictionary")?
            .into_iter()
            .fold(scan, ScanBuilder::dictionary);
        scan = settings.apply(scan, "stored_types", ScanBuilder::stored_types)?;
        scan = settings.apply(scan, "threads", ScanBuilder::threads)?;
        scan = settings
            .size("batch_bytes")?
            .into_iter()
            .fold(scan, ScanBuilder::batch_bytes);
        scan = scan.batch_rows(settings.take("batch_rows")?.unwrap_or(BATCH_ROWS));
        Ok((
            if self.is_object {
                scan.threads(1)
            } else {
                scan
            },
            options,
        ))
    }
}

#[pymethods]
impl File {
    #[new]
    #[pyo3(signature = (source, **options))]
    fn new(source: &Bound<'_, PyAny>, options: Option<&Bound<'_, PyDict>>) -> Result<File> {
        let (py, settings) = (source.py(), Settings::new(source.py(), options)?);
        let builder = Reader::builder().limits(settings.limits()?);
        let builder = settings.apply(
            builder,
            "verify_checksums",
            lath::ReaderBuilder::verify_checksums,
        )?;
        let storage = Storage::of(source, "read", &settings)?;
        settings.finish()?;
        let is_object = matches!(storage, Storage::Object(_));
        let reader = match storage {
            Storage::Path(path) if path.is_dir() => {
                return Err(PyIsADirectoryError::new_err(format!(
                    "{path:?} is a folder; lath.dataset reads those"
                ))
                .into());
            }
            Storage::Path(path) => py.detach(|| builder.open(path))?,
            Storage::Memory(bytes) => py.detach(|| builder.from_bytes(bytes))?,
            Storage::Url(location) => wait_for(py, move || location.file()?.reader_with(builder))?,
            Storage::Object(file) => py.detach(|| builder.from_source(ObjectSource::new(file)?))?,
        };
        let options = options.cloned().unwrap_or_else(|| PyDict::new(py));
        Ok(File {
            reader: Mutex::new(Some(reader)),
            is_object,
            arguments: (source.clone().unbind(), options.unbind()),
        })
    }

    fn __getnewargs_ex__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyTuple>, &Py<PyDict>)> {
        if self.is_object {
            return Err(PyTypeError::new_err(
                "a lath.File that reads a file object cannot be pickled",
            ));
        }
        Ok((PyTuple::new(py, [&self.arguments.0])?, &self.arguments.1))
    }

    #[pyo3(signature = (**options))]
    fn batches(&self, py: Python<'_>, options: Option<&Bound<'_, PyDict>>) -> Result<Scan> {
        let settings = Settings::new(py, options)?;
        let ((builder, options), requested) =
            (self.builder(&settings)?, settings.object("schema")?);
        settings.finish()?;
        let schema = builder.clone().build()?.schema().clone();
        let exporter = Exporter::new(&schema, &options.of_file(&self.reader()?, &schema))?;
        let exporter = match requested {
            Some(requested) => exporter.requesting(&capsule::schema_of(&requested)?)?,
            None => exporter,
        };
        let limit = self.reader()?.limits().decoded_bytes_for(self.size()?);
        Ok(Scan {
            source: Source::File(Box::new(builder)),
            exporter,
            limit,
        })
    }

    #[pyo3(signature = (**options))]
    fn read(&self, py: Python<'_>, options: Option<&Bound<'_, PyDict>>) -> Result<Table> {
        self.batches(py, options)?.read(py)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Capsule<'py>>,
    ) -> Result<Capsule<'py>> {
        self.batches(py, None)?
            .__arrow_c_stream__(py, requested_schema)
    }

    #[pyo3(signature = (**options))]
    fn plan<'py>(
        &self,
        py: Python<'py>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> Result<Bound<'py, PyDict>> {
        let settings = Settings::new(py, options)?;
        let (builder, _) = self.builder(&settings)?;
        settings.finish()?;
        inspect::plan(py, &py.detach(|| builder.plan())?)
    }

    #[getter]
    fn schema(&self) -> Result<Schema> {
        Ok(self.reader()?.schema().into())
    }

    #[getter]
    fn num_rows(&self) -> Result<u64> {
        Ok(self.reader()?.num_rows())
    }

    #[getter]
    fn size(&self) -> Result<u64> {
        Ok(self.reader()?.metadata().file_size())
    }

    #[getter]
    fn created_by(&self) -> Result<Option<String>> {
        Ok(self.reader()?.metadata().created_by().map(str::to_owned))
    }

    #[getter]
    fn metadata<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyDict>> {
        let reader = self.reader()?;
        let entries = reader
            .metadata()
            .key_values()
            .iter()
            .map(|entry| (&entry.key[..], entry.value.as_deref()));
        Ok(entries.into_py_dict(py)?)
    }

    fn leaves<'py>(&self, py: Python<'py>) -> Result<Records<'py>> {
        inspect::leaves(py, self.reader()?.metadata())
    }

    fn row_groups<'py>(&self, py: Python<'py>) -> Result<Records<'py>> {
        inspect::row_groups(py, self.reader()?.metadata())
    }

    #[pyo3(signature = (column = None))]
    fn chunks<'py>(&self, py: Python<'py>, column: Option<&str>) -> Result<Records<'py>> {
        inspect::by_chunk(py, &self.reader()?, column, inspect::chunk)
    }

    #[pyo3(signature = (column = None))]
    fn statistics<'py>(&self, py: Python<'py>, column: Option<&str>) -> Result<Records<'py>> {
        inspect::by_chunk(py, &self.reader()?, column, inspect::statistics)
    }

    #[pyo3(signature = (column = None))]
    fn pages<'py>(&self, py: Python<'py>, column: Option<&str>) -> Result<Records<'py>> {
        inspect::by_chunk(py, &self.reader()?, column, inspect::pages)
    }

    fn probe(&self, column: &str, value: &Bound<'_, PyAny>) -> Result<Vec<String>> {
        let (reader, literal) = (self.reader()?, value::literal(value)?);
        Ok(value
            .py()
            .detach(|| reader.probe(column, literal))?
            .iter()
            .map(ToString::to_string)
            .collect())
    }

    fn close(&self) {
        let reader = self
            .reader
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        drop(reader);
    }

    fn __enter__(this: Py<File>) -> Py<File> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyTuple>) {
        self.close();
    }

    fn __repr__(&self) -> String {
        let Ok(reader) = self.reader() else {
            return "closed lath.File".to_owned();
        };
        let name = reader
            .name()
            .map(|name| format!(" {name:?}"))
            .unwrap_or_default();
        format!(
            "lath.File{name} of {} rows\n{}",
            reader.num_rows(),
            Schema::from(reader.schema()).__repr__()
        )
    }
}

/// Each finding as an exception, with whether it is an error.
#[pyfunction]
#[pyo3(signature = (source, **options))]
pub fn validate(
    source: &Bound<'_, PyAny>,
    options: Option<&Bound<'_, PyDict>>,
) -> Result<Vec<(PyErr, bool)>> {
    let settings = Settings::new(source.py(), options)?;
    let limits = settings.limits()?;
    let validator = settings.apply(Validator::new().limits(limits), "deep", Validator::deep)?;
    let validator = settings.apply(validator, "threads", Validator::threads)?;
    let storage = Storage::of(source, "read", &settings)?;
    settings.finish()?;
    wait_for(source.py(), move || {
        let report = match storage {
            Storage::Path(path) => validator.open(path),
            Storage::Memory(bytes) => validator.from_bytes(bytes),
            Storage::Object(file) => validator.from_source(ObjectSource::new(file)?),
            Storage::Url(location) => match location
                .file()?
                .reader_with(Reader::builder().limits(limits))
            {
                Err(error) if error.kind() != ErrorKind::Io => {
                    return Ok(vec![(Failure::from(error).into(), true)]);
                }
                file => validator.check(&file?),
            },
        };
        let describe = |finding: &lath::Finding| {
            (
                described(finding.to_string(), finding.kind(), finding.place()),
                finding.severity() == Severity::Error,
            )
        };
        Ok(report?.findings().iter().map(describe).collect())
    })
}
