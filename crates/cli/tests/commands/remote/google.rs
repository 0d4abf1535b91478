//! Whose token requests to Google Cloud Storage carry. The mock plays the services that give tokens too.

use serde_json::{Value, json};

use super::{SECRET, User};
use crate::server::Answer;

const IMPERSONATE: &str = "v1/projects/-/serviceAccounts/robot@example.com:generateAccessToken";
const METADATA: &str = "computeMetadata/v1/instance/service-accounts/default/token";

fn user() -> User {
    let user = User::new();
    user.server.behave(|request, honest| {
        let token = |token| {
            let answer = json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600});
            Answer::new(200, answer.to_string())
        };
        let has_secret = String::from_utf8_lossy(&request.body).contains(SECRET);
        match &*request.path {
            "login" if has_secret => token("person"),
            "exchange" if has_secret => token("workload"),
            "refuse" => {
                let refusal = json!({"error": "invalid_grant", "error_description": SECRET});
                Answer::new(400, refusal.to_string())
            }
            METADATA => token("machine"),
            IMPERSONATE => {
                let caller = request.headers["authorization"].replace("Bearer ", "");
                let answer = json!({"accessToken": format!("robot-for-{caller}"), "expireTime": "2999-01-01T00:00:00Z"});
                Answer::new(200, answer.to_string())
            }
            _ => honest(&request),
        }
    });
    user
}

fn login(user: &User, service: &str) -> Value {
    json!({
        "type": "authorized_user", "client_id": "made-up", "client_secret": SECRET, "refresh_token": SECRET,
        "token_uri": format!("{}/{service}", user.server.url),
    })
}

fn workload(user: &User, service: &str) -> Value {
    json!({
        "type": "external_account", "audience": "made-up", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/{service}", user.server.url),
        "credential_source": {"file": user.write("token", SECRET)},
    })
}

#[test]
fn each_kind_of_credentials_file_gives_its_token() {
    let user = user();
    let url = format!("{}/{IMPERSONATE}", user.server.url);
    let mut workload_as_robot = workload(&user, "exchange");
    workload_as_robot["service_account_impersonation_url"] = json!(url);
    let person_as_robot = json!({
        "type": "impersonated_service_account", "service_account_impersonation_url": url,
        "source_credentials": login(&user, "login"),
    });
    for (file, token) in [
        (workload(&user, "exchange"), "workload"),
        (workload_as_robot, "robot-for-workload"),
        (person_as_robot, "robot-for-person"),
        (login(&user, "login"), "person"),
    ] {
        let path = user.write("credentials.json", file.to_string());
        user.info("gs", &[], &[("GOOGLE_APPLICATION_CREDENTIALS", &path)])
            .text();
        assert_eq!(
            user.sent("authorization").unwrap(),
            format!("Bearer {token}")
        );
    }
}

#[test]
fn the_saved_login_is_that_of_the_folder_that_gcloud_uses() {
    let user = user();
    for (folder, file) in [
        (
            if cfg!(windows) {
                "gcloud"
            } else {
                ".config/gcloud"
            },
            workload(&user, "exchange"),
        ),
        ("other", login(&user, "login")),
    ] {
        user.write(
            &format!("{folder}/application_default_credentials.json"),
            file.to_string(),
        );
    }
    let other = user.home.path().join("other");
    for (folder, token) in [
        ("", "Bearer workload"),
        (other.to_str().unwrap(), "Bearer person"),
    ] {
        user.info("gs", &[], &[("CLOUDSDK_CONFIG", folder)]).text();
        assert_eq!(user.sent("authorization").unwrap(), token);
    }
}

#[test]
fn the_machine_is_asked_on_request_but_never_in_place_of_a_file_that_fails() {
    let user = user();
    user.info("gs", &["instance_role=true"], &[]).text();
    assert_eq!(user.sent("authorization").unwrap(), "Bearer machine");
    let refused = user.write("credentials.json", workload(&user, "refuse").to_string());
    for (path, code, message) in [
        (&*refused, 1, "400 Bad Request (invalid_grant)"),
        ("absent.json", 2, "application_credentials cannot be read"),
    ] {
        let variables = [("GOOGLE_APPLICATION_CREDENTIALS", path)];
        user.info("gs", &["instance_role=true"], &variables)
            .fails(code, message);
        assert!(
            user.server
                .state()
                .requests
                .iter()
                .all(|request| request.path == "refuse")
        );
    }
}
