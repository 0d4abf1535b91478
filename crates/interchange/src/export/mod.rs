//! Hands batches to an Arrow consumer.

mod again;
mod column;
mod describe;
mod dictionary;
pub(crate) mod numbers;
mod padding;
mod strings;

use std::collections::VecDeque;
use std::sync::Arc;

use lath::{
    Batch, Bytes, Column, Crew, Description, ErrorKind, Field, KeyValue, Layout, Result, Schema,
    Task, TimeUnit, Type,
};

use crate::node::{Form, Node, below, moved};
use crate::{Array, ArrowArrayStream, ArrowSchema};

/// The layout in which text and binary are exported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strings {
    /// The layout that the file's writer had, if the file records it, and otherwise 32-bit offsets.
    #[default]
    AsWritten,
    /// 32-bit offsets, which every consumer can compute with.
    Offsets,
    /// 64-bit offsets, for lists too, so that a batch may hold more than 2 GiB in one column.
    Large,
    /// Views.
    Views,
}

/// The choices that an export leaves open.
#[derive(Clone, Debug)]
pub struct Options {
    /// The layout of text and binary.
    pub strings: Strings,
    /// The names of fields that get 64-bit offsets where `strings` says 32.
    pub large: Vec<String>,
    /// The unit of the timestamps that INT96 becomes. Default: nanoseconds.
    pub int96_unit: TimeUnit,
    /// Whether no row of the source is left out. Only then do views share their pages, which hold other rows too.
    pub every_row: bool,
    /// Whether the consumer is Polars, which has types of its own for 128-bit integers.
    pub for_polars: bool,
    /// The metadata of the schema. `ARROW:schema` and entries that are not UTF-8 are left out.
    pub metadata: Vec<KeyValue>,
    /// What errors call the source.
    pub name: Option<String>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            strings: Strings::AsWritten,
            for_polars: false,
            large: Vec::new(),
            int96_unit: TimeUnit::Nanos,
            every_row: false,
            metadata: Vec::new(),
            name: None,
        }
    }
}

impl Options {
    /// Takes the name and metadata of `file` for a scan that gives `schema`, with the keys that describe those columns.
    pub fn of_file(self, file: &lath::Reader, schema: &Schema) -> Options {
        Options {
            metadata: file.description_of(schema).entries().to_vec(),
            name: file.name().map(str::to_owned),
            ..self
        }
    }
}

/// Converts batches of one schema to Arrow's layout. Clones share the memory.
#[derive(Clone, Debug)]
pub struct Exporter {
    root: Arc<Node>,
    /// Whether the consumer chose the types.
    is_requested: bool,
    int96_unit: TimeUnit,
    every_row: bool,
    name: Option<Arc<str>>,
}

impl Exporter {
    /// An exporter that picks the Arrow type nearest to each field of `schema`.
    pub fn new(schema: &Schema, options: &Options) -> Result<Exporter> {
        let columns = Field::required("", Type::Struct(schema.clone()));
        let mut root = describe::field(&columns, options.strings, options)?;
        let is_text = |bytes: &Bytes| str::from_utf8(bytes).is_ok();
        let crosses = |entry: &&KeyValue| is_text(&entry.key) && entry.value.iter().all(is_text);
        let description = Description::new(schema, &options.metadata);
        root.description.metadata = description
            .entries()
            .iter()
            .filter(crosses)
            .cloned()
            .collect();
        Ok(Exporter {
            root: Arc::new(root.in_its_calendar()),
            is_requested: false,
            int96_unit: options.int96_unit,
            every_row: options.every_row,
            name: options.name.as_deref().map(Arc::from),
        })
    }

    /// An exporter that gives exactly the `requested` types. It must name the same columns in the same order. A value
    /// that its new type would change is an error when it comes up.
    pub fn requesting(&self, requested: &ArrowSchema) -> Result<Exporter> {
        let mut requested = requested.root()?;
        let names = |root: &Node| {
            root.children()
                .iter()
                .map(|node| node.field.name.clone())
                .collect::<Vec<_>>()
        };
        let (ours, theirs) = (names(&self.root), names(&requested));
        ensure!(
            ours == theirs,
            Schema,
            "the requested schema has the columns {theirs:?}, and the data has {ours:?}"
        );
        // The keys follow the columns, but the request's own win.
        let followed = self.description().follow(requested.schema());
        let entries = [followed.entries(), &requested.description.metadata].concat();
        requested.description.metadata = Description::new(requested.schema(), &entries)
            .entries()
            .to_vec();
        Ok(Exporter {
            root: Arc::new(requested.in_its_calendar()),
            is_requested: true,
            ..self.clone()
        })
    }

    /// The exporter of only the column at `position`, for [selected](Array::select) arrays. Panics if there
    /// is none.
    pub fn select(&self, position: usize) -> Result<Exporter> {
        let children = vec![self.root.children()[position].clone()];
        let root = Node::new(crate::node::Description {
            format: "+s".to_owned(),
            children,
            ..Default::default()
        })?;
        Ok(Exporter {
            root: Arc::new(root),
            ..self.clone()
        })
    }

    /// The exported columns, with the metadata of the Arrow schema.
    pub fn description(&self) -> Description {
        Description::new(self.schema(), &self.root.description.metadata)
    }

    /// Whether `other` gives the same Arrow schema.
    pub fn agrees_with(&self, other: &Exporter) -> bool {
        self.root == other.root
    }

    /// The Arrow schema of every array.
    pub fn arrow_schema(&self) -> ArrowSchema {
        ArrowSchema::of(&self.root)
    }

