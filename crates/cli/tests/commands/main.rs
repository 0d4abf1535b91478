//! Runs the `lath` command as a user would. There is a module for each command.

mod convert;
mod run;
mod usage;
