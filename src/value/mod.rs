//! Single values, borrowed from a column, for types that are known only at run time.

pub(crate) mod decimal;
pub(crate) mod f16;
pub(crate) mod key;
mod nested;
pub(crate) mod order;
pub(crate) mod temporal;
mod uuid;

use std::fmt::{self, Display};

use bytemuck::pod_read_unaligned as read;
pub use decimal::{BigDecimal, Decimal};
pub use nested::{List, Row};
pub use temporal::{Date, Int96, Interval, Time, Timestamp};
pub use uuid::Uuid;

use crate::column::span;
use crate::column::views::Text;
use crate::{Column, Data, Type};

/// One value of any type. It borrows from its column, so making one allocates nothing.
///
/// It prints as people write it: ISO 8601 for dates and times, hexadecimal for bytes, and text as it is (quoted inside
/// a list, map or struct).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// No value.
    Null,
    /// A boolean.
    Bool(bool),
    /// A signed integer of any width.
    Int(i64),
    /// An unsigned integer of any width.
    UInt(u64),
    /// A float of 16 or 32 bits.
    Float32(f32),
    /// A float of 64 bits.
    Float64(f64),
    /// A decimal of a type with up to 38 digits.
    Decimal(Decimal),
    /// A decimal of a type with more.
    BigDecimal(BigDecimal<'a>),
    /// A date.
    Date(Date),
    /// A time of day.
    Time(Time),
    /// A timestamp.
    Timestamp(Timestamp),
    /// A legacy timestamp.
    Int96(Int96),
    /// An interval.
    Interval(Interval),
    /// A UUID.
    Uuid(Uuid),
    /// A string, enum or JSON text.
    Str(&'a str),
    /// Binary of any kind.
    Bytes(&'a [u8]),
    /// A list.
    List(List<'a>),
    /// A map, as a list of structs of key and value.
    Map(List<'a>),
    /// A struct, variant or file reference.
    Struct(Row<'a>),
}

impl Column {
    /// The value at `row`. Panics if that is out of range.
    #[inline]
    pub fn value(&self, row: usize) -> Value<'_> {
        assert!(row < self.len(), "row {row} of {}", self.len());
        if self.is_null(row) {
            Value::Null
        } else {
            self.slot(row)
        }
    }

    /// What the slot at `row` holds, null or not.
    #[inline]
    pub(crate) fn slot(&self, row: usize) -> Value<'_> {
        match self.data() {
            Data::Null => Value::Null,
            Data::Bits(bits) => Value::Bool(bits.get(row)),
            Data::Fixed(bytes) => fixed(self.ty(), bytes, row),
            Data::Views(views) => Text::of(self).map_or_else(
                || Value::Bytes(views.get(row)),
                |text| Value::Str(text.get(row)),
            ),
            Data::List { offsets, items } => {
                let list = List::new(items, span(offsets, row..row + 1));
                if matches!(self.ty(), Type::Map(_)) {
                    Value::Map(list)
                } else {
                    Value::List(list)
                }
            }
            Data::Struct(columns) => self.ty().fields().map_or(Value::Null, |fields| {
                Value::Struct(Row::new(fields, columns, row))
            }),
        }
    }
}

/// Inlined in a caller that has just matched `ty`, it is one arm.
#[inline(always)]
pub(crate) fn fixed<'a>(ty: &Type, bytes: &'a [u8], row: usize) -> Value<'a> {
    let cell = |width: usize| &bytes[row * width..][..width];
    let (int32, int64) = (|| read::<i32>(cell(4)), || read::<i64>(cell(8)));
    match *ty {
        Type::Int8 => Value::Int(read::<i8>(cell(1)).into()),
        Type::Int16 => Value::Int(read::<i16>(cell(2)).into()),
        Type::Int32 => Value::Int(int32().into()),
        Type::Int64 => Value::Int(int64()),
        Type::UInt8 => Value::UInt(bytes[row].into()),
        Type::UInt16 => Value::UInt(read::<u16>(cell(2)).into()),
        Type::UInt32 => Value::UInt(read::<u32>(cell(4)).into()),
        Type::UInt64 => Value::UInt(read(cell(8))),
        Type::Float16 => Value::Float32(f16::to_f32(read(cell(2)))),
        Type::Float32 => Value::Float32(read(cell(4))),
        Type::Float64 => Value::Float64(read(cell(8))),
        Type::Decimal {
            precision: ..=9,
            scale,
        } => Value::Decimal(Decimal {
            unscaled: int32().into(),
            scale,
        }),
        Type::Decimal {
            precision: ..=18,
            scale,
        } => Value::Decimal(Decimal {
            unscaled: int64().into(),
            scale,
        }),
        Type::Decimal {
            precision: ..=38,
            scale,
        } => Value::Decimal(Decimal {
            unscaled: read(cell(16)),
            scale,
        }),
        Type::Decimal { precision, scale } => Value::BigDecimal(BigDecimal {
            unscaled: cell(decimal::wide_width(precision)),
            scale,
        }),
        Type::Date => Value::Date(Date(int32())),
        Type::Time {
            unit: unit @ crate::TimeUnit::Millis,
            utc,
        } => Value::Time(Time {
            ticks: int32().into(),
            unit,
            utc,
        }),
        Type::Time { unit, utc } => Value::Time(Time {
            ticks: int64(),
            unit,
            utc,
        }),
        Type::Timestamp { unit, utc } => Value::Timestamp(Timestamp {
            ticks: int64(),
            unit,
            utc,
        }),
        Type::Int96 => Value::Int96(Int96::from_bytes(read(cell(12)))),
        Type::Interval => Value::Interval(Interval::from_bytes(read(cell(12)))),
        Type::Uuid => Value::Uuid(Uuid(read(cell(16)))),
        Type::FixedBinary(width) => Value::Bytes(cell(width)),
        _ => Value::Null,
    }
}

impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => f.write_str("null"),
            Value::Bool(value) => value.fmt(f),
            Value::Int(value) => value.fmt(f),
            Value::UInt(value) => value.fmt(f),
            Value::Float32(value) => write!(f, "{value:?}"),
            Value::Float64(value) => write!(f, "{value:?}"),
            Value::Decimal(value) => value.fmt(f),
            Value::BigDecimal(value) => value.fmt(f),
            Value::Date(value) => value.fmt(f),
            Value::Time(value) => value.fmt(f),
            Value::Timestamp(value) => value.fmt(f),
            Value::Int96(value) => value.fmt(f),
            Value::Interval(value) => value.fmt(f),
            Value::Uuid(value) => value.fmt(f),
            Value::Str(text) => f.write_str(text),
            Value::Bytes(bytes) => f
                .write_str("0x")
                .and_then(|()| bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))),
            Value::List(list) => nested::write_all(f, "[]", list.iter().map(|item| (None, item))),
            Value::Map(map) => nested::write_all(
                f,
                "{}",
                map.entries().map(|(key, value)| (Some(key), value)),
            ),
            Value::Struct(row) => row.fmt(f),
        }
    }
}

