//! Chooses the source of credentials for S3.

use std::sync::Arc;

use lath::Result;
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential,
    ECSCredentialProvider, EnvCredentialProvider, IMDSv2CredentialProvider,
    ProcessCredentialProvider, Profile, RequestSigner, SSOCredentialProvider,
    StaticCredentialProvider,
};
use reqsign_core::Signer;
use reqsign_core::time::Timestamp;

use super::{Credentials, Host, Issued, Provider, fits_a_header, profiles};
use crate::remote::options::Options;
use crate::remote::transport::Transport;

type Source = super::Source<Credential>;

/// What a role's session is called in AWS's logs, unless the user names it.
const SESSION_NAME: &str = "lath";

impl Issued for Credential {
    type Signing = AwsCredential;

    fn signing(&self) -> Option<AwsCredential> {
        let token = self.session_token.clone().filter(|token| !token.is_empty());
        let fits = fits_a_header(&self.access_key_id) && token.as_deref().is_none_or(fits_a_header);
        fits.then(|| AwsCredential {
            key_id: self.access_key_id.clone(),
            secret_key: self.secret_access_key.clone(),
            token,
        })
    }

    fn expiry(&self) -> Option<Timestamp> {
        self.expires_in
    }
}

/// The settings, and the profile that they select.
pub struct Aws<'a> {
    options: &'a Options,
    host: Host,
    pub profile: Profile,
}

