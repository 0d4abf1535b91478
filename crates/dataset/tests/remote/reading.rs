//! What is fetched, and when.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use lath_dataset::{Division, Partition};

use crate::server::Answer;
use crate::*;

#[test]
fn both_formats_read_from_every_store_with_no_byte_fetched_twice() {
    let server = Server::with("a.parquet", &*FILE);
    server.put("bucket/a.jsonl", lines(0..5000));
    for location in server.all("a.parquet") {
        assert_eq!(read(location).unwrap(), up_to(ROWS));
        let fetched: usize = server
            .requests()
            .iter()
            .filter_map(|request| Some(request.range()?.len()))
            .sum();
        assert!(fetched <= FILE.len(), "{fetched} of {}", FILE.len());
    }
    for location in server.all("a.jsonl") {
        assert_eq!(read(location).unwrap(), up_to(5000));
    }
}

#[test]
fn only_the_end_and_the_planned_ranges_are_fetched() {
    let server = Server::with("a.parquet", &*FILE);
    for location in server.all("a.parquet") {
        let file = location.file().unwrap();
        server.requests();
        let scan = file.reader().unwrap().scan().select(["id"]);
        assert_eq!(scan.clone().read().unwrap().num_rows(), ROWS as usize);
        let mut fetched: Vec<_> = server
            .requests()
            .iter()
            .map(|request| request.range().unwrap())
            .collect();
        fetched.sort_by_key(|range| range.start);
        let mut planned: Vec<_> = scan
            .plan()
            .unwrap()
            .ranges()
            .map(|r| r.start as usize..r.end as usize)
            .collect();
        planned.push(FILE.len() - (64 << 10)..FILE.len());
        assert_eq!(fetched, planned);
    }
}

/// Refuses each request for a range unless `count` of them arrive before the first is answered.
fn demand_at_once(server: &Server, count: usize) {
    let (arrived, signal) = (Mutex::new(0), Condvar::new());
    server.behave(move |request, honest| {
        let mut arrived = arrived.lock().unwrap();
        *arrived += usize::from(request.range().is_some());
        signal.notify_all();
        let too_few = |arrived: &mut usize| request.range().is_some() && *arrived < count;
        let waited = signal
            .wait_timeout_while(arrived, Duration::from_secs(60), too_few)
            .unwrap()
            .1;
        if waited.timed_out() {
            Answer::error(403, "OneAtATime")
        } else {
            honest(&request)
        }
    });
}

#[test]
fn one_thread_fetches_the_columns_of_a_row_group_at_once() {
    let server = Server::with("a.parquet", &*FILE);
    let file = server.s3("a.parquet").file().unwrap().reader().unwrap();
    demand_at_once(&server, 3);
    assert_eq!(
        file.scan().threads(1).read().unwrap().num_rows(),
        ROWS as usize
    );
}

#[test]
fn one_thread_fetches_many_small_files_at_once_and_each_only_once() {
    let (trips, lines) = (
        include_bytes!("../../../../testdata/trips.parquet"),
        lines(0..1),
    );
    for (suffix, bytes) in [("parquet", &trips[..]), ("jsonl", lines.as_bytes())] {
        let server = Server::start();
        (0..10).for_each(|n| server.put(&format!("bucket/{n}.{suffix}"), bytes));
        let dataset = Dataset::open([server.s3("")]).unwrap();
        server.requests();
        demand_at_once(&server, 10);
        ReadOptions::new().threads(1).read(&dataset).unwrap();
        assert_eq!(server.requests().len(), 10);
    }
}

#[test]
fn a_list_of_urls_is_looked_up_at_once_and_keeps_its_order() {
    let server = Server::start();
    (0..10).for_each(|n| server.put(&format!("bucket/{}.jsonl", 9 - n), lines(n..n + 1)));
    demand_at_once(&server, 10);
    assert_eq!(
        ids(&Dataset::open((0..10).rev().map(|n| server.web(&format!("{n}.jsonl")))).unwrap())
            .unwrap(),
        up_to(10)
    );
}

#[test]
fn a_server_that_refuses_ranges_is_asked_for_the_whole_file_once() {
    for status in [200, 400, 416, 501] {
        let server = Server::with("a.parquet", &*FILE);
        server.behave(
            move |mut request, honest| match request.headers.remove("range") {
                Some(_) if status != 200 => Answer::new(status, ""),
                _ => honest(&request),
            },
        );
        let table = server
            .web("a.parquet")
            .file()
            .unwrap()
            .reader()
            .unwrap()
            .scan()
            .read()
            .unwrap();
        assert_eq!(
            (table.num_rows(), server.requests().len()),
            (ROWS as usize, 2)
        );
    }
}

#[test]
fn a_server_may_stop_giving_ranges_or_give_short_ones() {
    let server = Server::with("a.jsonl", lines(0..2000));
    let dataset = Dataset::open([server.web("a.jsonl")]).unwrap();
    server.behave(|mut request, honest| {
        let range = request.range().unwrap();
        request.headers.insert(
            "range".into(),
            format!(
                "bytes={}-{}",
                range.start,
                range.end.min(range.start + 50_000) - 1
            ),
        );
        honest(&request)
    });
    assert_eq!(ids(&dataset).unwrap(), up_to(2000));
    server.behave(|mut request, honest| {
        request.headers.remove("range");
        honest(&request)
    });
    assert_eq!(ids(&dataset).unwrap(), up_to(2000));
}

#[test]
fn a_web_address_keeps_its_query_and_is_asked_only_with_get() {
    let server = Server::with("a b", lines(0..3));
    assert_eq!(
        read(Location::new(format!(
            "{}/bucket/a b?x=%2F*&y=a+b#part",
            server.url
        )))
        .unwrap(),
        up_to(3)
    );
    for request in server.requests() {
        assert_eq!(
            (&*request.method, &*request.target),
            ("GET", "/bucket/a%20b?x=%2F*&y=a+b")
        );
    }
}

#[test]
fn empty_and_missing_files_are_told_apart() {
    let server = Server::with("empty.jsonl", "");
    server.put("bucket/empty.parquet", "");
    for location in server.all("empty.jsonl") {
        assert_eq!(read(location).unwrap(), up_to(0));
    }
    for location in server.all("empty.parquet") {
        assert_fails(read(location), "empty.parquet: ");
    }
    for location in server.all("missing.jsonl") {
        let error = read(location.clone()).unwrap_err();
        assert_eq!(
            error.io_error().unwrap().kind(),
            std::io::ErrorKind::NotFound
        );
        assert_eq!(error.place().file, Some(location.to_string()));
    }
}

#[test]
fn partitions_travel_without_secrets_and_read_alone() {
    let server = Server::with("a.jsonl", lines(0..3000));
    for location in server.all("a.jsonl") {
        let partitions = Dataset::open([&location])
            .unwrap()
            .partitions(Division::Blocksize(300_000))
            .unwrap();
        let mut all = Vec::new();
        for text in partitions.iter().map(Partition::to_string) {
            assert!(!text.contains(SECRET), "{text}");
            let partition = text
                .parse::<Partition>()
                .unwrap()
                .with_locations(std::slice::from_ref(&location));
            all.extend(ids(&partition.unwrap()).unwrap());
        }
        assert_eq!((partitions.len(), all), (4, up_to(3000)));
    }
}
