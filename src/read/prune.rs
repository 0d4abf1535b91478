//! Rules out the rows of a row group that cannot pass a filter, by what the file says about itself.
//!
//! Each layer can only add to what is proven about each test. Metadata that is missing or damaged proves nothing.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use super::Reader;
use super::fetch::{Fetcher, Gathered};
use super::pages::Pages;
use super::plan::optional;
use super::sieve::Filter;
use super::values::Values;
use crate::filter::{Set, Test};
use crate::metadata::bloom::{self, BLOCK};
use crate::value::key::Key;
use crate::{Chunk, Leaf, PageLocation, Result, Statistics, Type, Verdict};

/// A kind of metadata by which a filtered scan skips rows. Each is on unless
/// [`ScanBuilder::prune`](super::ScanBuilder::prune) turns it off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pruning {
    /// The bounds and counts of each chunk.
    Statistics,
    /// Bloom filters, for tests that only a list of values can pass.
    BloomFilter,
    /// The bounds and counts of each page.
    PageIndex,
    /// The dictionary of a chunk all of whose pages use it.
    Dictionary,
}

impl Pruning {
    /// Every layer, in the order in which a scan tries them.
    pub const ALL: [Pruning; 4] = [
        Pruning::Statistics,
        Pruning::BloomFilter,
        Pruning::PageIndex,
        Pruning::Dictionary,
    ];
}

impl Display for Pruning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["statistics", "bloom filter", "page index", "dictionary"][*self as usize])
    }
}

/// The most values that a bloom filter is asked about. Among more, one is nearly sure to be a false positive.
const MOST_PROBES: usize = 4096;
/// A dictionary up to this size is always worth a look.
const SMALL_DICTIONARY: u64 = 64 << 10;
/// Up to this size, a whole bloom filter comes sooner from slow storage than its header and then its blocks.
const SMALL_BLOOM_FILTER: u64 = 1 << 20;

/// What is proven about one test in some rows.
#[derive(Clone, Copy)]
struct Proof {
    /// Whether the values that are not null pass.
    values: Verdict,
    /// Whether rows are null.
    nulls: Verdict,
}

impl Proof {
    fn of_type(test: &Test, leaf: &Leaf) -> Proof {
        let nulls = match leaf.max_definition_level {
            0 if leaf.ty != Type::Null => Verdict::Never,
            _ if leaf.ty == Type::Null && test.primitive => Verdict::Always,
            _ => Verdict::Maybe,
        };
        Proof {
            values: test.verdict_on_values(None, None),
            nulls,
        }
    }

    fn with(self, test: &Test, statistics: &Statistics) -> Proof {
        let (min, max) = statistics.trusted_keys();
        let values = match test.domain.nan() {
            Some(nan @ Key::Number(top)) => {
                let numbers = test.verdict_on_values(min, max.or(Some(Key::Number(top - 1))));
                match Verdict::certain(test.set.contains(&nan)) {
                    nans if statistics.all_nan => nans,
                    nans if nans == numbers || statistics.nan_count == Some(0) => numbers,
                    _ => Verdict::Maybe,
                }
            }
            _ => test.verdict_on_values(min, max),
        };
        let nulls = match statistics.null_count {
            _ if statistics.all_null => Verdict::Always,
            Some(0) => Verdict::Never,
            _ => Verdict::Maybe,
        };
        let settle = |old, new| if old == Verdict::Maybe { new } else { old };
        Proof {
            values: settle(self.values, values),
            nulls: settle(self.nulls, nulls),
        }
    }

    fn verdict(self, test: &Test) -> Verdict {
        match (self.nulls, Verdict::certain(test.passes_null)) {
            (Verdict::Always, on_null) => on_null,
            (Verdict::Maybe, on_null) if on_null != self.values => Verdict::Maybe,
            _ => self.values,
        }
    }
}

/// One row group, as the layers narrow it down.
pub(super) struct Pruner<'a> {
    file: &'a Reader,
    filter: &'a Filter,
    group_rows: u64,
    /// For each of the filter's columns.
    chunks: Vec<Chunk>,
    /// For each of its tests.
    proofs: Vec<Proof>,
    /// The rows that may pass.
    pub rows: Vec<Range<u64>>,
    /// For each of the filter's columns: its offset index, if that has been read. A damaged one is empty.
    pub pages: Vec<Option<Vec<PageLocation>>>,
}

