//! The first pass over a dataset, which learns its types from footers and lines.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use lath::{Batch, Crew, Description, Error, RangeIndex, Reader, Result, Schema};
use lath_json::{Inference, Input, KeptAsText};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::ahead::Ahead;
use super::footer::{Footer, Ranges, has_order};
use super::{Missing, ReadOptions};
use crate::{Dataset, Format, Piece, Span, versioned};

/// What some files have shown about their columns. [`ReadOptions::survey`] makes one.
///
/// Those of a dataset's partitions merge in any order to the same result. To send one to another process that runs the
/// same version of lath, print and parse it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// What the Parquet files say, for each [kind](Footer::key) of them.
    pub(super) footers: BTreeMap<String, Footer>,
    pub(crate) ranges: Ranges,
    pub(super) lines: Option<Lines>,
    /// The keys of each JSON Lines file, by its rank. Only [`Missing::Fail`] needs them.
    pub(super) keys: BTreeMap<u64, (String, BTreeSet<String>)>,
    /// The keys of folders, each with the rank and depth at which it first appears.
    pub(super) folders: BTreeMap<String, (u64, usize)>,
    /// By rank, and then by first byte: where each piece of a divided JSON Lines file ends, and its rows.
    counts: BTreeMap<u64, BTreeMap<u64, (u64, u64)>>,
    /// By rank, and then by first byte: the damaged pieces that are to be skipped.
    damaged: BTreeSet<(u64, u64)>,
}

/// The first file to show something: its rank and its path.
pub(super) type First = (u64, String);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Lines {
    #[serde(
        serialize_with = "print_inference",
        deserialize_with = "parse_inference"
    )]
    pub inference: Inference,
    pub first: First,
}

impl Survey {
    /// Adds what other files have shown.
    pub fn merge(&mut self, other: Survey) -> Result<()> {
        other
            .footers
            .into_values()
            .try_for_each(|footer| self.add_footer(footer))?;
        self.ranges.merge(other.ranges);
        other
            .folders
            .into_iter()
            .for_each(|(key, place)| self.add_folder(&key, place));
        for (rank, (file, keys)) in other.keys {
            self.keys
                .entry(rank)
                .or_insert((file, BTreeSet::new()))
                .1
                .extend(keys);
        }
        other
            .counts
            .into_iter()
            .for_each(|(rank, counts)| self.counts.entry(rank).or_default().extend(counts));
        self.damaged.extend(other.damaged);
        other.lines.map_or(Ok(()), |lines| self.add_lines(lines))
    }

    /// The fields of JSON Lines that stay JSON text, because no other type holds all their values.
    pub fn kept_as_text(&self) -> Vec<KeptAsText> {
        self.lines
            .as_ref()
            .map_or_else(Vec::new, |lines| lines.inference.kept_as_text())
    }

    /// Refuses a Parquet file of `schema` if it could not be read together with the surveyed files.
    pub(crate) fn check_admits_parquet(&self, schema: &Schema) -> Result<()> {
        let mut joined = self.clone();
        joined.add_rows(
            Description::new(schema, &[]),
            u64::MAX,
            "the new rows".to_owned(),
        )?;
        self.check_conflicts(&joined)
    }

    /// The same for `batch` as JSON Lines, whose types follow from its values.
    pub(crate) fn check_admits_lines(&self, batch: &Batch) -> Result<()> {
        let (mut joined, mut text) = (self.clone(), Vec::new());
        lath_json::encode(batch, &mut text);
        let inference = lath_json::ReadOptions::new()
            .threads(1)
            .infer(&Input::from_bytes(text))?;
        joined.add_lines(Lines {
            inference,
            first: (u64::MAX, "the new JSON Lines".to_owned()),
        })?;
        self.check_conflicts(&joined)
    }

    fn check_conflicts(&self, joined: &Survey) -> Result<()> {
        let conflicts = |survey| {
            ReadOptions::new()
                .found(survey)
                .map(|(_, conflicts)| conflicts)
        };
        let before = conflicts(self)?;
        let new = conflicts(joined)?
            .into_iter()
            .find(|new| before.iter().all(|old| old.names != new.names));
        new.map_or(Ok(()), |conflict| Err(conflict.error))
    }

    /// Adds a Parquet file of this description, rank and name.
    pub(crate) fn add_rows(
        &mut self,
        description: Description,
        rank: u64,
        name: String,
    ) -> Result<()> {
        self.add_footer(Footer {
            description: description.with_range_index(None),
            first: (rank, name),
        })
    }

    fn add_footer(&mut self, footer: Footer) -> Result<()> {
        match self.footers.entry(footer.key()) {
            Entry::Occupied(known) => known.into_mut().merge(footer)?,
            Entry::Vacant(place) => drop(place.insert(footer)),
        }
        Ok(())
    }

