//! The kernels for x86-64 processors with AVX2 and BMI2.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::lanes::{UNPACK, WIDEST, is_sparse};
use super::{BitmapBuilder, low_bits, scalar};

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub fn run<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[target_feature(enable = "avx2,bmi1,bmi2")]
#[inline]
pub fn unpack32(packed: &[u8], width: usize, out: &mut [u32]) {
    if width <= WIDEST && out.len().is_multiple_of(8) && out.len() / 8 * width + 32 <= packed.len()
    {
        // SAFETY: the condition is the one that it asks for.
        unsafe { unpack_groups(packed, width, out.as_chunks_mut().0) }
    } else {
        unpack_ragged(packed, width, out);
    }
}

/// # Safety
///
/// `packed` holds the groups and 32 bytes more.
#[target_feature(enable = "avx2,bmi1,bmi2")]
#[inline]
unsafe fn unpack_groups(packed: &[u8], width: usize, out: &mut [[u32; 8]]) {
    let ((bytes, shifts), mask) = (UNPACK[width], _mm256_set1_epi32(low_bits(width) as i32));
    for (group, slots) in out.iter_mut().enumerate() {
        // SAFETY: 32 bytes follow the start of each group, and its upper half ends within 28.
        let halves = unsafe {
            let start = packed.as_ptr().add(group * width);
            _mm256_loadu2_m128i(start.add(width / 2).cast(), start.cast())
        };
        *slots = cast(_mm256_and_si256(
            _mm256_srlv_epi32(_mm256_shuffle_epi8(halves, cast(bytes)), cast(shifts)),
            mask,
        ));
    }
}

/// Unpacks up to the end of a page, whose last bytes are copied to where a vector can be read past them.
#[target_feature(enable = "avx2,bmi1,bmi2")]
#[inline(never)]
fn unpack_ragged(mut packed: &[u8], width: usize, mut out: &mut [u32]) {
    let mut tail = [0; 128];
    for last in [false, true]
        .into_iter()
        .filter(|_| (1..=WIDEST).contains(&width))
    {
        let groups = (out.len() / 8).min(
            if last {
                64
            } else {
                packed.len().saturating_sub(32) as u32
            } as usize
                / width,
        );
        if last {
            let len = packed.len().min(64);
            tail[..len].copy_from_slice(&packed[..len]);
        }
        let (slots, rest) = out.split_at_mut(8 * groups);
        // SAFETY: `groups` leaves 32 bytes of `packed`, or 64 of `tail`; with no group, nothing is read.
        unsafe {
            unpack_groups(
                if last { &tail } else { packed },
                width,
                slots.as_chunks_mut().0,
            )
        };
        (packed, out) = (packed.get(groups * width..).unwrap_or_default(), rest);
    }
    if width == 0 || packed.is_empty() {
        out.fill(0)
    } else {
        scalar::unpack32(packed, width, out)
    }
}

#[target_feature(enable = "avx2")]
#[inline]
pub fn running_sum<const W: usize>(
    deltas: &[u32],
    step: u64,
    last: u64,
    out: &mut [[u8; W]],
) -> u64 {
    let add = |a, b| {
        if W == 4 {
            _mm256_add_epi32(a, b)
        } else {
            _mm256_add_epi64(a, b)
        }
    };
    let splat = |value: u64| {
        if W == 4 {
            _mm256_set1_epi32(value as i32)
        } else {
            _mm256_set1_epi64x(value as i64)
        }
    };
    let ramp = if W == 4 {
        _mm256_mullo_epi32(splat(step), cast([1, 2, 3, 4, 5, 6, 7, 8]))
    } else {
        cast([1, 2, 3, 4].map(|times| step.wrapping_mul(times)))
    };
    // What each value of the next vector would be if its deltas were all 0.
    let (mut floor, stride) = (
        add(splat(last), ramp),
        splat(step.wrapping_mul(32 / W as u64)),
    );
    let (groups, rest) = out.as_chunks_mut::<8>();
    for (slots, &group) in groups.iter_mut().zip(deltas.as_chunks::<8>().0) {
        let mut sums = cast(group);
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 4));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 8));
        let slots = slots.as_flattened_mut().as_chunks_mut::<32>().0;
        if W == 4 {
            let halves = _mm256_shuffle_epi32(sums, 0xff);
            slots[0] = cast(add(
                add(floor, sums),
                _mm256_permute2x128_si256(halves, halves, 0x08),
            ));
            floor = add(
                floor,
                add(
                    add(halves, stride),
                    _mm256_permute2x128_si256(halves, halves, 0x01),
                ),
            );
        } else {
            for (slot, half) in slots.iter_mut().zip(cast::<_, [__m128i; 2]>(sums)) {
                let sums = _mm256_cvtepu32_epi64(half);
                *slot = cast(add(floor, sums));
                floor = add(floor, add(_mm256_permute4x64_epi64(sums, 0xff), stride));
            }
        }
    }
    let last = cast::<_, [u64; 4]>(floor)[0].wrapping_sub(step);
    scalar::running_sum(&deltas[8 * groups.len()..], step, last, rest)
}

