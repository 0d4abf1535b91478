//! Tells values that hardly ever repeat, at a small part of the cost of building their dictionary.

use super::table::Seed;
use crate::bits;
use crate::buffer::cast;
use crate::column::views::{INLINE, resolve};
use crate::write::physical::Values;
use crate::write::scratch::Scratch;

/// How many neighbours are sampled together, so that short runs of one value show.
const GROUP: usize = 16;
/// How many values are hashed together.
const BATCH: usize = 8 * GROUP;

/// Whether less than about one in `one_in` of `values` is a repeat.
///
/// Each value sets one bit of a table, by a hash of its length and its ends. A repeat always finds its bit set, and of
/// the others a known share does. Of many values, one group in every `stride` is enough: it keeps one in `stride²` of
/// the repeats.
pub(in crate::write) fn hardly_repeat(values: &Values<'_>, one_in: usize) -> bool {
    let count = values.len();
    let stride = (count / one_in / 64).isqrt().clamp(1, 8);
    let sampled = count / stride;
    let len = sampled
        .saturating_mul(16)
        .clamp(64, 1 << 26)
        .next_power_of_two();
    let by_chance = (sampled as u64 * sampled as u64 / (2 * len as u64)) as usize;
    let mut table = Scratch::new();
    let table: &mut [u32] = bytemuck::cast_slice_mut(table.grow(len / 8));
    table.fill(0);
    let allowed = by_chance.min(sampled / 16) + sampled / stride / one_in;
    let (mut sampler, mut seen) = (
        Sampler {
            values,
            run: 0,
            run_start: 0,
        },
        0,
    );
    let mut keys = [0; BATCH];
    // The groups are picked by their places among all values, however those were batched.
    let start = |cell: usize| {
        GROUP * (cell * stride + (Seed::FIXED.hash(cell as u128) >> 56) as usize * stride / 256)
    };
    let mut starts = (0..count.div_ceil(GROUP * stride))
        .map(start)
        .filter(|&start| start < count);
    while seen <= allowed {
        let mut filled = 0;
        for start in starts.by_ref().take(BATCH / GROUP) {
            let len = GROUP.min(count - start);
            sampler.keys(start, &mut keys[filled..][..len]);
            filled += len;
        }
        if filled == 0 {
            return true;
        }
        seen += mark(&mut keys[..filled], table);
    }
    false
}

/// Sets a bit of `table` for each of `keys`, and returns how many found theirs set.
fn mark(keys: &mut [u32], table: &mut [u32]) -> usize {
    let shift = 32 - (32 * table.len()).ilog2();
    bits::vectorized(
        #[inline(always)]
        move || {
            for key in &mut *keys {
                let mixed = (*key ^ *key >> 16).wrapping_mul(0x7f4a_7c15);
                *key = (mixed ^ mixed >> 15).wrapping_mul(0x9e37_79b9) >> shift;
            }
            let was_set = |&bit: &u32| {
                let word = &mut table[bit as usize / 32];
                (std::mem::replace(word, *word | 1 << (bit % 32)) >> (bit % 32) & 1) as usize
            };
            keys.iter().map(was_set).sum()
        },
    )
}

/// Reads values at ascending places.
struct Sampler<'a> {
    values: &'a Values<'a>,
    /// The run of views that the last place was in, and the place of its first.
    run: usize,
    run_start: usize,
}

impl Sampler<'_> {
    /// Fills `out` with a key for each value from `start` on. Equal values have equal keys.
    #[inline(always)]
    fn keys(&mut self, start: usize, out: &mut [u32]) {
        let (places, key) = (start..start + out.len(), |wide: u128| {
            (Seed::FIXED.hash(wide) >> 32) as u32
        });
        match self.values {
            Values::Bits(_) => out.fill(0),
            Values::Fixed(4, bytes) => out.copy_from_slice(&cast(bytes)[places]),
            Values::Fixed(8, bytes) => {
                let key = |value: u64| {
                    ((value ^ value >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
                };
                cast::<u64>(bytes)[places]
                    .iter()
                    .zip(out)
                    .for_each(|(&value, out)| *out = key(value));
            }
            Values::Fixed(width, bytes) => {
                places
                    .zip(out)
                    .for_each(|(at, out)| *out = key(ends(&bytes[at * width..][..*width])));
            }
            Values::Views(runs) => {
                for (at, out) in places.zip(out) {
                    while at - self.run_start >= runs[self.run].0.len() {
                        (self.run, self.run_start) =
                            (self.run + 1, self.run_start + runs[self.run].0.len());
                    }
                    let (view, buffers) =
                        (&runs[self.run].0[at - self.run_start], runs[self.run].1);
                    *out = key(if *view as u32 as usize <= INLINE {
                        *view
                    } else {
                        ends(resolve(view, buffers))
                    });
                }
            }
        }
    }
}

#[inline(always)]
fn ends(value: &[u8]) -> u128 {
    let (first, last) = (
        bits::bytes_at(value, 0),
        bits::bytes_at(value, value.len().saturating_sub(8)),
    );
    u128::from(first) << 64 | u128::from(last.wrapping_add(value.len() as u64))
}
