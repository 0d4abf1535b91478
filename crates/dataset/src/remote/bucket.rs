//! The store that is a bucket of S3 or Google Cloud Storage.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use lath::{Error, Reader, ReaderBuilder, Result};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{
    Attribute, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, PutPayload,
    UpdateVersion,
};

use super::engine::{self, Task, lock};
use super::fault::{Cause, Fault};
use super::options::{self, Service, Values};
use super::settings::Settings;
use super::upload::Parts;
use super::{Body, Remote, Server, Transport};
use crate::storage::{Object, Store, Upload};
use crate::{Format, Location};

/// After this many, a store is taken to know no conditions. One is not enough, because another writer may have changed
/// the object and changed it back.
const REFUSALS_OF_A_TRUE_CONDITION: usize = 4;

pub trait Client: ObjectStore + PaginatedListStore {}
impl<T: ObjectStore + PaginatedListStore> Client for T {}

pub struct Bucket {
    pub settings: Settings,
    /// Replaced when S3 says that the bucket is in another region.
    client: Mutex<Arc<dyn Client>>,
    made: SystemTime,
}

/// How many buckets that no location uses are kept, and for how long after they were set up.
const IDLE_BUCKETS: usize = 16;
const IDLE_BUCKET_LIFE: Duration = Duration::from_secs(15 * 60);

/// Locations in one bucket with the same options and variables share a client, and with it a token and the bucket's region.
///
/// The client outlives them for a while, so that a loop over URLs does not sign in for each.
pub fn connect(location: &Location, service: Service) -> Result<Arc<Bucket>> {
    type Key = (String, Values, Values);
    static OPEN: Mutex<BTreeMap<Key, Arc<Bucket>>> = Mutex::new(BTreeMap::new());
    if location.given != location.to_string() {
        return Err(error!(
            Usage,
            "a bucket's URL cannot hold credentials; give them as options"
        ));
    }
    // A program may change them, and with them who it is, while an earlier location lives.
    let variables = options::variables().collect();
    let key = (location.origin(), location.options.clone(), variables);
    let mut open = lock(&OPEN);
    let is_in_use = |bucket: &Arc<Bucket>| Arc::strong_count(bucket) > 1;
    if let Some(bucket) = open.get(&key).filter(|bucket| is_in_use(bucket)) {
        return Ok(bucket.clone());
    }
    let settings = Settings::new(
        service,
        key.0.split('/').nth(2).unwrap_or_default(),
        &location.options,
    )?;
    let is_recent = |bucket: &Bucket| {
        bucket
            .made
            .elapsed()
            .is_ok_and(|age| age < IDLE_BUCKET_LIFE)
    };
    open.retain(|_, bucket| is_in_use(bucket) || is_recent(bucket));
    if let Some(bucket) = open.get(&key)
        && bucket.settings.has_same_files(&settings)
    {
        return Ok(bucket.clone());
    }
    if open.values().filter(|bucket| !is_in_use(bucket)).count() >= IDLE_BUCKETS {
        open.retain(|_, bucket| is_in_use(bucket));
    }
    let bucket = Arc::new(Bucket {
        client: Mutex::new(settings.client(None)?),
        settings,
        made: SystemTime::now(),
    });
    open.insert(key, bucket.clone());
    Ok(bucket)
}

/// Splits `s3://bucket/key` after the bucket's slash.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.len() - path.splitn(4, '/').nth(3).map_or(0, str::len))
}

fn key(path: &str) -> Result<Path, Fault> {
    let key = Some(split(path).1)
        .filter(|key| !key.starts_with('/'))
        .and_then(|key| Path::parse(key).ok());
    key.ok_or_else(|| {
        Fault::new("a key cannot hold //, a control character, or a part that is . or ..")
    })
}

fn version(about: &ObjectMeta) -> &str {
    about.e_tag.as_deref().unwrap_or_default().trim_matches('"')
}

fn blame(path: &str) -> impl Fn(Fault) -> Error {
    move |fault| Error::from(fault).in_file(path)
}

/// Some of a listing.
#[derive(Clone)]
struct Page {
    objects: Vec<ObjectMeta>,
    next: Option<String>,
}

