//! The parts of a file's metadata that lie outside its footer: page indexes and bloom filters.

use super::Reader;
use crate::filter::equal_key;
use crate::value::key::Key;
use crate::{BloomFilter, Chunk, ColumnIndex, Literal, PageLocation, Presence, Result};

impl Reader {
    fn inspect<T>(
        &self,
        row_group: usize,
        leaf: usize,
        read: impl FnOnce(&Chunk, u64) -> Result<T>,
    ) -> Result<T> {
        let metadata = self.metadata();
        let chunk = metadata
            .chunk(row_group, leaf)
            .map_err(|error| self.input().blame(error))?;
        let rows = metadata.row_groups()[row_group].num_rows;
        read(&chunk, rows)
            .map_err(|error| self.input().blame(metadata.locate(error, row_group, leaf)))
    }

    /// Where each data page of a chunk lies and which rows it holds, if the chunk has an offset index. One that does
    /// not cover the chunk in order is an error here, though a scan just does without it.
    #[inline]
    pub fn page_locations(
        &self,
        row_group: usize,
        leaf: usize,
    ) -> Result<Option<Vec<PageLocation>>> {
        self.inspect(row_group, leaf, |chunk, rows| {
            self.metadata().offset_index(self.input(), chunk, rows)
        })
    }

    /// The statistics of each data page of a chunk, if it has a column index. One that contradicts itself or the offset
    /// index is an error here, though a scan just does without it.
    #[inline]
    pub fn column_index(&self, row_group: usize, leaf: usize) -> Result<Option<ColumnIndex>> {
        self.inspect(row_group, leaf, |chunk, rows| {
            let locations =
                super::plan::optional(self.metadata().offset_index(self.input(), chunk, rows))?;
            self.metadata()
                .column_index(self.input(), chunk, leaf, locations.as_deref())
        })
    }

    /// The bloom filter of a chunk, if it has one. A malformed one is an error here, though a scan just does without it.
    #[inline]
    pub fn bloom_filter(&self, row_group: usize, leaf: usize) -> Result<Option<BloomFilter>> {
        self.inspect(row_group, leaf, |chunk, _| {
            self.metadata().bloom_filter(self.input(), chunk, leaf)
        })
    }

    /// Asks the bloom filter of each row group about one value of the column at `path`: see [`BloomFilter::probe`].
    ///
    /// ```
    /// let file = lath::Reader::open("testdata/trips.parquet")?;
    /// for (row_group, answer) in file.probe("driver", "Ada")?.iter().enumerate() {
    ///     println!("row group {row_group}: {answer}");
    /// }
    /// # Ok::<(), lath::Error>(())
    /// ```
    #[inline]
    pub fn probe(&self, path: &str, value: impl Into<Literal>) -> Result<Vec<Presence>> {
        Ok(self.probe_all(path, &[value.into()])?.concat())
    }

    /// The answers of [`probe`](Reader::probe) for each of `values`. Each bloom filter is read once.
    #[inline]
    pub fn probe_all(&self, path: &str, values: &[Literal]) -> Result<Vec<Vec<Presence>>> {
        let blame = |error| self.input().blame(error);
        let leaf = self.metadata().leaf(path).map_err(blame)?;
        let keys = values
            .iter()
            .map(|value| equal_key(value, &self.metadata().leaves[leaf].ty));
        let keys = keys
            .collect::<Result<Vec<_>>>()
            .map_err(|error| blame(error.in_column(path)))?;
        let mut answers = vec![Vec::new(); keys.len()];
        for row_group in 0..self.metadata().row_groups().len() {
            let filter = self.bloom_filter(row_group, leaf)?;
            for (answers, key) in answers.iter_mut().zip(&keys) {
                answers.push(
                    filter
                        .as_ref()
                        .map_or(Presence::NoFilter, |filter| filter.answer(key.as_ref())),
                );
            }
        }
        Ok(answers)
    }
}

impl BloomFilter {
    /// Whether the chunk may hold `value`, which is encoded as its column stores it. A value that the column's type
    /// cannot hold is an error, never "absent". Null and NaN are always "maybe".
    #[inline]
    pub fn probe(&self, value: impl Into<Literal>) -> Result<Presence> {
        let key = equal_key(&value.into(), &self.leaf.ty)
            .map_err(|error| error.in_column(self.leaf.name()))?;
        Ok(self.answer(key.as_ref()))
    }

    #[inline]
    fn answer(&self, key: Option<&Key<'_>>) -> Presence {
        if key.is_none_or(|key| self.may_hold(key)) {
            Presence::Maybe
        } else {
            Presence::Absent
        }
    }
}
