//! Reads one Arrow array, of any layout, as a column.

use std::ops::Range;

use lath::{Bitmap, Buffer, Column, ColumnBuilder, Data, Layout, Result, Type, Views};

use super::numbers::{self, integers};
use crate::abi::Foreign;
use crate::node::{self, Form, Node, below, in_list};

/// Some `rows` of `array`. Those whose bit in `parent` is clear become null, whatever their slots hold.
fn import(node: &Node, array: Foreign<'_>, rows: Range<usize>, parent: Option<&Bitmap>) -> Result<Column> {
    let (ty, slots) = (&node.field.ty, array.slots(rows)?);
    if slots.is_empty() || *ty == Type::Null {
        return Ok(Column::nulls(ty, slots.len()));
    }
    if node.form == Form::RunEnds {
        return run_ends(node, array, slots, parent);
    }
    let valid = match (validity(array, &slots)?, parent) {
        (Some(own), Some(parent)) => Some(own.and(parent)),
        (own, _) => own.or(parent.cloned()),
    };
    let (len, is_valid) = (slots.len(), |row: usize| valid.as_ref().is_none_or(|valid| valid.get(row)));
    let data = match (node.form, ty.layout()) {
        (Form::Dictionary { width, signed }, _) => {
            let values = whole(node.values(), array.dictionary()?)?;
            return take(&values, integers(array, 1, slots, width, signed)?, valid);
        }
        (Form::Struct, _) => Data::Struct(fields(node, array, slots, valid.as_ref())?),
        (Form::Offsets(width), _) => {
            let offsets = offsets(array, slots, width)?;
            let values = array.bytes(2, offsets[0] as usize..offsets[len] as usize, 1)?;
            Data::Views(Views::from_offsets(offsets.iter().map(|offset| (offset - offsets[0]) as usize), &values)?)
        }
        (Form::Views, _) => Data::Views(views(array, slots, valid.as_ref())?),
        (Form::List(width), _) => list(node, array, offsets(array, slots, width)?)?,
        (Form::FixedList(size), _) => {
            let fits = slots.end.checked_mul(size).is_some_and(|end| i64::try_from(end).is_ok());
            ensure!(fits, Value, "its lists of {size} items are too long");
            list(node, array, (slots.start..=slots.end).map(|slot| (slot * size) as i64).collect())?
        }
        (Form::ListView(width), _) => list_views(node, array, slots, width, &is_valid)?,
        (_, Layout::Bits) => Data::Bits(bits(array, 1, &slots)?),
        _ => Data::Fixed(numbers::import(node, array, slots, valid.as_ref())?),
    };
    Column::new(ty.clone(), len, valid, data)
}

fn whole(node: &Node, array: Foreign<'_>) -> Result<Column> {
    import(node, array, 0..array.len(), None)
}

fn bits(array: Foreign<'_>, buffer: usize, slots: &Range<usize>) -> Result<Bitmap> {
    let (bytes, first) = (array.bytes(buffer, slots.start / 8..slots.end.div_ceil(8), 1)?, slots.start % 8);
    Ok(Bitmap::from_bytes(&bytes, first..first + slots.len()))
}

pub(super) fn validity(array: Foreign<'_>, slots: &Range<usize>) -> Result<Option<Bitmap>> {
    array.has_validity()?.then(|| bits(array, 0, slots)).transpose()
}

/// The fields of a struct.
pub(super) fn fields(
    node: &Node,
    array: Foreign<'_>,
    slots: Range<usize>,
    valid: Option<&Bitmap>,
) -> Result<Vec<Column>> {
    let field = |(node, array): (&Node, _)| {
        import(node, array, slots.clone(), valid).map_err(|error| below(error, &node.field.name))
    };
    node.children().iter().zip(array.children(node.children().len())?).map(field).collect()
}

/// The bounds of `slots`, checked to rise from 0 or above.
fn offsets(array: Foreign<'_>, slots: Range<usize>, width: usize) -> Result<Vec<i64>> {
    let offsets = integers(array, 1, slots.start..slots.end + 1, width, true)?;
    match offsets.windows(2).position(|ends| ends[0] < 0 || ends[1] < ends[0]) {
        Some(row) => {
            Err(error!(Value, "its offsets {}..{} are no range", offsets[row], offsets[row + 1]).at_row(row as u64))
        }
        None => Ok(offsets),
    }
}

