//! Loads each page of a chunk, counts its levels, and holds the counts and places against the footer and the indexes.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::claims::Claims;
use super::log::{At, require};
use crate::buffer::{Block, cast};
use crate::encoding::STEP;
use crate::encoding::decoder::{Decoder, Pinned};
use crate::encoding::hybrid::Hybrid;
use crate::page::{Header, Kind, Page};
use crate::read::pages::{Fetcher, PagePlace, Pages};
use crate::value::key::Domain;
use crate::{Compression, Encoding, Error, Physical, Result, Severity, Type};

/// A data page, and how many of its values are not null.
pub(super) type Filled = (PagePlace, u64);

/// What the pages so far add up to.
#[derive(Default)]
struct Totals {
    pages: Vec<Filled>,
    values: u64,
    /// How many values have each repetition level, and each definition level.
    levels: [Vec<u64>; 2],
    /// The pages of each encoding, by whether they are dictionary pages.
    encodings: HashMap<(bool, Encoding), u64>,
    /// Whether a page could not be counted, so that the totals prove nothing.
    damaged: bool,
    /// Whether the offset index has been found wrong, which need not be said of each page after.
    off_index: bool,
}

/// The data pages, unless the chunk is too damaged for its values to be decoded.
#[inline]
pub(super) fn check(at: &mut At<'_>, claims: &Claims) -> Option<Vec<Filled>> {
    let (chunk, leaf) = (&claims.chunk, at.leaf());
    let levels = [leaf.max_repetition_level, leaf.max_definition_level]
        .map(|max| vec![0; usize::from(max) + 1]);
    let fetcher = Arc::new(Fetcher::new(
        at.log.file.clone(),
        Vec::from([chunk.byte_range()]),
    ));
    let (mut pages, mut totals) = (
        Pages::new(fetcher, at.leaf, chunk, Vec::new(), None),
        Totals {
            levels,
            ..Totals::default()
        },
    );
    while !at.log.has_stopped() {
        let header = match pages.peek(true) {
            Ok(Some(header)) => header.clone(),
            Ok(None) => break,
            // What follows the last value need not be a page, if the chunk's size is overstated.
            Err(error)
                if totals.values >= chunk.num_values
                    && error.kind() == crate::ErrorKind::Corrupt =>
            {
                break;
            }
            Err(error) => return at.ok(Err(error)),
        };
        if totals.values == 0 && pages.has_dictionary() {
            totals.damaged |= check_dictionary(at, &mut pages, &mut totals).is_none();
        }
        totals.values += header.count as u64;
        *totals
            .encodings
            .entry((false, header.encoding))
            .or_default() += 1;
        let end = pages.position();
        let counted = pages.next(true).and_then(|loaded| {
            let Some((loaded, place)) = loaded else {
                return Ok(());
            };
            check_page(at, claims, &header, (loaded.page, place, end), &mut totals)
                .map_err(|error| place.blame(error))
        });
        // A codec that this build lacks is lacking for every page.
        let hopeless = counted
            .as_ref()
            .is_err_and(|error| error.kind() == crate::ErrorKind::Unsupported);
        totals.damaged |= at.ok(counted).is_none();
        if hopeless {
            break;
        }
    }
    let (rows, declared) = (totals.levels[0][0], at.rows());
    let sound = !totals.damaged
        && !at.log.has_stopped()
        && require!(
            at,
            rows == declared,
            Error,
            "the pages hold {rows} rows, but the row group declares {declared}"
        );
    sound.then(|| {
        check_places(at, claims, &totals, pages.position());
        check_counts(at, claims, &totals);
        check_encodings(at, claims, &totals);
        totals.pages
    })
}

