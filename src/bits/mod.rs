//! Bit and vector kernels behind safe functions. Each picks its instructions at run time, and has a scalar twin.
//!
//! A mask is a slice of 64-bit words, lowest bit first, with zeros after its last bit.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod bitmap;
mod dispatch;
mod gather;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod lanes;
#[cfg(target_arch = "aarch64")]
mod neon;
mod pack;
pub(crate) mod scalar;
mod system;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod tier;

pub use bitmap::{Bitmap, BitmapBuilder};
use dispatch::try_vector;
#[cfg(any(test, fuzzing))]
pub(crate) use dispatch::with_each_tier;
pub(crate) use dispatch::{BLOCK, Lane, Vectors, vectorized, widest};
pub(crate) use gather::{check_indices, gather, gather_runs};
pub(crate) use pack::{
    PACK_SLACK, extremes, pack8, pack32, pack64, repeated_bits, repeats, total_length,
};
pub(crate) use scalar::{bytes_at, low_bits, padded, running_sum, unpack8, unpack64, word_at};
pub(crate) use system::{current_core, prefer_huge_pages};

/// Unpacks `out.len()` values of `width` bits, at most 32. Bytes that `packed` lacks count as zeros.
#[inline(always)]
pub(crate) fn unpack32(packed: &[u8], width: usize, out: &mut [u32]) {
    try_vector!(+neon unpack32(packed, width, out));
    scalar::unpack32(packed, width, out);
}

/// A [`running_sum`] of `deltas` of `width` bits. Only the low `W` bytes of the result count.
#[inline(always)]
pub(crate) fn running_sum32<const W: usize>(
    deltas: &[u32],
    width: usize,
    step: u64,
    last: u64,
    out: &mut [[u8; W]],
) -> u64 {
    // Eight deltas are summed in 32 bits.
    if W == 4 || width <= 29 {
        try_vector!(running_sum(deltas, step, last, out));
    }
    running_sum(deltas, step, last, out)
}

/// Widens the first big-endian `values` of `from` bytes to `to`, with their signs, if vectors can. Returns how many.
pub(crate) fn widen_big_endian(values: &[u8], from: usize, to: usize, out: &mut [u8]) -> usize {
    if from <= to && to <= 16 {
        try_vector!(widen_big_endian(values, from, to, out));
    }
    let _ = (values, out);
    0
}

/// Makes the first views of the values `data[bounds[i]..bounds[i + 1]]`, if vectors can. Returns how many.
pub(crate) fn views(data: &[u8], bounds: &[u32], buffer: u32, out: &mut [u128]) -> usize {
    try_vector!(views(data, bounds, buffer, out));
    let _ = (data, bounds, buffer, out);
    0
}

/// Fills `out` with copies of `value`.
pub(crate) fn fill(value: &[u8], out: &mut [u8]) {
    #[inline(always)]
    fn of<const W: usize>(value: &[u8], out: &mut [u8]) {
        out.as_chunks_mut::<W>().0.fill(value.as_chunks::<W>().0[0]);
    }
    vectorized(
        #[inline(always)]
        || match value.len() {
            1 => out.fill(value[0]),
            2 => of::<2>(value, out),
            4 => of::<4>(value, out),
            8 => of::<8>(value, out),
            16 => of::<16>(value, out),
            width => out
                .chunks_exact_mut(width)
                .for_each(|slot| slot.copy_from_slice(value)),
        },
    );
}

/// The bytes after the dense values with which [`spread`] and [`select`] keep their full speed to the end.
pub(crate) const SLACK: usize = 256;

/// Moves the `dense` values of `width` bytes to the slots of `out` whose bit is set, and zeroes the other slots.
pub(crate) fn spread(dense: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
    try_vector!(avx512 if matches!(width, 4 | 8 | 16) => spread(dense, width, mask, out));
    try_vector!(+neon spread(dense, width, mask, out));
    scalar::spread(dense, width, mask, out);
}

