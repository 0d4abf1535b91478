//! Spark's own schema, which it trusts over Parquet's. Only this says that a `long` is an interval,
//! or that a struct is a vector.

use super::dialect::{Dialect, Notes, below};
use super::json::Json;
use crate::schema::{Field, Schema, TimeUnit, Type};

/// A note has the `metadata` of a struct's field, and the `type` unless that is a plain container.
pub(super) struct Spark;

/// Notes the fields of a Spark struct, of which the file has those in `stored`.
fn read_fields(json: &Json, stored: &Schema, path: &[String], notes: &mut Notes) -> Option<()> {
    for entry in json.find("fields")?.items() {
        let name = entry.get("name").as_text()?;
        let ty = stored.position(name).map(|at| &stored.fields()[at].ty);
        if ty.is_none() && !path.is_empty() {
            continue;
        }
        let path = below(path, name);
        let note = Json::object([("metadata", entry.get("metadata").clone())]);
        read_type(
            entry.get("type"),
            ty.unwrap_or(&Type::Null),
            &path,
            note,
            notes,
        )?;
    }
    Some(())
}

fn read_type(
    json: &Json,
    ty: &Type,
    path: &[String],
    mut note: Json,
    notes: &mut Notes,
) -> Option<()> {
    let mut read_child = |key: &str, child: &Field| {
        read_type(
            json.get(key),
            &child.ty,
            &below(path, &child.name),
            Json::object([]),
            notes,
        )
    };
    match (json.get("type").as_text(), ty, ty.children()) {
        (Some("array"), Type::List(_), [element]) => read_child("elementType", element)?,
        (Some("map"), Type::Map(_), [key, value]) => {
            read_child("keyType", key)?;
            read_child("valueType", value)?;
        }
        (Some("struct"), Type::Struct(fields), _) => read_fields(json, fields, path, notes)?,
        _ => note = note.with("type", json.clone()),
    }
    notes.insert(path.to_vec(), note);
    Some(())
}

fn write_fields(fields: &Schema, path: &[String], notes: &Notes) -> Option<Json> {
    let entry = |field: &Field| {
        let path = below(path, &field.name);
        let metadata = notes.get(&path).map(|note| note.get("metadata"));
        let metadata = metadata
            .filter(|metadata| **metadata != Json::Null)
            .cloned();
        Some(Json::object([
            ("name", Json::text(&field.name)),
            ("type", write_type(&field.ty, &path, notes)?),
            ("nullable", Json::word(field.nullable)),
            ("metadata", metadata.unwrap_or(Json::object([]))),
        ]))
    };
    let fields = fields.fields().iter().map(entry).collect::<Option<_>>()?;
    Some(Json::object([
        ("type", Json::text("struct")),
        ("fields", Json::List(fields)),
    ]))
}

/// `None` for a type that Spark cannot read, with or without this key.
fn write_type(ty: &Type, path: &[String], notes: &Notes) -> Option<Json> {
    if let Some(known) = notes.get(path).and_then(|note| note.find("type")) {
        return Some(known.clone());
    }
    let child = |child: &Field| write_type(&child.ty, &below(path, &child.name), notes);
    Some(match (ty, ty.children()) {
        (Type::Struct(fields), _) => write_fields(fields, path, notes)?,
        (Type::List(_), [element]) => Json::object([
            ("type", Json::text("array")),
            ("elementType", child(element)?),
            ("containsNull", Json::word(element.nullable)),
        ]),
        (Type::Map(_), [key, value]) => Json::object([
            ("type", Json::text("map")),
            ("keyType", child(key)?),
            ("valueType", child(value)?),
            ("valueContainsNull", Json::word(value.nullable)),
        ]),
        (
            Type::Decimal {
                precision: precision @ ..=38,
                scale,
            },
            _,
        ) => Json::Text(format!("decimal({precision},{scale})")),
        _ => Json::text(name_of(ty)?),
    })
}

/// What Spark reads a primitive type as, where nothing tells it otherwise.
fn name_of(ty: &Type) -> Option<&'static str> {
    use Type::*;
    Some(match ty {
        Bool => "boolean",
        Int8 => "byte",
        Int16 | UInt8 => "short",
        Int32 | UInt16 | Null => "integer",
        Int64 | UInt32 => "long",
        UInt64 => "decimal(20,0)",
        Float32 => "float",
        Float64 => "double",
        Date => "date",
        Timestamp {
            unit: TimeUnit::Nanos,
            ..
        } => return None,
        Timestamp { utc: true, .. } | Int96 => "timestamp",
        Timestamp { .. } => "timestamp_ntz",
        String | Enum | Json => "string",
        Binary | Bson | FixedBinary(_) => "binary",
        Variant(_) => "variant",
        _ => return None,
    })
}

/// The interval or user-defined type that a note names, in words.
fn special_type(note: &Json) -> Option<String> {
    let ty = note.get("type");
    if ty.get("type").as_text() == Some("udt") {
        return Some(format!(
            "Spark's {}",
            ty.find("class").unwrap_or(ty.get("pyClass"))
        ));
    }
    let interval = ty.as_text().filter(|name| name.starts_with("interval"));
    interval.map(|name| format!("Spark's {name:?}"))
}

impl Dialect for Spark {
    fn key(&self) -> &'static str {
        "org.apache.spark.sql.parquet.row.metadata"
    }

    fn read(&self, root: &Json, schema: &Schema) -> Option<Notes> {
        let mut notes = Notes::new();
        read_fields(root, schema, &[], &mut notes).map(|()| notes)
    }

    fn write(&self, _: Json, schema: &Schema, notes: &Notes) -> Option<Json> {
        write_fields(schema, &[], notes)
    }

    fn cast(&self, note: &Json, from: &Field, to: &Field) -> Option<Json> {
        Some(match from.ty.is_stored_like(&to.ty) {
            true => note.clone(),
            false => note.clone().without("type"),
        })
    }

    fn label(&self, note: &Json, _: &Field) -> Option<String> {
        special_type(note)
    }

    fn merge(&self, mut first: Json, second: Option<&Json>) -> Json {
        for key in ["type", "metadata"] {
            let differs = second.is_some_and(|second| second.get(key) != first.get(key));
            if differs && (key != "type" || special_type(&first).is_none()) {
                first = first.without(key);
            }
        }
        first
    }

    fn rename(&self, root: &mut Json, old: &str, new: &str) {
        let fields = root.get_mut("fields").into_iter().flat_map(Json::items_mut);
        fields
            .filter_map(|field| field.get_mut("name"))
            .for_each(|name| name.replace_text(old, new));
    }
}
