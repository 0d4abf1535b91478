//! Appends compact-protocol values to a vector.

use super::*;

/// Gives `put` each byte of an unsigned LEB128 number.
#[inline(always)]
pub(crate) fn put_varint(mut value: u64, mut put: impl FnMut(u8)) {
    while value >= 0x80 {
        put(value as u8 | 0x80);
        value >>= 7;
    }
    put(value as u8);
}

#[inline(always)]
pub(crate) fn to_zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

/// Writes the fields of one struct. The `*_element` methods write the members of a list, after [`Encoder::list`].
pub(crate) struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    last_id: i16,
}

impl Encoder<'_> {
    /// Appends a struct with the fields that `fields` writes.
    #[inline]
    pub fn write(out: &mut Vec<u8>, fields: impl FnOnce(&mut Encoder<'_>)) {
        fields(&mut Encoder { out, last_id: 0 });
        out.push(0);
    }

    /// Appends a list outside any struct, with the `len` elements that `elements` writes.
    pub fn write_list(
        out: &mut Vec<u8>,
        wire: u8,
        len: usize,
        elements: impl FnOnce(&mut Encoder<'_>),
    ) {
        let mut list = Encoder { out, last_id: 0 };
        list.list_header(wire, len);
        elements(&mut list);
    }

    /// Starts a struct with `fields` that are already encoded, of which the last has the id `last_id`.
    pub fn resume(&mut self, fields: &[u8], last_id: i16) {
        self.raw(fields);
        self.last_id = last_id;
    }

    fn unsigned(&mut self, value: u64) {
        put_varint(value, |byte| self.out.push(byte));
    }

    /// Writes a field's header, which its value must follow.
    pub fn field(&mut self, id: i16, wire: u8) -> &mut Self {
        match id.checked_sub(self.last_id) {
            Some(delta @ 1..=15) => self.out.push((delta as u8) << 4 | wire),
            _ => {
                self.out.push(wire);
                self.integer_element(id.into());
            }
        }
        self.last_id = id;
        self
    }

    /// Appends what is already encoded.
    pub fn raw(&mut self, encoded: &[u8]) {
        self.out.extend_from_slice(encoded);
    }

    pub fn bool(&mut self, id: i16, value: bool) {
        self.field(id, if value { BOOL } else { FALSE });
    }

    pub fn i32(&mut self, id: i16, value: i32) {
        self.field(id, I32).integer_element(value.into());
    }

    /// Writes an `i64`. All of ours are counts, sizes and offsets.
    pub fn count(&mut self, id: i16, value: u64) {
        self.field(id, I64).integer_element(value as i64);
    }

    pub fn binary(&mut self, id: i16, value: &[u8]) {
        self.field(id, BINARY).binary_element(value);
    }

    #[inline]
    pub fn structure(&mut self, id: i16, fields: impl FnOnce(&mut Encoder<'_>)) {
        self.field(id, STRUCT).struct_element(fields);
    }

    /// Writes a union that holds its member `member`, a struct with no fields.
    pub fn tag(&mut self, id: i16, member: i16) {
        self.structure(id, |union| union.structure(member, |_| {}));
    }

    /// Starts a list, which `len` elements must follow.
    pub fn list(&mut self, id: i16, wire: u8, len: usize) {
        self.field(id, LIST).list_header(wire, len);
    }

    fn list_header(&mut self, wire: u8, len: usize) {
        self.out.push((len.min(15) as u8) << 4 | wire);
        if len >= 15 {
            self.unsigned(len as u64);
        }
    }

    pub fn bool_element(&mut self, value: bool) {
        self.out.push(if value { BOOL } else { FALSE });
    }

    pub fn integer_element(&mut self, value: i64) {
        self.unsigned(to_zigzag(value));
    }

    pub fn binary_element(&mut self, value: &[u8]) {
        self.unsigned(value.len() as u64);
        self.raw(value);
    }

    #[inline]
    pub fn struct_element(&mut self, fields: impl FnOnce(&mut Encoder<'_>)) {
        Encoder::write(self.out, fields);
    }
}
