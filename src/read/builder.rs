//! Describes a scan, and checks the description against the file.

use std::ops::{Bound, Range, RangeBounds};

use super::projection::{Projection, text_as_binary};
use super::sieve::{Bind, Filter};
use super::{Plan, Pruning, Reader, Scan};
use crate::{Expr, Result, Schema, Table};

/// Which columns and rows to read, and in what batches. [`Reader::scan`] starts one.
///
/// ```
/// let file = lath::Reader::open("testdata/trips.parquet")?;
/// let table = file.scan().select(["fare", "driver"]).rows(10..20).read()?;
/// assert_eq!(table.num_rows(), 10);
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ScanBuilder {
    pub(crate) file: Reader,
    pub(crate) columns: Option<Vec<String>>,
    leaves: Option<(Schema, Vec<usize>)>,
    filter: Option<(Expr, Bind)>,
    pruning: [bool; 4],
    row_groups: Option<Vec<usize>>,
    rows: Range<u64>,
    batch_rows: Option<usize>,
    batch_bytes: Option<usize>,
    threads: usize,
    text_as_binary: bool,
    stored_types: bool,
    dictionaries: Vec<String>,
    merge_gap: Option<u64>,
}

/// A description that has been checked, with its defaults filled in.
pub(super) struct Request {
    pub file: Reader,
    pub projection: Projection,
    pub filter: Option<Filter>,
    /// Whether each of [`Pruning::ALL`] is on.
    pub pruning: [bool; 4],
    /// The row groups that hold rows to read, in file order.
    pub row_groups: Vec<usize>,
    pub rows: Range<u64>,
    pub batch_rows: usize,
    pub batch_bytes: usize,
    /// The size that batches are cut for: under the budget, so that larger rows than usual still make one batch.
    pub stripe_bytes: usize,
    /// Whether all batches will be kept.
    pub whole: bool,
    pub threads: usize,
    pub merge_gap: Option<u64>,
}

impl ScanBuilder {
    pub(super) fn new(file: Reader) -> ScanBuilder {
        ScanBuilder {
            file,
            columns: None,
            leaves: None,
            filter: None,
            pruning: [true; 4],
            row_groups: None,
            rows: 0..u64::MAX,
            batch_rows: None,
            batch_bytes: None,
            threads: 0,
            text_as_binary: false,
            stored_types: false,
            dictionaries: Vec::new(),
            merge_gap: None,
        }
    }

    /// Reads only these columns, in this order. No others are fetched or decompressed.
    ///
    /// A path (see [`Schema::field`](crate::Schema::field)) may name a field inside a column: `driver.name` gives a
    /// column `driver` that holds only `name`. With no path at all, batches have only a number of rows.
    pub fn select(self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> ScanBuilder {
        ScanBuilder {
            columns: Some(
                paths
                    .into_iter()
                    .map(|path| path.as_ref().to_owned())
                    .collect(),
            ),
            ..self
        }
    }

    /// Selects by position, which serves where names do not. `schema` is the file's, narrowed to `leaves`.
    pub(crate) fn select_leaves(self, schema: Schema, leaves: Vec<usize>) -> ScanBuilder {
        ScanBuilder {
            leaves: Some((schema, leaves)),
            ..self
        }
    }

    /// Gives only the rows for which `filter` is true. It may name columns that are not selected, and a second call
    /// adds to the first. The other columns are decoded only for the rows that pass.
    pub fn filter(mut self, filter: Expr) -> ScanBuilder {
        let filter = self
            .filter
            .take()
            .into_iter()
            .fold(filter, |new, (old, _)| old.and(new));
        ScanBuilder {
            filter: Some((filter, Filter::new)),
            ..self
        }
    }

    /// Whether the filter skips rows by one kind of metadata. Default: true. The rows that come out are the same either
    /// way, unless the file's writer got that metadata wrong.
    pub fn prune(mut self, by: Pruning, on: bool) -> ScanBuilder {
        self.pruning[by as usize] = on;
        self
    }

    /// Reads only these row groups, counted from 0. They come in file order, however they are listed.
    pub fn row_groups(self, row_groups: impl IntoIterator<Item = usize>) -> ScanBuilder {
        ScanBuilder {
            row_groups: Some(row_groups.into_iter().collect()),
            ..self
        }
    }

    /// Reads only these rows, counted from the start of the file. The range may pass the file's end.
    pub fn rows(self, rows: impl RangeBounds<u64>) -> ScanBuilder {
        let start = match rows.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match rows.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => u64::MAX,
        };
        ScanBuilder {
            rows: start..end,
            ..self
        }
    }

