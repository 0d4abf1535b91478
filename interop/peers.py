"""Reads and writes Parquet with pyarrow, DuckDB and arrow-rs, hiding the set-up that each needs."""

import subprocess
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

ARROW_RS = Path(__file__).parent.parent / "target/arrow-rs/debug/arrow-rs-peer"

# The physical types that each value encoding may hold.
ENCODINGS = {
    "PLAIN": {"BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"},
    "RLE": {"BOOLEAN"},
    "DELTA_BINARY_PACKED": {"INT32", "INT64"},
    "DELTA_LENGTH_BYTE_ARRAY": {"BYTE_ARRAY"},
    "DELTA_BYTE_ARRAY": {"BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"},
    "BYTE_STREAM_SPLIT": {"INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"},
}


def write_encoded(table: pa.Table, path: Path, encodings: list[str], **options: Any) -> None:
    """Writes with pyarrow, giving each leaf the first of `encodings` that suits its type, or else PLAIN."""
    sink = pa.BufferOutputStream()
    pq.write_table(table.slice(0, 0), sink, **options)
    chosen = {
        leaf.path: next(name for name in [*encodings, "PLAIN"] if leaf.physical_type in ENCODINGS[name])
        for leaf in pq.ParquetFile(sink.getvalue()).schema
    }
    pq.write_table(table, path, use_dictionary=False, column_encoding=chosen, **options)


def connect() -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB that downloads no extensions and writes the same bytes each time."""
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


def write_duckdb(source: pa.Table | str, path: Path, options: str = "") -> None:
    """Writes a table, or the result of a query, with the given options of `COPY`."""
    with connect() as db:
        if not isinstance(source, str):
            db.register("source", source)
            source = "FROM source"
        db.execute(f"COPY ({source}) TO ? (FORMAT parquet{options and ', '}{options})", [str(path)])


def arrow_rs(*args: object, given: pa.Table | None = None) -> pa.Table:
    """Runs the program in interop/arrow-rs on the `given` table, and returns the table that it emits, if any."""
    stream = pa.BufferOutputStream()
    if given is not None:
        with pa.ipc.new_stream(stream, given.schema) as writer:
            writer.write_table(given)
    command = [str(ARROW_RS), *map(str, args)]
    done = subprocess.run(command, input=stream.getvalue().to_pybytes(), capture_output=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"arrow-rs: {done.stderr.decode()}")
    return pa.ipc.open_stream(done.stdout).read_all() if done.stdout else pa.table({})
