//! Finds the end of a value. Opening a wide file is mostly this, so the position stays in a register throughout.

use std::ops::Range;

use super::*;

pub(super) enum Fault {
    Short,
    Long,
    Type,
    Deep,
}

/// A position after a value. It may lie past the end of the bytes, which the next read, or the caller, notices.
pub(super) type End = Result<usize, Fault>;

/// Is told which bits of some bytes have no say in where the value ends.
pub(super) trait Free: FnMut(Range<usize>, u8) {}

impl<F: FnMut(Range<usize>, u8)> Free for F {}

#[inline(always)]
fn number(bytes: &[u8], mut at: usize) -> Result<(u64, usize), Fault> {
    match varint(bytes, &mut at) {
        Some(value) => Ok((value, at)),
        None => Err(if at >= bytes.len() { Fault::Short } else { Fault::Long }),
    }
}

/// Skips an [`element`], and nothing more.
#[inline]
pub(super) fn plainly(bytes: &[u8], at: usize, wire: u8, depth: usize) -> End {
    element(bytes, at, wire, depth, &mut |_, _| {})
}

/// Skips an element of a list, or the value of a field that is not a boolean. It may be `depth` containers deep.
#[inline(always)]
pub(super) fn element(bytes: &[u8], at: usize, wire: u8, depth: usize, free: &mut impl Free) -> End {
    if matches!(wire, I16 | I32 | I64) {
        number(bytes, at).map(|(_, end)| end).inspect(|&end| free(at..end, 0x7f))
    } else if wire == BINARY {
        let (len, at) = number(bytes, at)?;
        if len > bytes.len() as u64 {
            Err(Fault::Short)
        } else {
            Ok(at + len as usize).inspect(|&end| free(at..end, 0xff))
        }
    } else if wire == STRUCT {
        fields(bytes, at, depth.checked_sub(1).ok_or(Fault::Deep)?, free)
    } else {
        other(bytes, at, wire, depth, free)
    }
}

fn fields(bytes: &[u8], mut at: usize, depth: usize, free: &mut impl Free) -> End {
    loop {
        let header = *bytes.get(at).ok_or(Fault::Short)?;
        at += 1;
        if header & 15 == 0 {
            return Ok(at);
        }
        if header < 16 {
            at = number(bytes, at)?.1;
        }
        if header & 15 > FALSE {
            at = element(bytes, at, header & 15, depth, free)?;
        }
    }
}

#[inline(never)]
fn other(bytes: &[u8], at: usize, wire: u8, depth: usize, free: &mut impl Free) -> End {
    let byte = |at: usize| bytes.get(at).copied().ok_or(Fault::Short);
    let (len, mut at, wires) = match wire {
        LIST | SET => {
            let header = byte(at)?;
            let (len, at) = if header >> 4 == 15 { number(bytes, at + 1)? } else { (u64::from(header >> 4), at + 1) };
            (len, at, [header & 15; 2])
        }
        MAP => match number(bytes, at)? {
            (0, at) => return Ok(at),
            (len, at) => (len.saturating_mul(2), at + 1, [byte(at)? >> 4, byte(at)? & 15]),
        },
        BOOL | FALSE | BYTE => return byte(at).map(|_| at + 1),
        DOUBLE => return byte(at).map(|_| at + 8),
        UUID => return byte(at).map(|_| at + 16),
        _ => return Err(Fault::Type),
    };
    let depth = depth.checked_sub(1).ok_or(Fault::Deep)?;
    // Every element reads a byte, so a false length ends with the input.
    for index in 0..len {
        at = element(bytes, at, wires[index as usize % 2], depth, free)?;
    }
    Ok(at)
}
