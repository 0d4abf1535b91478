//! A lock between the processes that share a file system. The system lets go of it if its holder is killed.

use std::fs::File;
use std::io;

pub struct Lock {
    file: File,
    path: String,
}

impl Lock {
    /// Waits for the lock on a file at `path`. On a file system that has no locks, it does not wait.
    pub fn take(path: String) -> io::Result<Lock> {
        loop {
            let file = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(&path)?;
            match file.lock() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // The last holder has removed this file, and others will lock a new one.
                Ok(()) if is_removed(&file, &path) => {}
                _ => return Ok(Lock { file, path }),
            }
        }
    }
}

#[cfg(unix)]
fn is_removed(file: &File, path: &str) -> bool {
    let identity = |about: std::fs::Metadata| std::os::unix::fs::MetadataExt::ino(&about);
    file.metadata()
        .map(identity)
        .ok()
        .is_none_or(|own| std::fs::metadata(path).map(identity).ok() != Some(own))
}

#[cfg(not(unix))]
fn is_removed(_: &File, _: &str) -> bool {
    false
}

/// The file stays where nothing would tell a waiter that it has gone.
impl Drop for Lock {
    fn drop(&mut self) {
        if cfg!(unix) {
            let _ = std::fs::remove_file(&self.path);
        }
        // Closing is not enough if a child has been forked meanwhile.
        let _ = self.file.unlock();
    }
}
