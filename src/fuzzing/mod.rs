//! The ways in to private code for the targets in `fuzz/`. Each takes any bytes, and panics only at a fault.

mod decoders;
mod kernels;

use bytes::Bytes;
pub use decoders::decoders;
pub use kernels::kernels;

use crate::encoding::STEP;
#[cfg(feature = "write")]
pub use crate::keys::fuzzing::{key_seeds, keys};
use crate::page::{Header, Page};
use crate::{Compression, Leaf, Physical, Repetition, Type, thrift};

/// Reads a page header, decompresses the page after it, and decodes its levels. The first three bytes are the codec and
/// the maximum levels.
pub fn page(input: &[u8]) {
    let &[
        codec,
        max_repetition_level,
        max_definition_level,
        ref stored @ ..,
    ] = input
    else {
        return;
    };
    let mut decoder = thrift::Decoder::new(stored, 128);
    let Some(header) = Header::read(&mut decoder)
        .ok()
        .filter(|header| header.uncompressed_size < 1 << 24)
    else {
        return;
    };
    let body = &stored[decoder.position()..];
    let body = Bytes::copy_from_slice(body.get(..header.compressed_size).unwrap_or(body));
    let leaf = Leaf {
        path: Vec::new(),
        physical: Physical::Int32,
        ty: Type::Int32,
        repetition: Repetition::Optional,
        max_definition_level,
        max_repetition_level,
        annotation_ignored: false,
    };
    let Ok(page) = Page::decode(&header, body, Compression::from_code(codec.into()), &leaf) else {
        return;
    };
    let count = page.count.min(STEP);
    let (repetition, definition, _) = page.into_parts(max_repetition_level, max_definition_level);
    for (mut levels, max) in [
        (repetition, max_repetition_level),
        (definition, max_definition_level),
    ] {
        let mut out = [0; STEP + crate::bits::BLOCK];
        if levels.read_levels(count, max, &mut out).is_ok() {
            assert!(out[..count].iter().all(|&level| level <= max));
        }
    }
}

/// The same bytes on every call, with no pattern.
pub fn noise() -> impl Iterator<Item = u8> {
    let next = |state: &u64| {
        Some(
            state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407),
        )
    };
    std::iter::successors(Some(1), next).map(|state| (state >> 56) as u8)
}

#[test]
fn every_way_in_survives_noise() {
    let mut small_bytes = noise()
        .zip(noise().skip(7))
        .map(|(byte, shift)| byte >> (shift % 8));
    for len in 0..600 {
        let input: Vec<u8> = small_bytes.by_ref().take(len).collect();
        [page, decoders, kernels]
            .into_iter()
            .for_each(|target| target(&input));
    }
}
