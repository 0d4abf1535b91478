//! Finds the footer, and indexes it in one pass.

use bytes::Bytes;

use super::statistics::read_column_orders;
use super::{Metadata, RowGroup, SortingColumn};
use crate::source::Input;
use crate::thrift::{BINARY, BOOL, Decoder, I32, I64, LIST, Patterns, STRUCT, read_struct};
use crate::{Error, KeyValue, Limits, Result, limits, schema};

fn encrypted() -> Error {
    error!(Encrypted, "the file is encrypted, which lath does not read")
}

/// Says why a file that does not end as Parquet does cannot be read.
fn diagnose(input: &Input, tail: &[u8]) -> Result<Error> {
    let head = input.read(0..input.size.min(4))?;
    Ok(match &head[..] {
        _ if tail.ends_with(b"PARE") => encrypted(),
        b"PARE" => encrypted(),
        b"PAR1" => error!(
            Truncated,
            "the file is cut short or still being written: it has no Parquet footer"
        ),
        b"" => error!(NotParquet, "this is not a Parquet file: it is empty"),
        _ => error!(
            NotParquet,
            "this is not a Parquet file: it does not start or end with \"PAR1\""
        ),
    })
}

impl Metadata {
    pub(crate) fn read(input: &Input, limits: Limits) -> Result<Metadata> {
        let size = input.size;
        let tail = input.read(size.saturating_sub(8)..size)?;
        if size < 12 || !tail.ends_with(b"PAR1") {
            return Err(diagnose(input, &tail)?);
        }
        let len = u64::from(bytemuck::pod_read_unaligned::<u32>(&tail[..4]));
        if len > size - 12 {
            return Err(error!(
                Corrupt,
                "a footer of {len} bytes does not fit a file of {size}"
            )
            .at_byte(size - 8));
        }
        limits::check(
            "the footer's size",
            len,
            "footer_size",
            limits.footer_size as u64,
        )?;
        let footer_offset = size - 8 - len;
        let footer = input.read(footer_offset..size - 8)?;
        let mut metadata = Metadata {
            footer: footer.clone(),
            footer_offset,
            limits,
            schema_span: 0..0,
            column_orders_span: None,
            declared_rows: 0,
            version: 0,
            column_orders: Vec::new(),
            keys: Default::default(),
            schema: Default::default(),
            leaves: Vec::new(),
            named_leaves: Default::default(),
            row_groups: Vec::new(),
            chunk_starts: Vec::new(),
            created_by: None,
        };
        let mut thrift = Decoder::new(&footer, limits.depth);
        match metadata.index(&mut thrift) {
            Ok(()) => Ok(metadata),
            Err(error) if error.kind() == crate::ErrorKind::Corrupt => {
                let error = error!(Corrupt, "the footer is damaged: {}", error.message());
                Err(error.at_byte(footer_offset + thrift.position() as u64))
            }
            Err(error) => Err(error),
        }
    }

