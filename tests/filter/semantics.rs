//! What a filter means: SQL's nulls and floats, and literals that are compared by value.

use lath::{
    Batch, Column, Date, Decimal, ErrorKind, Expr, Field, Schema, TimeUnit, Timestamp, Type,
    Verdict, col,
};

use crate::expr;

#[track_caller]
fn rows(column: &Column, filter: &Expr) -> Vec<usize> {
    filter
        .evaluate(&Batch::new([("a", column.clone())]).unwrap())
        .unwrap()
        .ones()
        .collect()
}

#[track_caller]
fn check(column: impl Into<Column>, cases: &[(&str, &[usize])]) {
    let column = column.into();
    for (filter, expected) in cases {
        assert_eq!(
            rows(&column, &expr(filter)),
            *expected,
            "{filter} on {column:?}"
        );
    }
}

fn parsed(ty: Type, texts: &[&str]) -> Column {
    Column::from(texts.to_vec()).cast(&ty).unwrap()
}

#[test]
fn a_comparison_with_null_is_neither_true_nor_false() {
    check(
        vec![Some(1), None, Some(3)],
        &[
            ("a != 1", &[2]),
            ("not a = 1", &[2]),
            ("a = 1 or not a = 1", &[0, 2]),
            ("a = null or a != null or not a > null", &[]),
            ("a in (1, null)", &[0]),
            ("a not in (1, null)", &[]),
            ("a not in (1)", &[2]),
            ("a in ()", &[]),
            ("a not in ()", &[0, 1, 2]),
            ("not (a = 1 and null)", &[2]),
            ("not (a = 1 or a is null)", &[2]),
            ("not (a = 1 and a is not null)", &[1, 2]),
            ("true", &[0, 1, 2]),
            ("not null", &[]),
        ],
    );
}

#[test]
fn nan_equals_itself_and_lies_above_every_number_and_the_zeros_are_equal() {
    let doubles = Column::from(vec![
        f64::NAN,
        -f64::NAN,
        f64::INFINITY,
        0.0,
        -0.0,
        -1.5,
        f64::NEG_INFINITY,
    ]);
    for ty in [Type::Float64, Type::Float32, Type::Float16] {
        check(
            doubles.cast(&ty).unwrap(),
            &[
                ("a = nan", &[0, 1]),
                ("a > inf", &[0, 1]),
                ("a < nan", &[2, 3, 4, 5, 6]),
                ("a > 1e300", &[0, 1, 2]),
                ("a = 0", &[3, 4]),
                ("a = -0.0", &[3, 4]),
                ("a < 0", &[5, 6]),
                ("a != 0", &[0, 1, 2, 5, 6]),
                ("a <= -inf", &[6]),
                ("a between -1.5 and 0", &[3, 4, 5]),
            ],
        );
    }
}

#[test]
fn integers_are_compared_by_value_whatever_their_width_and_sign() {
    check(
        vec![0u8, 44, 255],
        &[
            ("a = 300", &[]),
            ("a < 300", &[0, 1, 2]),
            ("a > -1", &[0, 1, 2]),
            ("a = -1", &[]),
        ],
    );
    check(
        vec![-128i8, -2, 2, 127],
        &[
            ("a < -1.5", &[0, 1]),
            ("a > -2.5", &[1, 2, 3]),
            (
                "a >= 2.0000000000000000000000000000000000000000000001",
                &[3],
            ),
            ("a = 2.0", &[2]),
            ("a = 2.5", &[]),
            ("a != 2.5", &[0, 1, 2, 3]),
            ("a = '127'", &[3]),
            (
                "a < nan and a < 1e999 and a > -1e50 and a > -inf",
                &[0, 1, 2, 3],
            ),
            ("a > 1e-99999999999", &[2, 3]),
        ],
    );
    check(
        vec![1 << 63, u64::MAX],
        &[
            ("a = 18446744073709551615", &[1]),
            ("a > 9223372036854775807", &[0, 1]),
        ],
    );
    assert_eq!(
        rows(
            &vec![(1u64 << 63) - 1, 1 << 63, (1 << 63) + 192].into(),
            &col("a").eq(2f64.powi(63))
        ),
        [1]
    );
}

