//! The bounds and counts of pages and chunks.

use std::cmp::Ordering;

use bytemuck::pod_read_unaligned as read;

use super::physical::Values;
use crate::buffer::{Block, cast};
use crate::column::views::resolve;
use crate::thrift::{BINARY, BOOL, Encoder, I64};
use crate::{Leaf, Physical, Type, bits};

/// How a leaf's stored values compare.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// Little-endian integers.
    Signed,
    Unsigned,
    /// Floats, where NaN is left out and a zero stands for both zeros.
    Float,
    /// Floats under `IEEE_754_TOTAL_ORDER`, where the zeros differ.
    TotalFloat,
    /// Big-endian integers of any length.
    Decimal,
    Bytes,
    /// No bounds may be written.
    Undefined,
}

impl Order {
    /// The order that the leaf's type defines.
    pub fn of(leaf: &Leaf) -> Order {
        match (&leaf.ty, leaf.physical) {
            _ if leaf.annotation_ignored => Order::Undefined,
            (
                Type::Null
                | Type::Int96
                | Type::Interval
                | Type::Geometry { .. }
                | Type::Geography { .. },
                _,
            ) => Order::Undefined,
            (Type::UInt8 | Type::UInt16 | Type::UInt32 | Type::UInt64, _) => Order::Unsigned,
            (Type::Float16 | Type::Float32 | Type::Float64, _) => Order::Float,
            (_, Physical::Boolean | Physical::Int32 | Physical::Int64) => Order::Signed,
            (Type::Decimal { .. }, _) => Order::Decimal,
            _ => Order::Bytes,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Order::Float | Order::TotalFloat)
    }

    fn compare(self, first: &[u8], second: &[u8]) -> Ordering {
        match self {
            Order::Bytes | Order::Undefined => first.cmp(second),
            Order::Decimal if first.len() == second.len() => {
                (first[0] as i8, first).cmp(&(second[0] as i8, second))
            }
            Order::Decimal => {
                let (len, negative) = (first.len().max(second.len()), |value: &[u8]| {
                    value[0] >= 0x80
                });
                let extended = |value: &[u8], at: usize| match (at + value.len()).checked_sub(len) {
                    Some(at) => value[at],
                    None => u8::from(negative(value)) * 0xff,
                };
                let bytes = || {
                    (0..len)
                        .map(|at| extended(first, at))
                        .cmp((0..len).map(|at| extended(second, at)))
                };
                negative(second).cmp(&negative(first)).then_with(bytes)
            }
            _ => self.rank(first).cmp(&self.rank(second)),
        }
    }

    /// An integer that sorts as the little-endian number does.
    fn rank(self, value: &[u8]) -> i64 {
        let mut word = [0; 8];
        word[8 - value.len()..].copy_from_slice(value);
        match (self, i64::from_le_bytes(word)) {
            (Order::Unsigned, word) => word ^ i64::MIN,
            (Order::Signed, word) => word,
            (_, word) => float_rank(word),
        }
    }
}

/// Makes a float's bits sort as the float does, and back.
#[inline(always)]
fn float_rank(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

#[inline(always)]
fn is_nan(value: &[u8]) -> bool {
    match value.len() {
        2 => read::<u16>(value) & 0x7fff > 0x7c00,
        4 => read::<f32>(value).is_nan(),
        _ => read::<f64>(value).is_nan(),
    }
}

/// The least and greatest byte arrays so far. Most are ruled out by the four bytes in their views.
pub(super) struct ByteRange<'a> {
    /// A value whose [`rank`](ByteRange::rank) is within these, ends included, is within the range.
    inner: (i64, i64),
    values: Option<(&'a [u8], &'a [u8])>,
}

impl Default for ByteRange<'_> {
    fn default() -> Self {
        ByteRange {
            inner: (i64::MAX, i64::MIN),
            values: None,
        }
    }
}

impl<'a> ByteRange<'a> {
    /// The first four bytes and then the length, which is all there is to know of a value of up to four.
    #[inline(always)]
    fn rank(view: u128) -> i64 {
        i64::from(((view >> 32) as u32).swap_bytes()) << 3 | i64::from((view as u32).min(5))
    }

