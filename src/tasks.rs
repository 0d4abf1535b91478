//! Runs jobs on lath's thread pool, with the calling thread as one of the workers.
//!
//! A thread that waits for a job runs it itself if nobody has started it, and otherwise runs other queued jobs. So
//! work never depends on a pool thread being free, and a scan inside a caller's pool cannot deadlock.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::bits::current_core;

/// How often an idle thread looks for work before it sleeps: some 100 µs, about what waking it would cost.
const SPINS: usize = 4000;

/// A queue of jobs that a bounded number of lath's threads work on. Each scan and writer has one, and code built on
/// lath can make its own, in place of a second pool that would compete for the cores.
///
/// ```
/// let crew = lath::Crew::new(2);
/// let tasks: Vec<_> = (1..=3).map(|n| crew.spawn(move || n * n)).collect();
/// assert_eq!(tasks.into_iter().map(lath::Task::join).collect::<Vec<_>>(), [1, 4, 9]);
/// ```
#[derive(Clone)]
pub struct Crew(Arc<Shared>);

struct Shared {
    threads: usize,
    queue: Mutex<Queue>,
    /// The length of the queue, for spinning threads to read without the lock.
    queued: AtomicUsize,
    /// Signalled when a job is queued or finished while a thread sleeps in `join`.
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// Each with the core that has its data, if one has.
    jobs: VecDeque<(Arc<dyn Job>, Option<u32>)>,
    workers: usize,
    sleepers: usize,
}

trait Job: Send + Sync {
    /// Does the work, unless somebody already has.
    fn run(&self);
}

struct Slot<T> {
    work: Mutex<Option<Box<dyn FnOnce() -> T + Send>>>,
    result: Mutex<Option<std::thread::Result<T>>>,
    done: AtomicBool,
}

impl<T: Send> Job for Slot<T> {
    fn run(&self) {
        let work = lock(&self.work).take();
        if let Some(work) = work {
            let result = panic::catch_unwind(AssertUnwindSafe(work));
            *lock(&self.result) = Some(result);
            self.done.store(true, Ordering::Release);
        }
    }
}

/// A job's result, once it is there. Dropping it cancels the job if that has not started.
pub struct Task<T> {
    slot: Arc<Slot<T>>,
    core: Option<u32>,
    crew: Crew,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Crew {
    /// A crew of `threads`, counting the caller; 0 means one for each core. With one, a job runs when it is joined.
    pub fn new(threads: usize) -> Crew {
        let threads = if threads == 1 {
            1
        } else {
            pool::usable(threads)
        };
        Crew(Arc::new(Shared {
            threads,
            queue: Mutex::default(),
            queued: AtomicUsize::new(0),
            changed: Condvar::new(),
        }))
    }

    /// How many threads may work at once, counting the caller.
    pub fn threads(&self) -> usize {
        self.0.threads
    }

    /// Queues `work`. It is sure to run only if its task is joined.
    pub fn spawn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Task<T> {
        self.spawn_near(None, Box::new(work))
    }

    /// The same, for work whose data lies in the cache of `core`. Other cores take it only if they have nothing else.
    pub(crate) fn spawn_near<T: Send + 'static>(
        &self,
        core: Option<u32>,
        work: Box<dyn FnOnce() -> T + Send>,
    ) -> Task<T> {
        let slot = Arc::new(Slot {
            work: Mutex::new(Some(work)),
            result: Mutex::new(None),
            done: AtomicBool::new(false),
        });
        if self.threads() > 1 {
            self.push(slot.clone(), core);
        }
        Task {
            slot,
            core: core.filter(|_| self.threads() > 1),
            crew: self.clone(),
        }
    }

    fn push(&self, job: Arc<dyn Job>, core: Option<u32>) {
        let mut queue = lock(&self.0.queue);
        queue.jobs.push_back((job, core));
        self.0.queued.store(queue.jobs.len(), Ordering::Relaxed);
        if queue.sleepers > 0 {
            self.0.changed.notify_all();
        }
        if queue.workers + 1 < self.0.threads {
            queue.workers += 1;
            drop(queue);
            pool::lend_thread(self.clone());
        }
    }

    /// Runs one queued job, which may be another core's if `steal` is set. Returns false if there is none.
    fn help(&self, steal: bool) -> bool {
        if self.0.queued.load(Ordering::Relaxed) == 0 {
            return false;
        }
        let (here, mut queue) = (current_core(), lock(&self.0.queue));
        let own = queue
            .jobs
            .iter()
            .position(|(_, core)| core.is_none_or(|core| core == here));
        let Some((job, _)) = own
            .or(steal.then_some(0))
            .and_then(|index| queue.jobs.remove(index))
        else {
            return false;
        };
        self.0.queued.store(queue.jobs.len(), Ordering::Relaxed);
        drop(queue);
        job.run();
        if lock(&self.0.queue).sleepers > 0 {
            self.0.changed.notify_all();
        }
        true
    }

