//! Answers questions from the footer and the bloom filters, without reading a data page.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use lath::{Bound, Presence, Result, Value};

use crate::arguments::{self, Out, needed, usage};
use crate::file::LathFile;
use crate::status::{LathStatus, call};

/// Bytes that may hold a NUL, and have one more after them. `data` is NULL if there are none.
#[repr(C)]
pub struct LathBytes {
    pub data: *const c_char,
    pub size: usize,
}

/// A file as a whole. Here and below, text belongs to the file, and stays until that is closed.
#[repr(C)]
pub struct LathFileInfo {
    pub rows: u64,
    pub row_groups: usize,
    /// The number of primitive columns that store the file's columns.
    pub leaves: usize,
    /// The number of entries of key-value metadata.
    pub key_values: usize,
    pub file_size: u64,
    pub footer_size: usize,
    /// The program that wrote the file, or "".
    pub created_by: *const c_char,
    /// The columns as an indented tree, for people to read.
    pub schema: *const c_char,
}

/// One primitive column.
#[repr(C)]
pub struct LathLeafInfo {
    /// Its names from the root down, joined with dots.
    pub path: *const c_char,
    /// What its values mean, such as "decimal(9, 2)".
    pub logical_type: *const c_char,
    /// How they are stored, such as "INT32".
    pub physical_type: *const c_char,
    pub max_definition_level: u8,
    pub max_repetition_level: u8,
}

/// One row group.
#[repr(C)]
pub struct LathRowGroupInfo {
    /// The number of rows before it in the file.
    pub first_row: u64,
    pub rows: u64,
}

/// The part of one leaf that lies in one row group.
#[repr(C)]
pub struct LathChunkInfo {
    /// Such as "ZSTD".
    pub codec: *const c_char,
    /// Such as "PLAIN,RLE,RLE_DICTIONARY".
    pub encodings: *const c_char,
    /// The number of values, counting nulls and empty lists.
    pub values: u64,
    /// Where its pages start in the file.
    pub offset: u64,
    pub compressed_size: u64,
    pub uncompressed_size: u64,
    pub has_bloom_filter: bool,
    pub has_page_index: bool,
    /// The number of nulls, or -1 if the writer does not say.
    pub null_count: i64,
    /// A bound from below, if there is one that can be trusted: the bytes of text or binary, and otherwise as text.
    pub min: LathBytes,
    /// A bound from above.
    pub max: LathBytes,
}

/// One entry of a file's metadata.
#[repr(C)]
pub struct LathKeyValue {
    pub key: LathBytes,
    pub value: LathBytes,
}

/// What a bloom filter says about a value.
#[repr(C)]
#[allow(
    clippy::enum_variant_names,
    reason = "C has one namespace for all enums"
)]
pub enum LathPresence {
    /// The row group does not hold it.
    LathAbsent = 0,
    /// The row group may hold it.
    LathMaybe = 1,
    /// The chunk has no bloom filter.
    LathNoFilter = 2,
}

impl LathFile {
    fn bytes(&self, bytes: Option<&[u8]>) -> LathBytes {
        let data = bytes.map_or(std::ptr::null(), |bytes| self.keep(bytes));
        LathBytes {
            data,
            size: bytes.map_or(0, <[u8]>::len),
        }
    }

    fn bound(&self, bound: Option<&Bound>) -> LathBytes {
        match bound.and_then(Bound::value) {
            Some(Value::Bytes(bytes)) => self.bytes(Some(bytes)),
            other => self.bytes(
                other
                    .map(|value| value.to_string())
                    .as_ref()
                    .map(String::as_bytes),
            ),
        }
    }
}

fn answer<T>(
    file: Option<&LathFile>,
    out: Out<'_, T>,
    find: impl FnOnce(&LathFile) -> Result<T>,
) -> LathStatus {
    call(|| {
        needed(out, "out")?.write(find(needed(file, "file")?)?);
        Ok(())
    })
}

fn at<'a, T>(items: &'a [T], index: usize, name: &str) -> Result<&'a T> {
    items.get(index).ok_or_else(|| {
        usage(format!(
            "there is no {name} {index}; the file has {}",
            items.len()
        ))
    })
}

/// Describes the file.
#[unsafe(no_mangle)]
pub extern "C" fn lath_file_info(
    file: Option<&LathFile>,
    out: Option<&mut MaybeUninit<LathFileInfo>>,
) -> LathStatus {
    answer(file, out, |file| {
        let metadata = file.reader.metadata();
        Ok(LathFileInfo {
            rows: metadata.num_rows(),
            row_groups: metadata.row_groups().len(),
            leaves: metadata.leaves().len(),
            key_values: metadata.key_values().len(),
            file_size: metadata.file_size(),
            footer_size: metadata.footer_size(),
            created_by: file.keep(metadata.created_by().unwrap_or_default()),
            schema: file.keep(metadata.schema().to_string()),
        })
    })
}

