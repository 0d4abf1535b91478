//! Random schemas, values and settings.

use lath::{
    Batch, ColumnBuilder, Edges, Encoding, Field, Layout, PageVersion, Schema, TimeUnit, Type,
    Writer, WriterBuilder,
};

use crate::support::Random;

pub fn primitive_types() -> Vec<Type> {
    use Type::*;
    let mut types = vec![
        Null, Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32,
        Float64,
    ];
    types.extend([
        Date, Int96, Interval, Uuid, String, Enum, Json, Binary, Bson,
    ]);
    types.extend([1, 4, 8, 13, 70].map(FixedBinary));
    types.extend(
        [1, 9, 10, 18, 19, 38, 39, 76, 100].map(|precision| Decimal {
            precision,
            scale: precision / 2,
        }),
    );
    for (unit, utc) in [
        (TimeUnit::Millis, true),
        (TimeUnit::Micros, false),
        (TimeUnit::Nanos, true),
    ] {
        types.extend([Time { unit, utc }, Timestamp { unit, utc }]);
    }
    types.extend([
        Geometry { crs: None },
        Geography {
            crs: Some("EPSG:4326".into()),
            edges: Edges::Karney,
        },
    ]);
    types
}

fn any_type(random: &mut Random, depth: usize) -> Type {
    match if depth == 0 { 9 } else { random.below(9) } {
        0 | 1 => Type::List(field(random, "element", depth - 1).into()),
        2 => Type::Struct(schema(random, depth - 1)),
        3 => {
            let key = Field::required("key", random.pick(&[Type::String, Type::Int32]));
            Type::Map(Schema::new([key, field(random, "value", depth - 1)]))
        }
        4 => random.pick(&[Type::String, Type::Int64, Type::Float64]),
        _ => random.pick(&primitive_types()),
    }
}

fn field(random: &mut Random, name: &str, depth: usize) -> Field {
    let ty = any_type(random, depth);
    let nullable = ty == Type::Null || random.below(3) > 0;
    Field {
        id: (random.below(4) == 0).then(|| random.below(1000) as i32),
        ..Field::new(name, ty, nullable)
    }
}

pub fn schema(random: &mut Random, depth: usize) -> Schema {
    Schema::new(
        (0..1 + random.below(3))
            .map(|index| field(random, &format!("c{index}"), depth))
            .collect::<Vec<_>>(),
    )
}

/// How a column's values are spread.
#[derive(Clone, Copy)]
struct Spread {
    /// In 16.
    nulls: usize,
    /// Values are made from numbers of this many bits.
    bits: usize,
    /// How many values in a row are the same.
    run: usize,
}

pub fn batch(random: &mut Random, schema: &Schema, rows: usize) -> Batch {
    let mut column = |field: &Field| {
        let (nulls, bits) = (
            random.pick(&[0, 0, 1, 8, 15, 16]),
            random.pick(&[0, 1, 3, 9, 20, 64]),
        );
        let (spread, mut builder) = (
            Spread {
                nulls,
                bits,
                run: random.pick(&[1, 1, 5, 70]),
            },
            ColumnBuilder::new(&field.ty),
        );
        let mut seed = 0;
        for row in 0..rows {
            seed = if row % spread.run == 0 {
                random.bits()
            } else {
                seed
            };
            push(&mut Random(seed), &mut builder, field.nullable, spread);
        }
        builder.finish()
    };
    Batch::from_columns(
        schema.clone(),
        rows,
        schema.fields().iter().map(&mut column).collect(),
    )
    .unwrap()
}

