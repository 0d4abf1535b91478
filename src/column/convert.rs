//! Converts a column from what one field means to what another does, exactly or not at all.

use super::dictionary::DictionaryBuilder;
use super::{Brief, Column, Data};
use crate::error::{Error, Result};
use crate::schema::{ArrowType, Field, Layout, Type};
use crate::value::Value;
use crate::value::temporal::DAY;

/// 15 October 1582, from which Spark's two calendars count the same days.
const FIRST_COMMON_DAY: i32 = -141_427;
/// 1 January 1900, from which they also agree on every zone's offset.
const FIRST_COMMON_INSTANT: i128 = -25_567 * DAY as i128;

/// What a field's integers count.
#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Duration,
    TimeOfDay,
    SinceEpoch,
}

/// What `field` counts, and the nanoseconds in one tick.
fn ticks(field: &Field) -> Option<(Quantity, i64)> {
    Some(match (field.meaning.arrow_type(), &field.ty) {
        (Some(ArrowType::Duration(unit)), _) => (Quantity::Duration, unit.nanos()),
        (Some(ArrowType::TimeSeconds), _) => (Quantity::TimeOfDay, 1_000_000_000),
        (Some(ArrowType::TimestampSeconds), _) => (Quantity::SinceEpoch, 1_000_000_000),
        (Some(ArrowType::DateMillis), _) => (Quantity::SinceEpoch, 1_000_000),
        (_, Type::Time { unit, .. }) => (Quantity::TimeOfDay, unit.nanos()),
        (_, Type::Timestamp { unit, .. }) => (Quantity::SinceEpoch, unit.nanos()),
        (_, Type::Date) => (Quantity::SinceEpoch, DAY),
        _ => return None,
    })
}

impl Field {
    /// Whether its meaning, or that of a field inside, rules out some values of its type.
    pub(crate) fn restricts_values(&self) -> bool {
        self.any(&|field| {
            let has_categories = |kind: &crate::DictionaryType| kind.categories.is_some();
            field.meaning.list_size().is_some()
                || field.meaning.dictionary().is_some_and(has_categories)
        })
    }
}

impl Column {
    /// The values of the field `from` as values of the field `to`. This is a [`cast`](Column::cast)
    /// that also follows what the two fields [mean](crate::Meaning):
    ///
    /// - A duration is converted to the new unit.
    /// - A date or timestamp must be recent enough to be the same in both calendars.
    /// - One extension type never becomes another.
    /// - A list must have the fixed size, and a category must be among the known ones.
    ///
    /// A value that would change is an error that names its row.
    ///
    /// ```
    /// use lath::{ArrowType, Column, DurationUnit, Field, Meaning, Type};
    ///
    /// let wait = |unit| {
    ///     let duration = Meaning::new().with_arrow_type(Some(ArrowType::Duration(unit)));
    ///     Field::required("wait", Type::Int64).with_meaning(duration)
    /// };
    /// let (seconds, millis) = (wait(DurationUnit::Seconds), wait(DurationUnit::Millis));
    /// assert_eq!(Column::from(vec![2i64]).convert(&seconds, &millis)?.to_vec::<i64>()?, [2000]);
    /// assert!(Column::from(vec![1500i64]).convert(&millis, &seconds).is_err());
    /// # Ok::<(), lath::Error>(())
    /// ```
    pub fn convert(&self, from: &Field, to: &Field) -> Result<Column> {
        self.adapt(from, to)?.cast_stored(&to.ty)
    }

    /// Does the part of a conversion that depends on meaning. A cast of the stored values must follow.
    fn adapt(&self, from: &Field, to: &Field) -> Result<Column> {
        let both_extend = from
            .meaning
            .extension()
            .and(to.meaning.extension())
            .is_some();
        if both_extend && !crate::keys::same_extension(from, to) {
            return Err(error!(
                Schema,
                "{} cannot become {}",
                from.describe(),
                to.describe()
            ));
        }
        if self.ty.children().is_empty() {
            return self.adapt_primitive(from, to);
        }
        if let (Some(size), Data::List { offsets, .. }) = (to.meaning.list_size(), self.data()) {
            let len = |row: usize| (offsets[row + 1] - offsets[row]) as usize;
            if let Some(row) = (0..self.len).find(|&row| len(row) != size && !self.is_null(row)) {
                let len = len(row);
                let error = error!(
                    Value,
                    "the list has {len} items, but its size is fixed at {size}"
                );
                return Err(error.at_row(row as u64));
            }
        }
        self.adapt_children(&to.ty)
    }

