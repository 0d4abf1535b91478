//! NumPy's arrays, to and from columns. NumPy's array interface needs no import of NumPy.

use lath::{
    ArrowType, Bitmap, Buffer, Bytes, Column, Data, DurationUnit, Field, Layout, Meaning, TimeUnit,
    Type,
};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::error::Result;
use crate::inspect::record;

/// Each type that lies in memory as NumPy has it, by its `typestr`.
const NUMBERS: [(&str, Type); 11] = [
    ("|i1", Type::Int8),
    ("<i2", Type::Int16),
    ("<i4", Type::Int32),
    ("<i8", Type::Int64),
    ("|u1", Type::UInt8),
    ("<u2", Type::UInt16),
    ("<u4", Type::UInt32),
    ("<u8", Type::UInt64),
    ("<f2", Type::Float16),
    ("<f4", Type::Float32),
    ("<f8", Type::Float64),
];
const BOOL: &str = "|b1";
pub const UNITS: [TimeUnit; 3] = [TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos];

pub fn is_number(ty: &Type) -> bool {
    NUMBERS.iter().any(|(_, known)| known == ty)
}

/// The `typestr` of the values of `field`, if NumPy can use them where they lie.
fn typestr(field: &Field) -> Option<String> {
    match (field.meaning.duration(), &field.ty) {
        (Some(unit), _) => Some(format!("<m8[{unit}]")),
        (_, Type::Timestamp { unit, .. }) => Some(format!("<M8[{unit}]")),
        (_, ty) => NUMBERS
            .iter()
            .find(|(_, known)| known == ty)
            .map(|(name, _)| (*name).to_owned()),
    }
}

/// The field whose values have this `typestr`.
fn field_of(name: &str, wanted: &str) -> Option<Field> {
    let duration = |unit| {
        Field::optional(name, Type::Int64)
            .with_meaning(Meaning::new().with_arrow_type(Some(ArrowType::Duration(unit))))
    };
    let types = NUMBERS
        .into_iter()
        .map(|(_, ty)| ty)
        .chain(UNITS.map(|unit| Type::Timestamp { unit, utc: false }));
    let mut fields = types
        .map(|ty| Field::optional(name, ty))
        .chain(DurationUnit::ALL.map(duration));
    match wanted {
        BOOL => Some(Field::optional(name, Type::Bool)),
        _ => fields.find(|field| typestr(field).as_deref() == Some(wanted)),
    }
}

/// The `typestr` and shape of a NumPy array. A masked one is left to its list of values.
fn interface(value: &Bound<'_, PyAny>) -> Result<Option<(String, Vec<usize>)>> {
    let Some(interface) = value.getattr_opt("__array_interface__")? else {
        return Ok(None);
    };
    if value.hasattr("mask")? || !value.hasattr("tobytes")? {
        return Ok(None);
    }
    Ok(Some((
        interface.get_item("typestr")?.extract()?,
        interface.get_item("shape")?.extract()?,
    )))
}

/// The type of the numbers in an array of one dimension.
pub fn item_type(value: &Bound<'_, PyAny>) -> Result<Option<Type>> {
    let typestr =
        interface(value)?.filter(|(typestr, shape)| shape.len() == 1 && !typestr.contains('['));
    Ok(typestr
        .and_then(|(typestr, _)| field_of("", &typestr))
        .map(|field| field.ty))
}

/// A column of an array of numbers or times. Each further dimension is a list of a fixed size.
pub fn to_column(name: &str, array: &Bound<'_, PyAny>) -> Result<Option<(Field, Column)>> {
    let Some((typestr, shape)) = interface(array)?.filter(|(_, shape)| !shape.is_empty()) else {
        return Ok(None);
    };
    let Some(mut field) = field_of(name, &typestr) else {
        return Ok(None);
    };
    let bytes = array.call_method0("tobytes")?;
    let (bytes, len) = (
        bytes.cast::<PyBytes>().map_err(PyErr::from)?.as_bytes(),
        shape.iter().product(),
    );
    // NaT, which is NumPy's null for times.
    let is_time = |word: &[u8; 8]| i64::from_le_bytes(*word) != i64::MIN;
    let validity = typestr
        .contains('[')
        .then(|| bytes.as_chunks().0.iter().map(is_time).collect::<Bitmap>());
    let data = match field.ty {
        Type::Bool => Data::Bits(bytes.iter().map(|&byte| byte != 0).collect()),
        _ => Data::Fixed(Bytes::copy_from_slice(bytes)),
    };
    let mut column = Column::new(field.ty.clone(), len, validity, data)?;
    for dimension in (1..shape.len()).rev() {
        let (rows, size) = (shape[..dimension].iter().product(), shape[dimension]);
        let offsets: Buffer<i64> = (0..=rows)
            .map(|row| (row * size) as i64)
            .collect::<Vec<_>>()
            .into();
        let ty = Type::List(
            Field {
                name: "element".to_owned(),
                ..field
            }
            .into(),
        );
        column = Column::new(
            ty.clone(),
            rows,
            None,
            Data::List {
                offsets,
                items: column.into(),
            },
        )?;
        field = Field::optional(name, ty)
            .with_meaning(Meaning::new().with_arrow_type(Some(ArrowType::FixedList(size))));
    }
    Ok(Some((field, column)))
}

