//! Holds finished pages until their turn in the file.
//!
//! The allocator gives a large row group fresh memory, with a fault for every 4 KiB, and returns it to the system when
//! the group is written. So beyond the first few, large pages go into blocks, which have huge pages and are reused.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};

use crate::buffer::Block;

/// The smallest size for which the pool takes memory that is untouched.
const BLOCK: usize = 8 << 20;
/// The sizes of the pages that may go into a block. Smaller ones fill the gaps that the allocator has anyway.
const SIZES: Range<usize> = 256 << 10..BLOCK / 4;
/// The bytes of such pages that are held before one does.
const FEW: usize = 2 << 20;

/// What the leaves of one writer share.
#[derive(Default)]
pub(super) struct Store {
    /// The bytes of the pages of [`SIZES`] that have not been written.
    waiting: AtomicUsize,
    /// The blocks that have room. Only its pages keep a block alive.
    open: Mutex<Vec<Weak<RwLock<Block>>>>,
}

/// The bytes of a page.
pub(super) enum Held {
    Alone(Vec<u8>),
    InBlock(Arc<RwLock<Block>>, Range<usize>),
}

impl Default for Held {
    fn default() -> Held {
        Held::Alone(Vec::new())
    }
}

impl Store {
    /// Holds `parts`, end to end.
    pub fn hold(&self, parts: [&[u8]; 3]) -> Held {
        let size = parts.iter().map(|part| part.len()).sum();
        let crowded = SIZES.contains(&size) && self.waiting.fetch_add(size, Relaxed) >= FEW;
        crowded
            .then(|| self.put_in_block(parts, size))
            .flatten()
            .unwrap_or_else(|| Held::Alone(parts.concat()))
    }

    /// `None` if no block can be had, or if its pages are being written just now.
    fn put_in_block(&self, parts: [&[u8]; 3], size: usize) -> Option<Held> {
        let open = || self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let has_room = |shared: &Arc<RwLock<Block>>| {
            shared
                .try_read()
                .is_ok_and(|block| block.len() + size <= BLOCK)
        };
        // While a block is off the list, no other thread fills it.
        let shared = match std::iter::from_fn(|| open().pop())
            .find_map(|block| block.upgrade().filter(has_room))
        {
            Some(shared) => shared,
            None => Arc::new(RwLock::new(Block::try_with_capacity(BLOCK).ok()?)),
        };
        let place = shared.try_write().ok().map(|mut block| {
            parts.iter().for_each(|part| block.extend(part));
            block.len() - size..block.len()
        });
        open().push(Arc::downgrade(&shared));
        Some(Held::InBlock(shared, place?))
    }

    /// Gives `write` a page that was held here.
    pub fn release(
        &self,
        page: Held,
        write: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut write = |bytes: &[u8]| {
            if SIZES.contains(&bytes.len()) {
                self.waiting.fetch_sub(bytes.len(), Relaxed);
            }
            write(bytes)
        };
        match page {
            Held::Alone(bytes) => write(&bytes),
            Held::InBlock(shared, place) => {
                write(&shared.read().unwrap_or_else(PoisonError::into_inner)[place])
            }
        }
    }
}
