//! The parts that one task writes, and its receipt for them.

use std::fmt;
use std::str::FromStr;

use lath::{Batch, CategoryOrder, Column, Description, Error, Field, Result, Schema};
use serde::{Deserialize, Serialize};

use super::agreement::Outline;
use super::joining::Fit;
use super::part::OpenPart;
use super::{Encoding, Job};
use crate::manifest::Part;
use crate::read::conform::conform;
use crate::versioned;

/// Writes the rows of one task, as one part or several. They count only once it is [finished](TaskWriter::finish) and
/// its receipt is [committed](Job::commit).
#[must_use = "only `finish` gives the receipt"]
pub struct TaskWriter {
    job: Job,
    task: usize,
    /// The schema of the batches.
    given: Schema,
    /// What is selected of that, with the keys of each part.
    stored: Description,
    /// Keeps all Parquet parts in one order of categories.
    categories: Option<CategoryOrder>,
    /// See [`Fit::never_null`].
    never_null: Vec<String>,
    open: Option<OpenPart>,
    parts: Vec<Part>,
    failed: bool,
}

/// The proof that a task has finished. To send it to the process that commits, print and parse it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub(super) tag: String,
    pub(super) task: usize,
    pub(super) parts: Vec<Part>,
    /// For Parquet.
    #[serde(default)]
    pub(super) outline: Option<Outline>,
}

impl Job {
    /// Says which table the rows come from, so that each Parquet part [inherits](lath::WriterBuilder::inherit)
    /// its metadata. For a dataset, that is [`description_of`](crate::ReadOptions::description_of) its survey.
    #[must_use]
    pub fn inherit(mut self, source: &Description) -> Job {
        self.options.source = source.clone();
        self
    }
}

impl TaskWriter {
    pub(super) fn new(job: Job, task: usize, schema: &Schema) -> Result<TaskWriter> {
        let selected = match &job.options.select {
            Some(paths) => schema.select(paths)?,
            None => schema.clone(),
        };
        let (rows, existing) = (
            job.options.source.follow(&selected),
            job.ticket.existing.as_deref(),
        );
        let is_parquet = matches!(job.options.encoding, Encoding::Parquet(_));
        let Fit {
            description: stored,
            earlier,
            never_null,
        } = match is_parquet {
            true => Fit::new(rows, existing).map_err(|error| error.in_file(&job.folder))?,
            false => Fit::alone(rows),
        };
        let categories =
            is_parquet.then(|| CategoryOrder::new(stored.schema()).continuing(&earlier));
        Ok(TaskWriter {
            job,
            task,
            given: schema.clone(),
            stored,
            categories,
            never_null,
            open: None,
            parts: Vec::new(),
            failed: false,
        })
    }

