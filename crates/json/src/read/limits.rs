//! What one line may take, by the settings and by how far the size of its file can be trusted.

use lath::Error;

use super::ReadOptions;
use crate::Compression;

/// The most that one value of a column can hold.
const LONGEST_LINE: u64 = i32::MAX as u64;
/// A long line of a plain file is backed by as many bytes. A few kilobytes of zstd can make one of any length.
const LONGEST_COMPRESSED_LINE: u64 = 128 << 20;

/// The slots of any line may take this many bytes. Absent keys take slots but no text.
const SLOTS_OF_ANY_LINE: u64 = 256 << 20;
/// Those of a line of a plain file may also take this many times its text.
const SLOTS_PER_BYTE: u64 = 64;

/// What the zstd command uses at its highest usual level, so a low limit still lets ordinary files through.
const USUAL_ZSTD_WINDOW: u64 = 8 << 20;

#[derive(Clone, Copy)]
pub struct LineLimits {
    /// The most text, without the newline.
    pub text: u64,
    pub zstd_window: u64,
    /// `Limits::decoded_bytes`, if the user has set it.
    given: Option<u64>,
    is_compressed: bool,
}

impl LineLimits {
    pub fn new(options: &ReadOptions, compression: Compression) -> LineLimits {
        let limits = options.limits;
        let given = limits.decoded_bytes.map(|_| limits.decoded_bytes_for(0));
        let is_compressed = compression != Compression::None;
        let usual = if is_compressed {
            LONGEST_COMPRESSED_LINE
        } else {
            LONGEST_LINE
        };
        let window = given.map_or(u64::MAX, |bytes| bytes.max(USUAL_ZSTD_WINDOW));
        LineLimits {
            text: given.unwrap_or(usual).min(LONGEST_LINE),
            zstd_window: options.max_zstd_window.min(window),
            given,
            is_compressed,
        }
    }

    /// The most memory for the slots of a line of `len` bytes: the fixed widths of its values, nulls included.
    #[inline]
    pub fn slots(&self, len: usize) -> usize {
        let bytes = match self.given {
            Some(bytes) => bytes,
            None if self.is_compressed => SLOTS_OF_ANY_LINE,
            None => SLOTS_OF_ANY_LINE.max(len as u64 * SLOTS_PER_BYTE),
        };
        usize::try_from(bytes).unwrap_or(usize::MAX)
    }

    #[cold]
    pub fn line_too_long(&self) -> Error {
        match self.given {
            _ if self.text == LONGEST_LINE => error!(Limit, "the line is longer than 2 GiB"),
            Some(bytes) => error!(
                Limit,
                "the line is longer than the limit of {bytes} (Limits::decoded_bytes)"
            ),
            None => error!(
                Limit,
                "the line is longer than 128 MiB, the limit in a compressed file; unpack it, or set Limits::decoded_bytes"
            ),
        }
    }
}
