//! `lath.Schema`: the names and types of columns.

use lath::{Field, Reader, Writer};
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

/// A field of a type that is given as text, or as an Arrow type.
pub fn field_of(name: &Bound<'_, PyAny>, given: &Bound<'_, PyAny>) -> Result<Field> {
    let name: String = name.extract()?;
    Ok(match given.extract::<String>() {
        Ok(text) => Field::optional(name, text.parse()?),
        Err(_) => Field {
            name,
            nullable: true,
            id: None,
            ..capsule::schema_of(given)?.field()?
        },
    })
}

/// The columns of a schema in any of its forms, with the metadata of one that is Arrow's.
pub fn description_of(given: &Bound<'_, PyAny>) -> Result<lath::Description> {
    let is_ours = given
        .cast::<Schema>()
        .is_ok_and(|schema| schema.get().exporter.is_none());
    match !is_ours && given.hasattr("__arrow_c_schema__")? {
        true => Ok(Importer::new(&capsule::schema_of(given)?)?.description()),
        false => Ok(lath::Description::new(&Schema::new(given)?.columns, &[])),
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
            let field = |(name, ty)| field_of(&name, &ty);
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
        let describe = |field: &Field| {
            let (ty, meaning) = (field.ty.to_string(), field.meaning.to_string());
            let record = record!(py, "name" => &field.name, "type" => ty, "nullable" => field.nullable, "id" => field.id);
            if !meaning.is_empty() {
                record.set_item("meaning", meaning)?;
            }
            Ok(record)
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
