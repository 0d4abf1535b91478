//! Takes batches from an Arrow producer, checking all that can be checked.

mod column;
mod numbers;

use std::sync::Arc;

use lath::{Batch, KeyValue, Result, Schema, Writer, WriterBuilder};

use crate::abi::Foreign;
use crate::node::{Form, Node, below, moved};
use crate::{ArrowArray, ArrowArrayStream, ArrowSchema};

/// Converts Arrow arrays of one schema to batches. Clones share the memory.
///
/// Values stay in the producer's memory where their layout allows. So an array is released when the last batch that
/// needs it is dropped, on whichever thread that happens.
#[derive(Clone, Debug)]
pub struct Importer {
    root: Arc<Node>,
}

impl Importer {
    /// An importer of arrays that `schema` describes, which must be a struct of columns.
    pub fn new(schema: &ArrowSchema) -> Result<Importer> {
        let root = schema.root()?;
        refuse_durations(&root)?;
        Ok(Importer {
            root: Arc::new(root),
        })
    }

    /// The importer of a stream's schema, and the stream's rows. Nothing follows an error.
    pub fn from_stream(
        mut stream: ArrowArrayStream,
    ) -> Result<(Importer, impl Iterator<Item = Result<Batch>> + Send)> {
        let importer = Importer::new(&stream.schema()?)?;
        let (root, mut rows, mut stream) = (importer.root.clone(), 0, Some(stream));
        let batches = std::iter::from_fn(move || {
            let import =
                |array| shared_batch(&root, array).map_err(|error| moved(error, |row| rows + row));
            let batch = stream
                .as_mut()?
                .next_array()
                .transpose()
                .map(|array| array.and_then(import));
            match &batch {
                Some(Ok(batch)) => rows += batch.num_rows() as u64,
                _ => stream = None,
            }
            batch
        });
        Ok((importer, batches))
    }

    /// The columns of every batch.
    pub fn schema(&self) -> &Schema {
        self.root.schema()
    }

    /// The settings of a file with these columns, and with the entries of the Arrow schema's metadata that are `kept`.
    pub fn writer(&self, kept: impl Fn(&KeyValue) -> bool) -> WriterBuilder {
        let mut metadata = self.root.description.metadata.clone();
        metadata.retain(|entry| entry.key != "ARROW:schema" && kept(entry));
        Writer::builder(self.schema().clone()).inherit_metadata(self.schema(), &metadata)
    }

    /// The rows of `array`, which must have the importer's schema.
    pub fn batch(&self, array: ArrowArray) -> Result<Batch> {
        shared_batch(&self.root, array)
    }
}

fn refuse_durations(node: &Node) -> Result<()> {
    ensure!(
        node.form != Form::Duration,
        Unsupported,
        "Parquet has no duration type; cast the column to an integer"
    );
    let mut inside = node
        .children()
        .iter()
        .chain(node.description.dictionary.as_deref());
    inside.try_for_each(|child| {
        refuse_durations(child).map_err(|error| below(error, &child.field.name))
    })
}

/// The whole array as a batch that shares its memory.
pub(crate) fn shared_batch(root: &Node, array: ArrowArray) -> Result<Batch> {
    let array = Arc::new(array);
    let array = Foreign::root(&array)?;
    let slots = array.slots(0..array.len())?;
    let has_null_rows =
        column::validity(array, &slots)?.is_some_and(|valid| valid.count_ones() < valid.len());
    ensure!(
        !has_null_rows,
        Value,
        "a whole row of the Arrow data is null"
    );
    Batch::from_columns(
        root.schema().clone(),
        array.len(),
        column::fields(root, array, slots, None)?,
    )
}
