//! Reckons what a codec will spend on the repeats in a PLAIN page, at a small part of the cost of compressing it.

use super::scratch::Scratch;
use crate::Codec;

/// The quick codecs often miss a value that last came more bytes ago than this.
const REACH: f64 = 32768.0;

/// About the least and the most bytes that the repeats among `indices` add to their `entries`, if the codec
/// [is quick](is_quick). An entry takes `plain` bytes, and `compressed` bytes among the others.
///
/// A repeat becomes a match, unless it lengthens the one before. At best a match costs what its distance does, and at
/// worst as much as a new value. The factors were fitted to columns of numbers and text, 600 to 16,384 values long.
pub(super) fn cost(indices: &[u32], entries: usize, plain: f64, compressed: f64, codec: Codec) -> [f64; 2] {
    let mut places = Scratch::new();
    let places: &mut [u32] = bytemuck::cast_slice_mut(places.grow(4 * entries));
    places.fill(0);
    let (reach, mut before) = ((REACH / plain) as u32, 0);
    let (mut matches, mut doubtful, mut logarithms) = (0, 0, 0);
    for (place, &index) in (1..).zip(indices) {
        let last = std::mem::replace(&mut places[index as usize], place);
        let distance = if last == 0 { 0 } else { place - last };
        let starts = (distance != before) & (distance != 0);
        matches += u64::from(starts);
        doubtful += u64::from(starts | (distance > reach));
        // A float's bits are its logarithm, near enough.
        logarithms += u64::from(starts) * u64::from((distance as f32).to_bits());
        before = distance;
    }
    let distance_bits = (logarithms / matches.max(1)) as f64 / f64::from(1 << 23) - 127.0 + plain.log2();
    let (match_bits, as_new) = match codec {
        Codec::Zstd(_) => (1.5 * distance_bits + 1.0, 0.9 * compressed),
        _ => (2.0 * distance_bits + 2.0, compressed),
    };
    // Snappy spends 3 bytes on each 64 of a long match.
    let lengthening = (indices.len() - entries - doubtful as usize) as f64 * plain * 3.0 / 64.0;
    [matches as f64 * as_new.min(match_bits / 8.0), doubtful as f64 * as_new + lengthening]
}

/// Whether [`cost`] holds for `codec`.
pub(super) fn is_quick(codec: Codec) -> bool {
    matches!(codec, Codec::Snappy | Codec::Lz4 | Codec::Zstd(1..=3))
}
