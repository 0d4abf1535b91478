//! Works out the repetition and definition levels of a page, and encodes them.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::strand::{Nulls, Piece};
use crate::buffer::Block;
use crate::column::span;
use crate::encoding::hybrid;
use crate::{BitmapBuilder, Leaf, bits};

/// What a page's header says of its levels.
#[derive(Clone, Copy, Default)]
pub(super) struct LevelSizes {
    /// The number of levels of each kind: values, nulls and empty lists.
    pub count: usize,
    pub repetition_bytes: usize,
    pub definition_bytes: usize,
}

/// Appends the levels of `pieces`, each kind after its length if `prefixed`.
pub(super) fn encode(pieces: &[Piece], leaf: &Leaf, prefixed: bool, out: &mut Block) -> LevelSizes {
    let rows = pieces.iter().map(|piece| piece.rows.len()).sum();
    let mut section = |max_level: u8, encode: &dyn Fn(usize, &mut Block)| {
        if max_level == 0 {
            return 0;
        }
        let prefix = if prefixed { 4 } else { 0 };
        let start = out.len() + out.grow(prefix).len();
        encode(max_level.ilog2() as usize + 1, out);
        let len = out.len() - start;
        out[start - prefix..start].copy_from_slice(&(len as u32).to_le_bytes()[..prefix]);
        len
    };
    let max_level = leaf.max_definition_level;
    if leaf.max_repetition_level == 0 && pieces.iter().all(|piece| piece.strand.validity.is_none())
    {
        let definition_bytes = section(max_level, &|width, out| {
            hybrid::encode_repeated(max_level.into(), rows, width, out)
        });
        return LevelSizes {
            count: rows,
            repetition_bytes: 0,
            definition_bytes,
        };
    }
    if (leaf.max_repetition_level, max_level) == (0, 1) {
        let mut present = BitmapBuilder::with_capacity(rows);
        for Piece { strand, rows } in pieces {
            match &strand.validity {
                Some(validity) => present.push_packed(validity.as_bytes(), rows.clone()),
                None => present.push_run(true, rows.len()),
            }
        }
        let definition_bytes =
            section(1, &|_, out| hybrid::encode_bits(present.words(), rows, out));
        return LevelSizes {
            count: rows,
            repetition_bytes: 0,
            definition_bytes,
        };
    }
    let mut levels = Levels::default();
    pieces
        .iter()
        .for_each(|piece| levels.append(Levels::of(piece)));
    LevelSizes {
        count: levels.definition.len(),
        repetition_bytes: section(leaf.max_repetition_level, &|width, out| {
            hybrid::encode_levels(&levels.repetition, width, out)
        }),
        definition_bytes: section(max_level, &|width, out| {
            hybrid::encode_levels(&levels.definition, width, out)
        }),
    }
}

/// One byte for each level.
#[derive(Default)]
struct Levels {
    repetition: Block,
    definition: Block,
}

impl Levels {
    /// Starts with a level for each slot of the leaf, then goes outward. Each list marks where its rows start, and adds
    /// a level for each row that has no items.
    fn of(Piece { strand, rows }: &Piece) -> Levels {
        let mut spans = vec![rows.clone()];
        strand
            .lists
            .iter()
            .for_each(|(_, offsets)| spans.push(span(offsets, spans[spans.len() - 1].clone())));
        let slots = spans[strand.lists.len()].clone();
        let mut levels = Levels {
            repetition: Block::default(),
            definition: strand.nulls.levels(slots.clone()),
        };
        levels
            .repetition
            .grow(slots.len())
            .fill(strand.lists.len() as u8);
        // Where each item of the list in hand starts among the levels. For the innermost list, that is its number.
        let mut starts: Option<Vec<usize>> = None;
        for (depth, (nulls, offsets)) in strand.lists.iter().enumerate().rev() {
            let rows = spans[depth].clone();
            let offsets = &offsets[rows.start..=rows.end];
            let items = offsets.iter().map(|&offset| (offset - offsets[0]) as usize);
            let mut row_starts: Vec<usize> = match &starts {
                Some(starts) => items.map(|item| starts[item]).collect(),
                None => items.collect(),
            };
            let empty = offsets.windows(2).filter(|ends| ends[0] == ends[1]).count();
            if empty > 0 {
                levels =
                    levels.with_empty_rows(&mut row_starts, empty, &nulls.levels(rows.clone()));
            }
            let repetition = &mut levels.repetition[..];
            row_starts[..rows.len()]
                .iter()
                .for_each(|&start| repetition[start] = depth as u8);
            starts = Some(row_starts);
        }
        levels
    }

    /// Inserts `definition[row]` for each of the `empty` rows, and moves `starts` to match.
    fn with_empty_rows(mut self, starts: &mut [usize], empty: usize, definition: &[u8]) -> Levels {
        /// Most rows are short, and a copy of a fixed size has no branch on their length.
        const STRIDE: usize = 16;
        let (mut out, size) = (Levels::default(), self.definition.len() + empty);
        let (repetitions, definitions) = (
            out.repetition.spare(size + STRIDE),
            out.definition.spare(size + STRIDE),
        );
        self.repetition.extend(&[0; STRIDE]);
        self.definition.extend(&[0; STRIDE]);
        let (old_repetitions, old_definitions, mut at) =
            (&self.repetition[..], &self.definition[..], 0);
        for (row, &level) in definition.iter().enumerate() {
            let (start, len) = (starts[row], starts[row + 1] - starts[row]);
            let mut copy = |len: usize| {
                repetitions[at..at + len].copy_from_slice(&old_repetitions[start..start + len]);
                definitions[at..at + len].copy_from_slice(&old_definitions[start..start + len]);
            };
            copy(STRIDE);
            if len > STRIDE {
                copy(len);
            }
            definitions[at] = select_unpredictable(len == 0, level, old_definitions[start]);
            (starts[row], at) = (at, at + len.max(1));
        }
        starts[definition.len()] = at;
        out.repetition.grow(size);
        out.definition.grow(size);
        out
    }

    fn append(&mut self, more: Levels) {
        if self.definition.is_empty() {
            *self = more;
        } else {
            self.repetition.extend(&more.repetition);
            self.definition.extend(&more.definition);
        }
    }
}

impl Nulls {
    /// The definition level of each of `slots`.
    fn levels(&self, slots: Range<usize>) -> Block {
        /// Each bit of a byte as a byte of its own.
        static SPREAD: [u64; 256] = {
            let (mut spread, mut byte) = ([0; 256], 1);
            while byte < 256 {
                spread[byte] = spread[byte / 2] << 8 | byte as u64 & 1;
                byte += 1;
            }
            spread
        };
        let mut levels = Block::default();
        levels
            .grow(slots.len().next_multiple_of(64))
            .fill(self.floor);
        for mask in &self.masks {
            let (mask, words) = (
                mask.as_bytes(),
                bytemuck::cast_slice_mut::<_, [u64; 8]>(&mut levels),
            );
            for (words, slot) in words.iter_mut().zip(slots.clone().step_by(64)) {
                let bytes = bits::word_at(mask, slot).to_le_bytes();
                words
                    .iter_mut()
                    .zip(bytes)
                    .for_each(|(word, byte)| *word += SPREAD[usize::from(byte)]);
            }
        }
        levels.truncate(slots.len());
        levels
    }
}
