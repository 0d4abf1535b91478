//! The JSON in which values are stored or sent to another process, with the version of its layout.

use lath::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    value: &'a T,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

pub fn print(value: &impl Serialize) -> String {
    serde_json::to_string(&Versioned {
        version: VERSION,
        value,
    })
    .expect("structs of text and numbers have a JSON form")
}

/// `what` is for messages, such as "a partition".
pub fn parse<T: DeserializeOwned>(text: &str, what: &str) -> Result<T> {
    let damaged = |cause| error!(Corrupt, "this is not {what}: {cause}");
    match serde_json::from_str::<Version>(text)
        .map_err(damaged)?
        .version
    {
        VERSION => serde_json::from_str(text).map_err(damaged),
        other => Err(error!(
            Unsupported,
            "this is {what} of version {other}, which needs a newer lath"
        )),
    }
}
