//! Writes a folder of parts: the settings, and how a write claims its `target`.
//!
//! A `job` is one write. Each of its `task`s fills numbered `part`s and leaves a receipt, and the commit names those
//! parts in the manifest.

mod agreement;
mod job;
mod joining;
mod part;
mod target;
mod task;

use std::fmt::{self, Debug};
use std::sync::Arc;

pub use job::Job;
use job::Ticket;
use lath::{Description, ErrorKind, Result, Schema, Writer, WriterBuilder};
use lath_json::{Compression, Escape};
use target::Target;
pub use task::{Receipt, TaskWriter};
use twox_hash::XxHash64;

use crate::manifest::{Manifest, Unfinished};
use crate::storage::as_folder;
use crate::{FindOptions, Format, Location, Partition, ReadOptions, Survey, versioned};

/// What to do about a folder that already holds data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Refuse it.
    #[default]
    Create,
    /// Add parts, whose names sort after those of earlier writes. Types that conflict with the folder's are refused.
    Append,
    /// Go on with the last write, whose fingerprint must be the same, and skip the tasks that it finished.
    Resume,
    /// Replace the parts of earlier writes, once the new ones are complete. A folder that holds an input, or data that
    /// lath did not write as a part, is refused.
    Overwrite,
}

#[derive(Clone)]
enum Encoding {
    Parquet(Arc<dyn Fn(WriterBuilder) -> WriterBuilder + Send + Sync>),
    JsonLines(Compression, Escape),
}

/// The settings of a folder's parts.
///
/// ```
/// use lath::{Batch, Codec};
/// use lath_dataset::WriteOptions;
///
/// # let folder = tempfile::tempdir()?;
/// let batch = Batch::new([("id", vec![1i64, 2])])?;
/// let options = WriteOptions::parquet(|file| file.codec(Codec::Zstd(3))).max_file_bytes(512 << 20);
/// let job = options.begin(folder.path(), &[])?;
/// let mut writer = job.writer(0, batch.schema())?;
/// writer.write(&batch)?;
/// let parts = job.commit([writer.finish()?])?;
/// assert!(parts[0].name.starts_with("part-00000-00000-"));
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct WriteOptions {
    encoding: Encoding,
    mode: Mode,
    select: Option<Vec<String>>,
    max_file_bytes: Option<u64>,
    whole_batches: bool,
    extension: Option<String>,
    threads: usize,
    fingerprints: Vec<u64>,
    /// Set by [`Job::inherit`].
    source: Description,
}

impl Default for WriteOptions {
    fn default() -> WriteOptions {
        WriteOptions::parquet(|file| file)
    }
}

impl WriteOptions {
    /// Parquet parts with the default settings.
    pub fn new() -> WriteOptions {
        WriteOptions::default()
    }

    /// Parquet parts, with the settings that `configure` makes.
    pub fn parquet(
        configure: impl Fn(WriterBuilder) -> WriterBuilder + Send + Sync + 'static,
    ) -> WriteOptions {
        WriteOptions {
            encoding: Encoding::Parquet(Arc::new(configure)),
            mode: Mode::default(),
            select: None,
            max_file_bytes: None,
            whole_batches: false,
            extension: None,
            threads: 0,
            fingerprints: Vec::new(),
            source: Description::default(),
        }
    }

    /// JSON Lines parts.
    pub fn json_lines(compression: Compression, escape: Escape) -> WriteOptions {
        WriteOptions {
            encoding: Encoding::JsonLines(compression, escape),
            ..WriteOptions::new()
        }
    }

    /// What to do about a folder that already holds data. By default it is refused.
    pub fn mode(self, mode: Mode) -> WriteOptions {
        WriteOptions { mode, ..self }
    }

    /// Writes only these columns, in this order. One that the schema lacks is an error.
    pub fn select(self, paths: impl IntoIterator<Item = impl Into<String>>) -> WriteOptions {
        WriteOptions {
            select: Some(paths.into_iter().map(Into::into).collect()),
            ..self
        }
    }

    /// The largest part, as stored. Only a part of one row can be larger. By default each task writes one part.
    pub fn max_file_bytes(self, bytes: u64) -> WriteOptions {
        WriteOptions {
            max_file_bytes: Some(bytes),
            ..self
        }
    }

    /// Never divides a batch between parts, so that interleaved samples stay whole. A part of one batch can then be
    /// larger than the maximum.
    pub fn whole_batches(self, whole_batches: bool) -> WriteOptions {
        WriteOptions {
            whole_batches,
            ..self
        }
    }

    /// The parts' suffix, in place of `parquet` or `jsonl`. That of any compression of JSON Lines follows it.
    pub fn extension(self, extension: &str) -> WriteOptions {
        WriteOptions {
            extension: Some(extension.trim_start_matches('.').to_owned()),
            ..self
        }
    }

    /// The most threads to use, counting the caller's. The default, 0, is one for each core.
    pub fn threads(self, threads: usize) -> WriteOptions {
        WriteOptions { threads, ..self }
    }

    /// Adds to the fingerprint something else that decides what is written, such as the [`ReadOptions`](crate::ReadOptions)
    /// or the version of a pipeline. Only a hash of it is stored.
    pub fn fingerprint(mut self, of: impl Debug) -> WriteOptions {
        self.fingerprints.push(hash(&format!("{of:?}")));
        self
    }

    /// Begins a write to the folder at `output`, which is made if need be. There is to be one task for each of
    /// `inputs`; leave them empty if the rows come from elsewhere.
    ///
    /// Readers go on seeing what the folder held until the job is [committed](Job::commit).
    pub fn begin(&self, output: impl Into<Location>, inputs: &[Partition]) -> Result<Job> {
        let output = output.into();
        let ticket = self
            .claim(&output, inputs)
            .map_err(|error| error.in_file(&output))?;
        Job::new(self, &output, ticket)
    }

