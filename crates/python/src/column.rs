//! `lath.Column`: one column of a table.

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};

use crate::capsule::{Capsule, Held};
use crate::error::Result;
use crate::numpy::{self, ValuesAndNulls};
use crate::rows::Table;
use crate::value::field_to_python;

/// A table of one column.
#[pyclass(module = "lath", frozen, sequence)]
pub struct Column(pub Table);

impl Column {
    fn field(&self) -> &lath::Field {
        &self.0.exporter.schema().fields()[0]
    }

    /// All its batches as one column.
    pub fn whole(&self) -> lath::Result<(lath::Field, lath::Column)> {
        let batches = self.0.batches().collect::<lath::Result<Vec<_>>>()?;
        let joined = lath::Batch::concat(self.0.exporter.schema(), &batches)?;
        Ok((self.field().clone(), joined.into_columns().swap_remove(0)))
    }

    fn chunks(&self) -> impl Iterator<Item = lath::Result<lath::Column>> {
        self.0
            .batches()
            .map(|batch| Ok(batch?.into_columns().swap_remove(0)))
    }
}

#[pymethods]
impl Column {
    #[getter]
    fn name(&self) -> &str {
        &self.field().name
    }

    #[getter]
    fn r#type(&self) -> String {
        self.field().ty.to_string()
    }

    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    fn __getitem__<'py>(&self, py: Python<'py>, index: isize) -> Result<Bound<'py, PyAny>> {
        let mut row = if index < 0 {
            self.__len__().checked_add_signed(index)
        } else {
            Some(index as usize)
        }
        .unwrap_or(usize::MAX);
        for array in &self.0.arrays {
            if row < array.num_rows() {
                let batch = self.0.exporter.rows(array.clone(), row..row + 1)?;
                return Ok(field_to_python(
                    py,
                    self.field(),
                    batch.columns()[0].value(0),
                )?);
            }
            row -= array.num_rows();
        }
        Err(PyIndexError::new_err("the column has no such row").into())
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyIterator>> {
        Ok(self.to_pylist(py)?.try_iter()?)
    }

    fn to_pylist<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyList>> {
        let values = PyList::empty(py);
        for column in self.chunks() {
            py.check_signals()?;
            column?
                .iter()
                .try_for_each(|value| values.append(field_to_python(py, self.field(), value)?))?;
        }
        Ok(values)
    }

    pub fn to_numpy<'py>(this: &Bound<'py, Column>) -> PyResult<Bound<'py, PyAny>> {
        this.py()
            .import("lath._frames")?
            .call_method1("to_numpy", (this,))
    }

    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        this: &Bound<'py, Column>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        this.py()
            .import("lath._frames")?
            .call_method1("to_array", (this, dtype, copy))
    }

    /// The values and nulls of each batch, if NumPy has a type for them.
    fn _memory(&self) -> Result<Option<Vec<ValuesAndNulls>>> {
        let empty = self
            .0
            .arrays
            .is_empty()
            .then(|| Ok(lath::Column::nulls(&self.field().ty, 0)));
        self.chunks()
            .chain(empty)
            .map(|column| numpy::from_column(self.field(), &column?))
            .collect()
    }

    /// The objects that pandas holds, unless they are left to pyarrow.
    fn _objects<'py>(&self, py: Python<'py>) -> Result<Option<Bound<'py, PyAny>>> {
        let (field, column) = py.detach(|| self.whole())?;
        crate::objects::array(py, &field, &column)
    }

    /// A column comes in its own type, as the protocol allows.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Capsule<'py>>,
    ) -> Result<Capsule<'py>> {
        let _ = requested_schema;
        self.0
            .exporter
            .column_stream(self.0.arrays.clone())
            .into_capsule(py)
    }

    fn __repr__(&self) -> String {
        let field = self.0.exporter.schema().to_string();
        format!(
            "lath.Column of {} rows\n{}",
            self.__len__(),
            field.trim_end()
        )
    }
}
