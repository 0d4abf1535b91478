//! Cuts an input into chunks of whole lines, for threads to parse.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use lath::{Error, Result};

use super::input::Stream;
use super::limits::LineLimits;
use super::other_formats::{check_first_bytes, check_not_csv};
use super::{Input, ReadOptions};
use crate::Compression;

/// Whole lines.
pub struct Chunk {
    pub text: Vec<u8>,
    /// Where `text` starts in the file, after any decompression.
    pub offset: u64,
    /// How much of it has been parsed already.
    pub done: usize,
}

/// An open input.
pub struct Chunks {
    text: BufReader<Stream>,
    name: Arc<str>,
    compression: Compression,
    pub limits: LineLimits,
    stored_bytes: Arc<AtomicU64>,
    pub offset: u64,
    /// No line that starts here or later is read.
    end: u64,
    /// Held back until the lines before it have been given out.
    failure: Option<Error>,
}

impl Chunks {
    pub fn open(input: &Input, options: &ReadOptions) -> Result<Chunks> {
        let name = input.name.clone().unwrap_or_default();
        let (mut stream, mut head) = ((input.open)(0)?, Vec::new());
        stream.by_ref().take(4).read_to_end(&mut head)?;
        let compression = Compression::from_magic(&head);
        if compression == Compression::None {
            check_first_bytes(&head, &name)?;
        }
        let Range { start, mut end } = input.range;
        let starts_inside = 0 < start && start < end && compression == Compression::None;
        let stream: Stream = if starts_inside {
            drop(stream);
            // A line starts at `start` if the byte before is a newline.
            (input.open)(start - 1)?
        } else {
            if start > 0 || compression != Compression::None {
                end = if input.range.contains(&0) {
                    u64::MAX
                } else {
                    0
                };
            }
            Box::new(io::Cursor::new(head).chain(stream))
        };
        let stored_bytes = Arc::<AtomicU64>::default();
        let stored = Stored {
            stream,
            count: stored_bytes.clone(),
        };
        let limits = LineLimits::new(options, compression);
        let mut text = BufReader::new(compression.decoder(Box::new(stored), limits.zstd_window)?);
        let offset = if starts_inside {
            start - 1 + text.by_ref().take(end - start + 1).skip_until(b'\n')? as u64
        } else {
            0
        };
        Ok(Chunks {
            text,
            name,
            compression,
            limits,
            stored_bytes,
            offset,
            end,
            failure: None,
        })
    }

    /// How much has been read, before any decompression.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes.load(Ordering::Relaxed)
    }

    /// The lines that start in the next `size` bytes, in the memory of `text`.
    pub fn next(&mut self, size: usize, mut text: Vec<u8>) -> Option<Result<Chunk>> {
        text.clear();
        // Any line that is too long then runs past the chunk's end, where it is measured.
        let size = self.limits.text(0).min(size as u64).max(1);
        if self.offset < self.end
            && let Err(error) = self.fill((self.end - self.offset).min(size), &mut text)
        {
            text.truncate(start_of_last_line(&text));
            (self.failure, self.end) = (Some(error.at_byte(self.offset + text.len() as u64)), 0);
        }
        if self.offset == 0
            && let Err(error) = check_not_csv(&text, &self.name)
        {
            text.clear();
            self.failure = Some(error);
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
        let mut chunk = self.text.by_ref().take(size);
        chunk.read_to_end(text).map_err(explain)?;
        if chunk.limit() > 0 || text.last() == Some(&b'\n') {
            return Ok(());
        }
        let line_start = start_of_last_line(text);
        loop {
            let bytes = match self.text.fill_buf() {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                bytes => bytes.map_err(explain)?,
            };
            let newline = memchr::memchr(b'\n', bytes);
            let limit = self.limits.text(self.stored_bytes.load(Ordering::Relaxed));
            let so_far = text.len() - line_start + newline.unwrap_or(bytes.len());
            let Some(room) = limit.checked_sub(so_far as u64) else {
                return Err(self.limits.line_too_long(limit));
            };
            let len = newline.map_or(bytes.len(), |at| at + 1);
            if text.capacity() - text.len() < len {
                // Doubling near the limit could take twice what it allows.
                text.try_reserve_exact(len + text.len().min(room as usize).max(text.len() / 8))
                    .map_err(|_| error!(Limit, "there is not enough memory for this line"))?;
            }
            text.extend_from_slice(&bytes[..len]);
            self.text.consume(len);
            if newline.is_some() || len == 0 {
                return Ok(());
            }
        }
    }
}

fn start_of_last_line(text: &[u8]) -> usize {
    memchr::memrchr(b'\n', text).map_or(0, |last| last + 1)
}

/// The bytes as they are stored. It counts them, and wraps its errors so that they are not taken for a codec's.
struct Stored {
    stream: Stream,
    count: Arc<AtomicU64>,
}

impl Read for Stored {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.stream.read(out).map_err(Error::from)?;
        self.count.fetch_add(len as u64, Ordering::Relaxed);
        Ok(len)
    }
}
