//! Where lines come from.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use lath::{Bytes, Error, Result};

pub(super) type Stream = Box<dyn Read + Send>;

/// JSON Lines text, plain or compressed, or a range of it. It is opened anew for each pass, and clones are cheap.
///
/// Gzip and zstd are known by their first bytes, so a misnamed file reads too.
#[derive(Clone)]
pub struct Input {
    pub(super) open: Arc<dyn Fn(u64) -> io::Result<Stream> + Send + Sync>,
    /// Whether it can be opened only once.
    once: bool,
    pub(super) name: Option<Arc<str>>,
    pub(super) range: Range<u64>,
    pub(super) rank: u64,
}

impl Input {
    /// The file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Input {
        let path = path.as_ref().to_owned();
        let (name, is_pipe) = (
            path.display().to_string(),
            path.metadata().is_ok_and(|about| !about.is_file()),
        );
        let input = Input::from_fn(move |offset| {
            let mut file = File::open(&path)?;
            if offset > 0 {
                file.seek(SeekFrom::Start(offset))?;
            }
            if is_pipe {
                return Ok(Box::new(file));
            }
            let left = file.metadata()?.len().saturating_sub(offset);
            Ok(Box::new(WholeFile { file, left }))
        });
        if is_pipe { input.only_once() } else { input }.named(name)
    }

    /// Text in memory.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Input {
        let bytes = bytes.into();
        Input::from_fn(move |offset| {
            let mut stream = io::Cursor::new(bytes.clone());
            stream.set_position(offset);
            Ok(Box::new(stream))
        })
    }

    /// A stream, which serves one pass: [`infer`](super::ReadOptions::infer), [`batches`](super::ReadOptions::batches),
    /// or [`read`](super::ReadOptions::read), which keeps the bytes in memory.
    pub fn from_reader(reader: impl Read + Send + 'static) -> Input {
        let reader = Mutex::new(Some(reader));
        let input = Input::from_fn(move |_| {
            let reader = reader.lock().ok().and_then(|mut reader| reader.take());
            Ok(Box::new(reader.ok_or_else(read_twice)?))
        });
        Input {
            once: true,
            ..input
        }
    }

    /// A file in the caller's own storage. `open` gives its bytes from an offset to the end.
    pub fn from_fn(
        open: impl Fn(u64) -> io::Result<Box<dyn Read + Send>> + Send + Sync + 'static,
    ) -> Input {
        Input {
            open: Arc::new(open),
            once: false,
            name: None,
            range: 0..u64::MAX,
            rank: 0,
        }
    }

    /// Names the input in errors.
    pub fn named(self, name: impl AsRef<str>) -> Input {
        Input {
            name: Some(name.as_ref().into()),
            ..self
        }
    }

    /// Only the lines that start within these bytes, so ranges that cover a file give each line once. A compressed
    /// file cannot be divided: all of it belongs to the range that holds its first byte.
    pub fn range(self, range: Range<u64>) -> Input {
        Input { range, ..self }
    }

    /// The file's position among those of a dataset. Inferred fields are in the order of their first appearance, by
    /// rank and then by byte, whatever the order of merging.
    pub fn rank(self, rank: u64) -> Input {
        Input { rank, ..self }
    }

    /// Makes a second opening an error. A pipe would seem empty, or wait for ever.
    fn only_once(self) -> Input {
        let open = Mutex::new(Some(self.open.clone()));
        let first = move |offset| {
            open.lock()
                .ok()
                .and_then(|mut open| open.take())
                .ok_or_else(read_twice)?(offset)
        };
        Input {
            open: Arc::new(first),
            once: true,
            ..self
        }
    }

    /// The same input, made to serve any number of passes: a stream is kept in memory as far as it gets read.
    pub fn replayable(&self) -> Result<Input> {
        if !self.once {
            return Ok(self.clone());
        }
        let stream = (self.open)(0).map_err(|error| self.blame(error.into()))?;
        let shared = Arc::new(Mutex::new((stream, Vec::new())));
        let replay = Input::from_fn(move |offset| {
            Ok(Box::new(Replay {
                shared: shared.clone(),
                offset,
            }))
        });
        Ok(Input {
            open: replay.open,
            once: false,
            ..self.clone()
        })
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        self.name.iter().fold(error, Error::in_file)
    }

    /// The number of lines before the byte at `offset`, or `None` if they cannot be read.
    pub(super) fn lines_before(&self, offset: u64) -> Option<u64> {
        let mut head = BufReader::with_capacity(1 << 20, (self.open)(0).ok()?.take(offset));
        let mut lines = 0;
        while let text @ [_, ..] = head.fill_buf().ok()? {
            let len = text.len();
            lines += memchr::memchr_iter(b'\n', text).count() as u64;
            head.consume(len);
        }
        Some(lines)
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input")
            .field("name", &self.name)
            .field("range", &self.range)
            .finish_non_exhaustive()
    }
}

fn read_twice() -> io::Error {
    error!(
        Usage,
        "a stream can be read only once; give a schema, or use Input::replayable"
    )
    .into()
}

/// A file that may grow while it is read, but must not end before the size that it had when it was opened.
struct WholeFile {
    file: File,
    left: u64,
}

impl Read for WholeFile {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read(out)?;
        if len == 0 && !out.is_empty() && self.left > 0 {
            return Err(io::Error::other("the file shrank while it was being read"));
        }
        self.left = self.left.saturating_sub(len as u64);
        Ok(len)
    }
}

/// One reading of a stream whose bytes are kept.
struct Replay {
    shared: Arc<Mutex<(Stream, Vec<u8>)>>,
    offset: u64,
}

impl Read for Replay {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut shared = self
            .shared
            .lock()
            .map_err(|_| io::Error::other("a thread failed while reading"))?;
        let (stream, kept) = &mut *shared;
        stream
            .take((self.offset + out.len() as u64).saturating_sub(kept.len() as u64))
            .read_to_end(kept)?;
        let len = kept
            .get(self.offset as usize..)
            .unwrap_or_default()
            .read(out)?;
        self.offset += len as u64;
        Ok(len)
    }
}
