//! Files as they are really saved: line ends, marks, compression, ranges and pipes.

use std::io::{Cursor, Read, Write};

use lath::ErrorKind;
use lath_json::{Compression, Input, ReadOptions, WriteOptions, is_json_lines};

use crate::{column, in_steps, input, read, refusal, skipping, written};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

fn counting(rows: usize) -> String {
    (0..rows)
        .map(|row| format!("{{\"v\":{}}}\n", row * row))
        .collect()
}

#[test]
fn an_ordinary_file_reads_like_a_clean_one() {
    let untidy = "\u{feff}{\"a\": \"x\u{2028}y\"}\r\n\r\n \t\n\u{feff}  { \"a\" :\t\"z\" } ";
    assert_eq!(
        written(&read(untidy)),
        "{\"a\":\"x\u{2028}y\"}\n{\"a\":\"z\"}\n"
    );
}

#[test]
fn an_empty_file_has_no_rows() {
    for empty in [&b""[..], b"\n", "\u{feff}".as_bytes(), &gzip(""), &zstd("")] {
        assert_eq!(read(empty).num_rows(), 0);
    }
}

#[test]
fn a_line_may_be_much_longer_than_a_batch() {
    let text = column(&[
        "\"a\"",
        &format!("\"{}\"", "long\\n".repeat(500_000)),
        "\"z\"",
    ]);
    assert!(written(&read(&text)) == text);
}

#[test]
fn every_gzip_member_and_zstd_frame_is_read() {
    let skippable = vec![0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 9];
    for stored in [
        [gzip("{\"v\":1}\n{\"v"), gzip(""), gzip("\":2}")],
        [skippable, zstd("{\"v\":1}\n{\"v"), zstd("\":2}")],
    ] {
        assert_eq!(written(&read(stored.concat())), column(&["1", "2"]));
    }
}

#[test]
fn a_stream_that_is_cut_short_never_looks_whole() {
    for stored in [gzip(&counting(30)), zstd(&counting(30))] {
        for len in 0..stored.len() {
            let outcome = skipping()
                .0
                .read(&input(&stored[..len]).named("in.jsonl.gz"));
            assert_eq!(
                outcome
                    .map(|table| table.num_rows())
                    .map_err(|error| error.kind()),
                Err(ErrorKind::Truncated),
                "{len}"
            );
        }
    }
}

#[test]
fn a_wrong_gzip_checksum_is_an_error() {
    let mut stored = gzip(&counting(30));
    let checksum = stored.len() - 8;
    stored[checksum] ^= 1;
    assert_eq!(refusal(stored).kind(), ErrorKind::Corrupt);
}

#[test]
fn a_large_zstd_window_is_accepted_up_to_the_limit() {
    // A frame with a window of 2 GiB and one raw block, as RFC 8878 lays it out.
    let frame = [
        &[0x28, 0xb5, 0x2f, 0xfd, 0, 21 << 3, 7 << 3 | 1, 0, 0][..],
        br#"{"v":1}"#,
    ]
    .concat();
    assert_eq!(written(&read(&frame)), column(&["1"]));
    let error = ReadOptions::new()
        .max_zstd_window(1 << 30)
        .read(&input(frame))
        .unwrap_err();
    assert!(
        error.kind() == ErrorKind::Limit && error.message().contains("max_zstd_window"),
        "{error}"
    );
}

#[test]
fn ranges_that_cover_a_file_give_each_line_once() {
    let text = counting(12) + "\n{\"v\":1000000000000}";
    for stored in [text.clone().into_bytes(), gzip(&text)] {
        for step in 1..30 {
            let part = |start: u64| {
                in_steps(
                    &ReadOptions::new(),
                    &input(&stored).range(start..start + step),
                )
                .unwrap()
            };
            let parts: String = (0..stored.len() as u64)
                .step_by(step as usize)
                .map(|start| written(&part(start)))
                .collect();
            assert_eq!(parts, text.replace("\n\n", "\n") + "\n", "ranges of {step}");
        }
    }
}

#[test]
fn a_stream_serves_a_whole_read_but_not_two_passes() {
    let text = counting(20_000);
    let stream = || Input::from_reader(Cursor::new(zstd(&text)));
    assert!(written(&ReadOptions::new().read(&stream()).unwrap()) == text);
    assert_eq!(
        in_steps(&ReadOptions::new(), &stream()).unwrap_err().kind(),
        ErrorKind::Usage
    );
}

