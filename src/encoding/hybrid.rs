//! The RLE/bit-packing hybrid, which holds levels, dictionary indices and booleans.

use std::ops::Range;

use bytes::Bytes;

use crate::Result;
use crate::bits::{self, Lane, Vectors, low_bits, word_at};
use crate::buffer::Block;
use crate::thrift::{put_varint, varint};

/// A repeat of this many values is worth leaving the block loop for.
const LONG_REPEAT: usize = 96;

/// The words past its last that decoding to a mask may overwrite.
pub(crate) const SPARE_WORDS: usize = 6;

pub(crate) struct Hybrid {
    data: Bytes,
    width: usize,
    /// Where the next run's header lies.
    next: usize,
    /// The values left in the current run.
    left: usize,
    run: Run,
}

#[derive(Clone, Copy)]
enum Run {
    Repeat(u32),
    /// The byte at which the run starts, and how many of its values have been taken.
    Packed(usize, usize),
}

/// The levels of a leaf whose maximum is 0.
impl Default for Hybrid {
    fn default() -> Hybrid {
        Hybrid::new(Bytes::new(), 0)
    }
}

impl Hybrid {
    /// Runs of values of `width` bits, at most 32.
    pub fn new(data: Bytes, width: usize) -> Hybrid {
        // With no bits, every value is 0, and some writers store no run at all.
        Hybrid {
            data,
            width,
            next: 0,
            left: if width == 0 { usize::MAX } else { 0 },
            run: Run::Repeat(0),
        }
    }

    /// One packed run of `count` values with no header, such as PLAIN booleans.
    pub fn packed(data: Bytes, width: usize, count: usize) -> Hybrid {
        Hybrid {
            next: data.len(),
            data,
            width,
            left: count,
            run: Run::Packed(0, 0),
        }
    }

