//! Spells a schema and its meanings as an Arrow schema.

use super::{CONTINUATION, INTEGERS, field, tag};
use crate::Bytes;
use crate::keys::base64;
use crate::keys::flatbuffer::{self, Slot, Slots};
use crate::schema::{ArrowType, Calendar, Field, KeyValue, Layout, Schema, TimeUnit, Type};

/// `MetadataVersion::V5`.
const VERSION: u32 = 4;

/// The value of the key for `schema`, unless Parquet's own types say it all. pyarrow takes a table's
/// metadata from here if it can, so the footer's other `entries` are repeated inside.
pub(in crate::keys) fn encode(schema: &Schema, entries: &[KeyValue]) -> Option<Vec<u8>> {
    // Polars takes a column of nulls for its physical type unless it is told otherwise.
    let is_unsaid = |field: &Field| {
        let without_calendar = || field.meaning.clone().with_calendar(Calendar::Gregorian);
        field.ty == Type::Null || !field.meaning.is_empty() && !without_calendar().is_empty()
    };
    if !schema.any(&is_unsaid) {
        return None;
    }
    let mut dictionaries = 0;
    let fields = schema
        .fields()
        .iter()
        .map(|field| table_of(field, &mut dictionaries));
    // Some readers refuse the whole schema for a string that is not UTF-8. The footer has these entries too.
    let is_text = |bytes: &Bytes| str::from_utf8(bytes).is_ok();
    let entries = entries
        .iter()
        .filter(|entry| is_text(&entry.key) && entry.value.iter().all(is_text));
    let schema = vec![
        (1, Slot::Tables(fields.collect())),
        (2, key_values(entries)),
    ];
    let message = vec![
        (0, Slot::Number(VERSION)),
        (1, Slot::Number(1)),
        (2, Slot::Table(schema)),
    ];
    let mut out = [CONTINUATION, [0; 4]].concat();
    flatbuffer::write(&message, &mut out);
    let len = out.len() as u32 - 8;
    out[4..8].copy_from_slice(&len.to_le_bytes());
    Some(base64::encode(&out))
}

fn key_values<'a>(entries: impl IntoIterator<Item = &'a KeyValue>) -> Slot {
    let table = |entry: &KeyValue| {
        let value = entry.value.as_deref().unwrap_or_default();
        vec![
            (0, Slot::String(entry.key.to_vec())),
            (1, Slot::String(value.to_vec())),
        ]
    };
    Slot::Tables(entries.into_iter().map(table).collect())
}

fn table_of(field: &Field, dictionaries: &mut u64) -> Slots {
    let children = match field.ty.item() {
        Some(entry) if matches!(field.ty, Type::Map(_)) => {
            vec![table_of(&Field::required("key_value", entry), dictionaries)]
        }
        _ => {
            let children = field.ty.children().iter();
            children
                .map(|child| table_of(child, dictionaries))
                .collect()
        }
    };
    let (kind, parameters) = type_of(field);
    let mut table = vec![
        (field::NAME, Slot::String(field.name.clone().into())),
        (field::NULLABLE, Slot::Number(field.nullable.into())),
        (field::TYPE_TAG, Slot::Number(kind)),
        (field::TYPE, Slot::Table(parameters)),
        (field::CHILDREN, Slot::Tables(children)),
    ];
    if let Some(kind) = field.meaning.dictionary() {
        let encoding = vec![
            (0, Slot::Long(*dictionaries)),
            (1, Slot::Table(integer(&kind.index))),
            (2, Slot::Number(kind.ordered.into())),
        ];
        *dictionaries += 1;
        table.push((field::DICTIONARY, Slot::Table(encoding)));
    }
    if let entries @ [_, ..] = &field.arrow_metadata()[..] {
        table.push((field::METADATA, key_values(entries)));
    }
    table
}

/// A table whose first slots hold these numbers.
fn numbers(values: &[u32]) -> Slots {
    values
        .iter()
        .map(|&value| Slot::Number(value))
        .enumerate()
        .collect()
}

fn integer(ty: &Type) -> Slots {
    let known = INTEGERS.into_iter().find(|(integer, ..)| integer == ty);
    let (_, bits, signed) = known.unwrap_or((Type::Int32, 32, true));
    numbers(&[bits, signed.into()])
}

