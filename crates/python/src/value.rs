//! Single values, to and from Python's own types.

use lath::{ArrowType, DurationUnit, Field, Literal, Row, Schema, Value};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyBool, PyBytes, PyDate, PyDateTime, PyDelta, PyDict, PyFloat, PyList, PyString, PyTime,
    PyType, PyTzInfo,
};
use pyo3::{IntoPyObjectExt, intern};

use crate::error::Result;

pub fn decimal(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "decimal", "Decimal")
}

pub fn uuid(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "uuid", "UUID")
}

/// A value that is not a list, map or struct.
pub fn to_python<'py>(py: Python<'py>, value: Value<'_>) -> PyResult<Bound<'py, PyAny>> {
    // What Python's classes cannot hold stays text, so that nothing is rounded.
    let moment = |class: Bound<'py, PyType>, nanos: i128| {
        let text = value.to_string();
        match (nanos % 1000 == 0)
            .then(|| class.call_method1(intern!(py, "fromisoformat"), (&text,)))
        {
            Some(Err(error)) if error.is_instance_of::<PyValueError>(py) => {
                text.into_bound_py_any(py)
            }
            parsed => parsed.unwrap_or_else(|| text.into_bound_py_any(py)),
        }
    };
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(value) => value.into_bound_py_any(py),
        Value::Int(value) => value.into_bound_py_any(py),
        Value::UInt(value) => value.into_bound_py_any(py),
        Value::Float32(value) => value.into_bound_py_any(py),
        Value::Float64(value) => value.into_bound_py_any(py),
        Value::Str(text) => text.into_bound_py_any(py),
        Value::Bytes(bytes) => bytes.into_bound_py_any(py),
        Value::Decimal(_) | Value::BigDecimal(_) => decimal(py)?.call1((value.to_string(),)),
        Value::Uuid(_) => uuid(py)?.call1((value.to_string(),)),
        Value::Date(_) => moment(py.get_type::<PyDate>(), 0),
        Value::Time(time) => moment(py.get_type::<PyTime>(), time.nanos()),
        Value::Timestamp(at) => moment(py.get_type::<PyDateTime>(), at.nanos()),
        Value::Int96(at) => moment(py.get_type::<PyDateTime>(), at.nanos()),
        Value::Interval(span) => {
            (span.months, span.days, u64::from(span.millis) * 1_000_000).into_bound_py_any(py)
        }
        _ => value.to_string().into_bound_py_any(py),
    }
}

/// A value of `field`, as what that means.
pub fn field_to_python<'py>(
    py: Python<'py>,
    field: &Field,
    value: Value<'_>,
) -> PyResult<Bound<'py, PyAny>> {
    match (value, field.meaning.arrow_type(), field.ty.children()) {
        (Value::List(items), _, [item]) => {
            list(py, items.iter().map(|each| field_to_python(py, item, each)))
        }
        (Value::Map(map), _, [keys, values]) => {
            let entry = |(key, value)| {
                (
                    field_to_python(py, keys, key)?,
                    field_to_python(py, values, value)?,
                )
                    .into_bound_py_any(py)
            };
            list(py, map.entries().map(entry))
        }
        (Value::Struct(row), ..) => row_to_python(py, &keys(py, row.schema()), row),
        (Value::Int(ticks), Some(ArrowType::Duration(unit)), _) => duration(py, ticks, unit),
        (Value::Bytes(bytes), Some(kind @ (ArrowType::Int128 | ArrowType::UInt128)), _) => {
            let number = u128::from_le_bytes(bytes.try_into().unwrap_or_default());
            match kind {
                ArrowType::Int128 => (number as i128).into_bound_py_any(py),
                _ => number.into_bound_py_any(py),
            }
        }
        (Value::Timestamp(_), ..) if field.meaning.zone().is_some() => {
            static IN_ZONE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            IN_ZONE
                .import(py, "lath._data", "in_zone")?
                .call1((to_python(py, value)?, field.meaning.zone()))
        }
        _ => to_python(py, value),
    }
}

