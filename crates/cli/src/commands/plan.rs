//! `lath plan`: shows what a read would give, fetch and skip.

use std::ops::Range;
use std::path::PathBuf;

use lath::{Compression, Metadata, PlannedRowGroup};

use super::schema;
use crate::failure::Result;
use crate::report::{Cell, Report, Style, Table};
use crate::rows::Query;
use crate::stores::Stores;
use crate::{input, terminal};

/// Show the types that a read would give, and the rows and bytes that it would fetch and skip
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  lath plan trips.parquet --columns driver,fare --where 'id = 150'

`lath cat` with the same options runs this very plan. Making it reads indexes, bloom filters and dictionaries, but no \
data page.")]
pub struct Plan {
    /// A Parquet file or its URL, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    query: Query,
    #[command(flatten)]
    style: Style,
}

impl Plan {
    pub fn run(self, stores: &Stores) -> Result {
        let file = input::parquet(&self.file, stores)?;
        let (metadata, plan) = (file.metadata(), self.query.scan(&file).plan()?);
        let leaves = schema::leaves(metadata.leaves(), plan.leaves.iter().copied(), |leaf| {
            unreadable(metadata, &plan, leaf)
        });
        let (row_groups, ranges) = (self.row_groups(metadata, &plan), ranges(metadata, &plan));
        let mut report = Report::new();
        if self.style.json {
            report = report.with("fields", schema::fields(plan.schema.fields()));
        } else {
            terminal::print(schema::tree(&plan.schema) + "\n")?;
        }
        let (groups, fetched) = (plan.row_groups.iter(), total(plan.ranges()));
        report
            .with("leaves", leaves)
            .with("row_groups", row_groups)
            .with("ranges", ranges)
            .with(
                "rows_to_read",
                total(groups.clone().flat_map(|group| group.rows.iter().cloned())),
            )
            .with("rows_in_file", metadata.num_rows())
            .with("bytes_to_fetch", Cell::Bytes(fetched))
            .with("bytes_in_file", Cell::Bytes(metadata.file_size()))
            .with(
                "estimated_memory",
                Cell::Bytes(
                    groups
                        .map(|group| group.decoded_bytes)
                        .fold(0, u64::saturating_add),
                ),
            )
            .print(self.style)
    }

    fn row_groups(&self, metadata: &Metadata, plan: &lath::Plan) -> Table {
        let mut table = Table::new([
            "row_group",
            "action",
            "skipped_by",
            "rows",
            "rows_to_read",
            "to_fetch",
            "estimated_memory",
        ]);
        for (index, group) in metadata.row_groups().iter().enumerate() {
            let planned = planned(plan, index);
            let skipped_by = match plan
                .skipped
                .binary_search_by_key(&index, |skipped| skipped.index)
            {
                Ok(at) => Some(
                    plan.skipped[at]
                        .by
                        .map_or("types".to_owned(), |layer| layer.to_string()),
                ),
                Err(_) => {
                    (!self.query.parts.has_row_group(index)).then(|| "--row-groups".to_owned())
                }
            };
            let sum = |of: fn(&PlannedRowGroup) -> &[Range<u64>]| {
                total(planned.into_iter().flat_map(of).cloned())
            };
            table.push([
                index.into(),
                planned
                    .map_or(
                        "skip",
                        |planned| if planned.filtered { "filter" } else { "read" },
                    )
                    .into(),
                skipped_by.into(),
                group.num_rows.into(),
                sum(|planned| &planned.rows).into(),
                Cell::Bytes(sum(|planned| &planned.ranges)),
                Cell::Bytes(planned.map_or(0, |planned| planned.decoded_bytes)),
            ]);
        }
        table
    }
}

fn planned(plan: &lath::Plan, row_group: usize) -> Option<&PlannedRowGroup> {
    plan.row_groups
        .binary_search_by_key(&row_group, |group| group.index)
        .ok()
        .map(|at| &plan.row_groups[at])
}

fn total(ranges: impl Iterator<Item = Range<u64>>) -> u64 {
    ranges
        .map(|range| range.end - range.start)
        .fold(0, u64::saturating_add)
}

/// Why the planned chunks of a leaf cannot be read, if the footer shows that.
fn unreadable(metadata: &Metadata, plan: &lath::Plan, leaf: usize) -> Option<String> {
    let mut codecs = plan
        .row_groups
        .iter()
        .filter_map(|group| Some(metadata.chunk(group.index, leaf).ok()?.compression));
    let codec = codecs.find(|codec| matches!(codec, Compression::Lzo | Compression::Unknown(_)))?;
    Some(format!("its codec, {codec}, cannot be read"))
}

/// Divides the bytes between the leading magic and the footer into those that are fetched and those that are not.
fn ranges(metadata: &Metadata, plan: &lath::Plan) -> Table {
    let mut table = Table::new(["action", "start", "end", "size", "row_group"]);
    let mut push = |action: &str, Range { start, end }: Range<u64>, row_group: Option<usize>| {
        if start < end {
            table.push([
                action.into(),
                Cell::from(start),
                end.into(),
                Cell::Bytes(end - start),
                row_group.into(),
            ]);
        }
    };
    let fetched = plan.row_groups.iter().flat_map(|group| {
        group
            .ranges
            .iter()
            .map(|range| (range.clone(), group.index))
    });
    let (mut fetched, mut at) = (fetched.collect::<Vec<_>>(), 4);
    fetched.sort_by_key(|(range, _)| range.start);
    for (range, row_group) in fetched {
        push("skip", at..range.start, None);
        at = at.max(range.end);
        push("fetch", range, Some(row_group));
    }
    push(
        "skip",
        at..metadata.file_size() - metadata.footer_size() as u64 - 8,
        None,
    );
    table
}
