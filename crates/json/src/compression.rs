//! Gzip and zstd around a stream of text, and the file names that go with them.

use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use lath::{Error, Result};

/// The most that the zstd library can decode.
pub(crate) const LARGEST_WINDOW: u64 = if usize::BITS < 64 { 1 << 30 } else { 1 << 31 };

/// How a JSON Lines file is compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    /// Plain text.
    #[default]
    None,
    /// Gzip, at a level from 0 to 9.
    Gzip(u32),
    /// Zstandard, at a level up to 22.
    Zstd(i32),
}

impl Compression {
    /// What the last suffix of a file's name says, in any case, at the codec's usual level.
    pub fn from_name(name: &str) -> Compression {
        match suffixes(name).next().as_deref() {
            Some("gz" | "gzip") => Compression::Gzip(6),
            Some("zst" | "zstd") => Compression::Zstd(3),
            _ => Compression::None,
        }
    }

    /// What follows `.jsonl` in a file's name: nothing, `.gz` or `.zst`.
    pub fn suffix(self) -> &'static str {
        match self {
            Compression::None => "",
            Compression::Gzip(_) => ".gz",
            Compression::Zstd(_) => ".zst",
        }
    }

    /// What a file's first four bytes say. No JSON text starts like either codec.
    pub fn from_magic(head: &[u8]) -> Compression {
        match head {
            [0x1f, 0x8b, ..] => Compression::Gzip(6),
            // The second is a skippable frame, with which pzstd starts its files.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Compression::Zstd(3),
            _ => Compression::None,
        }
    }

    /// The text of every member or frame in `stored`.
    pub(crate) fn decoder(
        self,
        stored: Box<dyn Read + Send>,
        max_window: u64,
    ) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Compression::None => stored,
            Compression::Gzip(_) => {
                let stored = BufReader::with_capacity(32 << 10, stored);
                Box::new(GzipMembers(Some(GzDecoder::new(stored))))
            }
            Compression::Zstd(_) => {
                let mut decoder = zstd::Decoder::new(stored)?;
                decoder.window_log_max(max_window.clamp(1 << 10, LARGEST_WINDOW).ilog2())?;
                Box::new(decoder)
            }
        })
    }

    /// Says what a failure of [`decoder`](Compression::decoder)'s stream means. A failure of the storage below it must
    /// hold a [`lath::Error`], which tells it from damage.
    pub(crate) fn explain(self, cause: io::Error) -> Error {
        let is_from_storage = cause.get_ref().is_some_and(|inner| inner.is::<Error>());
        let codec = match self {
            Compression::Gzip(_) if !is_from_storage => "gzip",
            Compression::Zstd(_) if !is_from_storage => "zstd",
            _ => return cause.into(),
        };
        // The zstd library gives only text.
        let text = cause.to_string();
        if cause.kind() == io::ErrorKind::UnexpectedEof {
            error!(Truncated, "the {codec} data is cut short")
        } else if text.contains("too much memory for decoding") {
            error!(
                Limit,
                "the zstd window is above the limit (ReadOptions::max_zstd_window, Limits::decoded_bytes)"
            )
        } else if cause.kind() == io::ErrorKind::OutOfMemory || text.contains("not enough memory") {
            cause.into()
        } else {
            error!(Corrupt, "the {codec} data is damaged: {text}")
        }
    }
}

/// Every member of a gzip stream. Zeros may follow a member, as tapes and block devices leave them, and gzip allows.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let len = member.read(out)?;
            if len > 0 || out.is_empty() {
                return Ok(len);
            }
            let has_more = skip_zeros(member.get_mut())?;
            let stored = self.0.take().map(GzDecoder::into_inner);
            self.0 = stored.filter(|_| has_more).map(GzDecoder::new);
        }
        Ok(0)
    }
}

/// Returns whether anything follows the zeros.
fn skip_zeros(stored: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = stored.fill_buf()?;
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            return Ok(!bytes.is_empty());
        }
        stored.consume(zeros);
    }
}

/// Whether a file's name ends in `.jsonl`, `.ndjson` or `.json`, in any case, before the suffix of any compression.
pub fn is_json_lines(name: &str) -> bool {
    let compressed = Compression::from_name(name) != Compression::None;
    matches!(
        suffixes(name).nth(compressed.into()).as_deref(),
        Some("jsonl" | "ndjson" | "json")
    )
}

/// The last suffix first, in lower case.
fn suffixes(name: &str) -> impl Iterator<Item = String> {
    name.split_once('.')
        .map_or("", |(_, suffixes)| suffixes)
        .rsplit('.')
        .map(str::to_ascii_lowercase)
}

/// A stream that compresses into `W`, as one member or frame, since some readers stop after the first.
pub(crate) enum Encoder<W: Write> {
    Plain(W),
    Gzip(GzEncoder<Vec<u8>>, W),
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write> Encoder<W> {
    pub fn new(compression: Compression, out: W) -> Result<Encoder<W>> {
        match compression {
            Compression::None => Ok(Encoder::Plain(out)),
            // Not straight into `out`: on being dropped, the encoder would make a partial stream look whole.
            Compression::Gzip(level @ ..=9) => Ok(Encoder::Gzip(
                GzEncoder::new(Vec::new(), flate2::Compression::new(level)),
                out,
            )),
            Compression::Zstd(level @ ..=22) => {
                let mut encoder = zstd::Encoder::new(out, level)?;
                encoder.include_checksum(true)?;
                Ok(Encoder::Zstd(encoder))
            }
            Compression::Gzip(level) => Err(error!(Usage, "gzip has levels up to 9, not {level}")),
            Compression::Zstd(level) => Err(error!(Usage, "zstd has levels up to 22, not {level}")),
        }
    }

    pub fn write(&mut self, text: &[u8]) -> io::Result<()> {
        match self {
            Encoder::Plain(out) => out.write_all(text),
            Encoder::Gzip(encoder, out) => {
                encoder.write_all(text)?;
                out.write_all(encoder.get_mut().drain(..).as_slice())
            }
            Encoder::Zstd(encoder) => encoder.write_all(text),
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        match self {
            Encoder::Plain(out) => out.flush(),
            Encoder::Gzip(encoder, out) => {
                encoder.flush()?;
                out.write_all(encoder.get_mut().drain(..).as_slice())?;
                out.flush()
            }
            Encoder::Zstd(encoder) => encoder.flush(),
        }
    }

    pub fn get_ref(&self) -> &W {
        match self {
            Encoder::Plain(out) | Encoder::Gzip(_, out) => out,
            Encoder::Zstd(encoder) => encoder.get_ref(),
        }
    }

    pub fn finish(self) -> io::Result<W> {
        let mut out = match self {
            Encoder::Plain(out) => out,
            Encoder::Gzip(encoder, mut out) => out.write_all(&encoder.finish()?).map(|()| out)?,
            Encoder::Zstd(encoder) => encoder.finish()?,
        };
        out.flush().map(|()| out)
    }
}