/// The member of the union `Type`, and its table.
fn type_of(field: &Field) -> (u32, Slots) {
    // Arrow's units start with seconds.
    let unit_number = |unit: TimeUnit| unit as u32 + 1;
    let timestamp = |unit: u32, zone: Option<&str>| {
        let zone = zone.map(|zone| (1, Slot::String(zone.into())));
        (
            tag::TIMESTAMP,
            numbers(&[unit]).into_iter().chain(zone).collect(),
        )
    };
    let (ty, zone) = (&field.ty, field.meaning.zone());
    let by_layout = |list, text, binary| match ty.layout() {
        Layout::List => list,
        _ if ty.is_text() => text,
        _ => binary,
    };
    let (kind, parameters): (u32, &[u32]) = match (field.meaning.arrow_type(), ty) {
        (Some(ArrowType::Duration(unit)), _) => (tag::DURATION, &[unit as u32]),
        (Some(ArrowType::FixedList(size)), _) => (tag::FIXED_LIST, &[size as u32]),
        (Some(ArrowType::Large), _) => (
            by_layout(tag::LARGE_LIST, tag::LARGE_UTF8, tag::LARGE_BINARY),
            &[],
        ),
        (Some(ArrowType::View), _) => (
            by_layout(tag::LIST_VIEW, tag::UTF8_VIEW, tag::BINARY_VIEW),
            &[],
        ),
        (Some(ArrowType::LargeView), _) => (tag::LARGE_LIST_VIEW, &[]),
        (Some(ArrowType::TimestampSeconds), _) => return timestamp(0, zone),
        (Some(ArrowType::TimeSeconds), _) => (tag::TIME, &[0, 32]),
        (Some(ArrowType::DateMillis), _) => (tag::DATE, &[1]),
        (Some(ArrowType::Months), _) => (tag::INTERVAL, &[0]),
        (Some(ArrowType::Int128), _) => (tag::INT, &[128, 1]),
        (Some(ArrowType::UInt128), _) => (tag::INT, &[128, 0]),
        (arrow_type, &Type::Decimal { precision, scale }) => {
            let bits = match (arrow_type, precision) {
                (Some(ArrowType::Decimal(bits)), _) => bits,
                (_, ..=38) => 128,
                _ => 256,
            };
            (tag::DECIMAL, &[precision.into(), scale.into(), bits.into()])
        }
        (arrow_type, Type::Map(_)) => (
            tag::MAP,
            &[(arrow_type == Some(ArrowType::SortedMap)).into()],
        ),
        (_, &Type::Timestamp { unit, utc }) => {
            return timestamp(unit_number(unit), zone.or(utc.then_some("UTC")));
        }
        (_, Type::Int96) => return timestamp(unit_number(TimeUnit::Nanos), None),
        (_, &Type::Time { unit, .. }) => (
            tag::TIME,
            &[
                unit_number(unit),
                if unit == TimeUnit::Millis { 32 } else { 64 },
            ],
        ),
        (_, Type::Null) => (tag::NULL, &[]),
        (_, Type::Bool) => (tag::BOOL, &[]),
        (_, Type::Float16) => (tag::FLOAT, &[0]),
        (_, Type::Float32) => (tag::FLOAT, &[1]),
        (_, Type::Float64) => (tag::FLOAT, &[2]),
        (_, Type::Date) => (tag::DATE, &[0]),
        // Days and milliseconds, as arrow-rs reads an interval that has no Arrow type.
        (_, Type::Interval) => (tag::INTERVAL, &[1]),
        (_, Type::Uuid) => (tag::FIXED_BINARY, &[16]),
        (_, &Type::FixedBinary(len)) => (tag::FIXED_BINARY, &[len as u32]),
        _ => match ty.layout() {
            Layout::Struct => (tag::STRUCT, &[]),
            Layout::List | Layout::Views => (by_layout(tag::LIST, tag::UTF8, tag::BINARY), &[]),
            _ => return (tag::INT, integer(ty)),
        },
    };
    (kind, numbers(parameters))
}
