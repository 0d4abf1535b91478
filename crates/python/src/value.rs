//! Single values, to and from Python's own types.

use lath::{Literal, Row, Schema, Value};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyBool, PyBytes, PyDate, PyDateTime, PyDict, PyFloat, PyList, PyString, PyTime, PyType,
    PyTzInfo,
};
use pyo3::{IntoPyObjectExt, intern};

use crate::error::Result;

fn decimal(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "decimal", "Decimal")
}

fn uuid(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "uuid", "UUID")
}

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
        Value::List(items) => list(py, items.iter().map(|item| to_python(py, item))),
        Value::Map(map) => list(
            py,
            map.entries().map(|(key, value)| {
                (to_python(py, key)?, to_python(py, value)?).into_bound_py_any(py)
            }),
        ),
        Value::Struct(row) => row_to_python(py, &keys(py, row.schema()), row),
        _ => value.to_string().into_bound_py_any(py),
    }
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
    keys.iter()
        .zip(row.iter())
        .try_for_each(|(key, (_, value))| fields.set_item(key, to_python(py, value)?))?;
    Ok(fields.into_any())
}

/// A value that a column is compared with.
pub fn literal(value: &Bound<'_, PyAny>) -> Result<Literal> {
    let py = value.py();
    let iso = |value: &Bound<'_, PyAny>| value.call_method0("isoformat")?.extract::<String>();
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
        let is_aware = !value.call_method0("utcoffset")?.is_none();
        let text = if is_aware {
            iso(&value.call_method1("astimezone", (PyTzInfo::utc(py)?,))?)?
        } else {
            iso(value)?
        };
        text.replace("+00:00", "Z")
            .parse::<lath::Timestamp>()?
            .into()
    } else if value.is_instance_of::<PyDate>() {
        iso(value)?.parse::<lath::Date>()?.into()
    } else if value.is_instance_of::<PyTime>() {
        iso(value)?
            .replace("+00:00", "Z")
            .parse::<lath::Time>()?
            .into()
    } else if value.is_instance(decimal(py)?)? {
        value
            .call_method1("__format__", ("f",))?
            .to_string()
            .parse()?
    } else if value.is_instance(uuid(py)?)? {
        value.to_string().parse::<lath::Uuid>()?.into()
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
