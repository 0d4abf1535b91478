//! Picks the decoder for a page, by physical type and encoding alone.

use bytes::Bytes;

use super::alp::Alp;
use super::delta::Delta;
use super::delta_bytes::{DeltaLength, DeltaPrefix};
use super::hybrid::Hybrid;
use super::plain::{Plain, Viewed};
use super::split::Split;
use crate::buffer::Block;
use crate::page::split_runs;
use crate::{Encoding, Physical, Result};

/// The values of one page.
pub(crate) enum Decoder {
    /// Dictionary indices.
    Indices(Hybrid),
    /// Booleans.
    Bits(Hybrid),
    Plain(Plain),
    PlainBytes(Plain),
    Viewed(Box<Viewed>),
    Delta(Box<Delta>),
    DeltaLength(Box<DeltaLength>),
    DeltaPrefix(Box<DeltaPrefix>),
    Split(Split),
    Alp(Box<Alp>),
}

/// The buffers that the views of a growing column refer to.
#[derive(Default)]
pub(crate) struct Pinned {
    pub buffers: Vec<Bytes>,
    /// The bytes of the values that have been read from them, or a little more.
    pub payload: usize,
    /// The bytes of the buffers, except the dictionary and the first page, which the reader holds anyway.
    pub extra: usize,
    pages: usize,
}

impl Pinned {
    /// The index of `page` among the buffers, to which it is added unless it was the last.
    fn share(&mut self, page: &Bytes) -> usize {
        if self
            .buffers
            .last()
            .is_none_or(|last| !std::ptr::eq::<[u8]>(&**last, &**page))
        {
            self.extra += if self.pages > 0 { page.len() } else { 0 };
            self.pages += 1;
            self.buffers.push(page.clone());
        }
        self.buffers.len() - 1
    }
}

impl Decoder {
    /// A decoder for up to `most` values. `before` is that of the previous page.
    pub fn new(
        encoding: Encoding,
        physical: Physical,
        mut data: Bytes,
        most: usize,
        before: Option<Decoder>,
    ) -> Result<Decoder> {
        use Physical::*;
        Ok(match (encoding, physical, physical.width()) {
            (Encoding::PlainDictionary | Encoding::RleDictionary, ..) => {
                let width = bytes::Buf::try_get_u8(&mut data).map_err(|_| super::ends_early())?;
                ensure!(
                    width <= 32,
                    Corrupt,
                    "the dictionary indices have a width of {width} bits"
                );
                Decoder::Indices(Hybrid::new(data, width.into()))
            }
            (Encoding::Plain, Boolean, _) => Decoder::Bits(Hybrid::packed(
                data.clone(),
                1,
                data.len().saturating_mul(8),
            )),
            (Encoding::Rle, Boolean, _) => Decoder::Bits(Hybrid::new(split_runs(&mut data)?, 1)),
            (Encoding::Plain, ByteArray, _) => Decoder::PlainBytes(Plain { data, at: 0 }),
            (Encoding::Plain, ..) => Decoder::Plain(Plain { data, at: 0 }),
            (Encoding::DeltaBinaryPacked, Int32 | Int64, _) => {
                Decoder::Delta(Box::new(Delta::new(data, most)?))
            }
            (Encoding::DeltaLengthByteArray, ByteArray, _) => {
                Decoder::DeltaLength(Box::new(DeltaLength::new(data, most)?))
            }
            (Encoding::DeltaByteArray, ByteArray | FixedLenByteArray(_), _) => {
                let last = if let Some(Decoder::DeltaPrefix(before)) = before {
                    before.last
                } else {
                    Vec::new()
                };
                Decoder::DeltaPrefix(Box::new(DeltaPrefix::new(data, most, last)?))
            }
            (Encoding::ByteStreamSplit, _, Some(width)) => Decoder::Split(Split::new(data, width)?),
            (Encoding::Alp, Float | Double, Some(width)) => {
                Decoder::Alp(Box::new(Alp::new(data, width)?))
            }
            _ => {
                return Err(error!(
                    Unsupported,
                    "the encoding {encoding} is not supported for {physical}"
                ));
            }
        })
    }

    /// Fills `out` with the next values of a physical type that is not boolean. For views it must be aligned; they are
    /// checked to be UTF-8 if `text` is set.
    pub fn read(
        &mut self,
        physical: Physical,
        text: bool,
        pinned: &mut Pinned,
        out: &mut [u8],
    ) -> Result<()> {
        let width = physical.width().unwrap_or(16);
        match self {
            Decoder::Plain(plain) => out.copy_from_slice(plain.take(out.len())?),
            Decoder::Delta(delta) => delta.read(width, out)?,
            Decoder::Split(split) => split.read(out)?,
            Decoder::Alp(alp) => alp.read(out)?,
            Decoder::PlainBytes(plain) => {
                let start = plain.at;
                plain.read_views(
                    bytemuck::cast_slice_mut(out),
                    pinned.share(&plain.data),
                    text,
                )?;
                pinned.payload += plain.at - start;
            }
            Decoder::Viewed(page) => {
                let buffer = pinned.share(&page.data);
                pinned.payload += page.read_views(bytemuck::cast_slice_mut(out), buffer)?;
            }
            Decoder::DeltaLength(delta) => {
                let start = delta.bytes.at;
                delta.read_views(
                    bytemuck::cast_slice_mut(out),
                    pinned.share(&delta.bytes.data),
                    text,
                )?;
                pinned.payload += delta.bytes.at - start;
            }
            Decoder::DeltaPrefix(delta) if physical != Physical::ByteArray => {
                delta.read_fixed(width, out)?
            }
            Decoder::DeltaPrefix(delta) => {
                let values =
                    delta.read_views(bytemuck::cast_slice_mut(out), pinned.buffers.len(), text)?;
                pinned.payload += values.len();
                pinned.extra += values.len();
                pinned.buffers.push(values);
            }
            Decoder::Indices(_) | Decoder::Bits(_) => {
                return Err(error!(Corrupt, "the page holds no {physical} values"));
            }
        }
        Ok(())
    }

    /// Passes over `count` values, at most a step.
    pub fn skip(&mut self, physical: Physical, count: usize, scratch: &mut Block) -> Result<()> {
        let len = count * physical.width().unwrap_or(0);
        match self {
            Decoder::Indices(runs) | Decoder::Bits(runs) => runs.skip(count),
            Decoder::Plain(plain) => plain.take(len).map(drop),
            Decoder::PlainBytes(plain) => plain.skip_byte_arrays(count),
            Decoder::Viewed(page) => page.views.take(16 * count).map(drop),
            Decoder::DeltaLength(delta) => delta.skip(count),
            Decoder::DeltaPrefix(delta) => delta.skip(count),
            Decoder::Split(split) => split.skip(count),
            Decoder::Delta(_) | Decoder::Alp(_) => {
                self.read(physical, false, &mut Pinned::default(), scratch.spare(len))
            }
        }
    }
}
