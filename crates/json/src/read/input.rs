//! Where lines come from, and how they are cut into chunks for threads to parse.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use lath::{Bytes, Error, Result};

use crate::Compression;

/// The longest line: the most that one value of a column can hold.
const MAX_LINE: u64 = i32::MAX as u64;

type Stream = Box<dyn Read + Send>;

/// JSON Lines text, plain or compressed, or a range of it. It is opened anew for each pass, and clones are cheap.
///
/// Gzip and zstd are known by their first bytes, so a misnamed file reads too.
#[derive(Clone)]
pub struct Input {
    open: Arc<dyn Fn(u64) -> io::Result<Stream> + Send + Sync>,
    /// Whether it can be opened only once.
    once: bool,
    name: Option<Arc<str>>,
    range: Range<u64>,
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
            Ok(Box::new(file))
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

    pub(super) fn chunks(&self, max_window: u64) -> Result<Chunks> {
        let (mut stream, mut head) = ((self.open)(0)?, Vec::new());
        stream.by_ref().take(4).read_to_end(&mut head)?;
        let compression = Compression::from_magic(&head);
        if compression == Compression::None {
            check_text(&head, self.name.as_deref().unwrap_or(""))?;
        }
        let Range { start, mut end } = self.range;
        if start == 0 || start >= end || compression != Compression::None {
            if start > 0 || compression != Compression::None {
                end = if self.range.contains(&0) { u64::MAX } else { 0 };
            }
            let text =
                compression.decoder(Box::new(io::Cursor::new(head).chain(stream)), max_window)?;
            return Ok(Chunks {
                text: BufReader::new(text),
                compression,
                offset: 0,
                end,
                failure: None,
            });
        }
        // A line starts at `start` if the byte before is a newline.
        drop(stream);
        let mut text = BufReader::new((self.open)(start - 1)?);
        let skipped = text.by_ref().take(end - start + 1).skip_until(b'\n')?;
        Ok(Chunks {
            text,
            compression,
            offset: start - 1 + skipped as u64,
            end,
            failure: None,
        })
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

/// Refuses a file whose first bytes show that no line of it will make sense.
fn check_text(head: &[u8], name: &str) -> Result<()> {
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
        [] | [0x1f] | [0x28, ..] if Compression::from_name(name) != Compression::None => {
            Err(error!(
                Truncated,
                "the compressed data is cut short, before the end of its header"
            ))
        }
        _ => Ok(()),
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

/// Whole lines.
pub(super) struct Chunk {
    pub text: Vec<u8>,
    /// Where `text` starts in the file, after any decompression.
    pub offset: u64,
    /// How much of it has been parsed already.
    pub done: usize,
}

/// An open input.
pub(super) struct Chunks {
    text: BufReader<Stream>,
    compression: Compression,
    pub offset: u64,
    /// No line that starts here or later is read.
    end: u64,
    /// Held back until the lines before it have been given out.
    failure: Option<Error>,
}

impl Chunks {
    /// The lines that start in the next `size` bytes, in the memory of `text`.
    pub fn next(&mut self, size: usize, mut text: Vec<u8>) -> Option<Result<Chunk>> {
        text.clear();
        if self.offset < self.end
            && let Err(error) = self.fill((self.end - self.offset).min(size as u64), &mut text)
        {
            text.truncate(memchr::memrchr(b'\n', &text).map_or(0, |last| last + 1));
            (self.failure, self.end) = (Some(error.at_byte(self.offset + text.len() as u64)), 0);
        }
        if text.is_empty() {
            self.end = 0;
            return self.failure.take().map(Err);
        }
        let offset = self.offset;
        self.offset += text.len() as u64;
        Some(Ok(Chunk {
            text,
            offset,
            done: 0,
        }))
    }

    fn fill(&mut self, size: u64, text: &mut Vec<u8>) -> Result<()> {
        let explain = |cause| self.compression.explain(cause);
        self.text
            .by_ref()
            .take(size)
            .read_to_end(text)
            .map_err(explain)?;
        if text.len() as u64 == size
            && text.last() != Some(&b'\n')
            && self
                .text
                .by_ref()
                .take(MAX_LINE)
                .read_until(b'\n', text)
                .map_err(explain)? as u64
                == MAX_LINE
        {
            return Err(error!(Limit, "the line is longer than 2 GiB"));
        }
        Ok(())
    }
}
