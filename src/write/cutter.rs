//! Cuts one leaf's rows into pages.
//!
//! Where a page ends depends on the rows alone, and each page is encoded as a whole. So the bytes are the same however
//! the rows were batched, and whichever thread does the work.

use std::ops::Range;
use std::sync::Arc;

use super::options::Plan;
use super::page::Input;
use super::strand::{self, Piece, Strand};
use crate::limits::total;

#[derive(Default)]
pub(super) struct Cutter {
    full: Vec<Input>,
    open: Input,
    /// Whether the chunk has been given a page.
    begun: bool,
}

/// The pages that a chunk is given at one time.
pub(super) struct Load {
    pub full: Vec<Input>,
    /// There if the chunk ends: what is left over, which may be no rows.
    pub last: Option<Input>,
}

impl Cutter {
    /// Adds `rows` of `strand`, which take `size` bytes.
    pub fn push(
        &mut self,
        strand: &Arc<Strand>,
        mut rows: Range<usize>,
        mut size: usize,
        plan: &Plan,
    ) {
        while !rows.is_empty() {
            let most = rows.start..rows.end.min(rows.start + (plan.page_rows - self.open.rows));
            let room = plan.page_bytes.saturating_sub(self.open.size);
            let (count, used) = match most == rows && size <= room {
                true => (rows.len(), size),
                false => match strand::fit(most, room, &|rows| strand.size(rows)) {
                    (0, _) if self.open.rows == 0 => (1, strand.size(rows.start..rows.start + 1)),
                    fitting => fitting,
                },
            };
            if count > 0 {
                self.open.pieces.push(Piece {
                    strand: strand.clone(),
                    rows: rows.start..rows.start + count,
                });
            }
            (self.open.rows, self.open.size) =
                (self.open.rows + count, total([self.open.size, used]));
            (rows.start, size) = (rows.start + count, size.saturating_sub(used));
            if !rows.is_empty()
                || self.open.rows == plan.page_rows
                || self.open.size >= plan.page_bytes
            {
                let page = self.close();
                self.full.push(page);
            }
        }
    }

    /// A chunk's first pages wait for each other, because its encoding is best chosen knowing how long it is. In a wide
    /// table that would hold too much memory.
    fn looks_ahead(&self, plan: &Plan) -> bool {
        !self.begun && self.full.len() < (64 / plan.leaves).clamp(1, 3)
    }

    /// The bytes that [`take`](Cutter::take) would give, and one more for each page.
    pub fn due(&self, ends: bool, plan: &Plan) -> usize {
        let full = if ends || !self.looks_ahead(plan) {
            &self.full[..]
        } else {
            &[]
        };
        full.iter().fold(
            if ends { total([self.open.size, 1]) } else { 0 },
            |sum, page| total([sum, page.size, 1]),
        )
    }

    /// Takes the full pages that need not wait, or all pages if the chunk `ends`.
    pub fn take(&mut self, ends: bool, plan: &Plan) -> Load {
        if self.looks_ahead(plan) {
            if !ends {
                return Load {
                    full: Vec::new(),
                    last: None,
                };
            }
            let rows = self
                .full
                .iter()
                .fold(self.open.rows, |rows, page| rows + page.rows);
            self.full.first_mut().unwrap_or(&mut self.open).chunk_rows = Some(rows);
        }
        self.begun = !ends;
        Load {
            full: std::mem::take(&mut self.full),
            last: ends.then(|| self.close()),
        }
    }

    fn close(&mut self) -> Input {
        let next = Input {
            first_row: self.open.first_row + self.open.rows as u64,
            ..Input::default()
        };
        std::mem::replace(&mut self.open, next)
    }
}
