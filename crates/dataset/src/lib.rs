//! Folders of Parquet and JSON Lines files as one dataset: found, divided, read and written.
//!
//! ```
//! use lath::col;
//! use lath_dataset::{Dataset, Division, ReadOptions, WriteOptions};
//!
//! # let output = tempfile::tempdir()?;
//! let dataset = Dataset::open(["../../testdata/trips.parquet"])?;
//! let read = ReadOptions::new().select(["driver", "fare"]).filter(col("fare").gt(50));
//! let (survey, partitions) = (read.survey(&dataset)?, dataset.partitions(Division::Blocksize(128_000_000))?);
//!
//! let job = WriteOptions::new().fingerprint(&read).begin(output.path(), &partitions)?;
//! job.run(&read.schema_of(&survey)?, |task, writer| {
//!     read.batches(&partitions[task], &survey)?.try_for_each(|sourced| writer.write(&sourced?.batch))
//! })?;
//!
//! let written = ReadOptions::new().read(&Dataset::open([output.path()])?)?;
//! assert!(written.column::<f64>("fare")?.iter().all(|&fare| fare > 50.0));
//! # Ok::<(), lath::Error>(())
//! ```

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
