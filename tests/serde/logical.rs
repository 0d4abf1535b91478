//! Dates, times, decimals and UUIDs, with the libraries that people use.

use std::fmt::Debug;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use lath::TimeUnit::{Micros, Millis, Nanos};
use lath::{Batch, Column, Schema, Type};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{One, first_as};

/// Checks that `value` is stored as the number `stored`, and is read from it.
#[track_caller]
fn is_stored_as<T: Serialize + DeserializeOwned + PartialEq + Debug>(
    value: T,
    ty: Type,
    stored: i64,
) {
    let column = Column::from(vec![stored]).cast(&ty).unwrap();
    let schema = Schema::of_with::<One<T>>(&[("a", ty)]).unwrap();
    assert_eq!(
        Batch::serialize(&schema, [One { a: &value }])
            .unwrap()
            .columns(),
        std::slice::from_ref(&column)
    );
    assert_eq!(first_as(column), Ok(value));
}

fn write_one<T: Serialize + DeserializeOwned>(value: T, ty: Type) -> Result<Column, String> {
    let batch = Batch::serialize(
        &Schema::of_with::<One<T>>(&[("a", ty)]).unwrap(),
        [One { a: value }],
    );
    batch
        .map(|batch| batch.into_columns().remove(0))
        .map_err(|error| error.to_string())
}

const UTC: Type = Type::Timestamp {
    unit: Micros,
    utc: true,
};
const LOCAL: Type = Type::Timestamp {
    unit: Micros,
    utc: false,
};
const MICROS: [i64; 4] = [0, -1, 1_709_211_900_250_000, 253_402_200_000_000_001];

#[test]
fn chrono_types_agree_with_their_own_counts() {
    for micros in MICROS {
        let at = DateTime::from_timestamp_micros(micros).unwrap();
        is_stored_as(at, UTC, micros);
        is_stored_as(
            at.with_timezone(&FixedOffset::east_opt(19_800).unwrap()),
            UTC,
            micros,
        );
        is_stored_as(at.naive_utc(), LOCAL, micros);
        is_stored_as(
            at.date_naive(),
            Type::Date,
            micros.div_euclid(86_400_000_000),
        );
        is_stored_as(
            at.time(),
            Type::Time {
                unit: Micros,
                utc: false,
            },
            micros.rem_euclid(86_400_000_000),
        );
    }
    is_stored_as(
        NaiveDate::from_ymd_opt(0, 12, 31).unwrap(),
        Type::Date,
        -719_163,
    );
}

#[test]
fn jiff_types_agree_with_their_own_counts() {
    for micros in MICROS {
        let at = jiff::Timestamp::from_microsecond(micros).unwrap();
        let civil = jiff::tz::Offset::UTC.to_datetime(at);
        is_stored_as(at, UTC, micros);
        is_stored_as(civil, LOCAL, micros);
        is_stored_as(civil.date(), Type::Date, micros.div_euclid(86_400_000_000));
        is_stored_as(
            civil.time(),
            Type::Time {
                unit: Nanos,
                utc: false,
            },
            micros.rem_euclid(86_400_000_000) * 1000,
        );
    }
}

#[test]
fn a_time_of_day_marked_as_utc_still_reads() {
    is_stored_as(
        NaiveTime::from_hms_opt(1, 0, 0).unwrap(),
        Type::Time {
            unit: Millis,
            utc: true,
        },
        3_600_000,
    );
}

#[test]
fn integers_are_ticks_and_days() {
    is_stored_as(1_500i64, UTC, 1_500);
    is_stored_as(19_782i32, Type::Date, 19_782);
    is_stored_as(19_782u64, Type::Date, 19_782);
}

#[test]
fn laths_own_values_can_be_fields() {
    is_stored_as(lath::Date(19_782), Type::Date, 19_782);
    is_stored_as(
        lath::Timestamp {
            ticks: 1,
            unit: Micros,
            utc: true,
        },
        UTC,
        1,
    );
}

#[test]
fn a_local_time_is_never_taken_for_utc() {
    let column = Column::from(vec![0i64]).cast(&LOCAL).unwrap();
    let error = first_as::<DateTime<Utc>>(column).unwrap_err();
    assert!(error.starts_with(
        r#"column "a", row 0: the timestamp(us) 1970-01-01T00:00:00.000000 was refused"#
    ));
    assert!(
        write_one(NaiveDateTime::default(), UTC)
            .unwrap_err()
            .ends_with("does not fit the type timestamp(us, utc)")
    );
}

#[test]
fn digits_are_never_dropped() {
    assert!(
        write_one(DateTime::from_timestamp_nanos(1), UTC)
            .unwrap_err()
            .contains("does not fit")
    );
    let cents = Type::Decimal {
        precision: 5,
        scale: 2,
    };
    assert!(
        write_one(rust_decimal::Decimal::new(1, 3), cents.clone())
            .unwrap_err()
            .contains("does not fit")
    );
    assert!(
        write_one(rust_decimal::Decimal::new(1000, 0), cents)
            .unwrap_err()
            .contains("does not fit")
    );
}

#[test]
fn decimals_are_exact() {
    let column = write_one(
        rust_decimal::Decimal::new(-123, 1),
        Type::Decimal {
            precision: 9,
            scale: 2,
        },
    )
    .unwrap();
    assert_eq!(column.values::<i32>().unwrap(), [-1230]);
    assert_eq!(
        first_as::<rust_decimal::Decimal>(column.clone())
            .unwrap()
            .to_string(),
        "-12.30"
    );
    assert_eq!(first_as(column.clone()), Ok(-12.3));
    assert_eq!(
        first_as::<i64>(column).unwrap_err(),
        r#"column "a", row 0: the value -12.30 does not fit i64"#
    );
}

#[test]
fn a_uuid_is_its_sixteen_bytes() {
    let id = uuid::Uuid::from_u128(0x0011_2233_4455_6677_8899_aabb_ccdd_eeff);
    let column = write_one(id, Type::Uuid).unwrap();
    assert_eq!(column.to_vec::<&[u8]>().unwrap(), [id.as_bytes()]);
    assert_eq!(first_as(column.clone()), Ok(id));
    assert_eq!(first_as(column), Ok(*id.as_bytes()));
}

#[test]
fn without_a_stated_type_a_date_stays_text() {
    crate::stores(
        [NaiveDate::from_ymd_opt(2024, 2, 29).unwrap()],
        [r#""2024-02-29""#],
    );
}

#[test]
fn wide_integers_need_39_digits_for_their_whole_range() {
    let most = 10i128.pow(38) - 1;
    crate::stores([most, -most], [&most.to_string(), &(-most).to_string()]);
    assert!(Batch::serialize(&Schema::of::<One<i128>>().unwrap(), [One { a: most + 1 }]).is_err());
    let wide = Type::Decimal {
        precision: 39,
        scale: 0,
    };
    assert_eq!(
        first_as(write_one(i128::MIN, wide.clone()).unwrap()),
        Ok(i128::MIN)
    );
    let column = write_one(u128::MAX, wide).unwrap();
    assert_eq!(column.value(0).to_string(), u128::MAX.to_string());
    assert_eq!(first_as(column.clone()), Ok(u128::MAX));
    assert!(
        first_as::<i128>(column)
            .unwrap_err()
            .ends_with("does not fit i128")
    );
}
