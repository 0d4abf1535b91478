//! PLAIN: the values one after another, and a byte array after its length in four bytes.

use std::hint::select_unpredictable;

use bytes::Bytes;

use super::ends_early;
use crate::buffer::Block;
use crate::column::views::{INLINE, finish_view, is_utf8, not_utf8};
use crate::{Result, bits};

/// The values of a page that have not been taken yet.
pub(crate) struct Plain {
    pub data: Bytes,
    pub at: usize,
}

impl Plain {
    /// The next `len` bytes.
    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&[u8]> {
        let bytes = self.data[self.at..].get(..len).ok_or_else(ends_early)?;
        self.at += len;
        Ok(bytes)
    }

    /// Fills `out` with views of the next byte arrays, for a column in which the page is buffer number `buffer`.
    pub fn read_views(&mut self, out: &mut [u128], buffer: usize, check_utf8: bool) -> Result<()> {
        let (data, start) = (&self.data[..], self.at);
        // Each position waits for the length before it, so nothing else may lie on that path. 64 bits cannot overflow.
        let (mut at, mut lengths) = (start as u64, 0);
        for slot in &mut *out {
            if at + 4 > data.len() as u64 {
                return Err(ends_early());
            }
            // A length and the 12 bytes after it are already an inline view, but for what follows the value.
            let stored = [
                bits::bytes_at(data, at as usize),
                bits::bytes_at(data, at as usize + 8),
            ];
            let len = stored[0] as u32;
            *slot = finish_view(stored, len as usize, buffer, at as usize + 4);
            at += 4 + u64::from(len);
            lengths |= len;
        }
        let values = self.take(usize::try_from(at).unwrap_or(usize::MAX) - start)?;
        // A length below 128 is four ASCII bytes, so it ends any character and the whole stretch can be checked at once.
        if check_utf8
            && !if lengths < 128 {
                is_utf8(values)
            } else {
                walk(values, out.len(), true, |_, _| {}).is_some()
            }
        {
            return Err(not_utf8());
        }
        Ok(())
    }

    pub fn skip_byte_arrays(&mut self, count: usize) -> Result<()> {
        for _ in 0..count {
            let len = bytemuck::pod_read_unaligned::<u32>(self.take(4)?);
            self.take(len as usize)?;
        }
        Ok(())
    }
}

/// A page of long byte arrays, whose views were made and checked while it was still in the cache.
pub(crate) struct Viewed {
    pub data: Bytes,
    /// Views for a column in which the page is buffer 0.
    pub views: Plain,
}

impl Viewed {
    /// Walks up to `most` values. `None` if they are short, or if there is a fault, which a read will then report.
    pub fn new(data: &Bytes, most: usize, text: bool) -> Option<Viewed> {
        let (mut views, mut count) = (
            (data.len() / 64 > most).then(|| Block::with_capacity(16 * most))?,
            0,
        );
        let (bytes, slots): (&[u8], &mut [u128]) =
            (data, bytemuck::cast_slice_mut(views.spare(16 * most)));
        walk(bytes, most, text, |offset, len| {
            slots[count] = finish_view(
                [offset - 4, offset + 4].map(|at| bits::bytes_at(bytes, at)),
                len,
                0,
                offset,
            );
            count += 1;
        })?;
        views.grow(16 * count);
        Some(Viewed {
            data: data.clone(),
            views: Plain {
                data: views.freeze(),
                at: 0,
            },
        })
    }

    /// Fills `out`, for a column in which the page is buffer number `buffer`. Returns the bytes that the values take.
    pub fn read_views(&mut self, out: &mut [u128], buffer: usize) -> Result<usize> {
        let views: &[u128] = crate::buffer::cast(self.views.take(size_of_val(out))?);
        for (slot, &view) in out.iter_mut().zip(views) {
            *slot = if view as u32 as usize > INLINE {
                view | (buffer as u128) << 64
            } else {
                view
            };
        }
        Ok(4 * views.len() + bits::total_length(views))
    }
}

/// Visits up to `most` byte arrays, by offset and length. `None` if one is cut short or, being `text`, is not UTF-8.
///
/// A check of its own costs a value as much as some hundred bytes do. So unless values are long, they are checked many
/// at once, in a copy whose lengths have been cleared. Copying also brings those lengths into the cache.
#[inline(always)]
fn walk(data: &[u8], most: usize, text: bool, mut visit: impl FnMut(usize, usize)) -> Option<()> {
    let window = if text && data.len() / 1024 < most {
        data.len().min(16 << 10)
    } else {
        0
    };
    let (mut copy, mut at, mut left) = (Block::with_capacity(window), 0, most);
    while let (Some(&len), 1..) = (data[at..].first_chunk(), left) {
        let value = data[at + 4..].get(..u32::from_le_bytes(len) as usize)?;
        if 4 + value.len() > window {
            (!text || is_utf8(value)).then(|| visit(at + 4, value.len()))?;
            (at, left) = (at + 4 + value.len(), left - 1);
            continue;
        }
        let (copy, mut end) = (copy.spare(window.min(data.len() - at)), 0);
        copy.copy_from_slice(&data[at..][..copy.len()]);
        while let (Some((stored, rest)), 1..) = (copy[end..].split_first_chunk_mut(), left) {
            let len = u32::from_le_bytes(std::mem::take(stored)) as usize;
            if len > rest.len() {
                break;
            }
            visit(at + end + 4, len);
            (end, left) = (end + 4 + len, left - 1);
        }
        is_utf8(&copy[..end]).then(|| at += end)?;
    }
    Some(())
}

/// Appends the byte arrays that `views` give.
pub(crate) fn encode_views(views: &[u128], buffers: &[Bytes], out: &mut Block) {
    /// A copy of a fixed size has no branch on the length, so short values take more than they need.
    const STRIDE: usize = 64;
    let size = 4 * views.len() + bits::total_length(views);
    let (room, blank) = (
        out.spare(size + 16 + STRIDE),
        [Bytes::from_static(&[0; STRIDE])],
    );
    let buffers = if buffers.is_empty() { &blank } else { buffers };
    bits::vectorized(
        #[inline(always)]
        move || {
            let mut room = room;
            for view in views {
                // A short value's view is its length and bytes already. Which values are short cannot be predicted, so
                // those make a copy too, of any bytes and to a place after their own.
                let len = *view as u32 as usize;
                let address = select_unpredictable(len > INLINE, (*view >> 64) as u64, 0);
                let to = select_unpredictable(len > INLINE, 4, 16);
                let source = &buffers[address as u32 as usize][(address >> 32) as usize..];
                room[..16].copy_from_slice(&view.to_le_bytes());
                match source.first_chunk::<STRIDE>() {
                    Some(bytes) if len <= STRIDE => room[to..][..STRIDE].copy_from_slice(bytes),
                    _ if len > INLINE => room[4..][..len].copy_from_slice(&source[..len]),
                    _ => {}
                }
                room = &mut room[4 + len..];
            }
        },
    );
    out.grow(size);
}
