//! Writes nested structs to a file, and reads them back in three ways.
//!
//! ```sh
//! cargo run --example structs -- orders.parquet          # writes two sample orders there, then reads them
//! cargo run --example structs -- theirs.parquet --read   # only reads
//! ```

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use lath::{Reader, Schema, TimeUnit, Type, Writer, col};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Debug, Serialize, Deserialize)]
struct Order {
    id: Uuid,
    placed: DateTime<Utc>,
    city: String,
    note: Option<String>,
    status: Status,
    delivery: Delivery,
    items: Vec<Item>,
    ratings: BTreeMap<u16, f32>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Open,
    Shipped,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Delivery {
    Pickup,
    Courier { position: [f64; 2] },
}

#[derive(Debug, Serialize, Deserialize)]
struct Item {
    product: String,
    price: Decimal,
}

/// Two of the columns, borrowed from the batch.
#[derive(Deserialize)]
struct Summary<'a> {
    city: &'a str,
    note: Option<&'a str>,
}

fn main() -> lath::Result<()> {
    let path = std::env::args()
        .nth(1)
        .unwrap_or_else(|| "orders.parquet".into());
    if std::env::args().nth(2).is_none() {
        write(&path)?;
    }
    let file = Reader::open(&path)?;

    let orders: Vec<Order> = file.deserialize().collect::<lath::Result<_>>()?;
    orders.iter().for_each(|order| println!("{order:?}"));

    for order in file
        .scan()
        .filter(col("status").eq("open"))
        .deserialize::<Order>()
    {
        println!("still open: {}", order?.id);
    }

    for batch in file.scan().select_fields_of::<Summary>().build()? {
        for summary in batch?.deserialize::<Summary>() {
            let Summary { city, note } = summary?;
            println!("{city:?}: {note:?}");
        }
    }
    Ok(())
}

fn write(path: &str) -> lath::Result<()> {
    // Serde shows these three as text, or not at all. With no such fields, `lath::write_structs` does it all.
    let schema = Schema::of_with::<Order>(&[
        ("id", Type::Uuid),
        (
            "placed",
            Type::Timestamp {
                unit: TimeUnit::Micros,
                utc: true,
            },
        ),
        (
            "items.price",
            Type::Decimal {
                precision: 9,
                scale: 2,
            },
        ),
    ])?;
    let mut writer = Writer::builder(schema).create(path)?;
    samples()
        .iter()
        .try_for_each(|order| writer.serialize(order))?;
    writer.finish().map(drop)
}

fn samples() -> [Order; 2] {
    let item = |product: &str, cents| Item {
        product: product.into(),
        price: Decimal::new(cents, 2),
    };
    [
        Order {
            id: Uuid::from_u128(1),
            placed: DateTime::from_timestamp_nanos(1_709_211_900_250_000_000),
            city: "Oslo".into(),
            note: Some("ring twice".into()),
            status: Status::Shipped,
            delivery: Delivery::Courier {
                position: [59.91, 10.75],
            },
            items: vec![item("tea", 450), item("teapot", 2999)],
            ratings: BTreeMap::from([(2023, 4.5), (2024, 5.0)]),
        },
        Order {
            id: Uuid::from_u128(2),
            placed: DateTime::UNIX_EPOCH,
            city: "Lima".into(),
            note: None,
            status: Status::Open,
            delivery: Delivery::Pickup,
            items: Vec::new(),
            ratings: BTreeMap::new(),
        },
    ]
}
