//! Works out the schema that stores a Rust type.

use serde_core::Deserialize;

use super::SOME;
use super::probe::{Shape, Step, Subject};
use crate::{Error, Field, Result, Schema, Type};

impl Schema {
    /// The schema that stores the struct `T`, found from its `Deserialize` alone. Needs the feature `serde`.
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// struct Trip {
    ///     fare: f64,
    ///     driver: Option<String>,
    /// }
    ///
    /// assert_eq!(lath::Schema::of::<Trip>()?.to_string(), "fare: float64 not null\ndriver: string\n");
    /// # Ok::<(), lath::Error>(())
    /// ```
    pub fn of<'de, T: Deserialize<'de>>() -> Result<Schema> {
        Schema::of_with::<T>(&[])
    }

    /// As [`of`](Schema::of), but with the stated types for some fields. Whether a field may be null still follows
    /// from its `Option`.
    ///
    /// Serde shows dates, decimals and UUIDs as text, and hides some types altogether, so this is how they get their
    /// logical type. A path is a field's name, or names joined by dots: `items.price`, `days.element`, `prices.value`.
    ///
    /// ```
    /// use lath::{Schema, Type};
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Sale {
    ///     day: Option<chrono::NaiveDate>,
    ///     price: rust_decimal::Decimal,
    /// }
    ///
    /// let schema = Schema::of_with::<Sale>(&[("day", Type::Date), ("price", Type::Decimal { precision: 9, scale: 2 })])?;
    /// assert_eq!(schema.to_string(), "day: date\nprice: decimal(9, 2) not null\n");
    /// # Ok::<(), lath::Error>(())
    /// ```
    pub fn of_with<'de, T: Deserialize<'de>>(stated: &[(&str, Type)]) -> Result<Schema> {
        derive(Subject::of::<T>(), stated)
    }
}

fn derive(subject: Subject, stated: &[(&str, Type)]) -> Result<Schema> {
    let mut walk = Walk {
        subject,
        stated,
        used: vec![false; stated.len()],
        path: Vec::new(),
    };
    let (Type::Struct(schema), false) = walk.ty()? else {
        return Err(error!(
            Schema,
            "a row must be a struct with at least one field, a tuple, or an enum with data"
        ));
    };
    match walk
        .used
        .iter()
        .position(|used| !used)
        .map(|unused| stated[unused].0)
    {
        Some(path) if schema.field(path).is_ok() => {
            Err(error!(Usage, "the type of {path:?} is stated twice"))
        }
        Some(path) => Err(schema.unknown(&[path])),
        None => Ok(schema),
    }
}

/// Only a recursive type goes deeper in practice.
const DEEPEST: usize = 100;

struct Walk<'a> {
    subject: Subject,
    stated: &'a [(&'a str, Type)],
    used: Vec<bool>,
    path: Vec<Step>,
}

