//! Gets a bucket's credentials from one source, and renews them before they expire.
//!
//! The `reqsign` crates read the clouds' files and speak to their services. Their default chains are not used, because
//! those go on to the next source when one fails, and so sign as someone else. Here the settings choose one source, in
//! the order of the cloud's own tools, and its failure is an error.

pub mod aws;
mod crypto;
pub mod google;
mod host;
mod profiles;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use host::Host;
use object_store::CredentialProvider;
use reqsign_core::ProvideCredentialDyn;
use reqsign_core::time::Timestamp;

use super::engine::lock;
use super::fault::{Cause, Fault};

/// Credentials are renewed this long before they expire, since a request keeps its signature while it is retried.
const MARGIN: Duration = Duration::from_secs(300);

type Provider<C> = Arc<dyn ProvideCredentialDyn<Credential = C>>;

/// Credentials as `reqsign` gives them.
pub trait Issued: Send + Sync + Unpin + 'static {
    /// As `object_store` takes them.
    type Signing: Send + Sync;

    /// `None` if they are empty, or hold what no header can.
    fn signing(&self) -> Option<Self::Signing>;

    fn expiry(&self) -> Option<Timestamp>;
}

fn fits_a_header(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// Where credentials come from.
struct Source<C> {
    /// For errors, such as `the AWS profile "lab"`.
    name: String,
    provider: Provider<C>,
}

impl<C> Source<C> {
    fn new(
        name: impl Into<String>,
        provider: impl ProvideCredentialDyn<Credential = C>,
    ) -> Source<C> {
        Source {
            name: name.into(),
            provider: Arc::new(provider),
        }
    }
}

pub struct Credentials<C: Issued> {
    source: Source<C>,
    host: Host,
    /// With the process that it belongs to. In a forked child, the parent's may be locked for good.
    cache: Mutex<(u32, SharedCache<C::Signing>)>,
}

type SharedCache<T> = Arc<tokio::sync::Mutex<Option<Fetched<T>>>>;

/// The last answer of the source.
struct Fetched<T> {
    outcome: Result<Arc<T>, Fault>,
    at: Instant,
    /// By the wall clock, which goes on while a machine sleeps.
    renew_at: Option<SystemTime>,
}

impl<C: Issued> Credentials<C> {
    fn new(source: Source<C>, host: Host) -> Arc<Credentials<C>> {
        Arc::new(Credentials {
            source,
            host,
            cache: Mutex::default(),
        })
    }

    fn cache(&self) -> SharedCache<C::Signing> {
        let (mut slot, process) = (lock(&self.cache), std::process::id());
        if slot.0 != process {
            *slot = (process, Arc::default());
        }
        slot.1.clone()
    }

    async fn current(&self) -> Result<Arc<C::Signing>, Fault> {
        let (asked_at, cache) = (Instant::now(), self.cache());
        let mut cache = cache.lock().await;
        if let Some(last) = &*cache {
            let is_fresh = last.renew_at.is_none_or(|time| SystemTime::now() < time);
            // Requests that waited for a fetch share its failure too, or each would sit through the retries in turn.
            if last.outcome.is_ok() && is_fresh || last.at > asked_at {
                return last.outcome.clone();
            }
        }
        let (outcome, renew_at) = match self.fetch().await {
            Ok((signing, expiry)) => (Ok(Arc::new(signing)), expiry.map(renewal_time)),
            Err(reason) => {
                let name = &self.source.name;
                let mut fault = Fault::new(format!("no credentials came from {name}: {reason}"));
                fault.cause = Cause::Credentials;
                (Err(fault), None)
            }
        };
        *cache = Some(Fetched {
            outcome: outcome.clone(),
            at: Instant::now(),
            renew_at,
        });
        outcome
    }

    async fn fetch(&self) -> Result<(C::Signing, Option<Timestamp>), String> {
        let context = self.host.context();
        let answer = self.source.provider.provide_credential_dyn(&context).await;
        let issued = match (answer, self.host.take_fault()) {
            (Ok(Some(issued)), _) => issued,
            (_, Some(fault)) => return Err(fault.to_string()),
            (Err(error), None) => return Err(error.to_string()),
            (Ok(None), None) => return Err("it is turned off or incomplete".to_owned()),
        };
        let signing = issued.signing();
        let signing = signing.ok_or("they are empty, or hold a character that they cannot have")?;
        Ok((signing, issued.expiry()))
    }
}

/// Credentials with a short life are used for half of it.
fn renewal_time(expiry: Timestamp) -> SystemTime {
    let now = Timestamp::now();
    let life = u64::try_from(expiry.as_second() - now.as_second()).unwrap_or(0);
    let life = Duration::from_secs(life);
    now.as_system_time() + (life - MARGIN.min(life / 2))
}

#[async_trait]
impl<C: Issued> CredentialProvider for Credentials<C> {
    type Credential = C::Signing;

    async fn get_credential(&self) -> object_store::Result<Arc<C::Signing>> {
        let outcome = self.current().await;
        outcome.map_err(|fault| object_store::Error::Generic {
            store: "credentials",
            source: Box::new(fault),
        })
    }
}

impl<C: Issued> fmt::Debug for Credentials<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source.name)
    }
}
