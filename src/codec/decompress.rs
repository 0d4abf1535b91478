//! Decompresses a page to exactly the size that its header gives.

use super::Compression;
use crate::Result;

impl Compression {
    /// Refuses a `size` that `input` cannot expand to, before anything is allocated for it.
    pub(crate) fn check_size(self, input: &[u8], size: usize) -> Result<()> {
        // The most that one byte of each format can stand for.
        let ratio = match self {
            Compression::Uncompressed => 1,
            Compression::Snappy => 22,
            Compression::Lz4Legacy | Compression::Lz4Raw => 255,
            Compression::Gzip => 1032,
            Compression::Zstd => 32768,
            // Brotli has no useful bound, so a large claim is tried out first.
            #[cfg(feature = "brotli")]
            Compression::Brotli if size > 16 << 20 && size / 1000 > input.len() => {
                let mut stream =
                    std::io::Read::take(brotli::Decompressor::new(input, 1 << 16), size as u64);
                if std::io::copy(&mut stream, &mut std::io::sink())
                    .is_ok_and(|len| len == size as u64)
                {
                    usize::MAX
                } else {
                    0
                }
            }
            Compression::Brotli if cfg!(feature = "brotli") => usize::MAX,
            _ => return Err(self.missing()),
        };
        let len = input.len();
        ensure!(
            size <= len.saturating_mul(ratio),
            Corrupt,
            "{len} bytes of {self} cannot hold the declared {size}"
        );
        Ok(())
    }

    /// Fills `out` from `input`. Any other amount of output is an error.
    pub(crate) fn decompress(self, input: &[u8], out: &mut [u8]) -> Result<()> {
        let written: Result<usize, String> = match self {
            Compression::Uncompressed => fill_from(input, out),
            #[cfg(feature = "snappy")]
            Compression::Snappy => snap::raw::Decoder::new()
                .decompress(input, out)
                .map_err(|error| error.to_string()),
            #[cfg(feature = "gzip")]
            Compression::Gzip => gzip(input, out),
            #[cfg(feature = "brotli")]
            Compression::Brotli => fill_from(brotli::Decompressor::new(input, 1 << 15), out),
            #[cfg(feature = "zstd")]
            Compression::Zstd => zstd(input, out),
            #[cfg(feature = "lz4")]
            Compression::Lz4Raw => lz4_block(input, out),
            #[cfg(feature = "lz4")]
            Compression::Lz4Legacy => match lz4_hadoop(input, out) {
                Some(()) => Ok(out.len()),
                None if input.starts_with(b"\x04\x22\x4d\x18") => {
                    fill_from(lz4_flex::frame::FrameDecoder::new(input), out)
                }
                None => lz4_block(input, out),
            },
            _ => return Err(self.missing()),
        };
        let written = written
            .map_err(|cause| error!(Corrupt, "the page does not decompress as {self}: {cause}"))?;
        ensure!(
            written == out.len(),
            Corrupt,
            "the page decompresses to {written} bytes, not the declared {}",
            out.len()
        );
        Ok(())
    }
}

/// Reads `stream` to its end, which must come no later than that of `out`.
fn fill_from(mut stream: impl std::io::Read, out: &mut [u8]) -> Result<usize, String> {
    let (mut written, mut beyond) = (0, [0]);
    loop {
        let room = if written < out.len() {
            &mut out[written..]
        } else {
            &mut beyond[..]
        };
        match stream.read(room).map_err(|error| error.to_string())? {
            0 => return Ok(written),
            _ if written == out.len() => {
                return Err(format!("it holds more than the declared {written} bytes"));
            }
            more => written += more,
        }
    }
}

#[cfg(feature = "gzip")]
fn gzip(input: &[u8], out: &mut [u8]) -> Result<usize, String> {
    use flate2::{Decompress, FlushDecompress, Status};
    let (mut input, mut written) = (input, 0);
    // A page may hold several members.
    while let Some(first) = input.first() {
        // Arrow C++ reads a zlib stream under this codec too, and so some writers have shipped one.
        let mut member = if first & 15 == 8 {
            Decompress::new(true)
        } else {
            Decompress::new_gzip(15)
        };
        match member
            .decompress(input, &mut out[written..], FlushDecompress::Finish)
            .map_err(|error| error.to_string())?
        {
            Status::StreamEnd => input = &input[member.total_in() as usize..],
            _ => {
                return Err(format!(
                    "it is cut short, or holds more than the declared {} bytes",
                    out.len()
                ));
            }
        }
        written += member.total_out() as usize;
    }
    Ok(written)
}

#[cfg(feature = "zstd")]
fn zstd(input: &[u8], out: &mut [u8]) -> Result<usize, String> {
    thread_local!(static CONTEXT: std::cell::RefCell<zstd_safe::DCtx<'static>> = zstd_safe::DCtx::create().into());
    let written = CONTEXT.with_borrow_mut(|context| context.decompress(out, input));
    written.map_err(|code| zstd_safe::get_error_name(code).to_owned())
}

#[cfg(feature = "lz4")]
fn lz4_block(input: &[u8], out: &mut [u8]) -> Result<usize, String> {
    lz4_flex::block::decompress_into(input, out).map_err(|error| error.to_string())
}

/// Hadoop's framing: blocks that each give their output size, and then parts that each give their stored size.
#[cfg(feature = "lz4")]
fn lz4_hadoop(mut input: &[u8], mut out: &mut [u8]) -> Option<()> {
    fn size(input: &mut &[u8]) -> Option<usize> {
        Some(u32::from_be_bytes(input.split_off(..4)?.try_into().ok()?) as usize)
    }
    while !input.is_empty() {
        let mut block = out.split_off_mut(..size(&mut input)?)?;
        while !block.is_empty() {
            let stored = size(&mut input)?;
            let written = lz4_block(input.split_off(..stored)?, block).ok()?;
            block = &mut block[written..];
        }
    }
    out.is_empty().then_some(())
}
