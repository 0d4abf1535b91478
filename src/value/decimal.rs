//! Exact decimals and their text.

use std::str::FromStr;

use super::push_digits;
use crate::{Error, Result};

/// The number `unscaled / 10^scale`. It prints with all of its scale, as in `12.30`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    /// The digits, without the point.
    pub unscaled: i128,
    /// How many of them follow the point.
    pub scale: u16,
}

/// A decimal of a type that has more than 38 digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BigDecimal<'a> {
    /// The digits, without the point, as little-endian two's complement.
    pub unscaled: &'a [u8],
    /// How many of them follow the point.
    pub scale: u16,
}

/// The bytes in memory of a decimal of more than 38 digits.
pub(crate) fn wide_width(precision: u16) -> usize {
    32 * usize::from(precision).div_ceil(76)
}

/// Whatever has fewer digits than this is what its nearest `f64` prints as.
pub(crate) const FLOAT_DIGITS: u64 = 10u64.pow(f64::DIGITS);

impl Decimal {
    /// The unscaled value at another `scale`, if that loses no digit and fits.
    pub fn rescale(self, scale: u16) -> Option<i128> {
        if scale == self.scale || self.unscaled == 0 {
            return Some(self.unscaled);
        }
        let factor = 10i128.checked_pow(scale.abs_diff(self.scale).into())?;
        if scale > self.scale {
            self.unscaled.checked_mul(factor)
        } else {
            (self.unscaled % factor == 0).then(|| self.unscaled / factor)
        }
    }

    /// The nearest `f64`.
    ///
    /// ```
    /// assert_eq!(lath::Decimal { unscaled: -1999, scale: 2 }.to_f64(), -19.99);
    /// ```
    pub fn to_f64(self) -> f64 {
        self.short_float()
            .unwrap_or_else(|| self.to_string().parse().unwrap_or(f64::NAN))
    }

    /// The nearest `f64`, if the digits are few. Both sides of the division are then exact, so it rounds only once.
    pub(crate) fn short_float(self) -> Option<f64> {
        let one = 10u64.checked_pow(self.scale.into())?;
        (self.unscaled.unsigned_abs() < FLOAT_DIGITS.into())
            .then(|| self.unscaled as i64 as f64 / one as f64)
    }

    /// Appends the text that `Display` gives, without the cost of a formatter.
    #[inline(always)]
    pub fn write_text(&self, out: &mut Vec<u8>) {
        let (Ok(digits), Some(one)) = (
            u64::try_from(self.unscaled.unsigned_abs()),
            10u64.checked_pow(self.scale.into()),
        ) else {
            return write_long(&self.unscaled.to_le_bytes(), self.scale, out);
        };
        // A sign that is taken back costs less than a branch that data of both signs would mispredict.
        out.push(b'-');
        out.truncate(out.len() - usize::from(self.unscaled >= 0));
        push_digits(out, digits / one, 1);
        if self.scale > 0 {
            out.push(b'.');
            push_digits(out, digits % one, self.scale.into());
        }
    }
}

impl BigDecimal<'_> {
    /// Appends the text that `Display` gives, without the cost of a formatter.
    pub fn write_text(&self, out: &mut Vec<u8>) {
        write_long(self.unscaled, self.scale, out);
    }
}

