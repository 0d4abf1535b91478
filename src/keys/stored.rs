//! Gives the columns of a file the meanings that its keys record.

use super::arrow::{self, ArrowSchema};
use super::calendar::Calendars;
use super::{Description, dialect, pandas};
use crate::error::Error;
use crate::schema::{Field, KeyValue, Meaning, Schema};

/// A file's schema and keys, as its footer has them.
#[derive(Clone, Debug, Default)]
pub(crate) struct StoredKeys {
    /// With no meaning.
    pub schema: Schema,
    pub entries: Vec<KeyValue>,
    /// pyarrow keeps neither the order nor the unused entries of a dictionary of numbers, and reads
    /// it back as plain values.
    pub is_by_pyarrow: bool,
    /// fastparquet records categories and zones only in pandas' key.
    pub is_by_fastparquet: bool,
}

/// Decodes the meaning of one column at a time.
pub(crate) struct Meanings<'a> {
    arrow: Option<ArrowSchema<'a>>,
    /// What only pandas' key says, by the column's position.
    from_pandas: Vec<Meaning>,
    calendars: Calendars,
}

impl StoredKeys {
    fn arrow(&self) -> Option<ArrowSchema<'_>> {
        let mut arrow = ArrowSchema::new(KeyValue::find(&self.entries, arrow::KEY)?)?;
        arrow.has_any_dictionary = !self.is_by_pyarrow;
        Some(arrow).filter(|arrow| arrow.len() == self.schema.fields().len())
    }

    /// With `stored_types`, the only meaning is the calendar.
    pub fn meanings(&self, stored_types: bool) -> Meanings<'_> {
        let arrow = self.arrow().filter(|_| !stored_types);
        let asks_pandas = self.is_by_fastparquet && !stored_types;
        Meanings {
            arrow,
            from_pandas: match asks_pandas {
                true => pandas::meanings(&self.entries, &self.schema),
                false => Vec::new(),
            },
            calendars: Calendars::of_keys(&self.entries),
        }
    }

    /// The columns with their meanings.
    pub fn schema(&self) -> Schema {
        self.schema_as(false)
    }

    pub fn schema_as(&self, stored_types: bool) -> Schema {
        let (mut meanings, stored) = (self.meanings(stored_types), self.schema.fields());
        let mut changed: Option<Vec<Field>> = None;
        for (position, field) in stored.iter().enumerate() {
            if let Some(field) = meanings.column(position, field) {
                changed.get_or_insert_with(|| stored.to_vec())[position] = field;
            }
        }
        changed.map_or_else(|| self.schema.clone(), Schema::new)
    }

    /// The description of some of the file's columns, or of all.
    pub fn description_of(&self, schema: &Schema) -> Description {
        // Only a key that describes the columns needs the meanings of those that are left out.
        let stored = Description::new(schema, &self.entries);
        if !stored.entries().iter().any(KeyValue::describes_schema) {
            return stored;
        }
        Description::new(&self.schema(), stored.entries()).follow(schema)
    }

    /// What is wrong with the keys. A reader does without them.
    pub fn faults(&self) -> Vec<Error> {
        let mut faults = Vec::new();
        for key in dialect::damaged(&self.entries, &self.schema) {
            faults.push(error!(
                Corrupt,
                "the key {key:?} is damaged, so a rewrite may drop it"
            ));
        }
        let Some(text) = KeyValue::find(&self.entries, arrow::KEY) else {
            return faults;
        };
        let (key, stored) = (arrow::KEY, self.schema.fields());
        match ArrowSchema::new(text) {
            None => faults.push(error!(Corrupt, "{key} is damaged, so it is ignored")),
            Some(arrow) if arrow.len() != stored.len() => {
                let (said, found) = (arrow.len(), stored.len());
                faults.push(error!(
                    Corrupt,
                    "{key} has {said} columns for {found}, so it is ignored"
                ));
            }
            Some(mut arrow) => {
                for (position, field) in stored.iter().enumerate() {
                    if arrow.column(position, field).is_none() {
                        let fault = error!(
                            Corrupt,
                            "{key} does not fit this column, so it is ignored here"
                        );
                        faults.push(fault.in_column(&field.name));
                    }
                }
            }
        }
        faults
    }
}

impl Meanings<'_> {
    /// The column `stored`, which is at `position`, with its meaning, if it has any.
    pub fn column(&mut self, position: usize, stored: &Field) -> Option<Field> {
        let described = match &mut self.arrow {
            Some(arrow) => arrow.column(position, stored).flatten(),
            None => self
                .from_pandas
                .get(position)
                .filter(|meaning| !meaning.is_empty())
                .map(|meaning| stored.clone().fitted(meaning.clone())),
        };
        if self.calendars.are_gregorian() {
            return described;
        }
        self.calendars
            .label(described.as_ref().unwrap_or(stored))
            .or(described)
    }
}
