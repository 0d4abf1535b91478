//! The folder that a write is about to begin in, and the reasons to refuse it.

use lath::Result;

use super::{Mode, hash};
use crate::find::is_hidden;
use crate::manifest::Manifest;
use crate::storage::{Store, as_folder, split_name};
use crate::{Format, Partition};

pub struct Target<'a> {
    pub store: &'a dyn Store,
    pub folder: &'a str,
    /// That of the parts to be written.
    pub suffix: &'a str,
}

impl Target<'_> {
    /// Refuses a folder that holds an input, or whose parts would be inputs of the same write the next time.
    pub fn check_apart_from(&self, inputs: &[Partition]) -> Result<()> {
        let (real, exists) = (
            as_folder(&self.store.canonical(self.folder)),
            self.store.is_folder(self.folder)?,
        );
        let files = inputs
            .iter()
            .flat_map(|input| input.pieces())
            .map(|piece| &piece.file);
        for file in files.clone().filter(|_| exists) {
            let (own, path) = (file.store()?, &file.object.path);
            if [path, split_name(path).0]
                .iter()
                .any(|path| as_folder(&own.canonical(path)).starts_with(&real))
            {
                return Err(error!(
                    Usage,
                    "it holds the input {:?}; write to another folder",
                    file.path()
                ));
            }
        }
        let (part, mut last) = (format!("{real}part-00000-00000-0{}", self.suffix), None);
        for file in files {
            if let Some(search) = &file.search
                && last.replace(search) != Some(search)
                && search.would_find(&**file.store()?, &part)?
            {
                let remedy = "write to another folder, or to one whose name starts with _";
                return Err(error!(
                    Usage,
                    "it lies inside an input, which would then hold its parts too; {remedy}"
                ));
            }
        }
        Ok(())
    }

    pub fn check_contents(&self, mode: Mode, manifest: &Manifest) -> Result<()> {
        if mode == Mode::Append {
            return Ok(());
        }
        let owned = manifest.owned();
        let data = self.names(true, &|path, is_folder| {
            let (above, name) = split_name(path);
            let is_visible =
                !is_hidden(name, is_folder) && !above.split('/').any(|part| is_hidden(part, true));
            let is_data = Format::from_name(name).is_some()
                || name.ends_with(self.suffix)
                || owned.is_ours(path);
            is_visible && (is_folder || is_data)
        })?;
        match (data.iter().filter(|name| !owned.is_ours(name)).min(), mode) {
            (Some(name), _) => Err(error!(
                Usage,
                "it holds data that lath did not write there, such as {name:?}; append, or use another folder"
            )),
            (None, Mode::Create) if !data.is_empty() && manifest.unfinished.is_some() => {
                Err(error!(
                    Usage,
                    "it holds a write that has not finished; resume or overwrite it"
                ))
            }
            (None, Mode::Create) if !data.is_empty() => Err(error!(
                Usage,
                "it already holds data; append to it or overwrite it"
            )),
            _ => Ok(()),
        }
    }

    /// A tag that no file has. The manifest does not know them all: parts get copied without it, and it gets deleted.
    pub fn new_tag(&self, fingerprint: &str, manifest: &Manifest) -> Result<String> {
        let parts = self.names(false, &|path, is_folder| {
            !is_folder && path.starts_with("part-")
        })?;
        let mut tags = (manifest.tags.len()..)
            .map(|nth| format!("{:012x}", hash(&format!("{fingerprint} {nth}")) >> 16));
        let is_free = |tag: &String| {
            !manifest
                .tags
                .iter()
                .chain(&parts)
                .any(|name| name.contains(tag))
        };
        Ok(tags.find(is_free).expect("there are more tags than files"))
    }

    /// The paths below the folder of the files that are `wanted`.
    fn names(&self, recursive: bool, wanted: &dyn Fn(&str, bool) -> bool) -> Result<Vec<String>> {
        if !self.store.is_folder(self.folder)? {
            return Ok(Vec::new());
        }
        let files = self.store.list(self.folder, recursive, wanted)?;
        Ok(files
            .iter()
            .map(|file| file.path[self.folder.len()..].to_owned())
            .collect())
    }
}
