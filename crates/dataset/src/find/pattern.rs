//! Matches the paths below a folder against a glob, one part at a time.

use lath::Result;

/// The parts of a glob. With none, it stands for the folder itself.
pub struct Pattern {
    parts: Vec<Step>,
    /// Whether a folder that matches gives the files at any depth, and not only its own.
    recursive: bool,
}

enum Step {
    /// `**`.
    AnyFolders,
    Name(glob::Pattern),
}

/// Why a file is among the results.
#[derive(PartialEq, Eq)]
pub enum Match {
    /// The glob spells out its suffix.
    Named,
    Found,
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether a name marks bookkeeping, such as `_SUCCESS`, and not data.
pub fn is_hidden(name: &str, is_folder: bool) -> bool {
    name.starts_with('.') || (name.starts_with('_') && !(is_folder && name.contains('=')))
}

impl Pattern {
    pub fn new(glob: &str, recursive: bool) -> Result<Pattern> {
        let step = |part: &str| match part {
            "**" => Ok(Step::AnyFolders),
            _ => glob::Pattern::new(part).map(Step::Name).map_err(|cause| {
                error!(
                    Usage,
                    "there is no such file or folder, and {part:?} is not a glob: {}", cause.msg
                )
            }),
        };
        Ok(Pattern {
            parts: glob
                .split('/')
                .filter(|part| !part.is_empty())
                .map(step)
                .collect::<Result<_>>()?,
            recursive,
        })
    }

    /// Whether anything in a folder below the root can match.
    pub fn descends(&self) -> bool {
        self.recursive || !self.parts.is_empty()
    }

    /// Whether anything in this folder can match.
    pub fn enters(&self, folder: &str) -> bool {
        self.positions(folder).contains(&true)
    }

    pub fn matches(&self, file: &str) -> Option<Match> {
        let (folder, name) = crate::storage::split_name(file);
        let (at, end) = (self.positions(folder), self.parts.len());
        if let Some(Step::Name(last)) = self.parts.last()
            && at[end - 1]
            && name_matches(last, name, false)
        {
            let is_named = last
                .as_str()
                .rsplit_once('.')
                .is_some_and(|(_, suffix)| !has_wildcard(suffix));
            return Some(if is_named { Match::Named } else { Match::Found });
        }
        (at[end] && !is_hidden(name, false)).then_some(Match::Found)
    }

    /// For each count of parts, whether that many can have matched `folder`.
    fn positions(&self, folder: &str) -> Vec<bool> {
        let mut at = vec![false; self.parts.len() + 1];
        at[0] = true;
        self.skip_empty(&mut at);
        for name in folder.split('/').filter(|name| !name.is_empty()) {
            for index in (0..at.len()).rev() {
                let stays = self
                    .parts
                    .get(index)
                    .map_or(self.recursive, |step| matches!(step, Step::AnyFolders));
                let arrives = index > 0
                    && at[index - 1]
                    && matches!(&self.parts[index - 1], Step::Name(glob) if name_matches(glob, name, true));
                at[index] = arrives || (at[index] && stays && !is_hidden(name, true));
            }
            self.skip_empty(&mut at);
        }
        at
    }

    /// `**` may stand for no folder at all.
    fn skip_empty(&self, at: &mut [bool]) {
        for (index, step) in self.parts.iter().enumerate() {
            at[index + 1] |= at[index] && matches!(step, Step::AnyFolders);
        }
    }
}

/// A hidden name matches only a glob that starts as it does.
fn name_matches(glob: &glob::Pattern, name: &str, is_folder: bool) -> bool {
    glob.matches(name) && (!is_hidden(name, is_folder) || glob.as_str().starts_with(['.', '_']))
}
