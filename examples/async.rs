//! Filters a file from async code that fetches every byte itself. lath needs no runtime, so any will do.
//!
//! `cargo run --example async -- [FILE] [FILTER]`

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use lath::{Bytes, Expr, Reader, Supplied};

/// Stands for a client of an object store, which would ask for all the ranges at once.
async fn get_ranges(path: &str, ranges: Vec<Range<u64>>) -> io::Result<Vec<Bytes>> {
    println!("fetching {ranges:?}");
    let mut file = File::open(path)?;
    let get = |range: Range<u64>| {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(range.start))?;
        file.by_ref()
            .take(range.end - range.start)
            .read_to_end(&mut bytes)?;
        Ok(bytes.into())
    };
    ranges.into_iter().map(get).collect()
}

async fn print_rows(path: &str, filter: Expr) -> lath::Result<()> {
    let (store, fetch) = (Supplied::new(std::fs::metadata(path)?.len()), |ranges| {
        get_ranges(path, ranges)
    });
    let file = store
        .drive(fetch, || Reader::from_source(store.clone()))
        .await?;
    let scan = file.scan().filter(filter);
    let plan = store.drive(fetch, || scan.clone().plan()).await?;

    for group in plan.row_groups {
        store.fetch(fetch, group.ranges).await?;
        // Decoding keeps a core busy, so a server would move this step to a thread where it may block.
        let table = store
            .drive(fetch, || scan.clone().row_groups([group.index]).read())
            .await?;
        table.rows().for_each(|row| println!("{row}"));
        store.clear();
    }
    Ok(())
}

fn main() -> lath::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments
        .next()
        .unwrap_or_else(|| "testdata/trips.parquet".to_owned());
    let filter = arguments.next().as_deref().unwrap_or("fare > 81").parse()?;
    pollster::block_on(print_rows(&path, filter))
}
