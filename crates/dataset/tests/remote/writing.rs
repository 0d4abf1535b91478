//! Uploads, and folders of parts.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use lath_dataset::{Division, Job, Mode, Receipt, WriteOptions};

use crate::faults::make_unreliable;
use crate::server::{Answer, Request};
use crate::*;

fn upload(location: &Location, bytes: &[u8]) -> Result<()> {
    let mut file = location.create()?;
    file.write_all(bytes)?;
    file.commit()
}

#[test]
fn a_large_file_goes_up_in_parts_through_passing_faults() {
    for (bytes, parts) in [(&FILE[..], 2), (&FILE[..8 << 20], 0), (&[], 0)] {
        for at in [Server::s3, Server::gs] {
            let server = Server::start();
            make_unreliable(&server);
            upload(&at(&server, "a b"), bytes).unwrap();
            assert!(*server.state().objects["bucket/a b"] == *bytes);
            let numbers = server
                .requests()
                .into_iter()
                .filter_map(|request| request.query("partNumber"));
            assert_eq!(numbers.max().map_or(0, |last| last.parse().unwrap()), parts);
        }
    }
}

#[test]
fn an_upload_that_is_dropped_or_fails_leaves_the_old_object_and_no_parts() {
    let server = Server::with("a", "old");
    for location in server.buckets("a") {
        location.create().unwrap().write_all(&FILE).unwrap();
    }
    server.behave(
        |request, honest| match request.query("partNumber").as_deref() {
            Some("1") => Answer::error(403, "AccessDenied"),
            _ => honest(&request),
        },
    );
    for location in server.buckets("a") {
        assert_fails(
            upload(&location, &FILE),
            "://bucket/a: the server answered 403",
        );
    }
    let state = server.state();
    assert_eq!(
        (&*state.objects["bucket/a"], state.uploads.len()),
        (&b"old"[..], 0)
    );
}

#[test]
fn a_failure_that_is_sent_as_a_success_is_tried_again() {
    let (server, failed) = (Server::start(), AtomicBool::new(false));
    server.behave(move |request, honest| {
        let completes = request.method == "POST" && request.query("uploadId").is_some();
        if completes && !failed.swap(true, Ordering::Relaxed) {
            Answer::error(200, "InternalError")
        } else {
            honest(&request)
        }
    });
    upload(&server.s3("a"), &FILE).unwrap();
    assert!(*server.state().objects["bucket/a"] == **FILE);
}

#[test]
fn a_web_address_cannot_be_written() {
    assert_fails(
        Server::start().web("a.parquet").create(),
        "can only be read",
    );
}

#[test]
fn a_folder_is_written_and_overwritten() {
    for at in [Server::s3, Server::gs] {
        let server = Server::with("in/a.jsonl", lines(0..100));
        let write = |mode, blocksize| {
            let dataset = Dataset::open([at(&server, "in")])?;
            let (read, partitions) = (
                ReadOptions::new(),
                dataset.partitions(Division::Blocksize(blocksize))?,
            );
            let survey = read.survey(&dataset)?;
            let job = WriteOptions::new()
                .mode(mode)
                .begin(at(&server, "out"), &partitions)?;
            job.run(&read.schema_of(&survey)?, |task, writer| {
                read.batches(&partitions[task], &survey)?
                    .try_for_each(|sourced| writer.write(&sourced?.batch))
            })
        };
        assert_eq!(write(Mode::Create, 10_000).unwrap().len(), 4);
        assert_fails(write(Mode::Create, 10_000), "://bucket/out");
        assert_eq!(write(Mode::Overwrite, 20_000).unwrap().len(), 2);
        assert_eq!(read(at(&server, "out")).unwrap(), up_to(100));
        let objects = server.state().objects.clone();
        assert_eq!(
            objects
                .keys()
                .filter(|path| path.ends_with(".parquet"))
                .count(),
            2
        );
        assert!(
            objects
                .values()
                .all(|bytes| !String::from_utf8_lossy(bytes).contains(SECRET))
        );
    }
}

/// Runs task 0, which writes one row.
fn task(job: &Job, id: i64) -> Result<Receipt> {
    let batch = Batch::new([
        ("id", Column::from(vec![id])),
        ("text", Column::from(vec![text(id)])),
    ])?;
    let mut writer = job.writer(0, batch.schema())?;
    writer.write(&batch)?;
    writer.finish()
}

fn append(location: Location, id: i64) -> Result<()> {
    let job = WriteOptions::new()
        .mode(Mode::Append)
        .begin(location, &[])?;
    job.commit([task(&job, id)?]).map(drop)
}

#[test]
fn a_write_that_gets_in_just_before_another_is_not_lost() {
    for (at, earlier) in [Server::s3, Server::gs]
        .into_iter()
        .flat_map(|at| [(at, 0), (at, 1)])
    {
        let server = Server::start();
        (0..earlier).for_each(|id| append(at(&server, "out"), id).unwrap());
        let (rival, raced) = (at(&server, "out"), AtomicBool::new(false));
        server.behave(move |request, honest| {
            if request.method == "PUT" && !raced.swap(true, Ordering::Relaxed) {
                append(rival.clone(), earlier).unwrap();
            }
            honest(&request)
        });
        append(at(&server, "out"), earlier + 1).unwrap();
        assert_eq!(read(at(&server, "out")).unwrap(), up_to(earlier + 2));
    }
}

