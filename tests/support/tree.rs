//! Any Thrift value as an editable tree, read and written by the `thrift` crate.

use thrift::protocol::{
    TCompactInputProtocol, TCompactOutputProtocol, TFieldIdentifier, TInputProtocol,
    TListIdentifier, TMapIdentifier, TOutputProtocol, TSetIdentifier, TStructIdentifier, TType,
};

use super::format::{field_id, field_kind};

/// A Thrift value.
///
/// Methods take a dotted path of field names, field ids and list positions, such as `schema.1.name`. When editing, `*`
/// means every item of a list, and missing structs are made on the way.
#[derive(Clone, Debug, PartialEq)]
pub enum Thrift {
    Bool(bool),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    Double(f64),
    Binary(Vec<u8>),
    List(TType, Vec<Thrift>),
    Set(TType, Vec<Thrift>),
    Map(Vec<(Thrift, Thrift)>),
    /// The type's name in parquet.thrift, and the fields by id.
    Struct(&'static str, Vec<(i16, Thrift)>),
    /// Bytes that go out unchanged under a wire type, for spellings that the `thrift` crate does not write.
    Raw(TType, Vec<u8>),
}

impl Thrift {
    /// A struct of the named type with no field set.
    pub fn new(kind: &'static str) -> Thrift {
        Thrift::Struct(kind, Vec::new())
    }

    /// A struct with no fields, as most members of the format's unions are.
    pub fn unit() -> Thrift {
        Thrift::new("")
    }

    pub fn list<T: Into<Thrift>>(items: impl IntoIterator<Item = T>) -> Thrift {
        let items: Vec<Thrift> = items.into_iter().map(Into::into).collect();
        Thrift::List(
            items.first().map_or(TType::Struct, Thrift::wire_type),
            items,
        )
    }

    /// The struct at the start of `bytes`, and its length.
    pub fn parse(kind: &'static str, bytes: &[u8]) -> (Thrift, usize) {
        let mut rest = bytes;
        let tree = read(
            &mut TCompactInputProtocol::new(&mut rest),
            TType::Struct,
            kind,
        )
        .expect("valid Thrift");
        (tree, bytes.len() - rest.len())
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut TCompactOutputProtocol::new(&mut bytes))
            .expect("a Vec takes any write");
        bytes
    }

    pub fn get(&self, path: &str) -> Option<&Thrift> {
        path.split('.').try_fold(self, |node, step| match node {
            Thrift::Struct(kind, fields) => fields
                .iter()
                .find(|f| f.0 == field_id(kind, step))
                .map(|f| &f.1),
            Thrift::List(_, items) => items.get(step.parse::<usize>().expect("a list position")),
            _ => None,
        })
    }

    #[track_caller]
    pub fn int(&self, path: &str) -> i64 {
        match self.get(path) {
            Some(&Thrift::I8(n)) => n.into(),
            Some(&Thrift::I16(n)) => n.into(),
            Some(&Thrift::I32(n)) => n.into(),
            Some(&Thrift::I64(n)) => n,
            other => panic!("{path} is {other:?}, not an integer"),
        }
    }

    #[track_caller]
    pub fn binary(&self, path: &str) -> &[u8] {
        match self.get(path) {
            Some(Thrift::Binary(bytes)) => bytes,
            other => panic!("{path} is {other:?}, not binary"),
        }
    }

    #[track_caller]
    pub fn items(&self, path: &str) -> &[Thrift] {
        match self.get(path) {
            Some(Thrift::List(_, items)) => items,
            other => panic!("{path} is {other:?}, not a list"),
        }
    }

    /// Calls `change` on each value that the path names.
    pub fn edit(&mut self, path: &str, change: &mut dyn FnMut(&mut Thrift)) {
        if path.is_empty() {
            return change(self);
        }
        let (step, rest) = path.split_once('.').unwrap_or((path, ""));
        match self {
            Thrift::List(_, items) if step == "*" => {
                items.iter_mut().for_each(|item| item.edit(rest, change))
            }
            Thrift::List(_, items) => {
                items[step.parse::<usize>().expect("a list position")].edit(rest, change)
            }
            Thrift::Struct(kind, fields) => {
                let id = field_id(kind, step);
                let index = fields
                    .iter()
                    .position(|field| field.0 == id)
                    .unwrap_or_else(|| {
                        let index = fields.partition_point(|field| field.0 < id);
                        fields.insert(index, (id, Thrift::new(field_kind(kind, id))));
                        index
                    });
                fields[index].1.edit(rest, change);
            }
            other => panic!("{other:?} has no part {step}"),
        }
    }

    /// The value's Rust type decides its wire type: write `5i64` for an i64 field.
    pub fn set(&mut self, path: &str, value: impl Into<Thrift>) {
        let value = value.into();
        self.edit(path, &mut |node| *node = value.clone());
    }

    pub fn with(mut self, path: &str, value: impl Into<Thrift>) -> Thrift {
        self.set(path, value);
        self
    }

