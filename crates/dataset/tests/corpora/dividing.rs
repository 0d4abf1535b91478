//! Size strings, and partitions.

use lath::{Batch, ErrorKind};
use lath_dataset::{Division, Location, Partition, Span, Survey, parse_size};

use crate::{Tree, all, assert_mentions, fields};

#[test]
fn sizes_are_exact_in_decimal_and_binary_units() {
    for (texts, bytes) in [
        (&["128mb", "128M", "128 MB", " 128MB "][..], 128_000_000),
        (&["128Mi", "128MiB"], 134_217_728),
        (&["1.5 GB"], 1_500_000_000),
        (&["1.1GiB"], 1_181_116_006),
        (&["5.4 kB"], 5400),
        (&["100", "100B"], 100),
        (&["1e6", "1e3kB", "1e-3GB"], 1_000_000),
        (&["1_000"], 1000),
        (&["8.2MB"], 8_200_000),
        (&["2.01kB"], 2010),
        (&["1PiB"], 1 << 50),
    ] {
        texts
            .iter()
            .for_each(|text| assert_eq!(parse_size(text).unwrap(), bytes, "{text}"));
    }
}

#[test]
fn other_text_is_not_a_size() {
    let texts = [
        "1,000", "5 foos", "1EB", "MB", "", "-1MB", "1 2 MB", "0", "0.5B", "20000PB", "1e999",
        "nan", "1é",
    ];
    texts.into_iter().for_each(|text| {
        assert_eq!(
            parse_size(text).unwrap_err().kind(),
            ErrorKind::Usage,
            "{text}"
        )
    });
}

/// Six files, whose names say that they cannot be cut.
fn six() -> Tree {
    let tree = Tree::new();
    for (name, size) in [
        ("a", 60),
        ("b", 10),
        ("c", 50),
        ("d", 40),
        ("e", 150),
        ("f", 30),
    ] {
        tree.put(&format!("Wiki/{name}.jsonl.gz"), " ".repeat(size));
    }
    tree
}

