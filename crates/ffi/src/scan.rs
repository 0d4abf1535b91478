//! Reads some columns and rows of a file as an Arrow stream.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

use lath::{Expr, Reader, Result, ScanBuilder, TimeUnit};
use lath_interchange::{ArrowArrayStream, ArrowSchema, Exporter, Options, Strings};

use crate::arguments::{self, given, needed, usage};
use crate::file::LathFile;
use crate::status::{LathStatus, call};

/// Text, binary and lists as the file's writer had them, if the file records that, and otherwise with 32-bit offsets.
pub const LATH_STRINGS_AS_WRITTEN: c_int = 0;
/// Text, binary and lists with 64-bit offsets.
pub const LATH_STRINGS_LARGE: c_int = 1;
/// Text and binary as views.
pub const LATH_STRINGS_VIEWS: c_int = 2;
/// Text, binary and lists with 32-bit offsets, which every Arrow consumer can compute with.
pub const LATH_STRINGS_OFFSETS: c_int = 3;

/// Nanoseconds, which reach from 1677 to 2262.
pub const LATH_NANOS: c_int = 0;
/// Microseconds.
pub const LATH_MICROS: c_int = 1;
/// Milliseconds.
pub const LATH_MILLIS: c_int = 2;

/// Which columns and rows to read, and as what.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct LathScanOptions {
    /// The columns to read, in order. "a.b" is a field of a struct. Default: all.
    pub columns: *const *const c_char,
    pub column_count: usize,
    /// Gives only the rows for which this is true, such as "fare > 50 and city in ('Oslo', 'Lima')".
    pub filter: *const c_char,
    /// The row groups to read. Default: all.
    pub row_groups: *const usize,
    pub row_group_count: usize,
    /// The first row to read, counted from the start of the file.
    pub first_row: u64,
    /// The number of rows to read from there, before the filter. Default: all.
    pub row_count: u64,
    /// The most rows in a batch. Default: 8,192.
    pub batch_rows: usize,
    /// The most bytes of values in a batch of more than one row. Default: 8 MiB, or 16 KiB a leaf if that is more.
    pub batch_bytes: usize,
    /// The most threads to use, counting the one that calls get_next. Default: one for each core.
    pub threads: usize,
    /// LATH_STRINGS_AS_WRITTEN, LATH_STRINGS_OFFSETS, LATH_STRINGS_LARGE or LATH_STRINGS_VIEWS.
    pub strings: c_int,
    /// The unit of INT96 timestamps: LATH_NANOS, LATH_MICROS or LATH_MILLIS. A value that does not fit is an error.
    pub int96_unit: c_int,
    /// Reads text as binary, so that values that are not UTF-8 are no error.
    pub text_as_binary: bool,
    /// Gives the types that Parquet stores, and not the dictionaries, durations, zones, fixed-size lists and extension
    /// types that the file's writer had.
    pub stored_types: bool,
    /// The exact Arrow types to give the columns. A value that would change is an error. It stays the caller's.
    pub requested_schema: *const ArrowSchema,
}

impl LathScanOptions {
    /// # Safety
    /// The pointers are as the header describes them.
    unsafe fn builder(&self, file: &Reader) -> Result<ScanBuilder> {
        let end =
            given(self.row_count).map_or(u64::MAX, |count| self.first_row.saturating_add(count));
        let mut scan = file
            .scan()
            .rows(self.first_row..end)
            .threads(self.threads)
            .text_as_binary(self.text_as_binary)
            .stored_types(self.stored_types);
        // SAFETY: by the contract.
        let (columns, row_groups, filter) = unsafe {
            (
                arguments::texts(self.columns, self.column_count, "columns")?,
                arguments::list(self.row_groups, self.row_group_count, "row_groups")?,
                arguments::text(self.filter, "filter")?,
            )
        };
        if !self.columns.is_null() {
            scan = scan.select(columns);
        }
        if !self.row_groups.is_null() {
            scan = scan.row_groups(row_groups.iter().copied());
        }
        let filter = filter
            .map(|text| Expr::parse(text, file.limits()))
            .transpose()?;
        scan = filter.into_iter().fold(scan, ScanBuilder::filter);
        scan = given(self.batch_rows)
            .into_iter()
            .fold(scan, ScanBuilder::batch_rows);
        Ok(given(self.batch_bytes)
            .into_iter()
            .fold(scan, ScanBuilder::batch_bytes))
    }

    fn export(&self) -> Result<Options> {
        let strings = match self.strings {
            LATH_STRINGS_AS_WRITTEN => Strings::AsWritten,
            LATH_STRINGS_OFFSETS => Strings::Offsets,
            LATH_STRINGS_LARGE => Strings::Large,
            LATH_STRINGS_VIEWS => Strings::Views,
            other => return Err(usage(format!("strings cannot be {other}"))),
        };
        let int96_unit = match self.int96_unit {
            LATH_NANOS => TimeUnit::Nanos,
            LATH_MICROS => TimeUnit::Micros,
            LATH_MILLIS => TimeUnit::Millis,
            other => return Err(usage(format!("int96_unit cannot be {other}"))),
        };
        let every_row = self.filter.is_null() && self.first_row == 0 && self.row_count == 0;
        Ok(Options {
            strings,
            int96_unit,
            every_row,
            ..Options::default()
        })
    }
}

/// Starts to read the file. The caller must release the stream; after a failure there is nothing to release.
///
/// The stream's get_schema gives the columns' Arrow types, and reads no data. Batches come in file order, and none is
/// empty. An error in the data comes from get_next, with its message in the stream's get_last_error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lath_scan(
    file: Option<&LathFile>,
    options: Option<&LathScanOptions>,
    out: Option<&mut MaybeUninit<ArrowArrayStream>>,
) -> LathStatus {
    call(|| {
        let out = needed(out, "out")?.write(ArrowArrayStream::default());
        let (file, options) = (
            &needed(file, "file")?.reader,
            options.copied().unwrap_or_default(),
        );
        // SAFETY: by the header's contract.
        let (scan, requested) = unsafe {
            (
                options.builder(file)?.build()?,
                options.requested_schema.as_ref(),
            )
        };
        let exporter = Exporter::new(
            scan.schema(),
            &options.export()?.of_file(file, scan.schema()),
        )?;
        let exporter = requested.map_or(Ok(exporter.clone()), |requested| {
            exporter.requesting(requested)
        })?;
        let crew = scan.crew().clone();
        *out = exporter.stream(exporter.arrays(scan, crew));
        Ok(())
    })
}
