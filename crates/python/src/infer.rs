//! Makes columns of Python's own values. Each gets the one type that holds all its values exactly.

use lath::{
    ArrowType, Column, ColumnBuilder, DurationUnit, Error, ErrorKind, Field, Meaning, Schema,
    TimeUnit, Type, Value,
};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDate, PyDateTime, PyDelta, PyDict, PyFloat, PyInt, PyList,
    PyString, PyTime, PyTuple,
};

use crate::error::{Failure, Result};
use crate::value;

/// Parquet's own limit is deeper, but no real data is. It also stops a list that holds itself.
const DEEPEST: usize = 64;

/// What the values of a column have been so far.
#[derive(Clone, Default)]
enum Kind {
    #[default]
    Null,
    Bool,
    Int {
        has_negative: bool,
        has_large: bool,
    },
    Float,
    Decimal {
        whole: u16,
        scale: u16,
    },
    Text,
    Bytes,
    Uuid,
    Date,
    Time {
        utc: bool,
    },
    Timestamp {
        zone: Option<String>,
        has_nanos: bool,
    },
    Duration {
        has_nanos: bool,
    },
    List(Box<Kind>),
    /// Items of a NumPy array, which says their type.
    Typed(Type),
    Struct(
        Vec<(String, Kind)>,
        std::collections::HashMap<String, usize>,
    ),
}

fn refuse(message: String) -> Failure {
    Error::new(ErrorKind::Value, message).into()
}

/// A NumPy scalar as Python's own value, and anything else as it is.
fn plain<'py>(value: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
    Ok(value
        .py()
        .import("lath._data")?
        .call_method1(intern!(value.py(), "plain"), (value,))?)
}

/// The part of a pandas timestamp or duration that is finer than Python's own can hold.
fn nanoseconds(value: &Bound<'_, PyAny>, attribute: &str) -> i64 {
    value
        .getattr(attribute)
        .and_then(|nanos| nanos.extract())
        .unwrap_or(0)
}

fn zone_of(value: &Bound<'_, PyAny>) -> Result<Option<String>> {
    if value
        .call_method0(intern!(value.py(), "utcoffset"))?
        .is_none()
    {
        return Ok(None);
    }
    Ok(Some(
        value
            .py()
            .import("lath._data")?
            .call_method1("zone_of", (value,))?
            .extract()?,
    ))
}

impl Kind {
    /// The kind of a value that is not a container, if it is one that lath knows.
    fn of(value: &Bound<'_, PyAny>) -> Result<Option<Kind>> {
        let py = value.py();
        Ok(Some(if value.is_instance_of::<PyString>() {
            Kind::Text
        } else if value.is_instance_of::<PyBool>() {
            Kind::Bool
        } else if value.is_instance_of::<PyInt>() {
            match value.extract::<i64>() {
                Ok(number) => Kind::Int {
                    has_negative: number < 0,
                    has_large: false,
                },
                Err(_) if value.extract::<u64>().is_ok() => Kind::Int {
                    has_negative: false,
                    has_large: true,
                },
                Err(_) => {
                    return Err(refuse(format!(
                        "{value} has more than 64 bits; give it as a Decimal"
                    )));
                }
            }
        } else if value.is_instance_of::<PyFloat>() {
            Kind::Float
        } else if value.is_instance_of::<PyBytes>() || value.is_instance_of::<PyByteArray>() {
            Kind::Bytes
        } else if value.is_instance_of::<PyDateTime>() {
            // pandas' NaT is a datetime that does not equal itself.
            if value.ne(value)? {
                return Ok(Some(Kind::Null));
            }
            Kind::Timestamp {
                zone: zone_of(value)?,
                has_nanos: nanoseconds(value, "nanosecond") != 0,
            }
        } else if value.is_instance_of::<PyDate>() {
            Kind::Date
        } else if value.is_instance_of::<PyTime>() {
            Kind::Time {
                utc: !value.call_method0("utcoffset")?.is_none(),
            }
        } else if value.is_instance_of::<PyDelta>() {
            Kind::Duration {
                has_nanos: nanoseconds(value, "nanoseconds") != 0,
            }
        } else if value.is_instance(value::decimal(py)?)? {
            let (_, digits, exponent): (u8, Bound<'_, PyTuple>, Bound<'_, PyAny>) =
                value.call_method0("as_tuple")?.extract()?;
            let exponent: i64 = exponent
                .extract()
                .map_err(|_| refuse(format!("a decimal cannot be {value}")))?;
            let count = |digits: i64| digits.clamp(0, 4096) as u16;
            Kind::Decimal {
                whole: count(digits.len() as i64 + exponent),
                scale: count(-exponent),
            }
        } else if value.is_instance(value::uuid(py)?)? {
            Kind::Uuid
        } else {
            return Ok(None);
        }))
    }

