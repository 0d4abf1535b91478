//! Work that runs without the GIL: how Ctrl-C reaches it, and how it is kept from other threads and forked children.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use lath::{Error, ErrorKind};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::error::{Result, carried, raised};

/// How long work may go on before Python's signal handlers get a turn.
const PATIENCE: Duration = Duration::from_millis(50);

/// Runs Python's signal handlers now and then. They run only on the main thread, so no other is made to take the GIL.
pub struct Signals {
    thread: ThreadId,
    checked: Instant,
}

impl Signals {
    pub fn new() -> Signals {
        Signals {
            thread: thread::current().id(),
            checked: Instant::now(),
        }
    }

    pub fn check(&mut self) -> lath::Result<()> {
        if self.checked.elapsed() < PATIENCE || thread::current().id() != self.thread {
            return Ok(());
        }
        let outcome = Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()));
        self.checked = Instant::now();
        outcome.map_err(carried)
    }

    /// The same inside an Arrow stream, which cannot carry an exception. Its consumer raises an error of its own, so
    /// Ctrl-C is pressed again for the code that might catch that.
    pub fn check_in_stream(&mut self) -> lath::Result<()> {
        self.check().inspect_err(|error| {
            let repeat = |py: Python<'_>| match raised(error) {
                Some(raised) if raised.is_instance_of::<PyKeyboardInterrupt>(py) => py
                    .import("_thread")?
                    .call_method0("interrupt_main")
                    .map(drop),
                _ => Ok(()),
            };
            Python::try_attach(repeat);
        })
    }
}

/// Waits for `work`, which has no steps to stop between. After Ctrl-C it runs to its end with nobody waiting.
pub fn wait_for<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> lath::Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = py.detach(|| {
        let ((sender, receiver), mut signals) = (mpsc::channel(), Signals::new());
        let worker = thread::Builder::new()
            .name("lath".to_owned())
            .spawn(move || drop(sender.send(work())))?;
        loop {
            match receiver.recv_timeout(PATIENCE) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => signals.check()?,
                Err(RecvTimeoutError::Disconnected) => std::panic::resume_unwind(
                    worker.join().expect_err("only a panic sends nothing"),
                ),
            }
        }
    });
    Ok(outcome?)
}

/// A read or write in progress. A forked child has none of its threads, so there it is neither used nor dropped.
pub struct InProgress<T> {
    process: u32,
    state: Mutex<Option<T>>,
}

impl<T> InProgress<T> {
    pub fn new(state: T) -> InProgress<T> {
        InProgress {
            process: std::process::id(),
            state: Mutex::new(Some(state)),
        }
    }

    /// Whoever holds the lock for long must have released the GIL. The state is `None` once somebody has taken it.
    pub fn lock(&self) -> lath::Result<MutexGuard<'_, Option<T>>> {
        if self.process != std::process::id() {
            return Err(Error::new(
                ErrorKind::Usage,
                "this was started before a fork; start it anew in this process",
            ));
        }
        Ok(self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<T> Drop for InProgress<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(
                self.state
                    .get_mut()
                    .unwrap_or_else(PoisonError::into_inner)
                    .take(),
            );
        }
    }
}

impl<T, I: Iterator<Item = lath::Result<T>>> InProgress<I> {
    pub fn next(&self) -> Option<lath::Result<T>> {
        self.lock()
            .map_or_else(|error| Some(Err(error)), |mut items| items.as_mut()?.next())
    }
}