    #[inline(always)]
    pub fn may_grow(&self, view: u128) -> bool {
        (ByteRange::rank(view) < self.inner.0) | (ByteRange::rank(view) > self.inner.1)
    }

    #[inline]
    pub fn add(&mut self, view: u128, value: &'a [u8]) {
        let (rank, has_more) = (ByteRange::rank(view), i64::from(value.len() > 4));
        match &mut self.values {
            None => {
                (self.inner, self.values) =
                    ((rank + has_more, rank - has_more), Some((value, value)))
            }
            Some((_, greatest)) if rank > self.inner.1 && value >= *greatest => {
                (self.inner.1, *greatest) = (rank - has_more, value);
            }
            Some((least, _)) if rank < self.inner.0 && value < *least => {
                (self.inner.0, *least) = (rank + has_more, value)
            }
            Some(_) => {}
        }
    }
}

struct Bound {
    bytes: Vec<u8>,
    exact: bool,
}

impl Bound {
    fn exact(value: &[u8]) -> Bound {
        Bound {
            bytes: value.to_vec(),
            exact: true,
        }
    }

    /// Gives a float this top bit if it is a zero.
    fn sign_zero(&mut self, sign: u8) {
        if let [low @ .., top @ (0 | 0x80)] = &mut self.bytes[..]
            && low.iter().all(|&byte| byte == 0)
        {
            *top = sign;
        }
    }
}

/// How one leaf's statistics are kept.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub order: Order,
    /// The longest bound of text or bytes.
    pub max_len: usize,
    /// Whether to fill the deprecated `min` and `max` too, which alone count in a file without column orders.
    pub legacy: bool,
}

/// What is known of the values of a page.
pub(super) struct Summary {
    pub nulls: u64,
    values: u64,
    nans: u64,
    bounds: Option<[Bound; 2]>,
}

impl Summary {
    /// Only the counts, for a page of `levels` of which `values` are not null.
    pub fn counts(levels: usize, values: usize) -> Summary {
        Summary {
            nulls: (levels - values) as u64,
            values: values as u64,
            nans: 0,
            bounds: None,
        }
    }

    /// Adds the bounds of `values`. `known` is their range as bytes, if a dictionary could tell.
    pub fn bound<'a>(
        &mut self,
        values: &'a Values<'_>,
        known: Option<ByteRange<'a>>,
        leaf: &Leaf,
        rules: Rules,
    ) {
        let order = rules.order;
        let exact = |least: &[u8], greatest: &[u8]| [Bound::exact(least), Bound::exact(greatest)];
        self.bounds = match (values, order) {
            _ if self.values == 0 || order == Order::Undefined => None,
            (Values::Bits(bits), _) => Some(exact(
                &[(bits.count_ones() == bits.len()).into()],
                &[(bits.count_ones() > 0).into()],
            )),
            (Values::Fixed(width @ ..=16, bytes), Order::Bytes | Order::Decimal) => {
                let [least, greatest] = big_endian_range(bytes, *width, order);
                let max_len = if order == Order::Bytes {
                    rules.max_len
                } else {
                    *width
                };
                shortened(&least[..*width], &greatest[..*width], &leaf.ty, max_len)
            }
            (_, Order::Bytes) => {
                let range = known.map_or_else(|| byte_range(values), |known| known.values);
                range.and_then(|(least, greatest)| {
                    shortened(least, greatest, &leaf.ty, rules.max_len)
                })
            }
            (Values::Fixed(width, bytes), _) if order != Order::Decimal => {
                let range = number_range(bytes, *width, order, &mut self.nans);
                range.map(|[least, greatest]| {
                    exact(
                        &least.to_le_bytes()[..*width],
                        &greatest.to_le_bytes()[..*width],
                    )
                })
            }
            _ => range_by(values, order).map(|(least, greatest)| exact(least, greatest)),
        };
        if let (Order::Float, Some([least, greatest])) = (order, &mut self.bounds) {
            least.sign_zero(0x80);
            greatest.sign_zero(0);
        }
    }
}

