//! Dates, times and intervals, and their ISO 8601 text in the proleptic Gregorian calendar.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::push_digits;
use crate::{Error, Result, TimeUnit};

const SECOND: i64 = 1_000_000_000;
pub(crate) const DAY: i64 = 86_400 * SECOND;
/// The Julian day of 1970-01-01.
const UNIX_DAY: i64 = 2_440_588;

/// Days since 1970-01-01. It prints and parses as `2024-02-29`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub i32);

/// A time of day. It prints and parses as `13:05:00.250`, with `Z` when in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Time {
    /// The ticks since midnight.
    pub ticks: i64,
    /// The length of a tick.
    pub unit: TimeUnit,
    /// Whether the time is in UTC.
    pub utc: bool,
}

/// A date and time. It prints as `2024-02-29T13:05:00.250`, with every digit of its unit, and `Z` when in UTC.
///
/// Parsing also takes a space for the `T`, a bare date, and an offset such as `+02:00`, which gives UTC. The unit is
/// the coarsest that holds the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timestamp {
    /// The ticks since 1970-01-01.
    pub ticks: i64,
    /// The length of a tick.
    pub unit: TimeUnit,
    /// Whether the time is in UTC.
    pub utc: bool,
}

/// The legacy timestamp of Impala, Hive and Spark, whose range no 64-bit count of nanoseconds covers.
///
/// The file does not say which zone or calendar its writer meant, so lath shifts nothing. Spark and Hive mean UTC;
/// Impala means the wall clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Int96 {
    /// The Julian day.
    pub day: i32,
    /// The nanoseconds within that day.
    pub nanos_of_day: i64,
}

/// A span of time in three independent parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    /// The months.
    pub months: u32,
    /// The days.
    pub days: u32,
    /// The milliseconds.
    pub millis: u32,
}

impl Date {
    /// Appends the text that `Display` gives, without the cost of a formatter.
    pub fn write_text(&self, out: &mut Vec<u8>) {
        write_date(self.0.into(), out);
    }
}

impl Time {
    /// The nanoseconds since midnight.
    pub fn nanos(self) -> i128 {
        i128::from(self.ticks) * i128::from(self.unit.nanos())
    }

    /// Appends the text that `Display` gives, without the cost of a formatter.
    pub fn write_text(&self, out: &mut Vec<u8>) {
        out.extend((self.ticks < 0).then_some(b'-'));
        let ticks = self.ticks.unsigned_abs();
        let (seconds, fraction, digits) = match self.unit {
            TimeUnit::Millis => (ticks / 1_000, ticks % 1_000, 3),
            TimeUnit::Micros => (ticks / 1_000_000, ticks % 1_000_000, 6),
            TimeUnit::Nanos => (ticks / 1_000_000_000, ticks % 1_000_000_000, 9),
        };
        match seconds / 3600 {
            hours @ ..100 => out.extend_from_slice(&pair(hours)),
            hours => push_digits(out, hours, 2),
        }
        let (minute, second) = (pair(seconds / 60 % 60), pair(seconds % 60));
        out.extend_from_slice(&[b':', minute[0], minute[1], b':', second[0], second[1], b'.']);
        push_digits(out, fraction, digits);
        out.extend(self.utc.then_some(b'Z'));
    }
}

impl Timestamp {
    /// The nanoseconds since 1970-01-01.
    pub fn nanos(self) -> i128 {
        i128::from(self.ticks) * i128::from(self.unit.nanos())
    }

    /// Appends the text that `Display` gives, without the cost of a formatter.
    pub fn write_text(&self, out: &mut Vec<u8>) {
        let per_day = DAY / self.unit.nanos();
        write_date(self.ticks.div_euclid(per_day), out);
        out.push(b'T');
        Time {
            ticks: self.ticks.rem_euclid(per_day),
            unit: self.unit,
            utc: self.utc,
        }
        .write_text(out);
    }
}

impl Int96 {
    pub(crate) fn from_bytes(bytes: [u8; 12]) -> Int96 {
        let [low, high, day]: [u32; 3] = bytemuck::cast(bytes);
        Int96 {
            day: day as i32,
            nanos_of_day: i64::from(high) << 32 | i64::from(low),
        }
    }

    pub(crate) fn to_bytes(self) -> [u8; 12] {
        bytemuck::cast([
            self.nanos_of_day as u32,
            (self.nanos_of_day >> 32) as u32,
            self.day as u32,
        ])
    }

    pub(crate) fn from_nanos(nanos: i128) -> Option<Int96> {
        let day = (nanos.div_euclid(DAY.into()) + i128::from(UNIX_DAY))
            .try_into()
            .ok()?;
        Some(Int96 {
            day,
            nanos_of_day: nanos.rem_euclid(DAY.into()) as i64,
        })
        .filter(|at| at.nanos() == nanos)
    }