    fn add_lines(&mut self, lines: Lines) -> Result<()> {
        let known = self.lines.get_or_insert_with(|| Lines {
            inference: Inference::default(),
            first: lines.first.clone(),
        });
        known.first = lines.first.min(known.first.clone());
        known.inference.merge(lines.inference)
    }

    fn add_folder(&mut self, key: &str, place: (u64, usize)) {
        match self.folders.get_mut(key) {
            Some(known) => *known = place.min(*known),
            None => drop(self.folders.insert(key.to_owned(), place)),
        }
    }

    /// What reading `dataset` needs to know of its own files, which may be few of those surveyed.
    pub(super) fn about(&self, dataset: &Dataset) -> Survey {
        let counts = dataset
            .pieces()
            .iter()
            .filter_map(|piece| self.counts.get_key_value(&piece.rank));
        Survey {
            counts: counts
                .map(|(&rank, counts)| (rank, counts.clone()))
                .collect(),
            damaged: dataset
                .pieces()
                .iter()
                .map(key_of)
                .filter(|key| self.damaged.contains(key))
                .collect(),
            ..Survey::default()
        }
    }

    /// The rows of a JSON Lines file that start before the byte `start`, if all have been counted.
    pub(super) fn rows_before(&self, rank: u64, start: u64) -> Option<u64> {
        let mut earlier = self.counts.get(&rank)?.range(..start);
        let add = |(end, sum): (u64, u64), (&from, &(to, rows))| {
            (from == end).then(|| (to, sum.saturating_add(rows)))
        };
        earlier
            .try_fold((0, 0), add)
            .filter(|&(end, _)| end == start)
            .map(|(_, rows)| rows)
    }
}

fn key_of(piece: &Piece) -> (u64, u64) {
    (
        piece.rank,
        if let Span::Bytes(bytes) = &piece.span {
            bytes.start
        } else {
            0
        },
    )
}

/// The keys that an inference has seen, with their types.
pub(super) fn keys_of(inference: &Inference) -> Result<Schema> {
    lath_json::ReadOptions::new().schema(inference)
}

impl ReadOptions {
    /// Learns the types in `dataset`: from the footers of Parquet, and from every line of JSON Lines.
    ///
    /// With a [`schema`](ReadOptions::schema), it reads only the footers. With a [`limit`](ReadOptions::limit) and
    /// no filter, it stops at the last row that will be read.
    pub fn survey(&self, dataset: &Dataset) -> Result<Survey> {
        let mut paths = Survey::default();
        for piece in dataset.pieces() {
            self.folders(&piece.file)
                .keys()
                .zip(0..)
                .for_each(|(key, depth)| paths.add_folder(key, (piece.rank, depth)));
        }
        let (pruned, mut survey) = (self.prune(dataset)?, paths.clone());
        survey.merge(self.visit_all(&pruned, self.plain_limit())?)?;
        // A column that is asked for may be only in the files that were left out.
        let is_partial =
            self.plain_limit().is_some() || pruned.pieces().len() < dataset.pieces().len();
        if is_partial && self.lacks_a_column(&survey) {
            return paths.merge(self.visit_all(dataset, None)?).map(|()| paths);
        }
        Ok(survey)
    }

    fn visit_all(&self, dataset: &Dataset, limit: Option<u64>) -> Result<Survey> {
        if limit.is_some() {
            return self.visit(dataset.pieces(), limit, self.threads);
        }
        let (options, crew, runs) = (
            Arc::new(self.clone()),
            Crew::new(self.threads),
            super::ahead::runs(dataset),
        );
        let threads = if runs.len() >= 2 * crew.threads() {
            1
        } else {
            self.threads
        };
        let jobs = runs.into_iter().map(|run| {
            let (options, dataset) = (options.clone(), dataset.clone());
            if options.must_visit(&dataset.pieces()[run.start]) {
                super::ahead::announce(&dataset.pieces()[run.clone()]);
            }
            move || options.visit(&dataset.pieces()[run], None, threads)
        });
        Ahead::new(crew, jobs).try_fold(Survey::default(), |mut all, part| {
            all.merge(part?).map(|()| all)
        })
    }

    /// Fails, as the survey did, if `piece` was found damaged. Its rows were left out of the types, so none is read.
    pub(super) fn check_sound(&self, survey: &Survey, piece: &Piece, threads: usize) -> Result<()> {
        if piece.file.format() == Format::JsonLines && survey.damaged.contains(&key_of(piece)) {
            self.visit_lines(piece, &mut Survey::default(), None, threads)?;
        }
        Ok(())
    }

