//! Opens a file, plans what to fetch, and decodes it into batches.
//!
//! A scan cuts each row group into *stripes*, the rows of one batch. Each leaf is decoded on its own into a *piece* a
//! stripe, and the pieces of all leaves are joined into the batch.

mod assemble;
mod builder;
mod categories;
mod dictionary;
mod fetch;
mod group;
mod groups;
mod inspect;
mod lane;
mod leaf;
mod levels;
mod load;
mod output;
pub(crate) mod pages;
mod plan;
mod projection;
mod prune;
mod scan;
mod sieve;
mod stripe;
mod supplied;
mod values;

use std::path::Path;
use std::sync::Arc;

pub use builder::ScanBuilder;
use bytes::Bytes;
pub use plan::{Plan, PlannedRowGroup, SkippedRowGroup};
pub(crate) use projection::narrow;
pub use prune::Pruning;
pub use scan::Scan;
pub use supplied::Supplied;

use crate::source::Input;
use crate::{Description, FromColumn, Limits, Metadata, Result, Schema, Source, Table};

/// Reads a whole file into memory, on all cores.
///
/// ```
/// let table = lath::read("testdata/trips.parquet")?;
/// let fares: Vec<Option<f64>> = table.column("fare")?;
/// assert_eq!(fares.len(), table.num_rows());
/// # Ok::<(), lath::Error>(())
/// ```
pub fn read(path: impl AsRef<Path>) -> Result<Table> {
    Reader::open(path)?.scan().read()
}

/// An open Parquet file, of which only the footer has been read. Clones share it, and any number of threads may scan
/// it at once.
///
/// ```
/// let file = lath::Reader::open("testdata/trips.parquet")?;
/// println!("{} rows\n{}", file.num_rows(), file.schema());
/// let drivers: Vec<Option<String>> = file.read_column("driver")?;
///
/// for batch in file.scan().select(["fare"]).build()? {
///     let total: f64 = batch?.column::<f64>("fare")?.values().iter().sum();
/// }
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone)]
pub struct Reader(Arc<OpenFile>);

struct OpenFile {
    input: Input,
    metadata: Metadata,
    verify_checksums: bool,
}

impl Reader {
    /// Opens the file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Reader> {
        Reader::builder().open(path)
    }

    /// Opens a file in memory, without copying it. `Bytes::from_owner` makes `Bytes` of a memory map.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Reader> {
        Reader::builder().from_bytes(bytes)
    }

    /// Opens a file in the caller's own storage.
    pub fn from_source(source: impl Source) -> Result<Reader> {
        Reader::builder().from_source(source)
    }

    /// Opens a file with other settings than the defaults.
    pub fn builder() -> ReaderBuilder {
        ReaderBuilder::default()
    }

    /// The names, types and meanings of the columns.
    pub fn schema(&self) -> &Schema {
        self.0.metadata.schema()
    }

    /// The columns together with the keys that describe them, for a writer to
    /// [inherit](crate::WriterBuilder::inherit).
    pub fn description(&self) -> Description {
        self.0.metadata.description()
    }

    /// The same for a scan of the file that gives `schema`.
    pub fn description_of(&self, schema: &Schema) -> Description {
        self.0.metadata.keys.description_of(schema)
    }

    /// The number of rows.
    pub fn num_rows(&self) -> u64 {
        self.0.metadata.num_rows()
    }

    /// The footer.
    pub fn metadata(&self) -> &Metadata {
        &self.0.metadata
    }

    /// What errors call the file: its path, or the name that its source gives.
    pub fn name(&self) -> Option<&str> {
        self.0.input.name.as_deref()
    }

    /// The limits that it was opened with.
    pub fn limits(&self) -> &Limits {
        &self.0.metadata.limits
    }

    pub(crate) fn input(&self) -> &Input {
        &self.0.input
    }

    /// Starts to describe a read of some or all columns and rows.
    pub fn scan(&self) -> ScanBuilder {
        ScanBuilder::new(self.clone())
    }

    /// Every value of one column or struct field, as a `T`. A null is an error unless `T` is an `Option`.
    pub fn read_column<T: for<'a> FromColumn<'a>>(&self, path: &str) -> Result<Vec<T>> {
        let read = || {
            // Text that is asked for as bytes need not be UTF-8.
            let ty = &self.metadata().stored_schema().field(path)?.ty;
            let as_bytes =
                ty.is_text() && T::cells(&crate::Column::nulls(&crate::Type::Bson, 0)).is_ok();
            let scan = self
                .scan()
                .select([path])
                .text_as_binary(as_bytes)
                .build()?;
            scan.empty_batch().column::<T>(path)?;
            let (mut values, mut bytes) = (Vec::new(), 0);
            for batch in scan {
                let batch = batch?;
                bytes += batch.byte_size() as u64 + batch.num_rows() as u64 * size_of::<T>() as u64;
                self.check_decoded("the column's size in memory", bytes)?;
                batch.get(path)?.append_to(&mut values, path)?;
            }
            Ok(values)
        };
        read().map_err(|error| self.input().blame(error))
    }

    fn decoded_limit(&self) -> u64 {
        self.metadata().limits.decoded_bytes_for(self.input().size)
    }

    pub(crate) fn check_decoded(&self, what: &str, bytes: u64) -> Result<()> {
        crate::limits::check(what, bytes, "decoded_bytes", self.decoded_limit())
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reader")
            .field("name", &self.input().name)
            .field("metadata", self.metadata())
            .finish()
    }
}

/// The settings with which a [`Reader`] is opened.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ReaderBuilder {
    limits: Limits,
    verify_checksums: bool,
}

impl Default for ReaderBuilder {
    fn default() -> ReaderBuilder {
        ReaderBuilder {
            limits: Limits::default(),

            verify_checksums: true,
        }
    }
}

impl ReaderBuilder {
    /// Bounds what the file may make lath allocate.
    pub fn limits(self, limits: Limits) -> ReaderBuilder {
        ReaderBuilder { limits, ..self }
    }

    /// Whether pages that have a checksum are checked against it. Default: true.
    pub fn verify_checksums(self, verify_checksums: bool) -> ReaderBuilder {
        ReaderBuilder {
            verify_checksums,
            ..self
        }
    }

    /// See [`Reader::open`].
    pub fn open(self, path: impl AsRef<Path>) -> Result<Reader> {
        self.open_input(Input::open(path.as_ref())?)
    }

    /// Takes a file that has just been opened, and which errors will call `name`.
    pub fn from_file(self, file: std::fs::File, name: &str) -> Result<Reader> {
        self.open_input(Input::from_file(file, name.to_owned())?)
    }

    /// See [`Reader::from_bytes`].
    pub fn from_bytes(self, bytes: impl Into<Bytes>) -> Result<Reader> {
        self.open_input(Input::from_bytes(bytes.into()))
    }

    /// See [`Reader::from_source`].
    pub fn from_source(self, source: impl Source) -> Result<Reader> {
        self.open_input(Input::from_source(Box::new(source)))
    }

    pub(crate) fn open_input(self, input: Input) -> Result<Reader> {
        let metadata = Metadata::read(&input, self.limits).map_err(|error| input.blame(error))?;

        Ok(Reader(Arc::new(OpenFile {
            input,
            metadata,
            verify_checksums: self.verify_checksums,
        })))
    }
}
