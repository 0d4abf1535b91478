//! Decodes the wanted rows of one chunk into pieces, a step of levels at a time.

use super::levels::{LevelBuffer, Levels, Mask};
use super::load::Loaded;
use super::output::Output;
use super::pages::{PagePlace, Pages};
use super::projection::Shape;
use super::stripe::{Pick, Piece, Stripe, is_sparse};
use super::values::{self, Step, Values};
use crate::encoding::STEP;
use crate::encoding::hybrid::Hybrid;
use crate::{BitmapBuilder, Encoding, Result};

/// Memory for one step, which the leaves of a lane share.
#[derive(Default)]
pub(super) struct Scratch {
    values: values::Scratch,
    keep: BitmapBuilder,
    valid: BitmapBuilder,
}

/// Where the next rows go: the wanted ones to a piece, or all of them nowhere.
type Target<'a> = Option<(Pick<'a>, &'a mut Output)>;

pub(super) struct LeafReader {
    shape: Shape,
    max_definition: u8,
    max_repetition: u8,
    /// The memory after which a piece ends with its current row.
    budget: usize,
    /// The values that a row has on average, by the footer.
    values_per_row: f64,
    /// The rows that the chunk must have, and those that have been passed.
    rows: u64,
    row: u64,
    pages: Pages,
    values: Values,
    place: PagePlace,
    repetition: Hybrid,
    definition: Hybrid,
    /// The levels of the current page that have not been decoded.
    left: usize,
    /// Decoded repetition and definition levels, of which those in `buffered` have not been used.
    levels: (LevelBuffer, LevelBuffer),
    buffered: std::ops::Range<usize>,
    failed: bool,
}

impl LeafReader {
    #[inline]
    pub fn new(
        shape: Shape,
        pages: Pages,
        rows: u64,
        num_values: u64,
        budget: usize,
    ) -> LeafReader {
        let leaf = &pages.file().metadata().leaves[shape.leaf];
        let mut values = Values::new(leaf, &shape.ty);
        if shape.dictionary_is_ordered.is_some() {
            values.keep_dictionary();
        }
        LeafReader {
            max_definition: leaf.max_definition_level,
            max_repetition: leaf.max_repetition_level,
            budget,
            values_per_row: if leaf.max_repetition_level == 0 {
                1.0
            } else {
                1.05 * num_values as f64 / rows as f64
            },
            rows,
            row: 0,
            values,
            shape,
            pages,
            place: PagePlace::default(),
            repetition: Hybrid::default(),
            definition: Hybrid::default(),
            left: 0,
            levels: Default::default(),
            buffered: 0..0,
            failed: false,
        }
    }

    /// The bytes of the page and dictionary in memory.
    pub fn held(&self) -> usize {
        self.values.held()
    }

    /// Whether its pieces are the leaf alone, with no list or struct around it.
    pub fn is_bare(&self) -> bool {
        self.shape.layers.is_empty()
    }

    /// Whether the chunk's last row has been passed.
    pub fn is_at_end(&self) -> bool {
        self.row == self.rows
    }

    /// Whether every wanted row of `stripe` has been passed.
    pub fn has_finished(&self, stripe: &Stripe) -> bool {
        stripe.next_wanted(self.row).is_none()
    }

    /// Decodes the wanted rows of `stripe` that are left, or as many as the budget allows. With `as_indices`, rows
    /// that come from a dictionary are given as indices into it.
    pub fn next_piece(
        &mut self,
        stripe: &Stripe,
        as_indices: bool,
        scratch: &mut Scratch,
    ) -> Result<Piece> {
        let expected = (stripe.len() as f64 * self.values_per_row) as usize;
        let mut out = Output::new(
            &self.shape,
            expected.min(self.budget.min(64 << 20) / self.values.conversion.to),
        );
        if let Err(error) = self.read_rows(stripe, as_indices, &mut out, scratch) {
            self.failed = true;
            let error = if self.place.offset > 0 {
                self.place.blame(error)
            } else {
                error
            };
            return Err(
                error.in_column(self.pages.file().metadata().leaves()[self.shape.leaf].name())
            );
        }
        Ok(out.finish(
            &self.shape,
            is_sparse(stripe.len(), (stripe.rows.end - stripe.rows.start) as usize),
        ))
    }

