//! Who requests to S3 are signed as. The mock plays STS, SSO, a container's agent and the metadata service too.

use serde_json::json;

use super::{KEYS, SECRET, User};
use crate::server::{Answer, Request};

const LATER: &str = "2999-01-01T00:00:00Z";
const ROLES: &str = "arn:aws:iam::123456789012:role";

/// The access key that a request is signed with.
fn key_of(request: &Request) -> &str {
    let signature = request.headers["authorization"].split_once("Credential=");
    signature.unwrap().1.split('/').next().unwrap()
}

fn keys_as_json(key: &str, expiry: &str) -> String {
    let keys = json!({
        "Version": 1, "Code": "Success", "AccessKeyId": key, "SecretAccessKey": SECRET,
        "Token": SECRET, "SessionToken": SECRET, "Expiration": expiry,
    });
    keys.to_string()
}

/// Gives a key that tells which role was assumed, and by whom.
fn sts(mut request: Request) -> Answer {
    if request.method == "POST" {
        request.target = format!("/?{}", String::from_utf8_lossy(&request.body));
    }
    let (action, arn) = (
        request.query("Action").unwrap(),
        request.query("RoleArn").unwrap(),
    );
    let caller = request.query("WebIdentityToken");
    let caller = caller.unwrap_or_else(|| key_of(&request).replace('-', "_"));
    let role = arn.rsplit('/').next().unwrap();
    Answer::new(
        200,
        format!(
            "<{action}Response><{action}Result><Credentials><AccessKeyId>role_{role}_assumed_by_{caller}</AccessKeyId>\
             <SecretAccessKey>{SECRET}</SecretAccessKey><SessionToken>{SECRET}</SessionToken>\
             <Expiration>{LATER}</Expiration></Credentials></{action}Result></{action}Response>"
        ),
    )
}

fn services(request: Request, honest: &dyn Fn(&Request) -> Answer) -> Answer {
    let has = |header, value| {
        request
            .headers
            .get(header)
            .is_some_and(|sent| sent == value)
    };
    match &*request.path {
        "" => sts(request),
        "container" if has("authorization", SECRET) => {
            Answer::new(200, keys_as_json("container", LATER))
        }
        "sso" if has("x-amz-sso_bearer_token", SECRET) => {
            let keys = json!({
                "accessKeyId": format!("sso_{}", request.query("role_name").unwrap()),
                "secretAccessKey": SECRET, "sessionToken": SECRET, "expiration": 32_000_000_000_000_i64,
            });
            Answer::new(200, json!({"roleCredentials": keys}).to_string())
        }
        "latest/api/token" => Answer::new(200, "ticket"),
        "latest/meta-data/iam/security-credentials/" => Answer::new(200, "own"),
        "latest/meta-data/iam/security-credentials/own" => {
            Answer::new(200, keys_as_json("instance", LATER))
        }
        _ => honest(&request),
    }
}

/// A user in a container that has a role, so that there is always another identity to fall back on.
struct InContainer(User);

impl InContainer {
    fn new(config: &str) -> InContainer {
        let user = User::new();
        user.server.behave(services);
        let keys = format!("aws_secret_access_key = {SECRET}\naws_access_key_id");
        user.write(
            ".aws/config",
            config.replace("ROLES", ROLES).replace("KEY", &keys),
        );
        InContainer(user)
    }

    fn info(&self, options: &[&str], variables: &[(&str, &str)]) -> crate::run::Ran {
        let [container, sso] =
            ["container", "sso"].map(|path| format!("{}/{path}", self.0.server.url));
        let token = self.0.write("container-token", SECRET);
        let usual = [
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*container),
            ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", &token),
            ("AWS_SSO_ENDPOINT", &sso),
        ];
        self.0.info("s3", options, &[&usual, variables].concat())
    }

    /// The key that signs every request to the bucket.
    #[track_caller]
    fn signer(&self, options: &[&str], variables: &[(&str, &str)]) -> String {
        self.info(options, variables).text();
        let (requests, _) = self.0.requests();
        assert!(
            requests
                .iter()
                .all(|request| key_of(request) == key_of(&requests[0]))
        );
        key_of(&requests[0]).to_owned()
    }

    #[track_caller]
    fn signer_for(&self, profile: &str) -> String {
        self.signer(&[], &[("AWS_PROFILE", profile)])
    }

    #[track_caller]
    fn is_refused(&self, profile: &str, code: i32, message: &str) {
        self.info(&[], &[("AWS_PROFILE", profile)])
            .fails(code, message);
        assert_eq!(self.0.requests().0.len(), 0);
    }
}

