//! How a schema is spelled, and what is done with batches that differ from it.

use lath::{Batch, Column, ErrorKind, Field, Reader, Schema, TimeUnit, Type, Writer};

use crate::support::{File, Thrift};
use crate::{read_back, single, to_bytes, uncompressed};

fn nodes(ty: Type) -> Vec<Thrift> {
    let bytes = to_bytes(
        &Writer::builder(Schema::new([Field::optional("a", ty)])),
        &[],
    );
    File::parse(&bytes).footer.items("schema").to_vec()
}

fn node(name: &str, repetition: i32) -> Thrift {
    Thrift::new("SchemaElement")
        .with("name", name)
        .with("repetition_type", repetition)
}

#[test]
fn a_list_has_three_levels_and_no_node_has_a_field_that_does_not_apply() {
    let root = Thrift::new("SchemaElement")
        .with("name", "schema")
        .with("num_children", 1);
    let list = node("a", 1)
        .with("num_children", 1)
        .with("converted_type", 3)
        .with("logicalType.LIST", Thrift::unit());
    let expected = [
        root,
        list,
        node("list", 2).with("num_children", 1),
        node("element", 0).with("type", 1),
    ];
    assert_eq!(
        nodes(Type::List(Field::required("item", Type::Int32).into())),
        expected
    );
}

#[test]
fn a_maps_key_is_required_even_if_its_field_is_nullable() {
    let nodes = nodes(Type::Map(Schema::new([
        Field::optional("k", Type::Int32),
        Field::optional("v", Type::Int64),
    ])));
    let entry = [
        node("key_value", 2).with("num_children", 2),
        node("key", 0).with("type", 1),
        node("value", 1).with("type", 2),
    ];
    assert_eq!(nodes[2..], entry);
}

#[test]
fn converted_types_stand_beside_logical_ones() {
    let converted = |ty| nodes(ty)[1].get("converted_type").cloned();
    assert_eq!(
        converted(Type::Timestamp {
            unit: TimeUnit::Micros,
            utc: false
        }),
        Some(10.into())
    );
    assert_eq!(
        converted(Type::Time {
            unit: TimeUnit::Millis,
            utc: true
        }),
        Some(7.into())
    );
    assert_eq!(
        converted(Type::Timestamp {
            unit: TimeUnit::Nanos,
            utc: true
        }),
        None
    );
    assert_eq!(converted(Type::String), Some(0.into()));
    assert_eq!(converted(Type::UInt16), Some(12.into()));
}

#[test]
fn a_decimal_takes_the_smallest_storage_for_its_digits() {
    let storage = |precision| {
        let node = &nodes(Type::Decimal {
            precision,
            scale: 1,
        })[1];
        assert_eq!(
            (node.int("precision"), node.int("scale")),
            (precision.into(), 1)
        );
        (
            node.int("type"),
            node.get("type_length").map(|_| node.int("type_length")),
        )
    };
    assert_eq!([9, 10, 18].map(storage), [(1, None), (2, None), (2, None)]);
    assert_eq!(
        [19, 21, 22, 38, 39, 76].map(storage),
        [9, 9, 10, 16, 17, 32].map(|len| (7, Some(len)))
    );
}

#[test]
fn a_schema_that_parquet_cannot_hold_is_refused() {
    let twice = Schema::new([
        Field::required("x", Type::Bool),
        Field::required("x", Type::Bool),
    ]);
    let too_deep = (0..130).fold(Type::Bool, |ty, _| Type::list(ty, true));
    let types = [
        Type::Struct(Schema::default()),
        Type::Struct(twice.clone()),
        Type::FixedBinary(0),
        Type::Decimal {
            precision: 2,
            scale: 3,
        },
        too_deep,
    ];
    let schemas = types
        .into_iter()
        .map(|ty| Schema::new([Field::required("a", ty)]));
    for schema in schemas.chain([Schema::default(), twice]) {
        let kind = Writer::builder(schema.clone())
            .from_writer(Vec::new())
            .unwrap_err()
            .kind();
        assert!(
            matches!(kind, ErrorKind::Schema | ErrorKind::Limit),
            "{schema}"
        );
    }
}

#[test]
fn nullability_comes_from_the_rust_type_and_not_from_the_values() {
    let schema = read_back(&to_bytes(
        &uncompressed(&single([Some(1)])),
        &[single([Some(1)])],
    ))
    .schema()
    .clone();
    assert_eq!(schema.fields(), [Field::optional("a", Type::Int32)]);
}

#[test]
fn a_replaced_field_converts_values_and_keeps_its_id() {
    let field = Field {
        id: Some(7),
        ..Field::optional("a", Type::Date)
    };
    let bytes = to_bytes(
        &uncompressed(&single(["1970-01-03"])).field(field.clone()),
        &[single(["1970-01-03"])],
    );
    assert_eq!(File::parse(&bytes).footer.int("schema.1.field_id"), 7);
    assert_eq!(read_back(&bytes).schema().fields(), [field]);
    assert_eq!(read_back(&bytes).columns()[0].values::<i32>().unwrap(), [2]);
    let unknown = uncompressed(&single([1]))
        .field(Field::optional("b", Type::Date))
        .from_writer(Vec::new());
    assert_eq!(unknown.unwrap_err().kind(), ErrorKind::Schema);
}

#[test]
fn a_value_that_does_not_fit_names_its_column_and_row_and_costs_only_its_batch() {
    let mut writer = uncompressed(&single([1u8]))
        .from_writer(Vec::new())
        .unwrap();
    writer.write(&single([1, 2])).unwrap();
    for (batch, row) in [
        (single([3, 4, 256]), 4),
        (single([Some(3), None]), 3),
        (single([0.5]), 2),
    ] {
        let error = writer.write(&batch).unwrap_err();
        assert_eq!(
            (
                error.kind(),
                error.place().column.as_deref(),
                error.place().row
            ),
            (ErrorKind::Value, Some("a"), Some(row))
        );
    }
    writer.write(&single([3])).unwrap();
    assert_eq!(
        Reader::from_bytes(writer.finish().unwrap())
            .unwrap()
            .read_column::<u8>("a")
            .unwrap(),
        [1, 2, 3]
    );
}

#[test]
fn a_decimal_too_large_for_its_storage_is_refused() {
    let ty = Type::Decimal {
        precision: 20,
        scale: 0,
    };
    let items = Column::new(
        ty.clone(),
        3,
        None,
        lath::Data::Fixed(lath::Buffer::from(vec![1, -1, 1i128 << 71]).into_bytes()),
    );
    let data = lath::Data::List {
        offsets: vec![0, 2, 2, 3].into(),
        items: Box::new(items.unwrap()),
    };
    let batch = single(Column::new(Type::list(ty, false), 3, None, data).unwrap());
    let error = uncompressed(&batch)
        .from_writer(Vec::new())
        .unwrap()
        .write(&batch)
        .unwrap_err();
    assert_eq!(
        (error.kind(), error.place().row),
        (ErrorKind::Value, Some(2))
    );
}

#[test]
fn a_batch_with_other_columns_is_refused() {
    let batch = |names: &[&str]| Batch::new(names.iter().map(|&name| (name, [1]))).unwrap();
    let mut writer = uncompressed(&batch(&["a", "b"]))
        .from_writer(Vec::new())
        .unwrap();
    for names in [&["b", "a"][..], &["a"], &["a", "b", "c"]] {
        assert_eq!(
            writer.write(&batch(names)).unwrap_err().kind(),
            ErrorKind::Schema
        );
    }
}