    fn read_rows(
        &mut self,
        stripe: &Stripe,
        as_indices: bool,
        out: &mut Output,
        scratch: &mut Scratch,
    ) -> Result<()> {
        ensure!(
            !self.failed,
            Corrupt,
            "the column cannot be read past a fault"
        );
        let (mut empty, as_indices) = (
            true,
            as_indices || self.shape.dictionary_is_ordered.is_some(),
        );
        while let Some(row) = stripe
            .next_wanted(self.row)
            .filter(|_| empty || out.memory() < self.budget)
        {
            self.skip_to(row, scratch)?;
            if as_indices && self.has_levels(true)? {
                if empty {
                    out.dictionary = self
                        .values
                        .dictionary_column(&mut self.pages)?
                        .map(Box::new);
                } else if out.dictionary.is_some() && !self.values.encoding.is_dictionary() {
                    break;
                }
            }
            self.advance(
                stripe.rows.end - row,
                Some((stripe.pick(row), out)),
                scratch,
            )?;
            empty = false;
        }
        // The chunk's dictionary has the order of the categories, and those that no row uses.
        if let (Some(is_ordered), None) = (self.shape.dictionary_is_ordered, &out.dictionary)
            && (is_ordered || !out.has_values())
        {
            out.first_entries = self.values.any_entries(&mut self.pages)?.map(Box::new);
        }
        if self.is_at_end() {
            ensure!(
                !self.has_levels(false)?,
                Corrupt,
                "the column has more rows than its row group's {}",
                self.rows
            );
        }
        Ok(())
    }

    fn skip_to(&mut self, row: u64, scratch: &mut Scratch) -> Result<()> {
        if self.row < row
            && let Some(first) = self.pages.seek(self.row, row)
        {
            self.leave_page();
            self.row = first;
        }
        while self.row < row {
            // A flat page is as many rows as levels. But a page of prefixes may need the last value of the one before.
            let gap = row - self.row;
            let passable =
                |rows: usize, encoding| rows as u64 <= gap && encoding != Encoding::DeltaByteArray;
            let left = self.left + self.buffered.len();
            if self.max_repetition == 0 && left > 0 && passable(left, self.values.encoding) {
                self.row += left as u64;
                self.leave_page();
            } else if self.max_repetition == 0
                && left == 0
                && let Some(header) = self
                    .pages
                    .peek(true)?
                    .filter(|header| passable(header.count, header.encoding))
            {
                self.row += header.count as u64;
                self.pages.discard();
            } else {
                self.advance(gap, None, scratch)?;
            }
        }
        Ok(())
    }

    fn leave_page(&mut self) {
        (self.left, self.buffered) = (0, 0..0);
        self.values.leave_page();
    }

