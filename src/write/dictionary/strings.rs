//! The dictionary of byte arrays, and of fixed widths that are no machine word.

use bytes::Bytes;

use super::Runs;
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
        Strings {
            table: Table::new(Vec::new(), values),
            page: Scratch::new(),
            starts: Vec::new(),
            prefixed,
        }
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
            let (stretch, out) = (
                &views[start..views.len().min(start + STRETCH)],
                &mut out[start..],
            );
            for &place in self
                .table
                .find_known(stretch, |view| view, out, &mut missed)
            {
                let (place, view) = (usize::from(place), &stretch[usize::from(place)]);
                if *view as u32 as usize > INLINE {
                    return self.index_long_views(
                        &views[start + place..],
                        buffers,
                        &mut out[place..],
                    );
                }
                out[place] = self.number(*view, resolve(view, buffers));
            }
        }
    }

    /// Takes each step for a whole stretch, with no branch on which values are long or known.
    #[inline(never)]
    fn index_long_views(&mut self, views: &[u128], buffers: &[Bytes], out: &mut [u32]) {
        let (mut keys, mut long, mut missed) = ([0; STRETCH], [0; STRETCH], [0; STRETCH]);
        for start in (0..views.len()).step_by(STRETCH) {
            let (stretch, out) = (
                &views[start..views.len().min(start + STRETCH)],
                &mut out[start..],
            );
            let (keys, mut count) = (&mut keys[..stretch.len()], 0);
            for (place, (&view, key)) in stretch.iter().zip(&mut *keys).enumerate() {
                (*key, long[count % STRETCH]) = (view, place as u8);
                count += usize::from(view as u32 as usize > INLINE);
            }
            let long = long[..count].iter().map(|&place| usize::from(place));
            let address = |place: usize| ((stretch[place] >> 64) as u64).rotate_left(32);
            if !long
                .clone()
                .map(address)
                .is_sorted_by(|before, after| before < after)
            {
                return self.index_shared_views(&views[start..], buffers, out);
            }
            let value = |place: usize| resolve(&stretch[place], buffers);
            long.clone()
                .for_each(|place| keys[place] = self.long_key(stretch[place], value(place)));
            let missed = self.table.find_known(keys, |key| key, out, &mut missed);
            missed
                .iter()
                .for_each(|&place| out[usize::from(place)] = u32::MAX);
            // Two long values may share a key. The new one must then get its number in its turn.
            let mut found = long.filter(|&place| out[place] != u32::MAX);
            if found.any(|place| self.entry(out[place] as usize) != value(place)) {
                self.index_shared_views(stretch, buffers, out);
                continue;
            }
            for place in missed.iter().map(|&place| usize::from(place)) {
                out[place] = self.number_of_key(keys[place], value(place));
            }
        }
    }

    /// Views that came from a dictionary repeat bit for bit, so remembering recent ones spares reading their bytes.
    #[inline(never)]
    fn index_shared_views(&mut self, views: &[u128], buffers: &[Bytes], out: &mut [u32]) {
        let len = (views.len() / 2).next_power_of_two().clamp(2, 4096);
        let (mut recent, mut numbers) = (vec![u128::MAX; len], vec![0; len]);
        let (seed, shift) = (self.table.seed, 64 - len.ilog2());
        let mut runs = Runs::default();
        for (views, out) in views.chunks(16).zip(out[..views.len()].chunks_mut(16)) {
            let is_run = runs.covers(views);
            for (view, out) in views[..if is_run { 1 } else { views.len() }]
                .iter()
                .zip(&mut *out)
            {
                let slot = (seed.hash(*view) >> shift) as usize;
                if recent[slot] != *view {
                    (recent[slot], numbers[slot]) =
                        (*view, self.number(*view, resolve(view, buffers)));
                }
                *out = numbers[slot];
            }
            match out[0] {
                number if is_run => out.fill(number),
                _ => runs.note(out),
            }
        }
    }

    pub fn index_fixed(&mut self, values: &[u8], width: usize, out: &mut [u32]) {
        values
            .chunks_exact(width)
            .zip(out)
            .for_each(|(value, out)| *out = self.number(view_of(value, 0, 0), value));
    }

    #[inline(always)]
    fn long_key(&self, view: u128, value: &[u8]) -> u128 {
        u128::from(view as u64)
            | u128::from(self.table.seed.hash_bytes(value) | u64::from(u32::MAX)) << 64
    }

    #[inline(always)]
    fn number(&mut self, view: u128, value: &[u8]) -> u32 {
        self.number_of_key(
            if value.len() <= INLINE {
                view
            } else {
                self.long_key(view, value)
            },
            value,
        )
    }

    #[inline(always)]
    fn number_of_key(&mut self, key: u128, value: &[u8]) -> u32 {
        let Strings {
            table,
            page,
            starts,
            prefixed,
        } = self;
        let short = value.len() <= INLINE;
        let number = table.number(key, |number| {
            short || page[starts[number]..][..value.len()] == *value
        });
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
