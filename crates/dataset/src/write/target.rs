//! The folder that a write is about to begin in, and the reasons to refuse it.

use lath::Result;

use super::{Mode, hash};
use crate::find::{LoggedTable, is_hidden, is_parquet, is_plainly_not_data};
use crate::manifest::{MANIFEST, Manifest};
use crate::storage::{Object, Store, as_folder, split_name};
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
        let table = LoggedTable::at(self.store, self.folder)?;
        if let Some(table) = table.or_else(|| LoggedTable::above(self.store, self.folder)) {
            return Err(table.refuse_writing());
        }
        if mode == Mode::Append {
            return Ok(());
        }
        let owned = manifest.owned();
        let is_named_as_data =
            |path: &str| Format::from_name(path).is_some() || path.ends_with(self.suffix);
        let files = self.files(true, &|path, is_folder| {
            let (above, name) = split_name(path);
            let is_visible =
                !is_hidden(name, is_folder) && !above.split('/').any(|part| is_hidden(part, true));
            let may_be_data =
                is_named_as_data(name) || owned.is_ours(path) || !is_plainly_not_data(name);
            is_visible && (is_folder || may_be_data)
        })?;
        let mut has_parts = manifest.unfinished_parts().next().is_some();
        for file in &files {
            let name = &file.path[self.folder.len()..];
            if owned.is_ours(name) {
                has_parts = true;
            } else if is_named_as_data(name) || (file.size > 0 && is_parquet(self.store, file)?) {
                return Err(error!(
                    Usage,
                    "it holds data that lath did not write there, such as {name:?}; append, or use another folder"
                ));
            }
        }
        match &manifest.unfinished {
            _ if mode != Mode::Create || !has_parts => Ok(()),
            Some(_) => Err(error!(
                Usage,
                "it holds a write that has not finished; resume or overwrite it"
            )),
            None => Err(error!(
                Usage,
                "it already holds data; append to it or overwrite it"
            )),
        }
    }

    /// A tag that no file has. The manifest does not know them all: parts get copied without it, and it gets deleted.
    pub fn new_tag(&self, fingerprint: &str, manifest: &Manifest) -> Result<String> {
        let parts = self.files(false, &|path, is_folder| {
            !is_folder && path.starts_with("part-")
        })?;
        let mut tags = (manifest.writes()..=u64::MAX)
            .map(|nth| format!("{:012x}", hash(&format!("{fingerprint} {nth}")) >> 16));
        let is_free = |tag: &String| {
            !manifest.tags.contains(tag)
                && !parts
                    .iter()
                    .any(|part| split_name(&part.path).1.contains(tag))
        };
        tags.find(is_free).ok_or_else(|| {
            error!(
                Corrupt,
                "the count of its writes is damaged; delete {MANIFEST}"
            )
        })
    }

    /// The folder's files that are `wanted`, in order.
    fn files(&self, recursive: bool, wanted: &dyn Fn(&str, bool) -> bool) -> Result<Vec<Object>> {
        if !self.store.is_folder(self.folder)? {
            return Ok(Vec::new());
        }
        let mut files = self.store.list(self.folder, recursive, wanted)?;
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }
}
