//! The assertions that the validator's tests share, and the sound files that they start from.

use lath::{Report, Validator};

use crate::support::{File, Index, Page, Thrift};

pub fn report(file: &File, deep: bool) -> Report {
    Validator::new()
        .deep(deep)
        .from_bytes(file.bytes())
        .unwrap()
}

/// Each pattern is one finding as it prints, where `*` stands for any text.
#[track_caller]
fn assert_findings(report: &Report, patterns: &[&str]) {
    let matches = |(line, pattern): (&str, &&str)| {
        let mut parts = pattern.split('*');
        let rest = line.strip_prefix(parts.next().unwrap());
        parts
            .fold(rest, |rest, part| Some(rest?.split_once(part)?.1))
            .is_some()
    };
    let text = report.to_string();
    assert!(
        text.lines().count() == patterns.len() && text.lines().zip(patterns).all(matches),
        "{patterns:?}:\n{text}"
    );
    assert_eq!(
        report.is_valid(),
        patterns
            .iter()
            .all(|pattern| pattern.starts_with("warning"))
    );
}

/// A check of the structure finds just these, and a deep check finds them too.
#[track_caller]
pub fn finds(file: &File, patterns: &[&str]) {
    let (structure, deep) = (report(file, false), report(file, true));
    assert_findings(&structure, patterns);
    assert!(
        structure
            .findings()
            .iter()
            .all(|finding| deep.findings().contains(finding)),
        "{deep}"
    );
}

/// The structure is sound, and a deep check finds just these.
#[track_caller]
pub fn finds_deep(file: &File, patterns: &[&str]) {
    assert_findings(&report(file, false), &[]);
    assert_findings(&report(file, true), patterns);
}

/// The start of the path to a field of the first chunk.
pub const CHUNK: &str = "row_groups.0.columns.0";

/// Two columns of three rows.
pub fn small() -> File {
    let chunks = [
        vec![Page::plain(&[1, 3]).definitions(&[1, 0, 1])],
        vec![Page::plain(&["x", "y", "z"])],
    ];
    ordered(File::new("optional int32 a; required binary b (UTF8)").row_group(chunks))
}

/// States that each column has the order of its type, without which some bounds mean nothing.
pub fn ordered(file: File) -> File {
    let order = Thrift::new("ColumnOrder").with("TYPE_ORDER", Thrift::unit());
    let leaves = file.footer.items("row_groups.0.columns").len();
    file.with("column_orders", Thrift::list(vec![order; leaves]))
}

/// Sets a field in the `ColumnMetaData` of the first chunk.
pub fn with_meta(file: File, field: &str, value: impl Into<Thrift>) -> File {
    file.with(&format!("{CHUNK}.meta_data.{field}"), value)
}

/// From pyarrow: four row groups, sorted by `id`, with page indexes, bloom filters and checksums.
pub fn indexed() -> File {
    File::testdata("indexed.pyarrow-v1.parquet")
}

/// The same, with one field changed in an index of the second row group.
pub fn with_index_field(
    column: usize,
    index: Index,
    field: &str,
    value: impl Into<Thrift>,
) -> File {
    indexed().with_index(
        1,
        column,
        index,
        &indexed().index(1, column, index).with(field, value),
    )
}

/// A number as a bound holds it.
pub fn bound(value: impl crate::support::encode::Plain) -> Thrift {
    value.plain().into()
}
