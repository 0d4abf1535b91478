//! Takes one value from `Serialize` into a column's builder, converted only where nothing is lost.

use std::fmt::{Display, Write};

use serde_core::{Serialize, Serializer};

use super::compound::{Entries, Items, Members, Variant};
use super::{within, wraps_option};
use crate::{ColumnBuilder, Error, Field, Layout, Result, Type, Value};

/// What writing keeps beside a column's builder. It has the shape of the type.
#[derive(Default)]
pub(super) struct Notes {
    pub children: Vec<Notes>,
    nullable: bool,
    wraps_option: bool,
    /// Whether the value is inside a `Some` or a variant, where a null would read back as something else.
    present: bool,
    /// The string that the Rust type last named this field with, so that a row costs a comparison of addresses.
    pub key: Option<&'static str>,
    /// Room for a value that arrives through `Display`.
    pub text: String,
    /// Room for binary that arrives a byte at a time, as a `Vec<u8>` does.
    bytes: Option<Box<ColumnBuilder>>,
}

impl Notes {
    pub fn new(ty: &Type, nullable: bool) -> Notes {
        let of = |field: &Field| Notes::new(&field.ty, field.nullable);
        let children = match ty {
            Type::Map(entry) => vec![Notes::new(&Type::Struct(entry.clone()), false)],
            _ if holds_bytes(ty) => vec![Notes::new(&Type::UInt8, false)],
            _ => ty.children().iter().map(of).collect(),
        };
        Notes {
            children,
            nullable,
            wraps_option: wraps_option(ty),
            ..Notes::default()
        }
    }
}

fn holds_bytes(ty: &Type) -> bool {
    (ty.layout() == Layout::Views && !ty.is_text())
        || matches!(ty, Type::FixedBinary(_) | Type::Uuid)
}

/// The place of one value. As two words, it travels in registers.
pub(super) struct Slot<'a> {
    pub builder: &'a mut ColumnBuilder,
    pub notes: &'a mut Notes,
}

impl Slot<'_> {
    #[inline(always)]
    pub fn child(&mut self, position: usize) -> Slot<'_> {
        let (builder, notes) = (
            &mut self.builder.children()[position],
            &mut self.notes.children[position],
        );
        notes.present = false;
        Slot { builder, notes }
    }

    /// The place of the next byte of a binary value.
    #[inline]
    pub fn byte(&mut self) -> Slot<'_> {
        let builder = self
            .notes
            .bytes
            .get_or_insert_with(|| Box::new(ColumnBuilder::new(&Type::UInt8)));
        Slot {
            builder,
            notes: &mut self.notes.children[0],
        }
    }

    pub fn end_bytes(self) -> Result<()> {
        self.builder.push_bytes(
            self.notes
                .bytes
                .as_ref()
                .map_or(&[], |bytes| bytes.stored()),
        )
    }

    /// The position of the struct's field called `name`.
    pub fn position(&self, name: &str) -> Result<usize> {
        let ty = self.builder.ty();
        let fields = ty.fields().filter(|_| ty.layout() == Layout::Struct);
        let fields = fields.ok_or_else(|| {
            self.builder
                .refuse(format_args!("a value with the field {name:?}"))
        })?;
        fields.position(name).ok_or_else(|| fields.unknown(&[name]))
    }

    /// Names the struct's field at `position` in an error from inside it.
    #[cold]
    #[inline(never)]
    pub fn blame(&self, position: usize, error: Error) -> Error {
        within(error, &self.builder.ty().children()[position].name)
    }

    /// Fills the place of a value that `skip_serializing_if` left out.
    pub fn skip(self) -> Result<()> {
        match self.builder.ty().layout() {
            _ if self.notes.nullable => self.serialize_none(),
            Layout::List => self.builder.end_row(),
            _ => Err(error!(
                Value,
                "serde left the value out, but the column is required; make the field an Option"
            )),
        }
    }

    fn convert(self, value: Value<'_>) -> Result<()> {
        self.builder.push_value(value)
    }

    /// Lists, tuples and arrays all come here, since only the column's type says how they are stored.
    #[inline]
    pub fn layout_of_sequence(&mut self) -> Result<Layout> {
        match self.builder.ty() {
            Type::List(_) | Type::Map(_) => Ok(Layout::List),
            ty if ty.layout() == Layout::Struct => Ok(Layout::Struct),
            ty if holds_bytes(ty) => {
                self.byte().builder.truncate(0);
                Ok(Layout::Views)
            }
            _ => Err(self.builder.refuse("a sequence")),
        }
    }

    #[inline(never)]
    fn wrapped<T: Serialize + ?Sized>(mut self, value: &T) -> Result<()> {
        value.serialize(self.child(0))?;
        self.builder.end_row()
    }
}

