//! Writes batches as JSON Lines, encoding on several threads and in order.

mod cells;
mod numbers;

use std::collections::VecDeque;
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use lath::{Batch, Crew, Result, Task};

use crate::compression::Encoder;
use crate::{Compression, Escape};

/// About how much text one job makes: little enough to stay in the cache until it is written.
const PIECE_BYTES: usize = 256 << 10;

/// Appends each row of `batch` as one line, on the calling thread.
pub fn encode(batch: &Batch, out: &mut Vec<u8>) {
    cells::write_rows(batch, 0..batch.num_rows(), out);
}

/// The settings of a [`Writer`].
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    compression: Compression,
    escape: Escape,
    threads: usize,
}

impl WriteOptions {
    /// Plain UTF-8 text, on all cores.
    pub fn new() -> WriteOptions {
        WriteOptions::default()
    }

    /// Compresses the text.
    pub fn compression(self, compression: Compression) -> WriteOptions {
        WriteOptions {
            compression,
            ..self
        }
    }

    /// Escapes more characters than JSON demands.
    pub fn escape(self, escape: Escape) -> WriteOptions {
        WriteOptions { escape, ..self }
    }

    /// The most threads to use, counting the caller. The default, 0, is one for each core.
    pub fn threads(self, threads: usize) -> WriteOptions {
        WriteOptions { threads, ..self }
    }

    /// Starts writing to `out`, which needs no buffer. A compression level that does not exist is an error.
    pub fn writer<W: Write>(&self, out: W) -> Result<Writer<W>> {
        let (out, crew) = (
            Encoder::new(self.compression, out)?,
            Crew::new(self.threads),
        );
        Ok(Writer {
            out,
            escape: self.escape,
            crew,
            pending: VecDeque::new(),
            spare: Vec::new(),
            failed: false,
        })
    }
}

/// Writes batches as JSON Lines. Only [`finish`](Writer::finish) writes the last of them.
///
/// ```
/// use lath::{Batch, Column};
///
/// let batch = Batch::new([("id", Column::from(vec![1i64, 2])), ("x", Column::from(vec![0.3, f64::NAN]))])?;
/// let mut writer = lath_json::WriteOptions::new().writer(Vec::new())?;
/// writer.write(&batch)?;
/// assert_eq!(writer.finish()?, b"{\"id\":1,\"x\":0.3}\n{\"id\":2,\"x\":\"NaN\"}\n");
/// # Ok::<(), lath::Error>(())
/// ```
pub struct Writer<W: Write> {
    out: Encoder<W>,
    escape: Escape,
    crew: Crew,
    pending: VecDeque<Task<Vec<u8>>>,
    spare: Vec<Vec<u8>>,
    failed: bool,
}

impl<W: Write> Writer<W> {
    /// Adds the rows of `batch`.
    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        let shared = Arc::new(batch.clone());
        let cells: usize = batch
            .schema()
            .fields()
            .iter()
            .map(|field| field.name.len() + 4)
            .sum();
        let bytes = batch.byte_size() + batch.num_rows() * (cells + 2);
        let step = batch
            .num_rows()
            .div_ceil(bytes.div_ceil(PIECE_BYTES).max(1))
            .max(1);
        for start in (0..batch.num_rows()).step_by(step) {
            self.start(shared.clone(), start..batch.num_rows().min(start + step));
            self.drain(4 * (self.crew.threads() - 1))?;
        }
        Ok(())
    }

    fn start(&mut self, batch: Arc<Batch>, rows: Range<usize>) {
        let (mut text, escape) = (self.spare.pop().unwrap_or_default(), self.escape);
        self.pending.push_back(self.crew.spawn(move || {
            text.clear();
            cells::write_rows(&batch, rows, &mut text);
            escape.apply(&mut text);
            text
        }));
    }

    /// Writes the oldest pieces until only `keep` are under way.
    fn drain(&mut self, keep: usize) -> Result<()> {
        if self.failed {
            return Err(error!(
                Usage,
                "an earlier write failed, so rows would be missing"
            ));
        }
        for task in self
            .pending
            .drain(..self.pending.len().saturating_sub(keep))
        {
            let text = task.join();
            self.out.write(&text).inspect_err(|_| self.failed = true)?;
            self.spare.push(text);
        }
        Ok(())
    }

    /// Hands every row so far to the destination, without ending a compressed stream.
    pub fn flush(&mut self) -> Result<()> {
        self.drain(0)?;
        Ok(self.out.flush().inspect_err(|_| self.failed = true)?)
    }

    /// The destination. It lags behind [`write`](Writer::write) by the rows that are being encoded or compressed.
    pub fn get_ref(&self) -> &W {
        self.out.get_ref()
    }

    /// Writes what is left, ends any compressed stream, flushes, and returns the destination.
    pub fn finish(mut self) -> Result<W> {
        self.drain(0)?;
        Ok(self.out.finish()?)
    }
}
