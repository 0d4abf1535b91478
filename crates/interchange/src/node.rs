//! An Arrow type, with the lath type that holds its values and the way in which their layouts differ.

use std::sync::{Arc, Mutex};

use lath::{
    ArrowType, Column, DictionaryType, DurationUnit, Edges, Error, Field, KeyValue, Layout,
    Meaning, Result, Schema, TimeUnit, Type,
};

use crate::abi::{Array, Identity};

pub(crate) const ORDERED: i64 = 1;
pub(crate) const NULLABLE: i64 = 2;
pub(crate) const SORTED_KEYS: i64 = 4;
const EXTENSION: &str = "ARROW:extension:name";
const FIELD_ID: &str = "PARQUET:field_id";
/// Names a Parquet type that Arrow has no name for, so that it survives the way there and back.
pub(crate) const LATH_TYPE: &str = "lath:type";
/// The coordinate reference system of a geometry or geography, as Parquet has it.
pub(crate) const LATH_CRS: &str = "lath:crs";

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

/// The formats of durations, in the order of [`DurationUnit::ALL`].
pub(crate) const DURATIONS: [&str; 4] = ["tDs", "tDm", "tDu", "tDn"];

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
    /// For a dictionary: the entries that crossed last in each direction, and what they became.
    pub last_imported: Last<(Identity, Column)>,
    pub last_exported: Last<(Column, Array)>,
}

/// A cache of one value, which is no part of what its owner means.
#[derive(Clone, Debug)]
pub(crate) struct Last<T>(Arc<Mutex<Option<T>>>);

/// Neither method waits, because the thread that holds the lock may not have survived a fork.
impl<T: Clone> Last<T> {
    fn new() -> Last<T> {
        Last(Arc::new(Mutex::new(None)))
    }

    pub fn get(&self) -> Option<T> {
        self.0.try_lock().ok()?.clone()
    }

    pub fn set(&self, value: T) {
        let earlier = self.0.try_lock().map(|mut slot| slot.replace(value));
        drop(earlier);
    }
}

impl<T> PartialEq for Last<T> {
    fn eq(&self, _: &Last<T>) -> bool {
        true
    }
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
    /// Timestamps in this unit, where lath has INT96.
    Int96(TimeUnit),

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
        let (ty, form) = match (ty, description.entry(LATH_TYPE)) {
            (Type::Timestamp { unit, utc: false }, Some("int96")) if form == Form::Plain => {
                (Type::Int96, Form::Int96(unit))
            }
            (ty, _) => (description.refined(ty), form),
        };
        let nullable = description.flags & NULLABLE != 0 || ty == Type::Null;
        let id = description.entry(FIELD_ID).and_then(|id| id.parse().ok());
        let field = Field {
            id: id.filter(|&id| id >= 0),
            ..Field::new(name, ty, nullable)
        };
        Ok(Node {
            field: field
                .with_arrow_metadata(description.meaning(form), description.metadata.clone()),
            description,
            form,
            last_imported: Last::new(),
            last_exported: Last::new(),
        })
    }

    /// Gives it, and all inside it, the meanings of `field`, which has its type apart from those.
    pub fn relabel(&mut self, field: &Field) {
        let Description {
            children,
            dictionary,
            ..
        } = &mut self.description;
        match (self.form, &field.ty) {
            (Form::Dictionary { .. }, _) => dictionary
                .iter_mut()
                .for_each(|values| values.relabel(field)),
            (Form::RunEnds, _) => children[1].relabel(field),
            (_, Type::Map(entry)) => {
                children[0].relabel(&Field::required("", Type::Struct(entry.clone())))
            }
            (_, ty) => children
                .iter_mut()
                .zip(ty.children())
                .for_each(|(node, child)| node.relabel(child)),
        }
        self.field.meaning = field.meaning.clone();
        // The entries of a map keep the names that their maker gave them.
        self.field.ty = match self.form {
            Form::Struct => field
                .ty
                .with_children(children.iter().map(|node| node.field.clone()).collect()),
            _ => field.ty.clone(),
        };
    }

    /// For a root: the same, with the calendar that its metadata names on its dates and timestamps.
    pub fn in_its_calendar(mut self) -> Node {
        let description = lath::Description::new(self.schema(), &self.description.metadata);
        if description.schema() != self.schema() {
            self.relabel(&Field::required(
                "",
                Type::Struct(description.schema().clone()),
            ));
        }
        self
    }

    /// Whether it, or any node inside it, has a layout that a whole batch may be too much for.
    pub fn may_not_fit(&self) -> bool {
        matches!(self.form, Form::Dictionary { .. } | Form::FixedList(_))
            || self.children().iter().any(Node::may_not_fit)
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

    /// What the format and the flags say that Parquet's types cannot.
    fn meaning(&self, form: Form) -> Meaning {
        let format = &self.format[..];
        let arrow_type = match (form, self.entry(LATH_TYPE).unwrap_or(format)) {
            (Form::Dictionary { width, signed }, _) => {
                let mut kind = DictionaryType::new(self.flags & ORDERED != 0);
                kind.index = PLAIN[if signed { 2 } else { 6 } + width.ilog2() as usize]
                    .1
                    .clone();
                let values = self
                    .dictionary
                    .as_ref()
                    .map(|values| values.field.meaning.clone());
                return values.unwrap_or_default().with_dictionary(Some(kind));
            }
            (Form::RunEnds, _) => return self.children[1].field.meaning.clone(),
            (Form::Offsets(8) | Form::List(8), _) => ArrowType::Large,
            (Form::Views | Form::ListView(4), _) => ArrowType::View,
            (Form::ListView(_), _) => ArrowType::LargeView,
            (Form::FixedList(size), _) => ArrowType::FixedList(size),
            (Form::Decimal(width @ (4 | 8 | 32)), _) => ArrowType::Decimal(8 * width as u16),
            (Form::Interval(4), _) => ArrowType::Months,
            (_, "+m") if self.flags & SORTED_KEYS != 0 => ArrowType::SortedMap,
            (_, "_pli128" | "int128") => ArrowType::Int128,
            (_, "_plu128" | "uint128") => ArrowType::UInt128,
            _ => match (
                format.split_once(':'),
                DURATIONS.iter().position(|known| *known == format),
            ) {
                (_, Some(unit)) => ArrowType::Duration(DurationUnit::ALL[unit]),
                (Some(("tss" | "tsm" | "tsu" | "tsn", zone)), _) => {
                    return Meaning::new().with_zone(Some(zone));
                }
                _ => return Meaning::new(),
            },
        };
        Meaning::new().with_arrow_type(Some(arrow_type))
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
            _ if DURATIONS.contains(&format) => (Type::Int64, Form::Plain),
            ("_pli128" | "_plu128", "") => (Type::FixedBinary(16), Form::Plain),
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
            (named, Type::Binary)
                if named.starts_with("geometry") || named.starts_with("geography") =>
            {
                let crs = self.entry(LATH_CRS).map(Into::into);
                let all = [
                    Edges::Spherical,
                    Edges::Vincenty,
                    Edges::Thomas,
                    Edges::Andoyer,
                    Edges::Karney,
                ];
                let mut types = all.into_iter().map(|edges| Type::Geography {
                    crs: crs.clone(),
                    edges,
                });
                let geography = types.find(|ty| ty.to_string() == named);
                let geometry = Some(Type::Geometry { crs }).filter(|ty| ty.to_string() == named);
                geography.or(geometry).unwrap_or(Type::Binary)
            }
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
