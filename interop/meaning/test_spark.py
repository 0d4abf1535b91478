"""Spark sees its own dates, timestamps and intervals after every operation, in both of its calendars."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import DataFrame, SparkSession

import lath
from interop import cli
from interop.meaning.makers import Maker
from interop.meaning.matrix import ON_FILES, Operation, Sample, check
from interop.meaning.refusals import APPENDS, FILE_APPENDS, FOLDER_APPENDS, JOINS, Combine, assert_refused, refused

# Each column's name, type and metadata, and the rows as Spark prints them.
Seen = tuple[list[Any], list[str]]


@dataclass
class Spark(Maker):
    session: SparkSession
    calendar: str
    """How dates and INT64 timestamps are written: LEGACY or CORRECTED."""
    int96_calendar: str | None = None
    """If given, timestamps are written as INT96, in this calendar."""
    zone: str = "UTC"
    """The writer's zone, on which the old calendar's timestamps depend. The reader's is always UTC."""

    # Nanoseconds reach back only to 1677.
    read_options = MappingProxyType({"int96_unit": "us"})

    @contextmanager
    def configured(self) -> Iterator[None]:
        settings = {
            "spark.sql.parquet.datetimeRebaseModeInWrite": self.calendar,
            "spark.sql.parquet.int96RebaseModeInWrite": self.int96_calendar or "CORRECTED",
            "spark.sql.parquet.outputTimestampType": "INT96" if self.int96_calendar else "TIMESTAMP_MICROS",
            "spark.sql.session.timeZone": self.zone,
        }
        before = {name: str(self.session.conf.get(name)) for name in settings}
        try:
            for name, value in settings.items():
                self.session.conf.set(name, value)
            yield
        finally:
            for name, value in before.items():
                self.session.conf.set(name, value)

    def write(self, data: DataFrame, path: Path) -> None:
        folder = path.with_suffix(".spark")
        with self.configured():
            data.coalesce(1).write.parquet(str(folder))
        (part,) = folder.glob("*.parquet")
        shutil.move(part, path)

    def read(self, path: Path) -> Seen:
        rows = self.session.read.parquet(str(path))
        printed = [row[0] for row in rows.selectExpr("cast(struct(*) as string)").collect()]
        # Spark reads the parts of a folder in order of size.
        return [field.jsonValue() for field in rows.schema], sorted(printed) if path.is_dir() else printed

    def halves(self, data: DataFrame) -> tuple[DataFrame, DataFrame]:
        return data.where("id < 2"), data.where("id >= 2")

    def select(self, data: DataFrame) -> DataFrame:
        return data.select(*data.columns[2:], "id")

    def widen(self, data: DataFrame) -> DataFrame:
        return data.withColumn("id", data.id.cast("long"))

    def assert_same(self, actual: Seen, expected: Seen) -> None:
        assert actual[1] == expected[1]
        assert actual[0] == expected[0]


ROWS = """
    SELECT id, interval '1' day AS spare, day, moment, cast(day AS timestamp_ntz) AS wall_clock,
        array(day) AS days, named_struct('at', moment) AS event, map(id, day) AS day_by_id,
        make_ym_interval(id, 2) AS months, make_dt_interval(id, 2, 3, 4.5) AS span, interval '7' year AS years,
        array(interval '1:30' hour to minute) AS spans
    FROM VALUES
        (0, date'1000-01-01', timestamp'1000-01-01 12:00:00.000001Z'),
        (1, date'2024-02-29', timestamp'1883-01-01 00:00:00Z'),
        (2, date'0001-01-01', timestamp'1582-10-04 01:02:03Z'),
        (3, NULL, timestamp'9999-12-30 23:59:59.999999Z') AS t(id, day, moment)
"""
WRITERS = {
    "new-calendar": ("CORRECTED", None, "UTC"),
    "old-calendar": ("LEGACY", None, "America/Los_Angeles"),
    "int96-new-calendar": ("LEGACY", "CORRECTED", "UTC"),
    "int96-old-calendar": ("CORRECTED", "LEGACY", "America/Los_Angeles"),
}


@pytest.fixture(scope="module", params=WRITERS)
def sample(request: pytest.FixtureRequest, spark: SparkSession, tmp_path_factory: pytest.TempPathFactory) -> Sample:
    rows = spark.sql(ROWS).withMetadata("day", {"comment": "when it was signed"})
    return Sample(Spark(spark, *WRITERS[request.param]), rows, tmp_path_factory.mktemp("spark"))


def test_a_read_gives_dates_as_stored_and_their_calendar(sample: Sample) -> None:
    found = pa.table(sample.table("whole"))
    stored = pq.read_table(sample.file("whole"), coerce_int96_timestamp_unit="us")
    assert found.schema.metadata == stored.schema.metadata
    assert found.select(["day", "moment", "months", "span"]).equals(stored.select(["day", "moment", "months", "span"]))


@pytest.mark.parametrize("operation", ON_FILES)
def test_spark_reads_its_own_rows(sample: Sample, operation: Operation, tmp_path: Path) -> None:
    check(sample, operation, tmp_path)


OLD_DAY, NEW_DAY = "date'1000-01-01'", "date'2024-02-29'"
# Takes a calendar and a value in SQL, and gives Spark's file of that value in a column named "signed".
OneValue = Callable[[str, str], Path]


