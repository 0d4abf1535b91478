//! Runs every decoder on any bytes. Whether values are read at once, in pieces or after a skip must change nothing.

use bytes::Bytes;

use crate::buffer::Block;
use crate::encoding::STEP;
use crate::encoding::decoder::{Decoder, Pinned};
use crate::encoding::hybrid::SPARE_WORDS;
use crate::{Buffer, Encoding, Physical, Result, Views};

/// The first six bytes are the encoding's and the type's numbers, a width, the number of values, and where to split.
pub fn decoders(input: &[u8]) {
    let &[encoding, physical, width, low, high, split, ref data @ ..] = input else {
        return;
    };
    let fixed = Physical::FixedLenByteArray(usize::from(width % 40).max(1));
    use Physical::*;
    let physical = [
        Boolean, Int32, Int64, Int96, Float, Double, ByteArray, fixed,
    ][usize::from(physical % 8)];
    let (count, text) = (
        usize::from(u16::from_le_bytes([low, high])) % (STEP + 1),
        width % 2 == 1,
    );
    let (first, data) = (usize::from(split).min(count), Bytes::copy_from_slice(data));
    let decode = |skipped: usize, pieces: &[usize]| {
        let mut decoder = Decoder::new(
            Encoding::from_code(encoding.into()),
            physical,
            data.clone(),
            count,
            None,
        )?;
        if skipped > 0 {
            decoder.skip(physical, skipped, &mut Block::default())?;
        }
        let pieces = pieces
            .iter()
            .filter(|&&len| len > 0)
            .map(|&len| read(&mut decoder, physical, text, len));
        pieces
            .collect::<Result<Vec<_>>>()
            .map(|pieces| pieces.concat())
    };
    let whole = decode(0, &[count]).ok();
    assert_eq!(decode(0, &[first, count - first]).ok(), whole);
    let rest = decode(first, &[count - first]);
    if let Some(whole) = whole {
        assert_eq!(
            rest.expect("what can be read can be skipped"),
            whole[first..]
        );
    }
}

/// The next `count` values, each as its bytes.
fn read(
    decoder: &mut Decoder,
    physical: Physical,
    text: bool,
    count: usize,
) -> Result<Vec<Vec<u8>>> {
    match decoder {
        Decoder::Indices(runs) => {
            let mut out = vec![0; count + crate::bits::BLOCK];
            runs.read_u32(count, &mut out, false)?;
            Ok(out[..count]
                .iter()
                .map(|index| index.to_le_bytes().to_vec())
                .collect())
        }
        Decoder::Bits(runs) => {
            let mut out = vec![0; count / 64 + SPARE_WORDS];
            runs.read_bits(count, &mut out)?;
            Ok((0..count)
                .map(|bit| vec![(out[bit / 64] >> (bit % 64) & 1) as u8])
                .collect())
        }
        _ => {
            let (width, mut pinned, mut out) = (
                physical.width().unwrap_or(16),
                Pinned::default(),
                Block::default(),
            );
            decoder.read(physical, text, &mut pinned, out.grow(count * width))?;
            if physical != Physical::ByteArray {
                return Ok(out.chunks(width).map(<[u8]>::to_vec).collect());
            }
            let views = Views::new(Buffer::from_bytes(out.freeze()), pinned.buffers)
                .expect("views are well formed");
            assert!(
                !text || views.iter().all(|value| str::from_utf8(value).is_ok()),
                "text is UTF-8"
            );
            Ok(views.iter().map(<[u8]>::to_vec).collect())
        }
    }
}
