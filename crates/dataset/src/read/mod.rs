//! Reads a dataset: the settings, and the steps from files to batches.
//!
//! A `survey` learns the files' types, which a `plan` settles into one schema. A `run` of pieces is read through
//! `parquet` or `lines`, several runs `ahead` of the caller, and `samples` regroups interleaved rows.

mod ahead;
mod batches;
pub(crate) mod conform;
pub(crate) mod footer;
mod given;
mod hive;
mod lines;
mod merge;
pub(crate) mod origin;
mod parquet;
mod plan;
mod run;
mod samples;
mod survey;

use std::fmt;
use std::sync::Arc;

pub use batches::Batches;
use lath::{
    Description, Error, ErrorKind, Expr, Field, Limits, Reader, ReaderBuilder, Result, Schema,
    Table, Type,
};
pub use origin::{Origin, Sourced};
use plan::Plan;
pub use samples::interleaved_schema;
pub use survey::Survey;

use crate::Dataset;

type Report = Arc<dyn Fn(Error) + Send + Sync>;

/// What to do about a column that a file lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Missing {
    /// Fill it with nulls, but fail if it is named and no file has it: that is probably a typo.
    #[default]
    FillSome,
    /// Fill it with nulls.
    FillAll,
    /// Fail, before any data is read. A JSON Lines file lacks a key if none of its rows has it.
    Fail,
}

/// The settings of a read, and its steps.
///
/// ```
/// use lath::col;
/// use lath_dataset::{Dataset, ReadOptions};
///
/// let dataset = Dataset::open(["../../testdata/trips.parquet"])?;
/// for sourced in ReadOptions::new().select(["fare"]).filter(col("fare").gt(50)).scan(&dataset)? {
///     let sourced = sourced?;
///     println!("{} rows from {:?}", sourced.batch.num_rows(), sourced.source_files());
/// }
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ReadOptions {
    select: Option<Vec<String>>,
    filter: Option<Expr>,
    schema: Option<Schema>,
    /// The name of each is a path.
    overrides: Vec<Field>,

    dictionaries: Vec<String>,
    stored_types: bool,
    missing: Missing,
    hive: bool,
    file_column: Option<String>,
    row_column: Option<String>,
    limit: Option<u64>,
    batch_rows: Option<usize>,
    batch_bytes: Option<usize>,
    /// For interleaved samples: the largest batch, if there is one.
    samples: Option<Option<u64>>,
    threads: usize,
    limits: Limits,
    verify_checksums: bool,
    strict: bool,
    max_zstd_window: u64,
    on_bad_line: Option<Report>,
    on_bad_file: Option<Report>,
}

impl Default for ReadOptions {
    fn default() -> ReadOptions {
        ReadOptions {
            select: None,
            filter: None,
            schema: None,
            overrides: Vec::new(),

            dictionaries: Vec::new(),
            stored_types: false,
            missing: Missing::default(),
            hive: true,
            file_column: None,
            row_column: None,
            limit: None,
            batch_rows: None,
            batch_bytes: None,
            samples: None,
            threads: 0,
            limits: Limits::default(),
            verify_checksums: true,
            strict: false,
            max_zstd_window: u64::MAX,
            on_bad_line: None,
            on_bad_file: None,
        }
    }
}

impl ReadOptions {
    /// Every column and row, on all cores, failing at the first fault.
    pub fn new() -> ReadOptions {
        ReadOptions::default()
    }

    /// Reads only these columns, in this order, with paths as for [`lath::ScanBuilder::select`]. A repeat is ignored.
    pub fn select(self, paths: impl IntoIterator<Item = impl Into<String>>) -> ReadOptions {
        ReadOptions {
            select: Some(paths.into_iter().map(Into::into).collect()),
            ..self
        }
    }

    /// Gives only the rows for which `filter` is true, as they are after any cast. It may test columns that are not
    /// selected, and a second call adds to the first.
    pub fn filter(mut self, filter: Expr) -> ReadOptions {
        let filter = self
            .filter
            .take()
            .into_iter()
            .fold(filter, |new, old| old.and(new));
        ReadOptions {
            filter: Some(filter),
            ..self
        }
    }

    /// Gives exactly this schema: values are cast, absent columns are null, and all others are dropped. It spares the
    /// pass over JSON Lines that learns the types, and it wins over any override.
    pub fn schema(self, schema: Schema) -> ReadOptions {
        ReadOptions {
            schema: Some(schema),
            ..self
        }
    }

