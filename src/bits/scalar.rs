//! The kernels in plain Rust: for processors without vectors, for the ends of buffers, and as the tests' oracle.

use super::{BitmapBuilder, ones};

/// A word with its lowest `count` bits set; all of them from 64 up.
#[inline(always)]
pub const fn low_bits(count: usize) -> u64 {
    if count >= 64 {
        u64::MAX
    } else {
        (1 << count) - 1
    }
}

/// The number that is stored at `at`, with zeros for bytes past the end.
#[inline(always)]
pub fn padded<T: bytemuck::Pod>(bytes: &[u8], at: usize) -> T {
    #[cold]
    #[inline(never)]
    fn short<T: bytemuck::Pod>(bytes: &[u8], at: usize) -> T {
        let (mut number, rest) = (T::zeroed(), bytes.get(at..).unwrap_or_default());
        bytemuck::bytes_of_mut(&mut number)[..rest.len()].copy_from_slice(rest);
        number
    }
    match bytes.len().checked_sub(size_of::<T>()) {
        // SAFETY: a whole `T` lies at `at`, and any bytes are a valid one.
        Some(last) if at <= last => unsafe { bytes.as_ptr().add(at).cast::<T>().read_unaligned() },
        _ => short(bytes, at),
    }
}

/// The eight bytes at `at` as a word, with zeros past the end.
#[inline(always)]
pub fn bytes_at(bytes: &[u8], at: usize) -> u64 {
    padded(bytes, at)
}

/// The 64 bits that start at `bit`, with zeros past the end.
#[inline(always)]
pub fn word_at(bytes: &[u8], bit: usize) -> u64 {
    (padded::<u128>(bytes, bit / 8) >> (bit % 8)) as u64
}

/// Unpacks values of up to 8 bits, eight at a time, by halving a word three times.
#[inline(always)]
pub fn unpack8(packed: &[u8], width: usize, out: &mut [u8]) {
    static MASKS: [[u64; 3]; 9] = {
        let (mut masks, mut width) = ([[0; 3]; 9], 0);
        while width < 9 {
            masks[width] = [
                low_bits(4 * width),
                low_bits(2 * width) * 0x1_0000_0001,
                low_bits(width) * 0x1_0001_0001_0001,
            ];
            width += 1;
        }
        masks
    };
    let masks = MASKS[width];
    let group = |index: usize| {
        let mut word = bytes_at(packed, index * width);
        word = word & masks[0] | (word >> (4 * width) & masks[0]) << 32;
        word = word & masks[1] | (word >> (2 * width) & masks[1]) << 16;
        (word & masks[2] | (word >> width & masks[2]) << 8).to_le_bytes()
    };
    let (groups, rest) = out.as_chunks_mut::<8>();
    for (index, slot) in groups.iter_mut().enumerate() {
        *slot = group(index);
    }
    if !rest.is_empty() {
        rest.copy_from_slice(&group(groups.len())[..rest.len()]);
    }
}

#[inline(never)]
pub fn unpack32(packed: &[u8], width: usize, out: &mut [u32]) {
    let mask = low_bits(width);
    for (index, slot) in out.iter_mut().enumerate() {
        let bit = index * width;
        *slot = (bytes_at(packed, bit / 8) >> (bit % 8) & mask) as u32;
    }
}

/// Unpacks values of up to 64 bits.
#[inline]
pub fn unpack64(packed: &[u8], width: usize, out: &mut [u64]) {
    let mask = low_bits(width);
    for (index, slot) in out.iter_mut().enumerate() {
        let bit = index * width;
        // Up to 57 bits lie within eight bytes, wherever they start.
        *slot = if width <= 57 {
            bytes_at(packed, bit / 8) >> (bit % 8)
        } else {
            word_at(packed, bit)
        } & mask;
    }
}

/// Copies a value of any width. Two moves that overlap are much quicker than a call.
#[inline(always)]
pub fn copy_value(from: &[u8], to: &mut [u8]) {
    #[inline(always)]
    fn ends<const N: usize>(from: &[u8], to: &mut [u8]) {
        let last = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[last..][..N].copy_from_slice(&from[last..]);
    }
    match from.len() {
        4..8 => ends::<4>(from, to),
        8..16 => ends::<8>(from, to),
        16..=32 => ends::<16>(from, to),
        _ => to.copy_from_slice(from),
    }
}

