//! Where the memory of blocks comes from: small ones are cut from a slab, and larger ones are kept for reuse.

use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard};

use bytes::{Buf, Bytes, BytesMut};

const ALIGN: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// A small block keeps its whole slab alive, so slabs are small too.
const SLAB: usize = 8 << 10;
const LARGEST_CUT: usize = 1 << 10;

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
    Some((lock().and_then(|mut pool| pool.take(size, core)).or_else(|| fresh(size, purpose))?, core))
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

/// Shared bytes of their own would need two allocations.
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
    let is_glibc = cfg!(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"));
    let least = if is_glibc && purpose == Purpose::Page && size >= 8 << 20 { 32 << 20 } else { 0 };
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
    size.checked_next_multiple_of(1 << (size.ilog2() - 2)).unwrap_or(size)
}

/// The most that the pool keeps of all but large blocks.
const POOL_BYTES: usize = 64 << 20;
/// Blocks of this size and more are kept apart, up to a sum of their own: a reader of images frees several at once.
const LARGE: usize = 8 << 20;
const LARGE_POOL_BYTES: usize = 128 << 20;
const CLASSES: usize = 4 * LARGE.ilog2() as usize;

static POOL: Mutex<Pool> =
    Mutex::new(Pool { shelves: [const { Vec::new() }; CLASSES], bytes: 0, next_to_clear: 0, large: Vec::new() });

/// The lock is tried for a moment and never waited for: a thread that held it when the process forked would not let go.
fn lock() -> Option<MutexGuard<'static, Pool>> {
    (0..64).find_map(|_| POOL.try_lock().inspect_err(|_| std::hint::spin_loop()).ok())
}

struct Pool {
    /// For each size: free memory, with the core that had it.
    shelves: [Vec<(BytesMut, u32)>; CLASSES],
    bytes: usize,
    next_to_clear: usize,
    /// The oldest is first.
    large: Vec<BytesMut>,
}

impl Pool {
    fn shelf(size: usize) -> usize {
        let doubling = size.ilog2().max(2) as usize;
        4 * doubling + (size >> (doubling - 2) & 3)
    }

    fn take(&mut self, size: usize, core: u32) -> Option<BytesMut> {
        if size >= LARGE {
            let fitting = (0..self.large.len()).filter(|&at| (size..=2 * size).contains(&self.large[at].len()));
            return fitting.min_by_key(|&at| self.large[at].len()).map(|at| self.large.remove(at));
        }
        // A block of up to twice the size is better than fresh memory, which faults on every page.
        let shelf = self.shelves[Pool::shelf(size)..].iter_mut().take(5).find(|shelf| !shelf.is_empty())?;
        let depth = shelf.iter().rev().take(256).position(|entry| entry.1 == core).unwrap_or(0);
        let (memory, _) = shelf.swap_remove(shelf.len() - 1 - depth);
        self.bytes -= memory.len();
        Some(memory)
    }

    fn give(&mut self, memory: BytesMut, core: u32) {
        if memory.len() >= LARGE {
            self.large.extend((memory.len() <= LARGE_POOL_BYTES / 2).then_some(memory));
            while self.large.iter().map(BytesMut::len).sum::<usize>() > LARGE_POOL_BYTES {
                self.large.remove(0);
            }
            return;
        }
        // Make room by clearing shelves in turn, so that sizes an earlier job used do not stay for ever.
        while self.bytes + memory.len() > POOL_BYTES {
            match self.shelves[self.next_to_clear].pop() {
                Some((old, _)) => self.bytes -= old.len(),
                None => self.next_to_clear = (self.next_to_clear + 1) % CLASSES,
            }
        }
        self.bytes += memory.len();
        self.shelves[Pool::shelf(memory.len())].push((memory, core));
    }
}
