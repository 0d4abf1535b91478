//! Writes rows as a folder of parts.

use lath_dataset::{
    Division, Location, Mode, Partition, ReadOptions, Span, Survey, WriteOptions, parse_size,
};

use crate::failure::{Failure, Result};
use crate::input::Found;
use crate::many::Dividing;
use crate::progress::Progress;
use crate::rows::{Rows, Selection};
use crate::stores::Stores;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Writing a folder")]
pub struct Folder {
    /// Go on with a write that did not finish, skipping the partitions that it completed
    #[arg(long, conflicts_with_all = ["append", "overwrite"])]
    resume: bool,
    /// The largest part, such as 512MB [default: one part for each partition]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_file_bytes: Option<u64>,
    #[command(flatten)]
    dividing: Dividing,
}

impl Folder {
    /// Adds these options to `options`. `mode` is what the others ask for.
    pub fn apply(&self, options: WriteOptions, mode: Mode) -> WriteOptions {
        let options = options.mode(if self.resume { Mode::Resume } else { mode });
        self.max_file_bytes
            .into_iter()
            .fold(options, WriteOptions::max_file_bytes)
    }

    /// Writes the partitions of `found` side by side.
    pub fn write_files(
        &self,
        found: &Found,
        selection: &Selection,
        stores: &Stores,
        write: WriteOptions,
        output: Location,
    ) -> Result {
        // Parts take whole batches of samples, so small batches fill them well.
        let read =
            selection.dataset_options(found, self.max_file_bytes.map(|bytes| bytes / 8), stores)?;
        let interleaved = selection.merging.interleaved;
        let division = match selection.limit {
            Some(_) => self
                .undivided("--limit")
                .map(|()| Division::Files(usize::MAX))?,
            None => self.dividing.division(interleaved),
        };
        let partitions = read.prune(&found.dataset)?.partitions(division)?;
        // A folder that is refused should be so before all the input has been read for its types.
        let job = write
            .whole_batches(interleaved)
            .fingerprint(&read)
            .begin(output, &partitions)?;
        if partitions.is_empty() {
            return Ok(job.commit([]).map(drop)?);
        }
        let survey = survey(&read, found, &partitions)?;
        let (description, progress) = (
            selection.settle(&read, &survey)?,
            Progress::start("converting", None),
        );
        let threads = lath::Crew::new(selection.threads).threads();
        let read = read.threads(threads.div_ceil(partitions.len().max(1)));
        job.inherit(&description)
            .run(&read.schema_of(&survey)?, |task, writer| {
                read.batches(&partitions[task], &survey)?
                    .try_for_each(|sourced| {
                        let batch = sourced?.batch;
                        progress.add(batch.num_rows());
                        writer.write(&batch)
                    })
            })?;
        Ok(())
    }

    /// Writes the rows of a stream, as one task.
    pub fn write_stream(&self, rows: Rows, write: WriteOptions, output: Location) -> Result {
        self.undivided("a stream")?;
        if self.resume {
            return Err(Failure::usage("a write from a stream cannot be resumed"));
        }
        let (job, progress) = (
            write.begin(output, &[])?.inherit(&rows.source.description),
            Progress::start("converting", rows.expected),
        );
        let mut writer = job.writer(0, &rows.schema)?;
        for batch in rows.batches {
            writer.write(&batch.inspect(|batch| progress.add(batch.num_rows()))?)?;
        }
        Ok(job.commit([writer.finish()?]).map(drop)?)
    }

    fn undivided(&self, because: &str) -> Result {
        let message = format!(
            "with {because}, the input is not divided; size the parts with --max-file-bytes"
        );
        if self.dividing == Dividing::default() {
            Ok(())
        } else {
            Err(Failure::usage(message))
        }
    }
}

fn survey(read: &ReadOptions, found: &Found, partitions: &[Partition]) -> lath::Result<Survey> {
    let _progress = Progress::start("finding the types", None);
    let mut pieces = partitions.iter().flat_map(|partition| partition.pieces());
    if !pieces.any(|piece| matches!(piece.span, Span::Bytes(_))) {
        return read.survey(&found.dataset);
    }
    // Only a survey of its pieces tells at which row each piece of a JSON Lines file starts.
    partitions
        .iter()
        .try_fold(Survey::default(), |mut all, partition| {
            all.merge(read.survey(partition)?).map(|()| all)
        })
}
