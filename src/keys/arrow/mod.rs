//! The key `ARROW:schema`: an Arrow IPC message in base64, which pyarrow, Polars and arrow-rs write.
//!
//! The numbers here are those of `Schema.fbs` and `Message.fbs` in Arrow's format.

mod decode;
mod encode;

pub(super) use decode::ArrowSchema;
pub(super) use encode::encode;

use super::geo;
use crate::schema::meaning::{EXTENSION_METADATA, EXTENSION_NAME};
use crate::schema::{Field, KeyValue, Meaning, Type};

pub(super) const KEY: &str = "ARROW:schema";
const FIELD_ID: &str = "PARQUET:field_id";
/// Since Arrow 0.15, this stands before a message's length.
const CONTINUATION: [u8; 4] = [0xff; 4];

/// The slots of the table `Field`.
mod field {
    pub const NAME: usize = 0;
    pub const NULLABLE: usize = 1;
    pub const TYPE_TAG: usize = 2;
    pub const TYPE: usize = 3;
    pub const DICTIONARY: usize = 4;
    pub const CHILDREN: usize = 5;
    pub const METADATA: usize = 6;
}

/// The members of the union `Type`.
mod tag {
    pub const NULL: u32 = 1;
    pub const INT: u32 = 2;
    pub const FLOAT: u32 = 3;
    pub const BINARY: u32 = 4;
    pub const UTF8: u32 = 5;
    pub const BOOL: u32 = 6;
    pub const DECIMAL: u32 = 7;
    pub const DATE: u32 = 8;
    pub const TIME: u32 = 9;
    pub const TIMESTAMP: u32 = 10;
    pub const INTERVAL: u32 = 11;
    pub const LIST: u32 = 12;
    pub const STRUCT: u32 = 13;
    pub const FIXED_BINARY: u32 = 15;
    pub const FIXED_LIST: u32 = 16;
    pub const MAP: u32 = 17;
    pub const DURATION: u32 = 18;
    pub const LARGE_BINARY: u32 = 19;
    pub const LARGE_UTF8: u32 = 20;
    pub const LARGE_LIST: u32 = 21;
    pub const RUN_ENDS: u32 = 22;
    pub const BINARY_VIEW: u32 = 23;
    pub const UTF8_VIEW: u32 = 24;
    pub const LIST_VIEW: u32 = 25;
    pub const LARGE_LIST_VIEW: u32 = 26;
}

/// Arrow's integers, each with its bits and whether it is signed.
const INTEGERS: [(Type, u32, bool); 8] = [
    (Type::Int8, 8, true),
    (Type::Int16, 16, true),
    (Type::Int32, 32, true),
    (Type::Int64, 64, true),
    (Type::UInt8, 8, false),
    (Type::UInt16, 16, false),
    (Type::UInt32, 32, false),
    (Type::UInt64, 64, false),
];

/// The Arrow extension type that stands for a Parquet type, with its metadata.
fn implied_extension(ty: &Type) -> Option<(&'static str, String)> {
    Some(match ty {
        Type::Uuid => ("arrow.uuid", String::new()),
        Type::Json => ("arrow.json", String::new()),
        Type::Variant(_) => ("arrow.parquet.variant", String::new()),
        Type::Geometry { .. } | Type::Geography { .. } => ("geoarrow.wkb", geo::extension_of(ty)),
        _ => return None,
    })
}

impl Field {
    /// The metadata that Arrow gives this field: that of its meaning, its id, and the extension type
    /// that stands for a type such as `uuid`.
    pub fn arrow_metadata(&self) -> Vec<KeyValue> {
        let mut entries = self.meaning.metadata().to_vec();
        if self.meaning.extension().is_none()
            && let Some((name, metadata)) = implied_extension(&self.ty)
        {
            entries.push(KeyValue::new(EXTENSION_NAME, name));
            entries.push(KeyValue::new(EXTENSION_METADATA, metadata));
        }
        entries.extend(self.id.map(|id| KeyValue::new(FIELD_ID, id.to_string())));
        entries
    }

    /// The same field with `meaning` and the metadata of an Arrow field. What Parquet records by itself
    /// is left out, as are lath's own notes on types.
    pub fn with_arrow_metadata(self, meaning: Meaning, mut entries: Vec<KeyValue>) -> Field {
        entries.retain(|entry| entry.key != FIELD_ID && !entry.key.starts_with(b"lath:"));
        if entries.is_empty() {
            return self.fitted(meaning);
        }
        let meaning = meaning.with_metadata(entries);
        let is_implied = implied_extension(&self.ty).is_some_and(|(name, metadata)| {
            meaning.extension() == Some((name, metadata.as_bytes()))
        });
        match is_implied {
            true => self.fitted(meaning.without_extension()),
            false => self.fitted(meaning),
        }
    }
}
