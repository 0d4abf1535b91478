//! DELTA_BINARY_PACKED: integers as bit-packed differences, in blocks of miniblocks.

use bytes::Bytes;

use super::ends_early;
use crate::buffer::{Block, cast};
use crate::thrift::{put_varint, to_zigzag, varint, zigzag};
use crate::{Result, bits};

/// The most differences that are unpacked at once.
const GROUP: usize = 256;

#[derive(Clone)]
pub(crate) struct Delta {
    data: Bytes,
    miniblocks: usize,
    miniblock_len: usize,
    /// The values that the header promises and that have not been taken.
    pub left: usize,
    last: u64,
    /// Whether `last` is still the header's first value, which nobody has taken.
    fresh: bool,
    min_delta: u64,
    /// Where the widths of the block's remaining miniblocks lie.
    widths: std::ops::Range<usize>,
    /// The current miniblock: where it starts and ends, its width, and how many of its values have been taken.
    start: usize,
    end: usize,
    width: usize,
    taken: usize,
}

impl Delta {
    /// The geometry comes from the header, because writers differ. `most` bounds the number of values.
    pub fn new(data: Bytes, most: usize) -> Result<Delta> {
        let mut at = 0;
        let mut number = || varint(&data, &mut at).ok_or_else(ends_early);
        let (block_len, miniblocks, count, first) = (number()?, number()?, number()?, number()?);
        let miniblock_len = block_len.checked_div(miniblocks).unwrap_or(0);
        let sound = (8..1 << 24).contains(&miniblock_len)
            && miniblock_len % 8 == 0
            && block_len % miniblocks == 0;
        ensure!(
            sound,
            Corrupt,
            "a delta block of {block_len} values cannot have {miniblocks} miniblocks"
        );
        let miniblock_len = miniblock_len as usize;
        Ok(Delta {
            data,
            miniblocks: miniblocks.try_into().unwrap_or(usize::MAX),
            miniblock_len,
            left: count.min(most as u64) as usize,
            last: zigzag(first) as u64,
            fresh: true,
            min_delta: 0,
            widths: 0..0,
            start: at,
            end: at,
            width: 0,
            taken: miniblock_len,
        })
    }

    /// Moves to the next miniblock. Those after the last value are never looked at, for their widths may be junk.
    #[inline(always)]
    fn next_miniblock(&mut self) -> Result<()> {
        if self.widths.is_empty() {
            self.min_delta =
                zigzag(varint(&self.data, &mut self.end).ok_or_else(ends_early)?) as u64;
            self.widths = self.end..self.end.saturating_add(self.miniblocks);
            self.end = self.widths.end;
        }
        self.width = usize::from(*self.data.get(self.widths.start).ok_or_else(ends_early)?);
        self.widths.start += 1;
        // arrow-go and DuckDB write more than 32 bits for INT32 too.
        ensure!(
            self.width <= 64,
            Corrupt,
            "a delta miniblock has a width of {} bits",
            self.width
        );
        let needed = (self.left.min(self.miniblock_len) * self.width).div_ceil(8);
        if self.end.saturating_add(needed) > self.data.len() {
            return Err(ends_early());
        }
        (self.start, self.taken) = (self.end, 0);
        self.end += self.miniblock_len / 8 * self.width;
        Ok(())
    }

    /// The bytes after the last miniblock. Nothing may have been read yet.
    pub fn rest(&self) -> Result<Bytes> {
        let mut walk = self.clone();
        walk.left = walk.left.saturating_sub(1);
        while walk.left > 0 {
            walk.next_miniblock()?;
            walk.left = walk.left.saturating_sub(walk.miniblock_len);
        }
        Ok(self.data.slice(walk.end.min(self.data.len())..))
    }

    /// Fills `out` with values of `width` bytes, which is 4 or 8.
    pub fn read(&mut self, width: usize, out: &mut [u8]) -> Result<()> {
        bits::vectorized(
            #[inline(always)]
            || {
                if width == 4 {
                    self.read_as::<4>(out.as_chunks_mut().0)
                } else {
                    self.read_as::<8>(out.as_chunks_mut().0)
                }
            },
        )
    }

