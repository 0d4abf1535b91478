//! Turns a C caller's pointers into Rust values.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::path::Path;

use lath::{Bytes, Error, ErrorKind, Result};

/// Room for a result.
pub(crate) type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// Called once, on any thread, when lath needs a buffer no more.
pub type LathRelease = Option<unsafe extern "C" fn(context: *mut c_void)>;

pub(crate) fn usage(message: String) -> Error {
    Error::new(ErrorKind::Usage, message)
}

pub(crate) fn needed<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| usage(format!("{name} is NULL")))
}

/// A setting for which zero means the default.
pub(crate) fn given<T: Default + PartialEq>(setting: T) -> Option<T> {
    (setting != T::default()).then_some(setting)
}

/// # Safety
/// `text` is null, or ends in a NUL and stays for `'a`.
pub(crate) unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: by the contract.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.map(CStr::to_str)
        .transpose()
        .map_err(|_| usage(format!("{name} is not UTF-8")))
}

/// # Safety
/// As for [`text`].
pub(crate) unsafe fn path<'a>(path: *const c_char) -> Result<&'a Path> {
    #[cfg(unix)]
    // SAFETY: by the contract.
    let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) }.to_bytes());
    #[cfg(unix)]
    let path = path.map(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes);
    #[cfg(not(unix))]
    // SAFETY: by the contract.
    let path = unsafe { text(path, "path")? };
    Ok(Path::new(needed(path, "path")?))
}

/// # Safety
/// `items` is null, or holds `count` values that stay for `'a`.
pub(crate) unsafe fn list<'a, T>(items: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: by the contract.
    needed(
        (!items.is_null()).then(|| unsafe { std::slice::from_raw_parts(items, count) }),
        name,
    )
}

/// # Safety
/// As for [`list`], of pointers as for [`text`].
pub(crate) unsafe fn texts<'a>(
    items: *const *const c_char,
    count: usize,
    name: &str,
) -> Result<Vec<&'a str>> {
    // SAFETY: by the contract.
    unsafe {
        list(items, count, name)?
            .iter()
            .map(|&item| needed(text(item, name)?, name))
            .collect()
    }
}

struct Lent {
    bytes: &'static [u8],
    release: unsafe extern "C" fn(*mut c_void),
    context: *mut c_void,
}

// SAFETY: the header says that the callback runs on any thread.
unsafe impl Send for Lent {}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        // SAFETY: the caller gave this context for this callback.
        unsafe { (self.release)(self.context) }
    }
}

/// A copy of a buffer or, with a `release` callback, the buffer itself.
///
/// # Safety
/// `data` is null or holds `size` bytes, which stay unchanged until `release` is called.
pub(crate) unsafe fn buffer(
    data: *const c_void,
    size: usize,
    release: LathRelease,
    context: *mut c_void,
) -> Result<Bytes> {
    let lent = release.map(|release| Lent {
        bytes: &[],
        release,
        context,
    });
    // SAFETY: by the contract.
    let bytes = unsafe { list(data.cast::<u8>(), size, "data")? };
    let Some(mut lent) = lent else {
        return Ok(Bytes::copy_from_slice(bytes));
    };
    lent.bytes = bytes;
    Ok(Bytes::from_owner(lent))
}