/// For each mask over the `8 / lanes` values of a vector: which 32-bit lane goes where. -1 stands for zero.
const fn permutations<const MASKS: usize>(lanes: usize, spreading: bool) -> [[i8; 8]; MASKS] {
    let mut table = [[-1; 8]; MASKS];
    let mut mask = 0;
    while mask < MASKS {
        let (mut sparse, mut dense) = (0, 0);
        while sparse < 8 {
            if mask >> (sparse / lanes) & 1 == 1 {
                let (to, from) = if spreading {
                    (sparse, dense)
                } else {
                    (dense, sparse)
                };
                table[mask][to] = from as i8;
                dense += 1;
            }
            sparse += 1;
        }
        mask += 1;
    }
    table
}

/// The permutations for values of 4, 8 and 16 bytes.
#[repr(align(8))]
struct Orders([[i8; 8]; 256], [[i8; 8]; 16], [[i8; 8]; 4]);

static SPREAD: Orders = Orders(
    permutations(1, true),
    permutations(2, true),
    permutations(4, true),
);
static SELECT: Orders = Orders(
    permutations(1, false),
    permutations(2, false),
    permutations(4, false),
);

#[target_feature(enable = "avx2")]
#[inline]
fn permute(values: [u8; 32], order: [i8; 8]) -> [u8; 32] {
    let order = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(cast(order)));
    cast(_mm256_andnot_si256(
        _mm256_srai_epi32(order, 31),
        _mm256_permutevar8x32_epi32(cast(values), order),
    ))
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn spread(dense: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
    let (words, used) = match width {
        _ if is_sparse(mask) => (0, 0),
        1 => spread_narrow::<1>(dense, mask, out),
        2 => spread_narrow::<2>(dense, mask, out),
        4 => spread_words::<4>(dense, mask, out, &SPREAD.0),
        8 => spread_words::<8>(dense, mask, out, &SPREAD.1),
        16 => spread_words::<16>(dense, mask, out, &SPREAD.2),
        _ => (0, 0),
    };
    scalar::spread(
        &dense[used..],
        width,
        &mask[words..],
        &mut out[words * 64 * width..],
    );
}

/// Spreads whole words of values that are narrower than a lane, eight bytes at a time.
#[target_feature(enable = "bmi2,popcnt")]
#[inline]
fn spread_narrow<const W: usize>(dense: &[u8], mask: &[u64], out: &mut [u8]) -> (usize, usize) {
    let (words, mut at, value) = (mask.len().min(out.len() / (64 * W)), 0, low_bits(8 * W));
    for (&word, slots) in mask.iter().zip(out.chunks_exact_mut(64 * W)) {
        for (part, slots) in slots[..64 * W]
            .as_chunks_mut::<8>()
            .0
            .iter_mut()
            .enumerate()
        {
            let bits = word >> (part * 8 / W) & low_bits(8 / W);
            *slots = _pdep_u64(
                scalar::bytes_at(dense, at),
                _pdep_u64(bits, u64::MAX / value) * value,
            )
            .to_le_bytes();
            at += bits.count_ones() as usize * W;
        }
    }
    (words, at)
}

