//! Remote storage, against a server on loopback. Every client gets that endpoint, and made-up credentials.

mod buckets;
mod encodings;
mod faults;
mod reading;
mod redirects;
mod secrets;
mod server;
mod writing;

use std::sync::LazyLock;

use lath::{Batch, Codec, Column, Result, Writer};
use lath_dataset::{Dataset, Location, ReadOptions};
use server::Server;

const SECRET: &str = "made-up-secret";
const ROWS: i64 = 40_000;

/// Two row groups of an `id`, a `text` that takes 6 MB in each, and a `double`.
static FILE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let batch = Batch::new([
        ("id", Column::from((0..ROWS).collect::<Vec<_>>())),
        (
            "text",
            Column::from((0..ROWS).map(text).collect::<Vec<_>>()),
        ),
        (
            "double",
            Column::from((0..ROWS).map(|id| 2 * id).collect::<Vec<_>>()),
        ),
    ]);
    let batch = batch.unwrap();
    let settings = Writer::builder(batch.schema().clone())
        .codec(Codec::Uncompressed)
        .dictionary(false);
    let mut writer = settings
        .row_group_rows(ROWS as usize / 2)
        .from_writer(Vec::new())
        .unwrap();
    writer.write(&batch).unwrap();
    writer.finish().unwrap()
});

fn text(id: i64) -> String {
    format!("{id:06}").repeat(50)
}

fn lines(ids: std::ops::Range<i64>) -> String {
    ids.map(|id| format!("{{\"id\":{id},\"text\":\"{}\"}}\n", text(id)))
        .collect()
}

impl Server {
    fn s3(&self, key: &str) -> Location {
        let location = Location::new(format!("s3://bucket/{key}")).option("endpoint", &self.url);
        location
            .option("access_key_id", "made-up")
            .option("secret_access_key", SECRET)
            .option("token", SECRET)
    }

    fn gs(&self, key: &str) -> Location {
        Location::new(format!("gs://bucket/{key}"))
            .option("endpoint", &self.url)
            .option("bearer_token", SECRET)
    }

    fn web(&self, key: &str) -> Location {
        Location::new(format!("{}/bucket/{key}?signature={SECRET}", self.url))
    }

    fn buckets(&self, key: &str) -> [Location; 2] {
        [self.s3(key), self.gs(key)]
    }

    fn all(&self, key: &str) -> [Location; 3] {
        [self.s3(key), self.gs(key), self.web(key)]
    }

    fn with(key: &str, bytes: impl AsRef<[u8]>) -> Server {
        let server = Server::start();
        server.put(&format!("bucket/{key}"), bytes);
        server
    }

    /// The requests since the last call.
    fn requests(&self) -> Vec<server::Request> {
        std::mem::take(&mut self.state().requests)
    }
}

/// The ids in a dataset, each of which must come with its text.
fn ids(dataset: &Dataset) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    for sourced in ReadOptions::new().scan(dataset)? {
        for row in sourced?.batch.rows() {
            let cells: Vec<String> = row.iter().map(|(_, value)| value.to_string()).collect();
            ids.push(cells[0].parse().unwrap());
            assert_eq!(cells[1], text(ids[ids.len() - 1]));
        }
    }
    Ok(ids)
}

fn read(location: Location) -> Result<Vec<i64>> {
    ids(&Dataset::open([location])?)
}

fn up_to(end: i64) -> Vec<i64> {
    (0..end).collect()
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, expected: &str) {
    let message = outcome.err().expect("it should fail").to_string();
    assert!(
        message.contains(expected) && !message.contains(SECRET),
        "{message}"
    );
}
