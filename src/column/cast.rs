//! Converts values and columns to another type, exactly or not at all.

use super::{Column, ColumnBuilder, Data, numbers};
use crate::value::temporal::{DAY, exact_ticks};
use crate::value::{decimal, f16};
use crate::{Date, Decimal, Int96, Layout, Result, Type, Uuid, Value};

impl ColumnBuilder {
    /// Appends `value`, converted to the column's type. A conversion that would change the value is an error.
    ///
    /// Numbers convert to each other, and times to other units. An integer gives a date's days or a time's ticks. Text
    /// is parsed in the form that [`Value`] prints, and whatever is not nested or binary can become text. A struct's
    /// fields match by name.
    pub fn push_value(&mut self, value: Value<'_>) -> Result<()> {
        let done = match (value, self.ty()) {
            (Value::Null, _) => {
                self.push_null();
                return Ok(());
            }
            (Value::List(_) | Value::Map(_) | Value::Struct(_), _) => {
                return self
                    .push_nested(value)
                    .inspect_err(|_| self.truncate(self.len()));
            }
            (Value::Bool(value), Type::Bool) => return self.push_bool(value),
            (Value::Str(text), ty) if ty.layout() == Layout::Views => return self.push_str(text),
            (Value::Bytes(bytes), ty) if holds_bytes(ty) => return self.push_bytes(bytes),
            (Value::Bytes(_), _) => None,
            (_, ty) if ty.is_text() && *ty != Type::Json => {
                return self.push_str(&value.to_string());
            }
            (Value::Str(text), _) => self.push_parsed(text),
            _ => self.push_scalar(value),
        };
        done.ok_or_else(|| self.refuse(Brief(value)))
    }

    fn push_nested(&mut self, value: Value<'_>) -> Result<()> {
        match (value, self.ty().clone()) {
            (Value::List(items) | Value::Map(items), Type::List(_) | Type::Map(_)) => {
                items
                    .iter()
                    .try_for_each(|item| self.children()[0].push_value(item))?;
            }
            (
                Value::Struct(row),
                Type::Struct(fields) | Type::Variant(fields) | Type::File(fields),
            ) => {
                for (name, value) in row.iter() {
                    let position = fields
                        .position(name)
                        .ok_or_else(|| self.refuse(format_args!("{name:?}")))?;
                    self.children()[position].push_value(value)?;
                }
            }
            _ => return Err(self.refuse(Brief(value))),
        }
        self.end_row()
    }

    fn push_parsed(&mut self, text: &str) -> Option<()> {
        // A number that is too large for a float parses as infinity, and one that is too small as zero.
        let in_range = |float: f64| {
            let mut digits = text.bytes().take_while(|byte| !b"eE".contains(byte));
            (float.is_finite() && float != 0.0) || !digits.any(|byte| (b'1'..=b'9').contains(&byte))
        };
        self.push_scalar(match *self.ty() {
            Type::Bool => return self.push_bool(text.parse().ok()?).ok(),
            Type::FixedBinary(_) => return self.push_bytes(text.as_bytes()).ok(),
            Type::Decimal { precision, scale } => {
                return self.push_decimal_text(text, precision, scale);
            }
            Type::Float16 | Type::Float32 => Value::Float32(
                text.parse()
                    .ok()
                    .filter(|&float: &f32| in_range(float.into()))?,
            ),
            Type::Float64 => Value::Float64(text.parse().ok().filter(|&float| in_range(float))?),
            Type::Date => Value::Date(text.parse().ok()?),
            Type::Time { .. } => Value::Time(text.parse().ok()?),
            Type::Timestamp { .. } => Value::Timestamp(text.parse().ok()?),
            Type::Int96 => Value::Int96(text.parse().ok()?),
            Type::Uuid => Value::Uuid(text.parse().ok()?),
            Type::Int8 | Type::Int16 | Type::Int32 | Type::Int64 => Value::Int(text.parse().ok()?),
            _ => Value::UInt(text.parse().ok()?),
        })
    }

    fn push_decimal_text(&mut self, text: &str, precision: u16, scale: u16) -> Option<()> {
        let Layout::Fixed(width) = self.ty().layout() else {
            return None;
        };
        if let (Some(decimal), ..=38) = (decimal::plain(text), precision) {
            return self.push_scalar(Value::Decimal(decimal));
        }
        self.push_bytes(&decimal::parse(text, precision, scale, width)?)
            .ok()
    }

