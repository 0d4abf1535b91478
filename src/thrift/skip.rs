//! Finds the end of a value. Opening a file is mostly this, so the position stays in a register throughout.
//!
//! A fault is a position past the end of the bytes. No byte can be read there, so it stops every loop by itself.

use std::ops::Range;

use super::*;

/// The positions for an integer that is too long, an unknown type, and nesting that is too deep. Any other position
/// past the end means that the bytes end early.
pub(super) const LONG: usize = usize::MAX;
pub(super) const TYPE: usize = usize::MAX - 1;
pub(super) const DEEP: usize = usize::MAX - 2;
const SHORT: usize = usize::MAX - 3;

/// Is told which bits of some bytes have no say in where the value ends.
pub(super) trait Free: FnMut(Range<usize>, u8) {}

impl<F: FnMut(Range<usize>, u8)> Free for F {}

/// The number at `at`, or 0 after a fault, and its end.
#[inline(always)]
fn number(bytes: &[u8], mut at: usize) -> (u64, usize) {
    match varint(bytes, &mut at) {
        Some(value) => (value, at),
        None => (
            0,
            if at < bytes.len() {
                LONG
            } else {
                at.max(SHORT)
            },
        ),
    }
}

/// Skips an [`element`], and nothing more.
#[inline]
pub(super) fn plainly(bytes: &[u8], at: usize, wire: u8, depth: usize) -> usize {
    element(bytes, at, wire, depth, &mut |_, _| {})
}

/// Skips an element of a list, or the value of a field that is not a boolean. It may be `depth` containers deep.
#[inline(always)]
pub(super) fn element(
    bytes: &[u8],
    at: usize,
    wire: u8,
    depth: usize,
    free: &mut impl Free,
) -> usize {
    if matches!(wire, I16 | I32 | I64) {
        let end = number(bytes, at).1;
        free(at..end, 0x7f);
        end
    } else if wire == BINARY {
        let (len, at) = number(bytes, at);
        let end = if len > bytes.len() as u64 {
            SHORT
        } else {
            at + len as usize
        };
        free(at..end, 0xff);
        end
    } else if wire == STRUCT {
        if depth == 0 {
            DEEP
        } else {
            fields(bytes, at, depth - 1, free)
        }
    } else {
        other(bytes, at, wire, depth, free)
    }
}

#[inline(never)]
fn fields(bytes: &[u8], mut at: usize, depth: usize, free: &mut impl Free) -> usize {
    while let Some(&header) = bytes.get(at) {
        at += 1;
        if header & 15 == 0 {
            return at;
        }
        if header < 16 {
            at = number(bytes, at).1;
        }
        if header & 15 > FALSE {
            at = element(bytes, at, header & 15, depth, free);
        }
    }
    at.max(SHORT)
}

#[inline(never)]
fn other(bytes: &[u8], at: usize, wire: u8, depth: usize, free: &mut impl Free) -> usize {
    let Some(&first) = bytes.get(at) else {
        return at.max(SHORT);
    };
    let (len, mut at, wires) = match wire {
        LIST | SET => {
            let (len, at) = if first >> 4 == 15 {
                number(bytes, at + 1)
            } else {
                (u64::from(first >> 4), at + 1)
            };
            (len, at, first << 4 | first & 15)
        }
        MAP => match number(bytes, at) {
            (0, at) => return at,
            (len, at) => (
                len.saturating_mul(2),
                at + 1,
                bytes.get(at).copied().unwrap_or(0),
            ),
        },
        BOOL | FALSE | BYTE => return at + 1,
        DOUBLE => return at + 8,
        UUID => return at + 16,
        _ => return TYPE,
    };
    if depth == 0 {
        return DEEP;
    }
    // Every element reads a byte, so a false length ends with the input.
    for index in 0..len {
        if at >= bytes.len() {
            return at.max(SHORT);
        }
        at = element(
            bytes,
            at,
            if index % 2 == 0 {
                wires >> 4
            } else {
                wires & 15
            },
            depth - 1,
            free,
        );
    }
    at
}
