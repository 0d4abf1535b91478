//! What pandas meant by a file comes through a survey in another process, a join and a folder.

use lath::{DurationUnit, Reader, Type};
use lath_dataset::{Survey, WriteOptions};

use super::*;

const FRAME: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../testdata/meaning/frame.pandas.parquet"
);

fn two_frames() -> Tree {
    let tree = Tree::new();
    tree.put("a.parquet", fs::read(FRAME).unwrap());
    tree.put("b.parquet", fs::read(FRAME).unwrap());
    tree
}

#[test]
fn a_printed_survey_keeps_categories_and_keys() -> Result<()> {
    let survey: Survey = all().survey(&two_frames().dataset())?.to_string().parse()?;
    let description = all().description_of(&survey)?;
    let level = description.schema().field("level")?.meaning.dictionary();
    let categories = level.and_then(|kind| kind.categories.as_ref()).unwrap();
    assert_eq!(categories.to_vec::<String>()?[..3], ["lo", "mid", "hi"]);
    assert!(
        description
            .entries()
            .iter()
            .any(|entry| entry.key == "pandas")
    );
    Ok(())
}

#[test]
fn a_filter_counts_a_duration_in_the_unit_of_the_join() -> Result<()> {
    let tree = two_frames();
    let finer =
        lath::Meaning::new().with_arrow_type(Some(lath::ArrowType::Duration(DurationUnit::Nanos)));
    let schema = Schema::new([lath::Field::optional("wait", Type::Int64).with_meaning(finer)]);
    tree.row_groups(
        "c.parquet",
        &Batch::from_columns(schema, 1, vec![vec![4_000_000i64].into()])?,
        1,
    );
    let rows = tree.read(all().select(["wait"]).filter("wait = 4000000".parse()?))?;
    assert_eq!(rows, [r#"{"wait":4000000}"#]);
    let rows = tree.read(all().select(["wait"]).filter("wait > 3000000000".parse()?))?;
    assert_eq!(rows, [r#"{"wait":4000000000}"#; 2]);
    Ok(())
}

#[test]
fn parts_inherit_the_keys_of_a_selection() -> Result<()> {
    let (input, output) = (two_frames().0, Tree::new());
    let (dataset, read) = (
        Dataset::open([input.path()])?,
        all().select(["count", "at"]),
    );
    let description = read
        .description_of(&read.survey(&dataset)?)?
        .with_range_index(None);
    let job = WriteOptions::new()
        .begin(output.path(""), &[])?
        .inherit(&description);
    let mut writer = job.writer(0, description.schema())?;
    read.read(&dataset)?
        .batches()
        .iter()
        .try_for_each(|batch| writer.write(batch))?;
    let part = Reader::open(output.path(&job.commit([writer.finish()?])?[0].name))?;
    assert_eq!(
        part.schema().field("at")?.meaning.zone(),
        Some("Asia/Tokyo")
    );
    let entries = part.metadata().key_values();
    let pandas = entries.iter().find(|entry| entry.key == "pandas").unwrap();
    let pandas = String::from_utf8_lossy(pandas.value.as_deref().unwrap());
    assert!(
        pandas.contains("\"Int64\"") && !pandas.contains("level"),
        "{pandas}"
    );
    Ok(())
}
