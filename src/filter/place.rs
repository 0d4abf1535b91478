//! Finds where a literal lies among the values of a column's type, exactly.

use std::cmp::Ordering;

use super::literal::{Constant, Literal};
use crate::value::decimal;
use crate::value::key::{self, Domain, Key};
use crate::{Decimal, Int96, Interval, Layout, Result, Time, Timestamp, Type, Uuid};

/// The least key whose value is at least the literal, and the least whose value is greater. They are the same if the
/// literal lies between two values.
pub(super) struct Place {
    pub at_least: Key<'static>,
    pub greater: Key<'static>,
}

impl Place {
    /// For a literal that is equal to `key`, or lies on that `side` of it with no value between them.
    fn beside(key: Key<'static>, side: Ordering) -> Place {
        let pick = |above: bool| if above { key.next() } else { key.clone() };
        Place {
            at_least: pick(side.is_gt()),
            greater: pick(side.is_ge()),
        }
    }

    fn of_bytes(bytes: &[u8]) -> Place {
        Place::beside(Key::Bytes(bytes.to_vec().into()), Ordering::Equal)
    }

    fn of_ticks(nanos: i128, tick: i64) -> Place {
        Place::beside(
            Key::Number(nanos.div_euclid(tick.into())),
            nanos.rem_euclid(tick.into()).cmp(&0),
        )
    }

    /// `None` if the comparison is null whatever the row holds.
    pub fn of(literal: &Literal, ty: &Type) -> Result<Option<Place>> {
        let binary = ty.layout() == Layout::Views || matches!(ty, Type::FixedBinary(_));
        let place = match (&literal.0, ty) {
            (Constant::Null, _) | (_, Type::Null) => return Ok(None),
            (Constant::Bool(value), Type::Bool) => Some(Place::of_ticks((*value).into(), 1)),
            (Constant::Text(text), _) if binary => Some(Place::of_bytes(text.as_bytes())),
            (Constant::Bytes(bytes), _) if binary || *ty == Type::Uuid => {
                Some(Place::of_bytes(bytes))
            }
            (Constant::Text(text), Type::Bool) => text
                .to_lowercase()
                .parse::<bool>()
                .ok()
                .map(|value| Place::of_ticks(value.into(), 1)),
            (Constant::Number(text), _) => number(text, ty),
            (Constant::Text(text), _) => number(text, ty).or_else(|| typed(text, ty)),
            (Constant::Typed("uuid", text), Type::FixedBinary(16)) => typed(text, &Type::Uuid),
            (Constant::Typed(_, text), _) => typed(text, ty),
            _ => None,
        };
        let hint = match (&literal.0, ty) {
            (Constant::Number(_) | Constant::Bool(_), _) if binary => {
                "; text goes in single quotes"
            }
            (_, Type::Date) => "; write it as '2024-02-29'",
            (_, Type::Time { .. }) => "; write it as '13:05:00'",
            (_, Type::Timestamp { .. } | Type::Int96) => "; write it as '2024-02-29 13:05:00'",
            (_, Type::Interval) => "; write it as 'P14M3DT0.250S'",
            _ => "",
        };
        place.map(Some).ok_or_else(|| {
            error!(
                Schema,
                "its type is {ty}, which cannot be compared with {}{hint}",
                literal.brief()
            )
        })
    }
}

/// Whether `text` is a value of the type that one of the type names stands for.
#[inline]
pub(super) fn is_valid(type_name: &str, text: &str) -> bool {
    match type_name {
        "date" => text.parse::<crate::Date>().is_ok(),
        "time" => text.parse::<Time>().is_ok(),
        "timestamp" => moment(text).is_some(),
        "interval" => interval(text).is_some(),
        _ => text.parse::<Uuid>().is_ok(),
    }
}

/// A time with no zone compares as though it were in UTC: the machine's zone never matters.
fn typed(text: &str, ty: &Type) -> Option<Place> {
    Some(match ty {
        Type::Date => Place::of_ticks(moment(text)?, 86_400_000_000_000),
        Type::Timestamp { unit, .. } => Place::of_ticks(moment(text)?, unit.nanos()),
        Type::Int96 => Place::of_ticks(moment(text)?, 1),
        Type::Time { unit, .. } => {
            Place::of_ticks(text.parse::<Time>().ok()?.nanos(), unit.nanos())
        }
        Type::Interval => Place::of_ticks(key::interval_millis(interval(text)?), 1),
        Type::Uuid => Place::of_bytes(&text.parse::<Uuid>().ok()?.0),
        _ => return None,
    })
}

