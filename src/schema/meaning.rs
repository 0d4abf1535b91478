//! What a field's writer meant by its values, where Parquet's own types cannot say.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::{self, Debug, Display};
use std::sync::Arc;

use super::{KeyValue, Layout, Type, polars};
use crate::column::Column;

pub(crate) const EXTENSION_NAME: &str = "ARROW:extension:name";
pub(crate) const EXTENSION_METADATA: &str = "ARROW:extension:metadata";

/// What a field means beyond its [`Type`]: a zone's name, a duration's unit, a dictionary, a list's
/// fixed size, an extension type, a calendar, and free metadata. Most fields have none of these.
///
/// It never changes how values are stored or read: a duration is still an `i64`. A reader takes it
/// from the footer's keys, and a writer puts it back there.
///
/// ```
/// use lath::{ArrowType, DurationUnit, Field, Meaning, Type};
///
/// let seconds = Meaning::new().with_arrow_type(Some(ArrowType::Duration(DurationUnit::Seconds)));
/// let wait = Field::optional("wait", Type::Int64).with_meaning(seconds);
/// assert_eq!(wait.meaning.duration(), Some(DurationUnit::Seconds));
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Meaning(Option<Arc<Parts>>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Parts {
    arrow_type: Option<ArrowType>,
    zone: Option<String>,
    dictionary: Option<DictionaryType>,
    calendar: Calendar,
    /// Sorted by key, with no key twice.
    metadata: Vec<KeyValue>,
}

/// The Arrow type that a field had, where it is not the usual one for the stored [`Type`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArrowType {
    /// A length of time, stored as `int64`.
    Duration(DurationUnit),
    /// A list that always has this many items.
    FixedList(usize),
    /// Text, binary or a list with 64-bit offsets.
    Large,
    /// Text or binary as views, or a list view.
    View,
    /// A list view with 64-bit offsets.
    LargeView,
    /// A map whose keys are sorted in each row.
    SortedMap,
    /// A decimal of this many bits.
    Decimal(u16),
    /// A timestamp in seconds, which arrow-rs stores as `int64`.
    TimestampSeconds,
    /// A time of day in seconds, which arrow-rs stores as `int32`.
    TimeSeconds,
    /// A date in milliseconds, which arrow-rs stores as `int64`.
    DateMillis,
    /// An interval of months alone.
    Months,
    /// Polars' `Int128`, stored little-endian as `binary(16)`.
    Int128,
    /// Polars' `UInt128`, stored little-endian as `binary(16)`.
    UInt128,
}

/// The length of one tick of a duration. A finer unit compares as greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DurationUnit {
    /// Seconds.
    Seconds,
    /// Milliseconds.
    Millis,
    /// Microseconds.
    Micros,
    /// Nanoseconds.
    Nanos,
}

/// Says that a field's values are codes into a dictionary: pandas' `category`, or Polars'
/// `Categorical` and `Enum`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DictionaryType {
    /// The integer type that Arrow gives the codes.
    pub index: Type,
    /// Whether the order of the dictionary is the order of the values, as in `low < mid < high`.
    pub ordered: bool,
    /// All the values that the field may hold, in order, if those are known. A footer lists them
    /// only for a Polars `Enum`; [`Reader::schema_with_categories`](crate::Reader::schema_with_categories)
    /// finds the others.
    pub categories: Option<Column>,
}

// A column equals itself, even if it holds NaN.
impl Eq for DictionaryType {}

/// The calendar in which dates and timestamps count their days.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Calendar {
    /// The Gregorian calendar, extended backwards. This is what Parquet specifies.
    #[default]
    Gregorian,
    /// Spark's old calendar, which is Julian before 15 October 1582. Timestamps before 1900 also
    /// depend on the zone that the writer ran in.
    Hybrid {
        /// That zone, if the file records it.
        zone: Option<String>,
    },
}

