//! Builds Parquet files by hand, or edits real ones, with none of lath's own code.
//!
//! A test binary takes it in with `#[path = "../support/mod.rs"] mod support;`.
//!
//! ```text
//! // A file made by hand: 1, null, 2.
//! let file = File::column("optional int32 a", [Page::plain(&[1, 2]).definitions(&[1, 0, 1])]);
//! // A real file with a lie in its footer. Paths use the field names of parquet.thrift.
//! let bytes = File::testdata("indexed.pyarrow-v1.parquet")
//!     .with("row_groups.*.columns.0.meta_data.statistics.null_count", -1i64)
//!     .bytes();
//! ```
#![allow(
    dead_code,
    unused_imports,
    unexpected_cfgs,
    reason = "each test binary, in any crate, uses a part of this"
)]

pub mod encode;
mod file;
pub mod format;
mod page;
mod process;
mod random;
mod schema;
mod source;
pub mod testdata;
mod text;
mod tree;

pub use file::{File, Index, StoredPage};
pub use page::Page;
pub use process::this_test_again;
pub use random::Random;
pub use source::Recording;
pub use text::{lines, text};
pub use tree::Thrift;
