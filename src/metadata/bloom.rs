//! Split-block bloom filters, and the bytes that a logical value is hashed as.

use std::ops::Range;

use bytes::Bytes;

use super::{Chunk, Metadata};
use crate::source::Input;
use crate::thrift::{Decoder, I32, STRUCT, read_struct};
use crate::value::key::{self, Domain, Key};
use crate::{Leaf, Physical, Result};

/// The bytes in a block: eight words, in each of which a value sets one bit.
pub(crate) const BLOCK: usize = 32;
const SALTS: [u32; 8] = [
    0x47b6_137b,
    0x4497_4d91,
    0x8824_ad5b,
    0xa2b7_289d,
    0x7054_95c7,
    0x2df1_424b,
    0x9efc_4947,
    0x5c6b_fb31,
];
/// Today's headers take under 20 bytes.
const HEADER_ROOM: u64 = 256;

/// The hash of a value in the PLAIN encoding, without the length in front of a byte array.
#[inline]
pub(crate) fn hash(plain: &[u8]) -> u64 {
    twox_hash::XxHash64::oneshot(0, plain)
}

/// Which of so many `blocks` holds the bits of `hash`.
#[inline(always)]
pub(crate) fn block_of(hash: u64, blocks: usize) -> usize {
    (((hash >> 32) * blocks as u64) >> 32) as usize
}

/// The bit that `hash` sets in one word of its block.
#[inline(always)]
pub(crate) fn mask(hash: u64, word: usize) -> u32 {
    1 << ((hash as u32).wrapping_mul(SALTS[word]) >> 27)
}

/// Whether the block that `bytes` start with has the bits of `hash`.
pub(crate) fn block_has(bytes: &[u8], hash: u64) -> bool {
    (0..8)
        .zip(bytes.as_chunks().0)
        .all(|(word, bits)| u32::from_le_bytes(*bits) & mask(hash, word) != 0)
}

/// The hash of each way in which `leaf` may store the value that has `key`; `None` if there is no telling.
pub(crate) fn hashes(leaf: &Leaf, key: &Key<'_>) -> Option<Vec<u64>> {
    let domain = Domain::of(&leaf.ty);
    let forms = match (domain, key) {
        (Domain::Bytes, Key::Bytes(bytes)) => return Some(vec![hash(bytes)]),
        (Domain::Wide(_), Key::Bytes(bytes)) => {
            let mut bytes = bytes.to_vec();
            bytes[0] ^= 0x80;
            return Some(vec![hash(&big_endian(&bytes, leaf.physical.width()?))]);
        }
        // NaN has many bit patterns, and zero has two.
        _ if domain.nan().as_ref() == Some(key) => return None,
        (Domain::Float(width), Key::Number(0)) => vec![0, key::sign_bit(width)],
        (Domain::Float(width), &Key::Number(key @ ..0)) => vec![key::sign_bit(width) - key],
        // parquet-java lets its callers store a narrow unsigned integer with its top bit taken for a sign.
        (Domain::Unsigned(width @ ..=2), &Key::Number(key)) if key >= key::sign_bit(width) => {
            vec![key, key - 2 * key::sign_bit(width)]
        }
        (Domain::Signed(_) | Domain::Unsigned(_) | Domain::Float(_), &Key::Number(key)) => {
            vec![key]
        }
        _ => return None,
    };
    // A decimal in a byte array may have any length, so it has no one hash.
    let width = leaf.physical.width()?;
    let hash_of = |form: i128| match (domain, leaf.physical) {
        (Domain::Signed(_), Physical::FixedLenByteArray(_)) => {
            hash(&big_endian(&form.to_be_bytes(), width))
        }
        _ => hash(&form.to_le_bytes()[..width]),
    };
    Some(forms.into_iter().map(hash_of).collect())
}

/// Cuts or extends big-endian two's complement to `width` bytes.
fn big_endian(bytes: &[u8], width: usize) -> Vec<u8> {
    let mut out = vec![(bytes[0] as i8 >> 7) as u8; width.saturating_sub(bytes.len())];
    out.extend_from_slice(&bytes[bytes.len().saturating_sub(width)..]);
    out
}