    /// The nanoseconds since 1970-01-01.
    pub fn nanos(self) -> i128 {
        let julian = i128::from(self.day) * i128::from(DAY) + i128::from(self.nanos_of_day);
        let (unix, floor) = (
            julian - i128::from(UNIX_DAY) * i128::from(DAY),
            i128::from(i64::MIN) * 1000,
        );
        // Spark adds the Julian offset to 64-bit microseconds, which wraps for its last 6,682 years.
        if julian >= floor && unix < floor {
            unix - 2 * floor
        } else {
            unix
        }
    }

    /// The same moment in `unit`, rounded down, or `None` if that is out of the unit's range.
    pub fn to_timestamp(self, unit: TimeUnit) -> Option<Timestamp> {
        Some(Timestamp {
            ticks: self.ticks(unit)?.0,
            unit,
            utc: false,
        })
    }

    /// The whole ticks since 1970-01-01, and the nanoseconds left over.
    #[inline]
    pub(crate) fn ticks(self, unit: TimeUnit) -> Option<(i64, i64)> {
        let (days, nanos) = self.days_and_nanos();
        let (ticks, rest) = whole_ticks(nanos, unit);
        Some((
            (i128::from(days) * i128::from(whole_ticks(DAY, unit).0) + i128::from(ticks))
                .try_into()
                .ok()?,
            rest,
        ))
    }

    /// The days since 1970-01-01, and the time within that day. Only an odd value needs a division, in 128 bits.
    #[inline]
    fn days_and_nanos(self) -> (i64, i64) {
        if self.day >= 0 && (0..DAY).contains(&self.nanos_of_day) {
            return (i64::from(self.day) - UNIX_DAY, self.nanos_of_day);
        }
        (
            self.nanos().div_euclid(DAY.into()) as i64,
            self.nanos().rem_euclid(DAY.into()) as i64,
        )
    }

    /// Appends the text that `Display` gives, without the cost of a formatter.
    pub fn write_text(&self, out: &mut Vec<u8>) {
        let (days, ticks) = self.days_and_nanos();
        write_date(days, out);
        out.push(b'T');
        Time {
            ticks,
            unit: TimeUnit::Nanos,
            utc: false,
        }
        .write_text(out);
    }
}

/// The whole ticks in `nanos`, and what is left over. Each divisor is a constant, so it costs only a multiplication.
#[inline]
fn whole_ticks(nanos: i64, unit: TimeUnit) -> (i64, i64) {
    match unit {
        TimeUnit::Millis => (nanos / 1_000_000, nanos % 1_000_000),
        TimeUnit::Micros => (nanos / 1_000, nanos % 1_000),
        TimeUnit::Nanos => (nanos, 0),
    }
}

/// `nanos` in `unit`, if that loses nothing and fits.
pub(crate) fn exact_ticks(nanos: i128, unit: TimeUnit) -> Option<i64> {
    if let Ok(nanos) = nanos.try_into() {
        let (ticks, rest) = whole_ticks(nanos, unit);
        return (rest == 0).then_some(ticks);
    }
    let tick = i128::from(unit.nanos());
    (nanos / tick).try_into().ok().filter(|_| nanos % tick == 0)
}

impl Interval {
    pub(crate) fn from_bytes(bytes: [u8; 12]) -> Interval {
        let [months, days, millis] = bytemuck::cast(bytes);
        Interval {
            months,
            days,
            millis,
        }
    }

    pub(crate) fn to_bytes(self) -> [u8; 12] {
        bytemuck::cast([self.months, self.days, self.millis])
    }
}

/// An ISO 8601 duration, such as `P14M3DT0.250S`.
impl Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "P{}M{}DT{}.{:03}S",
            self.months,
            self.days,
            self.millis / 1000,
            self.millis % 1000
        )
    }
}

fn pair(value: u64) -> [u8; 2] {
    const PAIRS: [[u8; 2]; 128] = {
        let (mut pairs, mut n) = ([[0; 2]; 128], 0);
        while n < 100 {
            pairs[n as usize] = [b'0' + n / 10, b'0' + n % 10];
            n += 1;
        }
        pairs
    };
    PAIRS[value as usize % 128]
}

// The calendar repeats every 400 years. Counting years from March puts the leap day last.
const DAYS_IN_ERA: i64 = 146_097;
const DAYS_FROM_MARCH_OF_YEAR_ZERO: i64 = 719_468;

fn civil(days: i64) -> (i64, i64, i64) {
    let days = days + DAYS_FROM_MARCH_OF_YEAR_ZERO;
    let (era, quarter_days) = (
        days.div_euclid(DAYS_IN_ERA),
        4 * days.rem_euclid(DAYS_IN_ERA) + 3,
    );
    let (century, quarter_days) = (quarter_days / DAYS_IN_ERA, (quarter_days % DAYS_IN_ERA) | 3);
    let (year, day) = (
        400 * era + 100 * century + quarter_days / 1461,
        quarter_days % 1461 / 4,
    );
    let (month, day) = ((5 * day + 2) / 153, (5 * day + 2) % 153 / 5 + 1);
    if month < 10 {
        (year, month + 3, day)
    } else {
        (year + 1, month - 9, day)
    }
}

fn days_of(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = if month > 2 {
        (year, month - 3)
    } else {
        (year - 1, month + 9)
    };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    365 * year + leap_days + (153 * month + 2) / 5 + day - 1 - DAYS_FROM_MARCH_OF_YEAR_ZERO
}