    pub(super) fn adapt_children(&self, ty: &Type) -> Result<Column> {
        let has_meaning = |ty: &Type| ty.children().iter().any(Field::has_meaning);
        if self.ty.layout() != ty.layout() || !has_meaning(&self.ty) && !has_meaning(ty) {
            return Ok(self.clone());
        }
        let (fields, data) = match (self.data(), self.item_field(), item_field(ty)) {
            (Data::List { offsets, items }, Some(from), Some(to)) => {
                let items = items
                    .adapt(&from, &to)
                    .map_err(|error| in_list(error, offsets))?;
                let fields = match self.ty {
                    Type::Map(_) => items.ty.children().to_vec(),
                    _ => vec![from.relabelled(&items.ty)],
                };
                let (offsets, items) = (offsets.clone(), Box::new(items));
                (fields, Data::List { offsets, items })
            }
            (Data::Struct(columns), ..) => {
                let (mut fields, mut adapted) = (Vec::new(), Vec::new());
                for (from, column) in self.ty.children().iter().zip(columns) {
                    let position = ty.fields().and_then(|fields| fields.position(&from.name));
                    let column = match position {
                        Some(position) => column.adapt(from, &ty.children()[position])?,
                        None => column.clone(),
                    };
                    fields.push(from.relabelled(&column.ty));
                    adapted.push(column);
                }
                (fields, Data::Struct(adapted))
            }
            _ => return Ok(self.clone()),
        };
        let ty = self.ty.with_children(fields);
        Ok(Column::trusted(ty, self.len, self.validity.clone(), data))
    }

    fn item_field(&self) -> Option<Field> {
        item_field(&self.ty)
    }

    fn adapt_primitive(&self, from: &Field, to: &Field) -> Result<Column> {
        if from.meaning.is_empty() && to.meaning.is_empty() || self.null_count() == self.len {
            return Ok(self.clone());
        }
        let mut column = self.clone();
        let counts_days = ticks(to).is_some() || to.ty == Type::Int96 || to.ty.is_text();
        if from.meaning.calendar() != to.meaning.calendar() && counts_days {
            self.check_recent(from, to)?;
        }
        // Parquet's own times and dates are converted by the cast.
        let is_bare = matches!(self.ty, Type::Int32 | Type::Int64);
        if let (true, Some(old), Some(new)) = (is_bare, ticks(from), ticks(to)) {
            let (old_text, new_text) = (from.describe(), to.describe());
            ensure!(
                old.0 == new.0,
                Schema,
                "{old_text} cannot become {new_text}"
            );
            if old.1 != new.1 {
                column = self.rescale(old.1, new.1, from, to)?;
            }
        }
        match to
            .meaning
            .dictionary()
            .and_then(|kind| kind.categories.as_ref())
        {
            Some(categories) => column.cast_stored(&to.ty)?.with_categories(categories),
            None => Ok(column),
        }
    }

