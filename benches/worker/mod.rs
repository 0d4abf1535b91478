//! What the two Rust sides of the benchmark share: the command line, the timing loop and the digest.

mod digest;

use std::collections::HashMap;
use std::fmt::Display;
use std::hint::black_box;
use std::process::ExitCode;
use std::str::FromStr;
use std::time::Instant;

pub use digest::{Digest, Node};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// One job to time: `JOB FILE [--name value]...`.
pub struct Request {
    pub job: String,
    pub file: String,
    options: HashMap<String, String>,
}

impl Request {
    fn parse(words: &[&str]) -> Result<Self> {
        let [job, file, options @ ..] = words else {
            return Err("expected a job and a file".into());
        };
        let option = |pair: &[&str]| match (pair[0].strip_prefix("--"), pair.get(1)) {
            (Some(name), Some(value)) => Ok((name.to_string(), value.to_string())),
            _ => Err(format!("expected `--name value` at `{}`", pair[0]).into()),
        };
        let options = options.chunks(2).map(option).collect::<Result<_>>()?;
        Ok(Self {
            job: job.to_string(),
            file: file.to_string(),
            options,
        })
    }

    /// The text of `--name`, if it was given.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str)
    }

    /// The value of `--name`, or `default`.
    pub fn get<T: FromStr<Err: Display>>(&self, name: &str, default: T) -> Result<T> {
        self.text(name).map_or(Ok(default), |text| {
            text.parse()
                .map_err(|error| format!("--{name}: {error}").into())
        })
    }

    /// Repeats `job` at least `--runs` times and for `--seconds`. Dropping its result is not timed.
    fn time<T>(&self, mut job: impl FnMut() -> Result<T>) -> Result<(Report, T)> {
        let (runs, seconds) = (self.get("runs", 3)?, self.get("seconds", 1.0)?);
        let mut report = Report {
            seconds: f64::INFINITY,
            runs: 0,
            peak: 0,
            bytes: None,
            digest: None,
        };
        let first = Instant::now();
        loop {
            let start = Instant::now();
            let result = black_box(job()?);
            report.seconds = report.seconds.min(start.elapsed().as_secs_f64());
            report.runs += 1;
            if report.runs >= runs && first.elapsed().as_secs_f64() >= seconds {
                report.peak = peak_memory().unwrap_or(0);
                return Ok((report, result));
            }
        }
    }

    /// Times a job that reads. With `--check true` it runs once more, untimed, and adds its values to a digest.
    pub fn time_read<T>(
        &self,
        mut job: impl FnMut(Option<&mut Digest>) -> Result<T>,
    ) -> Result<Report> {
        let (mut report, _) = self.time(|| job(None))?;
        if self.get("check", false)? {
            job(Some(report.digest.insert(Digest::default())))?;
        }
        Ok(report)
    }

    /// Times a job that writes to memory. With `--output PATH` the bytes are then saved, for another reader to check.
    pub fn time_write(&self, job: impl FnMut() -> Result<Vec<u8>>) -> Result<Report> {
        let (report, bytes) = self.time(job)?;
        if let Some(path) = self.text("output") {
            std::fs::write(path, &bytes)?;
        }
        Ok(Report {
            bytes: Some(bytes.len()),
            ..report
        })
    }

    /// Times a job that writes the file at `--output` by itself.
    pub fn time_write_file(&self, mut job: impl FnMut(&str) -> Result<()>) -> Result<Report> {
        let output = self.text("output").ok_or("this job needs --output")?;
        Ok(self.time(|| job(output))?.0)
    }
}

/// The outcome of a request. It prints as one line of JSON.
pub struct Report {
    seconds: f64,
    runs: usize,
    peak: u64,
    bytes: Option<usize>,
    digest: Option<Digest>,
}

impl Display for Report {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            out,
            r#"{{"seconds": {}, "runs": {}, "peak": {}"#,
            self.seconds, self.runs, self.peak
        )?;
        if let Some(bytes) = self.bytes {
            write!(out, r#", "bytes": {bytes}"#)?;
        }
        if let Some(digest) = &self.digest {
            write!(out, r#", "digest": {:?}"#, digest.finish())?;
        }
        write!(out, "}}")
    }
}

/// The most memory that this process has had resident, in bytes. Linux only.
fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: u64 = status
        .split_once("VmHWM:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some(kibibytes * 1024)
}

/// Answers the request on the command line or, given `serve`, each tab-separated line of standard input.
pub fn main(usage: &str, run: fn(&Request) -> Result<Report>) -> ExitCode {
    let answer = |words: &[&str]| run(&Request::parse(words)?).map(|report| println!("{report}"));
    let words: Vec<String> = std::env::args().skip(1).collect();
    let outcome = if words == ["serve"] {
        std::io::stdin()
            .lines()
            .try_for_each(|line| answer(&line?.split('\t').collect::<Vec<_>>()))
    } else if words.len() < 2 {
        eprintln!(
            "{usage}\n\nEvery job takes --threads N, --runs N, --seconds S and, if it reads, --check true."
        );
        return ExitCode::from(2);
    } else {
        answer(&words.iter().map(String::as_str).collect::<Vec<_>>())
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
