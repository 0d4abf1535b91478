//! The kernels that writing needs: bit packing, finding repeats, and the least and greatest of many numbers.

use super::{low_bits, vectorized};

/// How many bytes after the packed values a packing kernel may overwrite. `out` must have them.
pub(crate) const PACK_SLACK: usize = 32;

/// Packs values of `width` bits, at most 8, padding the last group of eight with zeros.
pub(crate) fn pack8(values: &[u8], width: usize, out: &mut [u8]) {
    let join = |group: &[u8; 8]| {
        let mut word = u64::from_le_bytes(*group);
        word = word & 0x00ff_00ff_00ff_00ff | (word >> 8 & 0x00ff_00ff_00ff_00ff) << width;
        word = word & 0x0000_ffff_0000_ffff | (word >> 16 & 0x0000_ffff_0000_ffff) << (2 * width);
        word & 0xffff_ffff | (word >> 32) << (4 * width)
    };
    // Joining many groups before any is stored lets vectors do it.
    let ((blocks, rest), mut words) = (values.as_chunks::<256>(), [0; 32]);
    for (index, block) in blocks.iter().enumerate() {
        vectorized(
            #[inline(always)]
            || {
                words
                    .iter_mut()
                    .zip(block.as_chunks().0)
                    .for_each(|(word, group)| *word = join(group))
            },
        );
        let out = &mut out[32 * index * width..];
        words
            .iter()
            .enumerate()
            .for_each(|(at, word)| out[at * width..][..8].copy_from_slice(&word.to_le_bytes()));
    }
    let out = &mut out[32 * blocks.len() * width..];
    by_groups(rest, width, out, |group, out| {
        out[..8].copy_from_slice(&join(group).to_le_bytes())
    });
}

/// Packs values of `width` bits, at most 32, padding the last group of eight with zeros.
pub(crate) fn pack32(values: &[u32], width: usize, out: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if (1..=16).contains(&width) && super::tier::has(super::tier::AVX2) {
        // SAFETY: the processor has the features that the kernel is compiled for.
        return unsafe { avx2::pack32(values, width, out) };
    }
    scalar_pack32(values, width, out);
}

fn scalar_pack32(values: &[u32], width: usize, out: &mut [u8]) {
    by_groups(values, width, out, |group, out| {
        let pairs = [0, 2, 4, 6].map(|at| u64::from(group[at]) | u64::from(group[at + 1]) << width);
        pack64(&pairs, 2 * width, out);
    });
}

/// Packs values of `width` bits, at most 64, padding the last byte with zeros.
#[inline]
pub(crate) fn pack64(values: &[u64], width: usize, out: &mut [u8]) {
    let (mut word, mut used, mut at) = (0, 0, 0);
    for &value in values {
        word |= value << used;
        used += width;
        if used >= 64 {
            out[at..at + 8].copy_from_slice(&word.to_le_bytes());
            (used, at) = (used - 64, at + 8);
            word = value >> 1 >> (width - used - 1);
        }
    }
    out[at..at + 8].copy_from_slice(&word.to_le_bytes());
}

/// Calls `pack` with each group of eight values, and the bytes from where the group belongs.
#[inline(always)]
fn by_groups<T: Copy + Default>(
    values: &[T],
    width: usize,
    out: &mut [u8],
    pack: impl Fn(&[T; 8], &mut [u8]),
) {
    let (groups, rest) = values.as_chunks::<8>();
    for (index, group) in groups.iter().enumerate() {
        pack(group, &mut out[index * width..]);
    }
    if !rest.is_empty() {
        let mut padded = [T::default(); 8];
        padded[..rest.len()].copy_from_slice(rest);
        pack(&padded, &mut out[groups.len() * width..]);
    }
}

/// A mask with a set bit for each value that equals the next. Values are `W` bytes wide, 1 or 4.
pub(crate) fn repeats<const W: usize>(values: &[u8]) -> Vec<u64> {
    let values = values.as_chunks::<W>().0;
    let mut mask = Vec::with_capacity(values.len() / 64 + 3);
    #[cfg(target_arch = "x86_64")]
    if super::tier::has(super::tier::AVX2) {
        // SAFETY: the processor has the features that the kernel is compiled for.
        unsafe { avx2::repeats(values, &mut mask) };
    }
    scalar_repeats(values, &mut mask);
    mask
}

/// Adds the words that `mask` lacks.
fn scalar_repeats<const W: usize>(values: &[[u8; W]], mask: &mut Vec<u64>) {
    for start in (64 * mask.len()..values.len()).step_by(64) {
        let pairs = values[start..].windows(2).take(64).enumerate();
        mask.push(pairs.fold(0, |word, (place, pair)| {
            word | u64::from(pair[0] == pair[1]) << place
        }));
    }
}

/// The same as [`repeats`], for the first `len` of `bits`.
pub(crate) fn repeated_bits(bits: &[u64], len: usize) -> Vec<u64> {
    let word = |(index, &word): (usize, &u64)| {
        let next = word >> 1 | bits.get(index + 1).map_or(0, |next| next << 63);
        !(word ^ next) & low_bits(len.saturating_sub(64 * index + 1))
    };
    bits.iter().enumerate().map(word).collect()
}

/// The least and greatest `key` of `values`, which must not be empty.
#[inline(always)]
pub(crate) fn extremes<T: Copy + Ord>(values: &[T], key: impl Fn(T) -> T) -> (T, T) {
    let first = key(values[0]);
    vectorized(
        #[inline(always)]
        || {
            let (mut least, mut greatest) = (first, first);
            for &value in values {
                let value = key(value);
                (least, greatest) = (least.min(value), greatest.max(value));
            }
            (least, greatest)
        },
    )
}

