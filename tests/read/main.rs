//! The reader's tests, through the public API. They are one binary, so that they are linked once.

#[path = "../support/mod.rs"]
mod support;

mod check;
mod compression;
mod damage;
mod encodings;
mod footer;
mod framing;
mod limits;
mod memory;
mod nesting;
mod other_writers;
mod scanning;
mod sources;
mod threads;
mod types;
mod unknown_fields;
