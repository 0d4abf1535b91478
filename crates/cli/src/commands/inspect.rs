//! `lath inspect`: shows the footer and the indexes as tables.

use std::path::PathBuf;

use lath::{Bound, BoundaryOrder, ErrorKind, KeyValue, Reader, SortingColumn, Statistics, Value};

use crate::failure::{Failure, Result};
use crate::input;
use crate::report::{Cell, Report, Style, Table};
use crate::rows::Parts;
use crate::stores::Stores;

/// Show a Parquet file's footer and indexes as tables, without decoding any data
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lath inspect row-groups trips.parquet
  lath inspect stats trips.parquet --columns fare,city
  lath inspect pages trips.parquet --row-groups 0 --json

What a file does not say is shown as -, or null in JSON. That is not the same as 0.")]
pub struct Inspect {
    /// What to show
    view: View,
    /// A Parquet file or its URL, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    parts: Parts,
    #[command(flatten)]
    style: Style,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum View {
    /// The rows, size and sort order of each row group
    RowGroups,
    /// The codec, encodings, size and indexes of each column chunk
    Chunks,
    /// The counts and bounds of each column chunk, and the extent of geospatial ones
    Stats,
    /// The place, counts and bounds of each data page, from the page index
    Pages,
    /// The key-value metadata of the file and of its chunks
    Metadata,
}

impl Inspect {
    pub fn run(self, stores: &Stores) -> Result {
        let file = input::parquet(&self.file, stores)?;
        // With no rows to read, planning only checks the choice, so damaged chunks can still be looked at.
        let leaves = self.parts.scan(&file).rows(0..0).plan()?.leaves;
        let row_groups = (0..file.metadata().row_groups().len())
            .filter(|&index| self.parts.has_row_group(index));
        let chosen = Chosen {
            row_groups: row_groups.collect(),
            leaves,
            file,
        };
        let report = match self.view {
            View::RowGroups => chosen.row_groups(),
            View::Chunks => chosen.chunks(),
            View::Stats => chosen.statistics(),
            View::Pages => chosen.pages(),
            View::Metadata => chosen.metadata(),
        };
        report
            .map_err(|error| Failure::from(error.in_file(input::label(&self.file))))?
            .print(self.style)
    }
}

/// Some row groups and leaves of a file.
struct Chosen {
    file: Reader,
    row_groups: Vec<usize>,
    leaves: Vec<usize>,
}

impl Chosen {
    /// A table of the rows that `rows` gives for each chunk, each after the chunk's row group and column.
    fn by_chunk<const N: usize, R: IntoIterator<Item = [Cell; N]>>(
        &self,
        columns: [&'static str; N],
        rows: impl Fn(usize, usize) -> lath::Result<R>,
    ) -> lath::Result<Table> {
        let mut table = Table::new([&["row_group", "column"], &columns[..]].concat());
        for &row_group in &self.row_groups {
            for &leaf in &self.leaves {
                let place = [
                    row_group.into(),
                    self.file.metadata().leaves()[leaf].name().into(),
                ];
                rows(row_group, leaf)?
                    .into_iter()
                    .for_each(|row| table.push([&place[..], &row].concat()));
            }
        }
        Ok(table)
    }

    fn row_groups(&self) -> lath::Result<Report> {
        let metadata = self.file.metadata();
        let mut table = Table::new([
            "row_group",
            "first_row",
            "rows",
            "uncompressed",
            "stored",
            "sorted_by",
        ]);
        for &index in &self.row_groups {
            let (group, mut uncompressed, mut stored) = (&metadata.row_groups()[index], 0u64, 0u64);
            for &leaf in &self.leaves {
                let chunk = metadata.chunk(index, leaf)?;
                uncompressed = uncompressed.saturating_add(chunk.uncompressed_size);
                stored = stored.saturating_add(chunk.compressed_size);
            }
            table.push([
                index.into(),
                group.first_row.into(),
                group.num_rows.into(),
                Cell::Bytes(uncompressed),
                Cell::Bytes(stored),
                group
                    .sorted_by
                    .iter()
                    .map(|key| self.sort_key(key))
                    .collect(),
            ]);
        }
        Ok(Report::new().with("row_groups", table))
    }

    /// As SQL's `order by` and `lath convert --sorted-by` have it.
    fn sort_key(&self, key: &SortingColumn) -> String {
        let leaf = self.file.metadata().leaves().get(key.leaf);
        let name = leaf.map_or_else(|| format!("<no leaf {}>", key.leaf), lath::Leaf::name);
        let (direction, nulls) = (
            if key.descending { "desc" } else { "asc" },
            if key.nulls_first { "first" } else { "last" },
        );
        format!("{name} {direction} nulls {nulls}")
    }

    fn chunks(&self) -> lath::Result<Report> {
        let columns = [
            "physical",
            "codec",
            "values",
            "offset",
            "uncompressed",
            "stored",
            "dictionary",
            "bloom",
            "page_index",
            "encodings",
        ];
        let table = self.by_chunk(columns, |row_group, leaf| {
            let chunk = self.file.metadata().chunk(row_group, leaf)?;
            // Some writers leave the dictionary's offset out.
            let dictionary = chunk.dictionary_page_offset.is_some()
                || chunk.encodings().any(lath::Encoding::is_dictionary);
            let halves = [
                (&chunk.offset_index, "offsets"),
                (&chunk.column_index, "bounds"),
            ];
            Ok([[
                Cell::of(self.file.metadata().leaves()[leaf].physical),
                Cell::of(chunk.compression),
                chunk.num_values.into(),
                chunk.byte_range().start.into(),
                Cell::Bytes(chunk.uncompressed_size),
                Cell::Bytes(chunk.compressed_size),
                dictionary.into(),
                chunk.bloom_filter_offset.is_some().into(),
                halves
                    .into_iter()
                    .filter_map(|(range, name)| range.as_ref().and(Some(name)))
                    .collect(),
                chunk.encodings().map(Cell::of).collect(),
            ]])
        })?;
        Ok(Report::new().with("chunks", table))
    }

    fn statistics(&self) -> lath::Result<Report> {
        let metadata = self.file.metadata();
        let columns = [
            "values",
            "nulls",
            "nans",
            "distinct",
            "min",
            "max",
            "min_exact",
            "max_exact",
            "distrusted",
        ];
        let statistics = self.by_chunk(columns, |row_group, leaf| {
            let found = metadata.statistics(row_group, leaf)?;
            let exact = |bound: &Option<Bound>| bound.as_ref().and_then(Bound::is_exact).into();
            let [min, max, distrusted] = bounds(&found);
            Ok([[
                metadata.chunk(row_group, leaf)?.num_values.into(),
                found.null_count.into(),
                found.nan_count.into(),
                found.distinct_count.into(),
                min,
                max,
                exact(&found.min),
                exact(&found.max),
                distrusted,
            ]])
        })?;
        let geospatial = self.by_chunk(["x", "y", "z", "m", "types"], |row_group, leaf| {
            let range = |ends: Option<(f64, f64)>| {
                ends.map(|(min, max)| Cell::from_iter([min, max].map(Value::Float64)))
                    .into()
            };
            let found = metadata.geospatial_statistics(row_group, leaf)?;
            Ok(found.map(|it| {
                [
                    range(it.x),
                    range(it.y),
                    range(it.z),
                    range(it.m),
                    it.types.into_iter().collect(),
                ]
            }))
        })?;
        Ok(Report::new()
            .with("statistics", statistics)
            .with_if_any("geospatial", geospatial))
    }

    fn pages(&self) -> lath::Result<Report> {
        let columns = [
            "page",
            "first_row",
            "rows",
            "offset",
            "stored",
            "nulls",
            "all_null",
            "min",
            "max",
            "order",
            "distrusted",
        ];
        let table = self.by_chunk(columns, |row_group, leaf| {
            let mut fault = None;
            let locations = unless_damaged(self.file.page_locations(row_group, leaf), &mut fault)?
                .unwrap_or_default();
            let index = unless_damaged(self.file.column_index(row_group, leaf), &mut fault)?;
            let pages = index
                .as_ref()
                .map_or(locations.len(), lath::ColumnIndex::len);
            let order = index.as_ref().map(|index| match index.boundary_order {
                BoundaryOrder::Unordered => "unordered",
                BoundaryOrder::Ascending => "ascending",
                BoundaryOrder::Descending => "descending",
            });
            Ok((0..pages.max(fault.is_some().into())).map(move |page| {
                let found = index
                    .as_ref()
                    .filter(|_| page < pages)
                    .map(|index| index.page(page));
                let place = locations.get(page);
                let [min, max, distrusted] = bounds(&found.clone().unwrap_or_default());
                [
                    (page < pages).then_some(page).into(),
                    place.map(|place| place.rows.start).into(),
                    place.map(|place| place.rows.end - place.rows.start).into(),
                    place.map(|place| place.bytes.start).into(),
                    place
                        .map(|place| Cell::Bytes(place.bytes.end - place.bytes.start))
                        .into(),
                    found.as_ref().and_then(|found| found.null_count).into(),
                    found.map(|found| found.all_null).into(),
                    min,
                    max,
                    order.into(),
                    fault.as_ref().map_or(distrusted, Cell::of),
                ]
            }))
        })?;
        Ok(Report::new().with("indexed_pages", table))
    }

    fn metadata(&self) -> lath::Result<Report> {
        let (metadata, mut of_file) = (self.file.metadata(), Table::new(["key", "value"]));
        metadata
            .key_values()
            .iter()
            .for_each(|entry| of_file.push(key_and_value(entry)));
        let of_chunks = self.by_chunk(["key", "value"], |row_group, leaf| {
            Ok(metadata
                .chunk_key_values(row_group, leaf)?
                .into_iter()
                .map(|entry| key_and_value(&entry)))
        })?;
        Ok(Report::new()
            .with("metadata", of_file)
            .with_if_any("chunk_metadata", of_chunks))
    }
}

/// Half of a page index, or else its `fault`. Real writers store broken ones, which must not hide the others.
fn unless_damaged<T>(
    index: lath::Result<Option<T>>,
    fault: &mut Option<String>,
) -> lath::Result<Option<T>> {
    match index {
        Err(error) if matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::Truncated) => {
            fault.get_or_insert_with(|| error.message().to_owned());
            Ok(None)
        }
        other => other,
    }
}

/// The minimum, the maximum, and why filters ignore them.
fn bounds(statistics: &Statistics) -> [Cell; 3] {
    let value = |bound: &Option<Bound>| bound.as_ref().and_then(Bound::value).into();
    [
        value(&statistics.min),
        value(&statistics.max),
        statistics.distrust.map(Cell::of).into(),
    ]
}

/// What is not UTF-8 is shown in hexadecimal.
fn key_and_value(entry: &KeyValue) -> [Cell; 2] {
    let text =
        |bytes: &[u8]| Cell::from(str::from_utf8(bytes).map_or(Value::Bytes(bytes), Value::Str));
    [text(&entry.key), entry.value.as_deref().map(text).into()]
}