/// Describes a leaf. Leaves, row groups and entries count from 0.
#[unsafe(no_mangle)]
pub extern "C" fn lath_leaf_info(
    file: Option<&LathFile>,
    leaf: usize,
    out: Option<&mut MaybeUninit<LathLeafInfo>>,
) -> LathStatus {
    answer(file, out, |file| {
        let leaf = at(file.reader.metadata().leaves(), leaf, "leaf")?;
        Ok(LathLeafInfo {
            path: file.keep(leaf.name()),
            logical_type: file.keep(leaf.ty.to_string()),
            physical_type: file.keep(leaf.physical.to_string()),
            max_definition_level: leaf.max_definition_level,
            max_repetition_level: leaf.max_repetition_level,
        })
    })
}

/// Describes a row group.
#[unsafe(no_mangle)]
pub extern "C" fn lath_row_group_info(
    file: Option<&LathFile>,
    row_group: usize,
    out: Option<&mut MaybeUninit<LathRowGroupInfo>>,
) -> LathStatus {
    answer(file, out, |file| {
        let group = at(file.reader.metadata().row_groups(), row_group, "row group")?;
        Ok(LathRowGroupInfo {
            first_row: group.first_row,
            rows: group.num_rows,
        })
    })
}

/// Describes a chunk, with its statistics.
#[unsafe(no_mangle)]
pub extern "C" fn lath_chunk_info(
    file: Option<&LathFile>,
    row_group: usize,
    leaf: usize,
    out: Option<&mut MaybeUninit<LathChunkInfo>>,
) -> LathStatus {
    answer(file, out, |file| {
        let metadata = file.reader.metadata();
        let (chunk, statistics) = (
            metadata.chunk(row_group, leaf)?,
            metadata.statistics(row_group, leaf)?,
        );
        let trusted = |bound: &Option<Bound>| {
            file.bound(bound.as_ref().filter(|_| statistics.distrust.is_none()))
        };
        Ok(LathChunkInfo {
            codec: file.keep(chunk.compression.to_string()),
            encodings: file.keep(
                chunk
                    .encodings()
                    .map(|encoding| encoding.to_string())
                    .collect::<Vec<_>>()
                    .join(","),
            ),
            values: chunk.num_values,
            offset: chunk.byte_range().start,
            compressed_size: chunk.compressed_size,
            uncompressed_size: chunk.uncompressed_size,
            has_bloom_filter: chunk.bloom_filter_offset.is_some(),
            has_page_index: chunk.offset_index.is_some(),
            null_count: statistics.null_count.map_or(-1, |count| count as i64),
            min: trusted(&statistics.min),
            max: trusted(&statistics.max),
        })
    })
}

/// Gives an entry of the file's metadata.
#[unsafe(no_mangle)]
pub extern "C" fn lath_key_value(
    file: Option<&LathFile>,
    entry: usize,
    out: Option<&mut MaybeUninit<LathKeyValue>>,
) -> LathStatus {
    answer(file, out, |file| {
        let entry = at(file.reader.metadata().key_values(), entry, "entry")?;
        Ok(LathKeyValue {
            key: file.bytes(Some(&entry.key)),
            value: file.bytes(entry.value.as_deref()),
        })
    })
}

/// Asks a column's bloom filter in one row group about `value`, which is text that is read as the column's type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lath_probe(
    file: Option<&LathFile>,
    row_group: usize,
    column: *const c_char,
    value: *const c_char,
    out: Option<&mut MaybeUninit<LathPresence>>,
) -> LathStatus {
    answer(file, out, |LathFile { reader, .. }| {
        // SAFETY: by the header's contract.
        let (column, value) = unsafe {
            (
                arguments::text(column, "column")?,
                arguments::text(value, "value")?,
            )
        };
        let (leaf, value) = (
            reader.metadata().leaf(needed(column, "column")?)?,
            needed(value, "value")?,
        );
        Ok(
            match reader
                .bloom_filter(row_group, leaf)?
                .map(|filter| filter.probe(value))
                .transpose()?
            {
                Some(Presence::Absent) => LathPresence::LathAbsent,
                Some(_) => LathPresence::LathMaybe,
                None => LathPresence::LathNoFilter,
            },
        )
    })
}
