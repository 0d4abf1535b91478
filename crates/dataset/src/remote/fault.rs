//! A failed request, in words that hold no secret.
//!
//! Clients put the whole URL in their errors, and servers repeat keys and tokens in theirs. So only a status, an error
//! code or the innermost cause is passed on.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::Duration;
use std::{fmt, iter};

use http::{HeaderMap, StatusCode};

#[derive(Clone, Debug)]
pub struct Fault {
    message: String,
    pub cause: Cause,
    /// How long the server asks to be left alone.
    pub retry_after: Option<Duration>,
    /// Where S3 says that the bucket is.
    pub region: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Status(u16),
    /// No connection was made.
    Unreachable,
    /// A connection broke, or fell silent.
    Broken,
    /// The request was not sent, because the source of its credentials failed.
    Credentials,
    Other,
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Fault {
        Fault {
            message: message.into(),
            cause: Cause::Other,
            retry_after: None,
            region: None,
        }
    }

    pub fn changed() -> Fault {
        Fault::new("the file has changed since it was opened")
    }

    pub fn silence(time: Duration) -> Fault {
        Fault {
            cause: Cause::Broken,
            ..Fault::new(format!("the server was silent for {time:.0?}"))
        }
    }

    pub fn refusal(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Fault {
        let body = String::from_utf8_lossy(body);
        let code = body
            .split_once("<Code>")
            .and_then(|(_, rest)| rest.split_once("</Code>"))
            .map(|(code, _)| code);
        let code = code
            .filter(|code| code.len() < 64 && code.bytes().all(|byte| byte.is_ascii_alphabetic()));
        // Token services answer in JSON, with the codes of OAuth.
        let oauth = [
            "invalid_grant",
            "invalid_client",
            "invalid_request",
            "invalid_target",
        ];
        let code = code.or(oauth
            .into_iter()
            .find(|code| body.contains(&format!("\"{code}\""))));
        // S3 and STS send these passing faults with the status 400.
        let meaning = match code {
            Some("RequestTimeout") => StatusCode::REQUEST_TIMEOUT,
            Some("Throttling") => StatusCode::TOO_MANY_REQUESTS,
            _ => status,
        };
        let header = |name| headers.get(name)?.to_str().ok();
        Fault {
            message: format!(
                "the server answered {status}{}",
                code.map_or(String::new(), |code| format!(" ({code})"))
            ),
            cause: Cause::Status(meaning.as_u16()),
            retry_after: header("retry-after")
                .and_then(|seconds| seconds.parse().ok())
                .map(Duration::from_secs),
            region: header("x-amz-bucket-region").map(str::to_owned),
        }
    }

    /// The transport's fault, if that is the cause. Any other is about a key, or an answer that makes no sense.
    pub fn of(error: &object_store::Error) -> Fault {
        let ours = causes(error).find_map(|cause| cause.downcast_ref::<Fault>());
        ours.cloned()
            .unwrap_or_else(|| Fault::new(error.to_string()))
    }

    pub fn note(self, note: impl fmt::Display) -> Fault {
        Fault {
            message: format!("{}; {note}", self.message),
            ..self
        }
    }

    /// Whether the same request may well succeed later.
    pub fn is_passing(&self) -> bool {
        matches!(self.cause, Cause::Unreachable | Cause::Broken | Cause::Status(408 | 429 | 500 | 502..=504 | 506..))
    }

    /// What the fault means for an object that was there when it was opened.
    pub fn while_reading(self) -> Fault {
        match self.cause {
            Cause::Status(404) => self.note("the file has been deleted since it was opened"),
            Cause::Status(412 | 416) => Fault::changed(),
            _ => self,
        }
    }
}

/// The error and its causes. An `io::Error` hides the one that it wraps from `source`.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>() {
            Some(error) => error.get_ref().map(|inner| inner as _),
            None => error.source(),
        }
    })
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Fault {
        let error = error.without_url();
        let (cause, what) = match () {
            _ if causes(&error).any(|cause| cause.is::<rustls::Error>()) && error.is_connect() => {
                (Cause::Other, "no secure connection could be made")
            }
            _ if error.is_connect() => (Cause::Unreachable, "the server cannot be reached"),
            _ if error.is_builder() || error.is_redirect() => {
                (Cause::Other, "the request could not be made")
            }
            _ => (Cause::Broken, "the connection broke"),
        };
        Fault {
            cause,
            ..Fault::new(format!(
                "{what}: {}",
                causes(&error).last().unwrap_or(&error)
            ))
        }
    }
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Fault {
        Fault::of(&error)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        Fault::new(error.to_string())
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> io::Error {
        let kind = match fault.cause {
            Cause::Status(404 | 410) => ErrorKind::NotFound,
            Cause::Status(401 | 403) | Cause::Credentials => ErrorKind::PermissionDenied,
            _ => ErrorKind::Other,
        };
        io::Error::new(kind, fault)
    }
}

impl From<Fault> for lath::Error {
    fn from(fault: Fault) -> lath::Error {
        io::Error::from(fault).into()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Fault {}
