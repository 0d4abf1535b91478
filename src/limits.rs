//! The bounds on what a file may make lath allocate.

use crate::Result;

/// Bounds on what a file may make lath do. The defaults sit above real files; lower them for a tighter promise.
///
/// ```
/// let mut limits = lath::Limits::default();
/// limits.page_size = 16 << 20;
/// limits.decoded_bytes = Some(256 << 20);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The largest footer, page index or bloom filter, in bytes. Default: 1 GiB.
    pub footer_size: usize,
    /// The deepest nesting of schema groups, Thrift values and filter text. Default: 128. A list or map is two groups
    /// deep. Whatever is set, all three stop at 255.
    pub depth: usize,
    /// The largest page or page header, stored or decompressed, in bytes. Default: 2 GiB, all that the format allows.
    pub page_size: usize,
    /// The most memory that one batch, or one read of a whole file or column, may fill. The default, `None`, is 4 GiB
    /// or 1,000 times the file's size, whichever is more. Whatever is set, a 32-bit target stops at 512 MiB.
    pub decoded_bytes: Option<u64>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            footer_size: 1 << 30,
            depth: 128,
            page_size: i32::MAX as usize,
            decoded_bytes: None,
        }
    }
}

impl Limits {
    /// What [`decoded_bytes`](Limits::decoded_bytes) comes to for a file of this size.
    pub fn decoded_bytes_for(&self, file_size: u64) -> u64 {
        let limit = self
            .decoded_bytes
            .unwrap_or(file_size.saturating_mul(1000).max(4 << 30));
        // A count of bits then fits a `usize`, and a buffer can still double.
        if usize::BITS < 64 {
            limit.min(usize::MAX as u64 / 8)
        } else {
            limit
        }
    }
}

/// The most that [`Limits::depth`] can allow: a level must fit a byte, and recursion the stack.
pub(crate) const DEEPEST: usize = 255;

/// The sum, or the largest `usize`. Text that views repeat can pass that on a 32-bit target.
pub(crate) fn total(sizes: impl IntoIterator<Item = usize>) -> usize {
    sizes.into_iter().fold(0, usize::saturating_add)
}

/// Refuses `what` if its `size` passes the limit called `setting`.
#[inline]
pub(crate) fn check(what: &str, size: u64, setting: &str, limit: u64) -> Result<()> {
    if size <= limit {
        Ok(())
    } else {
        Err(exceeded(what, size, setting, limit))
    }
}

#[cold]
pub(crate) fn exceeded(what: &str, size: u64, setting: &str, limit: u64) -> crate::Error {
    error!(
        Limit,
        "{what} is {size}, above the limit of {limit} (Limits::{setting})"
    )
}
