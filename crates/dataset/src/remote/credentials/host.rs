//! What `reqsign` sees of this machine: its variables, files, programs and network.

use std::collections::HashMap;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fmt, fs, io};

use lath::Bytes;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, ProvideCredential, Result,
    StaticEnv,
};
use reqwest::Url;

use super::Provider;
use super::crypto::Ring;
use crate::remote::engine::lock;
use crate::remote::fault::{Cause, Fault};
use crate::remote::transport::Transport;

/// The most that is read from a service or a program that gives credentials.
const LARGEST_ANSWER: usize = 1 << 20;
/// How many of the store's timeouts a program gets. It may be waiting for someone to sign in.
const PROGRAM_TIMEOUTS: u32 = 10;

#[derive(Clone)]
pub struct Host {
    /// Those that are not empty.
    pub variables: HashMap<String, String>,
    /// The text of files that have been read already, by their path.
    pub files: HashMap<String, String>,
    /// Addresses that `reqsign` has built in, each with the one that the user's settings give for it.
    pub addresses: HashMap<&'static str, String>,
    transport: Transport,
    /// Why the last request or program failed. `reqsign` leaves that out of its errors.
    fault: Arc<Mutex<Option<Fault>>>,
}

impl Host {
    pub fn new(transport: &Transport) -> Host {
        Host {
            variables: crate::remote::options::variables().collect(),
            files: HashMap::new(),
            addresses: HashMap::new(),
            transport: transport.for_another_server(),
            fault: Arc::default(),
        }
    }

    pub fn context(&self) -> Context {
        Context::new()
            .with_env(StaticEnv {
                home_dir: env::home_dir(),
                envs: self.variables.clone(),
            })
            .with_file_read(self.clone())
            .with_http_send(self.clone())
            .with_command_execute(self.clone())
            .with_crypto(Ring)
    }

    pub fn take_fault(&self) -> Option<Fault> {
        lock(&self.fault).take()
    }

    /// For a provider inside another, whose error `reqsign` replaces with one that does not say why.
    pub fn noting_faults<C>(&self, provider: Provider<C>) -> NotingFaults<C> {
        NotingFaults {
            provider,
            host: self.clone(),
        }
    }

    fn fail(&self, message: String) -> Error {
        *lock(&self.fault) = Some(Fault::new(&message));
        Error::unexpected(message)
    }
}

#[derive(Debug)]
pub struct NotingFaults<C> {
    provider: Provider<C>,
    host: Host,
}

impl<C: fmt::Debug + Send + Sync + Unpin + 'static> ProvideCredential for NotingFaults<C> {
    type Credential = C;

    async fn provide_credential(&self, context: &Context) -> Result<Option<C>> {
        let answer = self.provider.provide_credential(context).await;
        let reason = match answer {
            Ok(Some(credential)) => return Ok(Some(credential)),
            Ok(None) => "the source of its role has none".to_owned(),
            Err(error) => error.to_string(),
        };
        let fault = self.host.take_fault();
        Err(self
            .host
            .fail(fault.map_or(reason, |fault| fault.to_string())))
    }
}

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        match self.files.get(path) {
            Some(text) => Ok(text.clone().into_bytes()),
            None => Ok(fs::read(path)?),
        }
    }
}

impl HttpSend for Host {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let address = request.uri().to_string();
        let url = Url::parse(self.addresses.get(&*address).unwrap_or(&address))
            .map_err(|error| self.fail(format!("a service's address is not a URL: {error}")))?;
        self.take_fault();
        let fault = match self.transport.fetch(&url, &request, LARGEST_ANSWER).await {
            Ok(response) => return Ok(response),
            Err(fault) => fault,
        };
        let error = self.fail(format!("{}: {fault}", url.host_str().unwrap_or_default()));
        match fault.cause {
            // Without its body, which may repeat a token and which `reqsign` would quote.
            Cause::Status(status) => Ok(http::Response::builder()
                .status(status)
                .body(Bytes::new())?),
            _ => Err(error),
        }
    }
}

impl CommandExecute for Host {
    async fn command_execute(&self, program: &str, arguments: &[&str]) -> Result<CommandOutput> {
        let time = self.transport.timeout * PROGRAM_TIMEOUTS;
        match tokio::time::timeout(time, run(program, arguments)).await {
            Ok(Ok(output)) => Ok(output),
            Ok(Err(error)) => Err(self.fail(format!("{program} cannot be run: {error}"))),
            Err(_) => Err(self.fail(format!("{program} did not end within {time:.0?}"))),
        }
    }
}

/// The program keeps standard error, where it may tell the user how to sign in. Standard input may hold our data.
///
/// Tokio's own processes are not used, since they can take over `SIGCHLD` from the program that lath is part of.
async fn run(program: &str, arguments: &[&str]) -> io::Result<CommandOutput> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    let mut child = KillOnDrop(command.stdout(Stdio::piped()).spawn()?);
    let pipe = child.0.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let read = move || io::read_to_string(io::Read::take(pipe, LARGEST_ANSWER as u64));
    let stdout = tokio::task::spawn_blocking(read).await??;
    loop {
        if let Some(status) = child.0.try_wait()? {
            return Ok(CommandOutput {
                status: status.code().unwrap_or(-1),
                stdout: stdout.into_bytes(),
                stderr: Vec::new(),
            });
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// The variables and files hold secrets.
impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}
