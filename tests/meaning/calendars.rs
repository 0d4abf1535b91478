//! Spark's two calendars.

use lath::{Calendar, Description, KeyValue};

use super::*;

const LEGACY: &str = "org.apache.spark.legacyDateTime";

fn spark(version: &str, is_legacy: bool) -> Vec<KeyValue> {
    let version = KeyValue::new("org.apache.spark.version", version);
    [version]
        .into_iter()
        .chain(is_legacy.then(|| KeyValue::new(LEGACY, "")))
        .collect()
}

fn file(day: &str, keys: Vec<KeyValue>) -> Vec<u8> {
    let batch = single(
        Meaning::new(),
        Column::from(vec![day]).cast(&Type::Date).unwrap(),
    );
    to_bytes(&builder(&batch).metadata(keys), &[batch]).unwrap()
}

fn is_hybrid(file: &Reader) -> bool {
    *file.schema().fields()[0].meaning.calendar() != Calendar::Gregorian
}

#[test]
fn the_version_and_the_key_say_which_calendar_a_file_has() -> Result<()> {
    for (keys, expected) in [
        (vec![], false),
        (spark("3.5.1", false), false),
        (spark("3.5.1", true), true),
        (spark("2.4.8", false), true),
    ] {
        assert_eq!(
            is_hybrid(&Reader::from_bytes(file("1000-01-06", keys))?),
            expected
        );
    }
    Ok(())
}

#[test]
fn the_calendar_stays_with_the_dates_even_if_no_key_is_inherited() -> Result<()> {
    let batch = all(&Reader::from_bytes(file(
        "1000-01-06",
        spark("2.4.8", false),
    ))?);
    let copy = written(&builder(&batch), std::slice::from_ref(&batch))?;
    assert!(key(copy.metadata().key_values(), LEGACY).is_some());
    assert_eq!(all(&copy), batch);
    assert_refused(
        written(&Writer::builder(batch.schema().without_meaning()), &[batch]),
        &["\"a\"", "legacy", "Gregorian"],
    );
    Ok(())
}

#[test]
fn an_append_keeps_the_calendar_of_the_file_and_refuses_only_old_dates() -> Result<()> {
    for is_legacy in [false, true] {
        let old = file("1000-01-06", spark("3.5.1", is_legacy));
        let append = |day: &str| {
            let rows = Reader::from_bytes(file(day, spark("3.5.1", !is_legacy)))?;
            appended(
                &old,
                &Writer::builder(rows.schema().clone()).inherit(&rows.description()),
                &all(&rows),
            )
        };
        assert_eq!(is_hybrid(&append("1582-10-15")?), is_legacy);
        assert_refused(
            append("1582-10-14"),
            &["\"a\"", "1582-10-14", "legacy", "Gregorian"],
        );
    }
    Ok(())
}

#[test]
fn an_append_cannot_set_a_key_that_would_move_the_old_dates() -> Result<()> {
    let old = file("1000-01-06", vec![]);
    let batch = all(&Reader::from_bytes(old.clone())?);
    assert_refused(
        appended(
            &old,
            &builder(&batch).metadata(spark("3.5.1", true)),
            &batch,
        ),
        &["\"a\"", "legacy"],
    );
    Ok(())
}

#[test]
fn a_join_of_two_calendars_is_gregorian() -> Result<()> {
    let [old, new] = [spark("2.4.8", false), spark("3.5.1", false)].map(|keys| {
        Reader::from_bytes(file("2000-01-01", keys))
            .unwrap()
            .description()
    });
    assert_eq!(
        Description::join(&[(&old, "old"), (&new, "new")], new.schema())?,
        new
    );
    Ok(())
}
