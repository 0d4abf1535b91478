//! What datasets need of the place where their files lie, be it a disk or an object store.

mod local;
mod location;

use std::io::{self, Read, Write};

use lath::{Error, Reader, ReaderBuilder, Result};
pub use location::Location;
use serde::{Deserialize, Serialize};

use crate::Format;

/// A file as it was when it was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Object {
    pub path: String,
    pub size: u64,
    /// Text that changes when the file does.
    pub version: String,
}

/// A disk or a bucket. Paths are whole, as in `/data/a` or `s3://bucket/a`, and hold no secret.
pub(crate) trait Store: Send + Sync {
    /// The file at `path`, or `None` if a folder or nothing is there.
    fn stat(&self, path: &str) -> Result<Option<Object>>;

    fn is_folder(&self, path: &str) -> Result<bool>;

    /// The files in `folder`, which ends in a slash, in any order. `wanted` is given paths below `folder`, and whether
    /// they name a folder. It wants no file in a folder that it does not want, so a store may ask about files alone.
    fn list(
        &self,
        folder: &str,
        recursive: bool,
        wanted: &dyn Fn(&str, bool) -> bool,
    ) -> Result<Vec<Object>>;

    /// A hint that a file will soon be opened or streamed. Slow storage can start to fetch what is read first.
    fn will_open(&self, _object: &Object, _format: Format) {}

    /// Opens a Parquet file, whose errors will call it `name`. Another version of it is an error.
    fn open(&self, object: &Object, name: &str, settings: ReaderBuilder) -> Result<Reader>;

    /// The bytes from `offset` to the end. Another version of the file is an error.
    fn stream(&self, object: &Object, offset: u64) -> io::Result<Box<dyn Read + Send>>;

    /// Starts a file, and makes the folders that it needs.
    fn create(&self, path: &str) -> Result<Box<dyn Upload>>;

    /// Makes an empty file in a folder that exists.
    fn create_empty(&self, path: &str) -> Result<()> {
        self.create(path)?.commit()
    }

    /// Puts `new` in the small file at `path`, if that still holds `old` or is still absent. Returns whether it did. Of
    /// two calls with the same `old`, only one does. If an answer is lost, a store knows its own write by `new`, so no
    /// other writer may have the same text.
    fn swap(&self, path: &str, old: Option<&str>, new: &str) -> Result<bool>;

    /// Deletes those of the files that exist.
    fn delete(&self, paths: &[String]) -> Result<()>;

    /// The means to rename files, if the store can do that in one step.
    fn renaming(&self) -> Option<&dyn Rename> {
        None
    }

    /// Text that is the same for every path to one file or folder.
    fn canonical(&self, path: &str) -> String {
        path.to_owned()
    }
}

pub(crate) trait Rename {
    /// Gives a file another name in its folder, in place of any file of that name.
    fn rename(&self, from: &str, to: &str) -> Result<()>;
}

impl dyn Store {
    /// All of a small text file, if it exists.
    pub(crate) fn get(&self, path: &str) -> Result<Option<String>> {
        let mut found = self.stat(path)?;
        while let Some(object) = found {
            let read = self.stream(&object, 0).and_then(io::read_to_string);
            // A manifest may be replaced at any moment.
            found = if read.is_err() {
                self.stat(path)?
            } else {
                Some(object.clone())
            };
            if found == Some(object) {
                return read
                    .map(Some)
                    .map_err(|error| Error::from(error).in_file(path));
            }
        }
        Ok(None)
    }

    pub(crate) fn put(&self, path: &str, text: &str) -> Result<()> {
        let mut file = self.create(path)?;
        file.write_all(text.as_bytes())
            .map_err(|error| Error::from(error).in_file(path))?;
        file.commit()
    }

    /// [`swap`](Store::swap) in two steps, for a store that takes no conditions.
    #[cfg(feature = "remote")]
    pub(crate) fn compare_and_put(&self, path: &str, old: Option<&str>, new: &str) -> Result<bool> {
        if self.get(path)?.as_deref() != old {
            Ok(false)
        } else {
            self.put(path, new).map(|()| true)
        }
    }
}

/// A file that appears, or replaces another, only when it is committed. Dropping it leaves nothing behind.
pub trait Upload: Write + Send {
    /// Puts the file in place.
    fn commit(self: Box<Self>) -> Result<()>;
}

/// `path` with one slash at its end.
pub(crate) fn as_folder(path: &str) -> String {
    format!("{}/", path.strip_suffix('/').unwrap_or(path))
}

/// The folder, with its slash, and the file's own name.
pub(crate) fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

pub(crate) fn not_found(message: &str) -> Error {
    io::Error::new(io::ErrorKind::NotFound, message).into()
}
