//! The commands on URLs. Each run has an empty home, and no variable but those that lead it to a mock on loopback.

mod aws;
mod google;

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::run::{Ran, command, each, lath, run, testdata};
use crate::server::{Answer, Request, Server};
use crate::usage::{READERS, on};

const SECRET: &str = "made-up-secret";
const KEYS: [(&str, &str); 3] = [
    ("AWS_ACCESS_KEY_ID", "from-variables"),
    ("AWS_SECRET_ACCESS_KEY", SECRET),
    ("GOOGLE_BEARER_TOKEN", SECRET),
];

struct User {
    server: Server,
    home: TempDir,
}

impl User {
    fn new() -> User {
        let server = Server::start();
        server.put("bucket/trips.parquet", testdata("trips.parquet"));
        User {
            server,
            home: tempfile::tempdir().unwrap(),
        }
    }

    fn run(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Ran {
        let (mut command, url) = (command(arguments), &*self.server.url);
        command
            .env_clear()
            .envs(["HOME", "USERPROFILE", "APPDATA"].map(|name| (name, self.home.path())));
        // A client that did look for a metadata service or a real host would find only the mock.
        command.envs(
            [
                "AWS_ENDPOINT_URL",
                "GOOGLE_BASE_URL",
                "AWS_METADATA_ENDPOINT",
                "AWS_EC2_METADATA_SERVICE_ENDPOINT",
                "AWS_ENDPOINT_URL_STS",
                "HTTP_PROXY",
                "HTTPS_PROXY",
            ]
            .map(|name| (name, url)),
        );
        command.envs(
            ["GCE_METADATA_HOST", "GCE_METADATA_IP"].map(|name| (name, &url["http://".len()..])),
        );
        let ran = run(command.envs(variables.iter().copied()), &[]);
        assert!(
            !ran.stderr.contains(SECRET) && !String::from_utf8_lossy(&ran.stdout).contains(SECRET)
        );
        ran
    }

    fn lath(&self, line: &str) -> Ran {
        self.run(&line.split(' ').collect::<Vec<_>>(), &KEYS)
    }

    /// Writes a file in the home, and gives its path.
    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> String {
        let path = self.home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Runs `lath info` on the file in the bucket, with these options of the store.
    fn info(&self, scheme: &str, options: &[&str], variables: &[(&str, &str)]) -> Ran {
        self.server.state().requests.clear();
        let url = format!("{scheme}://bucket/trips.parquet");
        let mut arguments = vec!["info", &url];
        arguments.extend(options.iter().flat_map(|option| ["--store", option]));
        self.run(&arguments, variables)
    }

    /// The requests to the bucket, and those for credentials.
    fn requests(&self) -> (Vec<Request>, Vec<Request>) {
        let requests = self.server.state().requests.clone();
        requests
            .into_iter()
            .partition(|request| request.path.starts_with("bucket"))
    }

    /// A header of the last request.
    fn sent(&self, header: &str) -> Option<String> {
        self.server
            .state()
            .requests
            .last()
            .unwrap()
            .headers
            .get(header)
            .cloned()
    }
}

#[test]
fn every_command_takes_a_url_where_it_takes_a_file() {
    let user = User::new();
    let web = format!("{}/bucket/trips.parquet", user.server.url);
    let signed = format!("{web}?signature={SECRET}");
    for arguments in READERS
        .into_iter()
        .chain([&["validate", "FILE", "--deep"][..]])
    {
        let expected = lath(&on(arguments, "trips.parquet")).text();
        for url in [
            "s3://bucket/trips.parquet",
            "gs://bucket/trips.parquet",
            &signed,
        ] {
            let shown = url.split('?').next().unwrap();
            assert_eq!(
                user.run(&on(arguments, url), &KEYS).text(),
                expected.replace("trips.parquet", shown)
            );
        }
        assert_eq!(
            user.run(&on(arguments, &signed.replace("trips", "absent")), &KEYS)
                .code,
            Some(1)
        );
    }
    assert_eq!(
        each(
            &user.lath(&format!("partitions {signed} --json")).json()["pieces"],
            "file"
        ),
        json!([web])
    );
    user.lath(&format!("cat {signed} --file-column source"))
        .text();
}

#[test]
fn convert_writes_remote_files_and_folders() {
    let (user, rows) = (User::new(), lath(&["cat", "trips.parquet"]).text());
    user.lath("convert s3://bucket/trips.parquet gs://bucket/a.jsonl")
        .text();
    assert_eq!(
        *user.server.state().objects["bucket/a.jsonl"],
        *rows.as_bytes()
    );
    user.lath("convert gs://bucket/*.jsonl s3://bucket/out/ --blocksize 10kB")
        .text();
    assert_eq!(user.lath("cat s3://bucket/out").text(), rows);
    user.lath("convert trips.parquet s3://bucket/out/")
        .fails(2, "already holds data");
    user.lath("convert s3a://bucket/out s3://bucket/out/ --overwrite")
        .fails(2, "it holds the input");
    user.lath("convert trips.parquet s3://bucket/trips.parquet --append")
        .fails(2, "--append needs");
    user.lath(&format!(
        "convert trips.parquet {}/a.parquet?{SECRET}",
        user.server.url
    ))
    .fails(2, "can only be read");
}

#[test]
fn options_are_for_all_urls_or_for_some() {
    let (user, other) = (User::new(), Server::start());
    let only = format!(
        "--store-for s3://b endpoint={0} --store-for s3://b key=other --store-for s3://b secret=s",
        other.url
    );
    user.lath(&format!(
        "convert s3://bucket/trips.parquet s3://b/a.parquet --store region=eu-west-3 {only}"
    ))
    .text();
    let there = other.state().requests.pop().unwrap();
    for (signature, key) in [
        (&user.sent("authorization").unwrap(), "=from-variables/"),
        (&there.headers["authorization"], "=other/"),
    ] {
        assert!(
            signature.contains(key) && signature.contains("/eu-west-3/"),
            "{signature}"
        );
    }
    user.lath(&format!("cat s3://bucket/trips.parquet --store {SECRET}"))
        .fails(2, "KEY=VALUE");
}

#[test]
fn without_credentials_requests_are_unsigned_and_a_refusal_says_what_to_set() {
    for (url, variable) in [
        ("s3://bucket/trips.parquet", "AWS_ACCESS_KEY_ID"),
        ("gs://bucket/trips.parquet", "GOOGLE_APPLICATION"),
    ] {
        let user = User::new();
        user.run(&["info", url], &[]).text();
        user.server
            .behave(|_, _| Answer::error(403, "AccessDenied"));
        user.run(&["info", url], &[]).fails(
            1,
            &format!("(AccessDenied); no credentials were found: set {variable}"),
        );
        for request in &user.server.state().requests {
            assert!(
                request.path.starts_with("bucket")
                    && !request.headers.contains_key("authorization")
            );
        }
    }
}

#[test]
fn options_win_over_variables_and_those_over_profiles() {
    let user = User::new();
    let aws = user.home.path().join(".aws");
    fs::create_dir(&aws).unwrap();
    let keys = |name: &str| {
        format!("[{name}]\r\naws_access_key_id = {name}\r\naws_secret_access_key={SECRET}\r\n")
    };
    fs::write(
        aws.join("credentials"),
        keys("default") + "# mine\n" + &keys("lab"),
    )
    .unwrap();
    fs::write(aws.join("config"), "[profile lab]\nregion = ap-south-1\n").unwrap();
    let info = |options: &[&str], variables: &[_]| {
        user.run(
            &[&["info", "s3://bucket/trips.parquet"], options].concat(),
            variables,
        )
    };
    let with_token = [
        &KEYS[..],
        &[
            ("AWS_SESSION_TOKEN", "t"),
            ("AWS_DEFAULT_REGION", "a"),
            ("AWS_REGION", "b"),
        ],
    ]
    .concat();
    for (options, variables, key, region, token) in [
        (&[][..], &[][..], "default", "us-east-1", None),
        (&[], &[("AWS_PROFILE", "lab")], "lab", "ap-south-1", None),
        (&[], &with_token, "from-variables", "b", Some("t")),
        (&["--store", "profile=lab"], &with_token, "lab", "b", None),
        (
            &["--store", "key=given", "--store", "secret=s"],
            &with_token,
            "given",
            "b",
            None,
        ),
    ] {
        info(options, variables).text();
        let signature = user.sent("authorization").unwrap();
        assert!(
            signature.contains(&format!("={key}/"))
                && signature.contains(&format!("/{region}/s3/")),
            "{signature}"
        );
        assert_eq!(user.sent("x-amz-security-token").as_deref(), token);
    }
    info(&[], &KEYS[..1]).fails(2, "secret_access_key is missing");
}
