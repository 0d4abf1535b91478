//! `lath partitions`: shows how a dataset would be divided.

use lath_dataset::{Partition, Span};

use crate::failure::Result;
use crate::input::Inputs;
use crate::many::Dividing;
use crate::report::{Cell, Report, Style, Table};
use crate::stores::Stores;

/// Show the files that inputs lead to, and how they would be divided into partitions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lath partitions corpus/ --blocksize 128MB
  lath partitions 's3://bucket/raw/*.jsonl.gz' --files-per-partition 10 --json

`lath convert` with the same options writes a part for each partition. A range's end is exclusive.")]
pub struct Partitions {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    dividing: Dividing,
    /// Cut no file, as interleaved samples require
    #[arg(long)]
    interleaved: bool,
    /// Show only the first N partitions
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    style: Style,
}

impl Partitions {
    pub fn run(self, stores: &Stores) -> Result {
        let dataset = self.inputs.find(stores)?.dataset;
        let all = dataset.partitions(self.dividing.division(self.interleaved))?;
        let shown = &all[..all.len().min(self.limit.unwrap_or(usize::MAX))];
        let mut report = Report::new().with("pieces", pieces(shown));
        if self.style.json {
            report = report.with("partitions", shown.iter().map(Cell::of).collect::<Cell>());
        }
        let report = report
            .with("total_partitions", all.len())
            .with("total_files", dataset.pieces().len());
        report
            .with("total_size", Cell::Bytes(dataset.size()))
            .print(self.style)
    }
}

fn pieces(partitions: &[Partition]) -> Table {
    let mut table = Table::new(["partition", "file", "part", "start", "end", "size"]);
    for (partition, piece) in partitions
        .iter()
        .flat_map(|it| it.pieces().iter().map(move |piece| (it, piece)))
    {
        let (part, start, end): (_, Cell, Cell) = match &piece.span {
            Span::Whole => ("whole", Cell::Absent, Cell::Absent),
            Span::RowGroups(range) => ("row groups", range.start.into(), range.end.into()),
            Span::Bytes(range) => ("bytes", range.start.into(), range.end.into()),
        };
        table.push([
            partition.index().into(),
            piece.file.path().into(),
            part.into(),
            start,
            end,
            Cell::Bytes(piece.size),
        ]);
    }
    table
}
