//! Reads one Arrow array, of any layout, as a column.

use std::ops::Range;

use lath::{
    Bitmap, Buffer, Column, ColumnBuilder, Data, Error, Layout, Native, Result, Type, Views,
};

use super::dictionary;
use super::numbers::{self, integers};
use crate::abi::Foreign;
use crate::node::{self, Form, Node, below, in_list, moved};

/// Some `rows` of `array`. Those whose bit in `parent` is clear become null, whatever their slots hold.
fn import(
    node: &Node,
    array: Foreign<'_>,
    rows: Range<usize>,
    parent: Option<&Bitmap>,
) -> Result<Column> {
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
    let (len, is_valid) = (slots.len(), |row: usize| {
        valid.as_ref().is_none_or(|valid| valid.get(row))
    });
    let data = match (node.form, ty.layout()) {
        (Form::Dictionary { width, signed }, _) => {
            return dictionary::import(node, array, slots, (width, signed), valid);
        }
        (Form::Struct, _) => Data::Struct(fields(node, array, slots, valid.as_ref())?),
        (Form::Offsets(4), _) => strings(array, &offsets::<i32>(array, slots)?)?,
        (Form::Offsets(_), _) => strings(array, &offsets::<i64>(array, slots)?)?,
        (Form::Views, _) => Data::Views(views(array, slots, valid.as_ref())?),
        (Form::List(4), _) => list(
            node,
            array,
            rebased(offsets::<i32>(array, slots)?.iter().map(|&end| end.into()))?,
        )?,
        (Form::List(_), _) => list(
            node,
            array,
            rebased(offsets::<i64>(array, slots)?.iter().copied())?,
        )?,
        (Form::FixedList(size), _) => {
            let fits = slots
                .end
                .checked_mul(size)
                .is_some_and(|end| i64::try_from(end).is_ok());
            ensure!(fits, Value, "its lists of {size} items are too long");
            list(
                node,
                array,
                rebased((slots.start..slots.end + 1).map(|slot| (slot * size) as i64))?,
            )?
        }
        (Form::ListView(width), _) => list_views(node, array, slots, width, &is_valid)?,
        (_, Layout::Bits) => Data::Bits(bits(array, 1, &slots)?),
        _ => Data::Fixed(numbers::import(node, array, slots, valid.as_ref())?),
    };
    Column::new(ty.clone(), len, valid, data)
}

fn bits(array: Foreign<'_>, buffer: usize, slots: &Range<usize>) -> Result<Bitmap> {
    let (bytes, first) = (
        array.bytes(buffer, slots.start / 8..slots.end.div_ceil(8), 1)?,
        slots.start % 8,
    );
    Ok(Bitmap::from_bytes(&bytes, first..first + slots.len()))
}

pub(super) fn validity(array: Foreign<'_>, slots: &Range<usize>) -> Result<Option<Bitmap>> {
    array
        .has_validity()?
        .then(|| bits(array, 0, slots))
        .transpose()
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
    node.children()
        .iter()
        .zip(array.children(node.children().len())?)
        .map(field)
        .collect()
}

/// The bounds of `slots`, checked to rise from 0 or above.
fn offsets<T: Native + Into<i64>>(array: Foreign<'_>, slots: Range<usize>) -> Result<Buffer<T>> {
    let offsets =
        Buffer::<T>::from_bytes(array.bytes(1, slots.start..slots.end + 1, size_of::<T>())?);
    let pairs = || offsets.iter().zip(&offsets[1..]);
    let is_wrong = |(&start, &end): (&T, &T)| (start < T::default()) | (end < start);
    // A search would stop early, and so could not use vectors.
    if !pairs().fold(false, |any, pair| any | is_wrong(pair)) {
        return Ok(offsets);
    }
    let row = pairs().position(is_wrong).unwrap_or(0);
    Err(no_range(offsets[row].into(), offsets[row + 1].into(), row))
}

fn no_range(start: i64, end: i64, row: usize) -> Error {
    error!(Value, "its offsets {start}..{end} are no range").at_row(row as u64)
}

fn strings<T: Native + Into<i64>>(array: Foreign<'_>, offsets: &[T]) -> Result<Data> {
    let [first, last] = [0, offsets.len() - 1].map(|at| offsets[at].into() as usize);
    let values = array.bytes(2, first..last, 1)?;
    Views::from_offsets(
        offsets.iter().map(|&offset| offset.into() as usize - first),
        &values,
    )
    .map(Data::Views)
}

fn views(array: Foreign<'_>, slots: Range<usize>, valid: Option<&Bitmap>) -> Result<Views> {
    let count = array.buffer_count().saturating_sub(3);
    let sizes = integers(array, 2 + count, 0..count, 8, true)?;
    let buffer = |(index, &size): (usize, &i64)| array.bytes(2 + index, 0..size as usize, 1);
    let buffers = sizes
        .iter()
        .enumerate()
        .map(buffer)
        .collect::<Result<_>>()?;
    let views = numbers::cleared(array.bytes(1, slots, 16)?, 16, valid)?;
    Views::new(Buffer::from_bytes(views), buffers)
}

