//! The hidden file that says which parts of a written folder are its data.
//!
//! Each write has a *tag*, which is in the name of every file that it makes. A file with one of the manifest's tags is
//! data only if the manifest lists it, so replacing the manifest switches from the old parts to the new in one step.

use std::collections::HashSet;

use lath::Result;
use serde::{Deserialize, Serialize};

use crate::storage::Store;
use crate::versioned;

pub const MANIFEST: &str = "_lath_manifest";

/// How often an update may lose a race.
const ATTEMPTS: usize = 32;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The tags of the writes that have been begun here, in order.
    pub tags: Vec<String>,
    /// The fingerprint of the last write that was committed.
    pub fingerprint: Option<String>,
    /// The write that is under way, or was cut short. Its tag is the last.
    pub unfinished: Option<Unfinished>,
    /// The number in the names of the first parts to be appended.
    pub next: u64,
    pub parts: Vec<Part>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Unfinished {
    pub fingerprint: String,
    /// Whether its parts will take the place of the others.
    pub replaces: bool,
    /// The number in the names of its first task's parts.
    pub first: u64,
}

/// One file of a written folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// Its name within the folder.
    pub name: String,
    /// The number of rows.
    pub rows: u64,
    /// The size in bytes.
    pub size: u64,
}

impl Manifest {
    pub fn load(store: &(dyn Store + 'static), folder: &str) -> Result<Option<Manifest>> {
        let path = format!("{folder}{MANIFEST}");
        store
            .get(&path)?
            .map(|text| Manifest::parse(&text, &path))
            .transpose()
    }

    fn parse(text: &str, path: &str) -> Result<Manifest> {
        versioned::parse(text, "a manifest").map_err(|error| error.in_file(path))
    }

    /// Stores what `change` makes of the folder's manifest. If another writer has got in between, it starts again.
    pub fn update<T>(
        store: &(dyn Store + 'static),
        folder: &str,
        change: impl Fn(&mut Manifest) -> Result<T>,
    ) -> Result<(Manifest, T)> {
        let path = format!("{folder}{MANIFEST}");
        for _ in 0..ATTEMPTS {
            let old = store.get(&path)?;
            let mut manifest = old.as_ref().map_or_else(
                || Ok(Manifest::default()),
                |old| Manifest::parse(old, &path),
            )?;
            let (outcome, new) = (change(&mut manifest)?, versioned::print(&manifest));
            if old.as_ref() == Some(&new) || store.swap(&path, old.as_deref(), &new)? {
                return Ok((manifest, outcome));
            }
        }
        Err(error!(
            Usage,
            "other writes keep beginning in the folder, which takes one at a time"
        ))
    }

    pub fn owned(&self) -> Owned {
        Owned {
            tags: self.tags.iter().cloned().collect(),
            parts: self.parts.iter().map(|part| part.name.clone()).collect(),
        }
    }
}

/// Tells by their names which files of a folder were written here.
pub struct Owned {
    tags: HashSet<String>,
    parts: HashSet<String>,
}

impl Owned {
    /// Whether it is a part, a receipt, or a temporary file of either.
    pub fn is_ours(&self, name: &str) -> bool {
        let stem = name
            .trim_start_matches('.')
            .strip_prefix("part-")
            .and_then(|rest| rest.split('.').next());
        !name.contains('/')
            && stem
                .and_then(|stem| stem.rsplit('-').next())
                .is_some_and(|tag| self.tags.contains(tag))
    }

    /// Whether it is ours but not data: unfinished, replaced, or left by a retry.
    pub fn is_stray(&self, name: &str) -> bool {
        self.is_ours(name) && !self.parts.contains(name)
    }
}
