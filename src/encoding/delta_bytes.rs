//! DELTA_LENGTH_BYTE_ARRAY, and DELTA_BYTE_ARRAY, which adds the prefix that each value shares with the one before.

use bytes::Bytes;

use super::delta::Delta;
use super::plain::Plain;
use super::{STEP, ends_early};
use crate::buffer::{Block, cast};
use crate::column::views::{LONGEST, is_utf8, not_utf8, views_between};
use crate::{Result, bits};

/// Lengths that have been decoded ahead of their use.
struct Lengths {
    delta: Delta,
    decoded: Block,
    taken: usize,
}

impl Lengths {
    fn new(data: Bytes, most: usize) -> Result<(Lengths, Bytes)> {
        let delta = Delta::new(data, most)?;
        let rest = delta.rest()?;
        Ok((
            Lengths {
                delta,
                decoded: Block::default(),
                taken: 0,
            },
            rest,
        ))
    }

    /// The next `count` lengths, or all that are left.
    fn peek(&mut self, count: usize) -> Result<&[u32]> {
        let ready = self.decoded.len() / 4 - self.taken;
        if ready < count && self.delta.left > 0 {
            self.decoded.copy_within(4 * self.taken.., 0);
            self.decoded.truncate(4 * ready);
            self.taken = 0;
            let more = self.delta.left.min(count.max(STEP));
            self.delta.read(4, self.decoded.grow(4 * more))?;
        }
        let lengths = &cast(&self.decoded)[self.taken..];
        Ok(&lengths[..count.min(lengths.len())])
    }

    fn take(&mut self, count: usize) -> Result<&[u32]> {
        if self.peek(count)?.len() < count {
            return Err(ends_early());
        }
        self.taken += count;
        Ok(&cast(&self.decoded)[self.taken - count..self.taken])
    }
}

fn total(lengths: &[u32]) -> usize {
    let sum = bits::vectorized(
        #[inline(always)]
        || lengths.iter().map(|&len| u64::from(len)).sum::<u64>(),
    );
    sum.try_into().unwrap_or(usize::MAX)
}

/// Makes views of values that lie end to end in `data` from `start`, and are known to fit it. `text` is checked: all of
/// it together, and that no value starts inside a character.
fn view_all(
    data: &[u8],
    start: usize,
    lengths: &[u32],
    buffer: usize,
    text: bool,
    out: &mut [u128],
) -> Result<()> {
    let mut block = Block::default();
    let (first, ends) = block.grow(4 + 4 * out.len()).split_at_mut(4);
    first.copy_from_slice(&(start as u32).to_le_bytes());
    bits::running_sum32::<4>(lengths, 32, 0, start as u64, ends.as_chunks_mut().0);
    let bounds: &[u32] = cast(&block);
    views_between(data, bounds, buffer, out);
    let values = if text {
        &data[start..bounds[out.len()] as usize]
    } else {
        &[]
    };
    let rest = &values[bits::ascii_start(values)..];
    let is_sound = rest.is_empty()
        || is_utf8(rest) && out.iter().all(|view| (view >> 32) as u8 & 0xc0 != 0x80);
    if is_sound { Ok(()) } else { Err(not_utf8()) }
}

/// Writes values end to end to `out`, which has 64 bytes to spare, and returns where the last starts.
///
/// Short parts are copied in whole vectors, whatever their length. The start of the value before stays in a register,
/// because loading what has just been stored in two parts would stall.
#[inline(always)]
fn spell_out(
    last: &[u8],
    prefixes: &[u32],
    suffixes: &[u32],
    bytes: &[u8],
    out: &mut [u8],
) -> usize {
    const KEEP: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
    let (mut head, mut before, mut at, mut from) =
        (bits::padded::<[u8; 32]>(last, 0), None, 0, 0usize);
    for (&prefix, &suffix) in prefixes.iter().zip(suffixes) {
        let (prefix, suffix) = (prefix as usize, suffix as usize);
        match bytes[from..].first_chunk::<64>() {
            Some(short) if suffix <= 64 => out[at + prefix..][..64].copy_from_slice(short),
            _ => out[at + prefix..][..suffix].copy_from_slice(&bytes[from..][..suffix]),
        }
        match from
            .checked_sub(prefix)
            .and_then(|start| bytes[start..].first_chunk::<32>())
        {
            Some(shifted) if prefix <= 32 => {
                let keep = &KEEP.as_flattened()[32 - prefix..][..32];
                (0..32).for_each(|byte| {
                    head[byte] = head[byte] & keep[byte] | shifted[byte] & !keep[byte]
                });
                out[at..][..32].copy_from_slice(&head);
            }
            _ => {
                match before {
                    Some(before) => out.copy_within(before..before + prefix, at),
                    None => out[..prefix].copy_from_slice(&last[..prefix]),
                }
                head.copy_from_slice(&out[at..][..32]);
            }
        }
        (before, at, from) = (Some(at), at + prefix + suffix, from + suffix);
    }
    before.unwrap_or(0)
}

/// DELTA_LENGTH_BYTE_ARRAY.
pub(crate) struct DeltaLength {
    lengths: Lengths,
    pub bytes: Plain,
}

impl DeltaLength {
    pub fn new(data: Bytes, most: usize) -> Result<DeltaLength> {
        let (lengths, data) = Lengths::new(data, most)?;
        Ok(DeltaLength {
            lengths,
            bytes: Plain { data, at: 0 },
        })
    }

