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

/// One bit for each level of a step, with the spare words that decoding bits needs. Where a mask is optional, `None`
/// has every bit set, which is the usual case and costs nothing.
#[derive(Clone, Copy)]
pub(super) struct Mask {
    pub words: [u64; STEP / 64 + SPARE_WORDS],
    pub len: usize,
}

impl Mask {
    pub fn zeros(len: usize) -> Mask {
        Mask {
            words: [0; STEP / 64 + SPARE_WORDS],
            len,
        }
    }

    #[inline(always)]
    fn from_fn(len: usize, mut word: impl FnMut(usize) -> u64) -> Mask {
        let mut mask = Mask::zeros(len);
        mask.words[..len.div_ceil(64)]
            .iter_mut()
            .enumerate()
            .for_each(|(index, slot)| *slot = word(index));
        mask.words[len / 64] &= low_bits(len % 64);
        mask
    }

    pub fn at_least(levels: &[u8], floor: u8) -> Mask {
        let mut mask = Mask::zeros(levels.len());
        bits::at_least(levels, floor, &mut mask.words);
        mask
    }

    /// The `len` bits of `bytes` from bit `first`, each flipped if `flip` is all ones.
    fn from_bits(bytes: &[u8], first: usize, len: usize, flip: u64) -> Mask {
        let Some(words) = bytes[first / 8..].as_chunks().0.get(..=len.div_ceil(64)) else {
            return Mask::from_fn(len, |index| word_at(bytes, first + 64 * index) ^ flip);
        };
        let word = |index: usize| u64::from_le_bytes(words[index]);
        Mask::from_fn(len, |index| {
            (word(index) >> (first % 8) | word(index + 1) << 1 << (63 - first % 8)) ^ flip
        })
    }

    /// The next `len` rows of a pick.
    pub fn of_rows(pick: Pick<'_>, len: usize) -> Option<Mask> {
        let Pick::Some(bytes, first) = pick else {
            return None;
        };
        Some(Mask::from_bits(bytes, first, len, 0))
    }

    /// Clears the bits of `mask` that `other` lacks.
    fn narrow(mask: &mut Option<Mask>, other: Option<&Mask>) {
        match (mask, other) {
            (Some(mask), Some(other)) => mask
                .words
                .iter_mut()
                .zip(&other.words)
                .for_each(|(own, other)| *own &= other),
            (mask, Some(other)) => *mask = Some(*other),
            (_, None) => {}
        }
    }

    /// The levels of the wanted rows, given where rows start. Levels before the first start belong to the row before
    /// `rows`, the number of picked rows that have started already.
    pub fn of_levels(pick: Pick<'_>, starts: &Mask, mut rows: usize) -> Option<Mask> {
        let Pick::Some(bytes, first) = pick else {
            return None;
        };
        Some(Mask::from_fn(starts.len, |index| {
            let before = if rows > 0 {
                word_at(bytes, first + rows - 1) & 1
            } else {
                0
            };
            let (wanted, mut word) = (word_at(bytes, first + rows), [0]);
            rows += starts.words[index].count_ones() as usize;
            // Put a bit wherever the verdict changes, and let a running XOR fill in what lies between.
            bits::spread_bits(
                &[wanted ^ (wanted << 1 | before)],
                &starts.words[index..=index],
                &mut word,
            );
            [1, 2, 4, 8, 16, 32]
                .into_iter()
                .fold(word[0], |word, shift| word ^ word << shift)
                ^ before.wrapping_neg()
        }))
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words[..self.len.div_ceil(64)]
    }

    pub fn count(&self) -> usize {
        bits::count_ones(self.words())
    }

    fn is_full(&self) -> bool {
        self.words[..self.len / 64]
            .iter()
            .all(|&word| word == u64::MAX)
            && self.words[self.len / 64] == low_bits(self.len % 64)
    }

    /// Cuts the mask just before its set bit number `count`, if it has that many. Returns the set bits left.
    pub fn keep_ones(&mut self, most: usize) -> usize {
        let (all, mut count) = (self.count(), most);
        if all <= most {
            return all;
        }
        for index in 0..self.len.div_ceil(64) {
            let ones = self.words[index].count_ones() as usize;
            if let Some(place) = (count < ones)
                .then(|| bits::ones(self.words[index]).nth(count))
                .flatten()
            {
                *self = Mask::from_fn(64 * index + place, |index| self.words[index]);
                break;
            }
            count -= ones;
        }
        most
    }

