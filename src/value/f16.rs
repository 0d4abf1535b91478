//! Half-precision floats, as their 16 bits.

/// 2^112: the ratio between the two formats' exponent biases. Scaling by it also handles subnormal numbers.
const REBIAS: f32 = f32::from_bits((127 + 112) << 23);

pub(crate) fn to_f32(half: u16) -> f32 {
    let (sign, rest) = (
        u32::from(half & 0x8000) << 16,
        u32::from(half & 0x7fff) << 13,
    );
    let magnitude = if half & 0x7c00 == 0x7c00 {
        rest | 0x7f80_0000
    } else {
        (f32::from_bits(rest) * REBIAS).to_bits()
    };
    f32::from_bits(sign | magnitude)
}

/// `None` unless a half holds `value` exactly.
pub(crate) fn from_f32(value: f32) -> Option<u16> {
    let sign = (value.to_bits() >> 16) as u16 & 0x8000;
    if !value.is_finite() {
        return Some(sign | if value.is_nan() { 0x7e00 } else { 0x7c00 });
    }
    Some(sign | ((value.abs() / REBIAS).to_bits() >> 13) as u16 & 0x7fff)
        .filter(|&half| to_f32(half) == value)
}
