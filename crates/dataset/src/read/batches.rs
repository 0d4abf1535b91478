//! The iterator of a dataset's batches.

use std::sync::Arc;

use lath::{Crew, Description, Result, Schema};

use super::ahead::{self, Ahead};
use super::origin::{Sourced, Stretch};
use super::plan::Plan;
use super::run::Run;
use super::samples::Samples;
use crate::{Dataset, Span};

/// Up to this stored size, files are decoded side by side. A larger one has all the threads to itself.
const SMALL_FILE: u64 = 2 << 20;

/// The most memory that a job fills before the caller wants its rows.
const READ_AHEAD: usize = 16 << 20;

pub(super) type Stretches = Box<dyn Iterator<Item = Result<Stretch>> + Send>;

/// The batches of a dataset, in the order of its files. None is empty, and none follows an error.
pub struct Batches {
    schema: Schema,
    description: Description,
    batches: Option<Box<dyn Iterator<Item = Result<Sourced>> + Send>>,
}

impl Batches {
    pub(super) fn new(plan: Plan, dataset: Dataset) -> Result<Batches> {
        let (schema, limit, samples) = (
            plan.output.clone(),
            plan.options.limit,
            plan.options.samples,
        );
        if let Some(piece) = dataset
            .pieces()
            .iter()
            .find(|piece| samples.is_some() && piece.span != Span::Whole)
        {
            let message = "it has been cut into pieces, which may cut a sample; divide by Division::WholeFiles";
            return Err(piece.file.blame(error!(Usage, "{message}")));
        }
        let description = plan.description.clone();
        let stretches = stretches(Arc::new(plan), dataset);
        let batches: Box<dyn Iterator<Item = _> + Send> = match samples {
            Some(max_bytes) => Box::new(Samples::new(stretches, schema.clone(), max_bytes, limit)),
            None => Box::new(
                limited(stretches, limit.unwrap_or(u64::MAX))
                    .map(|stretch| stretch.map(Sourced::from)),
            ),
        };
        Ok(Batches {
            schema,
            description,
            batches: Some(batches),
        })
    }

    /// The names and types of the columns in every batch.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Those columns, with the key-value metadata that is true of all the files together.
    pub fn description(&self) -> &Description {
        &self.description
    }
}

fn stretches(plan: Arc<Plan>, dataset: Dataset) -> Stretches {
    let (threads, runs) = (plan.options.threads, ahead::runs(&dataset));
    if plan.options.plain_limit().is_some() {
        let all = 0..dataset.pieces().len();
        return Box::new(Run::new(plan, dataset, all, threads));
    }
    let crew = Crew::new(if runs.len() > 1 { threads } else { 1 });
    let is_shared = crew.threads() > 1;
    let jobs = runs.into_iter().map(move |range| {
        let pieces = &dataset.pieces()[range.clone()];
        ahead::announce(pieces);
        let (threads, budget) = if is_shared && pieces[0].size <= SMALL_FILE {
            (1, READ_AHEAD)
        } else {
            (threads, 0)
        };
        let mut run = Run::new(plan.clone(), dataset.clone(), range, threads);
        move || run.read_ahead(budget).into_iter().chain(run)
    });
    Box::new(Ahead::new(crew, jobs).flatten())
}

/// Stops after `left` rows, without asking for more.
fn limited(mut stretches: Stretches, mut left: u64) -> impl Iterator<Item = Result<Stretch>> {
    std::iter::from_fn(move || {
        let next = if left > 0 {
            stretches.next()?
        } else {
            return None;
        };
        Some(next.map(|mut stretch| {
            let (rows, wanted) = (stretch.batch.num_rows() as u64, left);
            left = left.saturating_sub(rows);
            if rows > wanted {
                stretch.take_front(wanted as usize)
            } else {
                stretch
            }
        }))
    })
}

impl Iterator for Batches {
    type Item = Result<Sourced>;

    fn next(&mut self) -> Option<Result<Sourced>> {
        let next = self.batches.as_mut()?.next();
        if !matches!(next, Some(Ok(_))) {
            self.batches = None;
        }
        next
    }
}

impl std::iter::FusedIterator for Batches {}

impl std::fmt::Debug for Batches {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batches")
            .field("schema", &self.schema)
            .finish_non_exhaustive()
    }
}
