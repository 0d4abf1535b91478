//! Picks the Arrow type for each field, from its lath type and its meaning.

use lath::{ArrowType, Field, KeyValue, Layout, Result, TimeUnit, Type};

use super::{Options, Strings};
use crate::node::{
    DURATIONS, Description, LATH_CRS, LATH_TYPE, NULLABLE, Node, ORDERED, PLAIN, SORTED_KEYS, below,
};

/// `strings` is the layout that the options ask for, unless the field lies in an extension type.
pub(super) fn field(field: &Field, mut strings: Strings, options: &Options) -> Result<Node> {
    // An extension type fixes the layout of its storage.
    if field.meaning.extension().is_some() {
        strings = Strings::AsWritten;
    }
    let describe = || {
        let children = match &field.ty {
            Type::Map(entry) => {
                let entries = Field::required("entries", Type::Struct(entry.clone()));
                vec![self::field(&entries, strings, options)?]
            }
            ty => ty
                .children()
                .iter()
                .map(|child| self::field(child, strings, options))
                .collect::<Result<_>>()?,
        };
        let is_large = matches!(strings, Strings::AsWritten | Strings::Offsets)
            && options.large.contains(&field.name);
        let own_strings = match strings {
            _ if is_large => Strings::Large,
            // pyarrow reads a dictionary's entries so, whatever they were.
            Strings::AsWritten if field.meaning.dictionary().is_some() => Strings::Offsets,
            strings => strings,
        };
        let is_sorted = field.meaning.arrow_type() == Some(ArrowType::SortedMap);
        let nullable = if field.nullable || field.ty == Type::Null {
            NULLABLE
        } else {
            0
        };
        let mut description = Description {
            format: format(field, own_strings, options)?,
            name: field.name.clone(),
            flags: nullable | if is_sorted { SORTED_KEYS } else { 0 },
            metadata: field
                .arrow_metadata()
                .into_iter()
                .chain(notes(field))
                .collect(),
            children,
            dictionary: None,
        };
        if let Some(kind) = field.meaning.dictionary() {
            let values = Description {
                format: std::mem::replace(&mut description.format, plain_format(&kind.index)?),
                flags: NULLABLE,
                metadata: notes(field),
                ..Description::default()
            };
            description.dictionary = Some(Box::new(Node::new(values)?));
            description.flags |= if kind.ordered { ORDERED } else { 0 };
        }
        Node::new(description)
    };
    describe().map_err(|error| below(error, &field.name))
}

fn format(field: &Field, strings: Strings, options: &Options) -> Result<String> {
    let (ty, arrow_type, zone) = (&field.ty, field.meaning.arrow_type(), field.meaning.zone());
    let letter = |unit: TimeUnit| ["m", "u", "n"][unit as usize];
    let strings = match (strings, arrow_type) {
        (Strings::AsWritten, Some(ArrowType::Large)) => Strings::Large,
        (Strings::AsWritten, Some(ArrowType::View)) if ty.layout() == Layout::Views => {
            Strings::Views
        }
        (strings, _) => strings,
    };
    let by_strings = |offsets: &str, large: &str, views: &str| match strings {
        Strings::Large => large.to_owned(),
        Strings::Views => views.to_owned(),
        _ => offsets.to_owned(),
    };
    Ok(match (arrow_type, ty) {
        (Some(ArrowType::Duration(unit)), _) => DURATIONS[unit as usize].to_owned(),
        (Some(ArrowType::FixedList(size)), _) => format!("+w:{size}"),
        (Some(ArrowType::View), Type::List(_)) if strings == Strings::AsWritten => "+vl".to_owned(),
        (Some(ArrowType::LargeView), _) if strings == Strings::AsWritten => "+vL".to_owned(),
        (Some(ArrowType::TimestampSeconds), _) => format!("tss:{}", zone.unwrap_or_default()),
        (Some(ArrowType::TimeSeconds), _) => "tts".to_owned(),
        (Some(ArrowType::DateMillis), _) => "tdm".to_owned(),
        (Some(ArrowType::Int128), _) if options.for_polars => "_pli128".to_owned(),
        (Some(ArrowType::UInt128), _) if options.for_polars => "_plu128".to_owned(),
        (Some(ArrowType::Decimal(bits)), Type::Decimal { precision, scale })
            if !options.for_polars =>
        {
            format!("d:{precision},{scale},{bits}")
        }
        (
            _,
            Type::Decimal {
                precision: precision @ ..=38,
                scale,
            },
        ) => format!("d:{precision},{scale}"),
        (
            _,
            Type::Decimal {
                precision: precision @ ..=76,
                scale,
            },
        ) => format!("d:{precision},{scale},256"),
        (_, &Type::Time { unit, .. }) => format!("tt{}", letter(unit)),
        (_, &Type::Timestamp { unit, utc }) => {
            format!(
                "ts{}:{}",
                letter(unit),
                zone.unwrap_or(if utc { "UTC" } else { "" })
            )
        }
        (_, Type::Int96) => format!("ts{}:", letter(options.int96_unit)),
        (_, Type::FixedBinary(len)) => format!("w:{len}"),
        (_, Type::Uuid) => "w:16".to_owned(),
        (_, Type::Interval) => "tin".to_owned(),
        (_, Type::Map(_)) => "+m".to_owned(),
        (_, Type::List(_)) => by_strings("+l", "+L", if options.for_polars { "+L" } else { "+l" }),
        _ if ty.layout() == Layout::Struct => "+s".to_owned(),
        // A decimal that is too long for Arrow is exact text.
        _ if ty.is_text() || matches!(ty, Type::Decimal { .. }) => by_strings("u", "U", "vu"),
        _ if ty.layout() == Layout::Views => by_strings("z", "Z", "vz"),
        _ => plain_format(ty)?,
    })
}

fn plain_format(ty: &Type) -> Result<String> {
    let plain = PLAIN.into_iter().find(|plain| plain.1 == *ty);
    Ok(plain
        .ok_or_else(|| error!(Unsupported, "Arrow has no type for {ty}"))?
        .0
        .to_owned())
}

/// The metadata that names a type for which Arrow has no name, so that it is written back as it was.
fn notes(field: &Field) -> Vec<KeyValue> {
    let named = |name: &str| vec![KeyValue::new(LATH_TYPE, name)];
    match (&field.ty, field.meaning.arrow_type()) {
        (_, Some(ArrowType::Int128)) => named("int128"),
        (_, Some(ArrowType::UInt128)) => named("uint128"),
        (ty @ (Type::Variant(_) | Type::File(_)), _) => named(ty.name()),
        (ty @ (Type::Enum | Type::Bson | Type::Int96 | Type::Time { utc: true, .. }), _) => {
            named(&ty.to_string())
        }
        (ty @ (Type::Geometry { crs } | Type::Geography { crs, .. }), _) => {
            let crs = crs.as_deref().map(|crs| KeyValue::new(LATH_CRS, crs));
            named(&ty.to_string()).into_iter().chain(crs).collect()
        }
        _ => Vec::new(),
    }
}
