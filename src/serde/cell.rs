//! Gives one value of a column to `Deserialize`, converted only where nothing is lost.

use std::io::Write;
use std::ops::Range;

use serde_core::de::value::{BorrowedStrDeserializer, MapDeserializer, SeqDeserializer};
use serde_core::de::{self, DeserializeSeed, Deserializer, Expected, Visitor};

use super::record::{Binding, Record};
use crate::column::views::{Text, not_utf8};
use crate::column::{cast, span};
use crate::{Column, Data, Date, Error, Result, Time, Timestamp, Type, Value};

/// Its row is kept in the binding. Two words travel in registers, where three are copied through memory, which stalls.
#[derive(Clone, Copy)]
pub(super) struct Cell<'de, 'b> {
    column: &'de Column,
    binding: &'b Binding,
}

impl<'de, 'b> Cell<'de, 'b> {
    /// The column's earlier cell must be finished with, as it is once `Deserialize` has returned.
    #[inline(always)]
    pub fn new(column: &'de Column, binding: &'b Binding, row: usize) -> Cell<'de, 'b> {
        binding.row.set(row);
        Cell { column, binding }
    }

    #[inline(always)]
    fn row(self) -> usize {
        self.binding.row.get()
    }

    /// With no path that panics, this and its callers are small enough to be inlined in a derived `deserialize`.
    #[inline(always)]
    fn is_null(self) -> bool {
        let byte = self
            .column
            .validity()
            .and_then(|bits| bits.as_bytes().get(self.row() / 8));
        byte.is_some_and(|byte| byte >> (self.row() % 8) & 1 == 0)
    }

    fn value(self) -> Value<'de> {
        self.column.value(self.row())
    }

    #[inline(always)]
    fn stored<const N: usize>(self) -> Option<[u8; N]> {
        match self.column.data() {
            Data::Fixed(bytes) if !self.is_null() => bytes.as_chunks().0.get(self.row()).copied(),
            _ => None,
        }
    }

    #[inline(always)]
    fn record(self) -> Option<Record<'de, 'b>> {
        let Data::Struct(columns) = self.column.data() else {
            return None;
        };
        let schema = self.column.ty().fields().filter(|_| !self.is_null())?;
        Some(Record {
            schema,
            columns,
            binding: self.binding,
            row: self.row(),
        })
    }

    #[inline(always)]
    fn items(self) -> Option<Items<'de, 'b>> {
        let Data::List { offsets, items } = self.column.data() else {
            return None;
        };
        let rows = span(offsets, self.row()..self.row() + 1);
        (!self.is_null()).then(|| Items {
            column: items,
            binding: &self.binding.children[0],
            rows,
        })
    }

    /// What a `Some` or a variant holds, given that this cell is not null.
    pub fn present(self) -> Cell<'de, 'b> {
        if self.binding.wraps_option {
            self.record().map_or(self, |record| record.cell(0))
        } else {
            self
        }
    }

    fn bytes(self) -> Option<&'de [u8]> {
        match (self.value(), self.column.data()) {
            (Value::Bytes(bytes), _) => Some(bytes),
            (Value::Str(text), _) => Some(text.as_bytes()),
            (Value::Uuid(_), Data::Fixed(bytes)) => Some(&bytes[16 * self.row()..][..16]),
            _ => None,
        }
    }

    #[cold]
    fn refuse(self, wanted: &dyn Expected) -> Error {
        if self.is_null() {
            return error!(Value, "the value is null; read it as an Option");
        }
        error!(
            Schema,
            "its type is {}, which cannot be read as {wanted}",
            self.column.ty()
        )
    }

    #[cold]
    fn misfit(self, wanted: &dyn Expected) -> Error {
        error!(Value, "the value {} does not fit {wanted}", self.value())
    }

    /// An integer of another width, a whole decimal, a date's days or a time's ticks.
    #[inline(never)]
    fn integer<T: TryFrom<i128> + std::str::FromStr>(self, wanted: &dyn Expected) -> Result<T> {
        let wide = match self.value() {
            Value::Int(ticks)
            | Value::Time(Time { ticks, .. })
            | Value::Timestamp(Timestamp { ticks, .. }) => Some(ticks.into()),
            Value::UInt(value) => Some(value.into()),
            Value::Date(Date(days)) => Some(days.into()),
            Value::Int96(value) => Some(value.nanos()),
            Value::Decimal(value) => value.rescale(0),
            Value::BigDecimal(value) => {
                let text = value.to_string();
                let whole = if value.scale > 0 {
                    text.trim_end_matches('0').trim_end_matches('.')
                } else {
                    &text
                };
                return whole.parse().map_err(|_| self.misfit(wanted));
            }
            _ => return Err(self.refuse(wanted)),
        };
        wide.and_then(|wide| wide.try_into().ok())
            .ok_or_else(|| self.misfit(wanted))
    }

    #[inline(never)]
    fn wide_float(self, wanted: &dyn Expected) -> Result<f64> {
        use Value::*;
        match self.value() {
            value @ (Int(_) | UInt(_) | Float32(_) | Float64(_) | Decimal(_) | BigDecimal(_)) => {
                cast::float(value).ok_or_else(|| self.misfit(wanted))
            }
            _ => Err(self.refuse(wanted)),
        }
    }

    fn narrow_float(self, wanted: &dyn Expected) -> Result<f32> {
        let wide = self.wide_float(wanted)?;
        if f64::from(wide as f32) == wide || wide.is_nan() {
            Ok(wide as f32)
        } else {
            Err(self.misfit(wanted))
        }
    }

    /// Replaces `out` with the text of a value that Rust's libraries know as text, and says whether it is one.
    fn write_text(self, out: &mut Vec<u8>) -> bool {
        out.clear();
        match self.value() {
            Value::Date(value) => value.write_text(out),
            // No library's time of day has a zone, so all of them would refuse the `Z`.
            Value::Time(value) => Time {
                utc: false,
                ..value
            }
            .write_text(out),
            Value::Timestamp(value) => value.write_text(out),
            Value::Int96(value) => value.write_text(out),
            Value::Decimal(value) => value.write_text(out),
            Value::BigDecimal(value) => value.write_text(out),
            Value::Uuid(value) => value.write_text(out),
            Value::Interval(value) => _ = write!(out, "{value}"),
            _ => return false,
        }
        true
    }

    /// Text from a column of another type.
    #[inline(never)]
    fn as_text<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let mut text = self.binding.text.borrow_mut();
        if self.write_text(&mut text) {
            let text = str::from_utf8(&text).map_err(|_| not_utf8())?;
            return visitor
                .visit_str(text)
                .map_err(|error| self.unreadable(text, error));
        }
        let bytes = self.bytes().ok_or_else(|| self.refuse(&visitor))?;
        visitor.visit_borrowed_str(simdutf8::basic::from_utf8(bytes).map_err(|_| not_utf8())?)
    }

    #[cold]
    fn unreadable(self, text: &str, cause: Error) -> Error {
        Error::new(
            cause.kind(),
            format!(
                "the {} {text} was refused: {}",
                self.column.ty(),
                cause.message()
            ),
        )
    }

    /// A sequence from a column that is not a list.
    #[inline(never)]
    fn as_sequence<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match (self.record(), self.bytes()) {
            (Some(record), _) => record.deserialize_seq(visitor),
            (_, Some(bytes)) => {
                SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
            }
            _ => Err(self.refuse(&visitor)),
        }
    }

    /// Whether this is the `true` that stands for a struct or tuple with no fields.
    fn is_marker(self) -> bool {
        self.value() == Value::Bool(true)
    }
}