    fn observe(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> Result<()> {
        if value.is_none() {
            return Ok(());
        }
        if depth > DEEPEST {
            return Err(refuse(format!("the values nest deeper than {DEEPEST}")));
        }
        if let Ok(members) = value.cast::<PyDict>() {
            return self.observe_members(members, depth);
        }
        if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            self.widen(Kind::List(Box::default()))?;
            let Kind::List(item) = self else {
                unreachable!("it has just become a list")
            };
            return value
                .try_iter()?
                .try_for_each(|each| item.observe(&each?, depth + 1));
        }
        if let Some(kind) = Kind::of(value)? {
            return self.widen(kind);
        }
        if let Some(ty) = crate::numpy::item_type(value)? {
            return self.widen(Kind::List(Box::new(Kind::Typed(ty))));
        }
        self.observe(&plain(value)?, depth + 1)
    }

    fn observe_members(&mut self, members: &Bound<'_, PyDict>, depth: usize) -> Result<()> {
        if !matches!(self, Kind::Struct(..)) {
            self.widen(Kind::Struct(Vec::new(), Default::default()))?;
        }
        let Kind::Struct(fields, positions) = self else {
            unreachable!("it has just become a struct")
        };
        for (key, value) in members.iter() {
            let key = key
                .cast::<PyString>()
                .map_err(|_| refuse(format!("the key {key:?} is not text")))?
                .to_str()?;
            let position = positions.get(key).copied().unwrap_or_else(|| {
                positions.insert(key.to_owned(), fields.len());
                fields.push((key.to_owned(), Kind::Null));
                fields.len() - 1
            });
            fields[position]
                .1
                .observe(&value, depth + 1)
                .map_err(|failure| failure.map(|error| error.in_column(key)))?;
        }
        Ok(())
    }

    /// Becomes a kind that also holds the values of `other`.
    fn widen(&mut self, other: Kind) -> Result<()> {
        use Kind::*;
        match (&mut *self, other) {
            (_, Null)
            | (Bool, Bool)
            | (Text, Text)
            | (Bytes, Bytes)
            | (Uuid, Uuid)
            | (Date, Date) => {}
            (Null, other) => *self = other,
            (
                Int {
                    has_negative,
                    has_large,
                },
                Int {
                    has_negative: negative,
                    has_large: large,
                },
            ) => {
                (*has_negative, *has_large) = (*has_negative || negative, *has_large || large);
            }
            (Float, Int { .. } | Float) => {}
            (Int { .. }, Float) => *self = Float,
            (
                Decimal { whole, scale },
                Decimal {
                    whole: more_whole,
                    scale: more_scale,
                },
            ) => {
                (*whole, *scale) = (more_whole.max(*whole), more_scale.max(*scale));
            }
            (Decimal { whole, .. }, Int { .. }) => *whole = 20.max(*whole),
            (Int { .. }, Decimal { whole, scale }) => {
                *self = Decimal {
                    whole: whole.max(20),
                    scale,
                }
            }
            (Time { utc }, Time { utc: other }) if *utc == other => {}
            (
                Timestamp { zone, has_nanos },
                Timestamp {
                    zone: other,
                    has_nanos: nanos,
                },
            ) if zone.is_some() == other.is_some() => {
                // Values from several zones are the same instants in UTC.
                if *zone != other {
                    *zone = Some("UTC".to_owned());
                }
                *has_nanos |= nanos;
            }
            (Duration { has_nanos }, Duration { has_nanos: nanos }) => *has_nanos |= nanos,
            (List(item), List(other)) => item.widen(*other)?,
            (Typed(ty), Typed(other)) if *ty == other => {}
            (Typed(ty), other) => {
                *self = Kind::untyped(ty);
                self.widen(other)?;
            }
            (_, Typed(ty)) => self.widen(Kind::untyped(&ty))?,
            (_, other) => {
                let (known, new) = (self.field("").ty, other.field("").ty);
                return Err(refuse(format!("it holds both {known} and {new}")));
            }
        }
        Ok(())
    }

    /// The kind of Python's own values for NumPy's of type `ty`.
    fn untyped(ty: &Type) -> Kind {
        match ty {
            Type::Bool => Kind::Bool,
            Type::Float16 | Type::Float32 | Type::Float64 => Kind::Float,
            _ => Kind::Int {
                has_negative: *ty != Type::UInt64,
                has_large: *ty == Type::UInt64,
            },
        }
    }

