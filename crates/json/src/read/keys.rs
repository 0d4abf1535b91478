//! Steps through the keys of objects, expecting each in the order and spelling that it had last time.
//!
//! The rows of a file mostly repeat their keys, so one comparison passes over the comma, the key and the colon.

use std::collections::HashMap;

use lath::Result;
use wide::u8x16;

use crate::cursor::Cursor;
use crate::text::specials;

/// The keys that the objects at one place have had, each with a `T`.
pub struct Keys<T> {
    entries: Vec<T>,
    positions: HashMap<Box<str>, usize>,
    /// What came next last time: after the start of the object, then after the value of each entry.
    steps: Vec<Step>,
    /// Steps by a hash of their text, for keys that come and go or change places. A collision costs only a parse.
    recent: Vec<Step>,
    /// How often a known key had to be parsed. `recent` grows with this, so its memory is in proportion to the text.
    misses: usize,
}

/// The text up to the next value, or to the end of the object.
#[derive(Clone, Copy, Default)]
struct Step {
    padded: [u8x16; 4],
    /// 0 if there is no text yet, or too much.
    len: usize,
    entry: Option<usize>,
}

impl Step {
    fn new(text: &[u8], entry: Option<usize>) -> Step {
        let mut padded = [[0; 16]; 4];
        let Some(start) = padded.as_flattened_mut().get_mut(..text.len()) else {
            return Step::default();
        };
        start.copy_from_slice(text);
        Step {
            padded: padded.map(u8x16::from),
            len: text.len(),
            entry,
        }
    }

    #[inline(always)]
    fn starts(&self, text: &[u8]) -> bool {
        let Some(text) = text.first_chunk::<64>() else {
            return false;
        };
        let same = |part: usize| {
            self.padded[part]
                .simd_eq(u8x16::from(text.as_chunks::<16>().0[part]))
                .to_bitmask()
        };
        let matched = |part: usize| (same(part) | same(part + 1) << 16).trailing_ones() as usize;
        match self.len {
            0 => false,
            1..=32 => matched(0) >= self.len,
            _ => matched(0) + matched(2) >= self.len && matched(0) == 32,
        }
    }
}

/// A hash of the text before the second quote, which ends the key, or of a `}` alone.
fn hash(text: &[u8; 32]) -> usize {
    let halves = text.as_chunks::<16>().0;
    let quotes = specials(&halves[0]) | specials(&halves[1]) << 16;
    let len = if text[0] == b'}' {
        1
    } else {
        (quotes & quotes.wrapping_sub(1)).trailing_zeros() as usize
    };
    let word = |at: usize| {
        text[at..]
            .first_chunk()
            .map_or(0, |&word| u64::from_le_bytes(word))
    };
    let (head, tail) = (
        word(0).unbounded_shl(8 * 8usize.saturating_sub(len) as u32),
        word(len.saturating_sub(8)),
    );
    let mixed = head.rotate_left(29) ^ if len > 8 { tail } else { 0 };
    let product = u128::from(mixed) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 64) ^ (product >> 32)) as usize
}

impl<T> Default for Keys<T> {
    fn default() -> Keys<T> {
        Keys {
            entries: Vec::new(),
            positions: HashMap::new(),
            steps: Vec::new(),
            recent: Vec::new(),
            misses: 0,
        }
    }
}

impl<T> Keys<T> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn into_entries(self) -> Vec<T> {
        self.entries
    }

    /// Moves to the next value and returns its key's entry, or moves past the end of the object. `step` starts at 0,
    /// with the cursor on the `{`. `make` is called for a key that has not been seen.
    #[inline(always)]
    pub fn next(
        &mut self,
        cursor: &mut Cursor<'_>,
        step: &mut usize,
        mut make: impl FnMut(&str, &Cursor<'_>) -> Result<T>,
    ) -> Result<Option<&mut T>> {
        let entry = match self.steps.get(*step) {
            Some(expected) if expected.starts(cursor.rest()) => {
                cursor.at += expected.len;
                expected.entry
            }
            _ => self.recall(cursor, *step, &mut make)?,
        };
        Ok(entry.map(|entry| {
            *step = entry + 1;
            &mut self.entries[entry]
        }))
    }

    /// Takes a step that was not the expected one.
    #[inline(never)]
    fn recall(
        &mut self,
        cursor: &mut Cursor<'_>,
        step: usize,
        make: &mut dyn FnMut(&str, &Cursor<'_>) -> Result<T>,
    ) -> Result<Option<usize>> {
        // The steps that open an object have the odd slots, so that one is never taken after a value.
        let key = cursor.rest().first_chunk().map_or(0, hash) << 1 | usize::from(step == 0);
        let slot = |recent: &[Step]| key & recent.len().wrapping_sub(1);
        if let Some(seen) = self
            .recent
            .get(slot(&self.recent))
            .filter(|seen| seen.starts(cursor.rest()))
        {
            cursor.at += seen.len;
            self.steps[step] = *seen;
            return Ok(seen.entry);
        }
        let known = self.entries.len();
        let entry = self.parse(cursor, step, make)?;
        self.misses += usize::from(entry.is_some_and(|entry| entry < known));
        let wanted = self.misses.min(16 * known).min(4096);
        if self.recent.len() < wanted {
            self.recent = vec![Step::default(); wanted.max(2).next_power_of_two()];
        }
        let slot = slot(&self.recent);
        self.recent
            .get_mut(slot)
            .into_iter()
            .for_each(|seen| *seen = self.steps[step]);
        Ok(entry)
    }

    fn parse(
        &mut self,
        cursor: &mut Cursor<'_>,
        step: usize,
        make: &mut dyn FnMut(&str, &Cursor<'_>) -> Result<T>,
    ) -> Result<Option<usize>> {
        let start = cursor.at;
        let entry = match cursor.key(step == 0, |name| {
            self.positions.get(name).copied().ok_or_else(|| name.into())
        })? {
            Some(Err::<_, Box<str>>(name)) => {
                self.entries.push(make(&name, cursor)?);
                self.positions.insert(name, self.entries.len() - 1);
                Some(self.entries.len() - 1)
            }
            known => known.and_then(Result::ok),
        };
        if entry.is_some() {
            cursor.peek();
        }
        self.steps
            .resize_with(self.entries.len() + 1, Step::default);
        self.steps[step] = Step::new(cursor.since(start).as_bytes(), entry);
        Ok(entry)
    }
}
