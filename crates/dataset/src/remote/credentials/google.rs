//! Chooses the source of credentials for Google Cloud Storage.

use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs};

use lath::Result;
use object_store::StaticCredentialProvider as Fixed;
use object_store::gcp::{GcpCredential, GcpCredentialProvider};
use reqsign_core::time::Timestamp;
use reqsign_google::{Credential, StaticCredentialProvider, VmMetadataCredentialProvider};
use serde_json::Value;

use super::{Credentials, Host, Issued, Source, fits_a_header};
use crate::remote::options::Options;
use crate::remote::transport::Transport;

/// Where `reqsign` asks for tokens, whatever a file's `token_uri` says.
const TOKEN_SERVICE: &str = "https://oauth2.googleapis.com/token";

impl Issued for Credential {
    type Signing = GcpCredential;

    fn signing(&self) -> Option<GcpCredential> {
        let bearer = self.token()?.access_token().to_owned();
        fits_a_header(&bearer).then_some(GcpCredential { bearer })
    }

    fn expiry(&self) -> Option<Timestamp> {
        self.token()?.expires_at()
    }
}

pub enum Identity {
    /// The JSON of a service account's key, with which `object_store` signs its own tokens and asks no service.
    Key(String),
    Tokens {
        tokens: GcpCredentialProvider,
        /// What they are asked for with.
        json: Option<String>,
    },
}

impl Identity {
    pub fn json(&self) -> Option<&str> {
        match self {
            Identity::Key(json) => Some(json),
            Identity::Tokens { json, .. } => json.as_deref(),
        }
    }
}

/// `None` if nothing names one.
pub fn identity(options: &Options, transport: &Transport) -> Result<Option<Identity>> {
    let host = Host::new(transport);
    if let Some(token) = options.get("bearer_token") {
        let bearer = token.to_owned();
        let tokens = Arc::new(Fixed::new(GcpCredential { bearer }));
        return Ok(Some(Identity::Tokens { tokens, json: None }));
    }
    if let Some(json) = options.get("service_account_key") {
        return from_json("the setting service_account_key", json.to_owned(), host).map(Some);
    }
    // Errors name the setting, since a key is easily given where the path of its file belongs.
    let named = ["service_account", "application_credentials"]
        .into_iter()
        .find_map(|key| {
            let path = PathBuf::from(options.get(key)?);
            Some((format!("the file of the setting {key}"), path))
        });
    let saved = || Some(("gcloud's saved login".to_owned(), gcloud_login(&host)?));
    if let Some((name, path)) = named.or_else(saved) {
        let json = fs::read_to_string(path)
            .map_err(|error| error!(Usage, "{name} cannot be read: {error}"))?;
        return from_json(&name, json, host).map(Some);
    }
    if options.flag("instance_role")? != Some(true) {
        return Ok(None);
    }
    let source = Source::new(
        "the machine's service account",
        VmMetadataCredentialProvider::new(),
    );
    let tokens = Credentials::new(source, host);
    Ok(Some(Identity::Tokens { tokens, json: None }))
}

fn from_json(name: &str, json: String, mut host: Host) -> Result<Identity> {
    let file: Value = serde_json::from_str(&json)
        .map_err(|error| error!(Usage, "{name} is not JSON: {error}"))?;
    if file
        .get("type")
        .is_none_or(|kind| kind == "service_account")
    {
        // `object_store` would quote a value that has the wrong type.
        if !file["private_key"].is_string() {
            return Err(error!(Usage, "{name} holds no private_key"));
        }
        return Ok(Identity::Key(json));
    }
    let signs_in = file.get("source_credentials").unwrap_or(&file);
    if let Some(url) = signs_in["token_uri"].as_str() {
        host.addresses.insert(TOKEN_SERVICE, url.to_owned());
    }
    let source = Source::new(name, StaticCredentialProvider::new(json.clone()));
    Ok(Identity::Tokens {
        tokens: Credentials::new(source, host),
        json: Some(json),
    })
}

/// The file that `gcloud auth application-default login` has saved.
fn gcloud_login(host: &Host) -> Option<PathBuf> {
    let folder = match host.variables.get("CLOUDSDK_CONFIG") {
        Some(folder) => PathBuf::from(folder),
        None if cfg!(windows) => PathBuf::from(env::var_os("APPDATA")?).join("gcloud"),
        None => env::home_dir()?.join(".config/gcloud"),
    };
    Some(folder.join("application_default_credentials.json")).filter(|file| file.exists())
}