/// Writes the fields of the `Statistics` of all `pages`.
pub(super) fn write(pages: &[&Summary], rules: Rules, statistics: &mut Encoder<'_>) {
    let bounds = outermost(pages, rules.order);
    if let Some([min, max]) = bounds.filter(|_| rules.legacy) {
        statistics.binary(1, &max.bytes);
        statistics.binary(2, &min.bytes);
    }
    statistics.count(3, pages.iter().map(|page| page.nulls).sum());
    if let Some([min, max]) = bounds {
        statistics.binary(5, &max.bytes);
        statistics.binary(6, &min.bytes);
        statistics.bool(7, max.exact);
        statistics.bool(8, min.exact);
    }
    if rules.order.is_float() {
        statistics.count(9, pages.iter().map(|page| page.nans).sum());
    }
}

/// The bounds of all `pages`, unless one has none for values that need them.
fn outermost<'a>(pages: &[&'a Summary], order: Order) -> Option<[&'a Bound; 2]> {
    let mut bounds: Option<[&Bound; 2]> = None;
    for page in pages.iter().filter(|page| page.values > page.nans) {
        let new = page.bounds.as_ref()?;
        let old = bounds.get_or_insert([&new[0], &new[1]]);
        for side in 0..2 {
            let ordering = order.compare(&new[side].bytes, &old[side].bytes);
            if ordering == [Ordering::Less, Ordering::Greater][side]
                || (ordering.is_eq() && new[side].exact)
            {
                old[side] = &new[side];
            }
        }
    }
    bounds
}

/// Appends the `ColumnIndex` of `pages`, or nothing if one of them has values but no bounds.
pub(super) fn write_column_index(pages: &[&Summary], order: Order, out: &mut Vec<u8>) {
    if order == Order::Undefined
        || pages
            .iter()
            .any(|page| page.values > 0 && page.bounds.is_none())
    {
        return;
    }
    let (mut ascending, mut descending, mut before) = (true, true, None::<&[Bound; 2]>);
    for bounds in pages.iter().filter_map(|page| page.bounds.as_ref()) {
        for side in 0..2 {
            let step = order.compare(&before.unwrap_or(bounds)[side].bytes, &bounds[side].bytes);
            (ascending, descending) = (ascending && step.is_le(), descending && step.is_ge());
        }
        before = Some(bounds);
    }
    let list = |index: &mut Encoder<'_>, id, wire, element: &dyn Fn(&mut Encoder<'_>, &Summary)| {
        index.list(id, wire, pages.len());
        for page in pages {
            element(index, page);
        }
    };
    Encoder::write(out, |index| {
        list(index, 1, BOOL, &|list, page| {
            list.bool_element(page.values == 0)
        });
        for side in 0..2 {
            list(index, 2 + side as i16, BINARY, &|list, page| {
                list.binary_element(
                    page.bounds
                        .as_ref()
                        .map_or(&[], |bounds| &bounds[side].bytes),
                )
            });
        }
        index.i32(
            4,
            if ascending {
                1
            } else {
                2 * i32::from(descending)
            },
        );
        list(index, 5, I64, &|list, page| {
            list.integer_element(page.nulls as i64)
        });
        if order.is_float() {
            list(index, 8, I64, &|list, page| {
                list.integer_element(page.nans as i64)
            });
        }
    });
}

