//! Turns a step of levels into validity and offsets, 64 levels at a time.
//!
//! Each question about a level is one comparison, so each answer is a mask: a layer has a slot at the levels that start
//! an element of the list around it, and is valid at those that reach its own definition level.

use std::ops::Range;

use super::output::Slots;
use super::projection::Layer;
use super::stripe::Pick;
use crate::bits::{self, low_bits, word_at};
use crate::buffer::Block;
use crate::encoding::STEP;
use crate::encoding::hybrid::{Hybrid, SPARE_WORDS};
use crate::{BitmapBuilder, Result};

/// One bit for each level of a step, with the spare words that decoding bits needs.
#[derive(Clone, Copy)]
pub(super) struct Mask {
    pub words: [u64; STEP / 64 + SPARE_WORDS],
    pub len: usize,
}

impl Mask {
    pub fn zeros(len: usize) -> Mask {
        Mask { words: [0; STEP / 64 + SPARE_WORDS], len }
    }

    #[inline(always)]
    fn from_fn(len: usize, mut word: impl FnMut(usize) -> u64) -> Mask {
        let mut mask = Mask::zeros(len);
        mask.words[..len.div_ceil(64)].iter_mut().enumerate().for_each(|(index, slot)| *slot = word(index));
        mask.words[len / 64] &= low_bits(len % 64);
        mask
    }

    pub fn at_least(levels: &[u8], floor: u8) -> Mask {
        let mut mask = Mask::zeros(levels.len());
        bits::at_least(levels, floor, &mut mask.words);
        mask
    }

    /// The levels at which a row starts.
    pub fn row_starts(repetition: &LevelBuffer, step: Range<usize>) -> Mask {
        let continues = repetition.at_least(step, 1);
        Mask::from_fn(continues.len, |index| !continues.words[index])
    }

    /// The next `len` rows of a pick, or `None` if all are wanted.
    pub fn of_rows(pick: Pick<'_>, len: usize) -> Option<Mask> {
        let Pick::Some(bytes, first) = pick else { return None };
        Some(Mask::from_fn(len, |index| word_at(bytes, first + 64 * index))).filter(|mask| mask.count() < len)
    }

    /// The levels of the wanted rows, given where rows start. Levels before the first start belong to the row before
    /// `rows`, the number of picked rows that have started already.
    pub fn of_levels(pick: Pick<'_>, starts: &Mask, mut rows: usize) -> Option<Mask> {
        let Pick::Some(bytes, first) = pick else { return None };
        Some(Mask::from_fn(starts.len, |index| {
            let before = if rows > 0 { word_at(bytes, first + rows - 1) & 1 } else { 0 };
            let (wanted, mut word) = (word_at(bytes, first + rows), [0]);
            rows += starts.words[index].count_ones() as usize;
            // Put a bit wherever the verdict changes, and let a running XOR fill in what lies between.
            bits::spread_bits(&[wanted ^ (wanted << 1 | before)], &starts.words[index..=index], &mut word);
            [1, 2, 4, 8, 16, 32].into_iter().fold(word[0], |word, shift| word ^ word << shift) ^ before.wrapping_neg()
        }))
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words[..self.len.div_ceil(64)]
    }

    pub fn count(&self) -> usize {
        bits::count_ones(self.words())
    }

    /// Cuts the mask just before its set bit number `count`, if it has that many.
    pub fn keep_ones(&mut self, mut count: usize) {
        if self.count() <= count {
            return;
        }
        for index in 0..self.len.div_ceil(64) {
            let ones = self.words[index].count_ones() as usize;
            if let Some(place) = (count < ones).then(|| bits::ones(self.words[index]).nth(count)).flatten() {
                *self = Mask::from_fn(64 * index + place, |index| self.words[index]);
                return;
            }
            count -= ones;
        }
    }

    /// The bits at the places that are set in `places`, or `None` if they are all set.
    pub fn at<'a>(&'a self, places: Option<&Mask>, scratch: &'a mut BitmapBuilder) -> Option<&'a [u64]> {
        let Some(places) = places else { return (self.count() < self.len).then(|| self.words()) };
        if self.words().iter().zip(places.words()).fold(0, |missing, (own, place)| missing | place & !own) == 0 {
            return None;
        }
        scratch.truncate(0);
        bits::select_bits(self.words(), places.words(), scratch);
        Some(scratch.words())
    }
}

/// Up to a step of decoded levels of one kind, in the cheapest form that holds them.
#[derive(Default)]
pub(super) struct LevelBuffer {
    /// The level of them all, if they are one run.
    constant: Option<u8>,
    /// Otherwise a bit each if the maximum is 1, or a byte each.
    data: Block,
    max: u8,
}

