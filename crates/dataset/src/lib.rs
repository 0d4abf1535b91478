//! Folders of Parquet and JSON Lines files as one dataset: found, divided, read and written.

/// Makes a [`lath::Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        lath::Error::new(lath::ErrorKind::$kind, format!($($message)+))
    };
}

mod dataset;
mod find;
mod manifest;
mod partition;
mod read;
#[cfg(feature = "remote")]
mod remote;
mod size;
mod storage;
mod versioned;
mod write;

pub use dataset::{DataFile, Dataset, Format, Piece, Span};
pub use find::FindOptions;
pub use manifest::Part;
pub use partition::{Division, Partition};
pub use read::{Batches, Missing, Origin, ReadOptions, Sourced, Survey, interleaved_schema};
pub use size::parse_size;
pub use storage::{Location, Upload};
pub use write::{Job, Mode, Receipt, TaskWriter, WriteOptions};
