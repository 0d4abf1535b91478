//! The footer's keys that describe the data, and what becomes of them when the data changes.
//!
//! `ARROW:schema` and Spark's calendar keys become the [`Meaning`](crate::Meaning) of fields when a
//! file is read (`stored`), and are made from those again when one is written. The keys of pandas,
//! Spark, Hugging Face and GeoParquet stay JSON, and each is edited through its `dialect`.
//!
//! A [`Description`] answers the three questions that every writer has: what the keys become when
//! columns are selected, renamed or cast; what they become when inputs are joined; and whether rows
//! may be added under them.

mod agree;
mod arrow;
mod base64;
mod calendar;
mod description;
mod dialect;
mod flatbuffer;
#[cfg(all(any(test, fuzzing), feature = "write"))]
pub(crate) mod fuzzing;
mod geo;
mod huggingface;
mod json;
mod pandas;
mod range_index;
mod spark;
mod stored;

pub(crate) use agree::same_extension;
pub use description::Description;
pub use range_index::RangeIndex;
pub(crate) use stored::StoredKeys;

use crate::schema::KeyValue;

/// Accounts of the schema that lath does not edit. They are kept only while the columns stay as they are.
const OPAQUE: [&str; 5] = [
    "parquet.avro.schema",
    "avro.schema",
    "parquet.proto.descriptor",
    "thrift.descriptor",
    "iceberg.schema",
];

impl KeyValue {
    /// Whether the entry is another program's account of the columns, which is wrong once they
    /// change. A [`Description`] keeps such entries right.
    pub fn describes_schema(&self) -> bool {
        let edited = dialect::ALL.iter().map(|dialect| dialect.key());
        let mut keys = edited.chain(OPAQUE).chain([arrow::KEY]);
        keys.any(|key| self.key == key)
    }
}

/// Each key once, in the place where it first stands, with the value that it was given last.
pub(crate) fn last_values(entries: impl IntoIterator<Item = KeyValue>) -> Vec<KeyValue> {
    let (mut places, mut kept) = (std::collections::HashMap::new(), Vec::<KeyValue>::new());
    for entry in entries {
        let place = *places.entry(entry.key.clone()).or_insert(kept.len());
        match kept.get_mut(place) {
            Some(earlier) => *earlier = entry,
            None => kept.push(entry),
        }
    }
    kept
}

/// Gives `key` this value, or removes it.
fn set(entries: &mut Vec<KeyValue>, key: &str, value: Option<&[u8]>) {
    let place = entries.iter().position(|entry| entry.key == key);
    match (place, value) {
        (Some(place), Some(value)) => entries[place] = KeyValue::new(key, value),
        (Some(place), None) => drop(entries.remove(place)),
        (None, Some(value)) => entries.push(KeyValue::new(key, value)),
        (None, None) => {}
    }
}