/// Spreads whole words while a vector more than they need can be read. Returns the words and dense bytes done.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
#[inline]
fn spread_words<const W: usize>(
    dense: &[u8],
    mask: &[u64],
    out: &mut [u8],
    table: &[[i8; 8]],
) -> (usize, usize) {
    let (mut words, mut at, table) = (0, 0, &table[..1 << (32 / W)]);
    for (&word, slots) in mask.iter().zip(out.chunks_exact_mut(64 * W)) {
        if at + word.count_ones() as usize * W + 32 > dense.len() {
            break;
        }
        for (vector, slots) in slots[..64 * W]
            .as_chunks_mut::<32>()
            .0
            .iter_mut()
            .enumerate()
        {
            let bits = word >> (vector * 32 / W) & low_bits(32 / W);
            // SAFETY: `at` advances by this word's set bits at most, and 32 bytes after those were checked above.
            let values = unsafe { dense.as_ptr().add(at).cast::<[u8; 32]>().read() };
            *slots = permute(values, table[bits as usize]);
            at += bits.count_ones() as usize * W;
        }
        words += 1;
    }
    (words, at)
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn select(values: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
    let (words, used) = match width {
        _ if is_sparse(mask) => (0, 0),
        4 => select_words::<4>(values, mask, out, &SELECT.0),
        8 => select_words::<8>(values, mask, out, &SELECT.1),
        16 => select_words::<16>(values, mask, out, &SELECT.2),
        _ => (0, 0),
    };
    scalar::select(
        &values[words * 64 * width..],
        width,
        &mask[words..],
        &mut out[used..],
    );
}

/// Selects from whole words while a vector more than they give can be written. Returns the words and bytes done.
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
#[inline]
fn select_words<const W: usize>(
    values: &[u8],
    mask: &[u64],
    out: &mut [u8],
    table: &[[i8; 8]],
) -> (usize, usize) {
    let (mut words, mut at, table) = (0, 0, &table[..1 << (32 / W)]);
    for (&word, values) in mask.iter().zip(values.chunks_exact(64 * W)) {
        if at + word.count_ones() as usize * W + 32 > out.len() {
            break;
        }
        for (vector, &values) in values.as_chunks::<32>().0.iter().enumerate() {
            let bits = word >> (vector * 32 / W) & low_bits(32 / W);
            // SAFETY: `at` advances by this word's set bits at most, and 32 bytes after those were checked above.
            unsafe {
                out.as_mut_ptr()
                    .add(at)
                    .cast::<[u8; 32]>()
                    .write(permute(values, table[bits as usize]))
            };
            at += bits.count_ones() as usize * W;
        }
        words += 1;
    }
    (words, at)
}

#[target_feature(enable = "avx2")]
pub fn at_least(levels: &[u8], floor: u8, out: &mut [u64]) {
    let floors = _mm256_set1_epi8(floor as i8);
    let half = |levels: __m256i| {
        u64::from(
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_max_epu8(levels, floors), levels)) as u32,
        )
    };
    let word = |levels: [u8; 64]| {
        let [low, high] = cast(levels);
        half(low) | half(high) << 32
    };
    let (whole, rest) = levels.as_chunks::<64>();
    for (&levels, slot) in whole.iter().zip(&mut *out) {
        *slot = word(levels);
    }
    if !rest.is_empty() {
        let mut padded = [0; 64];
        padded[..rest.len()].copy_from_slice(rest);
        out[whole.len()] = word(padded) & low_bits(rest.len());
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn select_bits(bits: &[u64], mask: &[u64], out: &mut BitmapBuilder) {
    scalar::select_bits(bits, mask, out, |bits, mask| _pext_u64(bits, mask));
}

#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub fn spread_bits(dense: &[u64], mask: &[u64], out: &mut [u64]) {
    scalar::spread_bits(dense, mask, out, |bits, mask| _pdep_u64(bits, mask));
}

