//! `cat`, `convert`, `schema` and `partitions` on many files and on folders.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::run::{Ran, command, each, run, testdata};

/// A folder to run the command in.
struct Scratch(TempDir);

impl Scratch {
    fn with(files: &[(&str, &str)]) -> Scratch {
        let scratch = Scratch(tempfile::tempdir().unwrap());
        files
            .iter()
            .for_each(|(name, text)| scratch.put(name, text));
        scratch
    }

    /// Ids 1 to 4, in files of both formats and two hive folders.
    fn corpus() -> Scratch {
        let scratch = Scratch::with(&[
            ("in/lang=en/a.jsonl", "{\"id\":1}\n{\"id\":2}\n"),
            ("in/lang=fr/b.jsonl", "{\"id\":3,\"x\":0.5}\n"),
            ("in/_SUCCESS", ""),
        ]);
        scratch
            .piped("convert - in/lang=fr/c.parquet", b"{\"id\":4}")
            .text();
        scratch
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn lath(&self, line: &str) -> Ran {
        self.piped(line, &[])
    }

    fn piped(&self, line: &str, input: &[u8]) -> Ran {
        run(
            command(&line.split(' ').collect::<Vec<_>>()).current_dir(self.0.path()),
            input,
        )
    }

    #[track_caller]
    fn column(&self, inputs: &str, name: &str) -> Value {
        each(&self.lath(&format!("cat {inputs}")).lines().into(), name)
    }

    /// The visible files of a folder, in order.
    fn parts(&self, folder: &str) -> Vec<String> {
        let names = fs::read_dir(self.0.path().join(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = names
            .map(|name| format!("{folder}/{}", name.display()))
            .collect();
        names.retain(|name| name.contains("/part-"));
        names.sort();
        names
    }
}

#[test]
fn a_folder_of_both_formats_is_one_table() {
    let scratch = Scratch::corpus();
    let expected = [
        json!({"id": 1, "x": null, "lang": "en"}),
        json!({"id": 2, "x": null, "lang": "en"}),
        json!({"id": 3, "x": 0.5, "lang": "fr"}),
        json!({"id": 4, "x": null, "lang": "fr"}),
    ];
    assert_eq!(scratch.lath("cat in").lines(), expected);
    assert_eq!(
        scratch
            .lath("cat in --where lang='fr' --columns id --limit 1")
            .lines(),
        [json!({"id": 3})]
    );
    assert_eq!(
        each(&scratch.lath("schema in --json").json()["fields"], "type"),
        json!(["int64", "float64", "string"])
    );
    assert_eq!(
        scratch.lath("cat in --no-hive --from parquet").lines(),
        [json!({"id": 4})]
    );
    assert_eq!(
        scratch
            .lath("cat in/lang=fr/c.parquet --row-column n")
            .lines(),
        [json!({"id": 4, "n": 0})]
    );
}

#[test]
fn globs_and_lists_keep_their_order() {
    let scratch = Scratch::corpus();
    scratch.put(
        "list.txt",
        "\u{feff}in/lang=fr\r\n\r\nin/lang=en/a.jsonl\r\n",
    );
    assert_eq!(
        scratch.column("in/*/*.parquet in/*/*.jsonl", "id"),
        json!([4, 1, 2, 3])
    );
    assert_eq!(scratch.column("@list.txt", "id"), json!([3, 4, 1, 2]));
    assert_eq!(
        scratch
            .piped("cat @- --file-column f -c id", b"in/*/c.*")
            .lines(),
        [json!({"id": 4, "f": "in/lang=fr/c.parquet"})]
    );
    assert_eq!(scratch.column("in --extensions parquet", "id"), json!([4]));
    scratch
        .lath("cat in --no-recursive")
        .fails(1, "in: no Parquet or JSON Lines file");
    assert_eq!(
        scratch.lath("cat in --no-recursive --allow-empty").text(),
        ""
    );
    scratch
        .lath("cat in absent.jsonl")
        .fails(1, "absent.jsonl: there is no such file");
    scratch
        .lath("cat in -")
        .fails(2, "standard input can be read only alone");
    scratch.lath("info in").fails(2, "in: this takes one file");
}

#[test]
fn types_are_given_one_by_one_or_by_another_file() {
    let scratch = Scratch::corpus();
    scratch.put("model.jsonl", "{\"x\":0.1,\"new\":\"\"}");
    assert_eq!(
        scratch
            .lath("cat in/lang=fr/c.parquet --type id=float64")
            .text(),
        "{\"id\":4.0}\n"
    );
    scratch
        .lath("cat in --type x=int32")
        .fails(1, "in/lang=fr/b.jsonl: line 1");
    let ran = scratch.lath("cat in/*/b.* --schema model.jsonl --type x=int32");
    assert!(ran.stderr.contains("--type is ignored"));
    assert_eq!(ran.lines(), [json!({"x": 0.5, "new": null})]);
    scratch.lath("cat in --columns y").fails(1, "\"y\"");
    assert_eq!(
        scratch.column("in --columns y --missing null", "y"),
        json!([null, null, null, null])
    );
    scratch
        .lath("cat in --columns x --missing error")
        .fails(1, "in/lang=en/a.jsonl: column \"x\"");
}

#[test]
fn a_field_is_chosen_in_one_file_as_in_many() {
    let scratch = Scratch::with(&[("in/a.jsonl", r#"{"m":{"a":1,"b":2},"x.y":3}"#)]);
    for input in ["in", "in/a.jsonl"] {
        assert_eq!(
            scratch
                .lath(&format!("cat {input} --columns m.b,x.y"))
                .lines(),
            [json!({"m": {"b": 2}, "x.y": 3})]
        );
    }
}

#[test]
fn what_is_skipped_is_reported_once() {
    let scratch = Scratch::with(&[
        ("in/a.jsonl", "{\"id\":1}\n{oops\n{\"id\":2}\n"),
        ("in/b.parquet", "PAR1 cut short"),
    ]);
    scratch.lath("cat in").fails(1, "in/a.jsonl: line 2");
    scratch
        .lath("cat in --skip-bad-lines")
        .fails(1, "in/b.parquet: ");
    for line in [
        "cat in",
        "convert in out.parquet",
        "convert in out/ --blocksize 12",
    ] {
        let ran = scratch.lath(&format!("{line} --skip-bad-lines --skip-bad-files"));
        let counts =
            ["in/a.jsonl: line 2", "in/b.parquet: "].map(|place| ran.stderr.matches(place).count());
        assert_eq!((ran.code, counts), (Some(0), [1, 1]), "{}", ran.stderr);
    }
    assert_eq!(scratch.column("out.parquet out", "id"), json!([1, 2, 1, 2]));
}

#[test]
fn joining_files_destroys_none_by_accident() {
    let scratch = Scratch::with(&[
        ("a.jsonl", "{\"id\":1}"),
        ("b.jsonl", "{\"id\":2}"),
        ("c.jsonl", "{\"id\":3}"),
    ]);
    scratch
        .lath("convert a.jsonl b.jsonl c.jsonl")
        .fails(2, "c.jsonl exists");
    scratch.lath("convert . all.parquet").text();
    scratch
        .lath("convert . all.parquet --overwrite")
        .fails(2, "all.parquet is among the files of the input");
    assert_eq!(scratch.column("all.parquet", "id"), json!([1, 2, 3]));
    scratch
        .lath("convert c.jsonl a.jsonl c.jsonl --overwrite")
        .text();
    assert_eq!(scratch.column("c.jsonl", "id"), json!([3, 1]));
}

#[test]
fn a_folder_is_refused_added_to_or_overwritten() {
    let scratch = Scratch::corpus();
    scratch.lath("convert in out/ --codec zstd").text();
    assert_eq!(
        scratch.lath("cat out").text(),
        scratch.lath("cat in").text()
    );
    let parts = scratch.parts("out");
    assert_eq!(parts.len(), 3);
    assert!(
        scratch
            .lath(&format!("info {}", parts[0]))
            .text()
            .contains("ZSTD")
    );
    scratch
        .lath("convert in out")
        .fails(2, "out: it already holds data");
    scratch
        .lath("convert out out --overwrite")
        .fails(2, "it holds the input");
    scratch
        .piped("convert - out --append", b"{\"id\":5}")
        .text();
    assert_eq!(scratch.column("out", "id"), json!([1, 2, 3, 4, 5]));
    scratch
        .lath("convert in out --overwrite --limit 3 --to jsonl --codec gzip")
        .text();
    assert_eq!(scratch.column("out", "id"), json!([1, 2, 3]));
    assert!(matches!(&*scratch.parts("out"), [part] if part.ends_with(".jsonl.gz")));
    scratch
        .lath("convert in out.parquet --resume")
        .fails(2, "need an output that ends in /");
}

#[test]
fn a_folder_is_resumed_only_with_the_same_options() {
    let scratch = Scratch::corpus();
    scratch.lath("convert in out/").text();
    // The same write elsewhere has the same names, so a folder in the place of its last part stops it.
    let staged = |part: &String| part.replace("out/", "again/.") + ".staged";
    let (first, last) = (
        staged(&scratch.parts("out")[0]),
        staged(&scratch.parts("out")[2]),
    );
    fs::create_dir_all(scratch.0.path().join(&last)).unwrap();
    scratch
        .lath("convert in again/ --threads 1")
        .fails(1, &last);
    fs::remove_dir(scratch.0.path().join(&last)).unwrap();
    scratch.lath("cat again").fails(1, "has not finished");
    let written = |name: &str| {
        let about = fs::metadata(scratch.0.path().join(name)).unwrap();
        about.modified().unwrap()
    };
    let before = written(&first);
    scratch
        .lath("convert in again/ --resume --columns id")
        .fails(2, "cannot be resumed");
    scratch.lath("convert in again/ --resume").text();
    assert_eq!(
        (
            scratch.column("again", "id"),
            written(&scratch.parts("again")[0])
        ),
        (json!([1, 2, 3, 4]), before)
    );
}

#[test]
fn one_file_is_divided_and_keeps_its_rows_and_metadata() {
    let scratch = Scratch::with(&[("a.jsonl", &"{\"id\":7}\n".repeat(10))]);
    scratch
        .lath("convert a.jsonl cut/ --blocksize 30 --row-column n")
        .text();
    assert_eq!(
        (scratch.parts("cut").len(), scratch.column("cut", "n")),
        (3, (0..10).collect())
    );
    scratch.put("trips.parquet", testdata("trips.parquet"));
    scratch
        .lath("convert trips.parquet small.jsonl/ --max-file-bytes 10kB")
        .text();
    let parts: Vec<_> = scratch
        .parts("small.jsonl")
        .iter()
        .map(|part| fs::read(scratch.0.path().join(part)).unwrap())
        .collect();
    assert!(parts.len() > 1 && parts.iter().all(|part| part.len() <= 10_000));
    assert_eq!(parts.concat(), scratch.lath("cat trips.parquet").stdout);
    scratch
        .lath("convert a.jsonl a.parquet --metadata k=v")
        .text();
    scratch.lath("convert a.parquet kept/").text();
    let metadata = scratch
        .lath(&format!(
            "inspect metadata {} --json",
            scratch.parts("kept")[0]
        ))
        .json();
    assert_eq!(metadata["metadata"], json!([{"key": "k", "value": "v"}]));
}

#[test]
fn partitions_pack_files_in_order() {
    let scratch = Scratch::with(&[]);
    for (name, size) in [
        ("a", 60),
        ("b", 10),
        ("c", 50),
        ("d", 40),
        ("e", 150),
        ("f", 30),
    ] {
        scratch.put(&format!("in/{name}.jsonl"), "\n".repeat(size));
    }
    let report = |options: &str| {
        scratch
            .lath(&format!("partitions in --json {options}"))
            .json()
    };
    assert_eq!(
        each(&report("--blocksize 100")["pieces"], "partition"),
        json!([0, 0, 1, 1, 2, 3, 4])
    );
    assert_eq!(
        each(
            &report("--blocksize 100 --interleaved")["pieces"],
            "partition"
        ),
        json!([0, 0, 1, 1, 2, 3])
    );
    let limited = report("--blocksize 0.1kB --limit 3");
    let cut = json!({"partition": 2, "file": "in/e.jsonl", "part": "bytes", "start": 0, "end": 75, "size": 75});
    assert_eq!(
        (&limited["pieces"][4], &limited["total_partitions"]),
        (&cut, &json!(5))
    );
    let partition: lath_dataset::Partition =
        limited["partitions"][1].as_str().unwrap().parse().unwrap();
    assert_eq!((partition.index(), partition.size()), (1, 90));
    let both = scratch.lath("partitions in --files-per-partition 4 --blocksize 100 --json");
    assert!(both.stderr.contains("--blocksize is ignored"));
    assert_eq!(
        each(&both.json()["pieces"], "partition"),
        json!([0, 0, 0, 0, 1, 1])
    );
    scratch
        .lath("partitions in --blocksize 0")
        .fails(2, "not a size");
    scratch
        .lath("partitions in --files-per-partition 0")
        .fails(2, "--files-per-partition");
}

#[test]
fn interleaved_samples_get_the_reserved_columns_and_are_never_cut() {
    let row = |n: usize| json!({"url": "u", "sample_id": format!("s{}", n / 3), "position": n % 3, "modality": "text"});
    let scratch = Scratch::with(&[(
        "a.jsonl",
        &(0..60).map(|n| format!("{}\n", row(n))).collect::<String>(),
    )]);
    let first = scratch.lath("cat a.jsonl --interleaved --limit 1").text();
    let expected = r#"{"sample_id":"s0","position":0,"modality":"text","content_type":null,"text_content":null,"binary_content":null,"source_ref":null,"materialize_error":null,"url":"u"}"#;
    assert_eq!(
        (first.lines().next(), first.lines().count()),
        (Some(expected), 3)
    );
    scratch
        .lath("convert a.jsonl out/ --interleaved --to jsonl --blocksize 100 --max-file-bytes 5kB")
        .text();
    let rows: Vec<_> = scratch
        .parts("out")
        .iter()
        .map(|part| scratch.lath(&format!("cat {part}")).lines().len())
        .collect();
    assert!(
        rows.len() > 1 && rows.iter().all(|rows| rows % 3 == 0) && rows.iter().sum::<usize>() == 60,
        "{rows:?}"
    );
}

#[test]
fn a_table_with_a_log_is_read_only_on_request() {
    let scratch = Scratch::with(&[("t/_delta_log/0.json", "{}"), ("t/a.jsonl", "{\"id\":1}")]);
    scratch.lath("cat t").fails(1, "--ignore-table-log");
    assert_eq!(scratch.column("t --ignore-table-log", "id"), json!([1]));
}

#[test]
fn a_csv_input_is_called_that() {
    let scratch = Scratch::with(&[("in/a.csv", "id,name\n1,a\n")]);
    for line in [
        "cat in",
        "cat in/a.csv",
        "schema in/a.csv",
        "info in/a.csv",
        "convert in/a.csv out.parquet --skip-bad-lines",
        "convert in/*.csv out/",
    ] {
        scratch.lath(line).fails(1, "this is CSV");
    }
    scratch
        .piped("cat -", b"id,name\n1,a\n")
        .fails(1, "this is CSV");
}

#[test]
fn an_empty_input_that_is_allowed_makes_an_empty_folder() {
    let scratch = Scratch::with(&[("in/_SUCCESS", "")]);
    scratch.lath("convert in out/ --allow-empty").text();
    assert_eq!(scratch.lath("cat out").text(), "");
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_temporary_file_unless_it_is_ignored() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    // The second signal of each pair is the one that ends the command.
    for (setup, signals) in [("", [15, 15]), ("", [1, 1]), ("trap '' HUP;", [1, 15])] {
        let scratch = Scratch::with(&[]);
        // Nobody reads the reports of the bad lines, so the command waits with its output half written.
        scratch.put("in.jsonl", "{\"a\":1}\nbad\n".repeat(50_000));
        let script = format!("{setup} exec \"$0\" convert in.jsonl out.parquet --skip-bad-lines");
        let mut child = Command::new("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_lath")])
            .current_dir(scratch.0.path())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let files = || fs::read_dir(scratch.0.path()).unwrap().count();
        while files() == 1 && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        let kill = format!(
            "kill -{0} {1}; kill -{2} {1}",
            signals[0],
            child.id(),
            signals[1]
        );
        Command::new("sh").args(["-c", &kill]).output().unwrap();
        assert_eq!(
            (child.wait().unwrap().signal(), files()),
            (Some(signals[1]), 1)
        );
    }
}

/// Runs the command with a cap on its heap, past which it aborts.
#[cfg(target_os = "linux")]
fn within_megabytes(megabytes: usize, scratch: &Scratch, line: &str) -> Ran {
    use std::process::{Command, Stdio};
    let script = format!(
        "ulimit -d {}; exec \"$0\" {line} --threads 2",
        megabytes << 10
    );
    let mut command = Command::new("sh");
    command
        .args(["-c", &script, env!("CARGO_BIN_EXE_lath")])
        .current_dir(scratch.0.path());
    run(
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped()),
        &[],
    )
}

#[cfg(target_os = "linux")]
#[test]
fn a_small_file_with_one_huge_line_is_refused_in_little_memory() {
    let scratch = Scratch::with(&[]);
    scratch.put("in/a.jsonl.zst", testdata("faults/long-line.jsonl.zst"));
    for line in [
        "convert in/a.jsonl.zst out.parquet",
        "convert in out/",
        "cat in --limit 1",
    ] {
        within_megabytes(150, &scratch, line)
            .fails(1, "a.jsonl.zst: line 1 (byte 0): the line is longer than");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn absent_keys_take_little_memory_on_the_way_to_parquet() {
    let keys: Vec<_> = (0..1900)
        .map(|key| format!("\"k{key}\":\"text\""))
        .collect();
    let text = format!("{{{}}}\n{}", keys.join(","), "{}\n".repeat(25_000));
    let scratch = Scratch::with(&[("in.jsonl", &text)]);
    within_megabytes(300, &scratch, "convert in.jsonl out.parquet").text();
    let values = scratch.column("out.parquet --columns k1899", "k1899");
    assert_eq!(
        (values.as_array().unwrap().len(), &values[0]),
        (25_001, &json!("text"))
    );
}
