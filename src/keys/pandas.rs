//! The key `pandas`: each column's dtype, and which columns are the index.

use std::collections::HashSet;

use super::agree::is_utc;
use super::dialect::{Dialect, Notes};
use super::json::Json;
use crate::schema::{DictionaryType, Field, KeyValue, Layout, Meaning, Schema, Type};

pub(super) const KEY: &str = "pandas";

/// The dtypes that can hold a null without turning into floats or objects.
const NULLABLE: [(Type, &str); 11] = [
    (Type::Int8, "Int8"),
    (Type::Int16, "Int16"),
    (Type::Int32, "Int32"),
    (Type::Int64, "Int64"),
    (Type::UInt8, "UInt8"),
    (Type::UInt16, "UInt16"),
    (Type::UInt32, "UInt32"),
    (Type::UInt64, "UInt64"),
    (Type::Bool, "boolean"),
    (Type::Float32, "Float32"),
    (Type::Float64, "Float64"),
];

pub(super) struct Pandas;

/// The name of the stored column that an entry of `columns` is about.
fn field_name(note: &Json) -> Option<&str> {
    note.get("field_name")
        .as_text()
        .or(note.get("name").as_text())
}

fn dtype(note: &Json) -> &str {
    note.get("numpy_type").as_text().unwrap_or_default()
}

fn is_nullable(note: &Json) -> bool {
    dtype(note).ends_with("[pyarrow]") || NULLABLE.iter().any(|(_, name)| *name == dtype(note))
}

/// The meaning of each column of `schema`, for as long as the key names them in order, as fastparquet does.
#[cold]
pub(super) fn meanings(entries: &[KeyValue], schema: &Schema) -> Vec<Meaning> {
    let root = KeyValue::find(entries, KEY)
        .and_then(Json::parse)
        .unwrap_or(Json::Null);
    let meaning = |(note, field): (&Json, &Field)| {
        let metadata = note.get("metadata");
        let is_categorical = note.get("pandas_type").as_text() == Some("categorical");
        let kind = is_categorical
            .then(|| DictionaryType::new(*metadata.get("ordered") == Json::word(true)));
        // The C interface could not carry a NUL.
        let zone = metadata
            .get("timezone")
            .as_text()
            .filter(|zone| !zone.contains('\0'));
        let meaning = Meaning::new().with_dictionary(kind).with_zone(zone);
        (field_name(note)? == field.name).then_some(meaning)
    };
    root.get("columns")
        .items()
        .iter()
        .zip(schema.fields())
        .map_while(meaning)
        .collect()
}

pub(super) fn index_columns(entries: &[KeyValue]) -> Vec<String> {
    let root = KeyValue::find(entries, KEY)
        .and_then(Json::parse)
        .unwrap_or(Json::Null);
    let levels = root.get("index_columns").items().iter();
    levels
        .filter_map(Json::as_text)
        .map(str::to_owned)
        .collect()
}

/// The `pandas_type`, `numpy_type` and `metadata` that pandas gives such a field.
fn types_of(field: &Field) -> (String, String, Json) {
    let (meaning, ty) = (&field.meaning, &field.ty);
    let plain = |pandas: &str, numpy: &str| (pandas.to_owned(), numpy.to_owned(), Json::Null);
    if let Some(kind) = meaning.dictionary() {
        let metadata = Json::object([("ordered", Json::word(kind.ordered))]);
        return ("categorical".to_owned(), kind.index.to_string(), metadata);
    }
    match (meaning.duration(), ty) {
        (Some(unit), _) => plain("timedelta", &format!("timedelta64[{unit}]")),
        (_, Type::Timestamp { unit, utc: true }) => {
            let zone = Json::object([("timezone", Json::text(meaning.zone().unwrap_or("UTC")))]);
            ("datetimetz".to_owned(), format!("datetime64[{unit}]"), zone)
        }
        (_, Type::Timestamp { unit, .. }) => plain("datetime", &format!("datetime64[{unit}]")),
        (_, Type::Int96) => plain("datetime", "datetime64[ns]"),
        (_, Type::Date | Type::Time { .. }) => plain(ty.name(), "object"),
        _ if *ty == Type::Float16 || NULLABLE.iter().any(|(known, _)| known == ty) => {
            plain(ty.name(), ty.name())
        }
        _ if ty.is_text() => plain("unicode", "object"),
        _ if ty.layout() == Layout::Views => plain("bytes", "object"),
        _ => plain("object", "object"),
    }
}

