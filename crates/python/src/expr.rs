//! `lath.col` and `lath.Expr`: filters built from Python's values, which need no quoting.

use lath::Limits;
use pyo3::basic::CompareOp;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyType};

use crate::error::Result;
use crate::value::literal;

#[pyclass(module = "lath", name = "col", frozen)]
pub struct Col(String);

#[pymethods]
impl Col {
    #[new]
    fn new(path: String) -> Col {
        Col(path)
    }

    fn __richcmp__(&self, value: &Bound<'_, PyAny>, operator: CompareOp) -> Result<Expr> {
        if value.is_none() {
            return Err(PyTypeError::new_err(
                "no value compares with None; use is_null() or is_not_null()",
            )
            .into());
        }
        let (column, value) = (lath::col(&self.0), literal(value)?);
        Ok(Expr(match operator {
            CompareOp::Lt => column.lt(value),
            CompareOp::Le => column.le(value),
            CompareOp::Eq => column.eq(value),
            CompareOp::Ne => column.ne(value),
            CompareOp::Gt => column.gt(value),
            CompareOp::Ge => column.ge(value),
        }))
    }

    fn between(&self, low: &Bound<'_, PyAny>, high: &Bound<'_, PyAny>) -> Result<Expr> {
        Ok(Expr(
            lath::col(&self.0).between(literal(low)?, literal(high)?),
        ))
    }

    fn is_in(&self, values: &Bound<'_, PyAny>) -> Result<Expr> {
        if values.is_instance_of::<PyString>() || values.is_instance_of::<PyBytes>() {
            return Err(PyTypeError::new_err("is_in takes a list of values, not one value").into());
        }
        let values = values
            .try_iter()?
            .map(|value| literal(&value?))
            .collect::<Result<Vec<_>>>()?;
        Ok(Expr(lath::col(&self.0).is_in(values)))
    }

    fn is_null(&self) -> Expr {
        Expr(lath::col(&self.0).is_null())
    }

    fn is_not_null(&self) -> Expr {
        Expr(lath::col(&self.0).is_not_null())
    }
}

#[pyclass(module = "lath", frozen)]
pub struct Expr(lath::Expr);

/// A filter that is given as an `Expr` or as text.
pub fn filter_of(given: &Bound<'_, PyAny>, limits: &Limits) -> Result<lath::Expr> {
    match (given.cast::<Expr>(), given.extract::<String>()) {
        (Ok(expr), _) => Ok(expr.get().0.clone()),
        (_, Ok(text)) => Ok(lath::Expr::parse(&text, limits)?),
        _ => Err(PyTypeError::new_err(format!(
            "a filter is text or a lath.Expr, not {}",
            given.get_type().name()?
        ))
        .into()),
    }
}

#[pymethods]
impl Expr {
    #[new]
    fn new(text: &str) -> Result<Expr> {
        Ok(Expr(text.parse()?))
    }

    fn __and__(&self, other: &Expr) -> Expr {
        Expr(self.0.clone().and(other.0.clone()))
    }

    fn __or__(&self, other: &Expr) -> Expr {
        Expr(self.0.clone().or(other.0.clone()))
    }

    fn __invert__(&self) -> Expr {
        Expr(!self.0.clone())
    }

    /// `a and b`, and `1 < col("x") < 3`, would silently drop a test.
    fn __bool__(&self) -> PyResult<bool> {
        Err(PyTypeError::new_err(
            "a filter has no truth value; combine filters with &, | and ~",
        ))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Expr>(), (self.0.to_string(),))
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}
