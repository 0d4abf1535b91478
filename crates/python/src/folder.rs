//! The steps of writing a folder of parts, which `python/lath/_folder.py` puts together.

use std::path::PathBuf;

use lath::{Batch, Codec, Description};
use lath_dataset::{Format, Job, Location, Mode, Partition, TaskWriter, WriteOptions};

use lath_json::{Compression, Escape};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::blocking::wait_for;
use crate::consume::{Consumer, consume};
use crate::dataset::{FORMATS, Reading};
use crate::error::{Result, usage};
use crate::scan::BATCH_ROWS;
use crate::schema::Schema;
use crate::settings::Settings;
use crate::storage::location;
use crate::write::Parquet;

fn json_lines(settings: &Settings<'_>) -> Result<WriteOptions> {
    let compression = match settings.codec("none")? {
        Codec::Uncompressed => Compression::None,
        Codec::Gzip(level) => Compression::Gzip(level),
        Codec::Zstd(level) => Compression::Zstd(level),
        _ => return Err(usage("JSON Lines can be compressed only with gzip or zstd")),
    };
    let escape = if settings.take("ascii")?.unwrap_or(false) {
        Escape::Ascii
    } else {
        Escape::Minimal
    };
    Ok(WriteOptions::json_lines(compression, escape))
}

/// A folder, and the settings of its parts.
#[pyclass(module = "lath._lath", frozen)]
pub struct Folder {
    location: Location,
    options: WriteOptions,
    columns: Option<Vec<String>>,
    schema: Option<lath::Schema>,
    whole_batches: bool,
}

impl Folder {
    fn selecting(&self) -> WriteOptions {
        self.columns
            .iter()
            .fold(self.options.clone(), WriteOptions::select)
    }
}

#[pymethods]
impl Folder {
    #[new]
    #[pyo3(signature = (path, **options))]
    fn new(py: Python<'_>, path: PathBuf, options: Option<&Bound<'_, PyDict>>) -> Result<Folder> {
        let settings = Settings::new(py, options)?;
        let threads = settings.take("threads")?.unwrap_or(0);
        let mut write = match settings.choice("format", &FORMATS)? {
            Some(Format::JsonLines) => json_lines(&settings)?,
            _ => Parquet::new(&settings)
                .map(|parquet| WriteOptions::parquet(move |file| parquet.apply(file)))?,
        };
        let modes = [
            ("create", Mode::Create),
            ("append", Mode::Append),
            ("resume", Mode::Resume),
            ("overwrite", Mode::Overwrite),
        ];
        write = settings
            .choice("mode", &modes)?
            .into_iter()
            .fold(write.threads(threads), WriteOptions::mode);
        write = settings
            .size("max_file_bytes")?
            .into_iter()
            .fold(write, |write, bytes| write.max_file_bytes(bytes as u64));
        let whole_batches = settings.take("whole_batches")?.unwrap_or(false);
        write = settings.apply(write, "extension", |write, extension: String| {
            write.extension(&extension)
        })?;
        write = settings.apply(write, "fingerprint", |write, text: String| {
            write.fingerprint(text)
        })?;
        let schema = settings
            .object("schema")?
            .map(|schema| Schema::new(&schema))
            .transpose()?
            .map(|schema| schema.columns);
        let folder = Folder {
            location: location(path, &settings.take("storage_options")?.unwrap_or_default()),
            options: schema.iter().fold(
                write.whole_batches(whole_batches),
                WriteOptions::fingerprint,
            ),
            columns: settings.names("columns")?,
            schema,
            whole_batches,
        };
        settings.finish().map(|()| folder)
    }

    /// Returns the job's ticket.
    fn begin(
        &self,
        py: Python<'_>,
        partitions: Vec<String>,
        reading: Option<&Reading>,
    ) -> Result<String> {
        let options = reading.iter().fold(self.selecting(), |write, reading| {
            write.fingerprint(&reading.options)
        });
        let location = self.location.clone();
        wait_for(py, move || {
            let inputs = partitions
                .iter()
                .map(|text| text.parse())
                .collect::<lath::Result<Vec<Partition>>>()?;
            Ok(options.begin(location, &inputs)?.ticket())
        })
    }

    /// Returns the task's receipt.
    fn write(&self, ticket: &str, task: usize, data: &Bound<'_, PyAny>) -> Result<String> {
        let (py, job) = (data.py(), self.selecting().join(&self.location, ticket)?);
        if let Some(receipt) = py.detach(|| job.finished(task))? {
            return Ok(receipt.to_string());
        }
        let mut running = Task {
            job,
            task,
            writer: None,
            given: self.schema.clone(),
            whole_batches: self.whole_batches,
        };
        consume(data, &mut running)?;
        if let (None, Some(given)) = (&running.writer, &self.schema) {
            py.detach(|| running.start(&Description::new(given, &[])))?;
        }
        // With no table there are no columns to select from.
        let empty = || {
            self.options
                .join(&self.location, ticket)?
                .writer(task, &lath::Schema::default())
        };
        Ok(py
            .detach(|| running.writer.map_or_else(empty, Ok)?.finish())?
            .to_string())
    }

    /// Returns the name, rows and size of each part.
    fn commit(
        &self,
        py: Python<'_>,
        ticket: &str,
        receipts: Vec<String>,
    ) -> Result<Vec<(String, u64, u64)>> {
        let receipts = receipts
            .iter()
            .map(|text| text.parse())
            .collect::<lath::Result<Vec<_>>>()?;
        let parts = py.detach(|| self.options.join(&self.location, ticket)?.commit(receipts))?;
        Ok(parts
            .into_iter()
            .map(|part| (part.name, part.rows, part.size))
            .collect())
    }
}

struct Task {
    job: Job,
    task: usize,
    writer: Option<TaskWriter>,
    /// The schema that the caller has given, to which each table is cast.
    given: Option<lath::Schema>,
    whole_batches: bool,
}

impl Consumer for Task {
    fn start(&mut self, table: &Description) -> lath::Result<()> {
        let table = table.follow(self.given.as_ref().unwrap_or(table.schema()));
        match &mut self.writer {
            Some(writer) => writer.admit(&table)?,
            None => {
                self.writer = Some(
                    self.job
                        .clone()
                        .inherit(&table)
                        .writer(self.task, table.schema())?,
                )
            }
        }
        Ok(())
    }

    fn is_folder(&self) -> bool {
        true
    }

    fn write(&mut self, batch: &Batch) -> lath::Result<()> {
        self.writer
            .as_mut()
            .expect("a table is announced before its rows")
            .write(batch)
    }

    fn rows_at_once(&self) -> usize {
        if self.whole_batches {
            usize::MAX
        } else {
            BATCH_ROWS
        }
    }
}