fn write_date(days: i64, out: &mut Vec<u8>) {
    let (year, month, day) = civil(days);
    let (month, day) = (pair(month as u64), pair(day as u64));
    if (0..=9999).contains(&year) {
        // With the length known, what is written next need not wait for the digits.
        let (century, year) = (pair(year as u64 / 100), pair(year as u64 % 100));
        out.extend_from_slice(&[century[0], century[1], year[0], year[1]]);
    } else {
        out.push(if year < 0 { b'-' } else { b'+' });
        push_digits(out, year.unsigned_abs(), 4);
    }
    out.extend_from_slice(&[b'-', month[0], month[1], b'-', day[0], day[1]]);
}

/// The text that is still to be parsed.
struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn eat(&mut self, any_of: &[u8]) -> Option<u8> {
        self.0.first().filter(|next| any_of.contains(next))?;
        self.0.split_off_first().copied()
    }

    /// Reads from `least` to `most` digits.
    fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let len = self
            .0
            .iter()
            .take(most)
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let digits = self.0.split_off(..len).filter(|_| len >= least)?;
        Some(
            digits
                .iter()
                .fold(0, |value, digit| value * 10 + i64::from(digit - b'0')),
        )
    }

    fn two_digits_after(&mut self, separator: u8) -> Option<i64> {
        self.eat(&[separator])
            .and_then(|_| self.number(2, 2))
            .filter(|&value| value < 60)
    }

    fn date(&mut self) -> Option<i64> {
        let sign = if self.eat(b"+-") == Some(b'-') { -1 } else { 1 };
        let date = (
            sign * self.number(4, 9)?,
            self.two_digits_after(b'-')?,
            self.two_digits_after(b'-')?,
        );
        Some(days_of(date.0, date.1, date.2)).filter(|&days| civil(days) == date)
    }

    /// The nanoseconds since midnight, up to 24:00:00.
    fn time(&mut self) -> Option<i64> {
        let mut nanos = (self.number(2, 2)? * 60 + self.two_digits_after(b':')?) * 60 * SECOND;
        if self.0.starts_with(b":") {
            nanos += self.two_digits_after(b':')? * SECOND;
            if self.eat(b".").is_some() {
                let before = self.0.len();
                nanos += self.number(1, 9)? * 10i64.pow((9 + self.0.len() - before) as u32);
            }
        }
        (nanos <= DAY).then_some(nanos)
    }

    /// The nanoseconds since 1970, and whether a zone was given.
    fn timestamp(&mut self) -> Option<(i128, bool)> {
        let midnight = i128::from(self.date()?) * i128::from(DAY);
        if self.eat(b"Tt ").is_none() {
            return Some((midnight, false));
        }
        let local = midnight + i128::from(self.time()?);
        let zoned = !self.0.is_empty();
        if !zoned || self.eat(b"Zz").is_some() {
            return Some((local, zoned));
        }
        self.eat(b" ");
        let sign = if self.eat(b"+-")? == b'-' { -1 } else { 1 };
        let hours = self.number(2, 2)?;
        let minutes = if self.eat(b":").is_some() || !self.0.is_empty() {
            self.number(2, 2)?
        } else {
            0
        };
        (hours < 24 && minutes < 60).then(|| {
            (
                local - i128::from(sign * (hours * 60 + minutes) * 60 * SECOND),
                true,
            )
        })
    }
}

fn parse<T>(text: &str, what: &str, read: impl FnOnce(&mut Cursor<'_>) -> Option<T>) -> Result<T> {
    let mut cursor = Cursor(text.as_bytes());
    read(&mut cursor)
        .filter(|_| cursor.0.is_empty())
        .ok_or_else(|| error!(Value, "{text:?} is not an ISO 8601 {what}"))
}

/// The ticks of the coarsest unit that holds `nanos`.
fn coarsest(nanos: i128) -> Option<(i64, TimeUnit)> {
    let units = [TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos];
    units
        .into_iter()
        .find_map(|unit| Some((exact_ticks(nanos, unit)?, unit)))
}

impl FromStr for Date {
    type Err = Error;

    fn from_str(text: &str) -> Result<Date> {
        parse(text, "date", |cursor| {
            cursor.date()?.try_into().ok().map(Date)
        })
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Time> {
        parse(text, "time", |cursor| {
            let (ticks, unit) = coarsest(cursor.time()?.into())?;
            Some(Time {
                ticks,
                unit,
                utc: cursor.eat(b"Zz").is_some(),
            })
        })
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Timestamp> {
        parse(text, "timestamp", |cursor| {
            let (nanos, utc) = cursor.timestamp()?;
            coarsest(nanos).map(|(ticks, unit)| Timestamp { ticks, unit, utc })
        })
    }
}

impl FromStr for Int96 {
    type Err = Error;

    fn from_str(text: &str) -> Result<Int96> {
        parse(text, "timestamp", |cursor| {
            Int96::from_nanos(cursor.timestamp()?.0)
        })
    }
}
