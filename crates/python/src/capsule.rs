//! The Arrow PyCapsule protocol, in both directions.
#![allow(unsafe_code)]

use std::ffi::CStr;

use lath_interchange::{ArrowArray, ArrowArrayStream, ArrowSchema, Exporter};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::Result;

pub type Capsule<'py> = Bound<'py, PyCapsule>;

/// One of Arrow's structs, and the name of the capsules that hold it.
pub trait Held: Default + Send + 'static {
    const NAME: &'static CStr;

    fn into_capsule(self, py: Python<'_>) -> Result<Capsule<'_>> {
        Ok(PyCapsule::new_with_value(py, self, Self::NAME)?)
    }

    /// Moves the struct out, which leaves the capsule nothing to release.
    fn take(capsule: &Capsule<'_>) -> Result<Self> {
        let mut held = capsule.pointer_checked(Some(Self::NAME))?.cast::<Self>();
        // SAFETY: by the protocol, a capsule of this name holds this struct, for its receiver alone.
        Ok(std::mem::take(unsafe { held.as_mut() }))
    }
}

impl Held for ArrowSchema {
    const NAME: &'static CStr = c"arrow_schema";
}

impl Held for ArrowArray {
    const NAME: &'static CStr = c"arrow_array";
}

impl Held for ArrowArrayStream {
    const NAME: &'static CStr = c"arrow_array_stream";
}

/// The exporter of the schema that a consumer requests, if it requests one. The capsule stays the consumer's.
pub fn requested(exporter: &Exporter, capsule: Option<&Capsule<'_>>) -> Result<Exporter> {
    let Some(capsule) = capsule else {
        return Ok(exporter.clone());
    };
    let schema = capsule
        .pointer_checked(Some(ArrowSchema::NAME))?
        .cast::<ArrowSchema>();
    // SAFETY: by the protocol, a capsule of this name holds this struct, and the capsule outlives the call.
    Ok(exporter.requesting(unsafe { schema.as_ref() })?)
}

pub fn schema_of(object: &Bound<'_, PyAny>) -> Result<ArrowSchema> {
    ArrowSchema::take(&capsule_of(object, "__arrow_c_schema__")?)
}

pub fn capsule_of<'py>(object: &Bound<'py, PyAny>, method: &str) -> PyResult<Capsule<'py>> {
    Ok(object.call_method0(method)?.cast_into()?)
}