#[test]
fn a_profile_wins_over_the_role_of_a_container() {
    let user = InContainer::new("[profile lab]\nKEY = lab");
    assert_eq!(user.signer(&[], &[]), "container");
    assert_eq!(user.signer_for("lab"), "lab");
    assert_eq!(user.signer(&[], &[("AWS_DEFAULT_PROFILE", "lab")]), "lab");
    assert_eq!(
        InContainer::new("[default]\nKEY = usual").signer(&[], &[]),
        "usual"
    );
}

#[test]
fn a_container_may_give_its_token_in_a_variable() {
    let variables = [
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", ""),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN", SECRET),
    ];
    assert_eq!(InContainer::new("").signer(&[], &variables), "container");
}

#[test]
fn a_profile_gives_its_region_to_keys_from_elsewhere() {
    let user = InContainer::new("[profile lab]\nregion = ap-south-1\nKEY = lab");
    let variables = [&KEYS[..], &[("AWS_PROFILE", "lab")]].concat();
    for (options, key) in [
        (&[][..], "from-variables"),
        (&["key=given", "secret=s"], "given"),
    ] {
        assert_eq!(user.signer(options, &variables), key);
        assert!(
            user.0
                .sent("authorization")
                .unwrap()
                .contains("/ap-south-1/s3/")
        );
    }
}

#[test]
fn the_option_role_arn_is_assumed_with_whatever_credentials_there_are() {
    let (user, role) = (
        InContainer::new("[profile lab]\nKEY = lab"),
        format!("role_arn={ROLES}/a"),
    );
    for (options, variables, caller) in [
        (&[&*role, "key=given", "secret=s"][..], &[][..], "given"),
        (&[&role], &KEYS, "from_variables"),
        (&[&role, "profile=lab"], &KEYS, "lab"),
        (&[&role], &[], "container"),
    ] {
        assert_eq!(
            user.signer(options, variables),
            format!("role_a_assumed_by_{caller}")
        );
        assert_eq!(user.0.sent("x-amz-security-token").unwrap(), SECRET);
    }
    user.0
        .info("s3", &[&role], &[])
        .fails(2, "role_arn needs credentials");
}

#[test]
fn a_profile_assumes_its_role() {
    let user = InContainer::new(
        "[profile lab]\nKEY = lab\n\
         [profile a]\nrole_arn = ROLES/a\nsource_profile = lab\nexternal_id = ours\nduration_seconds = 900\n\
         [profile b]\nrole_arn = ROLES/b\nsource_profile = a\n\
         [profile c]\nrole_arn = ROLES/c\nsource_profile = c\nKEY = own\n\
         [profile d]\nrole_arn = ROLES/d\nKEY = own\n\
         [profile e]\nrole_arn = ROLES/e\ncredential_source = EcsContainer\n\
         [profile f]\nrole_arn = ROLES/f\ncredential_source = Environment\n\
         [profile g]\nrole_arn = ROLES/g\ncredential_source = Ec2InstanceMetadata",
    );
    assert_eq!(user.signer_for("a"), "role_a_assumed_by_lab");
    let (_, to_sts) = user.0.requests();
    let sent = ["ExternalId", "DurationSeconds"].map(|name| to_sts[0].query(name).unwrap());
    assert_eq!((to_sts.len(), sent), (1, ["ours", "900"].map(String::from)));
    for (profile, caller) in [
        ("b", "role_a_assumed_by_lab"),
        ("c", "own"),
        ("d", "own"),
        ("e", "container"),
        ("g", "instance"),
    ] {
        assert_eq!(
            user.signer_for(profile),
            format!("role_{profile}_assumed_by_{caller}")
        );
    }
    let variables = [&KEYS[..], &[("AWS_PROFILE", "f")]].concat();
    assert_eq!(
        user.signer(&[], &variables),
        "role_f_assumed_by_from_variables"
    );
}

#[test]
fn a_web_identity_comes_from_variables_or_a_profile() {
    let user = InContainer::new("");
    let (token, role) = (user.0.write("token", "pod\n"), format!("{ROLES}/a"));
    let config = format!("[profile web]\nrole_arn = {ROLES}/b\nweb_identity_token_file = {token}");
    user.0.write(".aws/config", config);
    let variables = [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", &*token),
        ("AWS_ROLE_ARN", &role),
        ("AWS_PROFILE", "web"),
    ];
    assert_eq!(user.signer(&[], &variables[..2]), "role_a_assumed_by_pod");
    assert_eq!(user.signer(&[], &variables), "role_b_assumed_by_pod");
}

