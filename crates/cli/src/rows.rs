//! The options that choose rows and columns, and the stream of batches that they give for any inputs.

use std::sync::atomic::{AtomicU64, Ordering};

use lath::{Batch, Description, Expr, RangeIndex, Reader, ScanBuilder, Schema, Type};
use lath_dataset::Survey;
use lath_json::{Input, KeptAsText, ReadOptions};

use crate::failure::{Failure, Result};
use crate::input::{self, Found, Inputs, Opened};
use crate::many::Merging;
use crate::stores::Stores;
use crate::terminal;

/// The columns and row groups to look at.
#[derive(clap::Args, Clone, Default)]
pub struct Parts {
    /// Only these columns, in this order. a.b is a field of a struct. Put a name that holds a comma in
    /// double quotes
    #[arg(long, short, value_name = "A,B")]
    columns: Vec<String>,
    /// Only these row groups of a Parquet file, counting from 0
    #[arg(long, value_name = "0,2", value_delimiter = ',')]
    row_groups: Vec<usize>,
}

impl Parts {
    /// The paths that were given, if any were.
    pub fn paths(&self) -> Option<Vec<&str>> {
        (!self.columns.is_empty()).then(|| split_list(&self.columns).collect())
    }

    /// Whether the row group at `index` is among them.
    pub fn has_row_group(&self, index: usize) -> bool {
        self.row_groups.is_empty() || self.row_groups.contains(&index)
    }

    /// A scan of those parts of `file`.
    pub fn scan(&self, file: &Reader) -> ScanBuilder {
        let scan = self
            .paths()
            .into_iter()
            .fold(file.scan(), ScanBuilder::select);
        if self.row_groups.is_empty() {
            scan
        } else {
            scan.row_groups(self.row_groups.iter().copied())
        }
    }
}

/// The parts to read, and the rows of them to keep.
#[derive(clap::Args, Clone, Default)]
pub struct Query {
    #[command(flatten)]
    pub parts: Parts,
    /// Only the rows for which this is true, in SQL: "fare > 50 and city in ('Oslo', 'Lima') and tip is not null"
    #[arg(
        long = "where",
        short = 'w',
        value_name = "EXPR",
        allow_hyphen_values = true
    )]
    pub filter: Option<Expr>,
}

impl Query {
    pub fn scan(&self, file: &Reader) -> ScanBuilder {
        self.filter
            .iter()
            .cloned()
            .fold(self.parts.scan(file), ScanBuilder::filter)
    }
}

/// The items of an option that takes a list and may be repeated. A comma inside double quotes does not separate.
pub fn split_list(lists: &[String]) -> impl Iterator<Item = &str> {
    lists.iter().flat_map(|list| {
        let mut quoted = false;
        list.split(move |c| {
            quoted ^= c == '"';
            c == ',' && !quoted
        })
    })
}

/// What to read of an input.
#[derive(clap::Args, Clone, Default)]
pub struct Selection {
    #[command(flatten)]
    pub query: Query,
    /// Stop after this many rows
    #[arg(long, short = 'n', value_name = "N")]
    pub limit: Option<u64>,
    /// Read Parquet's text columns as binary, for a file whose text is not UTF-8
    #[arg(long)]
    pub text_as_binary: bool,
    /// Ignore what a Parquet file says that its columns mean, such as zones, durations and categories
    #[arg(long)]
    stored_types: bool,
    /// Leave out pandas' index if it is a range, where a write is refused because it could not keep that
    #[arg(long)]
    drop_range_index: bool,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub threads: usize,
    /// Give a column this type, spelled as `lath schema` prints it: day=date, 'price=decimal(9, 2)'. A value that would
    /// change is an error. May be repeated
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = key_and_type)]
    types: Vec<(String, Type)>,
    #[command(flatten)]
    pub lines: LineOptions,
    #[command(flatten)]
    pub merging: Merging,
}

/// How to read JSON Lines.
#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Reading JSON Lines")]
pub struct LineOptions {
    /// Fail on a field that mixes types, instead of keeping it as JSON text
    #[arg(long)]
    strict: bool,
    /// Report each bad line and leave it out, instead of failing
    #[arg(long)]
    skip_bad_lines: bool,
}

