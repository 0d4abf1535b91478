//! Turns files, folders and globs into a list of data files.

mod contents;
mod pattern;
mod tables;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::{io, thread};

pub(crate) use contents::{is_parquet, is_plainly_not_data};
use lath::Result;
pub(crate) use pattern::is_hidden;
use pattern::{Match, Pattern, has_wildcard};
use serde::{Deserialize, Serialize};
pub(crate) use tables::LoggedTable;

use crate::manifest::{MANIFEST, Manifest, Owned};
use crate::storage::{Object, Store, as_folder, not_found, split_name};
use crate::{DataFile, Dataset, Format, Location, Piece, Span};

const REQUESTS_AT_ONCE: usize = 32;

/// Which files belong to a [`Dataset`].
///
/// A file that is named is always taken. A folder is read whole or refused: it gives the files with a known suffix and
/// those that start as Parquet does, and a file that may hold other data is an error. Documents, checksums and the like
/// are passed over, as are names that start with `_` or `.`, except for `key=value` folders. Inputs keep their order,
/// the files of each are sorted by path, and a file that turns up twice is taken once.
///
/// ```
/// use lath_dataset::{FindOptions, Format};
///
/// let dataset = FindOptions::new().format(Format::Parquet).open(["../../testdata/tri*"])?;
/// assert_eq!(dataset.pieces()[0].file.path(), "../../testdata/trips.parquet");
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FindOptions {
    format: Option<Format>,
    /// In lower case, each with its dot or empty.
    extensions: Option<Vec<String>>,
    shallow: bool,
    allow_empty: bool,
    ignore_table_log: bool,
}

impl FindOptions {
    /// Files of both formats, at any depth.
    pub fn new() -> FindOptions {
        FindOptions::default()
    }

    /// Looks only for files of this format, and takes every file that is named to be of it.
    pub fn format(self, format: Format) -> FindOptions {
        FindOptions {
            format: Some(format),
            ..self
        }
    }

    /// Looks for these suffixes, such as `txt` or `.jsonl.gz`, in any case. The empty one matches every name.
    pub fn extensions(self, extensions: impl IntoIterator<Item = impl AsRef<str>>) -> FindOptions {
        let dotted = |text: &str| match text.trim_start_matches('.') {
            "" => String::new(),
            bare => format!(".{}", bare.to_lowercase()),
        };
        FindOptions {
            extensions: Some(
                extensions
                    .into_iter()
                    .map(|text| dotted(text.as_ref()))
                    .collect(),
            ),
            ..self
        }
    }

    /// Whether folders inside a folder are searched. Default: true.
    pub fn recursive(self, recursive: bool) -> FindOptions {
        FindOptions {
            shallow: !recursive,
            ..self
        }
    }

    /// Whether a folder or glob may give no file. Default: false. A path that does not exist is an error either way.
    pub fn allow_empty(self, allow_empty: bool) -> FindOptions {
        FindOptions {
            allow_empty,
            ..self
        }
    }

    /// Reads the files of a Delta, Iceberg or Hudi table, or of a Spark stream's output, as they lie. Default: false,
    /// which refuses such a folder, because its files also hold the rows that its log has deleted or replaced.
    pub fn ignore_table_log(self, ignore_table_log: bool) -> FindOptions {
        FindOptions {
            ignore_table_log,
            ..self
        }
    }

    /// Finds the data in these files, folders and globs.
    pub fn open(&self, inputs: impl IntoIterator<Item = impl Into<Location>>) -> Result<Dataset> {
        self.open_all(inputs.into_iter().map(Into::into).collect())
    }

    fn open_all(&self, inputs: Vec<Location>) -> Result<Dataset> {
        if inputs.is_empty() && !self.allow_empty {
            return Err(error!(Usage, "no input is given"));
        }
        let (mut pieces, mut seen) = (Vec::new(), (inputs.len() > 1).then(Seen::default));
        let inputs: Vec<_> = inputs.into_iter().map(Arc::new).collect();
        let searched = side_by_side(
            &inputs,
            |location| location.is_url(),
            |location| {
                let (path, shown) = location.whole_path()?;
                self.search(location, &path, shown)
                    .map_err(|error| error.in_file(location))
            },
        );
        for (input, (location, found)) in inputs.iter().zip(searched).enumerate() {
            let Found {
                files,
                shown,
                search,
            } = found?;
            for (object, format) in files {
                if seen
                    .as_mut()
                    .map_or(Ok(true), |seen| seen.add(location, &object))?
                {
                    let file = DataFile::new(object, shown, format, input, location.clone())?;
                    let file = DataFile {
                        search: search.clone(),
                        ..file
                    };
                    pieces.push(Piece {
                        size: file.size(),
                        file,
                        span: Span::Whole,
                        rank: pieces.len() as u64,
                    });
                }
            }
        }
        Ok(Dataset::new(pieces))
    }

