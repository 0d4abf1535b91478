//! The text of filters: what parses, what prints, and where errors point.

use lath::{Date, ErrorKind, Expr, Limits, Uuid, col};

use crate::expr;
use crate::support::Random;

#[test]
fn text_means_what_the_builder_does() {
    let (a, b, c) = (|| col("a"), || col("b").eq(true), || col("c").eq(true));
    for (text, built) in [
        ("a>=-5", a().ge(-5)),
        ("a <> 'it''s'", a().ne("it's")),
        ("a == X'00fF'", a().eq(b"\x00\xff")),
        ("5 < a", a().gt(5)),
        ("a = DATE '1970-01-02'", a().eq(Date(1))),
        (
            "a = uuid '00000000-0000-0000-0000-000000000000'",
            a().eq(Uuid([0; 16])),
        ),
        ("a = NaN", a().eq(f64::NAN)),
        ("a = null", a().eq(None::<i32>)),
        ("a IS NOT NULL", a().is_not_null()),
        ("a not between 1 and 2 and b", (!a().between(1, 2)).and(b())),
        ("a in (1) or b and not c", a().is_in([1]).or(b().and(!c()))),
        (
            "(a in (1) or b)\n\tand not not c",
            a().is_in([1]).or(b()).and(c()),
        ),
        (
            "date = 1 and nan < 2 and größe.x_1",
            col("date")
                .eq(1)
                .and(col("nan").lt(2))
                .and(col("größe.x_1").eq(true)),
        ),
        (
            r#""trip id" = 1 or "in" = 2"#,
            col("trip id").eq(1).or(col("in").eq(2)),
        ),
        (r#""a.b"."c" = 1"#, col(r#""a.b"."c""#).eq(1)),
    ] {
        assert_eq!(expr(text), built, "{text}");
        assert_eq!(expr(&built.to_string()), built);
    }
}

#[test]
fn any_name_prints_so_that_it_parses_back() {
    let mut random = Random(3);
    let parts = [
        "a", "1", ".", "\"", "`", "'", " ", "not", "null", "x", "é", "\n", "(", "-",
    ];
    for _ in 0..5000 {
        let name: String = (0..random.below(5)).map(|_| random.pick(&parts)).collect();
        let filter = !col(&name).eq(&name).and(col(&name).is_not_null());
        assert_eq!(expr(&filter.to_string()), filter);
    }
}

#[test]
fn errors_say_what_is_needed_and_where() {
    for (text, message) in [
        ("", "a column at character 1, but it ends"),
        (
            "é >",
            "a value (text goes in single quotes) at character 4, but it ends",
        ),
        (
            r#"city = "Oslo""#,
            "a value (text goes in single quotes) at character 8",
        ),
        (
            "a = 1 b = 2",
            r#"`and`, `or` or the end at character 7, but it has "b = 2""#,
        ),
        ("(a = 1", "`and`, `or` or `)` at character 7"),
        ("a = 'open", "text with a closing quote at character 5"),
        ("a in (1 2)", "`,` or `)` at character 9"),
        ("a is 5", "`null` at character 6"),
        (
            "a like 'x%'",
            "a comparison, `in`, `between` or `is` at character 3",
        ),
        (
            "a > 2024-01-01",
            "a number, a 'date' or a \"name\" at character 5",
        ),
        ("a = date '2023-02-29'", "a valid date at character 5"),
        ("a = x'0'", "pairs of hexadecimal digits at character 5"),
        ("a = 1 and or b", "a column at character 11"),
        ("a = \x1b[2J", r#"but it has "\u{1b}[2J""#),
    ] {
        let error = text.parse::<Expr>().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Usage && error.message().contains(message),
            "{text}: {error}"
        );
    }
}

#[test]
fn nesting_is_limited_and_length_is_not() {
    let nested = |depth| format!("{}a{}", "not (b or c and ".repeat(depth), ")".repeat(depth));
    assert!(nested(128).parse::<Expr>().is_ok());
    let error = nested(100_000).parse::<Expr>().unwrap_err();
    assert!(
        error.kind() == ErrorKind::Limit && error.message().contains("Limits::depth"),
        "{error}"
    );

    let mut limits = Limits::default();
    limits.depth = usize::MAX;
    let deepest = Expr::parse(&nested(255), &limits).unwrap();
    assert_eq!(deepest.columns(), ["b", "c", "a"]);
    assert_eq!(
        Expr::parse(&nested(256), &limits).unwrap_err().kind(),
        ErrorKind::Limit
    );
    assert_eq!(expr(&format!("{}a", "not ".repeat(100_000))), expr("a"));
    assert_eq!(
        expr(&format!("{}b", "a = 1 or ".repeat(50_000))).columns(),
        ["a", "b"]
    );
}