    /// The bits at the places that are set in `places`, or `None` if they are all set.
    pub fn at<'a>(
        &'a self,
        places: Option<&Mask>,
        scratch: &'a mut BitmapBuilder,
    ) -> Option<&'a [u64]> {
        let Some(places) = places else {
            return (!self.is_full()).then(|| self.words());
        };
        if self
            .words()
            .iter()
            .zip(places.words())
            .fold(0, |missing, (own, place)| missing | place & !own)
            == 0
        {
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
        let repeat = runs
            .peek_repeat()?
            .filter(|&(level, count)| count >= len && level <= max.into());
        (self.constant, self.max) = (repeat.map(|(level, _)| level as u8), max);
        self.data.truncate(0);
        match self.constant {
            Some(_) => runs.skip(len),
            None if max == 1 => runs.read_bits(
                len,
                bytemuck::cast_slice_mut(self.data.grow(8 * (len / 64 + SPARE_WORDS))),
            ),
            None => runs.read_levels(len, max, self.data.grow(len + bits::BLOCK)),
        }
    }

    pub fn get(&self, index: usize) -> u8 {
        self.constant.unwrap_or_else(|| {
            if self.max == 1 {
                self.data[index / 8] >> (index % 8) & 1
            } else {
                self.data[index]
            }
        })
    }

    /// Which of the levels in `step` reach `floor`.
    #[inline]
    pub fn at_least(&self, step: Range<usize>, floor: u8) -> Option<Mask> {
        (self.constant.unwrap_or(0) < floor).then(|| self.compare(step, floor, 0))
    }

    /// Which of them do not.
    #[inline]
    pub fn below(&self, step: Range<usize>, floor: usize) -> Option<Mask> {
        (floor <= self.constant.unwrap_or(self.max).into())
            .then(|| self.compare(step, floor as u8, u64::MAX))
    }

    fn compare(&self, step: Range<usize>, floor: u8, flip: u64) -> Mask {
        match self.constant {
            Some(level) => Mask::from_fn(step.len(), |_| {
                u64::from(level >= floor).wrapping_neg() ^ flip
            }),
            None if self.max == 1 => Mask::from_bits(&self.data, step.start, step.len(), flip),
            None if flip == 0 => Mask::at_least(&self.data[step], floor),
            None => Mask::from_bits(
                bytemuck::cast_slice(&self.compare(step.clone(), floor, 0).words),
                0,
                step.len(),
                flip,
            ),
        }
    }
}

/// The levels of one step.
pub(super) struct Levels<'a> {
    pub repetition: &'a LevelBuffer,
    pub definition: &'a LevelBuffer,
    /// Where the step lies in those.
    pub step: Range<usize>,
    /// The levels at which a row starts.
    pub starts: Option<&'a Mask>,
    /// The definition level before the first.
    pub before: u8,
    /// The levels of the wanted rows, unless all are wanted.
    pub wanted: Option<&'a Mask>,
}

impl Levels<'_> {
    /// Adds the step to each layer. `slots` starts as `None`, and becomes the levels at which the leaf has a slot.
    pub fn build(
        &self,
        layers: &[Layer],
        out: &mut [Slots],
        slots: &mut Option<Mask>,
        scratch: &mut BitmapBuilder,
    ) -> Result<()> {
        let (len, reaching) = (self.step.len(), |floor| {
            self.definition.at_least(self.step.clone(), floor)
        });
        // The levels at which an element of the innermost list so far starts, and that list's repetition and definition.
        let (mut elements, mut depth, mut floor) = (None, 0, 0);
        Mask::narrow(slots, self.starts);
        Mask::narrow(slots, self.wanted);
        for (layer, out) in layers.iter().zip(out) {
            let count = slots.as_ref().map_or(len, Mask::count);
            let defined = if layer.defined > floor {
                reaching(layer.defined)
            } else {
                None
            };
            out.add(
                count,
                defined
                    .as_ref()
                    .and_then(|defined| defined.at(slots.as_ref(), scratch)),
            );
            if layer.is_list() {
                floor = layer.defined + 1;
                let (starts, mut items) = (
                    if depth == 0 {
                        self.starts
                    } else {
                        elements.as_ref()
                    },
                    reaching(floor),
                );
                check_continuations(starts, items.as_ref(), self.before >= floor)?;
                depth += 1;
                elements = self.repetition.below(self.step.clone(), depth + 1);
                Mask::narrow(&mut items, elements.as_ref());
                Mask::narrow(&mut items, self.wanted);
                add_offsets(slots.as_ref(), items.as_ref(), len, count, out);
                *slots = None;
                Mask::narrow(slots, items.as_ref());
            }
        }
        Ok(())
    }
}

/// A level that `starts` no list adds to one, so both it and the level before it must lie inside that list.
fn check_continuations(
    starts: Option<&Mask>,
    filled: Option<&Mask>,
    filled_before: bool,
) -> Result<()> {
    let Some(starts) = starts else { return Ok(()) };
    let mut sound = filled_before || starts.words[0] & 1 == 1;
    if let Some(filled) = filled {
        let before = |index: usize| {
            filled.words[index] << 1
                | index
                    .checked_sub(1)
                    .map_or(1, |last| filled.words[last] >> 63)
        };
        sound &= Mask::from_fn(starts.len, |index| {
            starts.words[index] | filled.words[index] & before(index)
        })
        .is_full();
    }
    ensure!(
        sound,
        Corrupt,
        "a repetition level continues a list that is null or empty"
    );
    Ok(())
}

/// Adds the start of each of the `count` lists among `len` levels: the number of items before its level.
fn add_offsets(
    lists: Option<&Mask>,
    items: Option<&Mask>,
    len: usize,
    count: usize,
    out: &mut Slots,
) {
    let all;
    let (lists, items) = match lists.zip(items) {
        Some(both) => both,
        None => {
            all = Mask::from_fn(len, |_| u64::MAX);
            (lists.unwrap_or(&all), items.unwrap_or(&all))
        }
    };
    let room = bytemuck::cast_slice_mut(out.data.spare(8 * (count + bits::BLOCK)));
    out.items = bits::ranks(lists.words(), items.words(), out.items, room);
    out.data.grow(8 * count);
}