impl LevelBuffer {
    pub fn fill(&mut self, runs: &mut Hybrid, len: usize, max: u8) -> Result<()> {
        let repeat = runs.peek_repeat()?.filter(|&(level, count)| count >= len && level <= max.into());
        (self.constant, self.max) = (repeat.map(|(level, _)| level as u8), max);
        self.data.truncate(0);
        match self.constant {
            Some(_) => runs.skip(len),
            None if max == 1 => {
                runs.read_bits(len, bytemuck::cast_slice_mut(self.data.grow(8 * (len / 64 + SPARE_WORDS))))
            }
            None => runs.read_levels(len, max, self.data.grow(len + 32)),
        }
    }

    pub fn get(&self, index: usize) -> u8 {
        self.constant
            .unwrap_or_else(|| if self.max == 1 { self.data[index / 8] >> (index % 8) & 1 } else { self.data[index] })
    }

    /// Which of the levels in `step` reach `floor`.
    pub fn at_least(&self, step: Range<usize>, floor: u8) -> Mask {
        match self.constant.or((floor == 0 || floor > self.max).then_some(0)) {
            Some(level) if level < floor => Mask::zeros(step.len()),
            Some(_) => Mask::from_fn(step.len(), |_| u64::MAX),
            None if self.max == 1 => Mask::from_fn(step.len(), |index| word_at(&self.data, step.start + 64 * index)),
            None => Mask::at_least(&self.data[step], floor),
        }
    }
}

/// The levels of one step.
pub(super) struct Levels<'a> {
    pub repetition: &'a LevelBuffer,
    pub definition: &'a LevelBuffer,
    /// Where the step lies in those.
    pub step: Range<usize>,
    /// The levels at which a row starts, if the leaf is in a list.
    pub starts: Option<&'a Mask>,
    /// The definition level before the first.
    pub before: u8,
    /// The levels of the wanted rows, unless all are wanted.
    pub wanted: Option<Mask>,
}

impl Levels<'_> {
    /// Adds the step to each layer. Returns the levels at which the leaf has a slot, unless it has one at all of them.
    pub fn build(&self, layers: &[Layer], out: &mut [Slots], scratch: &mut BitmapBuilder) -> Result<Option<Mask>> {
        let (len, reaching) = (self.step.len(), |floor| self.definition.at_least(self.step.clone(), floor));
        let wanted = |index: usize| self.wanted.as_ref().map_or(u64::MAX, |wanted| wanted.words[index]);
        let (mut slots, mut continuing) = (self.wanted, Mask::zeros(len));
        if let Some(starts) = self.starts {
            continuing = Mask::from_fn(len, |index| !starts.words[index]);
            slots = Some(Mask::from_fn(len, |index| starts.words[index] & wanted(index)));
        }
        // The repetition and definition level of the elements of the innermost list so far.
        let (mut depth, mut floor) = (0, 0);
        for (layer, out) in layers.iter().zip(out) {
            let count = slots.as_ref().map_or(len, Mask::count);
            if layer.defined > floor {
                out.add(count, reaching(layer.defined).at(slots.as_ref(), scratch));
            } else {
                out.add(count, None);
            }
            if let (true, Some(lists)) = (layer.is_list(), &slots) {
                (depth, floor) = (depth + 1, layer.defined + 1);
                let filled = reaching(floor);
                check_continuations(&continuing, &filled, self.before >= floor)?;
                let deeper = |level| self.repetition.at_least(self.step.clone(), level);
                continuing = u8::checked_add(depth, 1).map_or_else(|| Mask::zeros(len), deeper);
                let items = Mask::from_fn(len, |index| filled.words[index] & !continuing.words[index] & wanted(index));
                add_offsets(lists, &items, count, out);
                slots = Some(items);
            }
        }
        Ok(slots.filter(|slots| slots.count() < len))
    }
}

/// A level can add to a list only if both it and the level before it lie inside that list.
fn check_continuations(continuing: &Mask, filled: &Mask, filled_before: bool) -> Result<()> {
    let (mut carry, mut stray) = (u64::from(filled_before), 0);
    for (continuing, filled) in continuing.words().iter().zip(filled.words()) {
        stray |= continuing & !(filled & (filled << 1 | carry));
        carry = filled >> 63;
    }
    ensure!(stray == 0, Corrupt, "a repetition level continues a list that is null or empty");
    Ok(())
}

/// Adds the start of each of the `count` lists: the number of items before its level.
fn add_offsets(lists: &Mask, items: &Mask, count: usize, out: &mut Slots) {
    let mut total = out.items;
    let mut offsets = bytemuck::cast_slice_mut::<_, u64>(out.data.grow(8 * count)).iter_mut();
    bits::vectorized(
        #[inline(always)]
        || {
            for (&lists, &items) in lists.words().iter().zip(items.words()) {
                for (place, offset) in bits::ones(lists).zip(&mut offsets) {
                    *offset = total + u64::from((items & ((1 << place) - 1)).count_ones());
                }
                total += u64::from(items.count_ones());
            }
        },
    );
    out.items = total;
}