    fn search(&self, location: &Location, path: &str, shown: usize) -> Result<Found> {
        let store = &**location.store()?;
        if let Some(object) = store.stat(path)? {
            return Ok(Found {
                files: vec![(object, self.format)],
                shown,
                search: None,
            });
        }
        if location.is_http() {
            return Err(not_found("there is no such file"));
        }
        let (root, glob) = split_glob(store, path, shown)?;
        let pattern = Pattern::new(glob, !self.shallow)?;
        let (candidates, is_output) = if glob.is_empty() || store.is_folder(&root)? {
            self.list(store, &root, &pattern)?
        } else {
            (Vec::new(), false)
        };
        let found = self.choose(location, candidates, |object| {
            self.verdict(&pattern, &object.path[root.len()..]) == Verdict::LookInside
        })?;
        if found.is_empty() && !self.allow_empty && !is_output {
            let kind = match (&self.extensions, self.format) {
                (Some(extensions), _) => format!("file that ends in {}", extensions.join(" or ")),
                (None, Some(Format::Parquet)) => "Parquet file".to_owned(),
                (None, Some(Format::JsonLines)) => "JSON Lines file".to_owned(),
                (None, None) => "Parquet or JSON Lines file".to_owned(),
            };
            return Err(not_found(&format!("no {kind} is found there")));
        }
        self.check_unambiguous(&found)?;
        let FindOptions {
            format,
            extensions,
            shallow,
            ..
        } = self.clone();
        let search = Search {
            root,
            glob: glob.to_owned(),
            format,
            extensions,
            shallow,
        };
        Ok(Found {
            files: found,
            shown,
            search: Some(Arc::new(search)),
        })
    }

