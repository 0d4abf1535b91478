//! The target for the footer's keys that describe the data.

use std::sync::LazyLock;

use lath::Reader;

static FILES: LazyLock<[Reader; 3]> = LazyLock::new(|| {
    let home = env!("CARGO_MANIFEST_DIR");
    ["frame.pandas", "kinds.pyarrow", "kinds.polars"]
        .map(|name| Reader::open(format!("{home}/../testdata/meaning/{name}.parquet")).unwrap())
});

/// Keys of Spark, Hugging Face and GeoParquet for the columns of the second file.
const OTHERS: [&str; 3] = [
    r#"{"type":"struct","fields":[{"name":"seconds","type":"interval day","metadata":{"a":1}},
        {"name":"pair","type":{"type":"array","elementType":"integer"}},
        {"name":"sorted","type":{"type":"map","keyType":"string","valueType":{"type":"udt","class":"V"}}}]}"#,
    r#"{"info":{"features":{"seconds":{"names":["a"],"_type":"ClassLabel"},"large":[{"_type":"Value"}],
        "pair":{"feature":{"_type":"Image"},"_type":"List"}}}}"#,
    r#"{"version":"1.1.0","primary_column":"view","columns":{"view":{"encoding":"WKB","bbox":[0,1,2,3],
        "crs":{"id":{"authority":"EPSG","code":1}},"geometry_types":["Point"],"edges":"spherical","epoch":1,
        "covering":{"bbox":{"xmin":["seconds"]}}}}}"#,
];

/// The first byte picks the file.
pub fn keys(input: &[u8]) {
    if let Some((&file, input)) = input.split_first() {
        lath::fuzzing::keys(FILES[usize::from(file) % 3].metadata(), input);
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds: Vec<Vec<u8>> = OTHERS
        .iter()
        .zip(1..)
        .map(|(json, key)| [&[1, key], json.as_bytes()].concat())
        .collect();
    for (file, number) in FILES.iter().zip(0..) {
        let own = lath::fuzzing::key_seeds(file.metadata());
        seeds.extend(own.iter().map(|seed| [&[number], &seed[..]].concat()));
    }
    seeds
}
