//! Chooses a chunk's encoding from its first page, and then encodes its pages in order.

use super::dictionary::{self, Dictionary, KeptDictionary};
use super::options::Plan;
use super::page::{self, Draft, Input};
use super::physical::Values;
use super::repeats::Repeats;
use super::scratch::Scratch;
use crate::buffer::cast;
use crate::{Codec, Encoding, Result};

/// A dictionary takes no more values after the page that brings it to this size.
const DICTIONARY_BYTES: usize = 2 << 20;

/// What the pages of one chunk share.
#[derive(Default)]
pub(super) struct Coder {
    /// The encoding of pages outside the dictionary; `None` before the first page.
    direct: Option<Encoding>,
    /// There if any page uses it.
    pub dictionary: Option<Dictionary>,
    /// Whether indices are widened to whole bytes, which an entropy coder can shrink by their frequencies.
    whole_bytes: bool,
    precedent: Option<Precedent>,
    kept: KeptDictionary,
}

/// How a close call was settled for an earlier chunk of the column. For a chunk of one page, a trial takes longer than
/// the encoding, and a few chunks in a row that look alike can share one.
#[derive(Clone, Copy)]
struct Precedent {
    share_distinct: f64,
    pays: bool,
    uses_left: u8,
}

impl Coder {
    /// The coder of the column's next chunk.
    pub fn successor(&self) -> Coder {
        Coder {
            precedent: self.precedent,
            ..Coder::default()
        }
    }

    /// The encoding of all further pages, once they no longer depend on each other.
    pub fn settled(&self) -> Option<Encoding> {
        self.direct.filter(|_| {
            self.dictionary
                .as_ref()
                .is_none_or(|dictionary| dictionary.size() >= DICTIONARY_BYTES)
        })
    }

    /// Encodes the next page.
    pub fn encode(&mut self, input: &Input, plan: &Plan) -> Result<Draft> {
        if plan.keeps_dictionary {
            let dictionary = self
                .dictionary
                .get_or_insert_with(|| Dictionary::new(plan.leaf.physical, input.rows));
            let indices = self.kept.index(input, dictionary, &plan.leaf)?;
            return Ok(Draft::indexed(
                input,
                None,
                dictionary,
                &indices,
                dictionary.width(),
                plan,
            ));
        }
        let values = Values::of(&input.pieces, &plan.leaf);
        let indices = match (self.settled(), &mut self.dictionary) {
            (Some(_), _) => None,
            (None, Some(dictionary)) => Some(dictionary.index(&values)),
            (None, None) => self.choose(&Sample {
                input,
                values: &values,
                last: input.chunk_rows == Some(input.rows),
                plan,
            })?,
        };
        Ok(match indices.zip(self.dictionary.as_ref()) {
            Some((indices, dictionary)) => {
                let width =
                    dictionary
                        .width()
                        .next_multiple_of(if self.whole_bytes { 8 } else { 1 });
                Draft::indexed(input, Some(&values), dictionary, &indices, width, plan)
            }
            None => Draft::direct(input, &values, self.direct.unwrap_or(Encoding::Plain), plan),
        })
    }

    /// Returns the sample's indices if it gets a dictionary.
    fn choose(&mut self, sample: &Sample<'_>) -> Result<Option<Scratch>> {
        let Sample { values, plan, .. } = *sample;
        let (mut direct, mut direct_size) = (plan.encodings[0], None);
        if plan.encodings.len() > 1 {
            for &encoding in &plan.encodings {
                let size = sample.size_as(encoding)?;
                if direct_size.is_none_or(|smallest| size < smallest) {
                    (direct, direct_size) = (encoding, Some(size));
                }
            }
        }
        self.direct = Some(direct);
        if !plan.dictionary.unwrap_or_else(|| sample.may_repeat())
            || (sample.last && values.len() == 0)
        {
            return Ok(None);
        }
        let mut dictionary = Dictionary::new(plan.leaf.physical, values.len());
        let indices = dictionary.index(values);
        let width = dictionary.width();
        if plan.compact {
            let size = |width| sample.size_of_indices(cast(&indices), width);
            self.whole_bytes = size(width.next_multiple_of(8))? < size(width)?;
        }
        // A few values say little of the rest, and a dictionary that turns out badly stops growing at its limit.
        let too_few = !sample.last && values.len() < 512 && dictionary.size() < 64 << 10;
        if plan.dictionary == Some(true)
            || too_few
            || self.pays(sample, &dictionary, cast(&indices), direct_size)?
        {
            self.dictionary = Some(dictionary);
            return Ok(Some(indices));
        }
        Ok(None)
    }

