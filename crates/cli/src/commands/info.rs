//! `lath info`: sums up a file from its footer.

use std::cmp::Reverse;
use std::path::PathBuf;

use lath::{Compression, Metadata};

use crate::failure::Result;
use crate::report::{Cell, Report, Style, Table};
use crate::stores::Stores;
use crate::{input, terminal};

/// The most columns that the text form lists, to stay within one screen.
const LISTED: usize = 30;

/// Sum up a Parquet file, with each column's share of the bytes
#[derive(clap::Args)]
#[command(
    after_help = "Only the footer is read. Of more than 30 columns, the largest 30 are listed."
)]
pub struct Info {
    /// A Parquet file or its URL, or - for standard input
    file: PathBuf,
    /// List every column, as --json does
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    style: Style,
}

/// The chunks of one leaf, added up.
#[derive(Default)]
struct Totals {
    leaf: usize,
    stored: u64,
    uncompressed: u64,
    codecs: Vec<Compression>,
}

impl Info {
    pub fn run(self, stores: &Stores) -> Result {
        let (file, label) = (
            input::parquet(&self.file, stores)?,
            input::label(&self.file),
        );
        let metadata = file.metadata();
        let totals = (0..metadata.leaves().len()).map(|leaf| Totals::of(metadata, leaf));
        let mut totals = totals
            .collect::<lath::Result<Vec<_>>>()
            .map_err(|error| error.in_file(&label))?;
        let stored: f64 = totals.iter().map(|totals| totals.stored as f64).sum();
        let unlisted = if self.all || self.style.json {
            0
        } else {
            totals.len().saturating_sub(LISTED)
        };
        if unlisted > 0 {
            totals.sort_by_key(|totals| Reverse(totals.stored));
            totals.truncate(LISTED);
        }
        let mut columns = Table::new([
            "column",
            "type",
            "codecs",
            "uncompressed",
            "stored",
            "share",
        ]);
        for totals in totals {
            let leaf = &metadata.leaves()[totals.leaf];
            columns.push([
                leaf.name().into(),
                Cell::of(&leaf.ty),
                totals.codecs.iter().map(Cell::of).collect(),
                Cell::Bytes(totals.uncompressed),
                Cell::Bytes(totals.stored),
                Cell::Share(totals.stored as f64 / stored.max(1.0)),
            ]);
        }
        let keys = metadata
            .key_values()
            .iter()
            .map(|entry| Cell::of(String::from_utf8_lossy(&entry.key)));
        Report::new()
            .with("file", label)
            .with("size", Cell::Bytes(metadata.file_size()))
            .with("rows", metadata.num_rows())
            .with("row_groups", metadata.row_groups().len())
            .with("footer_size", Cell::Bytes(metadata.footer_size() as u64))
            .with("created_by", metadata.created_by())
            .with("metadata_keys", keys.collect::<Cell>())
            .with("columns", columns)
            .print(self.style)?;
        if unlisted > 0 {
            terminal::print(format_args!(
                "and {unlisted} smaller columns; --all lists them\n"
            ))
        } else {
            Ok(())
        }
    }
}

impl Totals {
    fn of(metadata: &Metadata, leaf: usize) -> lath::Result<Totals> {
        let mut totals = Totals {
            leaf,
            ..Totals::default()
        };
        for row_group in 0..metadata.row_groups().len() {
            let chunk = metadata.chunk(row_group, leaf)?;
            totals.stored = totals.stored.saturating_add(chunk.compressed_size);
            totals.uncompressed = totals.uncompressed.saturating_add(chunk.uncompressed_size);
            if !totals.codecs.contains(&chunk.compression) {
                totals.codecs.push(chunk.compression);
            }
        }
        Ok(totals)
    }
}
