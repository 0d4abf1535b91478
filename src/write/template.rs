//! The settings that an existing file was written with, as far as its footer shows them.

use std::collections::BTreeMap;

use super::sorted::SortKey;
use crate::codec::{Codec, Compression};
use crate::metadata::Metadata;
use crate::schema::{Field, Schema};

/// A row group of more rows is divided. pyarrow has the same limit.
const MOST_ROWS: u64 = 64 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Template {
    /// That of the first leaf, for columns that the file lacks.
    pub codec: Option<Codec>,
    /// By the leaf's path.
    pub leaves: BTreeMap<String, LeafTemplate>,
    pub sorted_by: Vec<SortKey>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LeafTemplate {
    pub codec: Option<Codec>,
    pub has_bloom_filter: bool,
}

impl Template {
    pub fn of(file: &Metadata) -> Template {
        let groups = file.row_groups().iter().enumerate();
        let groups: Vec<_> = groups.filter(|(_, group)| group.num_rows > 0).collect();
        let Some((_, first)) = groups.first() else {
            return Template::default();
        };
        let (paths, mut template) = (leaf_paths(file.stored_schema()), Template::default());
        for (leaf, path) in paths.iter().enumerate() {
            let mut chunks = groups
                .iter()
                .filter_map(|(index, _)| file.chunk(*index, leaf).ok())
                .peekable();
            let codec = chunks.peek().and_then(|chunk| codec_for(chunk.compression));
            // Some writers leave the filter out of a chunk whose dictionary does its job.
            let has_bloom_filter = chunks.any(|chunk| chunk.bloom_filter_offset.is_some());
            template.codec = template.codec.or(codec);
            template.leaves.insert(
                path.clone(),
                LeafTemplate {
                    codec,
                    has_bloom_filter,
                },
            );
        }
        let is_shared = |(at, key): &(usize, _)| {
            groups
                .iter()
                .all(|(_, group)| group.sorted_by.get(*at) == Some(*key))
        };
        let shared = first.sorted_by.iter().enumerate().take_while(is_shared);
        template.sorted_by = shared
            .map_while(|(_, key)| Some(SortKey::of(paths.get(key.leaf)?, *key)))
            .collect();
        template
    }
}

/// The rows of each row group of `file` that has any.
pub(super) fn row_group_sizes(file: &Metadata) -> Vec<usize> {
    let rows = file
        .row_groups()
        .iter()
        .map(|group| group.num_rows.min(MOST_ROWS) as usize);
    rows.filter(|&rows| rows > 0).collect()
}

/// The codec that writes this compression, at its usual level: a file does not record that.
fn codec_for(compression: Compression) -> Option<Codec> {
    let name = match compression {
        Compression::Lz4Legacy | Compression::Lz4Raw => "lz4".to_owned(),
        other => other.to_string(),
    };
    Codec::named(&name, None)
        .ok()
        .filter(|codec| codec.check().is_ok())
}

/// A path to each leaf that is the same however a writer spells its lists and maps.
pub(super) fn leaf_paths(schema: &Schema) -> Vec<String> {
    fn add(field: &Field, above: &str, paths: &mut Vec<String>) {
        let path = format!("{above}\"{}\"", field.name.replace('"', "\"\""));
        match field.ty.children() {
            [] => paths.push(path),
            children => children
                .iter()
                .for_each(|child| add(child, &format!("{path}."), paths)),
        }
    }
    let mut paths = Vec::new();
    schema
        .fields()
        .iter()
        .for_each(|field| add(field, "", &mut paths));
    paths
}
