//! A list of files, or of pieces of files.

use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use lath::{Error, Reader, ReaderBuilder, Result};
use lath_json::{Compression, Input};
use serde::{Deserialize, Serialize};

use crate::find::Search;
use crate::storage::{Object, Store};
use crate::{FindOptions, Location};

/// Files, or pieces of files, that are read in order as one table. Clones share the list.
#[derive(Clone, Debug, Default)]
pub struct Dataset {
    pieces: Arc<[Piece]>,
    /// Whether other files, unknown here, have a say in its types.
    pub(crate) is_partition: bool,
}

impl Dataset {
    /// Finds the data in these files, folders and globs, with the default [`FindOptions`]. No data is read yet.
    pub fn open(inputs: impl IntoIterator<Item = impl Into<Location>>) -> Result<Dataset> {
        FindOptions::new().open(inputs)
    }

    pub(crate) fn new(pieces: impl IntoIterator<Item = Piece>) -> Dataset {
        Dataset {
            pieces: pieces.into_iter().collect(),
            is_partition: false,
        }
    }

    /// What there is to read. Only a [`Partition`](crate::Partition) has pieces that are not whole files.
    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// The bytes that it takes in storage.
    pub fn size(&self) -> u64 {
        self.pieces
            .iter()
            .fold(0, |sum, piece| sum.saturating_add(piece.size))
    }
}

/// A file, or a stretch of one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Piece {
    /// The file.
    pub file: DataFile,
    /// Which of its rows.
    pub span: Span,
    /// The bytes that those take in storage.
    pub size: u64,
    /// The file's position in the whole dataset.
    pub(crate) rank: u64,
}

/// Some of a file's rows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Span {
    /// All of them.
    Whole,
    /// These row groups of a Parquet file.
    RowGroups(Range<usize>),
    /// The lines that start within these bytes of a JSON Lines file.
    Bytes(Range<u64>),
}

/// How a file holds its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// Parquet.
    Parquet,
    /// JSON Lines: plain, gzip or zstd.
    JsonLines,
}

impl Format {
    /// What a file's name says, in any case: `.parquet`, `.parq` or `.pq`; or `.jsonl`, `.ndjson` or `.json`, perhaps
    /// followed by `.gz` or `.zst`.
    pub fn from_name(name: &str) -> Option<Format> {
        let suffix = name.rsplit_once('.')?.1;
        if ["parquet", "parq", "pq"]
            .iter()
            .any(|known| suffix.eq_ignore_ascii_case(known))
        {
            return Some(Format::Parquet);
        }
        lath_json::is_json_lines(name).then_some(Format::JsonLines)
    }
}

/// A file as it was when it was found. Reading it after it has changed is an error. Clones are cheap.
#[derive(Clone, Debug)]
pub struct DataFile {
    pub(crate) object: Arc<Object>,
    /// Where in the object's path the part that the user gave starts.
    pub(crate) shown: usize,
    pub(crate) format: Format,
    /// Which of the dataset's inputs led to it, and that input.
    pub(crate) input: usize,
    pub(crate) location: Arc<Location>,
    /// How it was found, unless it was named.
    pub(crate) search: Option<Arc<Search>>,
    /// The keys of its folders that it stores too, once somebody has looked.
    pub(crate) stored_keys: Arc<OnceLock<Vec<String>>>,
}

impl DataFile {
    /// Unless `format` is given, the name tells it, or else the first bytes.
    pub(crate) fn new(
        object: Object,
        shown: usize,
        format: Option<Format>,
        input: usize,
        location: Arc<Location>,
    ) -> Result<DataFile> {
        let known = format.or_else(|| Format::from_name(&object.path));
        let (object, format) = (Arc::new(object), known.unwrap_or(Format::JsonLines));
        let mut file = DataFile {
            object,
            shown,
            format,
            input,
            location,
            search: None,
            stored_keys: Arc::default(),
        };
        if known.is_none() && file.first_bytes()?.starts_with(b"PAR") {
            file.format = Format::Parquet;
        }
        Ok(file)
    }

    /// The path or URL, starting as the input that led to it does.
    pub fn path(&self) -> &str {
        &self.object.path[self.shown..]
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.object.size
    }

    /// The format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Opens it as Parquet.
    pub fn reader(&self) -> Result<Reader> {
        self.reader_with(Reader::builder())
    }

    /// The same, with other settings than the defaults.
    pub fn reader_with(&self, settings: ReaderBuilder) -> Result<Reader> {
        self.store()?
            .open(&self.object, self.path(), settings)
            .map_err(|error| self.blame(error))
    }

    /// Takes it as JSON Lines.
    pub fn lines(&self) -> Input {
        let file = self.clone();
        Input::from_fn(move |offset| file.store()?.stream(&file.object, offset)).named(self.path())
    }

    pub(crate) fn store(&self) -> Result<&Arc<dyn Store>> {
        self.location.store()
    }

    pub(crate) fn blame(&self, error: Error) -> Error {
        error.in_file(self.path())
    }

    pub(crate) fn is_compressed(&self) -> Result<bool> {
        Ok(Compression::from_name(self.path()) != Compression::None
            || Compression::from_magic(&self.first_bytes()?) != Compression::None)
    }

    fn first_bytes(&self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        let read = self
            .store()?
            .stream(&self.object, 0)
            .and_then(|stream| stream.take(4).read_to_end(&mut head));
        read.map_err(|error| self.blame(error.into()))?;
        Ok(head)
    }
}
