//! Objects that are stored with `Content-Encoding: gzip`, as `gcloud storage cp --gzip-local` leaves them.

use std::io::{Read, Write};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use lath_dataset::Division;

use crate::server::Answer;
use crate::*;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Google unpacks such an object for a client that does not accept gzip, and then gives no range and no ETag.
fn behave_as_google(server: &Server) {
    server.behave(|mut request, honest| {
        let mut answer = honest(&request);
        if answer.status >= 300 || request.query("list-type").is_some() {
            return answer;
        }
        request.headers.remove("range");
        let stored = honest(&request).body;
        if request.headers.get("accept-encoding").map(|it| &**it) == Some("gzip") {
            answer = answer.with("Content-Encoding", "gzip");
        } else {
            answer = Answer::new(200, "");
            let mut decoder = GzDecoder::new(&stored[..]);
            decoder.read_to_end(&mut answer.body).unwrap();
        }
        answer
            .with("x-goog-stored-content-length", stored.len().to_string())
            .with("Transfer-Encoding", "chunked")
    });
}

/// S3 sends the stored bytes to every client.
fn behave_as_s3(server: &Server) {
    server.behave(|request, honest| honest(&request).with("Content-Encoding", "gzip"));
}

#[test]
fn an_object_with_a_gzip_encoding_is_read_as_its_content() {
    for (key, content, rows) in [
        ("d/a.jsonl", lines(0..3000).as_bytes(), 3000),
        ("d/a.parquet", &FILE, ROWS),
    ] {
        let stored = gzip(content);
        let (google, s3) = (Server::with(key, &stored), Server::with(key, &stored));
        behave_as_google(&google);
        behave_as_s3(&s3);
        for location in [google.gs(key), google.gs("d"), s3.s3(key), s3.web(key)] {
            let dataset = Dataset::open([location]).unwrap();
            let partitions = dataset.partitions(Division::Blocksize(5000)).unwrap();
            let found = partitions.iter().flat_map(|it| ids(it).unwrap());
            assert!(found.eq(0..rows));
        }
    }
}

#[test]
fn an_encoded_object_that_is_cut_short_is_an_error() {
    let stored = gzip(include_bytes!("../../../../testdata/trips.parquet"));
    let server = Server::with("a.parquet", &stored[..stored.len() - 4]);
    behave_as_s3(&server);
    assert_fails(
        server.s3("a.parquet").file().unwrap().reader(),
        "a.parquet: the file's gzip encoding cannot be unpacked",
    );
}

#[test]
fn a_small_encoded_object_cannot_fill_the_disk() {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(&vec![0; 1 << 20]).unwrap();
    let server = Server::with("a.parquet", encoder.finish().unwrap().repeat(200));
    behave_as_s3(&server);
    assert_fails(
        server.s3("a.parquet").file().unwrap().reader(),
        "a.parquet: the file's gzip encoding unpacks to more than 67108864 bytes",
    );
}