    /// The most rows in a batch. Default: 8,192. A batch also ends with its row group.
    pub fn batch_rows(self, rows: usize) -> ScanBuilder {
        ScanBuilder {
            batch_rows: Some(rows),
            ..self
        }
    }

    /// The largest [`Batch::byte_size`](crate::Batch::byte_size); only a batch of one row can be larger. Default: 8 MiB,
    /// or 16 KiB a leaf if that is more. With the default, a scan aims at half of the 8 MiB, which stays in the cache.
    pub fn batch_bytes(self, bytes: usize) -> ScanBuilder {
        ScanBuilder {
            batch_bytes: Some(bytes),
            ..self
        }
    }

    /// The most threads to use, counting the caller's. Default: 0, which is one for each core. The batches are the
    /// same for any number, and a small read stays on the caller's thread.
    pub fn threads(self, threads: usize) -> ScanBuilder {
        ScanBuilder { threads, ..self }
    }

    /// Reads text columns as binary, so that values that are not UTF-8 are no error. Default: false.
    pub fn text_as_binary(self, text_as_binary: bool) -> ScanBuilder {
        ScanBuilder {
            text_as_binary,
            ..self
        }
    }

    /// Whether to ignore what the file says that its fields [mean](crate::Meaning), so that a duration is
    /// a plain integer and a dictionary is plain values. Dates keep their calendar. Default: false.
    pub fn stored_types(self, stored_types: bool) -> ScanBuilder {
        ScanBuilder {
            stored_types,
            ..self
        }
    }