/// The nanoseconds since 1970. One type reaches further, and the other is finer far from 1970.
fn moment(text: &str) -> Option<i128> {
    text.parse()
        .map(Timestamp::nanos)
        .or_else(|_| text.parse().map(Int96::nanos))
        .ok()
}

/// Parses the form that an interval prints in. Each part may be left out.
fn interval(text: &str) -> Option<Interval> {
    let text = text.strip_prefix('P').filter(|rest| !rest.is_empty())?;
    let (date, time) = text.split_once('T').unwrap_or((text, "0S"));
    let (months, days) = date.split_once('M').unwrap_or(("0", date));
    let days = if days.is_empty() {
        "0"
    } else {
        days.strip_suffix('D')?
    };
    let millis = time
        .strip_suffix('S')?
        .parse::<Decimal>()
        .ok()?
        .rescale(3)?
        .try_into()
        .ok()?;
    Some(Interval {
        months: months.parse().ok()?,
        days: days.parse().ok()?,
        millis,
    })
}

fn number(text: &str, ty: &Type) -> Option<Place> {
    let (double, domain) = (text.parse::<f64>().ok()?, Domain::of(ty));
    let exact_double = double.fract() == 0.0 && text.contains(['e', 'E']);
    match (ty, domain) {
        (_, Domain::Float(width)) => Some(float(text, double, width)),
        (Type::Date | Type::Time { .. } | Type::Timestamp { .. }, _) => None,
        (Type::Decimal { scale, .. }, _) => Some(scaled(text, double, *scale, domain)),
        (_, Domain::Signed(_) | Domain::Unsigned(_)) if exact_double => {
            Some(scaled(&format!("{double:.0}"), double, 0, domain))
        }
        (_, Domain::Bool | Domain::Signed(_) | Domain::Unsigned(_)) => {
            Some(scaled(text, double, 0, domain))
        }
        _ => None,
    }
}

/// Places a number among the integers that stand for multiples of `10^-scale`.
fn scaled(text: &str, double: f64, scale: u16, domain: Domain) -> Place {
    let (wide, width, most_digits) = match domain {
        Domain::Wide(width) => (domain, width, (width / 32 * 76).min(u16::MAX.into())),
        _ => (Domain::Signed(16), 16, 38),
    };
    let beyond = || {
        let mut extreme = vec![if double < 0.0 { 0 } else { 0xff }; width];
        extreme[width - 1] ^= 0x80;
        Place::beside(
            wide.key(&extreme).into_owned(),
            if double < 0.0 {
                Ordering::Less
            } else {
                Ordering::Greater
            },
        )
    };
    let Some((negative, digits, own_scale)) = decimal::split(text) else {
        return if double == 0.0 {
            Place::beside(wide.key(&vec![0; width]).into_owned(), Ordering::Equal)
        } else {
            beyond()
        };
    };
    let dropped = (own_scale - i64::from(scale)).clamp(0, digits.len() as i64);
    let (kept, rest) = digits.split_at(digits.len() - dropped as usize);
    let kept: String = kept.iter().map(|digit| char::from(b'0' + digit)).collect();
    let shift = (i64::from(scale) - own_scale).clamp(0, i32::MAX.into());
    let whole = format!("{}0{kept}e{shift}", if negative { "-" } else { "" });
    let side = match rest.iter().any(|&digit| digit > 0) {
        false => Ordering::Equal,
        true if negative => Ordering::Less,
        true => Ordering::Greater,
    };
    let cell = decimal::parse(&whole, most_digits as u16, 0, width);
    cell.map_or_else(beyond, |cell| {
        Place::beside(wide.key(&cell).into_owned(), side)
    })
}

/// An integer or a double keeps its exact value. A number such as `0.1` has none in binary, so as in DuckDB it stands
/// for the nearest float of the column's width.
fn float(text: &str, double: f64, width: usize) -> Place {
    let infinity = key::infinity(width);
    if double.is_nan() {
        return Place::beside(Key::Number(infinity + 1), Ordering::Equal);
    }
    let (near, side) = match text.parse::<i128>() {
        Ok(integer) => (double, integer.cmp(&(double as i128))),
        _ if width < 8 && !text.contains(['e', 'E']) => (
            text.parse::<f32>().map_or(double, f64::from),
            Ordering::Equal,
        ),
        _ => (double, Ordering::Equal),
    };
    let (mut low, mut high) = (-infinity, infinity);
    while low < high {
        let middle = (low + high) >> 1;
        if key::float_of(middle, width) < near {
            low = middle + 1
        } else {
            high = middle
        }
    }
    Place::beside(
        Key::Number(low),
        if key::float_of(low, width) == near {
            side
        } else {
            Ordering::Less
        },
    )
}
