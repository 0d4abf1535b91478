//! Moves the values of a step from their page to their slots: decode, select, convert or look up, and spread.

use bytes::Bytes;

use super::dictionary::Dictionary;
use super::levels::Mask;
use super::output::Output;
use super::pages::Pages;
use crate::buffer::Block;
use crate::column::alignment;
use crate::encoding::STEP;
use crate::encoding::convert::Conversion;
use crate::encoding::decoder::{Decoder, Pinned};
use crate::encoding::plain::Viewed;
use crate::{BitmapBuilder, Column, Encoding, Layout, Leaf, Physical, Result, Type, bits};

/// Memory for one step, which the leaves of a lane share.
#[derive(Default)]
pub(super) struct Scratch {
    decoded: Block,
    selected: Block,
    dense: Block,
    bits: BitmapBuilder,
}

/// What to do with the next values of a page.
pub(super) struct Step<'a> {
    /// How many values to take from the page.
    pub count: usize,
    /// Which of them to keep, unless all.
    pub keep: Option<&'a [u64]>,
    /// How many slots they go to.
    pub slots: usize,
    /// Which of the slots get one, unless all.
    pub valid: Option<&'a [u64]>,
}

pub(super) struct Values {
    physical: Physical,
    pub conversion: Conversion,
    ty: Type,
    /// The current page, until its first value is needed: a page of nulls may hold nothing that a decoder accepts.
    waiting: Option<(Encoding, Bytes, usize)>,
    decoder: Option<Decoder>,
    pub encoding: Encoding,
    dictionary: Option<Dictionary>,
    /// Whether the dictionary has been let go before.
    released: bool,
    /// The bytes of the current page and of the dictionary.
    held: (usize, usize),
}

impl Values {
    /// Values of `leaf` that are read as `ty`.
    #[inline]
    pub fn new(leaf: &Leaf, ty: &Type) -> Values {
        Values {
            physical: leaf.physical,
            conversion: Conversion::of(leaf),
            ty: ty.clone(),
            waiting: None,
            decoder: None,
            encoding: Encoding::Plain,
            dictionary: None,
            released: false,
            held: (0, 0),
        }
    }

    /// Lets go of the current page, but for the last value of a page of prefixes.
    pub fn finish_page(&mut self) {
        if !matches!(self.decoder, Some(Decoder::DeltaPrefix(_))) {
            self.decoder = None;
        }
        (self.waiting, self.held.0) = (None, 0);
    }

    #[inline]
    pub fn start_page(
        &mut self,
        encoding: Encoding,
        data: Bytes,
        count: usize,
        viewed: Option<Box<Viewed>>,
    ) {
        (self.encoding, self.held.0) = (encoding, data.len());
        // A writer that gives up on a full dictionary hardly ever returns to it. If one does, it is loaded once more.
        if !encoding.is_dictionary() && !self.released && self.dictionary.is_some() {
            (self.dictionary, self.released, self.held.1) = (None, true, 0);
        }
        match viewed {
            Some(viewed) => self.decoder = Some(Decoder::Viewed(viewed)),
            None => self.waiting = Some((encoding, data, count)),
        }
    }

    /// Lets go of the current page, whose remaining values will not be read.
    pub fn leave_page(&mut self) {
        (self.waiting, self.decoder) = (None, None);
    }

    pub fn held(&self) -> usize {
        self.held.0 + self.held.1
    }

    fn decoder(&mut self) -> Result<&mut Decoder> {
        if let Some((encoding, data, count)) = self.waiting.take() {
            self.decoder = Some(Decoder::new(
                encoding,
                self.physical,
                data,
                count,
                self.decoder.take(),
            )?);
        }
        self.decoder
            .as_mut()
            .ok_or_else(|| error!(Corrupt, "the page has no values"))
    }

    /// The most levels that the next step may have, so that it adds about `budget` bytes at most.
    pub fn affordable(&mut self, budget: usize) -> Result<usize> {
        let most =
            (budget.max(1 << 16) / self.conversion.from.max(self.conversion.to)).clamp(1, STEP);
        // A page of nulls may be empty, and has no prefixes to expand.
        if self.encoding != Encoding::DeltaByteArray || self.held.0 == 0 {
            return Ok(most);
        }
        match self.decoder()? {
            Decoder::DeltaPrefix(delta) => delta.affordable(most, budget.max(1 << 16)),
            _ => Ok(most),
        }
    }

    pub fn skip(&mut self, count: usize, scratch: &mut Scratch) -> Result<()> {
        let physical = self.physical;
        if count == 0 || self.ty == Type::Null {
            Ok(())
        } else {
            self.decoder()?.skip(physical, count, &mut scratch.decoded)
        }
    }

