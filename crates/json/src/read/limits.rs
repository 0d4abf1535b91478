//! What one line may take, by the settings and by how far the size of its file can be trusted.

use lath::Error;

use super::ReadOptions;
use crate::Compression;

/// The most that one value of a column can hold.
const LONGEST_LINE: u64 = i32::MAX as u64;
/// A long line of a plain file is backed by as many bytes, but a few kilobytes of zstd can make one of any length. So
/// a line of a compressed file may have this much, or [`TEXT_PER_STORED_BYTE`] times what has been read of the file.
const ANY_COMPRESSED_LINE: u64 = 32 << 20;
const TEXT_PER_STORED_BYTE: u64 = 100;

/// The slots of any line may take this many bytes. Absent keys take slots but no text.
const SLOTS_OF_ANY_LINE: u64 = 256 << 20;
/// They may also take this many times its text, in a plain file and in a compressed one.
const SLOTS_PER_PLAIN_BYTE: u64 = 64;
const SLOTS_PER_COMPRESSED_BYTE: u64 = 8;

/// What the zstd command uses at its highest usual level, so a low limit still lets ordinary files through.
const USUAL_ZSTD_WINDOW: u64 = 8 << 20;

#[derive(Clone, Copy)]
pub struct LineLimits {
    pub zstd_window: u64,
    /// `Limits::decoded_bytes`, if the user has set it.
    given: Option<u64>,
    is_compressed: bool,
}

impl LineLimits {
    pub fn new(options: &ReadOptions, compression: Compression) -> LineLimits {
        let limits = options.limits;
        let given = limits.decoded_bytes.map(|_| limits.decoded_bytes_for(0));
        let window = given.map_or(u64::MAX, |bytes| bytes.max(USUAL_ZSTD_WINDOW));
        LineLimits {
            zstd_window: options.max_zstd_window.min(window),
            given,
            is_compressed: compression != Compression::None,
        }
    }

    /// The longest line, without its newline, once `stored_bytes` of the file have been read.
    pub fn text(&self, stored_bytes: u64) -> u64 {
        let bytes = match self.given {
            Some(bytes) => bytes,
            None if self.is_compressed => {
                ANY_COMPRESSED_LINE.max(stored_bytes.saturating_mul(TEXT_PER_STORED_BYTE))
            }
            None => LONGEST_LINE,
        };
        bytes.min(LONGEST_LINE)
    }

    /// The most memory for the slots of a line of `len` bytes: the fixed widths of its values, nulls included.
    #[inline]
    pub fn slots(&self, len: usize) -> usize {
        let bytes = match self.given {
            Some(bytes) => bytes,
            None if self.is_compressed => {
                SLOTS_OF_ANY_LINE.max(len as u64 * SLOTS_PER_COMPRESSED_BYTE)
            }
            None => SLOTS_OF_ANY_LINE.max(len as u64 * SLOTS_PER_PLAIN_BYTE),
        };
        usize::try_from(bytes).unwrap_or(usize::MAX)
    }

    #[cold]
    pub fn line_too_long(&self, limit: u64) -> Error {
        match self.given {
            _ if limit == LONGEST_LINE => error!(Limit, "the line is longer than 2 GiB"),
            Some(_) => error!(
                Limit,
                "the line is longer than the limit of {limit} (Limits::decoded_bytes)"
            ),
            None => error!(
                Limit,
                "the line is longer than {limit} bytes, the limit for a compressed file of this size; \
                 unpack the file, or set Limits::decoded_bytes"
            ),
        }
    }
}
