//! `lath convert`: writes the rows of its inputs to a file or a folder.

use std::io::Write;
use std::path::{Path, PathBuf};

use lath::{AtomicFile, Batch, Error, ErrorKind, Reader};
use lath_dataset::{Location, Mode, Upload, WriteOptions};
use lath_json::Compression;

use crate::failure::{Failure, Result};
use crate::folder::Folder;
use crate::input::{self, Format, Found, Inputs, Opened};
use crate::output::Settings;
use crate::progress::Progress;
use crate::rows::{Rows, Selection, Source};
use crate::stores::Stores;
use crate::terminal::{self, Stdout};

/// Convert between Parquet and JSON Lines, join or divide files, or rewrite them with other settings
#[derive(clap::Args)]
#[command(
    override_usage = "lath convert [OPTIONS] <INPUT>... <OUTPUT>",
    mut_arg("names", with_output)
)]
#[command(after_help = "\
Examples:
  lath convert events.jsonl.gz events.parquet
  lath convert trips.parquet trips.parquet --codec zstd --compact --bloom driver
  lath convert today.parquet trips.parquet --append
  lath convert 'raw/*.jsonl.gz' s3://bucket/clean/ --where 'score > 0.5' --max-file-bytes 512MB

The output appears, or is replaced, only once it is complete, so a file may be its own output. Types, field ids and \
key-value metadata are kept, and with them what pandas, Polars, Spark and others mean by the columns. So are the \
input's codec, bloom filters and sort order, and the row groups of a lone input.")]
pub struct Convert {
    #[command(flatten)]
    inputs: Inputs,
    #[arg(skip)]
    output: PathBuf,
    /// The output's format [default: by its suffix, or else Parquet for a folder]
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
    /// Add the rows to a Parquet file that has the same columns, or add parts to a folder
    #[arg(long, conflicts_with = "overwrite")]
    append: bool,
    /// Replace the parts that an earlier write left in a folder, or let several inputs replace a file
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    folder: Folder,
}

/// The output is parsed as the last input. As an argument of its own, clap would allow no option just before it.
fn with_output(inputs: clap::Arg) -> clap::Arg {
    let help = format!(
        "{}\n\nThe last is the OUTPUT: a path or URL that ends in .parquet, .jsonl, .jsonl.gz or .jsonl.zst, or in / for \
         a folder; or - for standard output",
        inputs.get_help().unwrap_or_default()
    );
    inputs.help(help)
}

impl Convert {
    pub fn run(mut self, stores: &Stores) -> Result {
        self.output = self
            .inputs
            .take_last()
            .ok_or_else(|| Failure::usage("give an <OUTPUT> after the input"))?;
        let output = stores.locate(&self.output)?;
        if output.to_string().ends_with('/') || !self.is_stdout() && self.output.is_dir() {
            return self.write_folder(output, stores);
        }
        let (format, opened) = (
            self.file_format(&output)?,
            self.selection.choose(&self.inputs, stores)?,
        );
        if let Opened::Many(found) = &opened {
            self.check_replacing(found, &output)?;
        }
        // An attempt that fails leaves nothing behind, so the first rows' types are worth a try: it saves a pass.
        if let Opened::Lines(lines) = &opened
            && !input::is_stream(&self.output)
            && let Some((rows, notes)) = self.selection.presume(lines)
            && self.write_file(rows, format, &output).is_ok()
        {
            notes.iter().for_each(terminal::note);
            return Ok(());
        }
        let progress = Progress::start("finding the types", None);
        let rows = self.selection.rows(opened, &self.inputs, stores)?;
        drop(progress);
        self.write_file(rows, format, &output)
    }

    fn is_stdout(&self) -> bool {
        self.output == Path::new("-")
    }

    fn file_format(&self, output: &Location) -> Result<Format> {
        let unknown =
            "end the output's name in .parquet or .jsonl, or in / for a folder, or give --to";
        let format = self
            .to
            .or(Format::from_name(&output.to_string()))
            .ok_or_else(|| Failure::usage(unknown))?;
        if self.folder != Folder::default() {
            return Err(Failure::usage(
                "the options under \"Writing a folder\" need an output that ends in /",
            ));
        }
        if self.append && (format != Format::Parquet || self.is_stdout() || output.is_url()) {
            return Err(Failure::usage(
                "--append needs a Parquet file on this machine, or a folder, as the output",
            ));
        }
        if self.is_stdout() && terminal::is_terminal() {
            return Err(Failure::usage(
                "standard output is a terminal; redirect it, or use `lath cat`",
            ));
        }
        Ok(format)
    }

