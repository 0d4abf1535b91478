//! Compression: slice in, slice out, with contexts that each thread keeps.

mod compress;
mod decompress;

use std::fmt::{self, Display};

use crate::{Error, Result};

/// How to compress the pages of a file that is being written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Codec {
    /// No compression.
    Uncompressed,
    /// Snappy: quick, and every reader has it.
    Snappy,
    /// Gzip at a level from 0 to 9.
    Gzip(u32),
    /// Brotli at a level from 0 to 11.
    Brotli(u32),
    /// Zstandard at a level from 1 to 22, or below 0 for more speed.
    Zstd(i32),
    /// LZ4, as the format's `LZ4_RAW`.
    Lz4,
}

impl Codec {
    /// The codec called `none` (or `uncompressed`), `snappy`, `zstd`, `gzip`, `lz4` or `brotli`, in either case. The
    /// level defaults to 3 for zstd, 6 for gzip and 4 for brotli; the others have none.
    pub fn named(name: &str, level: Option<i32>) -> Result<Codec> {
        let unsigned = |usual| {
            u32::try_from(level.unwrap_or(usual))
                .map_err(|_| error!(Usage, "only zstd has levels below 0"))
        };
        let codec = match &name.to_ascii_lowercase()[..] {
            "zstd" => return Ok(Codec::Zstd(level.unwrap_or(3))),
            "gzip" => return unsigned(6).map(Codec::Gzip),
            "brotli" => return unsigned(4).map(Codec::Brotli),
            "none" | "uncompressed" => Codec::Uncompressed,
            "snappy" => Codec::Snappy,
            "lz4" => Codec::Lz4,
            _ => {
                return Err(error!(
                    Usage,
                    "{name:?} is not one of none, snappy, zstd, gzip, lz4 and brotli"
                ));
            }
        };
        ensure!(
            level.is_none(),
            Usage,
            "a level needs the codec zstd, gzip or brotli"
        );
        Ok(codec)
    }
}

/// How a file says that a column chunk is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// Not at all.
    Uncompressed,
    /// Snappy.
    Snappy,
    /// Gzip.
    Gzip,
    /// LZO, which lath does not read.
    Lzo,
    /// Brotli.
    Brotli,
    /// The deprecated `LZ4`, which has meant three different framings.
    Lz4Legacy,
    /// Zstandard.
    Zstd,
    /// `LZ4_RAW`.
    Lz4Raw,
    /// A number that this version does not know.
    Unknown(i32),
}

impl Compression {
    /// In the order of their numbers in the format, with their names there.
    const KNOWN: [(Compression, &str); 8] = [
        (Compression::Uncompressed, "UNCOMPRESSED"),
        (Compression::Snappy, "SNAPPY"),
        (Compression::Gzip, "GZIP"),
        (Compression::Lzo, "LZO"),
        (Compression::Brotli, "BROTLI"),
        (Compression::Lz4Legacy, "LZ4"),
        (Compression::Zstd, "ZSTD"),
        (Compression::Lz4Raw, "LZ4_RAW"),
    ];

    pub(crate) fn from_code(code: i32) -> Compression {
        Compression::KNOWN
            .get(code as usize)
            .map_or(Compression::Unknown(code), |known| known.0)
    }

    pub(crate) fn code(self) -> i32 {
        match self {
            Compression::Unknown(code) => code,
            _ => Compression::KNOWN
                .iter()
                .take_while(|known| known.0 != self)
                .count() as i32,
        }
    }

    /// A guess at the time that a stored byte takes to read, where a decoded byte takes 1.
    pub(crate) fn cost(self) -> f64 {
        match self {
            Compression::Uncompressed => 4.0,
            Compression::Snappy | Compression::Lz4Legacy | Compression::Lz4Raw => 12.0,
            _ => 24.0,
        }
    }

    /// The error for a codec that this build lacks.
    fn missing(self) -> Error {
        let feature = match self {
            Compression::Snappy => "snappy",
            Compression::Gzip => "gzip",
            Compression::Brotli => "brotli",
            Compression::Zstd => "zstd",
            Compression::Lz4Legacy | Compression::Lz4Raw => "lz4",
            _ => return error!(Unsupported, "the codec {self} is not supported"),
        };
        error!(
            Unsupported,
            "the codec {self} needs lath's {feature:?} feature"
        )
    }
}

impl From<Codec> for Compression {
    fn from(codec: Codec) -> Compression {
        match codec {
            Codec::Uncompressed => Compression::Uncompressed,
            Codec::Snappy => Compression::Snappy,
            Codec::Gzip(_) => Compression::Gzip,
            Codec::Brotli(_) => Compression::Brotli,
            Codec::Zstd(_) => Compression::Zstd,
            Codec::Lz4 => Compression::Lz4Raw,
        }
    }
}

/// The format's own name, such as `ZSTD`.
impl Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Compression::KNOWN.get(self.code() as usize) {
            Some((_, name)) => f.pad(name),
            None => write!(f, "number {}", self.code()),
        }
    }
}
