//! Builds a split-block bloom filter that is as small as its false-positive rate allows.

pub(super) use crate::metadata::bloom::hash;
use crate::metadata::bloom::{block_of, mask};
use crate::thrift::Encoder;

/// 128 MiB, the most that Arrow C++ and parquet-java read.
const MAX_BLOCKS: usize = (128 << 20) / 32;

/// The header and bits of a filter of `hashes`, which may repeat.
///
/// It starts large enough for all of them to be distinct. A block's number is the top of a hash, so joining neighbours
/// gives the filter of half the size, and that goes on while the rate holds.
pub(super) fn build(hashes: &[Vec<u64>], rate: f64) -> Vec<u8> {
    let count: usize = hashes.iter().map(Vec::len).sum();
    // Twice the size for an even spread makes up for blocks that get more than their share.
    let bits = -16.0 * count as f64 / (1.0 - rate.sqrt().sqrt().sqrt()).ln();
    let mut blocks = vec![
        [0u32; 8];
        ((bits / 256.0) as usize)
            .min(MAX_BLOCKS)
            .next_power_of_two()
    ];
    crate::bits::vectorized(
        #[inline(always)]
        || {
            let (len, blocks) = (blocks.len(), &mut blocks[..]);
            for &hash in hashes.iter().flatten() {
                let block = &mut blocks[block_of(hash, len)];
                *block = std::array::from_fn(|word| block[word] | mask(hash, word));
            }
        },
    );
    while blocks.len() > 1 {
        let join = |[a, b]: &[[u32; 8]; 2]| std::array::from_fn(|word| a[word] | b[word]);
        let halved: Vec<[u32; 8]> = blocks.as_chunks().0.iter().map(join).collect();
        if false_positive_rate(&halved) > rate {
            break;
        }
        blocks = halved;
    }
    let mut out = Vec::with_capacity(32 + 32 * blocks.len());
    Encoder::write(&mut out, |header| {
        header.i32(1, 32 * blocks.len() as i32);
        (2..=4).for_each(|id| header.tag(id, 1));
    });
    out.extend_from_slice(bytemuck::cast_slice(&blocks));
    out
}

/// The chance that a random hash finds its bit set in each word of its block.
fn false_positive_rate(blocks: &[[u32; 8]]) -> f64 {
    let hits = |block: &[u32; 8]| {
        block
            .iter()
            .map(|word| u64::from(word.count_ones()))
            .product::<u64>()
    };
    blocks.iter().map(hits).sum::<u64>() as f64 / (blocks.len() as u64 * 32u64.pow(8)) as f64
}