impl Aws<'_> {
    pub fn new<'a>(options: &'a Options, transport: &Transport) -> Result<Aws<'a>> {
        let mut host = Host::new(transport);
        let name = options.get("profile").unwrap_or("default");
        // `reqsign` looks for the address of STS in these.
        host.variables.insert("AWS_PROFILE".into(), name.into());
        if let Some(url) = options.get("endpoint_url_sts") {
            host.variables
                .insert("AWS_ENDPOINT_URL_STS".into(), url.into());
        }
        profiles::load(&mut host)?;
        let profile = profiles::get(&host, name)?;
        Ok(Aws {
            options,
            host,
            profile,
        })
    }

    /// The text of the files of profiles.
    pub fn files(&self) -> Vec<String> {
        let mut texts: Vec<String> = self.host.files.values().cloned().collect();
        texts.sort();
        texts
    }

    /// `None` if nothing names an identity.
    pub fn credentials(&self) -> Result<Option<AwsCredentialProvider>> {
        let mut source = self.source()?;
        // As in AWS's tools, the variable AWS_ROLE_ARN is only for a web identity.
        if let Some(arn) = self.options.given("role_arn")
            && !self.uses_web_identity()
        {
            let base = source.ok_or_else(|| {
                error!(
                    Usage,
                    "the option role_arn needs credentials to assume the role with"
                )
            })?;
            let name = format!("the option role_arn, with {}", base.name);
            let role = self.role(arn, self.options.get("role_session_name"), base.provider);
            source = Some(Source::new(name, role));
        }
        Ok(source.map(|source| Credentials::new(source, self.host.clone()) as _))
    }

    fn source(&self) -> Result<Option<Source>> {
        let options = self.options;
        if self.uses_named_profile() {
            return self.required_profile(&self.profile, &[]).map(Some);
        }
        if self.has_keys() {
            let keys = ["access_key_id", "secret_access_key", "session_token"];
            return static_keys("the access keys", keys, |key| options.get(key)).map(Some);
        }
        if let Some(file) = options.get("web_identity_token_file") {
            let arn = options.get("role_arn").ok_or_else(|| {
                error!(
                    Usage,
                    "the setting web_identity_token_file needs role_arn too"
                )
            })?;
            let role = self.web_identity(arn, options.get("role_session_name"), file);
            return Ok(Some(Source::new("the web identity", role)));
        }
        if !options.name_an_identity()
            && let Some(source) = self.profile_source(&self.profile, &[])?
        {
            return Ok(Some(source));
        }
        if let Some(container) = self.container()? {
            return Ok(Some(Source::new("the container's role", container)));
        }
        if options.flag("instance_role")? == Some(true) {
            return Ok(Some(Source::new("the instance's role", self.instance()?)));
        }
        Ok(None)
    }

    fn has_keys(&self) -> bool {
        let get = |key| self.options.get(key);
        get("access_key_id").or(get("secret_access_key")).is_some()
    }

    /// Keys in variables win over `AWS_PROFILE`, unless that profile assumes a role with them.
    fn uses_named_profile(&self) -> bool {
        let options = self.options;
        if options.name_an_identity() {
            return options.given("profile").is_some();
        }
        let uses_keys = self.profile.get("credential_source") == Some("Environment");
        options.get("profile").is_some() && (!self.has_keys() || uses_keys)
    }

    fn uses_web_identity(&self) -> bool {
        let has_token = self.options.get("web_identity_token_file").is_some();
        has_token && !self.has_keys() && !self.uses_named_profile()
    }

    /// `dependents` are the profiles that have led to this one by `source_profile`.
    fn required_profile(&self, profile: &Profile, dependents: &[&str]) -> Result<Source> {
        self.profile_source(profile, dependents)?.ok_or_else(|| {
            let name = profile.name();
            error!(
                Usage,
                "the AWS profile {name:?} is missing or holds no credentials"
            )
        })
    }

    fn profile_source(&self, profile: &Profile, dependents: &[&str]) -> Result<Option<Source>> {
        let name = title(profile);
        let Some(arn) = profile.get("role_arn") else {
            return own_source(profile);
        };
        // A profile that serves another does so with its keys if it has any, even beside a role.
        if !dependents.is_empty() && profile.get("aws_access_key_id").is_some() {
            return profile_keys(profile).map(Some);
        }
        if profile.get("mfa_serial").is_some() {
            return Err(needs_export(profile, "asks for an MFA code"));
        }
        let session = profile.get("role_session_name");
        if let Some(file) = profile.get("web_identity_token_file") {
            return Ok(Some(Source::new(
                name,
                self.web_identity(arn, session, file),
            )));
        }
        let mut role = self.role(arn, session, self.base_of_role(profile, dependents)?);
        if let Some(id) = profile.get("external_id") {
            role = role.with_external_id(id.to_owned());
        }
        if let Some(seconds) = profile.get("duration_seconds") {
            let bad = |_| error!(Usage, "duration_seconds of {name} is not a whole number");
            role = role.with_duration_seconds(seconds.parse().map_err(bad)?);
        }
        Ok(Some(Source::new(name, role)))
    }

    /// The credentials with which a profile's role is assumed.
    fn base_of_role(&self, profile: &Profile, dependents: &[&str]) -> Result<Provider<Credential>> {
        let refuse = |why: &str| error!(Usage, "{} {why}", title(profile));
        let other = profile
            .get("source_profile")
            .filter(|&name| name != profile.name());
        Ok(match (other, profile.get("credential_source")) {
            (Some(_), Some(_)) => {
                return Err(refuse("has both source_profile and credential_source"));
            }
            (Some(other), None) if dependents.contains(&other) => {
                return Err(refuse("has a source_profile that leads back to it"));
            }
            (Some(other), None) => {
                let dependents = [dependents, &[profile.name()]].concat();
                self.required_profile(&profiles::get(&self.host, other)?, &dependents)?
                    .provider
            }
            (None, Some("Environment")) => Arc::new(EnvCredentialProvider::new()),
            (None, Some("EcsContainer")) => Arc::new(self.container()?.unwrap_or_default()),
            (None, Some("Ec2InstanceMetadata")) => Arc::new(self.instance()?),
            (None, Some(_)) => return Err(refuse("has an unknown credential_source")),
            (None, None) => {
                let own = own_source(profile)?;
                own.ok_or_else(|| refuse("has a role_arn, but no credentials to assume it with"))?
                    .provider
            }
        })
    }

    /// The region whose STS is asked.
    fn region(&self) -> &str {
        let region = self.options.get("region").or(self.profile.get("region"));
        region.unwrap_or("us-east-1")
    }

    fn role(
        &self,
        arn: &str,
        session: Option<&str>,
        base: Provider<Credential>,
    ) -> AssumeRoleCredentialProvider {
        let base = self.host.noting_faults(base);
        let signer = Signer::new(
            self.host.context(),
            base,
            RequestSigner::new("sts", self.region()),
        );
        AssumeRoleCredentialProvider::new(arn.to_owned(), signer)
            .with_role_session_name(session.unwrap_or(SESSION_NAME).to_owned())
            .with_region(self.region().to_owned())
            .with_regional_sts_endpoint()
    }

    fn web_identity(
        &self,
        arn: &str,
        session: Option<&str>,
        file: &str,
    ) -> AssumeRoleWithWebIdentityCredentialProvider {
        AssumeRoleWithWebIdentityCredentialProvider::with_config(arn.to_owned(), file.into())
            .with_role_session_name(session.unwrap_or(SESSION_NAME).to_owned())
            .with_region(self.region().to_owned())
            .with_regional_sts_endpoint()
    }

    fn container(&self) -> Result<Option<ECSCredentialProvider>> {
        let (get, start) = (|key| self.options.get(key), ECSCredentialProvider::new());
        let token_file = get("container_authorization_token_file");
        let container = if let Some(path) = get("container_credentials_relative_uri") {
            start.with_relative_uri(path)
        } else if let Some(url) = get("container_credentials_full_uri") {
            start.with_endpoint(url)
        } else if token_file.is_some() {
            return Err(error!(
                Usage,
                "the setting container_authorization_token_file needs container_credentials_full_uri too"
            ));
        } else {
            return Ok(None);
        };
        Ok(Some(match token_file {
            Some(file) => container.with_auth_token_file(file),
            None => container,
        }))
    }

    fn instance(&self) -> Result<IMDSv2CredentialProvider> {
        let mut instance = IMDSv2CredentialProvider::new();
        if let Some(url) = self.options.get("metadata_endpoint") {
            instance = instance.with_endpoint(url.trim_end_matches('/'));
        }
        if self.options.flag("imdsv1_fallback")? == Some(true) {
            instance = instance.with_imdsv1_fallback();
        }
        Ok(instance)
    }
}

