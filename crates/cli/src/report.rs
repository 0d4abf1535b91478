//! What a reporting command found, shown as text for people or as JSON for programs.

use std::fmt::Display;

use lath::Value;

use crate::failure::Result;
use crate::grid::Grid;
use crate::terminal::{self, escaped};

/// The option that every reporting command takes.
#[derive(clap::Args, Clone, Copy)]
pub struct Style {
    /// Print one JSON object, with exact numbers
    #[arg(long)]
    pub json: bool,
}

/// Named facts and tables, in order. A name is in `snake_case`; the text form shows it with spaces.
#[derive(Clone, Default)]
pub struct Report(Vec<(&'static str, Cell)>);

/// Rows of cells under named columns. As JSON, it is an array of objects.
#[derive(Clone)]
pub struct Table {
    columns: Vec<&'static str>,
    rows: Vec<Vec<Cell>>,
}

/// One value of a report. Most are made with `into`.
#[derive(Clone)]
pub enum Cell {
    /// `-`, or `null`.
    Absent,
    /// `yes` or `no`.
    Bool(bool),
    Text(String),
    /// A whole number.
    Number(i128),
    /// A finite float, as its shortest digits.
    Float(String),
    /// A size, shown as `1.5 MB`.
    Bytes(u64),
    /// A fraction of one, shown as a percentage.
    Share(f64),
    List(Vec<Cell>),
    Object(Report),
    Table(Table),
}

impl Report {
    pub fn new() -> Report {
        Report::default()
    }

    /// Adds a fact or a table.
    pub fn with(mut self, name: &'static str, cell: impl Into<Cell>) -> Report {
        self.0.push((name, cell.into()));
        self
    }

    /// Adds a table that few files have rows for, unless it is empty.
    pub fn with_if_any(self, name: &'static str, table: Table) -> Report {
        if table.rows.is_empty() {
            self
        } else {
            self.with(name, table)
        }
    }

    pub fn print(self, style: Style) -> Result {
        if !style.json {
            return terminal::print(self.text());
        }
        let mut json = Vec::new();
        Cell::Object(self).write_json(&mut json);
        terminal::json_escape().apply(&mut json);
        terminal::print(format_args!("{}\n", String::from_utf8_lossy(&json)))
    }

    /// Each run of facts as aligned lines, and each table, with blank lines between.
    fn text(&self) -> String {
        let is_fact = |(_, cell): &(&str, Cell)| !matches!(cell, Cell::Table(_));
        let block = |entries: &[(&str, Cell)]| match entries {
            [(name, Cell::Table(table))] if table.rows.is_empty() => {
                format!("no {}\n", label(name))
            }
            [(_, Cell::Table(table))] => table.text(),
            facts => aligned(
                vec![false; 2],
                facts
                    .iter()
                    .map(|(name, cell)| vec![label(name), cell.text()]),
                false,
            ),
        };
        self.0
            .chunk_by(|left, right| is_fact(left) && is_fact(right))
            .map(block)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Table {
    pub fn new(columns: impl Into<Vec<&'static str>>) -> Table {
        Table {
            columns: columns.into(),
            rows: Vec::new(),
        }
    }

    /// Adds a row, with one cell for each column.
    pub fn push(&mut self, row: impl Into<Vec<Cell>>) {
        self.rows.push(row.into());
    }

    fn text(&self) -> String {
        let is_number = |cell: &Cell| {
            matches!(
                cell,
                Cell::Number(_) | Cell::Float(_) | Cell::Bytes(_) | Cell::Share(_)
            )
        };
        let numbers = (0..self.columns.len()).map(|column| {
            let mut cells = self.rows.iter().map(|row| &row[column]);
            cells.clone().any(is_number)
                && cells.all(|cell| is_number(cell) || matches!(cell, Cell::Absent))
        });
        let header = self.columns.iter().map(|name| label(name)).collect();
        let rows = self
            .rows
            .iter()
            .map(|row| row.iter().map(Cell::text).collect());
        aligned(numbers.collect(), std::iter::once(header).chain(rows), true)
    }
}

fn label(name: &str) -> String {
    name.replace('_', " ")
}

fn aligned(
    right_aligned: Vec<bool>,
    rows: impl Iterator<Item = Vec<String>>,
    has_header: bool,
) -> String {
    let (rows, mut grid, mut text) = (
        rows.collect::<Vec<_>>(),
        Grid::new(right_aligned),
        String::new(),
    );
    rows.iter().for_each(|row| grid.widen(row));
    for (index, row) in rows.iter().enumerate() {
        grid.write_row(row, &mut text);
        if has_header && index == 0 {
            grid.write_rule(&mut text);
        }
    }
    text
}

impl Cell {
    /// Whatever `value` prints as.
    pub fn of(value: impl Display) -> Cell {
        Cell::Text(value.to_string())
    }

    /// The cell on one line, safe for a terminal.
    pub fn text(&self) -> String {
        let joined = |parts: Vec<String>| {
            if parts.is_empty() {
                "-".to_owned()
            } else {
                parts.join(", ")
            }
        };
        match self {
            Cell::Absent => "-".to_owned(),
            Cell::Bool(value) => if *value { "yes" } else { "no" }.to_owned(),
            Cell::Text(text) | Cell::Float(text) => escaped(text),
            Cell::Number(number) => number.to_string(),
            Cell::Bytes(bytes) => size(*bytes),
            Cell::Share(share) => format!("{:.1}%", 100.0 * share),
            Cell::List(cells) => joined(cells.iter().map(Cell::text).collect()),
            Cell::Object(facts) => joined(
                facts
                    .0
                    .iter()
                    .map(|(name, cell)| format!("{} {}", label(name), cell.text()))
                    .collect(),
            ),
            Cell::Table(table) => format!("{} rows", table.rows.len()),
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        match self {
            Cell::Bool(value) => out.extend(value.to_string().bytes()),
            Cell::Text(text) => lath_json::write_string(text, out),
            Cell::Number(number) => out.extend(number.to_string().bytes()),
            Cell::Float(digits) => out.extend(digits.bytes()),
            Cell::Bytes(bytes) => out.extend(bytes.to_string().bytes()),
            Cell::Share(share) if share.is_finite() => out.extend(share.to_string().bytes()),
            Cell::Absent | Cell::Share(_) => out.extend(b"null"),
            Cell::List(cells) => write_each(b"[]", cells, out, Cell::write_json),
            Cell::Object(facts) => {
                write_object(facts.0.iter().map(|(name, cell)| (name, cell)), out)
            }
            Cell::Table(table) => {
                write_each(b"[]", &table.rows, out, |row, out| {
                    write_object(table.columns.iter().zip(row), out)
                });
            }
        }
    }
}

fn write_object<'a>(
    members: impl Iterator<Item = (&'a &'static str, &'a Cell)>,
    out: &mut Vec<u8>,
) {
    write_each(b"{}", members, out, |(name, cell), out| {
        lath_json::write_string(name, out);
        out.push(b':');
        cell.write_json(out);
    });
}

fn write_each<T>(
    ends: &[u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(ends[0]);
    for (index, item) in items.into_iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out);
    }
    out.push(ends[1]);
}

fn size(bytes: u64) -> String {
    let mut amount = bytes as f64;
    for unit in ["kB", "MB", "GB", "TB", "PB", "EB"]
        .into_iter()
        .filter(|_| bytes >= 1000)
    {
        amount /= 1000.0;
        if amount < 999.95 {
            return format!("{amount:.1} {unit}");
        }
    }
    format!("{bytes} B")
}

macro_rules! cell_from {
    ($($ty:ty => $make:expr,)+) => {$(
        impl From<$ty> for Cell {
            fn from(value: $ty) -> Cell {
                $make(value)
            }
        }
    )+};
}

cell_from! {
    bool => Cell::Bool,
    String => Cell::Text,
    &str => Cell::of,
    i32 => |number| Cell::Number(i128::from(number)),
    i64 => |number| Cell::Number(i128::from(number)),
    u64 => |number| Cell::Number(i128::from(number)),
    usize => |number| Cell::Number(number as i128),
    Report => Cell::Object,
    Table => Cell::Table,
}

/// What JSON has no exact form for becomes the text that it prints as.
impl From<Value<'_>> for Cell {
    fn from(value: Value<'_>) -> Cell {
        match value {
            Value::Null => Cell::Absent,
            Value::Bool(value) => value.into(),
            Value::Int(number) => number.into(),
            Value::UInt(number) => number.into(),
            Value::Float32(number) if number.is_finite() => Cell::Float(value.to_string()),
            Value::Float64(number) if number.is_finite() => Cell::Float(value.to_string()),
            _ => Cell::of(value),
        }
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Cell {
        value.map_or(Cell::Absent, Into::into)
    }
}

impl<T: Into<Cell>> FromIterator<T> for Cell {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Cell {
        Cell::List(values.into_iter().map(Into::into).collect())
    }
}
