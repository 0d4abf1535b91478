//! What all commands share: help, exit codes, pipes, and JSON reports.

use crate::run::{command, lath, lath_with_input, testdata};

/// Each command that reads one file and prints, with `FILE` in its place.
pub const READERS: [&[&str]; 12] = [
    &["cat", "FILE"],
    &["cat", "FILE", "--format", "table"],
    &["info", "FILE"],
    &["schema", "FILE"],
    &["schema", "FILE", "--leaves"],
    &["inspect", "row-groups", "FILE"],
    &["inspect", "chunks", "FILE"],
    &["inspect", "stats", "FILE"],
    &["inspect", "pages", "FILE"],
    &["inspect", "metadata", "FILE"],
    &["bloom", "FILE", "id", "1"],
    &["plan", "FILE"],
];

pub fn on<'a>(arguments: &[&'a str], file: &'a str) -> Vec<&'a str> {
    arguments
        .iter()
        .map(|&argument| if argument == "FILE" { file } else { argument })
        .collect()
}

#[test]
fn help_lists_every_command_and_each_has_its_own() {
    let help = lath(&["--help"]).text();
    for name in READERS.map(|arguments| arguments[0]) {
        assert!(help.contains(&format!("\n  {name} ")), "{help}");
        assert!(
            lath(&[name, "--help"])
                .text()
                .contains(&format!("Usage: lath {name} "))
        );
    }
    assert_eq!(
        lath(&["--version"]).text(),
        concat!("lath ", env!("CARGO_PKG_VERSION"), "\n")
    );
}

#[test]
fn bad_usage_exits_with_2() {
    lath(&[]).fails(2, "Usage: lath <COMMAND>");
    lath(&["inspct", "trips.parquet"]).fails(2, "'inspect'");
    lath(&["info"]).fails(2, "<FILE>");
    lath(&["inspect", "footers", "trips.parquet"])
        .fails(2, "row-groups, chunks, stats, pages, metadata");
    lath(&["cat", "trips.parquet", "--limit", "few"]).fails(2, "--limit");
}

#[test]
fn a_file_that_cannot_be_read_exits_with_1_and_is_named() {
    let whole = testdata("trips.parquet");
    for arguments in READERS {
        lath(&on(arguments, "absent.parquet")).fails(1, "lath: absent.parquet: ");
        // Those that read both formats take it for JSON Lines.
        let takes_lines = arguments[0] == "cat" || arguments == ["schema", "FILE"];
        lath(&on(arguments, "README.md")).fails(
            1,
            if takes_lines {
                "README.md: line 1"
            } else {
                "not a Parquet file"
            },
        );
        lath(&on(arguments, "footer.encrypted")).fails(1, "encrypted");
        lath_with_input(&on(arguments, "-"), &whole[..whole.len() - 9])
            .fails(1, "lath: standard input: ");
    }
}

#[test]
fn standard_input_gives_what_the_file_does() {
    for arguments in READERS
        .into_iter()
        .filter(|arguments| arguments[0] != "info")
    {
        let piped = lath_with_input(&on(arguments, "-"), &testdata("trips.parquet")).text();
        assert_eq!(
            piped,
            lath(&on(arguments, "trips.parquet")).text(),
            "{arguments:?}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    for arguments in READERS.into_iter().chain([&["--help"][..]]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(&on(arguments, "trips.parquet"))
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(0), &[][..]),
            "{arguments:?}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_failure() {
    for arguments in READERS {
        let full = std::fs::File::options()
            .write(true)
            .open("/dev/full")
            .unwrap();
        let output = command(&on(arguments, "trips.parquet"))
            .stdout(full)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments:?}");
        assert!(
            output.stderr.starts_with(b"lath: standard output: "),
            "{arguments:?}"
        );
    }
}

#[test]
fn every_report_is_one_json_object_for_every_type_and_writer() {
    let files = [
        "types.pyarrow",
        "special.duckdb",
        "nested.polars",
        "frame.fastparquet-int96",
        "empty.duckdb",
    ];
    for arguments in READERS
        .into_iter()
        .filter(|arguments| !["cat", "bloom"].contains(&arguments[0]))
    {
        for file in files.map(|name| format!("{name}.parquet")) {
            assert!(
                lath(&[&on(arguments, &file)[..], &["--json"]].concat())
                    .json()
                    .is_object(),
                "{arguments:?} {file}"
            );
        }
    }
}
