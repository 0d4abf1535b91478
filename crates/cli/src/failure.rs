//! Why a command failed, and the exit code that says so.

use std::io;
use std::process::ExitCode;

use lath::{Error, ErrorKind};

use crate::terminal;

/// The outcome of a command or of one of its steps.
pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

pub enum Failure {
    /// An error to show. One of the kind [`ErrorKind::Usage`] gives the exit code 2, and any other 1.
    Error(Error),
    /// An exit code, from a command that has already said what is wrong.
    Silent(u8),
}

impl Failure {
    /// Arguments that make no sense.
    pub fn usage(message: impl Into<String>) -> Failure {
        Failure::Error(Error::new(ErrorKind::Usage, message))
    }

    pub fn report(self) -> ExitCode {
        match self {
            Failure::Error(error) => {
                terminal::say(format_args!("lath: {error}"));
                ExitCode::from(if error.kind() == ErrorKind::Usage {
                    2
                } else {
                    1
                })
            }
            Failure::Silent(code) => ExitCode::from(code),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Error(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::Error(error.into())
    }
}
