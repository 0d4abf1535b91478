//! Base64 that can be read from any position, so that one column of a wide schema costs little.

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const INVALID: u8 = 0xff;

/// The six bits of each character. Padding counts as zeros.
const SEXTETS: [u8; 256] = {
    let (mut table, mut value) = ([INVALID; 256], 0);
    while value < 64 {
        table[ALPHABET[value] as usize] = value as u8;
        value += 1;
    }
    table[b'=' as usize] = 0;
    table
};

pub(super) fn encode(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len().div_ceil(3) * 4);
    for group in bytes.chunks(3) {
        let byte = |at: usize| group.get(at).copied().unwrap_or(0);
        let bits = u32::from_be_bytes([0, byte(0), byte(1), byte(2)]);
        for at in 0..4 {
            let character = ALPHABET[(bits >> (18 - 6 * at)) as usize % 64];
            text.push(if at <= group.len() { character } else { b'=' });
        }
    }
    text
}

/// The bytes that some base64 text stands for. A read past their end, or of a character that is not
/// base64, gives `None`.
#[derive(Clone, Copy)]
pub(super) struct Decoded<'a> {
    text: &'a [u8],
    len: usize,
}

impl<'a> Decoded<'a> {
    pub fn new(text: &'a [u8]) -> Decoded<'a> {
        let padding = text.iter().rev().take(2).filter(|&&byte| byte == b'=');
        let characters = text.len() - padding.count();
        let len = characters / 4 * 3 + characters % 4 * 3 / 4;
        Decoded { text, len }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The six bytes from the start of the group of three in which `at` lies.
    #[inline]
    fn two_groups(&self, at: usize) -> Option<[u8; 6]> {
        let rest = &self.text[at / 3 * 4..];
        let characters = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [b'='; 8];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let (mut bits, mut all) = (0u64, 0);
        for sextet in characters.map(|character| SEXTETS[usize::from(character)]) {
            (bits, all) = (bits << 6 | u64::from(sextet), all | sextet);
        }
        let [_, _, bytes @ ..] = bits.to_be_bytes();
        (all != INVALID).then_some(bytes)
    }

    /// Up to four bytes.
    #[inline]
    pub fn array<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        at.checked_add(N).filter(|&end| end <= self.len)?;
        self.two_groups(at)?[at % 3..].first_chunk().copied()
    }

    /// Replaces the contents of `out`.
    pub fn read(&self, mut at: usize, len: usize, out: &mut Vec<u8>) -> Option<()> {
        let end = at.checked_add(len).filter(|&end| end <= self.len)?;
        out.clear();
        while at < end {
            let bytes = &self.two_groups(at)?[at % 3..];
            out.extend_from_slice(&bytes[..bytes.len().min(end - at)]);
            at += bytes.len();
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The examples of RFC 4648, section 10.
    const EXAMPLES: [&str; 7] = [
        "", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy",
    ];

    #[test]
    fn the_examples_of_the_standard_encode_and_decode_from_every_position() {
        for (len, text) in EXAMPLES.into_iter().enumerate() {
            let (bytes, mut out) = (&b"foobar"[..len], Vec::new());
            assert_eq!(encode(bytes), text.as_bytes());
            for text in [text, text.trim_end_matches('=')] {
                let decoded = Decoded::new(text.as_bytes());
                for at in 0..=len {
                    assert_eq!(decoded.read(at, len - at, &mut out), Some(()));
                    assert_eq!(out, bytes[at..]);
                    assert_eq!(decoded.array::<4>(at), bytes[at..].first_chunk().copied());
                    assert_eq!(decoded.read(at, len - at + 1, &mut out), None);
                }
            }
        }
    }
}
