//! What a check found.

use std::fmt::{self, Display};

use crate::{Error, ErrorKind, Place};

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// A departure from the format that readers live with, such as a quirk of a known writer.
    Warning,
    /// A reader may fail, or get a wrong answer.
    Error,
}

/// `warning` or `error`.
impl Display for Severity {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["warning", "error"][*self as usize])
    }
}

/// One problem, and where it is. It prints as its severity, its place and its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub(super) severity: Severity,
    kind: ErrorKind,
    message: String,
    place: Place,
}

impl Finding {
    /// How much it matters.
    #[inline]
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Its broad cause, which tells a file that is not Parquet from one that is cut short, encrypted or damaged.
    #[inline]
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What is wrong, without the place.
    #[inline]
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Where it is.
    #[inline]
    pub fn place(&self) -> &Place {
        &self.place
    }
}

/// An error as a finding of that severity.
impl From<Error> for Finding {
    #[inline]
    fn from(error: Error) -> Finding {
        let (message, place) = (error.message().to_owned(), error.place().clone());
        Finding {
            severity: Severity::Error,
            kind: error.kind(),
            message,
            place,
        }
    }
}

impl Display for Finding {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.severity)?;
        if self.place != Place::default() {
            write!(f, "{}: ", self.place)?;
        }
        f.write_str(&self.message)
    }
}

/// The findings of one check. It prints one to a line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Report(pub(super) Vec<Finding>);

impl Report {
    /// Whether there is no error. There may be warnings.
    #[inline]
    pub fn is_valid(&self) -> bool {
        self.errors() == 0
    }

    /// Those about the whole file and its layout, then those of each row group in turn.
    ///
    /// The list holds 32 MiB of each severity, which is some 100,000 findings. If there are more, a last one says so.
    #[inline]
    pub fn findings(&self) -> &[Finding] {
        &self.0
    }

    /// The number of errors.
    #[inline]
    pub fn errors(&self) -> usize {
        self.0
            .iter()
            .filter(|finding| finding.severity == Severity::Error)
            .count()
    }

    /// The number of warnings.
    #[inline]
    pub fn warnings(&self) -> usize {
        self.0.len() - self.errors()
    }
}

impl From<Finding> for Report {
    #[inline]
    fn from(finding: Finding) -> Report {
        Report(vec![finding])
    }
}

impl Display for Report {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|finding| writeln!(f, "{finding}"))
    }
}