    /// The next `count` values where they lie in the page, if a column can use them as they are.
    pub fn share(&mut self, count: usize) -> Result<Option<Bytes>> {
        let usable = self.encoding == Encoding::Plain && self.conversion.is_identity();
        let (true, Layout::Fixed(width), align) = (usable, self.ty.layout(), alignment(&self.ty))
        else {
            return Ok(None);
        };
        let Decoder::Plain(plain) = self.decoder()? else {
            return Ok(None);
        };
        // A few values would pin a whole page, and save nothing.
        let (start, len) = (plain.at, count.saturating_mul(width));
        if len < 4096 || !plain.data[start..].as_ptr().addr().is_multiple_of(align) {
            return Ok(None);
        }
        plain.take(len)?;
        Ok(Some(plain.data.slice(start..start + len)))
    }

    /// The dictionary, if the current page refers to it and a column can share its memory.
    pub fn dictionary_column(&mut self, pages: &mut Pages) -> Result<Option<Column>> {
        let has_values = self
            .waiting
            .as_ref()
            .is_none_or(|(_, data, _)| data.len() > 1);
        if !self.encoding.is_dictionary()
            || !matches!(self.ty.layout(), Layout::Views | Layout::Fixed(_))
            || !has_values && self.dictionary.is_none()
        {
            return Ok(None);
        }
        self.load_dictionary(pages)?;
        Ok(self
            .dictionary
            .as_mut()
            .map(|dictionary| dictionary.column(&self.ty)))
    }

    /// The entries of the chunk's dictionary, from `pages` that are used for nothing else.
    pub fn entries(&self, pages: &mut Pages) -> Result<Column> {
        pages.seek_nowhere();
        let page = pages.dictionary()?.ok_or_else(no_dictionary)?.0;
        Ok(
            Dictionary::decode(page, self.physical, &self.ty, self.conversion, pages.file())?
                .column(&self.ty),
        )
    }

    /// Keeps the dictionary for the whole chunk, whatever its pages are.
    pub fn keep_dictionary(&mut self) {
        self.released = true;
    }

    /// The entries of the chunk's dictionary, if it has one.
    pub fn any_entries(&mut self, pages: &mut Pages) -> Result<Option<Column>> {
        self.load_any_dictionary(pages)?;
        Ok(self
            .dictionary
            .as_mut()
            .map(|dictionary| dictionary.column(&self.ty)))
    }

    fn load_dictionary(&mut self, pages: &mut Pages) -> Result<()> {
        self.load_any_dictionary(pages)?;
        self.dictionary.as_ref().map(drop).ok_or_else(no_dictionary)
    }

    fn load_any_dictionary(&mut self, pages: &mut Pages) -> Result<()> {
        if self.dictionary.is_none()
            && let Some((page, place)) = pages.dictionary()?
        {
            let dictionary =
                Dictionary::decode(page, self.physical, &self.ty, self.conversion, pages.file())
                    .map_err(|error| place.blame(error))?;
            self.held.1 = dictionary.table.len() + dictionary.page.len();
            self.dictionary = Some(dictionary);
        }
        Ok(())
    }

    pub fn read(
        &mut self,
        step: &Step<'_>,
        pages: &mut Pages,
        scratch: &mut Scratch,
        out: &mut Output,
    ) -> Result<()> {
        // A list can run on into a page that does without the dictionary.
        if out.dictionary.is_some() && !self.encoding.is_dictionary() {
            out.expand_indices();
        }
        out.add(step.slots, step.valid);
        let kept = step.keep.map_or(step.count, bits::count_ones);
        let layout = self.ty.layout();
        if kept == 0 || layout == Layout::Null {
            match layout {
                Layout::Null => {}
                Layout::Bits => out.bits.push_run(false, step.slots),
                _ => out
                    .grow(
                        step.slots,
                        if out.dictionary.is_some() {
                            4
                        } else {
                            self.conversion.to
                        },
                    )
                    .0
                    .fill(0),
            }
            return self.skip(step.count, scratch);
        }
        self.decoder()?;
        if self.encoding.is_dictionary() {
            self.load_dictionary(pages)?;
        }
        if layout == Layout::Bits {
            return self.read_bools(step, scratch, &mut out.bits);
        }
        if layout == Layout::Views {
            self.pin_dictionary(kept, out);
        }
        let as_indices = out.dictionary.is_some();
        let width = if as_indices { 4 } else { self.conversion.to };
        let (slots, pinned) = out.grow(step.slots, width);
        let Some(valid) = step.valid else {
            return self.read_dense(
                step,
                as_indices,
                pinned,
                (&mut scratch.decoded, &mut scratch.selected),
                slots,
            );
        };
        if let (Some(Decoder::Plain(plain)), None, true) =
            (&mut self.decoder, step.keep, self.conversion.is_identity())
        {
            let start = plain.at;
            plain.take(kept * width)?;
            bits::spread(&plain.data[start..], width, valid, slots);
            return Ok(());
        }
        if let (Some(Decoder::Indices(runs)), Some(dictionary), None) =
            (&mut self.decoder, &self.dictionary, step.keep)
            && !as_indices
            && 64 * bits::count_runs(valid) < kept
        {
            let indices = bytemuck::cast_slice_mut(scratch.decoded.spare(4 * (kept + bits::BLOCK)));
            runs.read_u32(kept, indices, false)?;
            return bits::gather_runs(&dictionary.table, width, &indices[..kept], valid, slots)
                .map_err(|index| dictionary.past_the_end(index));
        }
        let dense = scratch.dense.spare(kept * width + bits::SLACK);
        self.read_dense(
            step,
            as_indices,
            pinned,
            (&mut scratch.decoded, &mut scratch.selected),
            &mut dense[..kept * width],
        )?;
        bits::spread(dense, width, valid, slots);
        Ok(())
    }