    /// The files below `root` that may be data, in order, and whether the root is a folder that was written with no rows.
    fn list(
        &self,
        store: &(dyn Store + 'static),
        root: &str,
        pattern: &Pattern,
    ) -> Result<(Vec<Object>, bool)> {
        let is_data = |path: &str| self.verdict(pattern, path) != Verdict::PassOver;
        let tables = RefCell::new(BTreeSet::new());
        let wanted = |path: &str, is_folder: bool| {
            tables
                .borrow_mut()
                .extend(LoggedTable::shown_by(root, path));
            match split_name(path) {
                _ if is_folder => pattern.enters(path),
                (folder, MANIFEST) => pattern.enters(folder),
                _ => is_data(path),
            }
        };
        let mut listed = store.list(root, pattern.descends(), &wanted)?;
        self.check_tables(store, root, pattern, tables.into_inner(), &mut listed)?;
        listed.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let (manifests, mut found): (Vec<_>, Vec<_>) = listed
            .into_iter()
            .partition(|object| split_name(&object.path).1 == MANIFEST);
        let (mut strays, mut is_output) = (HashSet::new(), false);
        for folder in manifests.iter().map(|object| split_name(&object.path).0) {
            let Some(manifest) = Manifest::load(store, folder)? else {
                continue;
            };
            let below = &found[found.partition_point(|object| *object.path < *folder)..];
            let below = &below[..below.partition_point(|object| object.path.starts_with(folder))];
            let is_wanted = |name: &str| is_data(&format!("{}{name}", &folder[root.len()..]));
            strays.extend(strays_among(below, folder, &manifest, &is_wanted)?);
            is_output |=
                folder == root && manifest.fingerprint.is_some() && manifest.parts.is_empty();
        }
        found.retain(|object| !strays.contains(&object.path));
        Ok((found, is_output))
    }

    /// Refuses `files` that belong to a table with a log, unless that is to be ignored. `tables` are those that the
    /// listing has shown.
    fn check_tables(
        &self,
        store: &dyn Store,
        root: &str,
        pattern: &Pattern,
        mut tables: BTreeSet<LoggedTable>,
        files: &mut Vec<Object>,
    ) -> Result<()> {
        if self.ignore_table_log {
            files.retain(|file| {
                !LoggedTable::holding(&tables, &file.path).any(|table| table.is_in_log(&file.path))
            });
            return Ok(());
        }
        if files.is_empty() {
            return Ok(());
        }
        if !pattern.descends() {
            tables.extend(LoggedTable::at(store, root)?);
        }
        let holding = |file: &Object| LoggedTable::holding(&tables, &file.path).next();
        let held = if tables.is_empty() {
            None
        } else {
            files.iter().filter_map(holding).min()
        };
        match held {
            Some(table) => Err(table.refuse_reading()),
            None => {
                LoggedTable::above(store, root).map_or(Ok(()), |table| Err(table.refuse_reading()))
            }
        }
    }

    /// What the name of a file says about it. `path` starts below the root.
    fn verdict(&self, pattern: &Pattern, path: &str) -> Verdict {
        let (Some(why), (_, name)) = (pattern.matches(path), split_name(path)) else {
            return Verdict::PassOver;
        };
        let is_taken = match (&self.extensions, Format::from_name(name)) {
            (Some(extensions), _) => extensions
                .iter()
                .any(|extension| name.to_lowercase().ends_with(extension)),
            _ if why == Match::Named => true,
            (None, Some(format)) => self.format.is_none_or(|only| only == format),
            (None, None) if is_plainly_not_data(name) => false,
            (None, None) => return Verdict::LookInside,
        };
        if is_taken {
            Verdict::Take
        } else {
            Verdict::PassOver
        }
    }

    /// The `candidates` that are data, with the format of each if that is known. Those in doubt are opened.
    fn choose(
        &self,
        location: &Location,
        candidates: Vec<Object>,
        is_in_doubt: impl Fn(&Object) -> bool,
    ) -> Result<Vec<(Object, Option<Format>)>> {
        let store = location.store()?;
        let (doubtful, plain): (Vec<_>, Vec<_>) = candidates.into_iter().partition(is_in_doubt);
        let formats = side_by_side(
            &doubtful,
            |_| location.is_url(),
            |object| contents::format_of(store, object, self.format),
        );
        let mut chosen: Vec<_> = plain
            .into_iter()
            .map(|object| (object, self.format))
            .collect();
        for (object, format) in doubtful.iter().zip(formats) {
            if let Some(format) = format.map_err(|error| error.in_file(&object.path))? {
                chosen.push((object.clone(), Some(format)));
            }
        }
        chosen.sort_by(|(a, _), (b, _)| a.path.cmp(&b.path));
        Ok(chosen)
    }

    /// A `.json` file beside Parquet files is as likely to describe them as to be more of the same.
    fn check_unambiguous(&self, found: &[(Object, Option<Format>)]) -> Result<()> {
        let is_json = |path: &&String| {
            path.rsplit('.')
                .next()
                .is_some_and(|end| end.eq_ignore_ascii_case("json"))
        };
        let has_parquet = found.iter().any(|(object, format)| {
            format.or_else(|| Format::from_name(&object.path)) == Some(Format::Parquet)
        });
        match found.iter().map(|(object, _)| &object.path).find(is_json) {
            Some(json) if self.extensions.is_none() && self.format.is_none() && has_parquet => {
                Err(error!(
                    Usage,
                    "beside its Parquet files it has {:?}, which may or may not be data; give a format or extensions",
                    split_name(json).1
                ))
            }
            _ => Ok(()),
        }
    }
}

#[derive(PartialEq, Eq)]
enum Verdict {
    Take,
    PassOver,
    LookInside,
}

/// What `work` makes of each item, in order. Items that wait for a server get a thread each, some at a time.
fn side_by_side<T: Sync, R: Send>(
    items: &[T],
    waits: impl Fn(&T) -> bool,
    work: impl Fn(&T) -> R + Sync,
) -> impl Iterator<Item = R> {
    items.chunks(REQUESTS_AT_ONCE).flat_map(move |some| {
        let work = &work;
        thread::scope(|scope| {
            let spawn = |item| {
                let builder = (some.len() > 1 && waits(item)).then(thread::Builder::new)?;
                builder.spawn_scoped(scope, move || work(item)).ok()
            };
            let threads: Vec<_> = some.iter().map(spawn).collect();
            let finish = |(thread, item): (Option<thread::ScopedJoinHandle<R>>, &T)| match thread {
                Some(thread) => thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                None => work(item),
            };
            threads
                .into_iter()
                .zip(some)
                .map(finish)
                .collect::<Vec<_>>()
        })
    })
}

/// The files of one input.
struct Found {
    /// Each with its format, if that has been given or seen.
    files: Vec<(Object, Option<Format>)>,
    /// Where the input's own part of their paths starts.
    shown: usize,
    search: Option<Arc<Search>>,
}

/// How a folder or glob was searched.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Search {
    root: String,
    glob: String,
    format: Option<Format>,
    extensions: Option<Vec<String>>,
    shallow: bool,
}

