//! The kernels for 64-bit Arm. Every such processor has NEON, so the compiler vectorises plain loops by itself; these
//! are the ones that need a byte shuffle or a bit for each lane.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::lanes::{UNPACK, WIDEST, is_sparse};
use super::{low_bits, padded, scalar};

#[target_feature(enable = "neon")]
#[inline]
pub fn unpack32(packed: &[u8], width: usize, out: &mut [u32]) {
    if width > WIDEST {
        return scalar::unpack32(packed, width, out);
    }
    let (bytes, shifts): ([uint8x16_t; 2], [int32x4_t; 2]) =
        (cast(UNPACK[width].0), cast(UNPACK[width].1));
    // A shift to the left by a negative count is one to the right.
    let (shifts, mask) = (
        [vnegq_s32(shifts[0]), vnegq_s32(shifts[1])],
        vdupq_n_u32(low_bits(width) as u32),
    );
    let half = |start: usize, half: usize| {
        vandq_u32(
            vshlq_u32(
                cast(vqtbl1q_u8(padded(packed, start), bytes[half])),
                shifts[half],
            ),
            mask,
        )
    };
    let (groups, rest) = out.as_chunks_mut::<8>();
    for (group, slots) in groups.iter_mut().enumerate() {
        *slots = cast([half(group * width, 0), half(group * width + width / 2, 1)]);
    }
    if !rest.is_empty() {
        scalar::unpack32(
            packed.get(groups.len() * width..).unwrap_or_default(),
            width,
            rest,
        );
    }
}

/// For one mask over the values of a vector: which byte goes where, and how many are picked. 0xff stands for zero.
type Shuffle = ([u8; 16], u8);

/// One for each mask over values of `width` bytes.
const fn shuffles<const MASKS: usize>(width: usize, spreading: bool) -> [Shuffle; MASKS] {
    let (mut table, mut entry) = ([([0xff; 16], 0); MASKS], 0);
    while entry < 16 * MASKS {
        let (mask, sparse) = (entry / 16, entry % 16);
        let (order, dense) = &mut table[mask];
        if mask >> (sparse / width) & 1 == 1 {
            let (to, from) = if spreading {
                (sparse, *dense)
            } else {
                (*dense as usize, sparse as u8)
            };
            order[to] = from;
            *dense += 1;
        }
        entry += 1;
    }
    table
}

// A value of 16 bytes fills a vector, so the scalar kernels already move it in one instruction.
static SPREAD: ([Shuffle; 16], [Shuffle; 4]) = (shuffles(4, true), shuffles(8, true));
static SELECT: ([Shuffle; 16], [Shuffle; 4]) = (shuffles(4, false), shuffles(8, false));

/// Calls `shuffle` with each vector of a sparse side of `slots` values, its place on the dense side and its order. It
/// takes whole words while `dense` bytes hold a vector more than they need. Returns the words and dense bytes done.
#[inline(always)]
fn by_vectors(
    mask: &[u64],
    (slots, dense): (usize, usize),
    table: &[Shuffle],
    mut shuffle: impl FnMut(usize, usize, uint8x16_t),
) -> (usize, usize) {
    let (lanes, mut words, mut at) = (table.len().ilog2() as usize, 0, 0);
    for &word in mask.iter().take(slots / 64) {
        if at + word.count_ones() as usize * (16 / lanes) + 16 > dense {
            break;
        }
        for vector in 0..64 / lanes {
            let (order, picked) = table[(word >> (vector * lanes)) as usize % table.len()];
            shuffle(words * (64 / lanes) + vector, at, cast(order));
            at += usize::from(picked);
        }
        words += 1;
    }
    (words, at)
}

#[target_feature(enable = "neon")]
pub fn spread(dense: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
    let (sizes, vectors) = (
        (out.len() / width, dense.len()),
        out.as_chunks_mut::<16>().0,
    );
    let shuffle =
        |vector: usize, at, order| vectors[vector] = cast(vqtbl1q_u8(padded(dense, at), order));
    let (words, used) = match width {
        _ if is_sparse(mask) => (0, 0),
        4 => by_vectors(mask, sizes, &SPREAD.0, shuffle),
        8 => by_vectors(mask, sizes, &SPREAD.1, shuffle),
        _ => (0, 0),
    };
    scalar::spread(
        &dense[used..],
        width,
        &mask[words..],
        &mut out[words * 64 * width..],
    );
}

#[target_feature(enable = "neon")]
pub fn select(values: &[u8], width: usize, mask: &[u64], out: &mut [u8]) {
    let (sizes, vectors) = (
        (values.len() / width, out.len()),
        values.as_chunks::<16>().0,
    );
    let shuffle = |vector: usize, at: usize, order| {
        out[at..at + 16].copy_from_slice(bytemuck::bytes_of(&vqtbl1q_u8(
            cast(vectors[vector]),
            order,
        )));
    };
    let (words, used) = match width {
        _ if is_sparse(mask) => (0, 0),
        4 => by_vectors(mask, sizes, &SELECT.0, shuffle),
        8 => by_vectors(mask, sizes, &SELECT.1, shuffle),
        _ => (0, 0),
    };
    scalar::select(
        &values[words * 64 * width..],
        width,
        &mask[words..],
        &mut out[used..],
    );
}

#[target_feature(enable = "neon")]
pub fn at_least(levels: &[u8], floor: u8, out: &mut [u64]) {
    // Each lane that passes keeps its own bit of a byte, and three rounds of adding neighbours bring those together.
    let (floors, places) = (
        vdupq_n_u8(floor),
        cast([[1u8, 2, 4, 8, 16, 32, 64, 128]; 2]),
    );
    for (start, slot) in (0..levels.len()).step_by(64).zip(out) {
        let vectors: [uint8x16_t; 4] = padded(levels, start);
        let bits = |index: usize| vandq_u8(vcgeq_u8(vectors[index], floors), places);
        let quads = vpaddq_u8(vpaddq_u8(bits(0), bits(1)), vpaddq_u8(bits(2), bits(3)));
        *slot = vgetq_lane_u64::<0>(cast(vpaddq_u8(quads, quads))) & low_bits(levels.len() - start);
    }
}
