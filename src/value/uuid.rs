//! UUIDs and their text.

use std::str::FromStr;

use crate::{Error, Result};

/// A UUID, as its 16 bytes. It prints and parses in the usual hyphenated form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub [u8; 16]);

impl Uuid {
    /// Appends the text that `Display` gives, without the cost of a formatter.
    pub fn write_text(&self, out: &mut Vec<u8>) {
        for (index, byte) in self.0.into_iter().enumerate() {
            out.extend(matches!(index, 4 | 6 | 8 | 10).then_some(b'-'));
            out.extend([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
        }
    }
}

impl FromStr for Uuid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Uuid> {
        let grouped = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
        let mut digits = text.chars().filter(|&c| c != '-');
        let value = digits.try_fold(0, |value: u128, digit| Some(value << 4 | u128::from(digit.to_digit(16)?)));
        value
            .filter(|_| grouped)
            .map(|value| Uuid(value.to_be_bytes()))
            .ok_or_else(|| error!(Value, "{text:?} is not a UUID"))
    }
}
