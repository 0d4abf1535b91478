//! One pass over an input: threads parse its chunks, and the results come back in order, with the bad lines placed.

use std::collections::VecDeque;
use std::sync::Arc;

use lath::{Crew, Error, Result, Task};

use super::chunks::{Chunk, Chunks};
use super::limits::LineLimits;
use super::{Input, ReadOptions};
use crate::cursor::Cursor;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The first chunk of a read with a row limit, which may well need no more.
const SMALL_CHUNK: usize = 32 << 10;

/// How much text may be read ahead beyond the usual size of the chunks.
const LONG_LINES_AHEAD: usize = 64 << 20;

/// The lines of one chunk, and what became of them.
pub struct Lines {
    chunk: Chunk,
    pub limits: LineLimits,
    max_rows: u64,
    skip_bad: bool,
    /// Where parsing stopped.
    end: usize,
    lines: u64,
    rows: u64,
    /// Their line numbers count from the start of this piece of work.
    bad: Vec<Error>,
}

impl Lines {
    /// Calls `row` with a cursor at the start of each object, and the file offset of the cursor's text, until it
    /// returns false. After an error, `row` must have kept nothing of the line.
    pub fn each(&mut self, mut row: impl FnMut(&mut Cursor<'_>, u64) -> Result<bool>) {
        let (bytes, offset) = (
            &self.chunk.text[self.end..],
            self.chunk.offset + self.end as u64,
        );
        // One check serves the whole chunk. Only if it fails is each line checked.
        let whole = simdutf8::basic::from_utf8(bytes).ok();
        let (mut cursor, mut start, mut more) = (Cursor::new(""), 0, true);
        while more && start < bytes.len() && self.rows < self.max_rows {
            let end = memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |len| start + len);
            let (text, base) = match whole {
                Some(text) => (Ok(text), 0),
                None => (simdutf8::compat::from_utf8(&bytes[start..end]), start),
            };
            let outcome = text
                .map_err(|error| not_utf8(error.valid_up_to()))
                .and_then(|text| {
                    // Files that were joined end to end have a mark at the start of each.
                    let mark = if bytes[start..].starts_with(BYTE_ORDER_MARK.as_bytes()) {
                        BYTE_ORDER_MARK.len()
                    } else {
                        0
                    };
                    cursor.reset(text, start - base + mark, end - base);
                    match cursor.peek() {
                        b'{' => row(&mut cursor, offset + base as u64).map(Some),
                        b' ' => Ok(None),
                        _ => Err(not_an_object(&mut cursor)),
                    }
                });
            (self.lines, start) = (self.lines + 1, bytes.len().min(end + 1));
            match outcome {
                Ok(None) => {}
                Ok(Some(go_on)) => (self.rows, more) = (self.rows + 1, go_on),
                Err(mut error) => {
                    let place = error.place_mut();
                    place.byte =
                        Some(offset + base as u64 + place.byte.unwrap_or(cursor.at as u64));
                    self.bad.push(error.at_line(self.lines));
                    more = self.skip_bad && self.bad.len() < 4096;
                }
            }
        }
        self.end += start;
    }
}

fn not_utf8(at: usize) -> Error {
    error!(
        Corrupt,
        "the text is not valid UTF-8, which JSON Lines must be"
    )
    .at_byte(at as u64)
}

fn not_an_object(cursor: &mut Cursor<'_>) -> Error {
    const SHOWN_CHARS: usize = 30;
    match cursor.peek() {
        b'[' => error!(
            Corrupt,
            "this is a JSON array, not JSON Lines, which has one object a line"
        ),
        _ => {
            // The rest runs to the chunk's end, and going through it for each bad line would take quadratic time.
            let rest = cursor.rest();
            let start: String = String::from_utf8_lossy(&rest[..rest.len().min(4 * SHOWN_CHARS)])
                .lines()
                .take(1)
                .flat_map(str::chars)
                .take(SHOWN_CHARS)
                .collect();
            error!(
                Corrupt,
                "the line is not a JSON object: it starts with {start:?}"
            )
        }
    }
}

type Work<T> = Arc<dyn Fn(&mut Lines) -> T + Send + Sync>;

/// Gives what `work` makes of each stretch of lines, in the file's order. It ends after the first error.
pub struct Pass<T> {
    input: Input,
    options: ReadOptions,
    work: Work<T>,
    chunks: Chunks,
    chunk_size: usize,
    crew: Crew,
    pending: VecDeque<Result<Task<(Lines, T)>>>,
    /// The text of the chunks that have been read and not yet accepted.
    held_bytes: usize,
    spare: Vec<Vec<u8>>,
    rows_left: u64,
    /// Where the first line starts, and how many have been parsed since.
    first_byte: u64,
    lines: u64,
}