    /// Makes sure that the current run has a value left.
    #[inline(always)]
    fn refill(&mut self) -> Result<()> {
        if self.left == 0 {
            self.next_run()
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn next_run(&mut self) -> Result<()> {
        while self.left == 0 {
            let ended = || error!(Corrupt, "the page's runs end before its last value");
            let header = varint(&self.data, &mut self.next).ok_or_else(ended)?;
            let (count, present) = (
                usize::try_from(header >> 1).unwrap_or(usize::MAX),
                self.data.len() - self.next,
            );
            if header & 1 == 1 {
                // Older Polars cuts the last run short of its final group.
                let len = count.saturating_mul(self.width);
                self.left = if len <= present { count } else { present }.saturating_mul(8);
                if len > present {
                    self.left = self.left.checked_div(self.width).unwrap_or(0);
                }
                self.run = Run::Packed(self.next, 0);
                self.next += len.min(present);
            } else {
                let len = self.width.div_ceil(8);
                if len > present {
                    return Err(ended());
                }
                let bytes = self.data[self.next..][..len].iter().rev();
                self.run = Run::Repeat(bytes.fold(0, |value, &byte| value << 8 | u32::from(byte)));
                (self.left, self.next) = (count, self.next + len);
            }
        }
        Ok(())
    }

    /// Takes up to `most` values of the current run: the run as it stood, and how many.
    #[inline(always)]
    fn take(&mut self, most: usize) -> Result<(Run, usize)> {
        self.refill()?;
        let (run, count) = (self.run, self.left.min(most));
        self.left -= count;
        if let Run::Packed(_, taken) = &mut self.run {
            *taken += count;
        }
        Ok((run, count))
    }

    /// The next value and how often it repeats, if it is part of a repeat. Nothing is consumed.
    #[inline]
    pub fn peek_repeat(&mut self) -> Result<Option<(u32, usize)>> {
        self.refill()?;
        Ok(if let Run::Repeat(value) = self.run {
            Some((value, self.left))
        } else {
            None
        })
    }

    pub fn skip(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            count -= self.take(count)?.1;
        }
        Ok(())
    }

    /// The value at `index` of the packed run at `start`.
    fn packed_value(&self, start: usize, index: usize) -> u32 {
        let (byte, bit) = (start + index / 8 * self.width, index % 8 * self.width);
        (bits::bytes_at(&self.data, byte + bit / 8) >> (bit % 8) & low_bits(self.width)) as u32
    }

    /// Decodes `count` values into `out`, which has room for a [`bits::BLOCK`] more, and returns how many it did. That is fewer only
    /// if `until_long_repeat` is set and one comes up after the first value.
    pub fn read_u32(
        &mut self,
        count: usize,
        out: &mut [u32],
        until_long_repeat: bool,
    ) -> Result<usize> {
        bits::widest(
            #[inline(always)]
            |vectors| self.read(vectors, count, out, until_long_repeat),
        )
    }

    /// Decodes `count` levels of up to `max` into `out`, which has room for a [`bits::BLOCK`] more.
    pub fn read_levels(&mut self, count: usize, max: u8, out: &mut [u8]) -> Result<()> {
        let largest = bits::widest(
            #[inline(always)]
            |vectors| {
                let outcome = self.read(vectors, count, out, false);
                let largest = out[..count]
                    .iter()
                    .fold(0, |largest, &level| level.max(largest));
                outcome.map(|_| largest)
            },
        )?;
        ensure!(
            largest <= max,
            Corrupt,
            "level {largest} is above the column's maximum of {max}"
        );
        Ok(())
    }

    #[inline(always)]
    fn read<T: Lane>(
        &mut self,
        vectors: Vectors,
        count: usize,
        out: &mut [T],
        until_long_repeat: bool,
    ) -> Result<usize> {
        let (mut done, width) = (0, self.width);
        while done < count {
            self.refill()?;
            if until_long_repeat
                && done > 0
                && self.left >= LONG_REPEAT
                && matches!(self.run, Run::Repeat(_))
            {
                break;
            }
            let (run, len) = self.take(count - done)?;
            match run {
                Run::Repeat(value) => out[done..][..len].fill(T::of(value)),
                Run::Packed(start, taken) => {
                    let head = (taken.wrapping_neg() % 8).min(len);
                    (0..head).for_each(|index| {
                        out[done + index] = T::of(self.packed_value(start, taken + index))
                    });
                    if len > head {
                        let packed = &self.data[start + (taken + head) / 8 * width..];
                        T::unpack(vectors, packed, width, len - head, &mut out[done + head..]);
                    }
                }
            }
            done += len;
            if self.left == 0 {
                done += self.read_short_runs(vectors, count - done, &mut out[done..]);
            }
        }
        Ok(done)
    }

    /// Decodes whole runs whose header is one byte, as most are, to at most `count` values. Returns how many.
    #[inline(always)]
    fn read_short_runs<T: Lane>(&mut self, vectors: Vectors, count: usize, out: &mut [T]) -> usize {
        let (mut data, mut done, width) = (&self.data[self.next..], 0, self.width);
        let (value_len, value_mask) = (
            width.div_ceil(8),
            low_bits(width.next_multiple_of(8)) as u32,
        );
        while let &[header @ ..0x80, a, b, c, d, ..] = data {
            let (len, rest) = (usize::from(header >> 1), &data[1..]);
            if header & 1 == 0 {
                let Some(after) = rest.get(value_len..).filter(|_| done + len <= count) else {
                    break;
                };
                out[done..][..bits::BLOCK]
                    .fill(T::of(u32::from_le_bytes([a, b, c, d]) & value_mask));
                (data, done) = (after, done + len);
            } else {
                let Some(after) = rest.get(len * width..).filter(|_| done + 8 * len <= count)
                else {
                    break;
                };
                T::unpack(vectors, rest, width, 8 * len, &mut out[done..]);
                (data, done) = (after, done + 8 * len);
            }
        }
        self.next = self.data.len() - data.len();
        done
    }

    /// Passes over `count` values, and decodes only those whose bit in `keep` is set, one for each slot of `out`.
    pub fn pick_u32(&mut self, count: usize, keep: &[u64], out: &mut [u32]) -> Result<()> {
        // The slots first hold the places of their values, so that a run is a plain loop over some of them.
        let places = keep
            .iter()
            .zip((0..).step_by(64))
            .flat_map(|(&word, first)| bits::ones(word).map(move |bit| first + bit));
        let mut filled = 0;
        places.for_each(|place| (out[filled], filled) = (place as u32, filled + 1));
        let (mut done, mut slots) = (0, out.iter_mut().peekable());
        while done < count {
            let (run, len) = self.take(count - done)?;
            while let Some(slot) = slots.next_if(|place| (**place as usize) < done + len) {
                *slot = match run {
                    Run::Repeat(value) => value,
                    Run::Packed(start, taken) => {
                        self.packed_value(start, taken + *slot as usize - done)
                    }
                };
            }
            done += len;
        }
        Ok(())
    }

    /// Decodes `count` values of one bit into a mask, which has room for [`SPARE_WORDS`] more.
    pub fn read_bits(&mut self, count: usize, out: &mut [u64]) -> Result<()> {
        bits::vectorized(
            #[inline(always)]
            || self.read_bits_inline(count, out),
        )
    }

    #[inline(always)]
    fn read_bits_inline(&mut self, count: usize, out: &mut [u64]) -> Result<()> {
        let mut writer = BitWriter {
            out: bytemuck::cast_slice_mut(out),
            len: 0,
            partial: 0,
        };
        while writer.len < count {
            if self.left == 0 {
                self.read_short_bit_runs(count, &mut writer);
                if writer.len == count {
                    break;
                }
            }
            match self.take(count - writer.len)? {
                (Run::Repeat(bit @ (0 | 1)), len) => {
                    writer.push_all(len, |_| u64::from(bit).wrapping_neg())
                }
                (Run::Repeat(level), _) => {
                    return Err(error!(
                        Corrupt,
                        "level {level} is above the column's maximum of 1"
                    ));
                }
                (Run::Packed(start, taken), len) => {
                    let packed = &self.data[start + taken / 8..];
                    writer.push_all(len, |done| bits::bytes_at(packed, done / 8) >> (taken % 8));
                }
            }
        }
        out[count / 64] &= low_bits(count % 64);
        Ok(())
    }

    /// Scattered nulls make short runs whose kinds alternate and whose lengths cannot be predicted. So each is written
    /// as if it were the longest that this loop takes, and the next overwrites what was too much.
    #[inline(always)]
    fn read_short_bit_runs(&mut self, count: usize, writer: &mut BitWriter<'_>) {
        let (data, mut next, mut len, mut partial) =
            (&self.data[..], self.next, writer.len, writer.partial);
        while let (Some(run), Some(out)) = (
            data[next..].first_chunk::<32>(),
            writer.out[len / 8..].first_chunk_mut::<40>(),
        ) {
            let (word, shift) = (
                |at: usize| bytemuck::pod_read_unaligned::<u64>(&run[at..at + 8]),
                len % 8,
            );
            if run[0] & 1 == 1 {
                let groups = usize::from(run[0] >> 1);
                if !(1..=28).contains(&groups) || len + 8 * groups > count {
                    break;
                }
                out[..8].copy_from_slice(&(partial | word(1) << shift).to_le_bytes());
                for at in [7, 14, 21] {
                    out[at..at + 8].copy_from_slice(&(word(at) >> (8 - shift)).to_le_bytes());
                }
                (partial, len, next) = (
                    u64::from(run[groups]) >> (8 - shift),
                    len + 8 * groups,
                    next + 1 + groups,
                );
            } else {
                // A header of one byte or two. A longer one gives a number that is too large.
                let second = usize::from(run[0] >> 7);
                let (repeats, bit) = (
                    usize::from(run[0] & 0x7f) >> 1 | (usize::from(run[1]) * second) << 6,
                    run[1 + second],
                );
                if !(8..=304).contains(&repeats) || len + repeats > count || bit > 1 {
                    break;
                }
                let fill = u64::from(bit).wrapping_neg();
                out[..8].copy_from_slice(&(partial | fill << shift).to_le_bytes());
                out[8..].fill(fill as u8);
                (partial, len, next) = (
                    fill & low_bits((len + repeats) % 8),
                    len + repeats,
                    next + 2 + second,
                );
            }
        }
        (self.next, writer.len, writer.partial) = (next, len, partial);
    }
}

/// Appends bits with one unaligned store each time.
struct BitWriter<'a> {
    out: &'a mut [u8],
    len: usize,
    /// The bits of the last, unfinished byte.
    partial: u64,
}

