//! Cuts batches into row groups, and writes those to a sink that it is lent.

use std::io::Write;
use std::ops::Range;

use super::chunk::ChunkWriter;
use super::footer::{Footer, Output};
use super::options::{Plan, WriterBuilder};
use super::schema::FileSchema;
use super::sorted::Sorting;
use super::strand::{self, Strand};
use crate::limits::total;
use crate::tasks::Crew;
use crate::{Batch, Error, Leaf, Result, Schema};

/// Batches of fewer rows than this, and of few bytes, are joined before they are taken apart.
const SMALL_BATCH: usize = 256;
/// Less input than this is not worth waking another thread for.
const SMALL_FILE: usize = 256 << 10;

/// All of a writer but its sink, so that none of this is compiled again for each kind of sink.
pub(super) struct FileWriter {
    pub schema: Schema,
    leaves: Vec<Leaf>,
    chunks: Vec<ChunkWriter>,
    sorting: Sorting,
    pub footer: Footer,
    pub output: Output,
    /// The rows that have been accepted.
    pub rows: u64,
    /// Small batches that wait to be joined, and their rows.
    small: (Vec<Batch>, usize),
    /// The rows and bytes in the open row group, and the most bytes that it may have.
    group_rows: usize,
    group_bytes: usize,
    max_group_bytes: usize,
    /// The bytes of all input so far.
    input_bytes: usize,
    threads: usize,
    crew: Option<Crew>,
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
        let FileSchema { fields, leaves, encoded } = FileSchema::new(&schema)?;
        let mut footer = Footer::new(encoded, leaves.len());
        footer.key_values.extend(options.key_values(Some(&schema)));
        let plans = options.plans(&fields, &leaves)?;
        let mut writer = FileWriter::new(options, fields, leaves, plans, footer)?;
        writer.output.write(b"PAR1", &mut std::io::sink())?;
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
            chunks: plans.into_iter().map(ChunkWriter::new).collect(),
            footer,
            output: Output::default(),
            rows: 0,
            small: Default::default(),
            group_rows: 0,
            group_bytes: 0,
            max_group_bytes: options.row_group_bytes,
            input_bytes: 0,
            threads: options.threads,
            crew: None,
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
            error.place_mut().row.iter_mut().for_each(|row| *row += first_row);
            error
        };
        // Whatever can be wrong with a batch is found before any of it is used.
        let converted = if *batch.schema() == self.schema { None } else { Some(self.convert(batch).map_err(in_file)?) };
        let (batch, rows) = (converted.as_ref().unwrap_or(batch), batch.num_rows());
        if rows == 0 {
            return Ok(());
        }
        let small = rows < SMALL_BATCH && batch.byte_size() < 8 * SMALL_BATCH * self.leaves.len();
        let can_misfit = || self.leaves.iter().any(super::physical::narrows);
        let strands = if !small || can_misfit() { self.split(batch).map_err(in_file)? } else { Vec::new() };
        self.sorting.check(batch).map_err(in_file)?;
        self.rows += rows as u64;
        self.guarded(|this| {
            if small {
                this.small.0.push(batch.clone());
                this.small.1 += rows;
                return if this.small.1 < SMALL_BATCH { Ok(()) } else { this.push_small(sink) };
            }
            this.push_small(sink)?;
            this.push(&strands, rows, sink)
        })
    }

    pub fn end_row_group(&mut self, sink: &mut dyn Write) -> Result<()> {
        #[cfg(feature = "serde")]
        self.write_pending(sink)?;
        self.sorting.restart();
        self.guarded(|this| this.push_small(sink).and_then(|()| this.flush_group(sink)))
    }

    pub fn finish(&mut self, sink: &mut dyn Write) -> Result<()> {
        self.end_row_group(sink)?;
        self.footer.write(&self.sorting, &mut self.output, sink)?;
        Ok(sink.flush()?)
    }

    /// These rows have been accepted one by one, so the file cannot go on without them.
    #[cfg(feature = "serde")]
    pub fn write_pending(&mut self, sink: &mut dyn Write) -> Result<()> {
        let Some(pending) = self.pending.as_mut().filter(|pending| pending.rows() > 0) else { return Ok(()) };
        let batch = pending.take();
        self.write(&batch, sink).inspect_err(|_| self.broken = true)
    }

    fn check_intact(&self) -> Result<()> {
        ensure!(!self.broken, Usage, "an earlier error lost rows, so the file cannot be completed");
        Ok(())
    }

    fn guarded(&mut self, work: impl FnOnce(&mut FileWriter) -> Result<()>) -> Result<()> {
        self.check_intact()?;
        self.broken = true;
        work(self).map(|()| self.broken = false)
    }

    fn convert(&self, batch: &Batch) -> Result<Batch> {
        super::append::check_names(batch.schema().fields(), self.schema.fields())?;
        Batch::from_columns(self.schema.clone(), batch.num_rows(), batch.columns().to_vec())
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
        self.push(&strands, rows, sink)
    }

    /// Goes through the rows a page's worth at a time, so that every column has work ready for the threads.
    fn push(&mut self, strands: &[std::sync::Arc<Strand>], rows: usize, sink: &mut dyn Write) -> Result<()> {
        let (max_rows, page_rows) = (self.chunks[0].plan.row_group_rows, self.chunks[0].plan.page_rows);
        let sizes_of = |rows: Range<usize>| strands.iter().map(move |strand| strand.size(rows.clone()));
        let mut start = 0;
        while start < rows {
            let mut count = (rows - start).min(max_rows - self.group_rows).min(page_rows - self.group_rows % page_rows);
            let mut sizes: Vec<usize> = sizes_of(start..start + count).collect();
            let room = self.max_group_bytes.saturating_sub(self.group_bytes);
            let full = total(sizes.iter().copied()) > room;
            if full {
                count = strand::fit(start..start + count, room, &|rows| total(sizes_of(rows))).0;
                count = count.max(usize::from(self.group_rows == 0));
                sizes = sizes_of(start..start + count).collect();
            }
            let size = total(sizes.iter().copied());
            self.input_bytes = self.input_bytes.saturating_add(size);
            if self.input_bytes > SMALL_FILE && self.threads != 1 && self.crew.is_none() {
                self.crew = Some(Crew::new(self.threads));
            }
            let crew = self.crew.as_ref().filter(|crew| crew.threads() > 1);
            for ((chunk, strand), size) in self.chunks.iter_mut().zip(strands).zip(sizes) {
                chunk
                    .push(strand, start..start + count, size, crew)
                    .map_err(|error| error.in_column(chunk.plan.leaf.name()))?;
            }
            (start, self.group_rows, self.group_bytes) =
                (start + count, self.group_rows + count, total([self.group_bytes, size]));
            if full || self.group_rows == max_rows {
                self.flush_group(sink)?;
            }
        }
        Ok(())
    }

    fn flush_group(&mut self, sink: &mut dyn Write) -> Result<()> {
        if self.group_rows == 0 {
            return Ok(());
        }
        self.footer.add_group(self.group_rows as u64, self.output.position);
        (self.group_rows, self.group_bytes) = (0, 0);
        let crew = self.crew.as_ref().filter(|crew| crew.threads() > 1);
        // Chunks are finished a few ahead of the one that is being written.
        let (ahead, count) = (crew.map_or(1, |crew| 16 * crew.threads()), self.chunks.len());
        let (mut jobs, mut bloom_filters) = (std::collections::VecDeque::new(), Vec::new());
        for index in 0..count {
            let unstarted = &mut self.chunks[index + jobs.len()..count.min(index + ahead)];
            jobs.extend(unstarted.iter_mut().map(|chunk| chunk.finish(crew)));
            let (Some(job), plan) = (jobs.pop_front(), &self.chunks[index].plan) else { break };
            let chunk = job.and_then(|job| job.join()).map_err(|error| error.in_column(plan.leaf.name()))?;
            self.footer.add_chunk(&chunk, plan, self.output.position);
            let dictionary = chunk.dictionary.map(|(bytes, _)| bytes);
            for page in dictionary.into_iter().chain(chunk.pages.into_iter().map(|page| page.bytes)) {
                self.output.write(&page, sink)?;
            }
            if !chunk.bloom_filter.is_empty() {
                bloom_filters.push((count - index, chunk.bloom_filter));
            }
        }
        for (from_end, filter) in bloom_filters {
            self.footer.add_bloom_filter(from_end, self.output.position, filter.len());
            self.output.write(&filter, sink)?;
        }
        Ok(self.output.release(sink)?)
    }
}
