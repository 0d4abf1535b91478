//! The Thrift header before each page.

use crate::thrift::{BOOL, Decoder, I32, OTHER, STRUCT, read_struct};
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
        repetition_bytes: u32,
        definition_bytes: u32,
        compressed: bool,
        nulls: i32,
        rows: i32,
    },
    Dictionary,
    /// An index page, or a kind that is not known. It is passed over.
    Other,
}

#[inline(always)]
fn size(value: i64, what: &str) -> Result<usize> {
    value.try_into().map_err(|_| missing(what))
}

#[cold]
fn missing(what: &str) -> Error {
    error!(Corrupt, "the page header has no valid {what}")
}

#[inline(always)]
fn encoding(value: i64) -> Result<Encoding> {
    size(value, "encoding").map(|code| Encoding::from_code(code as i32))
}

impl Header {
    pub fn read(thrift: &mut Decoder<'_>) -> Result<Header> {
        // The numbers of this struct and of each inner header, by field id. -1, for a missing one, is never valid.
        let (mut outer, mut inner, mut checksum, mut compressed) =
            ([-1; 4], [[-1; 7]; 3], None, true);
        read_struct!(thrift, [OTHER, I32, I32, I32] => outer, {
            (4, I32) => checksum = Some(thrift.i64()? as u32),
            (part @ (5 | 7 | 8), STRUCT) => {
                let numbers = &mut inner[(part as usize).saturating_sub(6)];
                read_struct!(thrift, [OTHER, I32, I32, I32, I32, I32, I32] => *numbers, {
                    (7, BOOL) => compressed = thrift.flag(),
                });
            },
        });
        let [_, kind, uncompressed_size, compressed_size] = outer;
        let (kind, count, values) =
            match (size(kind, "type")?, &inner[(kind as usize).clamp(1, 3) - 1]) {
                (0 | 2 | 3, [_, -1, -1, -1, -1, -1, -1]) => {
                    return Err(missing("part for its type"));
                }
                (0, &[_, count, values, definition, repetition, ..]) => (
                    Kind::V1 {
                        repetition: encoding(repetition)?,
                        definition: encoding(definition)?,
                    },
                    count,
                    values,
                ),
                (2, &[_, count, values, ..]) => (Kind::Dictionary, count, values),
                (3, &[_, count, nulls, rows, values, definition, repetition]) => {
                    let repetition_bytes = size(repetition, "length of repetition levels")? as u32;
                    let definition_bytes = size(definition, "length of definition levels")? as u32;
                    let (nulls, rows) = (nulls as i32, rows as i32);
                    (
                        Kind::V2 {
                            repetition_bytes,
                            definition_bytes,
                            compressed,
                            nulls,
                            rows,
                        },
                        count,
                        values,
                    )
                }
                _ => (Kind::Other, 0, 0),
            };
        Ok(Header {
            kind,
            count: size(count, "number of values")?,
            encoding: encoding(values)?,
            compressed_size: size(compressed_size, "compressed size")?,
            uncompressed_size: size(uncompressed_size, "uncompressed size")?,
            checksum,
        })
    }

    /// Checks the page's stored bytes against the checksum, if it has one.
    pub fn verify(&self, body: &[u8]) -> Result<()> {
        let Some(expected) = self.checksum else {
            return Ok(());
        };
        let actual = crc32fast::hash(body);
        ensure!(
            actual == expected,
            Corrupt,
            "the page's checksum is {actual:08x}, but its header says {expected:08x}"
        );
        Ok(())
    }
}
