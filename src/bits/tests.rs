//! Checks each kernel, for each kind of vector that the processor has and as its scalar twin, against a definition
//! that works one bit at a time.

use super::*;

/// A seeded source of words.
struct Random(u64);

impl Random {
    fn word(&mut self) -> u64 {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 ^ self.0 >> 32)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(29)
    }

    fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.word() as u8).collect()
    }

    /// Masks of awkward lengths, from empty to full.
    fn masks(&mut self) -> Vec<Bitmap> {
        let shapes = [0, 1, 63, 64, 65, 200, 1024]
            .into_iter()
            .flat_map(|len| [0, 2, 50, 98, 100].map(|set| (len, set)));
        shapes
            .map(|(len, percent)| (0..len).map(|_| self.word() % 100 < percent).collect())
            .collect()
    }
}

fn unpack_lanes<T: Lane + Into<u64>>(packed: &[u8], width: usize, count: usize) -> Vec<u64> {
    let mut out = vec![T::of(9); count + BLOCK];
    widest(|vectors| T::unpack(vectors, packed, width, count, &mut out));
    out.into_iter().take(count).map(T::into).collect()
}

#[test]
fn unpacking_matches_reading_bit_by_bit() {
    with_each_tier(&|| {
        let mut random = Random(1);
        for (width, count) in
            (0..=64).flat_map(|width| [0, 1, 7, 8, 9, 100, 512].map(|count| (width, count)))
        {
            let packed = random.bytes(usize::div_ceil(width * count, 8));
            let bit = |at: usize| u64::from(packed[at / 8] >> (at % 8) & 1);
            let expected: Vec<u64> = (0..count)
                .map(|i| (0..width).map(|b| bit(i * width + b) << b).sum())
                .collect();
            let mut wide = vec![9; count];
            unpack64(&packed, width, &mut wide);
            assert_eq!(wide, expected, "{width} bits");
            for kernel in [unpack32, scalar::unpack32]
                .into_iter()
                .filter(|_| width <= 32)
            {
                let mut out = vec![9; count];
                kernel(&packed, width, &mut out);
                assert!(
                    out.into_iter().map(u64::from).eq(expected.iter().copied()),
                    "{width} bits"
                );
            }
            if width <= 32 {
                assert_eq!(
                    unpack_lanes::<u32>(&packed, width, count),
                    expected,
                    "{width} bits"
                );
            }
            if width <= 8 {
                assert_eq!(
                    unpack_lanes::<u8>(&packed, width, count),
                    expected,
                    "{width} bits"
                );
                let mut out = vec![9; count];
                unpack8(&packed, width, &mut out);
                assert!(out.into_iter().map(u64::from).eq(expected), "{width} bits");
            }
        }
    });
}

#[test]
fn running_sums_wrap_at_their_width() {
    with_each_tier(&|| {
        let mut random = Random(5);
        for (width, count) in [0, 1, 29, 30, 32]
            .into_iter()
            .flat_map(|width| [0, 7, 8, 33, 256].map(|count| (width, count)))
        {
            let (step, first) = (random.word(), random.word());
            let deltas: Vec<u32> = (0..count)
                .map(|_| ((random.word() | random.word()) & low_bits(width)) as u32)
                .collect();
            let mut expected = vec![first];
            deltas.iter().for_each(|&delta| {
                expected.push(
                    expected[expected.len() - 1]
                        .wrapping_add(step)
                        .wrapping_add(delta.into()),
                )
            });
            let (mut narrow, mut wide) = (vec![[9; 4]; count], vec![[9; 8]; count]);
            assert_eq!(
                running_sum32(&deltas, width, step, first, &mut wide),
                expected[count]
            );
            assert_eq!(
                running_sum32(&deltas, width, step, first, &mut narrow) as u32,
                expected[count] as u32
            );
            assert!(
                wide.into_iter()
                    .map(u64::from_le_bytes)
                    .eq(expected[1..].iter().copied())
            );
            assert!(
                narrow
                    .into_iter()
                    .map(u32::from_le_bytes)
                    .eq(expected[1..].iter().map(|&value| value as u32))
            );
        }
    });
}

