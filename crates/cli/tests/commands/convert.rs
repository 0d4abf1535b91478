//! `lath convert`, from Parquet to Parquet.

use std::fs;

use lath::{Batch, Compression, Encoding, Field, KeyValue, Presence, Reader, Schema, Type, Writer};

use crate::run::{Ran, lath, lath_with_input};

const TRIPS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/trips.parquet");

/// A path in a directory of its own.
struct Output {
    directory: tempfile::TempDir,
    path: String,
}

impl Output {
    fn new() -> Output {
        let directory = tempfile::tempdir().unwrap();
        Output {
            path: directory
                .path()
                .join("out.parquet")
                .to_str()
                .unwrap()
                .to_owned(),
            directory,
        }
    }

    fn convert(&self, input: &str, options: &[&str]) -> Ran {
        lath(&[&["convert", input, &self.path], options].concat())
    }

    /// Converts, which must succeed in silence, and opens the result.
    #[track_caller]
    fn converted(&self, input: &str, options: &[&str]) -> Reader {
        let ran = self.convert(input, options);
        assert_eq!(ran.stderr, "");
        assert_eq!(ran.text(), "");
        Reader::from_bytes(fs::read(&self.path).unwrap()).unwrap()
    }

    fn files(&self) -> usize {
        fs::read_dir(&self.directory).unwrap().count()
    }
}

fn rows(file: &Reader) -> Batch {
    file.scan().read().unwrap().to_batch().unwrap()
}

fn trips() -> Batch {
    rows(&Reader::open(TRIPS).unwrap())
}

fn group_rows(file: &Reader) -> Vec<u64> {
    file.metadata()
        .row_groups()
        .iter()
        .map(|group| group.num_rows)
        .collect()
}

#[test]
fn each_codec_keeps_the_rows() {
    use Compression::*;
    let output = Output::new();
    for (name, codec) in [
        ("none", Uncompressed),
        ("zstd", Zstd),
        ("gzip", Gzip),
        ("lz4", Lz4Raw),
        ("brotli", Brotli),
    ] {
        let file = output.converted(TRIPS, &["--codec", name]);
        assert_eq!(
            (
                file.metadata().chunk(0, 0).unwrap().compression,
                rows(&file)
            ),
            (codec, trips())
        );
    }
    assert_eq!(
        output
            .converted(TRIPS, &[])
            .metadata()
            .chunk(0, 0)
            .unwrap()
            .compression,
        Snappy
    );
    let size = |level| {
        output
            .converted(TRIPS, &["--codec=gzip", "--level", level])
            .metadata()
            .file_size()
    };
    assert!(size("9") < size("0"));
}

#[test]
fn row_groups_and_pages_are_cut_anew() {
    let output = Output::new();
    let file = output.converted(TRIPS, &["--row-group-rows=90", "--page-rows=30"]);
    assert_eq!(
        (group_rows(&file), rows(&file)),
        (vec![90, 90, 20], trips())
    );
    assert_eq!(file.page_locations(0, 0).unwrap().unwrap().len(), 3);
    // An id takes 8 bytes.
    assert_eq!(
        group_rows(&output.converted(TRIPS, &["--columns=id", "--row-group-bytes=1KiB"])),
        [128, 72]
    );
    assert_eq!(
        group_rows(&output.converted(TRIPS, &["--columns=id", "--row-group-bytes=1.2 kB"])),
        [150, 50]
    );
}

#[test]
fn a_columns_encoding_wins_over_the_one_for_all() {
    let options = [
        "--columns=id,fare,tip",
        "--encoding=fare=alp",
        "--encoding=BYTE_STREAM_SPLIT",
    ];
    let file = Output::new().converted(TRIPS, &options);
    let encoding = |leaf| file.metadata().page_counts(0, leaf).unwrap()[0].encoding;
    assert_eq!(
        [0, 1, 2].map(encoding),
        [
            Encoding::ByteStreamSplit,
            Encoding::Alp,
            Encoding::ByteStreamSplit
        ]
    );
}

#[test]
fn bloom_filters_are_added_to_the_named_columns() {
    let file = Output::new().converted(TRIPS, &["--bloom=city", "--bloom-rate=0.0001"]);
    let probe = |column, value| file.probe(column, value).unwrap()[0];
    let answers = [
        probe("city", "Oslo"),
        probe("city", "Oxford"),
        probe("driver", "Ada"),
    ];
    assert_eq!(
        answers,
        [Presence::Maybe, Presence::Absent, Presence::NoFilter]
    );
}

