//! Scans a row group, and holds each leaf's values against its statistics, column index and bloom filter.

use std::cmp::Ordering;
use std::ops::Range;

use super::claims::Claims;
use super::log::{At, Log, require};
use super::pages::Filled;
use crate::column::Brief;
use crate::read::narrow;
use crate::read::pages::PagePlace;
use crate::value::key::{Domain, Key};
use crate::{
    Batch, BloomFilter, Bound, Column, Data, Error, ErrorKind, Physical, Result, Schema, Severity,
    Statistics, Type, Value,
};

/// A chunk's data pages and claims, unless it cannot be decoded.
type Decodable = Option<(Vec<Filled>, Claims)>;

pub(super) struct Scanner<'a> {
    pub log: &'a mut Log,
    pub row_group: usize,
    pub threads: usize,
}

impl Scanner<'_> {
    /// Checks the `chunks` of `schema`, which start at the leaf `first`, and takes out those that do not decode.
    /// Returns whether all is readable.
    ///
    /// They are scanned together, which also shows that the fields of a struct agree. A scan ends at its first fault,
    /// so then each half is tried by itself.
    #[inline]
    pub fn check(&mut self, schema: &Schema, first: usize, chunks: &mut [Decodable]) -> bool {
        if chunks.iter().all(Option::is_none) || self.log.has_stopped() {
            return false;
        }
        let mut found = Log::new(&self.log.file);
        let fault = match chunks
            .iter()
            .all(Option::is_some)
            .then(|| self.scan(&mut found, schema, first, chunks))
        {
            Some(Ok(())) => {
                self.log.append(found);
                return true;
            }
            Some(Err(error)) if chunks.len() == 1 || error.kind() == ErrorKind::Io => {
                self.log.append(found);
                self.log
                    .at(self.row_group, first)
                    .add(Severity::Error, error);
                chunks.fill_with(|| None);
                return false;
            }
            // Many leaves at once may pass a limit that each keeps by itself.
            other => other
                .and_then(Result::err)
                .filter(|error| error.kind() != ErrorKind::Limit),
        };
        let half = chunks.len() / 2;
        let (left, right) = chunks.split_at_mut(half);
        let sound = self.check(&narrow(schema, &|leaf| leaf < half), first, left)
            & self.check(&narrow(schema, &|leaf| leaf >= half), first + half, right);
        let Some(disagreement) = fault.filter(|_| sound) else {
            return sound;
        };
        self.log.add(Severity::Error, disagreement);
        false
    }

    #[inline]
    fn scan(
        &self,
        log: &mut Log,
        schema: &Schema,
        first: usize,
        chunks: &[Decodable],
    ) -> Result<()> {
        let (row_group, leaves, mut tallies) =
            (self.row_group, first..first + chunks.len(), Vec::new());
        for (leaf, (pages, claims)) in leaves.clone().zip(chunks.iter().flatten()) {
            tallies.push((
                leaf,
                Tally::new(&mut log.at(row_group, leaf), claims, pages),
            ));
        }
        let scan = log
            .file
            .scan()
            .select_leaves(schema.clone(), leaves.collect())
            .row_groups([row_group]);
        for batch in scan.threads(self.threads).build()? {
            for ((leaf, tally), column) in tallies.iter_mut().zip(leaf_columns(&batch?)) {
                tally.add(&mut log.at(row_group, *leaf), column);
            }
        }
        tallies
            .into_iter()
            .for_each(|(leaf, tally)| tally.finish(&mut log.at(row_group, leaf)));
        Ok(())
    }
}

/// The innermost columns, in the order of their leaves.
#[inline]
pub(super) fn leaf_columns(batch: &Batch) -> Vec<&Column> {
    #[inline]
    fn gather<'a>(column: &'a Column, out: &mut Vec<&'a Column>) {
        match column.data() {
            Data::List { items, .. } => gather(items, out),
            Data::Struct(fields) => fields.iter().for_each(|field| gather(field, out)),
            _ => out.push(column),
        }
    }
    let mut out = Vec::new();
    batch
        .columns()
        .iter()
        .for_each(|column| gather(column, &mut out));
    out
}