/// Keeps a rarer path out of its caller.
#[inline(never)]
fn apart<T>(rest: impl FnOnce() -> T) -> T {
    rest()
}

macro_rules! numbers {
    ($($method:ident: $ty:pat => $rust:ident, $visit:ident, $convert:ident;)+) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            if let $ty = self.column.ty() && let Some(bytes) = self.stored() {
                return visitor.$visit($rust::from_le_bytes(bytes));
            }
            apart(move || {
                let value = self.$convert(&visitor)?;
                visitor.$visit(value)
            })
        }
    )+};
}

impl<'de> Deserializer<'de> for Cell<'de, '_> {
    type Error = Error;

    numbers! {
        deserialize_i8: Type::Int8 => i8, visit_i8, integer;
        deserialize_i16: Type::Int16 => i16, visit_i16, integer;
        deserialize_i32: Type::Int32 | Type::Date => i32, visit_i32, integer;
        deserialize_i64: Type::Int64 | Type::Timestamp { .. } => i64, visit_i64, integer;
        deserialize_i128: Type::Decimal { precision: 19..=38, scale: 0 } => i128, visit_i128, integer;
        deserialize_u8: Type::UInt8 => u8, visit_u8, integer;
        deserialize_u16: Type::UInt16 => u16, visit_u16, integer;
        deserialize_u32: Type::UInt32 => u32, visit_u32, integer;
        deserialize_u64: Type::UInt64 => u64, visit_u64, integer;
        deserialize_f32: Type::Float32 => f32, visit_f32, narrow_float;
        deserialize_f64: Type::Float64 => f64, visit_f64, wide_float;
    }