/// Values in lath's memory, of which NumPy makes an array that cannot be written to.
#[pyclass(module = "lath._lath", frozen)]
pub struct Memory {
    bytes: Bytes,
    typestr: String,
    shape: Vec<usize>,
}

impl Memory {
    /// Positions in an array.
    pub fn of_codes(codes: Buffer<u64>) -> Memory {
        Memory {
            shape: vec![codes.len()],
            typestr: "<i8".to_owned(),
            bytes: codes.into_bytes(),
        }
    }
}

#[pymethods]
impl Memory {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyDict>> {
        let data = (self.bytes.as_ptr().expose_provenance(), true);
        let shape = pyo3::types::PyTuple::new(py, &self.shape)?;
        Ok(
            record!(py, "version" => 3, "typestr" => &self.typestr, "shape" => shape, "data" => data),
        )
    }
}

pub type ValuesAndNulls = (Memory, Option<Memory>);

fn flags(bits: impl Iterator<Item = bool>, shape: &[usize]) -> Memory {
    Memory {
        bytes: bits.map(u8::from).collect::<Vec<u8>>().into(),
        typestr: BOOL.to_owned(),
        shape: shape.to_vec(),
    }
}

/// The values of `column`, and where it is null if it is anywhere. Lists become dimensions. `None` if
/// those differ in length, or if NumPy has no such type.
pub fn from_column(field: &Field, column: &Column) -> Result<Option<ValuesAndNulls>> {
    let (mut field, mut column, mut shape) = (field, column.clone(), vec![column.len()]);
    while let (Type::List(item), Data::List { offsets, items }) = (&field.ty, column.data()) {
        let rows = (0..column.len()).filter(|&row| !column.is_null(row));
        let mut lengths = rows.map(|row| (offsets[row + 1] - offsets[row]) as usize);
        let size = field
            .meaning
            .list_size()
            .or(lengths.clone().next())
            .unwrap_or(0);
        // A table already holds the items of null lists if their size is fixed.
        let padding = size.saturating_mul(column.null_count());
        let is_sparse =
            field.meaning.list_size().is_none() && padding > 100 * items.len() + (1 << 16);
        if !lengths.all(|len| len == size)
            || is_sparse
            || column.null_count() > 0 && u32::try_from(items.len()).is_err()
        {
            return Ok(None);
        }
        let item_of =
            |row: usize, at: usize| (!column.is_null(row)).then(|| offsets[row] as u32 + at as u32);
        let padded = (0..column.len()).flat_map(|row| (0..size).map(move |at| item_of(row, at)));
        column = match column.null_count() {
            0 => (**items).clone(),
            _ => items.take(&Column::from(padded.collect::<Vec<_>>()))?,
        };
        field = item;
        shape.push(size);
    }
    let fixed = |column: &Column, typestr: String| match column.data() {
        Data::Fixed(bytes) => Some(Memory {
            bytes: bytes.clone(),
            typestr,
            shape: shape.clone(),
        }),
        _ => None,
    };
    let values = match (&field.ty, field.ty.layout()) {
        (_, Layout::Bits) => Some(flags(
            column
                .typed::<bool>()?
                .iter()
                .map(Option::unwrap_or_default),
            &shape,
        )),
        (Type::Date, _) => {
            let days = column
                .values::<i32>()
                .unwrap_or_default()
                .iter()
                .map(|&day| i64::from(day));
            fixed(&Column::from(days.collect::<Vec<_>>()), "<M8[D]".to_owned())
        }
        (Type::Int96, _) => {
            let as_unit = |unit| {
                Some((
                    column.cast(&Type::Timestamp { unit, utc: false }).ok()?,
                    unit,
                ))
            };
            UNITS
                .into_iter()
                .rev()
                .find_map(as_unit)
                .and_then(|(times, unit)| fixed(&times, format!("<M8[{unit}]")))
        }
        _ => typestr(field).and_then(|typestr| fixed(&column, typestr)),
    };
    let nulls = column
        .validity()
        .map(|valid| flags(valid.iter().map(|valid| !valid), &shape));
    Ok(values.map(|values| (values, nulls)))
}
