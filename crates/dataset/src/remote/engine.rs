//! The threads and connections that all remote stores of a process share, and blocking waits for their work.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use futures_util::FutureExt;
use lath::Result;
use reqwest::Client;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;

use super::Fault;
use super::early::Early;
use super::transport::Route;

/// How many ranges are under way at once.
const DOWNLOADS: usize = 64;

pub struct Engine {
    process: u32,
    runtime: Runtime,
    pub downloads: Semaphore,
    pub clients: Mutex<HashMap<Route, Client>>,
    pub early: Mutex<Early>,
}

/// Starts on first use, and again in a forked child, which has none of its parent's threads.
pub fn current() -> Result<&'static Engine, Fault> {
    static ENGINE: Mutex<Option<&Engine>> = Mutex::new(None);
    let (mut slot, process) = (lock(&ENGINE), std::process::id());
    if let Some(engine) = slot.filter(|engine| engine.process == process) {
        return Ok(engine);
    }
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    let runtime = Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name("lath-remote")
        .enable_all()
        .build()?;
    let (downloads, clients, early) = (
        Semaphore::new(DOWNLOADS),
        Mutex::default(),
        Mutex::default(),
    );
    Ok(slot.insert(Box::leak(Box::new(Engine {
        process,
        runtime,
        downloads,
        clients,
        early,
    }))))
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Work on the engine's threads, so that the caller may be in any runtime or none. Dropping it stops the work.
pub struct Task<T> {
    result: Arc<OnceLock<Result<T, Fault>>>,
    /// With the process that it runs in.
    running: Option<(u32, AbortHandle)>,
}

impl<T: Send + Sync + 'static> Task<T> {
    pub fn spawn(work: impl Future<Output = Result<T, Fault>> + Send + 'static) -> Task<T> {
        let engine = match current() {
            Ok(engine) => engine,
            Err(fault) => {
                return Task {
                    result: Arc::new(Err(fault).into()),
                    running: None,
                };
            }
        };
        let result = Arc::new(OnceLock::new());
        let slot = result.clone();
        let handle = engine.runtime.spawn(Box::pin(async move {
            let outcome = AssertUnwindSafe(work).catch_unwind().await;
            slot.get_or_init(|| {
                outcome.unwrap_or_else(|_| Err(Fault::new("the request could not be made")))
            });
        })
            as futures_util::future::BoxFuture<'static, ()>);
        Task {
            result,
            running: Some((engine.process, handle.abort_handle())),
        }
    }
}

impl<T> Task<T> {
    pub fn wait(&self) -> Result<T, Fault>
    where
        T: Clone,
    {
        if self.result.get().is_none() && self.handle().is_none() {
            return Err(Fault::new(
                "this transfer began before the process was forked; open the file again",
            ));
        }
        self.result.wait().clone()
    }

    pub fn has_failed(&self) -> bool {
        self.result.get().is_some_and(Result::is_err)
    }

    fn handle(&self) -> Option<&AbortHandle> {
        self.running
            .as_ref()
            .filter(|(process, _)| *process == std::process::id())
            .map(|(_, handle)| handle)
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle().into_iter().for_each(AbortHandle::abort);
    }
}

/// Does `work`, and waits for it.
pub fn run<T: Clone + Send + Sync + 'static>(
    work: impl Future<Output = Result<T, Fault>> + Send + 'static,
) -> Result<T, Fault> {
    Task::spawn(work).wait()
}
