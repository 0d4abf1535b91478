//! Indexes the pages of a field that is a dictionary. Each entry is hashed once, and no row is.

use super::Dictionary;
use crate::bits;
use crate::buffer::cast;
use crate::column::Column;
use crate::error::Result;
use crate::schema::Leaf;
use crate::write::page::Input;
use crate::write::physical::Values;
use crate::write::scratch::Scratch;

/// The most bytes in a chunk's dictionary, which is one page.
const LARGEST: usize = 1 << 30;

/// The dictionary of the last rows, and the index in the chunk's of each of its entries. It has none
/// if each entry has the same place in both.
#[derive(Default)]
pub(in crate::write) struct KeptDictionary(Option<(Column, Option<Vec<u32>>)>);

impl KeptDictionary {
    /// The index of each value of `input` as a `u32`. The entries of the input's own dictionaries are
    /// added to `dictionary` in their order, whether or not a row uses them.
    pub fn index(
        &mut self,
        input: &Input,
        dictionary: &mut Dictionary,
        leaf: &Leaf,
    ) -> Result<Scratch> {
        let check_room = |dictionary: &Dictionary, more: usize| {
            let remedy = "lower row_group_bytes, or write it as plain values";
            ensure!(
                dictionary.size().saturating_add(more) <= LARGEST,
                Limit,
                "its dictionary passes 1 GiB; {remedy}"
            );
            Ok(())
        };
        let mut indices = Scratch::with_capacity(4 * input.rows);
        for piece in &input.pieces {
            let Some((codes, entries)) = piece.strand.codes(piece.rows.clone()) else {
                check_room(dictionary, input.size)?;
                indices.extend(&dictionary.index(&Values::of(std::slice::from_ref(piece), leaf)));
                continue;
            };
            if !self
                .0
                .as_ref()
                .is_some_and(|(last, _)| last.shares_values(entries))
            {
                check_room(dictionary, entries.byte_size(0..entries.len()))?;
                let places =
                    cast::<u32>(&dictionary.index(&Values::entries(&piece.strand, leaf))).to_vec();
                let has_moved = places.iter().zip(0..).any(|(&place, code)| place != code);
                self.0 = Some((entries.clone(), has_moved.then_some(places)));
            }
            let codes = codes.values::<u32>().unwrap_or_default();
            match self.0.as_ref().and_then(|(_, places)| places.as_deref()) {
                Some(places) => bits::gather(
                    bytemuck::cast_slice(places),
                    4,
                    codes,
                    indices.grow(4 * codes.len()),
                )
                .expect("the codes were checked"),
                None => indices.extend(bytemuck::cast_slice(codes)),
            }
        }
        Ok(indices)
    }
}