/// Calls `work` with the common widths as constants, so that a value moves in one instruction.
macro_rules! by_width {
    ($work:ident($values:ident, $width:ident, $($rest:tt)+)) => {
        match $width {
            1 => $work($values, 1, $($rest)+),
            2 => $work($values, 2, $($rest)+),
            4 => $work($values, 4, $($rest)+),
            8 => $work($values, 8, $($rest)+),
            16 => $work($values, 16, $($rest)+),
            other => $work($values, other, $($rest)+),
        }
    };
}

#[inline(never)]
pub fn spread(dense: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
    #[inline(always)]
    fn of(mut dense: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
        out.fill(0);
        for (&word, slots) in mask.iter().zip(out.chunks_mut(64 * width)) {
            if word == u64::MAX {
                slots.copy_from_slice(&dense[..64 * width]);
                dense = &dense[64 * width..];
                continue;
            }
            for place in ones(word) {
                copy_value(&dense[..width], &mut slots[place * width..][..width]);
                dense = &dense[width..];
            }
        }
    }
    by_width!(of(dense, width, mask, out));
}

#[inline(never)]
pub fn select(values: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
    #[inline(always)]
    fn of(values: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
        let mut at = 0;
        for (&word, values) in mask.iter().zip(values.chunks(64 * width)) {
            if word == u64::MAX {
                out[at..][..64 * width].copy_from_slice(values);
                at += 64 * width;
                continue;
            }
            for place in ones(word) {
                copy_value(&values[place * width..][..width], &mut out[at..][..width]);
                at += width;
            }
        }
    }
    by_width!(of(values, width, mask, out));
}

pub fn at_least(levels: &[u8], floor: u8, out: &mut [u64]) {
    for (levels, word) in levels.chunks(64).zip(out) {
        *word = levels.iter().enumerate().fold(0, |word, (place, &level)| {
            word | u64::from(level >= floor) << place
        });
    }
}

/// Packs the `bits` that `mask` picks into the low end of a word.
pub fn extract(bits: u64, mask: u64) -> u64 {
    if bits & mask == mask {
        return low_bits(mask.count_ones() as usize);
    }
    ones(mask)
        .enumerate()
        .fold(0, |out, (to, from)| out | (bits >> from & 1) << to)
}

/// The reverse of [`extract`].
pub fn deposit(bits: u64, mask: u64) -> u64 {
    ones(mask)
        .enumerate()
        .fold(0, |out, (from, to)| out | (bits >> from & 1) << to)
}

#[inline(always)]
pub fn select_bits(
    bits: &[u64],
    mask: &[u64],
    out: &mut BitmapBuilder,
    extract: impl Fn(u64, u64) -> u64,
) {
    out.push_each(
        bits.iter()
            .zip(mask)
            .map(|(&bits, &mask)| (extract(bits, mask), mask.count_ones() as usize)),
    );
}

#[inline(always)]
pub fn spread_bits(
    dense: &[u64],
    mask: &[u64],
    out: &mut [u64],
    deposit: impl Fn(u64, u64) -> u64,
) {
    let mut at = 0;
    for (&mask, word) in mask.iter().zip(out) {
        let bits = word_at(bytemuck::cast_slice(dense), at);
        *word = if mask == u64::MAX {
            bits
        } else {
            deposit(bits, mask)
        };
        at += mask.count_ones() as usize;
    }
}

#[inline(always)]
pub fn ranks(places: &[u64], counted: &[u64], mut before: u64, out: &mut [u64]) -> u64 {
    let mut slots = out.iter_mut();
    for (&places, &counted) in places.iter().zip(counted) {
        for (place, slot) in ones(places).zip(&mut slots) {
            *slot = before + u64::from((counted & ((1 << place) - 1)).count_ones());
        }
        before += u64::from(counted.count_ones());
    }
    before
}

/// Writes the values that follow `last` by `step` plus each of `deltas`, and returns the last of them.
#[inline(always)]
pub fn running_sum<const W: usize>(
    deltas: &[impl Copy + Into<u64>],
    step: u64,
    last: u64,
    out: &mut [[u8; W]],
) -> u64 {
    // Two sums, so that neither waits for more than one addition a value.
    let (mut floor, mut excess) = (last, 0u64);
    for (slot, &delta) in out.iter_mut().zip(deltas) {
        (floor, excess) = (floor.wrapping_add(step), excess.wrapping_add(delta.into()));
        slot.copy_from_slice(&floor.wrapping_add(excess).to_le_bytes()[..W]);
    }
    floor.wrapping_add(excess)
}
