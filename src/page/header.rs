//! The Thrift header before each page.

use crate::thrift::{BOOL, Decoder, I32, STRUCT, read_struct};
use crate::{Encoding, Result};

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

/// The numbers in one of the three inner headers, by field id from 1.
#[derive(Clone, Copy)]
struct Inner {
    numbers: [Option<i32>; 6],
    compressed: bool,
}

impl Inner {
    fn read(thrift: &mut Decoder<'_>) -> Result<Inner> {
        let mut inner = Inner { numbers: [None; 6], compressed: true };
        read_struct!(thrift, {
            (id @ 1..=6, I32) => inner.numbers[id as usize - 1] = Some(thrift.i32()?),
            (7, BOOL) => inner.compressed = thrift.flag(),
        });
        Ok(inner)
    }
}

fn size(value: Option<i32>, what: &str) -> Result<usize> {
    value.and_then(|value| value.try_into().ok()).ok_or_else(|| error!(Corrupt, "the page header has no valid {what}"))
}

fn encoding(value: Option<i32>) -> Result<Encoding> {
    size(value, "encoding").map(|code| Encoding::from_code(code as i32))
}

impl Header {
    pub fn read(thrift: &mut Decoder<'_>) -> Result<Header> {
        let (mut outer, mut v1, mut dictionary, mut v2) = ([None; 4], None, None, None);
        read_struct!(thrift, {
            (id @ 1..=4, I32) => outer[id as usize - 1] = Some(thrift.i64()?),
            (5, STRUCT) => v1 = Some(Inner::read(thrift)?),
            (7, STRUCT) => dictionary = Some(Inner::read(thrift)?),
            (8, STRUCT) => v2 = Some(Inner::read(thrift)?),
        });
        let [page_type, uncompressed, compressed, _] = outer.map(|value| value.and_then(|value| value.try_into().ok()));
        let (kind, count, values) = match (size(page_type, "type")?, v1, dictionary, v2) {
            (0, Some(Inner { numbers: [count, values, definition, repetition, ..], .. }), _, _) => {
                (Kind::V1 { repetition: encoding(repetition)?, definition: encoding(definition)? }, count, values)
            }
            (2, _, Some(Inner { numbers: [count, values, ..], .. }), _) => (Kind::Dictionary, count, values),
            (3, _, _, Some(Inner { numbers: [count, nulls, rows, values, definition, repetition], compressed })) => {
                let repetition_bytes = size(repetition, "length of repetition levels")?;
                let definition_bytes = size(definition, "length of definition levels")?;
                let (nulls, rows) = (nulls.unwrap_or(-1), rows.unwrap_or(-1));
                (Kind::V2 { repetition_bytes, definition_bytes, compressed, nulls, rows }, count, values)
            }
            (0 | 2 | 3, ..) => return Err(error!(Corrupt, "the page header lacks the part for its type")),
            _ => (Kind::Other, Some(0), Some(0)),
        };
        Ok(Header {
            kind,
            count: size(count, "number of values")?,
            encoding: encoding(values)?,
            compressed_size: size(compressed, "compressed size")?,
            uncompressed_size: size(uncompressed, "uncompressed size")?,
            checksum: outer[3].map(|checksum| checksum as u32),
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