    fn field(&self, name: &str) -> Field {
        let mut meaning = Meaning::new();
        let ty = match self {
            Kind::Null => Type::Null,
            Kind::Bool => Type::Bool,
            Kind::Int {
                has_large: false, ..
            } => Type::Int64,
            Kind::Int {
                has_negative: false,
                ..
            } => Type::UInt64,
            Kind::Int { .. } => Type::Decimal {
                precision: 20,
                scale: 0,
            },
            Kind::Float => Type::Float64,
            &Kind::Decimal { whole, scale } => Type::Decimal {
                precision: (whole + scale).max(1),
                scale,
            },
            Kind::Text => Type::String,
            Kind::Bytes => Type::Binary,
            Kind::Uuid => Type::Uuid,
            Kind::Date => Type::Date,
            &Kind::Time { utc } => Type::Time {
                unit: TimeUnit::Micros,
                utc,
            },
            Kind::Timestamp { zone, has_nanos } => {
                meaning = meaning.with_zone(zone.as_deref());
                let unit = if *has_nanos {
                    TimeUnit::Nanos
                } else {
                    TimeUnit::Micros
                };
                Type::Timestamp {
                    unit,
                    utc: zone.is_some(),
                }
            }
            Kind::Duration { has_nanos } => {
                let unit = if *has_nanos {
                    DurationUnit::Nanos
                } else {
                    DurationUnit::Micros
                };
                meaning = meaning.with_arrow_type(Some(ArrowType::Duration(unit)));
                Type::Int64
            }
            Kind::List(item) => Type::List(item.field("element").into()),
            Kind::Typed(ty) => ty.clone(),
            Kind::Struct(fields, _) => Type::Struct(Schema::new(
                fields.iter().map(|(name, kind)| kind.field(name)),
            )),
        };
        Field::optional(name, ty).with_meaning(meaning)
    }
}

/// Appends a value that has been observed. A number that the field's type would round is an error.
fn push(out: &mut ColumnBuilder, field: &Field, value: &Bound<'_, PyAny>) -> Result<()> {
    let py = value.py();
    if value.is_none() {
        out.push_null();
    } else if let Ok(text) = value.cast::<PyString>() {
        out.push_str(text.to_str()?)?;
    } else if let Ok(flag) = value.cast::<PyBool>() {
        out.push_bool(flag.is_true())?;
    } else if value.is_instance_of::<PyInt>() {
        out.push_value(
            value
                .extract()
                .map(Value::Int)
                .or_else(|_| value.extract().map(Value::UInt))?,
        )?;
    } else if let Ok(float) = value.cast::<PyFloat>() {
        out.push_value(Value::Float64(float.value()))?;
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        out.push_bytes(bytes.as_bytes())?;
    } else if let Ok(bytes) = value.cast::<PyByteArray>() {
        out.push_bytes(&bytes.to_vec())?;
    } else if let (Ok(members), Some(fields)) = (value.cast::<PyDict>(), field.ty.fields()) {
        for (key, member) in members.iter() {
            let key = key.cast::<PyString>().map_err(PyErr::from)?.to_str()?;
            let position = fields
                .position(key)
                .ok_or_else(|| refuse("a dictionary changed meanwhile".to_owned()))?;
            let pushed = push(
                &mut out.children()[position],
                &fields.fields()[position],
                &member,
            );
            pushed.map_err(|failure| failure.map(|error| error.in_column(key)))?;
        }
        out.end_row()?;
    } else if let (true, Type::List(item)) = (
        value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>(),
        &field.ty,
    ) {
        value
            .try_iter()?
            .try_for_each(|each| push(&mut out.children()[0], item, &each?))?;
        out.end_row()?;
    } else if let (true, Some(unit)) = (value.is_instance_of::<PyDelta>(), field.meaning.duration())
    {
        let part = |name| value.getattr(name)?.extract::<i64>().map(i128::from);
        let seconds = part(intern!(py, "days"))? * 86_400 + part(intern!(py, "seconds"))?;
        let nanos = (seconds * 1_000_000 + part(intern!(py, "microseconds"))?) * 1000
            + i128::from(nanoseconds(value, "nanoseconds"));
        let ticks = i64::try_from(nanos / i128::from(unit.nanos()));
        out.push(
            ticks.map_err(|_| refuse(format!("{value} is too long for a duration in {unit}")))?,
        )?;
    } else {
        match Kind::of(value)? {
            Some(Kind::Null) => out.push_null(),
            Some(_) => out.push_value(Value::Str(&value::to_text(value)?))?,
            None => push(out, field, &plain(value)?)?,
        }
    }
    Ok(())
}

/// A column of `values`, and its field.
pub fn column(name: &str, values: &Bound<'_, PyList>) -> Result<(Field, Column)> {
    let at = |row: usize| move |failure: Failure| failure.map(|error| error.at_row(row as u64));
    let mut kind = Kind::Null;
    for (row, value) in values.iter().enumerate() {
        kind.observe(&value, 0).map_err(at(row))?;
    }
    let field = kind.field(name);
    let mut out = ColumnBuilder::new(&field.ty);
    for (row, value) in values.iter().enumerate() {
        if row % 4096 == 0 {
            values.py().check_signals()?;
        }
        push(&mut out, &field, &value).map_err(at(row))?;
    }
    Ok((field, out.finish()))
}
