//! Compares each vector kernel with its scalar twin. Every buffer is an allocation of exactly the size that the kernel
//! may touch, so that AddressSanitizer sees a step past it.

use crate::bits::{self, BLOCK, Lane, scalar};
use crate::column::views::view_of;
use crate::thrift::{Decoder, Patterns, STRUCT};
use crate::{Bitmap, BitmapBuilder};

/// The first three bytes are the kernel, a width and a length.
pub fn kernels(input: &[u8]) {
    let &[kernel, width, len, ref data @ ..] = input else {
        return;
    };
    let checks = [
        unpack,
        pack,
        gather,
        select_and_spread,
        select_and_spread_bits,
        compare,
        sum,
        skip,
        rank,
        widen,
        view,
    ];
    bits::with_each_tier(&|| {
        checks[usize::from(kernel) % checks.len()](width.into(), len.into(), data)
    });
}

fn bitmap(bytes: &[u8], len: usize) -> Bitmap {
    (0..len)
        .map(|bit| bits::word_at(bytes, bit) & 1 == 1)
        .collect()
}

fn unpack(width: usize, len: usize, packed: &[u8]) {
    let (mut vector, mut twin, mut narrow) = (vec![1; len], vec![2; len], vec![3; len]);
    bits::unpack32(packed, width % 33, &mut vector);
    scalar::unpack32(packed, width % 33, &mut twin);
    assert_eq!(vector, twin);
    let (mut blocks, mut narrow_blocks) = (vec![4; len + BLOCK], vec![5; len + BLOCK]);
    bits::widest(|vectors| u32::unpack(vectors, packed, width % 33, len, &mut blocks));
    assert_eq!(blocks[..len], twin);
    if width <= 8 {
        bits::unpack8(packed, width, &mut narrow);
        bits::widest(|vectors| u8::unpack(vectors, packed, width, len, &mut narrow_blocks));
        assert_eq!(narrow_blocks[..len], narrow);
        assert!(narrow.into_iter().map(u32::from).eq(twin));
    }
}

/// Packing what was unpacked gives the same values again.
fn pack(width: usize, len: usize, data: &[u8]) {
    let (width, mut values, mut again) = (width % 33, vec![0; len], vec![0; len]);
    let mut packed = vec![0xff; len.div_ceil(8) * width + bits::PACK_SLACK];
    scalar::unpack32(data, width, &mut values);
    bits::pack32(&values, width, &mut packed);
    scalar::unpack32(&packed, width, &mut again);
    assert_eq!(values, again);

    let repeats = bits::repeats::<4>(bytemuck::cast_slice(&values));
    let repeats = bitmap(bytemuck::cast_slice(&repeats), len.saturating_sub(1));
    assert!(
        repeats
            .iter()
            .eq(values.windows(2).map(|pair| pair[0] == pair[1]))
    );
}

fn gather(width: usize, len: usize, data: &[u8]) {
    let (width, (indices, table)) = (width % 20 + 1, data.split_at(len.min(data.len())));
    let indices: Vec<u32> = indices.iter().map(|&index| index as i8 as u32).collect();
    let expected: Option<Vec<_>> = indices
        .iter()
        .map(|&index| table.chunks_exact(width).nth(index as usize))
        .collect();
    let mut out = vec![0; indices.len() * width];
    let gathered = bits::gather(table, width, &indices, &mut out)
        .ok()
        .map(|()| out);
    assert_eq!(gathered, expected.map(|values| values.concat()));

    // A null follows each odd index.
    let mask: Bitmap = indices
        .iter()
        .flat_map(|index| &[true, false][..=*index as usize % 2])
        .copied()
        .collect();
    let (mut sparse, mut twin) = (vec![1; mask.len() * width], vec![2; mask.len() * width]);
    assert_eq!(
        bits::gather_runs(table, width, &indices, mask.words(), &mut sparse).is_ok(),
        gathered.is_some()
    );
    if let Some(dense) = gathered {
        scalar::spread(&dense, width, mask.words(), &mut twin);
        assert_eq!(sparse, twin);
    }
}

fn select_and_spread(width: usize, len: usize, data: &[u8]) {
    let (width, mask) = (width % 20 + 1, bitmap(data, 3 * len));
    let values: Vec<u8> = (0..mask.len() * width)
        .map(|at| (at % 251 + 1) as u8)
        .collect();
    let kept = mask.ones().count() * width;
    let (mut dense, mut twin) = (vec![1; kept], vec![2; kept]);
    bits::select(&values, width, mask.words(), &mut dense);
    scalar::select(&values, width, mask.words(), &mut twin);
    assert_eq!(dense, twin);

    let (mut sparse, mut twin) = (vec![1; values.len()], vec![2; values.len()]);
    bits::spread(&dense, width, mask.words(), &mut sparse);
    scalar::spread(&dense, width, mask.words(), &mut twin);
    assert_eq!(sparse, twin);
}

