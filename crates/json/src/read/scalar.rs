//! Converts a JSON value to a type without children: the inverse of writing it, and the checked casts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use lath::{ColumnBuilder, Decimal, Error, Layout, Result, Type, Value};

use super::kinds::Kinds;
use crate::cursor::Cursor;
use crate::number::Number;

/// Whether a value may change its kind to fit one of the types that inference gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Casts {
    /// It may if nothing is lost, as from `"7"` or `7.0` to an integer.
    Checked,
    /// Only a value that inference would have given this type fits.
    None,
}

/// Appends the value at the cursor, which is not null.
pub fn push(
    cursor: &mut Cursor<'_>,
    out: &mut ColumnBuilder,
    casts: Casts,
    scratch: &mut Vec<u8>,
) -> Result<()> {
    let (first, start) = (cursor.peek(), cursor.at);
    let fits = |kinds: Kinds, ty: &Type| casts == Casts::Checked || is_natural(kinds, ty);
    let pushed = match first {
        b'"' => cursor.string(|text| {
            fits(Kinds::of_string(text), out.ty()).then(|| push_text(text, out, scratch))
        })?,
        b't' | b'f' => cursor
            .bool()
            .map(|value| fits(Kinds::BOOL, out.ty()).then(|| out.push_value(Value::Bool(value))))?,
        b'{' if *out.ty() == Type::Interval => {
            interval(cursor)?.map(|bytes| out.push_bytes(bytes.as_flattened()))
        }
        b'{' | b'[' => None,
        _ => {
            let number = cursor.number()?;
            let fits = fits(Kinds::of_number(&number), out.ty());
            fits.then(|| push_number(&number, cursor.since(start), out))
                .flatten()
                .map(Ok)
        }
    };
    pushed.unwrap_or_else(|| {
        cursor.at = start;
        Err(misfit(cursor, out.ty()))
    })
}

/// Whether a column that was inferred as `ty` stays so with a value of these kinds.
fn is_natural(kinds: Kinds, ty: &Type) -> bool {
    let own = match ty {
        Type::Bool => Kinds::BOOL,
        Type::String => Kinds::STRING,
        Type::Int64 => Kinds::INT | Kinds::NEGATIVE,
        Type::UInt64 => Kinds::INT | Kinds::UNSIGNED,
        Type::Float64 => Kinds::FLOAT,
        _ => return true,
    };
    (own | kinds).ty().is_ok_and(|merged| merged == *ty)
}

/// Appends the value of a JSON string.
pub fn push_text(text: &str, out: &mut ColumnBuilder, scratch: &mut Vec<u8>) -> Result<()> {
    let ty = out.ty();
    if matches!(ty, Type::Float16 | Type::Float32 | Type::Float64)
        && Kinds::of_string(text) == Kinds::STRING
    {
        let number = Number::Text(text);
        return push_number(&number, text, out)
            .ok_or_else(|| misfit_text(&format!("{text:?}"), out.ty()));
    }
    if ty.is_text() || (ty.layout() != Layout::Views && !matches!(ty, Type::FixedBinary(_))) {
        return out.push_value(Value::Str(text));
    }
    scratch.clear();
    BASE64
        .decode_vec(text, scratch)
        .map_err(|cause| error!(Value, "the type {ty} needs base64: {cause}"))?;
    out.push_bytes(scratch)
}

fn push_number(number: &Number<'_>, text: &str, out: &mut ColumnBuilder) -> Option<()> {
    let is_integer = text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'-')
        && text != "-0";
    let value = match (number, out.ty()) {
        (_, ty) if ty.is_text() => Value::Str(text),
        (_, ty) if ty.layout() == Layout::Views || matches!(ty, Type::FixedBinary(_)) => {
            return None;
        }
        (&Number::Int(value), Type::Float32) if value.unsigned_abs() < 1 << 24 => {
            Value::Float32(value as f32)
        }
        (_, Type::Decimal { .. }) => Value::Str(text),
        (&Number::Int(value), _) => Value::Int(value),
        // A fraction takes the nearest float, as it does in any program; but not one that is out of range.
        (_, Type::Float16 | Type::Float32) if !is_integer => {
            Value::Float32(in_range(text.parse().ok()?, text)?)
        }
        (_, Type::Float64) if !is_integer => Value::Float64(in_range(text.parse().ok()?, text)?),
        _ => Value::Decimal(text.parse::<Decimal>().ok()?),
    };
    out.push_value(value).ok()
}

fn in_range<F: Into<f64> + Copy>(value: F, text: &str) -> Option<F> {
    let has_digits = || {
        text.bytes()
            .take_while(|byte| byte | 0x20 != b'e')
            .any(|byte| matches!(byte, b'1'..=b'9'))
    };
    let wide: f64 = value.into();
    ((wide.is_finite() && wide != 0.0) || !has_digits()).then_some(value)
}

fn interval(cursor: &mut Cursor<'_>) -> Result<Option<[[u8; 4]; 3]>> {
    let (mut parts, mut first) = ([[0; 4]; 3], true);
    let position = |name: &str| {
        ["months", "days", "millis"]
            .iter()
            .position(|part| *part == name)
    };
    while let Some(position) = cursor.key(std::mem::take(&mut first), position)? {
        let (Some(position), b'0'..=b'9', start) = (position, cursor.peek(), cursor.at) else {
            return Ok(None);
        };
        cursor.number()?;
        let Ok(part) = cursor.since(start).parse::<u32>() else {
            return Ok(None);
        };
        parts[position] = part.to_le_bytes();
    }
    Ok(Some(parts))
}

/// The error for the value at the cursor.
#[cold]
pub fn misfit(cursor: &mut Cursor<'_>, ty: &Type) -> Error {
    let start = cursor.at;
    match cursor.peek() {
        b'[' => misfit_text("an array", ty),
        b'{' => misfit_text("an object", ty),
        _ => cursor
            .skip(0)
            .err()
            .unwrap_or_else(|| misfit_text(cursor.since(start), ty)),
    }
}

fn misfit_text(json: &str, ty: &Type) -> Error {
    let shown: String = json
        .chars()
        .map(|c| {
            if c.is_control() {
                char::REPLACEMENT_CHARACTER
            } else {
                c
            }
        })
        .take(60)
        .collect();
    let ty = if ty.children().is_empty() {
        ty.to_string()
    } else {
        ty.name().to_owned()
    };
    error!(
        Value,
        "{shown}{} does not fit the type {ty}",
        if json.chars().nth(60).is_some() {
            "..."
        } else {
            ""
        }
    )
}
