//! The validator's tests. Each damages a sound file in one way, and names every finding that must follow.

#[path = "../support/mod.rs"]
mod support;

mod check;
mod claims;
mod footer;
mod pages;
mod values;
mod whole_files;
