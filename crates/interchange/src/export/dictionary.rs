//! Lays out a dictionary column: its codes in the width that is asked for, and its entries once.

use lath::{Bitmap, Buffer, Bytes, Column, Native, Result};

/// The codes of `column` as integers of `width` bytes, and the entries that they name. It is a
/// [`Limit`](lath::ErrorKind::Limit) error if the rows use more entries than those integers can name.
pub(super) fn narrowed(column: &Column, width: usize, signed: bool) -> Result<(Bytes, Column)> {
    let capacity = 1usize
        .checked_shl(8 * width as u32 - u32::from(signed))
        .unwrap_or(usize::MAX);
    let (mut codes, entries) = column
        .to_codes()
        .expect("the caller has made it a dictionary");
    let mut entries = entries.clone();
    if entries.len() > capacity {
        (codes, entries) = shortened(&codes, &entries, capacity)?;
    }
    let numbers = codes.values::<u32>().unwrap_or_default();
    let bytes = match (width, codes.data()) {
        (1, _) => converted(numbers, |code| code as u8)?,
        (2, _) => converted(numbers, |code| code as u16)?,
        (4, lath::Data::Fixed(bytes)) => bytes.clone(),
        _ => converted(numbers, u64::from)?,
    };
    Ok((bytes, entries))
}

fn converted<T: Native>(codes: &[u32], convert: impl Fn(u32) -> T) -> Result<Bytes> {
    let buffer = Buffer::build(codes.len(), |out| {
        out.iter_mut()
            .zip(codes)
            .for_each(|(slot, &code)| *slot = convert(code));
        Ok(())
    });
    Ok(buffer?.into_bytes())
}

/// The same rows over `capacity` of the entries, in their order. Of those that no row uses, the last
/// are kept, because earlier batches have shown the first.
fn shortened(codes: &Column, entries: &Column, capacity: usize) -> Result<(Column, Column)> {
    let mut is_kept = vec![false; entries.len()];
    codes
        .typed::<u32>()?
        .iter()
        .flatten()
        .for_each(|code| is_kept[code as usize] = true);
    let used = is_kept.iter().filter(|&&kept| kept).count();
    ensure!(
        used <= capacity,
        Limit,
        "it has more than the {capacity} distinct values that its indices allow"
    );
    let unused = is_kept.iter_mut().rev().filter(|kept| !**kept);
    unused.take(capacity - used).for_each(|kept| *kept = true);
    let places = is_kept.iter().scan(0u32, |next, &kept| {
        Some(std::mem::replace(next, *next + u32::from(kept)))
    });
    let places = Column::from(places.collect::<Vec<u32>>());
    Ok((
        places.take(codes)?,
        entries.filter(&is_kept.into_iter().collect::<Bitmap>()),
    ))
}
