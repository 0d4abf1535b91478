//! Opens and closes a file.

use std::collections::HashSet;
use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::{Mutex, PoisonError};

use lath::{Limits, Reader, ReaderBuilder, Result};

use crate::arguments::{self, LathRelease, Out, given, needed};
use crate::status::{LathStatus, call};

/// An open Parquet file, of which only the footer has been read. Any number of threads may use it at once.
pub struct LathFile {
    pub(crate) reader: Reader,
    /// The text that has been handed out, each with a NUL at its end.
    kept: Mutex<HashSet<Vec<u8>>>,
}

impl LathFile {
    /// A copy of `text` that ends in a NUL, and stays until the file is closed.
    pub(crate) fn keep(&self, text: impl AsRef<[u8]>) -> *const c_char {
        let (text, mut kept) = (
            [text.as_ref(), &[0]].concat(),
            self.kept.lock().unwrap_or_else(PoisonError::into_inner),
        );
        let address = kept.get(&text).unwrap_or(&text).as_ptr();
        kept.insert(text);
        address.cast()
    }
}

/// Bounds on what a file may make lath allocate. The defaults sit above real files.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct LathLimits {
    /// The largest footer, page index or bloom filter, in bytes. Default: 1 GiB.
    pub footer_size: usize,
    /// The largest page, stored or decompressed, in bytes. Default: 2 GiB.
    pub page_size: usize,
    /// The deepest nesting of the schema and of a filter. Default: 128.
    pub depth: usize,
    /// The most memory that one batch may fill. Default: 4 GiB or 1,000 times the file's size, whichever is more.
    pub decoded_bytes: u64,
}

impl From<LathLimits> for Limits {
    fn from(set: LathLimits) -> Limits {
        let mut limits = Limits::default();
        limits.footer_size = given(set.footer_size).unwrap_or(limits.footer_size);
        limits.page_size = given(set.page_size).unwrap_or(limits.page_size);
        limits.depth = given(set.depth).unwrap_or(limits.depth);
        limits.decoded_bytes = given(set.decoded_bytes);
        limits
    }
}

/// How to open a file.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct LathOpenOptions {
    pub limits: LathLimits,
    /// Does not check pages against their checksums.
    pub skip_checksums: bool,
}

fn open(
    options: Option<&LathOpenOptions>,
    out: Out<'_, Option<Box<LathFile>>>,
    read: impl FnOnce(ReaderBuilder) -> Result<Reader>,
) -> Result<()> {
    let (out, options) = (
        needed(out, "out")?.write(None),
        options.copied().unwrap_or_default(),
    );
    let reader = read(
        Reader::builder()
            .limits(options.limits.into())
            .verify_checksums(!options.skip_checksums),
    )?;
    *out = Some(Box::new(LathFile {
        reader,
        kept: Mutex::default(),
    }));
    Ok(())
}

/// Opens the file at `path`. After a failure, `*out` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lath_open(
    path: *const c_char,
    options: Option<&LathOpenOptions>,
    out: Option<&mut MaybeUninit<Option<Box<LathFile>>>>,
) -> LathStatus {
    call(|| {
        open(options, out, |builder| {
            // SAFETY: by the header's contract.
            builder.open(unsafe { arguments::path(path)? })
        })
    })
}

/// Opens a file in memory. After a failure, `*out` is NULL.
///
/// If `release` is NULL, the bytes are copied. Otherwise they must stay unchanged until lath calls `release(context)`,
/// which it does once the file is closed and its streams and arrays are released, or before it returns a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lath_open_buffer(
    data: *const c_void,
    size: usize,
    release: LathRelease,
    context: *mut c_void,
    options: Option<&LathOpenOptions>,
    out: Option<&mut MaybeUninit<Option<Box<LathFile>>>>,
) -> LathStatus {
    call(|| {
        // SAFETY: by the header's contract.
        let bytes = unsafe { arguments::buffer(data, size, release, context) };
        open(options, out, |builder| builder.from_bytes(bytes?))
    })
}

/// Closes a file, or does nothing with NULL. Its streams and arrays stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn lath_close(file: Option<Box<LathFile>>) {
    call(|| {
        drop(file);
        Ok(())
    });
}
