//! Gathers findings, in bounded memory, and gives each its place.

use super::{Finding, Report, Severity};
use crate::{Error, ErrorKind, Leaf, Reader, Result};

/// The memory for the findings of each severity. A small footer can hold a million faults in a column with a long name.
const ROOM: usize = 32 << 20;

pub(super) struct Log {
    pub file: Reader,
    findings: Vec<Finding>,
    used: [usize; 2],
    /// A failure of the storage, which says nothing about the file.
    failure: Option<Error>,
}

impl Log {
    #[inline]
    pub fn new(file: &Reader) -> Log {
        Log {
            file: file.clone(),
            findings: Vec::new(),
            used: [0; 2],
            failure: None,
        }
    }

    #[inline]
    fn has_room(&self, severity: Severity) -> bool {
        self.used[severity as usize] < ROOM
    }

    /// Whether there is no point in going on.
    #[inline]
    pub fn has_stopped(&self) -> bool {
        self.failure.is_some() || !self.has_room(Severity::Error)
    }

    #[inline]
    pub fn add(&mut self, severity: Severity, error: Error) {
        let error = self.file.input().blame(error);
        if error.kind() == ErrorKind::Io {
            self.failure.get_or_insert(error);
        } else {
            let mut finding = Finding::from(error);
            finding.severity = severity;
            self.push(finding);
        }
    }

    #[inline]
    fn push(&mut self, finding: Finding) {
        if self.has_room(finding.severity) {
            let names = [&finding.place().file, &finding.place().column]
                .into_iter()
                .flatten()
                .map(String::len);
            self.used[finding.severity as usize] +=
                size_of::<Finding>() + finding.message().len() + names.sum::<usize>();
            self.findings.push(finding);
        }
    }

    #[inline]
    pub fn append(&mut self, other: Log) {
        other
            .findings
            .into_iter()
            .for_each(|finding| self.push(finding));
        self.failure = self.failure.take().or(other.failure);
    }

    #[inline]
    pub fn at(&mut self, row_group: usize, leaf: usize) -> At<'_> {
        At {
            log: self,
            row_group,
            leaf,
        }
    }

    #[inline]
    pub fn finish(mut self) -> Result<Report> {
        for severity in [Severity::Warning, Severity::Error] {
            if !self.has_room(severity) {
                self.used[severity as usize] = 0;
                self.add(
                    severity,
                    error!(Limit, "there are too many {severity}s to list them all"),
                );
            }
        }
        self.failure.map_or(Ok(Report(self.findings)), Err)
    }
}

/// The log, for one chunk.
pub(super) struct At<'a> {
    pub log: &'a mut Log,
    pub row_group: usize,
    pub leaf: usize,
}

impl At<'_> {
    #[inline]
    pub fn leaf(&self) -> &Leaf {
        &self.log.file.metadata().leaves()[self.leaf]
    }

    #[inline]
    pub fn rows(&self) -> u64 {
        self.log.file.metadata().row_groups()[self.row_group].num_rows
    }

    #[inline]
    pub fn add(&mut self, severity: Severity, error: Error) {
        if self.log.has_room(severity) {
            self.log.add(
                severity,
                self.log
                    .file
                    .metadata()
                    .locate(error, self.row_group, self.leaf),
            );
        }
    }

    /// The value, or else its error goes in the log.
    pub fn ok<T>(&mut self, result: Result<T>) -> Option<T> {
        result
            .map_err(|error| self.add(Severity::Error, error))
            .ok()
    }
}

/// Logs a finding unless the condition holds, which it returns. A function that adds to its place may follow the log.
macro_rules! require {
    (($log:ident, $place:expr), $condition:expr, $severity:expr, $($message:tt)+) => {{
        #[allow(unused_imports, reason = "a severity may be given by name or computed")]
        use $crate::Severity::{Error, Warning};
        let holds = $condition;
        if !holds {
            let (severity, error) = ($severity, ($place)(error!(Corrupt, $($message)+)));
            $log.add(severity, error);
        }
        holds
    }};
    ($log:ident, $($rest:tt)+) => {
        require!(($log, std::convert::identity), $($rest)+)
    };
}
pub(super) use require;
