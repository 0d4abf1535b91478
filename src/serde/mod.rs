//! Rust types as rows, through serde: batches on one side, `Serialize` and `Deserialize` on the other.

mod cell;
mod compound;
mod derive;
mod probe;
mod read;
mod record;
mod select;
mod slot;
mod values;
mod write;

use std::fmt::Display;

pub use read::Structs;
use serde_core::{de, ser};
pub(crate) use write::Pending;
#[cfg(feature = "write")]
pub use write::write_structs;

use crate::{Error, ErrorKind, Type};

/// The one field of the struct that stores the inner half of an `Option<Option<T>>`, since a column has only one null.
const SOME: &str = "__some";

/// Whether `ty` is the struct that holds [`SOME`].
fn wraps_option(ty: &Type) -> bool {
    matches!(ty, Type::Struct(schema) if matches!(schema.fields(), [only] if only.name == SOME))
}

/// Puts `name` in front of the error's column, so that the path grows as the error leaves each struct.
#[cold]
fn within(mut error: Error, name: &str) -> Error {
    let column = &mut error.place_mut().column;
    *column = Some(
        column
            .take()
            .map_or_else(|| name.to_owned(), |inner| format!("{name}.{inner}")),
    );
    error
}

/// Serde's messages quote values from the file as they are, so control characters are escaped here.
#[cold]
fn foreign(kind: ErrorKind, message: &dyn Display) -> Error {
    let escape = |c: char| {
        if c.is_control() {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    Error::new(
        kind,
        message.to_string().chars().map(escape).collect::<String>(),
    )
}

impl ser::Error for Error {
    fn custom<T: Display>(message: T) -> Error {
        foreign(ErrorKind::Value, &message)
    }
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Error {
        foreign(ErrorKind::Value, &message)
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Error {
        foreign(
            ErrorKind::Schema,
            &format_args!("{found} cannot be read as {expected}"),
        )
    }

    fn missing_field(field: &'static str) -> Error {
        error!(
            Schema,
            "there is no such column, and the field has no default"
        )
        .in_column(field)
    }

    fn duplicate_field(field: &'static str) -> Error {
        error!(
            Schema,
            "more than one column has the name of this field or one of its aliases"
        )
        .in_column(field)
    }
}
