//! Turns errors and panics into a code and a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use lath::ErrorKind;

/// How a call ended.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(
    clippy::enum_variant_names,
    reason = "C has one namespace for all enums"
)]
pub enum LathStatus {
    /// It succeeded.
    LathOk = 0,
    /// The storage, or a callback, failed.
    LathIo = 1,
    /// The input is not a Parquet file.
    LathNotParquet = 2,
    /// The input starts as Parquet, but its end is missing.
    LathTruncated = 3,
    /// The file or column is encrypted.
    LathEncrypted = 4,
    /// The input is damaged.
    LathCorrupt = 5,
    /// The input needs a codec, encoding or type that lath lacks.
    LathUnsupported = 6,
    /// The input passes a limit.
    LathLimit = 7,
    /// A column is unknown, or has another type.
    LathSchema = 8,
    /// A value does not fit its type.
    LathValue = 9,
    /// An argument makes no sense.
    LathUsage = 10,
    /// A fault in lath itself.
    LathInternal = 11,
}

impl From<ErrorKind> for LathStatus {
    fn from(kind: ErrorKind) -> LathStatus {
        match kind {
            ErrorKind::Io => LathStatus::LathIo,
            ErrorKind::NotParquet => LathStatus::LathNotParquet,
            ErrorKind::Truncated => LathStatus::LathTruncated,
            ErrorKind::Encrypted => LathStatus::LathEncrypted,
            ErrorKind::Corrupt => LathStatus::LathCorrupt,
            ErrorKind::Unsupported => LathStatus::LathUnsupported,
            ErrorKind::Limit => LathStatus::LathLimit,
            ErrorKind::Schema => LathStatus::LathSchema,
            ErrorKind::Value => LathStatus::LathValue,
            ErrorKind::Usage => LathStatus::LathUsage,
            _ => LathStatus::LathInternal,
        }
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// The message of the last call that failed on this thread, or "". It stays until another fails there.
#[unsafe(no_mangle)]
pub extern "C" fn lath_last_error() -> *const c_char {
    MESSAGE
        .try_with(|message| message.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

/// Runs the body of a function of the library.
pub(crate) fn call(body: impl FnOnce() -> lath::Result<()>) -> LathStatus {
    match lath_interchange::without_panic(body) {
        Ok(Ok(())) => LathStatus::LathOk,
        Ok(Err(error)) => fail(error.kind().into(), &error.to_string()),
        Err(panic) => fail(LathStatus::LathInternal, &panic),
    }
}

fn fail(status: LathStatus, message: &str) -> LathStatus {
    // A thread that is exiting has nowhere to keep it.
    let _ = MESSAGE.try_with(|kept| kept.replace(lath_interchange::c_string(message)));
    status
}
