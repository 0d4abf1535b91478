//! Sends the sample files through the C structs and back. The C library's and the Python module's tests check each
//! direction against other implementations.

use lath::{Batch, Column, ErrorKind, Reader, Result, Table, Type};
use lath_interchange::{Exporter, Importer, Options, Strings};

fn crossed(table: &Table, options: &Options) -> Result<Batch> {
    let exporter = Exporter::new(table.schema(), options)?;
    let arrays = exporter.arrays(
        table.clone().into_batches().into_iter().map(Ok),
        lath::Crew::new(2),
    );
    let (importer, batches) = Importer::from_stream(exporter.stream(arrays))?;
    Batch::concat(importer.schema(), &batches.collect::<Result<Vec<_>>>()?)
}

#[test]
fn types_and_values_come_back_in_every_layout() -> Result<()> {
    for name in [
        "types.pyarrow",
        "nested.pyarrow-v2",
        "special.duckdb",
        "empty.polars",
        "meaning/kinds.pyarrow",
        "meaning/kinds.polars",
        "meaning/frame.pandas",
    ] {
        let table = Reader::open(format!("../../testdata/{name}.parquet"))?
            .scan()
            .batch_rows(13)
            .read()?;
        let (back, mut expected) = (crossed(&table, &Options::default())?, table.to_batch()?);
        assert_eq!(
            back.schema().to_string(),
            expected.schema().to_string(),
            "{name}"
        );
        // The entries of their dictionaries come back with 32-bit offsets, as pyarrow reads them.
        if ["meaning/kinds.polars", "meaning/frame.pandas"].contains(&name) {
            expected = expected.convert(back.schema())?;
        }
        assert_eq!(back, expected, "{name}");
        // These come back with a note of their layout.
        for strings in [Strings::Offsets, Strings::Large, Strings::Views] {
            let back = crossed(
                &table,
                &Options {
                    strings,
                    ..Options::default()
                },
            )?;
            assert_eq!(
                back.schema().without_meaning(),
                table.schema().without_meaning(),
                "{name}"
            );
            assert_eq!(back.convert(table.schema())?, table.to_batch()?, "{name}");
        }
    }
    Ok(())
}

#[test]
fn a_decimal_too_wide_for_arrow_becomes_its_text() -> Result<()> {
    let digits = format!("-{}.5", "9".repeat(80));
    let wide = Column::from(vec![&digits[..]]).cast(&Type::Decimal {
        precision: 90,
        scale: 1,
    })?;
    let back = crossed(&Batch::new([("x", wide)])?.into(), &Options::default())?;
    assert_eq!(back.column::<&str>("x")?.get(0), Some(&digits[..]));
    Ok(())
}

#[test]
fn what_arrow_cannot_hold_is_an_error_that_says_where() -> Result<()> {
    let mut long = lath::ColumnBuilder::new(&Type::Interval);
    long.push_bytes(&[0; 12])?;
    long.push_bytes(&[0xff; 12])?;
    let error = crossed(
        &Batch::new([("span", long.finish())])?.into(),
        &Options::default(),
    )
    .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("column \"span\", row 1: the interval is too long"),
        "{error}"
    );

    let error = crossed(
        &Batch::new([("a\0b", vec![1i32])])?.into(),
        &Options::default(),
    )
    .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    Ok(())
}

#[test]
fn a_panic_behind_a_stream_becomes_its_error() -> Result<()> {
    let exporter = Exporter::new(
        Batch::new([("x", vec![1i32])])?.schema(),
        &Options::default(),
    )?;
    let (_, mut batches) =
        Importer::from_stream(exporter.stream(std::iter::from_fn(|| panic!("on purpose"))))?;
    assert!(
        batches
            .next()
            .unwrap()
            .unwrap_err()
            .message()
            .contains("on purpose")
    );
    assert!(batches.next().is_none());
    Ok(())
}
