//! Replaces a file all at once, or not at all.

mod access;
mod lock;
mod system;
mod temporary;

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use lock::{Lock, is_at};
use temporary::Temporary;

use crate::{Error, Result};

/// A file that appears at its path only when it is [committed](AtomicFile::commit).
///
/// The bytes go to a hidden temporary file in the same directory, which is synced and then renamed. After an error, a
/// drop or a crash, whatever was at the path is still whole. A replaced file keeps its permissions and, on Linux, its
/// access control list. A symbolic link is written through, and a device or pipe, such as `/dev/stdout`, is written
/// directly. Writes are not buffered.
///
/// ```
/// use std::io::Write;
///
/// # let path = std::env::temp_dir().join(format!("lath-manifest-{}.json", std::process::id()));
/// let mut file = lath::AtomicFile::create(&path)?;
/// file.write_all(b"{}")?;
/// assert!(!path.exists());
/// file.commit()?;
/// assert_eq!(std::fs::read(&path)?, b"{}");
/// # std::fs::remove_file(path)?;
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Debug)]
pub struct AtomicFile {
    pub(super) file: File,
    pub(super) replacement: Replacement,
}

/// What is left to do once the bytes are written. Dropping it removes the temporary file.
#[derive(Debug)]
pub(super) struct Replacement {
    /// The path as the caller gave it.
    pub name: String,
    /// The temporary file and its destination; `None` for a device or pipe.
    paths: Option<(Temporary, PathBuf)>,
    /// The file that an append continues.
    pub original: Option<File>,
    /// It is the last field, so that the next holder finds no temporary file.
    lock: Option<Lock>,
}

impl AtomicFile {
    /// Starts a file that will replace whatever is at `path`. Its directory must exist.
    pub fn create(path: impl AsRef<Path>) -> Result<AtomicFile> {
        let path = path.as_ref();
        AtomicFile::start(path).map_err(|error| Error::from(error).in_file(path.display()))
    }

    /// Like [`create`](AtomicFile::create), but first waits until no other file that was started this way is open for
    /// `path`, in any process. So the caller can read what is there and replace it, with no change in between. On a file
    /// system that has no locks, it does not wait.
    pub fn exclusive(path: impl AsRef<Path>) -> Result<AtomicFile> {
        let path = path.as_ref();
        let start = |lock| {
            let mut file = AtomicFile::start(path)?;
            file.replacement.lock = Some(lock);
            Ok(file)
        };
        Lock::beside(path)
            .and_then(start)
            .map_err(|error| Error::from(error).in_file(path.display()))
    }

    /// From now on, keeps a list of the process's temporary files, those of [`Writer`](crate::Writer)s included, for
    /// [`discard_temporary_files`](AtomicFile::discard_temporary_files). It is not for a process that forks.
    pub fn track_temporary_files() {
        temporary::track();
    }

    /// Removes the [tracked](AtomicFile::track_temporary_files) files, and refuses to start any more. This is for a
    /// program that is about to end without running destructors, as on a signal. It takes a lock, so call it from a
    /// thread, and not from the signal's handler.
    pub fn discard_temporary_files() {
        temporary::discard_all();
    }

    /// Syncs the file to storage and puts it in place.
    pub fn commit(self) -> Result<()> {
        self.replacement.commit(&self.file)
    }

    fn start(path: &Path) -> io::Result<AtomicFile> {
        let mut replacement = Replacement {
            name: path.display().to_string(),
            paths: None,
            original: None,
            lock: None,
        };
        // A rename would ignore that the old file is read-only, so opening it asks for the permission.
        let old = match OpenOptions::new().append(true).open(path) {
            Ok(old) => Some((old.metadata()?, old)),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let (target, old) = match (follow_links(path)?, old) {
            (Some(target), None) => (target, None),
            (Some(target), Some((about, old))) if about.is_file() => (target, Some(old)),
            (_, Some((_, file))) => return Ok(AtomicFile { file, replacement }),
            (None, None) => return Err(ErrorKind::NotFound.into()),
        };
        let suffix = format!("{:016x}.tmp", RandomState::new().hash_one(0));
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if old.is_some() { 0o600 } else { 0o666 },
        );
        let (file, temporary) = Temporary::create(hidden_sibling(&target, &suffix), &mut options)?;
        replacement.paths = Some((temporary, target));
        old.iter()
            .try_for_each(|old| access::copy_access(old, &file))?;
        Ok(AtomicFile { file, replacement })
    }

    /// Like [`create`](AtomicFile::create), but first waits for other appenders, and keeps the old file open.
    #[inline]
    pub(super) fn continuing(path: &Path) -> io::Result<AtomicFile> {
        let irregular = || {
            io::Error::new(
                ErrorKind::InvalidInput,
                "only a regular file can be appended to",
            )
        };
        let is_regular = fs::metadata(path)?.is_file();
        let target = follow_links(path)?
            .filter(|_| is_regular)
            .ok_or_else(irregular)?;
        let lock = Lock::on(&target)?;
        let mut file = AtomicFile::start(path)?;
        file.replacement.original = Some(File::open(path)?);
        file.replacement.lock = Some(lock);
        Ok(file)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Replacement {
    pub fn commit(mut self, file: &File) -> Result<()> {
        self.rename(file)
            .map_err(|error| Error::from(error).in_file(&self.name))
    }

    fn rename(&mut self, file: &File) -> io::Result<()> {
        let Some((temporary, target)) = &mut self.paths else {
            return Ok(());
        };
        system::sync(file)?;
        if let Some(original) = &self.original
            && !is_at(original, target)?
        {
            return Err(io::Error::other(
                "another program replaced the file during the append, so nothing was added",
            ));
        }
        temporary.rename(target)?;
        // This makes the new name last. Not every system can sync a directory, and the file is in place either way.
        if let Some(Ok(directory)) = target.parent().map(File::open) {
            let _ = directory.sync_all();
        }
        Ok(())
    }
}

/// The path of `.NAME.suffix` beside `path`.
fn hidden_sibling(path: &Path, suffix: &str) -> PathBuf {
    // The name is cut so that the longest that a file system allows still leaves room for the rest.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem: String = name.chars().take(48).collect();
    path.with_file_name(format!(".{stem}.{suffix}"))
}

/// The absolute path that `path` finally names, whether or not a file is there. `None` if it names a descriptor, as
/// `/dev/stdout` does: whoever opened that expects the bytes in that very file.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..64 {
        if path.starts_with("/dev/fd")
            || (path.starts_with("/proc") && path.parent().is_some_and(|up| up.ends_with("fd")))
        {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(next) => path = path.parent().unwrap_or(&path).join(next),
            Err(_) => return Ok(Some(path)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
