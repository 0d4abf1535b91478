"""Seeded random Arrow tables: every type, extreme values, runs, and nulls in bursts."""

import math
import struct
from collections.abc import Callable, Sequence
from decimal import Decimal
from random import Random
from typing import Any

import pyarrow as pa

from interop.values import NANOS, is_list

# One Arrow type for each Parquet physical type. pyarrow writes INT96 in place of a timestamp when asked to.
PHYSICAL = {
    "bool": pa.bool_(),
    "i32": pa.int32(),
    "i64": pa.int64(),
    "f32": pa.float32(),
    "f64": pa.float64(),
    "text": pa.string(),
    "fixed": pa.binary(3),
}
# The types that every peer can hold without changing a value.
PORTABLE = {name: kind for name, kind in PHYSICAL.items() if name != "fixed"} | {
    "i8": pa.int8(),
    "i16": pa.int16(),
    "bytes": pa.binary(),
    "date": pa.date32(),
    "timestamp_ms_utc": pa.timestamp("ms", "UTC"),
    "timestamp_us_utc": pa.timestamp("us", "UTC"),
    "timestamp_us": pa.timestamp("us"),
    "decimal_4": pa.decimal128(4, 2),
    "decimal_9": pa.decimal128(9, 0),
    "decimal_18": pa.decimal128(18, 6),
    "decimal_38": pa.decimal128(38, 10),
}
UNSIGNED = {"u8": pa.uint8(), "u16": pa.uint16(), "u32": pa.uint32(), "u64": pa.uint64()}
EVERY = (
    PORTABLE
    | UNSIGNED
    | {
        "fixed": pa.binary(3),
        "f16": pa.float16(),
        "time_ms": pa.time32("ms"),
        "time_us": pa.time64("us"),
        "time_ns": pa.time64("ns"),
        "timestamp_ms": pa.timestamp("ms"),
        "timestamp_ns": pa.timestamp("ns"),
        "timestamp_ns_utc": pa.timestamp("ns", "UTC"),
        "decimal_76": pa.decimal256(76, 20),
        "uuid": pa.uuid(),
        "json": pa.json_(),
        "null": pa.null(),
    }
)
# Lengths lie on both sides of the 12 bytes that fit in a string view.
WORDS = [
    "",
    "a",
    "Oslo",
    "twelve bytes",
    "thirteen byte",
    "naïve",
    "日本語",
    "🦀",
    'tab\t"quote"\\\n',
    "prefix/shared/",
]
DOCUMENTS = ['{"a":1}', "[1,2,3]", '"text"', '{"nested":{"list":[true,null]}}']


def integer(rng: Random, low: int, high: int) -> int:
    """Any magnitude is as likely as any other, and both ends come up often."""
    if rng.random() < 0.06:
        return rng.choice([low, high, 0])
    return rng.randint(low, high) >> rng.randrange(high.bit_length())


def number(rng: Random, bits: int) -> float:
    if rng.random() < 0.08:
        return rng.choice([math.nan, math.inf, -math.inf, -0.0, 0.0, 2.0**-20, 65504.0])
    code = {16: "e", 32: "f", 64: "d"}[bits]
    return float(struct.unpack(code, struct.pack(code, rng.randint(-99999, 99999) / rng.choice([8, 8, 100])))[0])


