//! Hands batches to an Arrow consumer.

mod column;
mod describe;
pub(crate) mod numbers;
mod strings;

use std::collections::VecDeque;
use std::sync::Arc;

use lath::{
    Batch, Bytes, Column, Crew, Field, KeyValue, Layout, Result, Schema, Task, TimeUnit, Type,
};

use crate::node::{Form, Node, below, moved};
use crate::{Array, ArrowArrayStream, ArrowSchema};

/// The layout in which text and binary are exported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strings {
    /// 32-bit offsets, which every consumer can compute with.
    #[default]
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
    /// The metadata of the schema. `ARROW:schema` and entries that are not UTF-8 are left out.
    pub metadata: Vec<KeyValue>,
    /// What errors call the source.
    pub name: Option<String>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            strings: Strings::Offsets,
            large: Vec::new(),
            int96_unit: TimeUnit::Nanos,
            every_row: false,
            metadata: Vec::new(),
            name: None,
        }
    }
}

impl Options {
    /// Takes the name and metadata of `file` for a scan that gives `schema`, without what no longer describes its columns.
    pub fn of_file(self, file: &lath::Reader, schema: &Schema) -> Options {
        let mut metadata = file.metadata().key_values().to_vec();
        metadata.retain(|entry| schema == file.schema() || !entry.describes_schema());
        Options {
            metadata,
            name: file.name().map(str::to_owned),
            ..self
        }
    }
}

/// Converts batches of one schema to Arrow's layout. Clones share the memory.
#[derive(Clone, Debug)]
pub struct Exporter {
    root: Arc<Node>,
    every_row: bool,
    name: Option<Arc<str>>,
}

impl Exporter {
    /// An exporter that picks the Arrow type nearest to each of `schema`.
    pub fn new(schema: &Schema, options: &Options) -> Result<Exporter> {
        let mut root =
            describe::field(&Field::required("", Type::Struct(schema.clone())), options)?;
        let is_text = |bytes: &Bytes| str::from_utf8(bytes).is_ok();
        let crosses = |entry: &&KeyValue| {
            entry.key != "ARROW:schema" && is_text(&entry.key) && entry.value.iter().all(is_text)
        };
        root.description.metadata = options.metadata.iter().filter(crosses).cloned().collect();
        Ok(Exporter {
            root: Arc::new(root),
            every_row: options.every_row,
            name: options.name.as_deref().map(Arc::from),
        })
    }

    /// An exporter that gives exactly the `requested` types. It must name the same columns in the same order. A value
    /// that its new type would change is an error when it comes up.
    pub fn requesting(&self, requested: &ArrowSchema) -> Result<Exporter> {
        let requested = requested.root()?;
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
        Ok(Exporter {
            root: Arc::new(requested),
            ..self.clone()
        })
    }

    /// Whether `other` gives the same Arrow schema.
    pub fn agrees_with(&self, other: &Exporter) -> bool {
        self.root == other.root
    }

    /// The Arrow schema of every array.
    pub fn arrow_schema(&self) -> ArrowSchema {
        ArrowSchema::of(&self.root)
    }

    /// The lath types of the exported columns, in which INT96 has become a timestamp.
    pub fn schema(&self) -> &Schema {
        self.root.schema()
    }

    /// Converts one batch on the calling thread.
    pub fn array(&self, batch: Batch) -> Result<Array> {
        self.start(batch, &Crew::new(1))?.finish()
    }

    /// Converts `batches` on `crew`, which is best the one that makes them. Nothing follows an error.
    pub fn arrays<I: Iterator<Item = Result<Batch>>>(
        &self,
        batches: I,
        crew: Crew,
    ) -> impl Iterator<Item = Result<Array>> + use<I> {
        let (exporter, mut batches) = (self.clone(), Some(batches.fuse()));
        let (mut started, mut rows) = (VecDeque::new(), 0);
        std::iter::from_fn(move || {
            let wanted = batches.as_mut()?.take(crew.threads() - started.len());
            started.extend(wanted.map(|batch| exporter.start(batch?, &crew)));
            let finish =
                |job: Started| job.finish().map_err(|error| moved(error, |row| rows + row));
            let array = started.pop_front()?.and_then(finish);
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

    /// Takes back an array that this exporter made, sharing its memory.
    pub fn batch(&self, array: Array) -> Result<Batch> {
        crate::import::shared_batch(&self.root, array.into())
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
        let start = |(position, column): (usize, Column)| {
            let node = &self.root.children()[position];
            let is_shared = node.form == Form::Plain && node.field.ty == *column.ty();
            if is_shared
                || rows < 256
                    && column.ty().layout() != Layout::List
                    && column.byte_size(0..rows) < 1 << 16
            {
                return Part::Done(self.column(position, &column));
            }
            let exporter = self.clone();
            Part::Running(crew.spawn(move || exporter.column(position, &column)))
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

    fn column(&self, position: usize, column: &Column) -> Result<Array> {
        let node = &self.root.children()[position];
        let blame = |error| {
            self.name
                .iter()
                .fold(below(error, &node.field.name), lath::Error::in_file)
        };
        column::export(column, node, 0, self.every_row).map_err(blame)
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
