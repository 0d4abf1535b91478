//! Reads consecutive pieces one after another, and finishes their batches.

use std::ops::Range;
use std::sync::Arc;

use lath::{Batch, Column, Error, Expr, Result};

use super::conform::{conform, repeat};
use super::lines::LineRows;
use super::origin::{Stretch, byte_size, most_that_fit};
use super::parquet::ParquetRows;
use super::plan::{Plan, missing};
use crate::{Dataset, Format, Piece};

/// The rows of some of a dataset's pieces.
pub struct Run {
    plan: Arc<Plan>,
    dataset: Dataset,
    unopened: Range<usize>,
    threads: usize,
    /// The rows that are still wanted, if every row that is read counts.
    limit: Option<u64>,
    open: Option<OpenPiece>,
    /// What did not fit in the last batch.
    rest: Option<Stretch>,
}

struct OpenPiece {
    rows: Box<dyn Iterator<Item = Result<Stretch>> + Send>,
    /// The filter that the rows have yet to pass.
    filter: Option<Expr>,
}

impl Run {
    pub fn new(plan: Arc<Plan>, dataset: Dataset, pieces: Range<usize>, threads: usize) -> Run {
        Run {
            limit: plan.options.plain_limit(),
            plan,
            dataset,
            unopened: pieces,
            threads,
            open: None,
            rest: None,
        }
    }

    /// Reads until about `budget` bytes of memory are filled, or an error comes.
    pub fn read_ahead(&mut self, budget: usize) -> Vec<Result<Stretch>> {
        let (mut ready, mut filled) = (Vec::new(), 0);
        while filled < budget
            && let Some(next) = self.next()
        {
            filled += next
                .as_ref()
                .map_or(budget, |stretch| 1024 + stretch.batch.memory_size());
            ready.push(next);
        }
        ready
    }

    fn open(&self, piece: &Piece) -> Result<OpenPiece> {
        let Run {
            plan,
            limit,
            threads,
            ..
        } = self;
        plan.options.check_sound(&plan.survey, piece, *threads)?;
        Ok(match piece.file.format() {
            Format::Parquet => {
                let (rows, filter) = ParquetRows::open(plan, piece, *limit, *threads)?;
                OpenPiece {
                    rows: Box::new(rows),
                    filter,
                }
            }
            Format::JsonLines => OpenPiece {
                rows: Box::new(LineRows::open(plan, piece, *limit, *threads)?),
                filter: plan.options.filter.clone(),
            },
        })
    }

    fn advance(&mut self) -> Result<Option<Stretch>> {
        while self.limit != Some(0) {
            let Some(open) = &mut self.open else {
                let Some(piece) = self
                    .unopened
                    .next()
                    .map(|index| &self.dataset.pieces()[index])
                else {
                    break;
                };
                self.open = Some(self.open(piece).map_err(|error| piece.file.blame(error))?);
                continue;
            };
            let Some(stretch) = open.rows.next().transpose()? else {
                self.open = None;
                continue;
            };
            self.limit = self
                .limit
                .map(|left| left.saturating_sub(stretch.batch.num_rows() as u64));
            let passed = match &open.filter {
                Some(filter) => filter
                    .evaluate(&stretch.batch)
                    .map(|mask| stretch.filter(mask))?,
                None => Some(stretch),
            };
            if let Some(Stretch { batch, origin }) = passed {
                let batch =
                    finish(&self.plan, batch, &origin).map_err(|error| origin.place(error))?;
                return Ok(Some(Stretch { batch, origin }));
            }
        }
        Ok(None)
    }

    /// Keeps back the rows that pass the bounds of a batch, as casts and added columns can make them do.
    fn bound(&mut self, mut stretch: Stretch) -> Stretch {
        let (options, batch) = (&self.plan.options, &stretch.batch);
        let mut rows = batch
            .num_rows()
            .min(options.batch_rows.unwrap_or(usize::MAX));
        if let Some(bytes) = options.batch_bytes {
            rows = most_that_fit(rows, |rows| byte_size(batch, 0..rows) <= bytes).max(1);
        }
        if rows == batch.num_rows() {
            return stretch;
        }
        let front = stretch.take_front(rows);
        self.rest = Some(stretch);
        front
    }

    /// Leaves the piece, and returns the error unless the file is to be skipped.
    fn fail(&mut self, error: Error) -> Option<Error> {
        self.open = None;
        match &self.plan.options.on_bad_file {
            Some(report) if self.plan.options.skips(&error) => report(error),
            _ => {
                self.unopened = 0..0;
                return Some(error);
            }
        }
        None
    }
}

impl Iterator for Run {
    type Item = Result<Stretch>;

    fn next(&mut self) -> Option<Result<Stretch>> {
        loop {
            match self
                .rest
                .take()
                .map_or_else(|| self.advance(), |rest| Ok(Some(rest)))
            {
                Ok(stretch) => return stretch.map(|stretch| Ok(self.bound(stretch))),
                Err(error) => {
                    if let Some(error) = self.fail(error) {
                        return Some(Err(error));
                    }
                }
            }
        }
    }
}

/// Drops the columns that only the filter needed, and adds those of origin.
fn finish(plan: &Plan, mut batch: Batch, origin: &super::Origin) -> Result<Batch> {
    if *batch.schema() != plan.output {
        batch = conform(
            batch,
            &plan.output,
            &|field, rows| match Some(&field.name) {
                name if name == plan.options.file_column.as_ref() => {
                    repeat(&Column::from(vec![&*origin.file]), rows)
                }
                name if name == plan.options.row_column.as_ref() => Ok(Column::from(
                    origin
                        .row_numbers()
                        .map(|row| row as i64)
                        .collect::<Vec<_>>(),
                )),
                _ => Err(missing(&field.name)),
            },
        )?;
    }
    if plan.options.samples.is_some() {
        super::samples::check_rows(&batch)?;
    }
    Ok(batch)
}
