//! A path or URL, with the options of its store.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use lath::Result;

use super::local::Local;
use super::{Store, Upload, not_found};
use crate::DataFile;

/// A file, folder or glob, on disk or at a URL, with the options of its store.
///
/// It prints without its options, password and query string, and those reach no error, partition or manifest.
///
/// ```
/// let signed = lath_dataset::Location::new("https://example.com/a.parquet?signature=secret");
/// assert_eq!(signed.to_string(), "https://example.com/a.parquet");
/// ```
#[derive(Clone)]
pub struct Location {
    /// As it was given, secrets included.
    pub(crate) given: String,
    pub(crate) options: BTreeMap<String, String>,
    is_utf8: bool,
    store: Arc<OnceLock<Arc<dyn Store>>>,
}

impl Location {
    /// A path, or a URL such as `s3://bucket/folder`.
    pub fn new(path: impl AsRef<Path>) -> Location {
        let text = slashed(path.as_ref());
        let local = path_of_file_url(&text, cfg!(windows));
        let is_utf8 = path.as_ref().to_str().is_some()
            && local
                .as_ref()
                .is_none_or(|path| str::from_utf8(path).is_ok());
        Location {
            given: local.map_or(text, |path| String::from_utf8_lossy(&path).into_owned()),
            options: BTreeMap::new(),
            is_utf8,
            store: Arc::default(),
        }
    }

    /// Sets an option of the store, such as a region or a key. A disk ignores them.
    pub fn option(mut self, key: impl Into<String>, value: impl Into<String>) -> Location {
        self.options.insert(key.into(), value.into());
        Location {
            store: Arc::default(),
            ..self
        }
    }

    /// Whether it is a URL, and not a path on this machine.
    pub fn is_url(&self) -> bool {
        self.scheme().is_some()
    }

    /// The one file that is here.
    pub fn file(&self) -> Result<DataFile> {
        let (path, shown) = self.whole_path()?;
        let object = self
            .store()?
            .stat(&path)?
            .ok_or_else(|| not_found("there is no such file").in_file(self))?;
        DataFile::new(object, shown, None, 0, Arc::new(self.clone()))
    }

    /// Starts a file here, which appears only when it is committed.
    pub fn create(&self) -> Result<Box<dyn Upload>> {
        self.store()?.create(&self.whole_path()?.0)
    }

    /// Another whole path in the same store.
    pub(crate) fn with_path(&self, path: String) -> Location {
        Location {
            given: path,
            ..self.clone()
        }
    }

    pub(crate) fn scheme(&self) -> Option<&str> {
        let is_word = |scheme: &&str| {
            scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())
        };
        self.given
            .split_once("://")
            .map(|(scheme, _)| scheme)
            .filter(is_word)
    }

    /// Whether this is a web address, which names one file.
    pub(crate) fn is_http(&self) -> bool {
        self.scheme().is_some_and(|scheme| {
            ["http", "https"]
                .iter()
                .any(|web| scheme.eq_ignore_ascii_case(web))
        })
    }

    /// The scheme and the host or bucket. Empty for a path.
    pub(crate) fn origin(&self) -> String {
        self.to_string()
            .split_inclusive('/')
            .take(if self.is_url() { 3 } else { 0 })
            .collect::<String>()
            .trim_end_matches('/')
            .to_owned()
    }

    /// The path that the store knows, and where in it the part that was given starts.
    pub(crate) fn whole_path(&self) -> Result<(String, usize)> {
        let shown = self.to_string();
        if !self.is_utf8 || shown.is_empty() {
            return Err(error!(Usage, "the path {shown:?} is empty or not UTF-8"));
        }
        if self.is_url() || Path::new(&shown).has_root() {
            return Ok((shown, 0));
        }
        // Other processes have other working directories.
        let base = std::env::current_dir()?;
        let base = base
            .to_str()
            .map_or_else(|| "./".to_owned(), |_| super::as_folder(&slashed(&base)));
        Ok(([&*base, &shown].concat(), base.len()))
    }

    pub(crate) fn store(&self) -> Result<&Arc<dyn Store>> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let store: Arc<dyn Store> = match self.scheme() {
            None => Arc::new(Local),
            #[cfg(feature = "remote")]
            Some(scheme) => {
                crate::remote::connect(self, scheme).map_err(|error| error.in_file(self))?
            }
            #[cfg(not(feature = "remote"))]
            Some(_) => {
                return Err(error!(Unsupported, "URLs need the feature `remote`").in_file(self));
            }
        };
        Ok(self.store.get_or_init(|| store))
    }
}

/// The path that a `file:` URL names, on a system that has drive letters or not.
fn path_of_file_url(url: &str, has_drives: bool) -> Option<Vec<u8>> {
    let (_, rest) = url
        .split_once(':')
        .filter(|(scheme, rest)| scheme.eq_ignore_ascii_case("file") && rest.starts_with('/'))?;
    // Hadoop and Spark write `file:/data`, with no place for a host.
    let path = rest.strip_prefix("//").unwrap_or(rest);
    let path = path
        .strip_prefix("localhost")
        .filter(|path| path.starts_with('/'))
        .unwrap_or(path);
    let mut path: Vec<u8> = percent_encoding::percent_decode_str(path).collect();
    if has_drives && matches!(path[..], [b'/', b'a'..=b'z' | b'A'..=b'Z', b':', ..]) {
        path.remove(0);
    }
    Some(path)
}

/// The path with `/` between its parts, on any system.
pub(super) fn slashed(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(scheme) = self.scheme() else {
            return f.write_str(&self.given);
        };
        let mut rest = &self.given[scheme.len() + 3..];
        if self.is_http() {
            rest = rest.split(['?', '#']).next().unwrap_or(rest);
        }
        let authority = rest.split('/').next().unwrap_or(rest);
        // A colon that no port follows starts a password with a slash in it, as many S3 secrets have.
        let is_cut = |(_, port): &(_, &str)| !port.ends_with(']') && port.parse::<u16>().is_err();
        let at = authority.rfind('@').or_else(|| {
            authority
                .rsplit_once(':')
                .filter(is_cut)
                .and(rest.find('@'))
        });
        write!(f, "{scheme}://{}", &rest[at.map_or(0, |at| at + 1)..])
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Location({self})")
    }
}

macro_rules! location_from {
    ($($path:ty),+) => {$(
        impl From<$path> for Location {
            fn from(path: $path) -> Location {
                Location::new(path)
            }
        }
    )+};
}

location_from!(&str, String, &String, &Path, PathBuf, &PathBuf);

impl From<&Location> for Location {
    fn from(location: &Location) -> Location {
        location.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::path_of_file_url;

    #[test]
    fn a_drive_letter_loses_the_slash_before_it_only_where_there_are_drives() {
        let path = |has_drives| path_of_file_url("file:///C:/a%20b", has_drives).unwrap();
        assert_eq!(path(true), b"C:/a b");
        assert_eq!(path(false), b"/C:/a b");
    }
}