impl LineOptions {
    /// What reports each bad line, if those are to be skipped.
    fn reporter(&self) -> Option<impl Fn(lath::Error) + use<>> {
        let skipped = AtomicU64::new(0);
        self.skip_bad_lines.then_some(move |error| {
            let count = skipped.fetch_add(1, Ordering::Relaxed) + 1;
            terminal::say(format_args!("lath: skipped ({count}): {error}"));
        })
    }
}

fn key_and_type(text: &str) -> Result<(String, Type), String> {
    let (key, ty) = text
        .rsplit_once('=')
        .ok_or("write it as COLUMN=TYPE, such as day=date")?;
    Ok((
        key.to_owned(),
        ty.parse().map_err(|error: lath::Error| error.to_string())?,
    ))
}

/// The rows of an input.
pub struct Rows {
    pub schema: Schema,
    /// How many there will be, if that is known.
    pub expected: Option<u64>,
    /// Where they come from, if that is Parquet.
    pub source: Source,
    pub batches: Box<dyn Iterator<Item = lath::Result<Batch>>>,
}

/// What a rewrite keeps of its input.
#[derive(Clone, Default)]
pub struct Source {
    pub description: Description,
    /// The first Parquet file.
    pub file: Option<Reader>,
    /// Whether there is no other file.
    pub is_lone: bool,
}

impl Source {
    /// With no description yet, since that takes a survey.
    pub fn of(found: &Found) -> Source {
        let mut files = found.dataset.pieces().iter().map(|piece| &piece.file);
        let first = files.find(|file| file.format() == lath_dataset::Format::Parquet);
        Source {
            description: Description::default(),
            file: first.and_then(|file| file.reader().ok()),
            is_lone: found.lone().is_some(),
        }
    }
}

impl Selection {
    pub fn open(&self, inputs: &Inputs, stores: &Stores) -> Result<Rows> {
        self.rows(self.choose(inputs, stores)?, inputs, stores)
    }

    /// Opens the inputs: as a dataset if they are many, or if an option needs that.
    pub fn choose(&self, inputs: &Inputs, stores: &Stores) -> Result<Opened> {
        let many = || inputs.find(stores).map(Opened::Many);
        if self.merging != Merging::default() {
            return many();
        }
        let is_stream = inputs.only().is_some_and(input::is_stream);
        match inputs.open(stores)? {
            Opened::Parquet(_) if !self.types.is_empty() && is_stream => Err(Failure::usage(
                "--type cannot cast Parquet in a pipe; save it to a file first",
            )),
            Opened::Parquet(_) if !self.types.is_empty() => many(),
            Opened::Lines(_) if self.names_a_field() && !is_stream => many(),
            opened => Ok(opened),
        }
    }

    /// Whether a path may lead inside a column. JSON Lines alone is selected only by its keys.
    fn names_a_field(&self) -> bool {
        self.query
            .parts
            .columns
            .iter()
            .chain(self.types.iter().map(|(path, _)| path))
            .any(|path| path.contains('.'))
    }

    pub fn rows(&self, opened: Opened, inputs: &Inputs, stores: &Stores) -> Result<Rows> {
        match opened {
            Opened::Parquet(file) => self.scan(file),
            Opened::Lines(input) => self.parse(&input, &inputs.label()),
            Opened::Many(found) => {
                let options = self.dataset_options(&found, None, stores)?;
                let survey = options.survey(&found.dataset)?;
                let description = self.settle(&options, &survey)?;
                let batches = options.batches(&found.dataset, &survey)?;
                Ok(Rows {
                    schema: batches.schema().clone(),
                    expected: None,
                    source: Source {
                        description,
                        ..Source::of(&found)
                    },
                    batches: Box::new(batches.map(|sourced| Ok(sourced?.batch))),
                })
            }
        }
    }

