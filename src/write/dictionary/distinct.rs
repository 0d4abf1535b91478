//! Tells values that hardly ever repeat, at a small part of the cost of building their dictionary.

use super::table::Seed;
use crate::bits;
use crate::buffer::cast;
use crate::column::views::{INLINE, resolve};
use crate::write::physical::Values;
use crate::write::scratch::Scratch;

/// How many neighbours are sampled together, so that short runs of one value show.
const GROUP: usize = 16;

/// Whether less than about one in `one_in` of `values` is a repeat.
///
/// Each value sets one bit of a table, by a hash of its length and its ends. A repeat always finds its bit set, and of
/// the others a known share does. Of many values, one group in every `stride` is enough: it keeps one in `stride²` of
/// the repeats.
pub(in crate::write) fn hardly_repeat(values: &Values<'_>, one_in: usize) -> bool {
    let count = values.len();
    let stride = (count / one_in / 64).isqrt().clamp(1, 8);
    let (sampled, group) = (count / stride, if stride == 1 { count.max(1) } else { GROUP });
    let len = sampled.saturating_mul(16).clamp(64, 1 << 26).next_power_of_two();
    let by_chance = (sampled as u64 * sampled as u64 / (2 * len as u64)) as usize;
    let mut table = Scratch::new();
    table.grow(len / 8).fill(0);
    let allowed = by_chance.min(sampled / 16) + sampled / stride / one_in;
    let mut seen = Seen { table: &mut table, shift: 64 - len.ilog2(), allowed };
    // The groups are picked by their places among all values, however those were batched.
    let (mut run, mut run_start) = (0, 0);
    (0..count.div_ceil(group * stride)).all(|cell| {
        let start = group * (cell * stride + (Seed::FIXED.hash(cell as u128) >> 56) as usize * stride / 256);
        let mut group = start.min(count)..count.min(start + group);
        match values {
            Values::Bits(_) => false,
            Values::Fixed(4, bytes) => cast::<u32>(bytes)[group].iter().all(|&value| seen.add(value.into())),
            Values::Fixed(8, bytes) => cast::<u64>(bytes)[group].iter().all(|&value| seen.add(value.into())),
            Values::Fixed(width, bytes) => group.all(|at| seen.add(ends(&bytes[at * width..][..*width]))),
            Values::Views(runs) => group.all(|at| {
                while at - run_start >= runs[run].0.len() {
                    (run, run_start) = (run + 1, run_start + runs[run].0.len());
                }
                let view = &runs[run].0[at - run_start];
                seen.add(if *view as u32 as usize <= INLINE { *view } else { ends(resolve(view, runs[run].1)) })
            }),
        }
    })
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
