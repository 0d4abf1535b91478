//! Encodes neighbouring leaves in one job, and writes their chunks.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use super::chunk::Chunk;
use super::cutter::{Cutter, Load};
use super::footer::{Footer, Output};
use super::options::Plan;
use super::record::{Record, Records};
use crate::Result;
use crate::limits::total;
use crate::tasks::{Crew, Task};

pub(super) struct Lane {
    pub plans: Arc<[Arc<Plan>]>,
    pub cutters: Vec<Cutter>,
    /// Empty while the task has it.
    state: State,
    task: Option<Task<Result<State>>>,
}

#[derive(Default)]
struct State {
    chunks: Vec<Chunk>,
    /// The job itself completes small chunks. So the writing thread has little to do for each, and frees no memory that
    /// another thread allocated, which is slow. This is their records, and their places in `bytes`.
    completed: Vec<Option<(Record, Range<usize>)>>,
    bytes: Vec<u8>,
    records: Records,
}

impl Lane {
    pub fn new(plans: &[Arc<Plan>]) -> Lane {
        let state = State {
            chunks: plans.iter().map(|_| Chunk::default()).collect(),
            ..State::default()
        };
        Lane {
            plans: plans.into(),
            cutters: plans.iter().map(|_| Cutter::default()).collect(),
            state,
            task: None,
        }
    }

    /// About the bytes that [`start`](Lane::start) would encode, and 0 only if there is no page.
    pub fn due(&self, ends: bool) -> usize {
        total(
            self.cutters
                .iter()
                .zip(&*self.plans)
                .map(|(cutter, plan)| cutter.due(ends, plan)),
        )
    }

    /// Starts on the full pages, or on all if the row group `ends`.
    pub fn start(&mut self, ends: bool, crew: &Crew) -> Result<()> {
        self.join()?;
        let loads = self
            .cutters
            .iter_mut()
            .zip(&*self.plans)
            .map(|(cutter, plan)| cutter.take(ends, plan))
            .collect();
        let (mut state, plans, helpers) = (
            std::mem::take(&mut self.state),
            self.plans.clone(),
            crew.clone(),
        );
        self.task = Some(crew.spawn(move || state.encode(loads, &plans, &helpers).map(|()| state)));
        Ok(())
    }

    pub fn join(&mut self) -> Result<()> {
        self.task
            .take()
            .map_or(Ok(()), |task| task.join().map(|state| self.state = state))
    }

    /// Writes the chunks of a row group that has ended. Their bloom filters are left with their numbers in the footer.
    pub fn write(
        &mut self,
        footer: &mut Footer,
        output: &mut Output,
        bloom_filters: &mut Vec<(usize, Vec<u8>)>,
        sink: &mut dyn Write,
    ) -> Result<()> {
        self.join()?;
        let State {
            chunks,
            completed,
            bytes,
            records,
        } = &mut self.state;
        for ((chunk, plan), completed) in
            chunks.iter_mut().zip(&*self.plans).zip(completed.drain(..))
        {
            let start = output.position;
            let record = match completed {
                Some((record, place)) => output.write(&bytes[place], sink).map(|()| record)?,
                None => {
                    chunk.drain(plan, &mut |page| output.write(page, sink))?;
                    records.add(chunk.take(), plan)
                }
            };
            let number = footer.add_chunk(&record, records, start);
            if !record.bloom_filter.is_empty() {
                bloom_filters.push((number, record.bloom_filter));
            }
        }
        bytes.clear();
        records.clear();
        Ok(())
    }
}

impl State {
    fn encode(&mut self, loads: Vec<Load>, plans: &[Arc<Plan>], crew: &Crew) -> Result<()> {
        for ((chunk, plan), load) in self.chunks.iter_mut().zip(plans).zip(loads) {
            let (ends, start) = (load.last.is_some(), self.bytes.len());
            chunk
                .add(load, plan, crew)
                .map_err(|error| error.in_column(plan.leaf.name()))?;
            if ends && chunk.is_small() {
                chunk.drain(plan, &mut |page| self.bytes.write_all(page))?;
                self.completed.push(Some((
                    self.records.add(chunk.take(), plan),
                    start..self.bytes.len(),
                )));
            } else if ends {
                self.completed.push(None);
            }
        }
        Ok(())
    }
}
