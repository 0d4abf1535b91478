//! Takes batches from an Arrow producer, checking all that can be checked.

mod column;
mod dictionary;
mod numbers;

use std::sync::Arc;

use lath::{ArrowType, Batch, Column, Description, Field, Result, Schema, Writer, WriterBuilder};

use crate::abi::Foreign;
use crate::node::{Node, moved};
use crate::{ArrowArray, ArrowArrayStream, ArrowSchema};

/// Converts Arrow arrays of one schema to batches. Clones share the memory.
///
/// Values stay in the producer's memory where their layout allows. So an array is released when the last batch that
/// needs it is dropped, on whichever thread that happens. The importer itself holds on to the last array that
/// brought a dictionary.
#[derive(Clone, Debug)]
pub struct Importer {
    root: Arc<Node>,
}

impl Importer {
    /// An importer of arrays that `schema` describes, which must be a struct of columns.
    pub fn new(schema: &ArrowSchema) -> Result<Importer> {
        let mut root = schema.root()?;
        // Only the fields say what the types are.
        root.description
            .metadata
            .retain(|entry| entry.key != "ARROW:schema");
        Ok(Importer {
            root: Arc::new(root.in_its_calendar()),
        })
    }

    /// The same, but its fields do not record which layout text, binary and lists had. That suits a
    /// producer that has one layout for all of them, as Polars does.
    pub fn without_layouts(self) -> Importer {
        fn strip(field: &Field) -> Field {
            let is_kept = |arrow: &ArrowType| !matches!(arrow, ArrowType::Large | ArrowType::View);
            let meaning = field
                .meaning
                .clone()
                .with_arrow_type(field.meaning.arrow_type().filter(is_kept));
            let ty = field
                .ty
                .with_children(field.ty.children().iter().map(strip).collect());
            Field {
                ty,
                meaning,
                ..field.clone()
            }
        }
        let mut root = Arc::unwrap_or_clone(self.root);
        root.relabel(&strip(&root.field));
        Importer {
            root: Arc::new(root),
        }
    }

    /// The importer of a stream's schema, and the stream's rows. Nothing follows an error.
    pub fn from_stream(
        stream: ArrowArrayStream,
    ) -> Result<(Importer, impl Iterator<Item = Result<Batch>> + Send)> {
        Importer::from_stream_with(stream, |importer| importer)
    }

    /// The same, with the importer that `adjust` makes of the usual one.
    pub fn from_stream_with(
        mut stream: ArrowArrayStream,
        adjust: fn(Importer) -> Importer,
    ) -> Result<(Importer, impl Iterator<Item = Result<Batch>> + Send)> {
        let importer = adjust(Importer::new(&stream.schema()?)?);
        let (root, mut rows, mut stream) = (importer.root.clone(), 0, Some(stream));
        let batches = std::iter::from_fn(move || {
            let import = |array| {
                shared_batch(&root, array, None).map_err(|error| moved(error, |row| rows + row))
            };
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

    /// The columns, with the metadata of the Arrow schema.
    pub fn description(&self) -> Description {
        Description::new(self.schema(), &self.root.description.metadata)
    }

    /// The settings of a file with these columns and that metadata.
    pub fn writer(&self) -> WriterBuilder {
        Writer::builder(self.schema().clone()).inherit(&self.description())
    }

    /// The rows of `array`, which must have the importer's schema.
    pub fn batch(&self, array: ArrowArray) -> Result<Batch> {
        shared_batch(&self.root, array, None)
    }
}

/// One column and its field, from an array that is not a table.
pub fn import_column(schema: &ArrowSchema, array: ArrowArray) -> Result<(Field, Column)> {
    let node = schema.node(0)?;
    Ok((node.field.clone(), whole_column(&node, array)?))
}

/// The same from a stream of such arrays, which are joined.
pub fn import_column_stream(mut stream: ArrowArrayStream) -> Result<(Field, Column)> {
    let (node, mut batches) = (stream.schema()?.node(0)?, Vec::new());
    let schema = Schema::new([Field {
        nullable: true,
        ..node.field.clone()
    }]);
    while let Some(array) = stream.next_array()? {
        let column = whole_column(&node, array)?;
        batches.push(Batch::from_columns(
            schema.clone(),
            column.len(),
            vec![column],
        )?);
    }
    Ok((
        node.field,
        Batch::concat(&schema, &batches)?
            .into_columns()
            .swap_remove(0),
    ))
}

fn whole_column(node: &Node, array: ArrowArray) -> Result<Column> {
    let array = Arc::new(array);
    let array = Foreign::root(&array)?;
    column::part(node, array, 0..array.len())
}

/// Some `rows` of the array, or all, as a batch that shares its memory.
pub(crate) fn shared_batch(
    root: &Node,
    array: ArrowArray,
    rows: Option<std::ops::Range<usize>>,
) -> Result<Batch> {
    let array = Arc::new(array);
    let array = Foreign::root(&array)?;
    let slots = array.slots(rows.unwrap_or(0..array.len()))?;
    let has_null_rows =
        column::validity(array, &slots)?.is_some_and(|valid| valid.count_ones() < valid.len());
    ensure!(
        !has_null_rows,
        Value,
        "a whole row of the Arrow data is null"
    );
    Batch::from_columns(
        root.schema().clone(),
        slots.len(),
        column::fields(root, array, slots, None)?,
    )
}
