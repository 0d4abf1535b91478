//! Runs a test again in a process of its own.

use std::process::Command;

/// A command that runs the calling test alone. On Unix, a shell runs `setup` first.
pub fn this_test_again(setup: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    if cfg!(unix) {
        // A binary for another processor must start through the emulator that cargo was told of.
        let runner = format!(
            "CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER",
            std::env::consts::ARCH.to_uppercase()
        );
        command = Command::new("sh");
        command
            .args(["-c", &format!("{setup} exec ${runner} \"$0\" \"$@\"")])
            .arg(std::env::current_exe().unwrap());
    }
    command.args([
        "--exact",
        "--nocapture",
        std::thread::current().name().expect("the test's name"),
    ]);
    command
}
