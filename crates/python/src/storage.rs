//! Where a file lies: at a path or URL, in bytes, or behind a Python file object.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use lath::Bytes;
use lath_dataset::{Format, Location, Upload};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::MutexExt;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyMapping, PyMemoryView};

use crate::error::{Result, usage};
use crate::settings::Settings;

/// A store's options, from a mapping as fsspec takes it.
#[derive(Default)]
pub struct StorageOptions(BTreeMap<String, String>);

impl StorageOptions {
    fn add(&mut self, key: String, value: &Bound<'_, PyAny>) -> PyResult<()> {
        // The endpoint's scheme says whether TLS is used, and certificates are always checked.
        let changes_nothing =
            key == "use_ssl" || key == "verify" && value.extract().is_ok_and(|on: bool| on);
        if value.is_none() || changes_nothing {
            return Ok(());
        }
        let text = if let Ok(flag) = value.extract::<bool>() {
            flag.to_string()
        } else if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
            value.str()?.to_string()
        } else if let Ok(path) = value.extract::<PathBuf>() {
            path.to_string_lossy().into_owned()
        } else {
            // The value may be a secret.
            let found = value.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "the option {key:?} takes text, a path, a number or a bool, not {found}"
            )));
        };
        if self.0.get(&key).is_some_and(|earlier| *earlier != text) {
            return Err(PyTypeError::new_err(format!(
                "the option {key:?} has another value in client_kwargs"
            )));
        }
        self.0.insert(key, text);
        Ok(())
    }
}

impl FromPyObject<'_, '_> for StorageOptions {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<StorageOptions> {
        let mut options = StorageOptions::default();
        for (key, value) in items(&given)? {
            if key == "client_kwargs" && !value.is_none() {
                for (key, value) in items(&value)? {
                    options.add(key, &value)?;
                }
            } else {
                options.add(key, &value)?;
            }
        }
        Ok(options)
    }
}

fn items<'py>(mapping: &Bound<'py, PyAny>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
    mapping.cast::<PyMapping>()?.items()?.extract()
}

pub fn location(path: PathBuf, options: &StorageOptions) -> Location {
    options
        .0
        .iter()
        .fold(Location::new(path), |location, (key, value)| {
            location.option(key, value)
        })
}

pub enum Storage {
    Path(PathBuf),
    Url(Location),
    Memory(Bytes),
    Object(Py<PyAny>),
}

impl Storage {
    /// `method` is what makes an object a file: `read` or `write`.
    pub fn of(given: &Bound<'_, PyAny>, method: &str, settings: &Settings<'_>) -> Result<Storage> {
        let options: StorageOptions = settings.take("storage_options")?.unwrap_or_default();
        if let Ok(buffer) = PyMemoryView::from(given) {
            // Only `bytes` cannot change under the reader.
            let bytes = if given.is_instance_of::<PyBytes>() {
                given.clone()
            } else {
                buffer.call_method0("tobytes")?
            };
            return Ok(Storage::Memory(Bytes::from_owner(
                bytes.extract::<PyBackedBytes>().map_err(PyErr::from)?,
            )));
        }
        match given.extract::<PathBuf>() {
            Ok(path) if Format::from_name(&path.to_string_lossy()) == Some(Format::JsonLines) => {
                Err(usage(
                    "that is the name of JSON Lines, for which there are lath.dataset and lath.write_dataset",
                ))
            }
            Ok(path) if path.to_string_lossy().contains("://") => {
                Ok(Storage::Url(location(path, &options)))
            }
            Ok(path) => Ok(Storage::Path(path)),
            Err(_) if given.hasattr(method)? => Ok(Storage::Object(given.clone().unbind())),
            Err(_) => {
                let found = given.get_type().name()?;
                Err(PyTypeError::new_err(format!(
                    "expected a path, a URL or a binary file, not {found}"
                ))
                .into())
            }
        }
    }
}

fn with_python<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> io::Result<T> {
    Python::try_attach(work)
        .ok_or_else(|| io::Error::other("Python is shutting down"))?
        .map_err(io::Error::other)
}

/// A binary file that can seek.
pub struct ObjectSource {
    /// The lock keeps a seek and its read together.
    file: Mutex<Py<PyAny>>,
    size: u64,
}

impl ObjectSource {
    pub fn new(file: Py<PyAny>) -> io::Result<ObjectSource> {
        let size = with_python(|py| {
            file.call_method1(py, "seek", (0, 2))?;
            file.call_method0(py, "tell")?.extract(py)
        })?;
        Ok(ObjectSource {
            file: Mutex::new(file),
            size,
        })
    }
}

impl lath::Source for ObjectSource {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        with_python(|py| {
            let file = self
                .file
                .lock_py_attached(py)
                .unwrap_or_else(PoisonError::into_inner);
            file.call_method1(py, "seek", (range.start,))?;
            let (mut bytes, wanted) = (Vec::new(), (range.end - range.start) as usize);
            // An unbuffered file may give less than is asked for.
            while bytes.len() < wanted {
                let part: PyBackedBytes = file
                    .call_method1(py, "read", (wanted - bytes.len(),))?
                    .extract(py)?;
                match part.len() {
                    0 => break,
                    len if len == wanted => return Ok(Bytes::from_owner(part)),
                    _ => bytes.extend_from_slice(&part),
                }
            }
            Ok(bytes.into())
        })
    }
}

/// A binary file that is open for writing, and stays open.
pub struct ObjectSink(pub Py<PyAny>);

impl Write for ObjectSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written: Option<usize> =
            with_python(|py| self.0.call_method1(py, "write", (bytes,))?.extract(py))?;
        Ok(written.map_or(bytes.len(), |written| written.min(bytes.len())))
    }

    fn flush(&mut self) -> io::Result<()> {
        with_python(|py| {
            self.0
                .bind(py)
                .getattr_opt("flush")?
                .map_or(Ok(()), |flush| flush.call0().map(drop))
        })
    }
}

impl Upload for ObjectSink {
    fn commit(mut self: Box<Self>) -> lath::Result<()> {
        Ok(self.flush()?)
    }
}
