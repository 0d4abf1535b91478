//! `ArrowArray`: made from buffers that lath owns, or read as buffers that another library owns.

use std::collections::HashSet;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use lath::{Bytes, Result};

use super::{Children, listed};

/// The C struct that holds a batch or a column. Dropping it releases it.
#[repr(C)]
#[derive(Debug)]
pub struct ArrowArray {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *mut *const c_void,
    children: *mut *mut ArrowArray,
    dictionary: *mut ArrowArray,
    pub(super) release: Option<unsafe extern "C" fn(*mut ArrowArray)>,
    private_data: *mut c_void,
}

// SAFETY: nothing writes to a live array or its buffers.
unsafe impl Sync for ArrowArray {}

/// A batch in Arrow's layout. Clones share the memory, so it can become an [`ArrowArray`] any number of times.
#[derive(Clone, Debug, Default)]
pub struct Array {
    pub(crate) len: usize,
    pub(crate) nulls: usize,
    /// The first is the validity, which is empty when nothing is null. The null type has none.
    pub(crate) buffers: Vec<Bytes>,
    pub(crate) children: Vec<Array>,
    pub(crate) dictionary: Option<Box<Array>>,
}

impl Array {
    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.len
    }

    /// The batch of only the column at `position`. Panics if there is none.
    pub fn select(&self, position: usize) -> Array {
        Array {
            len: self.len,
            buffers: vec![Bytes::new()],
            children: vec![self.children[position].clone()],
            ..Array::default()
        }
    }
}

/// Adds up the memory of arrays. A buffer that several share, such as a dictionary behind views, counts once.
#[derive(Debug, Default)]
pub struct Tally {
    seen: HashSet<(usize, usize)>,
    bytes: u64,
}

impl Tally {
    /// Counts `array`, which must be kept, and returns the bytes so far.
    pub fn add(&mut self, array: &Array) -> u64 {
        let fresh = array
            .buffers
            .iter()
            .filter(|buffer| self.seen.insert((buffer.as_ptr().addr(), buffer.len())));
        self.bytes +=
            size_of::<Array>() as u64 + fresh.map(|buffer| buffer.len() as u64).sum::<u64>();
        for child in array.children.iter().chain(array.dictionary.as_deref()) {
            self.add(child);
        }
        self.bytes
    }
}

struct Owned {
    _memory: Vec<Bytes>,
    buffers: Vec<*const c_void>,
    children: Children<ArrowArray>,
    dictionary: Children<ArrowArray>,
}

unsafe extern "C" fn release(array: *mut ArrowArray) {
    // SAFETY: this is the callback only of structs made from an `Array`, and it runs once.
    unsafe {
        drop(Box::from_raw((*array).private_data.cast::<Owned>()));
        (*array).release = None;
    }
}

impl From<Array> for ArrowArray {
    fn from(array: Array) -> ArrowArray {
        // Consumers check the alignment even of an empty buffer, and some refuse a null one.
        static EMPTY: u128 = 0;
        let address = |(index, buffer): (usize, &Bytes)| match (index, buffer.len()) {
            (0, 0) => std::ptr::null(),
            (_, 0) => (&raw const EMPTY).cast(),
            _ => buffer.as_ptr().cast(),
        };
        let owned = Box::leak(Box::new(Owned {
            buffers: array.buffers.iter().enumerate().map(address).collect(),
            _memory: array.buffers,
            children: array.children.into_iter().map(ArrowArray::from).collect(),
            dictionary: array
                .dictionary
                .into_iter()
                .map(|values| ArrowArray::from(*values))
                .collect(),
        }));
        ArrowArray {
            length: array.len as i64,
            null_count: array.nulls as i64,
            offset: 0,
            n_buffers: owned.buffers.len() as i64,
            n_children: owned.children.0.len() as i64,
            buffers: owned.buffers.as_mut_ptr(),
            children: owned.children.0.as_mut_ptr(),
            dictionary: owned.dictionary.first_or_null(),
            release: Some(release),
            private_data: std::ptr::from_mut(owned).cast(),
        }
    }
}

/// One array in the tree of an [`ArrowArray`], whose numbers have been checked.
#[derive(Clone, Copy)]
pub(crate) struct Foreign<'a> {
    root: &'a Arc<ArrowArray>,
    array: &'a ArrowArray,
}

/// Part of a foreign buffer, which keeps its array from being released.
struct Lent {
    bytes: &'static [u8],
    _root: Arc<ArrowArray>,
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

/// Where a foreign array's rows lie. It keeps that array from being released, so no other can come to
/// lie there.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    numbers: Vec<usize>,
    _root: Arc<ArrowArray>,
}

