//! A hash table that numbers keys in the order first seen, so that its seed leaves no trace in the file.

use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;

use bytemuck::pod_read_unaligned as read;

/// The most values that are looked up at once.
pub(super) const STRETCH: usize = 256;

/// Random for each process, so that no input can be made to collide.
#[derive(Clone, Copy)]
pub(super) struct Seed(u64, u64);

impl Seed {
    /// For estimates that shape the file, and that no collision can make slow.
    pub const FIXED: Seed = Seed(0x243f_6a88_85a3_08d3, 0xa409_3822_299f_31d1);

    fn get() -> Seed {
        static SEED: OnceLock<Seed> = OnceLock::new();
        *SEED.get_or_init(|| {
            Seed(
                RandomState::new().hash_one(0),
                RandomState::new().hash_one(1),
            )
        })
    }

    #[inline(always)]
    fn mix(self, first: u64, second: u64) -> u64 {
        let product = u128::from(first ^ self.0) * u128::from(second ^ self.1);
        product as u64 ^ (product >> 64) as u64
    }

    /// A hash whose top bits are the best.
    #[inline(always)]
    pub fn hash(self, key: u128) -> u64 {
        self.mix(key as u64, (key >> 64) as u64)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// Hashes 8 bytes or more.
    #[inline]
    pub fn hash_bytes(self, bytes: &[u8]) -> u64 {
        let (len, word) = (bytes.len(), |at: usize| read::<u64>(&bytes[at..at + 8]));
        if len > 128 {
            return twox_hash::XxHash64::oneshot(self.0, bytes);
        }
        let ahead = (0..(len - 1) / 16).fold(0, |hash, pair| {
            self.mix(word(16 * pair), word(16 * pair + 8) ^ hash)
        });
        self.mix(word(len.saturating_sub(16)), word(len - 8) ^ ahead)
    }
}

pub(super) struct Table<K> {
    pub keys: Vec<K>,
    /// Numbers of keys, by hash. Key 0 has no slot: an empty slot names it, so that a look-up needs only one test.
    slots: Vec<u32>,
    shift: u32,
    pub seed: Seed,
}

impl<K: Copy + Eq + Into<u128>> Table<K> {
    /// A table of distinct `keys`, about to be asked for `values` more.
    pub fn new(keys: Vec<K>, values: usize) -> Table<K> {
        let mut table = Table {
            keys,
            slots: Vec::new(),
            shift: 0,
            seed: Seed::get(),
        };
        table.resize(values.min(1024) / 4);
        table
    }

    /// A collision costs a mispredicted branch, so the table is kept as sparse as the cache allows.
    fn slots_for(keys: usize) -> usize {
        (16 * keys).min(1 << 15).max(3 * keys)
    }

    #[cold]
    fn resize(&mut self, room: usize) {
        let len = Table::<K>::slots_for(self.keys.len().max(room).max(1)).next_power_of_two();
        (self.slots, self.shift) = (vec![0; len], 64 - len.ilog2());
        for (number, &key) in self.keys.iter().enumerate().skip(1) {
            let mut slot = (self.seed.hash(key.into()) >> self.shift) as usize;
            while self.slots[slot] != 0 {
                slot = (slot + 1) & (len - 1);
            }
            self.slots[slot] = number as u32;
        }
    }

    /// Writes the number of each key that is in its own slot, and returns the places of the others. With no branch on
    /// which is which, the cache misses of a whole stretch overlap.
    #[inline(always)]
    pub fn find_known<'a, T: Copy>(
        &self,
        stretch: &[T],
        key: impl Fn(T) -> K,
        out: &mut [u32],
        missed: &'a mut [u8; STRETCH],
    ) -> &'a [u8] {
        let (keys, slots, seed, shift) = (&self.keys[..], &self.slots[..], self.seed, self.shift);
        let mut count = 0;
        for (place, (&value, out)) in stretch.iter().zip(out).enumerate() {
            let key = key(value);
            *out = slots[(seed.hash(key.into()) >> shift) as usize];
            missed[count % STRETCH] = place as u8;
            count += usize::from(keys.get(*out as usize) != Some(&key));
        }
        &missed[..count]
    }

    /// The number of `key`, which is added if it is new. `same` tells apart entries that share a key.
    #[inline(always)]
    pub fn number(&mut self, key: K, same: impl Fn(usize) -> bool) -> u32 {
        let mut slot = (self.seed.hash(key.into()) >> self.shift) as usize;
        loop {
            let number = self.slots[slot];
            if self.keys.get(number as usize) == Some(&key) && same(number as usize) {
                return number;
            }
            if number == 0 {
                break;
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        let number = self.keys.len();
        self.slots[slot] = number as u32;
        self.keys.push(key);
        if Table::<K>::slots_for(number) > self.slots.len() {
            self.resize(if number < 1 << 14 { 2 * number } else { number });
        }
        number as u32
    }
}
