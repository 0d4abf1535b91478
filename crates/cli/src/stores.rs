//! The options of remote stores, and which URLs they are for.

use std::path::Path;

use lath_dataset::Location;

use crate::failure::{Failure, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading and writing s3://, gs:// and http(s)://")]
pub struct Stores {
    /// Set an option for every URL: anonymous=true, region=eu-west-1, endpoint=http://localhost:9000. May be repeated.
    /// Credentials come from the usual AWS_ and GOOGLE_ variables
    #[arg(long, value_name = "KEY=VALUE")]
    store: Vec<String>,
    /// Set one only for the inputs or the output at or below PREFIX, such as s3://bucket
    #[arg(long, num_args = 2, value_names = ["PREFIX", "KEY=VALUE"])]
    store_for: Vec<String>,
}

impl Stores {
    /// A path or URL, with the options that are for it.
    pub fn locate(&self, name: &Path) -> Result<Location> {
        let own = self
            .store_for
            .chunks_exact(2)
            .filter(|pair| is_within(&name.to_string_lossy(), &pair[0]));
        self.store.iter().chain(own.map(|pair| &pair[1])).try_fold(
            Location::new(name),
            |location, option| {
                // The message must not repeat the text, which may be a secret.
                let pair = option
                    .split_once('=')
                    .ok_or_else(|| Failure::usage("write a store's option as KEY=VALUE"))?;
                Ok(location.option(pair.0, pair.1))
            },
        )
    }
}

/// Compares whole parts, so that the token for one host or bucket goes to no other whose name starts alike.
fn is_within(url: &str, prefix: &str) -> bool {
    url.strip_prefix(prefix).is_some_and(|rest| {
        prefix.ends_with('/') || rest.is_empty() || rest.starts_with(['/', '?'])
    })
}
