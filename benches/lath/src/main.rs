//! The lath side of the benchmark. It links no peer, so it rebuilds quickly, and it can be run by hand under a profiler.

mod digest;
mod json;
mod read;
#[expect(dead_code, reason = "no job writes yet")]
#[path = "../../worker/mod.rs"]
mod worker;

use worker::{Report, Request, Result};

const USAGE: &str = "\
lath-bench scan FILE [--columns A,B]
lath-bench json-read FILE [--passes 2]
lath-bench json-write FILE
lath-bench whole FILE [--columns A,B]";

fn run(request: &Request) -> Result<Report> {
    match request.job.as_str() {
        "scan" => read::scan(request),
        "whole" => read::whole(request),
        "json-read" => json::read(request),
        "json-write" => json::write(request),
        other => Err(format!("no job is called `{other}`").into()),
    }
}

fn main() -> std::process::ExitCode {
    worker::main(USAGE, run)
}