fn groups(tree: &Tree, division: Division) -> String {
    let letters = |partition: &Partition| -> String {
        partition
            .pieces()
            .iter()
            .map(|piece| tree.relative(piece.file.path())[5..6].to_owned())
            .collect()
    };
    tree.dataset()
        .partitions(division)
        .unwrap()
        .iter()
        .map(letters)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn files_are_packed_in_path_order() {
    let tree = six();
    assert_eq!(groups(&tree, Division::Files(1)), "a b c d e f");
    assert_eq!(groups(&tree, Division::Files(4)), "abcd ef");
    assert_eq!(groups(&tree, Division::Blocksize(100)), "ab cd e f");
    assert_eq!(groups(&tree, Division::Blocksize(90)), "ab cd e f");
    assert_eq!(groups(&tree, Division::Blocksize(89)), "ab c d e f");
}

#[test]
fn a_partition_knows_its_place_and_the_total_before_any_limit() {
    let mut partitions = six()
        .dataset()
        .partitions(Division::Blocksize(100))
        .unwrap();
    partitions.truncate(2);
    let last = &partitions[1];
    assert_eq!(
        (last.index(), last.total(), last.name(), last.size()),
        (1, 4, "wiki".to_owned(), 90)
    );
}

#[test]
fn a_count_or_size_of_zero_is_refused() {
    for division in [
        Division::Files(0),
        Division::Blocksize(0),
        Division::WholeFiles(0),
    ] {
        assert_eq!(
            six().dataset().partitions(division).unwrap_err().kind(),
            ErrorKind::Usage
        );
    }
}

fn large_files() -> Tree {
    let tree = Tree::new();
    tree.put(
        "a.jsonl",
        (0..500)
            .map(|id| format!("{{\"id\":{id}}}\r\n\n"))
            .collect::<String>(),
    );
    tree.row_groups(
        "b.parquet",
        &Batch::new([("id", (500..1000).collect::<Vec<i32>>())]).unwrap(),
        50,
    );
    tree
}

#[test]
fn large_files_are_cut_and_each_row_is_in_one_partition() {
    let tree = large_files();
    for size in [7, 100, 999] {
        let (mut ids, mut rows) = (Vec::new(), Vec::new());
        for partition in tree
            .dataset()
            .partitions(Division::Blocksize(size))
            .unwrap()
        {
            assert_ne!(partition.pieces()[0].span, Span::Whole);
            assert!(partition.size() <= size || size < 999);
            let alone: Partition = partition.to_string().parse().unwrap();
            let table = all()
                .select(["id"])
                .override_type("id", lath::Type::Int64)
                .row_column("row")
                .read(&alone)
                .unwrap();
            ids.extend(table.column::<i64>("id").unwrap());
            rows.extend(table.column::<i64>("row").unwrap());
        }
        assert_eq!(ids, (0..1000).collect::<Vec<_>>());
        assert_eq!(rows, (0..500).chain(0..500).collect::<Vec<_>>());
    }
    assert_eq!(
        tree.dataset()
            .partitions(Division::WholeFiles(7))
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn surveys_travel_and_merge_in_any_order_to_one_schema() {
    let tree = large_files();
    tree.put("c=1/c.jsonl", "{\"tags\":[],\"id\":0.5}");
    tree.parquet_of("d.parquet", "{\"tags\":[{\"a b\":1}]}");
    let partitions = tree.dataset().partitions(Division::Blocksize(999)).unwrap();
    let mut merged = Survey::default();
    for partition in partitions.iter().rev() {
        merged
            .merge(
                all()
                    .survey(partition)
                    .unwrap()
                    .to_string()
                    .parse()
                    .unwrap(),
            )
            .unwrap();
    }
    let schema = all().schema_of(&merged).unwrap();
    assert_eq!(
        fields(&schema),
        "id: float64, tags: list<struct<\"a b\": int64>>, c: string"
    );
    assert_eq!(&schema, all().scan(&tree.dataset()).unwrap().schema());
    let origin = |survey: &Survey| {
        all()
            .batches(&partitions[1], survey)
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .origins
            .remove(0)
    };
    let (placed, alone) = (
        origin(&merged),
        origin(&all().survey(&partitions[1]).unwrap()),
    );
    assert!(
        placed.first_byte == 0
            && placed.rows.start > 0
            && alone.first_byte > 0
            && alone.rows.start == 0
    );
}

#[test]
fn the_survey_of_other_files_drops_no_column_silently() {
    let tree = Tree::of(&[("c.jsonl", "{\"c\":1}")]);
    tree.parquet_of("a.parquet", "{\"a\":1}");
    tree.parquet_of("b.parquet", "{\"b\":1}");
    let partitions = tree.dataset().partitions(Division::Files(1)).unwrap();
    let survey = all().survey(&partitions[0]).unwrap();
    for (partition, name) in partitions[1..].iter().zip(["\"b\"", "\"c\""]) {
        assert_mentions(
            &tree.error(all().batches(partition, &survey).unwrap().next().unwrap()),
            &[name],
        );
    }
}

#[test]
fn a_partition_holds_no_secret_and_takes_back_only_its_own_locations() {
    let tree = six();
    let inputs = [Location::new(tree.path("")).option("key", "secret")];
    let text = lath_dataset::Dataset::open(&inputs)
        .unwrap()
        .partitions(Division::Files(9))
        .unwrap()[0]
        .to_string();
    assert!(!text.contains("secret"));
    let parsed = || text.parse::<Partition>().unwrap();
    assert_eq!(parsed().with_locations(&inputs).unwrap().to_string(), text);
    assert!(
        parsed().with_locations(&[]).is_err()
            && parsed().with_locations(&["s3://other".into()]).is_err()
    );
}

#[test]
fn the_first_layout_of_a_partition_parses_and_damaged_or_newer_ones_do_not() {
    let text = r#"{"version":1,"index":0,"total":1,"pieces":[{"file":{"path":"/é/a.jsonl","size":9,"version":"7"},"shown":0,"format":"json_lines","input":0,"rank":0,"span":{"bytes":{"start":0,"end":5}},"size":5}]}"#;
    assert_eq!(
        text.parse::<Partition>().unwrap().pieces()[0].span,
        Span::Bytes(0..5)
    );
    for (old, new, kind) in [
        ("\"version\":1", "\"version\":2", ErrorKind::Unsupported),
        ("\"shown\":0", "\"shown\":2", ErrorKind::Corrupt),
        ("json_lines", "parquet", ErrorKind::Corrupt),
        ("]}", "", ErrorKind::Corrupt),
    ] {
        assert_eq!(
            text.replace(old, new)
                .parse::<Partition>()
                .unwrap_err()
                .kind(),
            kind
        );
    }
}

#[test]
fn a_file_that_has_changed_is_an_error() {
    let tree = Tree::of(&[("a.jsonl", "{\"a\":1}\n")]);
    let dataset = tree.dataset();
    tree.put("a.jsonl", "{\"a\":12}\n");
    assert_eq!(
        tree.error(all().read(&dataset)),
        "a.jsonl: the file has changed since the dataset was opened"
    );
}