/// What a `timedelta` cannot hold stays text, so that nothing is rounded.
fn duration(py: Python<'_>, ticks: i64, unit: DurationUnit) -> PyResult<Bound<'_, PyAny>> {
    const DAY_MICROS: i128 = 86_400_000_000;
    let nanos = i128::from(ticks) * i128::from(unit.nanos());
    let (days, micros) = (
        (nanos / 1000).div_euclid(DAY_MICROS),
        (nanos / 1000).rem_euclid(DAY_MICROS),
    );
    if nanos % 1000 == 0 && days.abs() <= 999_999_999 {
        let (seconds, micros) = ((micros / 1_000_000) as i32, (micros % 1_000_000) as i32);
        return Ok(PyDelta::new(py, days as i32, seconds, micros, false)?.into_any());
    }
    let (sign, nanos) = (if nanos < 0 { "-" } else { "" }, nanos.abs());
    format!(
        "{sign}PT{}.{:09}S",
        nanos / 1_000_000_000,
        nanos % 1_000_000_000
    )
    .into_bound_py_any(py)
}

fn list<'py>(
    py: Python<'py>,
    items: impl Iterator<Item = PyResult<Bound<'py, PyAny>>>,
) -> PyResult<Bound<'py, PyAny>> {
    Ok(PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
}

pub fn keys<'py>(py: Python<'py>, schema: &Schema) -> Vec<Bound<'py, PyString>> {
    schema
        .fields()
        .iter()
        .map(|field| PyString::intern(py, &field.name))
        .collect()
}

/// A dictionary with the [`keys`] of the row's schema.
pub fn row_to_python<'py>(
    py: Python<'py>,
    keys: &[Bound<'py, PyString>],
    row: Row<'_>,
) -> PyResult<Bound<'py, PyAny>> {
    let fields = PyDict::new(py);
    for ((key, field), (_, value)) in keys.iter().zip(row.schema().fields()).zip(row.iter()) {
        fields.set_item(key, field_to_python(py, field, value)?)?;
    }
    Ok(fields.into_any())
}

/// A date, time, decimal or UUID as lath spells it.
pub fn to_text(value: &Bound<'_, PyAny>) -> PyResult<String> {
    let py = value.py();
    let iso = |value: &Bound<'_, PyAny>| {
        Ok(value
            .call_method0(intern!(py, "isoformat"))?
            .to_string()
            .replace("+00:00", "Z"))
    };
    if value.is_instance_of::<PyDateTime>()
        && !value.call_method0(intern!(py, "utcoffset"))?.is_none()
    {
        iso(&value.call_method1(intern!(py, "astimezone"), (PyTzInfo::utc(py)?,))?)
    } else if value.is_instance_of::<PyDate>() || value.is_instance_of::<PyTime>() {
        iso(value)
    } else if value.is_instance(decimal(py)?)? {
        Ok(value.call_method1("__format__", ("f",))?.to_string())
    } else {
        Ok(value.to_string())
    }
}

/// A value that a column is compared with.
pub fn literal(value: &Bound<'_, PyAny>) -> Result<Literal> {
    let py = value.py();
    Ok(if value.is_none() {
        Value::Null.into()
    } else if value.is_instance_of::<PyBool>() {
        value.is_truthy()?.into()
    } else if value.is_instance_of::<PyString>() {
        value.extract::<String>()?.into()
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        bytes.as_bytes().into()
    } else if value.is_instance_of::<PyFloat>() {
        value.extract::<f64>()?.into()
    } else if value.is_instance_of::<PyDateTime>() {
        to_text(value)?.parse::<lath::Timestamp>()?.into()
    } else if value.is_instance_of::<PyDate>() {
        to_text(value)?.parse::<lath::Date>()?.into()
    } else if value.is_instance_of::<PyTime>() {
        to_text(value)?.parse::<lath::Time>()?.into()
    } else if value.is_instance(decimal(py)?)? {
        to_text(value)?.parse()?
    } else if value.is_instance(uuid(py)?)? {
        to_text(value)?.parse::<lath::Uuid>()?.into()
    } else if value.hasattr("__index__")? {
        value.call_method0("__index__")?.to_string().parse()?
    } else if value.is_instance(&py.import("numbers")?.getattr("Real")?)? {
        value.extract::<f64>()?.into()
    } else {
        return Err(PyTypeError::new_err(format!(
            "a column cannot be compared with {}",
            value.get_type().name()?
        ))
        .into());
    })
}
