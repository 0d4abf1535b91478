//! Opens what the user names as an input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use lath::{Error, Reader};
use lath_json::Input;

use crate::failure::Result;

/// The formats that hold rows.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Parquet,
    Jsonl,
}

pub enum Opened {
    Parquet(Reader),
    Lines(Input),
}

/// Opens a Parquet file, or standard input for `-`. Every command gets its reader here.
pub fn open(name: &Path) -> Result<Reader> {
    match stream(name)? {
        Some(stream) => from_stream(stream, name),
        None => Ok(Reader::open(name)?),
    }
}

/// Opens either format. Unless `format` says which, a file's suffix does, or a stream's first bytes.
pub fn open_any(name: &Path, format: Option<Format>) -> Result<Opened> {
    let by_name = lath_json::is_json_lines(&name.to_string_lossy()).then_some(Format::Jsonl);
    let Some(mut stream) = stream(name)? else {
        return Ok(match format.or(by_name) {
            Some(Format::Jsonl) => Opened::Lines(Input::open(name)),
            _ => Opened::Parquet(open(name)?),
        });
    };
    let mut head = Vec::new();
    stream.by_ref().take(4).read_to_end(&mut head).map_err(|error| blame(error, name))?;
    let is_parquet = format.map_or(head.starts_with(b"PAR"), |format| format == Format::Parquet);
    let whole = io::Cursor::new(head).chain(stream);
    if is_parquet {
        return from_stream(whole, name).map(Opened::Parquet);
    }
    Ok(Opened::Lines(Input::from_reader(whole).named(label(name)).replayable()?))
}

/// What messages call an input.
pub fn label(name: &Path) -> String {
    if name == Path::new("-") { "standard input".to_owned() } else { name.display().to_string() }
}

/// Standard input or a pipe, which can be read only once and from the start.
fn stream(name: &Path) -> Result<Option<Box<dyn Read + Send>>> {
    if name == Path::new("-") {
        return Ok(Some(Box::new(io::stdin())));
    }
    if !name.metadata().is_ok_and(|about| !about.is_file() && !about.is_dir()) {
        return Ok(None);
    }
    Ok(Some(Box::new(File::open(name).map_err(|error| blame(error, name))?)))
}

/// A Parquet file is read from its end, so all of a stream is held in memory.
fn from_stream(mut stream: impl Read, name: &Path) -> Result<Reader> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).map_err(|error| blame(error, name))?;
    Ok(Reader::from_bytes(bytes).map_err(|error| blame(error, name))?)
}

fn blame(error: impl Into<Error>, name: &Path) -> Error {
    error.into().in_file(label(name))
}
