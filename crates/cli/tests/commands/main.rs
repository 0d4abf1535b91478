//! Runs the `lath` command as a user would. There is a module for each command.

mod bloom;
mod cat;
mod convert;
mod datasets;
mod inspect;
mod plan;
mod remote;
mod run;
#[path = "../../../dataset/tests/remote/server.rs"]
mod server;
mod summary;
#[cfg(unix)]
mod terminal;
mod usage;
mod validate;
