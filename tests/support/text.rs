//! Writes lath's values in the text form of `testdata/*.expected`, which `interop/values.py` defines.

use lath::{Batch, Value};

/// Dates are days, times and timestamps are nanoseconds, and floats are widened to 64 bits.
pub fn text(value: Value<'_>) -> String {
    let hex = |bytes: &[u8]| {
        bytes
            .iter()
            .fold("x".to_owned(), |text, byte| text + &format!("{byte:02x}"))
    };
    let escape = |c: char| {
        if c < ' ' || c == '"' || c == '\\' {
            format!("\\{:02x}", c as u8)
        } else {
            c.into()
        }
    };
    match value {
        Value::Float32(value) => text(Value::Float64(value.into())),
        Value::Float64(value) if format!("{value:.14e}").parse() != Ok(value) => {
            format!("{value:.16e}")
        }
        Value::Date(date) => date.0.to_string(),
        Value::Time(time) => time.nanos().to_string(),
        Value::Timestamp(timestamp) => timestamp.nanos().to_string(),
        Value::Int96(timestamp) => timestamp.nanos().to_string(),
        Value::Interval(span) => hex(&[span.months, span.days, span.millis]
            .map(u32::to_le_bytes)
            .concat()),
        Value::Uuid(uuid) => hex(&uuid.0),
        Value::Bytes(bytes) => hex(bytes),
        Value::Str(string) => format!("\"{}\"", string.chars().map(escape).collect::<String>()),
        Value::List(list) => format!("[{}]", join(list.iter().map(text), ", ")),
        Value::Map(map) => format!(
            "[{}]",
            join(
                map.entries().map(|(k, v)| text(k) + " => " + &text(v)),
                ", "
            )
        ),
        Value::Struct(row) => format!(
            "{{{}}}",
            join(
                row.iter().map(|(name, v)| format!("{name}: {}", text(v))),
                ", "
            )
        ),
        other => other.to_string(),
    }
}

/// Each row as one line, with tabs between its cells.
pub fn lines<'a>(batches: impl IntoIterator<Item = &'a Batch>) -> Vec<String> {
    batches
        .into_iter()
        .flat_map(Batch::rows)
        .map(|row| join(row.iter().map(|cell| text(cell.1)), "\t"))
        .collect()
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}
