//! The bytes that a JSON string must escape: finding them, and writing them.

use wide::u8x16;

/// Which characters are written as `\uXXXX`, beyond those that JSON demands. The values stay the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Escape {
    /// No others.
    #[default]
    Minimal,
    /// The other control characters too, which a terminal might obey, and those that would break or reorder its line.
    Controls,
    /// Everything but printable ASCII.
    Ascii,
}

impl Escape {
    /// Whether `c` is escaped as a control character or by this setting.
    pub fn covers(self, c: char) -> bool {
        match self {
            Escape::Minimal => c < ' ',
            Escape::Controls => c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'),
            Escape::Ascii => !matches!(c, ' '..='~'),
        }
    }

    /// Escapes more of `json`. The characters in question can only be inside its strings.
    pub fn apply(self, json: &mut Vec<u8>) {
        if self == Escape::Minimal || (json.is_ascii() && !json.contains(&0x7f)) {
            return;
        }
        let before = std::mem::take(json);
        for c in String::from_utf8_lossy(&before).chars() {
            if c >= '\x7f' && self.covers(c) {
                c.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| write_unit(unit, json));
            } else {
                json.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
    }
}

/// A set bit for each quote, backslash and control character.
#[inline(always)]
pub(crate) fn specials(block: &[u8; 16]) -> u32 {
    let bytes = u8x16::from(*block);
    let control = bytes.min(u8x16::splat(0x1f)).simd_eq(bytes);
    (control | bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\'))).to_bitmask()
}

#[inline(always)]
fn is_special(byte: u8) -> bool {
    byte < 0x20 || byte == b'"' || byte == b'\\'
}

/// The number of bytes before the first quote, backslash or control character.
#[inline(always)]
pub(crate) fn plain_len(text: &[u8]) -> usize {
    let (blocks, tail) = text.as_chunks();
    for (index, block) in blocks.iter().enumerate() {
        if let found @ 1.. = specials(block) {
            return 16 * index + found.trailing_zeros() as usize;
        }
    }
    16 * blocks.len() + tail.iter().take_while(|&&byte| !is_special(byte)).count()
}

/// Appends the first `len` of `bytes`. A copy of fixed size is a move or two, where one of any size is a call.
#[inline(always)]
pub(crate) fn push_prefix<const N: usize>(bytes: &[u8; N], len: usize, out: &mut Vec<u8>) {
    let end = out.len() + len;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// Appends `text` as a JSON string.
pub fn write_string(text: &str, out: &mut Vec<u8>) {
    write_utf8(text.as_bytes(), out);
}

pub(crate) fn write_utf8(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    // Most values need no escape, which one more block, overlapping the others, shows with no loop over the tail.
    let clean = |last| specials(last) == 0 && text.as_chunks().0.iter().all(|block| specials(block) == 0);
    let mut rest = text;
    if !text.last_chunk().is_some_and(clean) {
        while let Some(block) = rest.first_chunk::<32>() {
            let halves = block.as_chunks().0;
            let plain = (specials(&halves[0]) | specials(&halves[1]) << 16).trailing_zeros() as usize;
            if plain == 32 {
                out.extend_from_slice(block);
                rest = &rest[32..];
            } else {
                push_prefix(block, plain, out);
                write_escape(block[plain], out);
                rest = &rest[plain + 1..];
            }
        }
        while let Some(at) = rest.iter().position(|&byte| is_special(byte)) {
            out.extend_from_slice(&rest[..at]);
            write_escape(rest[at], out);
            rest = &rest[at + 1..];
        }
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

#[inline]
fn write_escape(byte: u8, out: &mut Vec<u8>) {
    const LETTERS: &[u8; 14] = b"uuuuuuuubtnufr";
    match LETTERS.get(usize::from(byte)).map_or(if byte < 0x20 { b'u' } else { byte }, |&letter| letter) {
        b'u' => write_unit(byte.into(), out),
        letter => out.extend_from_slice(&[b'\\', letter]),
    }
}

fn write_unit(unit: u16, out: &mut Vec<u8>) {
    out.extend_from_slice(b"\\u");
    out.extend([12, 8, 4, 0].map(|shift| b"0123456789abcdef"[usize::from(unit >> shift & 15)]));
}

/// Appends well-formed `json` without the white space between its tokens, and with any bare `NaN` or `Infinity` quoted.
pub(crate) fn compact(mut json: &[u8], out: &mut Vec<u8>) {
    while let Some(&first) = json.first() {
        let mut len = 1;
        match first {
            b' ' | b'\t' | b'\n' | b'\r' => {}
            b'"' => {
                len += plain_len(&json[len..]);
                while json[len] == b'\\' {
                    len += 2 + plain_len(&json[len + 2..]);
                }
                len += 1;
                out.extend_from_slice(&json[..len]);
            }
            b'N' | b'I' | b'-' if !json.get(1).is_some_and(u8::is_ascii_digit) => {
                len += json[1..].iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
                write_utf8(&json[..len], out);
            }
            _ => out.push(first),
        }
        json = &json[len..];
    }
}
