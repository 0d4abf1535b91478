//! Encodes the pages of one column chunk, and holds them until the chunk's turn in the file.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use super::bloom;
use super::choice::Coder;
use super::cutter::Load;
use super::options::Plan;
use super::page::{self, Draft, Framed, Input, Page};
use super::physical::Values;
use crate::Result;
use crate::limits::total;
use crate::tasks::{Crew, Task};

/// A page with less input than this is not worth a job of its own.
const SMALL_PAGE: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Chunk {
    coder: Coder,
    /// There once the dictionary takes no more entries.
    pub dictionary: Option<Framed>,
    pub pages: Vec<Page>,
    /// The pages after `pages`, oldest first.
    running: VecDeque<Task<Result<Page>>>,
    /// For the bloom filter, of the dictionary's entries.
    hashes: Vec<u64>,
    /// Encoded, or empty.
    pub bloom_filter: Vec<u8>,
}

impl Chunk {
    /// Adds pages. Some may still be running afterwards.
    pub fn add(&mut self, Load { full, last }: Load, plan: &Arc<Plan>, crew: &Crew) -> Result<()> {
        // Pages that wait keep their input alive. A column gets its share of enough to keep every thread busy, or all
        // of that if its values are so large that it fills pages sooner than the others.
        let rivals = if full.iter().any(|input| input.rows < plan.page_rows) {
            1
        } else {
            plan.leaves
        };
        self.pages.reserve(full.len());
        full.into_iter()
            .try_for_each(|input| self.add_page(input, plan, crew))?;
        // Only now, so that other threads have the later pages to work on meanwhile.
        if self.coder.settled().is_some() {
            self.seal_dictionary(plan)?;
        }
        let Some(last) = last else {
            return self.collect(if crew.threads() > 1 {
                4 * crew.threads() / rivals
            } else {
                0
            });
        };
        if last.rows > 0 {
            self.pages.reserve_exact(1 + self.running.len());
            self.add_page(last, plan, crew)?;
        }
        self.seal_dictionary(plan)?;
        if let Some(rate) = plan.bloom_filter {
            self.collect(0)?;
            let all = self
                .pages
                .iter_mut()
                .map(|page| &mut page.hashes)
                .chain([&mut self.hashes]);
            self.bloom_filter = bloom::build(&all.map(std::mem::take).collect::<Vec<_>>(), rate);
        }
        Ok(())
    }

    /// Takes a chunk that has ended, and leaves the start of the column's next.
    pub fn take(&mut self) -> Chunk {
        std::mem::replace(
            self,
            Chunk {
                coder: self.coder.successor(),
                ..Chunk::default()
            },
        )
    }

    /// Whether all pages are there, and so small that a copy of them costs next to nothing.
    pub fn is_small(&self) -> bool {
        let pages = self
            .dictionary
            .iter()
            .chain(self.pages.iter().map(|page| &page.framed));
        self.running.is_empty() && total(pages.map(|page| page.size)) < SMALL_PAGE
    }

    fn add_page(&mut self, input: Input, plan: &Arc<Plan>, crew: &Crew) -> Result<()> {
        let alone = input.size >= SMALL_PAGE || !self.running.is_empty();
        if let Some(encoding) = self.coder.settled().filter(|_| alone) {
            let plan = plan.clone();
            self.running.push_back(crew.spawn(move || {
                Draft::direct(
                    &input,
                    &Values::of(&input.pieces, &plan.leaf),
                    encoding,
                    &plan,
                )
                .seal(&plan)
            }));
            return Ok(());
        }
        let draft = self.coder.encode(&input, plan)?;
        // Where other columns cannot keep the threads busy, the next page need not wait for this one's compression.
        if alone && crew.threads() > 1 && plan.leaves < 4 * crew.threads() {
            let plan = plan.clone();
            self.running
                .push_back(crew.spawn(move || draft.seal(&plan)));
            return Ok(());
        }
        self.collect(0)?;
        draft.seal(plan).map(|page| self.pages.push(page))
    }

    /// Keeps only the dictionary's page, which is far smaller than its hash table.
    fn seal_dictionary(&mut self, plan: &Plan) -> Result<()> {
        let Some(dictionary) = self.coder.dictionary.take() else {
            return Ok(());
        };
        if plan.bloom_filter.is_some() {
            dictionary.for_each(|entry| self.hashes.push(bloom::hash(entry)));
        }
        page::dictionary_page(&dictionary, plan).map(|page| self.dictionary = Some(page))
    }

    /// Waits until no more than `window` pages are running.
    fn collect(&mut self, window: usize) -> Result<()> {
        for task in self
            .running
            .drain(..self.running.len().saturating_sub(window))
        {
            self.pages.push(task.join()?);
        }
        Ok(())
    }

    /// Gives `write` each page of a chunk that has ended as soon as it is there, so that its memory serves the next.
    pub fn drain(
        &mut self,
        plan: &Plan,
        write: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<()> {
        let mut write =
            |page: &mut Framed| plan.store.release(std::mem::take(&mut page.bytes), write);
        self.dictionary.iter_mut().try_for_each(&mut write)?;
        self.pages
            .iter_mut()
            .try_for_each(|page| write(&mut page.framed))?;
        for task in self.running.drain(..) {
            let mut page = task
                .join()
                .map_err(|error| error.in_column(plan.leaf.name()))?;
            write(&mut page.framed)?;
            self.pages.push(page);
        }
        Ok(())
    }
}