    #[inline(always)]
    fn read_as<const W: usize>(&mut self, mut out: &mut [[u8; W]]) -> Result<()> {
        if out.len() > self.left {
            return Err(ends_early());
        }
        if self.fresh
            && let Some(first) = out.split_off_first_mut()
        {
            first.copy_from_slice(&self.last.to_le_bytes()[..W]);
            (self.fresh, self.left) = (false, self.left - 1);
        }
        let (mut narrow, mut wide) = ([0; GROUP + 8], [0; 32 + 8]);
        while !out.is_empty() {
            if self.taken == self.miniblock_len {
                self.next_miniblock()?;
            }
            let most = if self.width <= 32 { GROUP } else { 32 };
            let (len, skip) = (
                out.len().min(most).min(self.miniblock_len - self.taken),
                self.taken % 8,
            );
            let (packed, slots);
            (packed, (slots, out)) = (
                &self.data[self.start + self.taken / 8 * self.width..],
                out.split_at_mut(len),
            );
            self.last = if self.width <= 32 {
                bits::unpack32(
                    packed,
                    self.width,
                    &mut narrow[..(skip + len).next_multiple_of(8)],
                );
                bits::running_sum32(
                    &narrow[skip..],
                    self.width,
                    self.min_delta,
                    self.last,
                    slots,
                )
            } else {
                bits::unpack64(packed, self.width, &mut wide[..skip + len]);
                bits::running_sum(&wide[skip..], self.min_delta, self.last, slots)
            };
            (self.taken, self.left) = (self.taken + len, self.left - len);
        }
        Ok(())
    }
}

/// Appends aligned integers of `width` bytes, 4 or 8. Differences wrap at that width, as strict readers demand.
pub(crate) fn encode(values: &[u8], width: usize, out: &mut Block) {
    const MINIBLOCKS: usize = 4;
    const MINIBLOCK: usize = 64;
    const BLOCK: usize = MINIBLOCKS * MINIBLOCK;
    let put = |value: u64, out: &mut Block| put_varint(value, |byte| out.extend(&[byte]));
    let (narrow, wide): (&[i32], &[i64]) = if width == 4 {
        (cast(values), &[])
    } else {
        (&[], cast(values))
    };
    let count = values.len() / width;
    let first = narrow
        .first()
        .map(|&first| first.into())
        .or(wide.first().copied())
        .unwrap_or(0);
    [
        BLOCK as u64,
        MINIBLOCKS as u64,
        count as u64,
        to_zigzag(first),
    ]
    .into_iter()
    .for_each(|value| put(value, out));
    for start in (1..count).step_by(BLOCK) {
        let (len, mut deltas) = (BLOCK.min(count - start), [0i64; BLOCK]);
        if width == 4 {
            let pairs = deltas.iter_mut().zip(narrow[start - 1..].windows(2));
            pairs.for_each(|(delta, pair)| *delta = pair[1].wrapping_sub(pair[0]).into());
        } else {
            let pairs = deltas.iter_mut().zip(wide[start - 1..].windows(2));
            pairs.for_each(|(delta, pair)| *delta = pair[1].wrapping_sub(pair[0]));
        }
        let least = bits::extremes(&deltas[..len], |delta| delta).0;
        deltas[..len]
            .iter_mut()
            .for_each(|delta| *delta = delta.wrapping_sub(least));
        put(to_zigzag(least), out);
        let widths_at = out.len();
        out.extend(&[0; MINIBLOCKS]);
        let miniblocks = bytemuck::cast_slice::<_, u64>(&deltas)
            .chunks(MINIBLOCK)
            .take(len.div_ceil(MINIBLOCK));
        for (index, miniblock) in miniblocks.enumerate() {
            let bits = 64
                - miniblock
                    .iter()
                    .fold(0, |all, delta| all | delta)
                    .leading_zeros() as usize;
            out[widths_at + index] = bits as u8;
            bits::pack64(
                miniblock,
                bits,
                out.spare(MINIBLOCK / 8 * bits + bits::PACK_SLACK),
            );
            out.grow(MINIBLOCK / 8 * bits);
        }
    }
}