def scalar(rng: Random, kind: pa.DataType) -> Any:
    types = pa.types
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_signed_integer(kind):
        return integer(rng, -(2 ** (kind.bit_width - 1)), 2 ** (kind.bit_width - 1) - 1)
    if types.is_unsigned_integer(kind):
        return integer(rng, 0, 2**kind.bit_width - 1)
    if types.is_floating(kind):
        return number(rng, kind.bit_width)
    if types.is_decimal(kind):
        return Decimal(f"{integer(rng, 1 - 10**kind.precision, 10**kind.precision - 1)}e-{kind.scale}")
    if types.is_date(kind):
        return integer(rng, -100_000, 2_000_000)
    if types.is_time(kind):
        return integer(rng, 0, 86_400 * 10**9 // NANOS[kind.unit] - 1)
    if types.is_timestamp(kind):
        return integer(rng, -(2 * 10**18 // NANOS[kind.unit]), 9 * 10**18 // NANOS[kind.unit])
    if types.is_string(kind):
        return rng.choice(WORDS) + rng.choice(["", str(rng.randrange(10_000))])
    if types.is_binary(kind):
        return rng.randbytes(rng.choice([0, 1, 4, 12, 13]))
    if types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    if kind == pa.uuid():
        return rng.randbytes(16)
    return rng.choice(DOCUMENTS) if kind == pa.json_() else None


def source(rng: Random, field: pa.Field, distinct: int | None) -> Callable[[], Any]:
    """A function that gives the field's next value. Each leaf has at most `distinct` different values."""
    present = present_source(rng, field.type, distinct)
    if not field.nullable:
        return present
    chance = 0.2

    def maybe() -> Any:
        nonlocal chance
        if rng.random() < 0.02:
            chance = rng.choice([0, 0, 0.1, 0.2, 0.5, 1])
        return None if rng.random() < chance else present()

    return maybe


def present_source(rng: Random, kind: pa.DataType, distinct: int | None) -> Callable[[], Any]:
    if pa.types.is_struct(kind):
        fields = {field.name: source(rng, field, distinct) for field in kind}
        return lambda: {name: draw() for name, draw in fields.items()}
    if pa.types.is_map(kind):
        key, value = source(rng, kind.key_field, None), source(rng, kind.item_field, distinct)
        return lambda: list({key(): value() for _ in range(rng.randrange(4))}.items())
    if is_list(kind):
        item = source(rng, kind.value_field, distinct)
        lengths = [kind.list_size] if pa.types.is_fixed_size_list(kind) else [0, 1, 1, 2, 3]
        return lambda: [item() for _ in range(rng.choice(lengths))]
    pool = [scalar(rng, kind) for _ in range(distinct or 0)]
    last, repeats = None, 0

    def draw() -> Any:
        nonlocal last, repeats
        if repeats == 0:
            last = rng.choice(pool) if pool else scalar(rng, kind)
            repeats = rng.randrange(8, 30) if rng.random() < 0.01 else 1
        repeats -= 1
        return last

    return draw


def storage(field: pa.Field) -> pa.Field:
    """The field without extension types, which pyarrow cannot build from nested Python values."""
    kind = field.type
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(storage, kind)))
    if pa.types.is_map(kind):
        return field.with_type(pa.map_(kind.key_field, storage(kind.item_field)))
    if pa.types.is_list(kind):
        return field.with_type(pa.list_(storage(kind.value_field)))
    return field.with_type(getattr(kind, "storage_type", kind))


def table(rng: Random, schema: pa.Schema, rows: int, distinct: int | None = None) -> pa.Table:
    """Random rows of the given schema."""
    sources = [source(rng, field, distinct) for field in schema]
    arrays = [pa.array([draw() for _ in range(rows)], storage(f).type).view(f.type) for draw, f in zip(sources, schema)]
    return pa.Table.from_arrays(arrays, schema=schema)


def flat(types: dict[str, pa.DataType]) -> pa.Schema:
    """One optional column of each type."""
    return pa.schema(types.items())


def three_ways(types: dict[str, pa.DataType]) -> pa.Schema:
    """Each type as a required column, an optional column and a list."""
    return pa.schema(
        field
        for name, kind in types.items()
        for field in (
            pa.field(f"{name}_required", kind, nullable=False),
            pa.field(f"{name}_optional", kind),
            pa.field(f"{name}_list", pa.list_(kind)),
        )
    )


def random_field(rng: Random, name: str, leaves: Sequence[pa.DataType], depth: int) -> pa.Field:
    """A field of lists, maps and structs, nested at most `depth` deep."""
    shape = rng.choice(["leaf", "leaf", "list", "struct", "map"]) if depth else "leaf"
    if shape == "list":
        kind = pa.list_(random_field(rng, "element", leaves, depth - 1))
    elif shape == "struct":
        kind = pa.struct([random_field(rng, f"f{i}", leaves, depth - 1) for i in range(rng.randint(1, 3))])
    elif shape == "map":
        kind = pa.map_(rng.choice([pa.string(), pa.int32()]), random_field(rng, "value", leaves, depth - 1))
    else:
        kind = rng.choice(leaves)
    return pa.field(name, kind, nullable=rng.random() < 0.7)


def random_table(rng: Random, types: dict[str, pa.DataType], depth: int = 3) -> pa.Table:
    """A table of random shape and size over the given leaf types."""
    # pyarrow builds an invalid array from a null struct that has a field of the null type.
    leaves = [kind for kind in types.values() if kind != pa.null()]
    schema = pa.schema(random_field(rng, f"c{i}", leaves, depth) for i in range(rng.randint(2, 7)))
    rows = rng.choice([1, 7, 64, 300, 1025, 2500])
    return table(rng, schema, rows, rng.choice([None, None, 1, 2, 20, 600]))
