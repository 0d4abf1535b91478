//! The keys and settings that `aws configure` keeps in `~/.aws`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs, io};

use lath::{Error, Result};

/// The settings of a profile. There are none if neither file has it.
pub fn read(name: &str) -> Result<BTreeMap<String, String>> {
    let in_config = if name == "default" {
        name.to_owned()
    } else {
        format!("profile {name}")
    };
    let mut found = BTreeMap::new();
    for (variable, file, title) in [
        ("AWS_CONFIG_FILE", "config", &*in_config),
        ("AWS_SHARED_CREDENTIALS_FILE", "credentials", name),
    ] {
        let usual = || Some(env::home_dir()?.join(".aws").join(file));
        let Some(path) = env::var_os(variable).map(PathBuf::from).or_else(usual) else {
            continue;
        };
        match fs::read_to_string(&path) {
            Ok(text) => found.extend(section(&text, title)),
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) => {}
            Err(error) => return Err(Error::from(error).in_file(path.display())),
        }
    }
    Ok(found)
}

fn section(text: &str, title: &str) -> Vec<(String, String)> {
    let title_of = |line: &str| Some(line.strip_prefix('[')?.split_once(']')?.0.trim().to_owned());
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let own = lines
        .skip_while(|line| title_of(line).as_deref() != Some(title))
        .skip(1);
    let pairs = own
        .take_while(|line| title_of(line).is_none())
        .filter_map(|line| line.split_once('='));
    pairs
        .map(|(key, value)| (key.trim().to_ascii_lowercase(), value.trim().to_owned()))
        .collect()
}
