//! Turns rows into JSON objects. Each column's type is looked at once, and its buffers are then read directly.

use std::hint::select_unpredictable;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use lath::{
    Batch, Bitmap, Column, Data, Date, Decimal, Schema, TimeUnit, Timestamp, Type, Value, Views,
};

use super::numbers::{put_short_integer, write_float, write_floats, write_integer};
use crate::cursor::Cursor;
use crate::text::{compact, specials, write_string, write_utf8};

pub fn write_rows(batch: &Batch, rows: Range<usize>, out: &mut Vec<u8>) {
    let members = members(batch.schema(), batch.columns());
    for row in rows {
        write_object(&members, row, out);
        out.push(b'\n');
    }
}

/// The most bytes of a prefix and a value that are written as one. The value may take 16.
const SHORT: usize = 48;

struct Cells<'a> {
    validity: Option<&'a [u64]>,
    values: Values<'a>,
}

#[repr(u8)] // A plain tag is quicker to branch on than one that hides in a `Vec`.
enum Values<'a> {
    Bool(&'a [u64]),
    /// The other integers of up to 32 bits: their bytes, their width, and whether they have a sign.
    Narrow(&'a [u8], usize, bool),
    Int32(&'a [i32]),
    Int64(&'a [i64]),
    Float32(&'a [f32]),
    Float64(&'a [f64]),
    Decimal64(&'a [i64], u16),
    Date(&'a [i32]),
    Timestamp(&'a [i64], TimeUnit, bool),
    Text(&'a [u128], &'a Views),
    Json(&'a Column),
    List(&'a [i64], Box<Cells<'a>>),
    /// A map with text keys: its offsets, its keys, and the `key` and `value` members of its entries.
    Map(&'a [i64], &'a Views, Vec<Member<'a>>),
    Struct(Vec<Member<'a>>),
    /// The rarer types, which go through [`Value`].
    Other(&'a Column),
}

struct Member<'a> {
    /// What comes before the value, such as `,"name":`, and its length without the padding to [`SHORT`] bytes.
    prefix: (Vec<u8>, usize),
    cells: Cells<'a>,
}

fn members<'a>(schema: &Schema, columns: &'a [Column]) -> Vec<Member<'a>> {
    let member = |(position, column): (usize, &'a Column)| {
        let mut prefix = vec![if position == 0 { b'{' } else { b',' }];
        write_string(&schema.fields()[position].name, &mut prefix);
        prefix.push(b':');
        let len = prefix.len();
        prefix.resize(len.max(SHORT), 0);
        Member {
            prefix: (prefix, len),
            cells: Cells::new(column),
        }
    };
    columns.iter().enumerate().map(member).collect()
}

fn write_object(members: &[Member<'_>], row: usize, out: &mut Vec<u8>) {
    if members.is_empty() {
        out.push(b'{');
    }
    for Member {
        prefix: (prefix, len),
        cells,
    } in members
    {
        match prefix.first_chunk().filter(|_| *len <= SHORT - 16) {
            Some(padded) => cells.write_after(padded, *len, row, out),
            None => {
                out.extend_from_slice(&prefix[..*len]);
                cells.write(row, out);
            }
        }
    }
    out.push(b'}');
}

impl<'a> Values<'a> {
    fn new(column: &'a Column) -> Option<Values<'a>> {
        Some(match (column.ty(), column.data()) {
            (_, Data::Bits(bits)) => Values::Bool(bits.words()),
            (
                ty @ (Type::Int8 | Type::Int16 | Type::UInt8 | Type::UInt16 | Type::UInt32),
                Data::Fixed(bytes),
            ) => Values::Narrow(
                bytes,
                bytes.len().checked_div(column.len())?,
                matches!(ty, Type::Int8 | Type::Int16),
            ),
            (Type::Int32, _) => Values::Int32(column.values()?),
            (Type::Int64, _) => Values::Int64(column.values()?),
            (Type::Float32, _) => Values::Float32(column.values()?),
            (Type::Float64, _) => Values::Float64(column.values()?),
            (&Type::Decimal { scale, .. }, _) => Values::Decimal64(column.values()?, scale),
            (Type::Date, _) => Values::Date(column.values()?),
            (&Type::Timestamp { unit, utc }, _) => Values::Timestamp(column.values()?, unit, utc),
            (Type::Json, _) => Values::Json(column),
            (ty, Data::Views(views)) if ty.is_text() => Values::Text(views.views(), views),
            (ty, Data::List { offsets, items }) => {
                if let (Type::Map(entry), Data::Struct(parts)) = (ty, items.data())
                    && let Some(keys) = text_keys(parts)
                {
                    return Some(Values::Map(offsets, keys, members(entry, parts)));
                }
                Values::List(offsets, Box::new(Cells::new(items)))
            }
            (ty, Data::Struct(columns)) => Values::Struct(members(ty.fields()?, columns)),
            _ => return None,
        })
    }
}

fn text_keys(entry: &[Column]) -> Option<&Views> {
    let [keys, _] = entry else { return None };
    match keys.data() {
        Data::Views(views) if keys.ty().is_text() && keys.validity().is_none() => Some(views),
        _ => None,
    }
}

impl<'a> Cells<'a> {
    fn new(column: &'a Column) -> Cells<'a> {
        let values = Values::new(column).unwrap_or(Values::Other(column));
        Cells {
            validity: column.validity().map(Bitmap::words),
            values,
        }
    }

    #[inline(always)]
    fn write(&self, row: usize, out: &mut Vec<u8>) {
        self.write_after(&[0; SHORT], 0, row, out);
    }

    /// Appends the first `len` of `prefix`, and the value. Each change of `out`'s length waits for the one before, so
    /// a short value goes in with its prefix.
    #[inline(always)]
    fn write_after(&self, prefix: &[u8; SHORT], len: usize, row: usize, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(prefix);
        let short = out[start + len..]
            .first_chunk_mut()
            .and_then(|room| self.put_short(row, room));
        out.truncate(start + len + short.unwrap_or(0));
        if short.is_none() {
            self.write_long(row, out);
        }
    }

    /// Puts a null, a boolean, or a short integer or text at the start of `room`, and returns its length.
    #[inline(always)]
    fn put_short(&self, row: usize, room: &mut [u8; 16]) -> Option<usize> {
        let integer = match self.values {
            _ if self.validity.is_some_and(|words| !bit(words, row)) => {
                return put_word(b"null    ", 4, room);
            }
            Values::Bool(words) => {
                let value = bit(words, row);
                return put_word(
                    select_unpredictable(value, b"true    ", b"false   "),
                    5 - usize::from(value),
                    room,
                );
            }
            Values::Narrow(bytes, width, signed) => narrow(bytes, width, signed, row),
            Values::Int32(values) => values[row].into(),
            Values::Int64(values) => values[row],
            Values::Text(views, _) => return put_short_text(views[row], room),
            _ => return None,
        };
        put_short_integer(integer, room)
    }

    #[inline(never)]
    fn write_long(&self, row: usize, out: &mut Vec<u8>) {
        match self.values {
            Values::Bool(_) => unreachable!("a boolean is short"),
            Values::Narrow(bytes, width, signed) => {
                write_integer(narrow(bytes, width, signed, row), out)
            }
            Values::Int32(values) => write_integer(values[row], out),
            Values::Int64(values) => write_integer(values[row], out),
            Values::Float32(values) => write_float(values[row], out),
            Values::Float64(values) => write_float(values[row], out),
            Values::Decimal64(values, scale) => {
                quoted(out, |out| {
                    Decimal {
                        unscaled: values[row].into(),
                        scale,
                    }
                    .write_text(out)
                });
            }
            Values::Date(days) => quoted(out, |out| Date(days[row]).write_text(out)),
            Values::Timestamp(ticks, unit, utc) => {
                quoted(out, |out| {
                    Timestamp {
                        ticks: ticks[row],
                        unit,
                        utc,
                    }
                    .write_text(out)
                });
            }
            Values::Text(_, views) => write_utf8(views.get(row), out),
            Values::Json(column) => write_json(column.value(row), out),
            Values::List(offsets, ref items) => write_list(items, span(offsets, row), out),
            Values::Map(offsets, keys, ref entry) => {
                write_map(keys, entry, span(offsets, row), out)
            }
            Values::Struct(ref members) => write_object(members, row, out),
            Values::Other(column) => write_value(column.value(row), out),
        }
    }
}

#[inline(always)]
fn bit(words: &[u64], row: usize) -> bool {
    words[row / 64] >> (row % 64) & 1 == 1
}

#[inline(always)]
fn put_word(word: &[u8; 8], len: usize, room: &mut [u8; 16]) -> Option<usize> {
    room[..8].copy_from_slice(word);
    Some(len)
}

#[inline(always)]
fn narrow(bytes: &[u8], width: usize, signed: bool, row: usize) -> i64 {
    match (width, signed) {
        (1, true) => (bytes[row] as i8).into(),
        (1, false) => bytes[row].into(),
        (2, true) => i16::from_le_bytes(bytes.as_chunks().0[row]).into(),
        (2, false) => u16::from_le_bytes(bytes.as_chunks().0[row]).into(),
        _ => u32::from_le_bytes(bytes.as_chunks().0[row]).into(),
    }
}

fn span(offsets: &[i64], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

#[inline(always)]
fn quoted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    write(out);
    out.push(b'"');
}

#[inline(always)]
fn put_short_text(view: u128, room: &mut [u8; 16]) -> Option<usize> {
    // A short value lies inside its view, and is followed by zeros, which count as special.
    let len = view as u32 as usize;
    if len > 12 || specials(&(view >> 32).to_le_bytes()).trailing_zeros() as usize != len {
        return None;
    }
    *room = (view >> 24).to_le_bytes();
    (room[0], room[len + 1]) = (b'"', b'"');
    Some(len + 2)
}

/// Puts `brackets` around what `write` gives, in place of any comma at its end.
#[inline(always)]
fn enclosed(brackets: &[u8; 2], out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(brackets[0]);
    write(out);
    out.pop_if(|last| *last == b',');
    out.push(brackets[1]);
}

#[inline(always)]
fn separated(
    brackets: &[u8; 2],
    items: Range<usize>,
    out: &mut Vec<u8>,
    write: impl Fn(usize, &mut Vec<u8>),
) {
    enclosed(brackets, out, |out| {
        for item in items {
            write(item, out);
            out.push(b',');
        }
    });
}

fn write_list(items: &Cells<'_>, span: Range<usize>, out: &mut Vec<u8>) {
    match (items.validity, &items.values) {
        (None, Values::Float32(values)) => {
            enclosed(b"[]", out, |out| write_floats(&values[span], out))
        }
        (None, Values::Float64(values)) => {
            enclosed(b"[]", out, |out| write_floats(&values[span], out))
        }
        _ => separated(b"[]", span, out, |item, out| items.write(item, out)),
    }
}

fn write_map(keys: &Views, entry: &[Member<'_>], span: Range<usize>, out: &mut Vec<u8>) {
    if !are_distinct(keys, span.clone()) {
        return separated(b"[]", span, out, |item, out| write_object(entry, item, out));
    }
    separated(b"{}", span, out, |item, out| {
        write_utf8(keys.get(item), out);
        out.push(b':');
        entry[1].cells.write(item, out);
    });
}

fn are_distinct(keys: &Views, span: Range<usize>) -> bool {
    if span.len() <= 8 {
        return span
            .clone()
            .all(|key| (span.start..key).all(|earlier| keys.get(earlier) != keys.get(key)));
    }
    let mut sorted: Vec<&[u8]> = span.map(|key| keys.get(key)).collect();
    sorted.sort_unstable();
    sorted.is_sorted_by(|left, right| left != right)
}

fn write_json(cell: Value<'_>, out: &mut Vec<u8>) {
    match cell {
        Value::Str(json) if Cursor::new(json).check().is_ok() => compact(json.as_bytes(), out),
        _ => write_value(cell, out),
    }
}

fn write_value(value: Value<'_>, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),

        Value::UInt(value) => write_integer(value, out),
        Value::Float32(value) => write_float(value, out),
        Value::Decimal(value) => quoted(out, |out| value.write_text(out)),
        Value::BigDecimal(value) => quoted(out, |out| value.write_text(out)),
        Value::Time(value) => quoted(out, |out| value.write_text(out)),
        Value::Int96(value) => quoted(out, |out| value.write_text(out)),
        Value::Uuid(value) => quoted(out, |out| value.write_text(out)),
        Value::Interval(span) => {
            for (key, part) in [
                ("{\"months\":", span.months),
                (",\"days\":", span.days),
                (",\"millis\":", span.millis),
            ] {
                out.extend_from_slice(key.as_bytes());
                write_integer(part, out);
            }
            out.push(b'}');
        }
        Value::Bytes(bytes) => quoted(out, |out| {
            let start = out.len();
            out.resize(start + bytes.len().div_ceil(3) * 4, 0);
            BASE64_STANDARD
                .encode_slice(bytes, &mut out[start..])
                .expect("base64 takes four bytes for three");
        }),
        other => write_string(&other.to_string(), out),
    }
}
