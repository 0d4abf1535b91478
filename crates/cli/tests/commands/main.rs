//! Runs the `lath` command as a user would. There is a module for each command.

mod bloom;
mod cat;
mod convert;
mod inspect;
mod plan;
mod run;
mod summary;
#[cfg(unix)]
mod terminal;
mod usage;
mod validate;
