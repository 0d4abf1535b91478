//! Columns whose values are in the names of `key=value` folders, and the files that a filter rules out by them.

use std::borrow::Cow;
use std::sync::Arc;

use lath::{Batch, Column, Crew, Expr, Result, Type, Verdict};
use percent_encoding::percent_decode_str;

use super::ReadOptions;
use super::ahead::{self, Ahead};
use crate::storage::split_name;
use crate::{DataFile, Dataset, Format};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The keys and values in a file's path, outermost first.
pub struct Folders<'a>(Vec<(Cow<'a, str>, &'a str)>);

fn unescape(text: &str) -> Cow<'_, str> {
    percent_decode_str(text)
        .decode_utf8()
        .unwrap_or(Cow::Borrowed(text))
}

impl Folders<'_> {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| &**key)
    }

    /// One row that holds the value of `key`, if the path has it.
    pub fn value(&self, key: &str, ty: &Type) -> Result<Option<Column>> {
        let Some(&(_, value)) = self.0.iter().rev().find(|(known, _)| known == key) else {
            return Ok(None);
        };
        let text = Column::from(vec![(value != NULL).then(|| unescape(value).into_owned())]);
        text.cast(ty)
            .map(Some)
            .map_err(|error| error!(Value, "in its path, {}", error.message()).in_column(key))
    }
}

impl ReadOptions {
    pub(super) fn folders<'a>(&self, file: &'a DataFile) -> Folders<'a> {
        let folder =
            Some(split_name(file.path()).0).filter(|folder| self.hive && folder.contains('='));
        let pairs = folder
            .unwrap_or_default()
            .split('/')
            .filter_map(|name| name.split_once('='));
        Folders(
            pairs
                .filter(|(key, _)| !key.is_empty())
                .map(|(key, value)| (unescape(key), value))
                .collect(),
        )
    }

    /// Leaves out the files whose folders the filter rules out. Reads do so themselves; call this before dividing, so
    /// that no task is spent on them. If no file is left, the first stays to give the schema.
    pub fn prune(&self, dataset: &Dataset) -> Result<Dataset> {
        let kept = self.candidates(dataset)?;
        Ok(if kept.pieces().is_empty() {
            Dataset::new(dataset.pieces().first().cloned())
        } else {
            kept
        })
    }

    /// The pieces that may have rows that pass.
    pub(super) fn candidates(&self, dataset: &Dataset) -> Result<Dataset> {
        let Some(filter) = &self.filter else {
            return Ok(dataset.clone());
        };
        let is_key = |name: &&str| {
            dataset
                .pieces()
                .iter()
                .any(|piece| self.folders(&piece.file).keys().any(|key| key == *name))
        };
        let mut keys: Vec<&str> = filter.columns().into_iter().filter(is_key).collect();
        let kept = self.judge_by_names(dataset, filter, &keys);
        // The key need not be text, if a file in another partition stores it.
        let kept = kept.or_else(|error| {
            if dataset.is_partition {
                Ok(dataset.clone())
            } else {
                Err(error)
            }
        });
        if kept
            .as_ref()
            .is_ok_and(|kept| kept.pieces().len() == dataset.pieces().len())
        {
            return kept;
        }
        // A column that any file stores wins over its folder, and sets the type, so the names then prove nothing.
        let mut stored = self.stored_keys(dataset);
        while !keys.is_empty()
            && let Some(stored) = stored.next()
        {
            keys.retain(|key| !stored.iter().any(|stored| stored == key));
        }
        self.judge_by_names(dataset, filter, &keys)
    }

    /// The pieces that may pass, if the folders give the values of `keys`.
    fn judge_by_names(&self, dataset: &Dataset, filter: &Expr, keys: &[&str]) -> Result<Dataset> {
        if keys.is_empty() {
            return Ok(dataset.clone());
        }
        let may_pass = |file: &DataFile| {
            let (folders, mut known) = (self.folders(file), Vec::new());
            for &key in keys {
                known.extend(
                    folders
                        .value(key, self.given_type(key).unwrap_or(&Type::String))?
                        .map(|value| (key, value)),
                );
            }
            if known.is_empty() {
                return Ok(true);
            }
            let rest = filter.given(&Batch::new(known)?);
            let hint = |error| {
                error!(
                    Schema,
                    "{error}; a folder's value is text unless its type is overridden"
                )
            };
            Ok(rest.map_err(hint)?.verdict() != Verdict::Never)
        };
        let mut kept = Vec::new();
        for pieces in dataset
            .pieces()
            .chunk_by(|a, b| split_name(a.file.path()).0 == split_name(b.file.path()).0)
        {
            if may_pass(&pieces[0].file).map_err(|error| pieces[0].file.blame(error))? {
                kept.extend_from_slice(pieces);
            }
        }
        Ok(Dataset::new(kept))
    }

    /// The keys of folders that the files store too, for one run of files after another.
    fn stored_keys(&self, dataset: &Dataset) -> impl Iterator<Item = Vec<String>> {
        let options = Arc::new(self.clone());
        let jobs = ahead::runs(dataset).into_iter().map(move |run| {
            let (options, dataset) = (options.clone(), dataset.clone());
            if dataset.pieces()[run.start].file.stored_keys.get().is_none() {
                ahead::announce(&dataset.pieces()[run.clone()]);
            }
            move || {
                let files = dataset.pieces()[run].iter().map(|piece| &piece.file);
                // A file that cannot be read is as its folders say: if they rule it out, its fault does not matter.
                let keys = files.flat_map(|file| {
                    file.stored_keys
                        .get_or_init(|| options.probe(file).unwrap_or_default())
                });
                keys.cloned().collect()
            }
        });
        Ahead::new(Crew::new(self.threads), jobs)
    }

    /// The keys of a file's folders that its footer or first rows show.
    fn probe(&self, file: &DataFile) -> Result<Vec<String>> {
        let mut keys: Vec<String> = self.folders(file).keys().map(str::to_owned).collect();
        let stored = match file.format() {
            Format::Parquet => file.reader_with(self.parquet())?.schema().clone(),
            Format::JsonLines => {
                let json = lath_json::ReadOptions::new()
                    .threads(1)
                    .max_zstd_window(self.max_zstd_window);
                super::survey::keys_of(
                    &json
                        .select(&keys)
                        .limit(100)
                        .skip_bad_lines(drop)
                        .infer(&file.lines())?,
                )?
            }
        };
        keys.retain(|key| stored.position(key).is_some());
        Ok(keys)
    }
}
