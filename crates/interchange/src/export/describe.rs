//! Picks the Arrow type for each lath type.

use lath::{Field, KeyValue, Layout, Result, TimeUnit, Type};

use super::{Options, Strings};
use crate::node::{Description, EXTENSION, FIELD_ID, LATH_TYPE, NULLABLE, Node, PLAIN, below};

pub(super) fn field(field: &Field, options: &Options) -> Result<Node> {
    let describe = || {
        let children = match &field.ty {
            Type::Map(entry) => vec![self::field(
                &Field::required("entries", Type::Struct(entry.clone())),
                options,
            )?],
            ty => ty
                .children()
                .iter()
                .map(|child| self::field(child, options))
                .collect::<Result<_>>()?,
        };
        let id = field.id.map(|id| KeyValue::new(FIELD_ID, id.to_string()));
        let is_large = options.strings == Strings::Offsets && options.large.contains(&field.name);
        Node::new(Description {
            format: format(
                &field.ty,
                if is_large {
                    Strings::Large
                } else {
                    options.strings
                },
                options.int96_unit,
            )?,
            name: field.name.clone(),
            flags: if field.nullable || field.ty == Type::Null {
                NULLABLE
            } else {
                0
            },
            metadata: annotation(&field.ty).into_iter().chain(id).collect(),
            children,
            dictionary: None,
        })
    };
    describe().map_err(|error| below(error, &field.name))
}

fn format(ty: &Type, strings: Strings, int96_unit: TimeUnit) -> Result<String> {
    let letter = |unit: TimeUnit| ["m", "u", "n"][unit as usize];
    Ok(match *ty {
        Type::Decimal {
            precision: precision @ ..=38,
            scale,
        } => format!("d:{precision},{scale}"),
        Type::Decimal {
            precision: precision @ ..=76,
            scale,
        } => format!("d:{precision},{scale},256"),
        Type::Decimal { .. } => format(&Type::String, strings, int96_unit)?,
        Type::Time { unit, .. } => format!("tt{}", letter(unit)),
        Type::Timestamp { unit, utc } => {
            format!("ts{}:{}", letter(unit), if utc { "UTC" } else { "" })
        }
        Type::Int96 => format!("ts{}:", letter(int96_unit)),
        Type::FixedBinary(len) => format!("w:{len}"),
        Type::Uuid => "w:16".to_owned(),
        Type::Interval => "tin".to_owned(),
        Type::Map(_) => "+m".to_owned(),
        Type::List(_) => if strings == Strings::Large {
            "+L"
        } else {
            "+l"
        }
        .to_owned(),
        _ if ty.layout() == Layout::Struct => "+s".to_owned(),
        _ if ty.is_text() => ["u", "U", "vu"][strings as usize].to_owned(),
        _ if ty.layout() == Layout::Views => ["z", "Z", "vz"][strings as usize].to_owned(),
        _ => {
            let plain = PLAIN.into_iter().find(|plain| plain.1 == *ty);
            plain
                .ok_or_else(|| error!(Unsupported, "Arrow has no type for {ty}"))?
                .0
                .to_owned()
        }
    })
}

/// The metadata that says what the format cannot.
fn annotation(ty: &Type) -> Vec<KeyValue> {
    let extension = |name| {
        vec![
            KeyValue::new(EXTENSION, name),
            KeyValue::new("ARROW:extension:metadata", ""),
        ]
    };
    match ty {
        Type::Uuid => extension("arrow.uuid"),
        Type::Json => extension("arrow.json"),
        Type::Variant(_) | Type::File(_) => vec![KeyValue::new(LATH_TYPE, ty.name())],
        Type::Enum
        | Type::Bson
        | Type::Geometry { .. }
        | Type::Geography { .. }
        | Type::Time { utc: true, .. } => {
            vec![KeyValue::new(LATH_TYPE, ty.to_string())]
        }
        _ => Vec::new(),
    }
}