    /// How to read `found`. Batches of samples are by default no larger than `most_bytes`.
    pub fn dataset_options(
        &self,
        found: &Found,
        most_bytes: Option<u64>,
        stores: &Stores,
    ) -> Result<lath_dataset::ReadOptions> {
        use lath_dataset::ReadOptions;
        if !self.query.parts.row_groups.is_empty() || self.text_as_binary {
            let why = "are for one Parquet file, with no --type, no option for many files, and no folder as the output";
            return Err(Failure::usage(format!(
                "--row-groups and --text-as-binary {why}"
            )));
        }
        if self.merging.has_schema() && !self.types.is_empty() {
            terminal::note("--type is ignored, because --schema is given");
        }
        // A lone file gives the columns that it holds, wherever it lies.
        let mut options = ReadOptions::new()
            .threads(self.threads)
            .strict(self.lines.strict)
            .stored_types(self.stored_types)
            .hive(found.lone().is_none());
        options = self
            .query
            .parts
            .paths()
            .into_iter()
            .fold(options, ReadOptions::select);
        options = self
            .query
            .filter
            .iter()
            .cloned()
            .fold(options, ReadOptions::filter);
        options = self.limit.into_iter().fold(options, ReadOptions::limit);
        options = self
            .lines
            .reporter()
            .into_iter()
            .fold(options, ReadOptions::skip_bad_lines);
        options = self.types.iter().fold(options, |options, (path, ty)| {
            options.override_type(path, ty.clone())
        });
        self.merging.apply(options, most_bytes, stores)
    }

    /// The description of a dataset. The user is told of the fields that stay JSON text.
    pub fn settle(
        &self,
        options: &lath_dataset::ReadOptions,
        survey: &Survey,
    ) -> Result<Description> {
        let description = options.description_of(survey)?;
        survey.kept_as_text().iter().for_each(terminal::note);
        Ok(if self.drop_range_index {
            description.with_range_index(None)
        } else {
            description
        })
    }

    fn scan(&self, file: Reader) -> Result<Rows> {
        if self.lines != LineOptions::default() {
            return Err(Failure::usage(
                "--strict and --skip-bad-lines are for JSON Lines input, not Parquet",
            ));
        }
        let mut scan = self
            .query
            .scan(&file)
            .threads(self.threads)
            .text_as_binary(self.text_as_binary)
            .stored_types(self.stored_types);
        let groups = file.metadata().row_groups().iter().enumerate();
        let rows: u64 = groups
            .filter(|(index, _)| self.query.parts.has_row_group(*index))
            .map(|(_, group)| group.num_rows)
            .sum();
        if let (Some(limit @ ..4096), None) = (self.limit, &self.query.filter) {
            scan = scan.batch_rows(limit.max(1) as usize);
        }
        // The plan then leaves out the pages that would be fetched for nothing.
        if let (Some(limit), None, []) = (
            self.limit,
            &self.query.filter,
            &*self.query.parts.row_groups,
        ) {
            scan = scan.rows(..limit);
        }
        let (scan, limit) = (scan.build()?, self.limit.unwrap_or(u64::MAX));
        let schema = scan.schema().clone();
        let description = file.description_of(&schema);
        let range = self.range_index(&file, &description);
        let description = description.with_range_index(range.as_ref());
        Ok(Rows {
            schema,
            expected: self.query.filter.is_none().then_some(rows.min(limit)),
            source: Source {
                description,
                file: Some(file),
                is_lone: true,
            },
            batches: Box::new(first(limit, scan)),
        })
    }

    /// pandas' index for the rows that are read. If no range has their labels, it stays that of the file.
    fn range_index(&self, file: &Reader, description: &Description) -> Option<RangeIndex> {
        let whole = description
            .range_index()
            .filter(|_| !self.drop_range_index)?;
        let (chosen, groups) = (&self.query.parts.row_groups, file.metadata().row_groups());
        let is_one_run = chosen.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        if self.query.filter.is_some() || !is_one_run || whole.rows() != file.num_rows() {
            return Some(whole);
        }
        let group = |index: Option<&usize>| groups.get(*index?);
        let start = group(chosen.first()).map_or(0, |first| first.first_row);
        let end =
            group(chosen.last()).map_or(file.num_rows(), |last| last.first_row + last.num_rows);
        whole.slice(start..end.min(start.saturating_add(self.limit.unwrap_or(u64::MAX))))
    }

