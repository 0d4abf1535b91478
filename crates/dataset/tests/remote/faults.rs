//! Servers that fail, for a moment or for good, and objects that change.

use std::collections::HashMap;
use std::net::TcpListener;
use std::sync::Mutex;

use lath_dataset::{Division, Partition};

use crate::server::Answer;
use crate::*;

/// Makes the first try at each request fail, in one way after another.
pub fn make_unreliable(server: &Server) {
    let seen = Mutex::new(HashMap::new());
    server.behave(move |request, honest| {
        let mut seen = seen.lock().unwrap();
        let (turn, range_end) = (seen.len(), request.range().map(|range| range.end));
        if seen
            .insert(
                (request.method.clone(), request.target.clone(), range_end),
                (),
            )
            .is_some()
        {
            return honest(&request);
        }
        match turn % 6 {
            0 => Answer::error(503, "SlowDown"),
            1 => Answer::new(429, "").with("Retry-After", "0"),
            2 => Answer {
                cut: Some(0),
                ..Answer::new(200, "")
            },
            3 => Answer::new(502, "<html>Bad gateway</html>"),
            _ if request.method == "GET" => Answer {
                cut: Some(100),
                ..honest(&request)
            },
            _ => Answer::error(500, "InternalError"),
        }
    });
}

#[test]
fn passing_faults_change_nothing() {
    let server = Server::with("a.parquet", &*FILE);
    (0..8).for_each(|n| {
        server.put(
            &format!("bucket/lines/{n}.jsonl"),
            lines(10 * n..10 * n + 10),
        )
    });
    for (location, rows) in server
        .all("a.parquet")
        .map(|at| (at, ROWS))
        .into_iter()
        .chain(server.buckets("lines").map(|at| (at, 80)))
    {
        make_unreliable(&server);
        assert_eq!(read(location).unwrap(), up_to(rows));
    }
}

#[test]
fn a_broken_body_is_resumed_at_the_byte_that_it_reached() {
    let bytes = include_bytes!("../../../../testdata/trips.parquet");
    let server = Server::with("a.parquet", bytes);
    server.behave(|request, honest| Answer {
        cut: Some(2000),
        ..honest(&request)
    });
    for location in server.all("a.parquet") {
        // Progress earns a new try, however few are allowed.
        let file = location.option("retries", "1").file().unwrap();
        server.requests();
        file.reader().unwrap().scan().read().unwrap();
        let starts: Vec<_> = server
            .requests()
            .iter()
            .map(|request| request.range().unwrap().start)
            .collect();
        assert_eq!(starts, (0..bytes.len()).step_by(2000).collect::<Vec<_>>());
    }
}

#[test]
fn a_broken_download_of_a_whole_file_starts_again() {
    let (server, cuts) = (
        Server::with("a.jsonl", lines(0..500)),
        Mutex::new(vec![70_000, 9, 5]),
    );
    server.behave(move |mut request, honest| {
        request.headers.remove("range");
        Answer {
            cut: cuts.lock().unwrap().pop(),
            ..honest(&request)
        }
    });
    assert_eq!(read(server.web("a.jsonl")).unwrap(), up_to(500));
}

#[test]
fn a_lasting_fault_is_an_error_and_never_an_early_end() {
    let server = Server::with("a.jsonl", lines(0..2000));
    server.behave(|request, honest| match request.range() {
        Some(range) if range.start > 0 => Answer::error(503, "SlowDown"),
        _ => honest(&request),
    });
    for location in server.all("a.jsonl") {
        assert_fails(
            read(location.option("retries", "2")),
            "503 Service Unavailable (SlowDown); tried 3 times",
        );
    }
}

#[test]
fn a_refusal_is_not_tried_again() {
    let server = Server::start();
    server.behave(|_, _| Answer::error(403, "AccessDenied"));
    assert_fails(
        read(server.web("a.jsonl")),
        "a.jsonl: the server answered 403 Forbidden (AccessDenied)",
    );
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_silent_server_times_out() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let location = Location::new(format!("http://{}/a.jsonl", listener.local_addr().unwrap()));
    assert_fails(
        read(location.option("timeout", "0.05").option("retries", "1")),
        "silent for 50ms; tried 2 times",
    );
}

#[test]
fn an_object_that_changes_during_a_read_is_an_error() {
    let mut other = FILE.clone();
    other[100] ^= 1;
    for (store, heeds_conditions) in [(0, true), (0, false), (1, true), (2, true)] {
        let server = Server::with("a.parquet", &*FILE);
        server.behave(move |mut request, honest| {
            request
                .headers
                .retain(|name, _| heeds_conditions || name != "if-match");
            honest(&request)
        });
        let file = server.all("a.parquet")[store]
            .file()
            .unwrap()
            .reader()
            .unwrap();
        let mut scan = file.scan().threads(1).build().unwrap();
        scan.next().unwrap().unwrap();
        server.put("bucket/a.parquet", &other);
        assert_fails(
            scan.collect::<Result<Vec<_>>>(),
            "the file has changed since it was opened",
        );
    }
}

#[test]
fn lines_that_are_replaced_or_deleted_are_an_error() {
    let server = Server::start();
    for location in server.all("a.jsonl") {
        server.put("bucket/a.jsonl", lines(0..5));
        let dataset = Dataset::open([location]).unwrap();
        server.put("bucket/a.jsonl", lines(5..10));
        assert_fails(ids(&dataset), "has changed");
        server.state().objects.clear();
        assert_fails(ids(&dataset), "has been deleted");
    }
}

#[test]
fn a_timeout_that_is_sent_as_a_bad_request_is_tried_again() {
    let server = Server::start();
    server.behave(|_, _| Answer::error(400, "RequestTimeout"));
    let upload = server.s3("a").option("retries", "2").create().unwrap();
    assert_fails(
        upload.commit(),
        "400 Bad Request (RequestTimeout); tried 3 times",
    );
}

#[test]
fn a_file_with_no_version_is_never_read_as_a_mix_of_two() {
    let server = Server::with("a.jsonl", lines(1000..2000));
    server.behave(|request, honest| {
        let mut answer = honest(&request);
        answer.headers.retain(|(name, _)| *name == "Content-Range");
        answer
    });
    let dataset = Dataset::open([server.web("a.jsonl")]).unwrap();
    let partitions = dataset.partitions(Division::Blocksize(1 << 30)).unwrap();
    let on_a_worker = || {
        let partition: Partition = partitions[0].to_string().parse()?;
        let partition = partition.with_locations(&[server.web("a.jsonl")])?;
        ids(&partition)
    };
    assert_eq!(on_a_worker().unwrap(), Vec::from_iter(1000..2000));
    server.put("bucket/a.jsonl", lines(2000..3000));
    assert!(ids(&dataset).unwrap() == Vec::from_iter(1000..2000));
    assert_fails(on_a_worker(), "has changed");
}
