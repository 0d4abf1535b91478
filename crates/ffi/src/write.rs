//! Writes Arrow arrays and streams as a Parquet file.

use std::ffi::{c_char, c_int, c_void};
use std::io::{self, Write};
use std::mem::MaybeUninit;

use lath::{Batch, Codec, PageVersion, Result, SortKey, Writer, WriterBuilder};
use lath_interchange::{ArrowArray, ArrowArrayStream, ArrowSchema, Importer};

use crate::arguments::{self, Out, given, needed, usage};
use crate::status::{LathStatus, call};

/// How to write a file. The metadata of the Arrow schema becomes the file's.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct LathWriteOptions {
    /// "none", "snappy", "zstd", "gzip", "lz4" or "brotli". Default: "snappy".
    pub codec: *const c_char,
    /// The codec's level. Default: 3 for zstd, 6 for gzip and 4 for brotli.
    pub level: c_int,
    /// Gives each chunk the smallest of the modern encodings, which older readers lack.
    pub compact: bool,
    /// Writes version 2 data pages.
    pub v2_pages: bool,
    /// Adds row groups to the file at the path, which must have the same columns, instead of replacing it.
    pub append: bool,
    /// The most rows in a row group. Default: 1,048,576.
    pub row_group_rows: usize,
    /// The most bytes of values in a row group, which bounds the writer's memory. Default: 256 MiB.
    pub row_group_bytes: usize,
    /// The most rows in a page. Default: 16,384.
    pub page_rows: usize,
    /// The columns that get bloom filters.
    pub bloom_filters: *const *const c_char,
    pub bloom_filter_count: usize,
    /// The share of absent values that a bloom filter may let through. Default: 0.01.
    pub bloom_filter_rate: f64,
    /// Records and checks that the rows are in this order, such as "fare desc nulls first". It does not sort.
    pub sorted_by: *const *const c_char,
    pub sorted_by_count: usize,
    /// The most threads to use, counting the caller's. Default: one for each core.
    pub threads: usize,
}

impl LathWriteOptions {
    /// # Safety
    /// The pointers are as the header describes them.
    unsafe fn builder(&self, importer: &Importer) -> Result<WriterBuilder> {
        // SAFETY: by the contract.
        let (codec, blooms, keys) = unsafe {
            (
                arguments::text(self.codec, "codec")?,
                arguments::texts(self.bloom_filters, self.bloom_filter_count, "bloom_filters")?,
                arguments::texts(self.sorted_by, self.sorted_by_count, "sorted_by")?,
            )
        };
        let mut builder = importer
            .writer()
            .codec(Codec::named(codec.unwrap_or("snappy"), given(self.level))?)
            .compact(self.compact)
            .page_version(if self.v2_pages {
                PageVersion::V2
            } else {
                PageVersion::V1
            })
            .sorted_by(keys.into_iter().map(SortKey::parse))
            .threads(self.threads);
        builder = given(self.row_group_rows)
            .into_iter()
            .fold(builder, WriterBuilder::row_group_rows);
        builder = given(self.row_group_bytes)
            .into_iter()
            .fold(builder, WriterBuilder::row_group_bytes);
        builder = given(self.page_rows)
            .into_iter()
            .fold(builder, WriterBuilder::page_rows);
        let rate = given(self.bloom_filter_rate).unwrap_or(0.01);
        Ok(blooms.into_iter().fold(builder, |builder, column| {
            builder.bloom_filter(column, rate)
        }))
    }

    /// # Safety
    /// As for `builder`, and `path` is null or ends in a NUL.
    unsafe fn at_path(&self, importer: &Importer, path: *const c_char) -> Result<Writer> {
        // SAFETY: by the contract.
        let (builder, path) = unsafe { (self.builder(importer)?, arguments::path(path)?) };
        if self.append {
            builder.append(path)
        } else {
            builder.create(path)
        }
    }
}

/// Takes the next `size` bytes of a file, all of them. It returns 0, or an errno value to fail. It is called only on
/// the thread that is calling lath.
pub type LathSink =
    Option<unsafe extern "C" fn(context: *mut c_void, data: *const c_void, size: usize) -> c_int>;

struct Callback(
    unsafe extern "C" fn(*mut c_void, *const c_void, usize) -> c_int,
    *mut c_void,
);

