//! Brings one file's columns to the dataset's types.

use lath::{Batch, Column, Data, Field, Layout, Result, Schema, Type};

/// The columns of `batch` that `schema` has, converted to it. `absent` gives the others.
pub fn conform(
    batch: Batch,
    schema: &Schema,
    absent: &dyn Fn(&Field, usize) -> Result<Column>,
) -> Result<Batch> {
    let rows = batch.num_rows();
    if batch.schema() == schema {
        return Batch::from_columns(schema.clone(), rows, batch.into_columns());
    }
    let column = |field: &Field| match batch.schema().position(&field.name) {
        Some(position) => narrow(batch.columns()[position].clone(), &field.ty)?
            .convert(&batch.schema().fields()[position], field)
            .map_err(|error| error.in_column(&field.name)),
        None => absent(field, rows),
    };
    Batch::from_columns(
        schema.clone(),
        rows,
        schema.fields().iter().map(column).collect::<Result<_>>()?,
    )
}

/// The one row of `value`, `rows` times over.
pub fn repeat(value: &Column, rows: usize) -> Result<Column> {
    value.take(&Column::from(vec![0u32; rows]))
}

/// Drops the fields of structs, at any depth, that `ty` does not have.
fn narrow(column: Column, ty: &Type) -> Result<Column> {
    if column.ty() == ty || column.ty().layout() != ty.layout() || ty.children().is_empty() {
        return Ok(column);
    }
    let (narrow_ty, data) = match (column.data(), ty.item(), ty.fields()) {
        (Data::List { offsets, items }, Some(item), _) => {
            let items = Box::new(narrow((**items).clone(), &item)?);
            let element = match column.ty() {
                Type::List(element) => element.with_type(items.ty().clone()),
                _ => Field::optional("element", items.ty().clone()),
            };
            (
                Type::List(element.into()),
                Data::List {
                    offsets: offsets.clone(),
                    items,
                },
            )
        }
        (Data::Struct(children), _, Some(wanted)) if ty.layout() == Layout::Struct => {
            let (mut fields, mut kept) = (Vec::new(), Vec::new());
            for (field, child) in column.ty().children().iter().zip(children) {
                let Some(position) = wanted.position(&field.name) else {
                    continue;
                };
                let child = narrow(child.clone(), &wanted.fields()[position].ty)?;
                fields.push(field.with_type(child.ty().clone()));
                kept.push(child);
            }
            (Type::Struct(Schema::new(fields)), Data::Struct(kept))
        }
        _ => return Ok(column),
    };
    Column::new(narrow_ty, column.len(), column.validity().cloned(), data)
}