    /// Makes sure that the current page has a level left. Returns false at the chunk's end.
    #[inline]
    fn has_levels(&mut self, needed: bool) -> Result<bool> {
        while self.left == 0 && self.buffered.is_empty() {
            if !self.next_page(needed)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(never)]
    fn next_page(&mut self, needed: bool) -> Result<bool> {
        if !self.pages.may_have_more(needed) {
            return Ok(false);
        }
        // Letting go first lets the next page reuse this one's memory, which is still in the cache.
        if self.place.offset > 0 {
            (self.repetition, self.definition) = Default::default();
            self.values.finish_page();
        }
        let Some((Loaded { page, viewed }, place)) = self.pages.next(needed)? else {
            return Ok(false);
        };
        let encoding = page.encoding;
        (self.place, self.left) = (place, page.count);
        if let Some(rows) = self
            .pages
            .indexed_rows(place)
            .filter(|_| self.max_repetition == 0)
        {
            let count = self.left;
            ensure!(
                rows == count as u64,
                Corrupt,
                "the page has {count} rows, but the offset index says {rows}"
            );
        }
        let values;
        (self.repetition, self.definition, values) =
            page.into_parts(self.max_repetition, self.max_definition);
        self.values.start_page(encoding, values, self.left, viewed);
        Ok(true)
    }

    /// Passes at least one row and at most `rows`.
    fn advance(&mut self, rows: u64, target: Target<'_>, scratch: &mut Scratch) -> Result<()> {
        if !self.has_levels(true)? {
            return Err(error!(
                Corrupt,
                "the column ends after {} of its row group's {} rows", self.row, self.rows
            ));
        }
        let rows = usize::try_from(rows).unwrap_or(usize::MAX);
        let simple = self.shape.layers.is_empty() && self.max_definition <= 1;
        self.row += if simple {
            self.advance_flat(rows, target, scratch)?
        } else {
            self.advance_nested(rows, target, scratch)?
        } as u64;
        Ok(())
    }

    /// One step of a top-level column, whose definition levels are its validity.
    fn advance_flat(
        &mut self,
        rows: usize,
        mut target: Target<'_>,
        scratch: &mut Scratch,
    ) -> Result<usize> {
        let all_present = match self.max_definition {
            0 => self.left,
            _ => self.definition.peek_repeat()?.map_or(0, |(level, count)| {
                if level == 1 { count.min(self.left) } else { 0 }
            }),
        };
        if let Some((Pick::All, out)) = &mut target
            && out.leaf.len == 0
            && all_present >= rows
            && let Some(values) = self.values.share(rows)?
        {
            (out.shared, out.leaf.len, self.left) = (Some(values), rows, self.left - rows);
            return self.definition.skip(rows).map(|()| rows);
        }
        let len = rows
            .min(self.left)
            .min(self.values.affordable(self.budget)?);
        self.left -= len;
        let slots = target
            .as_ref()
            .and_then(|(pick, _)| Mask::of_rows(*pick, len));
        let out = target.map(|(_, out)| out);
        if all_present >= len {
            self.definition.skip(len)?;
            self.move_values(len, None, slots.as_ref(), out, scratch)?;
        } else {
            let mut present = Mask::zeros(len);
            self.definition.read_bits(len, &mut present.words)?;
            self.move_values(len, Some(&present), slots.as_ref(), out, scratch)?;
        }
        Ok(len)
    }

    /// Whole rows of a leaf inside lists or structs. A row ends only at the next row's first level, on whichever page.
    fn advance_nested(
        &mut self,
        rows: usize,
        mut target: Target<'_>,
        scratch: &mut Scratch,
    ) -> Result<usize> {
        let (mut rows, mut started, mut before) = (rows.min(STEP), 0, 0);
        let repeated = self.max_repetition > 0;
        while (repeated || started == 0) && self.has_levels(false)? {
            self.buffer_levels()?;
            let len = self
                .buffered
                .len()
                .min(self.values.affordable(self.budget)?);
            let mut step = self.buffered.start..self.buffered.start + len;
            let mut starts = self.levels.0.below(step.clone(), 1);
            let begun = starts.as_mut().map_or(len.min(rows - started), |starts| {
                starts.keep_ones(rows - started)
            });
            step.end = step.start + starts.as_ref().map_or(begun, |starts| starts.len);
            ensure!(
                started > 0
                    || starts
                        .as_ref()
                        .is_none_or(|starts| starts.words[0] & 1 == 1),
                Corrupt,
                "a row starts with a repetition level that is not 0"
            );
            if step.is_empty() {
                break;
            }
            self.buffered.start = step.end;
            let (repetition, definition) = &self.levels;
            let (present, last) = (
                definition.at_least(step.clone(), self.max_definition),
                definition.get(step.end - 1),
            );
            let mut slots = None;
            if let Some((pick, out)) = &mut target {
                let wanted = match &starts {
                    Some(starts) => Mask::of_levels(*pick, starts, started),
                    None => Mask::of_rows(pick.after(started), step.len()),
                };
                let levels = Levels {
                    repetition,
                    definition,
                    step: step.clone(),
                    starts: starts.as_ref(),
                    before,
                    wanted: wanted.as_ref(),
                };
                levels.build(
                    &self.shape.layers,
                    &mut out.layers,
                    &mut slots,
                    &mut scratch.valid,
                )?;
            }
            let out = target.as_mut().map(|(_, out)| &mut **out);
            self.move_values(step.len(), present.as_ref(), slots.as_ref(), out, scratch)?;
            (started, before) = (started + begun, last);
            if let Some(memory) = target
                .as_ref()
                .map(|(_, out)| out.memory())
                .filter(|&memory| memory >= self.budget)
            {
                self.pages
                    .file()
                    .check_decoded("a row's size in memory", memory as u64)?;
                rows = started;
            }
        }
        Ok(started)
    }

    fn buffer_levels(&mut self) -> Result<()> {
        if self.buffered.is_empty() {
            let len = self.left.min(STEP);
            self.levels
                .0
                .fill(&mut self.repetition, len, self.max_repetition)?;
            self.levels
                .1
                .fill(&mut self.definition, len, self.max_definition)?;
            (self.left, self.buffered) = (self.left - len, 0..len);
        }
        Ok(())
    }

    /// Moves the values of `len` levels. They are `present` at some levels, and have `slots` at some; `None` is all.
    fn move_values(
        &mut self,
        len: usize,
        present: Option<&Mask>,
        slots: Option<&Mask>,
        out: Option<&mut Output>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let count = present.map_or(len, Mask::count);
        let Some(out) = out else {
            return self.values.skip(count, &mut scratch.values);
        };
        let present = present.filter(|_| count < len);
        let slot_count = slots.map_or(len, Mask::count);
        let slots = slots.filter(|_| slot_count < len);
        let step = Step {
            count,
            keep: slots.and_then(|slots| slots.at(present, &mut scratch.keep)),
            slots: slot_count,
            valid: present.and_then(|present| present.at(slots, &mut scratch.valid)),
        };
        self.values
            .read(&step, &mut self.pages, &mut scratch.values, out)
    }
}
