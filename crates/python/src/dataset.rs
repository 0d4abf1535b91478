//! The steps of reading many files, which `python/lath/_dataset.py` puts together.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use lath::{Crew, Limits};
use lath_dataset::{
    Dataset, Division, FindOptions, Format, Location, Missing, Partition, ReadOptions, Sourced,
    Survey,
};
use lath_interchange::{Exporter, Options};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::blocking::wait_for;
use crate::error::{Result, carried, described, usage};
use crate::expr::filter_of;
use crate::scan::{BATCH_ROWS, Scan, Source};
use crate::schema::{Schema, field_of};
use crate::settings::Settings;
use crate::storage::{StorageOptions, location};

pub const FORMATS: [(&str, Format); 2] =
    [("parquet", Format::Parquet), ("jsonl", Format::JsonLines)];

fn locations(inputs: Vec<PathBuf>, options: &StorageOptions) -> Vec<Location> {
    inputs
        .into_iter()
        .map(|path| location(path, options))
        .collect()
}

/// The files of a dataset, or the pieces of a partition.
#[pyclass(module = "lath._lath", frozen)]
pub struct Files(Arc<Dataset>);

#[pymethods]
impl Files {
    #[staticmethod]
    #[pyo3(signature = (inputs, storage_options, reading, **options))]
    fn find(
        py: Python<'_>,
        inputs: Vec<PathBuf>,
        storage_options: StorageOptions,
        reading: &Reading,
        options: Option<&Bound<'_, PyDict>>,
    ) -> Result<Files> {
        let settings = Settings::new(py, options)?;
        let mut find = settings
            .choice("format", &FORMATS)?
            .into_iter()
            .fold(FindOptions::new(), FindOptions::format);
        find = settings
            .names("extensions")?
            .into_iter()
            .fold(find, FindOptions::extensions);
        find = settings.apply(find, "recursive", FindOptions::recursive)?;
        find = settings.apply(find, "allow_empty", FindOptions::allow_empty)?;
        find = settings.apply(find, "ignore_table_log", FindOptions::ignore_table_log)?;
        settings.finish()?;
        let read = reading.options.clone();
        Ok(Files(Arc::new(wait_for(py, move || {
            read.prune(&find.open(locations(inputs, &storage_options))?)
        })?)))
    }

    #[staticmethod]
    fn parse(text: &str, inputs: Vec<PathBuf>, storage_options: StorageOptions) -> Result<Files> {
        if text.is_empty() {
            return Ok(Files(Arc::default()));
        }
        let partition = text
            .parse::<Partition>()?
            .with_locations(&locations(inputs, &storage_options))?;
        Ok(Files(Arc::new(Dataset::clone(&partition))))
    }

    #[getter]
    fn paths(&self) -> Vec<&str> {
        let mut paths: Vec<_> = self
            .0
            .pieces()
            .iter()
            .map(|piece| piece.file.path())
            .collect();
        paths.dedup();
        paths
    }

    #[getter]
    fn size(&self) -> u64 {
        self.0.size()
    }

    /// All the files as text for [`parse`](Files::parse). That is empty if there are none.
    fn text(&self) -> Result<String> {
        Ok(self
            .0
            .partitions(Division::Files(usize::MAX))?
            .iter()
            .map(Partition::to_string)
            .collect())
    }

    /// The text of each partition.
    #[pyo3(signature = (whole_files, **options))]
    fn divide(
        &self,
        py: Python<'_>,
        whole_files: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> Result<Vec<String>> {
        let (settings, dataset) = (Settings::new(py, options)?, self.0.clone());
        let division = match (
            settings.take("files_per_partition")?,
            settings.size("blocksize")?,
        ) {
            (Some(count), _) => Division::Files(count),
            (None, Some(bytes)) if whole_files => Division::WholeFiles(bytes as u64),
            (None, Some(bytes)) => Division::Blocksize(bytes as u64),
            (None, None) => return Err(usage("give blocksize or files_per_partition")),
        };
        wait_for(py, move || {
            Ok(dataset
                .partitions(division)?
                .iter()
                .map(Partition::to_string)
                .collect())
        })
    }
}

/// The settings of a read of many files.
#[pyclass(module = "lath._lath", frozen)]
#[derive(Clone)]
pub struct Reading {
    pub options: ReadOptions,
    export: Options,
    limits: Limits,
    /// The threads that convert batches to Arrow's layout. Each holds one, so large batches of samples get one thread.
    converters: usize,
    /// The functions that are told of each bad line and each bad file, where those are skipped.
    handlers: Arc<[Option<Py<PyAny>>; 2]>,
}

/// The errors that were skipped, each with the position of its handler. lath's threads only queue them, because a
/// consumer may hold the GIL while it waits for those threads.
struct Skipped(
    mpsc::Receiver<(usize, lath::Error)>,
    Arc<[Option<Py<PyAny>>; 2]>,
);

impl Skipped {
    fn report(&self) -> lath::Result<()> {
        for (position, error) in self.0.try_iter() {
            let (handler, error) = (
                &self.1[position],
                described(error.to_string(), error.kind(), error.place()),
            );
            let call = |py: Python<'_>| {
                handler
                    .as_ref()
                    .map(|handler| handler.call1(py, (error,)).map(drop))
            };
            Python::try_attach(call)
                .flatten()
                .transpose()
                .map_err(carried)?;
        }
        Ok(())
    }
}

impl Reading {
    fn reporting(&self) -> (ReadOptions, Skipped) {
        let ((sender, receiver), mut options) = (mpsc::channel(), self.options.clone());
        let queue = |position: usize| {
            let sender = sender.clone();
            move |error| drop(sender.send((position, error)))
        };
        if self.handlers[0].is_some() {
            options = options.skip_bad_lines(queue(0));
        }
        if self.handlers[1].is_some() {
            options = options.skip_bad_files(queue(1));
        }
        (options, Skipped(receiver, self.handlers.clone()))
    }
}

