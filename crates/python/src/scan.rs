//! `lath.Scan`: a read that starts anew each time that it is iterated or exported.

use std::sync::Arc;

use lath::{Error, ErrorKind, ScanBuilder};
use lath_interchange::{Array, Exporter};
use pyo3::prelude::*;

use crate::blocking::{InProgress, Signals};
use crate::capsule::{self, Capsule, Held};
use crate::dataset::Surveyed;
use crate::error::Result;
use crate::rows::{Batch, Table};
use crate::schema::Schema;

/// The default rows in a batch. Each costs its consumer some microseconds a column, so there are more than in Rust.
pub const BATCH_ROWS: usize = 1 << 16;

type Items<T> = Box<dyn Iterator<Item = lath::Result<T>> + Send>;

#[derive(Clone)]
pub enum Source {
    File(Box<ScanBuilder>),
    Dataset(Arc<Surveyed>),
}

impl Source {
    fn arrays(&self, exporter: &Exporter) -> lath::Result<Items<Array>> {
        Ok(match self {
            Source::File(builder) => {
                let scan = builder.clone().build()?;
                let crew = scan.crew().clone();
                Box::new(exporter.arrays(scan, crew))
            }
            Source::Dataset(dataset) => {
                let batches = dataset.batches()?.map(|sourced| Ok(sourced?.batch));
                Box::new(exporter.arrays(batches, dataset.converters()))
            }
        })
    }
}

#[pyclass(module = "lath", frozen)]
pub struct Scan {
    pub source: Source,
    pub exporter: Exporter,
    /// The most bytes that `read` may keep.
    pub limit: u64,
}

#[pymethods]
impl Scan {
    #[getter]
    fn schema(&self) -> Schema {
        Schema::from(&self.exporter)
    }

    pub fn read(&self, py: Python<'_>) -> Result<Table> {
        let read = || {
            let (mut arrays, mut tally, mut signals) = (
                Vec::new(),
                lath_interchange::Tally::default(),
                Signals::new(),
            );
            for array in self.source.arrays(&self.exporter)? {
                let array = array?;
                if tally.add(&array) > self.limit {
                    let remedy = "read it in batches, or raise limits[\"decoded_bytes\"]";
                    return Err(Error::new(
                        ErrorKind::Limit,
                        format!("the table passes {} bytes; {remedy}", self.limit),
                    ));
                }
                signals.check()?;
                arrays.push(array);
            }
            Ok(arrays)
        };
        Ok(Table {
            exporter: self.exporter.clone(),
            arrays: py.detach(read)?,
        })
    }

    fn __iter__(&self, py: Python<'_>) -> Result<Batches> {
        let exporter = self.exporter.clone();
        let start = || -> lath::Result<Items<(Array, Batch)>> {
            let Source::Dataset(dataset) = &self.source else {
                return Ok(Box::new(
                    self.source
                        .arrays(&exporter)?
                        .map(|array| Ok((array?, Batch::default()))),
                ));
            };
            Ok(Box::new(dataset.batches()?.map(move |sourced| {
                let (batch, sourced) = sourced.map(|sourced| (Batch::from(&sourced), sourced))?;
                Ok((exporter.array(sourced.batch)?, batch))
            })))
        };
        Ok(Batches {
            exporter: self.exporter.clone(),
            items: InProgress::new(py.detach(start)?),
        })
    }

    #[pyo3(signature = (requested_schema = None))]
    pub fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Capsule<'py>>,
    ) -> Result<Capsule<'py>> {
        let exporter = capsule::requested(&self.exporter, requested_schema)?;
        let (arrays, mut signals) = (
            InProgress::new(py.detach(|| self.source.arrays(&exporter))?),
            Signals::new(),
        );
        let next = move || {
            signals
                .check_in_stream()
                .map_or_else(|error| Some(Err(error)), |()| arrays.next())
        };
        exporter.stream(std::iter::from_fn(next)).into_capsule(py)
    }

    fn __repr__(&self) -> String {
        format!("lath.Scan\n{}", self.schema().__repr__())
    }
}

#[pyclass(module = "lath", frozen)]
struct Batches {
    exporter: Exporter,
    items: InProgress<Items<(Array, Batch)>>,
}

#[pymethods]
impl Batches {
    fn __iter__(this: Py<Batches>) -> Py<Batches> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> Result<Option<Py<Batch>>> {
        // `list(scan)` runs no bytecode, so nothing else would.
        py.check_signals()?;
        let Some((array, batch)) = py.detach(|| self.items.next()).transpose()? else {
            return Ok(None);
        };
        let table = Table {
            exporter: self.exporter.clone(),
            arrays: vec![array],
        };
        Ok(Some(Py::new(
            py,
            PyClassInitializer::from(table).add_subclass(batch),
        )?))
    }
}
