//! ALP: floats as decimal-scaled, bit-packed integers, with exceptions kept whole.

use bytemuck::pod_read_unaligned as read;
use bytes::Bytes;

use super::ends_early;
use super::plain::Plain;
use crate::buffer::Block;
use crate::{Result, bits};

// The format demands the correctly rounded literals, in each type's own precision.
pub(super) const POWERS: [f64; 19] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18,
];
pub(super) const INVERSE_POWERS: [f64; 19] = [
    1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12, 1e-13, 1e-14,
    1e-15, 1e-16, 1e-17, 1e-18,
];
pub(super) const POWERS_F32: [f32; 11] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10];
pub(super) const INVERSE_POWERS_F32: [f32; 11] = [
    1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10,
];

pub(crate) struct Alp {
    /// The page from its offset array on, which is what the offsets count from. The cursor walks that array.
    offsets: Plain,
    width: usize,
    vector_len: usize,
    /// The values in vectors that have not been decoded.
    left: usize,
    vector: Block,
    taken: usize,
    unpacked: Vec<u32>,
}

impl Alp {
    /// A page of floats of `width` bytes.
    pub fn new(data: Bytes, width: usize) -> Result<Alp> {
        let &[mode, integers, log_len, ref count @ ..] =
            data.first_chunk::<7>().ok_or_else(ends_early)?;
        ensure!(
            (mode, integers) == (0, 0),
            Unsupported,
            "ALP mode {mode} with integer encoding {integers} is not supported"
        );
        let left = usize::try_from(i32::from_le_bytes(*count))
            .ok()
            .filter(|_| (3..=15).contains(&log_len));
        let left = left.ok_or_else(|| {
            error!(
                Corrupt,
                "the ALP header has an invalid count or vector size"
            )
        })?;
        let offsets = Plain {
            data: data.slice(7..),
            at: 0,
        };
        Ok(Alp {
            offsets,
            width,
            vector_len: 1 << log_len,
            left,
            vector: Block::default(),
            taken: 0,
            unpacked: Vec::new(),
        })
    }

    pub fn read(&mut self, mut out: &mut [u8]) -> Result<()> {
        while !out.is_empty() {
            if self.taken == self.vector.len() {
                self.next_vector()?;
            }
            let len = out.len().min(self.vector.len() - self.taken);
            out[..len].copy_from_slice(&self.vector[self.taken..][..len]);
            (out, self.taken) = (&mut out[len..], self.taken + len);
        }
        Ok(())
    }

    fn next_vector(&mut self) -> Result<()> {
        let (count, width) = (self.left.min(self.vector_len), self.width);
        let offset = read::<u32>(self.offsets.take(4)?) as usize;
        let mut rest = self
            .offsets
            .data
            .get(offset..)
            .filter(|_| count > 0)
            .ok_or_else(ends_early)?;
        let header = rest.split_off(..5 + width).ok_or_else(ends_early)?;
        let (exponent, factor, bits) = (
            usize::from(header[0]),
            usize::from(header[1]),
            usize::from(header[4 + width]),
        );
        let sound =
            exponent <= if width == 4 { 10 } else { 18 } && factor <= exponent && bits <= 8 * width;
        ensure!(
            sound,
            Corrupt,
            "an ALP vector has exponent {exponent}, factor {factor} and width {bits}"
        );
        let exceptions = usize::from(read::<u16>(&header[2..4]));
        let after = rest
            .get((count * bits).div_ceil(8)..)
            .and_then(|after| after.get(..exceptions * (2 + width)));
        let (positions, values) = after.ok_or_else(ends_early)?.split_at(2 * exceptions);

        (self.left, self.taken) = (self.left - count, 0);
        self.vector.truncate(0);
        let out = self.vector.grow(count * width);
        if bits <= 32 {
            self.unpacked.resize(count, 0);
            bits::unpack32(rest, bits, &mut self.unpacked);
        }
        let (base, unpacked) = (&header[4..4 + width], &self.unpacked);
        bits::vectorized(
            #[inline(always)]
            || scale(unpacked, rest, bits, base, (exponent, factor), out),
        );
        for (position, value) in positions.chunks_exact(2).zip(values.chunks_exact(width)) {
            let position = usize::from(read::<u16>(position));
            ensure!(
                position < count,
                Corrupt,
                "an ALP exception is at {position} in a vector of {count}"
            );
            out[position * width..][..width].copy_from_slice(value);
        }
        Ok(())
    }
}

/// Adds the frame of reference `base` to each integer and scales it. Those of more than 32 bits are still `packed`.
#[inline(always)]
fn scale(
    unpacked: &[u32],
    packed: &[u8],
    bits: usize,
    base: &[u8],
    (exponent, factor): (usize, usize),
    out: &mut [u8],
) {
    if base.len() == 4 {
        let (base, up, down) = (
            read::<u32>(base),
            POWERS_F32[factor],
            INVERSE_POWERS_F32[exponent],
        );
        let slots = bytemuck::cast_slice_mut::<_, f32>(out).iter_mut();
        return slots
            .zip(unpacked)
            .for_each(|(slot, delta)| *slot = delta.wrapping_add(base) as i32 as f32 * up * down);
    }
    let (base, up, down) = (read::<u64>(base), POWERS[factor], INVERSE_POWERS[exponent]);
    let float = |delta: u64| (delta.wrapping_add(base) as i64 as f64 * up * down).to_bits();
    let out = bytemuck::cast_slice_mut::<_, u64>(out);
    if bits <= 32 {
        out.iter_mut()
            .zip(unpacked)
            .for_each(|(slot, &delta)| *slot = float(delta.into()));
    } else {
        bits::unpack64(packed, bits, out);
        out.iter_mut().for_each(|slot| *slot = float(*slot));
    }
}

