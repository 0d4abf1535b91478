//! Writes a folder of parts: the settings, and the checks with which a write begins.
//!
//! A `job` is one write. Each of its `task`s fills numbered `part`s and leaves a receipt, and the commit names those
//! parts in the manifest.

mod job;
mod part;
mod task;

use std::fmt::{self, Debug};
use std::sync::Arc;

pub use job::Job;
use job::Ticket;
use lath::{Result, Schema, Writer, WriterBuilder};
use lath_json::{Compression, Escape};
pub use task::{Receipt, TaskWriter};
use twox_hash::XxHash64;

use crate::find::is_hidden;
use crate::manifest::{MANIFEST, Manifest, Unfinished};
use crate::storage::{Object, Store, as_folder, split_name};
use crate::{Format, Location, Partition, versioned};

/// What to do about a folder that already holds data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Refuse it.
    #[default]
    Create,
    /// Add parts, whose names sort after those of earlier writes.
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
    pub fn parquet(configure: impl Fn(WriterBuilder) -> WriterBuilder + Send + Sync + 'static) -> WriteOptions {
        WriteOptions {
            encoding: Encoding::Parquet(Arc::new(configure)),
            mode: Mode::default(),
            select: None,
            max_file_bytes: None,
            whole_batches: false,
            extension: None,
            threads: 0,
            fingerprints: Vec::new(),
        }
    }

    /// JSON Lines parts.
    pub fn json_lines(compression: Compression, escape: Escape) -> WriteOptions {
        WriteOptions { encoding: Encoding::JsonLines(compression, escape), ..WriteOptions::new() }
    }

    /// What to do about a folder that already holds data. By default it is refused.
    pub fn mode(self, mode: Mode) -> WriteOptions {
        WriteOptions { mode, ..self }
    }

    /// Writes only these columns, in this order. One that the schema lacks is an error.
    pub fn select(self, paths: impl IntoIterator<Item = impl Into<String>>) -> WriteOptions {
        WriteOptions { select: Some(paths.into_iter().map(Into::into).collect()), ..self }
    }

    /// The largest part, as stored. Only a part of one row can be larger. By default each task writes one part.
    pub fn max_file_bytes(self, bytes: u64) -> WriteOptions {
        WriteOptions { max_file_bytes: Some(bytes), ..self }
    }

    /// Never divides a batch between parts, so that interleaved samples stay whole. A part of one batch can then be
    /// larger than the maximum.
    pub fn whole_batches(self, whole_batches: bool) -> WriteOptions {
        WriteOptions { whole_batches, ..self }
    }

    /// The parts' suffix, in place of `parquet` or `jsonl`. That of any compression of JSON Lines follows it.
    pub fn extension(self, extension: &str) -> WriteOptions {
        WriteOptions { extension: Some(extension.trim_start_matches('.').to_owned()), ..self }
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
        let ticket = self.claim(&output, inputs).map_err(|error| error.in_file(&output))?;
        Job::new(self, &output, ticket)
    }

    /// Takes up, in another process, the job that gave this [`ticket`](Job::ticket).
    pub fn join(&self, output: impl Into<Location>, ticket: &str) -> Result<Job> {
        Job::new(self, &output.into(), versioned::parse(ticket, "a ticket")?)
    }

    /// Checks the folder against the mode, and records the write in its manifest.
    fn claim(&self, output: &Location, inputs: &[Partition]) -> Result<Ticket> {
        let (store, folder, suffix) = (&**output.store()?, as_folder(&output.whole_path()?.0), self.suffix()?);
        if self.max_file_bytes == Some(0) {
            return Err(error!(Usage, "the largest part cannot be 0 bytes"));
        }
        if self.mode == Mode::Resume && inputs.is_empty() && self.fingerprints.is_empty() {
            return Err(error!(Usage, "to resume, give inputs or a fingerprint by which to know the write"));
        }
        if output.is_http() || store.stat(folder.trim_end_matches('/'))?.is_some() {
            return Err(error!(Usage, "this is a file, not a folder"));
        }
        let (mut manifest, fingerprint) = (Manifest::load(store, &folder)?.unwrap_or_default(), self.digest(inputs));
        let tasks = (!inputs.is_empty()).then_some(inputs.len());
        if self.mode == Mode::Resume
            && let Some(ticket) = Ticket::resuming(&manifest, &fingerprint, tasks)?
        {
            return Ok(ticket);
        }
        self.check_contents(store, &folder, &suffix, &manifest, inputs)?;
        let replaces = self.mode != Mode::Append;
        let tag = format!("{:012x}", hash(&format!("{fingerprint} {}", manifest.tags.len())) >> 16);
        let first = if replaces { 0 } else { manifest.next };
        manifest.tags.push(tag.clone());
        manifest.unfinished = Some(Unfinished { fingerprint, replaces, first });
        store.put(&format!("{folder}{MANIFEST}"), &versioned::print(&manifest))?;
        Ok(Ticket::starting(tag, first, tasks))
    }

    fn check_contents(
        &self,
        store: &dyn Store,
        folder: &str,
        suffix: &str,
        manifest: &Manifest,
        inputs: &[Partition],
    ) -> Result<()> {
        if !store.is_folder(folder)? {
            return Ok(());
        }
        let real = as_folder(&store.canonical(folder));
        for file in inputs.iter().flat_map(|input| input.pieces()).map(|piece| &piece.file) {
            let (own, path) = (file.store()?, &file.object.path);
            if [path, split_name(path).0].iter().any(|path| as_folder(&own.canonical(path)).starts_with(&real)) {
                return Err(error!(Usage, "it holds the input {:?}; write to another folder", file.path()));
            }
        }
        if self.mode == Mode::Append {
            return Ok(());
        }
        let is_data = |path: &str, is_folder: bool| {
            let (above, name) = split_name(path);
            let is_visible = !is_hidden(name, is_folder) && !above.split('/').any(|part| is_hidden(part, true));
            is_visible && (is_folder || Format::from_name(name).is_some() || name.ends_with(suffix))
        };
        let (owned, data) = (manifest.owned(), store.list(folder, true, &is_data)?);
        let names = data.iter().map(|Object { path, .. }| &path[folder.len()..]);
        match (names.clone().filter(|name| !owned.is_ours(name)).min(), self.mode) {
            (Some(name), _) => Err(error!(
                Usage,
                "it holds data that lath did not write there, such as {name:?}; append, or use another folder"
            )),
            (None, Mode::Create) if !data.is_empty() && manifest.unfinished.is_some() => {
                Err(error!(Usage, "it holds a write that has not finished; resume or overwrite it"))
            }
            (None, Mode::Create) if !data.is_empty() => {
                Err(error!(Usage, "it already holds data; append to it or overwrite it"))
            }
            _ => Ok(()),
        }
    }

    /// What follows a part's name, from its first dot.
    fn suffix(&self) -> Result<String> {
        let (usual, codec) = match &self.encoding {
            Encoding::Parquet(_) => ("parquet", None),
            Encoding::JsonLines(compression, _) => ("jsonl", Some(compression.suffix())),
        };
        let extension = self.extension.as_deref().unwrap_or(usual);
        let suffix = format!(".{extension}{}", codec.filter(|codec| !extension.ends_with(codec)).unwrap_or_default());
        let is_plain = !extension.is_empty() && extension.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
        let is_other_format =
            Format::from_name(&suffix).is_some_and(|named| (named == Format::Parquet) == codec.is_some());
        if !is_plain || is_other_format || Compression::from_name(&suffix).suffix() != codec.unwrap_or_default() {
            return Err(error!(Usage, "the extension {extension:?} does not suit the parts' format and compression"));
        }
        Ok(suffix)
    }

    /// The fingerprint of the inputs and options.
    fn digest(&self, inputs: &[Partition]) -> String {
        let of_input = |input: &Partition| {
            let pieces = input.pieces().iter().map(|piece| (&piece.file.object, &piece.span));
            hash(&format!("{:?}", pieces.collect::<Vec<_>>()))
        };
        format!("{:016x}", hash(&format!("{self:?} {:?}", inputs.iter().map(of_input).collect::<Vec<_>>())))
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
            Encoding::Parquet(configure) => {
                all.field("parquet", &configure(Writer::builder(Schema::default())).threads(0))
            }
            Encoding::JsonLines(compression, escape) => all.field("json_lines", &(compression, escape)),
        };
        all.field("select", &self.select)
            .field("max_file_bytes", &self.max_file_bytes)
            .field("whole_batches", &self.whole_batches)
            .field("extension", &self.extension)
            .field("fingerprints", &self.fingerprints)
            .finish_non_exhaustive()
    }
}
