//! Sets of keys, as runs with sorted ends.

use super::Verdict;
use crate::value::key::{Domain, Key};

/// The keys at which membership flips, rising: the set is `cuts[0]..cuts[1]`, `cuts[2]..cuts[3]`, and so on. With an
/// odd number of cuts, the last run has no end.
#[derive(Clone, Debug, Default)]
pub(crate) struct Set {
    cuts: Vec<Key<'static>>,
}

impl Set {
    /// The keys from `start` up to but not including `end`.
    pub fn run(start: Key<'static>, end: Option<Key<'static>>) -> Set {
        let empty = end.as_ref().is_some_and(|end| *end <= start);
        Set {
            cuts: if empty {
                Vec::new()
            } else {
                [start].into_iter().chain(end).collect()
            },
        }
    }

    /// The numbers of `rows`, which are in order and do not overlap.
    pub fn of_rows(rows: &mut dyn Iterator<Item = std::ops::Range<u64>>) -> Set {
        let mut cuts = Vec::new();
        for cut in rows
            .flat_map(|rows| [rows.start, rows.end])
            .map(|row| Key::Number(row.into()))
        {
            if cuts.pop_if(|last| *last == cut).is_none() {
                cuts.push(cut);
            }
        }
        Set { cuts }
    }

    /// Every key that a value of `domain` can have.
    pub fn whole(domain: Domain) -> Set {
        match domain.numbers() {
            Some(keys) => Set::run(
                Key::Number(*keys.start()),
                keys.end().checked_add(1).map(Key::Number),
            ),
            None => Set::run(Key::Bytes(Vec::new().into()), None),
        }
    }

    /// The keys that are in `all` of `sets`, of which there is at least one, or else in any of them.
    pub fn join(all: bool, sets: Vec<Set>) -> Set {
        let least = if all { sets.len() as isize } else { 1 };
        Set::counted(sets, least..isize::MAX)
    }

    /// The keys of `domain` that are not in this set, which lies within it.
    pub fn complement(self, domain: Domain) -> Set {
        Set::counted(vec![self, Set::whole(domain)], 1..2)
    }

    /// The keys for which the number of `sets` that hold them is among `wanted`.
    fn counted(sets: Vec<Set>, wanted: std::ops::Range<isize>) -> Set {
        let mut steps = std::collections::BinaryHeap::new();
        for set in sets {
            steps.extend(set.cuts.into_iter().zip([1, -1].into_iter().cycle()));
        }
        let (mut cuts, mut count) = (Vec::new(), 0);
        for (key, step) in steps.into_sorted_vec() {
            count += step;
            if wanted.contains(&count) != (cuts.len() % 2 == 1)
                && cuts.pop_if(|last| *last == key).is_none()
            {
                cuts.push(key);
            }
        }
        Set { cuts }
    }

    pub fn cuts(&self) -> &[Key<'static>] {
        &self.cuts
    }

    /// The first and last key of each run, if the keys are numbers.
    pub fn numbers(&self) -> impl Iterator<Item = (i128, i128)> + '_ {
        self.cuts.chunks(2).filter_map(|run| match *run {
            [Key::Number(start), Key::Number(end)] => Some((start, end - 1)),
            [Key::Number(start)] => Some((start, i128::MAX)),
            _ => None,
        })
    }

    /// Every key, unless there are more than `most`.
    pub fn points(&self, most: usize) -> Option<Vec<Key<'static>>> {
        let mut points = Vec::new();
        for run in self.cuts.chunks(2) {
            match run {
                [Key::Number(start), Key::Number(end)] if end.abs_diff(*start) <= most as u128 => {
                    points.extend((*start..*end).map(Key::Number));
                }
                [start, end] if start.next() == *end => points.push(start.clone()),
                _ => return None,
            }
            if points.len() > most {
                return None;
            }
        }
        Some(points)
    }

    fn cuts_up_to(&self, key: &Key<'_>) -> usize {
        self.cuts.partition_point(|cut| cut <= key)
    }

    pub fn contains(&self, key: &Key<'_>) -> bool {
        self.cuts_up_to(key) % 2 == 1
    }

    /// Whether the keys from `min` to `max`, or with no end, are members.
    pub fn verdict(&self, min: &Key<'_>, max: Option<&Key<'_>>) -> Verdict {
        let (first, last) = (
            self.cuts_up_to(min),
            max.map_or(self.cuts.len(), |max| self.cuts_up_to(max)),
        );
        if first == last {
            Verdict::certain(first % 2 == 1)
        } else {
            Verdict::Maybe
        }
    }
}