/// Copies the `values` of `width` bytes whose bit is set to the front of `out`. It may overwrite the rest of `out`.
pub(crate) fn select(values: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
    // With few set bits, visiting each is quicker.
    try_vector!(avx512 if matches!(width, 4 | 8 | 16) && count_ones(mask) > width / 2 * mask.len()
        => select(values, width, mask, out));
    try_vector!(+neon select(values, width, mask, out));
    scalar::select(values, width, mask, out);
}

/// Sets one bit of `out` for each level that is at least `floor`.
pub(crate) fn at_least(levels: &[u8], floor: u8, out: &mut [u64]) {
    try_vector!(+neon at_least(levels, floor, out));
    scalar::at_least(levels, floor, out);
}

/// Appends the `bits` whose bit in `mask` is set.
pub(crate) fn select_bits(bits: &[u64], mask: &[u64], out: &mut BitmapBuilder) {
    try_vector!(select_bits(bits, mask, out));
    scalar::select_bits(bits, mask, out, scalar::extract);
}

/// Moves the `dense` bits to the places of `out` whose bit in `mask` is set, and clears the others.
pub(crate) fn spread_bits(dense: &[u64], mask: &[u64], out: &mut [u64]) {
    try_vector!(spread_bits(dense, mask, out));
    scalar::spread_bits(dense, mask, out, scalar::deposit);
}

/// For each set bit of `places`: `before`, plus the set bits of `counted` below it. Returns that sum at the end.
/// `out` has a [`BLOCK`] to spare.
pub(crate) fn ranks(places: &[u64], counted: &[u64], before: u64, out: &mut [u64]) -> u64 {
    try_vector!(avx512 if count_ones(places) > 4 * places.len() => ranks(places, counted, before, out));
    vectorized(
        #[inline(always)]
        || scalar::ranks(places, counted, before, out),
    )
}

/// How many bytes at the start are known to be ASCII. Only blocks of 256 are looked at.
#[inline]
pub(crate) fn ascii_start(bytes: &[u8]) -> usize {
    let Some(last) = bytes.last_chunk::<256>() else {
        return 0;
    };
    widest(
        #[inline(always)]
        |_| {
            let is_ascii = |block: &[u8; 256]| block.iter().fold(0, |all, byte| all | byte) < 0x80;
            match bytes
                .as_chunks()
                .0
                .iter()
                .position(|block| !is_ascii(block))
            {
                Some(block) => 256 * block,
                None => bytes.len() - if is_ascii(last) { 0 } else { bytes.len() % 256 },
            }
        },
    )
}

/// Counts the set bits.
pub(crate) fn count_ones(mask: &[u64]) -> usize {
    widest(
        #[inline(always)]
        |_| mask.iter().map(|word| word.count_ones() as usize).sum(),
    )
}

/// The places of a word's set bits, lowest first.
#[inline(always)]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        place
    })
}

/// The places of a word's bits that differ from the bit before.
#[inline(always)]
fn edges(mask: &[u64], index: usize) -> u64 {
    let word = |index: usize| mask.get(index).copied().unwrap_or(0);
    word(index) ^ (word(index) << 1 | word(index.wrapping_sub(1)) >> 63)
}

/// Counts the runs of set bits.
pub(crate) fn count_runs(mask: &[u64]) -> usize {
    vectorized(
        #[inline(always)]
        || {
            let (mut runs, mut before) = (0, 0);
            for &word in mask {
                (runs, before) = (
                    runs + (word & !(word << 1 | before)).count_ones() as usize,
                    word >> 63,
                );
            }
            runs
        },
    )
}

/// The runs of set bits, in order.
fn runs_of_ones(mask: &[u64]) -> impl Iterator<Item = std::ops::Range<usize>> {
    let mut places = (0..=mask.len())
        .flat_map(|index| ones(edges(mask, index)).map(move |place| 64 * index + place));
    std::iter::from_fn(move || Some(places.next()?..places.next()?))
}
