//! Gathers the rows of one row group after another, has the crew encode them, and writes the chunks in order.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use super::footer::{Footer, Output};
use super::lane::Lane;
use super::options::{Plan, WriterBuilder};
use super::strand::{self, Strand};
use crate::Result;
use crate::limits::total;
use crate::tasks::Crew;

/// Less work than this, in bytes of input, is not worth waking another thread for.
const SMALL_LOAD: usize = 128 << 10;
/// The work that any chunk takes, in bytes of input.
const CHUNK_COST: usize = 1 << 10;
/// So much input at once may well be all there is. It waits for the next call, because the rows that end a group are
/// written while they are encoded.
const LARGE_LOAD: usize = 16 << 20;
/// Leaves share a lane where there are more than this.
const LANES: usize = 128;

pub(super) struct GroupWriter {
    pub footer: Footer,
    pub output: Output,
    lanes: Vec<Lane>,
    /// What the open row group has, and may have.
    rows: usize,
    bytes: usize,
    max_rows: usize,
    max_bytes: usize,
    /// The rows of the row groups after the open one, as far as those have been given.
    next_sizes: std::vec::IntoIter<usize>,
    /// The bytes that have come since the lanes were last started.
    unstarted: usize,
    crew: Crew,
}

impl GroupWriter {
    /// There must be a plan.
    pub fn new(options: &WriterBuilder, plans: Vec<Plan>, footer: Footer) -> GroupWriter {
        let plans: Vec<_> = plans.into_iter().map(Arc::new).collect();
        let lanes = plans
            .chunks(plans.len().div_ceil(LANES))
            .map(Lane::new)
            .collect();
        let (max_bytes, crew) = (options.row_group_bytes, Crew::new(options.threads));
        let mut next_sizes = options.row_group_sizes.clone().into_iter();
        GroupWriter {
            max_rows: next_sizes.next().unwrap_or(options.row_group_rows),
            next_sizes,
            footer,
            output: Output::default(),
            lanes,
            rows: 0,
            bytes: 0,
            max_bytes,
            unstarted: 0,
            crew,
        }
    }

    /// Adds `rows` rows, given as a strand for each leaf, and writes each row group that they fill.
    pub fn push(
        &mut self,
        strands: &[Arc<Strand>],
        rows: usize,
        sink: &mut dyn Write,
    ) -> Result<()> {
        let page_rows = self.lanes[0].plans[0].page_rows;
        let sizes_of =
            |rows: Range<usize>| strands.iter().map(move |strand| strand.size(rows.clone()));
        let (mut start, mut waited) = (0, self.unstarted >= LARGE_LOAD);
        while start < rows {
            // Steps of a page's worth let each row be measured once, for its page and its row group.
            let mut count = (rows - start)
                .min(self.max_rows - self.rows)
                .min(page_rows - self.rows % page_rows);
            let mut sizes: Vec<usize> = sizes_of(start..start + count).collect();
            let room = self.max_bytes.saturating_sub(self.bytes);
            let full = total(sizes.iter().copied()) > room;
            if full {
                count = strand::fit(start..start + count, room, &|rows| total(sizes_of(rows))).0;
                count = count.max(usize::from(self.rows == 0));
                sizes = sizes_of(start..start + count).collect();
            }
            let leaves = self
                .lanes
                .iter_mut()
                .flat_map(|lane| lane.cutters.iter_mut().zip(&*lane.plans));
            for (((cutter, plan), strand), &size) in leaves.zip(strands).zip(&sizes) {
                cutter.push(strand, start..start + count, size, plan);
            }
            let size = total(sizes);
            (start, self.rows) = (start + count, self.rows + count);
            (self.bytes, self.unstarted) =
                (total([self.bytes, size]), total([self.unstarted, size]));
            if full || self.rows == self.max_rows {
                self.flush(sink)?;
                waited = false;
            }
        }
        let due = self.unstarted >= SMALL_LOAD && (waited || self.unstarted < LARGE_LOAD);
        if due { self.start(false) } else { Ok(()) }
    }

    /// Hands over the full pages, or all if the row group `ends`.
    fn start(&mut self, ends: bool) -> Result<()> {
        self.unstarted = 0;
        let loads: Vec<usize> = self.lanes.iter().map(|lane| lane.due(ends)).collect();
        let work = total(loads.iter().copied());
        let small = total([work, CHUNK_COST * self.lanes[0].plans[0].leaves]) < SMALL_LOAD;
        let crew = if small {
            Crew::new(1)
        } else {
            self.crew.clone()
        };
        // At the end, a long job that starts last would leave the other threads idle.
        for long in [true, false] {
            for (lane, &load) in self.lanes.iter_mut().zip(&loads) {
                if load > 0 && long == (ends && load / 2 > work / loads.len()) {
                    lane.start(ends, &crew)?;
                    if crew.threads() == 1 && !ends {
                        lane.join()?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Writes the open row group, if it has rows.
    pub fn flush(&mut self, sink: &mut dyn Write) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        self.footer
            .add_group(self.rows as u64, self.output.position);
        (self.rows, self.bytes) = (0, 0);
        self.max_rows = self
            .next_sizes
            .next()
            .unwrap_or(self.lanes[0].plans[0].row_group_rows);
        self.start(true)?;
        let (
            GroupWriter {
                footer,
                output,
                lanes,
                ..
            },
            mut bloom_filters,
        ) = (self, Vec::new());
        lanes
            .iter_mut()
            .try_for_each(|lane| lane.write(footer, output, &mut bloom_filters, sink))?;
        for (entry, filter) in bloom_filters {
            footer.add_bloom_filter(entry, output.position, filter.len());
            output.write(&filter, sink)?;
        }
        Ok(output.release(sink)?)
    }
}
