//! An Arrow type, with the lath type that holds its values and the way in which their layouts differ.

use lath::{Error, Field, KeyValue, Layout, Result, Schema, TimeUnit, Type};

pub(crate) const NULLABLE: i64 = 2;
pub(crate) const EXTENSION: &str = "ARROW:extension:name";
pub(crate) const FIELD_ID: &str = "PARQUET:field_id";
/// Names a Parquet type that Arrow has no name for, so that it survives the way there and back.
pub(crate) const LATH_TYPE: &str = "lath:type";

/// The formats whose values lie in memory just as lath's do.
pub(crate) const PLAIN: [(&str, Type); 17] = [
    ("n", Type::Null),
    ("b", Type::Bool),
    ("c", Type::Int8),
    ("s", Type::Int16),
    ("i", Type::Int32),
    ("l", Type::Int64),
    ("C", Type::UInt8),
    ("S", Type::UInt16),
    ("I", Type::UInt32),
    ("L", Type::UInt64),
    ("e", Type::Float16),
    ("f", Type::Float32),
    ("g", Type::Float64),
    ("tdD", Type::Date),
    (
        "ttm",
        Type::Time {
            unit: TimeUnit::Millis,
            utc: false,
        },
    ),
    (
        "ttu",
        Type::Time {
            unit: TimeUnit::Micros,
            utc: false,
        },
    ),
    (
        "ttn",
        Type::Time {
            unit: TimeUnit::Nanos,
            utc: false,
        },
    ),
];

/// What an `ArrowSchema` says.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Description {
    pub format: String,
    pub name: String,
    pub flags: i64,
    pub metadata: Vec<KeyValue>,
    pub children: Vec<Node>,
    pub dictionary: Option<Box<Node>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub description: Description,
    pub field: Field,
    pub form: Form,
}

/// How Arrow lays out a type. Widths are in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Plain,
    /// Text or bytes behind offsets of this width.
    Offsets(usize),
    Views,
    Decimal(usize),
    /// Integers of this width that count seconds, where lath counts milliseconds.
    Seconds(usize),
    /// A date in milliseconds.
    DateMillis,
    /// Plain integers, whose unit Parquet cannot record.
    Duration,
    /// Months (4 bytes), days and milliseconds (8), or months, days and nanoseconds (16).
    Interval(usize),
    /// A list or map behind offsets of this width.
    List(usize),
    /// A list with offsets and sizes of this width.
    ListView(usize),
    /// A list of this many items.
    FixedList(usize),
    Struct,
    /// Indices of this width.
    Dictionary {
        width: usize,
        signed: bool,
    },
    RunEnds,
}

impl Node {
    pub fn new(description: Description) -> Result<Node> {
        let Description { format, name, .. } = &description;
        ensure!(
            !name.contains('\0'),
            Unsupported,
            "Arrow cannot carry a name that holds a NUL"
        );
        let (ty, form) = description
            .nested()
            .or_else(|| description.flat())
            .ok_or_else(|| {
                error!(
                    Unsupported,
                    "Parquet has no type for the Arrow format {format:?}"
                )
            })?;
        let field = Field {
            name: name.clone(),
            nullable: description.flags & NULLABLE != 0 || ty == Type::Null,
            ty: description.refined(ty),
            id: description
                .entry(FIELD_ID)
                .and_then(|id| id.parse().ok())
                .filter(|&id| id >= 0),
        };
        Ok(Node {
            description,
            field,
            form,
        })
    }

    pub fn children(&self) -> &[Node] {
        &self.description.children
    }

    /// The values of a dictionary.
    pub fn values(&self) -> &Node {
        self.description
            .dictionary
            .as_ref()
            .expect("only a dictionary is asked for its values")
    }

    /// The columns of a root.
    pub fn schema(&self) -> &Schema {
        self.field.ty.fields().expect("a root is a struct")
    }
}

impl Description {
    fn entry(&self, key: &str) -> Option<&str> {
        str::from_utf8(
            self.metadata
                .iter()
                .find(|entry| entry.key == key)?
                .value
                .as_ref()?,
        )
        .ok()
    }

    fn nested(&self) -> Option<(Type, Form)> {
        let renamed = |node: &Node, name: &str| Field {
            name: name.to_owned(),
            ..node.field.clone()
        };
        let list = |item: &Node| Type::List(renamed(item, "element").into());
        Some(
            match (&self.format[..], &self.children[..], &self.dictionary) {
                (format, [], Some(values)) => {
                    let (width, signed) = integer(format)?;
                    (values.field.ty.clone(), Form::Dictionary { width, signed })
                }
                (_, _, Some(_)) => return None,
                ("+s", fields, _) => (
                    Type::Struct(Schema::new(fields.iter().map(|node| node.field.clone()))),
                    Form::Struct,
                ),
                ("+l", [item], _) => (list(item), Form::List(4)),
                ("+L", [item], _) => (list(item), Form::List(8)),
                ("+vl", [item], _) => (list(item), Form::ListView(4)),
                ("+vL", [item], _) => (list(item), Form::ListView(8)),
                ("+m", [entries], _) if entries.form == Form::Struct => {
                    let [key, value] = entries.children() else {
                        return None;
                    };
                    let key = Field {
                        nullable: false,
                        ..renamed(key, "key")
                    };
                    (
                        Type::Map(Schema::new([key, renamed(value, "value")])),
                        Form::List(4),
                    )
                }
                ("+r", [ends, values], _)
                    if ends.form == Form::Plain && integer(&ends.description.format).is_some() =>
                {
                    (values.field.ty.clone(), Form::RunEnds)
                }
                (format, [item], _) => (
                    list(item),
                    Form::FixedList(format.strip_prefix("+w:")?.parse().ok()?),
                ),
                _ => return None,
            },
        )
    }

