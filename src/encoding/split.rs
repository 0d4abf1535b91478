//! BYTE_STREAM_SPLIT: the first byte of every value, then the second, and so on.

use bytes::Bytes;

use super::ends_early;
use crate::buffer::Block;
use crate::{Result, bits};

pub(crate) struct Split {
    data: Bytes,
    width: usize,
    taken: usize,
}

impl Split {
    pub fn new(data: Bytes, width: usize) -> Result<Split> {
        let len = data.len();
        ensure!(
            len.is_multiple_of(width),
            Corrupt,
            "{len} bytes do not split into {width} streams"
        );
        Ok(Split {
            data,
            width,
            taken: 0,
        })
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        self.taken += count;
        if self.taken > self.data.len() / self.width {
            Err(ends_early())
        } else {
            Ok(())
        }
    }

    pub fn read(&mut self, out: &mut [u8]) -> Result<()> {
        // The streams are as long as there are values, which the page's count, with its nulls, does not tell.
        let (count, stride, start) = (
            out.len() / self.width,
            self.data.len() / self.width,
            self.taken,
        );
        self.skip(count)?;
        let stream = |byte: usize| &self.data[byte * stride + start..][..count];
        bits::vectorized(
            #[inline(always)]
            || match self.width {
                2 => join::<2, 2>(stream, out),
                4 => join::<4, 4>(stream, out),
                8 => join::<8, 4>(stream, out),
                width => {
                    for byte in 0..width {
                        out.chunks_exact_mut(width)
                            .zip(stream(byte))
                            .for_each(|(value, &part)| value[byte] = part);
                    }
                }
            },
        );
        Ok(())
    }
}

/// Joins `W` streams in words of `WORD` bytes, a shape that the compiler turns into vector instructions.
#[inline(always)]
fn join<'a, const W: usize, const WORD: usize>(stream: impl Fn(usize) -> &'a [u8], out: &mut [u8]) {
    let out = out.as_chunks_mut::<W>().0;
    let mut streams = [&[][..]; W];
    (0..W).for_each(|byte| streams[byte] = &stream(byte)[..out.len()]);
    for (index, value) in out.iter_mut().enumerate() {
        for first in (0..W / WORD).map(|word| word * WORD) {
            let word = (0..WORD).fold(0, |word, byte| {
                word | u32::from(streams[first + byte][index]) << (8 * byte)
            });
            value[first..first + WORD].copy_from_slice(&word.to_le_bytes()[..WORD]);
        }
    }
}

/// Appends `values` of `width` bytes.
pub(crate) fn encode(values: &[u8], width: usize, out: &mut Block) {
    #[inline(always)]
    fn streams(values: &[u8], width: usize, out: &mut [u8]) {
        for (byte, stream) in out
            .chunks_exact_mut((values.len() / width).max(1))
            .enumerate()
        {
            stream
                .iter_mut()
                .zip(values.chunks_exact(width))
                .for_each(|(slot, value)| *slot = value[byte]);
        }
    }
    let out = out.grow(values.len());
    bits::vectorized(
        #[inline(always)]
        || match width {
            4 => streams(values, 4, out),
            8 => streams(values, 8, out),
            _ => streams(values, width, out),
        },
    );
}
