//! The Thrift header before each page.

use crate::thrift::{BOOL, Decoder, I32, STRUCT, read_struct};
use crate::{Encoding, Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub kind: Kind,
    /// The number of levels, or of a dictionary's entries.
    pub count: usize,
    pub encoding: Encoding,
    pub compressed_size: usize,
    pub uncompressed_size: usize,
    pub checksum: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    V1 {
        repetition: Encoding,
        definition: Encoding,
    },
    /// Writers get `nulls` and `rows` wrong, so only the validator looks at them.
    V2 {
        repetition_bytes: usize,
        definition_bytes: usize,
        compressed: bool,
        nulls: i32,
        rows: i32,
    },
    Dictionary,
    /// An index page, or a kind that is not known. It is passed over.
    Other,
}

/// The numbers in one of the three inner headers, by field id from 1. One that is missing is -1, which is never valid.
type Inner = [i32; 6];

fn read_inner(thrift: &mut Decoder<'_>, numbers: &mut Inner, compressed: &mut bool) -> Result<()> {
    read_struct!(thrift, {
        (id @ 1..=6, I32) => numbers[id as usize - 1] = thrift.i32()?,
        (7, BOOL) => *compressed = thrift.flag(),
    });
    Ok(())
}

#[inline(always)]
fn size(value: i32, what: &str) -> Result<usize> {
    value.try_into().map_err(|_| missing(what))
}

#[cold]
fn missing(what: &str) -> Error {
    error!(Corrupt, "the page header has no valid {what}")
}

#[inline(always)]
fn encoding(value: i32) -> Result<Encoding> {
    size(value, "encoding").map(|_| Encoding::from_code(value))
}

impl Header {
    pub fn read(thrift: &mut Decoder<'_>) -> Result<Header> {
        let (mut outer, mut inner, mut checksum, mut compressed) = ([-1; 3], [[-1; 6]; 4], None, true);
        read_struct!(thrift, {
            (id @ 1..=3, I32) => outer[id as usize - 1] = thrift.i64()?.try_into().unwrap_or(-1),
            (4, I32) => checksum = Some(thrift.i64()? as u32),
            (id @ (5 | 7 | 8), STRUCT) => read_inner(thrift, &mut inner[id as usize - 5], &mut compressed)?,
        });
        let (kind, count, values) = match inner.get(size(outer[0], "type")?).map(|&inner| (outer[0], inner)) {
            Some((0 | 2 | 3, [-1, -1, -1, -1, -1, -1])) => return Err(missing("part for its type")),
            Some((0, [count, values, definition, repetition, ..])) => {
                (Kind::V1 { repetition: encoding(repetition)?, definition: encoding(definition)? }, count, values)
            }
            Some((2, [count, values, ..])) => (Kind::Dictionary, count, values),
            Some((3, [count, nulls, rows, values, definition, repetition])) => {
                let repetition_bytes = size(repetition, "length of repetition levels")?;
                let definition_bytes = size(definition, "length of definition levels")?;
                (Kind::V2 { repetition_bytes, definition_bytes, compressed, nulls, rows }, count, values)
            }
            _ => (Kind::Other, 0, 0),
        };
        Ok(Header {
            kind,
            count: size(count, "number of values")?,
            encoding: encoding(values)?,
            compressed_size: size(outer[2], "compressed size")?,
            uncompressed_size: size(outer[1], "uncompressed size")?,
            checksum,
        })
    }

    /// Checks the page's stored bytes against the checksum, if it has one.
    pub fn verify(&self, body: &[u8]) -> Result<()> {
        let Some(expected) = self.checksum else { return Ok(()) };
        let actual = crc32fast::hash(body);
        ensure!(actual == expected, Corrupt, "the page's checksum is {actual:08x}, but its header says {expected:08x}");
        Ok(())
    }
}
