//! The encodings, one to a file, with no I/O.
//!
//! A decoder turns a page's bytes into values of the physical type, a step at a time: fixed-width values as their
//! little-endian bytes, and byte arrays as 16-byte views.

pub(crate) mod alp;
pub(crate) mod bit_packed;
pub(crate) mod convert;
pub(crate) mod decoder;
pub(crate) mod delta;
pub(crate) mod delta_bytes;
pub(crate) mod hybrid;
pub(crate) mod plain;
pub(crate) mod split;

use crate::Error;

/// The most levels or values that are decoded at once. It keeps a step's scratch memory in the first-level cache.
pub(crate) const STEP: usize = 2048;

#[cold]
fn ends_early() -> Error {
    error!(Corrupt, "the page ends before its last value")
}
