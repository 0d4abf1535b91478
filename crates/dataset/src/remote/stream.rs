//! Reads a remote object from front to back, with more and larger requests under way the longer that goes on.

use std::collections::VecDeque;
use std::io::{self, Read};

use lath::Bytes;

use super::engine::Task;
use super::{BLOCK, Remote};

/// Each is four times as large as the one before, up to a block.
const SMALLEST_REQUEST: u64 = 64 << 10;
const MOST_REQUESTS: u64 = 8;

struct Stream {
    remote: Remote,
    /// Where the next request starts.
    next: u64,
    /// How many answers have been taken up.
    taken: u64,
    pending: VecDeque<Task<Bytes>>,
    current: Bytes,
}

impl Remote {
    pub(super) fn stream(self, offset: u64) -> Box<dyn Read + Send> {
        Box::new(Stream {
            remote: self,
            next: offset,
            taken: 0,
            pending: VecDeque::new(),
            current: Bytes::new(),
        })
    }
}

impl Read for Stream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.next == 0 {
            self.current = self.remote.head()?;
            (self.next, self.taken) = (self.current.len() as u64, 1);
        } else if self.current.is_empty() {
            let (size, len) = (
                self.remote.object.size,
                BLOCK.min(SMALLEST_REQUEST << (2 * self.taken).min(16)),
            );
            while self.next < size && self.pending.len() as u64 <= self.taken.min(MOST_REQUESTS - 1)
            {
                let range = self.next..size.min(self.next.saturating_add(len));
                self.next = range.end;
                self.pending.push_back(self.remote.fetch(range));
            }
            // A failed request stays at the front, so that no later read passes over the gap.
            self.current = self
                .pending
                .front()
                .map(Task::wait)
                .transpose()?
                .unwrap_or_default();
            self.pending.pop_front();
            self.taken += 1;
        }
        let bytes = self.current.split_to(out.len().min(self.current.len()));
        out[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len())
    }
}
