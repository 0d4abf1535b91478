//! Where secrets must not go. `assert_fails` looks for them in every error.

use crate::server::Answer;
use crate::*;

#[test]
fn an_error_does_not_repeat_what_the_server_echoes() {
    let server = Server::start();
    server.behave(|request, _| {
        let echo = format!("{} {:?}", request.target, request.headers);
        Answer::new(
            400,
            format!("<Error><Code>InvalidToken</Code><Message>{echo}</Message></Error>"),
        )
    });
    for location in server.all("a.jsonl") {
        assert!(!format!("{location} {location:?}").contains(SECRET));
        assert_fails(location.file(), "400 Bad Request (InvalidToken)");
    }
    server.behave(|_, _| Answer {
        cut: Some(0),
        ..Answer::new(200, "")
    });
    for location in server.all("a.jsonl") {
        assert_fails(
            location.option("retries", "0").file(),
            "the connection broke",
        );
    }
}

#[test]
fn an_error_does_not_repeat_a_misplaced_key() {
    let server = Server::start();
    let key = format!("{{\"private_key\": \"{SECRET}\"}}");
    let google = Location::new("gs://bucket/a").option("endpoint", &server.url);
    for (option, value, expected) in [
        (
            "service_account",
            key,
            "the setting service_account cannot be read",
        ),
        (
            "service_account_key",
            format!("{SECRET:?}"),
            "holds no private_key",
        ),
        (
            "service_account_key",
            format!("{{\"type\": {SECRET:?}}}"),
            "the setting service_account_key",
        ),
    ] {
        assert_fails(google.clone().option(option, value).file(), expected);
    }
    let in_url = Location::new(format!("s3://me:{SECRET}/{SECRET}@bucket/a"))
        .option("endpoint", &server.url);
    assert_fails(
        in_url.option("anonymous", "true").file(),
        "s3://bucket/a: a bucket's URL cannot hold credentials",
    );
}

#[test]
fn a_redirect_takes_no_secret_to_another_server() {
    let (first, second) = (Server::start(), Server::with("a.jsonl", lines(0..2)));
    let target = format!("{}/bucket/a.jsonl", second.url);
    first.behave(move |_, _| Answer::new(307, "").with("Location", &target));
    assert_eq!(
        read(first.web("a.jsonl").option("bearer_token", SECRET)).unwrap(),
        [0, 1]
    );
    for location in first.buckets("a.jsonl") {
        assert_fails(read(location), "307");
    }
    for request in second.requests() {
        assert!(!format!("{} {:?}", request.target, request.headers).contains(SECRET));
    }
}