#[test]
fn a_float_meets_integers_and_doubles_exactly_and_a_decimal_at_its_own_width() {
    check(
        vec![16_777_216f32, 0.1],
        &[
            ("a = 16777217", &[]),
            ("a < 16777217", &[0, 1]),
            ("a = 0.1", &[1]),
            ("a = 1e-1", &[]),
        ],
    );
    check(
        vec![2f64.powi(53)],
        &[
            ("a = 9007199254740993", &[]),
            ("a < 9007199254740993", &[0]),
        ],
    );
    assert_eq!(rows(&vec![0.1f32].into(), &col("a").eq(0.1f32)), [0]);
    assert_eq!(rows(&vec![0.1f32].into(), &col("a").gt(0.1f64)), [0]);
}

#[test]
fn decimals_are_compared_by_value_whatever_their_scale() {
    for precision in [9, 18, 38, 76] {
        let prices = parsed(
            Type::Decimal {
                precision,
                scale: 2,
            },
            &["-9.99", "0", "9.99", "10"],
        );
        check(
            prices.clone(),
            &[
                ("a = 9.990", &[2]),
                ("a = 9.991", &[]),
                ("a > 9.989", &[2, 3]),
                ("a < -9.989", &[0]),
                ("a <= -9.991", &[]),
                ("a > -0.001", &[1, 2, 3]),
                ("a in (10, 1e1, -9.99)", &[0, 3]),
                ("a < 1e100 and a > -1e100", &[0, 1, 2, 3]),
            ],
        );
        assert_eq!(rows(&prices, &col("a").eq(9.99)), [2]);
        assert_eq!(
            rows(
                &prices,
                &col("a").eq(Decimal {
                    unscaled: 100_000,
                    scale: 4
                })
            ),
            [3]
        );
    }
}

#[test]
fn times_are_compared_by_value_whatever_their_unit() {
    let millis = parsed(
        Type::Timestamp {
            unit: TimeUnit::Millis,
            utc: true,
        },
        &["1969-12-31T23:59:59.999Z", "1970-01-01T00:00Z"],
    );
    check(
        millis.clone(),
        &[
            ("a > '1969-12-31 23:59:59.9985'", &[0, 1]),
            ("a >= '1969-12-31 23:59:59.9995'", &[1]),
            ("a = timestamp '1969-12-31 23:59:59.9995'", &[]),
            ("a = '1970-01-01 02:00+02:00'", &[1]),
            ("a < date '1970-01-01'", &[0]),
        ],
    );
    assert_eq!(
        rows(
            &millis,
            &col("a").eq(Timestamp {
                ticks: -1000,
                unit: TimeUnit::Micros,
                utc: true
            })
        ),
        [0]
    );
    assert_eq!(rows(&millis, &col("a").ge(Date(0))), [1]);
    let nanos = parsed(
        Type::Timestamp {
            unit: TimeUnit::Nanos,
            utc: false,
        },
        &["2024-01-01"],
    );
    check(
        nanos,
        &[(
            "a < '9999-12-31' and a > '0001-01-01 00:00:00.000000001'",
            &[0],
        )],
    );
    check(
        parsed(Type::Date, &["2024-02-28", "2024-02-29"]),
        &[
            ("a > '2024-02-28 00:00:01'", &[1]),
            ("a = '2024-02-28'", &[0]),
        ],
    );
    check(
        parsed(
            Type::Time {
                unit: TimeUnit::Millis,
                utc: false,
            },
            &["10:00"],
        ),
        &[("a < '10:00:00.0001'", &[0])],
    );
}

#[test]
fn text_is_ordered_by_its_unsigned_bytes() {
    check(
        vec!["", "a", "a\0", "long text, first", "long text, second", "é"],
        &[
            ("a = ''", &[0]),
            ("a > ''", &[1, 2, 3, 4, 5]),
            ("a < ''", &[]),
            ("a = 'a'", &[1]),
            ("a <= 'a'", &[0, 1]),
            ("a = x'6100'", &[2]),
            ("a != 'long text, first'", &[0, 1, 2, 4, 5]),
            ("a = 'long text, firsT'", &[]),
            ("a > 'long text, g'", &[4, 5]),
            ("a > 'z'", &[5]),
        ],
    );
}