#[test]
fn selecting_and_spreading_follow_the_mask() {
    with_each_tier(&|| {
        type Kernel = fn(&[u8], usize, &[u64], &mut [u8]);
        let mut random = Random(2);
        for (mask, width) in random
            .masks()
            .iter()
            .flat_map(|mask| [1, 2, 4, 5, 8, 12, 16, 20, 32, 33].map(|width| (mask, width)))
        {
            let values = random.bytes(mask.len() * width);
            let dense: Vec<u8> = mask
                .ones()
                .flat_map(|row| values[row * width..][..width].to_vec())
                .collect();
            let sparse: Vec<u8> = values
                .iter()
                .enumerate()
                .map(|(at, byte)| byte * u8::from(mask.get(at / width)))
                .collect();
            for (select, spread) in [
                (select as Kernel, spread as Kernel),
                (scalar::select, scalar::spread),
            ] {
                let (mut selected, mut spreaded) = (vec![9; dense.len()], vec![9; values.len()]);
                select(&values, width, mask.words(), &mut selected);
                spread(&dense, width, mask.words(), &mut spreaded);
                assert_eq!((&selected, &spreaded), (&dense, &sparse));
            }
        }
    });
}

#[test]
fn selecting_and_spreading_bits_follow_the_mask() {
    with_each_tier(&|| {
        let mut random = Random(3);
        for mask in random.masks() {
            let bits: Bitmap = (0..mask.len()).map(|_| random.word() & 1 == 1).collect();
            let dense: Bitmap = mask.ones().map(|row| bits.get(row)).collect();
            let (mut vector, mut twin) = (BitmapBuilder::default(), BitmapBuilder::default());
            select_bits(bits.words(), mask.words(), &mut vector);
            scalar::select_bits(bits.words(), mask.words(), &mut twin, scalar::extract);
            assert_eq!((&vector.finish(), &twin.finish()), (&dense, &dense));

            let expected: Bitmap = bits
                .iter()
                .zip(mask.iter())
                .map(|(bit, set)| bit && set)
                .collect();
            let (mut vector, mut twin) = (vec![9; mask.words().len()], vec![9; mask.words().len()]);
            spread_bits(dense.words(), mask.words(), &mut vector);
            scalar::spread_bits(dense.words(), mask.words(), &mut twin, scalar::deposit);
            assert_eq!(
                (&vector[..], &twin[..]),
                (expected.words(), expected.words())
            );
        }
    });
}

#[test]
fn level_masks_compare_unsigned() {
    with_each_tier(&|| {
        let mut random = Random(4);
        for (len, floor) in [0, 1, 64, 65, 300]
            .into_iter()
            .flat_map(|len| [0, 1, 128, 255].map(|floor| (len, floor)))
        {
            let levels = random.bytes(len);
            let expected: Bitmap = levels.iter().map(|&level| level >= floor).collect();
            for kernel in [at_least, scalar::at_least] {
                let mut out = vec![9; len.div_ceil(64)];
                kernel(&levels, floor, &mut out);
                assert_eq!(out, expected.words());
            }
        }
    });
}

#[test]
fn gathering_looks_up_each_index_and_refuses_one_past_the_table() {
    with_each_tier(&|| {
        let mut random = Random(6);
        let sizes = [1, 2, 7, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129];
        for (width, entries) in [1, 2, 4, 8, 12, 16, 5]
            .into_iter()
            .flat_map(|width| sizes.map(|entries| (width, entries)))
        {
            for count in [1, 15, 64, 333] {
                let table = random.bytes(width * entries);
                let mut indices: Vec<u32> = (0..count)
                    .map(|_| (random.word() % entries as u64) as u32)
                    .collect();
                let expected: Vec<u8> = indices
                    .iter()
                    .flat_map(|&index| table[index as usize * width..][..width].to_vec())
                    .collect();
                let mut out = vec![9; count * width];
                assert_eq!(
                    (gather(&table, width, &indices, &mut out), &out),
                    (Ok(()), &expected)
                );
                indices[count / 2] = entries as u32;
                assert_eq!(
                    gather(&table, width, &indices, &mut out),
                    Err(entries as u32)
                );
            }
        }
    });
}

