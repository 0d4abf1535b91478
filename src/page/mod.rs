//! Turns the stored bytes of a page, V1 or V2, into its levels and values.

mod header;

use bytes::Bytes;
pub(crate) use header::{Header, Kind};

use crate::encoding::bit_packed;
use crate::encoding::hybrid::Hybrid;
use crate::source::end_aligned;
use crate::{Compression, Encoding, Leaf, Result};

/// A decompressed page.
#[derive(Clone)]
pub(crate) struct Page {
    /// The number of levels, or of a dictionary's entries.
    pub count: usize,
    pub encoding: Encoding,
    /// The runs of each kind of level.
    repetition: Bytes,
    definition: Bytes,
    pub values: Bytes,
}

impl Page {
    pub fn decode(
        header: &Header,
        mut body: Bytes,
        compression: Compression,
        leaf: &Leaf,
    ) -> Result<Page> {
        let (repetition, definition) = match header.kind {
            Kind::V1 {
                repetition,
                definition,
            } => {
                body = decompress(compression, body, header.uncompressed_size)?;
                let repetition = split_v1_levels(
                    &mut body,
                    repetition,
                    leaf.max_repetition_level,
                    header.count,
                )?;
                (
                    repetition,
                    split_v1_levels(
                        &mut body,
                        definition,
                        leaf.max_definition_level,
                        header.count,
                    )?,
                )
            }
            Kind::V2 {
                repetition_bytes,
                definition_bytes,
                compressed,
                ..
            } => {
                // The lengths count even where the maximum level is 0.
                let mut levels = split(&mut body, (repetition_bytes + definition_bytes) as usize)?;
                let size = header.uncompressed_size.checked_sub(levels.len());
                let size =
                    size.ok_or_else(|| error!(Corrupt, "the page is smaller than its levels"))?;
                body = decompress(
                    if compressed {
                        compression
                    } else {
                        Compression::Uncompressed
                    },
                    body,
                    size,
                )?;
                (levels.split_to(repetition_bytes as usize), levels)
            }
            Kind::Dictionary | Kind::Other => {
                body = decompress(compression, body, header.uncompressed_size)?;
                Default::default()
            }
        };
        Ok(Page {
            count: header.count,
            encoding: header.encoding,
            repetition,
            definition,
            values: body,
        })
    }

    /// Its repetition and definition levels, given the largest of each, and its values.
    #[inline]
    pub fn into_parts(self, max_repetition: u8, max_definition: u8) -> (Hybrid, Hybrid, Bytes) {
        let repetition = Hybrid::new(self.repetition, level_width(max_repetition));
        (
            repetition,
            Hybrid::new(self.definition, level_width(max_definition)),
            self.values,
        )
    }
}

/// The bits that a level of up to `max` takes.
pub(crate) fn level_width(max: u8) -> usize {
    (u8::BITS - max.leading_zeros()) as usize
}

fn decompress(compression: Compression, body: Bytes, size: usize) -> Result<Bytes> {
    match compression {
        Compression::Uncompressed => Ok(body),
        // Spark stores an empty section as no bytes, which no codec takes for a stream.
        _ if size == 0 => Ok(Bytes::new()),
        _ => {
            compression.check_size(&body, size)?;
            end_aligned(size, &mut |out| compression.decompress(&body, out))
        }
    }
}

fn split(body: &mut Bytes, len: usize) -> Result<Bytes> {
    ensure!(
        len <= body.len(),
        Corrupt,
        "{len} bytes of runs do not fit the {} left in the page",
        body.len()
    );
    Ok(body.split_to(len))
}

/// Takes runs that follow their length in four bytes off the front of `body`.
#[inline]
pub(crate) fn split_runs(body: &mut Bytes) -> Result<Bytes> {
    let len = bytes::Buf::try_get_u32_le(body)
        .map_err(|_| error!(Corrupt, "the page ends before its runs"))?;
    split(body, len as usize)
}

#[inline]
fn split_v1_levels(body: &mut Bytes, encoding: Encoding, max: u8, count: usize) -> Result<Bytes> {
    match encoding {
        _ if max == 0 || count == 0 => Ok(Bytes::new()),
        Encoding::Rle => split_runs(body),
        Encoding::BitPacked => {
            let width = level_width(max);
            Ok(bit_packed::to_run(
                &split(body, count.saturating_mul(width).div_ceil(8))?,
                width,
                count,
            ))
        }
        other => Err(error!(
            Unsupported,
            "the level encoding {other} is not supported"
        )),
    }
}
