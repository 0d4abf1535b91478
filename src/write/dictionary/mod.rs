//! The distinct values of a column chunk, numbered in the order first seen.

mod distinct;
mod kept;
mod numbers;
mod strings;
mod table;

use std::borrow::Cow;

pub(super) use self::distinct::hardly_repeat;
pub(super) use self::kept::KeptDictionary;
use self::numbers::Numbers;
use self::strings::Strings;
use super::physical::Values;
use super::scratch::Scratch;
use super::statistics::ByteRange;
use crate::Physical;
use crate::buffer::{Block, cast};
use crate::encoding::hybrid;

pub(super) struct Dictionary(Entries);

enum Entries {
    Numbers(usize, Numbers),
    Strings(Strings),
}

impl Dictionary {
    /// An empty dictionary, for pages of about `values` values. Booleans have none.
    pub fn new(physical: Physical, values: usize) -> Dictionary {
        Dictionary(match physical {
            Physical::Int32 | Physical::Float => Entries::Numbers(4, Numbers::new()),
            Physical::Int64 | Physical::Double => Entries::Numbers(8, Numbers::new()),
            _ => Entries::Strings(Strings::new(values, physical == Physical::ByteArray)),
        })
    }

    pub fn len(&self) -> usize {
        match &self.0 {
            Entries::Numbers(_, numbers) => numbers.keys().len(),
            Entries::Strings(strings) => strings.keys().len(),
        }
    }

    /// The size of its page, before compression.
    pub fn size(&self) -> usize {
        match &self.0 {
            Entries::Numbers(width, numbers) => width * numbers.keys().len(),
            Entries::Strings(strings) => strings.page.len(),
        }
    }

    /// The entries, PLAIN-encoded.
    pub fn page(&self) -> Cow<'_, [u8]> {
        match &self.0 {
            Entries::Numbers(4, numbers) => {
                let entries: Vec<[u8; 4]> = numbers
                    .keys()
                    .iter()
                    .map(|&key| (key as u32).to_le_bytes())
                    .collect();
                entries.into_flattened().into()
            }
            Entries::Numbers(_, numbers) => bytemuck::cast_slice(numbers.keys()).into(),
            Entries::Strings(strings) => strings.page[..].into(),
        }
    }

    pub fn for_each(&self, mut visit: impl FnMut(&[u8])) {
        match &self.0 {
            Entries::Numbers(width, numbers) => numbers
                .keys()
                .iter()
                .for_each(|key| visit(&key.to_le_bytes()[..*width])),
            Entries::Strings(strings) => {
                (0..self.len()).for_each(|number| visit(strings.entry(number)))
            }
        }
    }

    /// The number of each value as a `u32`. Those that are new are added.
    pub fn index(&mut self, values: &Values<'_>) -> Scratch {
        let mut indices = Scratch::new();
        if values.len() == 0 {
            return indices;
        }
        let mut out = bytemuck::cast_slice_mut(indices.grow(4 * values.len()));
        match (&mut self.0, values) {
            (Entries::Numbers(4, numbers), Values::Fixed(_, bytes)) => {
                numbers.index(cast::<i32>(bytes), out)
            }
            (Entries::Numbers(_, numbers), Values::Fixed(_, bytes)) => {
                numbers.index(cast::<i64>(bytes), out)
            }
            (Entries::Strings(strings), Values::Fixed(width, bytes)) => {
                strings.index_fixed(bytes, *width, out)
            }
            (Entries::Strings(strings), Values::Views(runs)) => {
                for (views, buffers) in runs {
                    strings.index_views(views, buffers, out);
                    out = &mut out[views.len()..];
                }
            }
            _ => unreachable!("a dictionary is made for its leaf's physical type"),
        }
        indices
    }

    /// The bits that an index needs.
    pub fn width(&self) -> usize {
        (usize::BITS - self.len().saturating_sub(1).leading_zeros()) as usize
    }

    /// The least and greatest of the byte arrays that `indices` name, if that is quicker than comparing each of them.
    pub fn range(&self, indices: &[u32]) -> Option<ByteRange<'_>> {
        let Entries::Strings(strings) = &self.0 else {
            return None;
        };
        if self.len() > 4 * indices.len() {
            return None;
        }
        let (mut used, mut range) = (Scratch::new(), ByteRange::default());
        let used = used.grow(self.len());
        used.fill(0);
        indices.iter().for_each(|&index| used[index as usize] = 1);
        for (number, &key) in strings.keys().iter().enumerate() {
            if range.may_grow(key) && used[number] == 1 {
                range.add(key, strings.entry(number));
            }
        }
        Some(range)
    }
}

/// Appends the values of a dictionary-encoded page.
pub(super) fn encode_indices(indices: &[u32], width: usize, out: &mut Block) {
    out.extend(&[width as u8]);
    hybrid::encode_indices(indices, width, out);
}

/// Tells which of a series of blocks are one value throughout, and so need only one look-up.
#[derive(Default)]
struct Runs {
    /// Whether the last block seemed to be. Probing the next one instead would upset the prefetching of its values.
    likely: bool,
}

impl Runs {
    #[inline(always)]
    fn covers<T: Eq>(&self, block: &[T]) -> bool {
        self.likely && block[..block.len() - 1] == block[1..]
    }

    /// Takes note of the numbers that a block got.
    #[inline(always)]
    fn note(&mut self, numbers: &[u32]) {
        let last = numbers.len() - 1;
        self.likely = [last / 4, last / 2, last]
            .iter()
            .fold(0, |all, &at| all | numbers[at] ^ numbers[0])
            == 0;
    }
}