    /// Gives these columns as [codes and a dictionary](crate::Column::from_dictionary), and makes
    /// their fields dictionaries. A path to a list or struct covers all that is inside it.
    ///
    /// Batches of one row group share its dictionary. Where its writer gave up on that, a batch gets
    /// one of its own. A field that was written as a dictionary comes so without being asked for.
    ///
    /// ```
    /// let file = lath::Reader::open("testdata/trips.parquet")?;
    /// for batch in file.scan().dictionary(["driver"]).build()? {
    ///     let batch = batch?;
    ///     let (codes, names) = batch.get("driver")?.to_codes().unwrap();
    ///     assert!(names.len() < codes.len());
    /// }
    /// # Ok::<(), lath::Error>(())
    /// ```
    pub fn dictionary(mut self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> ScanBuilder {
        self.dictionaries
            .extend(paths.into_iter().map(|path| path.as_ref().to_owned()));
        self
    }

    /// Fetches byte ranges that lie at most this far apart in one request, with whatever lies between them. By default
    /// that is done across 16 KiB, and never across a column that is not selected.
    pub fn merge_gap(self, bytes: u64) -> ScanBuilder {
        ScanBuilder {
            merge_gap: Some(bytes),
            ..self
        }
    }

    /// Starts the scan.
    pub fn build(self) -> Result<Scan> {
        Ok(Scan::new(self.request(false)?))
    }

    /// Reads everything into memory, by default in batches of up to 1,048,576 rows and 256 MiB.
    pub fn read(self) -> Result<Table> {
        let file = self.file.clone();
        let scan = Scan::new(self.request(true)?);
        let (schema, mut batches, mut bytes) = (scan.schema().clone(), Vec::new(), 0);
        // Batches share their pages and dictionaries, which count once.
        let mut seen = std::collections::HashSet::new();
        let mut weigh = |buffer: &crate::Bytes| {
            if buffer.is_empty() || seen.insert(buffer.as_ptr()) {
                buffer.len()
            } else {
                0
            }
        };
        for batch in scan {
            let batch = batch?;
            bytes += 128
                + batch
                    .columns()
                    .iter()
                    .map(|column| {
                        128 + column.memory_with(&mut weigh) as u64 + column.expansion_size() as u64
                    })
                    .sum::<u64>();
            file.check_decoded("the table's size in memory", bytes)
                .map_err(|error| file.input().blame(error))?;
            batches.push(batch);
        }
        Ok(Table::new(schema, batches)?.read_from(file.metadata().keys.clone()))
    }

    /// Works out what the scan would give and fetch, without reading a data page.
    #[inline]
    pub fn plan(self) -> Result<Plan> {
        self.request(false)?.plan()
    }

    fn request(self, whole: bool) -> Result<Request> {
        self.resolve(whole)
            .map_err(|error| self.file.input().blame(error))
    }

    fn resolve(&self, whole: bool) -> Result<Request> {
        let (default_rows, default_bytes) = if whole {
            (1 << 20, 256 << 20)
        } else {
            (8192, 8 << 20)
        };
        ensure!(
            self.batch_rows != Some(0) && self.batch_bytes != Some(0),
            Usage,
            "a batch needs room for a row"
        );
        let Range { start, end } = self.rows;
        ensure!(
            start <= end,
            Usage,
            "the rows {start}..{end} end before they start"
        );
        let metadata = self.file.metadata();
        let schema = match self.text_as_binary {
            true => text_as_binary(metadata.stored_schema()),
            false => metadata.stored_schema().clone(),
        };
        let mut projection = match (&self.leaves, &self.columns) {
            (Some((schema, leaves)), _) => Projection::of_leaves(schema, leaves),
            // In a wide file, most of the work would be for columns that are not read.
            (None, Some(columns)) if !self.text_as_binary => {
                let mut meanings = metadata.keys.meanings(self.stored_types);
                Projection::new(&schema, columns, &mut |position, stored| {
                    meanings.column(position, stored)
                })?
            }
            (None, columns) => {
                let all = match self.stored_types {
                    true => metadata.keys.schema_as(true),
                    false => metadata.schema().clone(),
                };
                let all = if self.text_as_binary {
                    text_as_binary(&all)
                } else {
                    all
                };
                match columns {
                    Some(columns) => Projection::new(&all, columns, &mut |_, _| None)?,
                    None => Projection::all(all),
                }
            }
        };
        if !self.dictionaries.is_empty() {
            let leaves: Vec<usize> = projection.leaves.iter().map(|shape| shape.leaf).collect();
            projection = Projection::of_leaves(
                &projection.schema.with_dictionaries(&self.dictionaries)?,
                &leaves,
            );
        }
        let for_leaves = projection.leaves.len() * (16 << 10);
        // Leave room under the limit for pages, and for a piece to finish its step.
        let budget = self.batch_bytes.unwrap_or(default_bytes.max(for_leaves));
        let batch_bytes = (self.file.decoded_limit() / 8).clamp(1, budget as u64) as usize;
        // Unless asked for more, a batch holds on to few enough pages that they stay in the cache.
        let aim = if whole || self.batch_bytes.is_some() {
            batch_bytes
        } else {
            batch_bytes.min((default_bytes / 2).max(for_leaves))
        };
        Ok(Request {
            file: self.file.clone(),
            filter: self
                .filter
                .as_ref()
                .map(|(expr, bind)| bind(expr, &schema, &projection))
                .transpose()?,
            pruning: self.pruning,
            projection,
            row_groups: self.row_groups_to_read()?,
            rows: start..end,
            batch_rows: self.batch_rows.unwrap_or(default_rows),
            batch_bytes,
            stripe_bytes: (0.85 * aim as f64) as usize,
            whole,
            threads: self.threads,
            merge_gap: self.merge_gap,
        })
    }

    fn row_groups_to_read(&self) -> Result<Vec<usize>> {
        let all = self.file.metadata().row_groups();
        let mut chosen = self
            .row_groups
            .clone()
            .unwrap_or_else(|| (0..all.len()).collect());
        chosen.sort_unstable();
        if let Some(&last) = chosen.last() {
            ensure!(
                last < all.len(),
                Usage,
                "there is no row group {last}; the file has {}, counted from 0",
                all.len()
            );
        }
        if let Some(pair) = chosen.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(error!(Usage, "row group {} is listed twice", pair[0]));
        }
        // An empty row group's offsets can be anything, so it is never followed.
        chosen.retain(|&index| !all[index].own_rows(&self.rows).is_empty());
        Ok(chosen)
    }
}
