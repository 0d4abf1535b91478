//! Keeps a file's key-value metadata true of the rows that it is given.

use std::collections::BTreeSet;

use crate::column::Batch;
use crate::error::Result;
use crate::keys::Description;
use crate::schema::{KeyValue, Schema};

/// What a file is to the table whose rows it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// It is the whole table.
    #[default]
    Whole,
    /// It is the whole table, and had rows before.
    Continued,
    /// It is one of several files that are read together.
    Part,
}

pub(super) struct Keys {
    description: Description,
    /// The entries that the caller has set. They are written as they are.
    given: Vec<KeyValue>,
    pub role: Role,
    /// The names of the columns in which an append has brought nulls.
    new_nulls: BTreeSet<String>,
}

impl Keys {
    pub fn new(description: Description, given: Vec<KeyValue>, role: Role) -> Keys {
        Keys {
            description,
            given,
            role,
            new_nulls: BTreeSet::new(),
        }
    }

    pub fn schema(&self) -> &Schema {
        self.description.schema()
    }

    pub fn set(&mut self, entry: KeyValue) {
        self.given.push(entry);
    }

    /// Takes note that the rows which `next` describes will follow the `rows` that the file has.
    pub fn admit(&mut self, next: &Description, rows: u64) -> Result<()> {
        let names = match self.role {
            Role::Continued => ["the file", "the new rows"],
            _ => ["the earlier rows", "the new rows"],
        };
        let mut joined = self.description.append(next, names)?;
        if self.role != Role::Part {
            joined = joined.continue_index(rows, next, self.role == Role::Continued)?;
        }
        self.description = joined;
        Ok(())
    }

    /// Takes note of rows that are written.
    pub fn see(&mut self, batch: &Batch) {
        if self.role == Role::Continued {
            let columns = batch.schema().fields().iter().zip(batch.columns());
            let with_nulls = columns.filter(|(_, column)| column.null_count() > 0);
            self.new_nulls
                .extend(with_nulls.map(|(field, _)| field.name.clone()));
        }
    }

    /// About the bytes that the entries will take in the footer, and rather more than less.
    pub fn size(&self) -> usize {
        let entries = self.description.to_footer(self.schema(), &self.given);
        let size = |entry: &KeyValue| {
            16 + entry.key.len() + entry.value.as_ref().map_or(0, |value| value.len())
        };
        entries.iter().map(size).sum()
    }

    /// The entries of the footer, for a file that ends with `schema` and this many `rows`.
    pub fn finish(&self, schema: &Schema, rows: u64) -> Result<Vec<KeyValue>> {
        let mut description = self.description.clone();
        if self.role == Role::Continued {
            description.check_calendar_stays(&self.given)?;
            description = description.allow_nulls(&|name| self.new_nulls.contains(name));
        }
        // An index that the caller has set is written as it is.
        let is_given = self.given.iter().any(|entry| entry.key == "pandas");
        if rows > 0 && !is_given {
            description.check_index_is_kept()?;
        }
        // A part keeps the index of the whole table.
        if self.role != Role::Part && !is_given {
            description = description.settle_index(rows, self.role == Role::Continued)?;
        }
        Ok(description.to_footer(schema, &self.given))
    }
}
