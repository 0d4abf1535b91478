//! Lays out one column as an Arrow type asks, sharing the buffers that already fit.

use lath::{Bitmap, Buffer, Bytes, Column, Data, Field, Layout, Result, Type};

use super::{dictionary, numbers, strings};
use crate::Array;
use crate::node::{Form, Node, below, in_list};

/// `from` is the column's own field. `excused` is the number of nulls that are there only because the column's parent is null.
pub(super) fn export(
    column: &Column,
    from: &Field,
    node: &Node,
    excused: usize,
    every_row: bool,
) -> Result<Array> {
    let (column, ty) = (&conformed(column, from, node)?, &node.field.ty);
    let is_required = !node.field.nullable;
    ensure!(
        !is_required || column.null_count() <= excused,
        Value,
        "it holds a null, but is requested without any"
    );
    // A required field has no nulls in Arrow, even under a null struct. Its slots there hold zero.
    let validity = column
        .validity()
        .filter(|_| !is_required || matches!(node.form, Form::Dictionary { .. }));
    let mut array = Array {
        len: column.len(),
        nulls: validity.map_or(0, |_| column.null_count()),
        buffers: vec![validity.map(bits).unwrap_or_default()],
        ..Array::default()
    };
    if let Form::Dictionary { width, signed } = node.form {
        let (indices, entries) = dictionary::narrowed(&coded(column, node)?, width, signed)?;
        array.buffers.push(indices);
        array.dictionary = Some(Box::new(export_entries(entries, node, every_row)?));
        return Ok(array);
    }
    let child = |column: &Column, from: &Field, node: &Node, excused| {
        export(column, from, node, excused, every_row)
            .map_err(|error| below(error, &node.field.name))
    };
    let items_of = |items: &Column, excused| {
        let from = match column.ty() {
            Type::List(element) => (**element).clone(),
            _ => Field::required("", items.ty().clone()),
        };
        child(items, &from, &node.children()[0], excused)
    };
    match (node.form, column.data()) {
        (Form::Plain, Data::Null) => array.buffers.clear(),
        (Form::Plain, Data::Bits(values)) => array.buffers.push(bits(values)),
        (Form::Offsets(width), Data::Views(views)) => array
            .buffers
            .extend(strings::with_offsets(column, views, width)?),
        (Form::Views, Data::Views(views)) => array
            .buffers
            .extend(strings::as_views(column, views, every_row)?),
        (Form::Int96(unit), Data::Fixed(_)) => {
            let timestamps = numbers::int96(column, &Type::Timestamp { unit, utc: false })?;
            let Data::Fixed(values) = timestamps.into_parts().1 else {
                unreachable!("timestamps are numbers")
            };
            array.buffers.push(values);
        }
        (form, Data::Fixed(values)) if form != Form::RunEnds => {
            array
                .buffers
                .push(numbers::export(values, column.ty(), form)?);
        }
        (Form::List(width), Data::List { offsets, items }) => {
            array.buffers.push(numbers::list_offsets(offsets, width)?);
            array
                .children
                .push(items_of(items, 0).map_err(|error| in_list(error, offsets))?);
        }
        (Form::ListView(width), Data::List { offsets, items }) => {
            let sizes: Buffer<i64> = offsets
                .windows(2)
                .map(|ends| ends[1] - ends[0])
                .collect::<Vec<_>>()
                .into();
            array.buffers.push(numbers::list_offsets(offsets, width)?);
            array.buffers.push(numbers::list_offsets(&sizes, width)?);
            array
                .children
                .push(items_of(items, 0).map_err(|error| in_list(error, offsets))?);
        }
        (Form::FixedList(size), Data::List { offsets, items }) => {
            let items = padded(column, offsets, items, size)?;
            array
                .children
                .push(items_of(&items, size * column.null_count())?);
        }
        (Form::Struct, Data::Struct(fields)) => {
            let field = |((field, from), node)| child(field, from, node, column.null_count());
            let fields = fields
                .iter()
                .zip(column.ty().children())
                .zip(node.children());
            array.children = fields.map(field).collect::<Result<_>>()?;
        }
        _ => {
            return Err(error!(
                Unsupported,
                "lath does not export {ty} as {:?}", node.description.format
            ));
        }
    }
    Ok(array)
}

