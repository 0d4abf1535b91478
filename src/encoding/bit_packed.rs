//! The deprecated BIT_PACKED levels, which run from the high bit down, unlike every other packing in the format.

use super::hybrid::Hybrid;
use crate::{BitmapBuilder, Bytes};

/// Repacks `count` levels of `width` bits, all of which `data` holds, lowest bit first.
pub(crate) fn to_hybrid(data: &[u8], width: usize, count: usize) -> Hybrid {
    let mut packed = BitmapBuilder::with_capacity(count * width);
    for bit in (0..count).map(|index| index * width) {
        let pair = u16::from_be_bytes([data[bit / 8], data.get(bit / 8 + 1).copied().unwrap_or(0)]);
        packed.push_word((pair >> (16 - width - bit % 8)).into(), width);
    }
    Hybrid::packed(Bytes::copy_from_slice(packed.finish().as_bytes()), width, count)
}
