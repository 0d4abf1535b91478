//! A line on standard error that shows how long work is going, if that is a terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::terminal::ERASE_LINE;

/// Work that ends sooner than this shows nothing.
const TICK: Duration = Duration::from_millis(250);

/// Shows the rows done and the time taken, until it is dropped.
pub struct Progress {
    rows: Arc<AtomicU64>,
    /// Dropping the sender stops the thread.
    painter: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    /// `doing` is a word or two, such as `converting`.
    pub fn start(doing: &'static str, expected_rows: Option<u64>) -> Progress {
        let rows = Arc::new(AtomicU64::new(0));
        let (done, started, (stop, stopped)) = (rows.clone(), Instant::now(), mpsc::channel());
        let paint = move || {
            // Progress that cannot be shown is no reason to stop the work.
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let amount = amount(done.load(Ordering::Relaxed), expected_rows);
                let _ = write!(
                    io::stderr(),
                    "{ERASE_LINE}{doing}: {amount}{} s",
                    started.elapsed().as_secs()
                );
            }
            let _ = write!(io::stderr(), "{ERASE_LINE}");
        };
        let thread = io::stderr()
            .is_terminal()
            .then(|| thread::Builder::new().spawn(paint).ok())
            .flatten();
        Progress {
            rows,
            painter: thread.map(|thread| (stop, thread)),
        }
    }

    pub fn add(&self, rows: usize) {
        self.rows.fetch_add(rows as u64, Ordering::Relaxed);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.painter.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn amount(rows: u64, expected: Option<u64>) -> String {
    match expected {
        Some(expected @ 1..) => format!(
            "{:.0}%, {rows} of {expected} rows, ",
            100.0 * rows as f64 / expected as f64
        ),
        _ if rows > 0 => format!("{rows} rows, "),
        _ => String::new(),
    }
}
