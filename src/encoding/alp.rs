//! ALP: floats as decimal-scaled, bit-packed integers, with exceptions kept whole.

use bytemuck::pod_read_unaligned as read;
use bytes::Bytes;

use super::ends_early;
use super::plain::Plain;
use crate::buffer::Block;
use crate::{Result, bits};

// The format demands the correctly rounded literals, in each type's own precision.
pub(super) const POWERS: [f64; 19] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18];
pub(super) const INVERSE_POWERS: [f64; 19] = [
    1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15, 1e-16, 1e-17,
    1e-18,
];
pub(super) const POWERS_F32: [f32; 11] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10];
pub(super) const INVERSE_POWERS_F32: [f32; 11] = [1e0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10];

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
        let &[mode, integers, log_len, ref count @ ..] = data.first_chunk::<7>().ok_or_else(ends_early)?;
        ensure!(
            (mode, integers) == (0, 0),
            Unsupported,
            "ALP mode {mode} with integer encoding {integers} is not supported"
        );
        let left = usize::try_from(i32::from_le_bytes(*count)).ok().filter(|_| (3..=15).contains(&log_len));
        let left = left.ok_or_else(|| error!(Corrupt, "the ALP header has an invalid count or vector size"))?;
        let offsets = Plain { data: data.slice(7..), at: 0 };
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
        let mut rest = self.offsets.data.get(offset..).filter(|_| count > 0).ok_or_else(ends_early)?;
        let header = rest.split_off(..5 + width).ok_or_else(ends_early)?;
        let (exponent, factor, bits) = (usize::from(header[0]), usize::from(header[1]), usize::from(header[4 + width]));
        let sound = exponent <= if width == 4 { 10 } else { 18 } && factor <= exponent && bits <= 8 * width;
        ensure!(sound, Corrupt, "an ALP vector has exponent {exponent}, factor {factor} and width {bits}");
        let exceptions = usize::from(read::<u16>(&header[2..4]));
        let after = rest.get((count * bits).div_ceil(8)..).and_then(|after| after.get(..exceptions * (2 + width)));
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
            ensure!(position < count, Corrupt, "an ALP exception is at {position} in a vector of {count}");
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
        let (base, up, down) = (read::<u32>(base), POWERS_F32[factor], INVERSE_POWERS_F32[exponent]);
        let slots = bytemuck::cast_slice_mut::<_, f32>(out).iter_mut();
        return slots
            .zip(unpacked)
            .for_each(|(slot, delta)| *slot = delta.wrapping_add(base) as i32 as f32 * up * down);
    }
    let (base, up, down) = (read::<u64>(base), POWERS[factor], INVERSE_POWERS[exponent]);
    let float = |delta: u64| (delta.wrapping_add(base) as i64 as f64 * up * down).to_bits();
    let out = bytemuck::cast_slice_mut::<_, u64>(out);
    if bits <= 32 {
        out.iter_mut().zip(unpacked).for_each(|(slot, &delta)| *slot = float(delta.into()));
    } else {
        bits::unpack64(packed, bits, out);
        out.iter_mut().for_each(|slot| *slot = float(*slot));
    }
}
