//! Recognises files that are not JSON Lines at all, so that the error says what they are.

use lath::{Error, Result};

use crate::Compression;

const LINES_TO_JUDGE_BY: usize = 5;

/// Refuses a file whose first bytes show that no line of it will make sense.
pub fn check_first_bytes(head: &[u8], name: &str) -> Result<()> {
    match head {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, _, 0] | [0, b'{', 0, _] => Err(error!(
            Unsupported,
            "the text is UTF-16 or UTF-32, but JSON Lines must be UTF-8; save it as that"
        )),
        b"PAR1" => Err(error!(
            Unsupported,
            "this is a Parquet file, not JSON Lines"
        )),
        [b'B', b'Z', b'h', _] | b"\xfd7zX" | b"PK\x03\x04" | b"\x04\x22\x4d\x18" => Err(error!(
            Unsupported,
            "this is compressed, but not with gzip or zstd; unpack it first"
        )),
        b"Obj\x01" => Err(other("Avro")),
        [b'O', b'R', b'C', ..=0x1f] => Err(other("ORC")),
        b"ARRO" if has_suffix(name, &["arrow", "feather", "ipc"]) => Err(other("Arrow")),
        [] | [0x1f] | [0x28, ..] if Compression::from_name(name) != Compression::None => {
            Err(error!(
                Truncated,
                "the compressed data is cut short, before the end of its header"
            ))
        }
        _ => Ok(()),
    }
}

/// Refuses text that starts as a table of separated values does. `text` is the first whole lines.
pub fn check_not_csv(text: &[u8], name: &str) -> Result<()> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let lines: Vec<&[u8]> = text
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii_start)
        .filter(|line| !line.is_empty())
        .take(LINES_TO_JUDGE_BY)
        .collect();
    let is_json = |line: &&[u8]| matches!(line[0], b'{' | b'[');
    // A line of JSON whose start has been cut off is a bad line, which the user may want to skip.
    if lines.is_empty() || lines.iter().any(is_json) {
        return Ok(());
    }
    let has_even_columns = |separator: u8| {
        let count = separators(lines[0], separator);
        count > 0
            && lines.len() > 1
            && lines
                .iter()
                .all(|line| separators(line, separator) == count)
    };
    // Hive separates values with the byte 1.
    if has_suffix(name, &["csv", "tsv"]) || b",;\t|\x01".iter().copied().any(has_even_columns) {
        return Err(other("CSV"));
    }
    Ok(())
}

/// How often `separator` occurs outside quotes.
fn separators(line: &[u8], separator: u8) -> usize {
    let unquoted = line.split(|&byte| byte == b'"').step_by(2).flatten();
    unquoted.filter(|&&byte| byte == separator).count()
}

/// Whether the name ends in one of `suffixes`, before that of any compression.
fn has_suffix(name: &str, suffixes: &[&str]) -> bool {
    let is_compressed = Compression::from_name(name) != Compression::None;
    let suffix = name.rsplit('.').nth(is_compressed.into());
    suffix.is_some_and(|suffix| suffixes.contains(&&*suffix.to_lowercase()))
}

fn other(format: &str) -> Error {
    error!(
        Unsupported,
        "this is {format}, which lath does not read; convert it to Parquet with DuckDB, Polars or pyarrow"
    )
}
