//! The keys by which Spark says in which calendar a file's dates and timestamps are.
//!
//! Spark looks at them only if the file has its version. Before 3.0 it wrote dates and timestamps in
//! the hybrid calendar, and before 3.1 INT96. Since then, a key says so.

use super::set;
use crate::schema::{Calendar, Field, KeyValue, Schema, Type};

const VERSION: &str = "org.apache.spark.version";
const LEGACY: &str = "org.apache.spark.legacyDateTime";
const LEGACY_INT96: &str = "org.apache.spark.legacyINT96";
const ZONE: &str = "org.apache.spark.timeZone";
/// The first version that has all of these keys.
const WITH_ALL_KEYS: &str = "3.2.0";

/// Each timestamp field gets a copy of the zone's name. No real one is half as long.
const LONGEST_ZONE: usize = 100;

/// Which kinds of values are in the hybrid calendar. A file can say so only for all its columns at once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Calendars {
    dates_and_timestamps: bool,
    int96: bool,
    zone: Option<String>,
}

impl Calendars {
    /// What `entries` say. Spark compares versions as text, and so does this.
    pub fn of_keys(entries: &[KeyValue]) -> Calendars {
        let find = |key| KeyValue::find(entries, key);
        let Some(version) = find(VERSION) else {
            return Calendars::default();
        };
        let dates_and_timestamps = version < &b"3.0.0"[..] || find(LEGACY).is_some();
        let int96 = version < &b"3.1.0"[..] || find(LEGACY_INT96).is_some();
        let zone = find(ZONE).filter(|_| dates_and_timestamps || int96);
        Calendars {
            dates_and_timestamps,
            int96,
            zone: zone.map(|zone| {
                String::from_utf8_lossy(zone)
                    .chars()
                    .take(LONGEST_ZONE)
                    .collect()
            }),
        }
    }

    /// The same, with each kind added that a field of `schema` has in the hybrid calendar.
    pub fn with_those_of(mut self, schema: &Schema) -> Calendars {
        let mut add = |leaf: &Field| {
            if let Calendar::Hybrid { zone } = leaf.meaning.calendar() {
                self.int96 |= leaf.ty == Type::Int96;
                self.dates_and_timestamps |= leaf.ty != Type::Int96;
                self.zone = self.zone.take().or(zone.clone());
            }
        };
        schema
            .fields()
            .iter()
            .for_each(|field| field.for_each_leaf(&mut add));
        self
    }

    pub fn are_gregorian(&self) -> bool {
        !self.dates_and_timestamps && !self.int96
    }

    /// `field` with these calendars, if that changes it.
    #[cold]
    pub fn label(&self, field: &Field) -> Option<Field> {
        let is_hybrid = |leaf: &Field| match leaf.ty {
            Type::Int96 => self.int96,
            Type::Date | Type::Timestamp { utc: true, .. } => self.dates_and_timestamps,
            _ => false,
        };
        let mut label = |leaf: &Field| match (leaf.meaning.clone(), self.zone.clone()) {
            (meaning, zone) if is_hybrid(leaf) => meaning.with_calendar(Calendar::Hybrid { zone }),
            (meaning, _) => meaning,
        };
        field.any(&is_hybrid).then(|| field.map_leaves(&mut label))
    }

    pub fn label_all(&self, schema: &Schema) -> Schema {
        if self.are_gregorian() {
            return schema.clone();
        }
        let label = |field: &Field| self.label(field).unwrap_or_else(|| field.clone());
        Schema::new(schema.fields().iter().map(label))
    }

    /// Makes `entries` say this.
    pub fn record(&self, entries: &mut Vec<KeyValue>) {
        if Calendars::of_keys(entries) == *self {
            return;
        }
        if KeyValue::find(entries, VERSION).is_none_or(|version| version < WITH_ALL_KEYS.as_bytes())
        {
            set(entries, VERSION, Some(WITH_ALL_KEYS.as_bytes()));
        }
        set(entries, LEGACY, self.dates_and_timestamps.then_some(b""));
        set(entries, LEGACY_INT96, self.int96.then_some(b""));
        set(entries, ZONE, self.zone.as_deref().map(str::as_bytes));
    }
}

/// Gives joined `entries` the latest version of any of the `inputs`, since a Spark that finds none
/// may refuse old dates. Then it makes them say the calendars of `schema`.
pub(super) fn join<'a>(
    inputs: impl Iterator<Item = &'a [KeyValue]>,
    schema: &Schema,
    entries: &mut Vec<KeyValue>,
) {
    let latest = inputs
        .filter_map(|entries| KeyValue::find(entries, VERSION))
        .max();
    set(entries, VERSION, latest);
    Calendars::default().with_those_of(schema).record(entries);
}
