//! Divides a dataset into parts that can be read on their own, and sent to other processes.

use std::collections::HashMap;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use lath::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::find::Search;
use crate::storage::{Object, split_name};
use crate::{DataFile, Dataset, Format, Location, Piece, Span, versioned};

/// The most pieces that one file is cut into, which keeps a mistyped size from filling the memory.
const MAX_PIECES: u64 = 1 << 20;

/// How to divide a dataset. Partitions always keep the order of the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    /// This many files each; the last may have fewer.
    Files(usize),
    /// As many files as fit in this many stored bytes. A larger file is cut between row groups or lines, and its pieces
    /// stand alone. Compressed JSON Lines cannot be cut.
    Blocksize(u64),
    /// The same, but no file is cut, as interleaved samples require.
    WholeFiles(u64),
}

/// One part of a [`Dataset`], and itself a dataset.
///
/// To send it to another process, print and parse it. The text holds paths, sizes and versions, and no secret.
///
/// ```
/// use lath_dataset::{Dataset, Division, Partition};
///
/// let partitions = Dataset::open(["../../testdata/trips.parquet"])?.partitions(Division::Files(1))?;
/// let received: Partition = partitions[0].to_string().parse()?;
/// assert_eq!((received.index(), received.total(), received.name()), (0, 1, "testdata".to_owned()));
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Partition {
    index: usize,
    total: usize,
    dataset: Dataset,
}

impl Dataset {
    /// Divides the dataset. For a limit, truncate the list.
    pub fn partitions(&self, division: Division) -> Result<Vec<Partition>> {
        let groups = match division {
            Division::Files(0) | Division::Blocksize(0) | Division::WholeFiles(0) => {
                return Err(error!(
                    Usage,
                    "a partition needs room for at least one file or byte"
                ));
            }
            Division::Files(count) => self.pieces().chunks(count).map(<[Piece]>::to_vec).collect(),
            Division::Blocksize(size) => pack(self.pieces(), size, true)?,
            Division::WholeFiles(size) => pack(self.pieces(), size, false)?,
        };
        let total = groups.len();
        let partition = |(index, pieces)| Partition::new(index, total, pieces);
        Ok(groups.into_iter().enumerate().map(partition).collect())
    }
}

fn pack(pieces: &[Piece], blocksize: u64, may_cut: bool) -> Result<Vec<Vec<Piece>>> {
    let mut groups = Vec::new();
    for run in runs(pieces.iter().map(|piece| piece.size), blocksize) {
        match &pieces[run] {
            [large] if may_cut && large.size > blocksize && large.span == Span::Whole => {
                let cuts = cut(&large.file, blocksize).map_err(|error| large.file.blame(error))?;
                groups.extend(cuts.into_iter().map(|(span, size)| {
                    vec![Piece {
                        span,
                        size,
                        ..large.clone()
                    }]
                }));
            }
            several => groups.push(several.to_vec()),
        }
    }
    Ok(groups)
}

/// Runs of consecutive items, each of which is one item or adds up to no more than `limit`.
pub(crate) fn runs(sizes: impl Iterator<Item = u64>, limit: u64) -> Vec<std::ops::Range<usize>> {
    let (mut runs, mut filled) = (Vec::<std::ops::Range<usize>>::new(), 0u64);
    for (index, size) in sizes.enumerate() {
        filled = filled.saturating_add(size);
        match runs.last_mut() {
            Some(run) if filled <= limit => run.end += 1,
            _ => {
                runs.push(index..index + 1);
                filled = size;
            }
        }
    }
    runs
}

fn cut(file: &DataFile, blocksize: u64) -> Result<Vec<(Span, u64)>> {
    let cuts = match file.format {
        Format::Parquet => match cut_parquet(file, blocksize) {
            // Whether damage ends the job, or is skipped, is for the read to say.
            Err(error) if error.io_error().is_none() => Vec::new(),
            cuts => cuts?,
        },
        Format::JsonLines if file.is_compressed()? => Vec::new(),
        Format::JsonLines => {
            let count = file.size().div_ceil(blocksize);
            if count > MAX_PIECES {
                return Err(error!(
                    Limit,
                    "a blocksize of {blocksize} bytes cuts it into over {MAX_PIECES} pieces"
                ));
            }
            let border =
                |nth: u64| (u128::from(file.size()) * u128::from(nth) / u128::from(count)) as u64;
            (0..count)
                .map(|nth| {
                    (
                        Span::Bytes(border(nth)..border(nth + 1)),
                        border(nth + 1) - border(nth),
                    )
                })
                .collect()
        }
    };
    Ok(if cuts.len() > 1 {
        cuts
    } else {
        vec![(Span::Whole, file.size())]
    })
}

