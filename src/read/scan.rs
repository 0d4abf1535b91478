//! The iterator of batches.

use std::ops::Range;

use super::builder::Request;
use super::group::Origin;
use super::groups::Groups;
use crate::{Batch, Bitmap, CategoryOrder, Column, Crew, Result, Schema};

/// The batches of a read, in file order. None is empty, and none follows an error.
///
/// It holds about one page and a batch or two for each leaf, however large the file and its row groups are.
pub struct Scan {
    groups: Groups,
    last: Option<Origin>,
    /// There if a field is an ordered dictionary, whose row groups may each have their own.
    categories: Option<Box<CategoryOrder>>,
}

impl Scan {
    pub(super) fn new(request: Request) -> Scan {
        Scan {
            categories: CategoryOrder::of_scan(&request.projection.schema),
            groups: Groups::new(request),
            last: None,
        }
    }

    /// The names and types of the columns in every batch.
    pub fn schema(&self) -> &Schema {
        &self.groups.request.projection.schema
    }

    /// Where the last batch came from: its first to its last row, counted from the start of the file, and if a filter
    /// may have dropped some of them, a set bit for each that it kept. The range is empty if there is no such batch.
    pub fn last_rows(&self) -> (Range<u64>, Option<Bitmap>) {
        self.last.as_ref().map_or((0..0, None), Origin::rows)
    }

    /// The scan's threads. Work on its batches that is spawned here stays within the same number of threads.
    pub fn crew(&self) -> &Crew {
        &self.groups.crew
    }

    /// The categories so far of each ordered leaf.
    pub(super) fn into_categories(self) -> impl Iterator<Item = Column> {
        self.categories
            .into_iter()
            .flat_map(|order| order.into_categories())
    }

    pub(super) fn empty_batch(&self) -> Batch {
        let columns = self
            .schema()
            .fields()
            .iter()
            .map(|field| Column::nulls(&field.ty, 0));
        Batch::trusted(self.schema().clone(), 0, columns.collect())
    }
}

impl Iterator for Scan {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        self.last = None;
        let next = match (self.groups.next()?, &mut self.categories) {
            (Ok((batch, origin)), Some(order)) => order.apply(&batch).map(|batch| (batch, origin)),
            (next, _) => next,
        };
        Some(match next {
            Ok((batch, origin)) => {
                self.last = Some(origin);
                Ok(batch)
            }
            Err(error) => {
                self.groups.clear();
                Err(self.groups.request.file.input().blame(error))
            }
        })
    }
}

impl std::iter::FusedIterator for Scan {}

impl std::fmt::Debug for Scan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scan")
            .field("schema", self.schema())
            .finish_non_exhaustive()
    }
}
