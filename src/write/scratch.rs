//! Working memory for one page.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use crate::buffer::Block;

/// The most that a thread keeps: this many blocks, of this size each.
const KEPT: (usize, usize) = (8, 32 << 10);

thread_local!(static FREE: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) });

/// An empty [`Block`] that its thread keeps for the next page if it stays small. For small pages, the locks of the pool
/// and of the allocator would cost more than the encoding.
pub(super) struct Scratch(Block);

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(
            FREE.try_with(|free| free.borrow_mut().pop())
                .ok()
                .flatten()
                .unwrap_or_default(),
        )
    }

    pub fn with_capacity(capacity: usize) -> Scratch {
        let mut scratch = Scratch::new();
        scratch.spare(capacity);
        scratch
    }
}

impl Deref for Scratch {
    type Target = Block;

    #[inline]
    fn deref(&self) -> &Block {
        &self.0
    }
}

impl DerefMut for Scratch {
    #[inline]
    fn deref_mut(&mut self) -> &mut Block {
        &mut self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A thread that is ending keeps nothing.
        let _ = FREE.try_with(|free| {
            let mut free = free.borrow_mut();
            if free.len() < KEPT.0 && self.0.capacity() <= KEPT.1 {
                self.0.truncate(0);
                free.push(std::mem::take(&mut self.0));
            }
        });
    }
}
