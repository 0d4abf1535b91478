//! Reads shards, keeps the rows that pass a filter, and writes them as a folder of Parquet, on all cores.
//!
//! ```sh
//! cargo run --release --example pipeline -- shards/ kept/ "score > 0.5 and lang = 'en'"
//! ```
//!
//! Run it again after an interruption, and it goes on where it stopped.

use lath::{Codec, Expr};
use lath_dataset::{Dataset, Division, Mode, ReadOptions, WriteOptions, parse_size};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, output, filter] = &arguments[..] else {
        return Err("usage: pipeline INPUT OUTPUT FILTER".into());
    };

    // One schema for all shards, and partitions of about 128 MB.
    let read = ReadOptions::new().filter(filter.parse::<Expr>()?);
    let dataset = read.prune(&Dataset::open([input])?)?;
    let survey = read.survey(&dataset)?;
    let partitions = dataset.partitions(Division::Blocksize(parse_size("128MB")?))?;

    // Each partition is a task. Your own step would go between the read and the write.
    let write = WriteOptions::parquet(|file| file.codec(Codec::Zstd(3)))
        .mode(Mode::Resume)
        .fingerprint(&read);
    let parts = write
        .begin(output, &partitions)?
        .inherit(&read.description_of(&survey)?)
        .run(&read.schema_of(&survey)?, |task, writer| {
            read.batches(&partitions[task], &survey)?
                .try_for_each(|sourced| writer.write(&sourced?.batch))
        })?;

    let rows: u64 = parts.iter().map(|part| part.rows).sum();
    println!(
        "{rows} rows of {} files are in {} parts in {output}",
        dataset.pieces().len(),
        parts.len()
    );
    Ok(())
}
