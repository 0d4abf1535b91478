//! Writes Parquet files.
//!
//! `file` takes a batch apart into a `strand` for each leaf. `group` cuts those into row groups, and a `cutter` into
//! pages. A `lane` is one job, in which each `chunk` encodes its pages: the `levels`, the `physical` values, their
//! `statistics`, the `choice` of encoding, and the compressed `page`, which waits in the `store`. Each chunk leaves a
//! `record` for the `footer`.

mod append;
mod atomic;
mod bloom;
mod choice;
mod chunk;
mod cutter;
mod dictionary;
mod file;
mod footer;
mod group;
mod keys;
mod lane;
mod levels;
mod options;
mod page;
mod physical;
mod record;
mod repeats;
mod schema;
mod scratch;
mod sorted;
mod statistics;
mod store;
mod strand;
mod template;

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::path::Path;

pub use atomic::AtomicFile;
pub use options::{PageVersion, WriterBuilder};
pub use sorted::SortKey;

use self::atomic::Replacement;
use self::file::FileWriter;
use crate::{Batch, Description, Error, KeyValue, Result, Schema, Table};

/// Writes a whole [`Table`] or [`Batch`] to `path` with the default settings, replacing what is there only once all is
/// written. For other settings, use a [`Writer`].
///
/// ```
/// use lath::{Batch, Column};
///
/// # let path = std::env::temp_dir().join(format!("lath-people-{}.parquet", std::process::id()));
/// let people = Batch::new([("id", Column::from(vec![1i64, 2])), ("name", Column::from(vec![Some("Ada"), None]))])?;
/// lath::write(&path, &people)?;
/// assert_eq!(lath::read(&path)?.to_batch()?, people);
/// # std::fs::remove_file(path)?;
/// # Ok::<(), lath::Error>(())
/// ```
pub fn write(path: impl AsRef<Path>, table: impl Into<Table>) -> Result<()> {
    #[inline]
    fn write_table(path: &Path, table: &Table) -> Result<()> {
        let mut writer = Writer::builder(table.schema().clone())
            .inherit(&table.description())
            .create(path)?;
        table
            .batches()
            .iter()
            .try_for_each(|batch| writer.write(batch))?;
        writer.finish().map(drop)
    }
    write_table(path.as_ref(), &table.into())
}

/// Writes batches as one Parquet file, to a path or to any [`io::Write`](Write).
///
/// Only [`finish`](Writer::finish) makes the file. If the writer is dropped before, a path keeps what it had.
///
/// ```
/// use lath::{Batch, Reader, Writer};
///
/// let batch = Batch::new([("tags", vec![vec!["a", "b"], vec![]])])?;
/// let mut writer = Writer::builder(batch.schema().clone()).from_writer(Vec::new())?;
/// writer.write(&batch)?;
/// writer.write(&batch)?;
/// let bytes = writer.finish()?;
/// assert_eq!(Reader::from_bytes(bytes)?.num_rows(), 4);
/// # Ok::<(), lath::Error>(())
/// ```
#[must_use = "only `finish` makes the file"]
pub struct Writer<W = File> {
    file: Box<FileWriter>,
    sink: W,
    /// For a path: how its temporary file is put in place.
    replacement: Option<(Replacement, Commit<W>)>,
}

type Commit<W> = fn(Replacement, &W) -> Result<()>;

impl Writer {
    /// Starts the settings of a file with these columns.
    pub fn builder(schema: Schema) -> WriterBuilder {
        WriterBuilder::new(schema)
    }

    fn replacing(file: FileWriter, target: AtomicFile) -> Writer {
        Writer {
            file: Box::new(file),
            sink: target.file,
            replacement: Some((target.replacement, Replacement::commit)),
        }
    }
}

impl WriterBuilder {
    /// Starts a file that will replace whatever is at `path`, as an [`AtomicFile`] does. It may be the file being read.
    pub fn create(&self, path: impl AsRef<Path>) -> Result<Writer> {
        Ok(Writer::replacing(
            FileWriter::create(self)?,
            AtomicFile::create(path)?,
        ))
    }