    fn push_scalar(&mut self, value: Value<'_>) -> Option<()> {
        let ticks = |nanos, unit| exact_ticks(nanos, unit).map(i128::from);
        let narrow = |float: f64| {
            Some(float as f32).filter(|&narrow| f64::from(narrow) == float || float.is_nan())
        };
        let integer = match (value, self.ty()) {
            (_, Type::Float64) => return self.push(float(value)?).ok(),
            (_, Type::Float32) => return self.push(narrow(float(value)?)?).ok(),
            (_, Type::Float16) => return self.push(f16::from_f32(narrow(float(value)?)?)?).ok(),
            (
                Value::Float32(_) | Value::Float64(_) | Value::BigDecimal(_),
                &Type::Decimal { precision, scale },
            )
            | (
                _,
                &Type::Decimal {
                    precision: precision @ 39..,
                    scale,
                },
            ) => {
                return self.push_decimal_text(&value.to_string(), precision, scale);
            }
            (_, &Type::Decimal { precision, scale }) => number(value)?
                .rescale(scale)
                .filter(|unscaled| unscaled.unsigned_abs() < 10u128.pow(precision.into()))?,
            (Value::Uuid(Uuid(bytes)), Type::Uuid | Type::FixedBinary(16)) => {
                return self.push_bytes(&bytes).ok();
            }
            (Value::Interval(value), Type::Interval) => {
                return self.push_bytes(&value.to_bytes()).ok();
            }
            (Value::Int96(value), Type::Int96) => return self.push_bytes(&value.to_bytes()).ok(),
            (Value::Timestamp(value), Type::Int96) => {
                return self
                    .push_bytes(&Int96::from_nanos(value.nanos())?.to_bytes())
                    .ok();
            }
            (Value::Date(Date(days)), Type::Date) => days.into(),
            (Value::Date(Date(days)), &Type::Timestamp { unit, utc: false }) => {
                ticks(i128::from(days) * i128::from(DAY), unit)?
            }
            (Value::Time(time), &Type::Time { unit, .. }) => ticks(time.nanos(), unit)?,
            (Value::Timestamp(at), &Type::Timestamp { unit, utc }) if at.utc == utc => {
                ticks(at.nanos(), unit)?
            }
            (Value::Int96(at), &Type::Timestamp { unit, .. }) => ticks(at.nanos(), unit)?,
            _ => number(value)?.rescale(0)?,
        };
        self.push_integer(integer)
    }

    fn push_integer(&mut self, integer: i128) -> Option<()> {
        use Type::*;
        let Layout::Fixed(width @ ..=16) = self.ty().layout() else {
            return None;
        };
        let spare = 128 - 8 * width;
        let fits = match self.ty() {
            UInt8 | UInt16 | UInt32 | UInt64 => integer >> (8 * width) == 0,
            Int8
            | Int16
            | Int32
            | Int64
            | Decimal { .. }
            | Date
            | Time { .. }
            | Timestamp { .. } => integer << spare >> spare == integer,
            _ => false,
        };
        if fits {
            self.push_bytes(&integer.to_le_bytes()[..width]).ok()
        } else {
            None
        }
    }
}

fn holds_bytes(ty: &Type) -> bool {
    ty.layout() == Layout::Views || matches!(ty, Type::FixedBinary(_) | Type::Uuid)
}

/// The value as an exact decimal, if it is a decimal or a whole number.
fn number(value: Value<'_>) -> Option<Decimal> {
    let whole = |float: f64| (float.fract() == 0.0 && float.abs() < 1e38).then_some(float as i128);
    let unscaled = match value {
        Value::Decimal(decimal) => return Some(decimal),
        Value::BigDecimal(decimal) => return decimal.to_string().parse().ok(),
        Value::Int(value) => value.into(),
        Value::UInt(value) => value.into(),
        Value::Float32(value) => whole(value.into())?,
        Value::Float64(value) => whole(value)?,
        _ => return None,
    };
    Some(Decimal { unscaled, scale: 0 })
}

/// The value as a float that prints as the same number.
pub(crate) fn float(value: Value<'_>) -> Option<f64> {
    match value {
        Value::Float32(value) => Some(value.into()),
        Value::Float64(value) => Some(value),
        _ => {
            let exact = number(value)?;
            if exact.scale == 0 {
                return Some(exact.unscaled as f64)
                    .filter(|&float| float as i128 == exact.unscaled);
            }
            if let Some(float) = exact.short_float() {
                return Some(float);
            }
            let float = exact.to_f64();
            (float
                .to_string()
                .parse::<Decimal>()
                .ok()?
                .rescale(exact.scale)?
                == exact.unscaled)
                .then_some(float)
        }
    }
}