impl Write for Callback {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the caller gave this context for this callback.
        match unsafe { self.0(self.1, bytes.as_ptr().cast(), bytes.len()) } {
            0 => Ok(bytes.len()),
            code => Err(io::Error::other(format!(
                "the sink failed: {}",
                io::Error::from_raw_os_error(code)
            ))),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Output {
    Path(Writer),
    Sink(Writer<Callback>),
}

impl Output {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        match self {
            Output::Path(writer) => writer.write(batch),
            Output::Sink(writer) => writer.write(batch),
        }
    }
}

/// A file that is being written. One thread may use it at a time.
pub struct LathWriter {
    importer: Importer,
    /// `None` after a failure, so that no file lacks rows unnoticed.
    output: Option<Output>,
}

impl LathWriter {
    fn take_output(&mut self) -> Result<Output> {
        self.output
            .take()
            .ok_or_else(|| usage("the writer has failed before".to_owned()))
    }
}

fn open(
    schema: Option<&ArrowSchema>,
    options: Option<&LathWriteOptions>,
    out: Out<'_, Option<Box<LathWriter>>>,
    start: impl FnOnce(LathWriteOptions, &Importer) -> Result<Output>,
) -> LathStatus {
    call(|| {
        let out = needed(out, "out")?.write(None);
        let importer = Importer::new(needed(schema, "schema")?)?;
        let output = Some(start(options.copied().unwrap_or_default(), &importer)?);
        *out = Some(Box::new(LathWriter { importer, output }));
        Ok(())
    })
}

/// Writes all of `stream` to `path`, which keeps what it had unless all goes well. The stream is released either way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lath_write(
    path: *const c_char,
    stream: Option<&mut ArrowArrayStream>,
    options: Option<&LathWriteOptions>,
) -> LathStatus {
    call(|| {
        let (importer, mut batches) =
            Importer::from_stream(std::mem::take(needed(stream, "stream")?))?;
        // SAFETY: by the header's contract.
        let mut writer = unsafe {
            options
                .copied()
                .unwrap_or_default()
                .at_path(&importer, path)?
        };
        batches.try_for_each(|batch| writer.write(&batch?))?;
        writer.finish().map(drop)
    })
}

/// Starts a file that will replace whatever is at `path`. `schema` is a struct of columns, and stays the caller's.
/// After a failure, `*out` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lath_writer_open(
    path: *const c_char,
    schema: Option<&ArrowSchema>,
    options: Option<&LathWriteOptions>,
    out: Option<&mut MaybeUninit<Option<Box<LathWriter>>>>,
) -> LathStatus {
    open(schema, options, out, |options, importer| {
        // SAFETY: by the header's contract.
        unsafe { options.at_path(importer, path) }.map(Output::Path)
    })
}

/// The same for a file whose bytes go to `sink`, in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lath_writer_open_sink(
    sink: LathSink,
    context: *mut c_void,
    schema: Option<&ArrowSchema>,
    options: Option<&LathWriteOptions>,
    out: Option<&mut MaybeUninit<Option<Box<LathWriter>>>>,
) -> LathStatus {
    open(schema, options, out, |options, importer| {
        if options.append {
            return Err(usage("append needs a path".to_owned()));
        }
        // SAFETY: by the header's contract.
        unsafe { options.builder(importer)? }
            .from_writer(Callback(needed(sink, "sink")?, context))
            .map(Output::Sink)
    })
}

/// Adds the rows of `array`, which has the writer's schema. Offsets, indices and UTF-8 are checked. After a failure the
/// writer makes no file.
///
/// lath takes the array over, even if it fails. The array's memory must stay unchanged until lath releases it, which it
/// may do after this call and on any thread.
#[unsafe(no_mangle)]
pub extern "C" fn lath_writer_write(
    writer: Option<&mut LathWriter>,
    array: Option<&mut ArrowArray>,
) -> LathStatus {
    call(|| {
        let (array, writer) = (array.map(std::mem::take), needed(writer, "writer")?);
        let mut output = writer.take_output()?;
        output.write(&writer.importer.batch(needed(array, "array")?)?)?;
        writer.output = Some(output);
        Ok(())
    })
}

/// Completes the file and puts it in place. The writer is freed, even if this fails.
#[unsafe(no_mangle)]
pub extern "C" fn lath_writer_finish(writer: Option<Box<LathWriter>>) -> LathStatus {
    call(|| match needed(writer, "writer")?.take_output()? {
        Output::Path(writer) => writer.finish().map(drop),
        Output::Sink(writer) => writer.finish().map(drop),
    })
}

/// Frees the writer without making the file, or does nothing with NULL. A path keeps what it had.
#[unsafe(no_mangle)]
pub extern "C" fn lath_writer_abort(writer: Option<Box<LathWriter>>) {
    call(|| {
        drop(writer);
        Ok(())
    });
}
