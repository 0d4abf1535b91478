//! The options for reading many files as one table, and for dividing them.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use lath_dataset::{Division, Missing, ReadOptions, parse_size};

use crate::failure::Result;
use crate::input::Inputs;
use crate::rows::schema_of;
use crate::stores::Stores;
use crate::terminal;

/// How to make one table of many files. These work on one file too.
#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Reading many files")]
pub struct Merging {
    /// Give exactly the columns and types of this file: cast, fill with nulls, and drop the rest
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// What to do about a column that a file lacks [default: null, unless it is named and no file has it]
    #[arg(long, value_name = "WHAT")]
    missing: Option<Lacking>,
    /// Add a column with the path of each row's file
    #[arg(long, value_name = "NAME")]
    file_column: Option<String>,
    /// Add a column with each row's number in its file, from 0
    #[arg(long, value_name = "NAME")]
    row_column: Option<String>,
    /// Make no columns of key=value folders
    #[arg(long)]
    no_hive: bool,
    /// Report each damaged file and leave out what cannot be read of it, instead of failing
    #[arg(long)]
    skip_bad_files: bool,
    /// Read interleaved samples: give the 8 reserved columns first, and never cut a run of rows with one sample_id
    #[arg(long)]
    pub interleaved: bool,
    /// The most memory that a batch of samples takes, unless it is one sample [default: 64MB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, requires = "interleaved")]
    max_batch_bytes: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Lacking {
    Null,
    Error,
}

impl Merging {
    /// Adds these options to `options`. Batches of samples are by default no larger than `most_bytes`.
    pub fn apply(
        &self,
        mut options: ReadOptions,
        most_bytes: Option<u64>,
        stores: &Stores,
    ) -> Result<ReadOptions> {
        if let Some(name) = &self.schema {
            options = options.schema(schema_of(&Inputs::one(name), stores)?);
        }
        options = options.missing(match self.missing {
            None => Missing::FillSome,
            Some(Lacking::Null) => Missing::FillAll,
            Some(Lacking::Error) => Missing::Fail,
        });
        options = self
            .file_column
            .iter()
            .fold(options, ReadOptions::file_column);
        options = self
            .row_column
            .iter()
            .fold(options, ReadOptions::row_column);
        if self.no_hive {
            options = options.hive(false);
        }
        if self.skip_bad_files {
            options = options.skip_bad_files(|error| {
                terminal::say(format_args!("lath: skipped a file: {error}"))
            });
        }
        let batch_bytes = self
            .max_batch_bytes
            .unwrap_or(most_bytes.unwrap_or(u64::MAX).clamp(1, 64_000_000));
        Ok(if self.interleaved {
            options.interleaved(Some(batch_bytes))
        } else {
            options
        })
    }

    pub fn has_schema(&self) -> bool {
        self.schema.is_some()
    }
}

/// How to divide the inputs into partitions. By default each file is one.
#[derive(clap::Args, Default, PartialEq)]
pub struct Dividing {
    /// Put as many files in a partition as fit in this stored size, such as 128MB, and cut larger ones
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    blocksize: Option<u64>,
    /// Put this many files in a partition [default: 1]
    #[arg(long, value_name = "N")]
    files_per_partition: Option<NonZeroUsize>,
}

impl Dividing {
    pub fn division(&self, keep_files_whole: bool) -> Division {
        if self.files_per_partition.and(self.blocksize).is_some() {
            terminal::note("--blocksize is ignored, because --files-per-partition is given");
        }
        match (self.files_per_partition, self.blocksize) {
            (None, Some(size)) if keep_files_whole => Division::WholeFiles(size),
            (None, Some(size)) => Division::Blocksize(size),
            (count, _) => Division::Files(count.map_or(1, NonZeroUsize::get)),
        }
    }
}