/// A value as an error message shows it: escaped, and cut short.
pub(crate) struct Brief<'a>(pub Value<'a>);

impl std::fmt::Display for Brief<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Value::Str(text) => write!(
                f,
                "the text {:?}",
                text.chars().take(60).collect::<String>()
            ),
            Value::Bytes(bytes) => write!(f, "a value of {} bytes", bytes.len()),
            Value::List(_) => f.write_str("a list"),
            Value::Map(_) => f.write_str("a map"),
            Value::Struct(_) => f.write_str("a struct"),
            other => write!(f, "the value {other}"),
        }
    }
}

impl Column {
    /// The same values as type `ty`, by the rules of [`ColumnBuilder::push_value`]. A value that would change is an
    /// error that names its row. A struct's fields match by name, and one that is new is null. The fields inside a list or
    /// struct are [converted](Column::convert) to their new meanings.
    ///
    /// ```
    /// use lath::{Column, Type};
    ///
    /// assert_eq!(Column::from(vec![1i64, 2]).cast(&Type::UInt8)?.to_vec::<u8>()?, [1, 2]);
    /// assert!(Column::from(vec![1.5]).cast(&Type::Int32).is_err());
    /// # Ok::<(), lath::Error>(())
    /// ```
    pub fn cast(&self, ty: &Type) -> Result<Column> {
        if self.ty == *ty {
            return Ok(self.clone());
        }
        self.adapt_children(ty)?.cast_stored(ty)
    }

    /// The same, with no regard for what any field means.
    pub(super) fn cast_stored(&self, ty: &Type) -> Result<Column> {
        if self.ty == *ty {
            return Ok(self.clone());
        }
        // An entry that does not fit may be one that no row uses, so a failure here is not yet an error.
        if let Some((codes, entries)) = self.to_codes().filter(|_| ty.can_be_dictionary())
            && let Ok(entries) = entries.cast_stored(ty)
        {
            return Ok(Column::with_codes(codes, entries));
        }
        if self.null_count() == self.len && !self.has_dictionary() {
            return Ok(Column::nulls(ty, self.len));
        }
        // Whole children convert quickest. If they fail, going row by row finds the row to blame.
        if let Some(data) = self.cast_data(ty) {
            let column = Column::trusted(ty.clone(), self.len, self.validity.clone(), data);
            if (self.ty.is_text() || column.check_text().is_ok()) && column.check_children().is_ok()
            {
                return Ok(column);
            }
        }
        let mut out = ColumnBuilder::new(ty);
        for (row, value) in self.iter().enumerate() {
            out.push_value(value)
                .map_err(|error| error.at_row(row as u64))?;
        }
        Ok(out.finish())
    }

    /// The buffers of the column as `ty`, where they need not go through [`Value`].
    fn cast_data(&self, ty: &Type) -> Option<Data> {
        match (self.data(), ty.layout()) {
            (Data::Views(_), Layout::Views) => Some(self.data().clone()),
            (Data::Fixed(_), layout) => {
                let ticks = matches!(ty, Type::Date | Type::Time { .. } | Type::Timestamp { .. });
                let is_same = ticks
                    && matches!(self.ty, Type::Int32 | Type::Int64)
                    && layout == self.ty.layout();
                if is_same {
                    Some(self.data().clone())
                } else {
                    numbers::convert(self, ty).map(Data::Fixed)
                }
            }
            (Data::List { offsets, items }, Layout::List) => Some(Data::List {
                offsets: offsets.clone(),
                items: Box::new(items.cast_stored(&ty.item()?).ok()?),
            }),
            (Data::Struct(columns), Layout::Struct) => {
                let (old, new) = (self.ty.fields()?, ty.fields()?);
                old.fields()
                    .iter()
                    .try_for_each(|field| new.position(&field.name).map(drop))?;
                let child = |field: &crate::Field| match old.position(&field.name) {
                    Some(position) => columns[position].cast_stored(&field.ty).ok(),
                    None => Some(Column::nulls(&field.ty, self.len)),
                };
                new.fields()
                    .iter()
                    .map(child)
                    .collect::<Option<_>>()
                    .map(Data::Struct)
            }
            _ => None,
        }
    }
}