fn views(array: Foreign<'_>, slots: Range<usize>, valid: Option<&Bitmap>) -> Result<Views> {
    let count = array.buffer_count().saturating_sub(3);
    let sizes = integers(array, 2 + count, 0..count, 8, true)?;
    let buffer = |(index, &size): (usize, &i64)| array.bytes(2 + index, 0..size as usize, 1);
    let buffers = sizes.iter().enumerate().map(buffer).collect::<Result<_>>()?;
    let views = numbers::cleared(array.bytes(1, slots, 16)?, 16, valid)?;
    Views::new(Buffer::from_bytes(views), buffers)
}

/// Lists whose items lie between `offsets` in the array's child.
fn list(node: &Node, array: Foreign<'_>, mut offsets: Vec<i64>) -> Result<Data> {
    let (item, first) = (&node.children()[0], offsets[0]);
    let rows = first as usize..offsets[offsets.len() - 1] as usize;
    offsets.iter_mut().for_each(|offset| *offset -= first);
    let items = import(item, array.children(1)?[0], rows, None);
    let items = items.map_err(|error| below(in_list(error, &offsets), &item.field.name))?;
    // A map's entries get lath's names, and a key that is never null.
    let items = match node.field.ty.item() {
        Some(ty) if ty != *items.ty() => {
            let (len, (validity, data)) = (items.len(), items.into_parts());
            Column::new(ty, len, validity, data)?
        }
        _ => items,
    };
    Ok(Data::List { offsets: offsets.into(), items: Box::new(items) })
}

fn list_views(
    node: &Node,
    array: Foreign<'_>,
    slots: Range<usize>,
    width: usize,
    is_valid: &dyn Fn(usize) -> bool,
) -> Result<Data> {
    let (starts, sizes) = (integers(array, 1, slots.clone(), width, true)?, integers(array, 2, slots, width, true)?);
    let all = whole(&node.children()[0], array.children(1)?[0])?;
    let (mut items, mut offsets) = (ColumnBuilder::new(all.ty()), vec![0]);
    for (row, (start, size)) in starts.into_iter().zip(sizes).enumerate() {
        if is_valid(row) && size != 0 {
            if start < 0 || size < 0 || start.saturating_add(size) > all.len() as i64 {
                return Err(error!(Value, "{size} items at {start} are not among its {}", all.len()).at_row(row as u64));
            }
            items.append(&all, start as usize..(start + size) as usize)?;
        }
        offsets.push(items.len() as i64);
    }
    Ok(Data::List { offsets: offsets.into(), items: Box::new(items.finish()) })
}

fn run_ends(node: &Node, array: Foreign<'_>, slots: Range<usize>, parent: Option<&Bitmap>) -> Result<Column> {
    let (children, nodes) = (array.children(2)?, node.children());
    let (width, signed) = node::integer(&nodes[0].description.format).expect("a node's run ends are integers");
    let ends = integers(children[0], 1, children[0].slots(0..children[0].len())?, width, signed)?;
    let covers = ends.last().is_some_and(|&end| end >= slots.end as i64);
    ensure!(covers && ends.is_sorted(), Value, "the ends of its runs do not rise to its length");
    let runs = slots.map(|slot| ends.partition_point(|&end| end <= slot as i64) as i64).collect();
    take(&whole(&nodes[1], children[1])?, runs, parent.cloned())
}

/// The `values` at `indices`, which are checked wherever `valid` has a set bit.
fn take(values: &Column, indices: Vec<i64>, valid: Option<Bitmap>) -> Result<Column> {
    let count = values.len().min(u32::MAX as usize);
    let is_wrong = |&(row, &index): &(usize, &i64)| {
        index as u64 >= count as u64 && valid.as_ref().is_none_or(|valid| valid.get(row))
    };
    if let Some((row, index)) = indices.iter().enumerate().find(is_wrong) {
        return Err(error!(Value, "index {index} is not among its {count} entries").at_row(row as u64));
    }
    let narrow: Buffer<u32> = indices.iter().map(|&index| index as u32).collect::<Vec<_>>().into();
    values.take(&Column::new(Type::UInt32, indices.len(), valid, Data::Fixed(narrow.into_bytes()))?)
}