#[test]
fn a_profile_signs_in_with_the_saved_token_of_sso() {
    let user = InContainer::new(
        "[profile sso]\nsso_session = abc\nsso_account_id = 123456789012\nsso_role_name = reader\n\
         [sso-session abc]\nsso_region = eu-west-1\nsso_start_url = http://localhost/start\n\
         [profile a]\nrole_arn = ROLES/a\nsource_profile = sso",
    );
    for profile in ["sso", "a"] {
        user.is_refused(profile, 1, "run 'aws sso login'");
    }
    // The file is named by the SHA-1 of the session's name.
    let saved = json!({"accessToken": SECRET, "expiresAt": LATER}).to_string();
    user.0.write(
        ".aws/sso/cache/a9993e364706816aba3e25717850c26c9cd0d89d.json",
        saved,
    );
    assert_eq!(user.signer_for("sso"), "sso_reader");
    assert_eq!(user.signer_for("a"), "role_a_assumed_by_sso_reader");
}

#[cfg(unix)]
#[test]
fn a_profile_takes_its_keys_from_a_program() {
    let user = InContainer::new("");
    let keys = user.0.write("my keys", keys_as_json("program", LATER));
    let config = format!(
        "[profile works]\ncredential_process = /bin/cat \"{keys}\"\n\
         [profile fails]\ncredential_process = /bin/sh -c \"echo {SECRET}; exit 3\"\n\
         [profile babbles]\ncredential_process = /bin/echo {SECRET}\n\
         [profile absent]\ncredential_process = /absent {SECRET}\n\
         [default]\ncredential_process = /bin/sleep 1000"
    );
    user.0.write(".aws/config", config);
    assert_eq!(user.signer_for("works"), "program");
    user.is_refused(
        "fails",
        1,
        "\"fails\": credential process failed with status 3",
    );
    user.is_refused("babbles", 1, "failed to parse");
    user.is_refused("absent", 1, "/absent cannot be run");
    user.info(&["timeout=0.01"], &[])
        .fails(1, "/bin/sleep did not end");
}

#[test]
fn a_profile_that_cannot_be_used_is_an_error_and_no_other_identity_is_tried() {
    let user = InContainer::new(
        "[profile keyless]\nregion = eu-west-1\n\
         [profile half]\naws_access_key_id = half\n\
         [profile a]\nrole_arn = ROLES/a\nsource_profile = b\n\
         [profile b]\nrole_arn = ROLES/b\nsource_profile = a\n\
         [profile mfa]\nrole_arn = ROLES/a\nmfa_serial = phone\nKEY = own\n\
         [profile denied]\nrole_arn = ROLES/a\nKEY = own",
    );
    user.is_refused("absent", 2, "\"absent\" is missing or holds no credentials");
    user.is_refused(
        "keyless",
        2,
        "\"keyless\" is missing or holds no credentials",
    );
    user.is_refused(
        "half",
        2,
        "aws_secret_access_key is missing from the AWS profile \"half\"",
    );
    user.is_refused("a", 2, "leads back");
    user.is_refused("mfa", 2, "MFA code");
    user.0
        .server
        .behave(|request, honest| match &*request.path {
            "" => Answer::new(
                403,
                format!("<Error><Code>AccessDenied</Code><Message>{SECRET}</Message></Error>"),
            ),
            _ => services(request, honest),
        });
    user.is_refused(
        "denied",
        1,
        "\"denied\": 127.0.0.1: the server answered 403 Forbidden (AccessDenied)",
    );
    user.0.write(".aws/config", format!("[default]\n{SECRET}"));
    user.is_refused("", 2, "line 2");
}

#[test]
fn the_settings_of_a_profile_may_be_indented() {
    let user = InContainer::new(&format!(
        "[default]\n  aws_access_key_id = usual\n  s3 =\n    aws_access_key_id = nested\n  aws_secret_access_key = {SECRET}"
    ));
    assert_eq!(user.signer(&[], &[]), "usual");
}

#[test]
fn the_metadata_service_is_asked_on_request() {
    let InContainer(user) = InContainer::new("");
    user.info("s3", &[], &[]).text();
    assert_eq!(user.requests().1.len(), 0);
    user.info("s3", &["instance_role=true"], &[]).text();
    assert_eq!(key_of(&user.requests().0[0]), "instance");
}

#[test]
fn credentials_are_kept_until_they_expire() {
    let user = InContainer::new("");
    user.info(&[], &[]).text();
    let (to_bucket, for_credentials) = user.0.requests();
    assert!(to_bucket.len() > 1 && for_credentials.len() == 1);
    let server = user.0.server.clone();
    user.0
        .server
        .behave(move |request, honest| match &*request.path {
            "container" => {
                let key = format!("key{}", server.state().requests.len());
                Answer::new(200, keys_as_json(&key, "2001-01-01T00:00:00Z"))
            }
            _ => honest(&request),
        });
    user.info(&[], &[]).text();
    let (to_bucket, _) = user.0.requests();
    assert_ne!(key_of(&to_bucket[0]), key_of(&to_bucket[1]));
}
