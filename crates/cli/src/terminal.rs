//! Standard output and standard error, and text that is safe to show on them.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use lath::Error;
use lath_json::Escape;

use crate::failure::Result;

/// Standard output. When its reader goes away, as `head` does, the process ends quietly and successfully.
///
/// That is decided here because a broken pipe anywhere else, such as on a connection to a store, is a real failure.
pub struct Stdout;

static OUTLIVES_READER: AtomicBool = AtomicBool::new(false);

impl Stdout {
    /// For a command whose exit code is its answer: once the reader has gone, it goes on and its output is dropped.
    pub fn outlive_reader() {
        OUTLIVES_READER.store(true, Ordering::Relaxed);
    }

    /// `dropped` is the result of output that nobody reads.
    fn check<T>(outcome: io::Result<T>, dropped: T) -> io::Result<T> {
        outcome.or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe if OUTLIVES_READER.load(Ordering::Relaxed) => Ok(dropped),
            io::ErrorKind::BrokenPipe => std::process::exit(0),
            _ => Err(Error::from(error).in_file("standard output").into()),
        })
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Stdout::check(io::stdout().write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Stdout::check(io::stdout().flush(), ())
    }
}

impl lath_dataset::Upload for Stdout {
    fn commit(mut self: Box<Self>) -> lath::Result<()> {
        Ok(self.flush()?)
    }
}

/// Writes `text` to standard output as it is. Whatever in it came from a file must be [`escaped`] already.
pub fn print(text: impl Display) -> Result {
    Stdout.write_all(text.to_string().as_bytes())?;
    Ok(Stdout.flush()?)
}

/// Writes one line to standard error, escaped, in place of any progress line.
pub fn say(line: impl Display) {
    let erase = if io::stderr().is_terminal() {
        ERASE_LINE
    } else {
        ""
    };
    // There is nowhere left to report that this failed.
    let _ = writeln!(io::stderr(), "{erase}{}", escaped(&line.to_string()));
}

/// Tells the user of something that is not an error.
pub fn note(text: impl Display) {
    say(format_args!("lath: note: {text}"));
}

pub const ERASE_LINE: &str = "\r\x1b[K";

pub fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// The width of standard output, if it is a terminal.
pub fn width() -> Option<usize> {
    let columns =
        || terminal_size::terminal_size_of(io::stdout()).map_or(80, |(width, _)| width.0.into());
    is_terminal().then(columns)
}

/// What JSON on standard output must escape.
pub fn json_escape() -> Escape {
    if is_terminal() {
        Escape::Controls
    } else {
        Escape::Minimal
    }
}

/// `text` with each character that a terminal would obey, or that would reorder the line, spelled out as `\u{1b}` is.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if Escape::Controls.covers(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}
