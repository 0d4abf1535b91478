//! Files that other users and processes have a part in: access control lists, and locks across a fork.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use lath::{Reader, Writer};

use crate::{Scratch, single, uncompressed};

const ACCESS: &CStr = c"system.posix_acl_access";
const DEFAULT: &CStr = c"system.posix_acl_default";

/// `user::rw-, user:4242:rw-, group::---, mask::rw-, other::---`, as Linux stores it.
fn shared_with_one_user() -> Vec<u8> {
    let entries = [
        (0x01u16, 6u16, u32::MAX),
        (0x02, 6, 4242),
        (0x04, 0, u32::MAX),
        (0x10, 6, u32::MAX),
        (0x20, 0, u32::MAX),
    ];
    let mut acl = 2u32.to_le_bytes().to_vec();
    for (kind, allowed, id) in entries {
        acl.extend(
            [
                &kind.to_le_bytes()[..],
                &allowed.to_le_bytes(),
                &id.to_le_bytes(),
            ]
            .concat(),
        );
    }
    acl
}

fn set_attribute(path: &Path, name: &CStr, value: &[u8]) {
    let path = CString::new(path.as_os_str().as_bytes()).unwrap();
    // SAFETY: both names end in a zero, and the length is that of `value`.
    let status = unsafe {
        libc::setxattr(
            path.as_ptr(),
            name.as_ptr(),
            value.as_ptr().cast(),
            value.len(),
            0,
        )
    };
    assert_eq!(
        status,
        0,
        "the temporary directory must allow ACLs: {}",
        std::io::Error::last_os_error()
    );
}

fn acl_of(path: &Path) -> Option<Vec<u8>> {
    let (path, mut value) = (
        CString::new(path.as_os_str().as_bytes()).unwrap(),
        [0u8; 256],
    );
    // SAFETY: both names end in a zero, and the length is that of `value`.
    let len = unsafe {
        libc::getxattr(
            path.as_ptr(),
            ACCESS.as_ptr(),
            value.as_mut_ptr().cast(),
            value.len(),
        )
    };
    Some(value[..usize::try_from(len).ok()?].to_vec())
}

fn with_old_file() -> Scratch {
    let scratch = Scratch::new();
    lath::write(scratch.file(), single([1])).unwrap();
    scratch
}

fn append(scratch: &Scratch) -> Writer {
    uncompressed(&single([1]))
        .threads(1)
        .append(scratch.file())
        .unwrap()
}

#[test]
fn a_replaced_file_keeps_its_access_control_list() {
    let scratch = with_old_file();
    set_attribute(&scratch.file(), ACCESS, &shared_with_one_user());
    lath::write(scratch.file(), single([2])).unwrap();
    assert_eq!(acl_of(&scratch.file()), Some(shared_with_one_user()));
    append(&scratch).finish().unwrap();
    assert_eq!(acl_of(&scratch.file()), Some(shared_with_one_user()));
}

#[test]
fn a_replaced_file_gains_no_list_from_its_directory() {
    let scratch = with_old_file();
    fs::set_permissions(scratch.file(), fs::Permissions::from_mode(0o640)).unwrap();
    set_attribute(&scratch.0, DEFAULT, &shared_with_one_user());
    lath::write(scratch.file(), single([2])).unwrap();
    let mode = fs::metadata(scratch.file()).unwrap().permissions().mode();
    assert_eq!((acl_of(&scratch.file()), mode & 0o777), (None, 0o640));
}

/// Runs `work` in a forked child, which then ends. Returns a function that waits for that.
fn in_child(work: &mut dyn FnMut()) -> impl FnOnce() + use<> {
    // SAFETY: the child runs only `work`, which takes no lock but the allocator's, and ends without unwinding.
    let child = unsafe { libc::fork() };
    assert!(child >= 0);
    if child == 0 {
        work();
        // SAFETY: the call has no conditions.
        unsafe { libc::_exit(0) };
    }
    move || {
        // SAFETY: the status may be null.
        let ended = unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
        assert_eq!(ended, child);
    }
}

#[test]
fn a_forked_child_does_not_keep_the_lock_of_an_append() {
    let scratch = with_old_file();
    let (writer, (mut reader, mut sender)) = (append(&scratch), std::io::pipe().unwrap());
    let wait = in_child(&mut || drop(reader.read(&mut [0])));
    drop(writer);
    let locked = File::open(scratch.file()).unwrap().try_lock();
    std::io::Write::write_all(&mut sender, b"x").unwrap();
    wait();
    locked.unwrap();
}

#[test]
fn a_forked_child_that_drops_its_copy_leaves_the_parents_file_alone() {
    let scratch = Scratch::new();
    let mut file = Some(lath::AtomicFile::exclusive(scratch.file()).unwrap());
    in_child(&mut || drop(file.take()))();
    assert_eq!(scratch.names().len(), 2, "the temporary file and the lock");
    let mut writer = uncompressed(&single([1]))
        .from_writer(file.unwrap())
        .unwrap();
    writer.write(&single([7])).unwrap();
    writer.finish().unwrap().commit().unwrap();
    assert_eq!(
        Reader::open(scratch.file())
            .unwrap()
            .read_column::<i32>("a")
            .unwrap(),
        [7]
    );
    assert_eq!(scratch.names(), ["table.parquet"]);
}
