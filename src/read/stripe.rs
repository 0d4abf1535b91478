//! The rows of a row group that make one batch, and what a leaf decodes them to.

use std::ops::Range;

use crate::bits::{self, word_at};
use crate::{Bitmap, Column};

/// A run of rows, counted from the start of the row group, perhaps with a mask of those that are wanted.
#[derive(Clone)]
pub(super) struct Stripe {
    pub rows: Range<u64>,
    pub mask: Option<Bitmap>,
}

impl Stripe {
    /// The number of wanted rows.
    pub fn len(&self) -> usize {
        self.mask.as_ref().map_or(
            (self.rows.end - self.rows.start) as usize,
            Bitmap::count_ones,
        )
    }

    /// The first wanted row that is not before `row`.
    pub fn next_wanted(&self, row: u64) -> Option<u64> {
        let row = Some(row.max(self.rows.start)).filter(|&row| row < self.rows.end)?;
        let Some(mask) = &self.mask else {
            return Some(row);
        };
        let first = (row - self.rows.start) as usize;
        let wanted = |bit| {
            bits::ones(word_at(mask.as_bytes(), bit))
                .next()
                .map(|place| (bit + place) as u64)
        };
        Some(self.rows.start + (first..mask.len()).step_by(64).find_map(wanted)?)
    }

    /// The stripe from the first to the last of these, which count its wanted rows.
    pub fn part(&self, wanted: Range<usize>) -> Stripe {
        let (start, mask) = (self.rows.start, self.mask.as_ref());
        let place = |nth: usize| mask.and_then(|mask| mask.ones().nth(nth)).unwrap_or(nth);
        let span = if wanted.is_empty() {
            0..0
        } else {
            place(wanted.start)..place(wanted.end - 1) + 1
        };
        Stripe {
            rows: start + span.start as u64..start + span.end as u64,
            mask: mask.map(|mask| mask.slice(span)),
        }
    }

    /// Which rows are wanted from `row` on.
    pub fn pick(&self, row: u64) -> Pick<'_> {
        self.mask.as_ref().map_or(Pick::All, |mask| {
            Pick::Some(mask.as_bytes(), (row - self.rows.start) as usize)
        })
    }
}

/// Whether so few of some rows are `wanted` that their text is better copied than left to pin its pages.
pub(super) fn is_sparse(wanted: usize, rows: usize) -> bool {
    wanted < rows / 8
}

/// Which of the next rows are wanted.
#[derive(Clone, Copy)]
pub(super) enum Pick<'a> {
    All,
    /// Those whose bit is set, starting at this bit.
    Some(&'a [u8], usize),
}

impl Pick<'_> {
    /// The same, once `rows` have been passed.
    pub fn after(self, rows: usize) -> Self {
        if let Pick::Some(bytes, first) = self {
            Pick::Some(bytes, first + rows)
        } else {
            self
        }
    }
}

/// Cuts planned rows into stripes.
pub(super) struct Stripes {
    /// The rows that are left, last first.
    left: Vec<Range<u64>>,
    rows: u64,
}

impl Stripes {
    pub fn new(mut planned: Vec<Range<u64>>, rows: usize) -> Stripes {
        planned.reverse();
        Stripes {
            left: planned,
            rows: rows as u64,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.left.is_empty()
    }
}

impl Iterator for Stripes {
    type Item = Stripe;

    fn next(&mut self) -> Option<Stripe> {
        let range = self.left.pop()?;
        let end = range.end.min(range.start.saturating_add(self.rows));
        self.left
            .extend((end < range.end).then_some(end..range.end));
        Some(Stripe {
            rows: range.start..end,
            mask: None,
        })
    }
}

/// The wanted rows of a stripe, or the next of them if they are large, for one leaf.
pub(super) struct Piece {
    /// The leaf inside its lists and structs. Those have their full types, but only this one child.
    pub column: Column,
    /// If this is given, `column` holds indices into it.
    pub dictionary: Option<Box<Column>>,
    /// No less than the column's `byte_size`, and known without looking at each value.
    pub size_bound: usize,
    /// The memory that the piece holds on to.
    pub memory: usize,
    /// The rows that have gone into batches.
    pub taken: usize,
}

impl Piece {
    pub fn rows_left(&self) -> usize {
        self.column.len() - self.taken
    }

    /// Takes the next `rows` of the piece in `slot`, which is emptied when they are its last.
    #[inline]
    pub fn take(slot: &mut Option<Piece>, rows: usize) -> Option<Column> {
        let piece = slot.as_mut()?;
        if rows == piece.column.len() {
            return slot.take().map(|piece| piece.column);
        }
        let column = piece.column.slice(piece.taken..piece.taken + rows);
        piece.taken += rows;
        slot.take_if(|piece| piece.rows_left() == 0);
        Some(column)
    }
}
