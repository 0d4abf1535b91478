//! Columns that pandas holds as Python objects: decimals, dates, lists and structs.
//!
//! The objects are those that `pandas.read_parquet` gives. A type that is not handled here is left to pyarrow.

use lath::{Buffer, Column, Data, Field, Layout, Type, Value};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySlice};

use crate::error::Result;
use crate::numpy;
use crate::value::{keys, to_python};

type Object<'py> = Bound<'py, PyAny>;

/// The days of the years 1 to 9999, which `datetime.date` can hold.
const PYTHON_DAYS: std::ops::RangeInclusive<i32> = -719_162..=2_932_896;

/// The values of `column` as a NumPy array of one dimension.
pub fn array<'py>(py: Python<'py>, field: &Field, column: &Column) -> Result<Option<Object<'py>>> {
    let meaning = &field.meaning;
    if meaning.extension().is_some()
        || meaning.dictionary().is_some()
        || meaning.duration().is_some()
        || u32::try_from(column.len()).is_err()
    {
        return Ok(None);
    }
    let is_known_day = |day: &i32| PYTHON_DAYS.contains(day);
    let days = || column.values::<i32>().unwrap_or_default().iter();
    match (&field.ty, column.data()) {
        // pyarrow counts the items of a null list of a fixed size as nulls.
        (Type::List(_), _) if meaning.list_size().is_some() && column.null_count() > 0 => Ok(None),
        (Type::List(item), Data::List { offsets, items }) => array(py, item, items)?
            .map(|items| lists(column, offsets, &items))
            .transpose(),
        (Type::Struct(_), Data::Struct(children)) => structs(py, column, children),
        (Type::Date, _) if days().all(is_known_day) => shared(py, column).map(Some),
        (Type::Decimal { .. } | Type::String | Type::Binary, _) => shared(py, column).map(Some),
        (Type::Bool, _) if column.null_count() > 0 => shared(py, column).map(Some),
        (ty, _) if *ty == Type::Bool || numpy::is_number(ty) => numbers(py, field, column),
        _ => Ok(None),
    }
}

fn of_objects<'py>(objects: Bound<'py, PyList>) -> Result<Object<'py>> {
    let (len, numpy) = (objects.len(), objects.py().import("numpy")?);
    Ok(numpy.call_method1("fromiter", (objects, "O", len))?)
}

/// With nulls, integers become floats, and the nulls become NaN.
fn numbers<'py>(py: Python<'py>, field: &Field, column: &Column) -> Result<Option<Object<'py>>> {
    let Some((values, nulls)) = numpy::from_column(field, column)? else {
        return Ok(None);
    };
    let is_float = matches!(field.ty, Type::Float16 | Type::Float32 | Type::Float64);
    let (numpy, dtype) = (
        py.import("numpy")?,
        (nulls.is_some() && !is_float).then_some("f8"),
    );
    let array = numpy.call_method1("array", (values, dtype))?;
    if let Some(nulls) = nulls {
        array.set_item(numpy.call_method1("asarray", (nulls,))?, f64::NAN)?;
    }
    Ok(Some(array))
}

/// Objects that cannot change, so that equal values may share one. Making each is what takes the time.
fn shared<'py>(py: Python<'py>, column: &Column) -> Result<Object<'py>> {
    let (codes, firsts) = py.detach(|| repeats(column))?;
    let distinct = PyList::empty(py);
    for row in firsts {
        py.check_signals()?;
        distinct.append(to_python(py, column.value(row as usize))?)?;
    }
    let codes = numpy::Memory::of_codes(codes);
    Ok(of_objects(distinct)?.call_method1("take", (codes,))?)
}

