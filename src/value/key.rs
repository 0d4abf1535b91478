//! The one order of values, which filters and statistics share: every value of a primitive type has a key.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::{Int96, Interval, f16};
use crate::{Column, Data, Layout, Type};

/// Orders as its value does in SQL: the zeros are equal, and NaN equals itself and lies above every number.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key<'a> {
    Number(i128),
    Bytes(Cow<'a, [u8]>),
}

impl Key<'_> {
    /// The least key above this one.
    pub fn next(&self) -> Key<'static> {
        match self {
            Key::Number(number) => Key::Number(number.saturating_add(1)),
            Key::Bytes(bytes) => Key::Bytes([bytes, &[0][..]].concat().into()),
        }
    }

    pub fn into_owned(self) -> Key<'static> {
        match self {
            Key::Number(number) => Key::Number(number),
            Key::Bytes(bytes) => Key::Bytes(bytes.into_owned().into()),
        }
    }
}

/// How the values of a type become keys. The numbers are widths in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    Bool,
    Signed(usize),
    Unsigned(usize),
    /// The key is the bits of the magnitude, negated for a negative value.
    Float(usize),
    /// A decimal of more than 16 bytes. The key is big-endian, with the sign bit flipped.
    Wide(usize),
    /// The key is the nanoseconds since 1970.
    Int96,
    /// The key is the milliseconds, with 30 days to a month as in DuckDB and PostgreSQL.
    Interval,
    Bytes,
}

impl Domain {
    /// Types that hold no values of their own count as `Bytes`.
    pub fn of(ty: &Type) -> Domain {
        match (ty, ty.layout()) {
            (Type::Bool, _) => Domain::Bool,
            (Type::Int96, _) => Domain::Int96,
            (Type::Interval, _) => Domain::Interval,
            (Type::Uuid | Type::FixedBinary(_), _) => Domain::Bytes,
            (Type::UInt8 | Type::UInt16 | Type::UInt32 | Type::UInt64, Layout::Fixed(width)) => {
                Domain::Unsigned(width)
            }
            (Type::Float16 | Type::Float32 | Type::Float64, Layout::Fixed(width)) => {
                Domain::Float(width)
            }
            (_, Layout::Fixed(width @ ..=16)) => Domain::Signed(width),
            (_, Layout::Fixed(width)) => Domain::Wide(width),
            _ => Domain::Bytes,
        }
    }

    /// The keys that values can have, where those are numbers.
    pub fn numbers(self) -> Option<RangeInclusive<i128>> {
        Some(match self {
            Domain::Bool => 0..=1,
            Domain::Signed(width) => {
                i128::MIN >> (128 - 8 * width)..=i128::MAX >> (128 - 8 * width)
            }
            Domain::Unsigned(width) => 0..=(1 << (8 * width)) - 1,
            Domain::Float(width) => -infinity(width)..=infinity(width) + 1,
            Domain::Int96 | Domain::Interval => i128::MIN..=i128::MAX,
            Domain::Wide(_) | Domain::Bytes => return None,
        })
    }

    /// The key of NaN, for floats.
    pub fn nan(self) -> Option<Key<'static>> {
        if let Domain::Float(width) = self {
            Some(Key::Number(infinity(width) + 1))
        } else {
            None
        }
    }

    /// The key of a value that lies in `cell` as it would in a column. A boolean is one byte.
    pub fn key(self, cell: &[u8]) -> Key<'_> {
        let bits = || crate::bits::padded::<i128>(cell, 0);
        Key::Number(match self {
            Domain::Bool => bits() & 1,
            Domain::Unsigned(_) => bits(),
            Domain::Signed(width) => bits() << (128 - 8 * width) >> (128 - 8 * width),
            Domain::Float(width) => match bits() & (sign_bit(width) - 1) {
                magnitude if magnitude > infinity(width) => infinity(width) + 1,
                magnitude if magnitude == bits() => magnitude,
                magnitude => -magnitude,
            },
            Domain::Int96 => Int96::from_bytes(crate::bits::padded(cell, 0)).nanos(),
            Domain::Interval => interval_millis(Interval::from_bytes(crate::bits::padded(cell, 0))),
            Domain::Bytes => return Key::Bytes(cell.into()),
            Domain::Wide(_) => {
                let mut bytes: Vec<u8> = cell.iter().rev().copied().collect();
                bytes.iter_mut().take(1).for_each(|top| *top ^= 0x80);
                return Key::Bytes(bytes.into());
            }
        })
    }

    /// The key of what the slot at `row` holds, null or not.
    pub fn key_at(self, column: &Column, row: usize) -> Key<'_> {
        match (column.data(), column.ty().layout()) {
            (Data::Bits(bits), _) => Key::Number(bits.get(row).into()),
            (Data::Fixed(bytes), Layout::Fixed(width)) => self.key(&bytes[row * width..][..width]),
            (Data::Views(views), _) => Key::Bytes(views.get(row).into()),
            _ => Key::Bytes(Cow::Borrowed(&[])),
        }
    }
}

pub(crate) fn sign_bit(width: usize) -> i128 {
    1 << (8 * width - 1)
}

/// The bits, and so the key, of infinity in a float of `width` bytes.
pub(crate) fn infinity(width: usize) -> i128 {
    match width {
        2 => 0x7c00,
        4 => f32::INFINITY.to_bits().into(),
        _ => f64::INFINITY.to_bits().into(),
    }
}

/// The float of `width` bytes that has this key.
pub(crate) fn float_of(key: i128, width: usize) -> f64 {
    let magnitude = match width {
        2 => f16::to_f32(key.unsigned_abs() as u16).into(),
        4 => f32::from_bits(key.unsigned_abs() as u32).into(),
        _ => f64::from_bits(key.unsigned_abs() as u64),
    };
    if key < 0 { -magnitude } else { magnitude }
}

pub(crate) fn interval_millis(interval: Interval) -> i128 {
    (i128::from(interval.months) * 30 + i128::from(interval.days)) * 86_400_000
        + i128::from(interval.millis)
}
