//! Reckons what a codec will spend on the repeats in a PLAIN page, at a small part of the cost of compressing it.
//!
//! A repeat becomes a match, unless it lengthens the one before. At best a match costs what its distance does, and at
//! worst as much as a new value. The factors were fitted to columns of numbers and text, 600 to 16,384 values long.

use std::hint::select_unpredictable;

use super::scratch::Scratch;
use crate::{Codec, bits};

/// The quick codecs often miss a value that last came more bytes ago than this.
const REACH: f64 = 32768.0;

pub(super) struct Repeats {
    matches: f64,
    /// The usual bytes for one of them.
    match_size: f64,
    /// The matches, and the repeats that are out of reach.
    doubtful: f64,
    /// The bytes for all other repeats.
    lengthening: f64,
    /// The cost of a value that comes again, as a share of the first time.
    discount: f64,
}

impl Repeats {
    /// Those among `indices` of `entries`, each of which takes `plain` bytes. `None` unless `codec` is a quick one.
    pub fn new(indices: &[u32], entries: usize, plain: f64, codec: Codec) -> Option<Repeats> {
        let (bits_per_doubling, least_bits, discount) = match codec {
            Codec::Snappy | Codec::Lz4 => (2.0, 2.0, 1.0),
            Codec::Zstd(1..=3) => (1.5, 1.0, 0.9),
            _ => return None,
        };
        let mut places = Scratch::new();
        let places: &mut [u32] = bytemuck::cast_slice_mut(places.grow(4 * entries));
        places.fill(0);
        // How long ago each value last came, or 0, after a 0 for the start.
        let mut distances = Scratch::new();
        let distances: &mut [u32] = bytemuck::cast_slice_mut(distances.grow(4 + 4 * indices.len()));
        distances[0] = 0;
        for ((place, &index), distance) in (1..).zip(indices).zip(&mut distances[1..]) {
            let last = std::mem::replace(&mut places[index as usize], place);
            *distance = select_unpredictable(last == 0, 0, place - last);
        }
        let reach = (REACH / plain) as u32;
        let (matches, doubtful, logarithms) = bits::vectorized(
            #[inline(always)]
            || {
                let (mut matches, mut doubtful, mut logarithms) = (0, 0, 0);
                for (&before, &distance) in distances.iter().zip(&distances[1..]) {
                    let starts = (distance != before) & (distance != 0);
                    matches += u32::from(starts);
                    doubtful += u32::from(starts | (distance > reach));
                    // A float's bits are its logarithm, near enough.
                    logarithms += u64::from(if starts {
                        (distance as i32 as f32).to_bits()
                    } else {
                        0
                    });
                }
                (u64::from(matches), doubtful as usize, logarithms)
            },
        );
        let doublings =
            (logarithms / matches.max(1)) as f64 / f64::from(1 << 23) - 127.0 + plain.log2();
        Some(Repeats {
            matches: matches as f64,
            match_size: (bits_per_doubling * doublings + least_bits) / 8.0,
            doubtful: doubtful as f64,
            // Snappy spends 3 bytes on each 64 of a long match.
            lengthening: (indices.len() - entries - doubtful) as f64 * plain * 3.0 / 64.0,
            discount,
        })
    }

    /// About the least that they add to the compressed entries, if each of those takes `entry_size` bytes.
    pub fn least(&self, entry_size: f64) -> f64 {
        self.matches * self.match_size.min(self.discount * entry_size)
    }

    /// About the most.
    pub fn most(&self, entry_size: f64) -> f64 {
        self.doubtful * self.discount * entry_size + self.lengthening
    }
}
