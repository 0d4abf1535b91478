//! `lath bloom`: asks a column's bloom filters about some values.

use std::path::PathBuf;

use lath::{Literal, Presence};

use crate::failure::{Failure, Result};
use crate::input;
use crate::report::{Cell, Report, Style, Table};
use crate::stores::Stores;

/// Ask the bloom filter of each row group whether a column may hold some values
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lath bloom trips.parquet driver Ada 'Grace H.'
  lath bloom trips.parquet started '2024-02-29 13:05:00'

Each answer is `absent`, which is certain, `maybe`, or `no filter`. A value that the column's type cannot hold is an \
error.")]
pub struct Bloom {
    /// A Parquet file or its URL, or - for standard input
    file: PathBuf,
    /// A primitive column, or a.b for a field of a struct
    column: String,
    /// Read as the column's type, with no quotes: Ada, -7, 12.30, 2024-02-29
    #[arg(required = true, value_name = "VALUE", allow_negative_numbers = true)]
    values: Vec<String>,
    /// The values are bytes in hexadecimal, such as 00ff or 0x00ff
    #[arg(long)]
    hex: bool,
    #[command(flatten)]
    style: Style,
}

impl Bloom {
    pub fn run(self, stores: &Stores) -> Result {
        let literal = |text: &String| {
            if self.hex {
                bytes(text)
            } else {
                Ok(text.into())
            }
        };
        let literals = self
            .values
            .iter()
            .map(literal)
            .collect::<Result<Vec<_>>>()?;
        let file = input::parquet(&self.file, stores)?;
        let answers = file.probe_all(&self.column, &literals)?;
        let mut table = Table::new(["value", "row_group", "answer"]);
        for (value, answers) in self.values.iter().zip(answers) {
            let row = |(row_group, answer): (usize, Presence)| {
                [Cell::of(value), row_group.into(), Cell::of(answer)]
            };
            answers
                .into_iter()
                .enumerate()
                .for_each(|answer| table.push(row(answer)));
        }
        Report::new().with("answers", table).print(self.style)
    }
}

fn bytes(hexadecimal: &str) -> Result<Literal> {
    let digits = hexadecimal.strip_prefix("0x").unwrap_or(hexadecimal);
    let refusal = |_| {
        Failure::usage(format!(
            "{hexadecimal:?} is not pairs of hexadecimal digits"
        ))
    };
    format!("x'{digits}'").parse().map_err(refusal)
}
