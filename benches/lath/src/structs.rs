//! Reads and writes Rust structs through serde.

use lath::Schema;

use crate::read::open;
use crate::rows::{Order, Row, time_rows};
use crate::worker::{Report, Request, Result};

flight!(Flight, [Option<i64>], [Option<String>]);
flight!(CompleteFlight, [i64], [String]);

pub fn run(request: &Request) -> Result<Report> {
    match request.text("rows") {
        Some("flights") => job::<Flight>(request),
        Some("flights-complete") => job::<CompleteFlight>(request),
        Some("nested") => job::<Order>(request),
        _ => Err("--rows must be flights, flights-complete or nested".into()),
    }
}

fn job<T: Row>(request: &Request) -> Result<Report> {
    if request.job == "read-structs" {
        return time_rows::<T>(request, |sink| {
            for row in open(request)?.deserialize() {
                sink.take(row?);
            }
            Ok(())
        });
    }
    let rows: Vec<T> = open(request)?.deserialize().collect::<lath::Result<_>>()?;
    request.time_write(|| {
        let mut writer =
            crate::write::builder(request, &Schema::of::<T>()?)?.from_writer(Vec::new())?;
        rows.iter().try_for_each(|row| writer.serialize(row))?;
        Ok(writer.finish()?)
    })
}
