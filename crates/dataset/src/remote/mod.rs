//! The stores behind `s3://`, `gs://` and `http(s)://`.

mod bucket;
mod credentials;
mod early;
mod encoded;
mod engine;
mod fault;
mod options;
mod part_sizes;
mod ranges;
mod settings;
mod stream;
mod transport;
mod upload;
mod web;

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use engine::Task;
use fault::Fault;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use lath::{Bytes, Result};
use options::Service;
use transport::Transport;

use crate::Location;
use crate::storage::{Object, Store};

/// The most that one request asks for.
const BLOCK: u64 = 4 << 20;

/// The store for a URL. Nothing is sent yet.
pub(crate) fn connect(location: &Location, scheme: &str) -> Result<Arc<dyn Store>> {
    match &*scheme.to_ascii_lowercase() {
        "http" | "https" => Ok(Arc::new(web::connect(location)?)),
        "s3" | "s3a" => Ok(Arc::new(bucket::connect(location, Service::S3)?)),
        "gs" | "gcs" => Ok(Arc::new(bucket::connect(location, Service::Google)?)),
        _ => Err(error!(
            Unsupported,
            "a URL must start with s3://, gs://, http:// or https://"
        )),
    }
}

type Body = BoxStream<'static, Result<Bytes, Fault>>;

/// A server that gives out ranges of objects.
#[async_trait]
trait Server: Send + Sync + 'static {
    fn transport(&self) -> &Transport;

    /// Starts to send `range`. Another version of the object is an error.
    async fn get(&self, object: &Object, range: Range<u64>) -> Result<Body, Fault>;

    /// Whether the object is stored with `Content-Encoding: gzip`.
    async fn is_gzip_encoded(&self, object: &Object) -> Result<bool, Fault>;
}

/// One version of one object.
#[derive(Clone)]
struct Remote {
    server: Arc<dyn Server>,
    object: Arc<Object>,
}

impl Remote {
    fn new(server: &Arc<impl Server>, object: &Object) -> Remote {
        Remote {
            server: server.clone(),
            object: Arc::new(object.clone()),
        }
    }

    /// Starts to fetch `range`, which is no longer than a [`BLOCK`].
    fn fetch(&self, range: Range<u64>) -> Task<Bytes> {
        let remote = self.clone();
        Task::spawn(async move { remote.download(range).await })
    }

    /// A body that breaks off is asked for again, from the byte that it reached.
    async fn download(&self, range: Range<u64>) -> Result<Bytes, Fault> {
        let _turn = engine::current()?.downloads.acquire().await;
        let (transport, len) = (self.server.transport(), (range.end - range.start) as usize);
        let (mut bytes, mut failures) = (Vec::with_capacity(len), 0);
        while bytes.len() < len {
            let before = bytes.len();
            let mut body = self
                .server
                .get(&self.object, range.start + before as u64..range.end)
                .await?;
            let fault = loop {
                match transport
                    .in_time(0, async { body.next().await.transpose() })
                    .await
                {
                    Ok(Some(more)) if more.len() <= len - bytes.len() => {
                        bytes.extend_from_slice(&more)
                    }
                    Ok(Some(_)) => {
                        return Err(Fault::new("the server sent more bytes than were asked for"));
                    }
                    Ok(None) => {
                        break Fault::new("the server sent fewer bytes than were asked for");
                    }
                    Err(fault) => break fault,
                }
            };
            if bytes.len() > before {
                failures = 0;
            }
            if bytes.len() < len {
                transport.back_off(&mut failures, fault).await?;
            }
        }
        Ok(bytes.into())
    }
}
