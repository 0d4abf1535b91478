//! Loads the files of AWS profiles for `reqsign` to parse.

use std::path::PathBuf;
use std::{env, fs};

use futures_util::FutureExt;
use lath::{Error, Result};
use reqsign_aws_v4::{Profile, SharedConfig};

use super::Host;

/// Reads both files once. `reqsign` would take one that it cannot read for an empty one.
pub fn load(host: &mut Host) -> Result<()> {
    for (variable, name) in [
        ("AWS_CONFIG_FILE", "config"),
        ("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
    ] {
        let usual = || Some(env::home_dir()?.join(".aws").join(name));
        let given = host.variables.get(variable);
        let given = given.and_then(|path| host.context().expand_home_dir(path));
        let Some(path) = given.map(PathBuf::from).or_else(usual) else {
            continue;
        };
        let text = match fs::read_to_string(&path) {
            Ok(text) => unindented(&text),
            // As for AWS's tools, that includes a file in a home that this user cannot enter.
            Err(_) if !path.exists() => String::new(),
            Err(error) => return Err(Error::from(error).in_file(path.display())),
        };
        let path = path.to_string_lossy().into_owned();
        host.variables.insert(variable.to_owned(), path.clone());
        host.files.insert(path, text);
    }
    Ok(())
}

/// The AWS command takes a line for a continuation only if it is indented further than the setting before it.
/// `reqsign` takes every indented line for one.
fn unindented(text: &str) -> String {
    let (mut lines, mut setting_indent) = (Vec::new(), None);
    for line in text.trim_start_matches('\u{feff}').lines() {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        let is_comment = content.is_empty() || content.starts_with(['#', ';']);
        if is_comment || setting_indent.is_some_and(|before| indent > before) {
            lines.push(line);
        } else {
            setting_indent = (!content.starts_with('[')).then_some(indent);
            lines.push(content);
        }
    }
    lines.join("\n")
}

/// One that is in neither file has no settings.
pub fn get(host: &Host, name: &str) -> Result<Profile> {
    let (config, context) = (SharedConfig::new().with_profile(name), host.context());
    // The files are in memory, so there is nothing to wait for.
    match config.load(&context).now_or_never() {
        Some(Ok(profile)) => Ok(profile),
        Some(Err(error)) => Err(error!(Usage, "the AWS profiles cannot be read: {error}")),
        None => Err(error!(Usage, "the AWS profiles cannot be read")),
    }
}
