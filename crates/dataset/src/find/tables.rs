//! Recognises tables with a log. Their folders also hold deleted, replaced and uncommitted rows, and only the log says
//! which files count.

use std::collections::BTreeSet;

use lath::{Error, Result};

use crate::storage::{Store, split_name};

const ICEBERG: &str = "an Iceberg table";
const HUDI: &str = "a Hudi table";

/// The folders that hold a log, and what has one.
const LOG_FOLDERS: [(&str, &str); 3] = [
    ("_delta_log", "a Delta table"),
    (".hoodie", HUDI),
    ("_spark_metadata", "the output of a Spark stream"),
];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoggedTable {
    /// With its slash.
    folder: String,
    /// The name of the log's folder in it.
    log: &'static str,
    kind: &'static str,
}

impl LoggedTable {
    /// The table whose log holds the file or folder at `root` + `path`. Only `path` is looked at, so that a log can
    /// itself be named as an input.
    pub fn shown_by(root: &str, path: &str) -> Option<LoggedTable> {
        let mut start = 0;
        for name in path.split('/') {
            let (above, rest) = path.split_at(start);
            let found = match LOG_FOLDERS.iter().find(|(log, _)| *log == name) {
                Some(&found) => Some(found),
                None if name == ".hoodie_partition_metadata" => Some((".hoodie", HUDI)),
                None => is_iceberg_metadata(rest).then_some(("metadata", ICEBERG)),
            };
            if let Some((log, kind)) = found {
                let folder = format!("{root}{above}");
                return Some(LoggedTable { folder, log, kind });
            }
            start += name.len() + 1;
        }
        None
    }

    /// The table whose log lies directly in `folder`.
    pub fn at(store: &dyn Store, folder: &str) -> Result<Option<LoggedTable>> {
        for (log, _) in LOG_FOLDERS {
            if store.is_folder(&format!("{folder}{log}"))? {
                return Ok(LoggedTable::shown_by(folder, log));
            }
        }
        let metadata = format!("{folder}metadata/");
        if !store.is_folder(&metadata)? {
            return Ok(None);
        }
        let files = store.list(&metadata, false, &|name, is_folder| {
            !is_folder && name.contains(".metadata.json")
        })?;
        Ok(files
            .iter()
            .find_map(|file| LoggedTable::shown_by(folder, &file.path[folder.len()..])))
    }

    /// The table of which `folder` is a partition, or the `data` folder.
    pub fn above(store: &dyn Store, folder: &str) -> Option<LoggedTable> {
        let real = store.canonical(folder);
        // A bucket's canonical name is not a path that its store takes.
        let mut folder = if folder.contains("://") {
            folder
        } else {
            &real
        };
        loop {
            let (parent, name) = split_name(folder.trim_end_matches('/'));
            if parent.is_empty()
                || parent.ends_with("//")
                || !(name.contains('=') || name == "data")
            {
                return None;
            }
            // The user may have no right to look above the input, which is no reason to refuse it.
            let found = LoggedTable::at(store, parent).ok()?;
            if let Some(table) = found.filter(|table| name != "data" || table.kind == ICEBERG) {
                return Some(table);
            }
            folder = parent;
        }
    }

    /// Those of `tables` that hold the file at `path`, the outermost first.
    pub fn holding<'a>(
        tables: &'a BTreeSet<LoggedTable>,
        path: &str,
    ) -> impl Iterator<Item = &'a LoggedTable> {
        path.match_indices('/').flat_map(move |(slash, _)| {
            let folder = &path[..=slash];
            let first = LoggedTable {
                folder: folder.to_owned(),
                log: "",
                kind: "",
            };
            tables
                .range(first..)
                .take_while(move |table| table.folder == folder)
        })
    }

    pub fn is_in_log(&self, path: &str) -> bool {
        let below = path.strip_prefix(&self.folder).unwrap_or_default();
        below
            .split_once('/')
            .is_some_and(|(top, _)| top == self.log)
    }

    pub fn refuse_reading(&self) -> Error {
        error!(
            Unsupported,
            "this is {}, whose files may hold deleted and repeated rows, and lath does not read its log ({}); \
             to read the files as they lie, give --ignore-table-log or the option ignore_table_log",
            self.kind,
            self.log
        )
        .in_file(&self.folder)
    }

    pub fn refuse_writing(&self) -> Error {
        error!(
            Unsupported,
            "this is {}, whose readers would not see parts that its log ({}) does not list",
            self.kind,
            self.log
        )
        .in_file(&self.folder)
    }
}

/// Such as `metadata/v3.metadata.json` or `metadata/00003-<uuid>.gz.metadata.json`.
fn is_iceberg_metadata(path: &str) -> bool {
    path.strip_prefix("metadata/").is_some_and(|name| {
        let version = name.strip_prefix('v').unwrap_or(name);
        version.starts_with(|c: char| c.is_ascii_digit())
            && !name.contains('/')
            && name.trim_end_matches(".gz").ends_with(".metadata.json")
    })
}
