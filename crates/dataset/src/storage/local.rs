//! The store that is this machine's file system.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, DirEntry, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;

use lath::{AtomicFile, Error, Reader, ReaderBuilder, Result};

use super::{Object, Rename, Store, Upload, as_folder, split_name};
use crate::manifest::MANIFEST;

pub struct Local;

impl Store for Local {
    fn stat(&self, path: &str) -> Result<Option<Object>> {
        match metadata(path)? {
            Some(about) if about.is_file() => Ok(Some(object(path.to_owned(), &about))),
            Some(about) if !about.is_dir() => Err(error!(
                Usage,
                "a dataset is read more than once, so it cannot be a pipe or device"
            )
            .in_file(path)),
            _ => Ok(None),
        }
    }

    fn is_folder(&self, path: &str) -> Result<bool> {
        Ok(metadata(path)?.is_some_and(|about| about.is_dir()))
    }

    fn list(
        &self,
        folder: &str,
        _recursive: bool,
        wanted: &dyn Fn(&str, bool) -> bool,
    ) -> Result<Vec<Object>> {
        let real_root = fs::canonicalize(folder).map_err(blame(folder))?;
        let mut found = Vec::new();
        // The real paths of the links that have been followed, and of the folders whose files have been taken. A glob
        // may want a folder's files under only one of its names, so having been in it is not enough.
        let (mut followed, mut taken) = (HashSet::new(), HashSet::new());
        // Links wait until the real folders are done, so that a folder with two names is listed under its own.
        let (mut folders, mut links) = (vec![folder.to_owned()], BTreeSet::new());
        while let Some(current) = folders.pop().or_else(|| links.pop_first()) {
            let real = fs::canonicalize(&current).map_err(blame(&current))?;
            let (is_taken, before) = (taken.contains(&real), found.len());
            for entry in fs::read_dir(&current).map_err(blame(&current))? {
                let entry = entry.map_err(blame(&current))?;
                let name = entry.file_name();
                let path = [&current, &*name.to_string_lossy()].concat();
                let kind = entry.file_type().map_err(blame(&path))?;
                let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
                if !wanted(&path[folder.len()..], is_folder) {
                    continue;
                }
                if name.to_str().is_none() {
                    return Err(
                        error!(Unsupported, "the name is not UTF-8; rename it").in_file(path)
                    );
                }
                if kind.is_dir() {
                    folders.push(path + "/");
                } else if is_folder {
                    let target = fs::canonicalize(&path).map_err(blame(&path))?;
                    let leads_up = real.starts_with(&target) || real_root.starts_with(&target);
                    if !leads_up && followed.insert(real.join(name)) {
                        links.insert(path + "/");
                    }
                } else if !is_taken {
                    found.extend(listed_file(&entry, path, kind.is_symlink())?);
                }
            }
            // A manifest is wanted in every folder that is entered.
            if found[before..]
                .iter()
                .any(|file| split_name(&file.path).1 != MANIFEST)
            {
                taken.insert(real);
            }
        }
        Ok(found)
    }

    fn open(&self, object: &Object, name: &str, settings: ReaderBuilder) -> Result<Reader> {
        let file = open_unchanged(object).map_err(blame(name))?;
        settings.from_file(file, name)
    }

    fn stream(&self, object: &Object, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let mut file = open_unchanged(object)?;
        if offset > 0 {
            file.seek(SeekFrom::Start(offset))?;
        }
        Ok(Box::new(Unchanging {
            rest: file.take(object.size.saturating_sub(offset)),
            object: object.clone(),
        }))
    }

    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        make_folders(path)?;
        Ok(Box::new(AtomicFile::create(path)?))
    }

    /// It needs no temporary file, which a kill would leave behind.
    fn create_empty(&self, path: &str) -> Result<()> {
        match File::create_new(path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(blame(path)(error));
            }
            _ => {}
        }
        // This makes the name last. Not every system can sync a folder.
        let _ = File::open(split_name(path).0).and_then(|folder| folder.sync_all());
        Ok(())
    }

    fn swap(&self, path: &str, old: Option<&str>, new: &str) -> Result<bool> {
        make_folders(path)?;
        let mut file = AtomicFile::exclusive(path)?;
        if <dyn Store>::get(self, path)?.as_deref() != old {
            return Ok(false);
        }
        file.write_all(new.as_bytes()).map_err(blame(path))?;
        file.commit().map(|()| true)
    }

    fn delete(&self, paths: &[String]) -> Result<()> {
        paths
            .iter()
            .try_for_each(|path| match fs::remove_file(path) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(blame(path)(error)),
                _ => Ok(()),
            })
    }

    fn renaming(&self) -> Option<&dyn Rename> {
        Some(self)
    }

    fn canonical(&self, path: &str) -> String {
        match (
            fs::canonicalize(path),
            split_name(path.trim_end_matches('/')),
        ) {
            (Ok(real), _) => super::location::slashed(&real),
            (_, ("", _)) => path.to_owned(),
            // It has yet to be made.
            (_, (folder, name)) => as_folder(&self.canonical(folder)) + name,
        }
    }
}

impl Rename for Local {
    fn rename(&self, from: &str, to: &str) -> Result<()> {
        fs::rename(from, to).map_err(blame(from))
    }
}

impl Upload for AtomicFile {
    fn commit(self: Box<Self>) -> Result<()> {
        AtomicFile::commit(*self)
    }
}

/// The bytes of a file, which end in an error if it has changed while they were read.
struct Unchanging {
    rest: io::Take<File>,
    object: Object,
}

impl Read for Unchanging {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.rest.read(out)?;
        if len == 0 && !out.is_empty() {
            if self.rest.limit() > 0 {
                return Err(changed());
            }
            check_unchanged(self.rest.get_ref(), &self.object)?;
        }
        Ok(len)
    }
}

fn listed_file(entry: &DirEntry, path: String, is_link: bool) -> Result<Option<Object>> {
    let about = if is_link {
        fs::metadata(&path)
    } else {
        entry.metadata()
    };
    match about {
        Ok(about) => Ok(about.is_file().then(|| object(path, &about))),
        // Another writer's temporary file, say, has gone since. A link to nowhere is missing data.
        Err(error) if error.kind() == ErrorKind::NotFound && !is_link => Ok(None),
        Err(error) => Err(blame(&path)(error)),
    }
}

fn make_folders(file: &str) -> Result<()> {
    Path::new(file)
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .map_err(blame(file))
}

fn blame(path: &str) -> impl Fn(io::Error) -> Error {
    move |error| Error::from(error).in_file(path)
}

fn metadata(path: &str) -> Result<Option<Metadata>> {
    match fs::metadata(path) {
        Ok(about) => Ok(Some(about)),
        // Windows takes the `*` of a glob for an invalid name.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(blame(path)(error)),
    }
}

fn object(path: String, about: &Metadata) -> Object {
    Object {
        path,
        size: about.len(),
        version: version(about),
    }
}

fn version(about: &Metadata) -> String {
    let modified = about
        .modified()
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    modified.unwrap_or_default().as_nanos().to_string()
}

fn open_unchanged(object: &Object) -> io::Result<File> {
    let file = File::open(&object.path)?;
    check_unchanged(&file, object).map(|()| file)
}

fn check_unchanged(file: &File, object: &Object) -> io::Result<()> {
    let about = file.metadata()?;
    if about.len() != object.size || version(&about) != object.version {
        return Err(changed());
    }
    Ok(())
}

fn changed() -> io::Error {
    io::Error::other("the file has changed since the dataset was opened")
}
