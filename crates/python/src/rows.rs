//! `lath.Table` and `lath.Batch`: rows in memory, already in Arrow's layout.

use lath::Crew;
use lath_dataset::Sourced;
use lath_interchange::{Array, ArrowArray, Exporter};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyRange};

use crate::capsule::{self, Capsule, Held};
use crate::error::Result;
use crate::inspect::record;
use crate::schema::Schema;
use crate::value::{keys, row_to_python};

#[pyclass(module = "lath", frozen, subclass)]
pub struct Table {
    pub exporter: Exporter,
    pub arrays: Vec<Array>,
}

#[pymethods]
impl Table {
    #[getter]
    fn schema(&self) -> Schema {
        Schema::from(&self.exporter)
    }

    #[getter]
    fn num_rows(&self) -> usize {
        self.arrays.iter().map(Array::num_rows).sum()
    }

    fn __len__(&self) -> usize {
        self.num_rows()
    }

    fn to_pylist<'py>(&self, py: Python<'py>) -> Result<Vec<Bound<'py, PyAny>>> {
        let mut rows = Vec::new();
        for array in &self.arrays {
            let batch = self.exporter.batch(array.clone())?;
            let keys = keys(py, batch.schema());
            for row in batch.rows() {
                py.check_signals()?;
                rows.push(row_to_python(py, &keys, row)?);
            }
        }
        Ok(rows)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Capsule<'py>>,
    ) -> Result<Capsule<'py>> {
        let (own, wanted) = (
            self.exporter.clone(),
            capsule::requested(&self.exporter, requested_schema)?,
        );
        let arrays = self.arrays.clone().into_iter();
        let stream = match wanted.agrees_with(&own) {
            true => own.stream(arrays.map(Ok)),
            false => wanted
                .stream(wanted.arrays(arrays.map(move |array| own.batch(array)), Crew::new(1))),
        };
        stream.into_capsule(py)
    }

    fn __repr__(this: &Bound<'_, Table>) -> PyResult<String> {
        let (class, table) = (this.get_type().name()?, this.get());
        Ok(format!(
            "lath.{class} of {} rows\n{}",
            table.num_rows(),
            table.schema().__repr__()
        ))
    }
}

/// A table of one array.
#[pyclass(module = "lath", frozen, extends = Table)]
#[derive(Default)]
pub struct Batch {
    origins: Vec<lath_dataset::Origin>,
    #[pyo3(get)]
    source_files: Vec<String>,
    #[pyo3(get)]
    oversize: bool,
}

impl From<&Sourced> for Batch {
    fn from(sourced: &Sourced) -> Batch {
        Batch {
            origins: sourced.origins.clone(),
            source_files: sourced.source_files(),
            oversize: sourced.oversize,
        }
    }
}

#[pymethods]
impl Batch {
    #[getter]
    fn origins<'py>(&self, py: Python<'py>) -> Result<Vec<Bound<'py, PyDict>>> {
        let describe = |origin: &lath_dataset::Origin| {
            let rows = match origin.kept {
                Some(_) => origin.row_numbers().collect::<Vec<_>>().into_pyobject(py)?,
                None => PyRange::new(py, origin.rows.start as isize, origin.rows.end as isize)?
                    .into_any(),
            };
            Ok(
                record!(py, "file" => &*origin.file, "rows" => rows, "first_byte" => origin.first_byte),
            )
        };
        self.origins.iter().map(describe).collect()
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        this: &Bound<'py, Batch>,
        requested_schema: Option<&Capsule<'py>>,
    ) -> Result<(Capsule<'py>, Capsule<'py>)> {
        let (py, Table { exporter, arrays }) = (this.py(), this.as_super().get());
        let (wanted, mut array) = (
            capsule::requested(exporter, requested_schema)?,
            arrays[0].clone(),
        );
        if !wanted.agrees_with(exporter) {
            array = py.detach(|| wanted.array(exporter.batch(array)?))?;
        }
        Ok((
            wanted.arrow_schema().into_capsule(py)?,
            ArrowArray::from(array).into_capsule(py)?,
        ))
    }
}