impl DurationUnit {
    /// In the order of their numbers in Arrow's format.
    pub const ALL: [DurationUnit; 4] = [Self::Seconds, Self::Millis, Self::Micros, Self::Nanos];

    /// The nanoseconds in one tick.
    pub fn nanos(self) -> i64 {
        [1_000_000_000, 1_000_000, 1_000, 1][self as usize]
    }
}

impl DictionaryType {
    /// A dictionary with 32-bit codes, whose categories are not known in advance.
    pub fn new(ordered: bool) -> DictionaryType {
        DictionaryType {
            index: Type::Int32,
            ordered,
            categories: None,
        }
    }

    /// The most entries that the codes can name.
    pub fn capacity(&self) -> usize {
        match self.index {
            Type::Int8 => 1 << 7,
            Type::UInt8 => 1 << 8,
            Type::Int16 => 1 << 15,
            Type::UInt16 => 1 << 16,
            _ => usize::MAX,
        }
    }

    /// Widens the codes until they can name this many entries.
    pub(crate) fn make_room(&mut self, entries: usize) {
        while self.capacity() < entries {
            self.index = match self.index {
                Type::Int8 => Type::Int16,
                Type::UInt8 => Type::UInt16,
                Type::UInt16 => Type::UInt32,
                _ => Type::Int32,
            };
        }
    }
}

impl ArrowType {
    /// Whether values of this Arrow type are stored as `ty`.
    fn fits(self, ty: &Type) -> bool {
        let is_list = matches!(ty, Type::List(_));
        match self {
            Self::Duration(_) | Self::TimestampSeconds | Self::DateMillis => *ty == Type::Int64,
            Self::TimeSeconds => *ty == Type::Int32,
            Self::FixedList(size) => is_list && i32::try_from(size).is_ok(),
            Self::Large | Self::View => is_list || ty.layout() == Layout::Views,
            Self::LargeView => is_list,
            Self::SortedMap => matches!(ty, Type::Map(_)),
            Self::Decimal(bits) => matches!(
                (bits, ty),
                (
                    32,
                    Type::Decimal {
                        precision: ..=9,
                        ..
                    }
                ) | (
                    64,
                    Type::Decimal {
                        precision: ..=18,
                        ..
                    }
                ) | (
                    256,
                    Type::Decimal {
                        precision: ..=38,
                        ..
                    }
                )
            ),
            Self::Months => *ty == Type::Interval,
            Self::Int128 | Self::UInt128 => *ty == Type::FixedBinary(16),
        }
    }

    /// Whether it only says how Arrow lays the values out, so that they are the same without it.
    pub(crate) fn is_layout(self) -> bool {
        use ArrowType::*;
        matches!(
            self,
            FixedList(_) | Large | View | LargeView | SortedMap | Decimal(_) | Months
        )
    }
}

impl Meaning {
    /// Nothing beyond the type.
    pub fn new() -> Meaning {
        Meaning(None)
    }

    /// Whether there is nothing beyond the type.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The Arrow type, where it is not the usual one for the stored type.
    pub fn arrow_type(&self) -> Option<ArrowType> {
        self.0.as_ref()?.arrow_type
    }

    /// The unit, if the field is a duration.
    pub fn duration(&self) -> Option<DurationUnit> {
        match self.arrow_type()? {
            ArrowType::Duration(unit) => Some(unit),
            _ => None,
        }
    }

    /// The number of items, if the field is a list that always has as many.
    pub fn list_size(&self) -> Option<usize> {
        match self.arrow_type()? {
            ArrowType::FixedList(size) => Some(size),
            _ => None,
        }
    }

    /// The zone in which a timestamp is shown, such as `Asia/Tokyo`. Its values are still in UTC.
    pub fn zone(&self) -> Option<&str> {
        self.0.as_ref()?.zone.as_deref()
    }

    /// What kind of dictionary the field is, if it is one.
    #[inline]
    pub fn dictionary(&self) -> Option<&DictionaryType> {
        self.0.as_ref()?.dictionary.as_ref()
    }

