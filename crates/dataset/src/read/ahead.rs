//! Works on the next few runs of files while the caller is busy with the present one.

use std::collections::VecDeque;
use std::ops::Range;

use lath::{Crew, Task};

use crate::{Dataset, Piece};

/// Small files share a job, up to this many bytes, in which each counts for a 32nd at least.
const RUN_BYTES: u64 = 512 << 10;

/// The positions of the pieces that make up each job.
pub fn runs(dataset: &Dataset) -> Vec<Range<usize>> {
    crate::partition::runs(
        dataset
            .pieces()
            .iter()
            .map(|piece| piece.size.max(RUN_BYTES / 32)),
        RUN_BYTES,
    )
}

/// Tells the stores which files come next.
pub fn announce(pieces: &[Piece]) {
    for Piece { file, .. } in pieces {
        file.store()
            .iter()
            .for_each(|store| store.will_open(&file.object, file.format()));
    }
}

/// The results of `jobs` in order, with a few for each thread under way.
pub struct Ahead<J, T> {
    crew: Crew,
    jobs: J,
    pending: VecDeque<Task<T>>,
}

impl<J, T> Ahead<J, T> {
    pub fn new(crew: Crew, jobs: J) -> Ahead<J, T> {
        Ahead {
            crew,
            jobs,
            pending: VecDeque::new(),
        }
    }
}

impl<J: Iterator<Item: FnOnce() -> T + Send + 'static>, T: Send + 'static> Iterator
    for Ahead<J, T>
{
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let room = 3 * self.crew.threads() - 1 - self.pending.len();
        self.pending.extend(
            self.jobs
                .by_ref()
                .take(room)
                .map(|job| self.crew.spawn(job)),
        );
        self.pending.pop_front().map(Task::join)
    }
}
