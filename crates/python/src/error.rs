//! Turns lath's errors into Python's exceptions.

use std::io;

use lath::{ErrorKind, Place};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

pyo3::import_exception!(lath._records, Error);

pub type Result<T> = std::result::Result<T, Failure>;

/// Either kind of error, so that `?` converts both. It becomes an exception on its way to Python.
pub enum Failure {
    Lath(lath::Error),
    Python(PyErr),
}

impl Failure {
    /// Changes lath's own error, such as to say where it arose.
    pub fn map(self, change: impl FnOnce(lath::Error) -> lath::Error) -> Failure {
        match self {
            Failure::Lath(error) => Failure::Lath(change(error)),
            raised => raised,
        }
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Failure {
        Failure::Python(error)
    }
}

impl From<lath::Error> for Failure {
    fn from(error: lath::Error) -> Failure {
        Failure::Lath(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> PyErr {
        let error = match failure {
            Failure::Lath(error) => error,
            Failure::Python(raised) => return raised,
        };
        if error.kind() != ErrorKind::Io {
            return described(error.to_string(), error.kind(), error.place());
        }
        let cause = error.io_error();
        if let Some(raised) = raised(&error) {
            return Python::attach(|py| raised.clone_ref(py));
        }
        match cause
            .and_then(io::Error::raw_os_error)
            .filter(|_| cfg!(unix))
        {
            Some(errno) => PyOSError::new_err((errno, error.to_string())),
            None => io::Error::new(
                cause.map_or(io::ErrorKind::Other, io::Error::kind),
                error.to_string(),
            )
            .into(),
        }
    }
}

/// A `lath.Error`.
pub fn described(text: String, kind: ErrorKind, place: &Place) -> PyErr {
    let Place {
        file,
        row_group,
        line,
        column,
        row,
        page,
        byte,
        ..
    } = place.clone();
    let kind = if kind == ErrorKind::NotParquet {
        "not_parquet".to_owned()
    } else {
        format!("{kind:?}").to_lowercase()
    };
    Error::new_err((text, kind, file, row_group, line, column, row, page, byte))
}

/// An exception as an error that can pass through lath, and is raised again as it was.
pub fn carried(raised: PyErr) -> lath::Error {
    io::Error::other(raised).into()
}

/// The exception that `error` carries.
pub fn raised(error: &lath::Error) -> Option<&PyErr> {
    error.io_error()?.get_ref()?.downcast_ref()
}

pub fn usage(message: impl Into<String>) -> Failure {
    lath::Error::new(ErrorKind::Usage, message).into()
}
