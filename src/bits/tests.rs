//! Checks each kernel, as dispatched and as its scalar twin, against a definition that works one bit at a time.

use super::*;

/// A seeded source of words.
struct Random(u64);

impl Random {
    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 ^ self.0 >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
    }

    fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.word() as u8).collect()
    }

    /// Masks of awkward lengths, from empty to full.
    fn masks(&mut self) -> Vec<Bitmap> {
        let shapes =
            [0, 1, 63, 64, 65, 200, 1024].into_iter().flat_map(|len| [0, 2, 50, 98, 100].map(|set| (len, set)));
        shapes.map(|(len, percent)| (0..len).map(|_| self.word() % 100 < percent).collect()).collect()
    }
}

#[test]
fn unpacking_matches_reading_bit_by_bit() {
    let mut random = Random(1);
    for (width, count) in (0..=64).flat_map(|width| [0, 1, 7, 8, 9, 100, 512].map(|count| (width, count))) {
        let packed = random.bytes(usize::div_ceil(width * count, 8));
        let bit = |at: usize| u64::from(packed[at / 8] >> (at % 8) & 1);
        let expected: Vec<u64> = (0..count).map(|i| (0..width).map(|b| bit(i * width + b) << b).sum()).collect();
        let mut wide = vec![9; count];
        unpack64(&packed, width, &mut wide);
        assert_eq!(wide, expected, "{width} bits");
        for kernel in [unpack32, scalar::unpack32].into_iter().filter(|_| width <= 32) {
            let mut out = vec![9; count];
            kernel(&packed, width, &mut out);
            assert!(out.into_iter().map(u64::from).eq(expected.iter().copied()), "{width} bits");
        }
        if width <= 8 {
            let mut out = vec![9; count];
            unpack8(&packed, width, &mut out);
            assert!(out.into_iter().map(u64::from).eq(expected), "{width} bits");
        }
    }
}

#[test]
fn running_sums_wrap_at_their_width() {
    let mut random = Random(5);
    for (width, count) in
        [0, 1, 29, 30, 32].into_iter().flat_map(|width| [0, 7, 8, 33, 256].map(|count| (width, count)))
    {
        let (step, first) = (random.word(), random.word());
        let deltas: Vec<u32> = (0..count).map(|_| ((random.word() | random.word()) & low_bits(width)) as u32).collect();
        let mut expected = vec![first];
        deltas.iter().for_each(|&delta| {
            expected.push(expected[expected.len() - 1].wrapping_add(step).wrapping_add(delta.into()))
        });
        let (mut narrow, mut wide) = (vec![[9; 4]; count], vec![[9; 8]; count]);
        assert_eq!(running_sum32(&deltas, width, step, first, &mut wide), expected[count]);
        assert_eq!(running_sum32(&deltas, width, step, first, &mut narrow) as u32, expected[count] as u32);
        assert!(wide.into_iter().map(u64::from_le_bytes).eq(expected[1..].iter().copied()));
        assert!(narrow.into_iter().map(u32::from_le_bytes).eq(expected[1..].iter().map(|&value| value as u32)));
    }
}

#[test]
fn selecting_and_spreading_follow_the_mask() {
    type Kernel = fn(&[u8], usize, &[u64], &mut [u8]);
    let mut random = Random(2);
    for (mask, width) in random.masks().iter().flat_map(|mask| [1, 2, 4, 5, 8, 16].map(|width| (mask, width))) {
        let values = random.bytes(mask.len() * width);
        let dense: Vec<u8> = mask.ones().flat_map(|row| values[row * width..][..width].to_vec()).collect();
        let sparse: Vec<u8> =
            values.iter().enumerate().map(|(at, byte)| byte * u8::from(mask.get(at / width))).collect();
        for (select, spread) in [(select as Kernel, spread as Kernel), (scalar::select, scalar::spread)] {
            let (mut selected, mut spreaded) = (vec![9; dense.len()], vec![9; values.len()]);
            select(&values, width, mask.words(), &mut selected);
            spread(&dense, width, mask.words(), &mut spreaded);
            assert_eq!((&selected, &spreaded), (&dense, &sparse));
        }
    }
}

#[test]
fn selecting_and_spreading_bits_follow_the_mask() {
    let mut random = Random(3);
    for mask in random.masks() {
        let bits: Bitmap = (0..mask.len()).map(|_| random.word() & 1 == 1).collect();
        let dense: Bitmap = mask.ones().map(|row| bits.get(row)).collect();
        let (mut vector, mut twin) = (BitmapBuilder::default(), BitmapBuilder::default());
        select_bits(bits.words(), mask.words(), &mut vector);
        scalar::select_bits(bits.words(), mask.words(), &mut twin, scalar::extract);
        assert_eq!((&vector.finish(), &twin.finish()), (&dense, &dense));

        let expected: Bitmap = bits.iter().zip(mask.iter()).map(|(bit, set)| bit && set).collect();
        let (mut vector, mut twin) = (vec![9; mask.words().len()], vec![9; mask.words().len()]);
        spread_bits(dense.words(), mask.words(), &mut vector);
        scalar::spread_bits(dense.words(), mask.words(), &mut twin, scalar::deposit);
        assert_eq!((&vector[..], &twin[..]), (expected.words(), expected.words()));
    }
}

#[test]
fn level_masks_compare_unsigned() {
    let mut random = Random(4);
    for (len, floor) in [0, 1, 64, 65, 300].into_iter().flat_map(|len| [0, 1, 128, 255].map(|floor| (len, floor))) {
        let levels = random.bytes(len);
        let expected: Bitmap = levels.iter().map(|&level| level >= floor).collect();
        for kernel in [at_least, scalar::at_least] {
            let mut out = vec![9; len.div_ceil(64)];
            kernel(&levels, floor, &mut out);
            assert_eq!(out, expected.words());
        }
    }
}

#[test]
fn gathering_refuses_an_index_past_the_table() {
    let mut out = [0; 6];
    assert_eq!(gather(&[1, 2, 3, 4], 2, &[1, 0, 1], &mut out), Ok(()));
    assert_eq!(out, [3, 4, 1, 2, 3, 4]);
    assert_eq!(gather(&[1, 2, 3, 4], 2, &[1, 2, 0], &mut out), Err(2));
}
