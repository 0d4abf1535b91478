//! Reads and skips compact-protocol values in a slice.

use super::{BOOL, FALSE, I32, Patterns, skip};
use crate::{Error, Result, limits};

/// Reads the unsigned LEB128 number at `*at` and moves past it. `None` if it is cut short or longer than ten bytes.
#[inline(always)]
pub(crate) fn varint(bytes: &[u8], at: &mut usize) -> Option<u64> {
    let mut value = 0;
    for shift in (0..70).step_by(7) {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[inline(always)]
pub(crate) fn zigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

#[cold]
fn too_wide(value: i64) -> Error {
    error!(Corrupt, "the Thrift integer {value} does not fit 32 bits")
}

pub(crate) struct Decoder<'a> {
    bytes: &'a [u8],
    at: usize,
    max_depth: usize,
    /// The value of the boolean field whose header was read last.
    flag: bool,
    ran_out: bool,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8], max_depth: usize) -> Decoder<'a> {
        Decoder {
            bytes,
            at: 0,
            max_depth: max_depth.min(limits::DEEPEST),
            flag: false,
            ran_out: false,
        }
    }

    pub fn starting_at(self, position: usize) -> Decoder<'a> {
        Decoder {
            at: position.min(self.bytes.len()),
            ..self
        }
    }

    /// The number of bytes read so far.
    pub fn position(&self) -> usize {
        self.at
    }

    /// Whether the last error was for lack of bytes, so that more of them might mend it.
    pub fn ran_out(&self) -> bool {
        self.ran_out
    }

    #[cold]
    fn ends_early(&mut self) -> Error {
        self.ran_out = true;
        error!(Corrupt, "the Thrift data ends early")
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Result<u8> {
        let Some(&byte) = self.bytes.get(self.at) else {
            return Err(self.ends_early());
        };
        self.at += 1;
        Ok(byte)
    }

    #[inline(always)]
    fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        if len > (self.bytes.len() - self.at) as u64 {
            return Err(self.ends_early());
        }
        self.at += len as usize;
        Ok(&self.bytes[self.at - len as usize..self.at])
    }

    #[inline(always)]
    fn unsigned(&mut self) -> Result<u64> {
        match self.bytes.get(self.at) {
            Some(&byte @ ..0x80) => {
                self.at += 1;
                Ok(byte.into())
            }
            _ => self.long_unsigned(),
        }
    }

    #[inline(never)]
    fn long_unsigned(&mut self) -> Result<u64> {
        varint(self.bytes, &mut self.at).ok_or_else(|| {
            self.fault(if self.at < self.bytes.len() {
                skip::LONG
            } else {
                0
            })
        })
    }

    #[inline]
    pub fn i64(&mut self) -> Result<i64> {
        self.unsigned().map(zigzag)
    }

    #[inline]
    pub fn i32(&mut self) -> Result<i32> {
        let value = self.i64()?;
        i32::try_from(value).map_err(|_| too_wide(value))
    }

    pub fn double(&mut self) -> Result<f64> {
        self.take(8).map(bytemuck::pod_read_unaligned)
    }

    #[inline]
    pub fn binary(&mut self) -> Result<&'a [u8]> {
        let len = self.unsigned()?;
        self.take(len)
    }

    /// Text, with U+FFFD in place of what is not UTF-8.
    pub fn string(&mut self) -> Result<String> {
        let bytes = self.binary()?;
        Ok(str::from_utf8(bytes).map_or_else(
            |_| String::from_utf8_lossy(bytes).into_owned(),
            str::to_owned,
        ))
    }

    /// The value of the boolean field whose header was just read.
    pub fn flag(&self) -> bool {
        self.flag
    }

    /// An element of a `list<bool>`. Writers spell false as 0 or as 2.
    pub fn bool_element(&mut self) -> Result<bool> {
        Ok(self.byte()? == BOOL)
    }

    /// Reads a field's header, updating `id`, and returns its wire type; `None` at the struct's end.
    #[inline(always)]
    pub fn field(&mut self, id: &mut i16) -> Result<Option<u8>> {
        let header = self.byte()?;
        let wire = header & 15;
        if wire == 0 {
            return Ok(None);
        }
        *id = match header >> 4 {
            0 => zigzag(self.long_unsigned()?) as i16,
            delta => id.wrapping_add(delta.into()),
        };
        self.flag = wire == BOOL;
        Ok(Some(if wire == FALSE { BOOL } else { wire }))
    }

    /// Reads fields into `numbers[id]` for as long as their type is `wires[id]`, and returns the last id. It leaves any
    /// field that is unusual or damaged. Page headers and chunks are mostly integers, which this loop is quick for.
    #[inline(always)]
    pub fn leading_numbers(&mut self, mut id: i16, wires: &[u8], numbers: &mut [i64]) -> i16 {
        while let Some(&header @ 16..) = self.bytes.get(self.at) {
            let (next, mut at) = (
                usize::from(id as u16) + usize::from(header >> 4),
                self.at + 1,
            );
            if wires.get(next) != Some(&(header & 15)) {
                break;
            }
            let Some(number @ ..=0xffff_ffff) = varint(self.bytes, &mut at) else {
                break;
            };
            (numbers[next], self.at, id) = (zigzag(number), at, next as i16);
        }
        id
    }

    /// An integer of either width.
    #[inline(never)]
    pub fn number(&mut self, wire: u8) -> Result<i64> {
        if wire == I32 {
            self.i32().map(i64::from)
        } else {
            self.i64()
        }
    }

    /// Reads a list's header. Every element takes a byte at least, so the length is one that the input can back.
    #[inline(always)]
    fn list_header(&mut self) -> Result<(u8, usize)> {
        let header = self.byte()?;
        let len = if header >> 4 == 15 {
            self.unsigned()?
        } else {
            u64::from(header >> 4)
        };
        if len > (self.bytes.len() - self.at) as u64 {
            return Err(self.ends_early());
        }
        Ok((
            if header & 15 == FALSE {
                BOOL
            } else {
                header & 15
            },
            len as usize,
        ))
    }

    /// Starts a list of `wire` elements and returns their number. A list of another type is skipped, and counts as
    /// empty. That also covers fastparquet, which gives an empty list the type 0.
    pub fn list(&mut self, wire: u8) -> Result<usize> {
        let (actual, len) = self.list_header()?;
        if actual == wire {
            return Ok(len);
        }
        (0..len)
            .try_for_each(|_| self.skip_element(actual))
            .map(|()| 0)
    }

    /// Reads a whole list of `wire` elements.
    pub fn collect<T>(
        &mut self,
        wire: u8,
        mut element: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let len = self.list(wire)?;
        let mut elements = Vec::with_capacity(len.min(1024));
        for _ in 0..len {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    /// Skips the value of a field.
    #[inline]
    pub fn skip(&mut self, wire: u8) -> Result<()> {
        if wire == BOOL {
            Ok(())
        } else {
            self.skip_element(wire)
        }
    }

    /// Skips one of many structs, which `patterns` has seen the others of.
    pub fn skip_alike(&mut self, patterns: &mut Patterns) -> Result<()> {
        self.skip_to(patterns.skip_struct(self.bytes, self.at, self.max_depth))
    }

    fn skip_element(&mut self, wire: u8) -> Result<()> {
        self.skip_to(skip::plainly(self.bytes, self.at, wire, self.max_depth))
    }

    #[inline]
    fn skip_to(&mut self, end: usize) -> Result<()> {
        if end > self.bytes.len() {
            return Err(self.fault(end));
        }
        self.at = end;
        Ok(())
    }

    #[cold]
    fn fault(&mut self, end: usize) -> Error {
        let depth = self.max_depth as u64;
        match end {
            skip::LONG => error!(Corrupt, "a Thrift integer is too long"),
            skip::TYPE => error!(Corrupt, "a Thrift value has an unknown type"),
            skip::DEEP => {
                limits::exceeded("the depth of Thrift nesting", depth + 1, "depth", depth)
            }
            _ => self.ends_early(),
        }
    }
}
