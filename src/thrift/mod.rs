//! Thrift's compact protocol, by hand. It knows nothing of Parquet.

mod decoder;
mod encoder;
mod pattern;
mod skip;

pub(crate) use decoder::{Decoder, varint, zigzag};
pub(crate) use encoder::{Encoder, put_varint, to_zigzag};
pub(crate) use pattern::Patterns;

// The protocol's wire types. A boolean field carries its value in its type; `Decoder::field` gives `BOOL` for both.
pub(crate) const BOOL: u8 = 1;
pub(crate) const FALSE: u8 = 2;
pub(crate) const BYTE: u8 = 3;
pub(crate) const I16: u8 = 4;
pub(crate) const I32: u8 = 5;
pub(crate) const I64: u8 = 6;
pub(crate) const DOUBLE: u8 = 7;
pub(crate) const BINARY: u8 = 8;
pub(crate) const LIST: u8 = 9;
pub(crate) const SET: u8 = 10;
pub(crate) const MAP: u8 = 11;
pub(crate) const STRUCT: u8 = 12;
pub(crate) const UUID: u8 = 13;

/// Reads a struct's fields up to its end. An arm matches a field's id and wire type, and must consume its value. Every
/// other field is skipped, also one whose id is known and whose type is not: vendors reuse ids.
macro_rules! read_struct {
    ($decoder:expr, { $($pattern:pat $(if $guard:expr)? => $read:expr),* $(,)? }) => {{
        let mut id = 0;
        while let Some(wire) = $decoder.field(&mut id)? {
            match (id, wire) {
                $($pattern $(if $guard)? => $read,)*
                _ => $decoder.skip(wire)?,
            }
        }
    }};
}
pub(crate) use read_struct;
