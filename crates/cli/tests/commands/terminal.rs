//! What reaches a terminal: a table that fits it, and no character of a file that it would obey.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use lath::{Batch, Column, KeyValue, Writer};
use rustix::pty::{self, OpenptFlags};

use crate::run::{command, lath};
use crate::usage::{READERS, on};

/// All that the command writes to a terminal, which has the default width.
fn on_terminal(arguments: &[&str]) -> String {
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&controller)
        .and_then(|()| pty::unlockpt(&controller))
        .unwrap();
    let name = pty::ptsname(&controller, Vec::new()).unwrap();
    let terminal = File::options()
        .write(true)
        .open(std::ffi::OsStr::from_bytes(name.as_bytes()))
        .unwrap();
    let mut child = command(arguments)
        .stdout(terminal.try_clone().unwrap())
        .stderr(terminal)
        .spawn()
        .unwrap();
    let mut shown = Vec::new();
    // Linux ends the stream with an error once the other side is closed.
    let _ = File::from(controller).read_to_end(&mut shown);
    child.wait().unwrap();
    String::from_utf8(shown)
        .unwrap()
        .replace("\r\x1b[K", "")
        .replace("\r\n", "\n")
}

#[test]
fn a_terminal_gets_the_first_rows_as_a_table_that_fits() {
    let shown = on_terminal(&["cat", "trips.parquet"]);
    let lines: Vec<&str> = shown.lines().collect();
    assert!(
        lines[0].starts_with("id  city   driver") && lines[41].starts_with("39  "),
        "{shown}"
    );
    assert!(
        lines[42..]
            .last()
            .unwrap()
            .starts_with("(the first 40 rows"),
        "{shown}"
    );
    assert!(
        lines.iter().all(|line| line.chars().count() <= 80),
        "{shown}"
    );
    assert_eq!(
        on_terminal(&["cat", "trips.parquet", "--columns", "id", "--limit", "50"])
            .lines()
            .count(),
        52
    );
}

#[test]
fn control_characters_in_names_values_and_metadata_are_spelled_out() {
    const SLY: &str = "a\x1b[2J\u{9b}\x07\x7f\u{202e}\rz";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sly.parquet");
    let batch = Batch::new([
        (SLY, Column::from(vec![SLY])),
        ("id", Column::from(vec![1])),
    ])
    .unwrap();
    let builder = Writer::builder(batch.schema().clone()).metadata([KeyValue::new(SLY, SLY)]);
    let mut writer = builder.create(&path).unwrap();
    writer.write(&batch).unwrap();
    writer.finish().unwrap();

    let path = path.to_str().unwrap();
    let others: [&[&str]; 3] = [
        &["cat", "FILE", "--format", "jsonl"],
        &["inspect", "stats", "FILE", "--json"],
        &["cat", "FILE", "-c", "absent"],
    ];
    for arguments in READERS.into_iter().chain(others) {
        let shown = on_terminal(&on(arguments, path));
        assert!(
            !shown.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'),
            "{arguments:?}: {shown:?}"
        );
        assert!(
            shown.contains("[2J")
                || arguments.contains(&"bloom")
                || arguments.contains(&"row-groups"),
            "{shown}"
        );
    }
    assert_eq!(lath(&["cat", path]).lines()[0][SLY], SLY);
}