impl Bucket {
    /// Makes a request, in the bucket's own region.
    pub async fn call<T, F>(&self, request: impl Fn(Arc<dyn Client>) -> F) -> Result<T, Fault>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let client = lock(&self.client).clone();
        let outcome = match request(client).await.map_err(Fault::from) {
            Err(Fault {
                cause: Cause::Status(301 | 307 | 400),
                region: Some(region),
                ..
            }) => {
                let client = self
                    .settings
                    .client(Some(&region))
                    .map_err(|error| Fault::new(error.message()))?;
                *lock(&self.client) = client.clone();
                request(client).await.map_err(Fault::from)
            }
            outcome => outcome,
        };
        outcome.map_err(|fault| match (fault.cause, self.settings.advice()) {
            (Cause::Status(401 | 403), Some(advice)) => fault.note(advice),
            _ => fault,
        })
    }

    async fn page(&self, prefix: &str, options: PaginatedListOptions) -> Result<Page, Fault> {
        let (prefix, options) = (Some(prefix).filter(|prefix| !prefix.is_empty()), &options);
        let page = self
            .call(|client| async move { client.list_paginated(prefix, options.clone()).await })
            .await?;
        Ok(Page {
            objects: page.result.objects,
            next: page.page_token.filter(|token| !token.is_empty()),
        })
    }

    /// The first key that starts with `prefix`, and whether there is any.
    async fn first(&self, prefix: &str) -> Result<(Option<ObjectMeta>, bool), Fault> {
        let mut page = self
            .page(
                prefix,
                PaginatedListOptions {
                    max_keys: Some(1),
                    ..Default::default()
                },
            )
            .await?;
        let any = !page.objects.is_empty() || page.next.is_some();
        Ok((page.objects.pop(), any))
    }

    async fn head(&self, key: &Path) -> Result<Option<ObjectMeta>, Fault> {
        match self
            .call(|client| async move { client.head(key).await })
            .await
        {
            Ok(about) => Ok(Some(about)),
            Err(Fault {
                cause: Cause::Status(404),
                ..
            }) => Ok(None),
            // Those who may list only part of a bucket get this for a missing key, as the name of a folder is. And an
            // answer to HEAD has no body, so only the listing's can say what else is wrong.
            Err(
                fault @ Fault {
                    cause: Cause::Status(400 | 401 | 403),
                    ..
                },
            ) => {
                if self.first(&format!("{key}/")).await?.1 {
                    return Ok(None);
                }
                self.first(key.as_ref())
                    .await?
                    .0
                    .filter(|about| about.location == *key)
                    .map_or(Ok(None), |_| Err(fault))
            }
            Err(fault) => Err(fault),
        }
    }

    /// Drops the empty objects that stand for folders. A listing shows them without the slash that ends their key.
    async fn without_markers(&self, empty: Vec<Object>) -> Result<Vec<Object>, Fault> {
        let check = |object: Object| async {
            let about = self.head(&key(&object.path)?).await?;
            Ok(about.filter(|about| about.size == 0).map(|_| object))
        };
        stream::iter(empty)
            .map(check)
            .buffered(32)
            .try_filter_map(|found| async { Ok(found) })
            .try_collect()
            .await
    }

    /// One try at [`Store::swap`], by a conditional request.
    async fn put_if(
        &self,
        key: &Path,
        old: Option<String>,
        new: PutPayload,
    ) -> Result<bool, Fault> {
        let mut mode = PutMode::Create;
        if let Some(old) = old {
            let answer = self
                .call(|client| async move { client.get(key).await })
                .await?;
            mode = PutMode::Update(UpdateVersion {
                e_tag: answer.meta.e_tag.clone(),
                version: answer.meta.version.clone(),
            });
            if answer.bytes().await? != old {
                return Ok(false);
            }
        }
        let (new, mode) = (&new, &mode);
        let put = |client: Arc<dyn Client>| async move {
            client.put_opts(key, new.clone(), mode.clone().into()).await
        };
        self.call(put).await.map(|_| true)
    }

    async fn remove(&self, keys: &[Path]) -> Result<(), Fault> {
        let request = |client: Arc<dyn Client>| async move {
            let mut outcomes = client.delete_stream(stream::iter(keys.to_vec()).map(Ok).boxed());
            while let Some(outcome) = outcomes.next().await {
                match outcome {
                    Err(error) if Fault::of(&error).cause != Cause::Status(404) => {
                        return Err(error);
                    }
                    _ => {}
                }
            }
            Ok(())
        };
        self.call(request).await
    }
}

#[async_trait]
impl Server for Bucket {
    fn transport(&self) -> &Transport {
        &self.settings.transport
    }

    async fn get(&self, object: &Object, range: Range<u64>) -> Result<Body, Fault> {
        let tag = Some(&object.version).filter(|version| !version.is_empty());
        let options = GetOptions::new()
            .with_range(Some(range))
            .with_if_match(tag.map(|tag| format!("\"{tag}\"")));
        let (key, options) = (&key(&object.path)?, &options);
        let answer = self
            .call(|client| async move { client.get_opts(key, options.clone()).await })
            .await;
        let answer = answer.map_err(Fault::while_reading)?;
        // Not every server heeds the condition.
        if answer.meta.size != object.size || tag.is_some_and(|tag| tag != version(&answer.meta)) {
            return Err(Fault::changed());
        }
        Ok(answer.into_stream().map_err(Fault::from).boxed())
    }