    /// The lengths of the next `count` values, and their bytes.
    fn take(&mut self, count: usize) -> Result<(&[u32], &[u8])> {
        let lengths = self.lengths.take(count)?;
        Ok((lengths, self.bytes.take(total(lengths))?))
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        self.take(count).map(drop)
    }

    /// Fills `out` with views, for a column in which `bytes` is buffer number `buffer`.
    pub fn read_views(&mut self, out: &mut [u128], buffer: usize, text: bool) -> Result<()> {
        let (lengths, start) = (self.lengths.take(out.len())?, self.bytes.at);
        self.bytes.take(total(lengths))?;
        view_all(&self.bytes.data, start, lengths, buffer, text, out)
    }
}

/// DELTA_BYTE_ARRAY.
pub(crate) struct DeltaPrefix {
    prefixes: Lengths,
    suffixes: DeltaLength,
    /// The value before the next. parquet-mr of 2015 lets a page's first prefix refer to the page before.
    pub last: Vec<u8>,
}

impl DeltaPrefix {
    pub fn new(data: Bytes, most: usize, last: Vec<u8>) -> Result<DeltaPrefix> {
        let (prefixes, rest) = Lengths::new(data, most)?;
        Ok(DeltaPrefix {
            prefixes,
            suffixes: DeltaLength::new(rest, most)?,
            last,
        })
    }

    /// How many of the next `count` values to decode so that their prefixes add about `budget` bytes at most. One page
    /// can expand to the square of its size.
    pub fn affordable(&mut self, count: usize, budget: usize) -> Result<usize> {
        let (prefixes, mut sum) = (self.prefixes.peek(count)?, 0);
        if total(prefixes) <= budget {
            return Ok(count);
        }
        let fits = |prefix: &&u32| {
            sum += u64::from(**prefix);
            sum <= budget as u64
        };
        Ok(prefixes.iter().take_while(fits).count().max(1))
    }

    /// Spells out the next `count` values end to end, and returns them with their lengths. All must be `width` long,
    /// if that is given.
    fn expand(&mut self, count: usize, width: Option<usize>) -> Result<(Bytes, Vec<u32>)> {
        let (prefixes, (suffixes, bytes)) =
            (self.prefixes.take(count)?, self.suffixes.take(count)?);
        let lengths: Vec<u32> = prefixes
            .iter()
            .zip(suffixes)
            .map(|(prefix, suffix)| prefix.wrapping_add(*suffix))
            .collect();
        let size = total(prefixes).saturating_add(bytes.len());
        ensure!(
            size <= LONGEST,
            Limit,
            "a few values of the page expand to {size} bytes"
        );
        let first_fits = prefixes
            .first()
            .is_none_or(|&prefix| prefix as usize <= self.last.len());
        let pairs = prefixes.iter().skip(1).zip(&lengths);
        let all_fit = pairs.fold(first_fits, |fit, (prefix, before)| fit & (prefix <= before));
        ensure!(
            all_fit,
            Corrupt,
            "a prefix is longer than the value before it"
        );
        if let Some(len) =
            width.and_then(|width| lengths.iter().find(|&&len| len as usize != width))
        {
            return Err(error!(Corrupt, "a value has {len} bytes"));
        }

        let mut block = Block::try_with_capacity(size + 64)?;
        let out = block.spare(size + 64);
        let last = bits::vectorized(
            #[inline(always)]
            || spell_out(&self.last, prefixes, suffixes, bytes, out),
        );
        if count > 0 {
            out[last..size].clone_into(&mut self.last);
        }
        block.grow(size);
        Ok((block.freeze(), lengths))
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        self.expand(count, None).map(drop)
    }

    pub fn read_fixed(&mut self, width: usize, out: &mut [u8]) -> Result<()> {
        out.copy_from_slice(&self.expand(out.len() / width, Some(width))?.0);
        Ok(())
    }

    /// Fills `out` with views, and returns the new buffer that they count on as number `buffer`.
    pub fn read_views(&mut self, out: &mut [u128], buffer: usize, text: bool) -> Result<Bytes> {
        let (values, lengths) = self.expand(out.len(), None)?;
        view_all(&values, 0, &lengths, buffer, text, out).map(|()| values)
    }
}

/// Appends `values` as DELTA_LENGTH_BYTE_ARRAY.
pub(crate) fn encode_lengths(values: &[&[u8]], out: &mut Block) {
    let lengths: Vec<i32> = values.iter().map(|value| value.len() as i32).collect();
    super::delta::encode(bytemuck::cast_slice(&lengths), 4, out);
    out.spare(lengths.iter().map(|&len| len as usize).sum());
    values.iter().for_each(|value| out.extend(value));
}

/// Appends `values` as DELTA_BYTE_ARRAY, and leaves their suffixes in their place.
pub(crate) fn encode_prefixed<'a>(values: &mut [&'a [u8]], out: &mut Block) {
    let mut last: &[u8] = &[];
    let strip = |value: &mut &'a [u8]| {
        let whole = *value;
        let words = last.as_chunks::<8>().0.iter().zip(whole.as_chunks::<8>().0);
        let mut shared = 8 * words.take_while(|(a, b)| a == b).count();
        shared += last[shared..]
            .iter()
            .zip(&whole[shared..])
            .take_while(|(a, b)| a == b)
            .count();
        (last, *value) = (whole, &whole[shared..]);
        shared as i32
    };
    let prefixes: Vec<i32> = values.iter_mut().map(strip).collect();
    super::delta::encode(bytemuck::cast_slice(&prefixes), 4, out);
    encode_lengths(values, out);
}
