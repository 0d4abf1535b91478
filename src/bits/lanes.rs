//! What the vector kernels of every processor share.

/// A value of more bits than this can straddle five bytes, which a 32-bit lane cannot hold.
pub const WIDEST: usize = 25;

/// For each width: the bytes that each of eight lanes needs, and how far to shift them.
pub static UNPACK: [([u8; 32], [u32; 8]); WIDEST + 1] = {
    let mut table = [([0; 32], [0; 8]); WIDEST + 1];
    let mut entry = 0;
    while entry < table.len() * 32 {
        let (width, lane, byte) = (entry / 32, entry % 32 / 4, entry % 4);
        let half_starts_at = if lane < 4 { 0 } else { width / 2 };
        table[width].0[entry % 32] = (lane * width / 8 - half_starts_at + byte) as u8;
        table[width].1[lane] = (lane * width % 8) as u32;
        entry += 1;
    }
    table
};

/// Whether so few bits are set that visiting each is quicker than permuting every vector.
#[inline(always)]
pub fn is_sparse(mask: &[u64]) -> bool {
    mask.iter()
        .map(|word| word.count_ones() as usize)
        .sum::<usize>()
        < 4 * mask.len()
}
