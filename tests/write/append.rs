//! Adding row groups to a file, whoever wrote it.

use std::fs;

use lath::{
    Batch, Column, ErrorKind, Field, KeyValue, Reader, Result, TimeUnit, Type, WriterBuilder,
};

use crate::support::{File, Page, Thrift};
use crate::{Scratch, read_back, single, to_bytes, uncompressed};

fn bytes_of(batch: &Batch) -> Vec<u8> {
    to_bytes(&uncompressed(batch), std::slice::from_ref(batch))
}

/// The file after an append. After an error it must be as it was.
fn append_with(
    old: &[u8],
    batch: &Batch,
    adjust: impl FnOnce(WriterBuilder) -> WriterBuilder,
) -> Result<Vec<u8>> {
    let scratch = Scratch::new();
    fs::write(scratch.file(), old).unwrap();
    let result = adjust(uncompressed(batch))
        .append(scratch.file())
        .and_then(|mut writer| {
            writer.write(batch)?;
            writer.finish()
        });
    let bytes = fs::read(scratch.file()).unwrap();
    assert!(result.is_ok() || bytes == old);
    assert_eq!(scratch.names(), ["table.parquet"]);
    result.map(|_| bytes)
}

fn append(old: &[u8], batch: &Batch) -> Result<Vec<u8>> {
    append_with(old, batch, |settings| settings)
}

fn cast(values: impl Into<Column>, ty: Type) -> Batch {
    single(values.into().cast(&ty).unwrap())
}

#[test]
fn new_row_groups_follow_the_old_ones() {
    let numbers = |range: std::ops::Range<i32>| single(range.collect::<Column>());
    let bytes = append_with(&bytes_of(&numbers(1..11)), &numbers(11..41), |settings| {
        settings.row_group_rows(10)
    })
    .unwrap();
    assert_eq!(read_back(&bytes), numbers(1..41));
    let footer = File::parse(&bytes).footer;
    assert_eq!(
        footer
            .items("row_groups")
            .iter()
            .map(|group| group.int("num_rows"))
            .collect::<Vec<_>>(),
        [10; 4]
    );
    assert_eq!(footer.int("num_rows"), 40);
}

#[test]
fn nullability_follows_the_file() {
    let grown = append(&bytes_of(&single([Some(1), None])), &single([3])).unwrap();
    assert_eq!(read_back(&grown), single([Some(1), None, Some(3)]));
    let required = bytes_of(&single([vec![1]]));
    assert_eq!(
        read_back(&append(&required, &single([Some(vec![Some(2)])])).unwrap()),
        single([vec![1], vec![2]])
    );
    for batch in [
        single([Some(vec![2]), None]),
        single([vec![Some(2)], vec![None]]),
    ] {
        let error = append(&required, &batch).unwrap_err();
        assert_eq!(
            (error.kind(), error.place().row),
            (ErrorKind::Value, Some(1))
        );
    }
}

#[test]
fn any_other_difference_in_the_schema_is_refused() {
    let timestamp = |unit, utc| cast([1000i64], Type::Timestamp { unit, utc });
    let decimal = |scale| {
        cast(
            [1],
            Type::Decimal {
                precision: 9,
                scale,
            },
        )
    };
    let named = |names: &[&str]| Batch::new(names.iter().map(|&name| (name, [1]))).unwrap();
    let with_id = |id| {
        let schema = lath::Schema::new([Field {
            id: Some(id),
            ..Field::required("a", Type::Int32)
        }]);
        Batch::from_columns(schema, 1, vec![[1].into()]).unwrap()
    };
    for (old, new) in [
        (
            timestamp(TimeUnit::Millis, true),
            timestamp(TimeUnit::Micros, true),
        ),
        (
            timestamp(TimeUnit::Millis, true),
            timestamp(TimeUnit::Millis, false),
        ),
        (cast([1], Type::Date), single([1])),
        (decimal(1), decimal(2)),
        (single([vec![1]]), single([vec![1i64]])),
        (named(&["a", "b"]), named(&["b", "a"])),
        (named(&["a", "b"]), named(&["a"])),
        (single(named(&["x"])), single(named(&["y"]))),
        (with_id(1), with_id(2)),
    ] {
        let error = append(&bytes_of(&old), &new).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Schema && error.place().file.is_some(),
            "{error:?}"
        );
    }
}

