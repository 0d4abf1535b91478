//! The logical types that a column can have.

use std::fmt::{self, Display};
use std::sync::Arc;

use super::{Field, Schema};

/// The type of a column's values. It follows from the file's schema alone, never from the values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// Every value is null.
    Null,
    /// `bool`.
    Bool,
    /// `i8`.
    Int8,
    /// `i16`.
    Int16,
    /// `i32`.
    Int32,
    /// `i64`.
    Int64,
    /// `u8`.
    UInt8,
    /// `u16`.
    UInt16,
    /// `u32`.
    UInt32,
    /// `u64`.
    UInt64,
    /// A half-precision float, stored as its 16 bits.
    Float16,
    /// `f32`.
    Float32,
    /// `f64`.
    Float64,
    /// An integer with a decimal point. Stored as `i32` up to 9 digits, `i64` up to 18, `i128` up to 38, and above that
    /// as little-endian two's complement in a multiple of 32 bytes.
    Decimal {
        /// The number of digits in all.
        precision: u16,
        /// The number of digits after the point.
        scale: u16,
    },
    /// Days since 1970-01-01, stored as `i32`.
    Date,
    /// Time since midnight, stored as `i32` for milliseconds and otherwise as `i64`.
    Time {
        /// The length of a tick.
        unit: TimeUnit,
        /// Whether the time is in UTC, not on an unnamed local clock.
        utc: bool,
    },
    /// Time since 1970-01-01, stored as `i64`.
    Timestamp {
        /// The length of a tick.
        unit: TimeUnit,
        /// Whether the time is in UTC, not on an unnamed local clock.
        utc: bool,
    },
    /// The legacy timestamp of Impala, Hive and Spark: see [`Int96`](crate::Int96). Stored as in the file, in 12 bytes.
    Int96,
    /// Months, days and milliseconds, stored as three `u32`.
    Interval,
    /// A UUID, stored as 16 bytes.
    Uuid,
    /// UTF-8 text.
    String,
    /// UTF-8 text that names a member of an enumeration.
    Enum,
    /// UTF-8 text that holds JSON.
    Json,
    /// Bytes of any length.
    Binary,
    /// Bytes that hold BSON.
    Bson,
    /// Bytes of this length.
    FixedBinary(usize),
    /// A planar shape, as WKB bytes.
    Geometry {
        /// The coordinate reference system; `None` means `OGC:CRS84`.
        crs: Option<Arc<str>>,
    },
    /// A shape on the globe, as WKB bytes.
    Geography {
        /// The coordinate reference system; `None` means `OGC:CRS84`.
        crs: Option<Arc<str>>,
        /// How edges run between points.
        edges: Edges,
    },
    /// A list of this field, which is called `element`.
    List(Arc<Field>),
    /// A list of entries with these two fields, called `key` and `value`.
    Map(Schema),
    /// Named fields.
    Struct(Schema),
    /// A Variant, as the struct that stores it.
    Variant(Schema),
    /// A reference to a file, as the struct that stores it.
    File(Schema),
}

/// The length of one tick of a time or timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TimeUnit {
    /// Milliseconds.
    Millis,
    /// Microseconds.
    Micros,
    /// Nanoseconds.
    Nanos,
}

impl TimeUnit {
    /// The nanoseconds in one tick.
    pub fn nanos(self) -> i64 {
        match self {
            TimeUnit::Millis => 1_000_000,
            TimeUnit::Micros => 1_000,
            TimeUnit::Nanos => 1,
        }
    }
}

/// How the edges of a [`Type::Geography`] run between points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edges {
    /// Great circles.
    Spherical,
    /// Vincenty's formulae.
    Vincenty,
    /// Thomas's formulae.
    Thomas,
    /// Andoyer's method.
    Andoyer,
    /// Karney's method.
    Karney,
}

impl Edges {
    /// In the order of their numbers in the format.
    pub(crate) const ALL: [Edges; 5] = [
        Edges::Spherical,
        Edges::Vincenty,
        Edges::Thomas,
        Edges::Andoyer,
        Edges::Karney,
    ];
}