    /// Casts the column or field at `path` to this type. A value that would change is an error. It keeps
    /// as much of its meaning as [still applies](Field::with_type), unless the files disagree on that.
    /// The type that it is already stored as takes its meaning away.
    pub fn override_type(self, path: impl Into<String>, ty: Type) -> ReadOptions {
        self.override_field(Field::optional(path, ty))
    }

    /// The same with the type and any meaning of `field`, whose name is the path.
    pub fn override_field(mut self, field: Field) -> ReadOptions {
        self.overrides.push(field);
        self
    }

    /// See [`lath::ScanBuilder::dictionary`]. Rows of JSON Lines still come as plain values.
    pub fn dictionary(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> ReadOptions {
        self.dictionaries.extend(paths.into_iter().map(Into::into));
        self
    }

    /// See [`lath::ScanBuilder::stored_types`]. Files whose meanings conflict can then be read together,
    /// and their durations are not converted.
    pub fn stored_types(self, stored_types: bool) -> ReadOptions {
        ReadOptions {
            stored_types,
            ..self
        }
    }

    /// What to do about a column that a file lacks.
    pub fn missing(self, missing: Missing) -> ReadOptions {
        ReadOptions { missing, ..self }
    }

    /// Whether the `key=value` folders in a file's path become columns, which are text unless a type is given.
    /// Default: true.
    pub fn hive(self, hive: bool) -> ReadOptions {
        ReadOptions { hive, ..self }
    }

    /// Adds a column of this name, with the path of each row's file.
    pub fn file_column(self, name: impl Into<String>) -> ReadOptions {
        ReadOptions {
            file_column: Some(name.into()),
            ..self
        }
    }

    /// Adds a column of this name, with each row's number in its file, from 0.
    pub fn row_column(self, name: impl Into<String>) -> ReadOptions {
        ReadOptions {
            row_column: Some(name.into()),
            ..self
        }
    }

    /// Stops after this many rows, or at the end of the interleaved sample that reaches it.
    pub fn limit(self, rows: u64) -> ReadOptions {
        ReadOptions {
            limit: Some(rows),
            ..self
        }
    }

    /// The most rows in a batch. By default Parquet gives 8,192, and JSON Lines what 1 MiB of text holds.
    pub fn batch_rows(self, rows: usize) -> ReadOptions {
        ReadOptions {
            batch_rows: Some(rows),
            ..self
        }
    }

    /// The largest [`Batch::byte_size`](lath::Batch::byte_size); only a batch of one row can be larger. By default a
    /// batch holds up to 8 MiB of a Parquet file's values.
    pub fn batch_bytes(self, bytes: usize) -> ReadOptions {
        ReadOptions {
            batch_bytes: Some(bytes),
            ..self
        }
    }

    /// Reads interleaved samples: runs of rows with one `sample_id`.
    ///
    /// The [reserved columns](interleaved_schema) come first, then the selected and overridden ones, or all. Absent
    /// ones are null. Each batch holds as many whole samples as fit a [`byte_size`](lath::Batch::byte_size) of
    /// `max_batch_bytes`, and at least one. With `None`, all rows make one batch.
    pub fn interleaved(self, max_batch_bytes: Option<u64>) -> ReadOptions {
        ReadOptions {
            samples: Some(max_batch_bytes),
            ..self
        }
    }

    /// The most threads to use, counting the caller's. The default, 0, is one for each core.
    pub fn threads(self, threads: usize) -> ReadOptions {
        ReadOptions { threads, ..self }
    }

    /// Bounds what a Parquet file, or a [`read`](ReadOptions::read) of the whole dataset, may make lath allocate.
    pub fn limits(self, limits: Limits) -> ReadOptions {
        ReadOptions { limits, ..self }
    }

    /// See [`lath::ReaderBuilder::verify_checksums`].
    pub fn verify_checksums(self, verify_checksums: bool) -> ReadOptions {
        ReadOptions {
            verify_checksums,
            ..self
        }
    }

    /// See [`lath_json::ReadOptions::strict`].
    pub fn strict(self, strict: bool) -> ReadOptions {
        ReadOptions { strict, ..self }
    }

    /// See [`lath_json::ReadOptions::max_zstd_window`].
    pub fn max_zstd_window(self, bytes: u64) -> ReadOptions {
        ReadOptions {
            max_zstd_window: bytes,
            ..self
        }
    }

    /// Leaves out bad lines of JSON, and gives each one's error to `report`, from any thread.
    pub fn skip_bad_lines(self, report: impl Fn(Error) + Send + Sync + 'static) -> ReadOptions {
        ReadOptions {
            on_bad_line: Some(Arc::new(report)),
            ..self
        }
    }

    /// Leaves out files that are damaged or cut short, and gives each one's error to `report`, from any thread. Where
    /// only decoding shows the damage, the rows before it have been given. Failures of storage still end the read.
    pub fn skip_bad_files(self, report: impl Fn(Error) + Send + Sync + 'static) -> ReadOptions {
        ReadOptions {
            on_bad_file: Some(Arc::new(report)),
            ..self
        }
    }

    /// [Surveys](ReadOptions::survey) the dataset, and starts to read it.
    pub fn scan(&self, dataset: &Dataset) -> Result<Batches> {
        self.batches(dataset, &self.survey(dataset)?)
    }

    /// Reads the dataset into memory.
    pub fn read(&self, dataset: &Dataset) -> Result<Table> {
        let batches = self
            .clone()
            .batch_rows(self.batch_rows.unwrap_or(1 << 20))
            .scan(dataset)?;
        let (description, mut all, mut bytes) = (batches.description().clone(), Vec::new(), 0);
        let limit = self.limits.decoded_bytes_for(dataset.size());
        for sourced in batches {
            let batch = sourced?.batch;
            // Batches share pages, and rows share a dictionary's entries, so each measure can be far too high.
            bytes += 128 + batch.memory_size().min(batch.byte_size()) as u64;
            if bytes > limit {
                return Err(error!(
                    Limit,
                    "the table is above the limit of {limit} bytes (Limits::decoded_bytes)"
                ));
            }
            all.push(batch);
        }
        Ok(Table::new(description.schema().clone(), all)?
            .with_metadata(description.entries().to_vec()))
    }

    /// The schema that the surveyed files are read with.
    pub fn schema_of(&self, survey: &Survey) -> Result<Schema> {
        Ok(Plan::new(self, survey, &Dataset::default())?.output)
    }

    /// That schema, with the key-value metadata that is true of all those files together.
    pub fn description_of(&self, survey: &Survey) -> Result<Description> {
        Ok(Plan::new(self, survey, &Dataset::default())?.description)
    }

    /// Starts to read a dataset or partition that is among those surveyed, with the schema that they all share.
    pub fn batches(&self, dataset: &Dataset, survey: &Survey) -> Result<Batches> {
        Batches::new(Plan::new(self, survey, dataset)?, self.candidates(dataset)?)
    }

    /// The limit, if every row that is read counts towards it.
    fn plain_limit(&self) -> Option<u64> {
        self.limit
            .filter(|_| self.filter.is_none() && self.samples.is_none())
    }

    /// Whether the caller has said which columns to read.
    fn selects(&self) -> bool {
        self.select.is_some() || self.schema.is_some()
    }

    /// The type that the caller has given a top-level column.
    fn given_type(&self, name: &str) -> Option<&Type> {
        match &self.schema {
            Some(schema) => schema
                .position(name)
                .map(|position| &schema.fields()[position].ty),
            None => self
                .overrides
                .iter()
                .rev()
                .find(|given| given.name == name)
                .map(|given| &given.ty),
        }
    }

    fn skips(&self, error: &Error) -> bool {
        let is_damage = matches!(
            error.kind(),
            ErrorKind::NotParquet | ErrorKind::Truncated | ErrorKind::Corrupt
        );
        is_damage && self.on_bad_file.is_some()
    }

    fn parquet(&self) -> ReaderBuilder {
        Reader::builder()
            .limits(self.limits)
            .verify_checksums(self.verify_checksums)
    }
}

/// The settings that decide which rows come out, so that it can serve as a [fingerprint](crate::WriteOptions::fingerprint).
impl fmt::Debug for ReadOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadOptions")
            .field("select", &self.select)
            .field("filter", &self.filter)
            .field("schema", &self.schema)
            .field("overrides", &self.overrides)
            .field("dictionaries", &self.dictionaries)
            .field("stored_types", &self.stored_types)
            .field("missing", &self.missing)
            .field("hive", &self.hive)
            .field("file_column", &self.file_column)
            .field("row_column", &self.row_column)
            .field("limit", &self.limit)
            .field("interleaved", &self.samples)
            .field("strict", &self.strict)
            .field("skip_bad_lines", &self.on_bad_line.is_some())
            .field("skip_bad_files", &self.on_bad_file.is_some())
            .finish_non_exhaustive()
    }
}