impl BitWriter<'_> {
    const MOST: usize = 56;

    #[inline(always)]
    fn push(&mut self, bits: u64, count: usize) {
        let word = self.partial | (bits & ((1 << count) - 1)) << (self.len % 8);
        self.out[self.len / 8..][..8].copy_from_slice(&word.to_le_bytes());
        self.partial = word >> ((self.len % 8 + count) & !7);
        self.len += count;
    }

    #[inline(always)]
    fn push_all(&mut self, count: usize, bits_from: impl Fn(usize) -> u64) {
        let whole = count / Self::MOST;
        (0..whole).for_each(|index| self.push(bits_from(index * Self::MOST), Self::MOST));
        self.push(bits_from(whole * Self::MOST), count % Self::MOST);
    }
}

/// Appends dictionary indices of `width` bits.
pub(crate) fn encode_indices(indices: &[u32], width: usize, out: &mut Block) {
    let repeats = bits::repeats::<4>(bytemuck::cast_slice(indices));
    let pack = |range: Range<usize>, out: &mut [u8]| bits::pack32(&indices[range], width, out);
    encode_runs(
        indices.len(),
        width,
        &repeats,
        &|at| indices[at],
        &pack,
        out,
    );
}

/// Appends levels of `width` bits.
pub(crate) fn encode_levels(levels: &[u8], width: usize, out: &mut Block) {
    let pack = |range: Range<usize>, out: &mut [u8]| bits::pack8(&levels[range], width, out);
    encode_runs(
        levels.len(),
        width,
        &bits::repeats::<1>(levels),
        &|at| levels[at].into(),
        &pack,
        out,
    );
}

