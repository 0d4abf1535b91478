//! The bytes that a JSON string must escape: finding them, reading them, and writing them.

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
            Escape::Controls => {
                c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
            }
            Escape::Ascii => !matches!(c, ' '..='~'),
        }
    }

    /// Escapes more of `json`. The characters in question can only be inside its strings.
    pub fn apply(self, json: &mut Vec<u8>) {
        if self == Escape::Minimal || (json.is_ascii() && !json.contains(&0x7f)) {
            return;
        }
        let before = std::mem::take(json);
        let before = simdutf8::basic::from_utf8(&before)
            .map_or_else(|_| String::from_utf8_lossy(&before), Into::into);
        let mut rest = &*before;
        json.reserve(rest.len() + rest.len() / 8);
        while let (plain, other) = rest.split_at(len_below_delete(rest.as_bytes()))
            && let Some(c) = other.chars().next()
        {
            let is_escaped = self.covers(c);
            json.extend_from_slice(
                &rest.as_bytes()[..plain.len() + if is_escaped { 0 } else { c.len_utf8() }],
            );
            c.encode_utf16(&mut [0; 2])
                .iter()
                .filter(|_| is_escaped)
                .for_each(|&unit| write_unit(unit, json));
            rest = &other[c.len_utf8()..];
        }
        json.extend_from_slice(rest.as_bytes());
    }
}

/// The number of bytes before the first that is DEL or not ASCII.
fn len_below_delete(text: &[u8]) -> usize {
    let is_low = |block: &&[u8; 16]| {
        u8x16::from(**block)
            .saturating_add(u8x16::splat(1))
            .to_bitmask()
            == 0
    };
    let whole = 16 * text.as_chunks().0.iter().take_while(is_low).count();
    whole
        + text[whole..]
            .iter()
            .take_while(|&&byte| byte < 0x7f)
            .count()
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

#[inline(always)]
fn specials_of_64(block: &[u8; 64]) -> u64 {
    block
        .as_chunks()
        .0
        .iter()
        .enumerate()
        .fold(0, |all, (index, part)| {
            all | u64::from(specials(part)) << (16 * index)
        })
}

/// The letter after the backslash in each escape of two characters, and the byte that it stands for.
const ESCAPES: [(u8, u8); 8] = [
    (b'"', b'"'),
    (b'\\', b'\\'),
    (b'/', b'/'),
    (b'b', 8),
    (b't', 9),
    (b'n', 10),
    (b'f', 12),
    (b'r', 13),
];

/// [`ESCAPES`] by letter and by byte, with 0 where there is none.
pub(crate) const TABLES: ([u8; 256], [u8; 256]) = {
    let (mut bytes, mut letters, mut index) = ([0; 256], [0; 256], 0);
    while index < ESCAPES.len() {
        let (letter, byte) = ESCAPES[index];
        (bytes[letter as usize], letters[byte as usize]) = (byte, letter);
        index += 1;
    }
    (bytes, letters)
};

/// Decodes a string from after its opening quote to the start of `out`, and returns how many bytes it took and gave.
/// It gives up on a string that is malformed, or that ends less than 128 bytes before `text` does.
///
/// One search serves all the escapes in 64 bytes, and each stretch between them is one copy of fixed size.
pub(crate) fn unescape(text: &[u8], out: &mut Vec<u8>) -> Option<(usize, usize)> {
    let (mut taken, mut given) = (0, 0);
    loop {
        #[cfg(target_arch = "x86_64")]
        {
            let (from, to) = crate::avx512::unescape(&text[taken..], &mut out[given..]);
            (taken, given) = (taken + from, given + to);
        }
        let window = text[taken..].first_chunk::<128>()?;
        if out.len() < given + 192 {
            out.resize(2 * given + 192, 0);
        }
        let room = out[given..].first_chunk_mut::<192>()?;
        let (mut found, mut from, mut to) = (specials_of_64(window.first_chunk()?), 0, 0);
        while from < 64 {
            room[to..][..64].copy_from_slice(&window[from..][..64]);
            let at = found.trailing_zeros() as usize;
            (from, to) = (at, to + at - from);
            if at == 64 {
                break;
            }
            let (len, decoded) = match (window[at], TABLES.0[usize::from(window[at + 1])]) {
                (b'\\', byte @ 1..) => {
                    room[to] = byte;
                    (2, 1)
                }
                (b'"', _) => return Some((taken + at + 1, given + to)),
                _ => character(&window[at..])
                    .map(|(len, c)| (len, c.encode_utf8(&mut room[to..]).len()))?,
            };
            (from, to) = (at + len, to + decoded);
            found &= (u64::MAX << len) << at;
        }
        (taken, given) = (taken + from, given + to);
    }
}

/// The length of the `\u` escape or surrogate pair at the start of `text`, and its character.
#[inline(always)]
fn character(text: &[u8]) -> Option<(usize, char)> {
    const DIGITS: [u32; 256] = {
        let (mut digits, mut byte) = ([u32::MAX; 256], 0);
        while byte < 256 {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                digits[byte] = digit;
            }
            byte += 1;
        }
        digits
    };
    let unit = |at: usize| {
        let digits = text[at..].strip_prefix(b"\\u")?.first_chunk::<4>()?;
        u16::try_from(
            digits
                .iter()
                .fold(0, |unit, &digit| unit << 4 | DIGITS[usize::from(digit)]),
        )
        .ok()
    };
    let first = unit(0)?;
    match char::from_u32(first.into()) {
        Some(c) => Some((6, c)),
        None => Some((12, char::decode_utf16([first, unit(6)?]).next()?.ok()?)),
    }
}

/// Appends the first `len` of `bytes`. A copy of fixed size is a move or two, where one of any size is a call.
#[inline(always)]
fn push_prefix<const N: usize>(bytes: &[u8; N], len: usize, out: &mut Vec<u8>) {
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
    #[cfg(target_arch = "x86_64")]
    let text = crate::avx512::escape(text, out);
    // Most values need no escape, which one more block, overlapping the others, shows with no loop over the tail.
    let clean =
        |last| specials(last) == 0 && text.as_chunks().0.iter().all(|block| specials(block) == 0);
    let mut rest = text;
    if !text.last_chunk().is_some_and(clean) {
        while let Some(window) = rest.first_chunk::<128>() {
            let (mut found, mut from) = (specials_of_64(&window.as_chunks().0[0]), 0);
            loop {
                let at = found.trailing_zeros() as usize;
                push_prefix::<64>(&window[from..].as_chunks().0[0], at - from, out);
                if at == 64 {
                    break;
                }
                write_escape(window[at], out);
                (found, from) = (found & (found - 1), at + 1);
            }
            rest = &rest[64..];
        }
        while let (plain, [special, after @ ..]) = rest.split_at(plain_len(rest)) {
            out.extend_from_slice(plain);
            write_escape(*special, out);
            rest = after;
        }
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

#[inline(always)]
fn write_escape(byte: u8, out: &mut Vec<u8>) {
    match TABLES.1[usize::from(byte)] {
        0 => write_unit(byte.into(), out),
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
                len += json[1..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_alphabetic())
                    .count();
                write_utf8(&json[..len], out);
            }
            _ => out.push(first),
        }
        json = &json[len..];
    }
}
