//! The writers that are known to store false claims which look sound.

use super::Metadata;
use crate::value::key::Domain;
use crate::{Leaf, Physical};

/// What a pair of bounds covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Chunk,
    Page,
}

impl Metadata {
    /// Whether Arrow C++ wrote the file under its old name. It then compared the bytes of decimals wrongly, and marked
    /// compressed V2 pages as not compressed.
    pub(crate) fn is_by_parquet_cpp_1(&self) -> bool {
        self.created_by()
            .is_some_and(|writer| writer.starts_with("parquet-cpp version 1."))
    }

    /// Whether this file's writer may leave values of `leaf` outside their bounds.
    pub(super) fn writer_errs(&self, leaf: &Leaf, extent: Extent) -> bool {
        let (writer, domain) = (self.created_by().unwrap_or_default(), Domain::of(&leaf.ty));
        if let Domain::Float(_) = domain {
            // A NaN makes these forget the values before it, or the rest of its page.
            return is_early_polars(writer)
                || writer.starts_with("Arrow2 ")
                || writer == "@dsnp/parquetjs";
        }
        // Polars merged the bounds of pages as signed integers, or as bytes up to the length of the shorter.
        let misordered = matches!(domain, Domain::Unsigned(4 | 8))
            || matches!(
                leaf.physical,
                Physical::ByteArray | Physical::FixedLenByteArray(_)
            );
        misordered && extent == Extent::Chunk && is_early_polars(writer)
    }

    /// Whether this file's writer may count more nulls than a chunk has. Before it gave its version, DuckDB carried
    /// the count over from one row group to the next. Polars could count all of a column's nulls for each page.
    pub(super) fn writer_overcounts_nulls(&self) -> bool {
        self.created_by()
            .is_some_and(|writer| writer == "DuckDB" || is_early_polars(writer))
    }
}

/// Polars before 2.1. Before 2.0 it gave no version. The Rust crate's stay below 1, and do not tell which release of the
/// Python package they match.
fn is_early_polars(writer: &str) -> bool {
    let version = writer.split_once(" version ").map(|(_, version)| version);
    let early = |version: &str| {
        ["0.", "1.", "2.0."]
            .iter()
            .any(|prefix| version.starts_with(prefix))
    };
    writer.starts_with("Polars") && version.is_none_or(early)
}
