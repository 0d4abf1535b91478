//! Parses a type from the text that it prints as.

use std::str::FromStr;

use super::path::unquote;
use super::{Field, Schema, TimeUnit, Type};
use crate::{Error, Result};

/// Parses the form that `Display` gives, such as `timestamp(us, utc)` or `map<string, list<int64 not null>>`. Geometry
/// takes no parameters here, and geography, Variant and File are left out.
impl FromStr for Type {
    type Err = Error;

    #[inline]
    fn from_str(text: &str) -> Result<Type> {
        let mut rest = Rest(text);
        rest.ty(0).filter(|_| rest.0.trim().is_empty()).ok_or_else(|| {
            error!(
                Usage,
                "{text:?} is not a type; some are bool, int32, uint64, float64, decimal(9, 2), string, json, binary, \
                 uuid, date, time(ms), timestamp(us, utc), list<T>, map<K, V> and struct<a: T, b: U>"
            )
        })
    }
}

struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    #[inline]
    fn eat(&mut self, token: &str) -> Option<()> {
        self.0 = self.0.trim_start().strip_prefix(token)?;
        Some(())
    }

    #[inline]
    fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        let word;
        (word, self.0) = text.split_at(
            text.find(|c: char| !c.is_alphanumeric() && c != '_')
                .unwrap_or(text.len()),
        );
        word
    }

    /// The items between `open` and `close`, or none if `open` is not next.
    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self
            .eat(if items.is_empty() { open } else { "," })
            .is_some()
        {
            items.push(item(self)?);
        }
        (items.is_empty() || self.eat(close).is_some()).then_some(items)
    }

    #[inline]
    fn field(&mut self, is_named: bool, depth: usize) -> Option<Field> {
        let mut name = String::new();
        if is_named {
            (name, self.0) = unquote(self.0.trim_start(), '"')
                .unwrap_or_else(|| (self.word().to_owned(), self.0));
            self.eat(":")?;
        }
        Some(Field::new(
            name,
            self.ty(depth + 1)?,
            self.eat("not null").is_none(),
        ))
    }

    #[inline]
    fn ty(&mut self, depth: usize) -> Option<Type> {
        use Type::*;
        let name = Some(self.word()).filter(|_| depth < 64)?;
        let parameters = self.list("(", ")", |rest| Some(rest.word()))?;
        let children = self.list("<", ">", |rest| rest.field(name == "struct", depth))?;
        let unit = |text| {
            [TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos]
                .into_iter()
                .find(|unit| unit.to_string() == text)
        };
        Some(match (name, &parameters[..], &children[..]) {
            ("decimal", [precision, scale], []) => {
                let (precision, scale) = (precision.parse().ok()?, scale.parse().ok()?);
                (precision > 0 && scale <= precision).then_some(Decimal { precision, scale })?
            }
            ("time", &[ticks] | &[ticks, "utc"], []) => Time {
                unit: unit(ticks)?,
                utc: parameters.len() > 1,
            },
            ("timestamp", &[ticks] | &[ticks, "utc"], []) => Timestamp {
                unit: unit(ticks)?,
                utc: parameters.len() > 1,
            },
            ("binary", [len], []) => {
                FixedBinary(len.parse::<i32>().ok().filter(|&len| len > 0)? as usize)
            }
            ("list", [], [item]) => Type::list(item.ty.clone(), item.nullable),
            ("map", [], [key, value]) => {
                Type::map(key.ty.clone(), value.ty.clone(), value.nullable)
            }
            ("struct", [], [_, ..]) => Struct(Schema::new(children)),
            (_, [], []) => [
                Null, Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16,
                Float32, Float64,
            ]
            .into_iter()
            .chain([
                Date,
                Int96,
                Interval,
                Uuid,
                String,
                Enum,
                Json,
                Binary,
                Bson,
                Geometry { crs: None },
            ])
            .find(|ty| ty.name() == name)?,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::Type;

    #[test]
    fn a_type_parses_from_the_text_that_it_prints_as() {
        let nested = r#"struct<"a b": list<decimal(9, 2) not null>, m: map<string not null, time(ms, utc)> not null>"#;
        for text in [
            "uint8",
            "binary",
            "binary(3)",
            "timestamp(ns)",
            "timestamp(us, utc)",
            nested,
        ] {
            assert_eq!(text.parse::<Type>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn other_text_is_not_a_type() {
        let deep = "list<".repeat(100_000);
        for text in [
            "",
            "int",
            "int8(1)",
            "decimal(2, 3)",
            "binary(0)",
            "list<int8",
            "struct",
            "date x",
            &deep,
        ] {
            assert!(text.parse::<Type>().is_err(), "{text}");
        }
    }
}
