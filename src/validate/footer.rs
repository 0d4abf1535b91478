//! Checks what the footer must say by itself: its fields, its schema and its counts.

use std::collections::HashSet;

use super::log::{At, Log, require};
use crate::thrift::{BINARY, Decoder, I64, STRUCT};
use crate::{Chunk, Compression, Encoding, Error, Field, Result, Severity, Type};

/// The fields that a struct of parquet.thrift requires, by id. lath does without some, but generated readers do not.
const FILE: &[(usize, &str)] = &[(1, "version"), (3, "num_rows")];
const ROW_GROUP: &[(usize, &str)] = &[(2, "total_byte_size")];
const COLUMN: &[(usize, &str)] = &[
    (2, "encodings"),
    (3, "path_in_schema"),
    (4, "codec"),
    (5, "num_values"),
    (6, "total_uncompressed_size"),
    (7, "total_compressed_size"),
    (9, "data_page_offset"),
];

/// The fields of a struct by id: where each starts, and its value if that is an `i64`.
#[derive(Default)]
struct Fields([Option<(usize, Option<i64>)>; 12]);

impl Fields {
    #[inline]
    fn read(mut thrift: Decoder<'_>) -> Fields {
        let (mut fields, mut id) = (Fields::default(), 0);
        // The whole footer has been walked once already, so this cannot fail.
        while let Ok(Some(wire)) = thrift.field(&mut id) {
            let start = thrift.position();
            let Ok(number) = (if wire == I64 {
                thrift.i64().map(Some)
            } else {
                thrift.skip(wire).map(|()| None)
            }) else {
                break;
            };
            if let Some(field) = fields.0.get_mut(id as usize) {
                *field = Some((start, number));
            }
        }
        fields
    }

    #[inline]
    fn number(&self, id: usize) -> Option<i64> {
        self.0[id]?.1
    }

    #[inline]
    fn missing(&self, required: &'static [(usize, &str)]) -> impl Iterator<Item = Error> {
        let missing = required.iter().filter(|(id, _)| self.0[*id].is_none());
        missing.map(|(_, name)| error!(Corrupt, "the footer lacks the required field {name}"))
    }
}

#[inline]
pub(super) fn check_file(log: &mut Log) {
    let file = log.file.clone();
    let metadata = file.metadata();
    match file.input().read(0..4) {
        Ok(magic) if magic == "PAR1" => {}
        Ok(_) => log.add(
            Severity::Error,
            error!(Corrupt, "the file does not start with \"PAR1\"").at_byte(0),
        ),
        Err(error) => log.add(Severity::Error, error),
    }
    Fields::read(metadata.thrift_at(0))
        .missing(FILE)
        .for_each(|error| log.add(Severity::Error, error));

    // Early parquet-rs and fastparquet leave the total at 0. A file with no columns has no rows, whatever it declares.
    let (declared, rows, leaves) = (
        metadata.declared_rows,
        metadata.num_rows(),
        metadata.leaves().len(),
    );
    let severity = if declared == 0 {
        Severity::Warning
    } else {
        Severity::Error
    };
    let agree = declared == rows as i64 || leaves == 0;
    require!(
        log,
        agree,
        severity,
        "the footer declares {declared} rows, but its row groups hold {rows}"
    );

    if let Some(orders) = metadata
        .column_orders_span
        .as_ref()
        .map(|span| metadata.thrift_at(span.start).list(STRUCT))
    {
        let orders = orders.unwrap_or(0);
        require!(
            log,
            orders == leaves,
            Error,
            "the footer has {orders} column orders for {leaves} columns"
        );
    }
    check_fields(log, metadata.stored_schema().fields(), &mut Vec::new());
    for fault in metadata.keys.faults() {
        log.add(Severity::Warning, fault);
    }
    for leaf in metadata
        .leaves()
        .iter()
        .filter(|leaf| leaf.annotation_ignored)
    {
        let error = error!(
            Unsupported,
            "the logical type is unknown or does not fit, so it is read as {}", leaf.ty
        );
        log.add(Severity::Warning, error.in_column(leaf.name()));
    }
}