    /// Keeps buffer 0 for the dictionary, because its views say so, whichever kind of page comes first.
    fn pin_dictionary(&self, count: usize, out: &mut Output) {
        let Some(dictionary) = self
            .dictionary
            .as_ref()
            .filter(|_| self.encoding.is_dictionary())
        else {
            return out
                .pinned
                .buffers
                .resize(out.pinned.buffers.len().max(1), Bytes::new());
        };
        match out.pinned.buffers.first_mut() {
            Some(first) if first.is_empty() => *first = dictionary.page.clone(),
            Some(_) => {}
            None => out.pinned.buffers.push(dictionary.page.clone()),
        }
        out.dictionary_payload = out
            .dictionary_payload
            .saturating_add(count.saturating_mul(dictionary.longest));
    }

    /// Fills `out` with the step's kept values, with no gaps for nulls.
    fn read_dense(
        &mut self,
        step: &Step<'_>,
        as_indices: bool,
        pinned: &mut Pinned,
        scratch: (&mut Block, &mut Block),
        out: &mut [u8],
    ) -> Result<()> {
        let (physical, conversion, text) = (self.physical, self.conversion, self.ty.is_text());
        let (from, len) = (conversion.from, step.count * conversion.from);
        let mut values: &[u8] = match (self.decoder.as_mut(), &self.dictionary) {
            (Some(Decoder::Indices(runs)), Some(dictionary)) => {
                return dictionary.look_up(runs, step, as_indices, scratch, out);
            }
            (Some(Decoder::Plain(plain)), _) => plain.take(len)?,
            (Some(decoder), _) if step.keep.is_none() && conversion.is_identity() => {
                return decoder.read(physical, text, pinned, out);
            }
            (Some(decoder), _) => {
                decoder.read(physical, text, pinned, scratch.0.spare(len))?;
                scratch.0.spare(len)
            }
            (None, _) => return Err(error!(Corrupt, "the page has no values")),
        };
        if let Some(keep) = step.keep {
            if conversion.is_identity() {
                bits::select(values, from, keep, out);
                return Ok(());
            }
            let selected = scratch.1.spare(out.len() / conversion.to * from);
            bits::select(values, from, keep, selected);
            values = selected;
        }
        conversion.apply(values, &pinned.buffers, out)
    }

    fn read_bools(
        &mut self,
        step: &Step<'_>,
        scratch: &mut Scratch,
        out: &mut BitmapBuilder,
    ) -> Result<()> {
        let mut values = Mask::zeros(step.count);
        if let Some(Decoder::Bits(runs)) = &mut self.decoder {
            runs.read_bits(step.count, &mut values.words)?;
        } else {
            let (all, bytes) = (
                Step {
                    keep: None,
                    ..*step
                },
                scratch.dense.spare(step.count),
            );
            self.read_dense(
                &all,
                false,
                &mut Pinned::default(),
                (&mut scratch.decoded, &mut scratch.selected),
                bytes,
            )?;
            values = Mask::at_least(bytes, 1);
        }
        let mut dense = values.words();
        if let Some(keep) = step.keep {
            scratch.bits.truncate(0);
            bits::select_bits(dense, keep, &mut scratch.bits);
            dense = scratch.bits.words();
        }
        let mut spread = Mask::zeros(step.slots);
        if let Some(valid) = step.valid {
            bits::spread_bits(dense, valid, &mut spread.words);
            dense = spread.words();
        }
        out.push_words(dense, step.slots);
        Ok(())
    }
}

#[cold]
fn no_dictionary() -> crate::Error {
    error!(
        Corrupt,
        "the page holds dictionary indices, but the chunk has no dictionary"
    )
}