/// The first of `offsets`, and all of them less that.
fn rebased(offsets: impl ExactSizeIterator<Item = i64> + Clone) -> Result<(usize, Buffer<i64>)> {
    let first = offsets.clone().next().unwrap_or(0);
    let rebased = Buffer::build(offsets.len(), |out| {
        out.iter_mut()
            .zip(offsets)
            .for_each(|(slot, offset)| *slot = offset - first);
        Ok(())
    });
    Ok((first as usize, rebased?))
}

/// Lists whose items lie between `offsets`, which count from item `first` of the array's child.
fn list(node: &Node, array: Foreign<'_>, (first, offsets): (usize, Buffer<i64>)) -> Result<Data> {
    let (item, rows) = (
        &node.children()[0],
        first..first + offsets[offsets.len() - 1] as usize,
    );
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
    Ok(Data::List {
        offsets,
        items: Box::new(items),
    })
}

fn list_views(
    node: &Node,
    array: Foreign<'_>,
    slots: Range<usize>,
    width: usize,
    is_valid: &dyn Fn(usize) -> bool,
) -> Result<Data> {
    let (starts, sizes) = (
        integers(array, 1, slots.clone(), width, true)?,
        integers(array, 2, slots, width, true)?,
    );
    let (child, mut offsets, mut runs) = (
        array.children(1)?[0],
        vec![0i64],
        Vec::<Range<usize>>::new(),
    );
    for (row, (start, size)) in starts.into_iter().zip(sizes).enumerate() {
        let size = if is_valid(row) { size } else { 0 };
        if size != 0 {
            if start < 0 || size < 0 || start.saturating_add(size) > child.len() as i64 {
                return Err(error!(
                    Value,
                    "{size} items at {start} are not among its {}",
                    child.len()
                )
                .at_row(row as u64));
            }
            match runs.last_mut() {
                Some(run) if run.end == start as usize => run.end += size as usize,
                _ => runs.push(start as usize..(start + size) as usize),
            }
        }
        offsets.push(offsets[row].saturating_add(size));
    }
    // Each slice of a longer array has the whole of its child.
    let used = runs
        .iter()
        .cloned()
        .reduce(|all, run| all.start.min(run.start)..all.end.max(run.end))
        .unwrap_or(0..0);
    let mut items = part(&node.children()[0], child, used.clone())?;
    if runs.len() > 1 {
        let mut out = ColumnBuilder::new(items.ty());
        runs.iter()
            .try_for_each(|run| out.append(&items, run.start - used.start..run.end - used.start))?;
        items = out.finish();
    }
    Ok(Data::List {
        offsets: offsets.into(),
        items: Box::new(items),
    })
}

/// Some `rows` of `array`. An error counts rows from the start of the array.
pub(super) fn part(node: &Node, array: Foreign<'_>, rows: Range<usize>) -> Result<Column> {
    import(node, array, rows.clone(), None)
        .map_err(|error| moved(error, |row| row + rows.start as u64))
}

fn run_ends(
    node: &Node,
    array: Foreign<'_>,
    slots: Range<usize>,
    parent: Option<&Bitmap>,
) -> Result<Column> {
    let (children, nodes) = (array.children(2)?, node.children());
    let (width, signed) =
        node::integer(&nodes[0].description.format).expect("a node's run ends are integers");
    let all = children[0].slots(0..children[0].len())?;
    let read = |runs: Range<usize>| integers(children[0], 1, runs, width, signed);
    // Each slice of a longer array has all of its runs, so the slice's own are searched for.
    let run_of = |slot: usize| {
        let mut runs = all.clone();
        while !runs.is_empty() {
            let middle = runs.start.midpoint(runs.end);
            runs = if read(middle..middle + 1)?[0] <= slot as i64 {
                middle + 1..runs.end
            } else {
                runs.start..middle
            };
        }
        Ok::<_, Error>(runs.start)
    };
    let (first, last) = (run_of(slots.start)?, run_of(slots.end - 1)?);
    let in_order = all.len() / 16 > slots.len() || read(all.clone())?.is_sorted();
    let ends = if in_order && first <= last && last < all.end {
        read(first..last + 1)?
    } else {
        Vec::new()
    };
    ensure!(
        !ends.is_empty() && ends.is_sorted(),
        Value,
        "the ends of its runs do not rise to its length"
    );
    let mut indices = Vec::with_capacity(slots.len());
    for (run, &end) in ends.iter().enumerate() {
        indices.resize((end as usize).min(slots.end) - slots.start, run as i64);
    }
    let values = part(
        &nodes[1],
        children[1],
        first - all.start..last + 1 - all.start,
    )?;
    dictionary::codes(&indices, values.len(), parent.cloned())
        .and_then(|indices| values.take(&indices))
}
