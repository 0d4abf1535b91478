//! Random unknown fields of every wire type, written by the `thrift` crate, change nothing that is read.

use thrift::protocol::TType;

use crate::check::{open, rows, same_rows};
use crate::support::{File, Page, Random, Thrift, testdata};

const SCALARS: usize = 8;
const WIRE_TYPES: usize = 12;

fn any_value(random: &mut Random, depth: usize) -> Thrift {
    let wire_type = random.below(if depth == 0 { SCALARS } else { WIRE_TYPES });
    value(random, wire_type, depth)
}

fn value(random: &mut Random, wire_type: usize, depth: usize) -> Thrift {
    let width = random.below(65);
    let bits = random.of_width(width);
    // A list's header has one form for up to 14 items and another for more.
    let length = if depth > 1 {
        random.pick(&[0, 1, 2, 14, 15, 17])
    } else {
        random.below(3)
    };
    let items = |random: &mut Random| {
        let wire_type = random.below(if depth > 1 { WIRE_TYPES } else { SCALARS });
        let element = value(random, wire_type, 1).wire_type();
        (
            element,
            (0..length)
                .map(|_| value(random, wire_type, depth - 1))
                .collect::<Vec<_>>(),
        )
    };
    match wire_type {
        0 => Thrift::Bool(bits.is_multiple_of(2)),
        1 => Thrift::I8(bits as i8),
        2 => Thrift::I16(bits as i16),
        3 => Thrift::I32(bits as i32),
        4 => Thrift::I64(bits as i64),
        5 => Thrift::Double(f64::from_bits(bits)),
        6 => Thrift::Binary(
            (0..random.pick(&[0, 3, 200]))
                .map(|_| random.bits() as u8)
                .collect(),
        ),
        7 => Thrift::Raw(TType::Uuid, bits.to_le_bytes().repeat(2)),
        8 | 9 => {
            let (element, items) = items(random);
            if wire_type == 8 {
                Thrift::List(element, items)
            } else {
                Thrift::Set(element, items)
            }
        }
        10 => Thrift::Map(items(random).1.into_iter().zip(items(random).1).collect()),
        _ => Thrift::Struct(
            "",
            (0..length)
                .map(|_| (random.below(40) as i16, any_value(random, depth - 1)))
                .collect(),
        ),
    }
}

/// Puts unknown fields among the known ones, at any position, in every struct that is not a union.
fn add_unknown_fields(tree: &mut Thrift, random: &mut Random) {
    tree.walk(&mut |node| match node {
        Thrift::Struct("LogicalType" | "TimeUnit" | "ColumnOrder", _) => {}
        Thrift::Struct(_, fields) => {
            for _ in 0..random.below(3) {
                let id = random.pick(&[20, 21, 25, 300, 16_000, -4]);
                fields.insert(random.below(fields.len() + 1), (id, any_value(random, 2)));
            }
        }
        _ => {}
    });
}

#[test]
fn unknown_fields_in_the_footer_are_skipped() {
    for name in [
        "types.pyarrow.parquet",
        "nested.pyarrow-v2.parquet",
        "special.duckdb.parquet",
        "frame.fastparquet.parquet",
    ] {
        let original = File::testdata(name);
        let before = lath::Reader::open(testdata::path(name)).unwrap();
        for seed in 0..12 {
            let mut file = original.clone();
            // The `thrift` crate will not write the element type 0 that fastparquet gives its empty lists.
            file.footer.walk(&mut |node| {
                if let Thrift::List(element @ TType::Stop, _) = node {
                    *element = TType::Struct;
                }
            });
            add_unknown_fields(&mut file.footer, &mut Random(seed));
            let after = open(&file);
            assert_eq!(after.schema(), before.schema(), "{name}, seed {seed}");
            assert_eq!(
                after.metadata().created_by(),
                before.metadata().created_by()
            );
            assert_eq!(
                after.metadata().key_values(),
                before.metadata().key_values()
            );
            same_rows(
                &rows(after.scan()).unwrap(),
                &testdata::expected(name).1,
                &format!("{name}, seed {seed}"),
            );
        }
    }
}

#[test]
fn unknown_fields_in_page_headers_are_skipped() {
    for seed in 0..200 {
        let random = &mut Random(seed);
        let mut extend = |page: Page, inner| {
            page.with("20", any_value(random, 3))
                .with(inner, any_value(random, 3))
        };
        let pages = [
            extend(Page::dictionary(&[5, 6]), "dictionary_page_header.9"),
            extend(Page::indices(1, &[1, 0]), "data_page_header.statistics.30"),
            extend(Page::plain(&[7]).v2(), "data_page_header_v2.16"),
        ];
        assert_eq!(
            rows(open(&File::column("optional int32 a", pages)).scan()).unwrap(),
            ["6", "5", "7"],
            "seed {seed}"
        );
    }
}

#[test]
fn known_fields_may_come_in_any_order() {
    let name = "nested.pyarrow-v1.parquet";
    let mut file = File::testdata(name);
    file.footer.walk(&mut |node| {
        if let Thrift::Struct(_, fields) = node {
            fields.reverse();
        }
    });
    same_rows(
        &rows(open(&file).scan()).unwrap(),
        &testdata::expected(name).1,
        name,
    );
}