    /// Whether the field is a dictionary whose order matters.
    pub fn is_ordered(&self) -> bool {
        self.dictionary().is_some_and(|kind| kind.ordered)
    }

    /// The calendar of a date or timestamp.
    pub fn calendar(&self) -> &Calendar {
        self.0
            .as_ref()
            .map_or(&Calendar::Gregorian, |parts| &parts.calendar)
    }

    /// The name and metadata of an Arrow extension type, such as `pandas.period`.
    pub fn extension(&self) -> Option<(&str, &[u8])> {
        let name = str::from_utf8(self.entry(EXTENSION_NAME)?).ok()?;
        Some((name, self.entry(EXTENSION_METADATA).unwrap_or_default()))
    }

    /// The field's metadata, sorted by key. As in Arrow, an extension type is two of the entries.
    pub fn metadata(&self) -> &[KeyValue] {
        self.0.as_ref().map_or(&[], |parts| &parts.metadata)
    }

    fn entry(&self, key: &str) -> Option<&[u8]> {
        KeyValue::find(self.metadata(), key)
    }

    /// Whether the field is a Polars `Enum`, whose metadata lists every value that it may hold.
    pub(crate) fn is_enum(&self) -> bool {
        self.metadata().iter().any(polars::lists_categories)
    }

    fn edit(self, change: impl FnOnce(&mut Parts)) -> Meaning {
        let mut parts = self.into_parts();
        change(&mut parts);
        Meaning::from_parts(parts)
    }

    #[inline(never)]
    fn into_parts(self) -> Parts {
        self.0.map(Arc::unwrap_or_clone).unwrap_or_default()
    }

    #[inline(never)]
    fn from_parts(parts: Parts) -> Meaning {
        Meaning((parts != Parts::default()).then(|| Arc::new(parts)))
    }

    /// The same with another Arrow type.
    pub fn with_arrow_type(self, arrow_type: Option<ArrowType>) -> Meaning {
        self.edit(|parts| parts.arrow_type = arrow_type)
    }

    /// The same with another zone.
    pub fn with_zone(self, zone: Option<&str>) -> Meaning {
        self.edit(|parts| parts.zone = zone.map(str::to_owned))
    }

    /// The same as another kind of dictionary, or as none.
    pub fn with_dictionary(self, dictionary: Option<DictionaryType>) -> Meaning {
        self.edit(|parts| parts.dictionary = dictionary)
    }

    /// The same in another calendar.
    pub fn with_calendar(self, calendar: Calendar) -> Meaning {
        self.edit(|parts| parts.calendar = calendar)
    }

    /// The same as this Arrow extension type.
    pub fn with_extension(self, name: &str, metadata: impl AsRef<[u8]>) -> Meaning {
        let mut entries = self.metadata().to_vec();
        entries.push(KeyValue::new(EXTENSION_NAME, name));
        entries.push(KeyValue::new(EXTENSION_METADATA, metadata));
        self.with_metadata(entries)
    }

    /// The same with no extension type.
    pub(crate) fn without_extension(self) -> Meaning {
        let is_other =
            |entry: &KeyValue| entry.key != EXTENSION_NAME && entry.key != EXTENSION_METADATA;
        self.edit(|parts| parts.metadata.retain(is_other))
    }

    /// The same with other metadata. Of entries with one key, the last is kept.
    pub fn with_metadata(self, entries: Vec<KeyValue>) -> Meaning {
        // A heap sorts with less code, which every reader links.
        let keys = entries
            .iter()
            .enumerate()
            .map(|(at, entry)| (&entry.key[..], Reverse(at)));
        let mut order = keys.collect::<BinaryHeap<_>>().into_sorted_vec();
        order.dedup_by_key(|(key, _)| *key);
        let entries = order.iter().map(|(_, at)| entries[at.0].clone()).collect();
        self.edit(|parts| parts.metadata = entries)
    }

