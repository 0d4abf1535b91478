//! Parses the numbers that most files hold, eight digits at a time. Any other is left to the libraries.

use wide::u8x16;

/// A number, with its value if that was cheap to get.
#[derive(Clone, Copy)]
pub(crate) enum Number<'a> {
    /// An integer of up to 18 digits.
    Int(i64),
    /// A number with a point or an exponent of one or two digits, and no more than the 17 digits that tell floats
    /// apart. It has a fraction unless it has an exponent.
    Float(Option<Fraction>),
    /// Any other, Python's `NaN` and `Infinity` included.
    Text(&'a str),
}

#[derive(Clone, Copy)]
pub(crate) struct Fraction {
    digits: u64,
    /// How many of them follow the point.
    scale: u8,
    negative: bool,
}

const LONGEST: usize = 19;

const POWERS: [u64; LONGEST + 1] = {
    let (mut powers, mut scale) = ([1; LONGEST + 1], 1);
    while scale <= LONGEST {
        powers[scale] = 10 * powers[scale - 1];
        scale += 1;
    }
    powers
};

/// For each power of ten, the leading 62 bits of its reciprocal, rounded down, and how far they are shifted.
const RECIPROCALS: [(u64, u32); LONGEST + 1] = {
    let (mut reciprocals, mut scale) = ([(0, 0); LONGEST + 1], 0);
    while scale <= LONGEST {
        let shift = 62 + POWERS[scale].ilog2();
        reciprocals[scale] = (((1 << shift) / POWERS[scale] as u128) as u64, shift);
        scale += 1;
    }
    reciprocals
};

impl Fraction {
    /// The nearest float, or `None` for the few numbers that lie too close to the middle of two.
    #[inline(always)]
    pub fn value(self) -> Option<f64> {
        let (reciprocal, shift) = RECIPROCALS[usize::from(self.scale)];
        let zeros = (self.digits | 1).leading_zeros();
        // The exact product is less than 2 above this one. If both ends round alike, so does all between them.
        let low = ((u128::from(self.digits << zeros) * u128::from(reciprocal)) >> 64) as i64;
        let unit = f64::from_bits(
            u64::from(self.negative) << 63 | u64::from(1023 + 64 - shift - zeros) << 52,
        );
        (low as f64 == (low + 2) as f64 || self.digits == 0).then_some(low as f64 * unit)
    }
}

type Window = [u8; 48];

/// A set bit for each of the first 32 bytes that is not a digit, and for all that follow.
#[inline(always)]
fn non_digits(text: &Window) -> u64 {
    let digits = |part: usize| {
        let values = u8x16::from(text.as_chunks::<16>().0[part]) ^ u8x16::splat(b'0');
        values.min(u8x16::splat(9)).simd_eq(values).to_bitmask()
    };
    !u64::from(digits(0) | digits(1) << 16)
}

/// The value of the `len` digits at `at`, at most eight.
#[inline(always)]
fn eight_digits(text: &Window, at: usize, len: usize) -> u64 {
    let word = u64::from_le_bytes(*text[at..].first_chunk().expect("the window is long enough"));
    let digits = (word & 0x0f0f_0f0f_0f0f_0f0f).unbounded_shl(64 - 8 * len as u32);
    let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The value of the `len` digits at `at`, at most [`LONGEST`].
#[inline(always)]
fn digits(text: &Window, at: usize, len: usize) -> u64 {
    if len <= 8 {
        return eight_digits(text, at, len);
    }
    // Floats have about 16 digits, so a branch on that would be the toss of a coin.
    let (middle, last) = (len.min(16) - 8, len.saturating_sub(16));
    let leading = eight_digits(text, at, 8) * POWERS[middle] + eight_digits(text, at + 8, middle);
    leading * POWERS[last] + eight_digits(text, at + 16, last)
}

/// The number at the start of `text` and its length, if it is short and well formed.
///
/// The length comes from one mask, so the next token need not wait for this one's arithmetic.
#[inline(always)]
pub(crate) fn short_number<'a>(text: &Window) -> Option<(Number<'a>, usize)> {
    let negative = text[0] == b'-';
    let (start, stops) = (
        usize::from(negative),
        non_digits(text) ^ u64::from(negative),
    );
    let point = stops.trailing_zeros() as usize;
    if !(start + 1..start + LONGEST).contains(&point)
        || ((text[start] == b'0') & (point > start + 1))
    {
        return None;
    }
    let whole = digits(text, start, point - start);
    if (text[point] != b'.') & (text[point] | 0x20 != b'e') {
        let value = if negative {
            -(whole as i64)
        } else {
            whole as i64
        };
        return (!negative | (whole != 0)).then_some((Number::Int(value), point));
    }
    let (mut all, mut scale, mut end) = (whole, 0, point);
    if text[point] == b'.' {
        end = (stops & (stops - 1)).trailing_zeros() as usize;
        scale = end - point - 1;
        if !(1..=LONGEST).contains(&scale) || end >= 32 {
            return None;
        }
        all = whole
            .checked_mul(POWERS[scale])?
            .checked_add(digits(text, point + 1, scale))?;
    }
    if all >= POWERS[17] || whole >> f64::MANTISSA_DIGITS > 0 {
        return None;
    }
    if text[end] | 0x20 != b'e' {
        return Some((
            Number::Float(Some(Fraction {
                digits: all,
                scale: scale as u8,
                negative,
            })),
            end,
        ));
    }
    let exponent = end + 1 + usize::from(matches!(text[end + 1], b'+' | b'-'));
    let len = text[exponent..][..3]
        .iter()
        .position(|byte| !byte.is_ascii_digit())
        .filter(|&len| len > 0)?;
    Some((Number::Float(None), exponent + len))
}
