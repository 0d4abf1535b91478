//! The footer, indexes and plans, as the dictionaries that `python/lath/_records.py` describes.

use lath::{Leaf, Metadata, Plan, Reader, Statistics};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::Result;
use crate::value::to_python;

/// A dictionary of these entries. It returns from the function if Python fails.
macro_rules! record {
    ($py:expr, $($key:literal => $value:expr),+ $(,)?) => {{
        let record = PyDict::new($py);
        $(record.set_item($key, $value)?;)+
        record
    }};
}
pub(crate) use record;

pub type Records<'py> = Vec<Bound<'py, PyDict>>;

pub fn leaves<'py>(py: Python<'py>, metadata: &Metadata) -> Result<Records<'py>> {
    let describe = |leaf: &Leaf| {
        Ok(record!(py,
            "column" => leaf.name(),
            "type" => leaf.ty.to_string(),
            "physical" => leaf.physical.to_string(),
            "max_definition_level" => leaf.max_definition_level,
            "max_repetition_level" => leaf.max_repetition_level,
        ))
    };
    metadata.leaves().iter().map(describe).collect()
}

pub fn row_groups<'py>(py: Python<'py>, metadata: &Metadata) -> Result<Records<'py>> {
    let key = |key: &lath::SortingColumn| {
        let column = metadata.leaves().get(key.leaf).map(Leaf::name);
        Ok(
            record!(py, "column" => column, "descending" => key.descending, "nulls_first" => key.nulls_first),
        )
    };
    let describe = |group: &lath::RowGroup| {
        let keys = group
            .sorted_by
            .iter()
            .map(key)
            .collect::<Result<Records<'_>>>()?;
        Ok(
            record!(py, "first_row" => group.first_row, "rows" => group.num_rows, "sorted_by" => keys),
        )
    };
    metadata.row_groups().iter().map(describe).collect()
}

/// What `describe` gives for each chunk of one column or of all, each after its row group and column.
pub fn by_chunk<'py>(
    py: Python<'py>,
    file: &Reader,
    column: Option<&str>,
    describe: fn(Python<'py>, &Reader, usize, usize) -> Result<Records<'py>>,
) -> Result<Records<'py>> {
    let (metadata, mut records) = (file.metadata(), Vec::new());
    let leaves = column.map(|path| metadata.leaf(path)).transpose()?;
    for row_group in 0..metadata.row_groups().len() {
        for leaf in leaves.map_or(0..metadata.leaves().len(), |leaf| leaf..leaf + 1) {
            py.check_signals()?;
            for facts in describe(py, file, row_group, leaf)? {
                let record = record!(py, "row_group" => row_group, "column" => metadata.leaves()[leaf].name());
                record.update(facts.as_mapping())?;
                records.push(record);
            }
        }
    }
    Ok(records)
}

pub fn chunk<'py>(
    py: Python<'py>,
    file: &Reader,
    row_group: usize,
    leaf: usize,
) -> Result<Records<'py>> {
    let chunk = file.metadata().chunk(row_group, leaf)?;
    Ok(vec![record!(py,
        "codec" => chunk.compression.to_string(),
        "encodings" => chunk.encodings().map(|encoding| encoding.to_string()).collect::<Vec<_>>(),
        "values" => chunk.num_values,
        "offset" => chunk.byte_range().start,
        "stored" => chunk.compressed_size,
        "uncompressed" => chunk.uncompressed_size,
        "bloom_filter" => chunk.bloom_filter_offset.is_some(),
        "page_index" => chunk.offset_index.is_some(),
    )])
}

fn bounds<'py>(py: Python<'py>, found: &Statistics) -> Result<Bound<'py, PyDict>> {
    let value = |bound: &Option<lath::Bound>| {
        bound
            .as_ref()
            .and_then(lath::Bound::value)
            .map(|value| to_python(py, value))
            .transpose()
    };
    Ok(record!(py,
        "min" => value(&found.min)?,
        "max" => value(&found.max)?,
        "nulls" => found.null_count,
        "nans" => found.nan_count,
        "distinct" => found.distinct_count,
        "distrusted" => found.distrust.map(|reason| reason.to_string()),
    ))
}

pub fn statistics<'py>(
    py: Python<'py>,
    file: &Reader,
    row_group: usize,
    leaf: usize,
) -> Result<Records<'py>> {
    Ok(vec![bounds(
        py,
        &file.metadata().statistics(row_group, leaf)?,
    )?])
}

pub fn pages<'py>(
    py: Python<'py>,
    file: &Reader,
    row_group: usize,
    leaf: usize,
) -> Result<Records<'py>> {
    let read = || {
        Ok::<_, lath::Error>((
            file.page_locations(row_group, leaf)?,
            file.column_index(row_group, leaf)?,
        ))
    };
    let (locations, index) = py.detach(read)?;
    let describe =
        |(page, lath::PageLocation { bytes, rows, .. }): (usize, &lath::PageLocation)| {
            let record = record!(py,
                "first_row" => rows.start,
                "rows" => rows.end - rows.start,
                "offset" => bytes.start,
                "stored" => bytes.end - bytes.start,
            );
            let found = index
                .as_ref()
                .filter(|index| page < index.len())
                .map(|index| index.page(page));
            record.update(bounds(py, &found.unwrap_or_default())?.as_mapping())?;
            Ok(record)
        };
    locations
        .iter()
        .flatten()
        .enumerate()
        .map(describe)
        .collect()
}

pub fn plan<'py>(py: Python<'py>, plan: &Plan) -> Result<Bound<'py, PyDict>> {
    let skipped = plan
        .skipped
        .iter()
        .map(|group| (group.index, group.by.map(|by| by.to_string())));
    Ok(record!(py,
        "row_groups" => plan.row_groups.iter().map(|group| group.index).collect::<Vec<_>>(),
        "skipped" => pyo3::types::IntoPyDict::into_py_dict(skipped, py)?,
        "rows" => plan.row_groups.iter().flat_map(|group| &group.rows).map(|rows| rows.end - rows.start).sum::<u64>(),
        "byte_ranges" => plan.ranges().map(|range| (range.start, range.end)).collect::<Vec<_>>(),
    ))
}