    /// The same with its categories cast to `ty`, or with none if they cannot be.
    pub(super) fn with_categories_as(self, ty: &Type) -> Meaning {
        let Some(mut kind) = self.dictionary().cloned() else {
            return self;
        };
        kind.categories = kind.categories.and_then(|all| all.cast(ty).ok());
        self.edit(|parts| {
            if let Some(categories) = kind.categories.as_ref().filter(|_| ty.is_text()) {
                polars::write_categories(categories, &mut parts.metadata);
            }
            parts.dictionary = Some(kind);
        })
    }

    /// The parts that apply to values of `ty`, each in its one normal form.
    pub(super) fn fitted_to(self, ty: &Type) -> Meaning {
        if self.is_empty() {
            return self;
        }
        self.edit(|parts| {
            parts.arrow_type.take_if(|arrow| !arrow.fits(ty));
            let is_instant = matches!(ty, Type::Timestamp { utc: true, .. });
            // Bare seconds have no other way to say that they are in UTC.
            let is_bare = parts.arrow_type == Some(ArrowType::TimestampSeconds);
            parts
                .zone
                .take_if(|zone| zone.is_empty() || !is_bare && (!is_instant || zone == "UTC"));
            match (&mut parts.calendar, ty) {
                (Calendar::Hybrid { zone }, Type::Date) => *zone = None,
                _ if is_instant || *ty == Type::Int96 => {}
                _ => parts.calendar = Calendar::Gregorian,
            }
            parts.dictionary.take_if(|_| !ty.can_be_dictionary());
            if parts.dictionary.is_none() || !ty.is_text() {
                parts
                    .metadata
                    .retain(|entry| !polars::describes_dictionary(entry));
            }
            if let Some(kind) = &mut parts.dictionary {
                kind.categories.take_if(|all| all.ty() != ty);
                polars::read_categories(kind, &parts.metadata, ty);
                kind.make_room(kind.categories.as_ref().map_or(0, Column::len));
            }
        })
    }

    /// The parts that a person would name, with none that only concern Arrow's layout.
    pub(crate) fn words(&self) -> Vec<String> {
        let arrow = self.arrow_type().and_then(|arrow| match arrow {
            ArrowType::Duration(unit) => Some(format!("duration in {unit}")),
            ArrowType::FixedList(size) => Some(format!("size {size}")),
            ArrowType::TimestampSeconds => Some("timestamp in s".to_owned()),
            ArrowType::TimeSeconds => Some("time in s".to_owned()),
            ArrowType::DateMillis => Some("date in ms".to_owned()),
            ArrowType::Int128 => Some("int128".to_owned()),
            ArrowType::UInt128 => Some("uint128".to_owned()),
            _ => None,
        });
        let zone = self.zone().map(|zone| format!("zone {zone:?}"));
        let dictionary = self.dictionary().map(|kind| match kind.ordered {
            true => "ordered dictionary".to_owned(),
            false => "dictionary".to_owned(),
        });
        let extension = self
            .extension()
            .map(|(name, _)| format!("extension {name:?}"));
        let calendar = Some(self.calendar()).filter(|known| **known != Calendar::Gregorian);
        [
            arrow,
            zone,
            dictionary,
            extension,
            calendar.map(Calendar::to_string),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

/// A list such as `ordered dictionary` or `zone "Asia/Tokyo"`. It leaves out free metadata and Arrow's
/// layouts, so it may be empty.
impl Display for Meaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words().join(", "))
    }
}

impl Debug for Meaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Display for DurationUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["s", "ms", "us", "ns"][*self as usize])
    }
}

impl Display for Calendar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Calendar::Gregorian => f.write_str("Gregorian calendar"),
            Calendar::Hybrid { zone: None } => f.write_str("Spark's legacy calendar"),
            Calendar::Hybrid { zone: Some(zone) } => {
                write!(f, "Spark's legacy calendar in {zone:?}")
            }
        }
    }
}