#[test]
fn ranks_count_the_bits_before_each_place() {
    with_each_tier(&|| {
        let mut random = Random(7);
        for places in random.masks() {
            let counted: Bitmap = (0..places.len()).map(|_| random.word() & 3 > 0).collect();
            let expected: Vec<u64> = places
                .ones()
                .map(|place| 5 + counted.slice(0..place).count_ones() as u64)
                .collect();
            let mut out = vec![9; expected.len() + BLOCK];
            assert_eq!(
                ranks(places.words(), counted.words(), 5, &mut out),
                5 + counted.count_ones() as u64
            );
            assert_eq!(out[..expected.len()], expected);
        }
    });
}

#[test]
fn widening_big_endian_numbers_keeps_their_sign() {
    with_each_tier(&|| {
        let mut random = Random(8);
        for (from, to) in [4, 8, 16]
            .into_iter()
            .flat_map(|to| (1..=to).map(move |from| (from, to)))
        {
            let (values, mut out) = (random.bytes(100 * from), vec![9; 100 * to]);
            let done = widen_big_endian(&values, from, to, &mut out);
            for (value, slot) in values.chunks(from).zip(out.chunks(to)).take(done) {
                let number = value[1..]
                    .iter()
                    .fold(i128::from(value[0] as i8), |number, &byte| {
                        number << 8 | i128::from(byte)
                    });
                assert_eq!(slot, &number.to_le_bytes()[..to]);
            }
        }
    });
}

#[test]
fn views_hold_short_values_and_point_to_long_ones() {
    with_each_tier(&|| {
        let mut random = Random(9);
        let mut bounds = vec![3];
        (0..200).for_each(|value| bounds.push(bounds[value] + (random.word() % 20) as u32));
        let (data, mut out) = (random.bytes(bounds[200] as usize), vec![9; 200]);
        let done = views(&data, &bounds, 5, &mut out);
        for (view, bounds) in out[..done].iter().zip(bounds.windows(2)) {
            let value = &data[bounds[0] as usize..bounds[1] as usize];
            let mut expected = [&(value.len() as u32).to_le_bytes(), value].concat();
            if value.len() > 12 {
                expected = [
                    &expected[..8],
                    &5u32.to_le_bytes(),
                    &bounds[0].to_le_bytes(),
                ]
                .concat();
            }
            expected.resize(16, 0);
            assert_eq!(view.to_le_bytes()[..], expected);
        }
    });
}

#[test]
fn indices_that_count_up_are_gathered_like_any_others() {
    let table: Vec<u16> = (0..3000).map(|entry| 7 * entry).collect();
    for stray in [None, Some(0), Some(127), Some(128), Some(999)] {
        let mut indices: Vec<u32> = (2000..3000).collect();
        stray.into_iter().for_each(|at| indices[at] -= 1);
        let mut out = vec![9u16; 1000];
        assert_eq!(
            gather(
                bytemuck::cast_slice(&table),
                2,
                &indices,
                bytemuck::cast_slice_mut(&mut out)
            ),
            Ok(())
        );
        assert!(
            out.into_iter()
                .eq(indices.iter().map(|&index| 7 * index as u16))
        );
    }
}

#[test]
fn the_ascii_start_never_passes_another_byte() {
    with_each_tier(&|| {
        for len in [0, 255, 256, 257, 700, 1024] {
            let mut bytes = vec![0x7f; len];
            assert_eq!(ascii_start(&bytes), if len < 256 { 0 } else { len });
            for at in (0..len).rev() {
                bytes[at] = 0x80;
                assert!(ascii_start(&bytes) <= at);
                bytes[at] = 0;
            }
        }
    });
}