/// Gives types that can `write_text` to a `Vec` a `Display` that prints the same.
macro_rules! display_as_text {
    ($($ty:ty),+) => {$(
        impl std::fmt::Display for $ty {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let mut text = Vec::with_capacity(64);
                self.write_text(&mut text);
                f.pad(str::from_utf8(&text).map_err(|_| std::fmt::Error)?)
            }
        }
    )+};
}
display_as_text!(Decimal, BigDecimal<'_>, Date, Time, Timestamp, Int96, Uuid);

/// Appends `value` in decimal, with zeros in front to make at least `width` digits, from 1 to 20.
#[inline(always)]
fn push_digits(out: &mut Vec<u8>, value: u64, width: usize) {
    if value >= 100_000_000 || width > 8 {
        return push_many_digits(out, value, width);
    }
    // The digits are split out in the lanes of one word, so that no branch depends on how many there are.
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = tens | (twos - 10 * tens) << 8;
    let zeros = (digits | 1 << (64 - 8 * width)).trailing_zeros() as usize / 8;
    let end = out.len() + 8 - zeros;
    out.extend_from_slice(&((digits | 0x3030_3030_3030_3030) >> (8 * zeros)).to_le_bytes());
    out.truncate(end);
}

#[inline(never)]
fn push_many_digits(out: &mut Vec<u8>, value: u64, width: usize) {
    push_digits(out, value / 100_000_000, width.saturating_sub(8).max(1));
    push_digits(out, value % 100_000_000, 8);
}
