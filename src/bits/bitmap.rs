//! One bit per row: validity, booleans and filter masks.

use std::fmt;
use std::ops::Range;

use super::{count_ones, low_bits, ones, select_bits, word_at};
use crate::Buffer;

/// An immutable sequence of bits, lowest bit first, as Arrow lays them out. Clones share the memory.
///
/// ```
/// let mask: lath::Bitmap = [true, false, true].into_iter().collect();
/// assert_eq!(mask.ones().collect::<Vec<_>>(), [0, 2]);
/// ```
#[derive(Clone, Default)]
pub struct Bitmap {
    words: Buffer<u64>,
    len: usize,
    ones: usize,
}

impl Bitmap {
    /// `len` copies of `bit`.
    pub fn filled(bit: bool, len: usize) -> Bitmap {
        let mut bits = BitmapBuilder::default();
        bits.push_run(bit, len);
        bits.finish()
    }

    /// Copies the given range of bits from packed `bytes`. Bits past their end are zeros.
    pub fn from_bytes(bytes: &[u8], bits: Range<usize>) -> Bitmap {
        let mut out = BitmapBuilder::with_capacity(bits.len());
        out.push_packed(bytes, bits);
        out.finish()
    }

    pub(crate) fn from_words(mut words: Vec<u64>, len: usize) -> Bitmap {
        words.resize(len.div_ceil(64), 0);
        if let Some(last) = words.get_mut(len / 64) {
            *last &= low_bits(len % 64);
        }
        Bitmap {
            ones: count_ones(&words),
            words: words.into(),
            len,
        }
    }

    /// The number of bits.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bits.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of set bits.
    pub fn count_ones(&self) -> usize {
        self.ones
    }

    /// The bit at `index`. Panics if that is out of range.
    #[inline]
    pub fn get(&self, index: usize) -> bool {
        assert!(index < self.len, "bit {index} of {}", self.len);
        self.as_bytes()[index / 8] >> (index % 8) & 1 == 1
    }

    /// The bits, 64 to a word, with zeros after the last.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The same memory as [`words`](Bitmap::words), as bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        self.words.as_bytes()
    }

    /// Every bit, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = bool> + Clone + '_ {
        let words = self.words();
        (0..self.len).map(move |index| words[index / 64] >> (index % 64) & 1 == 1)
    }

    /// The places of the set bits, in order.
    pub fn ones(&self) -> impl Iterator<Item = usize> + '_ {
        self.words
            .iter()
            .enumerate()
            .flat_map(|(index, &word)| ones(word).map(move |place| index * 64 + place))
    }

    /// The bits in `range`. Panics if that is out of range.
    pub fn slice(&self, range: Range<usize>) -> Bitmap {
        assert!(range.end <= self.len, "bits {range:?} of {}", self.len);
        if range.len() == self.len {
            self.clone()
        } else {
            Bitmap::from_bytes(self.as_bytes(), range)
        }
    }

    /// The bits that are set both here and in `other`.
    pub fn and(&self, other: &Bitmap) -> Bitmap {
        Bitmap::from_words(
            self.words
                .iter()
                .zip(other.words())
                .map(|(a, b)| a & b)
                .collect(),
            self.len,
        )
    }

    /// The bits whose place is set in `mask`.
    pub(crate) fn filter(&self, mask: &Bitmap) -> Bitmap {
        let mut out = BitmapBuilder::default();
        select_bits(&self.words, &mask.words, &mut out);
        out.finish()
    }
}

impl PartialEq for Bitmap {
    fn eq(&self, other: &Bitmap) -> bool {
        self.len == other.len && self.words() == other.words()
    }
}

impl FromIterator<bool> for Bitmap {
    fn from_iter<I: IntoIterator<Item = bool>>(bits: I) -> Bitmap {
        let mut out = BitmapBuilder::default();
        bits.into_iter().for_each(|bit| out.push(bit));
        out.finish()
    }
}

impl fmt::Debug for Bitmap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter()
            .try_for_each(|bit| f.write_str(if bit { "1" } else { "0" }))
    }
}

/// A [`Bitmap`] that is still growing.
#[derive(Clone, Debug, Default)]
pub struct BitmapBuilder {
    words: Vec<u64>,
    len: usize,
}