impl Search {
    /// Whether a file at this [canonical](Store::canonical) path would be among its results.
    pub fn would_find(&self, store: &dyn Store, path: &str) -> Result<bool> {
        let Some(below) = path.strip_prefix(&as_folder(&store.canonical(&self.root))) else {
            return Ok(false);
        };
        let options = FindOptions {
            format: self.format,
            extensions: self.extensions.clone(),
            ..FindOptions::new()
        };
        let pattern = Pattern::new(&self.glob, !self.shallow)?;
        Ok(options.verdict(&pattern, below) != Verdict::PassOver)
    }
}

/// The longest folder that `path` names literally, and the glob that follows it.
fn split_glob<'a>(store: &dyn Store, path: &'a str, shown: usize) -> Result<(String, &'a str)> {
    if store.is_folder(path)? {
        return Ok((as_folder(path), ""));
    }
    let mut start = shown;
    for part in path[shown..].split_inclusive('/') {
        if has_wildcard(part) && !store.is_folder(&path[..start + part.len()])? {
            return Ok((path[..start].to_owned(), &path[start..]));
        }
        start += part.len();
    }
    Err(not_found("there is no such file or folder"))
}

/// The paths of those `files`, which lie below `folder`, that its manifest says are not data.
fn strays_among(
    files: &[Object],
    folder: &str,
    manifest: &Manifest,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<Vec<String>> {
    let names: HashSet<&str> = files
        .iter()
        .map(|object| &object.path[folder.len()..])
        .collect();
    if let Some(part) = manifest
        .parts
        .iter()
        .find(|part| is_wanted(&part.name) && !names.contains(&*part.name))
    {
        let message = format!("this part is missing; to read what is left, delete {MANIFEST}");
        return Err(not_found(&message).in_file(format!("{folder}{}", part.name)));
    }
    manifest
        .check_complete(is_wanted)
        .map_err(|error| error.in_file(folder))?;
    let owned = manifest.owned();
    let strays: Vec<String> = names
        .iter()
        .filter(|name| owned.is_stray(name))
        .map(|name| format!("{folder}{name}"))
        .collect();
    let replaces = manifest
        .unfinished
        .as_ref()
        .is_some_and(|write| write.replaces);
    let has_no_data = manifest.fingerprint.is_none() && (replaces || strays.len() == files.len());
    if has_no_data && manifest.unfinished_parts().any(is_wanted) {
        return Err(error!(
            Truncated,
            "the write to this folder has not finished; resume or overwrite it"
        )
        .in_file(folder));
    }
    Ok(strays)
}

/// The files that have been taken from several inputs, by a name that does not depend on how those were spelled.
#[derive(Default)]
struct Seen {
    files: HashSet<String>,
    folders: HashMap<String, String>,
    owned: HashMap<String, Owned>,
}

impl Seen {
    /// Returns whether the file is new. Two links to one file count as two: caches store equal shards that way.
    fn add(&mut self, location: &Location, object: &Object) -> Result<bool> {
        if location.is_http() {
            return Ok(self.files.insert(location.given.clone()));
        }
        let (store, (folder, name)) = (&**location.store()?, split_name(&object.path));
        // A shell expands `out/*` to every part, whatever the manifest says of it.
        if name.starts_with("part-") && !self.owned.contains_key(folder) {
            let manifest = match Manifest::load(store, folder) {
                // A bucket that may be read but not listed says this of every key that it lacks.
                Err(error)
                    if error
                        .io_error()
                        .is_some_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied) =>
                {
                    None
                }
                manifest => manifest?,
            };
            self.owned
                .insert(folder.to_owned(), manifest.unwrap_or_default().owned());
        }
        if self
            .owned
            .get(folder)
            .is_some_and(|owned| owned.is_stray(name))
        {
            let message = "it is left from a write that was replaced or has not finished; name its folder instead";
            return Err(error!(Usage, "{message}").in_file(&object.path));
        }
        let folder = self
            .folders
            .entry(folder.to_owned())
            .or_insert_with(|| as_folder(&store.canonical(folder)));
        // Options may lead one URL to different servers.
        Ok(self.files.insert(format!(
            "{folder}{name}{:?}",
            location.is_url().then_some(&location.options)
        )))
    }
}