    /// Adds the rows of `batch`. Its columns are matched with the schema's by name and cast, and one that it lacks is
    /// null. One that the schema lacks is an error. After any error, the task has to start again.
    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.check_intact()?;
        self.convert(batch)
            .and_then(|batch| self.write_rows(&batch))
            .inspect_err(|_| self.failed = true)
    }

    /// Announces that the next batches come from another table, which `rows` describes. See
    /// [`Writer::admit`](lath::Writer::admit).
    pub fn admit(&mut self, rows: &Description) -> Result<()> {
        let names = ["the earlier rows", "the new rows"];
        let ranges = [&self.stored, rows].map(Description::range_index);
        if let Some(range) = ranges.iter().flatten().find(|range| range.name.is_some())
            && ranges[0] != ranges[1]
            && self.categories.is_some()
        {
            let remedy = lath::RangeIndex::REMEDY;
            return Err(error!(
                Schema,
                "pandas' index is {range} for only some of the rows; {remedy}"
            ));
        }
        self.stored = self.stored.append(rows, names)?;
        self.open.iter_mut().try_for_each(|part| part.admit(rows))
    }

    /// Puts the last part in place, and records that the task is done.
    pub fn finish(mut self) -> Result<Receipt> {
        self.check_intact()?;
        // So that a folder with no rows keeps its columns. The commit drops it if any task has rows.
        let is_parquet = matches!(self.job.options.encoding, Encoding::Parquet(_));
        let keeps_columns = is_parquet && !self.stored.schema().fields().is_empty();
        if self.task == 0 && self.parts.is_empty() && keeps_columns {
            self.current()?;
        }
        self.close()?;
        let receipt = Receipt {
            tag: self.job.ticket.tag.clone(),
            task: self.task,
            parts: self.parts,
            outline: is_parquet.then(|| Outline::new(&self.stored, self.task)),
        };
        self.job
            .store
            .put(&self.job.receipt_path(self.task), &receipt.to_string())?;
        Ok(receipt)
    }

    fn check_intact(&self) -> Result<()> {
        if self.failed {
            Err(error!(
                Usage,
                "an earlier write failed, so rows would be missing"
            ))
        } else {
            Ok(())
        }
    }

    fn convert(&mut self, batch: &Batch) -> Result<Batch> {
        let (own, rows) = (batch.schema(), batch.num_rows());
        if let Some(extra) = own
            .fields()
            .iter()
            .find(|field| self.given.position(&field.name).is_none())
        {
            return Err(
                error!(Schema, "the task's schema does not have this column")
                    .in_column(&extra.name),
            );
        }
        let nulls = |field: &Field, rows| Ok(Column::nulls(&field.ty, rows));
        let column = |field: &Field| match own.position(&field.name) {
            Some(at) => batch.columns()[at]
                .convert(&own.fields()[at], field)
                .map_err(|error| error.in_column(&field.name)),
            None => nulls(field, rows),
        };
        let columns = self
            .given
            .fields()
            .iter()
            .map(column)
            .collect::<Result<_>>()?;
        let batch = Batch::from_columns(self.given.clone(), rows, columns)?;
        let batch = conform(batch, self.stored.schema(), &nulls)?;
        let nulls_in = |name: &str| {
            batch
                .schema()
                .position(name)
                .map_or(rows, |at| batch.columns()[at].null_count())
        };
        if let Some(name) = self.never_null.iter().find(|name| nulls_in(name) > 0) {
            let remedy =
                "write the folder's first rows with a dtype that holds nulls, such as Int64";
            let error = error!(
                Value,
                "the new rows have nulls, which would change the dtype that pandas gives the old ones; {remedy}"
            );
            return Err(error.in_column(name));
        }
        match &mut self.categories {
            Some(categories) => categories.apply(&batch),
            None => batch.without_meaning(),
        }
    }

    fn write_rows(&mut self, batch: &Batch) -> Result<()> {
        if let (Some(existing), Encoding::JsonLines(..)) =
            (&self.job.ticket.existing, &self.job.options.encoding)
        {
            existing
                .check_admits_lines(batch)
                .map_err(|error| error.in_file(&self.job.folder))?;
        }
        let mut start = 0;
        while start < batch.num_rows() {
            match self.current()?.write_some(batch, start..batch.num_rows())? {
                0 => self.close()?,
                rows => start += rows,
            }
        }
        Ok(())
    }

    fn current(&mut self) -> Result<&mut OpenPart> {
        let start = || {
            OpenPart::create(
                &self.job,
                self.job.part_name(self.task, self.parts.len()),
                &self.stored,
            )
        };
        let part = self.open.take().map_or_else(start, Ok)?;
        Ok(self.open.insert(part))
    }

    fn close(&mut self) -> Result<()> {
        self.parts
            .extend(self.open.take().map(OpenPart::finish).transpose()?);
        Ok(())
    }
}

impl fmt::Debug for TaskWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskWriter")
            .field("job", &self.job)
            .field("task", &self.task)
            .finish_non_exhaustive()
    }
}

/// One line of JSON.
impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&versioned::print(self))
    }
}

impl FromStr for Receipt {
    type Err = Error;

    fn from_str(text: &str) -> Result<Receipt> {
        versioned::parse(text, "a receipt")
    }
}