#[inline]
fn check_dictionary(at: &mut At<'_>, pages: &mut Pages, totals: &mut Totals) -> Option<()> {
    let loaded = pages.dictionary();
    // The first data page reports a missing codec.
    let (mut page, place) = if loaded
        .as_ref()
        .is_err_and(|error| error.kind() == crate::ErrorKind::Unsupported)
    {
        None
    } else {
        at.ok(loaded).flatten()
    }?;
    totals.encodings.insert((true, page.encoding), 1);
    page.encoding = Encoding::Plain;
    check_narrow_integers(at, &page, None, place);
    Some(())
}

/// How many of `count` levels have each value, and the first of them. A run takes no longer for being long.
#[inline]
fn histogram(runs: &mut Hybrid, mut count: usize, max: u8) -> Result<(Vec<u64>, u8)> {
    let (mut counts, mut first, mut levels) = (
        vec![0; usize::from(max) + 1],
        None,
        [0; STEP + crate::bits::BLOCK],
    );
    while count > 0 {
        let repeats = runs
            .peek_repeat()?
            .map_or(0, |(_, repeats)| repeats.min(count));
        let (len, skipped) = if repeats > 32 {
            (1, repeats - 1)
        } else {
            (count.min(STEP), 0)
        };
        runs.read_levels(len, max, &mut levels)?;
        runs.skip(skipped)?;
        levels[..len]
            .iter()
            .for_each(|&level| counts[usize::from(level)] += 1 + skipped as u64);
        first.get_or_insert(levels[0]);
        count -= len + skipped;
    }
    Ok((counts, first.unwrap_or(0)))
}

#[inline]
fn check_page(
    at: &mut At<'_>,
    claims: &Claims,
    header: &Header,
    (page, place, end): (Page, PagePlace, u64),
    totals: &mut Totals,
) -> Result<()> {
    let (mut repetition, mut definition, _) = page.clone().into_parts(
        at.leaf().max_repetition_level,
        at.leaf().max_definition_level,
    );
    let (repetition, first) =
        histogram(&mut repetition, page.count, at.leaf().max_repetition_level)?;
    let (definition, _) = histogram(&mut definition, page.count, at.leaf().max_definition_level)?;
    let (rows, present, here) = (repetition[0], definition[definition.len() - 1], |error| {
        place.blame(error)
    });
    let (nulls, first_row, ordinal) = (
        page.count as u64 - present,
        totals.levels[0][0],
        totals.pages.len(),
    );
    if let Kind::V2 {
        nulls: stated_nulls,
        rows: stated_rows,
        compressed,
        ..
    } = header.kind
    {
        // For the nulls of a column without statistics, parquet-java writes -1 and older parquet-cpp 0. The latter also
        // writes the values for the rows.
        let of_nulls = if matches!(stated_nulls, -1 | 0) || repetition.len() > 1 {
            Severity::Warning
        } else {
            Severity::Error
        };
        let of_rows = if stated_rows as usize == page.count {
            Severity::Warning
        } else {
            Severity::Error
        };
        require!(
            (at, here),
            stated_nulls as u64 == nulls,
            of_nulls,
            "the page has {nulls} nulls, but its header says {stated_nulls}"
        );
        require!(
            (at, here),
            stated_rows as u64 == rows,
            of_rows,
            "the page has {rows} rows, but its header says {stated_rows}"
        );
        require!(
            (at, here),
            first == 0,
            Warning,
            "the V2 page starts in the middle of a row"
        );
        let agree = compressed || header.compressed_size == header.uncompressed_size;
        let severity = if claims.chunk.compression == Compression::Uncompressed {
            Severity::Warning
        } else {
            Severity::Error
        };
        require!(
            (at, here),
            agree,
            severity,
            "the page is marked as not compressed, but its two sizes differ"
        );
    }
    if let Some(location) = claims
        .locations
        .iter()
        .find_map(|all| all.get(ordinal))
        .filter(|_| !totals.damaged && !totals.off_index)
    {
        let (bytes, rows, (indexed_bytes, indexed_rows)) = (
            place.offset..end,
            first_row..first_row + rows,
            (&location.bytes, &location.rows),
        );
        totals.off_index = !(require!(
            (at, here),
            bytes == *indexed_bytes,
            Error,
            "the page takes bytes {bytes:?}, but the offset index says {indexed_bytes:?}"
        ) && require!(
            (at, here),
            rows == *indexed_rows,
            Error,
            "the page holds rows {rows:?}, but the offset index says {indexed_rows:?}"
        ) && require!(
            (at, here),
            first == 0,
            Error,
            "the page starts in the middle of a row, which its offset index rules out"
        ));
    }
    if let Some(index) = claims
        .column_index
        .as_ref()
        .filter(|index| ordinal < index.len() && !totals.damaged)
    {
        let statistics = index.page(ordinal);
        if require!(
            (at, here),
            !statistics.all_null || present == 0,
            Error,
            "the page has values, but the column index says that all are null"
        ) {
            check_nulls(
                at,
                statistics.null_count,
                &definition,
                "column index",
                &here,
            );
        }
    }
    check_narrow_integers(at, &page, Some(present as usize), place);
    totals.pages.push((place, present));
    for (total, counts) in totals.levels.iter_mut().zip([repetition, definition]) {
        total
            .iter_mut()
            .zip(counts)
            .for_each(|(total, count)| *total += count);
    }
    Ok(())
}

