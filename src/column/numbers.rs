//! Casts whole columns of numbers, decimals and times, a stretch at a time through `i64` or `f64`.
//!
//! It takes only what [`push_value`](super::ColumnBuilder::push_value) would take, and gives up on whatever is not
//! plainly exact. That then goes value by value, which also finds the row to blame.

use bytemuck::{Pod, cast_slice_mut};
use bytes::Bytes;

use super::{Column, Data};
use crate::buffer::{Block, cast};
use crate::value::decimal::FLOAT_DIGITS;
use crate::value::f16;
use crate::value::temporal::DAY;
use crate::{Int96, Layout, Type};

const STRETCH: usize = 512;

/// The values of `column` as `ty` stores them.
pub(super) fn convert(column: &Column, ty: &Type) -> Option<Bytes> {
    let (Data::Fixed(bytes), Layout::Fixed(from), Layout::Fixed(to)) =
        (column.data(), column.ty.layout(), ty.layout())
    else {
        return None;
    };
    let mut block = Block::default();
    let out = block.grow(column.len.checked_mul(to).filter(|_| to <= 16)?);
    if let (Type::Int96, &Type::Timestamp { unit, .. }) = (&column.ty, ty) {
        for (row, (slot, &value)) in cast_slice_mut(out)
            .iter_mut()
            .zip(bytes.as_chunks().0)
            .enumerate()
        {
            let ticks = if column.is_null(row) {
                Some((0, 0))
            } else {
                Int96::from_bytes(value).ticks(unit)
            };
            *slot = ticks.filter(|&(_, rest)| rest == 0)?.0;
        }
        return Some(block.freeze());
    }
    let (ratio, mut integers, mut floats) = (ratio(&column.ty, ty)?, [0; STRETCH], [0.0; STRETCH]);
    for (values, out) in bytes
        .chunks(STRETCH * from)
        .zip(out.chunks_mut(STRETCH * to))
    {
        let (integers, floats) = (
            &mut integers[..out.len() / to],
            &mut floats[..out.len() / to],
        );
        match (is_float(&column.ty), is_float(ty)) {
            (true, _) => load_floats(values, from, floats),
            (false, true) => load(values, &column.ty, integers)
                .and_then(|()| to_floats(integers, ratio.1, floats)),
            (false, false) => {
                load(values, &column.ty, integers).and_then(|()| divide(integers, ratio.1))
            }
        }?;
        match (is_float(&column.ty), is_float(ty)) {
            (_, true) => store_floats(floats, to, out),
            (true, false) => {
                to_integers(floats, ratio.0, integers).and_then(|()| store(integers, 1, ty, out))
            }
            (false, false) => store(integers, ratio.0, ty, out),
        }?;
    }
    Some(block.freeze())
}

fn is_float(ty: &Type) -> bool {
    matches!(ty, Type::Float16 | Type::Float32 | Type::Float64)
}

fn is_unsigned(ty: &Type) -> bool {
    matches!(ty, Type::UInt8 | Type::UInt16 | Type::UInt32 | Type::UInt64)
}

/// What a stored number is multiplied and divided by. One of the two is 1.
fn ratio(from: &Type, to: &Type) -> Option<(i64, i64)> {
    use Type::*;
    let ones = |ty: &Type| match *ty {
        Decimal {
            precision: ..=38,
            scale,
        } => 10i64.checked_pow(scale.into()),
        _ => (matches!(ty, Int8 | Int16 | Int32 | Int64) || is_unsigned(ty) || is_float(ty))
            .then_some(1),
    };
    let (times, over) = match (from, to) {
        // These go by their own shortest digits, which are not those of the same `f64`.
        (Float16 | Float32, Decimal { .. }) => return None,
        (Date, Timestamp { unit, utc: false }) => (DAY, unit.nanos()),
        (Time { unit: old, .. }, Time { unit, .. }) => (old.nanos(), unit.nanos()),
        (
            Timestamp {
                unit: old,
                utc: was,
            },
            Timestamp { unit, utc },
        ) if was == utc => (old.nanos(), unit.nanos()),
        (_, Date | Time { .. } | Timestamp { .. }) => (1, ones(from)?),
        _ => (ones(to)?, ones(from)?),
    };
    Some(((times / over).max(1), (over / times).max(1)))
}

