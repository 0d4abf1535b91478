//! Sends HTTP requests, and sends them again after passing faults. `object_store` signs them and parses the answers.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use http::{HeaderValue, Method, StatusCode, header};
use http_body_util::BodyExt;
use lath::Result;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
    HttpResponseBody, HttpService,
};
use reqwest::redirect::Policy;
use reqwest::{Client, Request, Response, Url};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;

use super::engine::{self, lock};
use super::fault::{Cause, Fault};

/// An address that has never answered is probably mistyped, and is given up on sooner.
const RETRIES_BEFORE_CONTACT: u32 = 3;
/// The most that is read of an answer that is not an object's data, such as a page of a listing.
const LARGEST_ANSWER: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Transport {
    /// Tells stores apart, since options may lead one URL to different servers.
    pub id: u64,
    retries: u32,
    pub timeout: Duration,
    has_answered: Arc<AtomicBool>,
    /// Google unpacks an object that is stored with `Content-Encoding: gzip`, and then gives no size, range or ETag.
    /// A client that accepts gzip gets the stored bytes.
    pub accepts_gzip: bool,
}

impl Transport {
    /// Takes its own options out of `options`.
    pub fn new(options: &mut BTreeMap<String, String>) -> Result<Transport> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let retries = options
            .remove("retries")
            .map_or(Some(10), |count| count.parse().ok());
        let seconds = options
            .remove("timeout")
            .map_or(Some(30.0), |time| time.trim_end_matches('s').parse().ok());
        let timeout = seconds
            .filter(|seconds| (0.001..1e9).contains(seconds))
            .map(Duration::from_secs_f64);
        Ok(Transport {
            id: NEXT_ID.fetch_add(1, Relaxed),
            retries: retries
                .ok_or_else(|| error!(Usage, "the option retries takes a whole number"))?,
            timeout: timeout
                .ok_or_else(|| error!(Usage, "the option timeout takes a number of seconds"))?,
            has_answered: Arc::default(),
            accepts_gzip: false,
        })
    }

    /// The same options, for a server that has yet to answer.
    pub fn for_another_server(&self) -> Transport {
        Transport {
            has_answered: Arc::default(),
            ..self.clone()
        }
    }

    /// Gives `work` the timeout, and more for each byte that it has to send.
    pub async fn in_time<T>(
        &self,
        sent: usize,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let time = self.timeout + Duration::from_secs(sent as u64 >> 14);
        tokio::time::timeout(time, work)
            .await
            .unwrap_or_else(|_| Err(Fault::silence(time)))
    }

    /// Counts a failure, and waits until it is time for the next try. Gives back `fault` if none is left.
    pub async fn back_off(&self, failures: &mut u32, fault: Fault) -> Result<(), Fault> {
        let is_unknown = fault.cause == Cause::Unreachable && !self.has_answered.load(Relaxed);
        if *failures
            >= if is_unknown {
                self.retries.min(RETRIES_BEFORE_CONTACT)
            } else {
                self.retries
            }
        {
            return Err(if *failures == 0 {
                fault
            } else {
                fault.note(format!("tried {} times", *failures + 1))
            });
        }
        // Jitter keeps many requests that failed together from coming back together.
        let longest = 50 << (*failures).min(9);
        let pause =
            Duration::from_millis(longest / 2 + RandomState::new().hash_one(()) % (longest / 2));
        tokio::time::sleep(
            pause.max(
                fault
                    .retry_after
                    .unwrap_or_default()
                    .min(Duration::from_secs(60)),
            ),
        )
        .await;
        *failures += 1;
        Ok(())
    }

    pub async fn retrying<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, Fault>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let mut failures = 0;
        loop {
            match attempt().await {
                Err(fault) if fault.is_passing() => self.back_off(&mut failures, fault).await?,
                outcome => return outcome,
            }
        }
    }

    /// Sends a request with a body of `sent` bytes once. Any status but success is a fault.
    pub async fn send(
        &self,
        client: &Client,
        request: Request,
        sent: usize,
    ) -> Result<Response, Fault> {
        let mut response = self
            .in_time(sent, async { Ok(client.execute(request).await?) })
            .await?;
        self.has_answered.store(true, Relaxed);
        if response.status().is_success() {
            return Ok(response);
        }
        let body = self.read(&mut response, 64 << 10).await.unwrap_or_default();
        Err(Fault::refusal(response.status(), response.headers(), &body))
    }

    pub async fn next_chunk(&self, response: &mut Response) -> Result<Option<lath::Bytes>, Fault> {
        self.in_time(0, async { Ok(response.chunk().await?) }).await
    }

    async fn read(&self, response: &mut Response, most: usize) -> Result<Vec<u8>, Fault> {
        let mut body = Vec::new();
        while let Some(more) = self.next_chunk(response).await? {
            body.extend_from_slice(&more);
            if body.len() > most {
                return Err(Fault::new(format!(
                    "the server's answer is longer than {most} bytes"
                )));
            }
        }
        Ok(body)
    }

    /// Sends a small request to `url` until it succeeds, and reads at most `most` bytes of the answer.
    pub async fn fetch(
        &self,
        url: &Url,
        request: &http::Request<lath::Bytes>,
        most: usize,
    ) -> Result<http::Response<lath::Bytes>, Fault> {
        let attempt = || async {
            let mut copy = Request::new(request.method().clone(), url.clone());
            *copy.headers_mut() = request.headers().clone();
            *copy.body_mut() = Some(request.body().clone().into());
            let mut response = self.send(&client(url, false)?, copy, 0).await?;
            let body = self.read(&mut response, most).await?;
            Ok(http::Response::from(response).map(|_| body.into()))
        };
        self.retrying(attempt).await
    }

    /// One try at a request of `object_store`. All but a range is read here, so that a broken answer is tried again.
    async fn exchange(&self, signed: HttpRequest) -> Result<HttpResponse, Fault> {
        let (head, body) = signed.into_parts();
        let url = Url::parse(&head.uri.to_string())
            .map_err(|error| Fault::new(format!("bad endpoint: {error}")))?;
        let (client, sent) = (client(&url, false)?, body.content_length());
        let is_range = head.headers.contains_key(header::RANGE);
        let is_head = head.method == Method::HEAD;
        let is_completion = head.method == Method::POST
            && url.query().is_some_and(|query| query.contains("uploadId="));
        let mut request = Request::new(head.method, url);
        (*request.headers_mut(), *request.body_mut()) =
            (head.headers, Some(reqwest::Body::wrap(body)));
        if self.accepts_gzip && (is_range || is_head) {
            let gzip = HeaderValue::from_static("gzip");
            request.headers_mut().insert(header::ACCEPT_ENCODING, gzip);
        }
        let mut response = self.send(&client, request, sent).await?;
        // Google may send an encoded object in chunks, with no length, and `object_store` needs one.
        let headers = response.headers_mut();
        if let Some(size) = headers.get("x-goog-stored-content-length").cloned() {
            headers.entry(header::CONTENT_LENGTH).or_insert(size);
        }
        if is_range {
            let broken = |error| HttpError::new(HttpErrorKind::Interrupted, Fault::from(error));
            return Ok(http::Response::from(response)
                .map(|body| HttpResponseBody::new(body.map_err(broken))));
        }
        let body = self.read(&mut response, LARGEST_ANSWER).await?;
        // S3 sends its status before it has joined the parts of an upload, and a failure after.
        if is_completion && String::from_utf8_lossy(&body).contains("<Error>") {
            return Err(Fault::refusal(
                StatusCode::INTERNAL_SERVER_ERROR,
                response.headers(),
                &body,
            ));
        }
        Ok(http::Response::from(response).map(|_| body.into()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = self.retrying(|| self.exchange(request.clone())).await;
        response.map_err(|fault| HttpError::new(HttpErrorKind::Unknown, fault))
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

/// What sets one HTTP client apart from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Route {
    is_local: bool,
    is_secure: bool,
    follows_redirects: bool,
}

/// The shared client for `url`. Signed requests follow no redirect, which would hand their token to another host.
pub fn client(url: &Url, follows_redirects: bool) -> Result<Client, Fault> {
    let route = Route {
        is_local: is_local(url.host_str().unwrap_or_default()),
        is_secure: url.scheme() == "https",
        follows_redirects,
    };
    let mut clients = lock(&engine::current()?.clients);
    if let Some(client) = clients.get(&route) {
        return Ok(client.clone());
    }
    let builder = Client::builder()
        .tls_backend_preconfigured(tls().map_err(|error| Fault::new(error.to_string()))?)
        .https_only(route.is_secure)
        .redirect(if follows_redirects {
            Policy::limited(10)
        } else {
            Policy::none()
        })
        // It would carry a presigned URL's query to the next host.
        .referer(false)
        .connect_timeout(Duration::from_secs(10))
        .user_agent(concat!("lath/", env!("CARGO_PKG_VERSION")));
    // Another crate in the build may have turned decompression on, which changes sizes and offsets.
    let builder = builder.no_gzip().no_brotli().no_zstd().no_deflate();
    let client = if route.is_local {
        builder.no_proxy()
    } else {
        builder
    }
    .build()?;
    Ok(clients.entry(route).or_insert(client).clone())
}

/// Whether `host` means this machine or its metadata service. Through a proxy it would mean the proxy's.
fn is_local(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(address)) => address.is_loopback() || address.is_link_local(),
        Ok(IpAddr::V6(address)) => {
            address.is_loopback() || address.segments()[..2] == [0xfd00, 0xec2]
        }
        Err(_) => host == "localhost" || host == "metadata.google.internal",
    }
}

/// Trusts what the system trusts. A system with no certificates can still use plain HTTP.
fn tls() -> Result<ClientConfig, rustls::Error> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but aws-lc takes much longer to build"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let start =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let trusting = start.clone().with_platform_verifier();
    Ok(trusting
        .unwrap_or_else(|_| start.with_root_certificates(RootCertStore::empty()))
        .with_no_client_auth())
}

#[cfg(test)]
mod tests {
    use super::is_local;

    #[test]
    fn this_machine_and_its_metadata_service_are_local() {
        for host in [
            "127.0.0.1",
            "[::1]",
            "169.254.170.2",
            "[fd00:ec2::23]",
            "metadata.google.internal",
        ] {
            assert!(is_local(host), "{host}");
        }
        for host in ["10.0.0.1", "[fd00::1]", "localhost.example.com"] {
            assert!(!is_local(host), "{host}");
        }
    }
}
