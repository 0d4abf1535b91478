//! The store that is one file on a web server.

use std::hash::Hasher;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, future, stream};
use http::{StatusCode, header};
use lath::{Error, Reader, ReaderBuilder, Result};
use percent_encoding::percent_decode_str;
use reqwest::{Response, Url};
use tempfile::SpooledTempFile;
use tokio::sync::Mutex;
use twox_hash::XxHash64;

use super::engine::{self, lock};
use super::fault::{Cause, Fault};
use super::transport::{self, Transport};
use super::{Body, Remote, Server};
use crate::storage::{Object, Store, Upload};
use crate::{Format, Location};

pub struct Web {
    transport: Transport,
    /// With its query.
    url: Url,
    /// The header for a bearer token, or for the URL's user and password.
    authorization: Option<String>,
    /// Where `url` last redirected to.
    target: std::sync::Mutex<Option<Url>>,
    /// The whole file, once the server has given no range that can be used.
    copy: Mutex<Option<Copy>>,
}

struct Copy {
    file: SpooledTempFile,
    size: u64,
    /// The server's, or else a hash of the bytes.
    version: String,
    is_gzip_encoded: bool,
}

pub fn connect(location: &Location) -> Result<Arc<Web>> {
    let mut options = location.options.clone();
    let (transport, bearer_token) = (
        Transport::new(&mut options)?,
        options.remove("bearer_token"),
    );
    if let Some(key) = options.keys().next() {
        return Err(error!(
            Usage,
            "a web address has no option {key:?}, only bearer_token, retries and timeout"
        ));
    }
    let mut url = Url::parse(&location.given)
        .map_err(|error| error!(Usage, "this is not a valid URL: {error}"))?;
    url.set_fragment(None);
    let login = take_login(&mut url);
    let bearer = bearer_token.map(|token| format!("Bearer {}", token.trim()));
    Ok(Arc::new(Web {
        transport,
        url,
        authorization: bearer.or(login),
        target: Default::default(),
        copy: Mutex::default(),
    }))
}

/// Moves `user:password@` from a URL to the value of an `Authorization` header.
fn take_login(url: &mut Url) -> Option<String> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_username("").and(url.set_password(None)).ok()?;
    let login: Vec<u8> = percent_decode_str(&login).collect();
    (login != b":").then(|| format!("Basic {}", BASE64_STANDARD.encode(login)))
}

impl Web {
    /// Asks where the last redirect led, or else at the address that was given.
    async fn send(&self, range: Option<&Range<u64>>) -> Result<Response, Fault> {
        let target = lock(&self.target).clone();
        if let Some(target) = target {
            match self.send_to(&target, range).await {
                Ok(response) => return Ok(response),
                // It is often a presigned URL, which expires.
                Err(fault) => {
                    *lock(&self.target) = None;
                    if fault.is_passing() {
                        return Err(fault);
                    }
                }
            }
        }
        let response = self.send_to(&self.url, range).await?;
        *lock(&self.target) = Some(response.url().clone()).filter(|url| *url != self.url);
        Ok(response)
    }

