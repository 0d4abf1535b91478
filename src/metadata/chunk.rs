//! The footer's entry for one leaf in one row group.

use std::fmt::{self, Display};
use std::ops::Range;

use crate::thrift::{ABSENT, BINARY, Decoder, I32, I64, LIST, OTHER, STRUCT, read_struct};
use crate::{Compression, Leaf, Result};

/// How the values of a page are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// The values one after another.
    Plain,
    /// The older name for dictionary indices.
    PlainDictionary,
    /// Runs and bit-packed groups, for booleans and levels.
    Rle,
    /// The deprecated packing of levels.
    BitPacked,
    /// Bit-packed differences between integers.
    DeltaBinaryPacked,
    /// All lengths, then all bytes.
    DeltaLengthByteArray,
    /// Each value as the prefix it shares with the last, and a suffix.
    DeltaByteArray,
    /// Indices into the chunk's dictionary page.
    RleDictionary,
    /// The first byte of every value, then the second, and so on.
    ByteStreamSplit,
    /// Floats as scaled, bit-packed integers.
    Alp,
    /// A number that this version does not know.
    Unknown(i32),
}

impl Encoding {
    /// With their numbers and names in the format.
    const KNOWN: [(Encoding, i32, &str); 10] = [
        (Encoding::Plain, 0, "PLAIN"),
        (Encoding::PlainDictionary, 2, "PLAIN_DICTIONARY"),
        (Encoding::Rle, 3, "RLE"),
        (Encoding::BitPacked, 4, "BIT_PACKED"),
        (Encoding::DeltaBinaryPacked, 5, "DELTA_BINARY_PACKED"),
        (Encoding::DeltaLengthByteArray, 6, "DELTA_LENGTH_BYTE_ARRAY"),
        (Encoding::DeltaByteArray, 7, "DELTA_BYTE_ARRAY"),
        (Encoding::RleDictionary, 8, "RLE_DICTIONARY"),
        (Encoding::ByteStreamSplit, 9, "BYTE_STREAM_SPLIT"),
        (Encoding::Alp, 10, "ALP"),
    ];

    pub(crate) fn from_code(code: i32) -> Encoding {
        Encoding::KNOWN
            .iter()
            .find(|known| known.1 == code)
            .map_or(Encoding::Unknown(code), |known| known.0)
    }

    pub(crate) fn code(self) -> i32 {
        match self {
            Encoding::Unknown(code) => code,
            _ => Encoding::KNOWN
                .iter()
                .find(|known| known.0 == self)
                .map_or(0, |known| known.1),
        }
    }

    /// Whether a data page of this encoding holds indices into a dictionary.
    pub fn is_dictionary(self) -> bool {
        matches!(self, Encoding::PlainDictionary | Encoding::RleDictionary)
    }
}

/// The format's own name, in either case.
impl std::str::FromStr for Encoding {
    type Err = crate::Error;

    #[inline]
    fn from_str(name: &str) -> Result<Encoding> {
        let known = Encoding::KNOWN
            .iter()
            .find(|known| known.2.eq_ignore_ascii_case(name));
        let names = || {
            Encoding::KNOWN
                .map(|known| known.2)
                .join(", ")
                .to_lowercase()
        };
        known
            .map(|known| known.0)
            .ok_or_else(|| error!(Usage, "the encodings are {}", names()))
    }
}

/// The format's own name, such as `RLE_DICTIONARY`.
impl Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Encoding::KNOWN.iter().find(|known| known.0 == *self) {
            Some(known) => f.pad(known.2),
            None => write!(f, "number {}", self.code()),
        }
    }
}

/// The metadata of one column chunk. Sizes and offsets are what the writer claims.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chunk {
    /// The codec of its pages.
    pub compression: Compression,
    /// The number of values, counting nulls and empty lists.
    pub num_values: u64,
    /// The size of its pages in the file, headers included.
    pub compressed_size: u64,
    /// Their size once decompressed.
    pub uncompressed_size: u64,
    /// Where its first data page lies.
    pub data_page_offset: Option<u64>,
    /// Where its dictionary page lies. Some writers have one and do not say so.
    pub dictionary_page_offset: Option<u64>,
    /// Where its bloom filter lies.
    pub bloom_filter_offset: Option<u64>,
    /// The size of that, with its header. Older writers leave it out.
    pub bloom_filter_length: Option<u64>,
    /// Where the locations of its pages lie.
    pub offset_index: Option<Range<u64>>,
    /// Where the bounds of its pages lie.
    pub column_index: Option<Range<u64>>,
    /// Whether its pages lie in another file, as those of a `_metadata` summary do.
    pub external: bool,
    /// A bit for each encoding's number.
    encodings: u32,
    pub(crate) parts: Parts,
}

/// Where in the footer those fields of a chunk start that are decoded only on request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Parts {
    pub path: Option<usize>,
    pub key_values: Option<usize>,
    pub statistics: Option<usize>,
    pub encoding_stats: Option<usize>,
    pub size_statistics: Option<usize>,
    pub geospatial_statistics: Option<usize>,
}

/// No page or index lies inside the leading magic, so writers use such an offset to mean "none".
fn offset(value: i64) -> Option<u64> {
    (value >= 4).then_some(value as u64)
}

