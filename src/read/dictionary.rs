//! A chunk's dictionary, converted and checked once, and the look-up of indices in it.

use bytes::Bytes;

use super::Reader;
use super::values::Step;
use crate::buffer::Block;
use crate::column::alignment;
use crate::encoding::convert::Conversion;
use crate::encoding::decoder::{Decoder, Pinned};
use crate::encoding::hybrid::Hybrid;
use crate::encoding::plain::Viewed;
use crate::page::Page;
use crate::{Column, Data, Encoding, Error, Layout, Physical, Result, Type, Views, bits};

pub(super) struct Dictionary {
    /// The entries as a column holds them, each `width` bytes. Views refer to `page` as buffer 0.
    pub table: Bytes,
    width: usize,
    pub page: Bytes,
    /// The length of the longest view.
    pub longest: usize,
}

impl Dictionary {
    pub fn decode(
        page: Page,
        physical: Physical,
        ty: &Type,
        conversion: Conversion,
        file: &Reader,
    ) -> Result<Dictionary> {
        let Page {
            count,
            encoding,
            values,
            ..
        } = page;
        let plain = matches!(encoding, Encoding::Plain | Encoding::PlainDictionary);
        ensure!(
            plain,
            Unsupported,
            "the encoding {encoding} is not supported for a dictionary"
        );
        let Conversion { from, to, .. } = conversion;
        let least_bits = physical
            .width()
            .map_or(if from == 1 { 1 } else { 32 }, |width| 8 * width as u64);
        let size = values.len();
        ensure!(
            count as u64 <= 8 * size as u64 / least_bits,
            Corrupt,
            "a dictionary of {size} bytes cannot hold {count} entries"
        );
        file.check_decoded(
            "the dictionary's size in memory",
            count as u64 * from.max(to) as u64,
        )?;

        let (mut table, mut pinned) = (Block::default(), Pinned::default());
        let mut entries = match physical {
            Physical::Boolean => {
                bits::unpack8(&values, 1, table.grow(count));
                table.freeze()
            }
            Physical::ByteArray if count > 0 => {
                let mut decoder = match Viewed::new(&values, count, ty.is_text()) {
                    Some(viewed) => Decoder::Viewed(Box::new(viewed)),
                    None => Decoder::new(Encoding::Plain, physical, values.clone(), count, None)?,
                };
                decoder.read(
                    physical,
                    ty.is_text(),
                    &mut pinned,
                    table.grow(count * from),
                )?;
                table.freeze()
            }
            _ => values.slice(..count * from),
        };
        if !conversion.is_identity() {
            let mut converted = Block::default();
            conversion.apply(&entries, &pinned.buffers, converted.grow(count * to))?;
            entries = converted.freeze();
        }
        let views: &[u128] = if ty.layout() == Layout::Views {
            crate::buffer::cast(&entries)
        } else {
            &[]
        };
        let longest = views
            .iter()
            .fold(0, |longest, &view| longest.max(view as u32)) as usize;
        let page = if longest > crate::column::views::INLINE {
            values
        } else {
            Bytes::new()
        };
        Ok(Dictionary {
            table: entries,
            width: to,
            page,
            longest,
        })
    }

    /// The entries, as a column that shares their memory where it can.
    pub fn column(&mut self, ty: &Type) -> Column {
        self.table = crate::buffer::aligned(std::mem::take(&mut self.table), alignment(ty));
        let data = match ty.layout() {
            Layout::Views => {
                Data::Views(Views::trusted(self.table.clone(), vec![self.page.clone()]))
            }
            Layout::Bits => Data::Bits(self.table.iter().map(|&entry| entry != 0).collect()),
            Layout::Fixed(_) => Data::Fixed(self.table.clone()),
            _ => Data::Null,
        };
        Column::trusted(ty.clone(), self.table.len() / self.width, None, data)
    }

    #[cold]
    pub fn past_the_end(&self, index: u32) -> Error {
        error!(
            Corrupt,
            "dictionary index {index} is past its {} entries",
            self.table.len() / self.width
        )
    }

    /// Fills `out` with the entries that the step's kept indices name, or with those indices once checked.
    pub fn look_up(
        &self,
        runs: &mut Hybrid,
        step: &Step<'_>,
        as_indices: bool,
        scratch: (&mut Block, &mut Block),
        mut out: &mut [u8],
    ) -> Result<()> {
        let (table, width, past_the_end) = (&self.table[..], self.width, |index| {
            self.past_the_end(index)
        });
        let indices: &mut [u32] =
            bytemuck::cast_slice_mut(scratch.0.spare(4 * (step.count + bits::BLOCK)));
        if step.keep.is_some() || as_indices {
            let indices = kept_indices(runs, step, indices, scratch.1)?;
            if !as_indices {
                return bits::gather(table, width, indices, out).map_err(past_the_end);
            }
            out.copy_from_slice(bytemuck::cast_slice(indices));
            return bits::check_indices(indices, table.len() / width).map_err(past_the_end);
        }
        let mut left = step.count;
        while left > 0 {
            let count = match runs.peek_repeat()? {
                Some((index, repeats)) if repeats >= left.min(32) => {
                    let (entry, count) = (
                        table.chunks_exact(width).nth(index as usize),
                        repeats.min(left),
                    );
                    bits::fill(
                        entry.ok_or_else(|| past_the_end(index))?,
                        &mut out[..count * width],
                    );
                    runs.skip(count).map(|()| count)?
                }
                _ => {
                    let count = runs.read_u32(left, indices, true)?;
                    bits::gather(table, width, &indices[..count], out)
                        .map(|()| count)
                        .map_err(past_the_end)?
                }
            };
            (out, left) = (&mut out[count * width..], left - count);
        }
        Ok(())
    }
}

/// Decodes the step's kept indices, into `all` or `selected`.
fn kept_indices<'a>(
    runs: &mut Hybrid,
    step: &Step<'_>,
    all: &'a mut [u32],
    selected: &'a mut Block,
) -> Result<&'a [u32]> {
    let Some(keep) = step.keep else {
        return runs
            .read_u32(step.count, all, false)
            .map(|count| &all[..count]);
    };
    let kept = bits::count_ones(keep);
    // One index by itself costs about as much as 32 that are unpacked by vectors.
    if kept < step.count / 32 {
        return runs
            .pick_u32(step.count, keep, &mut all[..kept])
            .map(|()| &all[..kept]);
    }
    runs.read_u32(step.count, all, false)?;
    let selected = selected.spare(4 * step.count + bits::SLACK);
    bits::select(bytemuck::cast_slice(&all[..step.count]), 4, keep, selected);
    Ok(&bytemuck::cast_slice(selected)[..kept])
}