#[test]
fn text_that_shares_its_start_is_ordered_as_rust_orders_it() {
    let starts = [0, 1, 3, 4, 5, 11, 12, 13, 20].map(|len| &"2027-01-04T12:00:00Z"[..len]);
    let texts: Vec<String> = starts
        .iter()
        .flat_map(|start| ["", "\0", "0", "é"].map(|end| [start, end].concat()))
        .collect();
    let column = Column::from(texts.iter().map(String::as_str).collect::<Vec<_>>());
    let those = |test: &dyn Fn(&str) -> bool| {
        (0..texts.len())
            .filter(|&row| test(&texts[row]))
            .collect::<Vec<_>>()
    };
    for low in texts.iter().map(String::as_str) {
        assert_eq!(
            rows(&column, &col("a").lt(low)),
            those(&|text| text < low),
            "{low:?}"
        );
        for high in texts.iter().map(String::as_str) {
            let expected = those(&|text| (low..=high).contains(&text));
            assert_eq!(
                rows(&column, &col("a").between(low, high)),
                expected,
                "{low:?} to {high:?}"
            );
        }
    }
    for step in [2, 3] {
        let list: Vec<&str> = texts.iter().step_by(step).map(String::as_str).collect();
        assert_eq!(
            rows(&column, &col("a").is_in(list.clone())),
            those(&|text| list.contains(&text))
        );
    }
}

#[test]
fn booleans_stand_alone_or_meet_literals() {
    check(
        vec![Some(true), None, Some(false)],
        &[
            ("a", &[0]),
            ("not a", &[2]),
            ("a < true", &[2]),
            ("a = 1", &[0]),
            ("a = 'FALSE'", &[2]),
        ],
    );
}

#[test]
fn long_lists_and_chains_work_and_deep_nesting_is_refused() {
    let column = Column::from(vec![-3, 7, 99_999, 100_002]);
    let tests = || (-1..33_334).map(|n| col("a").eq(3 * n));
    assert_eq!(rows(&column, &tests().reduce(Expr::or).unwrap()), [0, 2]);
    assert_eq!(
        rows(
            &column,
            &tests().reduce(|chain, test| test.or(chain)).unwrap()
        ),
        [0, 2]
    );
    assert_eq!(
        rows(&column, &!col("a").is_in((-1..33_334).map(|n| 3 * n))),
        [1, 3]
    );

    let nested = |depth| {
        (0..depth).fold(col("a").gt(0), |inner, _| {
            inner.and(col("b").is_null()).or(col("a").eq(-3))
        })
    };
    let batch = Batch::new([("a", column.clone()), ("b", Column::nulls(&Type::Bool, 4))]).unwrap();
    assert_eq!(nested(390).evaluate(&batch).unwrap().count_ones(), 4);
    assert_eq!(
        nested(50_000).evaluate(&batch).unwrap_err().kind(),
        ErrorKind::Limit
    );
}

#[test]
fn a_filter_that_does_not_suit_the_schema_says_why() {
    let schema = Schema::new([
        Field::optional("city", Type::String),
        Field::optional("day", Type::Date),
        Field::optional("fare", Type::Float64),
        Field::optional("tags", Type::list(Type::String, true)),
    ]);
    for (filter, reason) in [
        ("town = 'Oslo'", r#"there is no column "town""#),
        (
            "city = 5",
            r#"column "city": its type is string, which cannot be compared with 5; text goes in single quotes"#,
        ),
        ("day > 2024", "write it as '2024-02-29'"),
        ("day > '2023-02-29'", "cannot be compared with '2023-02-29'"),
        ("fare = 'high'", "float64"),
        ("tags = 'x'", "its type is list<string>"),
        ("tags.element = 'x'", "inside a list"),
    ] {
        let error = expr(filter).check(&schema).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Schema && error.to_string().contains(reason),
            "{filter}: {error}"
        );
    }
}

#[test]
fn known_values_settle_what_they_can() {
    let known = Batch::new([
        ("year", Column::from(vec![2024])),
        ("gone", Column::nulls(&Type::Int32, 1)),
    ])
    .unwrap();
    for (filter, rest, verdict) in [
        ("year = 2024 or fare > 5", "true", Verdict::Always),
        ("year = 2023 or fare > 5", "fare > 5", Verdict::Maybe),
        (
            "not (year = 2024 and fare > 5)",
            "not fare > 5",
            Verdict::Maybe,
        ),
        ("gone = 1 and fare > 5", "null and fare > 5", Verdict::Never),
        (
            "not (gone = 1 and fare > 5)",
            "not (null and fare > 5)",
            Verdict::Maybe,
        ),
        (
            "not (gone = 1 or fare > 5)",
            "not (null or fare > 5)",
            Verdict::Never,
        ),
        ("gone is null and year > 2000", "true", Verdict::Always),
    ] {
        let left = expr(filter).given(&known).unwrap();
        assert_eq!(
            (left.to_string().as_str(), left.verdict()),
            (rest, verdict),
            "{filter}"
        );
    }
    assert_eq!(
        expr("b = 1 or (a.x = 2 and not b = 3) or c").columns(),
        ["b", "a.x", "c"]
    );
}
