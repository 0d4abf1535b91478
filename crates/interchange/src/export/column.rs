//! Lays out one column as an Arrow type asks, sharing the buffers that already fit.

use std::collections::HashMap;

use lath::{Bitmap, Buffer, Bytes, Column, Data, Layout, Result, Type};

use super::{numbers, strings};
use crate::Array;
use crate::node::{Form, Node, below, in_list};

/// `excused` is the number of nulls that are there only because the column's parent is null.
pub(super) fn export(
    column: &Column,
    node: &Node,
    excused: usize,
    every_row: bool,
) -> Result<Array> {
    let (column, ty) = (&conformed(column, node)?, &node.field.ty);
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
    let child = |column: &Column, node: &Node, excused| {
        export(column, node, excused, every_row).map_err(|error| below(error, &node.field.name))
    };
    match (node.form, column.data()) {
        (Form::Dictionary { width, signed }, _) => {
            let (indices, values) = dictionary(column, width, signed)?;
            array.buffers.push(indices);
            array.dictionary = Some(Box::new(export(&values, node.values(), 0, every_row)?));
        }
        (Form::Plain, Data::Null) => array.buffers.clear(),
        (Form::Plain, Data::Bits(values)) => array.buffers.push(bits(values)),
        (Form::Offsets(width), Data::Views(views)) => array
            .buffers
            .extend(strings::with_offsets(column, views, width)?),
        (Form::Views, Data::Views(views)) => array
            .buffers
            .extend(strings::as_views(column, views, every_row)?),
        (form, Data::Fixed(values)) if form != Form::RunEnds => {
            array
                .buffers
                .push(numbers::export(values, column.ty(), form)?);
        }
        (Form::List(width), Data::List { offsets, items }) => {
            array.buffers.push(numbers::list_offsets(offsets, width)?);
            array.children.push(
                child(items, &node.children()[0], 0).map_err(|error| in_list(error, offsets))?,
            );
        }
        (Form::FixedList(size), Data::List { offsets, items }) => {
            let items = padded(column, offsets, items, size)?;
            array.children.push(child(
                &items,
                &node.children()[0],
                size * column.null_count(),
            )?);
        }
        (Form::Struct, Data::Struct(fields)) => {
            let field = |(field, node)| child(field, node, column.null_count());
            array.children = fields
                .iter()
                .zip(node.children())
                .map(field)
                .collect::<Result<_>>()?;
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
fn conformed(column: &Column, node: &Node) -> Result<Column> {
    let (from, to) = (column.ty(), &node.field.ty);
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
        _ if suits => Ok(column.clone()),
        Type::Int96 if matches!(to, Type::Timestamp { .. }) => numbers::int96(column, to),
        _ => column.cast(to),
    }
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
            "the list has {} items, but {size} are requested",
            len(row)
        )
        .at_row(row as u64));
    }
    if lists.null_count() == 0 {
        return Ok(items.clone());
    }
    let mut out = lath::ColumnBuilder::new(items.ty());
    for (row, ends) in offsets.windows(2).enumerate() {
        out.append(items, ends[0] as usize..ends[1] as usize)?;
        out.push_nulls(size - len(row));
    }
    Ok(out.finish())
}

/// The indices of each row among the column's distinct values, and those values.
fn dictionary(column: &Column, width: usize, signed: bool) -> Result<(Bytes, Column)> {
    let key = |row: usize| match column.data() {
        Data::Views(views) => Ok(views.get(row)),
        Data::Fixed(values) => {
            Ok(&values[row * (values.len() / column.len())..][..values.len() / column.len()])
        }
        _ => Err(error!(
            Unsupported,
            "lath does not export {} as a dictionary",
            column.ty()
        )),
    };
    let (mut seen, mut firsts) = (HashMap::new(), Vec::<u32>::new());
    // Equal views are equal values, and those that come from a file's dictionary repeat. No view is all ones.
    let views = if let Data::Views(views) = column.data() {
        views.views()
    } else {
        &[]
    };
    let mut recent = vec![(u128::MAX, 0); views.len().min(4096).next_power_of_two()];
    let indices = Buffer::<u8>::build(width * column.len(), |out| {
        out.fill(0);
        for (row, slot) in out
            .chunks_exact_mut(width)
            .enumerate()
            .filter(|(row, _)| !column.is_null(*row))
        {
            let view = views.get(row).copied();
            let place = view.map_or(0, scramble) & (recent.len() - 1);
            if view != Some(recent[place].0) {
                recent[place] = (
                    view.unwrap_or(0),
                    *seen.entry(key(row)?).or_insert(firsts.len() as u128),
                );
            }
            let index = recent[place].1;
            if index == firsts.len() as u128 {
                let fits = index >> (8 * width - usize::from(signed)) == 0;
                ensure!(
                    fits,
                    Value,
                    "it has more than the {index} distinct values that the requested indices allow"
                );
                firsts.push(
                    u32::try_from(row).map_err(|_| error!(Limit, "the batch has too many rows"))?,
                );
            }
            slot.iter_mut()
                .zip(index.to_le_bytes())
                .for_each(|(byte, part)| *byte = part);
        }
        Ok(())
    })?;
    Ok((indices.into_bytes(), column.take(&Column::from(firsts))?))
}

/// A quick hash, for a cache in which a collision costs only a look-up.
fn scramble(view: u128) -> usize {
    let product =
        u128::from(view as u64 ^ ((view >> 64) as u64).rotate_left(21)) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 64) ^ (product >> 32)) as usize
}