    /// Removes a struct's field.
    pub fn remove(&mut self, path: &str) {
        let (parent, name) = path.rsplit_once('.').unwrap_or(("", path));
        self.edit(parent, &mut |node| match node {
            Thrift::Struct(kind, fields) => fields.retain(|field| field.0 != field_id(kind, name)),
            other => panic!("{other:?} has no field {name}"),
        });
    }

    /// Adds an item to the end of a list.
    pub fn push(&mut self, path: &str, item: Thrift) {
        self.edit(path, &mut |node| match node {
            Thrift::List(_, items) => items.push(item.clone()),
            absent => *absent = Thrift::list([item.clone()]),
        });
    }

    /// Calls `visit` on every value, children first.
    pub fn walk(&mut self, visit: &mut dyn FnMut(&mut Thrift)) {
        match self {
            Thrift::List(_, items) | Thrift::Set(_, items) => {
                items.iter_mut().for_each(|item| item.walk(visit))
            }
            Thrift::Struct(_, fields) => fields.iter_mut().for_each(|field| field.1.walk(visit)),
            _ => {}
        }
        visit(self);
    }

    pub fn wire_type(&self) -> TType {
        match self {
            Thrift::Bool(_) => TType::Bool,
            Thrift::I8(_) => TType::I08,
            Thrift::I16(_) => TType::I16,
            Thrift::I32(_) => TType::I32,
            Thrift::I64(_) => TType::I64,
            Thrift::Double(_) => TType::Double,
            Thrift::Binary(_) => TType::String,
            Thrift::List(..) => TType::List,
            Thrift::Set(..) => TType::Set,
            Thrift::Map(_) => TType::Map,
            Thrift::Struct(..) => TType::Struct,
            Thrift::Raw(wire_type, _) => *wire_type,
        }
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        match self {
            Thrift::Bool(value) => out.write_bool(*value),
            Thrift::I8(value) => out.write_i8(*value),
            Thrift::I16(value) => out.write_i16(*value),
            Thrift::I32(value) => out.write_i32(*value),
            Thrift::I64(value) => out.write_i64(*value),
            Thrift::Double(value) => out.write_double(*value),
            Thrift::Binary(bytes) => out.write_bytes(bytes),
            Thrift::Raw(_, bytes) => bytes.iter().try_for_each(|&byte| out.write_byte(byte)),
            Thrift::List(element, items) => {
                out.write_list_begin(&TListIdentifier::new(*element, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(out))
            }
            Thrift::Set(element, items) => {
                out.write_set_begin(&TSetIdentifier::new(*element, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(out))
            }
            Thrift::Map(entries) => {
                let (key, value) = entries
                    .first()
                    .map(|(key, value)| (key.wire_type(), value.wire_type()))
                    .unzip();
                out.write_map_begin(&TMapIdentifier::new(key, value, entries.len() as i32))?;
                entries
                    .iter()
                    .try_for_each(|(key, value)| key.write(out).and_then(|()| value.write(out)))
            }
            Thrift::Struct(kind, fields) => {
                out.write_struct_begin(&TStructIdentifier::new(*kind))?;
                for (id, value) in fields {
                    out.write_field_begin(&TFieldIdentifier {
                        name: None,
                        field_type: value.wire_type(),
                        id: Some(*id),
                    })?;
                    value.write(out)?;
                }
                out.write_field_stop()?;
                out.write_struct_end()
            }
        }
    }
}

fn read(
    input: &mut dyn TInputProtocol,
    wire_type: TType,
    kind: &'static str,
) -> thrift::Result<Thrift> {
    Ok(match wire_type {
        TType::Bool => input.read_bool()?.into(),
        TType::I08 => input.read_i8()?.into(),
        TType::I16 => input.read_i16()?.into(),
        TType::I32 => input.read_i32()?.into(),
        TType::I64 => input.read_i64()?.into(),
        TType::Double => input.read_double()?.into(),
        TType::String => input.read_bytes()?.into(),
        TType::List => {
            let TListIdentifier { element_type, size } = input.read_list_begin()?;
            Thrift::List(
                element_type,
                (0..size)
                    .map(|_| read(input, element_type, kind))
                    .collect::<Result<_, _>>()?,
            )
        }
        TType::Struct => {
            input.read_struct_begin()?;
            let mut fields = Vec::new();
            while let TFieldIdentifier {
                field_type,
                id: Some(id),
                ..
            } = input.read_field_begin()?
            {
                fields.push((id, read(input, field_type, field_kind(kind, id))?));
            }
            input.read_struct_end()?;
            Thrift::Struct(kind, fields)
        }
        other => panic!("parquet.thrift has no {other}"),
    })
}

macro_rules! from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Thrift {
            fn from(value: $source) -> Thrift {
                Thrift::$variant(value.into())
            }
        }
    )*};
}
from!(bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64, f64 => Double);
from!(Vec<u8> => Binary, &[u8] => Binary, &str => Binary, String => Binary);