#[inline]
fn check_fields<'a>(log: &mut Log, fields: &'a [Field], path: &mut Vec<&'a str>) {
    let mut names = HashSet::new();
    for field in fields {
        path.push(&field.name);
        let here = |error: Error| error.in_column(path.join("."));
        require!(
            (log, here),
            names.insert(&field.name),
            Warning,
            "an earlier field has the same name"
        );
        // Athena, Presto and Flink write these.
        let optional_key = matches!(&field.ty, Type::Map(entry) if entry.fields()[0].nullable);
        require!(
            (log, here),
            !optional_key,
            Warning,
            "the map's key is optional"
        );
        check_fields(log, field.ty.children(), path);
        path.pop();
    }
}

/// Returns whether the row group has one chunk for each leaf.
#[inline]
pub(super) fn check_row_group(log: &mut Log, index: usize) -> bool {
    let file = log.file.clone();
    let (metadata, here) = (file.metadata(), |error: Error| error.in_row_group(index));
    let (group, leaves) = (&metadata.row_groups()[index], metadata.leaves().len());
    let fields = Fields::read(metadata.thrift_at(group.span.start));
    fields
        .missing(ROW_GROUP)
        .for_each(|error| log.add(Severity::Error, here(error)));
    for leaf in group.sorted_by.iter().map(|key| key.leaf as isize) {
        require!(
            (log, here),
            (leaf as usize) < leaves,
            Error,
            "the rows are said to be sorted by column {leaf} of {leaves}"
        );
    }
    let chunks = group.chunks.len();
    if !require!(
        (log, here),
        chunks == leaves,
        Error,
        "the row group has {chunks} chunks for {leaves} columns"
    ) {
        return false;
    }
    // parquet-mr 1.12.0 and older parquet-cpp get this wrong, so readers have learnt to do without it.
    if let (Some(stated), Ok(first), 1..) =
        (fields.number(5), metadata.chunk(index, 0), group.num_rows)
    {
        let start = first.byte_range().start;
        require!(
            (log, here),
            stated as u64 == start,
            Warning,
            "file_offset is {stated}, but the first page is at {start}"
        );
    }
    true
}

/// The chunk's metadata, if it can be decoded.
#[inline]
pub(super) fn check_chunk(at: &mut At<'_>) -> Option<Chunk> {
    let file = at.log.file.clone();
    let (metadata, rows) = (file.metadata(), at.rows());
    let chunk = at.ok(metadata.chunk(at.row_group, at.leaf))?;
    let outer = Fields::read(metadata.thrift_at(metadata.chunk_start(at.row_group, at.leaf)));
    let fields = Fields::read(metadata.thrift_at(outer.0[3]?.0));
    fields
        .missing(COLUMN)
        .for_each(|error| at.add(Severity::Error, error));

    let path: Option<Result<_>> = chunk
        .parts
        .path
        .map(|at| metadata.thrift_at(at).collect(BINARY, Decoder::string));
    if let Some(path) = path.and_then(|path| at.ok(path)) {
        require!(
            at,
            path == at.leaf().path,
            Error,
            "the chunk calls its column {:?}",
            path.join(".")
        );
    }
    let values = chunk.num_values;
    let counted =
        values == rows || (values > rows && rows > 0 && at.leaf().max_repetition_level > 0);
    require!(
        at,
        counted,
        Error,
        "the chunk declares {values} values for {rows} rows"
    );
    if let Compression::Lzo | Compression::Unknown(_) = chunk.compression {
        at.add(
            Severity::Error,
            error!(
                Unsupported,
                "the codec {} is not supported", chunk.compression
            ),
        );
    }
    for encoding in chunk
        .encodings()
        .filter(|encoding| matches!(encoding, Encoding::Unknown(_)))
    {
        at.add(
            Severity::Warning,
            error!(
                Unsupported,
                "the chunk lists the unknown encoding {encoding}"
            ),
        );
    }
    if let (Some(offset), 1..) = (fields.number(11), rows) {
        require!(
            at,
            offset >= 4,
            Warning,
            "the dictionary's offset is {offset}, which readers take to mean none"
        );
    }
    if chunk.external {
        at.add(
            Severity::Warning,
            error!(
                Unsupported,
                "the chunk's pages lie in another file, and are not checked"
            ),
        );
    }
    Some(chunk)
}