#[test]
fn field_ids_and_metadata_stay_but_an_account_of_the_schema_goes_when_that_changes() {
    let (input, output) = (Output::new(), Output::new());
    let schema = Schema::new([
        Field {
            id: Some(7),
            ..Field::required("a", Type::Int32)
        },
        Field::optional("b", Type::Int64),
    ]);
    let entries = [("owner", "fleet"), ("avro.schema", "{}")].map(|(k, v)| KeyValue::new(k, v));
    let mut writer = Writer::builder(schema.clone())
        .metadata(entries.clone())
        .create(&input.path)
        .unwrap();
    writer
        .write(&Batch::new([("a", [1]), ("b", [2])]).unwrap())
        .unwrap();
    writer.finish().unwrap();

    let whole = output.converted(&input.path, &[]);
    assert_eq!(
        (whole.schema(), whole.metadata().key_values()),
        (&schema, &entries[..])
    );
    let part = output.converted(&input.path, &["--columns=a"]);
    assert_eq!(part.schema().fields(), &schema.fields()[..1]);
    assert_eq!(part.metadata().key_values(), &entries[..1]);
    let relabelled = output.converted(&input.path, &["--metadata=owner=a=b"]);
    assert_eq!(
        relabelled.metadata().key_values(),
        [KeyValue::new("owner", "a=b"), entries[1].clone()]
    );
}

#[test]
fn a_file_can_be_rewritten_in_place_and_appended_to_itself() {
    let output = Output::new();
    output.converted(TRIPS, &[]);
    assert_eq!(
        rows(&output.converted(&output.path, &["--codec=zstd", "--compact", "--v2-pages"])),
        trips()
    );
    let twice = output.converted(&output.path, &["--append"]);
    assert_eq!(
        (group_rows(&twice), rows(&twice).slice(200..400)),
        (vec![100, 100, 200], trips())
    );
    assert_eq!(
        twice.metadata().chunk(0, 0).unwrap().compression,
        Compression::Zstd
    );
    assert_eq!(output.files(), 1);
}

#[test]
fn a_true_order_is_recorded() {
    let file = Output::new().converted(TRIPS, &["--sorted-by", "id, fare DESC nulls first"]);
    let keys = file.metadata().row_groups()[0]
        .sorted_by
        .iter()
        .map(|key| (key.leaf, key.descending, key.nulls_first));
    assert_eq!(
        keys.collect::<Vec<_>>(),
        [(0, false, false), (3, true, true)]
    );
}

#[test]
fn a_failure_names_its_cause_and_leaves_the_old_output_alone() {
    let output = Output::new();
    output.converted(TRIPS, &["--limit=3"]);
    let before = fs::read(&output.path).unwrap();
    for (input, options, code, message) in [
        (TRIPS, &["--sorted-by=id desc"][..], 1, "row 1"),
        (
            TRIPS,
            &["--append", "--columns=id"],
            1,
            "\"city\" is missing",
        ),
        (TRIPS, &["--bloom=ctiy"], 1, "no column \"ctiy\""),
        (TRIPS, &["--encoding=city=alp"], 2, "column \"city\""),
        (TRIPS, &["--encoding=delta"], 2, "delta_binary_packed"),
        (TRIPS, &["--level=3"], 2, "a level needs"),
        (TRIPS, &["--codec=zstd", "--level=23"], 2, "no such level"),
        (TRIPS, &["--row-group-bytes=12 parsecs"], 2, "128MB"),
        ("missing.parquet", &[], 1, "missing.parquet"),
        ("footer.encrypted", &["--from=parquet"], 1, "encrypted"),
    ] {
        output.convert(input, options).fails(code, message);
        assert!(
            fs::read(&output.path).unwrap() == before && output.files() == 1,
            "{options:?}"
        );
    }
}

#[test]
fn an_append_does_not_create_a_file() {
    let output = Output::new();
    output.convert(TRIPS, &["--append"]).fails(1, "out.parquet");
    assert_eq!(output.files(), 0);
}

#[test]
fn parquet_goes_through_pipes() {
    let ran = lath_with_input(
        &["convert", "-", "-", "--from=parquet", "--to=parquet"],
        &fs::read(TRIPS).unwrap(),
    );
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    assert_eq!(rows(&Reader::from_bytes(ran.stdout).unwrap()), trips());
}

#[test]
fn options_may_stand_between_the_input_and_the_output() {
    let output = Output::new();
    lath(&["convert", TRIPS, "--limit", "3", &output.path]).text();
    assert_eq!(Reader::open(&output.path).unwrap().num_rows(), 3);
    lath(&["convert", &output.path]).fails(2, "<OUTPUT>");
}