fn selection(settings: &Settings<'_>, limits: &Limits) -> Result<ReadOptions> {
    let mut read = settings
        .names("columns")?
        .into_iter()
        .fold(ReadOptions::new(), ReadOptions::select);
    if let Some(filter) = settings.object("filter")? {
        read = read.filter(filter_of(&filter, limits)?);
    }
    if let Some(schema) = settings.object("schema")? {
        read = read.schema(Schema::new(&schema)?.columns);
    }
    for (path, ty) in settings
        .take::<Bound<'_, PyDict>>("schema_overrides")?
        .iter()
        .flatten()
    {
        read = read.override_field(field_of(&path, &ty)?);
    }
    let missing = [
        ("fill_some", Missing::FillSome),
        ("fill_all", Missing::FillAll),
        ("fail", Missing::Fail),
    ];
    read = settings
        .choice("missing", &missing)?
        .into_iter()
        .fold(read, ReadOptions::missing);
    read = settings
        .names("dictionary")?
        .into_iter()
        .fold(read, ReadOptions::dictionary);
    read = settings.apply(read, "stored_types", ReadOptions::stored_types)?;
    read = settings.apply(read, "hive", ReadOptions::hive)?;
    read = settings.apply(read, "file_column", |read, name: String| {
        read.file_column(name)
    })?;
    read = settings.apply(read, "row_column", |read, name: String| {
        read.row_column(name)
    })?;
    settings.apply(read, "limit", ReadOptions::limit)
}

#[pymethods]
impl Reading {
    #[new]
    #[pyo3(signature = (interleaved, **options))]
    fn new(
        py: Python<'_>,
        interleaved: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> Result<Reading> {
        let settings = Settings::new(py, options)?;
        let (limits, mut export) = (settings.limits()?, settings.export()?);
        let mut read = selection(&settings, &limits)?.limits(limits);
        if interleaved {
            read = read.interleaved(settings.size("max_batch_bytes")?.map(|bytes| bytes as u64));
            export.large.push("binary_content".to_owned());
        } else {
            read = read.batch_rows(settings.take("batch_rows")?.unwrap_or(BATCH_ROWS));
            read = settings
                .size("batch_bytes")?
                .into_iter()
                .fold(read, ReadOptions::batch_bytes);
        }
        let threads = settings.take("threads")?.unwrap_or(0);
        read = read.threads(threads);
        read = settings.apply(read, "strict", ReadOptions::strict)?;
        read = settings.apply(read, "verify_checksums", ReadOptions::verify_checksums)?;
        read = settings
            .size("max_zstd_window")?
            .into_iter()
            .fold(read, |read, bytes| read.max_zstd_window(bytes as u64));
        let handler =
            |name| Ok::<_, crate::error::Failure>(settings.object(name)?.map(Bound::unbind));
        let handlers = Arc::new([handler("on_bad_line")?, handler("on_bad_file")?]);
        settings.finish()?;
        let reading = Reading {
            options: read,
            export,
            limits,
            converters: if interleaved { 1 } else { threads },
            handlers,
        };
        Ok(Reading {
            options: reading.reporting().0,
            ..reading
        })
    }

    /// What the files' footers and lines show of their types, as text.
    fn survey(&self, py: Python<'_>, files: &Files) -> Result<String> {
        let ((options, skipped), dataset) = (self.reporting(), files.0.clone());
        let survey = wait_for(py, move || Ok(options.survey(&dataset)?.to_string()))?;
        skipped.report()?;
        Ok(survey)
    }

    fn scan(&self, py: Python<'_>, files: &Files, survey: &str) -> Result<Scan> {
        let survey: Survey = py.detach(|| survey.parse())?;
        let description = py.detach(|| self.options.description_of(&survey))?;
        let options = Options {
            metadata: description.entries().to_vec(),
            ..self.export.clone()
        };
        let exporter = Exporter::new(description.schema(), &options)?;
        let source = Source::Dataset(Arc::new(Surveyed {
            reading: self.clone(),
            dataset: files.0.clone(),
            survey,
        }));
        Ok(Scan {
            source,
            exporter,
            limit: self.limits.decoded_bytes_for(files.size()),
        })
    }
}

#[pyfunction]
pub fn merge_surveys(py: Python<'_>, surveys: Vec<String>) -> Result<String> {
    wait_for(py, move || {
        let mut all = Survey::default();
        surveys
            .iter()
            .try_for_each(|text| all.merge(text.parse()?))?;
        Ok(all.to_string())
    })
}

/// A note on each field of JSON Lines that stays JSON text.
#[pyfunction]
pub fn kept_as_text(survey: &str) -> Result<Vec<String>> {
    Ok(survey
        .parse::<Survey>()?
        .kept_as_text()
        .iter()
        .map(ToString::to_string)
        .collect())
}

pub struct Surveyed {
    reading: Reading,
    dataset: Arc<Dataset>,
    survey: Survey,
}

impl Surveyed {
    pub fn converters(&self) -> Crew {
        Crew::new(self.reading.converters)
    }

    pub fn batches(
        &self,
    ) -> lath::Result<impl Iterator<Item = lath::Result<Sourced>> + Send + use<>> {
        let (options, skipped) = self.reading.reporting();
        let mut batches = options.batches(&self.dataset, &self.survey)?;
        Ok(std::iter::from_fn(move || {
            let next = batches.next();
            skipped
                .report()
                .map_or_else(|error| Some(Err(error)), |()| next)
        }))
    }
}
