//! Storage that records what is fetched from it.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use lath::{Bytes, Source};

/// A file in memory. Its clones share one record of reads.
#[derive(Clone)]
pub struct Recording {
    bytes: Bytes,
    reads: Arc<Mutex<Vec<Range<usize>>>>,
}

impl Recording {
    pub fn new(bytes: Vec<u8>) -> Recording {
        Recording {
            bytes: bytes.into(),
            reads: Arc::default(),
        }
    }

    /// The ranges read since the last call.
    pub fn take_reads(&self) -> Vec<Range<usize>> {
        std::mem::take(&mut self.reads.lock().unwrap())
    }
}

impl Source for Recording {
    fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let range = range.start as usize..range.end as usize;
        self.reads.lock().unwrap().push(range.clone());
        Ok(self.bytes.slice(range))
    }
}
