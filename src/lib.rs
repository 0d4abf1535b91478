//! A fast, lean Parquet reader and writer with no Arrow dependency.
//!
//! ```
//! use lath::{Reader, col};
//!
//! let file = Reader::open("testdata/trips.parquet")?;
//! let drivers: Vec<Option<String>> = file.read_column("driver")?;
//!
//! for batch in file.scan().select(["fare", "tags"]).filter(col("fare").gt(50.0)).build()? {
//!     let batch = batch?;
//!     assert!(batch.column::<f64>("fare")?.values().iter().all(|&fare| fare > 50.0));
//! }
//! # Ok::<(), lath::Error>(())
//! ```
//!
//! | To | Start with |
//! |---|---|
//! | Read or write a whole file | [`read()`], [`write()`] |
//! | Read some columns or rows, a batch at a time | [`Reader`], [`ScanBuilder`], [`col`] |
//! | Use the values | [`Batch`], [`Column`], [`FromColumn`], [`Value`] |
//! | Write a batch at a time, or append | [`Writer`], [`WriterBuilder`], [`IntoColumn`] |
//! | Look at a file without decoding it | [`Schema`], [`Metadata`], [`Plan`] |
//! | Keep zones, durations, categories and other programs' keys | [`Meaning`], [`Description`] |
//! | Read from your own storage | [`Source`], [`Supplied`] |
//! | Bound what a stranger's file may cost | [`Limits`] |
//!
//! # Features
//!
//! `snappy`, `zstd`, `gzip`, `lz4`, `parallel` and `write` are on by default. `brotli` and `serde` are off. A file that
//! needs a missing codec gets an error that names the feature. A program that only reads builds sooner without `write`.

// Each encoding keeps its two directions in one file. What nothing calls is not compiled.
#![cfg_attr(not(feature = "write"), allow(dead_code, unused_imports))]

#[cfg(target_endian = "big")]
compile_error!(
    "lath shares little-endian page bytes with its columns, so it needs a little-endian target"
);

#[macro_use]
mod error;

mod bits;
mod buffer;
mod codec;
mod column;
mod encoding;
mod filter;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod keys;
mod limits;
mod metadata;
mod page;
mod pool;
mod read;
mod schema;
#[cfg(feature = "serde")]
mod serde;
mod source;
mod table;
mod tasks;
mod thrift;
mod validate;
mod value;
#[cfg(feature = "write")]
mod write;

pub use bits::{Bitmap, BitmapBuilder};
pub use buffer::{Buffer, Native};
pub use bytes::Bytes;
pub use codec::{Codec, Compression};
pub use column::{
    Batch, CategoryOrder, Column, ColumnBuilder, Data, FromColumn, IntoColumn, Typed, Views,
};
pub use error::{Error, ErrorKind, Place, Result};
pub use filter::{Col, Expr, Literal, Verdict, col};
pub use keys::{Description, RangeIndex};
pub use limits::Limits;
pub use metadata::{
    BloomFilter, Bound, BoundaryOrder, Chunk, ColumnIndex, ColumnOrder, Distrust, Encoding,
    GeospatialStatistics, Metadata, PageCount, PageLocation, Presence, RowGroup, SizeStatistics,
    SortingColumn, Statistics,
};
pub use read::{
    Plan, PlannedRowGroup, Pruning, Reader, ReaderBuilder, Scan, ScanBuilder, SkippedRowGroup,
    Supplied, read,
};
pub use schema::{
    ArrowType, Calendar, DictionaryType, DurationUnit, Edges, Field, KeyValue, Layout, Leaf,
    Meaning, Physical, Repetition, Schema, TimeUnit, Type,
};
#[cfg(feature = "serde")]
pub use serde::Structs;
#[cfg(all(feature = "serde", feature = "write"))]
pub use serde::write_structs;
pub use source::Source;
pub use table::Table;
pub use tasks::{Crew, Task};
pub use validate::{Finding, Report, Severity, Validator, validate};
pub use value::{
    BigDecimal, Date, Decimal, Int96, Interval, List, Row, Time, Timestamp, Uuid, Value,
};
#[cfg(feature = "write")]
pub use write::{AtomicFile, PageVersion, SortKey, Writer, WriterBuilder, write};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/filters.md")]
struct Filters;

#[cfg(doctest)]
#[doc = include_str!("../docs/meaning.md")]
struct Meanings;

#[cfg(all(doctest, feature = "zstd"))]
#[doc = include_str!("../docs/writing.md")]
struct Writing;
