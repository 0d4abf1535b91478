//! The iterator of batches, which opens row groups as they come up.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::builder::Request;
use super::group::GroupScan;
use crate::tasks::Crew;
use crate::{Batch, Bitmap, Column, Result, Schema};

/// The batches of a read, in file order. None is empty, and none follows an error.
///
/// It holds about one page and a batch or two for each leaf, however large the file and its row groups are.
pub struct Scan {
    request: Arc<Request>,
    crew: Crew,
    /// How many of the request's row groups have been opened.
    opened: usize,
    groups: VecDeque<Result<GroupScan>>,
}

impl Scan {
    pub(super) fn new(request: Request) -> Scan {
        // Waking a thread takes about as long as decoding this much.
        let metadata = request.file.metadata();
        let rows = request.row_groups.iter().map(|&index| metadata.row_groups()[index].own_rows(&request.rows));
        let (rows, leaves) =
            (rows.map(|rows| (rows.end - rows.start) as f64).sum::<f64>(), request.roles(true).count() as f64);
        let part = rows / metadata.num_rows() as f64 * leaves / metadata.leaves().len() as f64;
        let worth_threads = rows * leaves + part * metadata.footer_offset as f64 > 300e3;
        let crew = Crew::new(if worth_threads { request.threads } else { 1 });
        Scan { request: Arc::new(request), crew, opened: 0, groups: VecDeque::new() }
    }

    /// The names and types of the columns in every batch.
    pub fn schema(&self) -> &Schema {
        &self.request.projection.schema
    }

    /// Where the last batch came from: its first to its last row, counted from the start of the file, and if a filter
    /// may have dropped some of them, a set bit for each that it kept. The range is empty if there is no such batch.
    pub fn last_rows(&self) -> (Range<u64>, Option<Bitmap>) {
        let Some(Ok(group)) = self.groups.front() else { return (0..0, None) };
        let first = self.request.file.metadata().row_groups()[group.index].first_row;
        group.last_rows().map_or((0..0, None), |last| (first + last.rows.start..first + last.rows.end, last.mask))
    }

    /// The scan's threads. Work on its batches that is spawned here stays within the same number of threads.
    pub fn crew(&self) -> &Crew {
        &self.crew
    }

    pub(super) fn empty_batch(&self) -> Batch {
        let columns = self.schema().fields().iter().map(|field| Column::nulls(&field.ty, 0));
        Batch::trusted(self.schema().clone(), 0, columns.collect())
    }

    /// Whether to open another row group: if none is open, or if threads would otherwise run out of work.
    fn wants_group(&self) -> bool {
        let Some(last) = self.groups.back() else { return true };
        let (threads, ahead) =
            (self.crew.threads(), self.groups.iter().skip(1).flatten().map(GroupScan::jobs).sum::<usize>());
        threads > 1 && ahead < 2 * threads && last.as_ref().is_ok_and(GroupScan::is_winding_down)
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            while let Some(&index) = self.request.row_groups.get(self.opened).filter(|_| self.wants_group()) {
                self.opened += 1;
                let start = |plan| GroupScan::new(self.request.clone(), plan, self.crew.clone());
                self.groups.extend(self.request.plan_group(index).map(|plan| plan.ok().map(start)).transpose());
            }
            if let Some(Ok(group)) = self.groups.front_mut()
                && let Some(batch) = group.next().map_err(|error| error.in_row_group(group.index))?
            {
                return Ok(Some(batch));
            }
            if self.groups.pop_front().transpose()?.is_none() {
                return Ok(None);
            }
        }
    }
}

impl Iterator for Scan {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let batch = self.next_batch().map_err(|error| {
            self.groups.clear();
            self.opened = usize::MAX;
            self.request.file.input().blame(error)
        });
        batch.transpose()
    }
}

impl std::iter::FusedIterator for Scan {}

impl std::fmt::Debug for Scan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scan").field("schema", self.schema()).finish_non_exhaustive()
    }
}
