//! Removes the command's temporary files when a signal ends it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use lath::AtomicFile;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// Runs `work`. If a signal comes meanwhile, the process ends by that signal, so that a shell's loop stops too.
pub fn with_cleanup<T>(work: impl FnOnce() -> T) -> T {
    AtomicFile::track_temporary_files();
    let (ready, wait) = std::sync::mpsc::channel::<()>();
    // The thread takes the signals itself, so that they keep their usual effect if it cannot start.
    let watcher = thread::Builder::new().spawn(move || {
        let signals = Signals::new(
            [SIGHUP, SIGINT, SIGTERM]
                .into_iter()
                .filter(|&signal| !is_ignored(signal)),
        );
        drop(ready);
        if let Some(signal) = signals
            .ok()
            .and_then(|mut signals| signals.forever().next())
        {
            IS_ENDING.store(true, Ordering::SeqCst);
            AtomicFile::discard_temporary_files();
            let _ = emulate_default_handler(signal);
        }
    });
    let _ = wait.recv();
    let outcome = work();
    // The work may have failed only because its file was removed, which is not worth a message.
    if IS_ENDING.load(Ordering::SeqCst)
        && let Ok(watcher) = watcher
    {
        let _ = watcher.join();
    }
    outcome
}

/// Whether the command was started with the signal ignored, as `nohup` does.
#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`. With no new action given, the call only writes the current one there.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
