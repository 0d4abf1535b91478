//! Fetches what is read first of a file while the files before it are being read: Parquet's end, or the start of lines.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use lath::Bytes;

use super::engine::{self, Task, lock};
use super::{Fault, Remote};
use crate::Format;

/// Holds most footers. It is no larger because many streams are opened only for their first bytes.
const FIRST_REQUEST: u64 = 64 << 10;
const KEPT: usize = 1024;

/// A store, an object's path and version, and a range of it.
type Key = (u64, String, String, Range<u64>);

/// The first requests of the files that were last announced or opened. They serve the pass for types and that for rows.
#[derive(Default)]
pub struct Early {
    fetches: HashMap<Key, Arc<Task<Bytes>>>,
    order: VecDeque<Key>,
}

impl Remote {
    pub(super) fn announce(&self, format: Format) {
        // Whatever is wrong will be again when the file is opened.
        if !self.object.version.is_empty() {
            self.start(self.first_range(format)).ok();
        }
    }

    pub(super) fn head(&self) -> Result<Bytes, Fault> {
        self.start(self.first_range(Format::JsonLines))?.wait()
    }

    pub(super) fn tail(&self) -> Result<Bytes, Fault> {
        self.start(self.first_range(Format::Parquet))?.wait()
    }

    fn first_range(&self, format: Format) -> Range<u64> {
        match (format, self.object.size) {
            (Format::Parquet, size) => size.saturating_sub(FIRST_REQUEST)..size,
            (Format::JsonLines, size) => 0..size.min(FIRST_REQUEST),
        }
    }

    /// Starts to fetch `range`, unless that has been done and has not failed.
    fn start(&self, range: Range<u64>) -> Result<Arc<Task<Bytes>>, Fault> {
        if self.object.version.is_empty() {
            // Nothing would tell the kept bytes from those of a file that has changed.
            return Ok(Arc::new(self.fetch(range)));
        }
        let key = (
            self.server.transport().id,
            self.object.path.clone(),
            self.object.version.clone(),
            range.clone(),
        );
        let mut early = lock(&engine::current()?.early);
        match early.fetches.get(&key) {
            Some(fetch) if !fetch.has_failed() => return Ok(fetch.clone()),
            Some(_) => {}
            None => early.order.push_back(key.clone()),
        }
        if early.order.len() > KEPT
            && let Some(oldest) = early.order.pop_front()
        {
            early.fetches.remove(&oldest);
        }
        let fetch = Arc::new(self.fetch(range));
        early.fetches.insert(key, fetch.clone());
        Ok(fetch)
    }
}