    /// Whether the chunk will be smaller with the dictionary. Only a close call is settled by compressing the sample.
    fn pays(
        &mut self,
        sample: &Sample<'_>,
        dictionary: &Dictionary,
        indices: &[u32],
        direct_size: Option<f64>,
    ) -> Result<bool> {
        let (pages, entries) = sample.forecast(dictionary, indices);
        let share_distinct = entries / (pages * indices.len() as f64);
        if share_distinct > 0.9 || (share_distinct < 1.0 / 16.0 && direct_size.is_none()) {
            return Ok(share_distinct < 0.5);
        }
        if let Some(precedent) = self
            .precedent
            .as_mut()
            .filter(|_| sample.last && !sample.plan.compact)
            && precedent.uses_left > 0
            && (0.7..1.4).contains(&(share_distinct / precedent.share_distinct))
        {
            precedent.uses_left -= 1;
            return Ok(precedent.pays);
        }
        let width = dictionary.width();
        let widening = ((entries as u64 - 1).max(1).ilog2() + 1) as f64 / width.max(1) as f64;
        let forecast = Forecast {
            pages,
            growth: entries / dictionary.len() as f64,
            widening,
        };
        let pays = match direct_size.map_or_else(
            || sample.estimate(dictionary, indices, forecast),
            |_| Ok(None),
        )? {
            Some(pays) => pays,
            None => forecast.pays(
                sample.compressed_size(&dictionary.page())?,
                sample.size_of_indices(
                    indices,
                    width.next_multiple_of(if self.whole_bytes { 8 } else { 1 }),
                )?,
                direct_size.map_or_else(|| sample.size_as(sample.plan.encodings[0]), Ok)?,
            ),
        };
        self.precedent = Some(Precedent {
            share_distinct,
            pays,
            uses_left: 15,
        });
        Ok(pays)
    }
}

/// About what one more page costs in headers and in the footer.
const PAGE_HEADER: f64 = 32.0;

/// How much of a dictionary is compressed to tell the size of all of it.
const DICTIONARY_SAMPLE: usize = 3 << 10;

/// A whole chunk, as multiples of its first page.
#[derive(Clone, Copy)]
struct Forecast {
    pages: f64,
    /// Of the dictionary's entries, and of the bits in an index.
    growth: f64,
    widening: f64,
}

impl Forecast {
    /// Whether the chunk is smaller with a dictionary, by the sizes for its first page.
    fn pays(self, dictionary: f64, indices: f64, direct: f64) -> bool {
        PAGE_HEADER + self.growth * dictionary + self.pages * self.widening * indices
            < self.pages * direct
    }
}

/// The first page of a chunk.
#[derive(Clone, Copy)]
struct Sample<'a> {
    input: &'a Input,
    values: &'a Values<'a>,
    /// Whether it is all of the chunk.
    last: bool,
    plan: &'a Plan,
}