/// How far one leaf has got.
struct Tally<'a> {
    claims: &'a Claims,
    pages: &'a [Filled],
    domain: Domain,
    chunk: Bounded,
    page: Bounded,
    /// The next page, and the place of this one with the values that are left of it.
    next_page: usize,
    place: PagePlace,
    left: u64,
    /// Dropped at its first fault.
    bloom_filter: Option<BloomFilter>,
    bytes: u64,
}

impl<'a> Tally<'a> {
    #[inline]
    fn new(at: &mut At<'_>, claims: &'a Claims, pages: &'a [Filled]) -> Tally<'a> {
        let bloom_filter = claims
            .has_bloom_filter
            .then(|| at.log.file.bloom_filter(at.row_group, at.leaf));
        Tally {
            claims,
            pages,
            domain: Domain::of(&at.leaf().ty),
            chunk: Bounded::new("statistics", claims.statistics.clone()),
            page: Bounded::new("", Statistics::default()),
            next_page: 0,
            place: PagePlace::default(),
            left: 0,
            bloom_filter: bloom_filter.and_then(|filter| at.ok(filter)?),
            bytes: 0,
        }
    }

    /// Takes the next values. Counting those that are not null tells which page each came from.
    #[inline]
    fn add(&mut self, at: &mut At<'_>, column: &Column) {
        let (mut start, mut present) = (0, (column.len() - column.null_count()) as u64);
        while present > 0 {
            while self.left == 0 {
                self.page.finish(at, &|error| self.place.blame(error));
                let Some(&(place, filled)) = self.pages.get(self.next_page) else {
                    return;
                };
                let index = self
                    .claims
                    .column_index
                    .as_ref()
                    .filter(|index| index.len() == self.pages.len());
                self.page = Bounded::new(
                    "column index",
                    index
                        .map(|index| index.page(self.next_page))
                        .unwrap_or_default(),
                );
                (self.place, self.left, self.next_page) = (place, filled, self.next_page + 1);
            }
            let count = self.left.min(present);
            let mut rows = (start..column.len()).filter(|&row| !column.is_null(row));
            let end = if count == present {
                column.len()
            } else {
                rows.nth(count as usize).unwrap_or(column.len())
            };
            self.add_run(at, column, start..end);
            (start, present, self.left) = (end, present - count, self.left - count);
        }
    }

    /// Takes rows that lie in one page.
    #[inline]
    fn add_run(&mut self, at: &mut At<'_>, column: &Column, rows: Range<usize>) {
        let (mut run, nan, place) = (Run::default(), self.domain.nan(), self.place);
        let here = |error| place.blame(error);
        for row in rows.filter(|&row| !column.is_null(row)) {
            let key = self.domain.key_at(column, row);
            if self
                .bloom_filter
                .take_if(|filter| !filter.may_hold(&key))
                .is_some()
            {
                let error = error!(
                    Corrupt,
                    "the bloom filter lacks {}",
                    Brief(column.value(row))
                );
                at.add(Severity::Error, here(error));
            }
            if let Key::Bytes(bytes) = &key {
                self.bytes += bytes.len() as u64;
            }
            if Some(&key) == nan.as_ref() {
                run.nans += 1;
                continue;
            }
            for (extreme, beyond) in run.extremes.iter_mut().zip(BEYOND) {
                if extreme
                    .as_ref()
                    .is_none_or(|(known, _)| key.cmp(known) == beyond)
                {
                    *extreme = Some((key.clone(), row));
                }
            }
        }
        self.page.add(at, column, &run, &here);
        self.chunk.add(at, column, &run, &here);
    }

    #[inline]
    fn finish(self, at: &mut At<'_>) {
        self.page.finish(at, &|error| self.place.blame(error));
        self.chunk.finish(at, &|error| error);
        let leaf = at.leaf();
        let as_stored = leaf.physical == Physical::ByteArray
            && self.domain == Domain::Bytes
            && leaf.ty != Type::Null;
        if let (Some(stated), true, bytes) =
            (self.claims.sizes.unencoded_bytes, as_stored, self.bytes)
        {
            // This only sizes buffers, and parquet-cpp counts too few with DELTA_BYTE_ARRAY.
            require!(
                at,
                stated == bytes,
                Warning,
                "the values take {bytes} bytes, but the size statistics say {stated}"
            );
        }
    }
}

/// How a value compares to a minimum that it breaks, and to a maximum.
const BEYOND: [Ordering; 2] = [Ordering::Less, Ordering::Greater];
const ENDS: [&str; 2] = ["minimum", "maximum"];

/// Of some values: the least and the greatest, each with its row, and the NaNs.
#[derive(Default)]
struct Run<'a> {
    extremes: [Option<(Key<'a>, usize)>; 2],
    nans: u64,
}

/// The statistics of a chunk or page, and how its values have compared so far.
struct Bounded {
    source: &'static str,
    statistics: Statistics,
    /// For each bound: whether a value has been equal to it, and whether one has been beyond it.
    reached: [bool; 2],
    broken: [bool; 2],
    nans: u64,
    has_numbers: bool,
}

impl Bounded {
    #[inline]
    fn new(source: &'static str, statistics: Statistics) -> Bounded {
        Bounded {
            source,
            statistics,
            reached: [false; 2],
            broken: [false; 2],
            nans: 0,
            has_numbers: false,
        }
    }

    #[inline]
    fn add(
        &mut self,
        at: &mut At<'_>,
        column: &Column,
        run: &Run<'_>,
        here: &dyn Fn(Error) -> Error,
    ) {
        self.nans += run.nans;
        self.has_numbers |= run.extremes[0].is_some();
        let (keys, source): ([_; 2], _) = (self.statistics.claimed_keys().into(), self.source);
        for (end, bound) in [&self.statistics.min, &self.statistics.max]
            .into_iter()
            .enumerate()
        {
            let (Some(limit), Some((key, row)), false) =
                (&keys[end], &run.extremes[end], self.broken[end])
            else {
                continue;
            };
            let (value, bound) = (
                column.value(*row),
                bound.as_ref().and_then(Bound::value).unwrap_or(Value::Null),
            );
            let (value, bound, name) = (Brief(value), Brief(bound), ENDS[end]);
            self.reached[end] |= key == limit;
            self.broken[end] = key.cmp(limit) == BEYOND[end];
            require!(
                (at, here),
                !self.broken[end],
                Error,
                "a row has {value}, beyond {bound} that is the {name} in the {source}"
            );
        }
    }

    #[inline]
    fn finish(&self, at: &mut At<'_>, here: &dyn Fn(Error) -> Error) {
        let (keys, source, nans): ([_; 2], _, _) = (
            self.statistics.claimed_keys().into(),
            self.source,
            self.nans,
        );
        for (end, bound) in [&self.statistics.min, &self.statistics.max]
            .into_iter()
            .enumerate()
        {
            let exact = keys[end].is_some()
                && bound
                    .as_ref()
                    .is_some_and(|bound| bound.is_exact() == Some(true));
            let seen = self.reached[end] || self.broken[end] || !self.has_numbers;
            require!(
                (at, here),
                !exact || seen,
                Error,
                "the {} in the {source} is marked as exact, but no row has it",
                ENDS[end]
            );
        }
        let stated = self.statistics.nan_count.unwrap_or(nans);
        if require!(
            (at, here),
            stated == nans,
            Error,
            "there are {nans} NaNs, not the {stated} in the {source}"
        ) {
            let true_to_it = !self.statistics.all_nan || !self.has_numbers;
            require!(
                (at, here),
                true_to_it,
                Error,
                "there are numbers, but by the {source} every value is NaN"
            );
        }
    }
}