    /// Takes up, in another process, the job that gave this [`ticket`](Job::ticket).
    pub fn join(&self, output: impl Into<Location>, ticket: &str) -> Result<Job> {
        Job::new(self, &output.into(), versioned::parse(ticket, "a ticket")?)
    }

    /// Checks the folder against the mode, and records the write in its manifest.
    fn claim(&self, output: &Location, inputs: &[Partition]) -> Result<Ticket> {
        let (store, folder, suffix) = (
            &**output.store()?,
            as_folder(&output.whole_path()?.0),
            self.suffix()?,
        );
        if self.max_file_bytes == Some(0) {
            return Err(error!(Usage, "the largest part cannot be 0 bytes"));
        }
        if self.mode == Mode::Resume && inputs.is_empty() && self.fingerprints.is_empty() {
            return Err(error!(
                Usage,
                "to resume, give inputs or a fingerprint by which to know the write"
            ));
        }
        if output.is_http() || store.stat(folder.trim_end_matches('/'))?.is_some() {
            return Err(error!(Usage, "this is a file, not a folder"));
        }
        let target = Target {
            store,
            folder: &folder,
            suffix: &suffix,
        };
        let (fingerprint, tasks) = (
            self.digest(inputs),
            (!inputs.is_empty()).then_some(inputs.len()),
        );
        let (manifest, mut ticket) = Manifest::update(store, &folder, |manifest| {
            if self.mode == Mode::Resume
                && let Some(ticket) = Ticket::resuming(manifest, &fingerprint, tasks)?
            {
                return Ok(ticket);
            }
            target.check_apart_from(inputs)?;
            target.check_contents(self.mode, manifest)?;
            let (tag, replaces) = (
                target.new_tag(&fingerprint, manifest)?,
                self.mode != Mode::Append,
            );
            let first = if replaces { 0 } else { manifest.next };
            manifest.tags.push(tag.clone());
            manifest.unfinished = Some(Unfinished {
                fingerprint: fingerprint.clone(),
                replaces,
                first,
            });
            Ok(Ticket::starting(tag, first, tasks))
        })?;
        if manifest
            .unfinished
            .is_some_and(|unfinished| !unfinished.replaces)
        {
            ticket.existing = self.existing_types(output)?.map(Arc::new);
        }
        Ok(ticket)
    }

    /// The types in the folder that new parts must agree with. One JSON Lines file never conflicts with another.
    fn existing_types(&self, output: &Location) -> Result<Option<Survey>> {
        let read = ReadOptions::new()
            .hive(false)
            .threads(self.threads)
            .skip_bad_files(drop)
            .skip_bad_lines(drop);
        let is_parquet = matches!(self.encoding, Encoding::Parquet(_));
        let mut existing: Option<Survey> = None;
        for format in [Format::Parquet]
            .into_iter()
            .chain(is_parquet.then_some(Format::JsonLines))
        {
            match FindOptions::new()
                .format(format)
                .allow_empty(true)
                .open([output])
            {
                Ok(found) if found.pieces().is_empty() => {}
                // It holds only what an unfinished write has left.
                Err(error) if error.kind() == ErrorKind::Truncated => {}
                found => existing
                    .get_or_insert_default()
                    .merge(read.survey(&found?)?)?,
            }
        }
        Ok(existing)
    }

    /// What follows a part's name, from its first dot.
    fn suffix(&self) -> Result<String> {
        let (usual, codec) = match &self.encoding {
            Encoding::Parquet(_) => ("parquet", None),
            Encoding::JsonLines(compression, _) => ("jsonl", Some(compression.suffix())),
        };
        let extension = self.extension.as_deref().unwrap_or(usual);
        let suffix = format!(
            ".{extension}{}",
            codec
                .filter(|codec| !extension.ends_with(codec))
                .unwrap_or_default()
        );
        let is_plain = !extension.is_empty()
            && extension
                .chars()
                .all(|c| c.is_alphanumeric() || "._-".contains(c));
        let is_other_format = Format::from_name(&suffix)
            .is_some_and(|named| (named == Format::Parquet) == codec.is_some());
        if !is_plain
            || is_other_format
            || Compression::from_name(&suffix).suffix() != codec.unwrap_or_default()
        {
            return Err(error!(
                Usage,
                "the extension {extension:?} does not suit the parts' format and compression"
            ));
        }
        Ok(suffix)
    }

    /// The fingerprint of the inputs and options.
    fn digest(&self, inputs: &[Partition]) -> String {
        let of_input = |input: &Partition| {
            let pieces = input
                .pieces()
                .iter()
                .map(|piece| (&piece.file.object, &piece.span));
            hash(&format!("{:?}", pieces.collect::<Vec<_>>()))
        };
        format!(
            "{:016x}",
            hash(&format!(
                "{self:?} {:?}",
                inputs.iter().map(of_input).collect::<Vec<_>>()
            ))
        )
    }
}

fn hash(text: &str) -> u64 {
    XxHash64::oneshot(0, text.as_bytes())
}

/// The settings that decide what is written.
impl Debug for WriteOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut all = f.debug_struct("WriteOptions");
        match &self.encoding {
            Encoding::Parquet(configure) => all.field(
                "parquet",
                &configure(Writer::builder(Schema::default())).threads(0),
            ),
            Encoding::JsonLines(compression, escape) => {
                all.field("json_lines", &(compression, escape))
            }
        };
        all.field("select", &self.select)
            .field("max_file_bytes", &self.max_file_bytes)
            .field("whole_batches", &self.whole_batches)
            .field("extension", &self.extension)
            .field("fingerprints", &self.fingerprints)
            .finish_non_exhaustive()
    }
}
