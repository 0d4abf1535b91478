//! Works out a bucket's endpoint and credentials from its options and the environment, and builds its client.

use std::collections::BTreeMap;
use std::env;
use std::sync::Arc;

use lath::Result;
use object_store::RetryConfig;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use reqwest::Url;

use super::bucket::Client;
use super::part_sizes::PartSizes;
use super::{Transport, profile};

/// Settings by their shortest name, such as `region`.
type Values = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    S3,
    Google,
}

/// The settings that say who is asking. They all come from one place, so that keys never meet another's token.
const IDENTITY: [&str; 9] = [
    "access_key_id",
    "secret_access_key",
    "web_identity_token_file",
    "container_credentials_relative_uri",
    "container_authorization_token_file",
    "service_account",
    "service_account_key",
    "application_credentials",
    "bearer_token",
];

impl Service {
    /// The name that a setting has here, if it is one. Those of fsspec and boto3 are known too.
    fn name(self, key: &str) -> Option<String> {
        let key = key.to_ascii_lowercase();
        let key = match (self, &*key) {
            (_, "anonymous" | "anon") => "skip_signature",
            (_, "instance_role" | "allow_http") | (Service::S3, "profile") => return Some(key),
            (Service::S3, "aws_profile") => return Some("profile".to_owned()),
            (Service::S3, "aws_allow_http") => return Some("allow_http".to_owned()),
            (Service::S3, "key") => "access_key_id",
            (Service::S3, "secret") => "secret_access_key",
            (Service::S3, "region_name" | "default_region" | "aws_default_region") => "region",
            (Service::S3, "aws_endpoint_url_s3") => "endpoint",
            (Service::Google, "endpoint" | "endpoint_url") => "base_url",
            (_, key) => key,
        };
        // The settings of object_store's own HTTP client would have no effect.
        let name = match self {
            Service::S3 => match key.parse().ok()? {
                AmazonS3ConfigKey::Client(_) | AmazonS3ConfigKey::Bucket => return None,
                key => key.as_ref().trim_start_matches("aws_").to_owned(),
            },
            Service::Google => match key.parse().ok()? {
                GoogleConfigKey::Client(_) | GoogleConfigKey::Bucket => return None,
                key => key.as_ref().trim_start_matches("google_").to_owned(),
            },
        };
        Some(name)
    }

    fn endpoint_key(self) -> &'static str {
        if self == Service::S3 {
            "endpoint"
        } else {
            "base_url"
        }
    }

    fn environment(self) -> Values {
        let prefix = if self == Service::S3 {
            "AWS_"
        } else {
            "GOOGLE_"
        };
        let text = env::vars_os()
            .filter_map(|(key, value)| Some((key.into_string().ok()?, value.into_string().ok()?)));
        // In this order AWS_REGION follows AWS_DEFAULT_REGION, and AWS_ENDPOINT_URL_S3 follows AWS_ENDPOINT_URL.
        let sorted: Values = text.filter(|(_, value)| !value.trim().is_empty()).collect();
        let known = sorted.into_iter().filter_map(|(key, value)| match &*key {
            "LATH_INSTANCE_ROLE" => Some(("instance_role".to_owned(), value)),
            _ => Some((self.name(&key).filter(|_| key.starts_with(prefix))?, value)),
        });
        known
            .map(|(key, value)| (key, value.trim().to_owned()))
            .collect()
    }
}

