//! The constants that a filter compares columns with.

use std::fmt::{self, Display};

use crate::{BigDecimal, Date, Decimal, Int96, Interval, Time, Timestamp, Uuid, Value};

/// A constant in a filter, made from a Rust number, `bool`, text, bytes, one of lath's value types, or an `Option` of
/// those, whose `None` is null.
///
/// Text is read as the type of the column that it meets, so `"2024-02-29"` suits a date and `"12.30"` a decimal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Literal(pub(super) Constant);

/// Numbers and times stay text until they meet a column, so that no digit is lost on the way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Constant {
    Null,
    Bool(bool),
    /// Exact, unless it has an exponent: as in SQL, that makes it a double.
    Number(String),
    Text(String),
    Bytes(Vec<u8>),
    /// Text after one of the [`TYPE_NAMES`].
    Typed(&'static str, String),
}

pub(super) const TYPE_NAMES: [&str; 5] = ["date", "time", "timestamp", "interval", "uuid"];

impl Literal {
    /// As an error message shows it: cut short, and with no control character.
    pub(super) fn brief(&self) -> String {
        self.to_string()
            .chars()
            .take(80)
            .map(|c| {
                if c.is_control() {
                    char::REPLACEMENT_CHARACTER
                } else {
                    c
                }
            })
            .collect()
    }
}

macro_rules! literal_from {
    ($($($ty:ty),+ => $make:expr;)+) => {$($(
        impl From<$ty> for Literal {
            #[inline]
            fn from(value: $ty) -> Literal {
                let make: fn($ty) -> Constant = $make;
                Literal(make(value))
            }
        }
    )+)+};
}

literal_from! {
    bool => Constant::Bool;
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => |value| Constant::Number(value.to_string());
    Decimal, BigDecimal<'_> => |value| Constant::Number(value.to_string());
    f32 => |value| double(value.into());
    f64 => double;
    String, &String, &str, char => |text| Constant::Text(text.to_string());
    Vec<u8> => Constant::Bytes;
    &[u8] => |bytes| Constant::Bytes(bytes.into());
    Date => |value| Constant::Typed("date", value.to_string());
    Time => |value| Constant::Typed("time", value.to_string());
    Timestamp, Int96 => |value| Constant::Typed("timestamp", value.to_string());
    Interval => |value| Constant::Typed("interval", value.to_string());
    Uuid => |value| Constant::Typed("uuid", value.to_string());
}

#[inline]
fn double(value: f64) -> Constant {
    let text = format!("{value:?}").to_lowercase();
    // Such a value means the same with or without the exponent that marks a double.
    let plain = value.abs() < 1e15 && f64::from(value as f32) == value;
    Constant::Number(if plain || text.contains(['e', 'n']) {
        text
    } else {
        text + "e0"
    })
}

impl<const N: usize> From<&[u8; N]> for Literal {
    #[inline]
    fn from(bytes: &[u8; N]) -> Literal {
        Literal::from(&bytes[..])
    }
}

impl<T: Into<Literal>> From<Option<T>> for Literal {
    #[inline]
    fn from(value: Option<T>) -> Literal {
        value.map_or(Literal(Constant::Null), Into::into)
    }
}

/// A list, map or struct becomes the text that it prints as.
impl From<Value<'_>> for Literal {
    #[inline]
    fn from(value: Value<'_>) -> Literal {
        match value {
            Value::Null => Literal(Constant::Null),
            Value::Bool(value) => value.into(),
            Value::Int(_) | Value::UInt(_) | Value::Decimal(_) | Value::BigDecimal(_) => {
                Literal(Constant::Number(value.to_string()))
            }
            Value::Float32(value) => value.into(),
            Value::Float64(value) => value.into(),
            Value::Date(value) => value.into(),
            Value::Time(value) => value.into(),
            Value::Timestamp(value) => value.into(),
            Value::Int96(value) => value.into(),
            Value::Interval(value) => value.into(),
            Value::Uuid(value) => value.into(),
            Value::Bytes(bytes) => bytes.into(),
            Value::Str(_) | Value::List(_) | Value::Map(_) | Value::Struct(_) => {
                value.to_string().into()
            }
        }
    }
}

/// As it is written in a filter's text.
impl Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Constant::Null => f.write_str("null"),
            Constant::Bool(value) => write!(f, "{value}"),
            Constant::Number(text) => f.write_str(text),
            Constant::Text(text) => write!(f, "'{}'", text.replace('\'', "''")),
            Constant::Bytes(bytes) => write!(f, "x'{}'", &Value::Bytes(bytes).to_string()[2..]),
            Constant::Typed(name, text) => write!(f, "{name} '{text}'"),
        }
    }
}
