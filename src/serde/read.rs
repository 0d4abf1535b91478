//! Reads batches, scans and files as Rust values.

use std::cell::OnceCell;
use std::fmt;
use std::marker::PhantomData;

use serde_core::de::{Deserialize, DeserializeOwned};

use super::probe::Subject;
use super::record::{Binding, Record};
use crate::{Batch, Error, ErrorKind, Reader, Result, Scan, ScanBuilder, Schema};

impl Batch {
    /// Each row as a `T`, which may borrow its text and bytes from the batch. Needs the feature `serde`.
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// struct Place<'a> {
    ///     city: &'a str,
    /// }
    ///
    /// let batch = lath::Batch::new([("city", vec!["Oslo", "Lima"])])?;
    /// let places: Vec<Place> = batch.deserialize().collect::<lath::Result<_>>()?;
    /// assert_eq!(places[1].city, "Lima");
    /// # Ok::<(), lath::Error>(())
    /// ```
    pub fn deserialize<'a, T: Deserialize<'a>>(
        &'a self,
    ) -> impl ExactSizeIterator<Item = Result<T>> + use<'a, T> {
        let binding = Binding::new(self.schema().fields());
        (0..self.num_rows())
            .map(move |row| read_row(self, &binding, row, &|error| error.at_row(row as u64)))
    }
}

#[inline(always)]
fn read_row<'a, T: Deserialize<'a>>(
    batch: &'a Batch,
    binding: &Binding,
    row: usize,
    locate: &dyn Fn(Error) -> Error,
) -> Result<T> {
    let record = Record {
        schema: batch.schema(),
        columns: batch.columns(),
        binding,
        row,
    };
    let mut outcome = T::deserialize(record);
    if outcome.is_err() {
        read_by_name(record, &mut outcome, locate);
    }
    outcome
}

/// Tries again after a failure, since a hand-written `Deserialize` may take its fields only with their names.
#[cold]
#[inline(never)]
fn read_by_name<'a, T: Deserialize<'a>>(
    record: Record<'a, '_>,
    out: &mut Result<T>,
    locate: &dyn Fn(Error) -> Error,
) {
    let before = record.binding.set_by_name(true);
    *out = T::deserialize(record).map_err(locate);
    record.binding.set_by_name(before || out.is_ok());
}

impl Reader {
    /// Each row as a `T`, reading only the columns that `T` has fields for. Needs the feature `serde`.
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// struct Trip {
    ///     fare: f64,
    ///     driver: Option<String>,
    /// }
    ///
    /// let file = lath::Reader::open("testdata/trips.parquet")?;
    /// let trips: Vec<Trip> = file.deserialize().collect::<lath::Result<_>>()?;
    /// assert_eq!(trips.len() as u64, file.num_rows());
    /// # Ok::<(), lath::Error>(())
    /// ```
    pub fn deserialize<T: DeserializeOwned>(&self) -> Structs<T> {
        self.scan().deserialize()
    }
}

impl ScanBuilder {
    /// Runs the scan and gives each row as a `T`. Needs the feature `serde`.
    ///
    /// Unless [`select`](ScanBuilder::select) was called, only the columns that `T` has fields for are read.
    pub fn deserialize<T: DeserializeOwned>(self) -> Structs<T> {
        Structs {
            feed: Feed::new(self, Subject::of::<T>()),
            rows: PhantomData,
        }
    }

    /// [Selects](ScanBuilder::select) the columns that `T` has fields for, so that each batch can be read with
    /// [`Batch::deserialize`]. Needs the feature `serde`.
    pub fn select_fields_of<'de, T: Deserialize<'de>>(self) -> ScanBuilder {
        self.select_for(Subject::of::<T>())
    }

    fn select_for(self, subject: Subject) -> ScanBuilder {
        match super::select::wanted(subject, self.file.metadata().stored_schema()) {
            Some(paths) => self.select(paths),
            None => self,
        }
    }
}

/// The rows of a file or scan as `T`s, in order. It holds one batch at a time.
///
/// After a row that does not fit `T` comes the next row. After an error in reading the file, nothing does.
#[must_use = "nothing is read until the rows are asked for"]
pub struct Structs<T> {
    feed: Feed,
    rows: PhantomData<fn() -> T>,
}

/// All of [`Structs`] that is the same for every `T`.
struct Feed {
    file: Reader,
    /// The scan, or else why it could not start, until that has been reported.
    scan: Result<Scan, Option<Error>>,
    binding: Binding,
    batch: Batch,
    /// The next row of the batch.
    row: usize,
    /// The numbers in the file of the batch's rows, once an error has needed them.
    row_numbers: OnceCell<Vec<u64>>,
}

impl Feed {
    fn new(scan: ScanBuilder, subject: Subject) -> Feed {
        let file = scan.file.clone();
        let scan = if scan.columns.is_some() {
            scan
        } else {
            scan.select_for(subject)
        }
        .build()
        .map_err(Some);
        let binding = Binding::new(scan.as_ref().map_or(&[], |scan| scan.schema().fields()));
        Feed {
            file,
            scan,
            binding,
            batch: Feed::no_batch(),
            row: 0,
            row_numbers: OnceCell::new(),
        }
    }

    fn no_batch() -> Batch {
        Batch::trusted(Schema::default(), 0, Vec::new())
    }

    #[inline(never)]
    fn next_batch(&mut self) -> Option<Result<()>> {
        self.row_numbers.take();
        // Dropped first, so that the next batch can take over its memory.
        (self.batch, self.row) = (Feed::no_batch(), 0);
        match &mut self.scan {
            Ok(scan) => Some(scan.next()?.map(|batch| self.batch = batch)),
            Err(error) => error.take().map(Err),
        }
    }

    #[cold]
    fn locate(&self, mut error: Error) -> Error {
        // The file's schema can list the columns that were not read, among which a misspelt one is.
        if let (ErrorKind::Schema, Some(path)) = (error.kind(), &error.place().column)
            && self.file.schema().matches(path).is_empty()
        {
            error = self.file.schema().unknown(&[path]).in_column(path);
        }
        let numbers = self.row_numbers.get_or_init(|| {
            match self.scan.as_ref().map_or((0..0, None), Scan::last_rows) {
                (rows, Some(kept)) => kept.ones().map(|bit| rows.start + bit as u64).collect(),
                (rows, None) => rows.collect(),
            }
        });
        self.file.input().blame(error.at_row(numbers[self.row - 1]))
    }
}

impl<T: DeserializeOwned> Iterator for Structs<T> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        let feed = &mut self.feed;
        while feed.row == feed.batch.num_rows() {
            if let Err(error) = feed.next_batch()? {
                return Some(Err(error));
            }
        }
        feed.row += 1;
        Some(read_row(
            &feed.batch,
            &feed.binding,
            feed.row - 1,
            &|error| feed.locate(error),
        ))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.feed.batch.num_rows() - self.feed.row, None)
    }
}

impl<T> fmt::Debug for Structs<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Structs")
            .field("file", &self.feed.file)
            .finish_non_exhaustive()
    }
}