fn cut_parquet(file: &DataFile, blocksize: u64) -> Result<Vec<(Span, u64)>> {
    let reader = file.reader()?;
    let metadata = reader.metadata();
    let size_of = |group| {
        let sizes = (0..metadata.leaves().len()).map(|leaf| metadata.chunk(group, leaf));
        sizes
            .map(|chunk| Ok(chunk?.compressed_size.min(file.size())))
            .sum::<Result<u64>>()
    };
    let sizes = (0..metadata.row_groups().len())
        .map(size_of)
        .collect::<Result<Vec<u64>>>()?;
    let runs = runs(sizes.iter().copied(), blocksize).into_iter();
    Ok(runs
        .map(|run| (Span::RowGroups(run.clone()), sizes[run].iter().sum()))
        .collect())
}

impl Partition {
    fn new(index: usize, total: usize, pieces: Vec<Piece>) -> Partition {
        let mut dataset = Dataset::new(pieces);
        dataset.is_partition = true;
        Partition {
            index,
            total,
            dataset,
        }
    }

    /// Its position, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// How many partitions the dataset was divided into.
    pub fn total(&self) -> usize {
        self.total
    }

    /// A name for the dataset: that of the first file's folder, in lower case.
    pub fn name(&self) -> String {
        let folder = self
            .pieces()
            .first()
            .map_or("", |piece| split_name(&piece.file.object.path).0);
        folder
            .rsplit('/')
            .find(|part| !matches!(*part, "" | "."))
            .unwrap_or_default()
            .to_lowercase()
    }

    /// Gives a parsed partition back what its text leaves out: store options and query strings. `inputs` are those that
    /// the dataset was opened with, in the same order. Without them, credentials come from the environment.
    pub fn with_locations(self, inputs: &[Location]) -> Result<Partition> {
        let mut shared = HashMap::new();
        let mut pieces = self.pieces().to_vec();
        for Piece { file, .. } in &mut pieces {
            let input = inputs
                .get(file.input)
                .filter(|input| input.origin() == Location::new(file.path()).origin());
            let input = input
                .ok_or_else(|| file.blame(error!(Usage, "it was not found in these inputs")))?;
            file.location = shared
                .entry(file.input)
                .or_insert_with(|| Arc::new(input.clone()))
                .clone();
        }
        Ok(Partition::new(self.index, self.total, pieces))
    }
}

impl Deref for Partition {
    type Target = Dataset;

    fn deref(&self) -> &Dataset {
        &self.dataset
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    index: usize,
    total: usize,
    pieces: Vec<StoredPiece>,
}

#[derive(Serialize, Deserialize)]
struct StoredPiece {
    file: Arc<Object>,
    shown: usize,
    format: Format,
    input: usize,
    rank: u64,
    span: Span,
    size: u64,
    /// Only the first piece of each input has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    search: Option<Arc<Search>>,
}

/// One line of JSON.
impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut last = None;
        let store = |piece: &Piece| {
            let Piece {
                file:
                    DataFile {
                        object,
                        shown,
                        format,
                        input,
                        search,
                        ..
                    },
                span,
                size,
                rank,
            } = piece.clone();
            let search = search.filter(|_| last.replace(input) != Some(input));
            StoredPiece {
                file: object,
                shown,
                format,
                input,
                rank,
                span,
                size,
                search,
            }
        };
        let pieces = self.pieces().iter().map(store).collect();
        f.write_str(&versioned::print(&Stored {
            index: self.index,
            total: self.total,
            pieces,
        }))
    }
}

impl FromStr for Partition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Partition> {
        let Stored {
            index,
            total,
            pieces,
        } = versioned::parse(text, "a partition")?;
        let mut locations = HashMap::new();
        let restore = |StoredPiece {
                           file: object,
                           shown,
                           format,
                           input,
                           rank,
                           span,
                           size,
                           search,
                       }| {
            let suits = matches!(
                (&span, format),
                (Span::Whole, _)
                    | (Span::RowGroups(_), Format::Parquet)
                    | (Span::Bytes(_), Format::JsonLines)
            );
            if !suits || !object.path.is_char_boundary(shown) {
                return Err(error!(
                    Corrupt,
                    "this is not a partition: the entry for {:?} is damaged", object.path
                ));
            }
            let location = locations
                .entry(input)
                .or_insert_with(|| Arc::new(Location::new(&object.path)))
                .clone();
            let file = DataFile {
                object,
                shown,
                format,
                input,
                location,
                search,
                stored_keys: Arc::default(),
            };
            Ok(Piece {
                file,
                span,
                size,
                rank,
            })
        };
        let pieces = pieces
            .into_iter()
            .map(restore)
            .collect::<Result<Vec<_>>>()?;
        Ok(Partition::new(index, total, pieces))
    }
}