macro_rules! numbers {
    ($($method:ident($rust:ident): $ty:pat => $value:ident;)+) => {$(
        #[inline(always)]
        fn $method(self, value: $rust) -> Result<()> {
            if let $ty = self.builder.ty() { self.builder.push(value) } else { self.convert(Value::$value(value.into())) }
        }
    )+};
}

impl<'a> Serializer for Slot<'a> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Items<'a>;
    type SerializeTuple = Items<'a>;
    type SerializeTupleStruct = Items<'a>;
    type SerializeTupleVariant = Variant<'a>;
    type SerializeMap = Entries<'a>;
    type SerializeStruct = Members<'a>;
    type SerializeStructVariant = Variant<'a>;

    numbers! {
        serialize_i8(i8): Type::Int8 => Int;
        serialize_i16(i16): Type::Int16 => Int;
        serialize_i32(i32): Type::Int32 | Type::Date => Int;
        serialize_i64(i64): Type::Int64 | Type::Timestamp { .. } => Int;
        serialize_u8(u8): Type::UInt8 => UInt;
        serialize_u16(u16): Type::UInt16 => UInt;
        serialize_u32(u32): Type::UInt32 => UInt;
        serialize_u64(u64): Type::UInt64 => UInt;
        serialize_f32(f32): Type::Float32 => Float32;
        serialize_f64(f64): Type::Float64 => Float64;
    }

    fn serialize_i128(self, unscaled: i128) -> Result<()> {
        self.convert(Value::Decimal(crate::Decimal { unscaled, scale: 0 }))
    }

    fn serialize_u128(self, value: u128) -> Result<()> {
        let unscaled = bytemuck::cast::<_, [u8; 32]>([value, 0]);
        match value.try_into() {
            Ok(value) => self.serialize_i128(value),
            Err(_) => self.convert(Value::BigDecimal(crate::BigDecimal {
                unscaled: &unscaled,
                scale: 0,
            })),
        }
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result<()> {
        if let Type::Bool = self.builder.ty() {
            self.builder.push_bool(value)
        } else {
            self.convert(Value::Bool(value))
        }
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Result<()> {
        if self.builder.ty().is_text() {
            self.builder.push_str(text)
        } else {
            self.convert(Value::Str(text))
        }
    }

    fn serialize_char(self, value: char) -> Result<()> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<()> {
        self.notes.text.clear();
        write!(self.notes.text, "{value}")
            .map_err(|_| error!(Value, "the value's Display failed"))?;
        self.builder.push_value(Value::Str(&self.notes.text))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<()> {
        if let Type::List(_) = self.builder.ty() {
            self.collect_seq(bytes)
        } else {
            self.convert(Value::Bytes(bytes))
        }
    }

    fn serialize_none(self) -> Result<()> {
        ensure!(
            self.notes.nullable,
            Value,
            "the value is null, but the column is required"
        );
        ensure!(
            !self.notes.present,
            Value,
            "Some(None) would be stored as None; use the type that Schema::of gives"
        );
        self.builder.push_null();
        Ok(())
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<()> {
        if self.notes.wraps_option {
            self.wrapped(value)
        } else {
            self.notes.present = true;
            value.serialize(self)
        }
    }

    fn serialize_unit(self) -> Result<()> {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<()> {
        self.serialize_none()
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<()> {
        value.serialize(self)
    }

    fn serialize_unit_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
    ) -> Result<()> {
        match self.builder.ty() {
            Type::Struct(_) => self.serialize_newtype_variant(name, index, variant, &true),
            _ => self.serialize_str(variant),
        }
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        mut self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<()> {
        let position = self.position(variant)?;
        self.child(position)
            .serialize_some(value)
            .map_err(|error| self.blame(position, error))?;
        self.builder.end_row()
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Items<'a>> {
        Items::new(self, false)
    }

    #[inline]
    fn serialize_tuple(self, len: usize) -> Result<Items<'a>> {
        Items::new(self, len == 0)
    }

    fn serialize_tuple_struct(self, _: &'static str, len: usize) -> Result<Items<'a>> {
        self.serialize_tuple(len)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Entries<'a>> {
        Entries::new(self)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Members<'a>> {
        Members::new(self)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Variant<'a>> {
        Variant::new(self, variant)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Variant<'a>> {
        Variant::new(self, variant)
    }
}
