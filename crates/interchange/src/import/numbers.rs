//! Converts Arrow's fixed-width values to the widths and units that Parquet has.

use std::ops::Range;

use lath::{Bitmap, Buffer, Bytes, Column, Data, Layout, Native, Result, Type};

use crate::abi::Foreign;
use crate::export::numbers::{map, resized};
use crate::node::{Form, Node};

const DAY_MILLIS: i64 = 86_400_000;

/// Some `slots` of a buffer of integers, at any alignment. An unsigned one above `i64::MAX` comes out negative.
pub(super) fn integers(
    array: Foreign<'_>,
    buffer: usize,
    slots: Range<usize>,
    width: usize,
    signed: bool,
) -> Result<Vec<i64>> {
    fn widened<T: Native + Into<i64>>(bytes: Bytes) -> Vec<i64> {
        Buffer::<T>::from_bytes(bytes)
            .iter()
            .map(|&value| value.into())
            .collect()
    }
    let bytes = array.bytes(buffer, slots, width)?;
    Ok(match (width, signed) {
        (1, true) => widened::<i8>(bytes),
        (1, false) => widened::<u8>(bytes),
        (2, true) => widened::<i16>(bytes),
        (2, false) => widened::<u16>(bytes),
        (4, true) => widened::<i32>(bytes),
        (4, false) => widened::<u32>(bytes),
        _ => widened::<i64>(bytes),
    })
}

/// `values` with zeros under the nulls, where Arrow allows anything.
pub(super) fn cleared(values: Bytes, width: usize, valid: Option<&Bitmap>) -> Result<Bytes> {
    let Some(valid) = valid else {
        return Ok(values);
    };
    match Column::new(
        Type::FixedBinary(width),
        valid.len(),
        Some(valid.clone()),
        Data::Fixed(values),
    )?
    .into_parts()
    {
        (_, Data::Fixed(values)) => Ok(values),
        _ => unreachable!("a column keeps its layout"),
    }
}

/// The values of a fixed-width array, as its lath type stores them.
pub(super) fn import(
    node: &Node,
    array: Foreign<'_>,
    slots: Range<usize>,
    valid: Option<&Bitmap>,
) -> Result<Bytes> {
    let ty = &node.field.ty;
    let Layout::Fixed(stored) = ty.layout() else {
        unreachable!("only fixed-width values come here")
    };
    let width = match node.form {
        Form::Decimal(width) | Form::Seconds(width) | Form::Interval(width) => width,
        Form::DateMillis | Form::Int96(_) => 8,

        _ => return array.bytes(1, slots, stored),
    };
    let values = cleared(array.bytes(1, slots, width)?, width, valid)?;
    let too_far = |seconds: i64| error!(Value, "{seconds} seconds are out of the range of {ty}");
    match node.form {
        Form::Seconds(4) => map(
            &values,
            |time: i32| time.checked_mul(1000),
            |time| too_far(time.into()),
        ),
        Form::Seconds(_) => map(&values, |at: i64| at.checked_mul(1000), too_far),
        Form::DateMillis => map(
            &values,
            |millis: i64| {
                i32::try_from(millis / DAY_MILLIS)
                    .ok()
                    .filter(|_| millis % DAY_MILLIS == 0)
            },
            |millis| {
                error!(
                    Value,
                    "{millis} milliseconds are no whole date; cast the column to a timestamp"
                )
            },
        ),
        Form::Int96(unit) => {
            let timestamp = Type::Timestamp { unit, utc: false };
            let timestamps = Column::new(
                timestamp,
                values.len() / 8,
                valid.cloned(),
                Data::Fixed(values),
            )?;
            match timestamps.cast(ty)?.into_parts().1 {
                Data::Fixed(values) => Ok(values),
                _ => unreachable!("INT96 has a fixed width"),
            }
        }
        Form::Interval(_) => intervals(&values, width),
        _ => check_digits(&values, width, ty).and_then(|()| resized(&values, width, stored)),
    }
}

/// Checks that each decimal has no more digits than its type, so that it fits the type's own width.
fn check_digits(values: &[u8], width: usize, ty: &Type) -> Result<()> {
    let &Type::Decimal { precision, .. } = ty else {
        return Ok(());
    };
    // A number is its high and low 128 bits, which compare as a pair does.
    let times_ten = |(high, low): (i128, u128)| {
        let carry = ((low >> 64) * 10 + ((low as u64 as u128 * 10) >> 64)) >> 64;
        (high * 10 + carry as i128, low.wrapping_mul(10))
    };
    let above = (0..precision).fold((0, 1), |power, _| times_ten(power));
    let below = (!above.0, above.1.wrapping_neg());
    let number = |value: &[u8]| {
        let low = match width {
            4 => bytemuck::pod_read_unaligned::<i32>(value).into(),
            8 => bytemuck::pod_read_unaligned::<i64>(value).into(),
            _ => bytemuck::pod_read_unaligned::<i128>(&value[..16]),
        };
        (
            if width == 32 {
                bytemuck::pod_read_unaligned(&value[16..])
            } else {
                low >> 127
            },
            low as u128,
        )
    };
    match values
        .chunks_exact(width)
        .map(number)
        .position(|number| number <= below || number >= above)
    {
        Some(row) => Err(error!(Value, "the value has more digits than {ty}").at_row(row as u64)),
        None => Ok(()),
    }
}

fn intervals(values: &[u8], width: usize) -> Result<Bytes> {
    let parts = |value: &[u8]| {
        let word =
            |at: usize| u32::try_from(bytemuck::pod_read_unaligned::<i32>(&value[at..at + 4])).ok();
        Some(match width {
            4 => [word(0)?, 0, 0],
            8 => [0, word(0)?, word(4)?],
            _ => {
                let nanos = Some(bytemuck::pod_read_unaligned::<i64>(&value[8..]))
                    .filter(|nanos| nanos % 1_000_000 == 0);
                [word(0)?, word(4)?, u32::try_from(nanos? / 1_000_000).ok()?]
            }
        })
    };
    let out = Buffer::<u32>::build(3 * values.len() / width, |out| {
        for (row, (slot, value)) in out
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(values.chunks_exact(width))
            .enumerate()
        {
            let limits =
                "no negative part, nothing finer than a millisecond, and under 2^32 of those";
            *slot = parts(value).ok_or_else(|| {
                error!(Value, "a Parquet interval has {limits}").at_row(row as u64)
            })?;
        }
        Ok(())
    });
    Ok(out?.into_bytes())
}
