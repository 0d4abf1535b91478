//! JSON Lines to and from lath's typed columns, with no change of value.
//!
//! ```
//! use lath_json::{Input, ReadOptions};
//!
//! let text = "{\"id\":\"007\",\"n\":9007199254740993}\n{\"id\":\"010\",\"n\":null}\n";
//! let table = ReadOptions::new().read(&Input::from_bytes(text))?;
//! assert_eq!(table.column::<&str>("id")?, ["007", "010"]);
//! assert_eq!(table.column::<Option<i64>>("n")?, [Some(9007199254740993), None]);
//!
//! let mut again = Vec::new();
//! lath_json::encode(&table.to_batch()?, &mut again);
//! assert_eq!(again, text.as_bytes());
//! # Ok::<(), lath::Error>(())
//! ```
//!
//! To stream, take the steps of [`ReadOptions::read`] one by one: [`infer`](ReadOptions::infer) over each [`Input`],
//! [`merge`](Inference::merge), [`schema`](ReadOptions::schema), and [`batches`](ReadOptions::batches).

/// Makes a [`lath::Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        lath::Error::new(lath::ErrorKind::$kind, format!($($message)+))
    };
}

#[cfg(target_arch = "x86_64")]
mod avx512;
mod compression;
mod cursor;
mod number;
mod read;
mod text;
mod write;

pub use compression::{Compression, is_json_lines};
pub use read::{Batches, Inference, Input, KeptAsText, ReadOptions};
pub use text::{Escape, write_string};
pub use write::{WriteOptions, Writer, encode};

/// Reads a whole JSON Lines file, plain or compressed, inferring its types.
pub fn read(path: impl AsRef<std::path::Path>) -> lath::Result<lath::Table> {
    ReadOptions::new().read(&Input::open(path))
}
