//! Steps through the keys of objects, expecting each in the order and spelling that it had last time.
//!
//! The rows of a file mostly repeat their keys, so one comparison passes over the comma, the key and the colon.

use std::collections::HashMap;

use lath::Result;
use wide::u8x16;

use crate::cursor::Cursor;

/// The keys that the objects at one place have had, each with a `T`.
pub struct Keys<T> {
    entries: Vec<T>,
    positions: HashMap<Box<str>, usize>,
    /// What came next last time: after the start of the object, then after the value of each entry.
    steps: Vec<Step>,
}

#[derive(Default)]
struct Step {
    /// The text up to the next value, or to the end of the object.
    text: Vec<u8>,
    /// Its start again, padded, and a mask of the bytes that count. The mask is 0 for none or for more than 32.
    short: ([u8x16; 2], u32),
    entry: Option<usize>,
}

impl Step {
    #[inline(always)]
    fn starts(&self, text: &[u8]) -> bool {
        match (text.first_chunk::<32>(), self.short) {
            (Some(text), ([low, high], mask @ 1..)) => {
                let same =
                    |half: usize, ours: u8x16| ours.simd_eq(u8x16::from(text.as_chunks::<16>().0[half])).to_bitmask();
                !(same(0, low) | same(1, high) << 16) & mask == 0
            }
            _ => !self.text.is_empty() && text.starts_with(&self.text),
        }
    }

    fn learn(&mut self, text: &[u8], entry: Option<usize>) {
        text.clone_into(&mut self.text);
        self.entry = entry;
        let mut padded = [[0; 16]; 2];
        let mask = padded.as_flattened_mut().get_mut(..text.len()).map_or(0, |start| {
            start.copy_from_slice(text);
            ((1u64 << text.len()) - 1) as u32
        });
        self.short = (padded.map(u8x16::from), mask);
    }
}

impl<T> Default for Keys<T> {
    fn default() -> Keys<T> {
        Keys { entries: Vec::new(), positions: HashMap::new(), steps: Vec::new() }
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
                cursor.at += expected.text.len();
                expected.entry
            }
            _ => self.parse(cursor, *step, &mut make)?,
        };
        Ok(entry.map(|entry| {
            *step = entry + 1;
            &mut self.entries[entry]
        }))
    }

    #[inline(never)]
    fn parse(
        &mut self,
        cursor: &mut Cursor<'_>,
        step: usize,
        make: &mut dyn FnMut(&str, &Cursor<'_>) -> Result<T>,
    ) -> Result<Option<usize>> {
        let start = cursor.at;
        let entry = match cursor.key(step == 0, |name| self.positions.get(name).copied().ok_or_else(|| name.into()))? {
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
        self.steps.resize_with(self.entries.len() + 1, Step::default);
        self.steps[step].learn(cursor.since(start).as_bytes(), entry);
        Ok(entry)
    }
}
