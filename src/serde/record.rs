//! Gives one row of a batch, or one struct value, to `Deserialize`.

use std::cell::{Cell as Mutable, OnceCell, RefCell};

use serde_core::de::value::BorrowedStrDeserializer as Name;
use serde_core::de::{self, DeserializeSeed, Deserializer, Visitor};

use super::cell::Cell;
use super::{within, wraps_option};
use crate::{Column, Error, Field, Result, Schema, Type};

/// What is learnt about a column while its first row is read, kept for the others. It has the shape of the type.
#[derive(Default)]
pub(super) struct Binding {
    pub children: Vec<Binding>,
    /// The row of the column's latest [`Cell`].
    pub row: Mutable<usize>,
    pub wraps_option: bool,
    /// Room for the text of a date, a decimal or the like.
    pub text: RefCell<Vec<u8>>,
    matched: OnceCell<Matched>,
    /// Whether fields are given with their names even when their order would do.
    by_name: Mutable<bool>,
}

/// The columns that a Rust struct's fields name.
struct Matched {
    names: &'static [&'static str],
    positions: Vec<usize>,
}

impl Binding {
    pub fn new(fields: &[Field]) -> Binding {
        Binding {
            children: fields.iter().map(|field| Binding::of(&field.ty)).collect(),
            ..Binding::default()
        }
    }

    fn of(ty: &Type) -> Binding {
        match ty.item() {
            Some(item) => Binding {
                children: vec![Binding::of(&item)],
                ..Binding::default()
            },
            None => Binding {
                wraps_option: wraps_option(ty),
                ..Binding::new(ty.children())
            },
        }
    }

    /// Sets, for every struct, whether its fields are given by name. Returns the former setting.
    pub fn set_by_name(&self, by_name: bool) -> bool {
        self.children
            .iter()
            .for_each(|child| _ = child.set_by_name(by_name));
        self.by_name.replace(by_name)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Record<'de, 'b> {
    pub schema: &'de Schema,
    pub columns: &'de [Column],
    pub binding: &'b Binding,
    pub row: usize,
}

impl<'de, 'b> Record<'de, 'b> {
    #[inline(always)]
    pub fn cell(self, position: usize) -> Cell<'de, 'b> {
        Cell::new(
            &self.columns[position],
            &self.binding.children[position],
            self.row,
        )
    }

    fn name(self, position: usize) -> &'de str {
        &self.schema.fields()[position].name
    }

    #[inline(always)]
    pub fn read<S: DeserializeSeed<'de>>(self, position: usize, seed: S) -> Result<S::Value> {
        seed.deserialize(self.cell(position))
            .map_err(|error| blame(error, self.schema, position))
    }

    #[cold]
    fn match_names(self, names: &'static [&'static str]) -> Matched {
        Matched {
            names,
            positions: names
                .iter()
                .filter_map(|name| self.schema.position(name))
                .collect(),
        }
    }

    /// Gives the fields as a sequence, which spares the visitor from comparing names.
    #[inline(always)]
    fn in_order<V: Visitor<'de>>(
        self,
        positions: impl ExactSizeIterator<Item = usize>,
        visitor: V,
    ) -> Result<V::Value> {
        let mut members = Members {
            record: self,
            positions,
            current: 0,
        };
        let value = visitor.visit_seq(&mut members)?;
        ensure!(
            members.positions.len() == 0,
            Schema,
            "it has more fields than the Rust type"
        );
        Ok(value)
    }

    #[inline(never)]
    fn by_name<V: Visitor<'de>>(
        self,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let (known, other);
        known = self
            .binding
            .matched
            .get()
            .filter(|known| std::ptr::eq(known.names, names) || known.names == names);
        let matched = match known {
            Some(known) => known,
            None => {
                other = self.match_names(names);
                &other
            }
        };
        visitor.visit_map(Members {
            record: self,
            positions: matched.positions.iter().copied(),
            current: 0,
        })
    }

    /// The one field that is not null, which says what variant an enum has.
    fn variant(self) -> Result<usize> {
        let mut present =
            (0..self.columns.len()).filter(|&position| !self.columns[position].is_null(self.row));
        match (present.next(), present.next()) {
            (Some(position), None) => Ok(position),
            _ => Err(error!(
                Value,
                "an enum needs exactly one field that is not null"
            )),
        }
    }
}

#[cold]
#[inline(never)]
fn blame(error: Error, schema: &Schema, position: usize) -> Error {
    match &*schema.fields()[position].name {
        super::SOME => error,
        name => within(error, name),
    }
}

impl<'de> Deserializer<'de> for Record<'de, '_> {
    type Error = Error;

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let matched = self.binding.matched.get_or_init(|| self.match_names(names));
        // An alias or an absent column leaves a name unmatched, and then the order says nothing.
        if std::ptr::eq(matched.names, names)
            && matched.positions.len() == names.len()
            && !self.binding.by_name.get()
        {
            self.in_order(matched.positions.iter().copied(), visitor)
        } else {
            self.by_name(names, visitor)
        }
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(Members {
            record: self,
            positions: 0..self.columns.len(),
            current: 0,
        })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.in_order(0..self.columns.len(), visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        ensure!(
            len == self.columns.len(),
            Schema,
            "{} fields cannot be read as a tuple of {len}",
            self.columns.len()
        );
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let position = self.variant()?;
        visitor.visit_enum(Variant {
            record: self,
            position,
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde_core::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct map
        identifier
    }
}

/// Some of a record's fields, as a sequence or as a map.
struct Members<'de, 'b, I> {
    record: Record<'de, 'b>,
    positions: I,
    current: usize,
}

impl<'de, I: ExactSizeIterator<Item = usize>> de::SeqAccess<'de> for &mut Members<'de, '_, I> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        match self.positions.next() {
            Some(position) => self.record.read(position, seed).map(Some),
            None => Ok(None),
        }
    }

    #[inline(always)]
    fn next_element<T: de::Deserialize<'de>>(&mut self) -> Result<Option<T>> {
        self.next_element_seed(std::marker::PhantomData)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.positions.len())
    }
}

impl<'de, I: ExactSizeIterator<Item = usize>> de::MapAccess<'de> for Members<'de, '_, I> {
    type Error = Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(position) = self.positions.next() else {
            return Ok(None);
        };
        self.current = position;
        seed.deserialize(Name::new(self.record.name(position)))
            .map(Some)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.record.read(self.current, seed)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.positions.len())
    }
}

/// The field that holds an enum's variant.
struct Variant<'de, 'b> {
    record: Record<'de, 'b>,
    position: usize,
}

impl<'de, 'b> Variant<'de, 'b> {
    fn read<T>(self, read: impl FnOnce(Cell<'de, 'b>) -> Result<T>) -> Result<T> {
        read(self.record.cell(self.position).present())
            .map_err(|error| blame(error, self.record.schema, self.position))
    }
}

impl<'de> de::EnumAccess<'de> for Variant<'de, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((
            seed.deserialize(Name::<Error>::new(self.record.name(self.position)))?,
            self,
        ))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'de, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        self.read(|cell| seed.deserialize(cell))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.read(|cell| cell.deserialize_tuple(len, visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.read(|cell| cell.deserialize_struct("", names, visitor))
    }
}
