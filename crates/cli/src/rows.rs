//! The options that choose rows and columns, and the stream of batches that they give for an input of either format.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use lath::{Batch, Reader, Schema, Type};
use lath_json::{Input, KeptAsText, ReadOptions};

use crate::failure::{Failure, Result};
use crate::input::{self, Format, Opened};
use crate::terminal;

/// The columns to read.
#[derive(clap::Args, Clone, Default)]
pub struct Columns {
    /// Read only these columns, in this order. In Parquet, a.b is a field of a struct. Put a name that holds a comma in
    /// double quotes
    #[arg(long, short, value_name = "A,B")]
    columns: Vec<String>,
}

impl Columns {
    /// The paths that were given, if any were.
    pub fn paths(&self) -> Option<Vec<&str>> {
        (!self.columns.is_empty()).then(|| split_list(&self.columns).collect())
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
#[derive(clap::Args, Clone)]
pub struct Selection {
    #[command(flatten)]
    pub columns: Columns,
    /// Read only these row groups of a Parquet file, counting from 0
    #[arg(long, value_name = "0,2", value_delimiter = ',')]
    pub row_groups: Vec<usize>,
    /// Stop after this many rows
    #[arg(long, short = 'n', value_name = "N")]
    pub limit: Option<u64>,
    /// The input's format [default: by its suffix]
    #[arg(long, value_name = "FORMAT")]
    pub from: Option<Format>,
    /// Read Parquet's text columns as binary, for a file whose text is not UTF-8
    #[arg(long)]
    pub text_as_binary: bool,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub threads: usize,
    #[command(flatten)]
    pub lines: LineOptions,
}

/// How to read JSON Lines.
#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Reading JSON Lines")]
pub struct LineOptions {
    /// Give a key this type, spelled as `lath schema` prints it: day=date, 'price=decimal(9, 2)'. May be repeated
    #[arg(long = "type", value_name = "KEY=TYPE", value_parser = key_and_type)]
    types: Vec<(String, Type)>,
    /// Fail on a field that mixes types, instead of keeping it as JSON text
    #[arg(long)]
    strict: bool,
    /// Report each bad line and leave it out, instead of failing
    #[arg(long)]
    skip_bad_lines: bool,
}

fn key_and_type(text: &str) -> Result<(String, Type), String> {
    let (key, ty) = text.rsplit_once('=').ok_or("write it as KEY=TYPE, such as day=date")?;
    Ok((key.to_owned(), ty.parse().map_err(|error: lath::Error| error.to_string())?))
}

/// The rows of an input.
pub struct Rows {
    pub schema: Schema,
    /// How many there will be, if that is known.
    pub expected: Option<u64>,
    /// The Parquet file that they come from.
    pub file: Option<Reader>,
    pub batches: Box<dyn Iterator<Item = lath::Result<Batch>>>,
}

impl Selection {
    pub fn open(&self, name: &Path) -> Result<Rows> {
        self.rows(input::open_any(name, self.from)?, name)
    }

    pub fn rows(&self, opened: Opened, name: &Path) -> Result<Rows> {
        match opened {
            Opened::Parquet(file) => self.scan(file),
            Opened::Lines(input) => self.parse(&input, &input::label(name)),
        }
    }

    fn scan(&self, file: Reader) -> Result<Rows> {
        if self.lines != LineOptions::default() {
            return Err(Failure::usage("--type, --strict and --skip-bad-lines are for JSON Lines input, not Parquet"));
        }
        let (mut scan, mut expected) =
            (file.scan().threads(self.threads).text_as_binary(self.text_as_binary), file.num_rows());
        if let Some(paths) = self.columns.paths() {
            scan = scan.select(paths);
        }
        if !self.row_groups.is_empty() {
            let groups = self.row_groups.iter().filter_map(|&index| file.metadata().row_groups().get(index));
            expected = groups.fold(0, |rows, group| group.num_rows.saturating_add(rows));
            scan = scan.row_groups(self.row_groups.iter().copied());
        }
        if let Some(limit @ ..4096) = self.limit {
            scan = scan.batch_rows(limit.max(1) as usize);
        }
        let (scan, limit) = (scan.build()?, self.limit.unwrap_or(u64::MAX));
        let schema = scan.schema().clone();
        Ok(Rows {
            schema,
            expected: Some(expected.min(limit)),
            file: Some(file),
            batches: Box::new(first(limit, scan)),
        })
    }

    fn parse(&self, input: &Input, label: &str) -> Result<Rows> {
        let options = self.read_options()?;
        let inference = options.infer(input)?;
        let schema = options.schema(&inference).map_err(|error| error.in_file(label))?;
        inference.kept_as_text().iter().filter(|_| !self.lines.strict).for_each(terminal::note);
        let batches = Box::new(options.batches(input, &schema)?);
        Ok(Rows { schema, expected: Some(inference.rows()), file: None, batches })
    }

    /// The rows of JSON Lines in one pass, which may fail where [`rows`](Selection::rows) would not.
    pub fn presume(&self, input: &Input) -> Option<(Rows, Vec<KeptAsText>)> {
        let (batches, notes) = self.read_options().ok()?.presume(input)?;
        Some((Rows { schema: batches.schema().clone(), expected: None, file: None, batches: Box::new(batches) }, notes))
    }

    fn read_options(&self) -> Result<ReadOptions> {
        if !self.row_groups.is_empty() || self.text_as_binary {
            return Err(Failure::usage("--row-groups and --text-as-binary are for Parquet input, not JSON Lines"));
        }
        let mut options = ReadOptions::new().threads(self.threads).strict(self.lines.strict);
        if let Some(paths) = self.columns.paths() {
            let unquote = |path: &str| Some(path.strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\""));
            options = options.select(paths.into_iter().map(|path| unquote(path).unwrap_or_else(|| path.to_owned())));
        }
        if let Some(limit) = self.limit {
            options = options.limit(limit);
        }
        if self.lines.skip_bad_lines {
            let skipped = Skipped::default();
            options = options.skip_bad_lines(move |error| skipped.report(&error));
        }
        Ok(self.lines.types.iter().fold(options, |options, (key, ty)| options.override_type(key, ty.clone())))
    }
}

/// The first `limit` rows of `batches`. No batch is asked for once they are out.
pub fn first(
    mut limit: u64,
    mut batches: impl Iterator<Item = lath::Result<Batch>>,
) -> impl Iterator<Item = lath::Result<Batch>> {
    std::iter::from_fn(move || {
        let next = if limit > 0 { batches.next()? } else { return None };
        Some(next.map(|batch| {
            let rows = limit.min(batch.num_rows() as u64);
            limit -= rows;
            batch.slice(0..rows as usize)
        }))
    })
}

/// Reports each skipped line.
#[derive(Default)]
struct Skipped(AtomicU64);

impl Skipped {
    fn report(&self, error: &lath::Error) {
        let count = self.0.fetch_add(1, Ordering::Relaxed) + 1;
        terminal::say(format_args!("lath: skipped ({count}): {error}"));
    }
}
