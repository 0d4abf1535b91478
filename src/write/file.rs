//! Checks batches and takes them apart, for row groups that go to a sink that it is lent.

use std::io::Write;
use std::sync::OnceLock;

use super::footer::Footer;
use super::group::GroupWriter;
use super::keys::{Keys, Role};
use super::options::{Plan, WriterBuilder};
use super::schema::FileSchema;
use super::sorted::Sorting;
use super::strand::{self, Strand};
use crate::{Batch, CategoryOrder, Error, Field, Leaf, Result, Schema};

/// Batches of fewer rows than this, and of few bytes, are joined before they are taken apart.
const SMALL_BATCH: usize = 64;
/// The rows that they are joined into.
const JOINED_BATCH: usize = 256;

/// All of a writer but its sink, so that none of this is compiled again for each kind of sink.
pub(super) struct FileWriter {
    pub schema: Schema,
    leaves: Vec<Leaf>,
    /// Whether some values of the fields' types do not fit their meanings.
    is_restricted: bool,
    pub categories: CategoryOrder,
    keys: Keys,
    keys_size: OnceLock<usize>,
    /// The rows that the file had before an append.
    pub old_rows: u64,
    sorting: Sorting,
    pub groups: GroupWriter,
    /// The rows that have been accepted.
    pub rows: u64,
    /// Small batches that wait to be joined, and their rows.
    small: (Vec<Batch>, usize),
    /// Set while rows are on their way to the sink, and so for good once that has failed.
    broken: bool,
    /// Rows from [`Writer::serialize`](super::Writer::serialize) that are not yet a batch.
    #[cfg(feature = "serde")]
    pub pending: Option<crate::serde::Pending>,
}

impl FileWriter {
    /// The writer of a new file.
    pub fn create(options: &WriterBuilder) -> Result<FileWriter> {
        let description = options.description()?;
        let FileSchema {
            fields,
            leaves,
            encoded,
        } = FileSchema::new(description.schema())?;
        let footer = Footer::new(encoded, leaves.len());
        let plans = options.plans(&fields, &leaves)?;
        let keys = Keys::new(
            description.follow(&fields),
            options.metadata.clone(),
            options.role,
        );
        let mut writer = FileWriter::new(options, keys, leaves, plans, footer)?;
        writer.groups.output.write(b"PAR1", &mut std::io::sink())?;
        Ok(writer)
    }

    pub fn new(
        options: &WriterBuilder,
        keys: Keys,
        leaves: Vec<Leaf>,
        plans: Vec<Plan>,
        footer: Footer,
    ) -> Result<FileWriter> {
        let schema = keys.schema().clone();
        Ok(FileWriter {
            sorting: options.sorting(&schema)?,
            is_restricted: schema.fields().iter().any(Field::restricts_values),
            categories: CategoryOrder::new(&schema),
            schema,
            leaves,
            keys,
            keys_size: OnceLock::new(),
            old_rows: footer.rows,
            groups: GroupWriter::new(options, plans, footer),
            rows: 0,
            small: Default::default(),
            broken: false,
            #[cfg(feature = "serde")]
            pending: None,
        })
    }

    pub fn write(&mut self, batch: &Batch, sink: &mut dyn Write) -> Result<()> {
        self.check_intact()?;
        #[cfg(feature = "serde")]
        self.write_pending(sink)?;
        let first_row = self.rows;
        let in_file = |mut error: Error| {
            error
                .place_mut()
                .row
                .iter_mut()
                .for_each(|row| *row += first_row);
            error
        };
        // Whatever can be wrong with a batch is found before any of it is used.
        let mut converted = match *batch.schema() == self.schema && !self.is_restricted {
            true => None,
            false => Some(self.convert(batch).map_err(in_file)?),
        };
        let rows = batch.num_rows();
        if rows == 0 {
            return Ok(());
        }
        if !self.categories.is_idle() {
            converted = Some(
                self.put_in_order(converted.as_ref().unwrap_or(batch), sink)
                    .map_err(in_file)?,
            );
        }
        let batch = converted.as_ref().unwrap_or(batch);
        let small = rows < SMALL_BATCH && batch.byte_size() < 8 * JOINED_BATCH * self.leaves.len();
        let strands = self.check(batch, small).map_err(|error| {
            self.categories.undo();
            in_file(error)
        })?;
        self.rows += rows as u64;
        self.keys.see(batch);
        self.guarded(|this| {
            if small {
                this.small.0.push(batch.clone());
                this.small.1 += rows;
                return if this.small.1 < JOINED_BATCH {
                    Ok(())
                } else {
                    this.push_small(sink)
                };
            }
            this.push_small(sink)?;
            this.groups.push(&strands, rows, sink)
        })
    }

