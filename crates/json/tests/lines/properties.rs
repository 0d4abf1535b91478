//! Random rows, judged by `serde_json`.

use lath_json::{Inference, ReadOptions};
use serde_json::Value;

use crate::random::Random;
use crate::{column, input, read, read_with, skipping, written};

/// A value whose kind mostly follows from `place`, so that columns get real types as well as mixed ones.
fn value(random: &mut Random, place: u64, depth: usize) -> String {
    let kind = if random.below(40) == 0 {
        random.below(8)
    } else {
        Random(place).below(8)
    };
    let width = 1 + random.below(64);
    match kind {
        _ if random.below(6) == 0 => "null".into(),
        0 => random.pick(&["true", "false"]).into(),
        1 => (random.of_width(width) as i64).to_string(),
        2 => format!(
            "{}{}.{}",
            random.pick(&["", "-"]),
            random.of_width(width / 3),
            random.of_width(width / 3)
        ),
        3 => format!("{:?}", f64::from_bits(random.bits() >> 2)),
        5 if depth < 4 => {
            let items: Vec<String> = (0..random.below(4))
                .map(|_| value(random, place * 7 + 1, depth + 1))
                .collect();
            format!("[{}]", items.join(random.pick(&[",", " , "])))
        }
        6 | 7 if depth < 4 => object(random, place, depth + 1),
        _ => {
            let parts = [
                "a",
                "é",
                "\\n",
                "\\\"",
                "\\\\",
                "\\ud83e\\udd80",
                "\\u0000",
                "plain words that run on, ",
                "}",
            ];
            format!(
                "\"{}\"",
                (0..random.below(6))
                    .map(|_| random.pick(&parts))
                    .collect::<String>()
            )
        }
    }
}

fn object(random: &mut Random, place: u64, depth: usize) -> String {
    let (keys, colon) = (
        [
            "a",
            "b",
            "",
            "\\\"é",
            "a key that is longer than thirty-two bytes",
        ],
        random.pick(&[":", ": "]),
    );
    let mut members = Vec::new();
    for (index, key) in keys.into_iter().enumerate() {
        if random.below(5) > 0 {
            members.push(format!(
                "\"{key}\"{colon}{}",
                value(random, place * 7 + 2 + index as u64, depth)
            ));
        }
    }
    if random.below(5) == 0 {
        members.reverse();
    }
    format!("{{{}}}", members.join(","))
}

fn rows(seed: u64) -> Vec<String> {
    let mut random = Random(seed);
    (0..1 + random.below(12))
        .map(|_| object(&mut random, seed, 0) + "\n")
        .collect()
}

/// Equal, but for absent keys, key order and the spelling of numbers.
fn same(left: &Value, right: &Value) -> bool {
    let exact = |number: &serde_json::Number| {
        number
            .as_i128()
            .or(number.as_f64().map(|float| float as i128))
    };
    match (left, right) {
        (Value::Object(a), Value::Object(b)) => a
            .keys()
            .chain(b.keys())
            .all(|key| same(&left[key], &right[key])),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64() && exact(a) == exact(b),
        _ => left == right,
    }
}

fn assert_same_rows(ours: &str, theirs: &[Value]) {
    assert_eq!(ours.lines().count(), theirs.len(), "{ours}");
    for (line, expected) in ours.lines().zip(theirs) {
        assert!(
            same(&serde_json::from_str(line).unwrap(), expected),
            "{line}\n{expected}"
        );
    }
}

#[test]
fn no_value_changes() {
    for seed in 0..300 {
        let (rows, options) = (
            rows(seed),
            ReadOptions::new()
                .batch_bytes(1 << (seed % 14))
                .threads(1 + seed as usize % 2),
        );
        let parsed: Vec<Value> = rows
            .iter()
            .map(|row| serde_json::from_str(row).unwrap())
            .collect();
        assert_same_rows(
            &written(&read_with(&options, rows.concat()).unwrap()),
            &parsed,
        );
    }
}

#[test]
fn inferences_merge_in_any_order_and_survive_being_sent() {
    let options = ReadOptions::new().threads(1);
    for seed in 0..200 {
        let (rows, mut random) = (rows(seed), Random(seed));
        let whole = options.infer(&input(rows.concat())).unwrap();
        let part = |(rank, row)| {
            options
                .infer(&input(row).rank(rank))
                .unwrap()
                .to_string()
                .parse()
                .unwrap()
        };
        let mut parts: Vec<Inference> = (0..).zip(&rows).map(part).collect();
        while parts.len() > 1 {
            let (taken, into) = (
                parts.swap_remove(random.below(parts.len())),
                random.below(parts.len()),
            );
            parts[into].merge(taken).unwrap();
        }
        for options in [options.clone(), options.clone().strict(true)] {
            assert_eq!(
                options.schema(&parts[0]).unwrap(),
                options.schema(&whole).unwrap()
            );
        }
    }
}

#[test]
fn damaged_lines_are_skipped_just_when_serde_json_refuses_them() {
    for seed in 0..600 {
        let (mut text, mut random) = (rows(seed).concat().into_bytes(), Random(seed));
        for _ in 0..6 {
            let at = random.below(text.len());
            text[at] = random.pick(b"\"\\,:[]{} 0-.\n\t\xc3");
        }
        let parsed = text
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok());
        let table = skipping().0.threads(1).read(&input(&text)).unwrap();
        assert_same_rows(
            &written(&table),
            &parsed.filter(Value::is_object).collect::<Vec<_>>(),
        );
    }
}

