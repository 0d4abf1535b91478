//! pandas' `RangeIndex`, which is stored as three numbers and so holds only for one run of rows.

use std::fmt::{self, Display};

use super::json::Json;
use super::{pandas, set};
use crate::schema::KeyValue;

/// An index that pandas recorded as a range, and not as a column.
///
/// pandas uses it only if it is as long as the table. So a filter loses it, as pandas' own does. One
/// that has a name is data, and a [`Writer`](crate::Writer) refuses to lose that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RangeIndex {
    /// Its name as JSON, if it has one.
    pub name: Option<String>,
    /// The first row's label.
    pub start: i64,
    /// The label after the last row's.
    pub stop: i64,
    /// The distance between labels.
    pub step: i64,
}

impl RangeIndex {
    /// What an error tells a user whose range cannot be kept.
    pub const REMEDY: &str = "store it as a column with reset_index(), or drop it with reset_index(drop=True) or --drop-range-index";

    /// The range among `entries`.
    pub(super) fn find(entries: &[KeyValue]) -> Option<RangeIndex> {
        let root = Json::parse(KeyValue::find(entries, pandas::KEY)?)?;
        let [range] = root.get("index_columns").items() else {
            return None;
        };
        Some(RangeIndex {
            name: Some(range.get("name"))
                .filter(|name| **name != Json::Null)
                .map(Json::to_string),
            start: range.get("start").as_number()?,
            stop: range.get("stop").as_number()?,
            step: range.get("step").as_number().filter(|&step| step != 0)?,
        })
    }

    /// Gives `entries` this range or none, unless their index is made of columns.
    pub(super) fn store(range: Option<&RangeIndex>, entries: &mut Vec<KeyValue>) {
        let Some(root) = KeyValue::find(entries, pandas::KEY).and_then(Json::parse) else {
            return;
        };
        let level = range.map(|range| {
            let name = range
                .name
                .as_deref()
                .and_then(|name| Json::parse(name.as_bytes()));
            Json::object([
                ("kind", Json::text("range")),
                ("name", name.unwrap_or(Json::Null)),
                ("start", Json::word(range.start)),
                ("stop", Json::word(range.stop)),
                ("step", Json::word(range.step)),
            ])
        });
        let (old, new) = (root.get("index_columns").items(), Vec::from_iter(level));
        if old != new && old.iter().all(|level| level.as_text().is_none()) {
            let text = root.with("index_columns", Json::List(new)).to_string();
            set(entries, pandas::KEY, Some(text.as_bytes()));
        }
    }

    /// The index that pandas gives a table that has none.
    pub(super) fn counting(rows: u64) -> RangeIndex {
        RangeIndex {
            name: None,
            start: 0,
            stop: rows.try_into().unwrap_or(i64::MAX),
            step: 1,
        }
    }

    /// Whether it only counts the rows from 0, so that nothing is lost without it.
    pub fn is_default(&self) -> bool {
        (&self.name, self.start, self.step) == (&None, 0, 1)
    }

    /// The number of rows that it labels.
    pub fn rows(&self) -> u64 {
        let span =
            (i128::from(self.stop) - i128::from(self.start)) * i128::from(self.step.signum());
        (span.max(0) as u64).div_ceil(self.step.unsigned_abs().max(1))
    }

    /// The labels of only these rows, if it has them.
    pub fn slice(&self, rows: std::ops::Range<u64>) -> Option<RangeIndex> {
        let label = |row: u64| {
            self.start
                .checked_add(self.step.checked_mul(row.try_into().ok()?)?)
        };
        let (start, stop) = (label(rows.start)?, label(rows.end)?);
        (rows.end <= self.rows()).then(|| RangeIndex {
            start,
            stop,
            ..self.clone()
        })
    }

    /// One range for both, if `next` goes on where this ends.
    pub(super) fn followed_by(&self, next: &RangeIndex) -> Option<RangeIndex> {
        let end = i128::from(self.start) + i128::from(self.rows()) * i128::from(self.step);
        let goes_on = (&self.name, end, self.step) == (&next.name, next.start.into(), next.step);
        goes_on.then(|| RangeIndex {
            stop: next.stop,
            ..self.clone()
        })
    }

    /// The range for some inputs together. Each comes with its number of rows, and they are in order.
    ///
    /// Where no one range has their labels, there is none, as when pandas reads them together. But an
    /// index with a name is data. So that comes out as a range of no rows, which readers pass over
    /// and a [`Writer`](crate::Writer) refuses.
    pub fn join(inputs: &[(Option<&RangeIndex>, u64)]) -> Option<RangeIndex> {
        let total = inputs
            .iter()
            .fold(0u64, |sum, (_, rows)| sum.saturating_add(*rows));
        // Each part of a folder has the range of the whole.
        let first = inputs.first()?.0;
        if inputs.iter().all(|(range, _)| *range == first)
            && first.is_some_and(|all| all.rows() == total)
        {
            return first.cloned();
        }
        let whole = inputs.iter().filter(|(_, rows)| *rows > 0);
        let mut whole = whole.map(|(range, rows)| range.filter(|range| range.rows() == *rows));
        let named = whole.clone().flatten().find(|range| range.name.is_some());
        let first = whole.next()?.cloned();
        let united =
            first.and_then(|first| whole.try_fold(first, |all, next| all.followed_by(next?)));
        united.or(named.map(RangeIndex::lost))
    }

    /// What stands for a named index that no range can hold.
    pub(super) fn lost(&self) -> RangeIndex {
        RangeIndex {
            name: self.name.clone(),
            ..RangeIndex::counting(0)
        }
    }
}

/// As pandas prints it.
impl Display for RangeIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RangeIndex({}, {}, {}", self.start, self.stop, self.step)?;
        self.name
            .iter()
            .try_for_each(|name| write!(f, ", name={name}"))?;
        f.write_str(")")
    }
}
