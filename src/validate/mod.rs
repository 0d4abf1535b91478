//! Checks a file, and reports every problem with its place.
//!
//! `footer` and `layout` look at the footer, and `claims` at statistics, indexes and bloom filters. A deep check then
//! walks each chunk's `pages`, and holds its `values` and its `order` against those claims.

mod claims;
mod footer;
mod layout;
mod log;
mod order;
mod pages;
mod report;
mod values;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
pub use report::{Finding, Report, Severity};

use self::claims::Claims;
use self::layout::Misplaced;
use self::log::Log;
use self::values::Scanner;
use crate::{Crew, ErrorKind, Limits, Reader, ReaderBuilder, Result, Source};

/// Checks the structure of the file at `path` without reading a page. A [`Validator`] can also check the data.
///
/// Whatever is wrong with the file is in the report. The call itself fails only if the storage does.
///
/// ```
/// assert!(lath::validate("testdata/trips.parquet")?.is_valid());
///
/// let report = lath::validate("Cargo.toml")?;
/// assert_eq!(report.findings()[0].kind(), lath::ErrorKind::NotParquet);
/// # Ok::<(), lath::Error>(())
/// ```
pub fn validate(path: impl AsRef<Path>) -> Result<Report> {
    Validator::new().open(path)
}

/// The settings of a check. See [`validate`].
///
/// ```
/// let report = lath::Validator::new().deep(true).open("testdata/trips.parquet")?;
/// for finding in report.findings() {
///     eprintln!("{finding}");
/// }
/// assert!(report.is_valid());
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Validator {
    reader: ReaderBuilder,
    deep: bool,
    threads: usize,
}

impl Validator {
    /// A check of the footer, page indexes and bloom filter headers.
    pub fn new() -> Validator {
        Validator::default()
    }

    /// Also decodes every page, in the memory of a scan, and checks checksums, UTF-8, statistics, page indexes, bloom
    /// filters and sort orders against the data. Default: false.
    pub fn deep(self, deep: bool) -> Validator {
        Validator { deep, ..self }
    }

    /// Bounds what the file may make lath allocate. A part that passes a limit is an error in the report.
    pub fn limits(self, limits: Limits) -> Validator {
        Validator { reader: self.reader.limits(limits), ..self }
    }

    /// The most threads that a deep check uses. Default: 0, which is one for each core.
    pub fn threads(self, threads: usize) -> Validator {
        Validator { threads, ..self }
    }

    /// Checks the file at `path`.
    pub fn open(self, path: impl AsRef<Path>) -> Result<Report> {
        self.check_opened(self.reader.open(path))
    }

    /// Checks a file in memory.
    pub fn from_bytes(self, bytes: impl Into<Bytes>) -> Result<Report> {
        self.check_opened(self.reader.from_bytes(bytes))
    }

    /// Checks a file in the caller's own storage.
    pub fn from_source(self, source: impl Source) -> Result<Report> {
        self.check_opened(self.reader.from_source(source))
    }

    fn check_opened(self, opened: Result<Reader>) -> Result<Report> {
        match opened {
            Ok(file) => self.check(&file),
            Err(error) if error.kind() == ErrorKind::Io => Err(error),
            Err(error) => Ok(Finding::from(error).into()),
        }
    }

    /// Checks a file that is already open, with the limits and the choice about checksums that it was opened with.
    pub fn check(self, file: &Reader) -> Result<Report> {
        let mut log = Log::new(file);
        footer::check_file(&mut log);
        let misplaced = Arc::new(layout::check(&mut log));

        let (crew, groups) = (Crew::new(if self.deep { self.threads } else { 1 }), file.metadata().row_groups().len());
        let each = self.threads(crew.threads().div_ceil(groups.max(1)));
        let mut waiting = (0..groups).map(|row_group| {
            let (file, misplaced) = (file.clone(), misplaced.clone());
            crew.spawn(move || each.check_row_group(&file, row_group, &misplaced))
        });
        let mut running: VecDeque<_> = waiting.by_ref().take(crew.threads()).collect();
        while let Some(task) = running.pop_front().filter(|_| !log.has_stopped()) {
            log.append(task.join());
            running.extend(waiting.next());
        }
        log.finish()
    }

    fn check_row_group(self, file: &Reader, row_group: usize, misplaced: &Misplaced) -> Log {
        let (metadata, mut log) = (file.metadata(), Log::new(file));
        if !footer::check_row_group(&mut log, row_group) {
            return log;
        }
        let mut chunks = Vec::new();
        for leaf in 0..metadata.leaves().len() {
            let mut at = log.at(row_group, leaf);
            let claims = Claims::read(&mut at, misplaced);
            if self.deep {
                chunks.push(claims.and_then(|claims| Some((pages::check(&mut at, &claims)?, claims))));
            }
        }
        if self.deep {
            Scanner { log: &mut log, row_group, threads: self.threads }.check(file.schema(), 0, &mut chunks);
            order::check(&mut log, row_group, &|leaf| chunks.get(leaf).is_some_and(Option::is_some));
        }
        log
    }
}
