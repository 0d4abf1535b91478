//! Text and bytes as 16-byte views into shared buffers.
#![allow(unsafe_code)]

use std::ops::Range;

use bytes::Bytes;

use super::{Column, Data};
use crate::buffer::{Block, cast};
use crate::{Buffer, Error, Result, bits};

/// The longest value that lies inside its view.
pub(crate) const INLINE: usize = 12;

/// Values of any length, in Arrow's view layout.
///
/// A view is four little-endian 32-bit words. The first is the length. A value of up to 12 bytes fills the rest, padded
/// with zeros. A longer one has its first four bytes there, then the index of its buffer and its offset in that.
#[derive(Clone, Debug, Default)]
pub struct Views {
    views: Buffer<u128>,
    buffers: Vec<Bytes>,
}

impl Views {
    /// Checks that each view is well formed and lies inside its buffer.
    pub fn new(views: Buffer<u128>, buffers: Vec<Bytes>) -> Result<Views> {
        for (row, &view) in views.iter().enumerate() {
            let [len, prefix, buffer, offset] = words(view);
            let sound = if len <= INLINE {
                view.checked_shr(32 + 8 * len as u32).unwrap_or(0) == 0
            } else {
                let value = buffers
                    .get(buffer)
                    .and_then(|buffer| buffer.get(offset..)?.get(..len));
                value.is_some_and(|value| value[..4] == (prefix as u32).to_le_bytes())
            };
            if !sound {
                return Err(error!(Value, "a view does not match its buffer").at_row(row as u64));
            }
        }
        Ok(Views { views, buffers })
    }

    /// Views of the values `data[offsets[i]..offsets[i + 1]]`, which share `data`. The offsets are checked.
    pub fn from_offsets(offsets: impl IntoIterator<Item = usize>, data: &Bytes) -> Result<Views> {
        let (mut offsets, mut out) = (offsets.into_iter(), ViewsBuilder::default());
        let mut start = offsets.next().unwrap_or(0);
        out.views.spare(16 * offsets.size_hint().0.min(1 << 20));
        // A view's offset has 31 bits, so longer data is shared in several windows. `bounds` are within the last.
        let (mut window, mut bounds, mut count) = (0..0, [0; 513], 0);
        for (row, end) in offsets.enumerate() {
            if end < start || end > window.end || count == 512 || row == 0 {
                out.push_between(&bounds[..=count]);
                if data
                    .get(start..end)
                    .is_none_or(|value| value.len() > LONGEST)
                {
                    return Err(
                        error!(Value, "{start}..{end} is no value's range").at_row(row as u64)
                    );
                }
                if end > window.end {
                    window = start..data.len().min(start.saturating_add(LONGEST));
                    out.buffers.push(data.slice(window.clone()));
                }
                (bounds[0], count) = ((start - window.start) as u32, 0);
            }
            (count, start) = (count + 1, end);
            bounds[count] = (end - window.start) as u32;
        }
        out.push_between(&bounds[..=count]);
        Ok(out.finish())
    }

    pub(crate) fn trusted(views: Bytes, buffers: Vec<Bytes>) -> Views {
        Views {
            views: Buffer::from_bytes(views),
            buffers,
        }
    }

