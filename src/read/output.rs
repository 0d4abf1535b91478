//! The buffers of a piece while it is being decoded.

use std::mem::take;

use bytes::Bytes;

use super::projection::Shape;
use super::stripe::Piece;
use crate::buffer::Block;
use crate::column::DictionaryBuilder;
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
        let mut validity = Some(take(&mut self.validity)).filter(|bits| !bits.is_empty())?;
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
    pub dictionary: Option<Box<Column>>,
    /// For a dictionary column whose pages hold values: the entries that its dictionary starts with.
    pub first_entries: Option<Box<Column>>,
    /// The slots that the leaf is expected to get.
    pub expected: usize,
}

impl Output {
    #[inline]
    pub fn new(shape: &Shape, expected: usize) -> Output {
        let bits = if shape.ty.layout() == Layout::Bits {
            BitmapBuilder::with_capacity(expected)
        } else {
            Default::default()
        };
        let mut layers = Vec::new();
        if !shape.layers.is_empty() {
            layers.resize_with(shape.layers.len(), Slots::default);
        }
        Output {
            layers,
            bits,
            expected,
            ..Output::default()
        }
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

    /// Whether the leaf has a slot that is not null.
    pub fn has_values(&self) -> bool {
        let validity = &self.leaf.validity;
        self.leaf.len > validity.len() || validity.words().iter().any(|&word| word != 0)
    }

    /// Replaces the indices so far with their values, so that other values can follow.
    #[cold]
    pub fn expand_indices(&mut self) {
        let Some(dictionary) = self.dictionary.take() else {
            return;
        };
        let validity = self.leaf.take_validity();
        if let Some(validity) = &validity {
            self.leaf
                .validity
                .push_words(validity.words(), validity.len());
        }
        let indices = Data::Fixed(take(&mut self.leaf.data).freeze());
        let indices = Column::trusted(Type::UInt32, self.leaf.len, validity, indices);
        // The views point into buffer 0, which is kept for the dictionary.
        match Column::with_codes(indices, *dictionary).data() {
            Data::Views(views) => self.leaf.data.extend(views.as_bytes()),
            Data::Fixed(bytes) => self.leaf.data.extend(bytes),
            _ => unreachable!("no other layout is read as indices"),
        }
    }

    /// The memory that the piece holds on to so far.
    #[inline]
    pub fn memory(&self) -> usize {
        let layers: usize = self
            .layers
            .iter()
            .map(|layer| layer.data.len() + layer.len / 8)
            .sum();
        layers
            + self.leaf.data.len()
            + self.leaf.len / 4
            + self.pinned.payload.max(self.pinned.extra)
    }

    /// Takes the piece. If it is `sparse`, its text is copied out of the pages.
    #[inline]
    pub fn finish(&mut self, shape: &Shape, sparse: bool) -> Piece {
        let (memory, len) = (self.memory(), self.leaf.len);
        let (ty, validity) = (
            if self.dictionary.is_some() {
                Type::UInt32
            } else {
                shape.ty.clone()
            },
            self.leaf.take_validity(),
        );
        let values = self
            .shared
            .take()
            .unwrap_or_else(|| take(&mut self.leaf.data).freeze());
        let size_bound = values.len().max(len)
            + self
                .pinned
                .payload
                .saturating_add(self.dictionary_payload)
                .min(usize::MAX / 2);
        let data = match ty.layout() {
            Layout::Bits => Data::Bits(take(&mut self.bits).finish()),
            Layout::Fixed(_) => Data::Fixed(values),
            Layout::Views => Data::Views(Views::trusted(values, take(&mut self.pinned.buffers))),
            _ => Data::Null,
        };
        let compact = sparse && matches!(data, Data::Views(_));
        let column = Column::trusted(ty, len, validity, data);
        let mut piece = Piece {
            column,
            dictionary: self.dictionary.take(),
            size_bound,
            memory,
            taken: 0,
        };
        if compact {
            piece.column = piece.column.compact();
        }
        if shape.dictionary_is_ordered.is_some() {
            piece = self.as_dictionary(piece, &shape.ty);
        }
        if shape.layers.is_empty() {
            piece
        } else {
            self.wrap(piece, shape)
        }
    }

    /// Makes a dictionary column of a piece that holds indices or values.
    fn as_dictionary(&mut self, mut piece: Piece, ty: &Type) -> Piece {
        piece.column = match piece.dictionary.take() {
            Some(entries) => Column::with_codes(piece.column, *entries),
            None => {
                let mut all = DictionaryBuilder::new(ty);
                self.first_entries
                    .iter()
                    .for_each(|entries| drop(all.add_values(entries)));
                all.encode(&piece.column)
            }
        };
        if let Layout::Fixed(width) = ty.layout() {
            piece.size_bound = piece.column.len().saturating_mul(width).min(usize::MAX / 2);
        }
        piece
    }

    /// Puts the lists and structs around a piece's leaf.
    fn wrap(&mut self, mut piece: Piece, shape: &Shape) -> Piece {
        for (layer, mut slots) in shape.layers.iter().zip(take(&mut self.layers)).rev() {
            let validity = slots.take_validity();
            piece.size_bound += slots.data.len();
            let data = if layer.is_list() {
                slots
                    .data
                    .extend(&(piece.column.len() as i64).to_le_bytes());
                Data::List {
                    offsets: Buffer::from_bytes(slots.data.freeze()),
                    items: Box::new(piece.column),
                }
            } else {
                Data::Struct(vec![piece.column])
            };
            piece.column = Column::trusted(layer.ty.clone(), slots.len, validity, data);
        }
        piece
    }
}