    fn must_visit(&self, piece: &Piece) -> bool {
        let must_count = self.row_column.is_some() && matches!(piece.span, Span::Bytes(_));
        // Only its footer says what a Parquet file's columns mean.
        let is_parquet = piece.file.format() == Format::Parquet;
        is_parquet || self.schema.is_none() || self.missing == Missing::Fail || must_count
    }

    /// What tells whether a column of `stored` is read with any categories that it has.
    fn is_read(&self, stored: &Schema) -> impl Fn(&lath::Field) -> bool {
        let steps = self.named().filter_map(|path| stored.resolve(path).ok());
        let named: BTreeSet<_> = steps.map(|steps| &stored.fields()[steps[0]].name).collect();
        move |column| match &self.schema {
            Some(given) => given
                .position(&column.name)
                .is_some_and(|at| has_order(&given.fields()[at..=at])),
            None => self.select.is_none() || named.contains(&column.name),
        }
    }

    fn visit(&self, pieces: &[Piece], limit: Option<u64>, threads: usize) -> Result<Survey> {
        let (mut survey, mut last, mut left) = (Survey::default(), None, limit);
        for piece in pieces.iter().filter(|piece| self.must_visit(piece)) {
            let rows = match piece.file.format() {
                Format::Parquet => self.visit_footer(piece, &mut survey, &mut last),
                Format::JsonLines => self.visit_lines(piece, &mut survey, left, threads),
            };
            match rows {
                Ok(rows) => left = left.map(|left| left.saturating_sub(rows)),
                Err(error) if self.skips(&error) => drop(survey.damaged.insert(key_of(piece))),
                Err(error) => return Err(error),
            }
            if left == Some(0) {
                break;
            }
        }
        Ok(survey)
    }

    /// Returns the piece's rows. `last` is the file before and its range, which the next usually shares.
    fn visit_footer(
        &self,
        piece: &Piece,
        survey: &mut Survey,
        last: &mut Option<(Reader, Option<RangeIndex>)>,
    ) -> Result<u64> {
        let reader = piece.file.reader_with(self.parquet())?;
        let footer = reader.metadata();
        // Each file has its own order of categories.
        let is_like = |(other, _): &(Reader, _)| {
            let other = other.metadata();
            (
                other.stored_schema(),
                other.key_values(),
                other.created_by(),
            ) == (
                footer.stored_schema(),
                footer.key_values(),
                footer.created_by(),
            ) && !has_order(other.schema().fields())
        };
        if !last.as_ref().is_some_and(is_like) {
            let schema = match self.stored_types {
                true => reader
                    .scan()
                    .stored_types(true)
                    .rows(0..0)
                    .build()?
                    .schema()
                    .clone(),
                false => reader.schema_with_categories(self.is_read(reader.schema()))?,
            };
            let description = Description::new(&schema, footer.key_values());
            *last = Some((reader.clone(), description.range_index()));
            survey.add_rows(description, piece.rank, piece.file.path().to_owned())?;
        }
        let range = last.as_ref().and_then(|(_, range)| range.as_ref());
        survey.ranges.add(piece.rank, range, reader.num_rows());
        let rows = super::parquet::rows_of(piece, &reader)?;
        Ok(rows.end - rows.start)
    }

    fn visit_lines(
        &self,
        piece: &Piece,
        survey: &mut Survey,
        limit: Option<u64>,
        threads: usize,
    ) -> Result<u64> {
        let options = limit.into_iter().fold(self.json(threads), |options, rows| {
            options.limit(rows.max(1))
        });
        let inference = options.infer(&super::lines::input_of(piece))?;
        let (rows, path) = (inference.rows(), piece.file.path().to_owned());
        if let (Span::Bytes(bytes), None) = (&piece.span, limit) {
            survey
                .counts
                .entry(piece.rank)
                .or_default()
                .insert(bytes.start, (bytes.end, rows));
        }
        if rows > 0 && self.missing == Missing::Fail {
            let keys = keys_of(&inference)?
                .fields()
                .iter()
                .map(|field| field.name.clone())
                .collect();
            survey.keys.insert(piece.rank, (path.clone(), keys));
        }
        if rows > 0 {
            survey.add_lines(Lines {
                inference,
                first: (piece.rank, path),
            })?;
        }
        Ok(rows)
    }
}

/// One line of JSON.
impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&versioned::print(self))
    }
}

impl FromStr for Survey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Survey> {
        versioned::parse(text, "a survey")
    }
}

fn print_inference<S: Serializer>(inference: &Inference, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(inference)
}

fn parse_inference<'de, D: Deserializer<'de>>(text: D) -> Result<Inference, D::Error> {
    String::deserialize(text)?
        .parse()
        .map_err(de::Error::custom)
}
