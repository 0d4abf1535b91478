//! Columns of equal length under one schema.

use std::ops::Range;

use super::{Column, Data, FromColumn, Typed};
use crate::{Bitmap, DictionaryType, Field, Meaning, Result, Row, Schema, Type};

/// Some rows of a table, column by column. It owns its data, so it can be kept or sent to another thread.
///
/// ```
/// use lath::{Batch, Column};
///
/// let batch = Batch::new([("id", Column::from(vec![1i64, 2])), ("name", Column::from(vec![Some("Ada"), None]))])?;
/// assert_eq!(batch.column::<i64>("id")?.values(), [1, 2]);
/// assert_eq!(batch.column::<&str>("name")?.get(0), Some("Ada"));
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    schema: Schema,
    columns: Vec<Column>,
    rows: usize,
}

impl Batch {
    /// A batch of named columns. One that was made from `Option`s, or holds a null, is nullable.
    /// A [dictionary column](Column::from_dictionary) gets a field that is an unordered dictionary.
    pub fn new(
        columns: impl IntoIterator<Item = (impl Into<String>, impl Into<Column>)>,
    ) -> Result<Batch> {
        let describe = |(name, column): (String, Column)| {
            let nullable = column.optional || column.validity.is_some();
            let dictionary = column.dictionary().map(|_| DictionaryType::new(false));
            let field = Field::new(name, column.ty.clone(), nullable);
            (
                field.with_meaning(Meaning::new().with_dictionary(dictionary)),
                column,
            )
        };
        let named = columns
            .into_iter()
            .map(|(name, column)| (name.into(), column.into()));
        let (fields, columns): (Vec<Field>, Vec<Column>) = named.map(describe).unzip();
        let schema = Schema::new(fields);
        for (position, Field { name, .. }) in schema.fields().iter().enumerate() {
            ensure!(
                schema.position(name) == Some(position),
                Schema,
                "two columns are called {name:?}"
            );
        }
        Batch::from_columns(schema, columns.first().map_or(0, Column::len), columns)
    }

    /// A batch of `rows` rows with one column for each field of `schema`. Each is [cast](Column::cast) to its field's
    /// type; a value that does not fit, or a null in a required field, is an error that names the column and row.
    pub fn from_columns(schema: Schema, rows: usize, mut columns: Vec<Column>) -> Result<Batch> {
        let fields = schema.fields();
        ensure!(
            columns.len() == fields.len(),
            Schema,
            "{} columns are given for {} fields",
            columns.len(),
            fields.len()
        );
        for (column, field) in columns.iter_mut().zip(fields) {
            conform(column, field, rows).map_err(|error| error.in_column(&field.name))?;
        }
        Ok(Batch {
            schema,
            columns,
            rows,
        })
    }

    pub(crate) fn trusted(schema: Schema, rows: usize, columns: Vec<Column>) -> Batch {
        Batch {
            schema,
            columns,
            rows,
        }
    }

    /// The names and types of the columns.
    #[inline]
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of rows.
    #[inline]
    pub fn num_rows(&self) -> usize {
        self.rows
    }

    /// The columns, in the schema's order.
    #[inline]
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Takes the columns out.
    pub fn into_columns(self) -> Vec<Column> {
        self.columns
    }

    /// The column or struct field at `path` (see [`Schema::field`]), checked to be readable as `T`.
    pub fn column<'a, T: FromColumn<'a>>(&'a self, path: &str) -> Result<Typed<'a, T>> {
        self.get(path)?
            .typed()
            .map_err(|error| error.in_column(path))
    }

    /// The column or struct field at `path`, whatever its type.
    pub fn get(&self, path: &str) -> Result<&Column> {
        match self.follow(&self.schema.resolve(path)?) {
            (column, true) => Ok(column),
            (list, false) => Err(error!(
                Schema,
                "it lies inside a {}; ask for that instead",
                list.ty.name()
            )
            .in_column(path)),
        }
    }

    /// The column that [`Schema::resolve`] steps lead to, and whether they all could be taken: a list ends them.
    pub(crate) fn follow(&self, steps: &[usize]) -> (&Column, bool) {
        let mut column = &self.columns[steps[0]];
        for &step in &steps[1..] {
            let Data::Struct(fields) = column.data() else {
                return (column, false);
            };
            column = &fields[step];
        }
        (column, true)
    }

    /// A borrowed view of one row. Panics if `row` is out of range.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        assert!(row < self.rows, "row {row} of {}", self.rows);
        Row::new(&self.schema, &self.columns, row)
    }

