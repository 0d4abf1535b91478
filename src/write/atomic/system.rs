//! The calls on files that the standard library lacks.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
use std::os::fd::AsRawFd;

/// Writes the file's bytes through to its storage, as far as its file system can.
pub fn sync(file: &File) -> io::Result<()> {
    let synced = file.sync_all();
    // There, `sync_all` asks the drive to empty its cache too, which SMB shares and other file systems refuse.
    #[cfg(target_vendor = "apple")]
    let synced = synced.or_else(|error| match error.raw_os_error() {
        Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL) => {
            // SAFETY: the descriptor is open for as long as `file` is borrowed.
            checked(unsafe { libc::fsync(file.as_raw_fd()) } as isize).map(drop)
        }
        _ => Err(error),
    });
    synced.or_else(|error| match error.kind() {
        // The file system has no way to sync. Any other error may mean that bytes were lost.
        io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported => Ok(()),
        _ => Err(error),
    })
}

#[cfg(target_os = "linux")]
const ACL: &std::ffi::CStr = c"system.posix_acl_access";

/// The file's POSIX access control list, as Linux stores it.
#[cfg(target_os = "linux")]
pub fn acl(file: &File) -> io::Result<Option<Vec<u8>>> {
    const LARGEST_ATTRIBUTE: usize = 64 << 10;
    let mut value = vec![0u8; LARGEST_ATTRIBUTE];
    // SAFETY: the descriptor is open, the name ends in a zero, and `value` has room for as many bytes as are stated.
    let len = unsafe {
        libc::fgetxattr(
            file.as_raw_fd(),
            ACL.as_ptr(),
            value.as_mut_ptr().cast(),
            value.len(),
        )
    };
    match checked(len) {
        Ok(len) => {
            value.truncate(len);
            Ok(Some(value))
        }
        Err(error)
            if matches!(
                error.raw_os_error(),
                Some(libc::ENODATA | libc::ENOTSUP | libc::ENOSYS)
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

#[cfg(target_os = "linux")]
pub fn set_acl(file: &File, acl: &[u8]) -> io::Result<()> {
    // SAFETY: the descriptor is open, the name ends in a zero, and the call reads only the bytes of `acl`.
    let status = unsafe {
        libc::fsetxattr(
            file.as_raw_fd(),
            ACL.as_ptr(),
            acl.as_ptr().cast(),
            acl.len(),
            0,
        )
    };
    checked(status as isize).map(drop)
}

#[cfg(target_os = "linux")]
pub fn remove_acl(file: &File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and the name ends in a zero.
    let status = unsafe { libc::fremovexattr(file.as_raw_fd(), ACL.as_ptr()) };
    checked(status as isize).map(drop)
}

#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn checked(returned: isize) -> io::Result<usize> {
    usize::try_from(returned).map_err(|_| io::Error::last_os_error())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn a_file_that_cannot_be_synced_is_no_error() {
        let file = std::fs::File::open("/dev/null").unwrap();
        assert!(file.sync_all().is_err());
        super::sync(&file).unwrap();
    }
}
