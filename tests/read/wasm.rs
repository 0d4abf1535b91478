//! The reader's tests that need no file, thread or process, so that they can run on WebAssembly and its 32-bit sizes.
#![allow(dead_code, reason = "the other tests use the rest of `check`")]

#[path = "../support/mod.rs"]
mod support;

mod check;
mod encodings;
mod framing;
mod limits;
mod nesting;

mod memory {
    /// The runner caps the memory of all the tests together.
    pub fn needs_less_than(_megabytes: usize, work: impl FnOnce()) {
        work();
    }
}
