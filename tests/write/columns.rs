//! Building and converting the columns that are to be written.

use lath::{
    Bitmap, Bytes, Column, ColumnBuilder, Data, Decimal, Int96, TimeUnit, Type, Value, Views,
};

use crate::support::Random;

#[test]
fn text_beyond_the_range_of_a_float_is_refused() {
    let cast = |text: &str, ty| Column::from([text]).cast(&ty);
    for (text, ty) in [
        ("1e39", Type::Float32),
        ("-1e309", Type::Float64),
        ("1e-50", Type::Float32),
        ("1e39", Type::Float16),
    ] {
        assert!(cast(text, ty).is_err(), "{text}");
    }
    for (text, value) in [
        ("-inf", f64::NEG_INFINITY),
        ("0.0e12", 0.0),
        ("1e39", 1e39),
        ("5e-324", 5e-324),
    ] {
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

fn numeric_types() -> Vec<Type> {
    use Type::*;
    let mut types = vec![
        Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64, Date,
    ];
    let decimals = [
        (3, 0),
        (9, 2),
        (18, 5),
        (18, 18),
        (38, 0),
        (38, 10),
        (38, 30),
    ];
    types.extend(decimals.map(|(precision, scale)| Decimal { precision, scale }));
    for unit in [TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos] {
        types.extend([
            Time { unit, utc: false },
            Timestamp { unit, utc: false },
            Timestamp { unit, utc: true },
        ]);
    }
    types
}

#[test]
fn a_cast_takes_and_refuses_what_single_values_do() {
    let one = |value: Value<'_>, ty: &Type| {
        let mut builder = ColumnBuilder::new(ty);
        builder.push_value(value).ok().map(|()| builder.finish())
    };
    let powers = [0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64]
        .map(|bits| 1i128 << bits)
        .into_iter();
    let edges = powers.chain([3, 6, 7, 9, 15, 18].map(|digits| 10i128.pow(digits)));
    let edges = edges.flat_map(|edge| [edge - 1, edge, edge + 1, -edge, -edge - 1]);
    let decimals =
        edges.flat_map(|unscaled| [0, 2].map(|scale| Value::Decimal(Decimal { unscaled, scale })));
    let floats = [
        0.5,
        -0.0,
        0.1 + 0.2,
        0.1f32.into(),
        1e-18,
        1e300,
        f64::INFINITY,
        f64::NAN,
    ]
    .map(Value::Float64);
    let values: Vec<Value<'_>> = decimals.chain(floats).collect();
    for from in numeric_types() {
        for column in values.iter().filter_map(|&value| one(value, &from)) {
            for to in numeric_types().iter().filter(|&to| *to != from) {
                assert_eq!(
                    column.cast(to).ok(),
                    one(column.value(0), to),
                    "{column:?} as {to}"
                );
            }
        }
    }
}

#[test]
fn a_long_cast_keeps_its_nulls_and_blames_its_row() {
    let numbers = |rows: i32| (0..rows).map(|row| (row % 7 != 0).then_some(row * 20));
    let wide = Column::from_iter(numbers(2000))
        .cast(&Type::Float64)
        .unwrap();
    assert_eq!(
        wide,
        Column::from_iter(numbers(2000).map(|number| number.map(f64::from)))
    );
    assert_eq!(wide.cast(&Type::Int16).unwrap_err().place().row, Some(1639));
}

#[test]
fn decimals_agree_with_the_standard_librarys_integers_and_floats() {
    let mut random = Random(1);
    for bits in (1..=126).cycle().take(3000) {
        let unscaled =
            (i128::from(random.bits()) << 64 | i128::from(random.bits())) >> (127 - bits);
        let (scale, sign) = (1 + random.below(25), if unscaled < 0 { "-" } else { "" });
        let digits = format!("{:0width$}", unscaled.unsigned_abs(), width = scale + 1);
        let text = format!(
            "{sign}{}.{}",
            &digits[..digits.len() - scale],
            &digits[digits.len() - scale..]
        );
        let decimal = Decimal {
            unscaled,
            scale: scale as u16,
        };
        assert_eq!(
            (decimal.to_string(), text.parse().ok()),
            (text.clone(), Some(decimal))
        );
        assert_eq!(Ok(decimal.to_f64()), text.parse());
    }
    assert!(
        ["", "-", ".", "1.2.3", "--1", "1-"]
            .iter()
            .all(|text| text.parse::<Decimal>().is_err())
    );
}

#[test]
fn int96_counts_from_the_julian_day_of_1970() {
    let (millis, day) = (
        Type::Timestamp {
            unit: TimeUnit::Millis,
            utc: false,
        },
        86_400_000,
    );
    let at = |day, nanos_of_day| Some(Int96 { day, nanos_of_day });
    let column = Column::from([
        at(2_440_588, 1_000_000),
        None,
        at(2_440_587, 0),
        at(2_440_588, -1_000_000),
        at(-1, 0),
    ]);
    assert_eq!(
        column.cast(&millis).unwrap().values::<i64>().unwrap(),
        [1, 0, -day, -1, -2_440_589 * day]
    );
    assert_eq!(
        Column::from([None, at(2_440_588, 1)])
            .cast(&millis)
            .unwrap_err()
            .place()
            .row,
        Some(1)
    );
}

#[test]
fn text_between_offsets_is_checked_as_the_standard_library_checks_it() {
    let mut random = Random(2);
    for round in 0..300 {
        let letters = &["a", "b", "é", "語"][..2 + round % 3];
        let (count, longest) = (random.pick(&[3, 70, 1100]), random.pick(&[1, 5, 20]));
        let (mut data, mut offsets) = (b"unused".to_vec(), vec![6]);
        for _ in 0..count {
            (0..random.below(longest)).for_each(|_| data.extend(random.pick(letters).bytes()));
            offsets.push(data.len());
        }
        let (row, byte) = (1 + random.below(count - 1), random.below(data.len()));
        match round % 4 {
            0 => offsets[row] = offsets[row + 1].min(offsets[row] + 1),
            1 => data[byte] = 0xc3,
            _ => {}
        }
        let values: Vec<&[u8]> = offsets
            .windows(2)
            .map(|ends| &data[ends[0]..ends[1]])
            .collect();
        let views = Views::from_offsets(offsets.clone(), &Bytes::from(data.clone())).unwrap();
        assert!(views.iter().eq(values.iter().copied()));
        let views = Views::new(views.views().to_vec().into(), views.buffers().to_vec()).unwrap();
        let blamed = Column::new(Type::String, count, None, Data::Views(views))
            .err()
            .and_then(|e| e.place().row);
        assert_eq!(
            blamed,
            values
                .iter()
                .position(|value| str::from_utf8(value).is_err())
                .map(|row| row as u64)
        );
    }
    for offsets in [[0, 2, 1], [0, 2, 4]] {
        assert_eq!(
            Views::from_offsets(offsets, &Bytes::from("abc"))
                .unwrap_err()
                .place()
                .row,
            Some(1)
        );
    }
}

#[test]
fn only_a_null_list_loses_its_items() {
    let lists: Vec<Vec<i32>> = (0..130)
        .map(|row| vec![row; usize::from(row % 64 == 63)])
        .collect();
    let column = Column::from(lists.clone());
    for null in [0, 63, 64, 127, 129] {
        let valid: Bitmap = (0..130).map(|row| row != null).collect();
        let expected = lists
            .iter()
            .enumerate()
            .map(|(row, list)| (row != null).then_some(list));
        let made =
            Column::new(column.ty().clone(), 130, Some(valid), column.data().clone()).unwrap();
        assert_eq!(made, Column::from_iter(expected));
    }
}

#[test]
fn runs_of_nulls_survive_appending_and_taking_back() {
    type Row = Option<Vec<(i32, Option<Vec<bool>>)>>;
    let entry = |key, value| std::collections::BTreeMap::from([(key, value)]);
    let source = Column::from([Some(entry(1, Some(vec![true]))), Some(entry(2, None)), None]);
    let rows: [Row; 3] = [
        Some(vec![(1, Some(vec![true]))]),
        Some(vec![(2, None)]),
        None,
    ];
    let mut random = Random(3);
    for _ in 0..200 {
        let (mut builder, mut expected) = (ColumnBuilder::new(source.ty()), Vec::<Row>::new());
        for _ in 0..20 {
            let (row, count) = (random.below(3), random.pick(&[0, 1, 2, 70]));
            match random.below(5) {
                0 => {
                    builder.push_nulls(count);
                    expected.resize(expected.len() + count, None);
                }
                1 => {
                    builder.truncate(expected.len().saturating_sub(count));
                    expected.truncate(expected.len().saturating_sub(count));
                }
                step => {
                    let pushed = match step {
                        2 => builder.append(&source, row..row + 1),
                        _ => builder.push_value(source.value(row)),
                    };
                    pushed.unwrap();
                    expected.push(rows[row].clone());
                }
            }
        }
        assert_eq!(builder.finish().to_vec::<Row>().unwrap(), expected);
    }
}

#[test]
fn uuids_print_and_parse_as_the_uuid_crate_has_them() {
    let mut random = Random(4);
    for _ in 0..200 {
        let theirs = uuid::Uuid::from_u64_pair(random.bits(), random.bits());
        let (ours, mut text) = (lath::Uuid(theirs.into_bytes()), theirs.to_string());
        assert_eq!(
            (ours.to_string(), text.to_uppercase().parse().ok()),
            (text.clone(), Some(ours))
        );
        let place = random.below(36);
        text.replace_range(place..=place, random.pick(&["-", "g", "F", "+", "", "é"]));
        let expected = uuid::Uuid::parse_str(&text)
            .ok()
            .map(|uuid| lath::Uuid(uuid.into_bytes()));
        assert_eq!(text.parse().ok(), expected, "{text}");
    }
}