    fn parse(&self, input: &Input, label: &str) -> Result<Rows> {
        let (all, blame) = (self.read_options()?, |error: lath::Error| {
            error.in_file(label)
        });
        let chosen = self.narrow(all.clone());
        // A filter may test any key, and the limit counts the rows that pass it.
        let options = if self.query.filter.is_some() {
            &all
        } else {
            &chosen
        };
        let inference = options.infer(input)?;
        let (read, schema) = (
            options.schema(&inference).map_err(blame)?,
            chosen.schema(&inference).map_err(blame)?,
        );
        inference
            .kept_as_text()
            .iter()
            .filter(|_| !self.lines.strict)
            .for_each(terminal::note);
        let batches = options.batches(input, &read)?;
        let Some(filter) = self.query.filter.clone() else {
            return Ok(Rows {
                schema,
                expected: Some(inference.rows()),
                source: Source::default(),
                batches: Box::new(batches),
            });
        };
        filter.check(&read).map_err(blame)?;
        let kept = schema.clone();
        let passing = batches.map(move |batch| passing(&batch?, &filter, &kept));
        Ok(Rows {
            schema,
            expected: None,
            source: Source::default(),
            batches: Box::new(first(self.limit.unwrap_or(u64::MAX), passing)),
        })
    }

    /// The rows of JSON Lines in one pass, which may fail where [`rows`](Selection::rows) would not.
    pub fn presume(&self, input: &Input) -> Option<(Rows, Vec<KeptAsText>)> {
        let options = self
            .read_options()
            .ok()
            .filter(|_| self.query.filter.is_none())?;
        let (batches, notes) = self.narrow(options).presume(input)?;
        Some((
            Rows {
                schema: batches.schema().clone(),
                expected: None,
                source: Source::default(),
                batches: Box::new(batches),
            },
            notes,
        ))
    }

    /// Adds the choice of columns and the limit.
    fn narrow(&self, mut options: ReadOptions) -> ReadOptions {
        if let Some(paths) = self.query.parts.paths() {
            let unquote = |path: &str| {
                Some(
                    path.strip_prefix('"')?
                        .strip_suffix('"')?
                        .replace("\"\"", "\""),
                )
            };
            options = options.select(
                paths
                    .into_iter()
                    .map(|path| unquote(path).unwrap_or_else(|| path.to_owned())),
            );
        }
        self.limit.into_iter().fold(options, ReadOptions::limit)
    }

    fn read_options(&self) -> Result<ReadOptions> {
        if !self.query.parts.row_groups.is_empty() || self.text_as_binary {
            return Err(Failure::usage(
                "--row-groups and --text-as-binary are for Parquet input, not JSON Lines",
            ));
        }
        let mut options = ReadOptions::new()
            .threads(self.threads)
            .strict(self.lines.strict);
        options = self
            .lines
            .reporter()
            .into_iter()
            .fold(options, ReadOptions::skip_bad_lines);
        Ok(self.types.iter().fold(options, |options, (key, ty)| {
            options.override_type(key, ty.clone())
        }))
    }
}

/// The schema that `inputs` are read with by default.
pub fn schema_of(inputs: &Inputs, stores: &Stores) -> Result<Schema> {
    Ok(match inputs.open(stores)? {
        Opened::Parquet(file) => file.schema().clone(),
        opened => Selection::default().rows(opened, inputs, stores)?.schema,
    })
}

/// The rows of `batch` that pass `filter`, with only the columns of `schema`.
fn passing(batch: &Batch, filter: &Expr, schema: &Schema) -> lath::Result<Batch> {
    let mask = filter.evaluate(batch)?;
    let positions = schema
        .fields()
        .iter()
        .filter_map(|field| batch.schema().position(&field.name));
    let columns = positions
        .map(|position| batch.columns()[position].filter(&mask))
        .collect();
    Batch::from_columns(schema.clone(), mask.count_ones(), columns)
}

/// The first `limit` rows of `batches`. No batch is asked for once they are out.
pub fn first(
    mut limit: u64,
    mut batches: impl Iterator<Item = lath::Result<Batch>>,
) -> impl Iterator<Item = lath::Result<Batch>> {
    std::iter::from_fn(move || {
        let next = if limit > 0 {
            batches.next()?
        } else {
            return None;
        };
        Some(next.map(|batch| {
            let rows = limit.min(batch.num_rows() as u64);
            limit -= rows;
            batch.slice(0..rows as usize)
        }))
    })
}