    /// Borrowed views of the rows, for a schema that is known only at run time.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.rows).map(|row| self.row(row))
    }

    /// The given `rows`, sharing their memory. Panics if they are out of range.
    #[inline]
    pub fn slice(&self, rows: Range<usize>) -> Batch {
        assert!(rows.end <= self.rows, "rows {rows:?} of {}", self.rows);
        let columns = self
            .columns
            .iter()
            .map(|column| column.slice(rows.clone()))
            .collect();
        Batch::trusted(self.schema.clone(), rows.len(), columns)
    }

    /// The rows whose bit in `mask` is set. Panics unless the mask has one bit a row.
    #[inline]
    pub fn filter(&self, mask: &Bitmap) -> Batch {
        assert_eq!(mask.len(), self.rows, "a mask needs one bit a row");
        let columns = self
            .columns
            .iter()
            .map(|column| column.filter(mask).compact())
            .collect();
        Batch::trusted(self.schema.clone(), mask.count_ones(), columns)
    }

    /// The same rows under `schema`, which must name the same columns, in any order. Each is
    /// [converted](Column::convert) to its new field.
    pub fn convert(&self, schema: &Schema) -> Result<Batch> {
        let (old, new) = (self.schema.fields(), schema.fields());
        ensure!(
            old.len() == new.len(),
            Schema,
            "{} columns are given for {} fields",
            old.len(),
            new.len()
        );
        let convert = |(position, to): (usize, &Field)| {
            // Going by position first serves a schema that has a name twice.
            let position = match old[position].name == to.name {
                true => position,
                false => self
                    .schema
                    .position(&to.name)
                    .ok_or_else(|| self.schema.unknown(&[&to.name]))?,
            };
            let converted = self.columns[position].convert(&old[position], to);
            converted.map_err(|error| error.in_column(&to.name))
        };
        let columns = new.iter().enumerate().map(convert).collect::<Result<_>>()?;
        Batch::from_columns(schema.clone(), self.rows, columns)
    }

    /// The same rows for a format that has no place for a meaning. It is an error if a date or timestamp is
    /// so old that it would be another without its calendar.
    pub fn without_meaning(&self) -> Result<Batch> {
        match self.schema.fields().iter().any(Field::has_meaning) {
            true => self.convert(&self.schema.without_meaning()),
            false => Ok(self.clone()),
        }
    }

    /// The rows of `batches` as one batch. One that has another schema is [converted](Batch::convert)
    /// first.
    pub fn concat(schema: &Schema, batches: &[Batch]) -> Result<Batch> {
        let convert = |batch: &Batch| match batch.schema == *schema {
            true => Ok(batch.clone()),
            false => batch.convert(schema),
        };
        let mut batches = batches.iter().map(convert).collect::<Result<Vec<_>>>()?;
        // One batch's dictionaries must not be put in another's order.
        if let Some(mut order) = super::CategoryOrder::of_join(schema) {
            batches = batches
                .iter()
                .map(|batch| order.apply(batch))
                .collect::<Result<_>>()?;
        }
        let join = |(position, field): (usize, &Field)| match &batches[..] {
            [only] => Ok(only.columns[position].clone()),
            _ => Column::concat(
                &field.ty,
                batches.iter().map(|batch| &batch.columns[position]),
            )
            .map_err(|error| error.in_column(&field.name)),
        };
        let columns = schema
            .fields()
            .iter()
            .enumerate()
            .map(join)
            .collect::<Result<_>>()?;
        Batch::from_columns(schema.clone(), count_rows(&batches)?, columns)
    }

    /// The sum of [`Column::byte_size`] over all columns and rows.
    pub fn byte_size(&self) -> usize {
        crate::limits::total(
            self.columns
                .iter()
                .map(|column| column.byte_size(0..self.rows)),
        )
    }

    /// The sum of [`Column::memory_size`] over all columns.
    pub fn memory_size(&self) -> usize {
        self.columns.iter().map(Column::memory_size).sum()
    }
}

fn conform(column: &mut Column, field: &Field, rows: usize) -> Result<()> {
    ensure!(
        column.len == rows,
        Value,
        "it has {} rows, where the batch has {rows}",
        column.len
    );
    if column.ty != field.ty {
        *column = column.cast(&field.ty)?;
    }
    column.optional = field.nullable;
    match column
        .validity
        .as_ref()
        .filter(|_| !field.nullable)
        .and_then(|bits| bits.iter().position(|valid| !valid))
    {
        Some(row) => {
            Err(error!(Value, "the value is null, but the column is required").at_row(row as u64))
        }
        None => Ok(()),
    }
}

/// A batch is a column of structs.
impl From<Batch> for Column {
    #[inline]
    fn from(batch: Batch) -> Column {
        Column::trusted(
            Type::Struct(batch.schema),
            batch.rows,
            None,
            Data::Struct(batch.columns),
        )
    }
}

/// Rows of no columns take no memory, so there can be more than a `usize` counts.
pub(crate) fn count_rows(batches: &[Batch]) -> Result<usize> {
    let rows = batches
        .iter()
        .try_fold(0usize, |rows, batch| rows.checked_add(batch.rows));
    rows.ok_or_else(|| error!(Limit, "there are more than {} rows", usize::MAX))
}