pub struct Settings {
    service: Service,
    bucket: String,
    values: Values,
    /// Requests are unsigned for want of credentials, and not by choice.
    found_none: bool,
    pub transport: Transport,
    pub part_sizes: PartSizes,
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
        let mut values = combine(service, options)?;
        let instance_role = take_flag(&mut values, "instance_role")? == Some(true);
        let mut anonymous = take_flag(&mut values, "skip_signature")? == Some(true);
        let profile = values.remove("profile");
        let needs_identity = !anonymous && !has_identity(&values);
        match service {
            Service::S3 if needs_identity || !values.contains_key("endpoint") => {
                add_profile(profile, needs_identity, &mut values)?;
            }
            Service::Google if needs_identity => {
                values.extend(
                    gcloud_login().map(|file| ("application_credentials".to_owned(), file)),
                );
            }
            _ => {}
        }
        // A metadata service is asked only on request: elsewhere its address is silent, or a stranger's.
        let found_none = !anonymous && !instance_role && !has_identity(&values);
        anonymous |= found_none;
        if anonymous {
            values.retain(|key, _| !IDENTITY.contains(&&**key));
            values.insert("skip_signature".to_owned(), "true".to_owned());
            // With no credentials at all, the client would go looking for some.
            let unused: &[&str] = if service == Service::S3 {
                &IDENTITY[..2]
            } else {
                &["bearer_token"]
            };
            values.extend(unused.iter().map(|&key| (key.to_owned(), String::new())));
        }
        check(service, &mut values)?;
        let endpoint = values.get(service.endpoint_key()).map(String::as_str);
        Ok(Settings {
            part_sizes: PartSizes::new(part_size.as_deref(), endpoint)?,
            service,
            bucket: bucket.to_owned(),
            values,
            found_none,
            transport,
        })
    }

    /// A client, for another region than the one that was set if that is given.
    pub fn client(&self, region: Option<&str>) -> Result<Arc<dyn Client>> {
        // The transport tries again, and knows better when to.
        let (once, transport) = (
            RetryConfig {
                max_retries: 0,
                ..RetryConfig::default()
            },
            self.transport.clone(),
        );
        let mut values = self.values.iter().map(|(key, value)| (&**key, &**value));
        let client = match self.service {
            Service::S3 => {
                let start = AmazonS3Builder::new()
                    .with_retry(once)
                    .with_http_connector(transport);
                let mut values = values.chain(
                    region
                        .filter(|region| is_word(region))
                        .map(|region| ("region", region)),
                );
                let builder = values.try_fold(start, |all, (key, value)| {
                    Ok(all.with_config(key.parse()?, value))
                });
                builder
                    .and_then(|all| all.with_bucket_name(&self.bucket).build())
                    .map(|client| Arc::new(client) as _)
            }
            Service::Google => {
                let start = GoogleCloudStorageBuilder::new()
                    .with_retry(once)
                    .with_http_connector(transport);
                let builder = values.try_fold(start, |all, (key, value)| {
                    Ok(all.with_config(key.parse()?, value))
                });
                builder
                    .and_then(|all| all.with_bucket_name(&self.bucket).build())
                    .map(|client| Arc::new(client) as _)
            }
        };
        client.map_err(|error| {
            // A key is easily given where the path of its file belongs.
            let secrets = IDENTITY
                .iter()
                .filter_map(|&key| self.values.get_key_value(key));
            let secrets = secrets.filter(|(_, value)| value.len() > 8);
            let message = secrets.fold(error.to_string(), |text, (key, value)| {
                text.replace(value, &format!("<{key}>"))
            });
            error!(Usage, "the store's settings are wrong: {message}")
        })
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

/// The options, and what they leave open from the environment.
fn combine(service: Service, options: BTreeMap<String, String>) -> Result<Values> {
    let mut given = Values::new();
    for (key, value) in options {
        let name = service
            .name(&key)
            .ok_or_else(|| error!(Usage, "this store has no option {key:?}"))?;
        given.insert(name, value.trim().to_owned());
    }
    let mut values = service.environment();
    if has_identity(&given) || given.contains_key("profile") {
        values.retain(|key, _| {
            !IDENTITY.contains(&&**key) && key != "session_token" && key != "skip_signature"
        });
    }
    values.extend(given);
    Ok(values)
}

fn has_identity(values: &Values) -> bool {
    IDENTITY.iter().any(|&key| values.contains_key(key))
}

/// The file that `gcloud auth application-default login` has saved.
fn gcloud_login() -> Option<String> {
    let config = if cfg!(windows) {
        env::var_os("APPDATA")?.into()
    } else {
        env::home_dir()?.join(".config")
    };
    let file = config.join("gcloud/application_default_credentials.json");
    file.exists().then(|| file.to_string_lossy().into_owned())
}

/// Adds the region and endpoint of an AWS profile where none is set, and its keys if they are needed.
fn add_profile(profile: Option<String>, needs_keys: bool, values: &mut Values) -> Result<()> {
    let mut saved = profile::read(profile.as_deref().unwrap_or("default"))?;
    let mut wanted = vec!["region", "endpoint_url"];
    if needs_keys {
        values.remove("session_token");
        wanted.extend([
            "aws_access_key_id",
            "aws_secret_access_key",
            "aws_session_token",
        ]);
    }
    for key in wanted {
        if let Some((name, value)) = Service::S3.name(key).zip(saved.remove(key)) {
            values.entry(name).or_insert(value);
        }
    }
    match profile {
        Some(name) if needs_keys && !has_identity(values) => Err(error!(
            Usage,
            "the AWS profile {name:?} is missing or holds no keys; \
             for one that signs in, use the variables from `aws configure export-credentials --format env`"
        )),
        _ => Ok(()),
    }
}

fn take_flag(values: &mut Values, key: &str) -> Result<Option<bool>> {
    let parse = |value: String| match &*value.to_ascii_lowercase() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err(error!(
            Usage,
            "the option {} takes true or false",
            key.replace("skip_signature", "anonymous")
        )),
    };
    values.remove(key).map(parse).transpose()
}

fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// Refuses what cannot go into a URL or a header, on which the client would panic.
fn check(service: Service, values: &mut Values) -> Result<()> {
    let allow_http = take_flag(values, "allow_http")? != Some(false);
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
    let is_bad = |key: &str, value: &str| match key {
        "region" => !is_word(value),
        "access_key_id" | "session_token" | "bearer_token" => {
            !value.bytes().all(|byte| byte.is_ascii_graphic())
        }
        _ => false,
    };
    if let Some((key, _)) = values.iter().find(|(key, value)| is_bad(key, value)) {
        return Err(error!(
            Usage,
            "the setting {key} holds a character that it cannot have"
        ));
    }
    // Without its partner, each of these would send the client on to the metadata service.
    for (key, partner) in [
        ("web_identity_token_file", "role_arn"),
        (
            "container_authorization_token_file",
            "container_credentials_full_uri",
        ),
    ] {
        if values.contains_key(key)
            && !values.contains_key(partner)
            && !values.contains_key("access_key_id")
        {
            return Err(error!(Usage, "the setting {key} needs {partner} too"));
        }
    }
    Ok(())
}