#[test]
fn malformed_values_are_refused_wherever_they_stand() {
    let numbers = [
        "01", "-01", "1.", ".5", "-", "+1", "1e", "1.e1", "1.5.2", "0x1", "1 2", "--1", "00.5",
        "-.5",
    ];
    let numbers = numbers.into_iter().chain([
        "1e+",
        "1.5e",
        "1e+-1",
        "1e1.5",
        "1e1e1",
        "01e1",
        "truefalse",
    ]);
    let others = [
        "[1,]", "[,1]", "[1 2]", "[1,,2]", "[", "]", "{,}", "{\"a\"}", "nul", "nulll", "True",
        "\"\t\"", "",
    ];
    for bad in numbers.chain(others) {
        // The quick paths are taken only well before the end of the text.
        let among = |good| column(&[good, bad]) + &column(&[good; 20]);
        for text in [column(&[bad]), among("1"), among("1.5"), among("[1]")] {
            assert!(read_with(&ReadOptions::new(), &text).is_err(), "{text}");
            assert!(
                read_with(&ReadOptions::new().select([""; 0]), &text).is_err(),
                "{text}"
            );
        }
    }
}

#[test]
fn floats_of_any_length_are_those_that_the_standard_library_parses() {
    let mut random = Random(1);
    // The first four lie just between two floats, or a last digit away from that.
    let mut texts = [
        "4503599627370496.5",
        "4503599627370497.5",
        "4503599627370496.6",
        "9.007199254740993e15",
        "-0.0",
    ]
    .map(String::from)
    .to_vec();
    for _ in 0..20_000 {
        let digits = (random.bits() % 10u64.pow(1 + random.below(17) as u32)).to_string();
        let (whole, part) = digits.split_at(random.below(digits.len()));
        let whole = if whole.is_empty() {
            format!("0.{}", &"0000"[random.below(5)..])
        } else {
            format!("{whole}.")
        };
        let exponent = random.pick(&["", "", "", "", "e5", "E-07", "e+99", "e-100"]);
        texts.push(format!(
            "{}{whole}{part}{exponent}",
            random.pick(&["", "-"])
        ));
    }
    let table = read(column(
        &texts.iter().map(String::as_str).collect::<Vec<_>>(),
    ));
    for (text, value) in texts.iter().zip(table.column::<f64>("v").unwrap()) {
        assert_eq!(
            value.to_bits(),
            text.parse::<f64>().unwrap().to_bits(),
            "{text}"
        );
    }
}

#[test]
fn escapes_are_read_and_written_at_any_place_in_a_long_string() {
    let good = [
        "\\n",
        "\\\\\\\"",
        "\\/\\b\\f\\r\\t",
        "\\u00E9",
        "\\u0001",
        "\\u4e2d",
        "\\ud83e\\udd80",
        "é",
    ];
    let bad = [
        "\\x",
        "\\u12",
        "\\u+123",
        "\\ud83e",
        "\\udd80",
        "\\ud83e\\u0041",
        "\\ud83e\\n",
        "\t",
    ];
    let placed = |part: &'static str| {
        (0..140).map(move |at| format!("\"{}{part}{part}{}\"", "x".repeat(at), "y".repeat(at % 70)))
    };
    let texts: Vec<String> = good.into_iter().chain(bad).flat_map(placed).collect();
    let values: Vec<String> = texts
        .iter()
        .filter_map(|text| serde_json::from_str(text).ok())
        .collect();
    let table = read_with(
        &skipping().0,
        column(&texts.iter().map(String::as_str).collect::<Vec<_>>()),
    )
    .unwrap();
    assert_eq!(
        (table.column::<String>("v").unwrap(), values.len()),
        (values.clone(), 140 * good.len())
    );
    let expected: String = values
        .iter()
        .map(|value| format!("{}\n", serde_json::json!({"v": value})))
        .collect();
    assert_eq!(written(&table), expected);
}

#[test]
fn keys_that_come_and_go_in_any_order_reach_their_own_columns() {
    let mut random = Random(2);
    let keys: Vec<String> = (0..70)
        .map(|len| format!("{}{}", "k".repeat(len), len % 3))
        .collect();
    let row = |random: &mut Random| {
        let members = (0..random.below(9))
            .map(|_| format!("\"{}\":{}", keys[random.below(70)], random.below(999)));
        format!("{{{}}}\n", members.collect::<Vec<_>>().join(","))
    };
    // A brace that was seen at the start of an object must not pass for a comma.
    let text: String = (0..2000)
        .map(|_| row(&mut random).replacen(',', if random.below(9) == 0 { "{" } else { "," }, 1))
        .collect();
    let parsed: Vec<Value> = text
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    assert_same_rows(&written(&read_with(&skipping().0, &text).unwrap()), &parsed);
}

#[test]
fn long_strings_with_escapes_anywhere_are_read_and_written_as_serde_json_does() {
    let parts = [
        "\\\\",
        "\\n",
        "\\\"",
        "\\/",
        "n",
        "/",
        "é",
        "several plain words ",
        "\\u00e9",
        "\\u0001",
    ];
    let faults = ["\\x", "\t", "\\\t", "\\é", "\"", "\\"];
    for seed in 0..400 {
        let mut random = Random(seed);
        let (parts, mut text) = (
            &parts[..1 + random.below(parts.len())],
            "a".repeat(random.below(64)),
        );
        let (len, fault_at) = (random.below(120), random.below(400));
        text.extend((0..len).map(|at| random.pick(if at == fault_at { &faults } else { parts })));
        // The quick paths are taken only well before the end of the text.
        let lines = column(&[&format!("\"{text}\""), &format!("\"{}\"", "z".repeat(200))]);
        let parsed = lines
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let expected: String = parsed.map(|row| format!("{row}\n")).collect();
        assert_eq!(
            written(&skipping().0.read(&input(&lines)).unwrap()),
            expected,
            "{text}"
        );
    }
}