impl Walk<'_> {
    fn look(&mut self, step: Step) -> Shape {
        self.subject.look(&[&self.path[..], &[step]].concat())
    }

    fn field(&mut self, name: &str, step: Step) -> Result<Field> {
        self.path.push(step);
        let (ty, nullable) = self.ty()?;
        self.path.pop();
        Ok(Field::new(name, ty, nullable))
    }

    /// The type at the end of the path, and whether it may be null.
    fn ty(&mut self) -> Result<(Type, bool)> {
        if self.path.len() > DEEPEST {
            return Err(self.recursive());
        }
        let shape = self.subject.look(&self.path);
        if !matches!(shape, Shape::Option | Shape::Newtype)
            && let Some(index) = self
                .stated
                .iter()
                .position(|(path, _)| leads_to(&self.path, path))
        {
            self.used[index] = true;
            return Ok((self.stated[index].1.clone(), matches!(shape, Shape::Unit)));
        }
        let ty = match shape {
            Shape::Option => return Ok((optional(self.field("", Step::Inner)?).ty, true)),
            Shape::Newtype => {
                return self
                    .field("", Step::Inner)
                    .map(|inner| (inner.ty, inner.nullable));
            }
            Shape::Unit => return Ok((Type::Null, true)),
            Shape::Scalar(ty) => ty,
            // Parquet has no empty struct, so a `true` stands for one.
            Shape::UnitVariant | Shape::Struct(_, []) | Shape::Tuple(0) | Shape::TupleStruct(0) => {
                Type::Bool
            }
            Shape::List => list(self.field("element", Step::Item)?, Type::Binary),
            Shape::Map => self.map()?,
            Shape::Tuple(len) => self.tuple(len)?,
            Shape::TupleStruct(len) => Type::Struct(Schema::new(self.elements(len)?)),
            Shape::Struct(_, names) => self.structure(names)?,
            Shape::Enum(_, variants) => self.enumeration(variants)?,
            Shape::Hidden | Shape::Identifier | Shape::Name(_) => {
                return Err(unknowable(&self.path, "serde does not reveal its type"));
            }
        };
        Ok((ty, false))
    }

    fn map(&mut self) -> Result<Type> {
        if let Shape::Identifier = self.look(Step::Key) {
            return Err(unknowable(
                &self.path,
                "serde does not reveal the fields of a struct that uses `flatten`",
            ));
        }
        if dotted(&self.path).is_empty() {
            return Err(unknowable(
                &self.path,
                "a map does not say what its columns are",
            ));
        }
        let (key, value) = (
            self.field("key", Step::Key)?,
            self.field("value", Step::Value)?,
        );
        Ok(Type::map(key.ty, value.ty, value.nullable))
    }

    fn elements(&mut self, len: usize) -> Result<Vec<Field>> {
        (0..len)
            .map(|index| self.field(&index.to_string(), Step::Element(index)))
            .collect()
    }

    fn tuple(&mut self, len: usize) -> Result<Type> {
        let mut fields = self.elements(len)?;
        let alike = fields
            .iter()
            .all(|field| (&field.ty, field.nullable) == (&fields[0].ty, fields[0].nullable));
        if alike && !dotted(&self.path).is_empty() {
            return Ok(list(fields.swap_remove(0), Type::FixedBinary(len)));
        }
        Ok(Type::Struct(Schema::new(fields)))
    }

    fn structure(&mut self, names: &[&'static str]) -> Result<Type> {
        let mut fields = Vec::new();
        for &name in names {
            let alias = matches!(self.look(Step::OwnName(name)), Shape::Name(own) if own != name && names.contains(&own));
            if !alias {
                fields.push(self.field(name, Step::Member(name))?);
            }
        }
        Ok(Type::Struct(Schema::new(fields)))
    }

    fn enumeration(&mut self, variants: &[&'static str]) -> Result<Type> {
        if variants
            .iter()
            .all(|name| matches!(self.look(Step::Member(name)), Shape::UnitVariant))
        {
            return Ok(Type::String);
        }
        let fields = variants
            .iter()
            .map(|name| self.field(name, Step::Member(name)).map(optional));
        Ok(Type::Struct(Schema::new(
            fields.collect::<Result<Vec<_>>>()?,
        )))
    }

    /// The error for a path that never ends, placed where a type first appears inside itself.
    fn recursive(&self) -> Error {
        let mut seen = Vec::new();
        let again = (0..self.path.len()).find(|&len| match self.subject.look(&self.path[..len]) {
            Shape::Struct(name, members) | Shape::Enum(name, members) => {
                seen.push((name, members));
                seen[..seen.len() - 1].contains(&(name, members))
            }
            _ => false,
        });
        let member = self
            .path
            .iter()
            .position(|step| matches!(step, Step::Member(_)));
        let end = again.or(member.map(|at| at + 1)).unwrap_or(0);
        unknowable(
            &self.path[..end],
            "its type contains itself, and a Parquet schema has a fixed depth",
        )
    }
}

/// The field as one that may be absent. If it has nulls of its own, a struct around it keeps the two apart.
fn optional(field: Field) -> Field {
    let ty = if field.nullable {
        Type::Struct(Schema::new([Field::optional(SOME, field.ty)]))
    } else {
        field.ty
    };
    Field::optional(field.name, ty)
}

fn list(item: Field, of_bytes: Type) -> Type {
    if item.ty == Type::UInt8 && !item.nullable {
        of_bytes
    } else {
        Type::list(item.ty, item.nullable)
    }
}

fn unknowable(path: &[Step], reason: &str) -> Error {
    match dotted(path) {
        path if path.is_empty() => error!(Schema, "{reason}; list the columns with Schema::new"),
        path => error!(
            Schema,
            "{reason}; state it with Schema::of_with::<T>(&[({path:?}, Type::...)])"
        )
        .in_column(path),
    }
}

fn name_of(step: Step) -> Option<String> {
    Some(match step {
        Step::Inner | Step::OwnName(_) => return None,
        Step::Item => "element".into(),
        Step::Key => "key".into(),
        Step::Value => "value".into(),
        Step::Element(index) => index.to_string(),
        Step::Member(name) => name.into(),
    })
}

/// The shortest spelling of `path`, which goes straight from a list to its element's fields.
fn dotted(path: &[Step]) -> String {
    let named: Vec<Step> = path
        .iter()
        .copied()
        .filter(|step| !matches!(step, Step::Inner))
        .collect();
    let needed = |&at: &usize| !matches!(named[at..], [Step::Item, Step::Member(_), ..]);
    (0..named.len())
        .filter(needed)
        .filter_map(|at| name_of(named[at]))
        .collect::<Vec<_>>()
        .join(".")
}

/// Whether `text` is a spelling of `path`. An array is a list too, so `element` stands for each of its places.
fn leads_to(path: &[Step], text: &str) -> bool {
    let Some((&step, rest)) = path.split_first() else {
        return false;
    };
    let Some(name) = name_of(step) else {
        return leads_to(rest, text);
    };
    let after = |name: &str| match text.strip_prefix(name) {
        Some("") => rest.iter().all(|step| matches!(step, Step::Inner)),
        Some(more) => more
            .strip_prefix('.')
            .is_some_and(|more| leads_to(rest, more)),
        None => false,
    };
    let to_fields = || {
        matches!(
            rest.iter().find(|step| !matches!(step, Step::Inner)),
            Some(Step::Member(_))
        )
    };
    let in_list = matches!(step, Step::Item | Step::Element(_));
    after(&name) || (in_list && (after("element") || (to_fields() && leads_to(rest, text))))
}
