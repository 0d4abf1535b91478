//! The deprecated BIT_PACKED levels, which run from the high bit down, unlike every other packing in the format.

use crate::thrift::put_varint;
use crate::{BitmapBuilder, Bytes};

/// Repacks `count` levels of `width` bits, all of which `data` holds, as one run of the hybrid encoding.
pub(crate) fn to_run(data: &[u8], width: usize, count: usize) -> Bytes {
    let mut packed = BitmapBuilder::with_capacity(count * width);
    put_varint((count.div_ceil(8) as u64) << 1 | 1, |byte| {
        packed.push_word(byte.into(), 8)
    });
    for bit in (0..count).map(|index| index * width) {
        let pair = u16::from_be_bytes([data[bit / 8], data.get(bit / 8 + 1).copied().unwrap_or(0)]);
        packed.push_word((pair >> (16 - width - bit % 8)).into(), width);
    }
    Bytes::copy_from_slice(packed.finish().as_bytes())
}