    fn flat(&self) -> Option<(Type, Form)> {
        let format = Some(&self.format[..])
            .filter(|_| self.children.is_empty() && self.dictionary.is_none())?;
        let timestamp = |unit, zone: &str| Type::Timestamp {
            unit,
            utc: !zone.is_empty(),
        };
        Some(match format.split_once(':').unwrap_or((format, "")) {
            ("u", "") => (Type::String, Form::Offsets(4)),
            ("U", "") => (Type::String, Form::Offsets(8)),
            ("vu", "") => (Type::String, Form::Views),
            ("z", "") => (Type::Binary, Form::Offsets(4)),
            ("Z", "") => (Type::Binary, Form::Offsets(8)),
            ("vz", "") => (Type::Binary, Form::Views),
            ("w", len) => (
                Type::FixedBinary(len.parse().ok().filter(|&len| len > 0)?),
                Form::Plain,
            ),
            ("d", parameters) => decimal(parameters)?,
            ("tdm", "") => (Type::Date, Form::DateMillis),
            ("tts", "") => (
                Type::Time {
                    unit: TimeUnit::Millis,
                    utc: false,
                },
                Form::Seconds(4),
            ),
            ("tss", zone) => (timestamp(TimeUnit::Millis, zone), Form::Seconds(8)),
            ("tsm", zone) => (timestamp(TimeUnit::Millis, zone), Form::Plain),
            ("tsu", zone) => (timestamp(TimeUnit::Micros, zone), Form::Plain),
            ("tsn", zone) => (timestamp(TimeUnit::Nanos, zone), Form::Plain),
            ("tDs" | "tDm" | "tDu" | "tDn", "") => (Type::Int64, Form::Duration),
            ("tiM", "") => (Type::Interval, Form::Interval(4)),
            ("tiD", "") => (Type::Interval, Form::Interval(8)),
            ("tin", "") => (Type::Interval, Form::Interval(16)),
            _ => (
                PLAIN.into_iter().find(|plain| plain.0 == format)?.1,
                Form::Plain,
            ),
        })
    }

    /// The type that the metadata names, if it is stored as `ty` is.
    fn refined(&self, ty: Type) -> Type {
        let named = self
            .entry(LATH_TYPE)
            .or(self.entry(EXTENSION))
            .unwrap_or_default();
        match (named, ty) {
            ("", ty) => ty,
            ("arrow.uuid", Type::FixedBinary(16)) => Type::Uuid,
            ("arrow.json", Type::String) => Type::Json,
            ("variant" | "arrow.parquet.variant", Type::Struct(fields)) => Type::Variant(fields),
            ("file", Type::Struct(fields)) => Type::File(fields),
            (named, ty) => match (named.parse(), &ty) {
                (Ok(named @ Type::Time { unit, .. }), Type::Time { unit: stored, .. })
                    if unit == *stored =>
                {
                    named
                }
                (Ok(named), Type::String | Type::Binary) if is_like(&named, &ty) => named,
                _ => ty,
            },
        }
    }
}

fn is_like(named: &Type, stored: &Type) -> bool {
    named.layout() == Layout::Views && named.is_text() == stored.is_text()
}

/// The width of an integer format, and whether it is signed.
pub(crate) fn integer(format: &str) -> Option<(usize, bool)> {
    let position = ["c", "s", "i", "l", "C", "S", "I", "L"]
        .iter()
        .position(|known| *known == format)?;
    Some((1 << (position % 4), position < 4))
}

fn decimal(parameters: &str) -> Option<(Type, Form)> {
    let numbers: Vec<u16> = parameters
        .split(',')
        .map(|number| number.parse().ok())
        .collect::<Option<_>>()?;
    let (precision, scale, width) = match numbers[..] {
        [precision @ 1..=9, scale, 32] => (precision, scale, 4),
        [precision @ 1..=18, scale, 64] => (precision, scale, 8),
        [precision @ 1..=38, scale] | [precision @ 1..=38, scale, 128] => (precision, scale, 16),
        [precision @ 1..=76, scale, 256] => (precision, scale, 32),
        _ => return None,
    };
    (scale <= precision).then_some((Type::Decimal { precision, scale }, Form::Decimal(width)))
}

/// Puts `name` before the path of the column that `error` names.
pub(crate) fn below(mut error: Error, name: &str) -> Error {
    let column = &mut error.place_mut().column;
    if !name.is_empty() {
        *column = Some(
            column
                .as_ref()
                .map_or_else(|| name.to_owned(), |inner| format!("{name}.{inner}")),
        );
    }
    error
}

/// Changes the row that `error` names, if it names one.
pub(crate) fn moved(mut error: Error, to: impl FnOnce(u64) -> u64) -> Error {
    let row = &mut error.place_mut().row;
    *row = row.map(to);
    error
}

/// Turns the item that `error` names into the row of the list with these offsets.
pub(crate) fn in_list(error: Error, offsets: &[i64]) -> Error {
    moved(error, |item| {
        offsets
            .partition_point(|&start| start as u64 <= item)
            .saturating_sub(1) as u64
    })
}
