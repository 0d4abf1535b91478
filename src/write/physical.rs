//! Gathers a page's values, without its nulls, in the form that the file stores.

use bytes::Bytes;

use super::strand::{Piece, Strand};
use crate::buffer::{Block, cast};
use crate::column::views::{ViewsBuilder, resolve};
use crate::{Bitmap, BitmapBuilder, Buffer, Column, Data, Layout, Leaf, Physical, Type, bits};

/// The values of one page.
pub(super) enum Values<'a> {
    Bits(Bitmap),
    /// Values of this width, end to end and aligned.
    Fixed(usize, Bytes),
    /// Runs of views, each with the buffers that it points into.
    Views(Vec<(Buffer<u128>, &'a [Bytes])>),
}

impl<'a> Values<'a> {
    pub fn of(pieces: &'a [Piece], leaf: &Leaf) -> Values<'a> {
        let (mut booleans, mut fixed, mut views) =
            (BitmapBuilder::default(), Block::default(), Vec::new());
        let width = if let Layout::Fixed(width) = leaf.ty.layout() {
            width
        } else {
            0
        };
        for Piece { strand, rows } in pieces {
            if let Some((codes, _)) = strand.codes(rows.clone()) {
                let codes = codes.values::<u32>().unwrap_or_default();
                let gather = |entries: &[u8], width: usize, out: &mut Block| {
                    if !codes.is_empty() {
                        bits::gather(entries, width, codes, out.grow(width * codes.len()))
                            .expect("the codes were checked");
                    }
                };
                match &strand.data {
                    Data::Fixed(entries) => gather(entries, width, &mut fixed),
                    Data::Views(entries) => {
                        let mut dense = Block::default();
                        gather(entries.as_bytes(), 16, &mut dense);
                        views.push((Buffer::from_bytes(dense.freeze()), entries.buffers()));
                    }
                    _ => {}
                }
                continue;
            }
            let slots = strand.slots(rows.clone());
            let mask = strand
                .validity
                .as_ref()
                .map(|validity| validity.slice(slots.clone()));
            match (
                &strand.data,
                mask.filter(|mask| mask.count_ones() < mask.len()),
            ) {
                (Data::Bits(values), None) => booleans.push_packed(values.as_bytes(), slots),
                (Data::Bits(values), Some(mask)) => {
                    bits::select_bits(values.slice(slots).words(), mask.words(), &mut booleans)
                }
                (Data::Fixed(bytes), None) if pieces.len() == 1 => {
                    return stored(
                        bytes.slice(slots.start * width..slots.end * width),
                        width,
                        leaf,
                    );
                }
                (Data::Fixed(bytes), None) => {
                    fixed.extend(&bytes[slots.start * width..slots.end * width])
                }
                (Data::Fixed(bytes), Some(mask)) => {
                    let bytes = &bytes[slots.start * width..slots.end * width];
                    bits::select(
                        bytes,
                        width,
                        mask.words(),
                        fixed.grow(mask.count_ones() * width),
                    );
                }
                (Data::Views(values), None) => {
                    views.push((values.slice_of_views(slots), values.buffers()))
                }
                (Data::Views(values), Some(mask)) => {
                    let mut dense = Block::default();
                    let bytes = &values.as_bytes()[16 * slots.start..16 * slots.end];
                    bits::select(bytes, 16, mask.words(), dense.grow(16 * mask.count_ones()));
                    views.push((Buffer::from_bytes(dense.freeze()), values.buffers()));
                }
                _ => {}
            }
        }
        match leaf.physical {
            Physical::Boolean => Values::Bits(booleans.finish()),
            Physical::ByteArray => Values::Views(views),
            _ => stored(fixed.freeze(), width, leaf),
        }
    }

    /// The entries of a strand that keeps a dictionary.
    pub fn entries(strand: &'a Strand, leaf: &Leaf) -> Values<'a> {
        match (&strand.data, leaf.ty.layout()) {
            (Data::Fixed(bytes), Layout::Fixed(width)) => stored(bytes.clone(), width, leaf),
            (Data::Views(views), _) => Values::Views(vec![(
                views.slice_of_views(0..views.len()),
                views.buffers(),
            )]),
            _ => unreachable!("no other layout keeps a dictionary"),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Values::Bits(bits) => bits.len(),
            Values::Fixed(width, bytes) => bytes.len() / width,
            Values::Views(runs) => runs.iter().map(|(views, _)| views.len()).sum(),
        }
    }

    /// Calls `visit` with the bytes of each value. Booleans have none.
    pub fn for_each<'b>(&'b self, mut visit: impl FnMut(&'b [u8])) {
        match self {
            Values::Bits(_) => {}
            Values::Fixed(width, bytes) => bytes.chunks_exact(*width).for_each(visit),
            Values::Views(runs) => {
                runs.iter().for_each(|(views, buffers)| {
                    views.iter().for_each(|view| visit(resolve(view, buffers)))
                });
            }
        }
    }
}

/// Turns values of `width` bytes in memory into those of the leaf's physical type.
fn stored(bytes: Bytes, width: usize, leaf: &Leaf) -> Values<'static> {
    fn widen<T: bytemuck::Pod + Into<i32>>(bytes: &[u8], out: &mut [u8]) {
        let pairs = cast::<T>(bytes).iter().zip(out.as_chunks_mut().0);
        pairs.for_each(|(&value, slot)| *slot = value.into().to_le_bytes());
    }
    let to = leaf.physical.width().unwrap_or(1);
    let big_endian = matches!(
        (&leaf.ty, leaf.physical),
        (Type::Decimal { .. }, Physical::FixedLenByteArray(_))
    );
    if bytes.is_empty() || (to == width && !big_endian) {
        return Values::Fixed(to, bytes);
    }
    let mut block = Block::default();
    let len = bytes.len() / width * to;
    if big_endian && width == 16 && to <= 16 {
        // Each value is stored as a whole word, of which the next overwrites the rest.
        let out = block.spare(len + 16);
        for (index, value) in bytes
            .as_chunks()
            .0
            .iter()
            .map(|&value| i128::from_le_bytes(value))
            .enumerate()
        {
            out[index * to..][..16].copy_from_slice(&(value << (128 - 8 * to)).to_be_bytes());
        }
        block.grow(len);
        return Values::Fixed(to, block.freeze());
    }
    let out = block.grow(len);
    match leaf.ty {
        Type::Int8 => widen::<i8>(&bytes, out),
        Type::Int16 => widen::<i16>(&bytes, out),
        Type::UInt8 => widen::<u8>(&bytes, out),
        Type::UInt16 => widen::<u16>(&bytes, out),
        _ => {
            for (value, slot) in bytes.chunks_exact(width).zip(out.chunks_exact_mut(to)) {
                let (low, high) = slot.split_at_mut(to.min(width));
                low.copy_from_slice(&value[..low.len()]);
                high.fill(sign_of(value));
                if big_endian {
                    slot.reverse();
                }
            }
        }
    }
    Values::Fixed(to, block.freeze())
}

/// The byte that extends a little-endian integer.
fn sign_of(value: &[u8]) -> u8 {
    (value[value.len() - 1] as i8 >> 7) as u8
}

#[inline]
fn fits(value: &[u8], len: usize) -> bool {
    if let Ok(value) = value.try_into().map(i128::from_le_bytes) {
        return matches!(value >> (8 * len - 1), 0 | -1);
    }
    let (kept, dropped) = value.split_at(len);
    dropped.iter().all(|&byte| byte == sign_of(kept))
}

/// Whether [`admit`] can refuse a value for this leaf.
pub(super) fn narrows(leaf: &Leaf) -> bool {
    matches!((leaf.ty.layout(), leaf.physical.width()), (Layout::Fixed(width), Some(len)) if len < width)
}

/// The buffers to write for `column`, or the first slot whose decimal is too large for the leaf.
pub(super) fn admit(column: &Column, leaf: &Leaf) -> Result<Data, usize> {
    let (Type::Decimal { .. }, Layout::Fixed(width), Data::Fixed(bytes)) =
        (&leaf.ty, leaf.ty.layout(), column.data())
    else {
        return Ok(column.data().clone());
    };
    let mut values = bytes.chunks_exact(width);
    if let Some(len) = leaf.physical.width() {
        let too_large = if narrows(leaf) {
            values.position(|value| !fits(value, len))
        } else {
            None
        };
        return too_large.map_or_else(|| Ok(column.data().clone()), Err);
    }
    // Only another writer's file, being appended to, has decimals of any length.
    let (mut views, mut reversed) = (ViewsBuilder::default(), Vec::new());
    for value in values {
        let len = (1..width)
            .rev()
            .take_while(|&len| fits(&value[..=len], len))
            .last()
            .unwrap_or(width);
        reversed.clear();
        reversed.extend(value[..len].iter().rev());
        views.push(&reversed);
    }
    Ok(Data::Views(views.finish()))
}
