//! UUIDs and their text.

use std::str::FromStr;

use crate::{Error, Result};

/// A UUID, as its 16 bytes. It prints and parses in the usual hyphenated form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub [u8; 16]);

/// Where each byte's two digits lie in the text, and where the hyphens do.
const PLACES: [usize; 16] = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
const HYPHENS: [usize; 4] = [8, 13, 18, 23];
const DIGITS: &[u8; 16] = b"0123456789abcdef";

impl Uuid {
    /// Appends the text that `Display` gives, without the cost of a formatter.
    pub fn write_text(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&[b'-'; 36]);
        let Some(text) = out.last_chunk_mut::<36>() else {
            return;
        };
        for (place, byte) in PLACES.into_iter().zip(self.0) {
            [text[place], text[place + 1]] =
                [byte >> 4, byte & 15].map(|digit| DIGITS[usize::from(digit)]);
        }
    }
}

impl FromStr for Uuid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Uuid> {
        let is_sound = |text: &[u8; 36]| {
            // Digits and letters come at random, so the test has no branch.
            let is_digit =
                |byte: u8| (byte.wrapping_sub(b'0') < 10) | ((byte | 0x20).wrapping_sub(b'a') < 6);
            let digits: u8 = text.iter().map(|&byte| u8::from(is_digit(byte))).sum();
            digits == 32 && HYPHENS.iter().all(|&place| text[place] == b'-')
        };
        let sound = text.as_bytes().try_into().ok().filter(is_sound);
        let text = sound.ok_or_else(|| error!(Value, "{text:?} is not a UUID"))?;
        // In either case, a letter has the bit for 64, and its low bits count from 1.
        let digit = |place: usize| (text[place] & 15) + 9 * (text[place] >> 6);
        Ok(Uuid(
            PLACES.map(|place| digit(place) << 4 | digit(place + 1)),
        ))
    }
}
