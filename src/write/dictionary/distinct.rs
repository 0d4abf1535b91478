//! Tells values that hardly ever repeat, at a small part of the cost of building their dictionary.

use super::table::Seed;
use crate::bits;
use crate::buffer::cast;
use crate::column::views::{INLINE, resolve};
use crate::write::physical::Values;
use crate::write::scratch::Scratch;

/// Whether less than about one in `one_in` of `values` is a repeat.
///
/// Each value sets one bit of a table, by a hash of its length and its ends. A repeat always finds its bit set, and of
/// the others a known share does.
pub(in crate::write) fn hardly_repeat(values: &Values<'_>, one_in: usize) -> bool {
    let count = values.len();
    let len = count.saturating_mul(16).clamp(64, 1 << 26).next_power_of_two();
    let by_chance = (count as u64 * count as u64 / (2 * len as u64)) as usize;
    let mut table = Scratch::new();
    table.grow(len / 8).fill(0);
    let mut seen =
        Seen { table: &mut table, shift: 64 - len.ilog2(), allowed: by_chance.min(count / 16) + count / one_in };
    match values {
        Values::Bits(_) => false,
        Values::Fixed(4, bytes) => cast::<u32>(bytes).iter().all(|&value| seen.add(value.into())),
        Values::Fixed(8, bytes) => cast::<u64>(bytes).iter().all(|&value| seen.add(value.into())),
        Values::Fixed(width, bytes) => bytes.chunks_exact(*width).all(|value| seen.add(ends(value))),
        Values::Views(runs) => runs.iter().all(|(views, buffers)| {
            let key = |view: &u128| if *view as u32 as usize <= INLINE { *view } else { ends(resolve(view, buffers)) };
            views.iter().all(|view| seen.add(key(view)))
        }),
    }
}

struct Seen<'a> {
    table: &'a mut [u8],
    shift: u32,
    /// How many more values may find their bit set.
    allowed: usize,
}

impl Seen<'_> {
    /// Returns false once too many have.
    #[inline(always)]
    fn add(&mut self, key: u128) -> bool {
        let bit = (Seed::FIXED.hash(key) >> self.shift) as usize;
        let byte = &mut self.table[bit / 8];
        let left = self.allowed.checked_sub(usize::from(*byte >> (bit % 8) & 1));
        *byte |= 1 << (bit % 8);
        left.map(|left| self.allowed = left).is_some()
    }
}

#[inline(always)]
fn ends(value: &[u8]) -> u128 {
    let (first, last) = (bits::bytes_at(value, 0), bits::bytes_at(value, value.len().saturating_sub(8)));
    u128::from(first) << 64 | u128::from(last.wrapping_add(value.len() as u64))
}