#[test]
fn old_metadata_stays_unless_it_is_set_again() {
    let batch = single([1]);
    let pairs = |pairs: &[(&str, &str)]| {
        Vec::from_iter(pairs.iter().map(|(key, value)| KeyValue::new(key, value)))
    };
    let old = to_bytes(
        &uncompressed(&batch).metadata(pairs(&[("kept", "old"), ("set", "old")])),
        &[],
    );
    let inherited = pairs(&[("ARROW:schema", ""), ("kept", "new"), ("theirs", "new")]);
    let bytes = append_with(&old, &batch, |settings| {
        settings
            .inherit_metadata(batch.schema(), &inherited)
            .metadata(pairs(&[("added", "new"), ("set", "new")]))
    })
    .unwrap();
    let entries = pairs(&[("kept", "old"), ("set", "new"), ("added", "new")]);
    assert_eq!(
        Reader::from_bytes(bytes).unwrap().metadata().key_values(),
        entries
    );
}

#[test]
fn a_file_that_is_missing_or_not_parquet_is_left_alone() {
    let scratch = Scratch::new();
    assert_eq!(
        uncompressed(&single([1]))
            .append(scratch.file())
            .unwrap_err()
            .kind(),
        ErrorKind::Io
    );
    assert!(scratch.names().is_empty());
    drop(scratch);
    assert_eq!(
        append(b"a,b\n1,2\n3,4\n5,6\n", &single([1]))
            .unwrap_err()
            .kind(),
        ErrorKind::NotParquet
    );
    assert_eq!(
        append(
            &crate::support::testdata::bytes("columns.encrypted"),
            &single([1])
        )
        .unwrap_err()
        .kind(),
        ErrorKind::Encrypted
    );
}

#[test]
fn another_writers_pages_indexes_and_footer_are_kept_as_they_were() {
    for (name, bytes, batch) in crate::rewriting::readable_testdata() {
        let grown = append(&bytes, &batch).unwrap();
        assert!(
            read_back(&grown)
                == Batch::concat(batch.schema(), &[batch.clone(), batch.clone()]).unwrap(),
            "{name}"
        );
        let (mut old, new) = (File::parse(&bytes), File::parse(&grown));
        assert!(new.data.starts_with(&old.data), "{name}");
        for field in ["version", "schema", "created_by", "column_orders"] {
            assert_eq!(new.footer.get(field), old.footer.get(field), "{name}");
        }
        old.footer.remove("row_groups.*.ordinal");
        assert!(
            new.footer
                .items("row_groups")
                .starts_with(old.footer.items("row_groups")),
            "{name}"
        );
    }
}

#[test]
fn legacy_lists_and_maps_keep_their_paths_and_levels() {
    let map = std::collections::BTreeMap::from([(1, 2)]);
    for (schema, batch, path) in [
        ("repeated int32 a", single([vec![1, 2], vec![]]), &["a"][..]),
        (
            "optional group a (LIST) { repeated int32 array }",
            single([Some(vec![1]), None]),
            &["a", "array"],
        ),
        (
            "required group a (MAP) { repeated group map { optional int32 k; required int32 v } }",
            single([map]),
            &["a", "map", "k"],
        ),
    ] {
        let bytes = append(&File::new(schema).bytes(), &batch).unwrap();
        assert!(
            read_back(&bytes).columns()[0]
                .iter()
                .eq(batch.columns()[0].iter()),
            "{schema}"
        );
        assert_eq!(
            File::parse(&bytes)
                .chunk(0, 0)
                .get("meta_data.path_in_schema"),
            Some(&Thrift::list(path.iter().copied()))
        );
    }
}

fn with_type_order(file: File, member: &str) -> Vec<u8> {
    file.with(
        "column_orders",
        Thrift::list([Thrift::new("ColumnOrder").with(member, Thrift::unit())]),
    )
    .bytes()
}

fn decimal_file(physical: &str, precision: i32) -> Vec<u8> {
    let file = File::new(&format!("required {physical} a")).with("schema.1.converted_type", 5);
    with_type_order(
        file.with("schema.1.precision", precision)
            .with("schema.1.scale", 0),
        "TYPE_ORDER",
    )
}

