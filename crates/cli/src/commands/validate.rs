//! `lath validate`: lists every problem of some files.

use std::path::{Path, PathBuf};

use lath::{ErrorKind, Finding, Severity, Validator};

use crate::failure::{Failure, Result};
use crate::report::{Cell, Report, Style};
use crate::stores::Stores;
use crate::{input, terminal};

/// Check Parquet files, and list every problem with its place
#[derive(clap::Args)]
#[command(
    after_help = "An error means that a reader may fail or get a wrong answer, and gives the exit code 1. \
                        A warning is a quirk that readers live with, and leaves it at 0."
)]
pub struct Validate {
    /// Parquet files or their URLs, or - for standard input
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Also decode every page, and check checksums, UTF-8, statistics, indexes, bloom filters and sort orders
    #[arg(long)]
    deep: bool,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    style: Style,
}

impl Validate {
    pub fn run(self, stores: &Stores) -> Result {
        terminal::Stdout::outlive_reader();
        let (mut all_valid, mut files) = (true, Vec::new());
        for file in &self.files {
            let (report, name) = (self.check(file, stores)?, input::label(file));
            all_valid &= report.is_valid();
            if self.style.json {
                files.push(as_json(name, &report));
                continue;
            }
            let lines = report
                .findings()
                .iter()
                .map(Finding::to_string)
                .chain([summary(&name, &report)]);
            terminal::print(
                lines
                    .map(|line| terminal::escaped(&line) + "\n")
                    .collect::<String>(),
            )?;
        }
        if self.style.json {
            let report = Report::new()
                .with("valid", all_valid)
                .with("deep", self.deep);
            report
                .with("files", Cell::from_iter(files))
                .print(self.style)?;
        }
        if all_valid {
            Ok(())
        } else {
            Err(Failure::Silent(1))
        }
    }

    /// A file that cannot be opened or read is one more finding, so that the files after it are still checked.
    fn check(&self, file: &Path, stores: &Stores) -> Result<lath::Report> {
        let validator = Validator::new()
            .deep(self.deep)
            .threads(self.threads.unwrap_or(0));
        match input::parquet(file, stores).and_then(|reader| Ok(validator.check(&reader)?)) {
            Err(Failure::Error(error)) if error.kind() != ErrorKind::Usage => {
                Ok(Finding::from(error).into())
            }
            outcome => outcome,
        }
    }
}

fn summary(name: &str, report: &lath::Report) -> String {
    let mut line = format!(
        "{name}: {}",
        if report.is_valid() {
            "valid"
        } else {
            "invalid"
        }
    );
    for (count, severity) in [
        (report.errors(), Severity::Error),
        (report.warnings(), Severity::Warning),
    ] {
        if count > 0 {
            line += &format!(", {count} {severity}{}", if count == 1 { "" } else { "s" });
        }
    }
    line
}

fn as_json(name: String, report: &lath::Report) -> Report {
    let describe = |finding: &Finding| {
        let place = finding.place();
        Report::new()
            .with("severity", Cell::of(finding.severity()))
            .with("kind", format!("{:?}", finding.kind()))
            .with("message", finding.message())
            .with("row_group", place.row_group)
            .with("column", place.column.clone())
            .with("page", place.page)
            .with("row", place.row)
            .with("byte", place.byte)
    };
    let findings: Cell = report.findings().iter().map(describe).collect();
    let counts = Report::new()
        .with("file", name)
        .with("valid", report.is_valid())
        .with("errors", report.errors());
    counts
        .with("warnings", report.warnings())
        .with("findings", findings)
}