#[test]
fn suffixes_are_known_in_any_case() {
    assert!(
        ["a.jsonl", "A.JSONL.GZ", "b/c.d.json.zst", "e.ndjson"]
            .into_iter()
            .all(is_json_lines)
    );
    assert!(
        !["a.parquet", "a.gz", "jsonl", "a.jsonl.bak", "a.json/b"]
            .into_iter()
            .any(is_json_lines)
    );
    assert_eq!(
        ["a.Json.Gz", "a.jsonl.zstd", "gz"].map(|name| Compression::from_name(name).suffix()),
        [".gz", ".zst", ""]
    );
}

#[test]
fn written_text_is_the_same_for_any_threads_and_compression() {
    let text = counting(60_000);
    let batch = read(&text).to_batch().unwrap();
    let write = |options: WriteOptions| {
        let mut writer = options.writer(Vec::new()).unwrap();
        [0..1, 1..1, 1..60_000]
            .into_iter()
            .for_each(|rows| writer.write(&batch.slice(rows)).unwrap());
        writer.finish().unwrap()
    };
    assert!((1..4).all(|threads| write(WriteOptions::new().threads(threads)) == text.as_bytes()));
    let stored = write(WriteOptions::new().compression(Compression::Gzip(1)));
    assert!(std::io::read_to_string(flate2::read::GzDecoder::new(&stored[..])).unwrap() == text);
    let stored = write(WriteOptions::new().compression(Compression::Zstd(1)));
    assert!(
        std::io::read_to_string(zstd::Decoder::new(&stored[..]).unwrap().single_frame()).unwrap()
            == text
    );
}

#[test]
fn a_writer_that_failed_does_not_finish() {
    let mut room = [0; 10];
    let mut writer = WriteOptions::new()
        .threads(1)
        .writer(&mut room[..])
        .unwrap();
    assert!(writer.write(&read(counting(5)).batches()[0]).is_err());
    assert!(writer.finish().is_err());
}

#[test]
fn zeros_may_follow_a_gzip_member() {
    let padded = |value| [gzip(&column(&[value])), vec![0; 70_000]].concat();
    let stored = [padded("1"), padded("2")].concat();
    assert_eq!(written(&read(&stored)), column(&["1", "2"]));
    let error = refusal([&stored[..], b"this is not a gzip header"].concat());
    assert_eq!(error.kind(), ErrorKind::Corrupt);
}

#[test]
fn damage_is_told_from_a_failure_of_the_storage() {
    struct Failing(std::io::ErrorKind);
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            Err(self.0.into())
        }
    }
    for mut stored in [gzip(&counting(300)), zstd(&counting(300))] {
        for kind in [std::io::ErrorKind::UnexpectedEof, std::io::ErrorKind::Other] {
            let stream = Cursor::new(stored[..50].to_vec()).chain(Failing(kind));
            let outcome = ReadOptions::new().infer(&Input::from_reader(stream));
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Io);
        }
        stored[10..40].fill(0xff);
        assert_eq!(refusal(stored).kind(), ErrorKind::Corrupt);
    }
}

#[test]
fn a_file_that_shrinks_while_it_is_read_is_an_error() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("shrinking.jsonl");
    std::fs::write(&path, column(&["1234567890"; 50_000])).unwrap();
    let (file, options) = (
        Input::open(&path),
        ReadOptions::new().threads(1).batch_bytes(1000),
    );
    let schema = options.schema(&options.infer(&file).unwrap()).unwrap();
    let mut batches = options.batches(&file, &schema).unwrap();
    batches.next().unwrap().unwrap();
    std::fs::write(&path, column(&["1234567890"; 40_000])).unwrap();
    let error = batches.find_map(Result::err).unwrap();
    assert!(error.message().contains("shrank"), "{error}");
}

#[test]
fn csv_is_called_that_and_is_not_skipped_line_by_line() {
    for (name, stored) in [
        ("in", b"id,name\r\n1,\"b, a\"\r\n".to_vec()),
        ("in.jsonl", "\u{feff}id;name\n1;a\n".into()),
        ("in.gz", gzip("id\tname\n1\ta\n")),
        ("IN.CSV", b"id\n1\n".to_vec()),
    ] {
        let error = skipping().0.read(&input(stored).named(name)).unwrap_err();
        assert!(error.message().starts_with("this is CSV"), "{error}");
    }
    let cut = input("1,\"b\":2}\n{\"a\":1,\"b\":2}\n").named("in.csv");
    assert_eq!(skipping().0.read(&cut).unwrap().num_rows(), 1);
}
