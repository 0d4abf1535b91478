//! Starts the built command in `testdata/`, and checks how it ended.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

const TESTDATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata");

/// The command with these arguments and every stream piped. A relative path names a file of `testdata/`.
pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lath"));
    command.args(arguments).current_dir(TESTDATA);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// Runs the command to its end.
pub fn lath(arguments: &[&str]) -> Ran {
    lath_with_input(arguments, &[])
}

/// Runs the command with `input` on its standard input.
pub fn lath_with_input(arguments: &[&str], input: &[u8]) -> Ran {
    run(&mut command(arguments), input)
}

/// Runs a [`command`] to its end, with `input` on its standard input.
pub fn run(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // The command may end before it has read everything.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    Ran {
        code: output.status.code(),
        stdout: output.stdout,
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// The bytes of a file of `testdata/`.
pub fn testdata(name: &str) -> Vec<u8> {
    std::fs::read(format!("{TESTDATA}/{name}")).unwrap()
}

/// The `key` of each object in a JSON array.
#[track_caller]
pub fn each(objects: &Value, key: &str) -> Value {
    objects
        .as_array()
        .unwrap()
        .iter()
        .map(|object| object.get(key).unwrap().clone())
        .collect()
}

/// A run that has ended.
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Ran {
    /// The standard output of a run that must have succeeded.
    #[track_caller]
    pub fn text(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        String::from_utf8(self.stdout).unwrap()
    }

    /// The one JSON value that a successful run printed.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// The JSON Lines that a successful run printed.
    #[track_caller]
    pub fn lines(self) -> Vec<Value> {
        self.text()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Checks that the run failed with `code`, and that its standard error holds `message`.
    #[track_caller]
    pub fn fails(self, code: i32, message: &str) {
        assert!(
            self.stderr.contains(message),
            "{message:?} is not in {:?}",
            self.stderr
        );
        assert_eq!(self.code, Some(code), "{}", self.stderr);
    }
}
