//! The dictionary of byte arrays, and of fixed widths that are no machine word.

use bytes::Bytes;

use super::table::{STRETCH, Table};
use crate::column::views::{INLINE, resolve, view_of};
use crate::write::scratch::Scratch;

pub(super) struct Strings {
    /// A short value's key is its view. A long one's has its hash for an offset, and a buffer that no view has.
    table: Table<u128>,
    /// The entries, PLAIN-encoded.
    pub page: Scratch,
    /// Where in the page each entry's bytes start.
    starts: Vec<usize>,
    prefixed: bool,
}

impl Strings {
    /// A dictionary that is about to be asked for `values`, and whose page has a length before each if `prefixed`.
    pub fn new(values: usize, prefixed: bool) -> Strings {
        Strings { table: Table::new(Vec::new(), values), page: Scratch::new(), starts: Vec::new(), prefixed }
    }

    pub fn keys(&self) -> &[u128] {
        &self.table.keys
    }

    #[inline]
    pub fn entry(&self, number: usize) -> &[u8] {
        &self.page[self.starts[number]..][..self.table.keys[number] as u32 as usize]
    }

    pub fn index_views(&mut self, views: &[u128], buffers: &[Bytes], out: &mut [u32]) {
        let mut missed = [0; STRETCH];
        for start in (0..views.len()).step_by(STRETCH) {
            let (stretch, out) = (&views[start..views.len().min(start + STRETCH)], &mut out[start..]);
            for &place in self.table.find_known(stretch, |view| view, out, &mut missed) {
                let (place, view) = (usize::from(place), &stretch[usize::from(place)]);
                if *view as u32 as usize > INLINE {
                    return self.index_long_views(&views[start + place..], buffers, &mut out[place..]);
                }
                out[place] = self.number(*view, resolve(view, buffers));
            }
        }
    }

    /// Views that came from a dictionary repeat bit for bit, so remembering recent ones spares reading their bytes.
    #[inline(never)]
    fn index_long_views(&mut self, views: &[u128], buffers: &[Bytes], out: &mut [u32]) {
        let len = (views.len() / 2).next_power_of_two().clamp(2, 4096);
        let (mut recent, mut numbers) = (vec![u128::MAX; len], vec![0; len]);
        let (seed, shift) = (self.table.seed, 64 - len.ilog2());
        for (view, out) in views.iter().zip(out) {
            let slot = (seed.hash(*view) >> shift) as usize;
            if recent[slot] != *view {
                (recent[slot], numbers[slot]) = (*view, self.number(*view, resolve(view, buffers)));
            }
            *out = numbers[slot];
        }
    }

    pub fn index_fixed(&mut self, values: &[u8], width: usize, out: &mut [u32]) {
        values.chunks_exact(width).zip(out).for_each(|(value, out)| *out = self.number(view_of(value, 0, 0), value));
    }

    #[inline(always)]
    fn number(&mut self, view: u128, value: &[u8]) -> u32 {
        let Strings { table, page, starts, prefixed } = self;
        let short = value.len() <= INLINE;
        let long = |hash: u64| u128::from(view as u64) | u128::from(hash | u64::from(u32::MAX)) << 64;
        let key = if short { view } else { long(table.seed.hash_bytes(value)) };
        let number = table.number(key, |number| short || page[starts[number]..][..value.len()] == *value);
        if number as usize == starts.len() {
            if *prefixed {
                page.extend(&(value.len() as u32).to_le_bytes());
            }
            starts.push(page.len());
            page.extend(value);
        }
        number
    }
}