impl<T: Send + 'static> Pass<T> {
    pub fn new(
        input: &Input,
        options: ReadOptions,
        work: impl Fn(&mut Lines) -> T + Send + Sync + 'static,
    ) -> Result<Pass<T>> {
        let chunks = Chunks::open(input, &options).map_err(|error| input.blame(error))?;
        Ok(Pass {
            input: input.clone(),
            work: Arc::new(work),
            first_byte: chunks.offset,
            chunks,
            chunk_size: options.batch_bytes.min(if options.limit.is_some() {
                SMALL_CHUNK
            } else {
                usize::MAX
            }),
            crew: Crew::new(options.threads),
            pending: VecDeque::new(),
            held_bytes: 0,
            spare: Vec::new(),
            rows_left: options.limit.unwrap_or(u64::MAX),
            lines: 0,
            options,
        })
    }

    /// How much of the input has been read, before any decompression.
    pub fn stored_bytes(&self) -> u64 {
        self.chunks.stored_bytes()
    }

    fn job(&self, chunk: Chunk) -> impl FnOnce() -> (Lines, T) + use<T> {
        let (work, skip_bad) = (self.work.clone(), self.options.on_bad_line.is_some());
        let mut lines = Lines {
            end: chunk.done,
            chunk,
            limits: self.chunks.limits,
            max_rows: self.rows_left,
            skip_bad,
            lines: 0,
            rows: 0,
            bad: Vec::new(),
        };
        move || {
            let made = work(&mut lines);
            (lines, made)
        }
    }

    fn read_ahead(&mut self) {
        let ahead = if self.options.limit.is_some() && self.lines == 0 {
            1
        } else {
            3 * self.crew.threads() - 2
        };
        // Long lines make long chunks, and then fewer are read ahead.
        let max_held = ahead.saturating_mul(self.options.batch_bytes);
        let max_held = max_held.saturating_add(LONG_LINES_AHEAD);
        while self.pending.len() < ahead
            && self.held_bytes < max_held
            && let Some(chunk) = self
                .chunks
                .next(self.chunk_size, self.spare.pop().unwrap_or_default())
        {
            self.held_bytes += chunk.as_ref().map_or(0, |chunk| chunk.text.len());
            self.pending
                .push_back(chunk.map(|chunk| self.crew.spawn(self.job(chunk))));
            self.chunk_size = self
                .options
                .batch_bytes
                .min(self.chunk_size.saturating_mul(2));
        }
    }

    /// Turns a line counted from the current position into the file's. For a range, that means reading all that comes
    /// before it, which is worth doing only for an error that ends the read.
    fn place(&self, mut error: Error, is_fatal: bool) -> Error {
        let before = match self.first_byte {
            0 => Some(0),
            offset => is_fatal.then(|| self.input.lines_before(offset)).flatten(),
        };
        let line = &mut error.place_mut().line;
        *line = before
            .zip(*line)
            .map(|(before, line)| before + self.lines + line);
        self.input.blame(error)
    }

    fn accept(&mut self, lines: Lines) {
        let Lines {
            mut chunk,
            end,
            lines,
            rows,
            bad,
            ..
        } = lines;
        self.rows_left -= rows;
        chunk.done = end;
        if chunk.done < chunk.text.len() {
            self.pending
                .push_front(Ok(self.crew.spawn(self.job(chunk))));
        } else {
            self.held_bytes -= chunk.text.len();
            if chunk.text.len() < self.options.batch_bytes + LONG_LINES_AHEAD {
                self.spare.push(chunk.text);
            }
        }
        for error in bad {
            match &self.options.on_bad_line {
                Some(report) => report(self.place(error, false)),
                None => return self.pending.push_front(Err(error)),
            }
        }
        self.lines += lines;
    }
}

impl<T: Send + 'static> Iterator for Pass<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        if self.rows_left == 0 {
            self.pending.clear();
            return None;
        }
        self.read_ahead();
        let (mut lines, mut made) = match self.pending.pop_front()? {
            Ok(task) => task.join(),
            Err(error) => {
                self.rows_left = 0;
                return Some(Err(self.place(error.at_line(1), true)));
            }
        };
        // It started before the rows ahead of it were counted, and may have seen lines that are past the limit.
        if lines.rows >= self.rows_left && lines.max_rows > self.rows_left {
            (lines, made) = self.job(lines.chunk)();
        }
        self.accept(lines);
        Some(Ok(made))
    }
}