fn push(random: &mut Random, builder: &mut ColumnBuilder, nullable: bool, spread: Spread) {
    let ty = builder.ty().clone();
    if ty == Type::Null || (nullable && random.below(16) < spread.nulls) {
        return builder.push_null();
    }
    let number = random.of_width(spread.bits).wrapping_sub(3);
    match (&ty, ty.layout()) {
        (_, Layout::Bits) => builder.push_bool(number & 1 == 1),
        (_, Layout::List) => {
            let nullable = matches!(&ty, Type::List(element) if element.nullable);
            (0..random.pick(&[0, 1, 2, 5]))
                .for_each(|_| push(random, &mut builder.children()[0], nullable, spread));
            builder.end_row()
        }
        (_, Layout::Struct) => {
            let children = builder.children().iter_mut().zip(ty.children());
            children.for_each(|(child, field)| push(random, child, field.nullable, spread));
            builder.end_row()
        }
        (_, Layout::Views) => builder.push_str(&text(number)),
        (Type::Float32, _) if spread.bits < 64 => builder.push(number as i64 as f32 / 4.0),
        (Type::Float64, _) if spread.bits < 64 => builder.push(number as i64 as f64 / 100.0),
        (&Type::Decimal { precision, .. }, Layout::Fixed(width)) => {
            let value =
                (i128::from(number as i64) << (number % 64)) % 10i128.pow(precision.min(38).into());
            let mut bytes = value.to_le_bytes().to_vec();
            bytes.resize(width, if value < 0 { 0xff } else { 0 });
            builder.push_bytes(&bytes)
        }
        (_, Layout::Fixed(width)) => {
            builder.push_bytes(&number.to_le_bytes().repeat(width.div_ceil(8))[..width])
        }
        (_, Layout::Null) => unreachable!(),
    }
    .unwrap();
}

/// Text that is empty, short or long, and that often starts as other text does.
fn text(number: u64) -> String {
    let mut random = Random(number);
    let start = random
        .pick(&["", "", "a", "https://example.org/", "\0", "\u{10ffff}"])
        .repeat(random.pick(&[1, 1, 20]));
    (0..random.pick(&[0, 1, 3, 12, 13, 40])).fold(start, |text, _| {
        text + random.pick(&["a", "b", "z", "é", "語"])
    })
}

pub fn settings(random: &mut Random, schema: &Schema) -> WriterBuilder {
    use Encoding::*;
    let mut settings = Writer::builder(schema.clone())
        .codec(random.pick(&crate::codecs()))
        .compact(random.below(4) == 0)
        .page_version(random.pick(&[PageVersion::V1, PageVersion::V2]))
        .page_rows(random.pick(&[7, 64, 600, 1 << 14]))
        .page_bytes(random.pick(&[100, 5000, 1 << 20]))
        .row_group_rows(random.pick(&[333, 1 << 20]))
        .row_group_bytes(random.pick(&[9000, 1 << 28]))
        .max_bound_bytes(random.pick(&[1, 5, 64]))
        .statistics(random.below(8) > 0)
        .page_index(random.below(8) > 0);
    if random.below(2) == 0 {
        let all = [
            Plain,
            Rle,
            DeltaBinaryPacked,
            DeltaLengthByteArray,
            DeltaByteArray,
            ByteStreamSplit,
            RleDictionary,
        ];
        settings = settings.encoding(random.pick(&all));
    }
    if random.below(3) == 0 {
        settings = settings.dictionary(random.below(2) == 0);
    }
    for Field { name, ty, .. } in schema.fields() {
        if matches!(ty, Type::Float32 | Type::Float64) && random.below(2) == 0 {
            settings = settings.column_encoding(name, Alp);
        }
        if random.below(4) == 0 {
            settings = settings.bloom_filter(name, 0.05);
        }
    }
    settings
}

/// The same rows in batches of random sizes.
pub fn split(random: &mut Random, batch: &Batch) -> Vec<Batch> {
    let (mut batches, mut start) = (Vec::new(), 0);
    while start < batch.num_rows() {
        let end = batch
            .num_rows()
            .min(start + random.pick(&[0, 1, 3, 7, 257, 300, 1001]));
        batches.push(batch.slice(start..end));
        start = end;
    }
    batches
}
