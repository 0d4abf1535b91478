//! The lath side of the benchmark. It links no peer, so it rebuilds quickly, and it can be run by hand under a profiler.

mod dataset;
mod digest;
mod json;
mod read;
#[macro_use]
#[path = "../../worker/rows.rs"]
mod rows;
mod structs;
#[path = "../../worker/mod.rs"]
mod worker;
mod write;

use worker::{Report, Request, Result};

const USAGE: &str = "\
lath-bench scan FILE [--columns A,B] [--where EXPR] [--source file|mmap]
lath-bench whole FILE [--columns A,B] [--where EXPR]
lath-bench write FILE [--codec none|snappy|zstd] [--compact true] [--rows-per-group N] [--output PATH]
lath-bench copy FILE --output PATH [--codec ...]
lath-bench read-structs|write-structs FILE --rows flights|flights-complete|nested [--keep true]
lath-bench dataset FOLDER [--max-batch-bytes SIZE]
lath-bench json-read FILE [--passes 2]
lath-bench json-write FILE";

fn run(request: &Request) -> Result<Report> {
    match request.job.as_str() {
        "scan" => read::scan(request),
        "whole" => read::whole(request),
        "write" => write::write(request),
        "copy" => write::copy(request),
        "dataset" => dataset::scan(request),
        "json-read" => json::read(request),
        "json-write" => json::write(request),
        "read-structs" | "write-structs" => structs::run(request),
        other => Err(format!("no job is called `{other}`").into()),
    }
}

fn main() -> std::process::ExitCode {
    worker::main(USAGE, run)
}
