//! What holds for any schema, values and settings.

use lath::{Batch, Column, Field, Schema, Type};

use crate::support::Random;
use crate::{generate, read_back, to_bytes, uncompressed};

fn check(random: &mut Random, batch: &Batch, case: &str) {
    let settings = generate::settings(random, batch.schema());
    let bytes = to_bytes(&settings.clone().threads(1), std::slice::from_ref(batch));
    assert!(
        read_back(&bytes) == *batch,
        "{case}: the values changed, with {settings:?}"
    );
    let in_pieces = to_bytes(
        &settings.clone().threads(3),
        &generate::split(random, batch),
    );
    assert!(
        in_pieces == bytes,
        "{case}: the bytes depend on batches or threads, with {settings:?}"
    );
}

#[test]
fn nested_tables_read_back_equal_and_their_bytes_do_not_depend_on_batches() {
    for seed in 0..200 {
        let random = &mut Random(seed);
        let (schema, rows) = (
            generate::schema(random, 4),
            random.pick(&[0, 1, 9, 130, 700]),
        );
        let batch = generate::batch(random, &schema, rows);
        check(random, &batch, &format!("seed {seed}"));
    }
}

#[test]
fn every_type_reads_back_equal_as_required_optional_and_in_a_list() {
    for (seed, ty) in (0..).zip(generate::primitive_types()) {
        let required = Field::new("required", ty.clone(), ty == Type::Null);
        let list = Field::optional("list", Type::list(ty.clone(), true));
        let (schema, random) = (
            Schema::new([required, Field::optional("optional", ty.clone()), list]),
            &mut Random(seed),
        );
        for _ in 0..4 {
            let batch = generate::batch(random, &schema, 650);
            check(random, &batch, &ty.to_string());
        }
    }
}

#[test]
fn a_large_table_has_the_same_bytes_on_any_number_of_threads() {
    let random = &mut Random(1);
    let types = [
        Type::Int64,
        Type::String,
        Type::list(Type::Float32, true),
        Type::Int32,
        Type::Binary,
    ];
    let fields = types
        .into_iter()
        .enumerate()
        .map(|(index, ty)| Field::optional(format!("c{index}"), ty));
    let batch = generate::batch(random, &Schema::new(fields), 40_000);
    for batch in [crate::single(batch.columns()[1].clone()), batch] {
        let settings = uncompressed(&batch)
            .page_rows(1000)
            .row_group_rows(25_000)
            .bloom_filter(&batch.schema().fields()[0].name, 0.01);
        let bytes = to_bytes(&settings.clone().threads(1), std::slice::from_ref(&batch));
        assert!(read_back(&bytes) == batch);
        for threads in [0, 2, 4] {
            assert!(
                to_bytes(
                    &settings.clone().threads(threads),
                    &generate::split(random, &batch)
                ) == bytes
            );
        }
    }
}

#[test]
fn a_dictionary_keeps_its_numbers_when_values_drift_and_then_scatter() {
    let drifting = (0..6000i64).map(|row| (row / 3 - 500) * if row % 2 == 0 { 1 } else { -1 });
    let scattered =
        (0..6000).map(|row| [i64::MIN, i64::MAX, row % 50, (row % 700) << 40][row as usize % 4]);
    let at_the_edges = [i64::MAX - 1, i64::MAX, i64::MAX - 9, i64::MIN, i64::MIN + 1];
    for column in [
        drifting.chain(scattered).collect(),
        Column::from(at_the_edges.repeat(5)),
    ] {
        crate::written(&crate::single(column), |settings| {
            settings.dictionary(true).page_rows(500)
        });
    }
}

#[test]
fn pages_that_are_mostly_levels_read_back_equal_in_every_codec() {
    let random = &mut Random(1);
    for share_present in [0, 5] {
        let item = |random: &mut Random| {
            (random.below(10) < share_present).then(|| random.below(9) as i32)
        };
        let rows = (0..16_000).map(|_| {
            (0..random.below(7))
                .map(|_| item(random))
                .collect::<Vec<_>>()
        });
        let batch = crate::single(rows.collect::<Column>());
        for codec in crate::codecs() {
            let bytes = to_bytes(
                &uncompressed(&batch).codec(codec),
                std::slice::from_ref(&batch),
            );
            assert!(read_back(&bytes) == batch, "{codec:?}");
        }
    }
}

#[test]
fn row_groups_of_many_megabytes_are_the_same_whether_their_pages_are_held_or_not() {
    let column = |seed: u64| {
        (0..1_000_000)
            .map(|row| (row ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15))
            .collect::<Column>()
    };
    let batch = Batch::new([("a", column(1)), ("b", column(2))]).unwrap();
    let parts: Vec<_> = (0..1_000_000)
        .step_by(50_000)
        .map(|row| batch.slice(row..row + 50_000))
        .collect();
    let settings = uncompressed(&batch)
        .page_rows(40_000)
        .row_group_rows(800_000);
    let bytes = to_bytes(&settings.clone().threads(1), std::slice::from_ref(&batch));
    assert!(read_back(&bytes) == batch);
    assert!(
        [1, 3]
            .iter()
            .all(|&threads| to_bytes(&settings.clone().threads(threads), &parts) == bytes)
    );
}