fn select_and_spread_bits(_: usize, len: usize, data: &[u8]) {
    let (mask, values) = (bitmap(data, len), bitmap(&data[data.len() / 2..], len));
    let (mut dense, mut twin) = (BitmapBuilder::default(), BitmapBuilder::default());
    bits::select_bits(values.words(), mask.words(), &mut dense);
    scalar::select_bits(values.words(), mask.words(), &mut twin, scalar::extract);
    let dense = dense.finish();
    assert_eq!(dense, twin.finish());

    let (mut sparse, mut twin) = (vec![1; mask.words().len()], vec![2; mask.words().len()]);
    bits::spread_bits(dense.words(), mask.words(), &mut sparse);
    scalar::spread_bits(dense.words(), mask.words(), &mut twin, scalar::deposit);
    assert_eq!(sparse, twin);
}

fn compare(floor: usize, _: usize, levels: &[u8]) {
    let (mut vector, mut twin) = (
        vec![1; levels.len().div_ceil(64)],
        vec![2; levels.len().div_ceil(64)],
    );
    bits::at_least(levels, floor as u8, &mut vector);
    scalar::at_least(levels, floor as u8, &mut twin);
    assert_eq!(vector, twin);
}

fn sum(width: usize, len: usize, data: &[u8]) {
    let (width, mut deltas, step, last) = (
        width % 33,
        vec![0; len],
        bits::bytes_at(data, 0),
        bits::bytes_at(data, 8),
    );
    scalar::unpack32(data, width, &mut deltas);
    let (mut narrow, mut wide, mut twin) =
        (vec![[1; 4]; len], vec![[2; 8]; len], vec![[3; 8]; len]);
    let end = scalar::running_sum(&deltas, step, last, &mut twin);
    assert_eq!(
        bits::running_sum32(&deltas, width, step, last, &mut wide),
        end
    );
    assert_eq!(
        bits::running_sum32(&deltas, width, step, last, &mut narrow) as u32,
        end as u32
    );
    assert!(
        wide == twin
            && narrow
                .iter()
                .zip(&twin)
                .all(|(narrow, wide)| wide.starts_with(narrow))
    );
}

fn rank(_: usize, len: usize, data: &[u8]) {
    let (places, counted) = (
        bitmap(data, 2 * len),
        bitmap(&data[data.len() / 2..], 2 * len),
    );
    let (mut vector, mut twin) = (
        vec![1; places.count_ones() + BLOCK],
        vec![2; places.count_ones()],
    );
    let end = scalar::ranks(places.words(), counted.words(), 7, &mut twin);
    assert_eq!(
        bits::ranks(places.words(), counted.words(), 7, &mut vector),
        end
    );
    assert_eq!(vector[..twin.len()], twin);
}

fn widen(from: usize, to: usize, data: &[u8]) {
    let (from, to) = (from % 17 + 1, 4 << (to % 4));
    let mut out = vec![1; data.len() / from * to];
    let done = bits::widen_big_endian(&data[..data.len() / from * from], from, to, &mut out);
    for (value, slot) in data.chunks(from).zip(out.chunks(to)).take(done) {
        let sign = std::iter::repeat_n((value[0] as i8 >> 7) as u8, to - from);
        assert!(
            value
                .iter()
                .rev()
                .copied()
                .chain(sign)
                .eq(slot.iter().copied())
        );
    }
}

fn view(buffer: usize, len: usize, data: &[u8]) {
    let mut bounds = vec![0];
    data.iter().take(len).for_each(|byte| {
        bounds.push((bounds[bounds.len() - 1] + u32::from(byte % 32)).min(data.len() as u32))
    });
    let mut out = vec![1; bounds.len() - 1];
    let done = bits::views(data, &bounds, buffer as u32, &mut out);
    for (&view, bounds) in out[..done].iter().zip(bounds.windows(2)) {
        assert_eq!(
            view,
            view_of(
                &data[bounds[0] as usize..bounds[1] as usize],
                buffer,
                bounds[0] as usize
            )
        );
    }
}

/// Skipping Thrift structs by pattern ends where walking them does.
fn skip(depth: usize, _: usize, data: &[u8]) {
    let (data, mut patterns) = (data.repeat(80), Patterns::default());
    let (mut compared, mut walked) = (Decoder::new(&data, depth), Decoder::new(&data, depth));
    while walked.skip(STRUCT).is_ok() {
        assert!(
            compared.skip_alike(&mut patterns).is_ok() && compared.position() == walked.position()
        );
    }
    assert!(compared.skip_alike(&mut patterns).is_err());
}
