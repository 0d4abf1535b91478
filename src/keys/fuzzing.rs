//! The way in for the fuzz target of the footer's keys.

use super::base64::{self, Decoded};
use super::{Description, StoredKeys, arrow, dialect, set};
use crate::metadata::Metadata;
use crate::schema::{KeyValue, Meaning, Schema};

fn key_of(choice: u8) -> &'static str {
    let dialect = dialect::ALL.get(usize::from(choice) % 5);
    dialect.map_or(arrow::KEY, |dialect| dialect.key())
}

/// Inputs for [`keys`] that stand for the file's own keys.
pub fn key_seeds(file: &Metadata) -> Vec<Vec<u8>> {
    let seed = |choice: u8| {
        let mut value = KeyValue::find(file.key_values(), key_of(choice))?.to_vec();
        if key_of(choice) == arrow::KEY {
            let text = std::mem::take(&mut value);
            let bytes = Decoded::new(&text);
            bytes.read(0, bytes.len(), &mut value)?;
        }
        Some([&[choice], &value[..]].concat())
    };
    (0..5).filter_map(seed).collect()
}

/// Gives one key of `file` another value, and asks all that a reader or writer would. The first byte
/// picks the key.
pub fn keys(file: &Metadata, input: &[u8]) {
    let Some((&choice, value)) = input.split_first() else {
        return;
    };
    let (key, mut stored) = (key_of(choice), file.keys.clone());
    let value = if key == arrow::KEY {
        base64::encode(value)
    } else {
        value.to_vec()
    };
    set(&mut stored.entries, key, Some(&value));
    drop(stored.faults());
    let schema = stored.schema();
    assert_eq!(schema.without_meaning(), stored.schema);

    let (own, changed) = (
        file.description(),
        Description::new(&schema, &stored.entries),
    );
    let first = &schema.fields()[0];
    let selected = changed.follow(&Schema::new(schema.fields()[1..].to_vec()));
    let cast = changed.follow(&Schema::new([first.with_type(crate::Type::Binary)]));
    let renamed = changed
        .rename(&first.name, "renamed")
        .expect("the name is free");
    for other in [
        &own,
        &selected,
        &cast,
        &renamed,
        &changed.forget(&first.name),
    ] {
        drop(Description::join(
            &[(&changed, "one"), (other, "another")],
            &schema,
        ));
        drop((
            changed.append(other, ["one", "another"]),
            other.labels(),
            other.range_index(),
        ));
    }
    for (ours, theirs) in schema.fields().iter().zip(own.schema().fields()) {
        drop(Meaning::join(
            &[(ours, "one"), (theirs, "another")],
            &ours.ty,
        ));
    }
    drop(
        changed
            .clone()
            .continue_index(2, &own, true)
            .and_then(|all| all.settle_index(4, true)),
    );

    // What is written reads back as it was.
    let entries = changed.to_footer(changed.schema(), &[]);
    let written = StoredKeys {
        schema: stored.schema.clone(),
        entries,
        ..StoredKeys::default()
    };
    assert_eq!(written.schema(), *changed.schema());
}

#[test]
fn keys_with_any_one_byte_changed_or_cut_off_cause_no_panic() {
    for name in ["frame.pandas", "kinds.pyarrow", "kinds.polars"] {
        let file = crate::Reader::open(format!("testdata/meaning/{name}.parquet")).unwrap();
        for seed in key_seeds(file.metadata()) {
            for (at, noise) in (1..seed.len().min(900))
                .step_by(3)
                .zip(crate::fuzzing::noise())
            {
                let mut changed = seed.clone();
                changed[at] ^= 1 << (noise % 8);
                keys(file.metadata(), &changed);
                keys(file.metadata(), &seed[..at]);
            }
        }
    }
}