/// The bloom filter of one chunk, which can prove that a value is not in it.
#[derive(Clone)]
pub struct BloomFilter {
    pub(crate) leaf: Leaf,
    bitset: Bytes,
}

/// What a chunk's bloom filter says about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Presence {
    /// The chunk does not hold it.
    Absent,
    /// The chunk may hold it.
    Maybe,
    /// The chunk has no bloom filter.
    NoFilter,
}

/// `absent`, `maybe` or `no filter`.
impl std::fmt::Display for Presence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["absent", "maybe", "no filter"][*self as usize])
    }
}

impl BloomFilter {
    /// The size of its bits, in bytes.
    pub fn size(&self) -> usize {
        self.bitset.len()
    }

    pub(crate) fn has(&self, hash: u64) -> bool {
        block_has(
            &self.bitset[BLOCK * block_of(hash, self.size() / BLOCK)..],
            hash,
        )
    }

    /// Whether the chunk may hold the value that has `key`.
    pub(crate) fn may_hold(&self, key: &Key<'_>) -> bool {
        hashes(&self.leaf, key).is_none_or(|hashes| hashes.into_iter().any(|hash| self.has(hash)))
    }
}

impl std::fmt::Debug for BloomFilter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BloomFilter")
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}

/// Reads a union, and returns whether its first member is the one that is set.
fn is_first_member(thrift: &mut Decoder<'_>) -> Result<bool> {
    let mut first = false;
    read_struct!(thrift, { (1, STRUCT) => first = thrift.skip(STRUCT).map(|()| true)? });
    Ok(first)
}

impl Metadata {
    /// The bytes to read for the header of the chunk's bloom filter.
    pub(crate) fn bloom_header(&self, chunk: &Chunk) -> Option<Range<u64>> {
        let start = chunk.bloom_filter_offset?;
        Some(
            start
                ..self.footer_offset.clamp(
                    start,
                    start
                        + chunk
                            .bloom_filter_length
                            .unwrap_or(u64::MAX)
                            .min(HEADER_ROOM),
                ),
        )
    }

    /// Where the bits of the chunk's bloom filter lie, if it has one.
    pub(crate) fn bloom_bitset(&self, input: &Input, chunk: &Chunk) -> Result<Option<Range<u64>>> {
        let Some(header) = self.bloom_header(chunk) else {
            return Ok(None);
        };
        let bytes = input.read(header.clone())?;
        let (mut thrift, mut size, mut known) =
            (Decoder::new(&bytes, self.limits.depth), 0, [false; 3]);
        read_struct!(thrift, {
            (1, I32) => size = thrift.i32()?,
            (id @ 2..=4, STRUCT) => known[id as usize - 2] = is_first_member(&mut thrift)?,
        });
        ensure!(
            known == [true; 3],
            Unsupported,
            "the bloom filter has an unknown algorithm, hash or compression"
        );
        let start = header.start + thrift.position() as u64;
        let end = chunk.bloom_filter_length.map_or(self.footer_offset, |len| {
            self.footer_offset.min(header.start + len)
        });
        let fits = size > 0 && (size as usize).is_multiple_of(BLOCK) && start + size as u64 <= end;
        ensure!(
            fits,
            Corrupt,
            "the bloom filter's {size} bytes are not whole blocks that fit its place"
        );
        Ok(Some(start..start + size as u64))
    }

    pub(crate) fn bloom_filter(
        &self,
        input: &Input,
        chunk: &Chunk,
        leaf: usize,
    ) -> Result<Option<BloomFilter>> {
        let Some(range) = self.bloom_bitset(input, chunk)? else {
            return Ok(None);
        };
        Ok(Some(BloomFilter {
            leaf: self.leaves()[leaf].clone(),
            bitset: self.read_index(input, range)?,
        }))
    }
}