/// Appends floats of `width` bytes.
pub(crate) fn encode(values: &[u8], width: usize, out: &mut Block) {
    const LOG_VECTOR_LEN: u8 = 10;
    /// How many vectors share one search for a scale.
    const SEARCH_EVERY: usize = 8;
    let vectors = values.chunks(width << LOG_VECTOR_LEN);
    out.extend(&[0, 0, LOG_VECTOR_LEN]);
    out.extend(&((values.len() / width) as u32).to_le_bytes());
    let offsets_at = out.len();
    out.grow(4 * vectors.len());
    let mut scale = (0, 0);
    for (index, vector) in vectors.enumerate() {
        let offset = (out.len() - offsets_at) as u32;
        out[offsets_at + 4 * index..][..4].copy_from_slice(&offset.to_le_bytes());
        if index % SEARCH_EVERY == 0 {
            scale = best_scale(vector, width);
        }
        encode_vector(vector, width, scale, out);
    }
}

/// The integer that decodes to exactly the bits of `value` under an exponent and a factor, if there is one.
#[inline(always)]
fn integer_for(value: &[u8], (exponent, factor): (usize, usize)) -> Option<i64> {
    // Adding a half and cutting is not the best rounding, but any will do, because the result is checked.
    if let Ok(bytes) = value.try_into() {
        let scaled = f32::from_le_bytes(bytes) * POWERS_F32[exponent] * INVERSE_POWERS_F32[factor];
        let integer = (f64::from(scaled) + 0.5f64.copysign(scaled.into())) as i32;
        let decoded = integer as f32 * POWERS_F32[factor] * INVERSE_POWERS_F32[exponent];
        return (decoded.to_le_bytes() == bytes).then_some(integer.into());
    }
    let scaled = read::<f64>(value) * POWERS[exponent] * INVERSE_POWERS[factor];
    let integer = (scaled + 0.5f64.copysign(scaled)) as i64;
    ((integer as f64 * POWERS[factor] * INVERSE_POWERS[exponent]).to_bits() == read::<u64>(value))
        .then_some(integer)
}

fn bits_between(least: i64, greatest: i64) -> usize {
    64 - greatest.wrapping_sub(least).leading_zeros() as usize
}

/// The exponent and factor that make a sample of `vector` smallest.
fn best_scale(vector: &[u8], width: usize) -> (usize, usize) {
    let sample = vector
        .chunks_exact(width)
        .step_by((vector.len() / width).div_ceil(64));
    let size = |&scale: &(usize, usize)| {
        let (mut least, mut greatest, mut exceptions) = (i64::MAX, i64::MIN, 0);
        for value in sample.clone() {
            match integer_for(value, scale) {
                Some(integer) => (least, greatest) = (least.min(integer), greatest.max(integer)),
                None => exceptions += 1,
            }
        }
        sample.len() * bits_between(least.min(greatest), greatest) + exceptions * 8 * (2 + width)
    };
    let exponents = 0..if width == 4 {
        POWERS_F32.len()
    } else {
        POWERS.len()
    };
    let scales =
        exponents.flat_map(|exponent| (0..=exponent).map(move |factor| (exponent, factor)));
    scales.min_by_key(size).unwrap_or_default()
}

fn encode_vector(vector: &[u8], width: usize, scale: (usize, usize), out: &mut Block) {
    let (values, mut exceptions) = (vector.chunks_exact(width), Vec::<u16>::new());
    let placeholder = values
        .clone()
        .find_map(|value| integer_for(value, scale))
        .unwrap_or(0);
    let integer = |(position, value)| {
        integer_for(value, scale).unwrap_or_else(|| {
            exceptions.push(position as u16);
            placeholder
        })
    };
    let mut integers: Vec<i64> = values.enumerate().map(integer).collect();
    let (least, greatest) = bits::extremes(&integers, |integer| integer);
    integers
        .iter_mut()
        .for_each(|integer| *integer = integer.wrapping_sub(least));
    let bits = bits_between(least, greatest);
    out.extend(&[scale.0 as u8, scale.1 as u8]);
    out.extend(&(exceptions.len() as u16).to_le_bytes());
    out.extend(&least.to_le_bytes()[..width]);
    out.extend(&[bits as u8]);
    let packed = (integers.len() * bits).div_ceil(8);
    bits::pack64(
        bytemuck::cast_slice(&integers),
        bits,
        out.spare(packed + bits::PACK_SLACK),
    );
    out.grow(packed);
    out.extend(bytemuck::cast_slice(&exceptions));
    exceptions
        .iter()
        .for_each(|&position| out.extend(&vector[usize::from(position) * width..][..width]));
}
