//! What all commands share: help, exit codes, pipes, and safety for terminals.

use crate::run::lath;

#[test]
fn help_goes_to_standard_output() {
    assert!(lath(&["--help"]).text().contains("Usage: lath <COMMAND>"));
}

#[test]
fn bad_usage_exits_with_2() {
    lath(&["cta", "trips.parquet"]).fails(2, "a similar subcommand exists: 'cat'");
}