/// Inside a list, writers differ on which of the levels below the greatest count as nulls, and readers know it.
#[inline]
fn check_nulls(
    at: &mut At<'_>,
    stated: Option<u64>,
    definition: &[u64],
    source: &str,
    here: &dyn Fn(Error) -> Error,
) {
    let Some(stated) = stated else { return };
    let mut ways = (0..definition.len())
        .map(|lowest| definition[lowest..definition.len() - 1].iter().sum::<u64>());
    let (nulls, in_list) = (ways.next().unwrap_or(0), at.leaf().max_repetition_level > 0);
    let agree = stated == nulls || (in_list && ways.any(|nulls| nulls == stated));
    require!(
        (at, here),
        agree,
        if in_list { Warning } else { Error },
        "there are {nulls} nulls, not the {stated} in the {source}"
    );
}

/// A scan keeps the low bits of an 8-bit or 16-bit integer, so the stored 32 are looked at here. parquet-java lets its
/// callers store any. A page that does not decode is left for the scan to report.
#[inline]
fn check_narrow_integers(at: &mut At<'_>, page: &Page, present: Option<usize>, place: PagePlace) {
    let ty = at.leaf().ty.clone();
    let (Type::Int8 | Type::Int16 | Type::UInt8 | Type::UInt16, Some(range)) =
        (&ty, Domain::of(&ty).numbers())
    else {
        return;
    };
    let Ok(mut decoder) = Decoder::new(
        page.encoding,
        Physical::Int32,
        page.values.clone(),
        page.count,
        None,
    ) else {
        return;
    };
    let (count, mut scratch) = (present.unwrap_or(page.count), Block::default());
    for done in (0..count).step_by(STEP) {
        let values = scratch.spare(4 * STEP.min(count - done));
        if decoder
            .read(Physical::Int32, false, &mut Pinned::default(), values)
            .is_err()
        {
            return;
        }
        if let Some(value) = cast::<i32>(values)
            .iter()
            .find(|&&value| !range.contains(&value.into()))
        {
            let error = error!(
                Corrupt,
                "the value {value} does not fit {ty}, so only its low bits are read"
            );
            return at.add(Severity::Warning, place.blame(error));
        }
    }
}