fn write_long(unscaled: &[u8], scale: u16, out: &mut Vec<u8>) {
    let (mut short, mut long) = ([0; 32], Vec::new());
    let len = unscaled.len().next_multiple_of(4);
    let magnitude = short.get_mut(..len).unwrap_or_else(|| {
        long.resize(len, 0);
        &mut long
    });
    magnitude[..unscaled.len()].copy_from_slice(unscaled);
    if unscaled.last().is_some_and(|top| top & 0x80 != 0) {
        out.push(b'-');
        negate(&mut magnitude[..unscaled.len()]);
    }
    // The digits come out last first, eight at a time.
    let (start, scale, words) = (
        out.len(),
        usize::from(scale),
        magnitude.as_chunks_mut::<4>().0,
    );
    while let Some(top) = words.iter().rposition(|&word| word != [0; 4]) {
        let rest = words[..=top].iter_mut().rev().fold(0, |rest, word| {
            let part = rest << 32 | u64::from(u32::from_le_bytes(*word));
            *word = ((part / 100_000_000) as u32).to_le_bytes();
            part % 100_000_000
        });
        push_digits(out, rest, 8);
        out.last_chunk_mut::<8>()
            .into_iter()
            .for_each(|digits| digits.reverse());
    }
    let significant = out[start..]
        .iter()
        .rposition(|&digit| digit != b'0')
        .map_or(0, |top| top + 1);
    out.resize(start + significant.max(scale + 1), b'0');
    if scale > 0 {
        out.insert(start + scale, b'.');
    }
    out[start..].reverse();
}

fn negate(bytes: &mut [u8]) {
    let mut carry = true;
    for byte in bytes {
        (*byte, carry) = (!*byte).overflowing_add(carry.into());
    }
}

/// Splits text such as `-12.5e3` into whether it is negative, its digits, and how many of them follow the point.
pub(crate) fn split(text: &str) -> Option<(bool, Vec<u8>, i64)> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = number.strip_prefix(['-', '+']).unwrap_or(number);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits: Vec<u8> = whole
        .bytes()
        .chain(fraction.bytes())
        .map(|digit| digit.wrapping_sub(b'0'))
        .collect();
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
    (!digits.is_empty() && digits.iter().all(|&digit| digit < 10))
        .then(|| (number.starts_with('-'), digits, scale))
}

/// The `width` little-endian bytes of `text` as a decimal type, or `None` if that would lose a digit.
pub(crate) fn parse(text: &str, precision: u16, scale: u16, width: usize) -> Option<Vec<u8>> {
    let (negative, digits, own_scale) = split(text)?;
    let mut bytes = vec![0; width];
    let Some(first) = digits.iter().position(|&digit| digit != 0) else {
        return Some(bytes);
    };
    let digits = &digits[first..];
    let len = usize::try_from(digits.len() as i64 + i64::from(scale) - own_scale).ok()?;
    if len > precision.into() || digits.iter().skip(len).any(|&digit| digit != 0) {
        return None;
    }
    for &digit in digits.iter().chain(std::iter::repeat(&0)).take(len) {
        bytes.iter_mut().fold(u16::from(digit), |carry, byte| {
            let part = u16::from(*byte) * 10 + carry;
            *byte = part as u8;
            part >> 8
        });
    }
    if negative {
        negate(&mut bytes);
    }
    Some(bytes)
}

/// The usual decimal, which has no exponent and no more than 38 characters, parsed without an allocation.
pub(crate) fn plain(text: &str) -> Option<Decimal> {
    let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let (mut digits, mut point) = (0, None);
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' if at < 38 => digits = 10 * digits + i128::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(at),
            _ => return None,
        }
    }
    let scale = point.map_or(0, |at| unsigned.len() - at - 1) as u16;
    let unscaled = if text.starts_with('-') {
        -digits
    } else {
        digits
    };
    (unsigned.len() > usize::from(point.is_some())).then_some(Decimal { unscaled, scale })
}

/// Parses text such as `-12.30` or `1.5e3`, keeping the scale that it is written in.
impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Decimal> {
        let decimal = plain(text).or_else(|| {
            let (_, _, scale) = split(text)?;
            let scale = u16::try_from(scale.max(0)).ok()?;
            Some(Decimal {
                unscaled: i128::from_le_bytes(parse(text, 38, scale, 16)?.try_into().ok()?),
                scale,
            })
        });
        decimal.ok_or_else(|| error!(Value, "{text:?} is not a decimal of up to 38 digits"))
    }
}
