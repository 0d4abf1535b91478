//! Gathers interleaved rows into batches that never cut a sample.

use std::collections::VecDeque;

use lath::{Batch, Column, Field, Result, Schema, Type};

use super::batches::Stretches;
use super::origin::{Sourced, Stretch, byte_size};
use super::plan::Plan;

const SAMPLE_ID: &str = "sample_id";

/// The columns that every row must have a value in.
const REQUIRED: [&str; 3] = [SAMPLE_ID, "position", "modality"];

/// The eight reserved columns of [interleaved samples](crate::ReadOptions::interleaved), in their order.
pub fn interleaved_schema() -> Schema {
    let column = |(name, ty)| Field::new(name, ty, !REQUIRED.contains(&name));
    let columns = [
        (SAMPLE_ID, Type::String),
        ("position", Type::Int32),
        ("modality", Type::String),
        ("content_type", Type::String),
        ("text_content", Type::String),
        ("binary_content", Type::Binary),
        ("source_ref", Type::String),
        ("materialize_error", Type::String),
    ];
    Schema::new(columns.map(column))
}

impl Plan {
    /// Whether a file that lacks `field` is an error, whatever the policy.
    pub fn requires(&self, field: &Field) -> bool {
        !field.nullable || (self.options.samples.is_some() && REQUIRED.contains(&&*field.name))
    }
}

pub fn id_position(schema: &Schema) -> Result<usize> {
    let error = || {
        error!(
            Schema,
            "the schema of interleaved samples must have the column {SAMPLE_ID:?}"
        )
    };
    schema.position(SAMPLE_ID).ok_or_else(error)
}

/// A given schema may call the required columns nullable, as pyarrow's do by default.
pub fn check_rows(batch: &Batch) -> Result<()> {
    for name in REQUIRED {
        let valid = batch
            .schema()
            .position(name)
            .and_then(|position| batch.columns()[position].validity());
        if let Some(row) = valid.and_then(|valid| valid.iter().position(|valid| !valid)) {
            return Err(error!(Value, "the value is null, but every row needs one")
                .in_column(name)
                .at_row(row as u64));
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Amount {
    rows: usize,
    bytes: u64,
}

pub struct Samples {
    stretches: Stretches,
    schema: Schema,
    max_bytes: u64,
    /// No sample starts once this many rows have been weighed.
    rows_left: u64,
    /// The rows that have not been given out: whole samples, then one that may go on, then those not yet weighed.
    held: VecDeque<Stretch>,
    whole: Amount,
    open: Amount,
    /// The last batch that came in, and how many of its rows have been weighed.
    current: Option<(Batch, usize)>,
    /// One row, with the id of the open sample.
    open_id: Option<Column>,
    given: usize,
}

impl Samples {
    pub fn new(
        stretches: Stretches,
        schema: Schema,
        max_bytes: Option<u64>,
        limit: Option<u64>,
    ) -> Samples {
        Samples {
            stretches,
            schema,
            max_bytes: max_bytes.unwrap_or(u64::MAX),
            rows_left: limit.unwrap_or(u64::MAX),
            held: VecDeque::new(),
            whole: Amount::default(),
            open: Amount::default(),
            current: None,
            open_id: None,
            given: 0,
        }
    }

    fn close_sample(&mut self) {
        let open = std::mem::take(&mut self.open);
        self.whole = Amount {
            rows: self.whole.rows + open.rows,
            bytes: self.whole.bytes + open.bytes,
        };
    }

    /// Weighs the next run of rows with one id. Returns false if there is none.
    fn weigh(&mut self) -> Result<bool> {
        let (batch, start) = match self.current.take() {
            Some(current) => current,
            None => {
                let Some(stretch) = self.stretches.next().transpose()? else {
                    return Ok(false);
                };
                let batch = stretch.batch.clone();
                self.held.push_back(stretch);
                (batch, 0)
            }
        };
        let ids = &batch.columns()[id_position(&self.schema)?];
        let id = ids.value(start);
        if start > 0 || self.open_id.as_ref().is_none_or(|open| open.value(0) != id) {
            if self.rows_left == 0 {
                self.stretches = Box::new(std::iter::empty());
                return Ok(false);
            }
            self.close_sample();
        }
        let end = (start + 1..ids.len())
            .find(|&row| ids.value(row) != id)
            .unwrap_or(ids.len());
        self.open.rows += end - start;
        self.open.bytes += byte_size(&batch, start..end) as u64;
        self.rows_left = self.rows_left.saturating_sub((end - start) as u64);
        if end == ids.len() {
            self.open_id = Some(ids.slice(start..start + 1));
        } else {
            self.current = Some((batch, end));
        }
        Ok(true)
    }

    fn next_batch(&mut self) -> Result<Option<Sourced>> {
        while self.whole.rows == 0 || self.whole.bytes + self.open.bytes <= self.max_bytes {
            if !self.weigh()? {
                self.close_sample();
                break;
            }
        }
        let Amount { mut rows, bytes } = std::mem::take(&mut self.whole);
        let mut taken = Vec::new();
        while let Some(front) = self.held.front_mut().filter(|_| rows > 0) {
            let len = front.batch.num_rows().min(rows);
            taken.extend(if len < front.batch.num_rows() {
                Some(front.take_front(len))
            } else {
                self.held.pop_front()
            });
            rows -= len;
        }
        if taken.is_empty() {
            return Ok(None);
        }
        let split = (self.given > 0 || self.open.rows > 0).then_some(self.given);
        self.given += 1;
        Ok(Some(Sourced {
            split,
            oversize: bytes > self.max_bytes,
            ..Stretch::join(&self.schema, taken)?
        }))
    }
}

impl Iterator for Samples {
    type Item = Result<Sourced>;

    fn next(&mut self) -> Option<Result<Sourced>> {
        self.next_batch().transpose()
    }
}
