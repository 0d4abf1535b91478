"""pyarrow reads what a nested Rust struct wrote, and the struct reads what pyarrow wrote."""

import subprocess
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq

from interop.cli import ROOT


def example(*args: object) -> subprocess.CompletedProcess[str]:
    """Runs examples/structs.rs."""
    command = [str(ROOT / "target/debug/examples/structs"), *map(str, args)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def orders() -> list[dict[str, Any]]:
    """The example's two samples."""
    return [
        {
            "id": UUID(int=1),
            "placed": datetime(2024, 2, 29, 13, 5, 0, 250_000, UTC),
            "city": "Oslo",
            "note": "ring twice",
            "status": "shipped",
            "delivery": {"pickup": None, "courier": {"position": [59.91, 10.75]}},
            "items": [{"product": "tea", "price": Decimal("4.50")}, {"product": "teapot", "price": Decimal("29.99")}],
            "ratings": [(2023, 4.5), (2024, 5.0)],
        },
        {
            "id": UUID(int=2),
            "placed": datetime(1970, 1, 1, tzinfo=UTC),
            "city": "Lima",
            "note": None,
            "status": "open",
            "delivery": {"pickup": True, "courier": None},
            "items": [],
            "ratings": [],
        },
    ]


def write_with_pyarrow(rows: list[dict[str, Any]], path: Path) -> None:
    """Every field is nullable, some have another width or unit, the order differs, and one column is extra."""
    courier = pa.struct({"position": pa.list_(pa.float64(), 2)})
    schema = pa.schema(
        {
            "ratings": pa.map_(pa.int64(), pa.float32()),
            "items": pa.list_(pa.struct({"price": pa.decimal128(20, 2), "extra": pa.int8(), "product": pa.string()})),
            "delivery": pa.struct({"courier": courier, "pickup": pa.bool_()}),
            "status": pa.dictionary(pa.int8(), pa.string()),
            "extra": pa.float64(),
            "note": pa.large_string(),
            "city": pa.string(),
            "placed": pa.timestamp("ms", "UTC"),
            "id": pa.uuid(),
        }
    )
    pq.write_table(pa.Table.from_pylist([row | {"id": row["id"].bytes} for row in rows], schema), path)


def test_pyarrow_reads_what_a_struct_wrote(tmp_path: Path) -> None:
    example(tmp_path / "ours.parquet").check_returncode()
    table = pq.read_table(tmp_path / "ours.parquet")
    assert table.to_pylist() == orders()
    assert [field.name for field in table.schema if field.nullable] == ["note"]
    assert table.schema.field("placed").type == pa.timestamp("us", "UTC")
    assert table.schema.field("items").type.value_type.field("price").type == pa.decimal128(9, 2)


def test_a_struct_reads_what_pyarrow_wrote(tmp_path: Path) -> None:
    write_with_pyarrow(orders(), tmp_path / "theirs.parquet")
    assert example(tmp_path / "theirs.parquet", "--read").stdout.splitlines()[:3] == [
        (
            f'Order {{ id: {UUID(int=1)}, placed: 2024-02-29T13:05:00.250Z, city: "Oslo", note: Some("ring twice"), '
            'status: Shipped, delivery: Courier { position: [59.91, 10.75] }, items: [Item { product: "tea", '
            'price: 4.50 }, Item { product: "teapot", price: 29.99 }], ratings: {2023: 4.5, 2024: 5.0} }'
        ),
        (
            f'Order {{ id: {UUID(int=2)}, placed: 1970-01-01T00:00:00Z, city: "Lima", note: None, status: Open, '
            "delivery: Pickup, items: [], ratings: {} }"
        ),
        f"still open: {UUID(int=2)}",
    ]


def test_a_null_from_pyarrow_is_named_with_its_column_and_row(tmp_path: Path) -> None:
    first, second = orders()
    write_with_pyarrow([first, second | {"items": [{"product": None, "price": 1}]}], tmp_path / "theirs.parquet")
    done = example(tmp_path / "theirs.parquet", "--read")
    assert done.returncode == 1
    assert all(part in done.stderr for part in ("theirs.parquet", '"items.product"', "row 1", "Option"))
