//! Writes an object: a small one in one request, a large one in parts while it is being made.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::mem;
use std::sync::Arc;

use lath::{Error, Result};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStoreExt, PutPayload};
use tokio::sync::Mutex;

use super::Fault;
use super::bucket::Bucket;
use super::engine::{self, Task};
use super::part_sizes::MOST_PARTS;
use crate::Upload;

const PARTS_UNDER_WAY: usize = 4;

type Started = Arc<Mutex<Box<dyn MultipartUpload>>>;

pub struct Parts {
    bucket: Arc<Bucket>,
    key: Path,
    name: String,
    buffer: Vec<u8>,
    /// From the first part until the object is complete.
    started: Option<Started>,
    sent: usize,
    under_way: VecDeque<Task<()>>,
    /// Once a part is lost, nothing may be committed.
    failure: Option<Fault>,
}

impl Parts {
    pub fn new(bucket: Arc<Bucket>, key: Path, name: &str) -> Parts {
        let (buffer, started, sent, under_way, failure) = Default::default();
        Parts {
            bucket,
            key,
            name: name.to_owned(),
            buffer,
            started,
            sent,
            under_way,
            failure,
        }
    }

    fn part_size(&self) -> usize {
        self.bucket.settings.part_sizes.of(self.sent)
    }

    fn send_part(&mut self) -> Result<Started, Fault> {
        if self.sent == MOST_PARTS {
            return Err(Fault::new(format!(
                "the file needs more than the {MOST_PARTS} parts that a store takes; raise the option part_size"
            )));
        }
        let started = match &self.started {
            Some(started) => started.clone(),
            None => {
                let (bucket, key) = (self.bucket.clone(), self.key.clone());
                let started = engine::run(async move {
                    let key = &key;
                    let upload = bucket
                        .call(|client| async move { client.put_multipart(key).await })
                        .await?;
                    Ok(Arc::new(Mutex::new(upload)))
                })?;
                self.started.insert(started).clone()
            }
        };
        self.wait_until(PARTS_UNDER_WAY - 1)?;
        // Parts are numbered in the order of this call, so it cannot be left to the task.
        let mut upload = started
            .try_lock()
            .map_err(|error| Fault::new(error.to_string()))?;
        let part = upload.put_part(mem::take(&mut self.buffer).into());
        self.under_way
            .push_back(Task::spawn(async { Ok(part.await?) }));
        self.sent += 1;
        Ok(started.clone())
    }

    fn wait_until(&mut self, left: usize) -> Result<(), Fault> {
        self.under_way
            .drain(..self.under_way.len().saturating_sub(left))
            .try_for_each(|part| part.wait())
    }

    fn finish(&mut self) -> Result<(), Fault> {
        if self.started.is_none() {
            let (bucket, key) = (self.bucket.clone(), self.key.clone());
            let bytes = PutPayload::from(mem::take(&mut self.buffer));
            return engine::run(async move {
                let (key, bytes) = (&key, &bytes);
                bucket
                    .call(|client| async move { client.put(key, bytes.clone()).await.map(drop) })
                    .await
            });
        }
        let started = self.send_part()?;
        self.wait_until(0)?;
        engine::run(async move { Ok(started.lock().await.complete().await.map(drop)?) })?;
        self.started = None;
        Ok(())
    }

    fn attempt(&mut self, step: fn(&mut Parts) -> Result<(), Fault>) -> Result<()> {
        if self.failure.is_none() {
            self.failure = step(self).err();
        }
        self.failure
            .clone()
            .map_or(Ok(()), |fault| Err(Error::from(fault).in_file(&self.name)))
    }
}

impl Write for Parts {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A full part waits for the next byte, so that the last one is never empty.
        if !bytes.is_empty() && self.buffer.len() == self.part_size() {
            self.attempt(|parts| parts.send_part().map(drop))?;
        }
        let len = bytes.len().min(self.part_size() - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..len]);
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Parts {
    fn commit(mut self: Box<Self>) -> Result<()> {
        self.attempt(Parts::finish)
    }
}

/// A store keeps the parts of an unfinished upload, and charges for them.
impl Drop for Parts {
    fn drop(&mut self) {
        self.under_way.clear();
        if let Some(started) = self.started.take() {
            let transport = super::Server::transport(&*self.bucket).clone();
            engine::run(async move {
                transport
                    .in_time(0, async { Ok(started.lock().await.abort().await?) })
                    .await
            })
            .ok();
        }
    }
}