    /// Works until `finished`, or until there has been nothing to do for a while. Returns which.
    fn help_until(&self, finished: &dyn Fn() -> bool) -> bool {
        let mut idle = 0;
        while idle < SPINS && !finished() {
            idle = if self.help(true) { 0 } else { idle + 1 };
            std::hint::spin_loop();
        }
        idle < SPINS
    }

    /// What a pool thread does. It never blocks, but goes back to the pool when it is idle.
    #[cfg(all(feature = "parallel", not(target_family = "wasm")))]
    fn work(&self) {
        loop {
            self.help_until(&|| false);
            let mut queue = lock(&self.0.queue);
            if queue.jobs.is_empty() {
                queue.workers -= 1;
                return;
            }
            drop(queue);
            self.help(true);
        }
    }

    fn wait(&self, done: &AtomicBool) {
        let finished = || done.load(Ordering::Acquire);
        while !self.help_until(&finished) {
            let mut queue = lock(&self.0.queue);
            queue.sleepers += 1;
            let waited = self
                .0
                .changed
                .wait_while(queue, |queue| queue.jobs.is_empty() && !finished());
            waited.unwrap_or_else(PoisonError::into_inner).sleepers -= 1;
        }
    }
}

impl<T: Send> Task<T> {
    /// The job's result. A panic in the job goes on here.
    pub fn join(self) -> T {
        let is_due_elsewhere = || {
            self.core.is_some_and(|core| core != current_core())
                && !self.slot.done.load(Ordering::Acquire)
        };
        while is_due_elsewhere() && self.crew.help(false) {}
        self.slot.run();
        self.crew.wait(&self.slot.done);
        let result = lock(&self.slot.result)
            .take()
            .expect("a finished job leaves its result");
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        let unstarted = lock(&self.slot.work).take();
        drop(unstarted);
    }
}

#[cfg(all(feature = "parallel", not(target_family = "wasm")))]
mod pool {
    use std::collections::VecDeque;
    use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

    use super::{Crew, lock};

    #[derive(Default)]
    struct Pool {
        state: Mutex<State>,
        wanted: Condvar,
    }

    #[derive(Default)]
    struct State {
        /// Each wants one more thread.
        crews: VecDeque<Crew>,
        threads: usize,
        idle: usize,
    }

    /// The pool and the process that started it. Threads do not survive a fork, so a child starts its own.
    static POOL: Mutex<Option<(u32, &'static Pool)>> = Mutex::new(None);

    fn cores() -> usize {
        static CORES: OnceLock<usize> = OnceLock::new();
        *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    pub fn usable(threads: usize) -> usize {
        // More threads than cores can pay when reads wait for a network, but only so far.
        if threads == 0 {
            cores()
        } else {
            threads.min(cores().max(4))
        }
    }

    fn current() -> Option<&'static Pool> {
        // The lock is not waited for without end: a thread that held it during a fork would never let go.
        let attempt = |_| {
            POOL.try_lock()
                .inspect_err(|_| std::thread::yield_now())
                .ok()
        };
        let (process, mut current) = (std::process::id(), (0..1000).find_map(attempt)?);
        current.take_if(|(owner, _)| *owner != process);
        Some(
            current
                .get_or_insert_with(|| (process, Box::leak(Box::default())))
                .1,
        )
    }

    /// Has a thread work for `crew` if it can. If not, the caller's own thread does the jobs when it joins them.
    pub fn lend_thread(crew: Crew) {
        let Some(pool) = current() else { return };
        let mut state = lock(&pool.state);
        state.crews.push_back(crew);
        if state.crews.len() > state.idle && state.threads < cores().max(3) {
            let thread = std::thread::Builder::new().name(format!("lath-{}", state.threads));
            match thread.spawn(|| pool.serve()) {
                Ok(_) => state.threads += 1,
                Err(_) if state.threads == 0 => state.crews.clear(),
                Err(_) => {}
            }
        }
        drop(state);
        pool.wanted.notify_one();
    }

    impl Pool {
        fn serve(&self) {
            loop {
                let mut state = lock(&self.state);
                state.idle += 1;
                let waited = self
                    .wanted
                    .wait_while(state, |state| state.crews.is_empty());
                state = waited.unwrap_or_else(PoisonError::into_inner);
                state.idle -= 1;
                let crew = state.crews.pop_front();
                drop(state);
                crew.iter().for_each(Crew::work);
            }
        }
    }
}

#[cfg(not(all(feature = "parallel", not(target_family = "wasm"))))]
mod pool {
    pub fn usable(_threads: usize) -> usize {
        1
    }

    pub fn lend_thread(_crew: super::Crew) {}
}
