//! Where each data page of a chunk lies, and the row that it starts with.

use std::ops::Range;

use bytes::Bytes;

use super::{Chunk, Metadata};
use crate::source::Input;
use crate::thrift::{Decoder, I32, I64, LIST, OTHER, STRUCT, read_struct};
use crate::{Result, limits};

/// One data page's entry in an offset index.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PageLocation {
    /// Where the page lies, with its header.
    pub bytes: Range<u64>,
    /// Its rows, counted from the start of the row group.
    pub rows: Range<u64>,
}

impl Metadata {
    /// Reads an index or a bloom filter.
    pub(crate) fn read_index(&self, input: &Input, range: Range<u64>) -> Result<Bytes> {
        limits::check(
            "an index's size",
            range.end - range.start,
            "footer_size",
            self.limits.footer_size as u64,
        )?;
        input.read(range)
    }

    /// The chunk's offset index, if it has one. It is an error unless it covers the chunk's bytes and `rows` in order.
    pub(crate) fn offset_index(
        &self,
        input: &Input,
        chunk: &Chunk,
        rows: u64,
    ) -> Result<Option<Vec<PageLocation>>> {
        self.offset_index_with(input, chunk, rows, 1)
    }

    /// The same, where a page holds at least `fewest` rows. The format asks for 1.
    pub(crate) fn offset_index_with(
        &self,
        input: &Input,
        chunk: &Chunk,
        rows: u64,
        fewest: u64,
    ) -> Result<Option<Vec<PageLocation>>> {
        let Some(range) = chunk.offset_index.clone() else {
            return Ok(None);
        };
        let bytes = self.read_index(input, range)?;
        let (mut thrift, mut pages) = (Decoder::new(&bytes, self.limits.depth), Vec::new());
        read_struct!(thrift, { (1, LIST) => pages = thrift.collect(STRUCT, read_location)? });

        let whole = chunk.byte_range();
        let (mut next_byte, mut next_row) = (whole.end, rows);
        for (index, page) in pages.iter_mut().enumerate().rev() {
            let in_order = page.bytes.end == next_byte
                && page.bytes.start >= whole.start
                && page.rows.start + fewest <= next_row;
            ensure!(
                in_order,
                Corrupt,
                "the offset index puts page {index} out of order or outside its chunk"
            );
            page.rows.end = next_row;
            (next_byte, next_row) = (page.bytes.start, page.rows.start);
        }
        ensure!(
            next_row == 0,
            Corrupt,
            "the offset index does not start at row 0"
        );
        Ok(Some(pages))
    }
}

fn read_location(thrift: &mut Decoder<'_>) -> Result<PageLocation> {
    let mut numbers = [-1; 4];
    read_struct!(thrift, [OTHER, I64, I32, I64] => numbers, {});
    let [_, offset, size, row] = numbers;
    ensure!(
        offset >= 0 && size > 0 && row >= 0,
        Corrupt,
        "an entry of the offset index is incomplete or negative"
    );
    Ok(PageLocation {
        bytes: offset as u64..offset as u64 + size as u64,
        rows: row as u64..row as u64,
    })
}
