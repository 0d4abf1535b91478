//! Inspection gives what other writers put in their footers and indexes, as typed values.

use lath::{Bound, BoundaryOrder, ColumnOrder, Encoding, ErrorKind, Value};

use crate::support::{File, Page, Thrift};
use crate::{open, testdata};

fn value(bound: &Option<Bound>) -> Value<'_> {
    bound.as_ref().and_then(Bound::value).unwrap_or(Value::Null)
}

#[test]
fn the_bounds_of_every_type_are_values_of_its_column() {
    let file = testdata("types.pyarrow.parquet");
    assert_eq!(file.metadata().row_groups().len(), 1);
    let batch = file.scan().read().unwrap().to_batch().unwrap();
    for (leaf, column) in batch
        .columns()
        .iter()
        .enumerate()
        .filter(|(_, column)| column.null_count() < column.len())
    {
        let statistics = file.metadata().statistics(0, leaf).unwrap();
        assert_eq!(
            (statistics.distrust, statistics.null_count),
            (None, Some(column.null_count() as u64))
        );
        for bound in [value(&statistics.min), value(&statistics.max)] {
            assert!(
                bound != Value::Null && column.iter().any(|cell| cell == bound),
                "{bound} in {}",
                column.ty()
            );
        }
    }
}

#[test]
fn the_page_index_tiles_each_chunk_and_bounds_each_page() {
    let file = testdata("indexed.pyarrow-v1.parquet");
    let ids: Vec<i64> = file.read_column("id").unwrap();
    assert!(matches!(
        file.metadata().column_order(0),
        Some(ColumnOrder::TypeDefined)
    ));
    for (row_group, group) in file.metadata().row_groups().iter().enumerate() {
        let (pages, index) = (
            file.page_locations(row_group, 0).unwrap().unwrap(),
            file.column_index(row_group, 0).unwrap().unwrap(),
        );
        assert!(
            pages.len() > 1
                && pages.len() == index.len()
                && index.boundary_order == BoundaryOrder::Ascending
        );
        for (number, page) in pages.iter().enumerate() {
            let [first, last] = [page.rows.start, page.rows.end - 1]
                .map(|row| Value::Int(ids[(group.first_row + row) as usize]));
            let statistics = index.page(number);
            assert_eq!(
                (
                    value(&statistics.min),
                    value(&statistics.max),
                    statistics.null_count
                ),
                (first, last, Some(0))
            );
        }
        let counts = file.metadata().page_counts(row_group, 0).unwrap();
        assert_eq!(
            counts
                .iter()
                .filter(|pages| !pages.dictionary_page)
                .map(|pages| pages.count)
                .sum::<u64>(),
            pages.len() as u64
        );
        assert!(
            counts
                .iter()
                .all(|pages| !matches!(pages.encoding, Encoding::Unknown(_)))
        );
    }
    assert_eq!(
        file.column_index(4, 0).unwrap_err().kind(),
        ErrorKind::Usage
    );
}

#[test]
fn size_statistics_count_bytes_and_levels_and_a_part_of_the_wrong_length_is_dropped() {
    let file = testdata("indexed.pyarrow-v1.parquet");
    let cities: Vec<Option<String>> = file.read_column("city").unwrap();
    let (present, bytes) = cities[..250]
        .iter()
        .flatten()
        .fold((0, 0), |(count, bytes), city| {
            (count + 1, bytes + city.len() as u64)
        });
    let sizes = file
        .metadata()
        .size_statistics(0, file.metadata().leaf("city").unwrap())
        .unwrap();
    assert_eq!(
        (sizes.unencoded_bytes, sizes.definition_levels),
        (Some(bytes), Some(vec![250 - present, present]))
    );

    let file = File::testdata("indexed.pyarrow-v1.parquet");
    let file = open(&file.with_chunks(
        "size_statistics.definition_level_histogram",
        Thrift::list([250i64]),
    ));
    let sizes = file.metadata().size_statistics(0, 1).unwrap();
    assert_eq!(
        (sizes.unencoded_bytes, sizes.definition_levels),
        (Some(bytes), None)
    );
}

#[test]
fn geospatial_statistics_and_chunk_metadata_are_given_as_stored() {
    let ends = [170.0, -170.0, -5.0, 5.0, 0.0, 9.0];
    let bbox = (1..).zip(ends).fold(Thrift::unit(), |bbox, (id, end)| {
        bbox.with(&id.to_string(), end)
    });
    let plain = File::column("required binary a", [Page::plain(&[""])]);
    let file = plain.clone().with_chunks(
        "geospatial_statistics",
        Thrift::unit()
            .with("1", bbox)
            .with("2", Thrift::list([1, 1003])),
    );
    let file = open(&file.with_chunks(
        "key_value_metadata",
        Thrift::list([Thrift::new("KeyValue").with("key", "k")]),
    ));
    let found = file
        .metadata()
        .geospatial_statistics(0, 0)
        .unwrap()
        .unwrap();
    assert_eq!(
        [found.x, found.y, found.z, found.m],
        [
            Some((170.0, -170.0)),
            Some((-5.0, 5.0)),
            Some((0.0, 9.0)),
            None
        ]
    );
    assert_eq!(found.types, [1, 1003]);
    let entries = file.metadata().chunk_key_values(0, 0).unwrap();
    assert_eq!((&entries[0].key[..], &entries[0].value), (&b"k"[..], &None));
    assert_eq!(
        open(&plain).metadata().geospatial_statistics(0, 0).unwrap(),
        None
    );
}

#[test]
fn a_leaf_is_found_by_its_path() {
    let file = open(&File::new(
        "required int32 a; optional group s { required int32 x; repeated int32 y }",
    ));
    assert_eq!(
        ["a", "s.x", "s.y"].map(|path| file.metadata().leaf(path).unwrap()),
        [0, 1, 2]
    );
    assert_eq!(
        file.metadata().leaf("s").unwrap_err().kind(),
        ErrorKind::Schema
    );
}
