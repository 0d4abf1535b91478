//! `lath cat`: prints rows.

use std::fmt::{self, Write};

use lath::{Type, Value};
use lath_json::WriteOptions;

use crate::failure::Result;
use crate::grid::Grid;
use crate::input::Inputs;
use crate::rows::{Rows, Selection};
use crate::stores::Stores;
use crate::terminal::{self, Stdout, escaped};

/// The rows that a terminal gets when neither a limit nor a format is given.
const PREVIEW_ROWS: u64 = 40;
/// A table's columns are sized for this many rows, or this much text, at a time.
const PAGE_ROWS: usize = 1000;
const PAGE_BYTES: usize = 4 << 20;

/// Print rows: a table on a terminal, JSON Lines in a pipe
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lath cat trips.parquet --columns driver,fare --limit 5
  lath cat trips.parquet --where \"fare > 50 and city in ('Oslo', 'Lima')\"
  lath cat corpus/ 's3://bucket/more/*.jsonl.gz' --file-column source
  lath cat trips.parquet | jq .fare

On a terminal, the table shows the first 40 rows unless --limit or --format is given, and is cut to the screen's width. \
JSON Lines keeps every value.")]
pub struct Cat {
    #[command(flatten)]
    inputs: Inputs,
    /// How to print the rows
    #[arg(long, short)]
    format: Option<Format>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Jsonl,
}

impl Cat {
    pub fn run(mut self, stores: &Stores) -> Result {
        let is_preview =
            self.format.is_none() && terminal::is_terminal() && self.selection.limit.is_none();
        if is_preview {
            // One row more shows whether there are more.
            self.selection.limit = Some(PREVIEW_ROWS + 1);
        }
        let rows = self.selection.open(&self.inputs, stores)?;
        match self.format.unwrap_or(if terminal::is_terminal() {
            Format::Table
        } else {
            Format::Jsonl
        }) {
            Format::Table => print_table(rows, is_preview),
            Format::Jsonl => print_lines(rows, self.selection.threads),
        }
    }
}

fn print_lines(mut rows: Rows, threads: usize) -> Result {
    let mut out = WriteOptions::new()
        .escape(terminal::json_escape())
        .threads(threads)
        .writer(Stdout)?;
    let outcome = rows.batches.try_for_each(|batch| out.write(&batch?));
    // The rows before any damage are still worth having.
    Ok(outcome.and(out.finish().map(drop))?)
}

fn print_table(mut rows: Rows, is_preview: bool) -> Result {
    let fields = rows.schema.fields();
    let mut pages = Pages {
        header: fields.iter().map(|field| escaped(&field.name)).collect(),
        full: Grid::new(fields.iter().map(|field| is_number(&field.ty)).collect()),
        shown: None,
        screen: terminal::width(),
        rows: Vec::new(),
        bytes: 0,
    };
    let mut count = 0;
    let outcome = rows.batches.try_for_each(|batch| {
        batch?.rows().try_for_each(|row| {
            count += 1;
            if is_preview && count > PREVIEW_ROWS {
                Ok(())
            } else {
                pages.push(row.iter().map(|(_, value)| value))
            }
        })
    });
    outcome.and(pages.flush())?;
    let hidden = fields.len() - pages.shown.as_ref().map_or(0, Grid::columns);
    if hidden > 0 {
        terminal::say(format_args!(
            "({hidden} of {} columns do not fit; choose some with --columns)",
            fields.len()
        ));
    }
    if is_preview && count > PREVIEW_ROWS {
        terminal::say(format_args!(
            "(the first {PREVIEW_ROWS} rows; for more, use --limit N or --format table)"
        ));
    }
    Ok(())
}

fn is_number(ty: &Type) -> bool {
    ["int", "uint", "float", "decimal"].contains(&ty.name().trim_end_matches(char::is_numeric))
        && *ty != Type::Int96
}

/// A table that is printed a page at a time. The header is repeated when the columns have to change.
struct Pages {
    header: Vec<String>,
    /// Wide enough for every row so far.
    full: Grid,
    shown: Option<Grid>,
    screen: Option<usize>,
    rows: Vec<Vec<String>>,
    bytes: usize,
}

impl Pages {
    fn push<'a>(&mut self, values: impl Iterator<Item = Value<'a>>) -> Result {
        let cell = |value: Value<'_>| {
            let mut start = Start {
                text: String::new(),
                room: self.screen.unwrap_or(usize::MAX),
            };
            // This fails just when the screen could show no more of the value.
            let _ = write!(start, "{value}");
            escaped(&start.text)
        };
        let row: Vec<String> = values.map(cell).collect();
        self.bytes += row
            .iter()
            .map(|cell| size_of::<String>() + cell.len())
            .sum::<usize>();
        self.rows.push(row);
        if self.rows.len() >= PAGE_ROWS || self.bytes >= PAGE_BYTES {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> Result {
        self.rows
            .iter()
            .chain([&self.header])
            .for_each(|row| self.full.widen(row));
        let (mut grid, mut text) = (self.full.clone(), String::new());
        self.screen.into_iter().for_each(|screen| grid.fit(screen));
        if self.shown.as_ref() != Some(&grid) {
            text.extend(self.shown.is_some().then_some('\n'));
            grid.write_row(&self.header, &mut text);
            grid.write_rule(&mut text);
        }
        self.rows
            .drain(..)
            .for_each(|row| grid.write_row(&row, &mut text));
        (self.shown, self.bytes) = (Some(grid), 0);
        terminal::print(text)
    }
}

/// Keeps the first `room` characters that are written to it, and marks a cut.
struct Start {
    text: String,
    room: usize,
}

impl Write for Start {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        for c in more.chars() {
            self.text.push(if self.room == 0 { '…' } else { c });
            self.room = self.room.checked_sub(1).ok_or(fmt::Error)?;
        }
        Ok(())
    }
}