    /// Other views into the same buffers.
    pub(crate) fn with_views(&self, views: Bytes) -> Views {
        Views::trusted(views, self.buffers.clone())
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Views {
        Views {
            views: self.views.slice(rows),
            buffers: self.buffers.clone(),
        }
    }

    /// The values of `parts` one after another, in their own buffers, unless they use less than half of those. Batches
    /// that each use a little of one large page may use all of it together.
    pub(crate) fn joined(parts: &[&Views]) -> Option<Views> {
        let (mut positions, mut buffers, mut views) = (
            std::collections::HashMap::new(),
            Vec::new(),
            Block::default(),
        );
        for part in parts {
            let mut position_of = |buffer: &Bytes| {
                *positions
                    .entry((buffer.as_ptr(), buffer.len()))
                    .or_insert_with(|| {
                        buffers.push(buffer.clone());
                        buffers.len() as u128 - 1
                    })
            };
            let moved: Vec<u128> = part.buffers.iter().map(&mut position_of).collect();
            for (slot, &view) in views
                .grow(16 * part.len())
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(part.views.iter())
            {
                let [len, _, buffer, _] = words(view);
                *slot = if len > INLINE {
                    view ^ (buffer as u128 ^ moved[buffer]) << 64
                } else {
                    view
                }
                .to_le_bytes();
            }
        }
        let joined = Views::trusted(views.freeze(), buffers);
        (joined.payload(0..joined.len()) >= joined.pinned() / 2).then_some(joined)
    }

    /// The views of `rows`, without the cost of sharing every buffer.
    pub(crate) fn slice_of_views(&self, rows: Range<usize>) -> Buffer<u128> {
        self.views.slice(rows)
    }

    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        self.views.len()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.views.is_empty()
    }

    /// The views themselves.
    #[inline]
    pub fn views(&self) -> &[u128] {
        &self.views
    }

    pub(crate) fn shared_bytes(&self) -> &Bytes {
        self.views.shared_bytes()
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.views)
    }

    /// The buffers that long values lie in. They may hold other bytes too, such as the rest of a page.
    #[inline]
    pub fn buffers(&self) -> &[Bytes] {
        &self.buffers
    }

    /// The value at `row`. Panics if that is out of range.
    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        resolve(&self.views[row], &self.buffers)
    }

    /// Every value, in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.views.iter().map(|view| resolve(view, &self.buffers))
    }

    /// The sum of the lengths of `rows`.
    pub(crate) fn payload(&self, rows: Range<usize>) -> usize {
        bits::total_length(&self.views[rows])
    }

    pub(crate) fn pinned(&self) -> usize {
        self.buffers.iter().map(Bytes::len).sum()
    }

    pub(crate) fn check_utf8(&self) -> Result<()> {
        if self.short_are_utf8() && self.long_are_utf8() {
            return Ok(());
        }
        Err(not_utf8().at_row(self.iter().position(|value| !is_utf8(value)).unwrap_or(0) as u64))
    }

    /// Around a short value, its view holds only ASCII. So many are checked as one text, without the long views.
    fn short_are_utf8(&self) -> bool {
        let mut short = [0; 64];
        self.views.chunks(short.len()).all(|views| {
            for (slot, &view) in short.iter_mut().zip(views) {
                *slot = view & u128::from(view as u32 as usize > INLINE).wrapping_sub(1);
            }
            is_utf8(bytemuck::cast_slice(&short[..views.len()]))
        })
    }

    fn long_are_utf8(&self) -> bool {
        let is_ascii = |buffer: &Bytes| buffer[bits::ascii_start(buffer)..].is_ascii();
        if self.pinned() / 2 <= self.payload(0..self.len()) && self.buffers.iter().all(is_ascii) {
            return true;
        }
        // They mostly lie end to end.
        let (mut stretch, mut valid) = ((0, 0..0), true);
        let flush = |(buffer, range): (usize, Range<usize>)| {
            range.is_empty() || is_utf8(&self.buffers[buffer][range])
        };
        for [len, prefix, buffer, offset] in self
            .views
            .iter()
            .map(|&view| words(view))
            .filter(|view| view[0] > INLINE)
        {
            if (buffer, offset) == (stretch.0, stretch.1.end) && prefix & 0xc0 != 0x80 {
                stretch.1.end += len;
            } else {
                valid &= flush(std::mem::replace(
                    &mut stretch,
                    (buffer, offset..offset + len),
                ));
            }
        }
        valid && flush(stretch)
    }
}

/// The longest value and buffer: Arrow reads a view's words as signed.
pub(crate) const LONGEST: usize = i32::MAX as usize;

#[inline]
pub(crate) fn is_utf8(bytes: &[u8]) -> bool {
    // Most text is ASCII, which is passed over twice as quickly in larger blocks.
    let rest = &bytes[bits::ascii_start(bytes)..];
    rest.is_empty() || simdutf8::basic::from_utf8(rest).is_ok()
}