impl Sample<'_> {
    /// False if a dictionary is sure not to pay. A small part of a chunk cannot show that.
    fn may_repeat(&self) -> bool {
        // An index saves little on a value of four bytes, so those must repeat more.
        let rarest = if matches!(self.values, Values::Fixed(4, _)) {
            64
        } else {
            128
        };
        let (least, one_in) = self.pages().map_or((8192, rarest), |pages| {
            (512, rarest.min((12.0 * pages) as usize))
        });
        let telling = self.values.len()
            >= if self.input.size < DICTIONARY_BYTES / 4 {
                least
            } else {
                64
            };
        !((self.last || telling) && dictionary::hardly_repeat(self.values, one_in))
    }

    /// How many pages like this one the chunk has, if its end is in sight.
    fn pages(&self) -> Option<f64> {
        self.input
            .chunk_rows
            .map(|rows| rows as f64 / self.input.rows as f64)
    }

    /// How many pages like this one the dictionary will serve, and how many entries it will have then.
    ///
    /// The second half of the sample adds some fraction of the entries that the first did, and each further half is
    /// taken to add that fraction of the one before. That holds for random draws from a set, and for sorted values.
    fn forecast(&self, dictionary: &Dictionary, indices: &[u32]) -> (f64, f64) {
        let mut entries = dictionary.len() as f64;
        if self.last || indices.len() < 2 {
            return (1.0, entries);
        }
        let first_half =
            f64::from(crate::bits::extremes(&indices[..indices.len() / 2], |index| index).1 + 1);
        let (mut added, mut halves) = (entries - first_half, 2);
        let decay = (added / first_half).min(1.0);
        let most_entries = entries * DICTIONARY_BYTES as f64 / dictionary.size() as f64;
        let most_pages = self
            .pages()
            .unwrap_or((self.plan.row_group_rows / self.input.rows) as f64);
        let most_halves = (2.0 * most_pages.min(1024.0) + 0.5) as usize;
        while halves < most_halves && entries < most_entries {
            added *= decay;
            (entries, halves) = (entries + added, halves + 1);
        }
        (halves as f64 / 2.0, entries)
    }

    /// Whether the dictionary pays against PLAIN, unless it takes a trial to tell.
    fn estimate(
        &self,
        dictionary: &Dictionary,
        indices: &[u32],
        forecast: Forecast,
    ) -> Result<Option<bool>> {
        let (entries, mut encoded) = (dictionary.len() as f64, Scratch::new());
        let repeats = Repeats::new(
            indices,
            dictionary.len(),
            dictionary.size() as f64 / entries,
            self.plan.codec,
        );
        let Some(repeats) = repeats else {
            return Ok(None);
        };
        dictionary::encode_indices(indices, dictionary.width(), &mut encoded);
        let pays = |entry_size: f64, repeats: f64, margin: f64| {
            forecast.pays(
                entries * entry_size,
                encoded.len() as f64,
                margin * (entries * entry_size + repeats),
            )
        };
        // Without an entropy coder no entry takes fewer bytes than this, and larger ones only favour the dictionary.
        if matches!(self.plan.codec, Codec::Snappy | Codec::Lz4)
            && pays(3.0, repeats.least(3.0), 1.0)
        {
            return Ok(Some(true));
        }
        let page = dictionary.page();
        let part = &page[..page.len().min(DICTIONARY_SAMPLE)];
        let entry_size =
            self.compressed_size(part)? / part.len() as f64 * page.len() as f64 / entries;
        if !pays(entry_size, repeats.most(entry_size), 1.0) {
            return Ok(Some(false));
        }
        // No trial is worth making for a gain of 4% at best.
        Ok(pays(entry_size, repeats.least(entry_size), 1.04).then_some(true))
    }

    fn size_as(&self, encoding: Encoding) -> Result<f64> {
        let mut bytes = Scratch::new();
        page::encode_values(self.values, encoding, &mut bytes);
        self.compressed_size(&bytes)
    }

    fn size_of_indices(&self, indices: &[u32], width: usize) -> Result<f64> {
        let mut bytes = Scratch::new();
        dictionary::encode_indices(indices, width, &mut bytes);
        self.compressed_size(&bytes)
    }

    fn compressed_size(&self, bytes: &[u8]) -> Result<f64> {
        let mut compressed = Scratch::new();
        self.plan
            .codec
            .compress(bytes, &[], &mut compressed)
            .map(|()| compressed.len() as f64)
    }
}