/// For each row, a position in a list of rows, at which is one with the same value.
fn repeats(column: &Column) -> lath::Result<(Buffer<u64>, Vec<u32>)> {
    match (column.data(), column.ty().layout()) {
        (Data::Views(views), _) => repeats_by(column, |row| views.get(row)),
        (Data::Fixed(bytes), Layout::Fixed(4)) => {
            repeats_by(column, |row| bytes.as_chunks::<4>().0[row])
        }
        (Data::Fixed(bytes), Layout::Fixed(8)) => {
            repeats_by(column, |row| bytes.as_chunks::<8>().0[row])
        }
        (Data::Fixed(bytes), Layout::Fixed(width)) => {
            repeats_by(column, |row| &bytes[row * width..][..width])
        }
        _ => repeats_by(column, |row| {
            [u8::from(column.value(row) == Value::Bool(true))]
        }),
    }
}

/// Only the latest value of each hash is remembered, so the time is the same for any values.
fn repeats_by<T: AsRef<[u8]> + Copy + PartialEq>(
    column: &Column,
    value_at: impl Fn(usize) -> T,
) -> lath::Result<(Buffer<u64>, Vec<u32>)> {
    let slots = column.len().next_power_of_two().min(1 << 21);
    let (mut latest, mut firsts, mut values) = (vec![0u32; slots], Vec::new(), Vec::new());
    let validity = column.validity();
    let codes = Buffer::build(column.len(), |codes| {
        for (row, code) in codes.iter_mut().enumerate() {
            let value = validity
                .is_none_or(|valid| valid.get(row))
                .then(|| value_at(row));
            let slot = &mut latest[value.map_or(0, |value| hash(value.as_ref())) & (slots - 1)];
            if values.get(*slot as usize) != Some(&value) {
                *slot = firsts.len() as u32;
                firsts.push(row as u32);
                values.push(value);
            }
            *code = u64::from(*slot);
        }
        Ok(())
    })?;
    Ok((codes, firsts))
}

#[inline]
fn hash(bytes: &[u8]) -> usize {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |state: u64, word: u32| (state.rotate_left(23) ^ u64::from(word)).wrapping_mul(ODD);
    let (words, rest) = bytes.as_chunks();
    let words = words.iter().map(|&word| u32::from_le_bytes(word));
    (words
        .chain(rest.iter().map(|&byte| byte.into()))
        .fold(0, mix)
        >> 40) as usize
}

/// Each list is a view of its part of `items`.
fn lists<'py>(column: &Column, offsets: &[i64], items: &Object<'py>) -> Result<Object<'py>> {
    let (py, lists) = (items.py(), PyList::empty(items.py()));
    for (row, ends) in offsets.windows(2).enumerate() {
        let range = PySlice::new(py, ends[0] as isize, ends[1] as isize, 1);
        lists.append(
            (!column.is_null(row))
                .then(|| items.get_item(range))
                .transpose()?,
        )?;
    }
    of_objects(lists)
}

fn structs<'py>(
    py: Python<'py>,
    column: &Column,
    children: &[Column],
) -> Result<Option<Object<'py>>> {
    let Type::Struct(schema) = column.ty() else {
        return Ok(None);
    };
    let mut fields = Vec::new();
    for ((key, field), child) in keys(py, schema)
        .into_iter()
        .zip(schema.fields())
        .zip(children)
    {
        // Here pyarrow gives NumPy's own scalars, or has no nulls where lath has.
        let differs = field.ty == Type::Float16 || !field.nullable && child.null_count() > 0;
        let Some(values) = array(py, field, child)?.filter(|_| !differs) else {
            return Ok(None);
        };
        let values = values.call_method0(intern!(py, "tolist"))?;
        fields.push((
            key,
            child,
            values.cast_into::<PyList>().map_err(PyErr::from)?,
        ));
    }
    // A copy has room for all its keys at once.
    let (structs, nulls) = (PyList::empty(py), PyDict::new(py));
    fields
        .iter()
        .try_for_each(|(key, ..)| nulls.set_item(key, py.None()))?;
    for row in 0..column.len() {
        py.check_signals()?;
        let members = (!column.is_null(row)).then(|| nulls.copy()).transpose()?;
        if let Some(members) = &members {
            for (key, _, values) in fields.iter().filter(|(_, child, _)| !child.is_null(row)) {
                members.set_item(key, values.get_item(row)?)?;
            }
        }
        structs.append(members)?;
    }
    of_objects(structs).map(Some)
}
