//! The primitive columns that a file stores.

use std::fmt::{self, Display};

use super::Type;

/// One primitive column of a file. Each row group holds one chunk of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaf {
    /// The names from the root down, as the file spells them, with the groups that lists and maps add.
    pub path: Vec<String>,
    /// How the values are stored.
    pub physical: Physical,
    /// What the values mean.
    pub ty: Type,
    /// The leaf's own repetition.
    pub repetition: Repetition,
    /// The number of optional and repeated nodes on the path.
    pub max_definition_level: u8,
    /// The number of repeated nodes on the path.
    pub max_repetition_level: u8,
    /// Whether the file gives an annotation that is unknown or does not fit, so that `ty` is only the physical type.
    pub annotation_ignored: bool,
}

impl Leaf {
    /// The path, joined with dots.
    pub fn name(&self) -> String {
        self.path.join(".")
    }
}

/// One of the format's eight storage types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Physical {
    /// One bit.
    Boolean,
    /// A 32-bit integer.
    Int32,
    /// A 64-bit integer.
    Int64,
    /// Twelve bytes, used for legacy timestamps.
    Int96,
    /// A 32-bit float.
    Float,
    /// A 64-bit float.
    Double,
    /// Bytes of any length.
    ByteArray,
    /// Bytes of this length.
    FixedLenByteArray(usize),
}

impl Physical {
    /// The bytes in one value, where that is fixed and whole.
    pub fn width(self) -> Option<usize> {
        match self {
            Physical::Boolean | Physical::ByteArray => None,
            Physical::Int32 | Physical::Float => Some(4),
            Physical::Int64 | Physical::Double => Some(8),
            Physical::Int96 => Some(12),
            Physical::FixedLenByteArray(len) => Some(len),
        }
    }

    /// The type's number in the format.
    pub(crate) fn code(self) -> i32 {
        match self {
            Physical::Boolean => 0,
            Physical::Int32 => 1,
            Physical::Int64 => 2,
            Physical::Int96 => 3,
            Physical::Float => 4,
            Physical::Double => 5,
            Physical::ByteArray => 6,
            Physical::FixedLenByteArray(_) => 7,
        }
    }

    pub(crate) fn from_code(code: i32, len: usize) -> Option<Physical> {
        use Physical::*;
        [
            Boolean,
            Int32,
            Int64,
            Int96,
            Float,
            Double,
            ByteArray,
            FixedLenByteArray(len),
        ]
        .get(code as usize)
        .copied()
    }

    /// The type of values that carry no annotation.
    pub(crate) fn plain_type(self) -> Type {
        match self {
            Physical::Boolean => Type::Bool,
            Physical::Int32 => Type::Int32,
            Physical::Int64 => Type::Int64,
            Physical::Int96 => Type::Int96,
            Physical::Float => Type::Float32,
            Physical::Double => Type::Float64,
            Physical::ByteArray => Type::Binary,
            Physical::FixedLenByteArray(len) => Type::FixedBinary(len),
        }
    }
}

/// The format's own name, such as `INT64` or `FIXED_LEN_BYTE_ARRAY(16)`.
impl Display for Physical {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Physical::FixedLenByteArray(len) => write!(f, "FIXED_LEN_BYTE_ARRAY({len})"),
            _ => f.write_str(
                [
                    "BOOLEAN",
                    "INT32",
                    "INT64",
                    "INT96",
                    "FLOAT",
                    "DOUBLE",
                    "BYTE_ARRAY",
                ][self.code() as usize],
            ),
        }
    }
}

/// How often a node of the file's schema occurs in its parent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Repetition {
    /// Once.
    #[default]
    Required,
    /// Once or not at all.
    Optional,
    /// Any number of times.
    Repeated,
}