    /// Gives the batch's ordered dictionaries the file's categories, and counts those of the others.
    fn put_in_order(&mut self, batch: &Batch, sink: &mut dyn Write) -> Result<Batch> {
        let ordered = self.categories.apply(batch)?;
        if self.keys.role != Role::Part || self.categories.overflow().is_none() {
            return Ok(ordered);
        }
        // Readers take the width of a folder's codes from one part, but each row group has its own dictionary.
        self.categories.undo();
        self.end_row_group(sink)?;
        self.categories.forget_unordered();
        let ordered = self.categories.apply(batch)?;
        let Some((column, kind)) = self.categories.overflow() else {
            return Ok(ordered);
        };
        let (index, most) = (&kind.index, kind.capacity());
        let error = error!(
            Value,
            "it has more than the {most} categories that the folder's {index} codes allow; write the folder anew with wider codes"
        );
        let error = error.in_column(&column.name);
        self.categories.undo();
        Err(error)
    }

    /// Checks the order of the rows, and that each value fits its leaf. Returns the strands, unless
    /// the batch is `small`.
    fn check(&mut self, batch: &Batch, small: bool) -> Result<Vec<std::sync::Arc<Strand>>> {
        let can_misfit = || self.leaves.iter().any(super::physical::narrows);
        let strands = if !small || can_misfit() {
            self.split(batch)?
        } else {
            Vec::new()
        };
        self.sorting.check(batch, self.rows)?;
        Ok(strands)
    }

    pub fn keys_mut(&mut self) -> &mut Keys {
        self.keys_size.take();
        &mut self.keys
    }

    /// About the bytes of the key-value metadata.
    pub fn keys_size(&self) -> usize {
        *self.keys_size.get_or_init(|| self.keys.size())
    }

    pub fn end_row_group(&mut self, sink: &mut dyn Write) -> Result<()> {
        #[cfg(feature = "serde")]
        self.write_pending(sink)?;
        self.sorting.restart();
        self.guarded(|this| this.push_small(sink).and_then(|()| this.groups.flush(sink)))
    }

    pub fn finish(&mut self, sink: &mut dyn Write) -> Result<()> {
        self.end_row_group(sink)?;
        let schema = self.categories.widened_schema();
        let key_values = self.keys.finish(&schema, self.old_rows + self.rows)?;
        self.groups
            .footer
            .write(&key_values, &self.sorting, &mut self.groups.output, sink)?;
        Ok(sink.flush()?)
    }

    /// These rows have been accepted one by one, so the file cannot go on without them.
    #[cfg(feature = "serde")]
    pub fn write_pending(&mut self, sink: &mut dyn Write) -> Result<()> {
        let Some(pending) = self.pending.as_mut().filter(|pending| pending.rows() > 0) else {
            return Ok(());
        };
        let batch = pending.take();
        self.write(&batch, sink).inspect_err(|_| self.broken = true)
    }

    fn check_intact(&self) -> Result<()> {
        ensure!(
            !self.broken,
            Usage,
            "an earlier error lost rows, so the file cannot be completed"
        );
        Ok(())
    }

    fn guarded(&mut self, work: impl FnOnce(&mut FileWriter) -> Result<()>) -> Result<()> {
        self.check_intact()?;
        self.broken = true;
        work(self).map(|()| self.broken = false)
    }

    fn convert(&self, batch: &Batch) -> Result<Batch> {
        super::append::check_names(batch.schema().fields(), self.schema.fields())?;
        batch.convert(&self.schema)
    }

    fn split(&self, batch: &Batch) -> Result<Vec<std::sync::Arc<Strand>>> {
        strand::split(self.schema.fields(), batch.columns(), &self.leaves)
    }

    fn push_small(&mut self, sink: &mut dyn Write) -> Result<()> {
        let (batches, rows) = std::mem::take(&mut self.small);
        let strands = match &batches[..] {
            [] => return Ok(()),
            [only] => self.split(only)?,
            _ => self.split(&Batch::concat(&self.schema, &batches)?)?,
        };
        self.groups.push(&strands, rows, sink)
    }
}
