//! Writes and reads the escapes of two characters 64 bytes at a time, with no branch on where they are.
//!
//! Prose has one in every line or so, and each costs the portable code in `text` a mispredicted branch. That code takes
//! over wherever these kernels stop, and does all the work on other processors.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use crate::text::TABLES;

fn is_available() -> bool {
    is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("popcnt")
}

/// Appends the start of `text` with its escapes, and returns the rest. It stops before any `\u` would be needed.
pub fn escape<'a>(text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    if is_available() {
        // SAFETY: the processor has the features.
        unsafe { escape_blocks(text, out) }
    } else {
        text
    }
}

/// Decodes the start of the inside of a string to `out`, and returns how many bytes it took and gave. It stops at the
/// string's end, a `\u` or anything malformed, and may stop earlier, but never inside an escape.
pub fn unescape(text: &[u8], out: &mut [u8]) -> (usize, usize) {
    if is_available() {
        // SAFETY: the processor has the features.
        unsafe { unescape_blocks(text, out) }
    } else {
        (0, 0)
    }
}

#[target_feature(enable = "avx512f")]
fn load(bytes: &[u8; 64]) -> __m512i {
    // SAFETY: it reads those 64 bytes.
    unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) }
}

/// The entry of `table` for each byte of ASCII, and 0 for any other.
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn look_up(table: &[u8; 256], bytes: __m512i) -> __m512i {
    let quarters = table.as_chunks().0;
    _mm512_maskz_permutex2var_epi8(
        !_mm512_movepi8_mask(bytes),
        load(&quarters[0]),
        bytes,
        load(&quarters[1]),
    )
}

/// For each half of a block, the indices that interleave the bytes of two vectors.
const INTERLEAVED: [[u8; 64]; 2] = {
    let (mut indices, mut at) = ([[0; 64]; 2], 0);
    while at < 128 {
        indices[at / 64][at % 64] = (at / 2 + at % 2 * 64) as u8;
        at += 1;
    }
    indices
};

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,popcnt")]
fn escape_blocks<'a>(mut text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    while !text.is_empty() {
        let len = text.len().min(64);
        let present = u64::MAX >> (64 - len);
        // SAFETY: a prefetch may name any address, and the load reads only the first `len` bytes.
        let bytes = unsafe {
            // Text is often in no cache, and waiting for it took two thirds of the time.
            _mm_prefetch::<_MM_HINT_T0>(text.as_ptr().wrapping_add(4096).cast());
            _mm512_maskz_loadu_epi8(present, text.as_ptr().cast())
        };
        let letters = look_up(&TABLES.1, bytes);
        let escaped = _mm512_mask_cmpneq_epi8_mask(
            _mm512_test_epi8_mask(letters, letters),
            bytes,
            splat(b'/'),
        );
        if _mm512_mask_cmplt_epu8_mask(present & !escaped, bytes, splat(b' ')) != 0 {
            break;
        }
        // Each byte becomes two, of which the first is a backslash or 0. The zeros are then squeezed out.
        let firsts = _mm512_maskz_mov_epi8(escaped, splat(b'\\'));
        let seconds = _mm512_mask_mov_epi8(bytes, escaped, letters);
        out.reserve(128);
        let (room, mut filled) = (out.spare_capacity_mut().as_mut_ptr(), 0);
        for indices in &INTERLEAVED {
            let pairs = _mm512_permutex2var_epi8(firsts, load(indices), seconds);
            let kept = _mm512_test_epi8_mask(pairs, pairs);
            // SAFETY: there is room for 128 bytes, and the first half has filled at most 64.
            unsafe {
                _mm512_storeu_si512(
                    room.add(filled).cast(),
                    _mm512_maskz_compress_epi8(kept, pairs),
                )
            };
            filled += kept.count_ones() as usize;
        }
        // SAFETY: that many have just been written.
        unsafe { out.set_len(out.len() + filled) };
        text = &text[len..];
    }
    text
}

#[target_feature(enable = "avx512bw,avx512vbmi,avx512vbmi2,popcnt")]
fn unescape_blocks(text: &[u8], out: &mut [u8]) -> (usize, usize) {
    const ODD: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    let (mut taken, mut given) = (0, 0);
    while let (Some(block), Some(room)) = (
        text[taken..].first_chunk(),
        out[given..].first_chunk_mut::<64>(),
    ) {
        let bytes = load(block);
        let backslashes = _mm512_cmpeq_epi8_mask(bytes, splat(b'\\'));
        // Every other backslash of a run starts an escape. The borrow tells runs at odd places from those at even ones.
        let starts = ((backslashes << 1 | ODD).wrapping_sub(backslashes) ^ ODD) & backslashes;
        let (letters, meanings) = (starts << 1, look_up(&TABLES.0, bytes));
        let known = _mm512_mask_test_epi8_mask(letters, meanings, meanings);
        let ends =
            _mm512_cmpeq_epi8_mask(bytes, splat(b'"')) | _mm512_cmplt_epu8_mask(bytes, splat(b' '));
        let stops = (ends & !letters) | (starts & !(known >> 1));
        let decoded =
            _mm512_maskz_compress_epi8(!starts, _mm512_mask_mov_epi8(bytes, letters, meanings));
        // SAFETY: it writes those 64 bytes.
        unsafe { _mm512_storeu_si512(room.as_mut_ptr().cast(), decoded) };
        if stops == 0 {
            (taken, given) = (taken + 64, given + starts.count_zeros() as usize);
            continue;
        }
        let len = stops.trailing_zeros() as usize;
        (taken, given) = (
            taken + len,
            given + (!starts & !(u64::MAX << len)).count_ones() as usize,
        );
        // The last byte may start an escape whose letter the next block will show.
        if len < 63 {
            break;
        }
    }
    (taken, given)
}

#[target_feature(enable = "avx512f")]
fn splat(byte: u8) -> __m512i {
    _mm512_set1_epi8(byte as i8)
}
