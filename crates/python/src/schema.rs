//! `lath.Schema`: the names and types of columns.

use lath::{Field, Reader, Type, Writer};
use lath_interchange::{Exporter, Importer, Options};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};

use crate::capsule::{self, Capsule, Held};
use crate::error::Result;
use crate::inspect::record;

#[pyclass(module = "lath", frozen, eq)]
pub struct Schema {
    pub columns: lath::Schema,
    /// How the rows that have this schema are exported, where that is settled.
    exporter: Option<Exporter>,
}

impl PartialEq for Schema {
    fn eq(&self, other: &Schema) -> bool {
        self.columns == other.columns
    }
}

impl From<&lath::Schema> for Schema {
    fn from(columns: &lath::Schema) -> Schema {
        Schema {
            columns: columns.clone(),
            exporter: None,
        }
    }
}

impl From<&Exporter> for Schema {
    fn from(exporter: &Exporter) -> Schema {
        Schema {
            columns: exporter.schema().clone(),
            exporter: Some(exporter.clone()),
        }
    }
}

/// A type as text, or as an Arrow type.
pub fn type_of(given: &Bound<'_, PyAny>) -> Result<Type> {
    match given.extract::<String>() {
        Ok(text) => Ok(text.parse()?),
        Err(_) => Ok(capsule::schema_of(given)?.field()?.ty),
    }
}

#[pymethods]
impl Schema {
    #[new]
    pub fn new(columns: &Bound<'_, PyAny>) -> Result<Schema> {
        if let Ok(schema) = columns.cast::<Schema>() {
            return Ok(Schema::from(&schema.get().columns));
        }
        if let Ok(types) = columns.cast::<PyDict>() {
            let field = |(name, ty): (Bound<'_, PyAny>, _)| {
                Ok(Field::optional(name.extract::<String>()?, type_of(&ty)?))
            };
            return Ok(Schema::from(&lath::Schema::new(
                types.iter().map(field).collect::<Result<Vec<_>>>()?,
            )));
        }
        match columns.cast::<PyBytes>() {
            Ok(file) => Ok(Reader::from_bytes(file.as_bytes().to_vec())?
                .schema()
                .into()),
            Err(_) => Ok(Importer::new(&capsule::schema_of(columns)?)?
                .schema()
                .into()),
        }
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.columns
            .fields()
            .iter()
            .map(|field| &field.name[..])
            .collect()
    }

    #[getter]
    fn fields<'py>(&self, py: Python<'py>) -> Result<Vec<Bound<'py, PyDict>>> {
        let describe = |Field {
                            name,
                            ty,
                            nullable,
                            id,
                        }: &Field| {
            Ok(
                record!(py, "name" => name, "type" => ty.to_string(), "nullable" => nullable, "id" => id),
            )
        };
        self.columns.fields().iter().map(describe).collect()
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> Result<Capsule<'py>> {
        let exporter = self
            .exporter
            .clone()
            .map_or_else(|| Exporter::new(&self.columns, &Options::default()), Ok)?;
        exporter.arrow_schema().into_capsule(py)
    }

    /// A schema's one exact form is a Parquet file with no rows.
    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyType>, (Vec<u8>,))> {
        Ok((
            py.get_type::<Schema>(),
            (Writer::builder(self.columns.clone())
                .from_writer(Vec::new())?
                .finish()?,),
        ))
    }

    fn __len__(&self) -> usize {
        self.columns.fields().len()
    }

    pub fn __repr__(&self) -> String {
        self.columns.to_string().trim_end().to_owned()
    }
}