/// Appends the first `len` bits of a mask, which is already packed.
pub(crate) fn encode_bits(mask: &[u64], len: usize, out: &mut Block) {
    let bytes: &[u8] = bytemuck::cast_slice(mask);
    let pack = |range: Range<usize>, out: &mut [u8]| {
        let words = range.step_by(64).zip(out.as_chunks_mut().0);
        words.for_each(|(bit, word)| *word = word_at(bytes, bit).to_le_bytes());
    };
    encode_runs(
        len,
        1,
        &bits::repeated_bits(mask, len),
        &|at| word_at(bytes, at) as u32 & 1,
        &pack,
        out,
    );
}

/// Appends one run of `count` times `value`. The header is written even at width 0: strict readers need it.
pub(crate) fn encode_repeated(value: u32, count: usize, width: usize, out: &mut Block) {
    put_varint((count as u64) << 1, |byte| out.extend(&[byte]));
    value
        .to_le_bytes()
        .iter()
        .take(width.div_ceil(8))
        .for_each(|&byte| out.extend(&[byte]));
}

/// Splits `len` values into runs. `repeats` has a set bit for each value that equals the next.
fn encode_runs(
    len: usize,
    width: usize,
    repeats: &[u64],
    value: &dyn Fn(usize) -> u32,
    pack: &dyn Fn(Range<usize>, &mut [u8]),
    out: &mut Block,
) {
    if len > 0 && bits::count_ones(repeats) == len - 1 {
        return encode_repeated(value(0), len, width, out);
    }
    let repeats: &[u8] = bytemuck::cast_slice(repeats);
    // Straight after a repeat, another needs no second header to resume the packing, and so pays sooner.
    let (mut at, short) = (
        0,
        low_bits((8 * (2 + width.div_ceil(8))).div_ceil(width.max(1)) - 1),
    );
    while at < len {
        let start = if word_at(repeats, at) & short == short {
            at
        } else {
            next_repeat(repeats, at, len, width)
        };
        if start > at {
            let groups = (start - at).div_ceil(8);
            put_varint((groups as u64) << 1 | 1, |byte| out.extend(&[byte]));
            pack(at..start, out.spare(groups * width + bits::PACK_SLACK));
            out.grow(groups * width);
        }
        at = start;
        if start < len {
            while word_at(repeats, at) == u64::MAX {
                at += 64;
            }
            at += word_at(repeats, at).trailing_ones() as usize + 1;
            encode_repeated(value(start), at - start, width, out);
        }
    }
}

/// The first place, a whole number of groups after `from`, where a repeat is long enough to pay for its headers.
#[inline]
fn next_repeat(repeats: &[u8], from: usize, len: usize, width: usize) -> usize {
    // Shifting a word onto itself leaves the bits that start 7 ones, then 15, then 31.
    let (to_16, to_32) = (
        if width <= 2 { 8 } else { 0 },
        if width == 1 { 16 } else { 0 },
    );
    for at in (from..len).step_by(32) {
        let long = [1, 2, 3, to_16, to_32]
            .into_iter()
            .fold(word_at(repeats, at), |word, shift| word & word >> shift);
        if long & 0x0101_0101 != 0 {
            return at + (long & 0x0101_0101).trailing_zeros() as usize;
        }
    }
    len
}
