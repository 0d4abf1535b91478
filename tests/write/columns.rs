//! Building and converting the columns that are to be written.

use lath::{Column, ColumnBuilder, Type};

#[test]
fn text_beyond_the_range_of_a_float_is_refused() {
    let cast = |text: &str, ty| Column::from([text]).cast(&ty);
    for (text, ty) in
        [("1e39", Type::Float32), ("-1e309", Type::Float64), ("1e-50", Type::Float32), ("1e39", Type::Float16)]
    {
        assert!(cast(text, ty).is_err(), "{text}");
    }
    for (text, value) in [("-inf", f64::NEG_INFINITY), ("0.0e12", 0.0), ("1e39", 1e39), ("5e-324", 5e-324)] {
        assert_eq!(cast(text, Type::Float64).unwrap(), Column::from([value]));
    }
}

#[test]
fn rows_that_are_taken_back_leave_no_text_behind() {
    let (mut builder, kept) = (ColumnBuilder::new(&Type::String), "more than twelve bytes");
    builder.push_str(kept).unwrap();
    for _ in 0..1000 {
        builder.push_str(&"x".repeat(10_000)).unwrap();
        builder.truncate(1);
    }
    builder.push_str(kept).unwrap();
    let column = builder.finish();
    assert_eq!(column, Column::from([kept, kept]));
    assert!(column.memory_size() < 1000, "{}", column.memory_size());
}
