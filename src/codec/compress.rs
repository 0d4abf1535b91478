//! Compresses a page.

use super::{Codec, Compression};
use crate::Result;
use crate::buffer::Block;

impl Codec {
    /// Checks that the level is in range and that this build has the codec.
    pub(crate) fn check(self) -> Result<()> {
        let in_range = match self {
            Codec::Gzip(level) => level <= 9,
            Codec::Brotli(level) => level <= 11,
            Codec::Zstd(level) => level <= 22,
            _ => true,
        };
        ensure!(
            in_range,
            Usage,
            "{self:?} has no such level: gzip goes up to 9, brotli to 11 and zstd to 22"
        );
        let built = match self {
            Codec::Uncompressed => true,
            Codec::Snappy => cfg!(feature = "snappy"),
            Codec::Gzip(_) => cfg!(feature = "gzip"),
            Codec::Brotli(_) => cfg!(feature = "brotli"),
            Codec::Zstd(_) => cfg!(feature = "zstd"),
            Codec::Lz4 => cfg!(feature = "lz4"),
        };
        if built {
            Ok(())
        } else {
            Err(Compression::from(self).missing())
        }
    }

    /// Appends `input`, compressed, to `out`. `breaks` are the places, in order, where the kind of data changes, so
    /// that a codec does well to start afresh. The result is one stream all the same.
    pub(crate) fn compress(self, input: &[u8], breaks: &[usize], out: &mut Block) -> Result<()> {
        // No codec's worst case is above Snappy's.
        let room = out.spare(input.len() + input.len() / 6 + 64 * (1 + breaks.len()));
        let written: std::io::Result<usize> = match self {
            Codec::Uncompressed => std::io::Write::write(&mut &mut *room, input),
            #[cfg(feature = "snappy")]
            Codec::Snappy => snappy(input, breaks, room),
            #[cfg(feature = "gzip")]
            Codec::Gzip(level) => gzip(input, level, room),
            #[cfg(feature = "brotli")]
            Codec::Brotli(level) => {
                let settings = brotli::enc::BrotliEncoderParams {
                    quality: level as i32,
                    ..Default::default()
                };
                brotli::BrotliCompress(&mut &*input, &mut &mut *room, &settings)
            }
            #[cfg(feature = "zstd")]
            Codec::Zstd(level) => zstd(input, breaks, level, room),
            #[cfg(feature = "lz4")]
            Codec::Lz4 => {
                lz4_flex::block::compress_into(input, room).map_err(std::io::Error::other)
            }
            #[allow(unreachable_patterns)]
            _ => return Err(Compression::from(self).missing()),
        };
        out.grow(written?);
        Ok(())
    }
}

#[cfg(feature = "snappy")]
fn snappy(input: &[u8], breaks: &[usize], out: &mut [u8]) -> std::io::Result<usize> {
    thread_local!(static ENCODER: std::cell::RefCell<snap::raw::Encoder> = snap::raw::Encoder::new().into());
    let prefix_len = |len: usize| len.max(1).ilog2() as usize / 7 + 1;
    let (mut at, mut start) = (prefix_len(input.len()), 0);
    // A stream is its length and then elements that only look back. So each part's elements can follow the last's, once
    // the bytes that its own length overwrote are put back.
    for &end in breaks.iter().chain([&input.len()]) {
        let (prefix, mut saved) = (prefix_len(end - start), [0; 10]);
        let out = &mut out[at - prefix..];
        saved[..prefix].copy_from_slice(&out[..prefix]);
        at +=
            ENCODER.with_borrow_mut(|encoder| encoder.compress(&input[start..end], out))? - prefix;
        out[..prefix].copy_from_slice(&saved[..prefix]);
        start = end;
    }
    let mut prefix = out.iter_mut();
    crate::thrift::put_varint(input.len() as u64, |byte| {
        prefix.next().into_iter().for_each(|slot| *slot = byte)
    });
    Ok(at)
}

#[cfg(feature = "gzip")]
fn gzip(input: &[u8], level: u32, out: &mut [u8]) -> std::io::Result<usize> {
    let mut encoder =
        flate2::write::GzEncoder::new(std::io::Cursor::new(out), flate2::Compression::new(level));
    std::io::Write::write_all(&mut encoder, input)?;
    Ok(encoder.finish()?.position() as usize)
}

#[cfg(feature = "zstd")]
fn zstd(input: &[u8], breaks: &[usize], level: i32, out: &mut [u8]) -> std::io::Result<usize> {
    thread_local!(static CONTEXT: std::cell::RefCell<zstd_safe::CCtx<'static>> = zstd_safe::CCtx::create().into());
    let written = CONTEXT.with_borrow_mut(|context| {
        use zstd_safe::zstd_sys::ZSTD_EndDirective::{ZSTD_e_end, ZSTD_e_flush};
        if breaks.is_empty() {
            return context.compress(out, input, level);
        }
        context.reset(zstd_safe::ResetDirective::SessionOnly)?;
        context.set_parameter(zstd_safe::CParameter::CompressionLevel(level))?;
        context.set_pledged_src_size(Some(input.len() as u64))?;
        let (mut out, mut start) = (zstd_safe::OutBuffer::around(out), 0);
        // A flush ends a block, and the next has entropy tables of its own.
        for (end, directive) in breaks
            .iter()
            .map(|&end| (end, ZSTD_e_flush))
            .chain([(input.len(), ZSTD_e_end)])
        {
            let mut part = zstd_safe::InBuffer::around(&input[start..end]);
            while context.compress_stream2(&mut out, &mut part, directive)? > 0
                || part.pos() < end - start
            {}
            start = end;
        }
        Ok(out.pos())
    });
    written.map_err(|code| std::io::Error::other(zstd_safe::get_error_name(code)))
}
