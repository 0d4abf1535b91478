//! The settings that a rewrite takes from its input.

use lath::{Codec, Compression};

use super::*;

/// Two row groups of 3 and 2 rows, each sorted by `id`. Only `name` has a bloom filter.
fn source() -> Result<Reader> {
    let batch = |ids: &[i32]| {
        Batch::new([
            ("id", Column::from(ids.to_vec())),
            ("name", vec!["x"; ids.len()].into()),
        ])
    };
    let settings = builder(&batch(&[])?)
        .codec(Codec::Uncompressed)
        .bloom_filter("name", 0.1)
        .sorted_by(["id"]);
    let mut writer = settings.from_writer(Vec::new())?;
    writer.write(&batch(&[4, 5, 6])?)?;
    writer.end_row_group()?;
    writer.write(&batch(&[1, 2])?)?;
    Reader::from_bytes(writer.finish()?)
}

/// The rows of each row group, and how many keys it is sorted by.
fn groups(file: &Reader) -> Vec<(u64, usize)> {
    file.metadata()
        .row_groups()
        .iter()
        .map(|group| (group.num_rows, group.sorted_by.len()))
        .collect()
}

#[test]
fn the_codec_row_groups_bloom_filters_and_order_are_those_of_the_input() -> Result<()> {
    let file = source()?;
    let rows = all(&file);
    let copy = written(
        &builder(&rows)
            .settings_of(file.metadata())
            .row_groups_of(file.metadata()),
        &[rows],
    )?;
    assert_eq!(groups(&copy), [(3, 1), (2, 1)]);
    let chunks = [0, 1].map(|leaf| copy.metadata().chunk(1, leaf).unwrap());
    assert_eq!(
        chunks.each_ref().map(|chunk| chunk.compression),
        [Compression::Uncompressed; 2]
    );
    assert_eq!(
        chunks.map(|chunk| chunk.bloom_filter_offset.is_some()),
        [false, true]
    );
    Ok(())
}

#[test]
fn the_order_is_recorded_only_for_row_groups_that_still_have_it() -> Result<()> {
    let file = source()?;
    let rows = all(&file);
    let settings = builder(&rows)
        .settings_of(file.metadata())
        .row_group_rows(2);
    assert_eq!(
        groups(&written(&settings, &[rows])?),
        [(2, 1), (2, 0), (1, 1)]
    );
    let names = file.scan().select(["name"]).read()?.to_batch()?;
    assert_eq!(
        groups(&written(
            &builder(&names).settings_of(file.metadata()),
            &[names]
        )?),
        [(5, 0)]
    );
    Ok(())
}
