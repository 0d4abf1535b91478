//! Integers and floats as JSON.

use crate::text::push_prefix;

#[inline(always)]
pub fn write_signed(value: i64, out: &mut Vec<u8>) {
    push_prefix(b"-", usize::from(value < 0), out);
    write_unsigned(value.unsigned_abs(), out);
}

#[inline(always)]
pub fn write_unsigned(value: u64, out: &mut Vec<u8>) {
    if value >= 100_000_000 {
        return write_long(value, out);
    }
    // The digits are split out in the lanes of one word, so that no branch depends on how many there are.
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = tens | (twos - 10 * tens) << 8;
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    push_prefix(&((digits | 0x3030_3030_3030_3030) >> (8 * zeros)).to_le_bytes(), 8 - zeros, out);
}

fn write_long(value: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// The shortest text that reads back as `value`. JSON has no number for the non-finite ones, so they are strings.
#[inline]
pub fn write_float<F: zmij::Float + Into<f64>>(value: F, out: &mut Vec<u8>) {
    match value.into() {
        f64::INFINITY => out.extend_from_slice(b"\"Infinity\""),
        f64::NEG_INFINITY => out.extend_from_slice(b"\"-Infinity\""),
        wide if wide.is_nan() => out.extend_from_slice(b"\"NaN\""),
        _ => out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes()),
    }
}
