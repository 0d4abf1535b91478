//! Runs the `lath` command as a user would. There is a module for each command.

mod run;
mod usage;
