//! A whole table in memory.

use std::sync::OnceLock;

use crate::column::{Batch, FromColumn, count_rows};
use crate::error::Result;
use crate::keys::{Description, StoredKeys};
use crate::schema::{KeyValue, Schema};
use crate::value::Row;

/// A whole table in memory: a schema, batches that have it, and the file's key-value metadata.
#[derive(Clone, Debug)]
pub struct Table {
    schema: Schema,
    batches: Vec<Batch>,
    /// The keys of the file that it was read from. They follow the schema only if they are asked for.
    source: Option<StoredKeys>,
    metadata: OnceLock<Vec<KeyValue>>,
}

impl Table {
    /// A table of `batches`, each of which must have `schema`. One whose fields differ only in their
    /// meaning is [converted](Batch::convert).
    #[inline]
    pub fn new(schema: Schema, mut batches: Vec<Batch>) -> Result<Table> {
        for (index, batch) in batches.iter_mut().enumerate() {
            if *batch.schema() != schema {
                let is_alike = batch.schema().without_meaning() == schema.without_meaning();
                ensure!(
                    is_alike,
                    Schema,
                    "batch {index} has another schema than the table"
                );
                *batch = batch.convert(&schema)?;
            }
        }
        count_rows(&batches)?;
        Ok(Table {
            schema,
            batches,
            source: None,
            metadata: OnceLock::new(),
        })
    }

    /// The same table, as some columns of the file that has these keys.
    pub(crate) fn read_from(self, source: StoredKeys) -> Table {
        let source = Some(source);
        Table { source, ..self }
    }

    /// The same table with this key-value metadata.
    pub fn with_metadata(self, metadata: Vec<KeyValue>) -> Table {
        let metadata = metadata.into();
        Table { metadata, ..self }
    }

    /// The names and types of the columns.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The key-value metadata. For a table that was read, these are the [entries](Description::entries)
    /// of its file, as far as they describe the table's columns.
    pub fn metadata(&self) -> &[KeyValue] {
        self.metadata.get_or_init(|| match &self.source {
            Some(source) => source.description_of(&self.schema).entries().to_vec(),
            None => Vec::new(),
        })
    }

    /// The schema together with the key-value metadata.
    pub fn description(&self) -> Description {
        Description::new(&self.schema, self.metadata())
    }

    /// The batches, in order.
    pub fn batches(&self) -> &[Batch] {
        &self.batches
    }

    /// Takes the batches out.
    pub fn into_batches(self) -> Vec<Batch> {
        self.batches
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.batches.iter().map(Batch::num_rows).sum()
    }

    /// Borrowed views of all rows.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        self.batches.iter().flat_map(Batch::rows)
    }

    /// Every value of the column or struct field at `path`, as a `T`. A null is an error unless `T` is an `Option`.
    pub fn column<'a, T: FromColumn<'a>>(&'a self, path: &str) -> Result<Vec<T>> {
        self.schema.resolve(path)?;
        let mut values = Vec::with_capacity(self.num_rows());
        self.batches
            .iter()
            .try_for_each(|batch| batch.get(path)?.append_to(&mut values, path))?;
        Ok(values)
    }

    /// All rows as one batch.
    pub fn to_batch(&self) -> Result<Batch> {
        Batch::concat(&self.schema, &self.batches)
    }
}

impl From<Batch> for Table {
    #[inline]
    fn from(batch: Batch) -> Table {
        Table {
            schema: batch.schema().clone(),
            batches: vec![batch],
            source: None,
            metadata: OnceLock::new(),
        }
    }
}

impl From<&Batch> for Table {
    #[inline]
    fn from(batch: &Batch) -> Table {
        batch.clone().into()
    }
}

impl From<&Table> for Table {
    #[inline]
    fn from(table: &Table) -> Table {
        table.clone()
    }
}
