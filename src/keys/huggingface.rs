//! The key `huggingface`: the features of a dataset, such as the names of its class labels, and which
//! structs are images or sound.

use std::collections::HashMap;

use super::dialect::{Dialect, Notes, below};
use super::json::Json;
use crate::schema::{ArrowType, Field, Layout, Schema, Type};

/// A note is a whole feature that is not a plain list or struct.
pub(super) struct HuggingFace;

fn kind_of(feature: &Json) -> Option<&str> {
    feature.get("_type").as_text()
}

fn read_features(features: &Json, stored: &Schema, path: &[String], notes: &mut Notes) {
    let fields: HashMap<&str, &Type> = stored
        .fields()
        .iter()
        .map(|field| (&*field.name, &field.ty))
        .collect();
    for (name, feature) in features.members() {
        if !path.is_empty() && !fields.contains_key(&**name) {
            continue;
        }
        read_feature(
            feature,
            fields.get(&**name).unwrap_or(&&Type::Null),
            &below(path, name),
            notes,
        );
    }
}

fn read_feature(feature: &Json, ty: &Type, path: &[String], notes: &mut Notes) {
    let item = match kind_of(feature) {
        Some("List" | "LargeList" | "Sequence") => feature.find("feature"),
        _ => feature.items().first(),
    };
    match (ty, item, kind_of(feature)) {
        (Type::List(element), Some(item), _) => {
            read_feature(item, &element.ty, &below(path, &element.name), notes)
        }
        (Type::Struct(fields), _, None) => read_features(feature, fields, path, notes),
        _ => drop(notes.insert(path.to_vec(), feature.clone())),
    }
}

fn write_feature(field: &Field, path: &[String], notes: &Notes) -> Option<Json> {
    let path = below(path, &field.name);
    if let Some(known) = notes.get(&path) {
        return Some(known.clone());
    }
    let feature = |kind: &str, key: &str, value: Json| {
        Json::object([(key, value), ("_type", Json::text(kind))])
    };
    Some(match &field.ty {
        Type::Struct(fields) => {
            let member =
                |field: &Field| Some((field.name.clone(), write_feature(field, &path, notes)?));
            Json::Object(fields.fields().iter().map(member).collect::<Option<_>>()?)
        }
        Type::List(element) => {
            let item = write_feature(element, &path, notes)?;
            // These are the spellings that old and new versions both read.
            match field.meaning.arrow_type() {
                Some(ArrowType::Large) => feature("LargeList", "feature", item),
                Some(ArrowType::FixedList(size)) => {
                    let kind = if kind_of(&item).is_some() {
                        "Sequence"
                    } else {
                        "List"
                    };
                    feature(kind, "feature", item).with("length", Json::word(size))
                }
                _ => Json::List(vec![item]),
            }
        }
        _ => feature("Value", "dtype", Json::Text(dtype_of(field)?)),
    })
}

/// The name of a primitive field's Arrow type.
fn dtype_of(field: &Field) -> Option<String> {
    let (meaning, ty) = (&field.meaning, &field.ty);
    let bytes = if ty.is_text() { "string" } else { "binary" };
    Some(match (meaning.arrow_type(), ty) {
        (Some(ArrowType::Duration(unit)), _) => format!("duration[{unit}]"),
        (Some(ArrowType::Large), _) => format!("large_{bytes}"),
        (Some(ArrowType::View), _) => format!("{bytes}_view"),
        (_, Type::Timestamp { unit, utc: false }) => format!("timestamp[{unit}]"),
        (_, Type::Timestamp { unit, .. }) => {
            format!("timestamp[{unit}, tz={}]", meaning.zone().unwrap_or("UTC"))
        }
        (_, Type::Time { unit, .. }) if ty.layout() == Layout::Fixed(4) => {
            format!("time32[{unit}]")
        }
        (_, Type::Time { unit, .. }) => format!("time64[{unit}]"),
        (_, Type::Decimal { precision, scale }) => {
            format!(
                "decimal{}({precision}, {scale})",
                if *precision <= 38 { 128 } else { 256 }
            )
        }
        (_, Type::Date) => "date32".to_owned(),
        (_, Type::Int96 | Type::Interval | Type::Uuid | Type::FixedBinary(_)) => return None,
        _ if ty.layout() == Layout::Views => bytes.to_owned(),
        _ if ty.children().is_empty() => ty.name().to_owned(),
        _ => return None,
    })
}

/// Whether a feature is more than values in lists and structs.
fn is_special(feature: &Json) -> bool {
    match kind_of(feature) {
        Some("Value") => false,
        Some("List" | "LargeList" | "Sequence") => is_special(feature.get("feature")),
        Some(_) => true,
        None => {
            let members = feature.members().iter().map(|(_, member)| member);
            members.chain(feature.items()).any(is_special)
        }
    }
}

impl Dialect for HuggingFace {
    fn key(&self) -> &'static str {
        "huggingface"
    }

    fn read(&self, root: &Json, schema: &Schema) -> Option<Notes> {
        let mut notes = Notes::new();
        read_features(root.find("info")?.get("features"), schema, &[], &mut notes);
        Some(notes)
    }

    /// A column that has no feature gets the one that its Arrow type suggests.
    fn write(&self, root: Json, schema: &Schema, notes: &Notes) -> Option<Json> {
        let member = |field: &Field| Some((field.name.clone(), write_feature(field, &[], notes)?));
        let features = Json::Object(schema.fields().iter().filter_map(member).collect());
        let info = root.get("info").clone().with("features", features);
        Some(root.with("info", info).without("fingerprint"))
    }

    fn cast(&self, note: &Json, from: &Field, to: &Field) -> Option<Json> {
        (is_special(note) && from.ty.is_stored_like(&to.ty)).then(|| note.clone())
    }

    fn label(&self, note: &Json, _: &Field) -> Option<String> {
        // Versions differ in which defaults they spell out, and whether to decode is no part of the data.
        let counts = |(key, value): &&(String, Json)| {
            *value != Json::Null && !["_type", "decode", "id"].contains(&&**key)
        };
        let mut settings: Vec<_> = note.members().iter().filter(counts).cloned().collect();
        settings.sort_by(|a, b| a.0.cmp(&b.0));
        let kind = kind_of(note).unwrap_or("feature").escape_debug();
        is_special(note).then(|| format!("Hugging Face's {kind} {}", Json::Object(settings)))
    }

    fn merge(&self, first: Json, _: Option<&Json>) -> Json {
        first
    }

    fn rename(&self, root: &mut Json, old: &str, new: &str) {
        if let Some(features) = root
            .get_mut("info")
            .and_then(|info| info.get_mut("features"))
        {
            features.rename_member(old, new);
        }
    }
}
