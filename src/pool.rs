//! Where the memory of blocks comes from: small ones are cut from a slab, and larger ones are kept for reuse.

use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard};

use bytes::{Buf, Bytes, BytesMut};

const ALIGN: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// A small block keeps its whole slab alive, so slabs are small too.
const SLAB: usize = 8 << 10;
const LARGEST_CUT: usize = 1 << 10;
/// The most that the pool keeps. That is what a scan of some hundred columns, or of images, has open at once.
const MOST_BYTES: usize = 192 << 20;
/// Beyond this, idle memory is given back before any fresh is taken, so that it adds little to a peak.
const SPARE_BYTES: usize = 64 << 20;
/// No larger block is kept.
const LARGEST: usize = 64 << 20;
const CLASSES: usize = 4 * LARGEST.ilog2() as usize + 1;

/// Pages are mostly dropped soon and columns kept, so they do not share slabs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Page,
    Column,
}

/// At least `size` initialised bytes that start on a cache line, and the core that asked for them.
pub(crate) fn take(size: usize, purpose: Purpose) -> Option<(BytesMut, u32)> {
    if size <= LARGEST_CUT {
        return Some((cut(size.max(1).next_multiple_of(ALIGN), purpose)?, 0));
    }
    let (size, core) = (size_class(size), crate::bits::current_core());
    Some((
        lock()
            .and_then(|mut pool| pool.take(size, core))
            .or_else(|| fresh(size, purpose))?,
        core,
    ))
}

/// Whether `memory` is to be [given](give) back.
#[inline]
pub(crate) fn keeps(memory: &[u8]) -> bool {
    memory.len() > LARGEST_CUT
}

pub(crate) fn give(memory: BytesMut, core: u32) {
    if let Some(mut pool) = lock() {
        pool.give(memory, core);
    }
}

/// A small block. With memory of its own, it would take two allocations to share.
fn cut(size: usize, purpose: Purpose) -> Option<BytesMut> {
    thread_local!(static SLABS: RefCell<[BytesMut; 2]> = RefCell::default());
    let piece = SLABS.try_with(|slabs| {
        let slab = &mut slabs.borrow_mut()[purpose as usize];
        if slab.len() < size {
            *slab = fresh(SLAB, purpose)?;
        }
        Some(slab.split_to(size))
    });
    piece.unwrap_or_else(|_| fresh(size, purpose))
}

#[cold]
fn fresh(size: usize, purpose: Purpose) -> Option<BytesMut> {
    // Below 32 MiB, glibc serves a block from a thread's heap, which it has to clear and is slow to give back. Asking for
    // that much gets a mapping of its own, whose untouched end costs nothing. With pages of 25 MB it halves the peak.
    // Columns are left to the heap, where one whole-file read reuses the memory of the last.
    let is_glibc = cfg!(all(
        target_os = "linux",
        target_env = "gnu",
        target_pointer_width = "64"
    ));
    let least = if is_glibc && purpose == Purpose::Page && size >= 8 << 20 {
        32 << 20
    } else {
        0
    };
    let zeros: Vec<u8> = bytemuck::try_zeroed_vec(size.checked_add(ALIGN)?.max(least)).ok()?;
    let mut memory = BytesMut::from(Bytes::from(zeros));
    memory.advance(memory.as_ptr().addr().wrapping_neg() % ALIGN);
    memory.truncate(size);
    if size > HUGE_PAGE {
        crate::bits::prefer_huge_pages(&memory);
    }
    Some(memory)
}

/// Rounds up to one of four sizes per doubling, so that pages of nearly equal size share their memory.
fn size_class(size: usize) -> usize {
    size.checked_next_multiple_of(1 << (size.ilog2() - 2))
        .unwrap_or(size)
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    shelves: [const { Vec::new() }; CLASSES],
    bytes: 0,
    next_to_clear: 0,
});

/// The lock is tried for a moment and never waited for: a thread that held it when the process forked would not let go.
fn lock() -> Option<MutexGuard<'static, Pool>> {
    (0..64).find_map(|_| POOL.try_lock().inspect_err(|_| std::hint::spin_loop()).ok())
}

struct Pool {
    /// For each size: free memory, with the core that had it.
    shelves: [Vec<(BytesMut, u32)>; CLASSES],
    bytes: usize,
    next_to_clear: usize,
}

impl Pool {
    fn shelf(size: usize) -> usize {
        let doubling = size.ilog2().max(2) as usize;
        4 * doubling + (size >> (doubling - 2) & 3)
    }

    fn take(&mut self, size: usize, core: u32) -> Option<BytesMut> {
        // A block of up to twice the size is better than fresh memory, which faults on every page.
        let Some(shelf) = self
            .shelves
            .iter_mut()
            .skip(Pool::shelf(size))
            .take(5)
            .find(|shelf| !shelf.is_empty())
        else {
            self.shrink_to(self.bytes.saturating_sub(size).max(SPARE_BYTES));
            return None;
        };
        let depth = shelf
            .iter()
            .rev()
            .take(256)
            .position(|entry| entry.1 == core)
            .unwrap_or(0);
        let (memory, _) = shelf.swap_remove(shelf.len() - 1 - depth);
        self.bytes -= memory.len();
        Some(memory)
    }

    fn give(&mut self, memory: BytesMut, core: u32) {
        if memory.len() <= LARGEST {
            self.shrink_to(MOST_BYTES - memory.len());
            self.bytes += memory.len();
            self.shelves[Pool::shelf(memory.len())].push((memory, core));
        }
    }

    /// Clears shelves in turn, so that sizes an earlier job used do not stay for ever.
    fn shrink_to(&mut self, bytes: usize) {
        while self.bytes > bytes {
            match self.shelves[self.next_to_clear].pop() {
                Some((old, _)) => self.bytes -= old.len(),
                None => self.next_to_clear = (self.next_to_clear + 1) % CLASSES,
            }
        }
    }
}
