//! A temporary file, which is removed unless it is renamed, and the list of them that a program may ask for.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The list is kept only on request, since a child that is forked while it is locked could never write a file.
static IS_TRACKED: AtomicBool = AtomicBool::new(false);
/// `None` once all have been discarded.
static TRACKED: Mutex<Option<BTreeSet<PathBuf>>> = Mutex::new(Some(BTreeSet::new()));

fn tracked() -> Option<MutexGuard<'static, Option<BTreeSet<PathBuf>>>> {
    let lock = || TRACKED.lock().unwrap_or_else(PoisonError::into_inner);
    IS_TRACKED.load(Ordering::Relaxed).then(lock)
}

pub fn track() {
    IS_TRACKED.store(true, Ordering::Relaxed);
}

pub fn discard_all() {
    for path in tracked()
        .and_then(|mut paths| paths.take())
        .unwrap_or_default()
    {
        let _ = fs::remove_file(path);
    }
}

#[derive(Debug)]
pub struct Temporary {
    path: PathBuf,
    /// The process that made the file. A forked child that drops its copy of this must leave the file alone.
    maker: u32,
    is_renamed: bool,
}

impl Temporary {
    pub fn create(path: PathBuf, options: &mut OpenOptions) -> io::Result<(File, Temporary)> {
        // The list stays locked until the file is on it, so that `discard_all` misses none.
        let mut tracked = tracked();
        if tracked.as_ref().is_some_and(|paths| paths.is_none()) {
            return Err(io::Error::other("the program is ending"));
        }
        let file = options.write(true).create_new(true).open(&path)?;
        if let Some(Some(paths)) = tracked.as_deref_mut() {
            paths.insert(path.clone());
        }
        Ok((
            file,
            Temporary {
                path,
                maker: process::id(),
                is_renamed: false,
            },
        ))
    }

    pub fn rename(&mut self, target: &Path) -> io::Result<()> {
        fs::rename(&self.path, target).inspect(|()| self.is_renamed = true)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if self.maker != process::id() {
            return;
        }
        if !self.is_renamed {
            let _ = fs::remove_file(&self.path);
        }
        if let Some(Some(paths)) = tracked().as_deref_mut() {
            paths.remove(&self.path);
        }
    }
}
