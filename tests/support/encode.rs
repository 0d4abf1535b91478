//! The value encodings, a bit at a time and straight from the spec.

/// A value with a PLAIN encoding. Byte arrays of a fixed size stand for FIXED_LEN_BYTE_ARRAY and INT96.
pub trait Plain {
    fn plain(&self) -> Vec<u8>;
}

macro_rules! little_endian {
    ($($number:ty),*) => {$(
        impl Plain for $number {
            fn plain(&self) -> Vec<u8> {
                self.to_le_bytes().into()
            }
        }
    )*};
}
little_endian!(i32, i64, u32, u64, f32, f64);

impl<const N: usize> Plain for [u8; N] {
    fn plain(&self) -> Vec<u8> {
        self.into()
    }
}

impl Plain for &[u8] {
    fn plain(&self) -> Vec<u8> {
        with_length(self)
    }
}

impl Plain for &str {
    fn plain(&self) -> Vec<u8> {
        with_length(self.as_bytes())
    }
}

pub fn plain<T: Plain>(values: &[T]) -> Vec<u8> {
    values.iter().map(Plain::plain).collect::<Vec<_>>().concat()
}

/// The bytes, after their length as four little-endian bytes.
pub fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

pub fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

pub fn zigzag(value: i64) -> Vec<u8> {
    varint(((value << 1) ^ (value >> 63)) as u64)
}

/// The number of bits that `max` needs.
pub fn bit_width(max: u64) -> usize {
    (64 - max.leading_zeros()) as usize
}

/// Values of `width` bits, low bit first, in as few bytes as hold them.
pub fn pack(width: usize, values: &[u64]) -> Vec<u8> {
    let mut bytes = vec![0; (values.len() * width).div_ceil(8)];
    for bit in 0..values.len() * width {
        bytes[bit / 8] |= ((values[bit / width] >> (bit % width)) as u8 & 1) << (bit % 8);
    }
    bytes
}

/// One bit-packed run of the hybrid encoding, padded to a multiple of eight values. No values give no run.
pub fn packed_run(width: usize, values: &[u64]) -> Vec<u8> {
    let groups = values.len().div_ceil(8);
    let mut body = pack(width, values);
    body.resize(groups * width, 0);
    if groups == 0 {
        body
    } else {
        [varint(((groups as u64) << 1) | 1), body].concat()
    }
}

/// One repeated run of the hybrid encoding.
pub fn repeated_run(width: usize, value: u64, count: usize) -> Vec<u8> {
    [
        &varint((count as u64) << 1),
        &value.to_le_bytes()[..width.div_ceil(8)],
    ]
    .concat()
}

/// DELTA_BINARY_PACKED with the usual blocks: 128 values in four miniblocks.
pub fn delta(values: &[i64]) -> Vec<u8> {
    delta_in_blocks(values, 128, 4, 0)
}

/// DELTA_BINARY_PACKED in 64-bit arithmetic. The miniblocks that no value needs claim `unused_width`.
pub fn delta_in_blocks(
    values: &[i64],
    block: usize,
    miniblocks: usize,
    unused_width: u8,
) -> Vec<u8> {
    let mut bytes = [block, miniblocks, values.len()]
        .map(|n| varint(n as u64))
        .concat();
    bytes.extend(zigzag(values.first().copied().unwrap_or(0)));
    let deltas: Vec<i64> = values
        .windows(2)
        .map(|pair| pair[1].wrapping_sub(pair[0]))
        .collect();
    for deltas in deltas.chunks(block) {
        let min = *deltas.iter().min().unwrap();
        let (mut widths, mut body) = (vec![unused_width; miniblocks], Vec::new());
        for (miniblock, width) in deltas.chunks(block / miniblocks).zip(&mut widths) {
            let mut relative: Vec<u64> = miniblock
                .iter()
                .map(|delta| delta.wrapping_sub(min) as u64)
                .collect();
            relative.resize(block / miniblocks, 0);
            *width = bit_width(*relative.iter().max().unwrap()) as u8;
            body.extend(pack(usize::from(*width), &relative));
        }
        bytes.extend([zigzag(min), widths, body].concat());
    }
    bytes
}

/// DELTA_LENGTH_BYTE_ARRAY.
pub fn delta_lengths(values: &[&str]) -> Vec<u8> {
    let lengths: Vec<i64> = values.iter().map(|value| value.len() as i64).collect();
    [delta(&lengths), values.concat().into()].concat()
}

/// DELTA_BYTE_ARRAY, from prefix lengths and suffixes.
pub fn delta_strings(prefixes: &[i64], suffixes: &[&str]) -> Vec<u8> {
    [delta(prefixes), delta_lengths(suffixes)].concat()
}

pub fn byte_stream_split<T: Plain>(values: &[T]) -> Vec<u8> {
    let values: Vec<Vec<u8>> = values.iter().map(Plain::plain).collect();
    (0..values.first().map_or(0, Vec::len))
        .flat_map(|byte| values.iter().map(move |value| value[byte]))
        .collect()
}
