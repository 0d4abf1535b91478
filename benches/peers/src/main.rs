//! The arrow-rs side of the benchmark, and the floor that reading and decompressing set.

mod digest;
mod filter;
mod floor;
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
peers-bench scan FILE [--columns A,B] [--strings views|offsets] [--source file|mmap] [--split row-groups|columns]
peers-bench filter FILE --column C --min N --max N [--pushdown false] [--page-index false] [--source ...]
peers-bench write FILE [--codec none|snappy|zstd] [--rows-per-group N] [--strings ...] [--output PATH]
peers-bench copy FILE --output PATH [--codec ...] [--strings ...]
peers-bench read-structs|write-structs FILE --rows ... [--with serde_arrow|parquet_derive|rows] [--keep true]
peers-bench floor FILE [--source ...]";

fn run(request: &Request) -> Result<Report> {
    // The calling thread joins the pool, as it does in lath. That can be arranged only once in a process.
    let threads = request.get("threads", 1)?;
    _ = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .use_current_thread()
        .build_global();
    if rayon::current_num_threads() != threads {
        return Err("one process serves one thread count".into());
    }
    match request.job.as_str() {
        "scan" => read::scan(request),
        "filter" => filter::filter(request),
        "write" => write::write(request),
        "copy" => write::copy(request),
        "floor" => floor::floor(request),
        "read-structs" | "write-structs" => structs::run(request),
        other => Err(format!("no job is called `{other}`").into()),
    }
}

fn main() -> std::process::ExitCode {
    worker::main(USAGE, run)
}