pub(crate) fn not_utf8() -> Error {
    error!(
        Value,
        "the text is not valid UTF-8; it can be read as binary"
    )
}

#[inline(always)]
fn words(view: u128) -> [usize; 4] {
    let [len, prefix, buffer, offset]: [u32; 4] = bytemuck::cast(view);
    [
        len as usize,
        prefix as usize,
        buffer as usize,
        offset as usize,
    ]
}

#[inline(always)]
pub(crate) fn resolve<'a>(view: &'a u128, buffers: &'a [Bytes]) -> &'a [u8] {
    let [len, _, buffer, offset] = words(*view);
    if len <= INLINE {
        &bytemuck::bytes_of(view)[4..4 + len]
    } else {
        &buffers[buffer][offset..offset + len]
    }
}

/// The view of `value`, which lies at `offset` in `buffer` if it is long.
#[inline(always)]
pub(crate) fn view_of(value: &[u8], buffer: usize, offset: usize) -> u128 {
    let len = value.len();
    let word = |at: usize| u128::from(bytemuck::pod_read_unaligned::<u32>(&value[at..at + 4]));
    // Overlapping loads cover every length with no loop and no call to `memcpy`.
    let body = match len {
        0 => 0,
        1..4 => [0, len / 2, len - 1]
            .into_iter()
            .fold(0, |body, at| body | u128::from(value[at]) << (8 * at)),
        4..8 => word(0) | u128::from((word(len - 4) as u64) << (8 * (len - 4))),
        8..=INLINE => {
            word(0) | word(4) << 32 | u128::from(word(len - 4) as u64 >> (8 * (INLINE - len))) << 64
        }
        _ => word(0) | (buffer as u128) << 32 | (offset as u128) << 64,
    };
    len as u128 | body << 32
}

/// Makes a view from a length followed by the first 12 bytes at the value's `offset`, without a branch.
#[inline(always)]
pub(crate) fn finish_view([low, high]: [u64; 2], len: usize, buffer: usize, offset: usize) -> u128 {
    /// For each length: the stored bytes to keep, and a mask for the buffer and offset.
    static MASKS: [[u64; 4]; INLINE + 2] = {
        let mut masks = [[u64::MAX, 0, u64::MAX, 0]; INLINE + 2];
        let mut len = 0;
        while len <= INLINE {
            let keep = u128::MAX >> (8 * (INLINE - len));
            masks[len] = [keep as u64, (keep >> 64) as u64, 0, 0];
            len += 1;
        }
        masks
    };
    let masks = &MASKS[len.min(INLINE + 1)];
    bytemuck::cast([
        low & masks[0],
        high & masks[1] | (buffer as u64 | (offset as u64) << 32) & masks[2],
    ])
}

/// Fills `out` with views of the values `data[bounds[i]..bounds[i + 1]]`, where `data` is buffer number `buffer`.
pub(crate) fn views_between(data: &[u8], bounds: &[u32], buffer: usize, out: &mut [u128]) {
    for row in bits::views(data, bounds, buffer as u32, out)..out.len() {
        let (at, len) = (bounds[row] as usize, bounds[row + 1] - bounds[row]);
        let low = u64::from(bits::padded::<u32>(data, at)) << 32 | u64::from(len);
        out[row] = finish_view([low, bits::padded(data, at + 4)], len as usize, buffer, at);
    }
}

/// The views of a column that is known to hold UTF-8.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    views: &'a [u128],
    buffers: &'a [Bytes],
}

