//! Writes a small table, then appends to it: `cargo run --example write -- trips.parquet`.

use lath::{Batch, Codec, Column, Field, KeyValue, TimeUnit, Type, Writer};

fn main() -> lath::Result<()> {
    let path = std::env::args_os()
        .nth(1)
        .unwrap_or_else(|| "trips.parquet".into());

    // Each column's type comes from its Rust type. An `Option` makes it nullable, and a `Vec` a list.
    let trips = Batch::new([
        (
            "start",
            Column::from(vec!["2024-05-01T08:00:00Z", "2024-05-01T08:20:00Z"]),
        ),
        ("driver", Column::from(vec![Some("Ada"), None])),
        ("fare", Column::from(vec!["12.50", "7.25"])),
        ("stops", Column::from(vec![vec![3, 14], vec![]])),
    ])?;

    // Types with parameters are stated, and the values converted exactly.
    let settings = Writer::builder(trips.schema().clone())
        .field(Field::required(
            "start",
            Type::Timestamp {
                unit: TimeUnit::Micros,
                utc: true,
            },
        ))
        .field(Field::required(
            "fare",
            Type::Decimal {
                precision: 9,
                scale: 2,
            },
        ))
        .codec(Codec::Zstd(3))
        .bloom_filter("driver", 0.01)
        .sorted_by(["start"]);

    let mut writer = settings
        .clone()
        .metadata([KeyValue::new("city", "Oslo")])
        .create(&path)?;
    writer.write(&trips)?;
    writer.finish()?;

    let mut writer = settings.append(&path)?;
    writer.write(&trips.slice(1..2))?;
    print!("{}", writer.schema());
    writer.finish()?;
    Ok(())
}