fn title(profile: &Profile) -> String {
    format!("the AWS profile {:?}", profile.name())
}

/// A profile's credentials, apart from its role.
fn own_source(profile: &Profile) -> Result<Option<Source>> {
    let has_any = |keys: &[&str]| keys.iter().any(|key| profile.get(key).is_some());
    if has_any(&["sso_account_id", "sso_role_name"]) {
        let sso = SSOCredentialProvider::new().with_profile(profile.name());
        let name = format!("{}, which signs in by `aws sso login`", title(profile));
        return Ok(Some(Source::new(name, sso)));
    }
    if has_any(&["aws_access_key_id", "aws_secret_access_key"]) {
        return profile_keys(profile).map(Some);
    }
    if has_any(&["login_session"]) {
        return Err(needs_export(profile, "signs in by `aws login`"));
    }
    let process = |command| ProcessCredentialProvider::new().with_command(command);
    let command = profile.get("credential_process");
    Ok(command.map(|command| Source::new(title(profile), process(command))))
}

fn profile_keys(profile: &Profile) -> Result<Source> {
    let keys = [
        "aws_access_key_id",
        "aws_secret_access_key",
        "aws_session_token",
    ];
    static_keys(&title(profile), keys, |key| profile.get(key))
}

/// `keys` are the names of the id, the secret and the token.
fn static_keys<'a>(
    name: &str,
    keys: [&str; 3],
    get: impl Fn(&str) -> Option<&'a str>,
) -> Result<Source> {
    let need = |key| get(key).ok_or_else(|| error!(Usage, "{key} is missing from {name}"));
    let provider = StaticCredentialProvider::new(need(keys[0])?, need(keys[1])?);
    Ok(match get(keys[2]) {
        Some(token) => Source::new(name, provider.with_session_token(token)),
        None => Source::new(name, provider),
    })
}

fn needs_export(profile: &Profile, why: &str) -> lath::Error {
    error!(
        Usage,
        "{} {why}; use the variables from `aws configure export-credentials --format env`",
        title(profile)
    )
}
