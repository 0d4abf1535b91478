//! Loads and changes a manifest, on a store whose only atomic step is to swap the text of one file.
//!
//! A change takes effect when the whole manifest is swapped into that file. It is then *settled*: files that are no
//! longer data are deleted, the new marks are made, and the file is emptied again. Whoever comes next finishes that
//! after a kill.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::process;
use std::time::SystemTime;

use lath::Result;

use super::mark::{self, Mark};
use super::{MANIFEST, Manifest, tag_of};
use crate::storage::Store;
use crate::versioned;

/// How often an update may lose a race.
const ATTEMPTS: usize = 32;

/// How many replaced writes keep their marks in a store that cannot rename. There, a late retry of one of their tasks
/// leaves a part under its own name, which would be taken for data if its tag were unknown.
const REPLACED_WRITES_KEPT: u64 = 16;

/// What lath has put in a folder.
#[derive(Default)]
struct Listing {
    marks: Vec<Mark>,
    /// The size of each file that has a tag, or is a temporary copy of the manifest.
    files: BTreeMap<String, u64>,
}

impl Listing {
    fn of(store: &dyn Store, folder: &str) -> Result<Listing> {
        // The name is all there is to a mark, and a bucket would spend a request on each empty file that is wanted.
        let names = RefCell::new(Vec::new());
        let files = store.list(folder, false, &|name, is_folder| {
            if mark::is_named_as_mark(name) {
                names.borrow_mut().push(name.to_owned());
            }
            !is_folder && (tag_of(name).is_some() || is_temporary_manifest(name))
        })?;
        let files = files
            .into_iter()
            .map(|file| (file.path[folder.len()..].to_owned(), file.size));
        let parse = |name: &String| {
            Mark::from_name(name).ok_or_else(|| {
                error!(
                    Unsupported,
                    "this is the mark of a write that needs a newer lath"
                )
                .in_file(format!("{folder}{name}"))
            })
        };
        Ok(Listing {
            marks: names.borrow().iter().map(parse).collect::<Result<_>>()?,
            files: files.collect(),
        })
    }
}

