//! Takes the parts of a list, tuple, map, struct or variant from `Serialize`.

use std::fmt::{self, Display, Write};

use serde_core::Serialize;
use serde_core::ser::{
    SerializeMap, SerializeSeq, SerializeStruct, SerializeStructVariant, SerializeTuple,
    SerializeTupleStruct, SerializeTupleVariant,
};

use super::slot::Slot;
use crate::{Error, Layout, Result, Type};

/// The fields of a struct, which come by name or, from a tuple, in order.
pub(super) struct Members<'a> {
    slot: Slot<'a>,
    /// The position after that of the last field given.
    next: usize,
}

impl<'a> Members<'a> {
    #[inline]
    pub fn new(slot: Slot<'a>) -> Result<Members<'a>> {
        match slot.builder.ty() {
            Type::Struct(_) | Type::Variant(_) | Type::File(_) | Type::Bool => {
                Ok(Members { slot, next: 0 })
            }
            _ => Err(slot.builder.refuse("a struct")),
        }
    }

    #[inline(always)]
    fn find(&mut self, key: &'static str) -> Result<usize> {
        match self
            .slot
            .notes
            .children
            .get(self.next)
            .and_then(|notes| notes.key)
        {
            Some(known) if std::ptr::eq(known, key) => Ok(self.next),
            _ => learn(&mut self.slot, key),
        }
    }

    #[inline(always)]
    fn put<T: Serialize + ?Sized>(&mut self, position: usize, value: &T) -> Result<()> {
        self.next = position + 1;
        value
            .serialize(self.slot.child(position))
            .map_err(|error| self.slot.blame(position, error))
    }

    fn put_next<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        if self.next == self.slot.notes.children.len() {
            return Err(self.slot.builder.refuse("a tuple this long"));
        }
        self.put(self.next, value)
    }

    #[inline]
    fn finish(self) -> Result<()> {
        // A `true` stands for a struct with no fields. One with any has been refused by now.
        if let Type::Bool = self.slot.builder.ty() {
            self.slot.builder.push_bool(true)
        } else {
            self.slot.builder.end_row()
        }
    }
}

#[inline(never)]
fn learn(slot: &mut Slot<'_>, key: &'static str) -> Result<usize> {
    let position = slot.position(key)?;
    slot.notes.children[position].key = Some(key);
    Ok(position)
}

impl SerializeStruct for Members<'_> {
    type Ok = ();
    type Error = Error;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        key: &'static str,
        value: &T,
    ) -> Result<()> {
        let position = self.find(key)?;
        self.put(position, value)
    }

    fn skip_field(&mut self, key: &'static str) -> Result<()> {
        // A value that is left out needs no column.
        let Ok(position) = self.find(key) else {
            return Ok(());
        };
        self.next = position + 1;
        self.slot
            .child(position)
            .skip()
            .map_err(|error| self.slot.blame(position, error))
    }

    #[inline]
    fn end(self) -> Result<()> {
        self.finish()
    }
}

/// The items of a list, the elements of a tuple or the bytes of binary, as the column's `layout` has it.
pub(super) struct Items<'a> {
    members: Members<'a>,
    layout: Layout,
}

impl<'a> Items<'a> {
    #[inline]
    pub fn new(mut slot: Slot<'a>, empty_tuple: bool) -> Result<Items<'a>> {
        let marker = empty_tuple && matches!(slot.builder.ty(), Type::Bool);
        let layout = if marker {
            Layout::Struct
        } else {
            slot.layout_of_sequence()?
        };
        Ok(Items {
            members: Members { slot, next: 0 },
            layout,
        })
    }

    #[inline(always)]
    fn put<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        match self.layout {
            Layout::List => value.serialize(self.members.slot.child(0)),
            Layout::Struct => self.members.put_next(value),
            _ => value.serialize(self.members.slot.byte()),
        }
    }

    #[inline]
    fn finish(self) -> Result<()> {
        if self.layout == Layout::Views {
            self.members.slot.end_bytes()
        } else {
            self.members.finish()
        }
    }
}

macro_rules! sequences {
    ($($kind:ident::$method:ident),+) => {$(
        impl $kind for Items<'_> {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
                self.put(value)
            }

            #[inline]
            fn end(self) -> Result<()> {
                self.finish()
            }
        }
    )+};
}
sequences!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field
);

/// The entries of a map. In a struct's column their keys name its fields, which is how `flatten` arrives.
pub(super) struct Entries<'a> {
    slot: Slot<'a>,
    /// The field that the last key named, or `None` in a column of maps.
    field: Option<usize>,
}

impl<'a> Entries<'a> {
    pub fn new(slot: Slot<'a>) -> Result<Entries<'a>> {
        match slot.builder.ty() {
            Type::Map(entry) if entry.fields().len() == 2 => Ok(Entries { slot, field: None }),
            Type::Struct(fields) if !fields.fields().is_empty() => Ok(Entries {
                slot,
                field: Some(0),
            }),
            _ => Err(slot.builder.refuse("a map")),
        }
    }
}

/// A map's key as text. Serde can give a formatter strings, numbers and unit variants.
struct Key<'a, T: ?Sized>(&'a T);

impl<T: Serialize + ?Sized> Display for Key<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.serialize(f)
    }
}

impl SerializeMap for Entries<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        if self.field.is_none() {
            return Members {
                slot: self.slot.child(0),
                next: 0,
            }
            .put(0, key);
        }
        self.slot.notes.text.clear();
        write!(self.slot.notes.text, "{}", Key(key))
            .map_err(|_| self.slot.builder.refuse("a map with such keys"))?;
        self.field = Some(self.slot.position(&self.slot.notes.text)?);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        if let Some(position) = self.field {
            return value
                .serialize(self.slot.child(position))
                .map_err(|error| self.slot.blame(position, error));
        }
        let mut entry = Members {
            slot: self.slot.child(0),
            next: 1,
        };
        entry.put(1, value)?;
        entry.finish()
    }

    fn end(self) -> Result<()> {
        self.slot.builder.end_row()
    }
}

/// The fields of a tuple variant or a struct variant, which lie in the field at `position` of the enum's struct.
pub(super) struct Variant<'a> {
    slot: Slot<'a>,
    position: usize,
    next: usize,
}

impl<'a> Variant<'a> {
    pub fn new(slot: Slot<'a>, name: &str) -> Result<Variant<'a>> {
        Ok(Variant {
            position: slot.position(name)?,
            slot,
            next: 0,
        })
    }

    fn with(&mut self, act: impl FnOnce(&mut Members<'_>) -> Result<()>) -> Result<()> {
        let next = Members::new(self.slot.child(self.position)).and_then(|mut members| {
            members.next = self.next;
            act(&mut members).map(|()| members.next)
        });
        self.next = next.map_err(|error| self.slot.blame(self.position, error))?;
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        let ended = Members::new(self.slot.child(self.position)).and_then(Members::finish);
        ended.map_err(|error| self.slot.blame(self.position, error))?;
        self.slot.builder.end_row()
    }
}

impl SerializeTupleVariant for Variant<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.with(|members| members.put_next(value))
    }

    fn end(self) -> Result<()> {
        self.finish()
    }
}

impl SerializeStructVariant for Variant<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        key: &'static str,
        value: &T,
    ) -> Result<()> {
        self.with(|members| members.serialize_field(key, value))
    }

    fn skip_field(&mut self, key: &'static str) -> Result<()> {
        self.with(|members| members.skip_field(key))
    }

    fn end(self) -> Result<()> {
        self.finish()
    }
}
