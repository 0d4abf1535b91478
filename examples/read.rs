//! Prints a file's schema and first rows, and sums each `float64` column batch by batch.
//!
//! `cargo run --example read -- [FILE]`

use lath::{Reader, Type};

fn main() -> lath::Result<()> {
    let path = std::env::args()
        .nth(1)
        .unwrap_or_else(|| "testdata/trips.parquet".to_owned());
    let file = Reader::open(path)?;
    println!("{} rows\n{}", file.num_rows(), file.schema());

    for row in file.scan().rows(..3).read()?.rows() {
        println!("{row}");
    }

    for field in file
        .schema()
        .fields()
        .iter()
        .filter(|field| field.ty == Type::Float64)
    {
        let mut sum = 0.0;
        for batch in file.scan().select([&field.name]).build()? {
            // A null's slot holds zero, so the slice can be summed as it is.
            sum += batch?
                .column::<f64>(&field.name)?
                .values()
                .iter()
                .sum::<f64>();
        }
        println!("the sum of {:?} is {sum}", field.name);
    }
    Ok(())
}