    fn deserialize_u128<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let value = self.integer(&visitor)?;
        visitor.visit_u128(value)
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.column.data() {
            Data::Bits(bits) if !self.is_null() => visitor.visit_bool(bits.get(self.row())),
            _ => Err(self.refuse(&visitor)),
        }
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match Text::of(self.column) {
            Some(text) if !self.is_null() => visitor.visit_borrowed_str(text.get(self.row())),
            _ => self.as_text(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.bytes() {
            Some(bytes) => visitor.visit_borrowed_bytes(bytes),
            None => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.is_null() {
            visitor.visit_none()
        } else if self.binding.wraps_option {
            apart(move || visitor.visit_some(self.present()))
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.is_null() {
            visitor.visit_unit()
        } else {
            Err(self.refuse(&visitor))
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.items() {
            Some(items) => visitor.visit_seq(items),
            None => self.as_sequence(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        if let Some(record) = self.record() {
            return record.deserialize_tuple(len, visitor);
        }
        if len == 0 && self.is_marker() {
            return SeqDeserializer::new(std::iter::empty::<u8>()).deserialize_any(visitor);
        }
        match self
            .items()
            .map(|items| items.rows.len())
            .or_else(|| self.bytes().map(<[u8]>::len))
        {
            Some(found) if found != len => Err(de::Error::invalid_length(found, &visitor)),
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match (
            self.record(),
            self.items().and_then(Items::entries),
            self.value(),
        ) {
            (Some(record), ..) => record.deserialize_any(visitor),
            (_, Some(entries), _) => visitor.visit_map(entries),
            (.., Value::Interval(span)) => {
                let parts = [
                    ("months", span.months),
                    ("days", span.days),
                    ("millis", span.millis),
                ];
                MapDeserializer::new(parts.into_iter()).deserialize_any(visitor)
            }
            _ => Err(self.refuse(&visitor)),
        }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.record() {
            Some(record) => record.deserialize_struct(name, names, visitor),
            None if names.is_empty() && self.is_marker() => self.deserialize_tuple(0, visitor),
            None => self.deserialize_map(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let variant = match (self.record(), self.value()) {
            (Some(record), _) => return record.deserialize_enum(name, variants, visitor),
            (_, Value::Str(text)) => text,
            (_, Value::Bytes(bytes)) => str::from_utf8(bytes).map_err(|_| not_utf8())?,
            _ => return Err(self.refuse(&visitor)),
        };
        visitor.visit_enum(BorrowedStrDeserializer::new(variant))
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value() {
            Value::Null => visitor.visit_unit::<Error>().map_err(|_| self.refuse(&"")),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Int(value) => visitor.visit_i64(value),
            Value::UInt(value) => visitor.visit_u64(value),
            Value::Float32(value) => visitor.visit_f32(value),
            Value::Float64(value) => visitor.visit_f64(value),
            Value::Str(text) => visitor.visit_borrowed_str(text),
            Value::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Struct(_) if self.binding.wraps_option => visitor.visit_some(self.present()),
            Value::Map(_) | Value::Struct(_) | Value::Interval(_) => self.deserialize_map(visitor),
            _ => self.as_text(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_any(visitor)
    }
}

/// The items of one list.
struct Items<'de, 'b> {
    column: &'de Column,
    binding: &'b Binding,
    rows: Range<usize>,
}

impl<'de, 'b> Items<'de, 'b> {
    /// The items as a map's entries, if they are pairs.
    fn entries(self) -> Option<Entries<'de, 'b>> {
        let (Data::Struct(columns), Some(schema)) = (self.column.data(), self.column.ty().fields())
        else {
            return None;
        };
        let entry = Record {
            schema,
            columns,
            binding: self.binding,
            row: self.rows.start,
        };
        (columns.len() == 2).then_some(Entries {
            entry,
            rows: self.rows,
        })
    }
}

impl<'de> de::SeqAccess<'de> for Items<'de, '_> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        match self.rows.next() {
            Some(row) => seed
                .deserialize(Cell::new(self.column, self.binding, row))
                .map(Some),
            None => Ok(None),
        }
    }

    #[inline(always)]
    fn next_element<T: de::Deserialize<'de>>(&mut self) -> Result<Option<T>> {
        self.next_element_seed(std::marker::PhantomData)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.rows.len())
    }
}

/// The entries of one map.
struct Entries<'de, 'b> {
    entry: Record<'de, 'b>,
    rows: Range<usize>,
}

impl<'de> de::MapAccess<'de> for Entries<'de, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(row) = self.rows.next() else {
            return Ok(None);
        };
        self.entry.row = row;
        self.entry.read(0, seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.entry.read(1, seed)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rows.len())
    }
}
