//! Takes batches from an Arrow producer, checking all that can be checked.

mod column;
mod numbers;

use std::sync::Arc;

use lath::{Batch, Buffer, Column, Data, Result, Schema, Writer, WriterBuilder};

use crate::abi::Foreign;
use crate::node::{Form, Node, below, moved};
use crate::{ArrowArray, ArrowArrayStream, ArrowSchema};

/// The most rows in an imported batch, which bounds the memory of its copied numbers.
const BATCH_ROWS: usize = 1 << 16;

/// Converts Arrow arrays of one schema to batches. Clones share the memory.
///
/// Text and binary stay in the producer's memory, so an array is released when the last batch that needs it is dropped,
/// on whichever thread that happens. Numbers are copied: their producer is often a NumPy array that is about to be
/// filled anew, while a writer still holds the rows.
#[derive(Clone, Debug)]
pub struct Importer {
    root: Arc<Node>,
}

impl Importer {
    /// An importer of arrays that `schema` describes, which must be a struct of columns.
    pub fn new(schema: &ArrowSchema) -> Result<Importer> {
        let root = schema.root()?;
        refuse_durations(&root)?;
        Ok(Importer { root: Arc::new(root) })
    }

    /// The importer of a stream's schema, and the stream's rows. Nothing follows an error.
    pub fn from_stream(mut stream: ArrowArrayStream) -> Result<(Importer, impl Iterator<Item = Result<Batch>> + Send)> {
        let importer = Importer::new(&stream.schema()?)?;
        let (root, mut rows, mut stream) = (importer.root.clone(), 0, Some(stream));
        let whole = std::iter::from_fn(move || {
            let import = |array| shared_batch(&root, array).map_err(|error| moved(error, |row| rows + row));
            let batch = stream.as_mut()?.next_array().transpose().map(|array| array.and_then(import));
            match &batch {
                Some(Ok(batch)) => rows += batch.num_rows() as u64,
                _ => stream = None,
            }
            batch
        });
        Ok((importer, whole.flat_map(pieces)))
    }

    /// The columns of every batch.
    pub fn schema(&self) -> &Schema {
        self.root.schema()
    }

    /// The settings of a file with these columns, and with the metadata of the Arrow schema.
    pub fn writer(&self) -> WriterBuilder {
        let mut metadata = self.root.description.metadata.clone();
        metadata.retain(|entry| entry.key != "ARROW:schema");
        Writer::builder(self.schema().clone()).inherit_metadata(self.schema(), &metadata)
    }

    /// The rows of `array`, which must have the importer's schema.
    pub fn batches(&self, array: ArrowArray) -> impl Iterator<Item = Result<Batch>> + Send + use<> {
        pieces(shared_batch(&self.root, array))
    }
}

fn refuse_durations(node: &Node) -> Result<()> {
    ensure!(node.form != Form::Duration, Unsupported, "Parquet has no duration type; cast the column to an integer");
    let mut inside = node.children().iter().chain(node.description.dictionary.as_deref());
    inside.try_for_each(|child| refuse_durations(child).map_err(|error| below(error, &child.field.name)))
}

/// The whole array as a batch that shares its memory.
pub(crate) fn shared_batch(root: &Node, array: ArrowArray) -> Result<Batch> {
    let array = Arc::new(array);
    let array = Foreign::root(&array)?;
    let slots = array.slots(0..array.len())?;
    let has_null_rows = column::validity(array, &slots)?.is_some_and(|valid| valid.count_ones() < valid.len());
    ensure!(!has_null_rows, Value, "a whole row of the Arrow data is null");
    Batch::from_columns(root.schema().clone(), array.len(), column::fields(root, array, slots, None)?)
}

/// The rows of `batch` a few at a time, with their numbers copied.
fn pieces(batch: Result<Batch>) -> impl Iterator<Item = Result<Batch>> {
    let (batch, error) = batch.map_or_else(|error| (None, Some(error)), |batch| (Some(batch), None));
    let starts = (0..batch.as_ref().map_or(0, Batch::num_rows)).step_by(BATCH_ROWS);
    let piece = move |start: usize| {
        let batch = batch.as_ref()?;
        let piece = batch.slice(start..batch.num_rows().min(start + BATCH_ROWS));
        let columns = piece.columns().iter().map(with_own_numbers).collect::<Result<_>>();
        Some(columns.and_then(|columns| Batch::from_columns(piece.schema().clone(), piece.num_rows(), columns)))
    };
    starts.map_while(piece).chain(error.map(Err))
}

fn with_own_numbers(column: &Column) -> Result<Column> {
    let data = match column.data() {
        Data::Fixed(values) => {
            let copy = |out: &mut [u8]| {
                out.copy_from_slice(values);
                Ok(())
            };
            Data::Fixed(Buffer::build(values.len(), copy)?.into_bytes())
        }
        Data::List { offsets, items } => {
            Data::List { offsets: offsets.clone(), items: with_own_numbers(items)?.into() }
        }
        Data::Struct(fields) => Data::Struct(fields.iter().map(with_own_numbers).collect::<Result<_>>()?),
        _ => return Ok(column.clone()),
    };
    Column::new(column.ty().clone(), column.len(), column.validity().cloned(), data)
}