/// Readers have learnt to take these for hints, for Polars, DuckDB, parquet-mr and fastparquet have all got one wrong.
#[inline]
fn check_places(at: &mut At<'_>, claims: &Claims, totals: &Totals, end: u64) {
    let Some((first, _)) = totals.pages.first() else {
        return;
    };
    let (
        chunk,
        Range {
            start,
            end: stated_end,
        },
    ) = (&claims.chunk, claims.chunk.byte_range());
    let (size, stated) = (end - start, chunk.compressed_size);
    require!(
        at,
        end == stated_end,
        Warning,
        "the pages take {size} bytes, but the chunk declares {stated}"
    );
    let dictionary = totals
        .encodings
        .keys()
        .any(|&(dictionary, _)| dictionary)
        .then_some(start);
    match (dictionary, chunk.dictionary_page_offset) {
        (Some(_), None) => require!(
            at,
            false,
            Warning,
            "the chunk has a dictionary page, but does not declare it"
        ),
        (found, stated) => {
            let (data, stated_data) = (first.offset, chunk.data_page_offset.unwrap_or(0));
            require!(
                at,
                found == stated,
                Warning,
                "the chunk declares a dictionary page where there is none"
            ) && require!(
                at,
                data == stated_data,
                Warning,
                "the first data page is at byte {data}, but the chunk declares {stated_data}"
            )
        }
    };
}

#[inline]
fn check_counts(at: &mut At<'_>, claims: &Claims, totals: &Totals) {
    let (values, declared, pages) = (totals.values, claims.chunk.num_values, totals.pages.len());
    require!(
        at,
        values == declared,
        Error,
        "the pages hold {values} values, but the chunk declares {declared}"
    );
    check_nulls(
        at,
        claims.statistics.null_count,
        &totals.levels[1],
        "statistics",
        &|error| error,
    );
    let indexed = claims
        .locations
        .as_ref()
        .map(Vec::len)
        .or(claims.column_index.as_ref().map(|index| index.len()));
    let indexed = indexed.filter(|_| !totals.off_index).unwrap_or(pages);
    require!(
        at,
        indexed == pages,
        Error,
        "the chunk has {pages} data pages, but its page index has {indexed}"
    );
    let stated = [
        ("repetition", &claims.sizes.repetition_levels),
        ("definition", &claims.sizes.definition_levels),
    ];
    for ((kind, stated), found) in stated.into_iter().zip(&totals.levels) {
        let stated = stated.as_ref().unwrap_or(found);
        require!(
            at,
            stated == found,
            Error,
            "the counts of {kind} levels are {found:?}, but the size statistics say {stated:?}"
        );
    }
}

#[inline]
fn check_encodings(at: &mut At<'_>, claims: &Claims, totals: &Totals) {
    // Writers use the two names for dictionary indices, and for the dictionary's own encoding, as one.
    let same = |one: Encoding, other: Encoding| {
        one == other || (one.is_dictionary() && other.is_dictionary())
    };
    let mut used: Vec<Encoding> = totals
        .encodings
        .keys()
        .filter(|key| !key.0)
        .map(|key| key.1)
        .collect();
    used.sort_by_key(|encoding| encoding.code());
    for &encoding in &used {
        let listed = claims
            .chunk
            .encodings()
            .any(|listed| same(listed, encoding));
        require!(
            at,
            listed,
            Warning,
            "a page is encoded as {encoding}, which the chunk does not list"
        );
    }
    // A reader that is told that every page refers to the dictionary looks for a value nowhere else.
    let counts = at
        .ok(at.log.file.metadata().page_counts_of(&claims.chunk))
        .unwrap_or_default();
    let stated = || {
        counts
            .iter()
            .filter(|entry| !entry.dictionary_page && entry.count > 0)
    };
    let only_indices =
        stated().next().is_some() && stated().all(|entry| entry.encoding.is_dictionary());
    let (stated_pages, pages) = (
        stated().map(|entry| entry.count).sum::<u64>(),
        totals.pages.len() as u64,
    );
    let true_to_it = !only_indices || used.iter().all(|encoding| encoding.is_dictionary());
    if require!(
        at,
        true_to_it,
        Error,
        "the encoding statistics say that every page uses the dictionary, but not all do"
    ) {
        let agree = counts.is_empty() || stated_pages == pages;
        require!(
            at,
            agree,
            Warning,
            "the chunk has {pages} data pages, but its encoding statistics count {stated_pages}"
        );
    }
}
