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
        ensure!(in_range, Usage, "{self:?} has no such level: gzip goes up to 9, brotli to 11 and zstd to 22");
        let built = match self {
            Codec::Uncompressed => true,
            Codec::Snappy => cfg!(feature = "snappy"),
            Codec::Gzip(_) => cfg!(feature = "gzip"),
            Codec::Brotli(_) => cfg!(feature = "brotli"),
            Codec::Zstd(_) => cfg!(feature = "zstd"),
            Codec::Lz4 => cfg!(feature = "lz4"),
        };
        if built { Ok(()) } else { Err(Compression::from(self).missing()) }
    }

    /// Appends `input`, compressed, to `out`.
    pub(crate) fn compress(self, input: &[u8], out: &mut Block) -> Result<()> {
        // No codec's worst case is above Snappy's.
        let room = out.spare(input.len() + input.len() / 6 + 64);
        let written: std::io::Result<usize> = match self {
            Codec::Uncompressed => std::io::Write::write(&mut &mut *room, input),
            #[cfg(feature = "snappy")]
            Codec::Snappy => snappy(input, room),
            #[cfg(feature = "gzip")]
            Codec::Gzip(level) => gzip(input, level, room),
            #[cfg(feature = "brotli")]
            Codec::Brotli(level) => {
                let settings = brotli::enc::BrotliEncoderParams { quality: level as i32, ..Default::default() };
                brotli::BrotliCompress(&mut &*input, &mut &mut *room, &settings)
            }
            #[cfg(feature = "zstd")]
            Codec::Zstd(level) => zstd(input, level, room),
            #[cfg(feature = "lz4")]
            Codec::Lz4 => lz4_flex::block::compress_into(input, room).map_err(std::io::Error::other),
            #[allow(unreachable_patterns)]
            _ => return Err(Compression::from(self).missing()),
        };
        out.grow(written?);
        Ok(())
    }
}

#[cfg(feature = "snappy")]
fn snappy(input: &[u8], out: &mut [u8]) -> std::io::Result<usize> {
    thread_local!(static ENCODER: std::cell::RefCell<snap::raw::Encoder> = snap::raw::Encoder::new().into());
    Ok(ENCODER.with_borrow_mut(|encoder| encoder.compress(input, out))?)
}

#[cfg(feature = "gzip")]
fn gzip(input: &[u8], level: u32, out: &mut [u8]) -> std::io::Result<usize> {
    let mut encoder = flate2::write::GzEncoder::new(std::io::Cursor::new(out), flate2::Compression::new(level));
    std::io::Write::write_all(&mut encoder, input)?;
    Ok(encoder.finish()?.position() as usize)
}

#[cfg(feature = "zstd")]
fn zstd(input: &[u8], level: i32, out: &mut [u8]) -> std::io::Result<usize> {
    thread_local!(static CONTEXT: std::cell::RefCell<zstd_safe::CCtx<'static>> = zstd_safe::CCtx::create().into());
    let written = CONTEXT.with_borrow_mut(|context| context.compress(out, input, level));
    written.map_err(|code| std::io::Error::other(zstd_safe::get_error_name(code)))
}