impl Manifest {
    pub fn load(store: &(dyn Store + 'static), folder: &str) -> Result<Option<Manifest>> {
        let text = store.get(&format!("{folder}{MANIFEST}"))?;
        text.map(|text| Manifest::read(store, folder, &text))
            .transpose()
    }

    /// Joins the `text` of the manifest's file with the folder's marks, which must be listed after it was read.
    fn read(store: &dyn Store, folder: &str, text: &str) -> Result<Manifest> {
        let Listing { marks, files } = Listing::of(store, folder)?;
        let unsettled = match text {
            "" => Manifest::default(),
            _ => Manifest::parse(text)
                .map_err(|error| error.in_file(format!("{folder}{MANIFEST}")))?,
        };
        Ok(Manifest::assemble(unsettled, marks, files))
    }

    /// Stores what `change` makes of the folder's manifest. If another writer has got in between, it starts again.
    ///
    /// `change` may begin a write, by adding its tag and setting `unfinished`, or [commit](Manifest::commit) one.
    pub fn update<T>(
        store: &(dyn Store + 'static),
        folder: &str,
        change: impl Fn(&mut Manifest) -> Result<T>,
    ) -> Result<(Manifest, T)> {
        let path = format!("{folder}{MANIFEST}");
        for _ in 0..ATTEMPTS {
            let old = store.get(&path)?;
            let mut manifest = match &old {
                Some(text) => Manifest::read(store, folder, text)?,
                None => Manifest::default(),
            };
            let before = mark::newest(&manifest.marks);
            let outcome = change(&mut manifest)?;
            manifest.mark_beginning();
            if mark::newest(&manifest.marks) == before {
                if let Some(text) = &old {
                    manifest.settle(store, folder, text, Listing::of(store, folder)?)?;
                }
                return Ok((manifest, outcome));
            }
            if old.is_none() {
                delete_orphaned_marks(store, folder)?;
            }
            // A forked child has the same random state as its parent.
            manifest.nonce = RandomState::new().hash_one((process::id(), SystemTime::now()));
            let new = versioned::print(&manifest);
            if !store.swap(&path, old.as_deref(), &new)? {
                continue;
            }
            let listing = Listing::of(store, folder)?;
            // The swap cannot tell an empty file from one that another writer has filled and emptied since.
            if mark::newest(&listing.marks) > before {
                store.swap(&path, Some(&new), "")?;
                continue;
            }
            // A temporary file lives only as long as a swap, so one from before ours is left from a kill.
            let abandoned = manifest
                .files
                .keys()
                .filter(|name| is_temporary_manifest(name));
            delete(store, folder, abandoned)?;
            manifest.settle(store, folder, &new, listing)?;
            return Ok((manifest, outcome));
        }
        Err(error!(
            Usage,
            "other writes keep beginning in the folder, which takes one at a time"
        ))
    }

    /// `text` is what the manifest's file holds, and `listing` was made after that was read or stored.
    fn settle(
        &self,
        store: &(dyn Store + 'static),
        folder: &str,
        text: &str,
        listing: Listing,
    ) -> Result<()> {
        if mark::newest(&listing.marks) > mark::newest(&self.marks) {
            // A later writer is at work, and does all this itself.
            return Ok(());
        }
        let stored: HashSet<String> = listing.marks.iter().map(Mark::name).collect();
        let current = Manifest::assemble(self.clone(), listing.marks.clone(), listing.files);
        // Once a write has its mark, its parts are known by their tag alone. So the rest has to go first.
        delete(store, folder, current.leftovers(&stored))?;
        let oldest = match store.renaming() {
            Some(_) => current.since(),
            None => current.since().saturating_sub(REPLACED_WRITES_KEPT),
        };
        let mut kept = HashSet::new();
        for mark in &current.marks {
            // The mark of an abandoned write stays, as one of its tasks may yet finish.
            if mark.number >= oldest || mark.commit().is_none() {
                let name = mark.name();
                if !stored.contains(&name) {
                    store.create_empty(&format!("{folder}{name}"))?;
                }
                kept.insert(name);
            }
        }
        let origin = current.marks.last().map(|mark| &mark.origin);
        let own = listing
            .marks
            .iter()
            .filter(|mark| Some(&mark.origin) == origin);
        delete(
            store,
            folder,
            own.map(Mark::name).filter(|name| !kept.contains(name)),
        )?;
        if !text.is_empty() {
            store.swap(&format!("{folder}{MANIFEST}"), Some(text), "")?;
        }
        Ok(())
    }

    /// The files that can go. `stored` names the marks that are in the folder.
    fn leftovers(&self, stored: &HashSet<String>) -> Vec<&String> {
        let settled: HashSet<&str> = self
            .live()
            .filter(|(mark, commit)| commit.parts > 0 && stored.contains(&mark.name()))
            .map(|(mark, _)| &*mark.tag)
            .collect();
        let (owned, under_way) = (self.owned(), self.unfinished_tag());
        let is_leftover = |name: &&String| match tag_of(name) {
            tag if tag == under_way => false,
            // Somebody else has put it there since, such as a checksum beside a part.
            Some(tag) if settled.contains(tag) && !name.starts_with('.') => false,
            _ => owned.is_stray(name),
        };
        self.files.keys().filter(is_leftover).collect()
    }
}

/// Deleting the manifest's file makes lath forget a folder's writes, so their marks must not count again later.
fn delete_orphaned_marks(store: &(dyn Store + 'static), folder: &str) -> Result<()> {
    if !store.is_folder(folder)? {
        return Ok(());
    }
    let marks = Listing::of(store, folder)?.marks;
    // If the file has appeared by now, they are those of a write that has just begun.
    if marks.is_empty() || store.stat(&format!("{folder}{MANIFEST}"))?.is_some() {
        return Ok(());
    }
    delete(store, folder, marks.iter().map(Mark::name))
}

fn delete(
    store: &dyn Store,
    folder: &str,
    names: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<()> {
    let paths = names
        .into_iter()
        .map(|name| [folder, name.as_ref()].concat());
    store.delete(&paths.collect::<Vec<_>>())
}

fn is_temporary_manifest(name: &str) -> bool {
    name.strip_prefix('.')
        .is_some_and(|rest| rest.starts_with(MANIFEST) && rest.ends_with(".tmp"))
}
