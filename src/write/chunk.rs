//! Cuts one leaf's rows into pages, and hands each to the crew as it fills.
//!
//! Where a page ends depends on the rows alone, and each page is encoded as a whole. So the bytes are the same however
//! the rows were batched, and whichever thread does the work.

use std::ops::Range;
use std::sync::Arc;

use super::bloom;
use super::choice::Coder;
use super::options::Plan;
use super::page::{self, Draft, Input, Page};
use super::physical::Values;
use super::statistics::{self, Summary};
use super::strand::{self, Piece, Strand};
use crate::Result;
use crate::buffer::Block;
use crate::tasks::{Crew, Task};

/// Work that is done, or has been given to the crew.
pub(super) enum Job<T> {
    Done(T),
    Spawned(Task<T>),
}

impl<T: Send + 'static> Job<T> {
    /// With no crew, does the work now.
    fn start(crew: Option<&Crew>, work: impl FnOnce() -> T + Send + 'static) -> Job<T> {
        match crew {
            Some(crew) => Job::Spawned(crew.spawn(work)),
            None => Job::Done(work()),
        }
    }

    pub fn join(self) -> T {
        match self {
            Job::Done(result) => result,
            Job::Spawned(task) => task.join(),
        }
    }
}

type PageJob = Job<Result<Page>>;

pub(super) struct ChunkWriter {
    pub plan: Arc<Plan>,
    open: Input,
    /// The coder is away while a page is being added to its dictionary, and comes back with that page.
    coder: Option<Job<(Coder, Option<PageJob>)>>,
    /// The pages after `pages`, oldest first.
    running: std::collections::VecDeque<PageJob>,
    pages: Vec<Page>,
}

/// A finished column chunk.
pub(super) struct Chunk {
    /// The page, and its size if it were not compressed.
    pub dictionary: Option<(Block, usize)>,
    pub pages: Vec<Page>,
    pub summary: Summary,
    /// Each of these two is encoded, or empty.
    pub column_index: Vec<u8>,
    pub bloom_filter: Vec<u8>,
}

impl ChunkWriter {
    pub fn new(plan: Plan) -> ChunkWriter {
        let (open, running, pages) = Default::default();
        ChunkWriter { plan: Arc::new(plan), open, coder: None, running, pages }
    }

    /// Adds `rows` of `strand`, which take `size` bytes.
    pub fn push(
        &mut self,
        strand: &Arc<Strand>,
        mut rows: Range<usize>,
        mut size: usize,
        crew: Option<&Crew>,
    ) -> Result<()> {
        while !rows.is_empty() {
            let most = rows.start..rows.end.min(rows.start + (self.plan.page_rows - self.open.rows));
            let room = self.plan.page_bytes.saturating_sub(self.open.size);
            let (count, used) = match most == rows && size <= room {
                true => (rows.len(), size),
                false => match strand::fit(most, room, &|rows| strand.size(rows)) {
                    (0, _) if self.open.rows == 0 => (1, strand.size(rows.start..rows.start + 1)),
                    fitting => fitting,
                },
            };
            if count > 0 {
                self.open.pieces.push(Piece { strand: strand.clone(), rows: rows.start..rows.start + count });
            }
            (self.open.rows, self.open.size) = (self.open.rows + count, self.open.size + used);
            (rows.start, size) = (rows.start + count, size - used);
            if !rows.is_empty() || self.open.rows == self.plan.page_rows || self.open.size >= self.plan.page_bytes {
                self.close_page(crew)?;
            }
        }
        Ok(())
    }

    fn take_input(&mut self) -> Input {
        let next = Input { first_row: self.open.first_row + self.open.rows as u64, ..Input::default() };
        std::mem::replace(&mut self.open, next)
    }

    fn take_coder(&mut self) -> Coder {
        let (coder, page) = self.coder.take().map(Job::join).unwrap_or_default();
        self.running.extend(page);
        coder
    }

    fn close_page(&mut self, crew: Option<&Crew>) -> Result<()> {
        let (input, mut coder, plan) = (self.take_input(), self.take_coder(), self.plan.clone());
        // Pages that wait keep their input alive. A column gets its share of enough to keep every thread busy, or all
        // of that if its values are so large that it fills pages sooner than the others.
        let rivals = if input.rows < plan.page_rows { 1 } else { plan.leaves };
        let window = crew.map_or(0, |crew| (4 * crew.threads()).div_ceil(rivals));
        if let Some(encoding) = coder.settled() {
            self.coder = Some(Job::Done((coder, None)));
            self.running.push_back(Job::start(crew, move || {
                Draft::direct(&input, &Values::of(&input.pieces, &plan.leaf), encoding, &plan).seal(&plan)
            }));
        } else {
            // Where other columns cannot keep the threads busy, the next page need not wait for this one's compression.
            let helpers = crew.filter(|_| window > 1).cloned();
            self.coder = Some(Job::start(crew, move || {
                let draft = coder.encode(&input, false, &plan);
                (coder, Some(Job::start(helpers.as_ref(), move || draft?.seal(&plan))))
            }));
        }
        self.collect(window)
    }

    /// Waits until no more than `window` pages are running.
    fn collect(&mut self, window: usize) -> Result<()> {
        for job in self.running.drain(..self.running.len().saturating_sub(window)) {
            self.pages.push(job.join()?);
        }
        Ok(())
    }

    /// Ends the chunk, which has rows, and is then ready for the next.
    pub fn finish(&mut self, crew: Option<&Crew>) -> Result<Job<Result<Chunk>>> {
        let (input, mut coder, plan) = (self.take_input(), self.take_coder(), self.plan.clone());
        self.collect(0)?;
        let mut pages = std::mem::take(&mut self.pages);
        Ok(Job::start(crew, move || {
            if input.rows > 0 {
                pages.reserve_exact(1);
                pages.push(coder.encode(&input, true, &plan)?.seal(&plan)?);
            }
            Chunk::new(&coder, pages, &plan)
        }))
    }
}

impl Chunk {
    fn new(coder: &Coder, mut pages: Vec<Page>, plan: &Plan) -> Result<Chunk> {
        let dictionary =
            coder.dictionary.as_ref().map(|dictionary| page::dictionary_page(dictionary, plan)).transpose()?;
        let bloom_filter = plan.bloom_filter.map_or_else(Vec::new, |rate| {
            let mut entries = Vec::new();
            coder
                .dictionary
                .iter()
                .for_each(|dictionary| dictionary.for_each(|entry| entries.push(bloom::hash(entry))));
            let hashes: Vec<_> =
                pages.iter_mut().map(|page| std::mem::take(&mut page.hashes)).chain([entries]).collect();
            bloom::build(&hashes, rate)
        });
        let (mut summary, mut column_index) = Default::default();
        if let Some(rules) = plan.statistics {
            let summaries: Vec<&Summary> = pages.iter().map(|page| &page.summary).collect();
            summary = Summary::merge(summaries.iter().copied(), rules.order);
            if plan.page_index {
                column_index = statistics::column_index(&summaries, rules.order);
            }
        }
        Ok(Chunk { dictionary, pages, summary, column_index, bloom_filter })
    }
}