#[test]
fn decimals_take_the_files_own_storage() {
    for (physical, precision, least, greatest) in [
        (
            "int64",
            5,
            &(-129i64).to_le_bytes()[..],
            &128i64.to_le_bytes()[..],
        ),
        ("int32", 12, &(-129i32).to_le_bytes(), &128i32.to_le_bytes()),
        ("fixed(2)", 4, &[0xff, 0x7f], &[0, 0x80]),
        (
            "fixed(8)",
            4,
            &(-129i64).to_be_bytes(),
            &128i64.to_be_bytes(),
        ),
        ("binary", 30, &[0xff, 0x7f], &[0, 0x80]),
    ] {
        let batch = cast(
            [127, -129, 0, -128, 128, -1],
            Type::Decimal {
                precision,
                scale: 0,
            },
        );
        let bytes = append(&decimal_file(physical, precision.into()), &batch).unwrap();
        assert_eq!(read_back(&bytes), batch, "{physical}");
        let file = File::parse(&bytes);
        let statistics = file.chunk(0, 0).get("meta_data.statistics").unwrap();
        assert_eq!(
            (
                statistics.binary("min_value"),
                statistics.binary("max_value")
            ),
            (least, greatest),
            "{physical}"
        );
    }
    let too_large = cast(
        [1, 1i64 << 31],
        Type::Decimal {
            precision: 12,
            scale: 0,
        },
    );
    assert_eq!(
        append(&decimal_file("int32", 12), &too_large)
            .unwrap_err()
            .place()
            .row,
        Some(1)
    );
}

#[test]
fn new_bounds_are_only_those_that_the_files_orders_make_valid() {
    let statistics = |old: Vec<u8>, batch: Batch| {
        let file = File::parse(&append(&old, &batch).unwrap());
        let chunk = file
            .footer
            .items("row_groups")
            .last()
            .unwrap()
            .get("columns.0")
            .unwrap();
        let bound = |name| chunk.get(&format!("meta_data.statistics.{name}")).cloned();
        assert_eq!(
            chunk.get("column_index_offset").is_some(),
            bound("min_value").is_some()
        );
        (bound("min"), bound("min_value"))
    };
    let (zero, bytes) = (|| Some(Thrift::from(vec![0; 4])), || single([vec![0xffu8]]));
    assert_eq!(
        statistics(
            File::column("required int32 a", [Page::plain(&[1])]).bytes(),
            single([0])
        ),
        (zero(), zero())
    );
    assert_eq!(
        statistics(File::new("required binary a").bytes(), bytes()),
        (None, None)
    );
    assert_eq!(
        statistics(
            with_type_order(File::new("required int32 a"), "9"),
            single([0])
        ),
        (None, None)
    );
    assert_eq!(
        statistics(
            with_type_order(File::new("required float a"), "IEEE_754_TOTAL_ORDER"),
            single([0f32])
        ),
        (None, zero())
    );
    let unknown_type =
        File::new("required binary a").with("schema.1.logicalType.99", Thrift::unit());
    assert_eq!(
        statistics(with_type_order(unknown_type, "TYPE_ORDER"), bytes()),
        (None, None)
    );
}

#[test]
fn appenders_at_the_same_time_lose_no_rows() {
    let scratch = Scratch::new();
    lath::write(scratch.file(), single(Vec::<i32>::new())).unwrap();
    let add = |value: i32| {
        let mut writer = uncompressed(&single([value]))
            .append(scratch.file())
            .unwrap();
        writer.write(&single([value])).unwrap();
        writer.finish().unwrap();
    };
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || (5 * thread..5 * thread + 5).for_each(add));
        }
    });
    let mut values: Vec<i32> = Reader::open(scratch.file())
        .unwrap()
        .read_column("a")
        .unwrap();
    values.sort();
    assert_eq!(values, (0..20).collect::<Vec<_>>());
}

#[test]
fn a_file_that_was_replaced_meanwhile_is_not_overwritten() {
    let scratch = Scratch::new();
    lath::write(scratch.file(), single([1])).unwrap();
    let writer = uncompressed(&single([1])).append(scratch.file()).unwrap();
    lath::write(scratch.file(), single([2, 3])).unwrap();
    assert!(
        writer
            .finish()
            .unwrap_err()
            .to_string()
            .contains("replaced")
    );
    assert_eq!(
        lath::read(scratch.file()).unwrap().to_batch().unwrap(),
        single([2, 3])
    );
    assert_eq!(scratch.names(), ["table.parquet"]);
}