impl Dialect for Pandas {
    fn key(&self) -> &'static str {
        KEY
    }

    fn read(&self, root: &Json, _: &Schema) -> Option<Notes> {
        let named = |note: &Json| Some((vec![field_name(note)?.to_owned()], note.clone()));
        root.find("columns")?.items().iter().map(named).collect()
    }

    fn write(&self, mut root: Json, schema: &Schema, notes: &Notes) -> Option<Json> {
        let note_on = |name: &str| notes.get(&[name.to_owned()][..]);
        // A range is an object, and a stored level of the index is its column's name.
        let is_left = |level: &&Json| level.as_text().is_none_or(|name| note_on(name).is_some());
        let index: Vec<Json> = root
            .get("index_columns")
            .items()
            .iter()
            .filter(is_left)
            .cloned()
            .collect();
        let levels: HashSet<&str> = index.iter().filter_map(Json::as_text).collect();
        let column = |field: &Field| {
            let note = note_on(&field.name)?.clone();
            let needs_name =
                *note.get("name") == Json::Null && field.name.starts_with("__index_level_");
            Some(match needs_name && !levels.contains(&*field.name) {
                true => note.with("name", Json::text(&field.name)),
                false => note,
            })
        };
        let columns: Vec<Json> = schema.fields().iter().filter_map(column).collect();
        // This says how to turn names back into numbers or tuples, which a new column's name is not.
        if columns.len() < schema.fields().len() {
            root = root.with("column_indexes", Json::List(Vec::new()));
        }
        Some(
            root.with("columns", Json::List(columns))
                .with("index_columns", Json::List(index)),
        )
    }

    fn cast(&self, note: &Json, from: &Field, to: &Field) -> Option<Json> {
        let (old, new) = (types_of(from), types_of(to));
        let same_extension = from.meaning.extension() == to.meaning.extension();
        if old == new && same_extension && from.ty.is_stored_like(&to.ty) {
            return Some(note.clone());
        }
        let (pandas_type, mut numpy_type, mut metadata) = new;
        if pandas_type == "categorical"
            && let Some(count) = note.get("metadata").find("num_categories")
        {
            metadata = metadata.with("num_categories", count.clone());
        }
        // Nulls in any other dtype would turn an integer into a float, and round it.
        let may_hold_nulls = is_nullable(note)
            || to.nullable && !dtype(note).contains("int") && dtype(note) != "bool";
        if let Some((ty, name)) = NULLABLE.iter().find(|(ty, _)| ty.name() == pandas_type)
            && (is_nullable(note) || may_hold_nulls && !matches!(ty, Type::Float32 | Type::Float64))
        {
            numpy_type = (*name).to_owned();
        }
        let note = note.clone().with("pandas_type", Json::Text(pandas_type));
        Some(
            note.with("numpy_type", Json::Text(numpy_type))
                .with("metadata", metadata),
        )
    }

    /// A zone or period that only this key knows of, as with INT96 and in fastparquet's files.
    fn label(&self, note: &Json, field: &Field) -> Option<String> {
        if dtype(note).starts_with("period[") && field.meaning.extension().is_none() {
            return Some(format!("pandas' {:?}", dtype(note)));
        }
        let zone = note.get("metadata").get("timezone").as_text()?;
        let is_said = match field.ty {
            Type::Int96 => false,
            Type::Timestamp { utc: true, .. } => field.meaning.zone().is_some() || is_utc(zone),
            _ => true,
        };
        (!is_said).then(|| format!("pandas' time in {zone:?}"))
    }

    fn merge(&self, first: Json, second: Option<&Json>) -> Json {
        match second {
            Some(second) if is_nullable(second) && !is_nullable(&first) => {
                first.with("numpy_type", second.get("numpy_type").clone())
            }
            _ => first,
        }
    }

    fn with_nulls(&self, note: Json) -> Json {
        let is_exact = |ty: &Type| !matches!(ty, Type::Float32 | Type::Float64);
        let is_plain = note.get("pandas_type").as_text() == Some(dtype(&note));
        match NULLABLE
            .iter()
            .find(|(ty, _)| is_exact(ty) && ty.name() == dtype(&note))
        {
            Some((_, name)) if is_plain => note.with("numpy_type", Json::text(name)),
            _ => note,
        }
    }

    fn merge_roots(&self, mut first: Json, second: &Json) -> Json {
        let empty = [
            ("index_columns", Json::List(Vec::new())),
            ("column_indexes", Json::List(Vec::new())),
            ("attributes", Json::Object(Vec::new())),
        ];
        for (key, empty) in empty {
            if first.get(key) != second.get(key) {
                first = first.with(key, empty);
            }
        }
        first
    }

    fn rename(&self, root: &mut Json, old: &str, new: &str) {
        for level in root
            .get_mut("index_columns")
            .into_iter()
            .flat_map(Json::items_mut)
        {
            level.replace_text(old, new);
        }
        for note in root
            .get_mut("columns")
            .into_iter()
            .flat_map(Json::items_mut)
        {
            if field_name(note) == Some(old) {
                *note = note
                    .clone()
                    .with("name", Json::text(new))
                    .with("field_name", Json::text(new));
            }
        }
        // The new name is text, whatever the others stand for.
        let is_text = |level: &Json| {
            matches!(
                level.get("pandas_type").as_text(),
                Some("unicode" | "string")
            )
        };
        if !matches!(root.get("column_indexes").items(), [level] if is_text(level)) {
            *root = root.clone().with("column_indexes", Json::List(Vec::new()));
        }
    }
}
