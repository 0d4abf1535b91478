//! Reads a piece of a Parquet file as rows of the dataset.

use std::ops::Range;

use lath::{Batch, Column, Expr, Field, Reader, Result, Scan, Schema, Type, Verdict};

use super::conform::{conform, repeat};
use super::merge::integer;
use super::origin::{Origin, Stretch};
use super::plan::{Plan, missing, quoted};
use crate::{Piece, Span};

/// The most memory that the nulls of a batch's absent columns take.
const NULL_BYTES: usize = 8 << 20;

pub struct ParquetRows {
    scan: Scan,
    file: std::sync::Arc<str>,
    /// The schema to give.
    schema: Schema,
    /// The values of the folders that stand in for columns.
    constants: Vec<(String, Column)>,
}

/// The rows of the file that the piece covers.
pub fn rows_of(piece: &Piece, reader: &Reader) -> Result<Range<u64>> {
    let Span::RowGroups(range) = &piece.span else {
        return Ok(0..reader.num_rows());
    };
    let groups = reader
        .metadata()
        .row_groups()
        .get(range.clone())
        .unwrap_or_default();
    let rows = groups
        .first()
        .zip(groups.last())
        .map(|(first, last)| first.first_row..last.first_row + last.num_rows);
    rows.ok_or_else(|| {
        piece
            .file
            .blame(error!(Usage, "it does not have the row groups {range:?}"))
    })
}

impl ParquetRows {
    /// Also returns the filter that is left for the caller to apply.
    pub fn open(
        plan: &Plan,
        piece: &Piece,
        limit: Option<u64>,
        threads: usize,
    ) -> Result<(ParquetRows, Option<Expr>)> {
        let (options, reader) = (
            &plan.options,
            piece.file.reader_with(plan.options.parquet())?,
        );
        let whole = reader
            .scan()
            .threads(threads)
            .stored_types(options.stored_types);
        let (stored, mut rows) = (reader.schema(), rows_of(piece, &reader)?);
        rows.end = limit.map_or(rows.end, |limit| {
            rows.end.min(rows.start.saturating_add(limit))
        });
        let constants = constants(plan, piece, stored)?;
        let (mut scan, mut schema, mut left) = (whole, &plan.data, None);
        if let Some(filter) = &options.filter {
            let filter = filter.given(&known_values(plan, stored, &constants)?)?;
            match filter.verdict() {
                Verdict::Never => rows = 0..0,
                Verdict::Always => {}
                Verdict::Maybe if means_the_same(&filter, stored, &plan.tested) => {
                    scan = scan.filter(filter)
                }
                Verdict::Maybe => (schema, left) = (&plan.tested, Some(filter)),
            }
        }
        let mut absent = 0;
        if stored != schema {
            let mut paths = Vec::new();
            for field in schema.fields() {
                match stored.position(&field.name) {
                    Some(position) => choose(
                        &stored.fields()[position].ty,
                        &field.ty,
                        quoted(&field.name),
                        &mut paths,
                    ),
                    None => absent += leaves(&field.ty),
                }
            }
            check_surveyed(plan, stored)?;
            scan = scan.select(paths);
        }
        let is_read = |path: &&String| stored.resolve(path).is_ok() && schema.resolve(path).is_ok();
        scan = scan.dictionary(options.dictionaries.iter().filter(is_read));
        let batch_rows = options
            .batch_rows
            .unwrap_or(8192)
            .min((NULL_BYTES / (16 * absent).max(1)).max(64));
        scan = options
            .batch_bytes
            .into_iter()
            .fold(scan, lath::ScanBuilder::batch_bytes);
        let scan = scan.rows(rows).batch_rows(batch_rows).build()?;
        Ok((
            ParquetRows {
                scan,
                file: piece.file.path().into(),
                schema: schema.clone(),
                constants,
            },
            left,
        ))
    }

    fn convert(&self, batch: Batch) -> Result<Stretch> {
        let (rows, kept) = self.scan.last_rows();
        let origin = Origin {
            file: self.file.clone(),
            rows,
            kept,
            first_byte: 0,
        };
        let absent =
            |field: &Field, rows| match self.constants.iter().find(|(key, _)| *key == field.name) {
                Some((_, value)) => repeat(value, rows),
                None => Ok(Column::nulls(&field.ty, rows)),
            };
        let batch = conform(batch, &self.schema, &absent).map_err(|error| origin.place(error))?;
        Ok(Stretch { batch, origin })
    }
}

