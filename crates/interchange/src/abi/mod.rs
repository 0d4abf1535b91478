//! The three structs of the Arrow C interfaces, as owners of what they point to.
//!
//! Their fields are private, so a value was either made here or moved in by unsafe code, which vouches that it follows
//! Arrow's rules. Everything outside this module is safe.
#![allow(unsafe_code)]

mod array;
mod schema;
mod stream;

use std::ffi::CString;
use std::panic::{self, AssertUnwindSafe};

pub use array::{Array, ArrowArray, Tally};
pub(crate) use array::{Foreign, Identity};
use lath::Result;
pub use schema::ArrowSchema;
pub use stream::ArrowArrayStream;

/// Runs `work`, and turns a panic into a message, so that none unwinds into a foreign caller.
pub fn without_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        format!("a fault in lath: {}", text.unwrap_or("it panicked"))
    })
}

/// A message for C, with each NUL in it spelled out.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

macro_rules! owner {
    ($($name:ident)+) => {$(
        /// A released struct, for a producer to fill in.
        impl Default for $name {
            fn default() -> $name {
                // SAFETY: every field is an integer, a pointer or an optional function.
                unsafe { std::mem::zeroed() }
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: the struct is live, and this is its last use.
                    unsafe { release(self) };
                }
            }
        }

        // SAFETY: Arrow ties none of the structs to a thread.
        unsafe impl Send for $name {}
    )+};
}
owner!(ArrowSchema ArrowArray ArrowArrayStream);

/// The structs that a parent points to. A consumer may move one out, which leaves a released struct behind.
struct Children<T>(Vec<*mut T>);

impl<T> FromIterator<T> for Children<T> {
    fn from_iter<I: IntoIterator<Item = T>>(children: I) -> Children<T> {
        Children(
            children
                .into_iter()
                .map(|child| Box::into_raw(Box::new(child)))
                .collect(),
        )
    }
}

impl<T> Children<T> {
    fn first_or_null(&self) -> *mut T {
        self.0.first().copied().unwrap_or_default()
    }
}

impl<T> Drop for Children<T> {
    fn drop(&mut self) {
        // SAFETY: each pointer came from a box, and is freed only here.
        self.0
            .iter()
            .for_each(|&child| drop(unsafe { Box::from_raw(child) }));
    }
}

/// The `count` structs of a foreign list.
///
/// # Safety
/// `list` is null or holds `count` pointers, each null or valid for `'a`.
unsafe fn listed<'a, T>(list: *mut *mut T, count: i64) -> Result<Vec<&'a T>> {
    ensure!(
        count == 0 || count > 0 && !list.is_null(),
        Value,
        "its {count} children are missing"
    );
    let child = |index| {
        // SAFETY: by the contract.
        unsafe { list.add(index).read().as_ref() }
            .ok_or_else(|| error!(Value, "a child is missing"))
    };
    (0..count as usize).map(child).collect()
}
