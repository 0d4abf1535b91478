//! Aligned memory that goes back to a pool when its last user drops it.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::{Mutex, MutexGuard};

use bytes::Bytes;

use crate::Result;

/// A number type that columns store as it is.
pub trait Native: sealed::Plain + PartialOrd + fmt::Debug + Default + Send + Sync {}

mod sealed {
    pub trait Plain: bytemuck::Pod {}
}

macro_rules! native {
    ($($ty:ty)+) => { $(impl sealed::Plain for $ty {} impl Native for $ty {})+ };
}
native!(i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64);

/// A shared, immutable slice of numbers. Clones share the memory, and a `Vec` becomes one without a copy.
#[derive(Clone, Default)]
pub struct Buffer<T> {
    bytes: Bytes,
    element: PhantomData<T>,
}

impl<T: Native> Buffer<T> {
    /// Views `bytes` as numbers, copying only if they are not aligned. A partial number at the end is left out.
    pub fn from_bytes(mut bytes: Bytes) -> Buffer<T> {
        bytes.truncate(bytes.len() / size_of::<T>() * size_of::<T>());
        Buffer { bytes: aligned(bytes, align_of::<T>()), element: PhantomData }
    }

    /// `len` numbers in memory from lath's pool, which spares large buffers the cost of fresh pages. `fill` must
    /// overwrite them all: until then they hold whatever their last user left.
    pub fn build(len: usize, fill: impl FnOnce(&mut [T]) -> Result<()>) -> Result<Buffer<T>> {
        let size = len.saturating_mul(size_of::<T>());
        let mut block = Block::try_with_capacity(size)?;
        fill(bytemuck::cast_slice_mut(block.grow(size)))?;
        Ok(Buffer { bytes: block.freeze(), element: PhantomData })
    }

    /// The same memory as bytes.
    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }

    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Buffer<T> {
        let bytes = self.bytes.slice(range.start * size_of::<T>()..range.end * size_of::<T>());
        Buffer { bytes, element: PhantomData }
    }
}

impl<T: Native> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        cast(&self.bytes)
    }
}

impl<T: Native> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Buffer<T> {
        struct Owner<T>(Vec<T>);
        impl<T: Native> AsRef<[u8]> for Owner<T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }
        Buffer { bytes: Bytes::from_owner(Owner(values)), element: PhantomData }
    }
}

impl<T: Native> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}

/// Views aligned bytes as numbers. An empty `Bytes` points anywhere, so it needs its own case.
#[inline]
pub(crate) fn cast<T: bytemuck::Pod>(bytes: &[u8]) -> &[T] {
    if bytes.is_empty() { &[] } else { bytemuck::cast_slice(bytes) }
}

/// Returns `bytes` if they start at a multiple of `align`, or else a copy that does.
pub(crate) fn aligned(bytes: Bytes, align: usize) -> Bytes {
    if bytes.as_ptr().addr().is_multiple_of(align) {
        return bytes;
    }
    let mut block = Block::default();
    block.extend(&bytes);
    block.freeze()
}

/// A growable run of bytes that starts on a cache line.
///
/// Its memory is always initialised, with zeros or with what its last user left, so growing costs no fill. Whoever
/// grows it must overwrite what they get.
#[derive(Default)]
pub(crate) struct Block {
    memory: Vec<u8>,
    start: u32,
    /// The core that asked for the memory, and so most likely has it in its cache.
    core: u32,
    len: usize,
}

const ALIGN: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

impl Block {
    pub fn with_capacity(capacity: usize) -> Block {
        Block::allocate(capacity, false).unwrap_or_else(|_| std::alloc::handle_alloc_error(layout_of(capacity)))
    }

    /// For sizes that a file declares: running out of memory is an error, not the end of the process.
    pub fn try_with_capacity(capacity: usize) -> Result<Block> {
        Block::allocate(capacity, true)
    }

    fn allocate(capacity: usize, is_page: bool) -> Result<Block> {
        let size = size_class(capacity.saturating_add(ALIGN));
        let core = (size >= SMALLEST_POOLED).then(crate::bits::current_core);
        let memory = match core.and_then(|core| pool()?.take(size, core)) {
            Some(memory) => memory,
            None => {
                let fresh = bytemuck::try_zeroed_vec(if is_page { address_space_for(size) } else { size });
                let mut fresh = fresh.map_err(|()| error!(Limit, "no memory for {size} bytes"))?;
                fresh.truncate(size);
                if size > HUGE_PAGE {
                    crate::bits::prefer_huge_pages(&fresh);
                }
                fresh
            }
        };
        let start = (memory.as_ptr().addr().wrapping_neg() % ALIGN) as u32;
        Ok(Block { start, memory, core: core.unwrap_or(0), len: 0 })
    }

    #[inline]
    fn used(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len
    }

