//! Looks indices up in a table, checking only the largest.
//!
//! Gather instructions are slower than plain loads on AMD, and on Intel since the Downfall microcode.

use super::{runs_of_ones, try_vector, vectorized, widest};

/// Returns the largest index as an error, unless all are below `len`.
#[inline]
pub(crate) fn check_indices(indices: &[u32], len: usize) -> Result<(), u32> {
    let largest = widest(
        #[inline(always)]
        |_| indices.iter().fold(0, |largest, &index| index.max(largest)),
    );
    if indices.is_empty() || (largest as usize) < len {
        Ok(())
    } else {
        Err(largest)
    }
}

/// Writes `table[index]` for each index, or returns the largest index if it is out of range. Entries are `width` bytes.
pub(crate) fn gather(
    table: &[u8],
    width: usize,
    indices: &[u32],
    out: &mut [u8],
) -> Result<(), u32> {
    check_indices(indices, table.len() / width)?;
    // SAFETY: these are among the indices that have just been checked.
    let look_up =
        |indices: &[u32], out: &mut [u8]| unsafe { gather_unchecked(table, width, indices, out) };
    if !may_count_up(indices) {
        look_up(indices, out);
        return Ok(());
    }
    for (indices, out) in indices.chunks(STRETCH).zip(out.chunks_mut(STRETCH * width)) {
        let len = indices.len() * width;
        if counts_up(indices) {
            out[..len].copy_from_slice(&table[indices[0] as usize * width..][..len]);
        } else {
            look_up(indices, out);
        }
    }
    Ok(())
}

/// The indices that are copied at once if they count up.
const STRETCH: usize = 128;

/// A value that is new to a dictionary gets the next index, so those of distinct values count up. This tells from the
/// ends alone whether that may be so, with at most one repeat in a stretch.
fn may_count_up(indices: &[u32]) -> bool {
    let (len, &[first, .., last]) = (indices.len(), indices) else {
        return false;
    };
    ((len - len / STRETCH).max(STRETCH / 2) - 1..len).contains(&(last.wrapping_sub(first) as usize))
}

fn counts_up(indices: &[u32]) -> bool {
    indices
        .iter()
        .zip(&indices[1..])
        .fold(0, |differs, (before, index)| {
            differs | index ^ before.wrapping_add(1)
        })
        == 0
}

/// The same, to the slots of `out` whose bit in `mask` is set; the others become zero. Quick if the runs are long.
pub(crate) fn gather_runs(
    table: &[u8],
    width: usize,
    mut indices: &[u32],
    mask: &[u64],
    out: &mut [u8],
) -> Result<(), u32> {
    check_indices(indices, table.len() / width)?;
    let mut end = 0;
    for run in runs_of_ones(mask) {
        out[end * width..run.start * width].fill(0);
        // SAFETY: these are among the indices that have just been checked.
        unsafe {
            gather_unchecked(
                table,
                width,
                &indices[..run.len()],
                &mut out[run.start * width..],
            )
        };
        (indices, end) = (&indices[run.len()..], run.end);
    }
    out[end * width..].fill(0);
    Ok(())
}

/// # Safety
///
/// Every index is below `table.len() / width`.
unsafe fn gather_unchecked(table: &[u8], width: usize, indices: &[u32], out: &mut [u8]) {
    /// Loads are what limits this loop, so it takes two indices with each.
    #[inline(always)]
    unsafe fn of<const W: usize>(table: &[u8], indices: &[u32], out: &mut [u8]) {
        let (table, out) = (
            table.as_chunks::<W>().0,
            &mut out.as_chunks_mut::<W>().0[..indices.len()],
        );
        // SAFETY: the caller vouches for each index.
        let entry = |index: u32| unsafe { *table.get_unchecked(index as usize) };
        let ((groups, rest), (slots, last_slots)) =
            (indices.as_chunks::<8>(), out.as_chunks_mut::<8>());
        for (slots, &group) in slots.iter_mut().zip(groups) {
            for (slots, pair) in slots
                .as_chunks_mut::<2>()
                .0
                .iter_mut()
                .zip(bytemuck::cast::<_, [u64; 4]>(group))
            {
                slots[0] = entry(pair as u32);
                slots[1] = entry((pair >> 32) as u32);
            }
        }
        last_slots
            .iter_mut()
            .zip(rest)
            .for_each(|(slot, &index)| *slot = entry(index));
    }
    try_vector!(avx512 if super::avx512::holds(table, width) => gather(table, width, indices, out));
    vectorized(
        #[inline(always)]
        // SAFETY: the caller vouches for each index.
        || unsafe {
            match width {
                1 => of::<1>(table, indices, out),
                2 => of::<2>(table, indices, out),
                4 => of::<4>(table, indices, out),
                8 => of::<8>(table, indices, out),

                12 => of::<12>(table, indices, out),
                16 => of::<16>(table, indices, out),
                _ => {
                    for (slot, &index) in out.chunks_exact_mut(width).zip(indices) {
                        super::scalar::copy_value(&table[index as usize * width..][..width], slot);
                    }
                }
            }
        },
    );
}
