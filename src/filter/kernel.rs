//! Tests every slot of a column against a set of keys.

use bytes::Bytes;

use super::set::Set;
use crate::column::views::{INLINE, resolve, view_of};
use crate::value::key::{self, Domain, Key};
use crate::{Column, Data, Views, bits, buffer};

/// Up to this many runs or values take one pass each. More are searched, value by value.
const FEW: usize = 8;

/// A set in the form that is quickest to test its column with.
pub(super) enum Kernel {
    /// The first bit pattern of each run, rising, and how many more follow it. The last run may wrap around.
    Runs {
        width: usize,
        runs: Vec<(u128, u128)>,
    },
    /// A few strings, which are the members or else the only ones that are not.
    Strings {
        members: bool,
        strings: Vec<Vec<u8>>,
    },
    /// The [`head`] of each of the set's cuts.
    Heads(Vec<u128>),
    Search,
}

impl Kernel {
    pub fn new(set: &Set, domain: Domain) -> Kernel {
        let strings = |members: bool, set: &Set| {
            let bytes = |key| {
                if let Key::Bytes(bytes) = key {
                    Some(bytes.into_owned())
                } else {
                    None
                }
            };
            Some(Kernel::Strings {
                members,
                strings: set.points(FEW)?.into_iter().filter_map(bytes).collect(),
            })
        };
        match domain {
            Domain::Signed(width) | Domain::Unsigned(width) | Domain::Float(width) => {
                Kernel::Runs {
                    width,
                    runs: bit_patterns(set, domain, width),
                }
            }
            Domain::Bytes => {
                let few =
                    strings(true, set).or_else(|| strings(false, &set.clone().complement(domain)));
                let head = |cut| head(view_of(bytes_of(cut), 0, 0), || bytes_of(cut));
                few.unwrap_or_else(|| Kernel::Heads(set.cuts().iter().map(head).collect()))
            }
            _ => Kernel::Search,
        }
    }

    /// A set bit for each slot, null or not, that holds a member of `set`. Bits after the last slot mean nothing.
    pub fn apply(&self, set: &Set, column: &Column) -> Vec<u64> {
        let mut out = vec![0; column.len().div_ceil(64)];
        match (self, column.data()) {
            (_, Data::Bits(bits)) => {
                let [clear, ones] =
                    [0, 1].map(|bit| u64::from(set.contains(&Key::Number(bit))).wrapping_neg());
                out.iter_mut()
                    .zip(bits.words())
                    .for_each(|(out, word)| *out = word & ones | !word & clear);
            }
            (Kernel::Runs { width, runs }, Data::Fixed(bytes)) => match width {
                1 => in_runs_8(bytes, runs, &mut out),
                2 => in_runs_16(bytes, runs, &mut out),
                4 => in_runs_32(bytes, runs, &mut out),
                8 => in_runs_64(bytes, runs, &mut out),
                _ => in_runs_128(bytes, runs, &mut out),
            },
            (Kernel::Strings { members, strings }, Data::Views(views)) => {
                strings
                    .iter()
                    .for_each(|string| equal_strings(views, string, &mut out));
                out.iter_mut()
                    .filter(|_| !members)
                    .for_each(|word| *word = !*word);
            }
            (Kernel::Heads(heads), Data::Views(views)) => {
                search_strings(views, heads, set.cuts(), &mut out)
            }
            _ => {
                let domain = Domain::of(column.ty());
                for row in 0..column.len() {
                    out[row / 64] |=
                        u64::from(set.contains(&domain.key_at(column, row))) << (row % 64);
                }
            }
        }
        out
    }
}

/// The members as runs of unsigned bit patterns, so that one kernel a width serves every type of number.
fn bit_patterns(set: &Set, domain: Domain, width: usize) -> Vec<(u128, u128)> {
    let all = u128::MAX >> (128 - 8 * width);
    let mut runs = Vec::new();
    let mut push = |first: i128, last: i128| {
        runs.extend((first <= last).then_some((first as u128 & all, last as u128 & all)))
    };
    for (first, last) in set.numbers() {
        if domain == Domain::Float(width) {
            let (sign, infinity) = (key::sign_bit(width), key::infinity(width));
            push(first.max(0), if last > infinity { sign - 1 } else { last });
            push(sign - last.min(0), sign - first);
            push(
                sign + infinity + 1,
                if last > infinity { 2 * sign - 1 } else { 0 },
            );
        } else {
            push(first, last.min(-1));
            push(first.max(0), last);
        }
    }
    runs.sort_unstable();
    runs.dedup_by(|next, run| {
        let touches = run.1 + 1 == next.0;
        run.1 = if touches { next.1 } else { run.1 };
        touches
    });
    if let [(0, end), .., (_, last)] = &mut runs[..]
        && *last == all
    {
        *last = *end;
        runs.remove(0);
    }
    runs.into_iter()
        .map(|(first, last)| (first, last.wrapping_sub(first) & all))
        .collect()
}

