//! Writes Rust values as batches and files.

use std::io::Write;
use std::path::Path;

use serde_core::{Deserialize, Serialize};

use super::slot::{Notes, Slot};
#[cfg(feature = "write")]
use crate::Writer;
use crate::{Batch, ColumnBuilder, Data, Result, Schema, Type};

/// Writes `rows` to `path` with the [schema of `T`](Schema::of) and the default settings, replacing what is there only
/// once all is written. For stated types or other settings, use [`Writer::serialize`]. Needs the feature `serde`.
///
/// ```
/// #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
/// struct Trip {
///     fare: f64,
///     tags: Vec<String>,
/// }
///
/// # let path = std::env::temp_dir().join(format!("lath-trips-{}.parquet", std::process::id()));
/// let trips = [Trip { fare: 12.5, tags: vec!["airport".into()] }];
/// lath::write_structs(&path, &trips)?;
/// let read: Vec<Trip> = lath::Reader::open(&path)?.deserialize().collect::<lath::Result<_>>()?;
/// assert_eq!(read, trips);
/// # std::fs::remove_file(path)?;
/// # Ok::<(), lath::Error>(())
/// ```
#[cfg(feature = "write")]
pub fn write_structs<'a, T>(
    path: impl AsRef<Path>,
    rows: impl IntoIterator<Item = &'a T>,
) -> Result<()>
where
    T: Serialize + Deserialize<'a> + 'a,
{
    let mut writer = Writer::builder(Schema::of::<T>()?).create(path)?;
    rows.into_iter().try_for_each(|row| writer.serialize(row))?;
    writer.finish().map(drop)
}

impl Batch {
    /// A batch of `rows`, whose fields match those of `schema` by name. Needs the feature `serde`.
    ///
    /// ```
    /// use lath::{Batch, Schema};
    ///
    /// let batch = Batch::serialize(&Schema::of::<(i32, &str)>()?, [(1, "Oslo"), (2, "Lima")])?;
    /// assert_eq!(batch.column::<i32>("0")?.values(), [1, 2]);
    /// # Ok::<(), lath::Error>(())
    /// ```
    pub fn serialize<T: Serialize>(
        schema: &Schema,
        rows: impl IntoIterator<Item = T>,
    ) -> Result<Batch> {
        let mut pending = Pending::new(schema);
        for row in rows {
            pending
                .push(&row)
                .map_err(|error| error.at_row(pending.rows() as u64))?;
        }
        Ok(pending.take())
    }
}

#[cfg(feature = "write")]
impl<W: Write> Writer<W> {
    /// Adds one row, whose fields match the file's columns by name. Needs the feature `serde`.
    ///
    /// A value that does not fit is an error that names its column and row; the row is then left out, and the writer
    /// can go on. Rows are encoded a batch at a time, so an error of the sink, or a row that breaks
    /// [`sorted_by`](crate::WriterBuilder::sorted_by), may be reported by a later call, and ends the file.
    ///
    /// ```
    /// use lath::{Schema, Type, Writer};
    ///
    /// #[derive(serde::Serialize, serde::Deserialize)]
    /// struct Visit {
    ///     id: uuid::Uuid,
    ///     pages: Vec<String>,
    /// }
    ///
    /// let schema = Schema::of_with::<Visit>(&[("id", Type::Uuid)])?;
    /// let mut writer = Writer::builder(schema).from_writer(Vec::new())?;
    /// writer.serialize(&Visit { id: uuid::Uuid::nil(), pages: vec!["/".into()] })?;
    /// assert_eq!(lath::Reader::from_bytes(writer.finish()?)?.num_rows(), 1);
    /// # Ok::<(), lath::Error>(())
    /// ```
    #[inline]
    pub fn serialize<T: Serialize + ?Sized>(&mut self, row: &T) -> Result<()> {
        let pending = self.pending();
        match pending.push(row) {
            Ok(()) if pending.is_full() => self.write_pending(),
            Ok(()) => Ok(()),
            Err(error) => Err(self.locate(error.at_row(self.rows_written()))),
        }
    }
}

/// Rows that are not yet a batch.
pub(crate) struct Pending {
    schema: Schema,
    builder: ColumnBuilder,
    notes: Notes,
    /// Whether the last row stopped part of the way, by an error or a panic.
    unfinished: bool,
}

const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 8 << 20;
/// Measuring takes a walk over every column, so it is done once in this many rows.
const ROWS_BETWEEN_MEASURES: usize = 16;

impl Pending {
    pub fn new(schema: &Schema) -> Pending {
        let ty = Type::Struct(schema.clone());
        let (builder, notes) = (ColumnBuilder::new(&ty), Notes::new(&ty, false));
        Pending {
            schema: schema.clone(),
            builder,
            notes,
            unfinished: false,
        }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.builder.len()
    }

    #[inline]
    fn push<T: Serialize + ?Sized>(&mut self, row: &T) -> Result<()> {
        if std::mem::replace(&mut self.unfinished, true) {
            self.builder.truncate(self.builder.len());
        }
        row.serialize(Slot {
            builder: &mut self.builder,
            notes: &mut self.notes,
        })?;
        self.unfinished = false;
        Ok(())
    }

    #[inline]
    fn is_full(&mut self) -> bool {
        let rows = self.rows();
        rows.is_multiple_of(ROWS_BETWEEN_MEASURES)
            && (rows >= BATCH_ROWS || self.builder.memory_size() >= BATCH_BYTES)
    }

    /// Takes out the rows so far.
    pub fn take(&mut self) -> Batch {
        let (rows, fresh) = (self.rows(), self.builder.successor());
        let Data::Struct(columns) = std::mem::replace(&mut self.builder, fresh)
            .finish()
            .into_parts()
            .1
        else {
            unreachable!("a struct's builder makes a struct")
        };
        Batch::trusted(self.schema.clone(), rows, columns)
    }
}
