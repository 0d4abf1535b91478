//! Dictionary columns: scanned, worked on and written without being expanded.

use lath::{Data, Encoding, col};

use super::support::Random;
use super::*;

/// Whether every leaf that could be a dictionary is one.
fn is_coded(column: &Column) -> bool {
    match column.ty().children() {
        [] => column.dictionary().is_some() || !column.ty().can_be_dictionary(),
        _ => match column.data() {
            Data::List { items, .. } => is_coded(items),
            Data::Struct(fields) => fields.iter().all(is_coded),
            _ => false,
        },
    }
}

#[test]
fn every_column_of_every_sample_can_be_read_and_written_as_a_dictionary() -> Result<()> {
    for entry in std::fs::read_dir("testdata")? {
        let path = entry?.path();
        if path.extension().is_none_or(|suffix| suffix != "parquet") {
            continue;
        }
        let file = Reader::open(&path)?;
        // A codec may be missing from this build.
        let Ok(plain) = file.scan().read().and_then(|table| table.to_batch()) else {
            continue;
        };
        let names = file
            .schema()
            .fields()
            .iter()
            .map(|field| format!("{:?}", field.name));
        let table = file.scan().dictionary(names).batch_rows(37).read()?;
        assert!(
            table
                .batches()
                .iter()
                .flat_map(Batch::columns)
                .all(is_coded),
            "{path:?}"
        );
        assert_eq!(
            table.to_batch()?.convert(plain.schema())?,
            plain,
            "{path:?}"
        );
        let settings = Writer::builder(table.schema().clone())
            .page_rows(50)
            .row_group_rows(120);
        let bytes = to_bytes(&settings, table.batches())?;
        assert_eq!(
            all(&Reader::from_bytes(bytes.clone())?).convert(plain.schema())?,
            plain,
            "{path:?}"
        );
        // This compares the statistics with the values.
        let report = lath::Validator::new().deep(true).from_bytes(bytes)?;
        assert!(report.findings().is_empty(), "{path:?}: {report:?}");
    }
    Ok(())
}

#[test]
fn a_list_that_runs_from_a_page_of_indices_into_one_of_values_keeps_its_items() -> Result<()> {
    use support::Page;
    let pages = [
        Page::dictionary(&[7, 8]),
        Page::indices(1, &[1, 0])
            .repetitions(&[0, 0, 1])
            .definitions(&[2, 2, 1]),
        Page::plain(&[9, 7])
            .repetitions(&[1, 0])
            .definitions(&[2, 2]),
    ];
    let schema = "required group a (LIST) { repeated group list { optional int32 element } }";
    let file = Reader::from_bytes(support::File::column(schema, pages).bytes())?;
    let batch = file.scan().dictionary(["a"]).read()?.to_batch()?;
    assert!(is_coded(batch.get("a")?));
    assert_eq!(
        batch.get("a")?.to_vec::<Vec<Option<i32>>>()?,
        [vec![Some(8)], vec![Some(7), None, Some(9)], vec![Some(7)]]
    );
    Ok(())
}

#[test]
fn whatever_is_done_to_a_dictionary_column_gives_what_its_values_give() -> Result<()> {
    for seed in 0..200 {
        let mut random = Random(seed);
        let (rows, distinct) = (1 + random.below(150), 1 + random.below(9));
        let words: Vec<Option<String>> = (0..distinct)
            .map(|_| {
                (random.below(8) > 0).then(|| format!("{:01$}", random.below(6), random.below(20)))
            })
            .collect();
        let codes: Vec<Option<u32>> = (0..rows)
            .map(|_| (random.below(5) > 0).then(|| random.below(distinct) as u32))
            .collect();
        let plain = Column::from(
            codes
                .iter()
                .map(|code| words[(*code)? as usize].clone())
                .collect::<Vec<_>>(),
        );
        let coded = Column::from_dictionary(&codes.into(), &words.into())?;

        let mask: lath::Bitmap = (0..rows).map(|_| random.below(2) == 0).collect();
        let picks = Column::from(
            (0..20)
                .map(|at| (at % 7 > 0).then(|| random.below(rows) as u32))
                .collect::<Vec<_>>(),
        );
        let (start, other) = (random.below(rows), super::coded(&[1], &["0", "new"]));
        let results = |column: &Column| -> Result<_> {
            Ok([
                column.slice(start..rows),
                column.filter(&mask),
                column.take(&picks)?,
                column.cast(&Type::Int16)?,
                Column::concat(&Type::String, [column, &other, column])?,
            ])
        };
        assert_eq!(
            coded.byte_size(start..rows),
            plain.byte_size(start..rows),
            "seed {seed}"
        );
        assert!(results(&coded)?.iter().all(is_coded), "seed {seed}");
        assert_eq!(results(&coded)?, results(&plain)?, "seed {seed}");
        let passing = |column: Column| {
            col("a")
                .gt("03")
                .or(col("a").is_null())
                .evaluate(&Batch::new([("a", column)])?)
        };
        assert_eq!(passing(coded)?, passing(plain)?, "seed {seed}");
    }
    Ok(())
}

#[test]
fn a_code_past_the_dictionary_is_refused() {
    assert_refused(
        Column::from_dictionary(&vec![0u32, 2].into(), &vec!["a", "b"].into()),
        &["code 2", "2 entries"],
    );
}

#[test]
fn an_entry_that_no_row_uses_does_not_fail_a_cast() -> Result<()> {
    assert_eq!(
        coded(&[1, 1], &["x", "7"])
            .cast(&Type::Int8)?
            .to_vec::<i8>()?,
        [7, 7]
    );
    assert_refused(coded(&[1, 0], &["x", "7"]).cast(&Type::Int8), &["row 1"]);
    Ok(())
}

#[test]
fn the_dictionary_page_holds_the_entries_in_their_order_whatever_is_used() -> Result<()> {
    let batch = Batch::new([("a", coded(&[2, 0, 2], &["m", "unused", "b"]))])?;
    // A setting for all columns leaves a dictionary alone.
    let settings = builder(&batch)
        .codec(lath::Codec::Uncompressed)
        .encoding(Encoding::Plain);
    let bytes = to_bytes(&settings, &[batch])?;
    let page = b"\x01\0\0\0m\x06\0\0\0unused\x01\0\0\0b";
    assert!(bytes.windows(page.len()).any(|window| window == page));
    let statistics = Reader::from_bytes(bytes)?.metadata().statistics(0, 0)?;
    let bounds = [&statistics.min, &statistics.max]
        .map(|bound| bound.as_ref().unwrap().value().unwrap().to_string());
    assert_eq!(bounds, ["b", "m"]);
    Ok(())
}

#[test]
fn a_filter_keeps_the_categories_even_of_the_column_that_it_tests() -> Result<()> {
    let batch = open("frame.pandas")
        .scan()
        .filter(col("level").eq("mid"))
        .read()?
        .to_batch()?;
    assert_eq!(batch.get("level")?.codes(), Some(&[1][..]));
    assert_eq!(entries(batch.get("level")?), ["lo", "mid", "hi", "unused"]);
    Ok(())
}

#[test]
fn structs_are_read_from_a_dictionary() -> Result<()> {
    #[derive(serde::Deserialize)]
    struct Row {
        level: Option<String>,
    }
    let batch = all(&open("frame.pandas"));
    let levels = batch
        .deserialize::<Row>()
        .map(|row| Ok(row?.level))
        .collect::<Result<Vec<_>>>()?;
    assert_eq!(
        levels,
        [Some("hi"), Some("lo"), Some("mid"), None].map(|level| level.map(String::from))
    );
    Ok(())
}