/// The range of little-endian numbers of 2, 4 or 8 bytes, by vectors. NaNs are left out, and counted.
fn number_range(bytes: &[u8], width: usize, order: Order, nans: &mut u64) -> Option<[i64; 2]> {
    // Each key is its own inverse.
    fn range<T: bytemuck::Pod + Ord + Into<i64>>(
        bytes: &[u8],
        key: impl Fn(T) -> T + Copy,
    ) -> [i64; 2] {
        let (least, greatest) = bits::extremes(cast(bytes), key);
        [key(least).into(), key(greatest).into()]
    }
    fn without_nans<const W: usize>(bytes: &[u8]) -> Block {
        let (mut numbers, mut count) = (Block::default(), 0);
        let slots = numbers.grow(bytes.len()).as_chunks_mut::<W>().0;
        for value in bytes.as_chunks::<W>().0 {
            slots[count] = *value;
            count += usize::from(!is_nan(value));
        }
        numbers.truncate(count * W);
        numbers
    }
    let unsigned = i64::from(order == Order::Unsigned);
    let range = match (width, order) {
        _ if bytes.is_empty() => return None,
        (4, Order::Signed | Order::Unsigned) => {
            range(bytes, |value: i32| value ^ (unsigned as i32) << 31)
        }
        (_, Order::Signed | Order::Unsigned) => range(bytes, |value: i64| value ^ unsigned << 63),
        (2, _) => range(bytes, |bits: i16| bits ^ (bits >> 15 & i16::MAX)),
        (4, _) => range(bytes, |bits: i32| bits ^ (bits >> 31 & i32::MAX)),
        _ => range(bytes, float_rank),
    };
    // NaNs sort outside all numbers, so any shows in the range.
    if !order.is_float()
        || !range
            .iter()
            .any(|bits| is_nan(&bits.to_le_bytes()[..width]))
    {
        return Some(range);
    }
    let numbers = match width {
        2 => without_nans::<2>(bytes),
        4 => without_nans::<4>(bytes),
        _ => without_nans::<8>(bytes),
    };
    *nans += ((bytes.len() - numbers.len()) / width) as u64;
    number_range(&numbers, width, order, nans)
}

/// The range of values of up to 16 bytes, each as the top of a big-endian integer.
fn big_endian_range(bytes: &[u8], width: usize, order: Order) -> [[u8; 16]; 2] {
    let (sign, mut least, mut greatest) =
        (u128::from(order == Order::Decimal) << 127, u128::MAX, 0);
    for at in (0..bytes.len()).step_by(width) {
        // The bytes of the next value come along, and only break ties.
        let key = bits::padded::<u128>(bytes, at).swap_bytes() ^ sign;
        (least, greatest) = (least.min(key), greatest.max(key));
    }
    [
        (least ^ sign).to_be_bytes(),
        (greatest ^ sign).to_be_bytes(),
    ]
}

fn byte_range<'a>(values: &'a Values<'_>) -> Option<(&'a [u8], &'a [u8])> {
    let Values::Views(runs) = values else {
        return range_by(values, Order::Bytes);
    };
    let mut range = ByteRange::default();
    for (views, buffers) in runs {
        for view in views.iter() {
            if range.may_grow(*view) {
                range.add(*view, resolve(view, buffers));
            }
        }
    }
    range.values
}

/// The range of any values, one at a time.
fn range_by<'a>(values: &'a Values<'_>, order: Order) -> Option<(&'a [u8], &'a [u8])> {
    let mut range = None;
    values.for_each(|value| {
        let (least, greatest) = range.get_or_insert((value, value));
        if order.compare(value, least).is_lt() {
            *least = value;
        } else if order.compare(value, greatest).is_gt() {
            *greatest = value;
        }
    });
    range
}

/// Bounds of at most `max_len` bytes that are still values of the type, if there are any.
fn shortened(least: &[u8], greatest: &[u8], ty: &Type, max_len: usize) -> Option<[Bound; 2]> {
    let bound = |value: &[u8], upper: bool| {
        let bytes = match ty {
            _ if value.len() <= max_len || matches!(ty, Type::Uuid) => {
                return Some(Bound::exact(value));
            }
            Type::String => {
                let text = value[..max_len]
                    .utf8_chunks()
                    .next()
                    .map_or("", |chunk| chunk.valid());
                if upper {
                    text_above(text, max_len)?.into()
                } else {
                    text.into()
                }
            }
            Type::Binary if upper => {
                let last = value[..max_len].iter().rposition(|&byte| byte < 0xff)?;
                [&value[..last], &[value[last] + 1]].concat()
            }
            Type::Binary => value[..max_len].to_vec(),
            _ => return None,
        };
        Some(Bound {
            bytes,
            exact: false,
        })
    };
    Some([bound(least, false)?, bound(greatest, true)?])
}

/// Text of at most `max_len` bytes that sorts above all that starts with `prefix`.
fn text_above(prefix: &str, max_len: usize) -> Option<String> {
    prefix.char_indices().rev().find_map(|(at, last)| {
        let next = (last..=char::MAX)
            .nth(1)
            .filter(|next| at + next.len_utf8() <= max_len)?;
        Some(format!("{}{next}", &prefix[..at]))
    })
}
