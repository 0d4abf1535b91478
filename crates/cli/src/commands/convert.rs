//! `lath convert`: writes the rows of one file to another.

use std::io::Write;
use std::path::{Path, PathBuf};

use lath::{AtomicFile, Batch, Error, ErrorKind};
use lath_json::{Compression, WriteOptions};

use crate::failure::{Failure, Result};
use crate::input::{self, Format, Opened};
use crate::output::Settings;
use crate::progress::Progress;
use crate::rows::{Rows, Selection};
use crate::terminal::{self, Stdout};

/// Convert between Parquet and JSON Lines, or rewrite a file with other settings
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lath convert events.jsonl.gz events.parquet
  lath convert trips.parquet trips.parquet --codec zstd --compact --bloom driver
  lath convert today.parquet trips.parquet --append

The output appears, or is replaced, only once it is complete, so it may be the input itself. Types, field ids and \
key-value metadata are kept.")]
pub struct Convert {
    /// A Parquet or JSON Lines file, or - for standard input
    input: PathBuf,
    /// A name that ends in .parquet, .jsonl, .jsonl.gz or .jsonl.zst, or - for standard output
    output: PathBuf,
    /// The output's format [default: by its suffix]
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
    /// Add the rows to an existing Parquet file that has the same columns, leaving its row groups as they are
    #[arg(long)]
    append: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    settings: Settings,
}

impl Convert {
    pub fn run(self) -> Result {
        let format = self.format()?;
        let opened = input::open_any(&self.input, self.selection.from)?;
        // An attempt that fails leaves nothing behind, so the first rows' types are worth a try: it saves a pass.
        if let Opened::Lines(lines) = &opened
            && self.is_atomic()
            && let Some((rows, notes)) = self.selection.presume(lines)
            && self.write(rows, format).is_ok()
        {
            notes.iter().for_each(terminal::note);
            return Ok(());
        }
        let progress = Progress::start("finding the types", None);
        let rows = self.selection.rows(opened, &self.input)?;
        drop(progress);
        self.write(rows, format)
    }

    fn is_stdout(&self) -> bool {
        self.output == Path::new("-")
    }

    fn is_atomic(&self) -> bool {
        !self.is_stdout() && !self.output.metadata().is_ok_and(|about| !about.is_file())
    }

    fn format(&self) -> Result<Format> {
        let name = self.output.to_string_lossy().to_lowercase();
        let is_parquet = [".parquet", ".parq", ".pq"].iter().any(|suffix| name.ends_with(suffix));
        let format = match self.to {
            Some(format) => format,
            None if is_parquet => Format::Parquet,
            None if lath_json::is_json_lines(&name) => Format::Jsonl,
            None => return Err(Failure::usage("end the output's name in .parquet or .jsonl, or give --to")),
        };
        if self.append && (format != Format::Parquet || self.is_stdout()) {
            return Err(Failure::usage("--append needs a Parquet file as the output"));
        }
        if self.is_stdout() && terminal::is_terminal() {
            return Err(Failure::usage("standard output is a terminal; redirect it, or use `lath cat`"));
        }
        Ok(format)
    }

    fn write(&self, rows: Rows, format: Format) -> Result {
        let progress = Progress::start("converting", rows.expected);
        let batches = rows.batches.inspect(|batch| progress.add(batch.as_ref().map_or(0, Batch::num_rows)));
        if format == Format::Jsonl {
            let by_suffix = (!self.is_stdout()).then(|| Compression::from_name(&self.output.to_string_lossy()));
            let options = self.settings.json_lines(by_suffix)?.threads(self.selection.threads);
            if self.is_stdout() {
                return Ok(write_lines(&options, Stdout, batches).map(drop)?);
            }
            let written = write_lines(&options, AtomicFile::create(&self.output)?, batches);
            return Ok(written.map_err(|error| error.in_file(self.output.display()))?.commit()?);
        }
        if rows.schema.fields().is_empty() {
            let message = "it has no columns, and a Parquet file needs one; name some with --columns or --type";
            return Err(Error::new(ErrorKind::Schema, message).in_file(input::label(&self.input)).into());
        }
        let builder = self.settings.parquet(&rows.schema, rows.file.as_ref())?.threads(self.selection.threads);
        Ok(match (self.is_stdout(), self.append) {
            (true, _) => write_parquet(builder.from_writer(Stdout)?, batches),
            (false, true) => write_parquet(builder.append(&self.output)?, batches),
            (false, false) => write_parquet(builder.create(&self.output)?, batches),
        }?)
    }
}

fn write_lines<W: Write>(
    options: &WriteOptions,
    out: W,
    mut batches: impl Iterator<Item = lath::Result<Batch>>,
) -> lath::Result<W> {
    let mut writer = options.writer(out)?;
    batches.try_for_each(|batch| writer.write(&batch?))?;
    writer.finish()
}

fn write_parquet<W: Write>(
    mut writer: lath::Writer<W>,
    mut batches: impl Iterator<Item = lath::Result<Batch>>,
) -> lath::Result<()> {
    batches.try_for_each(|batch| writer.write(&batch?))?;
    writer.finish().map(drop)
}