/// Widens big-endian values of `from` bytes to `to`, at most 16, while whole vectors can be read. Returns how many.
#[target_feature(enable = "avx2")]
pub fn widen_big_endian(values: &[u8], from: usize, to: usize, out: &mut [u8]) -> usize {
    // For each byte of half a vector: its source among the digits, or else that of its sign. 0x80 stands for zero.
    let (mut digits, mut signs) = ([0x80u8; 16], [0x80u8; 16]);
    for byte in 0..16 {
        let (first, place) = ((byte >> to.trailing_zeros()) * from, byte & (to - 1));
        if place < from {
            digits[byte] = (first + from - 1 - place) as u8;
        } else {
            signs[byte] = first as u8;
        }
    }
    let (half, count) = (16 / to * from, 32 / to);
    // The compiler would otherwise put the orders together anew for each vector.
    let [digits, signs]: [__m256i; 2] = std::hint::black_box(cast([[digits; 2], [signs; 2]]));
    let (mut at, mut done) = (0, 0);
    for slots in out.as_chunks_mut::<32>().0 {
        let Some(window) = values[at..].first_chunk::<32>() else {
            break;
        };
        let [low, high] =
            [0, half.min(16)].map(|at| bytemuck::pod_read_unaligned(&window[at..at + 16]));
        let bytes = _mm256_set_m128i(high, low);
        let signs = _mm256_cmpgt_epi8(_mm256_setzero_si256(), _mm256_shuffle_epi8(bytes, signs));
        *slots = cast(_mm256_or_si256(_mm256_shuffle_epi8(bytes, digits), signs));
        (at, done) = (at + 2 * half, done + count);
    }
    done
}

/// Makes views of whole groups of eight values while 16 bytes can be read at each. Returns how many.
#[target_feature(enable = "avx2")]
pub fn views(data: &[u8], bounds: &[u32], buffer: u32, out: &mut [u128]) -> usize {
    let readable = data.len().saturating_sub(15);
    let starts =
        &bounds[..bounds[..out.len()].partition_point(|&start| (start as usize) < readable)];
    if super::check_indices(starts, readable).is_err() {
        return 0;
    }
    let places: __m256i = cast([std::array::from_fn::<u8, 16, _>(|place| place as u8); 2]);
    let groups = starts
        .as_chunks::<8>()
        .0
        .iter()
        .zip(bounds[1..].as_chunks::<8>().0);
    for ((starts, &ends), slots) in groups.zip(out.as_chunks_mut::<8>().0) {
        let lens = _mm256_sub_epi32(cast(ends), cast(*starts));
        let long = _mm256_cmpgt_epi32(lens, _mm256_set1_epi32(12));
        // The bytes of a view up to the last that comes from the value itself.
        let filled = _mm256_add_epi32(
            _mm256_blendv_epi8(lens, _mm256_set1_epi32(4), long),
            _mm256_set1_epi32(4),
        );
        let (buffers, offsets) = (
            _mm256_and_si256(long, _mm256_set1_epi32(buffer as i32)),
            _mm256_and_si256(long, cast(*starts)),
        );
        let zeros = _mm256_setzero_si256();
        let fronts = [
            _mm256_unpacklo_epi32(lens, zeros),
            _mm256_unpackhi_epi32(lens, zeros),
        ];
        let backs = [
            _mm256_unpacklo_epi32(buffers, offsets),
            _mm256_unpackhi_epi32(buffers, offsets),
        ];
        // Each half of a vector makes one view: those of `value` and of the fourth after it.
        for value in 0..4 {
            let (front, back) = (fronts[value / 2], backs[value / 2]);
            let words = if value % 2 == 0 {
                _mm256_unpacklo_epi64(front, back)
            } else {
                _mm256_unpackhi_epi64(front, back)
            };
            // SAFETY: 16 bytes follow each of the starts, which have been checked.
            let bytes = unsafe {
                let at = |value: usize| data.as_ptr().add(starts[value] as usize).cast();
                _mm256_loadu2_m128i(at(value + 4), at(value))
            };
            let keep = _mm256_cmpgt_epi8(
                _mm256_shuffle_epi8(filled, _mm256_set1_epi8(4 * value as i8)),
                places,
            );
            [slots[value], slots[value + 4]] = cast(_mm256_or_si256(
                words,
                _mm256_and_si256(keep, _mm256_slli_si256(bytes, 4)),
            ));
        }
    }
    starts.len() / 8 * 8
}