/// Sets the bit of each value that passes `test`.
#[inline(always)]
fn mark<T>(values: &[T], out: &mut [u64], test: impl Fn(&T) -> bool) {
    let (mut bytes, mut words) = ([0; 512], [0; 8]);
    for (out, values) in out.chunks_mut(words.len()).zip(values.chunks(bytes.len())) {
        for (byte, value) in bytes.iter_mut().zip(values) {
            *byte = test(value).into();
        }
        bits::at_least(&bytes[..values.len()], 1, &mut words);
        out.iter_mut()
            .zip(words)
            .for_each(|(word, marks)| *word |= marks);
    }
}

macro_rules! in_runs {
    ($($name:ident: $ty:ty),+) => {$(
        fn $name(bytes: &Bytes, runs: &[(u128, u128)], out: &mut [u64]) {
            let values: &[$ty] = buffer::cast(bytes);
            if runs.len() > FEW {
                return mark(values, out, |&value| {
                    let after = runs.partition_point(|run| run.0 as $ty <= value);
                    let (first, more) = runs[after.checked_sub(1).unwrap_or(runs.len() - 1)];
                    value.wrapping_sub(first as $ty) <= more as $ty
                });
            }
            for &(first, more) in runs {
                let (first, more) = (first as $ty, more as $ty);
                bits::vectorized(
                    #[inline(always)]
                    || mark(values, out, |value| value.wrapping_sub(first) <= more),
                );
            }
        }
    )+};
}
in_runs!(in_runs_8: u8, in_runs_16: u16, in_runs_32: u32, in_runs_64: u64, in_runs_128: u128);

fn equal_strings(views: &Views, string: &[u8], out: &mut [u64]) {
    let wanted = view_of(string, 0, 0);
    if string.len() <= INLINE {
        return mark(views.views(), out, |&view| view == wanted);
    }
    // The low half of a view is the length and the first four bytes.
    mark(views.views(), out, |view| {
        *view as u64 == wanted as u64 && resolve(view, views.buffers()) == string
    });
}

fn bytes_of<'a>(key: &'a Key<'_>) -> &'a [u8] {
    if let Key::Bytes(bytes) = key {
        bytes
    } else {
        &[]
    }
}

/// A string's first 12 bytes and its length up to 13, as a number. Only long strings can differ and have the same.
#[inline(always)]
fn head<'a>(view: u128, value: impl FnOnce() -> &'a [u8]) -> u128 {
    let len = (view as u32).min(INLINE as u32 + 1);
    let bytes = if len as usize <= INLINE {
        view >> 32
    } else {
        let value = value();
        u128::from(bits::bytes_at(value, 0)) | u128::from(bits::padded::<u32>(value, 8)) << 64
    };
    bytes.swap_bytes() | u128::from(len)
}

fn search_strings(views: &Views, heads: &[u128], cuts: &[Key<'_>], out: &mut [u64]) {
    let passes = |view: &u128| {
        let value = || resolve(view, views.buffers());
        let own = head(*view, value);
        let mut passed = heads.partition_point(|&cut| cut <= own);
        if heads[..passed].last() == Some(&own) && own as u32 as usize > INLINE {
            let first = heads[..passed].partition_point(|&cut| cut < own);
            passed = first + cuts[first..passed].partition_point(|cut| bytes_of(cut) <= value());
        }
        passed % 2 == 1
    };
    if heads.len() > FEW {
        return mark(views.views(), out, passes);
    }
    // The four bytes in each view settle most values with no branch. No value lies before the empty string.
    let (views, mut open, from_empty) =
        (views.views(), vec![0; out.len()], heads.first() == Some(&0));
    let prefixes: Vec<u32> = views
        .iter()
        .map(|view| ((view >> 32) as u32).swap_bytes())
        .collect();
    out.fill(u64::from(from_empty).wrapping_neg());
    for head in &heads[usize::from(from_empty)..] {
        let (cut, mut beyond) = ((head >> 96) as u32, vec![0; out.len()]);
        bits::vectorized(
            #[inline(always)]
            || {
                mark(&prefixes, &mut beyond, move |&prefix| prefix > cut);
                mark(&prefixes, &mut open, move |&prefix| prefix == cut);
            },
        );
        out.iter_mut()
            .zip(beyond)
            .for_each(|(word, beyond)| *word ^= beyond);
    }
    for ((word, open), views) in out.iter_mut().zip(open).zip(views.chunks(64)) {
        *word = bits::ones(open).fold(*word & !open, |word, place| {
            word | u64::from(passes(&views[place])) << place
        });
    }
}