    /// The exported columns as lath would import them.
    pub fn schema(&self) -> &Schema {
        self.root.schema()
    }

    /// Converts one batch on the calling thread.
    pub fn array(&self, batch: Batch) -> Result<Array> {
        self.start(batch, &Crew::new(1))?.finish()
    }

    /// Converts `batches` on `crew`, which is best the one that makes them. Nothing follows an error.
    ///
    /// A batch is divided if it uses more entries of a dictionary than the file's own indices can name, or
    /// has too many null lists of a fixed size.
    pub fn arrays<I: Iterator<Item = Result<Batch>>>(
        &self,
        batches: I,
        crew: Crew,
    ) -> impl Iterator<Item = Result<Array>> + use<I> {
        let (exporter, mut batches) = (self.clone(), Some(batches.fuse()));
        let (mut started, mut rows) = (VecDeque::new(), 0);
        let may_divide = !self.is_requested && self.root.may_not_fit();
        std::iter::from_fn(move || {
            let start = |batch: Batch| {
                Ok((
                    may_divide.then(|| batch.clone()),
                    exporter.start(batch, &crew)?,
                ))
            };
            let wanted = batches
                .as_mut()?
                .take(crew.threads().saturating_sub(started.len()));
            started.extend(wanted.map(|batch| start(batch?)));
            let array = loop {
                let (batch, array) = match started.pop_front()? {
                    Ok((batch, job)) => (
                        batch,
                        job.finish().map_err(|error| moved(error, |row| rows + row)),
                    ),
                    Err(error) => (None, Err(error)),
                };
                match (batch, array) {
                    (Some(batch), Err(error))
                        if error.kind() == ErrorKind::Limit && batch.num_rows() > 1 =>
                    {
                        let (middle, end) = (batch.num_rows() / 2, batch.num_rows());
                        started.push_front(start(batch.slice(middle..end)));
                        started.push_front(start(batch.slice(0..middle)));
                    }
                    (_, array) => break array,
                }
            };
            match &array {
                Ok(array) => rows += array.len as u64,
                Err(_) => batches = None,
            }
            Some(array)
        })
    }

    /// A stream of `arrays`, which this exporter made.
    pub fn stream(
        &self,
        arrays: impl Iterator<Item = Result<Array>> + Send + 'static,
    ) -> ArrowArrayStream {
        ArrowArrayStream::new(self.root.clone(), Box::new(arrays))
    }

    /// A stream of the first column of `arrays`, which this exporter made. Panics if there is none.
    pub fn column_stream(&self, arrays: Vec<Array>) -> ArrowArrayStream {
        let columns = arrays
            .into_iter()
            .map(|mut array| Ok(array.children.swap_remove(0)));
        ArrowArrayStream::new(Arc::new(self.root.children()[0].clone()), Box::new(columns))
    }

    /// Takes back an array that this exporter made, sharing its memory.
    pub fn batch(&self, array: Array) -> Result<Batch> {
        crate::import::shared_batch(&self.root, array.into(), None)
    }

    /// The same for some `rows` of it.
    pub fn rows(&self, array: Array, rows: std::ops::Range<usize>) -> Result<Batch> {
        crate::import::shared_batch(&self.root, array.into(), Some(rows))
    }

    /// The unit that its options give INT96.
    pub fn int96_unit(&self) -> TimeUnit {
        self.int96_unit
    }

    fn start(&self, batch: Batch, crew: &Crew) -> Result<Started> {
        let (rows, wanted, found) = (
            batch.num_rows(),
            self.root.children().len(),
            batch.columns().len(),
        );
        ensure!(
            wanted == found,
            Schema,
            "the batch has {found} columns, and the schema has {wanted}"
        );
        if self.root.may_not_fit()
            && let Err(error) = padding::check(batch.columns(), self.root.children())
        {
            let parts = vec![Part::Done(Err(self
                .name
                .iter()
                .fold(error, lath::Error::in_file)))];
            return Ok(Started { rows, parts });
        }
        let schema = batch.schema().clone();
        let start = |(position, column): (usize, Column)| {
            let node = &self.root.children()[position];
            let is_shared = node.form == Form::Plain && node.field.ty == *column.ty();
            if is_shared
                || rows < 256
                    && column.ty().layout() != Layout::List
                    && column.byte_size(0..rows) < 1 << 16
            {
                return Part::Done(self.column(&schema, position, &column));
            }
            let (exporter, schema) = (self.clone(), schema.clone());
            Part::Running(crew.spawn(move || exporter.column(&schema, position, &column)))
        };
        Ok(Started {
            rows,
            parts: batch
                .into_columns()
                .into_iter()
                .enumerate()
                .map(start)
                .collect(),
        })
    }

    fn column(&self, schema: &Schema, position: usize, column: &Column) -> Result<Array> {
        let node = &self.root.children()[position];
        let blame = |error| {
            self.name
                .iter()
                .fold(below(error, &node.field.name), lath::Error::in_file)
        };
        column::export(column, &schema.fields()[position], node, 0, self.every_row).map_err(blame)
    }
}

/// A batch whose columns are being converted.
struct Started {
    rows: usize,
    parts: Vec<Part>,
}

enum Part {
    Done(Result<Array>),
    Running(Task<Result<Array>>),
}

impl Started {
    fn finish(self) -> Result<Array> {
        let finish = |part| match part {
            Part::Done(array) => array,
            Part::Running(task) => task.join(),
        };
        let children = self.parts.into_iter().map(finish).collect::<Result<_>>()?;
        Ok(Array {
            len: self.rows,
            buffers: vec![Bytes::new()],
            children,
            ..Array::default()
        })
    }
}
