//! Gives a new file the owner, permissions and access control list of the one that it replaces. Nobody gains access.

use std::fs::File;
use std::io;

#[cfg(target_os = "linux")]
use super::system;

pub fn copy_access(old: &File, new: &File) -> io::Result<()> {
    let about = old.metadata()?;
    #[allow(unused_mut)]
    let mut permissions = about.permissions();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        // Only root may give a file away. If even the group cannot be kept, ours gets no more than everybody had.
        let kept = fchown(new, Some(about.uid()), Some(about.gid()))
            .or_else(|_| fchown(new, None, Some(about.gid())));
        let is_other_group = kept.is_err() && new.metadata()?.gid() != about.gid();
        #[cfg(target_os = "linux")]
        let has_acl = copy_acl(old, new, is_other_group)?;
        #[cfg(not(target_os = "linux"))]
        let has_acl = false;
        // With a list, the group's bits of the mode are the list's mask.
        if is_other_group && !has_acl {
            permissions.set_mode(about.mode() & (!0o070 | about.mode() << 3));
        }
    }
    // File systems with one mode for all files refuse to set even that.
    if new.metadata()?.permissions() == permissions {
        Ok(())
    } else {
        new.set_permissions(permissions)
    }
}

/// Returns whether the old file has a list.
#[cfg(target_os = "linux")]
fn copy_acl(old: &File, new: &File, is_other_group: bool) -> io::Result<bool> {
    let Some(mut acl) = system::acl(old)? else {
        // The new file may have inherited one from its directory.
        if system::acl(new)?.is_some() {
            system::remove_acl(new)?;
        }
        return Ok(false);
    };
    if is_other_group {
        limit_group_to_others(&mut acl);
    }
    system::set_acl(new, &acl).map(|()| true)
}

/// After a version of four bytes, each entry has a kind and permissions of two bytes each, and an id of four.
#[cfg(target_os = "linux")]
fn limit_group_to_others(acl: &mut [u8]) {
    const OWNING_GROUP: u8 = 0x04;
    const OTHERS: u8 = 0x20;
    let (entries, _) = acl.get_mut(4..).unwrap_or_default().as_chunks_mut::<8>();
    let others = entries
        .iter()
        .find(|entry| entry[0] == OTHERS)
        .map_or(0, |entry| entry[2]);
    for entry in entries.iter_mut().filter(|entry| entry[0] == OWNING_GROUP) {
        entry[2] &= others;
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn another_group_gets_no_more_than_everybody_and_named_users_keep_theirs() {
        let acl = |group: u8| {
            let entries = [(0x01, 6), (0x02, 6), (0x04, group), (0x10, 6), (0x20, 4)];
            let entries = entries.map(|(kind, allowed)| [kind, 0, allowed, 0, 9, 0, 0, 0]);
            [&[2, 0, 0, 0], entries.as_flattened()].concat()
        };
        let mut limited = acl(6);
        super::limit_group_to_others(&mut limited);
        assert_eq!(limited, acl(4));
    }
}
