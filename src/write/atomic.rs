//! Replaces a file all at once, or not at all.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// A file that appears at its path only when it is [committed](AtomicFile::commit).
///
/// The bytes go to a hidden temporary file in the same directory, which is synced and then renamed. After an error, a
/// drop or a crash, whatever was at the path is still whole. A replaced file keeps its permissions, a symbolic link is
/// written through, and a device or pipe, such as `/dev/stdout`, is written directly. Writes are not buffered.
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
    paths: Option<(PathBuf, PathBuf)>,
    /// The file that an append continues, which stays locked while this is open.
    pub original: Option<File>,
}

impl AtomicFile {
    /// Starts a file that will replace whatever is at `path`. Its directory must exist.
    pub fn create(path: impl AsRef<Path>) -> Result<AtomicFile> {
        let path = path.as_ref();
        AtomicFile::start(path).map_err(|error| Error::from(error).in_file(path.display()))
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
        };
        // A rename would ignore that the old file is read-only, so opening it asks for the permission.
        let old = match OpenOptions::new().append(true).open(path) {
            Ok(old) => Some((old.metadata()?, old)),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let (target, old) = match (follow_links(path)?, old) {
            (Some(target), None) => (target, None),
            (Some(target), Some((old, _))) if old.is_file() => (target, Some(old)),
            (_, Some((_, file))) => return Ok(AtomicFile { file, replacement }),
            (None, None) => return Err(ErrorKind::NotFound.into()),
        };
        // The name is cut so that the longest that a file system allows still leaves room for the rest.
        let stem: String = target
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .chars()
            .take(48)
            .collect();
        let temporary = target.with_file_name(OsString::from(format!(
            ".{stem}.{:016x}.tmp",
            RandomState::new().hash_one(0)
        )));
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if old.is_some() { 0o600 } else { 0o666 },
        );
        let file = options.write(true).create_new(true).open(&temporary)?;
        replacement.paths = Some((temporary, target));
        old.iter().try_for_each(|old| copy_access(old, &file))?;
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
        if !fs::metadata(path)?.is_file() || follow_links(path)?.is_none() {
            return Err(irregular());
        }
        loop {
            // NFS grants an exclusive lock only on a file that is open for writing.
            let original = OpenOptions::new().read(true).write(true).open(path)?;
            original.lock()?;
            // Whoever held the lock has probably put another file at the path.
            if is_at(&original, path)? {
                let mut file = AtomicFile::start(path)?;
                file.replacement.original = Some(original);
                return Ok(file);
            }
        }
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
        let Some((temporary, target)) = &self.paths else {
            return Ok(());
        };
        file.sync_all()?;
        if let Some(original) = &self.original
            && !is_at(original, target)?
        {
            return Err(io::Error::other(
                "another program replaced the file during the append, so nothing was added",
            ));
        }
        fs::rename(temporary, target)?;
        // This makes the new name last. Not every system can sync a directory, and the file is in place either way.
        if let Some(Ok(directory)) = target.parent().map(File::open) {
            let _ = directory.sync_all();
        }
        self.paths = None;
        Ok(())
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        if let Some((temporary, _)) = &self.paths {
            let _ = fs::remove_file(temporary);
        }
    }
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

fn copy_access(old: &Metadata, new: &File) -> io::Result<()> {
    #[allow(unused_mut)]
    let mut permissions = old.permissions();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        // Only root may give a file away. If even the group cannot be kept, ours gets no more than everybody had.
        let kept = fchown(new, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(new, None, Some(old.gid())));
        if kept.is_err() && new.metadata()?.gid() != old.gid() {
            permissions.set_mode(old.mode() & (!0o070 | old.mode() << 3));
        }
    }
    // File systems with one mode for all files refuse to set even that.
    if new.metadata()?.permissions() == permissions {
        Ok(())
    } else {
        new.set_permissions(permissions)
    }
}

/// Whether the open `file` is the one that `path` names now.
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    #[cfg(unix)]
    let identity = |of: Metadata| {
        (
            std::os::unix::fs::MetadataExt::dev(&of),
            std::os::unix::fs::MetadataExt::ino(&of),
        )
    };
    #[cfg(not(unix))]
    let identity = |of: Metadata| (of.len(), of.modified().ok());
    Ok(identity(file.metadata()?) == identity(fs::metadata(path)?))
}