impl Chunk {
    /// The encodings that its writer lists, for values and for levels.
    pub fn encodings(&self) -> impl Iterator<Item = Encoding> + use<> {
        crate::bits::ones(self.encodings.into()).map(|code| Encoding::from_code(code as i32))
    }

    /// Where its pages lie.
    pub fn byte_range(&self) -> Range<u64> {
        let (dictionary, data) = (self.dictionary_page_offset, self.data_page_offset);
        let start = dictionary.or(data).min(data.or(dictionary)).unwrap_or(0);
        start..start + self.compressed_size
    }

    /// Those of its stated bytes that lie in the file's data, in which it must start.
    pub(crate) fn locate(&self, metadata: &super::Metadata) -> Result<Range<u64>> {
        ensure!(
            !self.external,
            Unsupported,
            "the chunk's pages lie in another file"
        );
        let (Range { start, end }, data_end) = (self.byte_range(), metadata.footer_offset);
        ensure!(
            (4..data_end).contains(&start),
            Corrupt,
            "the chunk starts at byte {start}, outside the file's data"
        );
        Ok(start..end.min(data_end))
    }

    /// With `pages_only`, it stops once it knows where the pages are, which saves passing over the statistics.
    pub(super) fn read(thrift: &mut Decoder<'_>, leaf: &Leaf, pages_only: bool) -> Result<Chunk> {
        let mut chunk = Chunk {
            compression: Compression::Uncompressed,
            num_values: 0,
            compressed_size: 0,
            uncompressed_size: 0,
            data_page_offset: None,
            dictionary_page_offset: None,
            bloom_filter_offset: None,
            bloom_filter_length: None,
            offset_index: None,
            column_index: None,
            external: false,
            encodings: 0,
            parts: Parts::default(),
        };
        let (mut physical, mut indexes) = (ABSENT, [0; 4]);
        read_struct!(thrift, {
            (1, BINARY) => chunk.external = !thrift.binary()?.is_empty(),
            (3, STRUCT) => if !chunk.read_column_metadata(thrift, &mut physical, pages_only)? {
                break;
            },
            (id @ (4 | 6), I64) | (id @ (5 | 7), I32) => indexes[id as usize - 4] = thrift.i64()?,
        });
        let range = |start: i64, len: i64| {
            offset(start)
                .filter(|_| len > 0)
                .map(|start| start..start + len as u64)
        };
        (chunk.offset_index, chunk.column_index) =
            (range(indexes[0], indexes[1]), range(indexes[2], indexes[3]));
        ensure!(physical != ABSENT, Corrupt, "the chunk has no metadata");
        ensure!(
            physical == leaf.physical.code().into(),
            Corrupt,
            "the chunk's type is not the schema's {}",
            leaf.physical
        );
        Ok(chunk)
    }

    /// Reads a `ColumnMetaData`, with the number of its `physical` type. Returns whether it read to the end.
    fn read_column_metadata(
        &mut self,
        thrift: &mut Decoder<'_>,
        physical: &mut i64,
        pages_only: bool,
    ) -> Result<bool> {
        let (mut numbers, mut whole) = ([ABSENT; 12], true);
        let knows_pages = |numbers: &[i64; 12]| {
            [1, 4, 5, 6, 7, 9, 11]
                .iter()
                .all(|&id| numbers[id] != ABSENT)
        };
        let later = |thrift: &mut Decoder<'_>, wire: u8| {
            let start = thrift.position();
            thrift.skip(wire).map(|()| Some(start))
        };
        read_struct!(thrift, [OTHER, I32, OTHER, OTHER, I32, I64, I64, I64, OTHER, I64, OTHER, I64] => numbers, {
            (12.., _) if pages_only && knows_pages(&numbers) => {
                whole = false;
                break;
            },
            (2, LIST) => for _ in 0..thrift.list(I32)? {
                self.encodings |= 1u32.checked_shl(thrift.i32()? as u32).unwrap_or(0);
            },
            (3, LIST) => self.parts.path = later(thrift, LIST)?,
            (8, LIST) => self.parts.key_values = later(thrift, LIST)?,
            (12, STRUCT) => self.parts.statistics = later(thrift, STRUCT)?,
            (13, LIST) => self.parts.encoding_stats = later(thrift, LIST)?,
            (14, I64) => self.bloom_filter_offset = offset(thrift.i64()?),
            (15, I32) => self.bloom_filter_length = u64::try_from(thrift.i64()?).ok().filter(|&len| len > 0),
            (16, STRUCT) => self.parts.size_statistics = later(thrift, STRUCT)?,
            (17, STRUCT) => self.parts.geospatial_statistics = later(thrift, STRUCT)?,
        });
        let [
            _,
            code,
            _,
            _,
            codec,
            values,
            uncompressed,
            compressed,
            _,
            data,
            _,
            dictionary,
        ] = numbers;
        (*physical, self.compression) = (
            code,
            Compression::from_code(if codec == ABSENT { 0 } else { codec as i32 }),
        );
        [
            self.num_values,
            self.uncompressed_size,
            self.compressed_size,
        ] = [values, uncompressed, compressed].map(|count| count.max(0) as u64);
        (self.data_page_offset, self.dictionary_page_offset) = (offset(data), offset(dictionary));
        Ok(whole)
    }
}
