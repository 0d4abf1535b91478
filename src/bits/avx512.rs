//! The kernels for x86-64 processors with AVX-512 up to VBMI2. Values of 4, 8 and 16 bytes all move as 32-bit lanes.
//!
//! Each works on four vectors at a time, with one bounds check for them all. Masks take care of the ends of buffers.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::low_bits;

/// The bytes of four vectors.
const ROUND: usize = 256;

fn ramp() -> __m512i {
    // SAFETY: both are 64 plain bytes.
    unsafe { std::mem::transmute(std::array::from_fn::<u32, 16, _>(|lane| lane as u32)) }
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,avx512vpopcntdq,bmi1,bmi2,lzcnt,popcnt")]
pub fn run<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// The 64 bytes at `at`, with zeros past the end.
///
/// # Safety
///
/// If `WHOLE` is set, all of them are there.
#[target_feature(enable = "avx512bw,bmi2")]
#[inline]
unsafe fn load<const WHOLE: bool>(bytes: &[u8], at: usize) -> __m512i {
    let present = if WHOLE {
        u64::MAX
    } else {
        low_bits(bytes.len().saturating_sub(at))
    };
    // SAFETY: the mask leaves out the bytes that are not there.
    unsafe { _mm512_maskz_loadu_epi8(present, bytes.as_ptr().wrapping_add(at).cast()) }
}

/// Stores as much of `vector` at `at` as fits.
///
/// # Safety
///
/// If `WHOLE` is set, all of it does.
#[target_feature(enable = "avx512bw,bmi2")]
#[inline]
unsafe fn store<const WHOLE: bool>(bytes: &mut [u8], at: usize, vector: __m512i) {
    let present = if WHOLE {
        u64::MAX
    } else {
        low_bits(bytes.len().saturating_sub(at))
    };
    // SAFETY: the mask leaves out the bytes that are not there.
    unsafe { _mm512_mask_storeu_epi8(bytes.as_mut_ptr().wrapping_add(at).cast(), present, vector) }
}

/// Runs `$round` for as long as `$more`. It may use `$load` and `$store` on a `ROUND` of bytes from where `$whole`
/// checks that there are so many.
macro_rules! rounds {
    (while $more:expr, if $whole:expr, |$load:ident, $store:ident| $round:block) => {
        rounds!(true, $whole, $load, $store, $round);
        rounds!(false, $more, $load, $store, $round);
    };
    ($is_whole:literal, $condition:expr, $load:ident, $store:ident, $round:block) => {
        while $condition {
            // SAFETY: each round keeps within the bytes that its condition has checked, or else uses masks.
            let ($load, $store) = unsafe {
                (
                    |bytes: &[u8], at| load::<$is_whole>(bytes, at),
                    |bytes: &mut [u8], at, vector| store::<$is_whole>(bytes, at, vector),
                )
            };
            $round
        }
    };
}

/// Unpacks values of at most [`WIDEST`](super::lanes::WIDEST) bits, so that a round reads at most 214 bytes.
#[target_feature(enable = "avx512bw,avx512vbmi,bmi2")]
#[inline]
pub fn unpack32(packed: &[u8], width: usize, out: &mut [u32]) {
    let starts = _mm512_mullo_epi32(ramp(), _mm512_set1_epi32(width as i32));
    let first_bytes = _mm512_mullo_epi32(_mm512_srli_epi32(starts, 3), _mm512_set1_epi8(1));
    let bytes = _mm512_add_epi32(first_bytes, _mm512_set1_epi32(0x0302_0100));
    let (shifts, mask) = (
        _mm512_and_si512(starts, _mm512_set1_epi32(7)),
        _mm512_set1_epi32(low_bits(width) as i32),
    );
    let (out, mut from, mut to): (&mut [u8], _, _) = (bytemuck::cast_slice_mut(out), 0, 0);
    rounds!(while to < out.len(), if to + ROUND <= out.len() && from + ROUND <= packed.len(), |load, store| {
        for _ in 0..4 {
            let lanes = _mm512_permutexvar_epi8(bytes, load(packed, from));
            store(out, to, _mm512_and_si512(_mm512_srlv_epi32(lanes, shifts), mask));
            (from, to) = (from + 2 * width, to + 64);
        }
    });
}

/// Unpacks values of at most 8 bits, to whole vectors.
#[target_feature(enable = "avx512bw,avx512vbmi,bmi2")]
#[inline]
pub fn unpack8(packed: &[u8], width: usize, out: &mut [u8]) {
    // Each word takes the bytes of eight values, and each of its bytes the bits of one.
    let starts = 0x0706_0504_0302_0100 * width as i64;
    let firsts = _mm512_mullo_epi32(_mm512_srli_epi32(ramp(), 1), _mm512_set1_epi8(width as i8));
    let bytes = _mm512_add_epi8(firsts, _mm512_set1_epi64(0x0706_0504_0302_0100));
    for vector in 0..out.len() / 64 {
        let at = 8 * width * vector;
        // SAFETY: the condition checks the whole load, and the loop's bound the store.
        unsafe {
            let words = if at + 64 <= packed.len() {
                load::<true>(packed, at)
            } else {
                load::<false>(packed, at)
            };
            let values = _mm512_multishift_epi64_epi8(
                _mm512_set1_epi64(starts),
                _mm512_permutexvar_epi8(bytes, words),
            );
            store::<true>(
                out,
                64 * vector,
                _mm512_and_si512(values, _mm512_set1_epi8(low_bits(width) as i8)),
            );
        }
    }
}

/// Whether [`gather`] takes such a table. Beyond these sizes, a load for each value is quicker.
pub fn holds(table: &[u8], width: usize) -> bool {
    matches!((width, table.len()), (4 | 8, ..=512) | (16, ..=256))
}

/// Looks `indices` up in a table that it [`holds`] in registers.
#[target_feature(enable = "avx512bw,bmi2")]
pub fn gather(table: &[u8], width: usize, indices: &[u32], out: &mut [u8]) {
    let (out, indices) = (
        &mut out[..indices.len() * width],
        bytemuck::cast_slice(indices),
    );
    match table.len() {
        ..=128 => gather_from::<1>(table, width, indices, out),
        129..=256 => gather_from::<2>(table, width, indices, out),
        _ => gather_from::<4>(table, width, indices, out),
    }
}

#[target_feature(enable = "avx512bw,bmi2")]
#[inline]
fn gather_from<const PAIRS: usize>(table: &[u8], width: usize, indices: &[u8], out: &mut [u8]) {
    let mut pairs = [[_mm512_setzero_si512(); 2]; PAIRS];
    for (index, vector) in pairs.as_flattened_mut().iter_mut().enumerate() {
        // SAFETY: the load is masked.
        *vector = unsafe { load::<false>(table, 64 * index) };
    }
    let doublings = (width / 4).trailing_zeros();
    let shifts = _mm512_set1_epi32(doublings as i32);
    let (owners, parts) = (
        _mm512_srlv_epi32(ramp(), shifts),
        _mm512_and_si512(ramp(), _mm512_set1_epi32(width as i32 / 4 - 1)),
    );
    let look_up = |indices| {
        let lanes = _mm512_or_si512(
            _mm512_sllv_epi32(_mm512_permutexvar_epi32(owners, indices), shifts),
            parts,
        );
        let of = |pair: usize| {
            _mm512_permutex2var_epi32(pairs[pair % PAIRS][0], lanes, pairs[pair % PAIRS][1])
        };
        let has = |bit| _mm512_test_epi32_mask(lanes, _mm512_set1_epi32(bit));
        let (low, high) = (
            _mm512_mask_blend_epi32(has(32), of(0), of(1)),
            _mm512_mask_blend_epi32(has(32), of(2), of(3)),
        );
        _mm512_mask_blend_epi32(has(64), low, high)
    };
    let (mut from, mut to) = (0, 0);
    rounds!(while to < out.len(), if to + ROUND <= out.len() && from + ROUND <= indices.len(), |load, store| {
        for _ in 0..4 {
            store(out, to, look_up(load(indices, from)));
            (from, to) = (from + (64 >> doublings), to + 64);
        }
    });
}

/// For each vector of the round at byte `at` of some values: the lanes whose value is in `mask`.
#[target_feature(enable = "bmi2")]
#[inline]
fn lanes_of(mask: &[u64], width: usize, at: usize) -> [u16; 4] {
    let (firsts, ones) = match width {
        4 => (u64::MAX, 1),
        8 => (u64::MAX / 3, 3),
        _ => (u64::MAX / 15, 15),
    };
    let value = at >> width.trailing_zeros();
    cast(_pdep_u64(mask[value / 64] >> (value % 64), firsts) * ones)
}

#[target_feature(enable = "avx512bw,bmi1,bmi2,popcnt")]
pub fn spread(dense: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
    // On AMD, the form that zeroes waits for its destination's last value. Zeros that the compiler cannot see avoid it.
    let (mut from, mut to, zeros) = (0, 0, std::hint::black_box(_mm512_setzero_si512()));
    rounds!(while to < out.len(), if to + ROUND <= out.len() && from + ROUND <= dense.len(), |load, store| {
        for lanes in lanes_of(mask, width, to) {
            store(out, to, _mm512_mask_expand_epi32(zeros, lanes, load(dense, from)));
            (from, to) = (from + 4 * lanes.count_ones() as usize, to + 64);
        }
    });
}

#[target_feature(enable = "avx512bw,bmi1,bmi2,popcnt")]
pub fn select(values: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
    let (mut from, mut to) = (0, 0);
    rounds!(while from < values.len(), if from + ROUND <= values.len() && to + ROUND <= out.len(), |load, store| {
        for lanes in lanes_of(mask, width, from) {
            let vector = load(values, from);
            store(out, to, _mm512_mask_compress_epi32(vector, lanes, vector));
            (from, to) = (from + 64, to + 4 * lanes.count_ones() as usize);
        }
    });
}

#[target_feature(enable = "avx512bw,avx512vbmi2,avx512vpopcntdq,bmi1,bmi2,popcnt")]
pub fn ranks(places: &[u64], counted: &[u64], mut before: u64, out: &mut [u64]) -> u64 {
    let all = _mm512_add_epi8(
        _mm512_mullo_epi32(ramp(), _mm512_set1_epi8(4)),
        _mm512_set1_epi32(0x0302_0100),
    );
    let (out, mut at): (&mut [u8], _) = (bytemuck::cast_slice_mut(out), 0);
    for (&places, &counted) in places.iter().zip(counted) {
        let (mut listed, end) = (
            _mm512_mask_compress_epi8(all, places, all),
            at + 8 * places.count_ones() as usize,
        );
        while at < end {
            let pair = &mut out[at..at + 128];
            for vector in 0..2 {
                let above = _mm512_sllv_epi64(
                    _mm512_set1_epi8(-1),
                    _mm512_cvtepu8_epi64(_mm512_castsi512_si128(listed)),
                );
                let below = _mm512_popcnt_epi64(_mm512_andnot_si512(
                    above,
                    _mm512_set1_epi64(counted as i64),
                ));
                // SAFETY: `pair` holds two vectors.
                unsafe {
                    store::<true>(
                        pair,
                        64 * vector,
                        _mm512_add_epi64(below, _mm512_set1_epi64(before as i64)),
                    )
                };
                listed = _mm512_alignr_epi64(listed, listed, 1);
            }
            at += 128;
        }
        (at, before) = (end, before + u64::from(counted.count_ones()));
    }
    before
}
