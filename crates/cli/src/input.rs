//! Opens what the user names as inputs: files, folders, globs, URLs, lists and streams.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lath::{Error, ErrorKind, Reader};
use lath_dataset::{DataFile, Dataset, FindOptions, Location};
use lath_json::Input;

use crate::failure::{Failure, Result};
use crate::stores::Stores;

/// The formats that hold rows.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Parquet,
    Jsonl,
}

impl Format {
    pub fn from_name(name: &str) -> Option<Format> {
        lath_dataset::Format::from_name(name).map(Format::from)
    }
}

impl From<lath_dataset::Format> for Format {
    fn from(format: lath_dataset::Format) -> Format {
        if format == lath_dataset::Format::Parquet {
            Format::Parquet
        } else {
            Format::Jsonl
        }
    }
}

/// The inputs of a command that takes any number.
#[derive(clap::Args)]
pub struct Inputs {
    /// Parquet or JSON Lines: files, folders, globs or URLs, @FILE for a list of those, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    names: Vec<PathBuf>,
    /// The inputs' format [default: by their suffix, or else their first bytes]
    #[arg(long, value_name = "FORMAT")]
    from: Option<Format>,
    /// In folders and globs, take the files with these suffixes, such as txt or jsonl.gz
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = FINDING)]
    extensions: Vec<String>,
    /// Leave out the folders inside a folder
    #[arg(long, help_heading = FINDING)]
    no_recursive: bool,
    /// Accept a folder or glob that holds no data
    #[arg(long, help_heading = FINDING)]
    allow_empty: bool,
    /// Read the files of a Delta, Iceberg or Hudi table as they lie, with any deleted and replaced rows
    #[arg(long, help_heading = FINDING)]
    ignore_table_log: bool,
}

const FINDING: &str = "Finding files";

pub enum Opened {
    Parquet(Reader),
    Lines(Input),
    Many(Found),
}

/// The files that the inputs lead to.
pub struct Found {
    pub dataset: Dataset,
    /// The inputs, with lists spelled out.
    pub named: Vec<Location>,
}

impl Found {
    /// The file, if it is the only input and was itself named.
    pub fn lone(&self) -> Option<&DataFile> {
        let ([location], [piece]) = (&*self.named, self.dataset.pieces()) else {
            return None;
        };
        (piece.file.path() == location.to_string()).then_some(&piece.file)
    }
}

impl Inputs {
    /// Just this one, with the default options.
    pub fn one(name: &Path) -> Inputs {
        let names = vec![name.to_owned()];
        Inputs {
            names,
            from: None,
            extensions: Vec::new(),
            no_recursive: false,
            allow_empty: false,
            ignore_table_log: false,
        }
    }

    /// Takes out the last name, if there are several.
    pub fn take_last(&mut self) -> Option<PathBuf> {
        self.names.pop().filter(|_| !self.names.is_empty())
    }

    /// The name of the input, if there is only one.
    pub fn only(&self) -> Option<&Path> {
        self.names
            .first()
            .filter(|_| self.names.len() == 1)
            .map(PathBuf::as_path)
    }

    /// What messages call them.
    pub fn label(&self) -> String {
        self.only().map_or_else(|| "the inputs".to_owned(), label)
    }

    /// Opens a lone file or stream, and otherwise finds the files.
    pub fn open(&self, stores: &Stores) -> Result<Opened> {
        if let Some(name) = self.only().filter(|name| is_stream(name) || name.is_file()) {
            return open_local(name, self.from);
        }
        let found = self.find(stores)?;
        Ok(
            match found.lone().map(|file| (file, file.format().into())) {
                Some((file, Format::Parquet)) => Opened::Parquet(file.reader()?),
                Some((file, Format::Jsonl)) => Opened::Lines(file.lines()),
                None => Opened::Many(found),
            },
        )
    }

    pub fn find(&self, stores: &Stores) -> Result<Found> {
        let mut options = FindOptions::new()
            .recursive(!self.no_recursive)
            .allow_empty(self.allow_empty)
            .ignore_table_log(self.ignore_table_log);
        options = match self.from {
            Some(Format::Parquet) => options.format(lath_dataset::Format::Parquet),
            Some(Format::Jsonl) => options.format(lath_dataset::Format::JsonLines),
            None => options,
        };
        if !self.extensions.is_empty() {
            options = options.extensions(&self.extensions);
        }
        let mut named = Vec::new();
        for name in &self.names {
            if is_stream(name) {
                let why = "can be read only alone, and not with the options for many files; save it to a file first";
                return Err(Failure::usage(format!("{} {why}", label(name))));
            }
            for name in spell_out(name)? {
                named.push(stores.locate(&name)?);
            }
        }
        Ok(Found {
            dataset: options.open(&named)?,
            named,
        })
    }
}

