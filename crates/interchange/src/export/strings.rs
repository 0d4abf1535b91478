//! Copies text and binary out of the pages that their views point into.

use std::hint::select_unpredictable;

use lath::{Buffer, Bytes, Column, Native, Result, Views};

use super::numbers::check_narrow;

/// The longest value that lies inside its view.
const INLINE: usize = 12;
/// Values up to this long are copied with one move of this size, which the next value partly overwrites.
const STRIDE: usize = 32;

/// The offsets, of `width` bytes each, and the values end to end.
pub(super) fn with_offsets(column: &Column, views: &Views, width: usize) -> Result<[Bytes; 2]> {
    let total = column.byte_size(0..views.len()) - 4 * views.len();
    if width == 8 {
        return pack(views, total, |end| end as i64);
    }
    check_narrow(total, "bytes")?;
    pack(views, total, |end| end as i32)
}

fn pack<O: Native>(views: &Views, total: usize, offset: impl Fn(usize) -> O) -> Result<[Bytes; 2]> {
    let mut values = Buffer::default();
    let offsets = Buffer::build(views.len() + 1, |offsets| {
        offsets[0] = offset(0);
        values = Buffer::build(total + STRIDE, |out| {
            if is_short(views, total) {
                copy_short(views.views(), out, &mut offsets[1..], offset);
            } else {
                copy_any(views, out, &mut offsets[1..], offset);
            }
            out[total..].fill(0);
            Ok(())
        })?;
        Ok(())
    })?;
    Ok([offsets.into_bytes(), values.into_bytes().slice(..total)])
}

/// Whether every value lies inside its view. Short values from a dictionary still keep its buffer.
fn is_short(views: &Views, total: usize) -> bool {
    let none_long = |views: &[u128]| {
        views.iter().fold(0, |over, &view| {
            over | INLINE.wrapping_sub(view as u32 as usize)
        }) < 16
    };
    views.buffers().is_empty()
        || total <= INLINE * views.len() && views.views().chunks(256).all(none_long)
}

#[inline(never)]
fn copy_short<O>(views: &[u128], out: &mut [u8], ends: &mut [O], offset: impl Fn(usize) -> O) {
    let mut at = 0;
    for (view, end) in views.iter().zip(ends) {
        out[at..at + INLINE].copy_from_slice(&bytemuck::bytes_of(view)[4..]);
        at += *view as u32 as usize;
        *end = offset(at);
    }
}

#[inline(never)]
fn copy_any<O>(views: &Views, out: &mut [u8], ends: &mut [O], offset: impl Fn(usize) -> O) {
    // With the views themselves as one more buffer, a mix of short and long values costs no mispredicted branch.
    let buffers = views.buffers().iter().map(|buffer| &buffer[..]);
    let sources: Vec<&[u8]> = buffers
        .chain([bytemuck::cast_slice(views.views())])
        .collect();
    let mut at = 0;
    for (row, (&view, end)) in views.views().iter().zip(ends).enumerate() {
        let [len, _, buffer, start] = bytemuck::cast::<_, [u32; 4]>(view).map(|word| word as usize);
        let buffer = select_unpredictable(len > INLINE, buffer, sources.len() - 1);
        let source = &sources[buffer][select_unpredictable(len > INLINE, start, 16 * row + 4)..];
        match source.first_chunk::<STRIDE>() {
            Some(chunk) if len <= STRIDE => out[at..at + STRIDE].copy_from_slice(chunk),
            _ => out[at..at + len].copy_from_slice(&source[..len]),
        }
        at += len;
        *end = offset(at);
    }
}

/// The views, their buffers and the sizes of those. Unless `share` is set, the buffers hold only the column's values.
pub(super) fn as_views(column: &Column, views: &Views, share: bool) -> Result<Vec<Bytes>> {
    let views = if share || views.buffers().is_empty() {
        views.clone()
    } else {
        let [offsets, values] = with_offsets(column, views, 8)?;
        Views::from_offsets(
            Buffer::<i64>::from_bytes(offsets)
                .iter()
                .map(|&offset| offset as usize),
            &values,
        )?
    };
    Ok(view_buffers(&views))
}

pub(super) fn view_buffers(views: &Views) -> Vec<Bytes> {
    struct Owner(Views);
    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            bytemuck::cast_slice(self.0.views())
        }
    }
    let sizes: Vec<i64> = views
        .buffers()
        .iter()
        .map(|buffer| buffer.len() as i64)
        .collect();
    let buffers = views
        .buffers()
        .iter()
        .cloned()
        .chain([Buffer::from(sizes).into_bytes()]);
    [Bytes::from_owner(Owner(views.clone()))]
        .into_iter()
        .chain(buffers)
        .collect()
}
