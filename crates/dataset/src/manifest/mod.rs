//! The record of a folder's writes, which says which of its parts are data.
//!
//! Each write has a *tag*, which is in the name of every file that it makes. A file with a known tag is data only if
//! its write has been committed and not replaced, so one change of the record switches from the old parts to the new.
//!
//! Polars takes every file in a folder for data, hidden or not, unless it is empty. So the record lies in the names of
//! empty files, one [`mark`] for each write. The file [`MANIFEST`] holds text only for the moment of a change, which
//! [`stored`] describes. Version 0.1 left its text there, and made no marks.

mod mark;
mod stored;

use std::collections::{BTreeMap, HashMap, HashSet};

use lath::Result;
use mark::{Commit, Mark, Stage};
use serde::{Deserialize, Serialize};

use crate::storage::not_found;
use crate::versioned;

pub const MANIFEST: &str = "_lath_manifest";

const STAGED: &str = ".staged";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The tags of the writes that are remembered, in order.
    pub tags: Vec<String>,
    /// The fingerprint of the last write that was committed.
    pub fingerprint: Option<String>,
    /// The write that is under way, or was cut short. Its tag is the last.
    pub unfinished: Option<Unfinished>,
    /// The number in the names of the first parts to be appended.
    pub next: u64,
    pub parts: Vec<PartFile>,
    /// One for each tag.
    #[serde(default)]
    marks: Vec<Mark>,
    /// Sets apart the texts of two writers who make the same change.
    #[serde(default)]
    nonce: u64,
    /// The sizes of the files with a tag that the folder held when this was loaded.
    #[serde(skip)]
    pub files: BTreeMap<String, u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Unfinished {
    pub fingerprint: String,
    /// Whether its parts will take the place of the others.
    pub replaces: bool,
    /// The number in the names of its first task's parts.
    pub first: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PartFile {
    pub name: String,
    pub size: u64,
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
    fn parse(text: &str) -> Result<Manifest> {
        let mut manifest: Manifest = versioned::parse(text, "a manifest")?;
        if manifest.marks.is_empty() {
            manifest.mark_first_layout();
        }
        // Marks become the names of files.
        let is_sound = |mark: &Mark| Mark::from_name(&mark.name()).as_ref() == Some(mark);
        if !manifest.marks.iter().all(is_sound) {
            return Err(error!(
                Corrupt,
                "this is not a manifest: a tag or fingerprint is not hexadecimal"
            ));
        }
        Ok(manifest)
    }

    /// Gives marks to the writes of a manifest of version 0.1.
    fn mark_first_layout(&mut self) {
        let parts = by_tag(self.parts.iter().cloned());
        let ended = self
            .tags
            .len()
            .saturating_sub(self.unfinished.is_some().into());
        for tag in &self.tags[..ended] {
            let own = parts.get(tag).into_iter().flatten();
            let own = own.map(|part| (&*part.name, part.size));
            let stage = match self.fingerprint {
                Some(_) => Stage::Committed(Commit::new(0, self.next, own)),
                None => Stage::Begun {
                    replaces: true,
                    first: 0,
                },
            };
            let mark = self.next_mark(tag, self.fingerprint.as_deref().unwrap_or("0"), stage);
            self.marks.push(mark);
        }
        self.mark_beginning();
    }

    /// The manifest of a folder with these marks and files, and with a change that may not be among the marks yet.
    fn assemble(
        mut unsettled: Manifest,
        stored: Vec<Mark>,
        files: BTreeMap<String, u64>,
    ) -> Manifest {
        if mark::newest(&unsettled.marks) <= mark::newest(&stored) {
            unsettled = Manifest::default();
        }
        let is_settled: HashSet<String> = stored.iter().map(Mark::name).collect();
        let marks = mark::history([stored, unsettled.marks].concat());
        let committed = marks
            .iter()
            .rev()
            .find_map(|mark| Some((mark, mark.commit()?)));
        let mut manifest = Manifest {
            tags: marks.iter().map(|mark| mark.tag.clone()).collect(),
            fingerprint: committed.map(|(mark, _)| mark.fingerprint.clone()),
            unfinished: marks.last().and_then(|mark| match mark.stage {
                Stage::Begun { replaces, first } => Some(Unfinished {
                    fingerprint: mark.fingerprint.clone(),
                    replaces,
                    first,
                }),
                Stage::Committed(_) => None,
            }),
            next: committed.map_or(0, |(_, commit)| commit.next),
            parts: Vec::new(),
            marks,
            nonce: 0,
            files,
        };
        let visible = manifest
            .files
            .iter()
            .filter(|(name, _)| !name.starts_with('.'));
        let mut found = by_tag(visible.map(|(name, &size)| PartFile {
            name: name.clone(),
            size,
        }));
        let mut listed = by_tag(unsettled.parts);
        let parts_of = |(mark, commit): (&Mark, Commit)| {
            if is_settled.contains(&mark.name()) {
                let mut files = found.remove(&mark.tag).unwrap_or_default();
                files.retain(|file| commit.includes(&file.name));
                files
            } else {
                listed.remove(&mark.tag).unwrap_or_default()
            }
        };
        manifest.parts = manifest.live().flat_map(parts_of).collect();
        manifest
    }

    /// How many writes have ever begun in the folder.
    pub fn writes(&self) -> u64 {
        self.marks
            .last()
            .map_or(0, |mark| mark.number.saturating_add(1))
    }

    fn next_mark(&self, tag: &str, fingerprint: &str, stage: Stage) -> Mark {
        Mark {
            origin: self
                .marks
                .last()
                .map_or(tag, |mark| &mark.origin)
                .to_owned(),
            number: self.writes(),
            tag: tag.to_owned(),
            fingerprint: fingerprint.to_owned(),
            stage,
        }
    }

    /// Gives the unfinished write its mark, if it has none.
    fn mark_beginning(&mut self) {
        if let (Some(tag), Some(unfinished)) = (self.tags.get(self.marks.len()), &self.unfinished) {
            let Unfinished {
                replaces, first, ..
            } = *unfinished;
            let mark = self.next_mark(
                tag,
                &unfinished.fingerprint,
                Stage::Begun { replaces, first },
            );
            self.marks.push(mark);
        }
    }

    /// Makes `parts` those of the unfinished write, and ends it.
    pub fn commit(&mut self, parts: &[Part], next: u64) {
        let mut since = self.since();
        let (Some(unfinished), Some(mark)) = (self.unfinished.take(), self.marks.last_mut()) else {
            return;
        };
        if unfinished.replaces {
            since = mark.number;
            self.parts.clear();
        }
        let sizes = parts.iter().map(|part| (&*part.name, part.size));
        mark.stage = Stage::Committed(Commit::new(since, next, sizes));
        self.parts.extend(parts.iter().map(|part| PartFile {
            name: part.name.clone(),
            size: part.size,
        }));
        (self.fingerprint, self.next) = (Some(unfinished.fingerprint), next);
    }

    /// The number of the first write that has not been replaced.
    fn since(&self) -> u64 {
        let last = self.marks.iter().rev().find_map(Mark::commit);
        last.map_or(0, |commit| commit.since)
    }

    /// The writes whose parts are the folder's data.
    fn live(&self) -> impl Iterator<Item = (&Mark, Commit)> {
        let since = self.since();
        let recent = self.marks.iter().filter(move |mark| mark.number >= since);
        recent.filter_map(|mark| Some((mark, mark.commit()?)))
    }

    pub fn is_committed(&self, tag: &str) -> bool {
        self.live().any(|(mark, _)| mark.tag == tag)
    }

    pub fn unfinished_tag(&self) -> Option<&str> {
        self.unfinished
            .as_ref()
            .and(self.tags.last())
            .map(|tag| &**tag)
    }

    /// The names of the complete parts of the unfinished write, as its commit would leave them.
    pub fn unfinished_parts(&self) -> impl Iterator<Item = &str> {
        let names = self
            .files
            .keys()
            .filter_map(|name| match name.strip_prefix('.') {
                Some(hidden) => hidden.strip_suffix(STAGED),
                None => Some(name),
            });
        names.filter(|name| tag_of(name).is_some_and(|tag| Some(tag) == self.unfinished_tag()))
    }

    /// Fails if a write has lost or gained a part. One that has parts left, none of them wanted, does not matter.
    pub fn check_complete(&self, is_wanted: &dyn Fn(&str) -> bool) -> Result<()> {
        let parts = by_tag(self.parts.iter().cloned());
        for (mark, commit) in self.live() {
            let own = parts.get(&mark.tag).map_or(&[][..], Vec::as_slice);
            let (found, written) = (own.len() as u64, commit.parts);
            if found != written && (own.is_empty() || own.iter().any(|part| is_wanted(&part.name)))
            {
                let (trouble, remedy) = if found < written {
                    ("a part is missing", "to read what is left")
                } else {
                    (
                        "there is a part too many",
                        "delete the one that a copy or a late retry has added, or to read them all",
                    )
                };
                return Err(not_found(&format!(
                    "{trouble}: it has {found} named part-*-{}, where {written} were written; \
                     {remedy}, delete {MANIFEST}",
                    mark.tag
                )));
            }
        }
        Ok(())
    }

    /// The tag of a write whose parts are not all there at their sizes.
    pub fn damaged_write(&self) -> Option<&str> {
        let present = self
            .parts
            .iter()
            .filter_map(|part| Some((&part.name, *self.files.get(&part.name)?)));
        let totals = totals_by_tag(present);
        let is_damaged = |(mark, commit): &(&Mark, Commit)| {
            totals.get(&*mark.tag).copied().unwrap_or_default() != (commit.parts, commit.bytes)
        };
        self.live().find(is_damaged).map(|(mark, _)| &*mark.tag)
    }

    pub fn owned(&self) -> Owned {
        Owned {
            tags: self.tags.iter().cloned().collect(),
            parts: self.parts.iter().map(|part| part.name.clone()).collect(),
        }
    }
}

/// The name under which a complete part waits for its commit. Some programs pass over hidden names, and the others over
/// unknown suffixes.
pub fn staged(part: &str) -> String {
    format!(".{part}{STAGED}")
}

/// The tag in the name of a part, a receipt, or a temporary file of either.
pub fn tag_of(name: &str) -> Option<&str> {
    let rest = name.trim_start_matches('.').strip_prefix("part-")?;
    let stem = rest.split('.').next().filter(|_| !name.contains('/'))?;
    stem.rsplit('-').next()
}

fn by_tag(parts: impl IntoIterator<Item = PartFile>) -> HashMap<String, Vec<PartFile>> {
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    for part in parts {
        if let Some(tag) = tag_of(&part.name) {
            groups.entry(tag.to_owned()).or_default().push(part);
        }
    }
    groups
}

/// The number of files with each tag, and their total size.
fn totals_by_tag<'a>(
    files: impl Iterator<Item = (&'a String, u64)>,
) -> HashMap<&'a str, (u64, u64)> {
    let mut totals: HashMap<_, (u64, u64)> = HashMap::new();
    for (name, size) in files {
        let (count, bytes) = totals.entry(tag_of(name).unwrap_or_default()).or_default();
        (*count, *bytes) = (*count + 1, bytes.saturating_add(size));
    }
    totals
}

/// Tells by their names which files of a folder were written here.
pub struct Owned {
    tags: HashSet<String>,
    parts: HashSet<String>,
}

impl Owned {
    /// Whether it is a part, a receipt, or a temporary file of either.
    pub fn is_ours(&self, name: &str) -> bool {
        tag_of(name).is_some_and(|tag| self.tags.contains(tag))
    }

    /// Whether it is ours but not data: unfinished, replaced, or left by a retry.
    pub fn is_stray(&self, name: &str) -> bool {
        self.is_ours(name) && !self.parts.contains(name)
    }
}
