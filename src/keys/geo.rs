//! GeoParquet's key `geo`, and the GeoArrow extension types that say the same of one field.

use super::dialect::{Dialect, Notes, below};
use super::json::Json;
use crate::schema::{Field, Schema, Type};

/// The default: longitude and latitude on WGS 84.
const CRS84: &str = "OGC:CRS84";

/// A note is the entry of one geometry column.
pub(super) struct Geo;

/// The metadata of the extension type `geoarrow.wkb` for a geometry or geography.
#[cold]
pub(super) fn extension_of(ty: &Type) -> String {
    let (crs, edges) = match ty {
        Type::Geography { crs, edges } => (crs.as_deref(), Some(edges)),
        Type::Geometry { crs } => (crs.as_deref(), None),
        _ => (None, None),
    };
    let crs = crs.unwrap_or(CRS84);
    let projjson = Json::parse(crs.as_bytes()).filter(|json| !json.members().is_empty());
    let mut metadata = Json::object([("crs", projjson.unwrap_or(Json::text(crs)))]);
    if let Some(edges) = edges {
        metadata = metadata.with(
            "edges",
            Json::Text(format!("{edges:?}").to_ascii_lowercase()),
        );
    }
    metadata.to_string()
}

/// Whether a field's extension type is GeoArrow's. Those are compared as notes, not byte for byte.
pub(super) fn is_geoarrow(field: &Field) -> bool {
    field
        .meaning
        .extension()
        .is_some_and(|(name, _)| name.starts_with("geoarrow."))
}

fn add_implied(field: &Field, path: &[String], notes: &mut Notes) {
    let path = below(path, &field.name);
    field
        .ty
        .children()
        .iter()
        .for_each(|child| add_implied(child, &path, notes));
    let metadata = match (field.meaning.extension(), &field.ty) {
        (Some((name, metadata)), _) if is_geoarrow(field) => {
            (&name["geoarrow.".len()..], metadata.to_vec())
        }
        (_, Type::Geometry { .. } | Type::Geography { .. }) => {
            ("wkb", extension_of(&field.ty).into())
        }
        _ => return,
    };
    let (encoding, said) = (metadata.0, Json::parse(&metadata.1).unwrap_or(Json::Null));
    let note = [
        ("encoding", Json::text(encoding)),
        ("crs", said.get("crs").clone()),
        ("edges", said.get("edges").clone()),
    ];
    notes.insert(path, Json::object(note));
}

/// A name that is the same for one system, whichever version of PROJ spelled it out.
fn name_of_crs(crs: Option<&Json>) -> String {
    let name = match crs {
        None => CRS84.to_owned(),
        Some(Json::Null) => "an unknown CRS".to_owned(),
        Some(Json::Text(name)) => name.escape_debug().to_string(),
        Some(crs) => match crs.find("id") {
            Some(id) => format!("{}:{}", id.get("authority"), id.get("code")).replace('"', ""),
            None => crs.clone().without("$schema").to_string(),
        },
    };
    // GeoParquet puts longitude first whatever the CRS says, so these two have the same coordinates.
    if name == "EPSG:4326" {
        CRS84.to_owned()
    } else {
        name
    }
}

/// A box that holds both. `None` if either is absent or crosses the antimeridian.
fn widened(first: &Json, second: &Json) -> Option<Json> {
    // The least and greatest of each dimension.
    let ranges = |json: &Json| {
        let numbers: Vec<f64> = json
            .items()
            .iter()
            .map(Json::as_number)
            .collect::<Option<_>>()?;
        let (least, greatest) = numbers.split_at(numbers.len() / 2);
        let ranges: Vec<(f64, f64)> = least
            .iter()
            .copied()
            .zip(greatest.iter().copied())
            .collect();
        let is_sound =
            |(least, greatest): &(f64, f64)| least <= greatest && (greatest - least).is_finite();
        (matches!(numbers.len(), 4 | 6 | 8) && ranges.iter().all(is_sound)).then_some(ranges)
    };
    let both = ranges(first)?.into_iter().zip(ranges(second)?);
    let (least, greatest): (Vec<f64>, Vec<f64>) =
        both.map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))).unzip();
    let number = |number: &f64| Json::word(format_args!("{number:?}"));
    Some(Json::List(
        least.iter().chain(&greatest).map(number).collect(),
    ))
}

/// The paths of the fields that hold each row's bounding box.
fn covering_paths(note: &Json) -> impl Iterator<Item = &[Json]> {
    note.get("covering")
        .get("bbox")
        .members()
        .iter()
        .map(|(_, path)| path.items())
}

fn has_path(schema: &Schema, path: &[Json]) -> bool {
    let mut fields = Some(schema);
    path.iter().all(|name| {
        let field = fields
            .zip(name.as_text())
            .and_then(|(fields, name)| fields.fields().get(fields.position(name)?));
        fields = field.and_then(|field| field.ty.fields());
        field.is_some()
    })
}

