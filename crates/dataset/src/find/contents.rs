//! Decides about a file in a folder whose suffix is not that of Parquet or JSON Lines: read it, pass over it, or refuse.
//!
//! Only what plainly holds no rows is passed over, so an unknown kind of file is refused.

use std::io::Read;
use std::sync::Arc;

use lath::{ErrorKind, Result};
use lath_json::{Compression, Input};

use crate::Format;
use crate::storage::{Object, Store, split_name};

/// Files that go with a project, by the first word of their name.
const NOTE_NAMES: &str = "readme license licenses licence unlicense copying copyright notice changelog authors \
                          contributors citation version makefile dockerfile \
                          checksums md5sums sha1sums sha256sums sha512sums";

/// What may follow the last dot in such a name, apart from a version's number.
const NOTE_SUFFIXES: &str = "txt en apache apache2 mit bsd gpl lgpl lesser";

/// Documents, settings, checksums, code and media, by their last suffix.
const NOT_TABLES: &str = "md markdown mdx rst adoc tex html htm pdf rtf doc docx odt ppt pptx log bib cff license \
                          yaml yml toml ini cfg conf properties lock dvc \
                          crc crc32 md5 md5sum sha1 sha256 sha256sum sha512 sig \
                          py pyc pyi ipynb r rmd qmd sh bat ps1 sql rs java scala js css \
                          png jpg jpeg gif svg webp avif heic bmp ico eps tif tiff \
                          wav mp3 m4a aac flac ogg opus mp4 mov avi mkv webm";

/// What editors, downloads and people add to the name of a copy.
const COPIES: &str = "bak backup old orig tmp temp part partial download crdownload";

/// Compression that lath does not undo.
const OTHER_CODECS: &str = "xz lzma bz2 lz4 lzo br snappy deflate zip 7z";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// Whether the name alone shows that a file holds no rows.
pub fn is_plainly_not_data(name: &str) -> bool {
    // Editors mark their backups so.
    let name = name.trim_end_matches('~');
    let lower = name.to_lowercase();
    // Windows leaves these beside pictures and downloads.
    if is_note(name) || lower == "thumbs.db" || lower.ends_with(":zone.identifier") {
        return true;
    }
    match lower.rsplit_once('.') {
        // A folder's parts may have been given any one suffix.
        Some((stem, _)) if is_stem_of_part(stem) => false,
        Some((_, suffix)) => is_among(NOT_TABLES, suffix),
        None => false,
    }
}

/// Such as `Readme.txt`, `LICENSE_DATA` or `LICENSE-2.0`, but not `license_plates`.
fn is_note(name: &str) -> bool {
    let (word, rest) = name.split_at(
        name.find(|c: char| !c.is_alphanumeric())
            .unwrap_or(name.len()),
    );
    let is_note_suffix = |suffix: &str| {
        is_among(NOTE_SUFFIXES, &suffix.to_lowercase())
            || suffix.bytes().all(|byte| byte.is_ascii_digit())
    };
    is_among(NOTE_NAMES, &word.to_lowercase())
        && (!rest.starts_with('_') || word == word.to_uppercase())
        && rest
            .rsplit_once('.')
            .is_none_or(|(_, suffix)| is_note_suffix(suffix))
}

/// Such as `part-00003-00000-9f2c41d07be3`.
fn is_stem_of_part(stem: &str) -> bool {
    stem.starts_with("part-") && stem.matches('-').count() == 3 && !stem.contains('.')
}

pub fn is_parquet(store: &dyn Store, object: &Object) -> Result<bool> {
    let mut head = Vec::new();
    store.stream(object, 0)?.take(4).read_to_end(&mut head)?;
    // The second starts a file whose footer is encrypted.
    Ok(head == b"PAR1" || head == b"PARE")
}

/// The format in which to read the file, or `None` to pass over it. If the user has asked for `only` one format, files
/// of other formats are no loss.
pub fn format_of(
    store: &Arc<dyn Store>,
    object: &Object,
    only: Option<Format>,
) -> Result<Option<Format>> {
    if object.size == 0 {
        return Ok(None);
    }
    let name = split_name(&object.path).1.to_lowercase();
    let suffixes: Vec<&str> = name.split('.').skip(1).collect();
    let last = suffixes.last().copied().unwrap_or_default();
    if is_parquet(&**store, object)? {
        return match only {
            Some(Format::JsonLines) => Ok(None),
            _ if is_among(COPIES, last) || name.ends_with('~') => {
                refuse("this is Parquet, but its name is that of a backup or an unfinished copy")
            }
            _ => Ok(Some(Format::Parquet)),
        };
    }
    let name_mentions = |format| {
        let named = |suffix| Format::from_name(&format!(".{suffix}"));
        suffixes.iter().any(|suffix| named(suffix) == Some(format))
    };
    if only == Some(Format::Parquet) && !name_mentions(Format::Parquet) {
        return Ok(None);
    }
    // Such as Hive's `000000_0` and `000000_0.gz`.
    let is_compressed = Compression::from_name(&name) != Compression::None;
    let names_no_format =
        suffixes.len() == usize::from(is_compressed || is_among(OTHER_CODECS, last));
    let wants_lines = only == Some(Format::JsonLines);
    match first_row(store, object) {
        Err(error) if error.kind() == ErrorKind::Io => Err(error),
        Ok(false) => Ok(None),
        Ok(true) if wants_lines && names_no_format => Ok(Some(Format::JsonLines)),
        Ok(true) => refuse("this looks like JSON Lines, but its name does not say so"),
        Err(_) if wants_lines && !names_no_format && !name_mentions(Format::JsonLines) => Ok(None),
        Err(error) if error.kind() == ErrorKind::Unsupported => refuse(error.message()),
        // Prose: it is neither JSON nor rows of separated values.
        Err(_) if last == "txt" => Ok(None),
        Err(_) => refuse("this may hold data, but it is neither Parquet nor JSON Lines"),
    }
}

/// Reads the start of the file as JSON Lines, and says whether it has a row.
fn first_row(store: &Arc<dyn Store>, object: &Object) -> Result<bool> {
    let (store, file) = (store.clone(), object.clone());
    let input = Input::from_fn(move |offset| store.stream(&file, offset)).named(&object.path);
    let options = lath_json::ReadOptions::new().threads(1).limit(1);
    Ok(options.infer(&input)?.rows() > 0)
}

fn refuse<T>(reason: &str) -> Result<T> {
    Err(error!(
        Unsupported,
        "{reason}. A folder is read whole: move the file away, or say which files to read, \
         with a glob, --extensions or the option extensions"
    ))
}