    async fn is_gzip_encoded(&self, object: &Object) -> Result<bool, Fault> {
        let (key, options) = (&key(&object.path)?, &GetOptions::new().with_head(true));
        let answer = self
            .call(|client| async move { client.get_opts(key, options.clone()).await })
            .await?;
        let encoding = answer.attributes.get(&Attribute::ContentEncoding);
        Ok(encoding.is_some_and(|name| name.eq_ignore_ascii_case("gzip")))
    }
}

impl Store for Arc<Bucket> {
    fn stat(&self, path: &str) -> Result<Option<Object>> {
        if path.ends_with('/') || split(path).1.is_empty() {
            return Ok(None);
        }
        let (bucket, key) = (self.clone(), key(path));
        let about = engine::run(async move { bucket.head(&key?).await }).map_err(blame(path))?;
        Ok(about.map(|about| Object {
            path: path.to_owned(),
            size: about.size,
            version: version(&about).to_owned(),
        }))
    }

    fn is_folder(&self, path: &str) -> Result<bool> {
        let (bucket, key) = (self.clone(), key(path).map_err(blame(path))?);
        let has_keys =
            async move { Ok(key.as_ref().is_empty() || bucket.first(&format!("{key}/")).await?.1) };
        engine::run(has_keys).map_err(blame(path))
    }

    fn list(
        &self,
        folder: &str,
        recursive: bool,
        wanted: &dyn Fn(&str, bool) -> bool,
    ) -> Result<Vec<Object>> {
        let (root, prefix) = split(folder);
        let ask = |page_token| {
            let (bucket, prefix, delimiter) = (
                self.clone(),
                prefix.to_owned(),
                (!recursive).then_some("/".into()),
            );
            let options = PaginatedListOptions {
                delimiter,
                page_token,
                ..Default::default()
            };
            Task::spawn(async move { bucket.page(&prefix, options).await })
        };
        let (mut found, mut asked) = (Vec::new(), Some(ask(None)));
        while let Some(page) = asked
            .map(|task| task.wait())
            .transpose()
            .map_err(blame(folder))?
        {
            asked = page.next.map(|token| ask(Some(token)));
            for about in &page.objects {
                if about
                    .location
                    .as_ref()
                    .strip_prefix(prefix)
                    .is_some_and(|below| wanted(below, false))
                {
                    let path = format!("{root}{}", about.location);
                    found.push(Object {
                        path,
                        size: about.size,
                        version: version(about).to_owned(),
                    });
                }
            }
        }
        let (bucket, empty) = (
            self.clone(),
            found.extract_if(.., |object| object.size == 0).collect(),
        );
        found.extend(
            engine::run(async move { bucket.without_markers(empty).await })
                .map_err(blame(folder))?,
        );
        Ok(found)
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
        if path.ends_with('/') || split(path).1.is_empty() {
            return Err(error!(Usage, "this names a folder, not a file").in_file(path));
        }
        Ok(Box::new(Parts::new(
            self.clone(),
            key(path).map_err(blame(path))?,
            path,
        )))
    }

    fn swap(&self, path: &str, old: Option<&str>, new: &str) -> Result<bool> {
        for _ in 0..REFUSALS_OF_A_TRUE_CONDITION {
            let (bucket, key) = (self.clone(), key(path));
            let (expected, payload) = (old.map(str::to_owned), new.to_owned().into());
            let fault =
                match engine::run(async move { bucket.put_if(&key?, expected, payload).await }) {
                    Ok(swapped) => return Ok(swapped),
                    Err(fault) => fault,
                };
            let is_refusal = matches!(
                fault.cause,
                Cause::Status(304 | 400 | 404 | 412 | 501) | Cause::Other
            );
            // S3 says this of two such requests at once.
            let is_conflict = fault.cause == Cause::Status(409);
            let Ok(now) = <dyn Store>::get(self, path) else {
                return Err(blame(path)(fault));
            };
            if now.as_deref() == Some(new) {
                // The request took effect, and its answer was lost.
                return Ok(true);
            }
            if now.as_deref() != old || is_conflict {
                return Ok(false);
            }
            if !is_refusal {
                return Err(blame(path)(fault));
            }
        }
        <dyn Store>::compare_and_put(self, path, old, new)
    }

    fn delete(&self, paths: &[String]) -> Result<()> {
        let Some(first) = paths.first() else {
            return Ok(());
        };
        let (bucket, keys) = (
            self.clone(),
            paths
                .iter()
                .map(|path| key(path))
                .collect::<Result<Vec<_>, _>>(),
        );
        engine::run(async move { bucket.remove(&keys?).await }).map_err(blame(first))
    }

    fn canonical(&self, path: &str) -> String {
        format!("{}/{}", self.settings.address(), split(path).1)
    }
}
