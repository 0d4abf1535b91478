//! Checks batches and takes them apart, for row groups that go to a sink that it is lent.

use std::io::Write;

use super::footer::Footer;
use super::group::GroupWriter;
use super::options::{Plan, WriterBuilder};
use super::schema::FileSchema;
use super::sorted::Sorting;
use super::strand::{self, Strand};
use crate::{Batch, Error, Leaf, Result, Schema};

/// Batches of fewer rows than this, and of few bytes, are joined before they are taken apart.
const SMALL_BATCH: usize = 64;
/// The rows that they are joined into.
const JOINED_BATCH: usize = 256;

/// All of a writer but its sink, so that none of this is compiled again for each kind of sink.
pub(super) struct FileWriter {
    pub schema: Schema,
    leaves: Vec<Leaf>,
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
        let schema = options.schema()?;
        let FileSchema {
            fields,
            leaves,
            encoded,
        } = FileSchema::new(&schema)?;
        let mut footer = Footer::new(encoded, leaves.len());
        footer.key_values.extend(options.key_values(Some(&schema)));
        let plans = options.plans(&fields, &leaves)?;
        let mut writer = FileWriter::new(options, fields, leaves, plans, footer)?;
        writer.groups.output.write(b"PAR1", &mut std::io::sink())?;
        Ok(writer)
    }

    pub fn new(
        options: &WriterBuilder,
        schema: Schema,
        leaves: Vec<Leaf>,
        plans: Vec<Plan>,
        footer: Footer,
    ) -> Result<FileWriter> {
        Ok(FileWriter {
            sorting: Sorting::new(&options.sorted_by, &schema)?,
            schema,
            leaves,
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
        let converted = if *batch.schema() == self.schema {
            None
        } else {
            Some(self.convert(batch).map_err(in_file)?)
        };
        let (batch, rows) = (converted.as_ref().unwrap_or(batch), batch.num_rows());
        if rows == 0 {
            return Ok(());
        }
        let small = rows < SMALL_BATCH && batch.byte_size() < 8 * JOINED_BATCH * self.leaves.len();
        let can_misfit = || self.leaves.iter().any(super::physical::narrows);
        let strands = if !small || can_misfit() {
            self.split(batch).map_err(in_file)?
        } else {
            Vec::new()
        };
        self.sorting.check(batch).map_err(in_file)?;
        self.rows += rows as u64;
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

    pub fn end_row_group(&mut self, sink: &mut dyn Write) -> Result<()> {
        #[cfg(feature = "serde")]
        self.write_pending(sink)?;
        self.sorting.restart();
        self.guarded(|this| this.push_small(sink).and_then(|()| this.groups.flush(sink)))
    }

    pub fn finish(&mut self, sink: &mut dyn Write) -> Result<()> {
        self.end_row_group(sink)?;
        self.groups
            .footer
            .write(&self.sorting, &mut self.groups.output, sink)?;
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
        Batch::from_columns(
            self.schema.clone(),
            batch.num_rows(),
            batch.columns().to_vec(),
        )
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