@pytest.fixture(scope="module")
def one_value(spark: SparkSession, tmp_path_factory: pytest.TempPathFactory) -> OneValue:
    @cache
    def write(calendar: str, value: str) -> Path:
        path = tmp_path_factory.mktemp("spark") / "value.parquet"
        maker = Spark(spark, calendar, calendar if value.startswith("timestamp") else None)
        maker.write(spark.sql(f"SELECT {value} AS signed"), path)
        return path

    return write


@pytest.fixture(scope="module")
def two_zones(spark: SparkSession, tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    """One old instant, which the old calendar stores as two different numbers."""
    paths = [tmp_path_factory.mktemp("spark") / "value.parquet" for _ in range(2)]
    for path, zone in zip(paths, ["America/Los_Angeles", "Asia/Tokyo"]):
        Spark(spark, "LEGACY", zone=zone).write(spark.sql("SELECT timestamp'1000-01-01 00:00:00Z' AS signed"), path)
    return paths


def printed(spark: SparkSession, path: Path) -> list[str]:
    return [row[0] for row in spark.read.parquet(str(path)).selectExpr("cast(signed as string)").collect()]


def test_joined_files_keep_the_old_calendar(spark: SparkSession, one_value: OneValue, out: Path) -> None:
    cli.lath("convert", one_value("LEGACY", OLD_DAY), one_value("LEGACY", NEW_DAY), out)
    assert printed(spark, out) == ["1000-01-01", "2024-02-29"]


@pytest.mark.parametrize("combine", FILE_APPENDS)
@pytest.mark.parametrize(("target", "added"), [("CORRECTED", "LEGACY"), ("LEGACY", "CORRECTED")])
def test_an_append_of_recent_dates_leaves_the_targets_calendar(
    spark: SparkSession, one_value: OneValue, target: str, added: str, combine: Combine, out: Path
) -> None:
    combine(one_value(target, OLD_DAY), one_value(added, NEW_DAY), out)()
    assert printed(spark, out) == ["1000-01-01", "2024-02-29"]


def test_recent_dates_of_two_calendars_are_joined(spark: SparkSession, one_value: OneValue, out: Path) -> None:
    cli.lath("convert", one_value("LEGACY", NEW_DAY), one_value("CORRECTED", NEW_DAY), out)
    assert printed(spark, out) == ["2024-02-29", "2024-02-29"]


@pytest.mark.parametrize("combine", JOINS + FILE_APPENDS)
@pytest.mark.parametrize(("first", "second"), [("CORRECTED", "LEGACY"), ("LEGACY", "CORRECTED")])
def test_old_dates_of_two_calendars_are_refused(
    one_value: OneValue, first: str, second: str, combine: Combine, out: Path
) -> None:
    calendars = ("(?i:legacy|julian|hybrid|old)", "(?i:gregorian)")
    assert_refused(combine, one_value(first, OLD_DAY), one_value(second, OLD_DAY), out, "signed", *calendars)


def test_old_int96_timestamps_of_two_calendars_are_refused(one_value: OneValue, out: Path) -> None:
    old, new = (one_value(calendar, "timestamp'1000-01-01 00:00:00Z'") for calendar in ("LEGACY", "CORRECTED"))
    assert_refused(JOINS[0], old, new, out, "signed", "(?i:legacy|julian|hybrid|old)", "(?i:gregorian)")


@pytest.mark.parametrize("combine", JOINS + FILE_APPENDS)
def test_old_timestamps_from_two_writers_zones_are_refused(two_zones: list[Path], combine: Combine, out: Path) -> None:
    first, second = two_zones
    # A join of two calendars is in the Gregorian.
    assert_refused(combine, first, second, out, "signed", "America/Los_Angeles", "Asia/Tokyo|Gregorian")


def test_an_old_date_from_python_is_refused_by_a_file_of_the_old_calendar(one_value: OneValue, out: Path) -> None:
    shutil.copy(one_value("LEGACY", OLD_DAY), out)
    with refused(out, "signed", "(?i:legacy|julian|hybrid|old)", "(?i:gregorian)"):
        lath.write(out, pa.table({"signed": [date(1000, 1, 1)]}), append=True)


@pytest.mark.parametrize("combine", FOLDER_APPENDS)
def test_old_dates_of_two_calendars_never_shift_in_a_folder(
    spark: SparkSession, one_value: OneValue, combine: Combine, out: Path
) -> None:
    """Spark takes the calendar from each part, so either of a refusal and a part with its own calendar is right."""
    add_rows = combine(one_value("LEGACY", OLD_DAY), one_value("CORRECTED", OLD_DAY), out)
    try:
        add_rows()
    except (cli.LathError, lath.Error) as refusal:
        message, rows = str(refusal), 1
    else:
        message, rows = "signed", 2
    assert "signed" in message
    assert printed(spark, out) == ["1000-01-01"] * rows


@pytest.mark.parametrize("combine", JOINS + APPENDS)
def test_an_interval_beside_a_plain_integer_is_refused(one_value: OneValue, combine: Combine, out: Path) -> None:
    span, count = one_value("CORRECTED", "interval '1' day"), one_value("CORRECTED", "1L")
    assert_refused(combine, span, count, out, "signed", "interval", "long|int64|bigint")
