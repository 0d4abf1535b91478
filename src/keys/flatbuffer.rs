//! The part of FlatBuffers that an Arrow schema needs: tables, strings, and vectors of tables.
//!
//! A table starts with the distance back to its *vtable*, which gives each slot's place in the table,
//! or 0 for a slot that has its default. A string, vector or table in a slot is a forward offset.

use super::base64::Decoded;

/// A table in a stranger's buffer. Each read is checked, and gives `None` if the buffer is damaged.
#[derive(Clone, Copy)]
pub(super) struct Table<'a> {
    bytes: Decoded<'a>,
    at: usize,
    vtable: usize,
    vtable_len: usize,
}

/// A vector of tables.
#[derive(Clone, Copy)]
pub(super) struct Tables<'a> {
    bytes: Decoded<'a>,
    first: usize,
    pub len: usize,
}

#[inline]
fn number(bytes: Decoded<'_>, at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(bytes.array(at)?) as usize)
}

/// Where the offset at `at` points.
#[inline]
fn follow(bytes: Decoded<'_>, at: usize) -> Option<usize> {
    at.checked_add(number(bytes, at)?)
}

impl<'a> Table<'a> {
    /// The table that the offset at `at` points to.
    pub fn behind(bytes: Decoded<'a>, at: usize) -> Option<Table<'a>> {
        let at = follow(bytes, at)?;
        let distance = i32::from_le_bytes(bytes.array(at)?);
        let vtable = usize::try_from(at as i64 - i64::from(distance)).ok()?;
        let vtable_len = u16::from_le_bytes(bytes.array(vtable)?).into();
        Some(Table {
            bytes,
            at,
            vtable,
            vtable_len,
        })
    }

    /// Where a slot's value lies, if it has one.
    #[inline]
    fn place(&self, slot: usize) -> Option<Option<usize>> {
        let entry = 4 + 2 * slot;
        if entry + 2 > self.vtable_len {
            return Some(None);
        }
        let offset = u16::from_le_bytes(self.bytes.array(self.vtable + entry)?);
        Some((offset > 0).then(|| self.at + usize::from(offset)))
    }

    /// A number of `N` bytes, up to four, that is not negative.
    #[inline]
    pub fn number<const N: usize>(&self, slot: usize, default: u32) -> Option<u32> {
        let Some(at) = self.place(slot)? else {
            return Some(default);
        };
        let mut word = [0; 4];
        word[..N].copy_from_slice(&self.bytes.array::<N>(at)?);
        Some(u32::from_le_bytes(word))
    }

    pub fn flag(&self, slot: usize) -> Option<bool> {
        Some(self.number::<1>(slot, 0)? != 0)
    }

    pub fn table(&self, slot: usize) -> Option<Option<Table<'a>>> {
        match self.place(slot)? {
            Some(at) => Table::behind(self.bytes, at).map(Some),
            None => Some(None),
        }
    }

    /// The start and length of a string or vector. An absent one is empty.
    fn sequence(&self, slot: usize) -> Option<(usize, usize)> {
        let Some(at) = self.place(slot)? else {
            return Some((0, 0));
        };
        let at = follow(self.bytes, at)?;
        let len = number(self.bytes, at)?;
        Some((at + 4, len))
    }

    /// Replaces the contents of `out` with a string. Its length is taken from `budget`.
    pub fn string(&self, slot: usize, budget: &mut usize, out: &mut Vec<u8>) -> Option<()> {
        let (at, len) = self.sequence(slot)?;
        *budget = budget.checked_sub(len)?;
        self.bytes.read(at, len, out)
    }

    pub fn tables(&self, slot: usize) -> Option<Tables<'a>> {
        let (bytes, (first, len)) = (self.bytes, self.sequence(slot)?);
        (len <= (bytes.len() - first) / 4).then_some(Tables { bytes, first, len })
    }
}

impl<'a> Tables<'a> {
    pub fn get(&self, index: usize) -> Option<Table<'a>> {
        Some(index)
            .filter(|&index| index < self.len)
            .and_then(|index| Table::behind(self.bytes, self.first + 4 * index))
    }
}

/// A table to write, as each slot that has a value.
pub(super) type Slots = Vec<(usize, Slot)>;

pub(super) enum Slot {
    /// A flag, or a number of up to four bytes. It is written as four, of which readers take the first.
    Number(u32),
    Long(u64),
    String(Vec<u8>),
    Table(Slots),
    Tables(Vec<Slots>),
}

/// Appends a buffer with this root. `out` must end on a multiple of 8, and will again.
pub(super) fn write(root: &Slots, out: &mut Vec<u8>) {
    let at = reserve(out, 1);
    write_table(root, at, out);
    align(out, 8);
}

fn align(out: &mut Vec<u8>, to: usize) {
    out.resize(out.len().next_multiple_of(to), 0);
}

/// Makes room for some offsets, and returns the place of the first.
fn reserve(out: &mut Vec<u8>, offsets: usize) -> usize {
    out.resize(out.len() + 4 * offsets, 0);
    out.len() - 4 * offsets
}

/// Points the offset at `at` to what is written next.
fn point_here(at: usize, out: &mut Vec<u8>) {
    align(out, 4);
    let offset = (out.len() - at) as u32;
    out[at..at + 4].copy_from_slice(&offset.to_le_bytes());
}

fn write_table(slots: &Slots, pointer: usize, out: &mut Vec<u8>) {
    let set_entry = |out: &mut Vec<u8>, at: usize, value: usize| {
        out[at..at + 2].copy_from_slice(&(value as u16).to_le_bytes());
    };
    align(out, 4);
    let count = slots.iter().map(|(slot, _)| slot + 1).max().unwrap_or(0);
    let vtable = reserve(out, 1 + count.div_ceil(2));
    point_here(pointer, out);
    let (start, mut places) = (out.len(), Vec::with_capacity(slots.len()));
    out.extend(((start - vtable) as u32).to_le_bytes());
    for (slot, value) in slots {
        align(out, if let Slot::Long(_) = value { 8 } else { 4 });
        let place = out.len();
        set_entry(out, vtable + 4 + 2 * slot, place - start);
        places.push(place);
        match value {
            Slot::Number(number) => out.extend(number.to_le_bytes()),
            Slot::Long(number) => out.extend(number.to_le_bytes()),
            _ => out.extend([0; 4]),
        }
    }
    let len = out.len() - start;
    set_entry(out, vtable, 4 + 2 * count);
    set_entry(out, vtable + 2, len);
    for ((_, value), place) in slots.iter().zip(places) {
        match value {
            Slot::Number(_) | Slot::Long(_) => {}
            Slot::String(bytes) => {
                point_here(place, out);
                out.extend((bytes.len() as u32).to_le_bytes());
                out.extend(bytes);
                out.push(0);
            }
            Slot::Table(table) => write_table(table, place, out),
            Slot::Tables(tables) => {
                point_here(place, out);
                out.extend((tables.len() as u32).to_le_bytes());
                let first = reserve(out, tables.len());
                for (index, table) in tables.iter().enumerate() {
                    write_table(table, first + 4 * index, out);
                }
            }
        }
    }
}
