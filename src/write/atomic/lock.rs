//! Makes the processes that replace one file take turns. The system lets go of a lock if its holder is killed.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process;

#[derive(Debug)]
pub struct Lock {
    file: File,
    /// The path of `file`, if that exists only to be locked.
    own_file: Option<PathBuf>,
    /// The process that took the lock. A forked child shares it, but must not end it.
    holder: u32,
}

impl Lock {
    /// Waits for the lock on the existing file at `path`, which others can go on reading.
    pub fn on(path: &Path) -> io::Result<Lock> {
        if cfg!(windows) {
            // A lock there keeps readers out too.
            return Lock::beside(path);
        }
        let (file, locked) = wait(path, false)?;
        locked.map(|()| Lock::holding(file, None))
    }

    /// Waits for the lock on a hidden file beside `path`. On a file system that has no locks, it does not wait.
    pub fn beside(path: &Path) -> io::Result<Lock> {
        let path = super::hidden_sibling(path, "lock");
        let (file, _) = wait(&path, true)?;
        Ok(Lock::holding(file, Some(path)))
    }

    fn holding(file: File, own_file: Option<PathBuf>) -> Lock {
        Lock {
            file,
            own_file,
            holder: process::id(),
        }
    }
}

/// Opens and locks the file that is at `path`. The inner result says whether the file system granted the lock.
fn wait(path: &Path, create: bool) -> io::Result<(File, io::Result<()>)> {
    loop {
        // NFS grants an exclusive lock only on a file that is open for writing.
        let file = OpenOptions::new()
            .write(true)
            .create(create)
            .truncate(false)
            .open(path)?;
        match file.lock() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            // The last holder has replaced or removed this file, and others will lock a new one.
            Ok(()) if !is_at(&file, path)? => {}
            locked => return Ok((file, locked)),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.holder != process::id() {
            return;
        }
        // Elsewhere the file stays, as nothing would tell a waiter that it has gone.
        if cfg!(unix)
            && let Some(path) = &self.own_file
        {
            let _ = fs::remove_file(path);
        }
        // Closing is not enough if a child has been forked meanwhile.
        let _ = self.file.unlock();
    }
}

/// Whether the open `file` is the one that `path` names now.
pub fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    #[cfg(unix)]
    let identity = |of: Metadata| {
        use std::os::unix::fs::MetadataExt;
        (of.dev(), of.ino())
    };
    #[cfg(not(unix))]
    let identity = |of: Metadata| (of.len(), of.modified().ok());
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        named => Ok(identity(file.metadata()?) == identity(named?)),
    }
}