    async fn send_to(&self, url: &Url, range: Option<&Range<u64>>) -> Result<Response, Fault> {
        let client = transport::client(url, true)?;
        let mut request = client
            .get(url.clone())
            .header(header::ACCEPT_ENCODING, "identity");
        if url.origin() == self.url.origin()
            && let Some(authorization) = &self.authorization
        {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        if let Some(range) = range {
            request = request.header(
                header::RANGE,
                format!("bytes={}-{}", range.start, range.end - 1),
            );
        }
        self.transport.send(&client, request.build()?, 0).await
    }

    /// The start of an answer that holds `range`, and the file's size. `None` if all must be downloaded.
    async fn ask(&self, range: &Range<u64>) -> Result<Option<(Response, u64)>, Fault> {
        let response = match self.transport.retrying(|| self.send(Some(range))).await {
            Ok(response) if response.status() == StatusCode::PARTIAL_CONTENT => response,
            // An empty file has no range to give.
            Ok(_)
            | Err(Fault {
                cause: Cause::Status(400 | 405 | 416 | 501),
                ..
            }) => return Ok(None),
            Err(fault) => return Err(fault),
        };
        // Nothing would show that two ranges are of different files.
        if version(&response).is_empty() {
            return Ok(None);
        }
        // A server may give less than was asked for, and need not know the size.
        let stated =
            text(&response, header::CONTENT_RANGE).and_then(|text| text.strip_prefix("bytes "));
        let size = stated.and_then(|text| {
            text.strip_prefix(&format!("{}-", range.start))?
                .split_once('/')
        });
        Ok(size
            .and_then(|(_, size)| size.parse().ok())
            .map(|size| (response, size)))
    }

    async fn download(&self) -> Result<Copy, Fault> {
        let attempt = || async {
            let mut response = self.send(None).await?;
            let mut copy = Copy {
                file: SpooledTempFile::new(64 << 10),
                size: 0,
                version: version(&response),
                is_gzip_encoded: is_gzip_encoded(&response),
            };
            let mut hasher = XxHash64::default();
            while let Some(more) = self.transport.next_chunk(&mut response).await? {
                let stored = copy.file.write_all(&more);
                stored.map_err(|error| {
                    Fault::new(format!(
                        "the download cannot be kept in a temporary file: {error}"
                    ))
                })?;
                copy.size += more.len() as u64;
                hasher.write(&more);
            }
            if copy.version.is_empty() {
                copy.version = format!("{:016x}", hasher.finish());
            }
            Ok(copy)
        };
        self.transport.retrying(attempt).await
    }

    /// Asks with GET, because a presigned URL is good for no other method.
    async fn size_and_version(&self) -> Result<(u64, String), Fault> {
        // An address such as `latest` may lead elsewhere by now.
        *lock(&self.target) = None;
        if let Some((mut response, size)) = self.ask(&(0..1)).await? {
            // The connection can be used again once the byte is read.
            self.transport.next_chunk(&mut response).await.ok();
            return Ok((size, version(&response)));
        }
        let mut slot = self.copy.lock().await;
        let copy = slot.insert(self.download().await?);
        Ok((copy.size, copy.version.clone()))
    }
}

fn text(response: &Response, name: header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn version(response: &Response) -> String {
    let tag = text(response, header::ETAG).map(|tag| tag.trim_start_matches("W/"));
    tag.or(text(response, header::LAST_MODIFIED))
        .unwrap_or_default()
        .to_owned()
}

fn is_gzip_encoded(response: &Response) -> bool {
    text(response, header::CONTENT_ENCODING).is_some_and(|name| name.eq_ignore_ascii_case("gzip"))
}

#[async_trait]
impl Server for Web {
    fn transport(&self) -> &Transport {
        &self.transport
    }

    async fn get(&self, object: &Object, range: Range<u64>) -> Result<Body, Fault> {
        let check = |size, version: &str| {
            if size == object.size && version == object.version {
                Ok(())
            } else {
                Err(Fault::changed())
            }
        };
        let has_copy = self.copy.lock().await.is_some();
        if !has_copy
            && let Some((response, size)) = self.ask(&range).await.map_err(Fault::while_reading)?
        {
            check(size, &version(&response))?;
            let next = |mut response: Response| async {
                Ok(response.chunk().await?.map(|more| (more, response)))
            };
            return Ok(stream::try_unfold(response, next).boxed());
        }
        let mut slot = self.copy.lock().await;
        let copy = match &mut *slot {
            Some(copy) => copy,
            empty => empty.insert(self.download().await.map_err(Fault::while_reading)?),
        };
        check(copy.size, &copy.version)?;
        let mut bytes = vec![0; (range.end - range.start) as usize];
        copy.file.seek(SeekFrom::Start(range.start))?;
        copy.file.read_exact(&mut bytes)?;
        Ok(stream::once(future::ok(bytes.into())).boxed())
    }

    async fn is_gzip_encoded(&self, _: &Object) -> Result<bool, Fault> {
        if let Some(copy) = &*self.copy.lock().await {
            return Ok(copy.is_gzip_encoded);
        }
        let answer = self.ask(&(0..1)).await?;
        Ok(answer.is_some_and(|(response, _)| is_gzip_encoded(&response)))
    }
}

fn read_only(path: &str) -> Error {
    error!(
        Usage,
        "a web address can only be read; write to a path, s3:// or gs://"
    )
    .in_file(path)
}

impl Store for Arc<Web> {
    fn stat(&self, path: &str) -> Result<Option<Object>> {
        let web = self.clone();
        let found = engine::run(async move { web.size_and_version().await });
        let (size, version) = found.map_err(|fault| Error::from(fault).in_file(path))?;
        Ok(Some(Object {
            path: path.to_owned(),
            size,
            version,
        }))
    }

    fn is_folder(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn list(&self, folder: &str, _: bool, _: &dyn Fn(&str, bool) -> bool) -> Result<Vec<Object>> {
        Err(error!(Usage, "a web address names one file, and cannot be listed").in_file(folder))
    }

    fn will_open(&self, object: &Object, format: Format) {
        Remote::new(self, object).announce(format);
    }

    fn open(&self, object: &Object, name: &str, settings: ReaderBuilder) -> Result<Reader> {
        Remote::new(self, object).open(name, settings)
    }

    fn stream(&self, object: &Object, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        Ok(Remote::new(self, object).stream(offset))
    }

    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        Err(read_only(path))
    }

    fn swap(&self, path: &str, old: Option<&str>, new: &str) -> Result<bool> {
        <dyn Store>::compare_and_put(self, path, old, new)
    }

    fn delete(&self, paths: &[String]) -> Result<()> {
        paths.first().map_or(Ok(()), |path| Err(read_only(path)))
    }
}