    /// `convert *.parquet` with its output forgotten must not destroy the last file, and a second `convert in in/all`
    /// must not read what the first wrote.
    fn check_replacing(&self, found: &Found, output: &Location) -> Result {
        if found.lone().is_some() || input::is_stream(&self.output) || output.file().is_err() {
            return Ok(());
        }
        let real = |path: &str| std::fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let target = real(&output.to_string());
        let is_output =
            |path: &str| Path::new(path).file_name() == target.file_name() && real(path) == target;
        if found
            .dataset
            .pieces()
            .iter()
            .any(|piece| is_output(piece.file.path()))
            && !found
                .named
                .iter()
                .any(|input| is_output(&input.to_string()))
        {
            return Err(Failure::usage(format!(
                "{output} is among the files of the input; write it somewhere else"
            )));
        }
        if found.named.len() > 1 && !self.append && !self.overwrite {
            return Err(Failure::usage(format!(
                "{output} exists; to replace it with several inputs, give --overwrite"
            )));
        }
        Ok(())
    }

    fn write_file(&self, rows: Rows, format: Format, output: &Location) -> Result {
        let (progress, threads) = (
            Progress::start("converting", rows.expected),
            self.selection.threads,
        );
        let batches = rows.batches.map(|batch| {
            batch
                .inspect(|batch| progress.add(batch.num_rows()))
                .map_err(|error| error.in_file(self.inputs.label()))
        });
        let blame = |error: Error| {
            if self.is_stdout() {
                error
            } else {
                error.in_file(output)
            }
        };
        if format == Format::Jsonl {
            let by_suffix =
                (!self.is_stdout()).then(|| Compression::from_name(&output.to_string()));
            let (compression, escape) = self.settings.json_lines(by_suffix)?;
            let options = lath_json::WriteOptions::new()
                .compression(compression)
                .escape(escape)
                .threads(threads);
            return Ok(write_lines(options.writer(self.create(output)?)?, batches).map_err(blame)?);
        }
        if rows.schema.fields().is_empty() {
            let message = "it has no columns, and a Parquet file needs one; name some with --columns or --type";
            return Err(Error::new(ErrorKind::Schema, message)
                .in_file(self.inputs.label())
                .into());
        }
        let mut source = rows.source;
        // New row groups are to be like the file's own. If it cannot be opened, the append says why.
        if self.append {
            (source.file, source.is_lone) = (Reader::open(self.path(output)).ok(), false);
        }
        let builder = lath::Writer::builder(rows.schema).inherit(&source.description);
        let builder = self.settings.parquet(&source)?(builder).threads(threads);
        if self.append {
            return Ok(write_parquet(builder.append(self.path(output))?, batches).map(drop)?);
        }
        let written = builder
            .from_writer(self.create(output)?)
            .and_then(|writer| write_parquet(writer, batches));
        Ok(written.map_err(blame)?.commit()?)
    }

    /// The output on this machine. Its name need not be UTF-8.
    fn path(&self, output: &Location) -> PathBuf {
        if self.output.to_str().is_some() {
            output.to_string().into()
        } else {
            self.output.clone()
        }
    }

    fn create(&self, output: &Location) -> lath::Result<Box<dyn Upload>> {
        Ok(match () {
            _ if self.is_stdout() => Box::new(Stdout),
            _ if output.is_url() => output.create()?,
            _ => Box::new(AtomicFile::create(self.path(output))?),
        })
    }

    fn write_folder(&self, output: Location, stores: &Stores) -> Result {
        if self.inputs.only().is_some_and(input::is_stream) {
            let rows = self.selection.open(&self.inputs, stores)?;
            let options = self.folder_options(&output, &rows.source)?;
            return self.folder.write_stream(rows, options, output);
        }
        let found = self.inputs.find(stores)?;
        let options = self.folder_options(&output, &Source::of(&found))?;
        self.folder
            .write_files(&found, &self.selection, stores, options, output)
    }

    fn folder_options(&self, output: &Location, source: &Source) -> Result<WriteOptions> {
        let name = output.to_string();
        let name = name.trim_end_matches('/');
        let options = match self
            .to
            .or(Format::from_name(name))
            .unwrap_or(Format::Parquet)
        {
            Format::Parquet => WriteOptions::parquet(self.settings.parquet(source)?),
            Format::Jsonl => {
                let by_suffix =
                    Some(Compression::from_name(name)).filter(|named| *named != Compression::None);
                let (compression, escape) = self.settings.json_lines(by_suffix)?;
                WriteOptions::json_lines(compression, escape)
            }
        };
        let mode = match (self.append, self.overwrite) {
            (true, _) => Mode::Append,
            (_, true) => Mode::Overwrite,
            _ => Mode::Create,
        };
        Ok(self
            .folder
            .apply(options.threads(self.selection.threads), mode))
    }
}

fn write_lines(
    mut writer: lath_json::Writer<Box<dyn Upload>>,
    mut batches: impl Iterator<Item = lath::Result<Batch>>,
) -> lath::Result<()> {
    batches.try_for_each(|batch| writer.write(&batch?.without_meaning()?))?;
    writer.finish()?.commit()
}

fn write_parquet<W: Write>(
    mut writer: lath::Writer<W>,
    mut batches: impl Iterator<Item = lath::Result<Batch>>,
) -> lath::Result<W> {
    batches.try_for_each(|batch| writer.write(&batch?))?;
    writer.finish()
}