    /// Makes room for `more` bytes and returns them, without counting them as used.
    #[inline]
    pub fn spare(&mut self, more: usize) -> &mut [u8] {
        // Even no bytes must be aligned, so a block without memory always gets some.
        if self.memory.len() - self.used().end < more.max(usize::from(self.memory.is_empty())) {
            self.reallocate(more);
        }
        let end = self.used().end;
        &mut self.memory[end..][..more]
    }

    #[cold]
    fn reallocate(&mut self, more: usize) {
        let mut larger = Block::with_capacity(self.len.saturating_add(more).max(self.len * 2));
        larger.grow(self.len).copy_from_slice(self);
        *self = larger;
    }

    /// Adds `more` bytes, and returns them to be overwritten.
    #[inline]
    pub fn grow(&mut self, more: usize) -> &mut [u8] {
        self.spare(more);
        self.len += more;
        let end = self.used().end;
        &mut self.memory[end - more..end]
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        let at = self.used().end;
        match self.memory.get_mut(at..at + bytes.len()) {
            Some(room) if !bytes.is_empty() => {
                self.len += bytes.len();
                room.copy_from_slice(bytes);
            }
            _ => self.grow_past_end(bytes.len()).copy_from_slice(bytes),
        }
    }

    /// Keeps [`extend`](Block::extend) small, since builders inline it for every value.
    #[cold]
    #[inline(never)]
    fn grow_past_end(&mut self, more: usize) -> &mut [u8] {
        self.grow(more)
    }

    pub fn capacity(&self) -> usize {
        self.memory.len()
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub fn freeze(self) -> Bytes {
        if self.len == 0 { Bytes::new() } else { Bytes::from_owner(self) }
    }
}

impl Deref for Block {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.memory[self.used()]
    }
}

impl std::ops::DerefMut for Block {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        let used = self.used();
        &mut self.memory[used]
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.memory.len() >= SMALLEST_POOLED
            && let Some(mut pool) = pool()
        {
            pool.give(std::mem::take(&mut self.memory), self.core);
        }
    }
}

/// Below 32 MiB, glibc serves a block from a thread's heap, which it has to clear and is slow to give back. Asking for
/// that much gets a mapping of its own, whose untouched end costs nothing. With pages of 25 MB it halves the peak.
/// Columns are left to the heap, where one whole-file read reuses the memory of the last.
fn address_space_for(size: usize) -> usize {
    let is_glibc = cfg!(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"));
    if is_glibc && size >= 8 << 20 { size.max(32 << 20) } else { size }
}

fn layout_of(size: usize) -> std::alloc::Layout {
    std::alloc::Layout::array::<u8>(size).unwrap_or(std::alloc::Layout::new::<u8>())
}

/// Rounds up to one of four sizes per doubling, so that pages of nearly equal size share their memory.
fn size_class(size: usize) -> usize {
    if size < SMALLEST_POOLED { size } else { size.checked_next_multiple_of(1 << (size.ilog2() - 2)).unwrap_or(size) }
}

/// The allocator is as quick as the pool for less than this.
const SMALLEST_POOLED: usize = 1024;
/// The most that the pool keeps.
const POOL_BYTES: usize = 64 << 20;
const CLASSES: usize = 4 * POOL_BYTES.ilog2() as usize;

static POOL: Mutex<Pool> = Mutex::new(Pool { shelves: [const { Vec::new() }; CLASSES], bytes: 0, next_to_clear: 0 });

/// The lock is tried for a moment and never waited for: a thread that held it when the process forked would not let go.
fn pool() -> Option<MutexGuard<'static, Pool>> {
    (0..64).find_map(|_| POOL.try_lock().inspect_err(|_| std::hint::spin_loop()).ok())
}

struct Pool {
    /// For each size: free memory, with the core that had it.
    shelves: [Vec<(Vec<u8>, u32)>; CLASSES],
    bytes: usize,
    next_to_clear: usize,
}

impl Pool {
    fn shelf(size: usize) -> usize {
        let doubling = size.ilog2().max(2) as usize;
        4 * doubling + (size >> (doubling - 2) & 3)
    }

    fn take(&mut self, size: usize, core: u32) -> Option<Vec<u8>> {
        // A block one class up is better than fresh memory, which faults on every page.
        let shelf = self.shelves.get_mut(Pool::shelf(size)..)?.iter_mut().take(2).find(|shelf| !shelf.is_empty())?;
        let depth = shelf.iter().rev().take(256).position(|entry| entry.1 == core).unwrap_or(0);
        let (memory, _) = shelf.swap_remove(shelf.len() - 1 - depth);
        self.bytes -= memory.len();
        Some(memory)
    }

    fn give(&mut self, memory: Vec<u8>, core: u32) {
        let shelf = Pool::shelf(memory.len());
        if shelf >= CLASSES {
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
        self.shelves[shelf].push((memory, core));
    }
}