impl<'a> Text<'a> {
    /// `None` unless the column's type is text.
    #[inline]
    pub(crate) fn of(column: &'a Column) -> Option<Text<'a>> {
        match column.data() {
            Data::Views(views) if column.ty().is_text() => Some(Text {
                views: &views.views,
                buffers: &views.buffers,
            }),
            _ => None,
        }
    }

    pub(crate) fn checked(views: &'a Views) -> Result<Text<'a>> {
        views.check_utf8().map(|()| Text {
            views: &views.views,
            buffers: &views.buffers,
        })
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> &'a str {
        // SAFETY: `checked` has validated every value, and so has each maker of a column whose type is text.
        unsafe { std::str::from_utf8_unchecked(resolve(&self.views[row], self.buffers)) }
    }
}

/// [`Views`] that are still growing.
#[derive(Default)]
pub(crate) struct ViewsBuilder {
    pub views: Block,
    pub buffers: Vec<Bytes>,
    /// The buffer that copied values go to, its index in `buffers`, and its capacity.
    open: (Block, usize, usize),
}

impl ViewsBuilder {
    #[inline(always)]
    pub fn push_view(&mut self, view: u128) {
        self.views.extend(&view.to_le_bytes());
    }

    /// Appends the values that lie between `bounds` in the last buffer.
    fn push_between(&mut self, bounds: &[u32]) {
        let out = self.views.grow(16 * (bounds.len() - 1));
        let Some(data) = self
            .buffers
            .last()
            .filter(|_| bounds.first() != bounds.last())
        else {
            return out.fill(0);
        };
        views_between(
            data,
            bounds,
            self.buffers.len() - 1,
            bytemuck::cast_slice_mut(out),
        );
    }

    /// Copies `value`, which is no longer than [`LONGEST`].
    #[inline]
    pub fn push(&mut self, value: &[u8]) {
        let view = self.store(value);
        self.push_view(view);
    }

    /// Copies `value` if it is long, and returns its view without pushing it.
    #[inline]
    pub fn store(&mut self, value: &[u8]) -> u128 {
        if value.len() <= INLINE {
            return view_of(value, 0, 0);
        }
        if self.open.0.len() + value.len() > self.open.2 {
            self.open_buffer(value.len());
        }
        let offset = self.open.0.len();
        self.open.0.extend(value);
        view_of(value, self.open.1, offset)
    }

    #[cold]
    fn open_buffer(&mut self, at_least: usize) {
        let capacity = (self.open.2 * 4).clamp(960, 1 << 20).max(at_least);
        self.seal();
        self.open = (Block::with_capacity(capacity), self.buffers.len(), capacity);
        self.buffers.push(Bytes::new());
    }

    /// Drops the views after the first `len`, and the bytes that they copied to the open buffer.
    pub fn truncate(&mut self, len: usize) {
        let mut dropped = cast::<u128>(&self.views)[len..]
            .iter()
            .map(|&view| words(view));
        if let Some([.., offset]) =
            dropped.find(|&[len, _, buffer, _]| len > INLINE && buffer == self.open.1)
        {
            self.open.0.truncate(offset);
        }
        self.views.truncate(16 * len);
    }

    #[cfg(feature = "serde")]
    pub fn memory_size(&self) -> usize {
        self.views.len() + self.open.0.len() + self.buffers.iter().map(Bytes::len).sum::<usize>()
    }

    fn seal(&mut self) {
        if let (block, index, 1..) = std::mem::take(&mut self.open) {
            self.buffers[index] = block.freeze();
        }
    }

    /// Appends `rows`, sharing their buffers unless that would pin much more than they use.
    pub fn append(&mut self, from: &Views, rows: Range<usize>) {
        let views = &from.views[rows.clone()];
        if from.payload(rows) <= from.pinned() / 2 {
            return views
                .iter()
                .for_each(|view| self.push(resolve(view, &from.buffers)));
        }
        let shift = (self.buffers.len() as u128) << 64;
        self.buffers.extend_from_slice(&from.buffers);
        for (slot, &view) in self
            .views
            .grow(16 * views.len())
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(views)
        {
            *slot = (view
                + if view as u32 as usize > INLINE {
                    shift
                } else {
                    0
                })
            .to_le_bytes();
        }
    }

    pub fn finish(mut self) -> Views {
        self.seal();
        Views::trusted(self.views.freeze(), self.buffers)
    }
}
