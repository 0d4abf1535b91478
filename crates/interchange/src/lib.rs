//! lath's batches to and from the Arrow C data and stream interfaces. The C library and the Python module share it.
//!
//! ```
//! use lath_interchange::{Exporter, Importer, Options};
//!
//! let scan = lath::Reader::open("../../testdata/trips.parquet")?.scan().build()?;
//! let (exporter, crew) = (Exporter::new(scan.schema(), &Options::default())?, scan.crew().clone());
//! let stream = exporter.stream(exporter.arrays(scan, crew));     // for any Arrow consumer
//!
//! let (importer, batches) = Importer::from_stream(stream)?;      // from any Arrow producer
//! assert_eq!(batches.map(|batch| Ok(batch?.num_rows())).sum::<lath::Result<usize>>()?, 200);
//! # Ok::<(), lath::Error>(())
//! ```

/// Makes a [`lath::Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        lath::Error::new(lath::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns a [`lath::Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err(error!($($error)+));
        }
    };
}

mod abi;
mod export;
mod import;
mod node;

pub use abi::{Array, ArrowArray, ArrowArrayStream, ArrowSchema, Tally, c_string, without_panic};
pub use export::{Exporter, Options, Strings};
pub use import::{Importer, import_column, import_column_stream};
