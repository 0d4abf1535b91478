//! Thrift's compact protocol, by hand. It knows nothing of Parquet.

mod decoder;
mod encoder;
mod pattern;
mod skip;

pub(crate) use decoder::{Decoder, varint, zigzag};
pub(crate) use encoder::{Encoder, put_varint, to_zigzag};
pub(crate) use pattern::Patterns;

/// No wire type.
pub(crate) const OTHER: u8 = 16;
/// What callers put in place of a number that may be missing.
pub(crate) const ABSENT: i64 = i64::MIN;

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
///
/// Integers need no arm if a list gives their types by id, with [`OTHER`] for the rest. They go to `numbers[id]`.
macro_rules! read_struct {
    ($decoder:expr, $([$($wires:expr),+] => $numbers:expr,)? { $($pattern:pat $(if $guard:expr)? => $read:expr),* $(,)? }) => {{
        let mut id = 0;
        loop {
            $(id = $decoder.leading_numbers(id, &[$($wires),+], &mut $numbers);)?
            let Some(wire) = $decoder.field(&mut id)? else { break };
            match (id, wire) {
                $(_ if [$($wires),+].get(id as usize) == Some(&wire) => $numbers[id as usize] = $decoder.number(wire)?,)?
                $($pattern $(if $guard)? => $read,)*
                _ => $decoder.skip(wire)?,
            }
        }
    }};
}
pub(crate) use read_struct;
