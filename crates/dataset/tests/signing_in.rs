//! How often a process signs in. This is a program of its own, because other tests would crowd out its idle buckets.

#![cfg(feature = "remote")]

#[allow(dead_code)]
#[path = "remote/server.rs"]
mod server;

use lath_dataset::Location;
use serde_json::json;
use server::{Answer, Server};

#[test]
fn a_loop_over_urls_signs_in_once_until_the_credentials_change() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    server.put("bucket/a.jsonl", "{}");
    server.behave(
        |request, honest| match request.path.strip_prefix("login/") {
            Some(person) => {
                let token =
                    json!({"access_token": person, "token_type": "Bearer", "expires_in": 3600});
                Answer::new(200, token.to_string())
            }
            None => honest(&request),
        },
    );
    let path = folder.path().join("credentials.json");
    for person in ["ann", "bob"] {
        let login = json!({
            "type": "authorized_user", "client_id": "made-up", "client_secret": "made-up", "refresh_token": "made-up",
            "token_uri": format!("{}/login/{person}", server.url),
        });
        std::fs::write(&path, login.to_string()).unwrap();
        for _ in 0..3 {
            Location::new("gs://bucket/a.jsonl")
                .option("endpoint", &server.url)
                .option("application_credentials", path.to_str().unwrap())
                .file()
                .unwrap();
        }
        let (logins, others): (Vec<_>, Vec<_>) = std::mem::take(&mut server.state().requests)
            .into_iter()
            .partition(|request| request.path.starts_with("login/"));
        assert_eq!(logins.len(), 1);
        for request in others {
            assert_eq!(request.headers["authorization"], format!("Bearer {person}"));
        }
    }
}
