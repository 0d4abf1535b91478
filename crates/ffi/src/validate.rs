//! Checks a file, and reports each finding to a callback.

use std::ffi::{c_char, c_void};

use lath::{Error, Report, Result, Severity, Validator};
use lath_interchange::c_string;

use crate::arguments::{self, LathRelease};
use crate::file::LathLimits;
use crate::status::{LathStatus, call};

/// One thing that is wrong with a file. It and its text last only for the call that it is passed to.
#[repr(C)]
pub struct LathFinding {
    /// Whether it makes the file invalid. If not, it is a warning.
    pub is_error: bool,
    /// Its broad cause.
    pub kind: LathStatus,
    /// What is wrong, without the place.
    pub message: *const c_char,
    /// The column's dotted path, or NULL.
    pub column: *const c_char,
    /// The row group, or -1.
    pub row_group: i64,
    /// The data page within its chunk, or -1.
    pub page: i64,
    /// The offset in the file, or -1.
    pub byte: i64,
}

/// How closely to check a file.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct LathValidateOptions {
    /// Also decodes every page, and checks checksums, UTF-8, statistics and indexes against the data.
    pub deep: bool,
    /// The most threads that a deep check uses. Default: one for each core.
    pub threads: usize,
    pub limits: LathLimits,
    /// Called for each finding, on the caller's thread.
    pub report: Option<unsafe extern "C" fn(context: *mut c_void, finding: *const LathFinding)>,
    pub report_context: *mut c_void,
}

/// # Safety
/// The callback of `options` takes its context.
unsafe fn validate(
    options: Option<&LathValidateOptions>,
    check: impl FnOnce(Validator) -> Result<Report>,
) -> Result<()> {
    let options = options.copied().unwrap_or_default();
    let found = check(
        Validator::new()
            .deep(options.deep)
            .threads(options.threads)
            .limits(options.limits.into()),
    )?;
    for (finding, report) in found.findings().iter().zip(options.report.iter().cycle()) {
        let place = finding.place();
        let (message, column) = (
            c_string(finding.message()),
            place.column.as_deref().map(c_string),
        );
        let finding = LathFinding {
            is_error: finding.severity() == Severity::Error,
            kind: finding.kind().into(),
            message: message.as_ptr(),
            column: column
                .as_ref()
                .map_or(std::ptr::null(), |column| column.as_ptr()),
            row_group: place.row_group.map_or(-1, |index| index as i64),
            page: place.page.map_or(-1, |index| index as i64),
            byte: place.byte.map_or(-1, |offset| offset as i64),
        };
        // SAFETY: by the contract.
        unsafe { report(options.report_context, &finding) };
    }
    let Some(first) = found
        .findings()
        .iter()
        .find(|finding| finding.severity() == Severity::Error)
    else {
        return Ok(());
    };
    let mut error = Error::new(first.kind(), first.message());
    error.place_mut().clone_from(first.place());
    Err(error)
}

/// Checks the file at `path`. The status is LATH_OK if it is valid, LATH_IO if it cannot be read, and otherwise the
/// kind of its first error, which lath_last_error() then describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lath_validate(
    path: *const c_char,
    options: Option<&LathValidateOptions>,
) -> LathStatus {
    // SAFETY: by the header's contract.
    call(|| unsafe { validate(options, |validator| validator.open(arguments::path(path)?)) })
}

/// The same for a file in memory, which is taken as lath_open_buffer takes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lath_validate_buffer(
    data: *const c_void,
    size: usize,
    release: LathRelease,
    context: *mut c_void,
    options: Option<&LathValidateOptions>,
) -> LathStatus {
    // SAFETY: by the header's contract.
    call(|| unsafe {
        validate(options, |validator| {
            validator.from_bytes(arguments::buffer(data, size, release, context)?)
        })
    })
}
