//! The one error type: what went wrong, and where.

use std::fmt::{self, Display};
use std::io;

/// The result of a lath call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where.
///
/// It is one pointer wide, so a `Result` costs nothing in a hot loop, and it prints like this:
///
/// ```text
/// trips.parquet: row group 3, column "fare", page 7 (byte 81920): dictionary index 912 is past its 640 entries
/// ```
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    place: Place,
    cause: Option<io::Error>,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The storage failed.
    Io,
    /// The input is not a Parquet file.
    NotParquet,
    /// The input starts as Parquet, but its end is missing.
    Truncated,
    /// The file or column is encrypted.
    Encrypted,
    /// The input is damaged.
    Corrupt,
    /// The input needs an encoding or codec that this build lacks.
    Unsupported,
    /// The input passes one of the [`Limits`](crate::Limits).
    Limit,
    /// A column is unknown, or has another type than the one asked for.
    Schema,
    /// A value does not fit its type.
    Value,
    /// An argument or setting makes no sense.
    Usage,
}

/// Where an [`Error`] arose. Every number but the line counts from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file's path or name.
    pub file: Option<String>,
    /// The row group.
    pub row_group: Option<usize>,
    /// The line of a text file, counting from 1.
    pub line: Option<u64>,
    /// The column's dotted path.
    pub column: Option<String>,
    /// The row.
    pub row: Option<u64>,
    /// The data page within its column chunk.
    pub page: Option<usize>,
    /// The offset in the file.
    pub byte: Option<u64>,
}

impl Error {
    /// An error with no place yet. The `in_*` and `at_*` methods add one; none overwrites what is already set.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            kind,
            message: message.into(),
            place: Place::default(),
            cause: None,
        }))
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn formatted(kind: ErrorKind, message: fmt::Arguments<'_>) -> Error {
        Error::new(kind, fmt::format(message))
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it went wrong.
    pub fn place(&self) -> &Place {
        &self.0.place
    }

    /// The place, for a caller that knows better, such as one that turns a batch's row into a file's row.
    pub fn place_mut(&mut self) -> &mut Place {
        &mut self.0.place
    }

    /// The storage's own error, when the kind is [`ErrorKind::Io`].
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.cause.as_ref()
    }

    /// Names the file.
    #[cold]
    pub fn in_file(mut self, file: impl Display) -> Error {
        self.0.place.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Names the row group.
    #[cold]
    pub fn in_row_group(mut self, row_group: usize) -> Error {
        self.0.place.row_group.get_or_insert(row_group);
        self
    }

    /// Names the line of a text file.
    #[cold]
    pub fn at_line(mut self, line: u64) -> Error {
        self.0.place.line.get_or_insert(line);
        self
    }

    /// Names the column.
    #[cold]
    pub fn in_column(mut self, column: impl Display) -> Error {
        self.0
            .place
            .column
            .get_or_insert_with(|| column.to_string());
        self
    }

    /// Names the row.
    #[cold]
    pub fn at_row(mut self, row: u64) -> Error {
        self.0.place.row.get_or_insert(row);
        self
    }

    /// Names the data page.
    #[cold]
    pub fn in_page(mut self, page: usize) -> Error {
        self.0.place.page.get_or_insert(page);
        self
    }

    /// Names the offset in the file.
    #[cold]
    pub fn at_byte(mut self, byte: u64) -> Error {
        self.0.place.byte.get_or_insert(byte);
        self
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        if let Some(file) = &self.file {
            f.write_str(file)?;
            separator = ": ";
        }
        let mut part = |name: &str, value: Option<&dyn fmt::Debug>| match value {
            Some(value) => write!(
                f,
                "{}{name} {value:?}",
                std::mem::replace(&mut separator, ", ")
            ),
            None => Ok(()),
        };
        part("row group", self.row_group.as_ref().map(|index| index as _))?;
        part("line", self.line.as_ref().map(|number| number as _))?;
        part("column", self.column.as_ref().map(|name| name as _))?;
        part("row", self.row.as_ref().map(|index| index as _))?;
        part("page", self.page.as_ref().map(|index| index as _))?;
        match self.byte {
            Some(byte) if separator == ", " => write!(f, " (byte {byte})"),
            Some(byte) => write!(f, "{separator}byte {byte}"),
            None => Ok(()),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.place != Place::default() {
            write!(f, "{}: ", self.0.place)?;
        }
        f.write_str(&self.0.message)
    }
}

/// The same text as `Display`, because this is what `unwrap` and `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.0.kind)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    #[cold]
    fn from(cause: io::Error) -> Error {
        cause.downcast().unwrap_or_else(|cause| {
            let mut error = Error::new(ErrorKind::Io, cause.to_string());
            error.0.cause = Some(cause);
            error
        })
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        io::Error::new(
            error
                .io_error()
                .map_or(io::ErrorKind::InvalidData, io::Error::kind),
            error,
        )
    }
}

/// Makes an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::formatted($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err(error!($($error)+));
        }
    };
}