impl<'a> Pruner<'a> {
    pub fn new(
        file: &'a Reader,
        filter: &'a Filter,
        row_group: usize,
        rows: Range<u64>,
    ) -> Result<Pruner<'a>> {
        let metadata = file.metadata();
        let chunks = filter
            .leaves
            .iter()
            .map(|(shape, _)| metadata.chunk(row_group, shape.leaf));
        let proof =
            |test: &Test| Proof::of_type(test, &metadata.leaves[filter.leaves[test.column].0.leaf]);
        Ok(Pruner {
            file,
            filter,
            group_rows: metadata.row_groups()[row_group].num_rows,
            chunks: chunks.collect::<Result<_>>()?,
            proofs: filter.predicate.tests().iter().map(proof).collect(),
            rows: Vec::from([rows]),
            pages: vec![None; filter.leaves.len()],
        })
    }

    /// The verdict on the rows that are left.
    pub fn verdict(&self) -> Verdict {
        let tests = self.filter.predicate.tests();
        let verdict = self
            .filter
            .predicate
            .verdict(&|test| self.proofs[test].verdict(&tests[test]));
        if self.rows.is_empty() {
            Verdict::Never
        } else {
            verdict
        }
    }

    pub fn apply(&mut self, layer: Pruning) -> Result<()> {
        match layer {
            Pruning::Statistics => self.by_statistics(),
            Pruning::BloomFilter => self.by_bloom_filters(),
            Pruning::PageIndex => self.by_page_index(),
            Pruning::Dictionary => self.by_dictionaries(),
        }
    }

    /// The tests that metadata might still settle, each with its position and its leaf's. A leaf's metadata says
    /// nothing certain about the lists and structs around it.
    fn open_tests(&self) -> Vec<(usize, &'a Test, usize)> {
        let tests = self.filter.predicate.tests().iter().enumerate();
        let open = tests.filter(|(index, test)| {
            test.primitive
                && self.proofs[*index].verdict(test) == Verdict::Maybe
                && !self.chunks[test.column].external
        });
        open.map(|(index, test)| (index, test, self.filter.leaves[test.column].0.leaf))
            .collect()
    }

    fn by_statistics(&mut self) -> Result<()> {
        for (index, test, leaf) in self.open_tests() {
            let chunk = &self.chunks[test.column];
            if let Some(mut statistics) =
                optional(self.file.metadata().statistics_of(chunk, leaf).map(Some))?
            {
                // These two rest on the count of values, which some writers get wrong.
                statistics.all_null &= chunk.num_values == self.group_rows;
                statistics.all_nan &= chunk.num_values == self.group_rows;
                self.proofs[index] = self.proofs[index].with(test, &statistics);
            }
        }
        Ok(())
    }

    fn by_bloom_filters(&mut self) -> Result<()> {
        for (index, test, leaf) in self.open_tests() {
            let chunk = &self.chunks[test.column];
            if chunk.bloom_filter_offset.is_none() || self.proofs[index].values != Verdict::Maybe {
                continue;
            }
            let hashes = |key: &Key<'_>| bloom::hashes(&self.file.metadata().leaves[leaf], key);
            let hashes = test
                .set
                .points(MOST_PROBES)
                .and_then(|keys| keys.iter().map(hashes).collect::<Option<Vec<_>>>());
            if let Some(hashes) = hashes
                && optional(self.has_any(chunk, &hashes.concat()))? == Some(false)
            {
                self.proofs[index].values = Verdict::Never;
                if self.verdict() == Verdict::Never {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Whether the chunk's bloom filter has any of `hashes`. Only their blocks are read.
    fn has_any(&self, chunk: &Chunk, hashes: &[u64]) -> Result<Option<bool>> {
        let metadata = self.file.metadata();
        let small = chunk
            .bloom_filter_offset
            .zip(chunk.bloom_filter_length)
            .filter(|&(_, len)| len <= SMALL_BLOOM_FILTER);
        let small = small.map(|(start, len)| start..start + len);
        let mut input = Gathered::new(
            self.file,
            small
                .clone()
                .or(metadata.bloom_header(chunk))
                .into_iter()
                .collect(),
        );
        let Some(bitset) = metadata.bloom_bitset(&input, chunk)? else {
            return Ok(None);
        };
        let block = |&hash: &u64| {
            let start = bitset.start
                + (BLOCK * bloom::block_of(hash, (bitset.end - bitset.start) as usize / BLOCK))
                    as u64;
            start..start + BLOCK as u64
        };
        if small.is_none() {
            input = Gathered::new(self.file, hashes.iter().map(block).collect());
        }
        for hash in hashes {
            if bloom::block_has(&input.read(block(hash))?, *hash) {
                return Ok(Some(true));
            }
        }
        Ok(Some(false))
    }

    fn by_page_index(&mut self) -> Result<()> {
        let (metadata, tests) = (self.file.metadata(), self.filter.predicate.tests());
        let ranges = |test: &Test| {
            let chunk = &self.chunks[test.column];
            Some([chunk.column_index.clone()?, chunk.offset_index.clone()?])
        };
        let mut open = self.open_tests();
        open.retain(|(_, test, _)| ranges(test).is_some());
        let input = Gathered::new(
            self.file,
            open.iter()
                .filter_map(|(_, test, _)| ranges(test))
                .flatten()
                .collect(),
        );
        let (mut indexes, mut kept) = (vec![None; self.chunks.len()], vec![None; tests.len()]);
        for (position, test, leaf) in open {
            let (chunk, pages, index) = (
                &self.chunks[test.column],
                &mut self.pages[test.column],
                &mut indexes[test.column],
            );
            if pages.is_none() {
                let found = optional(metadata.offset_index(&input, chunk, self.group_rows))?
                    .unwrap_or_default();
                *index = optional(metadata.column_index(
                    &input,
                    chunk,
                    leaf,
                    Some(pages.insert(found)),
                ))?;
            }
            let (Some(index), Some(pages)) = (index, pages) else {
                continue;
            };
            let may_pass = |page: usize| {
                self.proofs[position]
                    .with(test, &index.page(page))
                    .verdict(test)
                    != Verdict::Never
            };
            kept[position] = Some(Set::of_rows(
                &mut (0..pages.len())
                    .filter(|&page| may_pass(page))
                    .map(|page| pages[page].rows.clone()),
            ));
        }
        let mut rows_of = |position: usize| {
            let end = if self.proofs[position].verdict(&tests[position]) == Verdict::Never {
                0
            } else {
                u64::MAX
            };
            kept[position]
                .take()
                .unwrap_or_else(|| Set::of_rows(&mut std::iter::once(0..end)))
        };
        let asked = Set::of_rows(&mut self.rows.iter().cloned());
        let passing = self.filter.predicate.fold(&mut rows_of, &|all, mut sets| {
            sets.extend(all.then(|| asked.clone()));
            Set::join(all, sets)
        });
        self.rows = Set::join(true, vec![passing, asked])
            .numbers()
            .map(|(first, last)| first as u64..last as u64 + 1)
            .collect();
        Ok(())
    }

    fn by_dictionaries(&mut self) -> Result<()> {
        let (metadata, mut dictionaries) = (self.file.metadata(), vec![None; self.chunks.len()]);
        let few_rows = self
            .rows
            .iter()
            .map(|rows| rows.end - rows.start)
            .sum::<u64>()
            < self.group_rows / 4;
        for (index, test, leaf) in self.open_tests() {
            let chunk = &self.chunks[test.column];
            let Some(range) = optional(self.complete_dictionary(chunk))? else {
                continue;
            };
            // If it proves nothing, the scan decodes it again. A large one is likely to meet any range of values.
            let worth_it = range.end - range.start <= SMALL_DICTIONARY
                || !few_rows && test.set.points(MOST_PROBES).is_some();
            if !worth_it || self.proofs[index].values != Verdict::Maybe {
                continue;
            }
            if dictionaries[test.column].is_none() {
                let mut pages = Pages::new(
                    Arc::new(Fetcher::new(self.file.clone(), Vec::from([range]))),
                    leaf,
                    chunk,
                    Vec::new(),
                    None,
                );
                let values = Values::new(
                    &metadata.leaves[leaf],
                    &self.filter.leaves[test.column].0.ty,
                );
                dictionaries[test.column] = Some(optional(values.entries(&mut pages).map(Some))?);
            }
            let Some(Some(entries)) = &dictionaries[test.column] else {
                continue;
            };
            self.proofs[index].values = match test.members(entries).count_ones() {
                0 => Verdict::Never,
                passing if passing == entries.len() => Verdict::Always,
                _ => Verdict::Maybe,
            };
            if self.verdict() != Verdict::Maybe {
                break;
            }
        }
        Ok(())
    }

    /// Where the chunk's dictionary lies, if the footer shows that no data page does without it.
    fn complete_dictionary(&self, chunk: &Chunk) -> Result<Option<Range<u64>>> {
        let mut data_pages = self.file.metadata().page_counts_of(chunk)?;
        data_pages.retain(|pages| !pages.dictionary_page && pages.count > 0);
        if data_pages.is_empty()
            || !data_pages
                .iter()
                .all(|pages| pages.encoding.is_dictionary())
        {
            return Ok(None);
        }
        let whole = chunk.locate(self.file.metadata())?;
        // Older writers give the dictionary's offset as that of the first data page, which leaves its end unknown.
        let end = chunk
            .data_page_offset
            .filter(|&end| end > whole.start)
            .unwrap_or(whole.end);
        Ok(Some(whole.start..end.min(whole.end)))
    }
}