impl<'a> Foreign<'a> {
    fn numbers(self) -> Vec<usize> {
        let addresses =
            (0..self.buffer_count()).filter_map(|buffer| Some(self.address(buffer).ok()?.addr()));
        [self.len(), self.array.offset as usize]
            .into_iter()
            .chain(addresses)
            .collect()
    }

    pub fn identity(self) -> Identity {
        Identity {
            numbers: self.numbers(),
            _root: self.root.clone(),
        }
    }

    /// Whether it has the same rows of the same buffers. It must have no children.
    pub fn is(self, known: &Identity) -> bool {
        // The last buffer of views holds only sizes, and is made anew for each export.
        let (ours, theirs) = (self.numbers(), &known.numbers);
        let len = if ours.len() > 5 {
            ours.len() - 1
        } else {
            ours.len()
        };
        ours.len() == theirs.len() && ours[..len] == theirs[..len]
    }
    pub fn root(root: &'a Arc<ArrowArray>) -> Result<Foreign<'a>> {
        Foreign { root, array: root }.checked()
    }

    fn checked(self) -> Result<Foreign<'a>> {
        let ArrowArray {
            length,
            offset,
            n_buffers,
            ..
        } = *self.array;
        ensure!(
            self.array.release.is_some(),
            Usage,
            "the Arrow array has been released"
        );
        let end = length
            .checked_add(offset)
            .and_then(|end| isize::try_from(end).ok());
        ensure!(
            length >= 0 && offset >= 0 && end.is_some(),
            Value,
            "it has {length} rows at an offset of {offset}"
        );
        ensure!(
            n_buffers == 0 || n_buffers > 0 && !self.array.buffers.is_null(),
            Value,
            "its buffers are missing"
        );
        Ok(self)
    }

    pub fn len(self) -> usize {
        self.array.length as usize
    }

    /// Where `rows` lie in the buffers.
    pub fn slots(self, rows: Range<usize>) -> Result<Range<usize>> {
        let (len, offset) = (self.len(), self.array.offset as usize);
        ensure!(
            rows.start <= rows.end && rows.end <= len,
            Value,
            "rows {rows:?} are asked of its {len}"
        );
        Ok(offset + rows.start..offset + rows.end)
    }

    pub fn buffer_count(self) -> usize {
        self.array.n_buffers as usize
    }

    fn address(self, buffer: usize) -> Result<*const u8> {
        ensure!(
            buffer < self.buffer_count(),
            Value,
            "it has {} buffers, too few for its type",
            self.buffer_count()
        );
        // SAFETY: the list is not null, and holds that many pointers.
        Ok(unsafe { self.array.buffers.add(buffer).read() }.cast())
    }

    /// Whether the first buffer marks any nulls. A count of -1 means that nobody has counted.
    pub fn has_validity(self) -> Result<bool> {
        let (nulls, present) = (self.array.null_count, !self.address(0)?.is_null());
        ensure!(
            present || nulls <= 0,
            Value,
            "it counts {nulls} nulls, but has no validity"
        );
        Ok(present && nulls != 0)
    }

    /// Some `slots` of a buffer, each of `width` bytes. The interface gives no sizes: that a buffer is as long as its
    /// type, length and offsets imply is part of what a live array's maker vouches for.
    pub fn bytes(self, buffer: usize, slots: Range<usize>, width: usize) -> Result<Bytes> {
        let address = self.address(buffer)?;
        if slots.is_empty() || width == 0 {
            return Ok(Bytes::new());
        }
        let fits = slots
            .end
            .checked_mul(width)
            .is_some_and(|end| isize::try_from(end).is_ok());
        ensure!(
            fits && !address.is_null(),
            Value,
            "its buffer {buffer} is missing"
        );
        // SAFETY: the range lies in the buffer, which stays until the root is released, and `Lent` holds that off.
        let bytes = unsafe {
            std::slice::from_raw_parts(address.add(slots.start * width), slots.len() * width)
        };
        Ok(Bytes::from_owner(Lent {
            bytes,
            _root: self.root.clone(),
        }))
    }

    /// The children, of which there must be `count`.
    pub fn children(self, count: usize) -> Result<Vec<Foreign<'a>>> {
        let found = self.array.n_children;
        ensure!(
            found == count as i64,
            Value,
            "it has {found} children, where its type has {count}"
        );
        // SAFETY: the children of a live array live as long as it does.
        let children = unsafe { listed(self.array.children, found)? };
        children
            .into_iter()
            .map(|array| Foreign { array, ..self }.checked())
            .collect()
    }

    pub fn dictionary(self) -> Result<Foreign<'a>> {
        // SAFETY: as for the children.
        let array = unsafe { self.array.dictionary.as_ref() };
        Foreign {
            array: array.ok_or_else(|| error!(Value, "its dictionary is missing"))?,
            ..self
        }
        .checked()
    }
}
