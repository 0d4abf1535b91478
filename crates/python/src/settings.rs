//! Reads keyword arguments, and the groups of them that several functions take.

use lath::{Codec, Limits, TimeUnit};
use lath_interchange::{Options, Strings};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::error::{Result, usage};

/// The keyword arguments that have not been taken yet. `None` stands for the default.
pub struct Settings<'py>(Bound<'py, PyDict>);

impl<'py> Settings<'py> {
    pub fn new(py: Python<'py>, given: Option<&Bound<'py, PyDict>>) -> Result<Settings<'py>> {
        Ok(Settings(given.map_or_else(
            || Ok(PyDict::new(py)),
            |given| given.copy(),
        )?))
    }

    pub fn object(&self, name: &str) -> Result<Option<Bound<'py, PyAny>>> {
        let value = self.0.get_item(name)?;
        value.iter().try_for_each(|_| self.0.del_item(name))?;
        Ok(value.filter(|value| !value.is_none()))
    }

    pub fn take<T: FromPyObjectOwned<'py>>(&self, name: &str) -> Result<Option<T>> {
        self.object(name)?
            .map(|value| extract(&value, name))
            .transpose()
    }

    /// Passes a setting to a builder's method, if it is given.
    pub fn apply<B, T: FromPyObjectOwned<'py>>(
        &self,
        builder: B,
        name: &str,
        set: impl FnMut(B, T) -> B,
    ) -> Result<B> {
        Ok(self.take(name)?.into_iter().fold(builder, set))
    }

    /// A list of names, or one alone.
    pub fn names(&self, name: &str) -> Result<Option<Vec<String>>> {
        let names = |value: Bound<'py, PyAny>| match value.is_instance_of::<PyString>() {
            true => Ok(vec![extract(&value, name)?]),
            false => value
                .try_iter()?
                .map(|item| extract(&item?, name))
                .collect(),
        };
        self.object(name)?.map(names).transpose()
    }

    /// A number of bytes, or text such as `128MB`.
    pub fn size(&self, name: &str) -> Result<Option<usize>> {
        let size = |value: Bound<'py, PyAny>| match value.extract::<String>() {
            Ok(text) => Ok(usize::try_from(lath_dataset::parse_size(&text)?).unwrap_or(usize::MAX)),
            Err(_) => extract(&value, name),
        };
        self.object(name)?.map(size).transpose()
    }

    /// What one of a few words stands for.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let choose = |word: String| {
            let words = || {
                choices
                    .iter()
                    .map(|choice| choice.0)
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            let choice = choices.iter().find(|choice| choice.0 == word);
            choice
                .map(|choice| choice.1)
                .ok_or_else(|| usage(format!("{name} is one of {}, not {word:?}", words())))
        };
        self.take(name)?.map(choose).transpose()
    }

    /// Refuses whatever is left.
    pub fn finish(self) -> Result<()> {
        match self.0.keys().iter().next() {
            Some(name) => {
                Err(PyTypeError::new_err(format!("unexpected keyword argument {name:?}")).into())
            }
            None => Ok(()),
        }
    }

    /// Whether the caller has given this setting, and it has not been taken yet.
    pub fn has(&self, name: &str) -> Result<bool> {
        Ok(self.0.get_item(name)?.is_some_and(|value| !value.is_none()))
    }

    pub fn codec(&self, default: &str) -> Result<Codec> {
        Ok(Codec::named(
            self.take::<String>("codec")?.as_deref().unwrap_or(default),
            self.take("level")?,
        )?)
    }

    pub fn limits(&self) -> Result<Limits> {
        let (given, mut limits) = (
            Settings::new(self.0.py(), self.take("limits")?.as_ref())?,
            Limits::default(),
        );
        limits.footer_size = given.size("footer_size")?.unwrap_or(limits.footer_size);
        limits.page_size = given.size("page_size")?.unwrap_or(limits.page_size);
        limits.depth = given.take("depth")?.unwrap_or(limits.depth);
        limits.decoded_bytes = given.size("decoded_bytes")?.map(|bytes| bytes as u64);
        given.finish().map(|()| limits)
    }

    pub fn export(&self) -> Result<Options> {
        let strings = [
            ("offsets", Strings::Offsets),
            ("large", Strings::Large),
            ("views", Strings::Views),
        ];
        let units = [
            ("ns", TimeUnit::Nanos),
            ("us", TimeUnit::Micros),
            ("ms", TimeUnit::Millis),
        ];
        let usual = Options::default();
        Ok(Options {
            strings: self.choice("strings", &strings)?.unwrap_or(usual.strings),
            int96_unit: self
                .choice("int96_unit", &units)?
                .unwrap_or(usual.int96_unit),
            ..usual
        })
    }
}

fn extract<'py, T: FromPyObjectOwned<'py>>(value: &Bound<'py, PyAny>, name: &str) -> Result<T> {
    let refuse = |error: T::Error| {
        PyTypeError::new_err(format!(
            "argument '{name}': {}",
            error.into().value(value.py())
        ))
    };
    Ok(value.extract::<T>().map_err(refuse)?)
}