/// Converts every value, and succeeds if all were exact. With no early exit, the loop can use vectors.
#[inline(always)]
fn each<A: Pod, B>(values: &[A], out: &mut [B], convert: impl Fn(A) -> (B, bool)) -> Option<()> {
    let mut all = true;
    for (slot, &value) in out.iter_mut().zip(values) {
        let exact;
        (*slot, exact) = convert(value);
        all &= exact;
    }
    all.then_some(())
}

fn load(values: &[u8], ty: &Type, out: &mut [i64]) -> Option<()> {
    match (values.len() / out.len(), is_unsigned(ty)) {
        (1, false) => each(cast(values), out, |value: i8| (value.into(), true)),
        (1, true) => each(values, out, |value| (value.into(), true)),
        (2, false) => each(cast(values), out, |value: i16| (value.into(), true)),
        (2, true) => each(cast(values), out, |value: u16| (value.into(), true)),
        (4, false) => each(cast(values), out, |value: i32| (value.into(), true)),
        (4, true) => each(cast(values), out, |value: u32| (value.into(), true)),
        (8, unsigned) => each(cast(values), out, |value: i64| {
            (value, !unsigned | (value >= 0))
        }),
        _ => each(cast(values), out, |[low, high]: [i64; 2]| {
            (low, high == low >> 63)
        }),
    }
}

fn divide(values: &mut [i64], by: i64) -> Option<()> {
    for value in values.iter_mut().take_while(|_| by > 1) {
        *value = (*value % by == 0).then_some(*value / by)?;
    }
    Some(())
}

/// Stores each value `times` over, if `ty` holds that.
fn store(values: &[i64], times: i64, ty: &Type, out: &mut [u8]) -> Option<()> {
    let width = out.len() / values.len();
    let (least, most) = match *ty {
        Type::Decimal { precision, .. } => (
            1 - 10i128.pow(precision.into()),
            10i128.pow(precision.into()) - 1,
        ),
        _ if is_unsigned(ty) => (0, (1 << (8 * width)) - 1),
        _ => (-1 << (8 * width - 1), (1 << (8 * width - 1)) - 1),
    };
    let [least, most] = [least, most]
        .map(|end| (end / i128::from(times)).clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    let fits = |value: i64| value.wrapping_sub(least) as u64 <= most.wrapping_sub(least) as u64;
    match width {
        1 => each(values, out, |value| {
            (value.wrapping_mul(times) as u8, fits(value))
        }),
        2 => each(values, cast_slice_mut(out), |value| {
            (value.wrapping_mul(times) as u16, fits(value))
        }),
        4 => each(values, cast_slice_mut(out), |value| {
            (value.wrapping_mul(times) as u32, fits(value))
        }),
        8 => each(values, cast_slice_mut(out), |value| {
            (value.wrapping_mul(times), fits(value))
        }),
        _ => each(values, cast_slice_mut(out), |value| {
            (i128::from(value) * i128::from(times), fits(value))
        }),
    }
}

fn load_floats(values: &[u8], width: usize, out: &mut [f64]) -> Option<()> {
    match width {
        2 => each(cast(values), out, |value| (f16::to_f32(value).into(), true)),
        4 => each(cast(values), out, |value: f32| (value.into(), true)),
        _ => each(cast(values), out, |value| (value, true)),
    }
}

fn store_floats(values: &[f64], width: usize, out: &mut [u8]) -> Option<()> {
    let is_narrow = |value: f64| (f64::from(value as f32) == value) | value.is_nan();
    let half = |value: f64| {
        f16::from_f32(value as f32).map_or((0, false), |half| (half, is_narrow(value)))
    };
    match width {
        2 => each(values, cast_slice_mut(out), half),
        4 => each(values, cast_slice_mut(out), |value| {
            (value as f32, is_narrow(value))
        }),
        _ => each(values, cast_slice_mut(out), |value| (value, true)),
    }
}

fn to_floats(values: &[i64], over: i64, out: &mut [f64]) -> Option<()> {
    let limit = if over == 1 {
        1 << f64::MANTISSA_DIGITS
    } else {
        FLOAT_DIGITS
    };
    each(values, out, |value| {
        (value as f64 / over as f64, value.unsigned_abs() < limit)
    })
}

fn to_integers(values: &[f64], times: i64, out: &mut [i64]) -> Option<()> {
    each(values, out, |value| {
        let nearest = (value * times as f64 + 0.5f64.copysign(value)) as i64;
        (
            nearest,
            (nearest as f64 / times as f64 == value) & (nearest.unsigned_abs() < FLOAT_DIGITS),
        )
    })
}