impl BitmapBuilder {
    /// An empty builder with room for `bits`.
    pub fn with_capacity(bits: usize) -> BitmapBuilder {
        BitmapBuilder {
            words: Vec::with_capacity(bits.div_ceil(64)),
            len: 0,
        }
    }

    /// The number of bits so far.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bits yet.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }

    /// Appends one bit.
    #[inline]
    pub fn push(&mut self, bit: bool) {
        self.push_word(bit.into(), 1);
    }

    /// Appends the lowest `count` bits of `word`, at most 64.
    #[inline(always)]
    pub(crate) fn push_word(&mut self, word: u64, count: usize) {
        let (word, used) = (word & low_bits(count), self.len % 64);
        self.len += count;
        match self.words.last_mut() {
            Some(last) if used > 0 => {
                *last |= word << used;
                if used + count > 64 {
                    self.words.push(word >> (64 - used));
                }
            }
            _ if count > 0 => self.words.push(word),
            _ => {}
        }
    }

    /// Appends words, each with its number of bits and zeros above them. No branch depends on those numbers.
    #[inline(always)]
    pub(super) fn push_each(&mut self, words: impl ExactSizeIterator<Item = (u64, usize)>) {
        self.words.resize(self.len / 64 + words.len() + 1, 0);
        let (out, mut len) = (&mut self.words[..], self.len);
        let mut last = out[len / 64];
        for (word, count) in words {
            let (index, used) = (len / 64, len % 64);
            out[index] = last | word << used;
            last = std::hint::select_unpredictable(
                used + count < 64,
                out[index],
                word >> 1 >> (63 - used),
            );
            len += count;
        }
        out[len / 64] = last;
        self.words.truncate(len.div_ceil(64));
        self.len = len;
    }

    /// Appends the first `count` bits of `words`.
    #[inline]
    pub(crate) fn push_words(&mut self, words: &[u64], count: usize) {
        let (whole, used) = (&words[..count / 64], self.len % 64);
        match (self.words.last_mut(), whole) {
            (Some(last), [first, ..]) if used > 0 => {
                *last |= first << used;
                self.words.extend(
                    whole
                        .windows(2)
                        .map(|pair| pair[0] >> (64 - used) | pair[1] << used),
                );
                self.words.push(whole[whole.len() - 1] >> (64 - used));
            }
            _ => self.words.extend_from_slice(whole),
        }
        self.len += 64 * whole.len();
        self.push_word(words.get(whole.len()).copied().unwrap_or(0), count % 64);
    }

    /// Appends `count` copies of `bit`.
    #[inline]
    pub fn push_run(&mut self, bit: bool, count: usize) {
        let word = if bit { u64::MAX } else { 0 };
        if count <= 64 {
            return self.push_word(word, count);
        }
        let head = self.len.wrapping_neg() % 64;
        self.push_word(word, head);
        let whole = (count - head) / 64;
        self.words.resize(self.words.len() + whole, word);
        self.len += 64 * whole;
        self.push_word(word, (count - head) % 64);
    }

    /// Appends the given range of bits from packed `bytes`. Bits past their end are zeros.
    #[inline]
    pub fn push_packed(&mut self, bytes: &[u8], mut bits: Range<usize>) {
        while bits.start < bits.end {
            self.push_word(word_at(bytes, bits.start), bits.len().min(64));
            bits.start += 64;
        }
    }

    /// Drops the bits after the first `len`.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.words.truncate(self.len.div_ceil(64));
        if let Some(last) = self.words.get_mut(self.len / 64) {
            *last &= low_bits(self.len % 64);
        }
    }

    /// Drops the set bits at the end.
    pub(crate) fn trim_ones(&mut self) {
        let clear = |(index, word): (usize, &u64)| {
            (!word & low_bits(self.len - 64 * index))
                .checked_ilog2()
                .map(|place| 64 * index + place as usize + 1)
        };
        self.truncate(
            self.words
                .iter()
                .enumerate()
                .rev()
                .find_map(clear)
                .unwrap_or(0),
        );
    }

    /// The bits pushed so far.
    pub fn finish(self) -> Bitmap {
        Bitmap::from_words(self.words, self.len)
    }
}