    fn index(&mut self, thrift: &mut Decoder<'_>) -> Result<()> {
        let mut has_row_groups = false;
        read_struct!(thrift, {
            (1, I32) => self.version = thrift.i32()?,
            (2, LIST) => {
                let (start, depth) = (thrift.position(), self.limits.depth);
                (self.keys.schema, self.leaves) =
                    schema::tree::read(thrift, self.footer.len(), depth, false)?;
                self.schema_span = start..thrift.position();
            },
            (3, I64) => self.declared_rows = thrift.i64()?,
            (4, LIST) => {
                has_row_groups = true;
                self.chunk_starts.reserve(self.leaves.len());
                let mut patterns = Patterns::default();
                for _ in 0..thrift.list(STRUCT)? {
                    self.index_row_group(thrift, &mut patterns)?;
                }
            },
            (5, LIST) => self.keys.entries = read_key_values(thrift, &self.footer)?,
            (6, BINARY) => {
                let writer = thrift.string()?;
                self.keys.is_by_pyarrow = writer.starts_with("parquet-cpp");
                self.keys.is_by_fastparquet = writer.starts_with("fastparquet");
                self.created_by = Some(writer);
            },
            (7, LIST) => {
                let start = thrift.position();
                self.column_orders = read_column_orders(thrift)?;
                self.column_orders_span = Some(start..thrift.position());
            },
            (8, STRUCT) => return Err(encrypted()),
        });
        ensure!(!self.schema_span.is_empty(), Corrupt, "it has no schema");
        ensure!(has_row_groups, Corrupt, "it has no list of row groups");
        // Writers get the total wrong, so the row groups decide; but none declares rows and then lists no group for them.
        let (declared, found) = (self.declared_rows, self.num_rows());
        ensure!(
            found > 0 || declared <= 0 || self.leaves.is_empty(),
            Corrupt,
            "it has no rows, but declares {declared}"
        );
        // Damage can end the list of row groups early, and then the rest of the footer is left over.
        let whole = thrift.position() == self.footer.len();
        ensure!(
            whole || declared <= found as i64,
            Corrupt,
            "it lists {found} rows of {declared}, and then stray bytes"
        );
        // An empty group's pages are never looked at, so only this shows that its rows would be lost.
        for index in
            (0..self.row_groups.len()).filter(|&index| self.row_groups[index].num_rows == 0)
        {
            let values = self.chunk(index, 0).map_or(0, |chunk| chunk.num_values);
            ensure!(
                values == 0,
                Corrupt,
                "row group {index} has no rows, but {values} values"
            );
        }
        Ok(())
    }

    fn index_row_group(&mut self, thrift: &mut Decoder<'_>, patterns: &mut Patterns) -> Result<()> {
        let (start, first_chunk, index) = (
            thrift.position(),
            self.chunk_starts.len(),
            self.row_groups.len(),
        );
        let (mut rows, mut sorted_by) = (None, Vec::new());
        read_struct!(thrift, {
            (1, LIST) => for _ in 0..thrift.list(STRUCT)? {
                self.chunk_starts.push(thrift.position() as u32);
                thrift.skip_alike(patterns)?;
            },
            (3, I64) => rows = Some(thrift.i64()?),
            (4, LIST) => sorted_by = thrift.collect(STRUCT, read_sorting_column)?,
        });
        let (first_row, chunks) = (self.num_rows(), first_chunk..self.chunk_starts.len());
        let rows = rows.filter(|&rows| rows >= 0 && rows.checked_add(first_row as i64).is_some());
        let rows =
            rows.ok_or_else(|| error!(Corrupt, "row group {index} has no valid number of rows"))?;
        // With no column, nothing in the file backs a count of rows.
        let num_rows =
            if chunks.is_empty() && self.leaves.is_empty() && !self.schema_span.is_empty() {
                0
            } else {
                rows as u64
            };
        self.row_groups.push(RowGroup {
            first_row,
            num_rows,
            sorted_by,
            span: start..thrift.position(),
            chunks,
        });
        Ok(())
    }
}

fn read_sorting_column(thrift: &mut Decoder<'_>) -> Result<SortingColumn> {
    let mut column = SortingColumn::default();
    read_struct!(thrift, {
        (1, I32) => column.leaf = thrift.i32()? as usize,
        (2, BOOL) => column.descending = thrift.flag(),
        (3, BOOL) => column.nulls_first = thrift.flag(),
    });
    Ok(column)
}

/// Reads a `list<KeyValue>` that lies in `footer`.
pub(super) fn read_key_values(thrift: &mut Decoder<'_>, footer: &Bytes) -> Result<Vec<KeyValue>> {
    thrift.collect(STRUCT, |thrift| {
        let mut entry = KeyValue {
            key: Bytes::new(),
            value: None,
        };
        read_struct!(thrift, {
            (1, BINARY) => entry.key = footer.slice_ref(thrift.binary()?),
            (2, BINARY) => entry.value = Some(footer.slice_ref(thrift.binary()?)),
        });
        Ok(entry)
    })
}