    /// Adds row groups to the file at `path`, which must exist and have the same columns, of the same types.
    /// Nullability follows the file. So do its meanings and its metadata: rows that would mean
    /// something else there are [refused](Description::append).
    ///
    /// The old pages, indexes and bloom filters are copied, without decoding, to a file that replaces the old one at
    /// [`finish`](Writer::finish). Until then the file is locked, and another `append` to it waits.
    pub fn append(&self, path: impl AsRef<Path>) -> Result<Writer> {
        #[inline]
        fn resume(options: &WriterBuilder, path: &Path) -> Result<Writer> {
            let mut target = AtomicFile::continuing(path)?;
            let original = target
                .replacement
                .original
                .as_ref()
                .expect("a continued file keeps its original");
            Ok(Writer::replacing(
                append::resume(options, original, &mut target.file)?,
                target,
            ))
        }
        resume(self, path.as_ref()).map_err(|error| error.in_file(path.as_ref().display()))
    }

    /// Starts a file that goes to `sink`, a row group at a time and with no seeking. It needs no `BufWriter`.
    pub fn from_writer<W: Write>(&self, sink: W) -> Result<Writer<W>> {
        Ok(Writer {
            file: Box::new(FileWriter::create(self)?),
            sink,
            replacement: None,
        })
    }
}

impl<W: Write> Writer<W> {
    /// Adds the rows of `batch`, which must have the file's columns in the same order.
    ///
    /// Values are [converted](crate::Column::convert) to the file's fields. One that does not fit is an error that names its
    /// column and its row, counted over all batches; the batch is then left out, and the writer can go on. After an
    /// error of the sink it cannot.
    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.file
            .write(batch, &mut self.sink)
            .map_err(|error| self.locate(error))
    }

    /// Writes the rows so far as a row group, if there are any.
    pub fn end_row_group(&mut self) -> Result<()> {
        self.file
            .end_row_group(&mut self.sink)
            .map_err(|error| self.locate(error))
    }

    /// Writes the last row group and the footer, puts a path's file in place, and returns the sink.
    pub fn finish(mut self) -> Result<W> {
        self.file
            .finish(&mut self.sink)
            .map_err(|error| self.locate(error))?;
        self.replacement.map_or(Ok(()), |(replacement, commit)| {
            commit(replacement, &self.sink)
        })?;
        Ok(self.sink)
    }
}

impl<W> Writer<W> {
    /// Sets an entry of key-value metadata that was not known at the start.
    pub fn add_metadata(&mut self, entry: KeyValue) {
        self.file.keys_mut().set(entry);
    }

    /// Announces that the next batches come from another table, which `rows` describes. It is an
    /// error if they would [mean something else](Description::append) in this file. Otherwise its keys
    /// are made to cover them too.
    pub fn admit(&mut self, rows: &Description) -> Result<()> {
        let before = self.file.old_rows + self.rows_written();
        let admitted = self.file.keys_mut().admit(rows, before);
        admitted.map_err(|error| self.locate(error))
    }

    /// The columns as readers of the file will see them.
    pub fn schema(&self) -> &Schema {
        &self.file.schema
    }

    /// The rows that this writer has accepted.
    pub fn rows_written(&self) -> u64 {
        #[cfg(feature = "serde")]
        if let Some(pending) = &self.file.pending {
            return self.file.rows + pending.rows() as u64;
        }
        self.file.rows
    }

    /// The size of the file so far. It grows by a row group at a time.
    pub fn bytes_written(&self) -> u64 {
        self.file.groups.output.released()
    }

    /// About the size that the file would have, footer and all, if it ended with the last complete row group.
    pub fn finished_size(&self) -> u64 {
        let footer = self.file.groups.footer.size() + self.file.keys_size();
        self.file.groups.output.position + footer as u64
    }

    /// The sink, for example to take out the bytes that a buffer has gathered. Writing to it damages the file.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.sink
    }

    pub(crate) fn locate(&self, error: Error) -> Error {
        self.replacement
            .iter()
            .fold(error, |error, (replacement, _)| {
                error.in_file(&replacement.name)
            })
    }
}

#[cfg(feature = "serde")]
impl<W: Write> Writer<W> {
    #[inline]
    pub(crate) fn pending(&mut self) -> &mut crate::serde::Pending {
        self.file
            .pending
            .get_or_insert_with(|| crate::serde::Pending::new(&self.file.schema))
    }

    pub(crate) fn write_pending(&mut self) -> Result<()> {
        self.file
            .write_pending(&mut self.sink)
            .map_err(|error| self.locate(error))
    }
}

impl<W> fmt::Debug for Writer<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer")
            .field("schema", self.schema())
            .field("rows", &self.rows_written())
            .finish_non_exhaustive()
    }
}
