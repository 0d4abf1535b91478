//! Integers and floats as JSON.

use lath::Decimal;

/// The four digits of each number below 10,000, the first in the lowest byte.
static FOURS: [u32; 10_000] = {
    let (mut fours, mut n) = ([0; 10_000], 0);
    while n < 10_000 {
        fours[n as usize] = (n / 1000) | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
        n += 1;
    }
    fours
};

/// Puts an integer of up to eight digits at the start of `room`, and returns its length.
#[inline(always)]
pub fn put_short_integer(value: i64, room: &mut [u8; 16]) -> Option<usize> {
    let (sign, size) = (
        usize::from(value < 0),
        u32::try_from(value.unsigned_abs()).ok()? as usize,
    );
    let digits = u64::from(*FOURS.get(size / 10_000)?) | u64::from(FOURS[size % 10_000]) << 32;
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    room[0] = b'-';
    room[sign..][..8]
        .copy_from_slice(&((digits | 0x3030_3030_3030_3030) >> (8 * zeros)).to_le_bytes());
    Some(sign + 8 - zeros)
}

pub fn write_integer(value: impl Into<i128>, out: &mut Vec<u8>) {
    Decimal {
        unscaled: value.into(),
        scale: 0,
    }
    .write_text(out);
}

#[inline]
pub fn write_float<F: zmij::Float + Into<f64>>(value: F, out: &mut Vec<u8>) {
    out.extend_from_slice(text_of(value, &mut zmij::Buffer::new()));
}

/// Writes each float and a comma. Several are formatted before any is copied, since reading fresh digits back stalls.
pub fn write_floats<F: zmij::Float + Into<f64>>(values: &[F], out: &mut Vec<u8>) {
    let mut buffers = [(); 16].map(|()| zmij::Buffer::new());
    for values in values.chunks(buffers.len()) {
        let mut texts = [&[][..]; 16];
        for ((text, buffer), &value) in texts.iter_mut().zip(&mut buffers).zip(values) {
            *text = text_of(value, buffer);
        }
        for text in &texts[..values.len()] {
            out.extend_from_slice(text);
            out.push(b',');
        }
    }
}

/// The shortest text that reads back as `value`. JSON has no number for the non-finite ones, so they are strings.
#[inline(always)]
fn text_of<F: zmij::Float + Into<f64>>(value: F, buffer: &mut zmij::Buffer) -> &[u8] {
    match value.into() {
        wide if wide.is_finite() => buffer.format_finite(value).as_bytes(),
        f64::INFINITY => b"\"Infinity\"",
        f64::NEG_INFINITY => b"\"-Infinity\"",
        _ => b"\"NaN\"",
    }
}