/// The lines of the list that `@FILE` names, or else `name` itself.
fn spell_out(name: &Path) -> Result<Vec<PathBuf>> {
    let Some(list) = name
        .to_str()
        .and_then(|name| name.strip_prefix('@'))
        .filter(|_| !name.exists())
    else {
        return Ok(vec![name.to_owned()]);
    };
    let text = io::read_to_string(bytes_of(list.as_ref())?)
        .map_err(|error| blame(error, list.as_ref()))?;
    Ok(text
        .trim_start_matches('\u{feff}')
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(Into::into)
        .collect())
}

/// Opens the input of a command that takes one Parquet file.
pub fn parquet(name: &Path, stores: &Stores) -> Result<Reader> {
    match (Inputs {
        from: Some(Format::Parquet),
        allow_empty: true,
        ..Inputs::one(name)
    })
    .open(stores)?
    {
        Opened::Parquet(file) => Ok(file),
        _ => Err(Failure::usage(format!(
            "{}: this takes one file, not a folder, glob or list",
            label(name)
        ))),
    }
}

/// Opens a file or stream of this machine. Unlike a file of a dataset, it may have any name, and may be growing.
fn open_local(name: &Path, format: Option<Format>) -> Result<Opened> {
    let by_bytes = |head: &[u8]| {
        if head.starts_with(b"PAR") {
            Format::Parquet
        } else {
            Format::Jsonl
        }
    };
    if !is_stream(name) {
        let known = format.or_else(|| Format::from_name(&name.to_string_lossy()));
        return Ok(
            match known.map_or_else(|| peek(name).map(|(head, _)| by_bytes(&head)), Ok)? {
                Format::Parquet => Opened::Parquet(
                    Reader::open(name).map_err(|error| say_what_it_is(error, name))?,
                ),
                Format::Jsonl => Opened::Lines(Input::open(name)),
            },
        );
    }
    let (mut bytes, mut rest) = peek(name)?;
    if format.unwrap_or_else(|| by_bytes(&bytes)) == Format::Jsonl {
        let whole = Input::from_reader(io::Cursor::new(bytes).chain(rest));
        return Ok(Opened::Lines(whole.named(label(name)).replayable()?));
    }
    // A Parquet file is read from its end, so all of a stream is held in memory.
    rest.read_to_end(&mut bytes)
        .map_err(|error| blame(error, name))?;
    Ok(Opened::Parquet(
        Reader::from_bytes(bytes).map_err(|error| blame(error, name))?,
    ))
}

/// If the file is not Parquet, names its format, where the reader of JSON Lines knows that from its start.
fn say_what_it_is(error: Error, name: &Path) -> Error {
    if error.kind() != ErrorKind::NotParquet {
        return error;
    }
    match lath_json::ReadOptions::new()
        .limit(1)
        .infer(&Input::open(name))
    {
        Err(other) if other.kind() == ErrorKind::Unsupported => {
            let message = format!("this is not a Parquet file: {}", other.message());
            blame(Error::new(ErrorKind::NotParquet, message), name)
        }
        _ => error,
    }
}

/// What messages call an input or output. It holds no secret.
pub fn label(name: &Path) -> String {
    if name == Path::new("-") {
        "standard input".to_owned()
    } else {
        Location::new(name).to_string()
    }
}

/// Whether it is standard input or a pipe, which can be read only once and from the start.
pub fn is_stream(name: &Path) -> bool {
    name == Path::new("-")
        || name
            .metadata()
            .is_ok_and(|about| !about.is_file() && !about.is_dir())
}

fn bytes_of(name: &Path) -> Result<Box<dyn Read + Send>> {
    if name == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(
        File::open(name).map_err(|error| blame(error, name))?,
    ))
}

/// The first four bytes, and the rest.
fn peek(name: &Path) -> Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let (mut head, mut stream) = (Vec::new(), bytes_of(name)?);
    stream
        .by_ref()
        .take(4)
        .read_to_end(&mut head)
        .map_err(|error| blame(error, name))?;
    Ok((head, stream))
}

fn blame(error: impl Into<Error>, name: &Path) -> Error {
    error.into().in_file(label(name))
}