/// How a type's values lie in memory: which variant of [`Data`](crate::Data) holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// No memory at all.
    Null,
    /// One bit a row.
    Bits,
    /// This many bytes a row.
    Fixed(usize),
    /// A 16-byte view a row.
    Views,
    /// Offsets into a column of items.
    List,
    /// One column a field.
    Struct,
}

impl Type {
    /// A list of `element`s, which may be null or not.
    pub fn list(element: Type, nullable: bool) -> Type {
        Type::List(Arc::new(Field::new("element", element, nullable)))
    }

    /// A map from keys, never null, to values, which may be null or not.
    pub fn map(key: Type, value: Type, nullable: bool) -> Type {
        Type::Map(Schema::new([
            Field::required("key", key),
            Field::new("value", value, nullable),
        ]))
    }

    /// How the values lie in memory.
    #[inline]
    pub fn layout(&self) -> Layout {
        use Type::*;
        match self {
            Null => Layout::Null,
            Bool => Layout::Bits,
            Int8 | UInt8 => Layout::Fixed(1),
            Int16 | UInt16 | Float16 => Layout::Fixed(2),
            Int32
            | UInt32
            | Float32
            | Date
            | Time {
                unit: TimeUnit::Millis,
                ..
            } => Layout::Fixed(4),
            Int64 | UInt64 | Float64 | Time { .. } | Timestamp { .. } => Layout::Fixed(8),
            Int96 | Interval => Layout::Fixed(12),
            Uuid => Layout::Fixed(16),
            Decimal {
                precision: ..=9, ..
            } => Layout::Fixed(4),
            Decimal {
                precision: ..=18, ..
            } => Layout::Fixed(8),
            Decimal {
                precision: ..=38, ..
            } => Layout::Fixed(16),
            Decimal { precision, .. } => {
                Layout::Fixed(crate::value::decimal::wide_width(*precision))
            }
            FixedBinary(len) => Layout::Fixed(*len),
            String | Enum | Json | Binary | Bson | Geometry { .. } | Geography { .. } => {
                Layout::Views
            }
            List(_) | Map(_) => Layout::List,
            Struct(_) | Variant(_) | File(_) => Layout::Struct,
        }
    }

    /// Whether the values are UTF-8 text.
    #[inline]
    pub fn is_text(&self) -> bool {
        matches!(self, Type::String | Type::Enum | Type::Json)
    }

    /// The fields inside: a list's element, a map's key and value, or a struct's fields. Other types have none.
    #[inline]
    pub fn children(&self) -> &[Field] {
        match self {
            Type::List(element) => std::slice::from_ref(element),
            _ => self.fields().map_or(&[], Schema::fields),
        }
    }

    /// The fields of a struct, or of a map's entries.
    #[inline]
    pub fn fields(&self) -> Option<&Schema> {
        match self {
            Type::Map(fields)
            | Type::Struct(fields)
            | Type::Variant(fields)
            | Type::File(fields) => Some(fields),
            _ => None,
        }
    }

    /// The type of a list's elements, or the struct type of a map's entries.
    pub fn item(&self) -> Option<Type> {
        match self {
            Type::List(element) => Some(element.ty.clone()),
            Type::Map(entry) => Some(Type::Struct(entry.clone())),
            _ => None,
        }
    }

    /// The same kind of type with other [`children`](Type::children). A type that has none stays as it is.
    pub fn with_children(&self, mut children: Vec<Field>) -> Type {
        match self {
            Type::List(element) => {
                Type::List(children.pop().map_or_else(|| element.clone(), Arc::new))
            }
            Type::Map(_) => Type::Map(Schema::new(children)),
            Type::Struct(_) => Type::Struct(Schema::new(children)),
            Type::Variant(_) => Type::Variant(Schema::new(children)),
            Type::File(_) => Type::File(Schema::new(children)),
            other => other.clone(),
        }
    }

