//! lath as a C library. The comments on the public items are the text of `include/lath.h`, whose opening lines state
//! what every function asks of its caller.
#![allow(unsafe_code, clippy::missing_safety_doc)]

mod arguments;
mod file;
mod inspect;
mod scan;
mod status;
mod validate;
mod write;

/// The version of the library, such as "0.1.0". The structs in this header may change with its first two numbers.
#[unsafe(no_mangle)]
pub extern "C" fn lath_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