impl Dialect for Geo {
    fn key(&self) -> &'static str {
        "geo"
    }

    fn read(&self, root: &Json, _: &Schema) -> Option<Notes> {
        let columns = root.find("columns")?.members().iter();
        Some(
            columns
                .map(|(name, note)| (vec![name.clone()], note.clone()))
                .collect(),
        )
    }

    fn implied(&self, schema: &Schema) -> Notes {
        let mut notes = Notes::new();
        let is_geometry = |field: &Field| {
            is_geoarrow(field) || matches!(field.ty, Type::Geometry { .. } | Type::Geography { .. })
        };
        let columns = schema
            .fields()
            .iter()
            .filter(|column| column.any(&is_geometry));
        columns.for_each(|column| add_implied(column, &[], &mut notes));
        notes
    }

    fn write(&self, root: Json, schema: &Schema, notes: &Notes) -> Option<Json> {
        let column = |field: &Field| {
            let mut note = notes.get(&below(&[], &field.name))?.clone();
            if !covering_paths(&note).all(|path| has_path(schema, path)) {
                note = note.without("covering");
            }
            // These are the two things that a note from an extension type lacks.
            if note.get("encoding").as_text() == Some("wkb") {
                note = note.with("encoding", Json::text("WKB"));
            }
            if note.find("geometry_types").is_none() {
                note = note.with("geometry_types", Json::List(Vec::new()));
            }
            if note.find("edges") == Some(&Json::Null) {
                note = note.without("edges");
            }
            Some((field.name.clone(), note))
        };
        let columns: Vec<(String, Json)> = schema.fields().iter().filter_map(column).collect();
        let is_primary =
            |(name, _): &&(String, Json)| root.get("primary_column").as_text() == Some(name);
        let primary = Json::text(&columns.iter().find(is_primary).or(columns.first())?.0);
        Some(
            root.with("primary_column", primary)
                .with("columns", Json::Object(columns)),
        )
    }

    fn cast(&self, note: &Json, from: &Field, to: &Field) -> Option<Json> {
        let is_wkb = |ty: &Type| {
            matches!(
                ty,
                Type::Binary | Type::Geometry { .. } | Type::Geography { .. }
            )
        };
        (from.ty.is_stored_like(&to.ty) || is_wkb(&from.ty) && to.ty == Type::Binary)
            .then(|| note.clone())
    }

    fn label(&self, note: &Json, _: &Field) -> Option<String> {
        let encoding = note
            .get("encoding")
            .as_text()
            .unwrap_or("WKB")
            .to_uppercase();
        let mut label = format!(
            "{} geometry in {}",
            encoding.escape_debug(),
            name_of_crs(note.find("crs"))
        );
        if let Some(edges) = note
            .get("edges")
            .as_text()
            .filter(|&edges| edges != "planar")
        {
            label += &format!(" with {edges:?} edges");
        }
        if let Some(epoch) = note.get("epoch").as_number::<f64>() {
            label += &format!(" at epoch {epoch}");
        }
        Some(label)
    }

    fn merge(&self, mut first: Json, second: Option<&Json>) -> Json {
        let second = second.unwrap_or(&Json::Null);
        // An empty list says that the types are not known.
        let mut types: Vec<&str> = match (
            first.get("geometry_types").items(),
            second.get("geometry_types").items(),
        ) {
            (ours @ [_, ..], theirs @ [_, ..]) => ours
                .iter()
                .chain(theirs)
                .filter_map(Json::as_text)
                .collect(),
            _ => Vec::new(),
        };
        types.sort_unstable();
        types.dedup();
        let types = Json::List(types.into_iter().map(Json::text).collect());
        first = match widened(first.get("bbox"), second.get("bbox")) {
            Some(bbox) => first.with("bbox", bbox),
            None => first.without("bbox"),
        };
        for claim in ["orientation", "covering"] {
            if first.get(claim) != second.get(claim) {
                first = first.without(claim);
            }
        }
        first.with("geometry_types", types)
    }

    /// A later version allows all that an earlier one does.
    fn merge_roots(&self, first: Json, second: &Json) -> Json {
        match first.get("version").as_text() < second.get("version").as_text() {
            true => first.with("version", second.get("version").clone()),
            false => first,
        }
    }

    fn rename(&self, root: &mut Json, old: &str, new: &str) {
        root.get_mut("primary_column")
            .into_iter()
            .for_each(|name| name.replace_text(old, new));
        let Some(columns) = root.get_mut("columns") else {
            return;
        };
        columns.rename_member(old, new);
        let notes = columns.members_mut().iter_mut().map(|(_, note)| note);
        for bbox in notes.filter_map(|note| note.get_mut("covering")?.get_mut("bbox")) {
            let starts = bbox
                .members_mut()
                .iter_mut()
                .filter_map(|(_, path)| path.items_mut().first_mut());
            starts.for_each(|column| column.replace_text(old, new));
        }
    }
}
