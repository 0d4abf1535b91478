"""Makes the files in this folder with other writers. See README.md beside it."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.parquet.encryption import create_encryption_properties

from interop import generate, values
from interop.peers import arrow_rs, write_duckdb, write_encoded

HERE = Path(__file__).parent


def expect(name: str, table: pa.Table) -> None:
    """Records the values that every `name.*.parquet` must give."""
    rows = zip(*values.columns(table).values())
    lines = ["\t".join(table.column_names), *("\t".join(map(values.text, row)) for row in rows)]
    (HERE / f"{name}.expected").write_text("".join(line + "\n" for line in lines), encoding="utf-8")


def random_table(name: str, schema: pa.Schema, rows: int, distinct: int | None = None) -> pa.Table:
    table = generate.table(Random(name), schema, rows, distinct)
    expect(name, table)
    return table


def page_versions(stem: str) -> Iterator[tuple[Path, dict[str, object]]]:
    for version in (1, 2):
        yield HERE / f"{stem}-v{version}.parquet", {"data_page_version": f"{version}.0", "store_schema": False}


def encodings() -> None:
    """Every pair of physical type and encoding: required, optional and in a list, over several pages."""
    table = random_table("encodings", generate.three_ways(generate.PHYSICAL | {"int96": pa.timestamp("ns")}), 300)
    shared = {"compression": "none", "max_rows_per_page": 140, "use_deprecated_int96_timestamps": True}
    shared["write_statistics"] = False
    for name, preferred in {
        "plain": [],
        "delta": ["DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY", "RLE"],
        "split": ["BYTE_STREAM_SPLIT", "DELTA_LENGTH_BYTE_ARRAY"],
    }.items():
        for path, options in page_versions(f"encodings.pyarrow-{name}"):
            write_encoded(table, path, preferred, **shared, **options)
    for path, options in page_versions("encodings.pyarrow-dictionary"):
        pq.write_table(table, path, **shared, **options)
    for path, options in page_versions("encodings.pyarrow-fallback"):
        pq.write_table(table, path, dictionary_pagesize_limit=150, write_batch_size=50, **shared, **options)


def alp() -> None:
    """Pages of more than one vector, with nulls, exceptions, and a column that is all exceptions."""
    rng = Random("alp")
    schema = generate.three_ways({"f32": pa.float32(), "f64": pa.float64()})
    table = generate.table(rng, schema, 1100)
    table = table.append_column("constant", [[-12.75] * 1100])
    table = table.append_column("noise", [[rng.random() * 1e-30 if i % 40 == 0 else None for i in range(1100)]])
    expect("alp", table)
    arrow_rs("write", HERE / "alp.arrow-rs-v1.parquet", "uncompressed", "parquet_1_0", 1060, "alp", given=table)
    arrow_rs("write", HERE / "alp.arrow-rs-v2.parquet", "uncompressed", "parquet_2_0", 400, "alp", given=table)


def types() -> None:
    """Every logical type that pyarrow writes, and the same values in the older annotations and other storage."""
    table = random_table("types", generate.flat(generate.EVERY), 40)
    pq.write_table(table, HERE / "types.pyarrow.parquet", compression="none")
    write_encoded(
        table,
        HERE / "types.pyarrow-delta.parquet",
        ["DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"],
        compression="none",
        store_schema=False,
        store_decimal_as_integer=True,
        write_time_adjusted_to_utc=True,
    )
    split = ["BYTE_STREAM_SPLIT", "DELTA_LENGTH_BYTE_ARRAY"]
    write_encoded(table, HERE / "types.pyarrow-split.parquet", split, compression="none", store_schema=False)


def codecs() -> None:
    schema = pa.schema({"id": pa.int64(), "name": pa.string(), "scores": pa.list_(pa.float32())})
    table = random_table("codecs", schema, 300, distinct=12)
    for codec in ("none", "snappy", "gzip", "zstd", "lz4", "brotli"):
        for path, options in page_versions(f"codecs.pyarrow-{codec}"):
            pq.write_table(table, path, compression=codec, use_dictionary=["id"], max_rows_per_page=128, **options)


def nesting() -> None:
    def required(name: str, kind: pa.DataType) -> pa.Field:
        return pa.field(name, kind, nullable=False)

    point = pa.struct([required("x", pa.int32()), ("y", pa.float64())])
    person = pa.struct({"name": pa.string(), "home": point, "tags": pa.list_(pa.string())})
    schema = pa.schema(
        [
            required("id", pa.int32()),
            ("person", person),
            ("points", pa.list_(point)),
            required("dense", pa.list_(required("element", pa.int16()))),
            ("cube", pa.list_(pa.list_(pa.list_(pa.int8())))),
            required("embedding", pa.list_(required("element", pa.float32()), 4)),
            ("counts", pa.map_(pa.string(), pa.int64())),
            ("deep", pa.map_(pa.int32(), pa.list_(pa.struct({"flags": pa.map_(pa.string(), pa.bool_())})))),
        ]
    )
    table = random_table("nested", schema, 120, distinct=30)
    for path, options in page_versions("nested.pyarrow"):
        pq.write_table(table, path, compression="none", max_rows_per_page=17, row_group_size=70, **options)
    pq.write_table(table, HERE / "nested.pyarrow-item.parquet", compression="none", use_compliant_nested_type=False)
    write_duckdb(table, HERE / "nested.duckdb.parquet", "COMPRESSION uncompressed")
    pl.DataFrame(table).write_parquet(HERE / "nested.polars.parquet", compression="uncompressed", data_page_size=256)


def indexes() -> None:
    """Four row groups of sorted ids, with pages that do not line up between columns."""
    rng = Random("indexed")
    cities = ["Lima", "Oslo", "Accra", "Hà Nội", "Ulaanbaatar, Mongolia"]
    ids = range(1000)
    table = pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "city": [rng.choice(cities[: 2 + i // 250]) for i in ids],
            "fare": [None if 300 <= i < 450 or i % 7 == 0 else rng.randrange(400) / 4 for i in ids],
            "stops": pa.array([[i % 10] * (i % 4) if i % 9 else None for i in ids], pa.list_(pa.int32())),
        }
    )
    expect("indexed", table)
    for path, options in page_versions("indexed.pyarrow"):
        pq.write_table(
            table.replace_schema_metadata({"origin": "testdata"}),
            path,
            compression="none",
            row_group_size=250,
            use_dictionary=["city"],
            data_page_size=300,
            write_batch_size=10,
            max_rows_per_page=90,
            write_page_index=True,
            write_page_checksum=True,
            bloom_filter_options={"id": {"ndv": 250, "fpp": 0.01}, "city": {"ndv": 5, "fpp": 0.01}},
            sorting_columns=[pq.SortingColumn(0)],
            **(options | {"store_schema": True}),
        )
    pl.DataFrame(table).write_parquet(HERE / "indexed.polars.parquet", row_group_size=250, data_page_size=512)
    write_duckdb(table, HERE / "indexed.duckdb.parquet")


def other_writers() -> None:
    table = random_table("portable", generate.flat(generate.PORTABLE | generate.UNSIGNED), 150, distinct=60)
    write_duckdb(table, HERE / "portable.duckdb-v1.parquet", "COMPRESSION uncompressed")
    modern = "PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 0, COMPRESSION zstd"
    write_duckdb(table, HERE / "portable.duckdb-v2.parquet", modern)
    pl.DataFrame(table).write_parquet(HERE / "portable.polars.parquet", compression="lz4", row_group_size=100)

    path = HERE / "special.duckdb.parquet"
    query = """SELECT
        to_months(i::INT) + to_days(2 * i::INT) + to_milliseconds(1001 * i) AS "interval",
        (['sad', 'ok', NULL][i + 1])::ENUM('sad', 'ok') AS mood,
        ('00112233-4455-6677-8899-aabbccddeef' || i)::UUID AS uuid,
        ('{"n":' || i || '}')::JSON AS json,
        '12:34:56.789+00'::TIMETZ AS time_utc,
        ('POINT (' || i || ' 2)')::GEOMETRY AS geometry,
        {'n': i}::VARIANT AS variant
        FROM range(3) AS rows(i)"""
    write_duckdb(query, path, "COMPRESSION uncompressed, GEOPARQUET_VERSION 'V2'")
    expect("special", pq.read_table(path))


def pandas_frames() -> None:
    rows = range(120)
    frame = pd.DataFrame(
        {
            "flag": [i % 3 == 0 for i in rows],
            "count": pd.array([None if i % 5 == 0 else i * i - 500 for i in rows], "Int32"),
            "unsigned": pd.array([2**64 - 1 - i for i in rows], "uint64"),
            "ratio": [i / 8 for i in rows],
            "name": pd.Series([generate.WORDS[i % 10] if i % 4 else None for i in rows], dtype=object),
            "kind": pd.Categorical([["red", "green", None][i % 3] for i in rows]),
            "when": pd.to_datetime([(i - 60) * 10**16 + i for i in rows], unit="ns"),
        }
    )
    expect("frame", pa.Table.from_pandas(frame))
    fastparquet.write(str(HERE / "frame.fastparquet.parquet"), frame, row_group_offsets=50)
    fastparquet.write(str(HERE / "frame.fastparquet-int96.parquet"), frame, compression="GZIP", times="int96")
    fastparquet.write(str(HERE / "frame.fastparquet-lz4.parquet"), frame, compression="LZ4")


def trips() -> None:
    """The made-up taxi trips that the docs and examples read."""
    rows = range(200)
    columns = {
        "id": list(rows),
        "city": [["Oslo", "Lima", "Accra", "Hanoi"][i * i % 7 % 4] for i in rows],
        "driver": [f"driver {i * 7 % 23}" if i % 9 else None for i in rows],
        "fare": [i * 37 % 320 / 4 + 3 for i in rows],
        "tip": [i % 8 / 2 if i % 3 else None for i in rows],
        "started": pa.array([1_709_200_000_000 + i * 421_000 for i in rows], pa.timestamp("ms", "UTC")),
        "tags": [["airport", "night", "shared"][i % 3 : i % 4] for i in rows],
    }
    expect("trips", pa.table(columns))
    pq.write_table(pa.table(columns), HERE / "trips.parquet", row_group_size=100, write_page_index=True)


def empty() -> None:
    table = random_table("empty", pa.schema({"id": pa.int64(), "tags": pa.list_(pa.string())}), 0)
    pq.write_table(table, HERE / "empty.pyarrow.parquet", compression="none")
    write_duckdb(table, HERE / "empty.duckdb.parquet", "COMPRESSION uncompressed")
    pl.DataFrame(table).write_parquet(HERE / "empty.polars.parquet", compression="uncompressed")


def meaning() -> None:
    folder = HERE / "meaning"
    folder.mkdir(exist_ok=True)
    frame = pd.DataFrame(
        {
            "level": pd.Categorical(["hi", "lo", "mid", None], ["lo", "mid", "hi", "unused"], ordered=True),
            "count": pd.array([2**53 + 1, None, 3, 4], "Int64"),
            "wait": pd.to_timedelta([1, 2, 3, 4], "s").as_unit("us"),
            "at": pd.date_range("2020", periods=4, tz="Asia/Tokyo", unit="us"),
            "month": pd.period_range("2020", periods=4, freq="M"),
        },
        index=pd.RangeIndex(5, 9, name="row"),
    )
    frame.to_parquet(folder / "frame.pandas.parquet", row_group_size=2)
    levels = pa.DictionaryArray.from_arrays(pa.array([1, 0, 1], pa.int8()), ["b", "a", "unused"], ordered=True)
    kinds = {
        "seconds": pa.array([1, None], pa.duration("s")),
        "pair": pa.array([[1, 2], None], pa.list_(pa.int32(), 2)),
        "large": pa.array([["a"], None], pa.large_list(pa.large_string())),
        "view": pa.array([b"a", None], pa.binary_view()),
        "list_view": pa.array([[1], None], pa.list_view(pa.int8())),
        "narrow": pa.array([1, None], pa.decimal32(3, 1)),
        "sorted": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.duration("ns"), keys_sorted=True)),
        "levels": pa.ListArray.from_arrays([0, 2, 3], levels),
        "flag": pa.array([1, None], pa.int8()).cast(pa.bool8()),
    }
    noted = pa.field("noted", pa.int8(), metadata={"unit": "m"})
    pq.write_table(pa.table(kinds).append_column(noted, pa.array([1, 2], pa.int8())), folder / "kinds.pyarrow.parquet")
    polars_kinds = {
        "enum": pl.Series(["a;", "z"], dtype=pl.Enum(["z", "é", "a;"])),
        "big": pl.Series([-2, None], dtype=pl.Int128),
        "nothing": pl.Series([None, None]),
    }
    pl.DataFrame(polars_kinds).write_parquet(folder / "kinds.polars.parquet")


def encrypted() -> None:
    for name, plaintext in (("footer", False), ("columns", True)):
        properties = create_encryption_properties(b"not a secret key", plaintext_footer=plaintext)
        pq.write_table(pa.table({"id": [1, 2, 3]}), HERE / f"{name}.encrypted", encryption_properties=properties)


if __name__ == "__main__":
    for make in (
        encodings,
        alp,
        types,
        codecs,
        nesting,
        indexes,
        other_writers,
        pandas_frames,
        trips,
        empty,
        meaning,
        encrypted,
    ):
        make()
