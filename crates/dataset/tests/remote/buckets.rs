//! Listing, options and regions.

use lath_dataset::FindOptions;

use crate::server::Answer;
use crate::*;

fn found(options: FindOptions, location: Location) -> Vec<String> {
    let dataset = options.open([location]).unwrap();
    dataset
        .pieces()
        .iter()
        .map(|piece| piece.file.path()["s3://bucket/".len()..].to_owned())
        .collect()
}

#[test]
fn folders_and_globs_are_listed_as_on_a_disk() {
    let server = Server::start();
    for key in [
        "d/a.jsonl",
        "d/b é+%20#?.jsonl",
        "d/k=1/c.jsonl",
        "d/_temporary/x.jsonl",
        "d/_SUCCESS",
        "d2/x.jsonl",
    ] {
        server.put(&format!("bucket/{key}"), lines(0..1));
    }
    // Consoles make an empty object for each folder.
    for key in ["d/", "d/k=1/", "d/old.parquet/", "d/empty.jsonl"] {
        server.put(&format!("bucket/{key}"), "");
    }
    let all = [
        "d/a.jsonl",
        "d/b é+%20#?.jsonl",
        "d/empty.jsonl",
        "d/k=1/c.jsonl",
    ];
    for at in [Server::s3, Server::gs] {
        assert_eq!(found(FindOptions::new(), at(&server, "d")), all);
        assert_eq!(
            found(FindOptions::new().recursive(false), at(&server, "d/")),
            all[..3]
        );
        assert_eq!(
            found(FindOptions::new(), at(&server, "d*/?.jsonl")),
            ["d/a.jsonl", "d2/x.jsonl"]
        );
        assert_eq!(found(FindOptions::new(), at(&server, "")).len(), 5);
        assert_eq!(read(at(&server, "d")).unwrap(), [0, 0, 0]);
    }
}

#[test]
fn a_folder_is_found_by_someone_who_may_list_nothing_else() {
    let server = Server::with("d/a.jsonl", lines(0..2));
    server.behave(
        |request, honest| match (honest(&request), request.query("prefix")) {
            (answer, prefix)
                if answer.status != 404
                    && prefix.as_ref().is_none_or(|it| it.starts_with("d/")) =>
            {
                answer
            }
            _ => Answer::error(403, "AccessDenied"),
        },
    );
    assert_eq!(read(server.s3("d")).unwrap(), [0, 1]);
    assert_eq!(read(server.s3("d/*.jsonl")).unwrap(), [0, 1]);
    assert_fails(read(server.s3("e")), "403 Forbidden (AccessDenied)");
}

#[test]
fn named_parts_are_read_by_someone_who_may_list_nothing() {
    let server = Server::with("part-0.jsonl", lines(0..1));
    server.put("bucket/part-1.jsonl", lines(1..2));
    server.behave(|request, honest| match request.path.contains("part-") {
        true => honest(&request),
        false => Answer::error(403, "AccessDenied"),
    });
    assert_eq!(
        ids(&Dataset::open(["part-0.jsonl", "part-1.jsonl"].map(|key| server.s3(key))).unwrap())
            .unwrap(),
        [0, 1]
    );
}

#[test]
fn requests_carry_the_credentials_or_none() {
    let server = Server::with("a.jsonl", lines(0..2));
    let sent = |location| {
        read(location).unwrap();
        server
            .requests()
            .pop()
            .unwrap()
            .headers
            .remove("authorization")
    };
    assert!(
        sent(server.s3("a.jsonl"))
            .unwrap()
            .starts_with("AWS4-HMAC-SHA256 Credential=made-up/")
    );
    assert_eq!(sent(server.gs("a.jsonl")), Some(format!("Bearer {SECRET}")));
    assert_eq!(
        sent(server.web("a.jsonl").option("bearer_token", "t")).unwrap(),
        "Bearer t"
    );
    assert_eq!(
        sent(Location::new(
            server.url.replace("//", "//a:b@") + "/bucket/a.jsonl"
        ))
        .unwrap(),
        "Basic YTpi"
    );
    for location in server.buckets("a.jsonl") {
        assert_eq!(sent(location.option("anonymous", "true")), None);
    }
}

#[test]
fn each_input_has_its_own_options() {
    let servers = [
        Server::with("a.jsonl", lines(0..2)),
        Server::with("a.jsonl", lines(2..4)),
    ];
    assert_eq!(
        ids(&Dataset::open(servers.iter().map(|server| server.s3("a.jsonl"))).unwrap()).unwrap(),
        up_to(4)
    );
}

#[test]
fn a_bucket_in_another_region_is_followed_there() {
    let server = Server::with("a.jsonl", lines(0..2));
    server.behave(|request, honest| {
        match request.headers["authorization"].contains("/eu-north-1/") {
            true => honest(&request),
            false => {
                Answer::error(301, "PermanentRedirect").with("x-amz-bucket-region", "eu-north-1")
            }
        }
    });
    assert_eq!(
        read(server.s3("a.jsonl").option("region", "us-east-1")).unwrap(),
        [0, 1]
    );
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|it| it.headers["authorization"].contains("/us-east-1/"))
            .count(),
        1
    );
}

#[test]
fn settings_that_make_no_sense_are_refused_before_any_request() {
    let server = Server::start();
    let s3 = |key, value: &str| server.s3("a.jsonl").option(key, value);
    for (location, expected) in [
        (s3("regoin", "x"), "no option \"regoin\""),
        (s3("key", "another"), "\"key\" has another value"),
        (
            s3("profile", "lab"),
            "access_key_id and profile both say who is asking",
        ),
        (s3("part_size", "6GiB"), "part_size takes"),
        (s3("region", "eu west"), "the setting region holds"),
        (
            s3("token", &format!("{SECRET}\n{SECRET}")),
            "the setting session_token holds",
        ),
        (
            s3("endpoint", &server.url["http://".len()..]),
            "the endpoint must be",
        ),
        (s3("allow_http", "false"), "the endpoint must be https://, "),
        (s3("anonymous", "maybe"), "anonymous takes true or false"),
        (s3("retries", "-1"), "retries takes"),
        (s3("timeout", "nan"), "timeout takes"),
        (
            server.web("a.jsonl").option("region", "x"),
            "no option \"region\"",
        ),
        (server.s3("a/../b.jsonl"), "a key cannot hold"),
        (server.s3("/b.jsonl"), "a key cannot hold"),
        (
            Location::new(server.url.replace("http", "ftp")),
            "a URL must start with",
        ),
    ] {
        assert_fails(read(location), expected);
    }
    assert_eq!(server.requests().len(), 0);
}
