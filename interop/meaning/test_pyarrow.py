"""pyarrow sees its own layouts, extension types and metadata after every operation."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from interop.meaning.makers import ARROW
from interop.meaning.matrix import OPERATIONS, READS, Operation, Read, Sample, check

WORDS = ["hi", None, "thirteen bytes", "lo"]
COUNTS = [1, None, 86_399, 0]
LISTS = [[1, None], None, [], [2, 3]]
PAIRS = [[1, 2], [3, None], [5, 6], [7, 8]]
PRICES = [Decimal("1.50"), None, Decimal("-9.99"), Decimal("0.00")]
METRES = {"unit": "m"}


def dictionary(values: pa.Array, codes: str = "int32", ordered: bool = False) -> pa.Array:
    return pa.DictionaryArray.from_arrays(pa.array([2, None, 0, 1], codes), values, ordered=ordered)


def extension(kind: pa.DataType, values: list[Any]) -> pa.Array:
    return pa.ExtensionArray.from_storage(kind, pa.array(values, kind.storage_type))


def table(columns: dict[str | pa.Field, Any]) -> pa.Table:
    """A column's key is its name or, where it has more to say, its field."""
    columns = {"id": pa.array(range(4), pa.int32()), "spare": pa.array(COUNTS, pa.duration("s"))} | columns
    fields = [pa.field(key, values.type) if isinstance(key, str) else key for key, values in columns.items()]
    return pa.table(list(columns.values()), schema=pa.schema(fields))


GRADES = pa.array(["lo", "mid", "hi", "unused"])
TABLES = {
    "strings": table(
        {name: pa.array(WORDS, name) for name in ("string", "large_string", "binary", "large_binary")}
        | {name: pa.array(WORDS, name) for name in ("string_view", "binary_view")}
    ),
    "lists": table(
        {
            "list": pa.array(LISTS, pa.list_(pa.int32())),
            "large": pa.array(LISTS, pa.large_list(pa.int32())),
            "fixed": pa.array(PAIRS, pa.list_(pa.float32(), 2)),
            "large_of_fixed": pa.array([PAIRS, None, [], PAIRS], pa.large_list(pa.list_(pa.int8(), 2))),
            "map": pa.array([[("a", 1)], None, [], [("b", None)]], pa.map_(pa.large_string(), pa.duration("ms"))),
        }
    ),
    "list-views": table(
        {"view": pa.array(LISTS, pa.list_view(pa.int32())), "large": pa.array(LISTS, pa.large_list_view(pa.int32()))}
    ),
    "sorted-map": table({"map": pa.array([[("a", 1)], None, [], [("b", 2)]], pa.map_("string", "int8", True))}),
    "temporal": table(
        {f"duration_{unit}": pa.array(COUNTS, pa.duration(unit)) for unit in ("s", "ms", "us", "ns")}
        | {f"oslo_{unit}": pa.array(COUNTS, pa.timestamp(unit, "Europe/Oslo")) for unit in ("s", "ms", "us", "ns")}
        | {
            "offset": pa.array(COUNTS, pa.timestamp("us", "-03:30")),
            "time_s": pa.array(COUNTS, pa.time32("s")),
            "date64": pa.array([86_400_000, None, 0, -86_400_000], pa.date64()),
            "nested": pa.array(LISTS, pa.list_(pa.timestamp("ms", "Asia/Tokyo"))),
        }
    ),
    "decimals": table(
        {f"bits_{bits}": pa.array(PRICES, getattr(pa, f"decimal{bits}")(7, 2)) for bits in (32, 64, 128, 256)}
    ),
    "dictionaries": table(
        {codes: dictionary(GRADES, codes) for codes in ("int8", "uint8", "int16", "int32", "uint32", "int64")}
        | {
            "ordered": dictionary(GRADES, "int8", ordered=True),
            "of_bytes": dictionary(GRADES.cast(pa.binary())),
            "in_list": pa.ListArray.from_arrays([0, 2, 2, 3, 4], dictionary(GRADES)),
            "in_struct": pa.StructArray.from_arrays([dictionary(GRADES, ordered=True)], ["grade"]),
        }
    ),
    "dictionaries-of-numbers": table(
        {"integers": dictionary(pa.array([30, 10, 20]), ordered=True), "floats": dictionary(pa.array([0.5, 2.0, 1.0]))}
    ),
    "extensions": table(
        {
            "uuid": extension(pa.uuid(), [bytes(range(16)), None, bytes(16), b"\xff" * 16]),
            "json": extension(pa.json_(), ['{"a": 1}', None, "[]", "2"]),
            "large_json": extension(pa.json_(pa.large_string()), ['{"a": 1}', None, "[]", "2"]),
            "bool8": extension(pa.bool8(), [1, None, 0, 1]),
            "tensor": extension(pa.fixed_shape_tensor(pa.float32(), [1, 2], dim_names=["y", "x"]), PAIRS),
            "opaque": extension(pa.opaque(pa.binary(), "ring", "example"), WORDS),
            "flags": pa.ListArray.from_arrays([0, 2, 2, 3, 4], extension(pa.bool8(), [1, None, 0, 1])),
        }
    ),
    "metadata": table(
        {
            pa.field("length", pa.int64(), metadata=METRES): COUNTS,
            pa.field("required", pa.int64(), nullable=False, metadata={"PARQUET:field_id": "7"}): [1, 2, 3, 4],
            pa.field("bytes", pa.int64(), metadata={b"raw": b"\xff\x00", b"empty": b""}): COUNTS,
            pa.field("unknown", pa.int64(), metadata={"ARROW:extension:name": "example.count"}): COUNTS,
            "struct": pa.array([{"x": 1}] * 4, pa.struct([pa.field("x", pa.int8(), metadata=METRES)])),
            "list": pa.array(LISTS, pa.list_(pa.field("element", pa.int8(), metadata=METRES))),
            "null": pa.nulls(4),
        }
    ).replace_schema_metadata({"origin": "gauge 7"}),
}


@pytest.fixture(scope="module", params=TABLES)
def sample(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Sample:
    return Sample(ARROW, TABLES[request.param], tmp_path_factory.mktemp("pyarrow"))


@pytest.mark.parametrize("read", READS)
def test_a_read_gives_pyarrow_its_own_table(sample: Sample, read: Read) -> None:
    found, variant = read(sample)
    ARROW.assert_same(pa.table(found), sample.expected(variant))


@pytest.mark.parametrize("operation", OPERATIONS)
def test_pyarrow_reads_its_own_table(sample: Sample, operation: Operation, tmp_path: Path) -> None:
    check(sample, operation, tmp_path)
