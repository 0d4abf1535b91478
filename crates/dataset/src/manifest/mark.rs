//! The empty file whose name records one write to a folder.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

const PREFIX: &str = "_lath_write-";

/// A write gets one mark when it begins, and another in its place when it is committed. A mark never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The tag of the folder's first write. It tells the folder's own marks from those that were copied in.
    pub origin: String,
    /// How many writes had begun in the folder before this one.
    pub number: u64,
    pub tag: String,
    pub fingerprint: String,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// If a later write has begun, this one has been abandoned, and none of its files is data.
    Begun {
        replaces: bool,
        first: u64,
    },
    Committed(Commit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    /// The writes with lower numbers than this have been replaced.
    pub since: u64,
    /// How many parts the write has, and their total size.
    pub parts: u64,
    pub bytes: u64,
    /// The number in the names of the next parts to be appended.
    pub next: u64,
    /// Tells the parts from other files with their tag, such as `part-….parquet.bak`. `None` unless they have one suffix.
    pub suffix: Option<u32>,
}

impl Commit {
    /// The commit of the parts with these names and sizes.
    pub fn new<'a>(since: u64, next: u64, parts: impl Iterator<Item = (&'a str, u64)>) -> Commit {
        let (suffixes, sizes): (Vec<u32>, Vec<u64>) = parts
            .map(|(name, size)| (hash_of_suffix(name), size))
            .unzip();
        let is_shared = |first: &u32| suffixes.iter().all(|other| other == first);
        Commit {
            since,
            parts: sizes.len() as u64,
            bytes: sizes.into_iter().fold(0, u64::saturating_add),
            next,
            suffix: suffixes.first().copied().filter(is_shared),
        }
    }

    /// Whether a file with the write's tag is one of its parts.
    pub fn includes(&self, name: &str) -> bool {
        self.parts > 0
            && self
                .suffix
                .is_none_or(|suffix| suffix == hash_of_suffix(name))
    }
}

/// A mark holds a hash, because a suffix may have any length, and `*.parquet` must not match the mark.
fn hash_of_suffix(name: &str) -> u32 {
    let suffix = name.split_once('.').map_or("", |(_, suffix)| suffix);
    XxHash64::oneshot(0, suffix.as_bytes()) as u32
}

impl Mark {
    pub fn name(&self) -> String {
        let stage = match self.stage {
            Stage::Begun {
                replaces: true,
                first,
            } => format!("replacing-{first}"),
            Stage::Begun {
                replaces: false,
                first,
            } => format!("appending-{first}"),
            Stage::Committed(Commit {
                since,
                parts,
                bytes,
                next,
                suffix,
            }) => {
                let suffix = suffix.map_or(String::new(), |hash| format!("-{hash}"));
                format!("committed-{since}-{parts}-{bytes}-{next}{suffix}")
            }
        };
        let Mark {
            origin,
            number,
            tag,
            fingerprint,
            ..
        } = self;
        format!("{PREFIX}{origin}-{number:05}-{tag}-{fingerprint}-{stage}")
    }

    pub fn from_name(name: &str) -> Option<Mark> {
        let fields: Vec<&str> = name.strip_prefix(PREFIX)?.split('-').collect();
        let [origin, number, tag, fingerprint, stage, numbers @ ..] = &fields[..] else {
            return None;
        };
        let numbers: Vec<u64> = numbers
            .iter()
            .map(|text| text.parse().ok())
            .collect::<Option<_>>()?;
        let stage = match (*stage, &numbers[..]) {
            ("replacing", &[first]) => Stage::Begun {
                replaces: true,
                first,
            },
            ("appending", &[first]) => Stage::Begun {
                replaces: false,
                first,
            },
            ("committed", &[since, parts, bytes, next, ref suffix @ ..]) => {
                Stage::Committed(Commit {
                    since,
                    parts,
                    bytes,
                    next,
                    suffix: match *suffix {
                        [] => None,
                        [hash] => Some(hash.try_into().ok()?),
                        _ => return None,
                    },
                })
            }
            _ => return None,
        };
        let hexadecimal = |text: &str| {
            text.bytes()
                .all(|byte| byte.is_ascii_hexdigit())
                .then(|| text.to_owned())
        };
        Some(Mark {
            origin: hexadecimal(origin)?,
            number: number.parse().ok()?,
            tag: hexadecimal(tag)?,
            fingerprint: hexadecimal(fingerprint)?,
            stage,
        })
    }

    pub fn commit(&self) -> Option<Commit> {
        match self.stage {
            Stage::Begun { .. } => None,
            Stage::Committed(commit) => Some(commit),
        }
    }

    /// Marks are made in this order.
    pub fn position(&self) -> (u64, bool) {
        (self.number, self.commit().is_some())
    }
}

/// Whether the name is that of a mark, in a form that may be newer than ours. A checksum or a copy of a mark is not.
pub fn is_named_as_mark(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
    name.strip_prefix(PREFIX)
        .is_some_and(|rest| rest.chars().all(is_plain))
}

/// The position of the newest of `marks`.
pub fn newest(marks: &[Mark]) -> Option<(u64, bool)> {
    marks.iter().map(Mark::position).max()
}

/// The latest mark of each of the folder's own writes, oldest write first.
pub fn history(mut marks: Vec<Mark>) -> Vec<Mark> {
    marks.sort_by_cached_key(|mark| Reverse((mark.position(), mark.name())));
    let origin = marks.first().map(|mark| mark.origin.clone());
    let mut tags = HashSet::new();
    marks.retain(|mark| Some(&mark.origin) == origin.as_ref() && tags.insert(mark.tag.clone()));
    marks.reverse();
    marks
}
