//! Works out a bucket's endpoint and credentials, and builds its client.

use std::collections::BTreeMap;
use std::sync::Arc;

use lath::Result;
use object_store::aws::{AmazonS3Builder, AwsCredential, AwsCredentialProvider};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::{RetryConfig, StaticCredentialProvider};
use reqwest::Url;

use super::Transport;
use super::bucket::Client;
use super::credentials::aws::Aws;
use super::credentials::google::{self, Identity};
use super::options::{Options, Service, Values};
use super::part_sizes::PartSizes;

pub struct Settings {
    service: Service,
    bucket: String,
    values: Values,
    /// `None` for unsigned requests.
    signer: Option<Signer>,
    /// Requests are unsigned for want of credentials, and not by choice.
    found_none: bool,
    /// The text of the files that say who is asking.
    files: Vec<String>,
    pub transport: Transport,
    pub part_sizes: PartSizes,
}

enum Signer {
    Aws(AwsCredentialProvider),
    Google(Identity),
}

impl Settings {
    pub fn new(
        service: Service,
        bucket: &str,
        options: &BTreeMap<String, String>,
    ) -> Result<Settings> {
        if !is_word(bucket) {
            return Err(error!(Usage, "{bucket:?} is not the name of a bucket"));
        }
        let mut options = options.clone();
        let mut transport = Transport::new(&mut options)?;
        transport.accepts_gzip = service == Service::Google;
        let part_size = options.remove("part_size");
        let options = Options::new(service, options)?;
        let is_anonymous = options.flag("skip_signature")? == Some(true);
        let mut values = options.for_client();
        let mut files = Vec::new();
        let signer = match service {
            Service::S3 => {
                let aws = Aws::new(&options, &transport)?;
                files = aws.files();
                for (key, in_profile) in [("region", "region"), ("endpoint", "endpoint_url")] {
                    if let Some(value) = aws.profile.get(in_profile) {
                        values.entry(key.to_owned()).or_insert(value.to_owned());
                    }
                }
                if is_anonymous {
                    None
                } else {
                    aws.credentials()?.map(Signer::Aws)
                }
            }
            Service::Google if is_anonymous => None,
            Service::Google => {
                let identity = google::identity(&options, &transport)?;
                files.extend(
                    identity
                        .as_ref()
                        .and_then(Identity::json)
                        .map(str::to_owned),
                );
                identity.map(Signer::Google)
            }
        };
        check(
            service,
            &mut values,
            options.flag("allow_http")? != Some(false),
        )?;
        let endpoint = values.get(service.endpoint_key()).map(String::as_str);
        Ok(Settings {
            part_sizes: PartSizes::new(part_size.as_deref(), endpoint)?,
            service,
            bucket: bucket.to_owned(),
            values,
            found_none: signer.is_none() && !is_anonymous,
            signer,
            files,
            transport,
        })
    }

    /// Whether the profiles, or the file of credentials, were the same when `other` was made.
    pub fn has_same_files(&self, other: &Settings) -> bool {
        self.files == other.files
    }

    /// A client, for another region than the one that was set if that is given.
    pub fn client(&self, region: Option<&str>) -> Result<Arc<dyn Client>> {
        // The transport tries again, and knows better when to.
        let once = RetryConfig {
            max_retries: 0,
            ..RetryConfig::default()
        };
        let client = match self.service {
            Service::S3 => self.s3_client(once, region),
            Service::Google => self.google_client(once),
        };
        client.map_err(|error| error!(Usage, "the store's settings are wrong: {error}"))
    }

    fn s3_client(
        &self,
        retry: RetryConfig,
        region: Option<&str>,
    ) -> object_store::Result<Arc<dyn Client>> {
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name(&self.bucket)
            .with_retry(retry)
            .with_http_connector(self.transport.clone());
        for (key, value) in &self.values {
            builder = builder.with_config(key.parse()?, value);
        }
        if let Some(region) = region.filter(|region| is_word(region)) {
            builder = builder.with_region(region);
        }
        builder = match &self.signer {
            Some(Signer::Aws(credentials)) => builder.with_credentials(credentials.clone()),
            // With no credentials at all, the client would ask the metadata service for some.
            _ => {
                let blank = StaticCredentialProvider::new(AwsCredential {
                    key_id: String::new(),
                    secret_key: String::new(),
                    token: None,
                });
                builder
                    .with_skip_signature(true)
                    .with_credentials(Arc::new(blank))
            }
        };
        Ok(Arc::new(builder.build()?))
    }

    fn google_client(&self, retry: RetryConfig) -> object_store::Result<Arc<dyn Client>> {
        let mut builder = GoogleCloudStorageBuilder::new()
            .with_bucket_name(&self.bucket)
            .with_retry(retry)
            .with_http_connector(self.transport.clone());
        for (key, value) in &self.values {
            builder = builder.with_config(key.parse()?, value);
        }
        builder = match &self.signer {
            Some(Signer::Google(Identity::Key(json))) => builder.with_service_account_key(json),
            Some(Signer::Google(Identity::Tokens { tokens, .. })) => {
                builder.with_credentials(tokens.clone())
            }
            // The blank token keeps the client from the metadata service.
            _ => builder.with_skip_signature(true).with_bearer_token(""),
        };
        Ok(Arc::new(builder.build()?))
    }

    /// What to tell someone who is refused.
    pub fn advice(&self) -> Option<&'static str> {
        self.found_none.then_some(match self.service {
            Service::S3 => {
                "no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                 or LATH_INSTANCE_ROLE=true to use the role of this EC2 machine"
            }
            Service::Google => {
                "no credentials were found: set GOOGLE_APPLICATION_CREDENTIALS, \
                 or LATH_INSTANCE_ROLE=true to use the service account of this Google Cloud machine"
            }
        })
    }

    /// The same for every URL of the bucket.
    pub fn address(&self) -> String {
        format!(
            "{}://{}",
            if self.service == Service::S3 {
                "s3"
            } else {
                "gs"
            },
            self.bucket
        )
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// Refuses what cannot go into a URL, on which the client would panic.
fn check(service: Service, values: &mut Values, allow_http: bool) -> Result<()> {
    if let Some(endpoint) = values.get_mut(service.endpoint_key()) {
        let is_web = |url: &Url| url.scheme() == "https" || url.scheme() == "http" && allow_http;
        let is_plain =
            |url: &Url| !url.authority().contains('@') && url.query().or(url.fragment()).is_none();
        let url = Url::parse(endpoint).ok().filter(is_web).filter(is_plain);
        let or_http = if allow_http { " or http://" } else { "" };
        let url = url.ok_or_else(|| {
            error!(
                Usage,
                "the endpoint must be https://{or_http}, a host and perhaps a path"
            )
        })?;
        *endpoint = url.as_str().trim_end_matches('/').to_owned();
    }
    if values.get("region").is_some_and(|region| !is_word(region)) {
        return Err(error!(
            Usage,
            "the setting region holds a character that it cannot have"
        ));
    }
    Ok(())
}