    /// Fails at the first value that is so old that the two calendars disagree about it.
    fn check_recent(&self, from: &Field, to: &Field) -> Result<()> {
        let is_old = |value: Value<'_>| match value {
            Value::Date(date) => date.0 < FIRST_COMMON_DAY,
            Value::Timestamp(at) => at.nanos() < FIRST_COMMON_INSTANT,
            Value::Int96(at) => at.nanos() < FIRST_COMMON_INSTANT,
            _ => false,
        };
        let Some(row) = self.iter().position(is_old) else {
            return Ok(());
        };
        let (old, new) = (from.meaning.calendar(), to.meaning.calendar());
        let value = Brief(self.value(row));
        let error = error!(
            Value,
            "{value} is so old that it would change from {old} to {new}"
        );
        Err(error.at_row(row as u64))
    }

    /// Integers that count ticks of `old` nanoseconds, as `int64` that count ticks of `new`.
    fn rescale(&self, old: i64, new: i64, from: &Field, to: &Field) -> Result<Column> {
        if let Some((codes, entries)) = self.to_codes()
            && let Ok(entries) = entries.rescale(old, new, from, to)
        {
            return Ok(Column::with_codes(codes, entries));
        }
        let wide = self.cast_stored(&Type::Int64)?;
        let (factor, divisor) = ((old / new).max(1), (new / old).max(1));
        let mut scaled = wide.values::<i64>().unwrap_or_default().to_vec();
        for (row, value) in scaled.iter_mut().enumerate() {
            let exact = value
                .checked_mul(factor)
                .filter(|_| divisor == 1 || *value % divisor == 0);
            let Some(product) = exact else {
                let (from, to) = (from.describe(), to.describe());
                let error = error!(Value, "the value {value} of {from} does not fit {to}");
                return Err(error.at_row(row as u64));
            };
            *value = if divisor == 1 {
                product
            } else {
                product / divisor
            };
        }
        let data = Column::from(scaled).into_parts().1;
        Ok(Column::trusted(
            Type::Int64,
            self.len,
            self.validity.clone(),
            data,
        ))
    }

    /// The same values as a dictionary column over `categories`, which must hold them all.
    fn with_categories(&self, categories: &Column) -> Result<Column> {
        let is_same = |own: &Column| own.shares_values(categories) || own == categories;
        if self.dictionary().is_some_and(is_same) {
            return Ok(self.clone());
        }
        let mut all = DictionaryBuilder::new(&self.ty);
        all.add(categories);
        let entries = all.entries();
        let codes = all.add(self);
        let is_unknown = |code: Option<u32>| code.is_some_and(|code| code as usize >= entries.len);
        let unknown = codes.typed::<u32>()?.iter().position(is_unknown);
        match unknown {
            Some(row) => {
                let (value, known) = (Brief(self.value(row)), Categories::all(&entries));
                let error = error!(Value, "{value} is not among the categories {known}");
                Err(error.at_row(row as u64))
            }
            None => Ok(Column::with_codes(codes, entries)),
        }
    }
}

/// The field of a list's items, or of a map's entries.
fn item_field(ty: &Type) -> Option<Field> {
    match (ty, ty.layout()) {
        (Type::List(element), _) => Some((**element).clone()),
        (_, Layout::List) => Some(Field::required("entries", ty.item()?)),
        _ => None,
    }
}

/// Turns the item that `error` names into the row of the list with these offsets.
pub(super) fn in_list(mut error: Error, offsets: &[i64]) -> Error {
    let row = &mut error.place_mut().row;
    *row = row.map(|item| offsets.partition_point(|&start| start <= item as i64) as u64 - 1);
    error
}

/// The entries of a dictionary as an error message shows them: in order, and cut short.
pub(crate) struct Categories<'a> {
    all: &'a Column,
    first_shown: usize,
}

impl<'a> Categories<'a> {
    const SHOWN: usize = 12;

    pub fn all(all: &'a Column) -> Self {
        Categories {
            all,
            first_shown: 0,
        }
    }

    /// Two lists, each shown from where a reader can see them differ.
    pub fn apart(a: &'a Column, b: &'a Column) -> (Self, Self) {
        let same = a.iter().zip(b.iter()).take_while(|(a, b)| a == b).count();
        let first_shown = if same < Self::SHOWN - 1 { 0 } else { same - 1 };
        (
            Categories {
                all: a,
                first_shown,
            },
            Categories {
                all: b,
                first_shown,
            },
        )
    }
}

impl std::fmt::Display for Categories<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let show = |value: Value<'_>| match value {
            Value::Str(text) => format!("{:?}", text.chars().take(30).collect::<String>()),
            Value::Bytes(bytes) => format!("{} bytes", bytes.len()),
            other => other.to_string(),
        };
        let rest = self.all.iter().skip(self.first_shown);
        let mut shown: Vec<String> = rest.take(Self::SHOWN).map(show).collect();
        let more = self.all.len - self.first_shown - shown.len();
        if more > 0 {
            shown.push(format!("and {more} more"));
        }
        if self.first_shown > 0 {
            shown.insert(0, format!("{} alike", self.first_shown));
        }
        write!(f, "[{}]", shown.join(", "))
    }
}