impl Iterator for ParquetRows {
    type Item = Result<Stretch>;

    fn next(&mut self) -> Option<Result<Stretch>> {
        Some(self.scan.next()?.and_then(|batch| self.convert(batch)))
    }
}

/// The folders' values for the columns that the file lacks. It is an error if nothing gives a required column.
fn constants(plan: &Plan, piece: &Piece, stored: &Schema) -> Result<Vec<(String, Column)>> {
    let (folders, mut constants) = (plan.options.folders(&piece.file), Vec::new());
    for field in plan
        .tested
        .fields()
        .iter()
        .filter(|field| stored.position(&field.name).is_none())
    {
        match folders.value(&field.name, &field.ty)? {
            Some(value) => constants.push((field.name.clone(), value)),
            None if plan.requires(field) => return Err(missing(&field.name)),
            None => {}
        }
    }
    Ok(constants)
}

/// One row of the tested columns that the file lacks.
fn known_values(plan: &Plan, stored: &Schema, constants: &[(String, Column)]) -> Result<Batch> {
    let steps = plan
        .options
        .tested()
        .map(|path| Ok(plan.tested.resolve(path)?[0]));
    let positions = steps.collect::<Result<std::collections::BTreeSet<usize>>>()?;
    let fields = positions
        .into_iter()
        .map(|position| &plan.tested.fields()[position]);
    let fields = Schema::new(
        fields
            .filter(|field| stored.position(&field.name).is_none())
            .cloned(),
    );
    let value = |field: &Field| {
        let constant = constants.iter().find(|(key, _)| *key == field.name);
        constant.map_or_else(|| Column::nulls(&field.ty, 1), |(_, value)| value.clone())
    };
    Batch::from_columns(
        fields.clone(),
        1,
        fields.fields().iter().map(value).collect(),
    )
}

/// Whether `filter` passes the same rows before the file's columns are cast as after.
fn means_the_same(filter: &Expr, stored: &Schema, wanted: &Schema) -> bool {
    filter
        .columns()
        .into_iter()
        .all(|path| match (stored.field(path), wanted.field(path)) {
            (Ok(own), Ok(wanted)) => {
                (own.ty == wanted.ty || integer(&own.ty).and(integer(&wanted.ty)).is_some())
                    && own.meaning.duration() == wanted.meaning.duration()
            }
            _ => false,
        })
}

/// Adds the paths of as much of the field at `path` as it takes to make the type `wanted`.
fn choose(stored: &Type, wanted: &Type, path: String, paths: &mut Vec<String>) {
    match (stored, wanted) {
        _ if stored == wanted => paths.push(path),
        (Type::List(stored), Type::List(wanted)) => choose(&stored.ty, &wanted.ty, path, paths),
        (Type::Struct(stored), Type::Struct(wanted)) => {
            let (before, inside) = (paths.len(), |field: &Field| {
                format!("{path}.{}", quoted(&field.name))
            });
            for field in wanted.fields() {
                let Some(position) = stored.position(&field.name) else {
                    continue;
                };
                choose(
                    &stored.fields()[position].ty,
                    &field.ty,
                    inside(field),
                    paths,
                );
            }
            // Any field tells where the struct is null.
            if paths.len() == before {
                paths.extend(stored.fields().first().map(inside));
            }
        }
        _ => paths.push(path),
    }
}

fn leaves(ty: &Type) -> usize {
    ty.children()
        .iter()
        .map(|child| leaves(&child.ty))
        .sum::<usize>()
        .max(1)
}

/// A read of all columns must not drop one because it was given the survey of other files.
fn check_surveyed(plan: &Plan, stored: &Schema) -> Result<()> {
    let is_new =
        |field: &&Field| !plan.options.selects() && plan.data.position(&field.name).is_none();
    let error =
        |field: &Field| error!(Schema, "the survey did not see this column").in_column(&field.name);
    stored
        .fields()
        .iter()
        .find(is_new)
        .map(error)
        .map_or(Ok(()), Err)
}
