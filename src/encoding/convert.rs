//! Turns values of the physical type into those that a column holds.

use bytes::Bytes;

use crate::column::views::resolve;
use crate::{Error, Layout, Leaf, Physical, Result, Type, bits};

/// How a leaf's values change between the page and the column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conversion {
    /// The bytes in a decoded value. A byte array is a view, and a boolean is a byte.
    pub from: usize,
    /// The bytes in a column's value.
    pub to: usize,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Same,
    /// An 8-bit or 16-bit integer keeps its low bits, whatever a writer left in the others.
    LowBits,
    /// A decimal stored as an integer.
    LittleEndian,
    /// A decimal stored in a fixed number of bytes.
    BigEndian,
    /// A decimal stored in any number of bytes.
    BigEndianViews,
}

impl Conversion {
    pub fn of(leaf: &Leaf) -> Conversion {
        let from = leaf
            .physical
            .width()
            .unwrap_or(if leaf.physical == Physical::Boolean {
                1
            } else {
                16
            });
        let to = if let Layout::Fixed(width) = leaf.ty.layout() {
            width
        } else {
            from
        };
        let kind = match (&leaf.ty, leaf.physical) {
            (Type::Decimal { .. }, Physical::FixedLenByteArray(_)) => Kind::BigEndian,
            (Type::Decimal { .. }, Physical::ByteArray) => Kind::BigEndianViews,
            _ if from == to => Kind::Same,
            (Type::Decimal { .. }, _) => Kind::LittleEndian,
            _ => Kind::LowBits,
        };
        Conversion { from, to, kind }
    }

    pub fn is_identity(self) -> bool {
        self.kind == Kind::Same
    }

    /// Fills `out` from `values`. Views among them refer to `buffers`.
    pub fn apply(self, values: &[u8], buffers: &[Bytes], out: &mut [u8]) -> Result<()> {
        let Conversion { from, to, kind } = self;
        let done = if kind == Kind::BigEndian {
            bits::widen_big_endian(values, from, to, out)
        } else {
            0
        };
        let (values, out) = (&values[done * from..], &mut out[done * to..]);
        let fits = match (kind, to) {
            (Kind::Same, _) => {
                out.copy_from_slice(values);
                true
            }
            (Kind::LowBits, 1) => low_bits::<1>(values, out),
            (Kind::LowBits, _) => low_bits::<2>(values, out),
            (Kind::BigEndian, 4) if from <= 8 => short_big_endian::<4>(values, from, out),
            (Kind::BigEndian, 8) if from <= 8 => short_big_endian::<8>(values, from, out),
            (Kind::BigEndian, 16) if from <= 8 => short_big_endian::<16>(values, from, out),
            (Kind::BigEndian, 4) if from <= 16 => long_big_endian::<4>(values, from, out),
            (Kind::BigEndian, 8) if from <= 16 => long_big_endian::<8>(values, from, out),
            (Kind::BigEndian, 16) if from <= 16 => long_big_endian::<16>(values, from, out),
            _ => values
                .chunks_exact(from)
                .zip(out.chunks_exact_mut(to))
                .all(|(value, slot)| match kind {
                    Kind::LittleEndian => sign_extend(value.iter(), slot),
                    Kind::BigEndianViews => sign_extend(
                        resolve(&bytemuck::pod_read_unaligned(value), buffers)
                            .iter()
                            .rev(),
                        slot,
                    ),
                    _ => sign_extend(value.iter().rev(), slot),
                }),
        };
        if fits { Ok(()) } else { Err(too_large()) }
    }
}

#[cold]
fn too_large() -> Error {
    error!(
        Corrupt,
        "a decimal has more digits than its type's precision"
    )
}

fn low_bits<const W: usize>(values: &[u8], out: &mut [u8]) -> bool {
    let pairs = out
        .as_chunks_mut::<W>()
        .0
        .iter_mut()
        .zip(values.as_chunks::<4>().0);
    bits::vectorized(
        #[inline(always)]
        || pairs.for_each(|(slot, value)| slot.copy_from_slice(&value[..W])),
    );
    true
}

/// Values of up to 8 bytes: each is the top of a big-endian word, which a shift brings down with its sign.
fn short_big_endian<const W: usize>(values: &[u8], from: usize, out: &mut [u8]) -> bool {
    let value = |index: usize| {
        (bits::padded::<i64>(values, index * from).swap_bytes() >> (64 - 8 * from)).into()
    };
    narrow::<W>(value, out)
}

/// Values of 9 to 16 bytes, as two words that overlap.
fn long_big_endian<const W: usize>(values: &[u8], from: usize, out: &mut [u8]) -> bool {
    let value = |index: usize| {
        let (high, low) = (
            bits::padded::<i64>(values, index * from),
            bits::padded::<u64>(values, index * from + from - 8),
        );
        i128::from(high.swap_bytes() >> (128 - 8 * from)) << 64 | i128::from(low.swap_bytes())
    };
    narrow::<W>(value, out)
}

/// Stores each value in `W` bytes. Returns whether they all fit.
#[inline(always)]
fn narrow<const W: usize>(value: impl Fn(usize) -> i128, out: &mut [u8]) -> bool {
    let (mut lost, spare) = (0, 128 - 8 * W);
    for (index, slot) in out.as_chunks_mut::<W>().0.iter_mut().enumerate() {
        let value = value(index);
        lost |= value ^ (value << spare >> spare);
        slot.copy_from_slice(&value.to_le_bytes()[..W]);
    }
    lost == 0
}

/// Copies two's complement `bytes`, lowest first, to a `slot` of another length. Returns whether they fit.
fn sign_extend<'a>(
    mut bytes: impl DoubleEndedIterator<Item = &'a u8> + Clone,
    slot: &mut [u8],
) -> bool {
    let sign_of = |byte: Option<&u8>| byte.map_or(0, |&top| (top as i8 >> 7) as u8);
    let sign = sign_of(bytes.clone().next_back());
    slot.iter_mut()
        .for_each(|byte| *byte = bytes.next().copied().unwrap_or(sign));
    sign_of(slot.last()) == sign && bytes.all(|&byte| byte == sign)
}
