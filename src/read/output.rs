//! The buffers of a piece while it is being decoded.

use bytes::Bytes;

use super::projection::Shape;
use super::stripe::Piece;
use crate::buffer::Block;
use crate::encoding::decoder::Pinned;
use crate::{Bitmap, BitmapBuilder, Buffer, Column, Data, Layout, Type, Views};

/// The slots of a leaf or of one layer around it.
#[derive(Default)]
pub(super) struct Slots {
    pub len: usize,
    /// Covers the slots up to the last step that had a null, so a column without nulls never touches it.
    validity: BitmapBuilder,
    /// A leaf's values, or the offset at which each list starts.
    pub data: Block,
    /// The items in the lists so far.
    pub items: u64,
}

impl Slots {
    /// Adds `count` slots, of which those in `valid`, or else all, are not null.
    #[inline]
    pub fn add(&mut self, count: usize, valid: Option<&[u64]>) {
        if let Some(valid) = valid {
            self.validity.push_run(true, self.len - self.validity.len());
            self.validity.push_words(valid, count);
        }
        self.len += count;
    }

    fn take_validity(&mut self) -> Option<Bitmap> {
        let mut validity = Some(std::mem::take(&mut self.validity)).filter(|bits| !bits.is_empty())?;
        validity.push_run(true, self.len - validity.len());
        Some(validity.finish())
    }
}

#[derive(Default)]
pub(super) struct Output {
    pub layers: Vec<Slots>,
    pub leaf: Slots,
    /// The values of a boolean leaf.
    pub bits: BitmapBuilder,
    /// All of the leaf's values, when they can stay in their page.
    pub shared: Option<Bytes>,
    pub pinned: Pinned,
    /// No less than the bytes of the values that came from the dictionary.
    pub dictionary_payload: usize,
    /// The dictionary, if the piece is to hold its indices and not their values.
    pub dictionary: Option<Column>,
    /// The slots that the leaf is expected to get.
    pub expected: usize,
}

impl Output {
    pub fn new(shape: &Shape, expected: usize) -> Output {
        let mut output = Output { expected, ..Output::default() };
        if shape.ty == Type::Bool {
            output.bits = BitmapBuilder::with_capacity(expected);
        }
        output.layers.resize_with(shape.layers.len(), Slots::default);
        output
    }

    /// Adds slots to the leaf. Its validity is sized once: growing it takes a lock that other threads' frees want too.
    #[inline]
    pub fn add(&mut self, count: usize, valid: Option<&[u64]>) {
        if valid.is_some() && self.leaf.validity.is_empty() {
            self.leaf.validity = BitmapBuilder::with_capacity(self.expected);
        }
        self.leaf.add(count, valid);
    }

    /// Room for `count` more values of `width` bytes.
    #[inline]
    pub fn grow(&mut self, count: usize, width: usize) -> (&mut [u8], &mut Pinned) {
        if self.leaf.data.is_empty() {
            self.leaf.data.spare(self.expected.max(count) * width);
        }
        (self.leaf.data.grow(count * width), &mut self.pinned)
    }

    /// The memory that the piece holds on to so far.
    #[inline]
    pub fn memory(&self) -> usize {
        let layers: usize = self.layers.iter().map(|layer| layer.data.len() + layer.len / 8).sum();
        layers + self.leaf.data.len() + self.leaf.len / 4 + self.pinned.payload.max(self.pinned.extra)
    }

    pub fn finish(mut self, shape: &Shape) -> Piece {
        let (memory, len) = (self.memory(), self.leaf.len);
        let (ty, validity) =
            (if self.dictionary.is_some() { Type::UInt32 } else { shape.ty.clone() }, self.leaf.take_validity());
        let values = self.shared.unwrap_or_else(|| self.leaf.data.freeze());
        let mut size_bound =
            values.len().max(len) + self.pinned.payload.saturating_add(self.dictionary_payload).min(usize::MAX / 2);
        let data = match ty.layout() {
            Layout::Bits => Data::Bits(self.bits.finish()),
            Layout::Fixed(_) => Data::Fixed(values),
            Layout::Views => Data::Views(Views::trusted(values, self.pinned.buffers)),
            _ => Data::Null,
        };
        let mut column = Column::trusted(ty, len, validity, data);
        for (layer, mut slots) in shape.layers.iter().zip(self.layers).rev() {
            let validity = slots.take_validity();
            size_bound += slots.data.len();
            let data = if layer.is_list() {
                slots.data.extend(&(column.len() as i64).to_le_bytes());
                Data::List { offsets: Buffer::from_bytes(slots.data.freeze()), items: Box::new(column) }
            } else {
                Data::Struct(vec![column])
            };
            column = Column::trusted(layer.ty.clone(), slots.len, validity, data);
        }
        Piece { column, dictionary: self.dictionary, size_bound, memory, taken: 0 }
    }
}
