//! Aligned memory that goes back to a pool when its last user drops it.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use bytes::{Bytes, BytesMut};

use crate::Result;
use crate::pool::{self, Purpose};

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
        Buffer {
            bytes: aligned(bytes, align_of::<T>()),
            element: PhantomData,
        }
    }

    /// `len` numbers in memory from lath's pool, which spares large buffers the cost of fresh pages. `fill` must
    /// overwrite them all: until then they hold whatever their last user left.
    pub fn build(len: usize, fill: impl FnOnce(&mut [T]) -> Result<()>) -> Result<Buffer<T>> {
        let size = len.saturating_mul(size_of::<T>());
        let mut block = Block::try_with_capacity(size)?;
        fill(bytemuck::cast_slice_mut(block.grow(size)))?;
        Ok(Buffer {
            bytes: block.freeze(),
            element: PhantomData,
        })
    }

    /// The same memory as bytes.
    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }

    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn shared_bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Buffer<T> {
        let bytes = self
            .bytes
            .slice(range.start * size_of::<T>()..range.end * size_of::<T>());
        Buffer {
            bytes,
            element: PhantomData,
        }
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
        Buffer {
            bytes: Bytes::from_owner(Owner(values)),
            element: PhantomData,
        }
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
    if bytes.is_empty() {
        &[]
    } else {
        bytemuck::cast_slice(bytes)
    }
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
    memory: BytesMut,
    /// The core that asked for the memory, and so most likely has it in its cache.
    core: u32,
    len: usize,
}

impl Block {
    pub fn with_capacity(capacity: usize) -> Block {
        Block::allocate(capacity, Purpose::Column)
            .unwrap_or_else(|| std::alloc::handle_alloc_error(layout_of(capacity)))
    }

    /// For sizes that a file declares: running out of memory is an error, not the end of the process.
    pub fn try_with_capacity(capacity: usize) -> Result<Block> {
        Block::allocate(capacity, Purpose::Page)
            .ok_or_else(|| error!(Limit, "no memory for {capacity} bytes"))
    }

    #[inline]
    fn allocate(capacity: usize, purpose: Purpose) -> Option<Block> {
        pool::take(capacity, purpose).map(|(memory, core)| Block {
            memory,
            core,
            len: 0,
        })
    }

    /// Makes room for `more` bytes and returns them, without counting them as used.
    #[inline]
    pub fn spare(&mut self, more: usize) -> &mut [u8] {
        // Even no bytes must be aligned, so a block without memory always gets some.
        if self.memory.len() - self.len < more.max(usize::from(self.memory.is_empty())) {
            self.reallocate(more);
        }
        &mut self.memory[self.len..][..more]
    }

    #[inline(never)]
    fn reallocate(&mut self, more: usize) {
        let mut larger = Block::with_capacity(self.len.saturating_add(more).max(self.len * 2));
        if self.len > 0 {
            larger.grow(self.len).copy_from_slice(self);
        }
        *self = larger;
    }

    /// Adds `more` bytes, and returns them to be overwritten.
    #[inline]
    pub fn grow(&mut self, more: usize) -> &mut [u8] {
        self.spare(more);
        self.len += more;
        &mut self.memory[self.len - more..self.len]
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        match self.memory.get_mut(self.len..self.len + bytes.len()) {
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

    pub fn freeze(mut self) -> Bytes {
        if self.len == 0 {
            Bytes::new()
        } else if pool::keeps(&self.memory) {
            Bytes::from_owner(self)
        } else {
            self.memory.truncate(self.len);
            std::mem::take(&mut self.memory).freeze()
        }
    }
}

impl Deref for Block {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.memory[..self.len]
    }
}

impl std::ops::DerefMut for Block {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[..self.len]
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if pool::keeps(&self.memory) {
            pool::give(std::mem::take(&mut self.memory), self.core);
        }
    }
}

fn layout_of(size: usize) -> std::alloc::Layout {
    std::alloc::Layout::array::<u8>(size).unwrap_or(std::alloc::Layout::new::<u8>())
}
