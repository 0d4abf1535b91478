//! The optional parts of a chunk's metadata, other than its bounds: page counts, sizes, extent and free-form entries.

use super::footer::read_key_values;
use super::{Chunk, Encoding, Metadata};
use crate::thrift::{DOUBLE, Decoder, I32, I64, LIST, STRUCT, read_struct};
use crate::{KeyValue, Result};

/// How many pages of one kind and encoding a chunk has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PageCount {
    /// Whether these are dictionary pages, not data pages.
    pub dictionary_page: bool,
    /// The encoding of their values.
    pub encoding: Encoding,
    /// The number of pages.
    pub count: u64,
}

/// What a chunk's size in memory can be told from. A part that is missing or of the wrong length is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SizeStatistics {
    /// The sum of the lengths of its byte arrays.
    pub unencoded_bytes: Option<u64>,
    /// How many values have each repetition level.
    pub repetition_levels: Option<Vec<u64>>,
    /// How many values have each definition level.
    pub definition_levels: Option<Vec<u64>>,
}

/// The extent and kinds of a chunk's shapes. Each range is a minimum and a maximum.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct GeospatialStatistics {
    /// The range of x. A minimum above the maximum means that the box crosses the antimeridian.
    pub x: Option<(f64, f64)>,
    /// The range of y.
    pub y: Option<(f64, f64)>,
    /// The range of z.
    pub z: Option<(f64, f64)>,
    /// The range of m.
    pub m: Option<(f64, f64)>,
    /// The WKB codes of the shapes' types; empty if they are not known.
    pub types: Vec<i32>,
}

#[inline]
fn read_page_count(thrift: &mut Decoder<'_>) -> Result<PageCount> {
    let mut fields = [None; 3];
    read_struct!(thrift, { (id @ 1..=3, I32) => fields[id as usize - 1] = Some(thrift.i32()?) });
    let [Some(kind), Some(encoding), Some(count @ 0..)] = fields else {
        return Err(error!(
            Corrupt,
            "an entry of the encoding statistics is incomplete or negative"
        ));
    };
    Ok(PageCount {
        dictionary_page: kind == 2,
        encoding: Encoding::from_code(encoding),
        count: count as u64,
    })
}

#[inline]
fn read_histogram(thrift: &mut Decoder<'_>, max_level: u8) -> Result<Option<Vec<u64>>> {
    let counts = thrift.collect(I64, Decoder::i64)?;
    let sound =
        counts.len() == usize::from(max_level) + 1 && counts.iter().all(|&count| count >= 0);
    Ok(sound.then(|| counts.into_iter().map(|count| count as u64).collect()))
}

impl Metadata {
    /// The pages of a chunk by kind and encoding; empty if the writer does not say.
    #[inline]
    pub fn page_counts(&self, row_group: usize, leaf: usize) -> Result<Vec<PageCount>> {
        self.page_counts_of(&self.chunk(row_group, leaf)?)
            .map_err(|error| self.locate(error, row_group, leaf))
    }

    pub(crate) fn page_counts_of(&self, chunk: &Chunk) -> Result<Vec<PageCount>> {
        chunk.parts.encoding_stats.map_or(Ok(Vec::new()), |start| {
            self.thrift_at(start).collect(STRUCT, read_page_count)
        })
    }

    /// The size statistics of a chunk.
    #[inline]
    pub fn size_statistics(&self, row_group: usize, leaf: usize) -> Result<SizeStatistics> {
        let mut out = SizeStatistics::default();
        let Some(start) = self.chunk(row_group, leaf)?.parts.size_statistics else {
            return Ok(out);
        };
        let (mut thrift, leaf) = (self.thrift_at(start), &self.leaves[leaf]);
        read_struct!(thrift, {
            (1, I64) => out.unencoded_bytes = thrift.i64()?.try_into().ok(),
            (2, LIST) => out.repetition_levels = read_histogram(&mut thrift, leaf.max_repetition_level)?,
            (3, LIST) => out.definition_levels = read_histogram(&mut thrift, leaf.max_definition_level)?,
        });
        Ok(out)
    }

    /// The geospatial statistics of a chunk, if it has any.
    #[inline]
    pub fn geospatial_statistics(
        &self,
        row_group: usize,
        leaf: usize,
    ) -> Result<Option<GeospatialStatistics>> {
        let Some(start) = self.chunk(row_group, leaf)?.parts.geospatial_statistics else {
            return Ok(None);
        };
        let (mut thrift, mut ends, mut types) = (self.thrift_at(start), [None; 8], Vec::new());
        read_struct!(thrift, {
            (1, STRUCT) => read_struct!(thrift, { (id @ 1..=8, DOUBLE) => ends[id as usize - 1] = Some(thrift.double()?) }),
            (2, LIST) => types = thrift.collect(I32, Decoder::i32).map_err(|error| self.locate(error, row_group, leaf))?,
        });
        let [x, y, z, m] = [0, 2, 4, 6].map(|min| ends[min].zip(ends[min + 1]));
        Ok(Some(GeospatialStatistics { x, y, z, m, types }))
    }

    /// The free-form metadata of a chunk.
    #[inline]
    pub fn chunk_key_values(&self, row_group: usize, leaf: usize) -> Result<Vec<KeyValue>> {
        let start = self.chunk(row_group, leaf)?.parts.key_values;
        start.map_or(Ok(Vec::new()), |start| {
            read_key_values(&mut self.thrift_at(start), &self.footer)
        })
    }
}