/// The column with the node's type at its top level. Children are conformed when their turn comes.
fn conformed(column: &Column, field: &Field, node: &Node) -> Result<Column> {
    let (from, to) = (column.ty(), &node.field.ty);
    let (old, new) = (&field.meaning, &node.field.meaning);
    let has_new_meaning = from.children().is_empty()
        && (old.duration() != new.duration() || categories(old) != categories(new));
    let same_names = || {
        let names = node.children().iter().map(|node| &node.field.name);
        names.eq(from.children().iter().map(|field| &field.name))
    };
    let suits = match (from.layout(), to.layout()) {
        (Layout::List, Layout::List) => true,
        // A map's entries go by position, since each library has its own names for them.
        (Layout::Struct, Layout::Struct) => {
            same_names() || is_entry(from) && node.children().len() == 2
        }
        (Layout::Views, Layout::Views) => from.is_text() || !to.is_text(),
        (Layout::Fixed(12), _) if *to == Type::FixedBinary(12) => true,
        _ => from == to,
    };
    match from {
        _ if suits && !has_new_meaning => Ok(column.clone()),
        Type::Int96 if matches!(to, Type::Timestamp { .. }) => numbers::int96(column, to),
        _ => {
            // Dates cross as they are stored, and their calendar goes with them in the schema's metadata.
            let meaning = new.clone().with_calendar(old.calendar().clone());
            column.convert(field, &node.field.clone().with_meaning(meaning))
        }
    }
}

fn categories(meaning: &lath::Meaning) -> Option<&Column> {
    meaning.dictionary()?.categories.as_ref()
}

/// The column as a dictionary column.
fn coded(column: &Column, node: &Node) -> Result<Column> {
    if column.dictionary().is_some() {
        return Ok(column.clone());
    }
    let has_values = column.null_count() < column.len();
    ensure!(
        !(node.field.meaning.is_ordered() && has_values),
        Schema,
        "it is requested as an ordered dictionary, but is plain {}, which has no order of categories",
        column.ty()
    );
    column.encode_dictionary()
}

/// The entries of a dictionary. Batches that share them in memory share them in Arrow too.
fn export_entries(entries: Column, node: &Node, every_row: bool) -> Result<Array> {
    if let Some((_, array)) = node
        .last_exported
        .get()
        .filter(|(last, _)| last.shares_values(&entries))
    {
        return Ok(array);
    }
    let values = node.values();
    let from = Field::required("", entries.ty().clone());
    let array = export(&entries, &from, values, 0, every_row)?;
    node.last_exported.set((entries, array.clone()));
    Ok(array)
}

fn is_entry(ty: &Type) -> bool {
    ty.children()
        .iter()
        .map(|field| &field.name[..])
        .eq(["key", "value"])
}

fn bits(bitmap: &Bitmap) -> Bytes {
    struct Owner(Bitmap);
    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            self.0.as_bytes()
        }
    }
    Bytes::from_owner(Owner(bitmap.clone()))
}

/// The items of lists that all have `size` of them, with as many nulls for each null list.
fn padded(lists: &Column, offsets: &[i64], items: &Column, size: usize) -> Result<Column> {
    let len = |row: usize| (offsets[row + 1] - offsets[row]) as usize;
    if let Some(row) = (0..lists.len()).find(|&row| !lists.is_null(row) && len(row) != size) {
        return Err(error!(
            Value,
            "the list has {} items, but its size is fixed at {size}",
            len(row)
        )
        .at_row(row as u64));
    }
    if lists.null_count() == 0 {
        return Ok(items.clone());
    }
    ensure!(
        u32::try_from(items.len()).is_ok(),
        Limit,
        "its lists have {} items in one batch; lower batch_rows",
        items.len()
    );
    let mut indices = Vec::with_capacity(size * lists.len());
    for (row, ends) in offsets.windows(2).enumerate() {
        indices.extend((ends[0] as u32..ends[1] as u32).map(Some));
        indices.resize(size * (row + 1), None);
    }
    items.take(&Column::from(indices))
}
