//! Converts fixed-width values to the widths and units that Arrow has.

use bytemuck::Pod;
use lath::{Buffer, Bytes, Column, Error, Layout, Native, Result, Type, Value};

use crate::node::Form;

/// `convert` of each of `values`, or else `refuse` of the first for which that gives nothing.
pub(crate) fn map<A: Pod, B: Native>(
    values: &[u8],
    convert: impl Fn(A) -> Option<B>,
    refuse: impl Fn(A) -> Error,
) -> Result<Bytes> {
    let values = values
        .chunks_exact(size_of::<A>())
        .map(bytemuck::pod_read_unaligned::<A>);
    let out = Buffer::build(values.len(), |out| {
        for (row, (slot, value)) in out.iter_mut().zip(values).enumerate() {
            *slot = convert(value).ok_or_else(|| refuse(value).at_row(row as u64))?;
        }
        Ok(())
    });
    Ok(out?.into_bytes())
}

/// `convert` of each of `values`, where that cannot fail.
pub(crate) fn widen<A: Pod, B: Native>(values: &[u8], convert: impl Fn(A) -> B) -> Result<Bytes> {
    map(
        values,
        |value| Some(convert(value)),
        |_| unreachable!("every value converts"),
    )
}

/// The values of a column of type `ty` in the given form.
pub(super) fn export(values: &Bytes, ty: &Type, form: Form) -> Result<Bytes> {
    let Layout::Fixed(width) = ty.layout() else {
        unreachable!("only fixed-width values come here")
    };
    let seconds = |millis: i64| Some(millis / 1000).filter(|_| millis % 1000 == 0);
    let fraction = || {
        error!(
            Value,
            "the value has a fraction of a second; request a finer unit in the schema"
        )
    };
    match form {
        Form::Decimal(wanted) => resized(values, width, wanted),
        Form::Seconds(4) => map(
            values,
            |time: i32| Some(seconds(time.into())? as i32),
            |_| fraction(),
        ),
        Form::Seconds(_) => map(values, seconds, |_| fraction()),

        Form::DateMillis => widen(values, |days: i32| i64::from(days) * 86_400_000),
        Form::Interval(16) => map(values, month_day_nano, |_| {
            error!(
                Value,
                "the interval is too long for Arrow; request the column as binary(12) in the schema"
            )
        }),
        Form::Interval(_) => Err(error!(
            Unsupported,
            "an interval is exported as months, days and nanoseconds"
        )),
        _ => Ok(values.clone()),
    }
}

fn month_day_nano([months, days, millis]: [u32; 3]) -> Option<u128> {
    let packed =
        u128::from(months) | u128::from(days) << 32 | (u128::from(millis) * 1_000_000) << 64;
    ((months | days) >> 31 == 0).then_some(packed)
}

/// Signed integers of width `from`, extended or cut to width `to`. Cutting must lose nothing.
pub(crate) fn resized(values: &Bytes, from: usize, to: usize) -> Result<Bytes> {
    match (from, to) {
        _ if from == to => Ok(values.clone()),
        (4, 16) => widen::<i32, i128>(values, i128::from),
        (8, 16) => widen::<i64, i128>(values, i128::from),
        (16, 4) => widen(values, |value: i128| value as i32),
        (16, 8) => widen(values, |value: i128| value as i64),
        _ => {
            let out = Buffer::<u8>::build(values.len() / from * to, |out| {
                for (slot, value) in out.chunks_exact_mut(to).zip(values.chunks_exact(from)) {
                    slot.fill((value[from - 1] as i8 >> 7) as u8);
                    slot[..from.min(to)].copy_from_slice(&value[..from.min(to)]);
                }
                Ok(())
            });
            Ok(out?.into_bytes())
        }
    }
}

/// An INT96 column as timestamps of type `ty`.
pub(super) fn int96(column: &Column, ty: &Type) -> Result<Column> {
    column.cast(ty).map_err(|error| {
        let (Some(row), &Type::Timestamp { unit, .. }) = (error.place().row, ty) else {
            return error;
        };
        let Value::Int96(value) = column.value(row as usize) else {
            return error;
        };
        let (problem, remedy) = match value.to_timestamp(unit) {
            Some(_) => ("is too fine for", "finer"),
            None => ("is out of the range of", "coarser"),
        };
        error!(
            Value,
            "the INT96 value {value} {problem} {ty}; set int96_unit to a {remedy} unit"
        )
        .at_row(row)
    })
}

pub(super) fn list_offsets(offsets: &Buffer<i64>, width: usize) -> Result<Bytes> {
    if width == 8 {
        return Ok(offsets.clone().into_bytes());
    }
    check_narrow(offsets.last().map_or(0, |&end| end as usize), "items")?;
    widen(bytemuck::cast_slice(offsets), |offset: i64| offset as i32)
}

/// Refuses a `total` that 32-bit offsets cannot reach.
pub(super) fn check_narrow(total: usize, what: &str) -> Result<()> {
    let remedy = "lower batch_bytes or, except for a map, set strings to large";
    ensure!(
        total <= i32::MAX as usize,
        Limit,
        "its {total} {what} in one batch pass 32-bit offsets; {remedy}"
    );
    Ok(())
}