/// The sum of the lengths in `views`, or the largest `usize`.
pub(crate) fn total_length(views: &[u128]) -> usize {
    // Summing both words of a view keeps the loop free of shuffles. The upper words' sums are dropped.
    let (pairs, rest) = bytemuck::cast_slice::<_, u64>(views).as_chunks::<8>();
    let sums = vectorized(
        #[inline(always)]
        || {
            pairs.iter().fold([0; 8], |sums, words| {
                std::array::from_fn(|at| sums[at] + (words[at] & 0xffff_ffff))
            })
        },
    );
    let total: u64 = sums
        .iter()
        .step_by(2)
        .copied()
        .chain(rest.iter().step_by(2).map(|word| word & 0xffff_ffff))
        .sum();
    total.try_into().unwrap_or(usize::MAX)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, pod_read_unaligned};

    /// Joins neighbours twice within the vector, which leaves each half's four values in one word.
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    pub fn pack32(values: &[u32], width: usize, out: &mut [u8]) {
        let (once, twice) = (
            _mm256_set1_epi64x(width as i64),
            _mm256_set1_epi64x(2 * width as i64),
        );
        // The upper half may start in the middle of a byte. It is moved there, and takes the lower half's last bits.
        let (upper_at, odd) = (width / 2, 4 * (width % 2));
        let low_lanes = _mm256_set1_epi64x(0xffff_ffff);
        super::by_groups(values, width, out, |group, out| {
            let group: __m256i = cast(*group);
            let odd_lanes = _mm256_sllv_epi64(_mm256_srli_epi64(group, 32), once);
            let pairs = _mm256_or_si256(_mm256_and_si256(group, low_lanes), odd_lanes);
            let fours = _mm256_or_si256(
                pairs,
                _mm256_sllv_epi64(_mm256_bsrli_epi128(pairs, 8), twice),
            );
            let [lower, _, upper, _]: [u64; 4] = cast(fours);
            let carried = if odd == 0 { 0 } else { lower >> (8 * upper_at) };
            let out = &mut out[..16];
            out[..8].copy_from_slice(&lower.to_le_bytes());
            out[upper_at..][..8].copy_from_slice(&(upper << odd | carried).to_le_bytes());
        });
    }

    /// Pushes a word for each 64 values that have one more after them.
    #[target_feature(enable = "avx2")]
    pub fn repeats<const W: usize>(values: &[[u8; W]], mask: &mut Vec<u64>) {
        mask.extend(values.windows(65).step_by(64).map(|window| {
            let bytes = window.as_flattened();
            (0..2 * W).fold(0, |word, vector| {
                let load =
                    |at: usize| pod_read_unaligned::<__m256i>(&bytes[32 * vector + at..][..32]);
                let same = match W {
                    1 => _mm256_movemask_epi8(_mm256_cmpeq_epi8(load(0), load(W))),
                    _ => _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(
                        load(0),
                        load(W),
                    ))),
                };
                word | u64::from(same as u32) << (vector * 32 / W)
            })
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrambled(len: usize, width: usize) -> Vec<u64> {
        (1..=len as u64)
            .map(|at| at.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23) & low_bits(width))
            .collect()
    }

    fn bit_by_bit(values: &[u64], width: usize, bytes: usize) -> Vec<u8> {
        let mut out = vec![0; bytes];
        for bit in 0..values.len() * width {
            out[bit / 8] |=
                (values[bit / width] >> (bit % width) & 1).to_le_bytes()[0] << (bit % 8);
        }
        out
    }

    #[test]
    fn every_width_packs_lowest_bit_first_with_zero_padding() {
        for (width, len) in
            (0..=64).flat_map(|width| [1, 7, 8, 9, 67, 256, 523].map(|len| (width, len)))
        {
            let values = scrambled(len, width);
            let check = |bytes: usize, pack: &dyn Fn(&mut [u8])| {
                let mut out = vec![0xff; bytes + PACK_SLACK];
                pack(&mut out);
                assert_eq!(
                    out[..bytes],
                    bit_by_bit(&values, width, bytes),
                    "{len} values of {width} bits"
                );
            };
            check((len * width).div_ceil(8), &|out| {
                pack64(&values, width, out)
            });
            if width <= 32 {
                let narrow: Vec<u32> = values.iter().map(|&value| value as u32).collect();
                check(len.div_ceil(8) * width, &|out| pack32(&narrow, width, out));
                check(len.div_ceil(8) * width, &|out| {
                    scalar_pack32(&narrow, width, out)
                });
            }
            if width <= 8 {
                let narrow: Vec<u8> = values.iter().map(|&value| value as u8).collect();
                check(len.div_ceil(8) * width, &|out| pack8(&narrow, width, out));
            }
        }
    }

    #[test]
    fn repeats_are_the_same_for_bits_bytes_and_words() {
        for len in [0, 1, 63, 64, 65, 128, 129, 300] {
            let bytes: Vec<u8> = scrambled(len, 1)
                .into_iter()
                .map(|value| value as u8)
                .collect();
            let words: Vec<u32> = bytes.iter().map(|&byte| u32::from(byte) << 20).collect();
            let bits: crate::Bitmap = bytes.iter().map(|&byte| byte == 1).collect();
            let mut expected = Vec::new();
            scalar_repeats(bytes.as_chunks::<1>().0, &mut expected);
            assert_eq!(repeats::<1>(&bytes), expected);
            assert_eq!(repeats::<4>(bytemuck::cast_slice(&words)), expected);
            assert_eq!(repeated_bits(bits.words(), len), expected);
        }
    }
}
