//! A bucket's settings as the user made them: its options, and what those leave open from the environment.

use std::collections::BTreeMap;
use std::env;

use lath::Result;
use object_store::aws::AmazonS3ConfigKey;
use object_store::gcp::GoogleConfigKey;

/// Settings by their shortest name, such as `region`.
pub type Values = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    S3,
    Google,
}

/// The ways to say who is asking, each with its settings.
const IDENTITIES: [&[&str]; 8] = [
    &["access_key_id", "secret_access_key"],
    &["profile"],
    &["web_identity_token_file"],
    &[
        "container_credentials_relative_uri",
        "container_credentials_full_uri",
        "container_authorization_token_file",
    ],
    &["service_account"],
    &["service_account_key"],
    &["application_credentials"],
    &["bearer_token"],
];

/// The other settings that are about credentials.
const ABOUT_CREDENTIALS: [&str; 7] = [
    "session_token",
    "role_arn",
    "role_session_name",
    "endpoint_url_sts",
    "instance_role",
    "metadata_endpoint",
    "imdsv1_fallback",
];

fn is_identity(key: &str) -> bool {
    IDENTITIES.iter().any(|keys| keys.contains(&key))
}

/// The variables of the process that are text and not empty.
pub fn variables() -> impl Iterator<Item = (String, String)> {
    env::vars_os().filter_map(|(key, value)| {
        let value = value.to_str()?.trim();
        (!value.is_empty()).then_some((key.into_string().ok()?, value.to_owned()))
    })
}

impl Service {
    /// The name that a setting has here, if it is one. Those of fsspec and boto3 are known too.
    fn name(self, key: &str) -> Option<String> {
        let key = key.to_ascii_lowercase();
        let key = match (self, &*key) {
            (_, "anonymous" | "anon") => "skip_signature",
            (_, "instance_role" | "allow_http") | (Service::S3, "profile") => return Some(key),
            (Service::S3, "aws_profile" | "aws_default_profile") => {
                return Some("profile".to_owned());
            }
            (Service::S3, "aws_allow_http") => return Some("allow_http".to_owned()),
            (Service::S3, "requester_pays") => "request_payer",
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

    pub fn endpoint_key(self) -> &'static str {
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
        // In this order AWS_REGION follows AWS_DEFAULT_REGION, and AWS_ENDPOINT_URL_S3 follows AWS_ENDPOINT_URL.
        let sorted: Values = variables().collect();
        let known = sorted.into_iter().filter_map(|(key, value)| match &*key {
            "LATH_INSTANCE_ROLE" => Some(("instance_role".to_owned(), value)),
            _ => Some((self.name(&key).filter(|_| key.starts_with(prefix))?, value)),
        });
        known.collect()
    }
}

pub struct Options {
    given: Values,
    /// Those that are given, and those from variables.
    all: Values,
}

impl Options {
    pub fn new(service: Service, options: BTreeMap<String, String>) -> Result<Options> {
        let mut given = Values::new();
        for (key, value) in &options {
            let name = service
                .name(key)
                .ok_or_else(|| error!(Usage, "this store has no option {key:?}"))?;
            let earlier = given.insert(name, value.trim().to_owned());
            if earlier.is_some_and(|earlier| earlier != value.trim()) {
                return Err(error!(
                    Usage,
                    "the option {key:?} has another value under another of its names"
                ));
            }
        }
        let named: Vec<_> = IDENTITIES
            .iter()
            .filter_map(|keys| keys.iter().find(|&&key| given.contains_key(key)))
            .collect();
        if let [first, second, ..] = named[..] {
            return Err(error!(
                Usage,
                "the options {first} and {second} both say who is asking; give only one"
            ));
        }
        let mut all = service.environment();
        if !named.is_empty() {
            // An identity comes from one place, so that keys never meet another's token. The profile stays for its region.
            all.retain(|key, _| key == "profile" || !is_identity(key) && key != "session_token");
        }
        if !named.is_empty() || given.contains_key("role_arn") {
            all.remove("skip_signature");
        }
        all.extend(given.clone());
        let is_bad = |key: &str, value: &str| match key {
            "access_key_id" | "session_token" | "bearer_token" => {
                !value.bytes().all(|byte| byte.is_ascii_graphic())
            }
            _ => false,
        };
        // The client would panic on what cannot go into a header.
        if let Some((key, _)) = all.iter().find(|(key, value)| is_bad(key, value)) {
            return Err(error!(
                Usage,
                "the setting {key} holds a character that it cannot have"
            ));
        }
        Ok(Options { given, all })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all.get(key).map(String::as_str)
    }

    /// An option, and not a variable.
    pub fn given(&self, key: &str) -> Option<&str> {
        self.given.get(key).map(String::as_str)
    }

    /// Whether the options do, so that variables and files have no say in it.
    pub fn name_an_identity(&self) -> bool {
        self.given.keys().any(|key| is_identity(key))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        let parse = |value: &str| match &*value.to_ascii_lowercase() {
            "true" | "1" | "yes" | "on" => Ok(true),
            "false" | "0" | "no" | "off" => Ok(false),
            _ => Err(error!(
                Usage,
                "the option {} takes true or false",
                key.replace("skip_signature", "anonymous")
            )),
        };
        self.get(key).map(parse).transpose()
    }

    /// The settings that `object_store` is given. None is about credentials, or it would go looking for its own.
    pub fn for_client(&self) -> Values {
        let mut values = self.all.clone();
        values.retain(|key, _| !is_identity(key) && !ABOUT_CREDENTIALS.contains(&&**key));
        values.retain(|key, _| key != "allow_http" && key != "skip_signature");
        values
    }
}
