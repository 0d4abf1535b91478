//! Batches that know where their rows came from.

use std::ops::Range;
use std::sync::Arc;

use lath::{Batch, Bitmap, Error, Result, Schema};

/// A batch, and where its rows came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sourced {
    /// The rows.
    pub batch: Batch,
    /// Their origins, in order. Only a batch of interleaved samples has more than one.
    pub origins: Vec<Origin>,
    /// Its position from 0, if interleaved samples were split into several batches.
    pub split: Option<usize>,
    /// Whether it is one interleaved sample that is larger than the limit.
    pub oversize: bool,
}

/// Some rows of one file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Origin {
    /// The file's path or URL.
    pub file: Arc<str>,
    /// From the first row to the last, counted from 0. Blank and skipped lines are not rows.
    pub rows: Range<u64>,
    /// If a filter may have dropped some of those rows, a set bit for each that it kept.
    pub kept: Option<Bitmap>,
    /// The byte from which rows are counted. It is 0 except in a piece of a JSON Lines file whose earlier pieces were
    /// not surveyed, and then only if no [row column](crate::ReadOptions::row_column) is asked for.
    pub first_byte: u64,
}

impl Origin {
    /// The number of each row.
    pub fn row_numbers(&self) -> impl Iterator<Item = u64> + '_ {
        let is_kept = |row: &u64| {
            self.kept
                .as_ref()
                .is_none_or(|kept| kept.get((row - self.rows.start) as usize))
        };
        self.rows.clone().filter(is_kept)
    }

    fn len(&self) -> usize {
        self.kept.as_ref().map_or(
            (self.rows.end - self.rows.start) as usize,
            Bitmap::count_ones,
        )
    }

    /// `rows` count the kept ones, and are not empty.
    fn slice(&self, rows: Range<usize>) -> Origin {
        let place = |nth: usize| {
            self.kept
                .as_ref()
                .and_then(|kept| kept.ones().nth(nth))
                .unwrap_or(nth)
        };
        let span = place(rows.start)..place(rows.end - 1) + 1;
        Origin {
            rows: self.rows.start + span.start as u64..self.rows.start + span.end as u64,
            kept: self.kept.as_ref().map(|kept| kept.slice(span)),
            ..self.clone()
        }
    }

    /// Turns the batch's row in `error` into the file's.
    pub(super) fn place(&self, mut error: Error) -> Error {
        let row = &mut error.place_mut().row;
        *row = row.and_then(|row| self.row_numbers().nth(row as usize));
        error.in_file(&self.file)
    }
}

impl Sourced {
    /// The files that gave rows, each once. After a split, each is followed by `::split_` and five digits.
    pub fn source_files(&self) -> Vec<String> {
        let suffix = self
            .split
            .map_or_else(String::new, |split| format!("::split_{split:05}"));
        let files = self.origins.chunk_by(|a, b| a.file == b.file);
        files
            .map(|origins| format!("{}{suffix}", origins[0].file))
            .collect()
    }
}

/// Rows from one place. None is empty.
pub struct Stretch {
    pub batch: Batch,
    pub origin: Origin,
}

impl Stretch {
    /// Takes out the first `rows`, which are some but not all.
    pub fn take_front(&mut self, rows: usize) -> Stretch {
        let part = |rows: Range<usize>| Stretch {
            batch: self.batch.slice(rows.clone()),
            origin: self.origin.slice(rows),
        };
        let (front, back) = (part(0..rows), part(rows..self.origin.len()));
        *self = back;
        front
    }

    /// `None` if no row is left. No filter has been applied before.
    pub fn filter(self, mask: Bitmap) -> Option<Stretch> {
        let (batch, origin) = (
            self.batch.filter(&mask),
            Origin {
                kept: Some(mask),
                ..self.origin
            },
        );
        (batch.num_rows() > 0).then(|| Stretch {
            origin: origin.slice(0..batch.num_rows()),
            batch,
        })
    }

    pub fn join(schema: &Schema, stretches: Vec<Stretch>) -> Result<Sourced> {
        let (mut batches, mut origins) = (Vec::new(), Vec::<Origin>::new());
        for Stretch { batch, origin } in stretches {
            batches.push(batch);
            match origins
                .last_mut()
                .filter(|last| last.kept.is_none() && origin.kept.is_none())
            {
                Some(last) if last.file == origin.file && last.rows.end == origin.rows.start => {
                    last.rows.end = origin.rows.end;
                }
                _ => origins.push(origin),
            }
        }
        Ok(Sourced {
            batch: Batch::concat(schema, &batches)?,
            origins,
            split: None,
            oversize: false,
        })
    }
}

impl From<Stretch> for Sourced {
    fn from(stretch: Stretch) -> Sourced {
        Sourced {
            batch: stretch.batch,
            origins: vec![stretch.origin],
            split: None,
            oversize: false,
        }
    }
}

/// The sum of [`lath::Column::byte_size`] over the columns.
pub(crate) fn byte_size(batch: &Batch, rows: Range<usize>) -> usize {
    batch
        .columns()
        .iter()
        .map(|column| column.byte_size(rows.clone()))
        .sum()
}

/// The largest count up to `most` that `fits`, in time that grows with the answer. Nothing above a misfit fits.
pub(crate) fn most_that_fit(most: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut good, mut bad) = (0, most + 1);
    while good + 1 < bad {
        let attempt = if bad > most {
            most.min(2 * good + 1)
        } else {
            good.midpoint(bad)
        };
        *if fits(attempt) { &mut good } else { &mut bad } = attempt;
    }
    good
}
