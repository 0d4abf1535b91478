//! The `lath` command: parses the arguments, runs one command, and turns the outcome into an exit code.

mod commands;
mod failure;
mod folder;
mod grid;
mod input;
mod many;
mod output;
mod progress;
mod report;
mod rows;
#[cfg(unix)]
mod signals;
mod stores;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::failure::Failure;

/// Look at, check and convert Parquet and JSON Lines files
#[derive(Parser)]
#[command(name = "lath", version, max_term_width = 110, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

const AFTER_HELP: &str = "\
Examples:
  lath info trips.parquet
  lath cat trips.parquet --columns driver,fare --limit 5
  lath convert events.jsonl events.parquet --codec zstd
  lath convert shards/ s3://bucket/clean/ --blocksize 128MB

The exit code is 0 for success, 1 for bad data or a failure to read or write, and 2 for bad usage.";

fn main() -> ExitCode {
    let outcome = match Arguments::try_parse() {
        #[cfg(unix)]
        Ok(arguments) => signals::with_cleanup(|| arguments.command.run()),
        #[cfg(not(unix))]
        Ok(arguments) => arguments.command.run(),
        Err(refusal) if refusal.use_stderr() => {
            refusal.to_string().lines().for_each(terminal::say);
            Err(Failure::Silent(2))
        }
        Err(help) => terminal::print(help),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
