//! Columns whose values are in the names of `key=value` folders, and the files that a filter rules out by them.

use std::borrow::Cow;

use lath::{Batch, Column, Result, Type, Verdict};
use percent_encoding::percent_decode_str;

use super::ReadOptions;
use crate::storage::split_name;
use crate::{DataFile, Dataset, Format};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The keys and values in a file's path, outermost first.
pub struct Folders<'a>(Vec<(Cow<'a, str>, &'a str)>);

fn unescape(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8().unwrap_or(Cow::Borrowed(text))
}

impl Folders<'_> {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| &**key)
    }

    /// One row that holds the value of `key`, if the path has it.
    pub fn value(&self, key: &str, ty: &Type) -> Result<Option<Column>> {
        let Some(&(_, value)) = self.0.iter().rev().find(|(known, _)| known == key) else { return Ok(None) };
        let text = Column::from(vec![(value != NULL).then(|| unescape(value).into_owned())]);
        text.cast(ty).map(Some).map_err(|error| error!(Value, "in its path, {}", error.message()).in_column(key))
    }
}

impl ReadOptions {
    pub(super) fn folders<'a>(&self, file: &'a DataFile) -> Folders<'a> {
        let folder = Some(split_name(file.path()).0).filter(|folder| self.hive && folder.contains('='));
        let pairs = folder.unwrap_or_default().split('/').filter_map(|name| name.split_once('='));
        Folders(pairs.filter(|(key, _)| !key.is_empty()).map(|(key, value)| (unescape(key), value)).collect())
    }

    /// Leaves out the files whose folders the filter rules out. Reads do so themselves; call this before dividing, so
    /// that no task is spent on them. If no file is left, the first stays to give the schema.
    pub fn prune(&self, dataset: &Dataset) -> Result<Dataset> {
        let kept = self.candidates(dataset)?;
        Ok(if kept.pieces().is_empty() { Dataset::new(dataset.pieces().first().cloned()) } else { kept })
    }

    /// The pieces that may have rows that pass.
    pub(super) fn candidates(&self, dataset: &Dataset) -> Result<Dataset> {
        let Some(filter) = &self.filter else { return Ok(dataset.clone()) };
        let is_key =
            |name: &&str| dataset.pieces().iter().any(|piece| self.folders(&piece.file).keys().any(|key| key == *name));
        let mut keys: Vec<&str> = filter.columns().into_iter().filter(is_key).collect();
        // A column that the files store wins over the folder, whose name then proves nothing.
        let mut probes = dataset.pieces().iter().take(if keys.is_empty() { 0 } else { 3 });
        if let Some(stored) = probes.find_map(|piece| self.probe(&piece.file).ok()) {
            keys.retain(|key| stored.position(key).is_none());
        }
        if keys.is_empty() {
            return Ok(dataset.clone());
        }
        let may_pass = |file: &DataFile| {
            let (folders, mut known) = (self.folders(file), Vec::new());
            for &key in &keys {
                known.extend(
                    folders.value(key, self.given_type(key).unwrap_or(&Type::String))?.map(|value| (key, value)),
                );
            }
            if known.is_empty() {
                return Ok(true);
            }
            let rest = filter.given(&Batch::new(known)?);
            let hint = |error| error!(Schema, "{error}; a folder's value is text unless its type is overridden");
            Ok(rest.map_err(hint)?.verdict() != Verdict::Never)
        };
        let mut kept = Vec::new();
        for pieces in dataset.pieces().chunk_by(|a, b| split_name(a.file.path()).0 == split_name(b.file.path()).0) {
            if may_pass(&pieces[0].file).map_err(|error| pieces[0].file.blame(error))? {
                kept.extend_from_slice(pieces);
            }
        }
        Ok(Dataset::new(kept))
    }

    /// The columns that a file's footer or first rows show.
    fn probe(&self, file: &DataFile) -> Result<lath::Schema> {
        match file.format() {
            Format::Parquet => Ok(file.reader_with(self.parquet())?.schema().clone()),
            Format::JsonLines => {
                super::survey::keys_of(&self.json(1).limit(100).skip_bad_lines(drop).infer(&file.lines())?)
            }
        }
    }
}
