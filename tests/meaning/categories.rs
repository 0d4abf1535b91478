//! The order of categories, and the width of their codes, over many batches and files.

use super::*;

fn ordered(codes: &[u32], entries: &[&str]) -> Batch {
    single(dictionary(true, Type::Int8), coded(codes, entries))
}

/// An unordered batch that uses `count` categories with this prefix.
fn many(prefix: &str, count: u32) -> Batch {
    let names: Vec<String> = (0..count).map(|at| format!("{prefix}{at}")).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    single(
        dictionary(false, Type::Int8),
        coded(&Vec::from_iter(0..count), &names),
    )
}

fn index_of(file: &Reader) -> Type {
    file.schema().fields()[0]
        .meaning
        .dictionary()
        .unwrap()
        .index
        .clone()
}

#[test]
fn later_batches_may_leave_categories_out_or_add_them_at_the_end() -> Result<()> {
    let batches = [
        ordered(&[1], &["lo", "mid", "hi"]),
        ordered(&[1, 0], &["lo", "hi"]),
        ordered(&[1], &["hi", "top"]),
    ];
    for rows in [1, 100] {
        let back = all(&written(
            &builder(&batches[0]).row_group_rows(rows),
            &batches,
        )?);
        assert_eq!(back.get("a")?.to_vec::<&str>()?, ["mid", "hi", "lo", "top"]);
        assert_eq!(entries(back.get("a")?), ["lo", "mid", "hi", "top"]);
    }
    Ok(())
}

#[test]
fn a_batch_in_another_order_is_left_out_and_leaves_no_category_behind() -> Result<()> {
    let first = ordered(&[0], &["lo", "hi"]);
    let mut writer = builder(&first).from_writer(Vec::new())?;
    writer.write(&first)?;
    let words = ["\"a\"", r#"["lo", "mid", "hi"]"#, r#"["lo", "hi"]"#];
    assert_refused(writer.write(&ordered(&[1], &["lo", "mid", "hi"])), &words);
    assert_refused(
        writer.write(&single(Meaning::new(), vec!["hi", "new"])),
        &["row 2", "\"new\" has no place"],
    );
    writer.write(&single(Meaning::new(), vec!["hi"]))?;
    let back = all(&Reader::from_bytes(writer.finish()?)?);
    assert_eq!(
        (back.get("a")?.codes(), entries(back.get("a")?)),
        (Some(&[0, 1][..]), vec!["lo", "hi"])
    );
    Ok(())
}

#[test]
fn an_order_needs_a_dictionary() {
    let batch = ordered(&[0], &["lo"]);
    assert_refused(
        written(&builder(&batch).column_dictionary("a", false), &[]),
        &["\"a\"", "order"],
    );
}

#[test]
fn an_append_keeps_the_order_of_the_file() -> Result<()> {
    let first = ordered(&[1], &["lo", "hi"]);
    let old = to_bytes(&builder(&first), &[first])?;
    let append = |batch: Batch| appended(&old, &builder(&batch), &batch);
    assert_eq!(
        entries(all(&append(ordered(&[1], &["hi", "top"]))?).get("a")?),
        ["lo", "hi", "top"]
    );
    assert_eq!(
        all(&append(Batch::new([("a", coded(&[1], &["hi", "lo"]))])?)?)
            .get("a")?
            .codes(),
        Some(&[1, 0][..])
    );
    assert_refused(
        append(ordered(&[0], &["hi", "lo"])),
        &[r#"["hi", "lo"]"#, r#"["lo", "hi"]"#],
    );
    assert_refused(
        append(Batch::new([("a", coded(&[0], &["new"]))])?),
        &["\"new\" is not among"],
    );
    Ok(())
}

#[test]
fn a_value_outside_a_polars_enum_is_refused() -> Result<()> {
    let old = std::fs::read("testdata/meaning/kinds.polars.parquet")?;
    let rows = all(&open("kinds.polars"));
    let with = |values: Vec<&str>| {
        let columns = [&[values.into()], &rows.columns()[1..]].concat();
        appended(
            &old,
            &builder(&rows),
            &Batch::from_columns(rows.schema().clone(), 2, columns)?,
        )
    };
    assert_eq!(
        with(vec!["é", "z"])?.read_column::<String>("enum")?,
        ["a;", "z", "é", "z"]
    );
    assert_refused(
        with(vec!["é", "new"]),
        &["\"enum\"", "\"new\" is not among", r#"["z", "é", "a;"]"#],
    );
    Ok(())
}

#[test]
fn codes_are_widened_when_the_categories_outgrow_them() -> Result<()> {
    let settings = builder(&many("a", 1));
    assert_eq!(
        index_of(&written(&settings, &[many("a", 100), many("a", 128)])?),
        Type::Int8
    );
    assert_eq!(
        index_of(&written(&settings, &[many("a", 100), many("b", 100)])?),
        Type::Int16
    );
    assert_eq!(
        index_of(&appended(
            &to_bytes(&settings, &[many("a", 100)])?,
            &settings,
            &many("b", 200)
        )?),
        Type::Int16
    );
    Ok(())
}

#[test]
fn a_part_ends_a_row_group_instead() -> Result<()> {
    let settings = builder(&many("a", 1)).part(true);
    let file = written(&settings, &[many("a", 100), many("b", 100), many("b", 10)])?;
    let rows: Vec<u64> = file
        .metadata()
        .row_groups()
        .iter()
        .map(|group| group.num_rows)
        .collect();
    assert_eq!((index_of(&file), rows), (Type::Int8, vec![100, 110]));
    assert_refused(
        written(&settings, &[many("a", 129)]),
        &["\"a\"", "128 categories", "int8"],
    );
    Ok(())
}

#[test]
fn a_join_unites_categories_in_the_order_of_each_input() -> Result<()> {
    let join = |lists: &[&[&str]]| {
        let field = |list: &&[&str]| {
            let batch = ordered(&[0], list);
            written(&builder(&batch), &[batch])
                .unwrap()
                .schema_with_categories(|_| true)
                .unwrap()
                .fields()[0]
                .clone()
        };
        let fields: Vec<Field> = lists.iter().map(field).collect();
        let named: Vec<_> = fields.iter().zip(["one", "two", "three"]).collect();
        let joined = Meaning::join(&named, &Type::String)?;
        joined
            .dictionary()
            .unwrap()
            .categories
            .as_ref()
            .unwrap()
            .to_vec::<String>()
    };
    assert_eq!(
        join(&[&["lo", "hi"], &["lo", "mid", "hi"]])?,
        ["lo", "mid", "hi"]
    );
    assert_eq!(
        join(&[&["a", "x"], &["a", "y"], &["y", "x"]])?,
        ["a", "y", "x"]
    );
    assert_refused(
        join(&[&["lo", "hi"], &["hi", "lo"]]),
        &[r#"["lo", "hi"] in one"#, r#"["hi", "lo"] in two"#],
    );
    Ok(())
}
