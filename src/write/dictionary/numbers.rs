//! The dictionary of values of 4 or 8 bytes.

use super::Runs;
use super::table::{STRETCH, Table};
use crate::bits;

/// Values are taken as signed integers, whatever they mean.
pub(super) enum Numbers {
    /// While the values lie close together: `numbers[value - base]` is one more than a value's number, or 0.
    Direct {
        keys: Vec<u64>,
        base: i64,
        numbers: Vec<u32>,
    },
    Hashed(Table<u64>),
}

impl Numbers {
    pub fn new() -> Numbers {
        Numbers::Direct {
            keys: Vec::with_capacity(32),
            base: 0,
            numbers: Vec::new(),
        }
    }

    pub fn keys(&self) -> &[u64] {
        match self {
            Numbers::Direct { keys, .. } | Numbers::Hashed(Table { keys, .. }) => keys,
        }
    }

    pub fn index<T: Copy + Ord + Into<i64>>(&mut self, values: &[T], out: &mut [u32]) {
        let mut done = 0;
        while done < values.len() {
            match self {
                Numbers::Direct {
                    keys,
                    base,
                    numbers,
                } => {
                    done += index_directly(&values[done..], keys, *base, numbers, &mut out[done..]);
                    if done < values.len() {
                        let (least, greatest) = bits::extremes(&values[done..], |value| value);
                        self.cover(least.into(), greatest.into(), values.len());
                    }
                }
                Numbers::Hashed(table) => {
                    return index_by_hash(&values[done..], table, &mut out[done..]);
                }
            }
        }
    }

    /// Makes room for a range of values, or changes to hashing if that is too wide for pages of `count`.
    fn cover(&mut self, least: i64, greatest: i64, count: usize) {
        let Numbers::Direct { keys, .. } = self else {
            return;
        };
        let keys = std::mem::take(keys);
        let (least, greatest) = keys.iter().fold((least, greatest), |(a, b), &key| {
            (a.min(key as i64), b.max(key as i64))
        });
        let (span, widest) = (greatest.abs_diff(least), (8 * count).clamp(256, 1 << 20));
        if span >= widest as u64 {
            return *self = Numbers::Hashed(Table::new(keys, count));
        }
        // A margin on both sides spares most later pages from coming here.
        let margin = span as usize / 8 + 8;
        let (base, mut numbers) = (
            least.wrapping_sub(margin as i64),
            vec![0; span as usize + 2 * margin],
        );
        keys.iter()
            .zip(1..)
            .for_each(|(&key, number)| numbers[key.wrapping_sub(base as u64) as usize] = number);
        *self = Numbers::Direct {
            keys,
            base,
            numbers,
        };
    }
}

/// Stops at the first value that `numbers` does not cover, and returns how many came before it.
#[inline(never)]
fn index_directly<T: Copy + Eq + Into<i64>>(
    values: &[T],
    keys: &mut Vec<u64>,
    base: i64,
    numbers: &mut [u32],
    out: &mut [u32],
) -> usize {
    #[cold]
    fn add(keys: &mut Vec<u64>, key: i64) -> u32 {
        keys.push(key as u64);
        keys.len() as u32
    }
    let mut number = |value: T| {
        let number =
            numbers.get_mut(usize::try_from(value.into().wrapping_sub(base) as u64).ok()?)?;
        if *number == 0 {
            *number = add(keys, value.into());
        }
        Some(*number - 1)
    };
    let (mut done, mut runs) = (0, Runs::default());
    'whole: for (values, out) in values
        .as_chunks::<64>()
        .0
        .iter()
        .zip(out.as_chunks_mut::<64>().0)
    {
        if runs.covers(values) {
            let Some(number) = number(values[0]) else {
                break;
            };
            out.fill(number);
        } else {
            for (values, out) in values
                .as_chunks::<8>()
                .0
                .iter()
                .zip(out.as_chunks_mut::<8>().0)
            {
                for at in 0..8 {
                    let Some(number) = number(values[at]) else {
                        break 'whole;
                    };
                    out[at] = number;
                }
            }
            runs.note(out);
        }
        done += 64;
    }
    let rest = values[done..].iter().zip(&mut out[done..]);
    done + rest
        .map_while(|(&value, out)| number(value).map(|number| *out = number))
        .count()
}

#[inline(never)]
fn index_by_hash<T: Copy + Into<i64>>(values: &[T], table: &mut Table<u64>, out: &mut [u32]) {
    let (key, mut missed) = (|value: T| value.into() as u64, [0; STRETCH]);
    for (values, out) in values.chunks(STRETCH).zip(out.chunks_mut(STRETCH)) {
        for &place in table.find_known(values, key, out, &mut missed) {
            out[usize::from(place)] = table.number(key(values[usize::from(place)]), |_| true);
        }
    }
}