#[test]
fn a_store_that_takes_no_conditions_is_written_without() {
    for status in [412, 501] {
        let server = Server::start();
        server.behave(move |request, honest| {
            let has_condition = request.method == "PUT"
                && request.headers.keys().any(|name| name.starts_with("if-"));
            if has_condition {
                Answer::error(status, "NotImplemented")
            } else {
                honest(&request)
            }
        });
        append(server.s3("out"), 0).unwrap();
        assert_eq!(read(server.s3("out")).unwrap(), [0]);
    }
}

#[test]
fn parts_of_a_given_size_stay_equal() {
    let (server, sizes) = (Server::start(), Arc::new(Mutex::new(BTreeSet::new())));
    let seen = sizes.clone();
    server.behave(move |request, honest| {
        if request.query("partNumber").is_some() {
            seen.lock().unwrap().insert(request.body.len());
        }
        honest(&request)
    });
    let location = server.s3("a").option("part_size", "10");
    upload(&location, &FILE[..11_003]).unwrap();
    assert!(*server.state().objects["bucket/a"] == FILE[..11_003]);
    assert_eq!(*sizes.lock().unwrap(), BTreeSet::from([3, 10]));
}

#[test]
fn a_file_that_needs_too_many_parts_is_refused() {
    let server = Server::start();
    let location = server.s3("a").option("part_size", "1");
    assert_fails(
        upload(&location, &FILE[..10_001]),
        "raise the option part_size",
    );
    let state = server.state();
    assert!(state.objects.is_empty() && state.uploads.is_empty());
}

#[test]
fn a_late_retry_of_a_write_that_has_been_replaced_adds_no_rows() {
    let server = Server::start();
    let begin = || {
        let options = WriteOptions::new().mode(Mode::Overwrite);
        options.begin(server.s3("out"), &[]).unwrap()
    };
    let first = begin();
    first.commit([task(&first, 7).unwrap()]).unwrap();
    let second = begin();
    second.commit([task(&second, 0).unwrap()]).unwrap();
    task(&first, 7).unwrap();
    assert_eq!(read(server.s3("out")).unwrap(), [0]);
}

fn is_conditional(request: &Request) -> bool {
    request.method == "PUT" && request.headers.keys().any(|name| name.contains("if-"))
}

#[test]
fn a_change_whose_answer_is_lost_is_made_once() {
    for at in [Server::s3, Server::gs] {
        let (server, lost) = (Server::start(), AtomicBool::new(false));
        server.behave(move |request, honest| {
            let mut answer = honest(&request);
            if is_conditional(&request) && !lost.swap(true, Ordering::Relaxed) {
                answer.cut = Some(0);
            }
            answer
        });
        append(at(&server, "out"), 0).unwrap();
        assert_eq!(read(at(&server, "out")).unwrap(), [0]);
        let objects = server.state().objects.clone();
        let marks = objects.keys().filter(|key| key.contains("_lath_write-"));
        assert_eq!(marks.count(), 1);
    }
}

#[test]
fn two_writers_who_make_the_same_change_store_different_texts() {
    let texts = [Server::start(), Server::start()].map(|server| {
        let first = Arc::new(OnceLock::new());
        let seen = first.clone();
        server.behave(move |request, honest| {
            if is_conditional(&request) {
                seen.get_or_init(|| request.body.clone());
            }
            honest(&request)
        });
        append(server.s3("out"), 0).unwrap();
        first.get().unwrap().clone()
    });
    assert_ne!(texts[0], texts[1]);
}

#[test]
fn a_connection_that_stays_broken_leads_to_no_write_without_a_condition() {
    let server = Server::start();
    server.behave(|request, honest| {
        if is_conditional(&request) {
            Answer {
                cut: Some(0),
                ..Answer::new(200, "")
            }
        } else {
            honest(&request)
        }
    });
    assert_fails(
        append(server.s3("out").option("retries", "1"), 0),
        "the connection broke",
    );
    assert!(server.state().objects.is_empty());
}

#[test]
fn a_manifest_that_was_changed_and_changed_back_is_still_written_with_a_condition() {
    let (server, refused) = (Server::start(), AtomicBool::new(false));
    append(server.s3("out"), 0).unwrap();
    server.behave(move |request, honest| {
        if is_conditional(&request) && !refused.swap(true, Ordering::Relaxed) {
            Answer::error(412, "PreconditionFailed")
        } else {
            honest(&request)
        }
    });
    append(server.s3("out"), 1).unwrap();
    let mut writes = server.requests();
    writes.retain(|request| request.method == "PUT" && request.path.ends_with("_lath_manifest"));
    assert!(writes.iter().all(is_conditional));
}