    /// Whether both types are the same but for their fields' nullability, ids and meanings.
    pub(crate) fn is_stored_like(&self, other: &Type) -> bool {
        let (ours, theirs) = (self.children(), other.children());
        if ours.is_empty() {
            return self == other;
        }
        let has_names = self.layout() == Layout::Struct;
        let is_alike = |(a, b): (&Field, &Field)| {
            (a.name == b.name || !has_names) && a.ty.is_stored_like(&b.ty)
        };
        self.name() == other.name()
            && ours.len() == theirs.len()
            && ours.iter().zip(theirs).all(is_alike)
    }

    /// Whether both types are the same but for their fields' meanings.
    pub(crate) fn differs_only_in_meaning(&self, other: &Type) -> bool {
        let bare = |ty: &Type| Field::required("", ty.clone()).without_meaning();
        self != other && bare(self) == bare(other)
    }

    /// Whether the values can be the entries of a dictionary.
    pub fn can_be_dictionary(&self) -> bool {
        matches!(
            self.layout(),
            Layout::Bits | Layout::Fixed(_) | Layout::Views
        )
    }

    /// The number of primitive columns that store this type.
    pub(crate) fn leaf_count(&self) -> usize {
        match self.layout() {
            Layout::List | Layout::Struct => self
                .children()
                .iter()
                .map(|child| child.ty.leaf_count())
                .sum(),
            _ => 1,
        }
    }

    /// The name without parameters or children, such as `timestamp` or `list`.
    pub fn name(&self) -> &'static str {
        use Type::*;
        match self {
            Null => "null",
            Bool => "bool",
            Int8 => "int8",
            Int16 => "int16",
            Int32 => "int32",
            Int64 => "int64",
            UInt8 => "uint8",
            UInt16 => "uint16",
            UInt32 => "uint32",
            UInt64 => "uint64",
            Float16 => "float16",
            Float32 => "float32",
            Float64 => "float64",
            Decimal { .. } => "decimal",
            Date => "date",
            Time { .. } => "time",
            Timestamp { .. } => "timestamp",
            Int96 => "int96",
            Interval => "interval",
            Uuid => "uuid",
            String => "string",
            Enum => "enum",
            Json => "json",
            Binary | FixedBinary(_) => "binary",
            Bson => "bson",
            Geometry { .. } => "geometry",
            Geography { .. } => "geography",
            List(_) => "list",
            Map(_) => "map",
            Struct(_) => "struct",
            Variant(_) => "variant",
            File(_) => "file",
        }
    }
}

impl Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["ms", "us", "ns"][*self as usize])
    }
}

/// One line, such as `list<decimal(9, 2) not null>` or `timestamp(us, utc)`.
impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match self {
            Type::Decimal { precision, scale } => write!(f, "({precision}, {scale})"),
            Type::Time { unit, utc } | Type::Timestamp { unit, utc } => {
                write!(f, "({unit}{})", if *utc { ", utc" } else { "" })
            }
            Type::FixedBinary(len) => write!(f, "({len})"),
            Type::Geometry { crs: Some(crs) } => write!(f, "({crs:?})"),
            Type::Geography { crs, edges } => {
                write!(f, "({}", format!("{edges:?}").to_ascii_lowercase())?;
                crs.iter().try_for_each(|crs| write!(f, ", {crs:?}"))?;
                f.write_str(")")
            }
            _ if matches!(self.layout(), Layout::List | Layout::Struct) => {
                f.write_str("<")?;
                for (index, child) in self.children().iter().enumerate() {
                    f.write_str(if index > 0 { ", " } else { "" })?;
                    if self.layout() == Layout::Struct {
                        write!(f, "{}: ", super::path::Quoted(&child.name))?;
                    }
                    write!(
                        f,
                        "{}{}",
                        child.ty,
                        if child.nullable { "" } else { " not null" }
                    )?;
                }
                f.write_str(">")
            }
            _ => Ok(()),
        }
    }
}
