//! Reads a piece of a JSON Lines file as rows of the dataset.

use lath::{Batch, Column, ColumnBuilder, Field, Result, Schema};
use lath_json::Input;

use super::conform::repeat;
use super::origin::{Origin, Stretch};
use super::plan::Plan;
use super::{ReadOptions, interleaved_schema};
use crate::{Piece, Span};

pub struct LineRows {
    batches: lath_json::Batches,
    schema: Schema,
    /// The folders' values, by the position of their columns. They stand in where a row has none.
    constants: Vec<(usize, Column)>,
    /// That of the last batch.
    origin: Origin,
}

pub fn input_of(piece: &Piece) -> Input {
    let input = piece.file.lines().rank(piece.rank);
    if let Span::Bytes(bytes) = &piece.span {
        input.range(bytes.clone())
    } else {
        input
    }
}

impl ReadOptions {
    /// The settings that inferring and decoding share.
    pub(super) fn json(&self, threads: usize) -> lath_json::ReadOptions {
        let mut json = lath_json::ReadOptions::new()
            .threads(threads)
            .strict(self.strict)
            .limits(self.limits)
            .max_zstd_window(self.max_zstd_window);
        if let Some(report) = self.on_bad_line.clone() {
            json = json.skip_bad_lines(move |error| report(error));
        }
        let reserved = self
            .samples
            .map(|_| interleaved_schema())
            .filter(|_| self.schema.is_none());
        let given = self
            .schema
            .iter()
            .chain(&reserved)
            .flat_map(Schema::fields)
            .map(|field| (&field.name, &field.ty));
        let overrides = self
            .overrides
            .iter()
            .filter(|_| self.schema.is_none())
            .map(|given| (&given.name, &given.ty));
        json = given
            .clone()
            .chain(overrides)
            .fold(json, |json, (key, ty)| json.override_type(key, ty.clone()));
        if !self.selects() {
            return json;
        }
        json.select(
            given
                .map(|(key, _)| key.clone())
                .chain(self.named().flat_map(first_parts)),
        )
    }
}

/// The keys that `path` may start with, as a key may hold dots.
fn first_parts(path: &str) -> impl Iterator<Item = String> {
    let parts = path
        .match_indices('.')
        .map(|(end, _)| &path[..end])
        .chain([path]);
    let unquoted = parts.clone().filter_map(|part| {
        Some(
            part.strip_prefix('"')?
                .strip_suffix('"')?
                .replace("\"\"", "\""),
        )
    });
    parts.map(str::to_owned).chain(unquoted)
}

impl LineRows {
    /// The rows have the columns that the filter tests too, and are not filtered.
    pub fn open(
        plan: &Plan,
        piece: &Piece,
        limit: Option<u64>,
        threads: usize,
    ) -> Result<LineRows> {
        let (options, schema) = (&plan.options, plan.tested.clone());
        let (folders, mut constants, mut fields) =
            (options.folders(&piece.file), Vec::new(), Vec::new());
        for (position, field) in schema.fields().iter().enumerate() {
            let constant = folders.value(&field.name, &field.ty)?;
            fields.push(Field {
                nullable: field.nullable || constant.is_some(),
                ..field.clone()
            });
            constants.extend(constant.map(|value| (position, value)));
        }
        let mut json = options.json(threads).ignore_unknown_keys(options.selects());
        json = limit.into_iter().fold(json, lath_json::ReadOptions::limit);
        json = options.batch_bytes.into_iter().fold(json, |json, bytes| {
            json.batch_bytes(bytes.clamp(64 << 10, 16 << 20))
        });
        let (first_byte, first_row) = start_of(plan, piece, threads)?;
        let origin = Origin {
            file: piece.file.path().into(),
            rows: first_row..first_row,
            kept: None,
            first_byte,
        };
        Ok(LineRows {
            batches: json.batches(&input_of(piece), &Schema::new(fields))?,
            schema,
            constants,
            origin,
        })
    }

    fn convert(&mut self, batch: Batch) -> Result<Stretch> {
        let (rows, mut columns) = (batch.num_rows(), batch.into_columns());
        self.origin.rows = self.origin.rows.end..self.origin.rows.end + rows as u64;
        for (position, value) in &self.constants {
            columns[*position] = fill_nulls(&columns[*position], value)?;
        }
        let batch = Batch::from_columns(self.schema.clone(), rows, columns)
            .map_err(|error| self.origin.place(error))?;
        Ok(Stretch {
            batch,
            origin: self.origin.clone(),
        })
    }
}

impl Iterator for LineRows {
    type Item = Result<Stretch>;

    fn next(&mut self) -> Option<Result<Stretch>> {
        Some(self.batches.next()?.and_then(|batch| self.convert(batch)))
    }
}

/// The byte from which the piece's rows are counted, and the number of its first.
fn start_of(plan: &Plan, piece: &Piece, threads: usize) -> Result<(u64, u64)> {
    let Span::Bytes(std::ops::Range {
        start: start @ 1.., ..
    }) = piece.span
    else {
        return Ok((0, 0));
    };
    Ok(match plan.survey.rows_before(piece.rank, start) {
        Some(rows) => (0, rows),
        None if plan.options.row_column.is_none() => (start, 0),
        None => (
            0,
            plan.options
                .json(threads)
                .infer(&piece.file.lines().range(0..start))?
                .rows(),
        ),
    })
}

fn fill_nulls(column: &Column, value: &Column) -> Result<Column> {
    match column.null_count() {
        0 => Ok(column.clone()),
        nulls if nulls == column.len() => repeat(value, nulls),
        _ => {
            let mut filled = ColumnBuilder::new(column.ty());
            for row in 0..column.len() {
                if column.is_null(row) {
                    filled.append(value, 0..1)
                } else {
                    filled.append(column, row..row + 1)
                }?;
            }
            Ok(filled.finish())
        }
    }
}
