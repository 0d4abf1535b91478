//! Web addresses that lead to another, as those of dataset hubs lead to a presigned URL.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::server::Answer;
use crate::*;

#[test]
fn a_redirect_is_followed_once_for_all_ranges() {
    let (hub, store) = (Server::start(), Server::with("a.parquet", &*FILE));
    let target = format!("{}/bucket/a.parquet", store.url);
    hub.behave(move |_, _| Answer::new(302, "").with("Location", &target));
    assert_eq!(read(hub.web("a.parquet")).unwrap(), up_to(ROWS));
    assert_eq!(hub.requests().len(), 1);
}

#[test]
fn a_target_that_has_expired_is_asked_for_again() {
    let (hub, store) = (Server::start(), Server::with("a.parquet", &*FILE));
    let ticket = Arc::new(AtomicUsize::new(0));
    let (issued, accepted, url) = (ticket.clone(), ticket.clone(), store.url.clone());
    hub.behave(move |_, _| {
        let target = format!("{url}/bucket/a.parquet?ticket={}", issued.load(Relaxed));
        Answer::new(302, "").with("Location", target)
    });
    store.behave(move |request, honest| {
        if request.query("ticket") == Some(accepted.load(Relaxed).to_string()) {
            honest(&request)
        } else {
            Answer::error(403, "AccessDenied")
        }
    });
    let dataset = Dataset::open([hub.web("a.parquet").option("retries", "0")]).unwrap();
    ticket.store(1, Relaxed);
    assert_eq!(ids(&dataset).unwrap(), up_to(ROWS));
}

#[test]
fn a_target_on_the_same_server_gets_the_credentials() {
    let server = Server::with("a.jsonl", lines(0..2));
    server.behave(|request, honest| match &*request.path {
        _ if !request.headers.contains_key("authorization") => Answer::new(401, ""),
        "bucket/latest" => Answer::new(302, "").with("Location", "/bucket/a.jsonl"),
        _ => honest(&request),
    });
    for location in [
        server.web("latest").option("bearer_token", SECRET),
        Location::new(server.url.replace("//", "//a:b@") + "/bucket/latest"),
    ] {
        assert_eq!(read(location).unwrap(), [0, 1]);
        let requests = server.requests();
        let redirected = requests.iter().filter(|it| it.path == "bucket/latest");
        assert_eq!(redirected.count(), 1);
    }
}

#[test]
fn a_second_redirect_on_another_server_takes_no_credentials_there() {
    let (hub, store) = (Server::start(), Server::with("a.jsonl", lines(0..2)));
    let target = format!("{}/moved", store.url);
    hub.behave(move |_, _| Answer::new(302, "").with("Location", &target));
    store.behave(|request, honest| match &*request.path {
        "moved" => Answer::new(302, "").with("Location", "/bucket/a.jsonl"),
        _ => honest(&request),
    });
    for location in [
        hub.web("a.jsonl").option("bearer_token", SECRET),
        Location::new(hub.url.replace("//", "//a:b@") + "/a.jsonl"),
    ] {
        assert_eq!(read(location).unwrap(), [0, 1]);
    }
    for request in store.requests() {
        assert_eq!(request.headers.get("authorization"), None);
    }
}
