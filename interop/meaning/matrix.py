"""The operations that every program's data goes through, each with the file of that program's that it must equal."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import lath
from interop import cli
from interop.meaning.makers import Maker

Variant = Literal["whole", "first", "second", "selected", "widened"]


class Sample:
    """Some data, and the files that its maker writes of it.

    The data has four rows. Its first column is an int32, which a cast widens and a selection moves to the end. Its
    second column is the one that a selection drops. The columns under test come after those.
    """

    def __init__(self, maker: Maker, data: Any, folder: Path) -> None:
        self.maker = maker
        self._data = data
        self._folder = folder
        self._seen: dict[Variant, Any] = {}

    def data(self, variant: Variant) -> Any:
        if variant == "whole":
            return self._data
        first, second = self.maker.halves(self._data)
        if variant == "selected":
            return self.maker.select(first)
        if variant == "widened":
            return self.maker.widen(first)
        return first if variant == "first" else second

    def file(self, variant: Variant) -> Path:
        path = self._folder / f"{variant}.parquet"
        if not path.exists():
            self.maker.write(self.data(variant), path)
        return path

    def expected(self, variant: Variant) -> Any:
        """What the maker reads from its own file."""
        if variant not in self._seen:
            self._seen[variant] = self.maker.read(self.file(variant))
        return self._seen[variant]

    def table(self, variant: Variant, **options: Any) -> lath.Table:
        return lath.read(self.file(variant), **self.maker.read_options, **options)

    def dataset(self, **options: Any) -> lath.Dataset:
        return lath.dataset([self.file("first"), self.file("second")], **self.maker.read_options, **options)

    def stored_names(self) -> list[str]:
        return self.maker.stored_names(self.file("first"))

    def selection(self) -> list[str]:
        number, _dropped, *others = self.stored_names()
        return [*others, number]


# An operation makes a file or folder at the path, and says which of the maker's own files that must equal.
Operation = Callable[[Sample, Path], Variant]


def write_read_table(sample: Sample, out: Path) -> Variant:
    lath.write(out, sample.table("whole"))
    return "whole"


def convert(sample: Sample, out: Path) -> Variant:
    cli.lath("convert", sample.file("whole"), out, "--row-group-rows=3")
    return "whole"


def convert_in_place(sample: Sample, out: Path) -> Variant:
    shutil.copy(sample.file("whole"), out)
    cli.lath("convert", out, out, "--codec=zstd")
    return "whole"


def select_by_command(sample: Sample, out: Path) -> Variant:
    cli.lath("convert", sample.file("first"), out, "--columns", ",".join(f'"{name}"' for name in sample.selection()))
    return "selected"


def select_in_python(sample: Sample, out: Path) -> Variant:
    lath.write(out, sample.table("first", columns=sample.selection()))
    return "selected"


def cast_another_column(sample: Sample, out: Path) -> Variant:
    cli.lath("convert", sample.file("first"), out, "--type", f"{sample.stored_names()[0]}=int64")
    return "widened"


def join_by_command(sample: Sample, out: Path) -> Variant:
    cli.lath("convert", sample.file("first"), sample.file("second"), out)
    return "whole"


def join_in_python(sample: Sample, out: Path) -> Variant:
    lath.write(out, sample.dataset())
    return "whole"


def append_by_command(sample: Sample, out: Path) -> Variant:
    shutil.copy(sample.file("first"), out)
    cli.lath("convert", sample.file("second"), out, "--append")
    return "whole"


def append_read_table(sample: Sample, out: Path) -> Variant:
    shutil.copy(sample.file("first"), out)
    lath.write(out, sample.table("second"), append=True)
    return "whole"


def folder_by_command(sample: Sample, out: Path) -> Variant:
    cli.lath("convert", sample.file("first"), sample.file("second"), f"{out}/")
    return "whole"


def folder_of_dataset(sample: Sample, out: Path) -> Variant:
    lath.write_dataset(out, sample.dataset())
    return "whole"


def append_to_folder(sample: Sample, out: Path) -> Variant:
    cli.lath("convert", sample.file("first"), f"{out}/")
    cli.lath("convert", sample.file("second"), f"{out}/", "--append")
    return "whole"


def write_frame(sample: Sample, out: Path) -> Variant:
    lath.write(out, sample.maker.for_lath(sample.data("whole")))
    return "whole"


def append_frame(sample: Sample, out: Path) -> Variant:
    shutil.copy(sample.file("first"), out)
    lath.write(out, sample.maker.for_lath(sample.data("second")), append=True)
    return "whole"


def folder_of_frame(sample: Sample, out: Path) -> Variant:
    lath.write_dataset(out, sample.maker.for_lath(sample.data("whole")))
    return "whole"


def append_frame_to_folder(sample: Sample, out: Path) -> Variant:
    lath.write_dataset(out, sample.maker.for_lath(sample.data("first")))
    lath.write_dataset(out, sample.maker.for_lath(sample.data("second")), mode="append")
    return "whole"


ON_FILES: list[Operation] = [
    write_read_table,
    convert,
    convert_in_place,
    select_by_command,
    select_in_python,
    cast_another_column,
    join_by_command,
    join_in_python,
    append_by_command,
    append_read_table,
    folder_by_command,
    folder_of_dataset,
    append_to_folder,
]
ON_FRAMES: list[Operation] = [write_frame, append_frame, folder_of_frame, append_frame_to_folder]
OPERATIONS = ON_FILES + ON_FRAMES

# A read gives a table of lath's, and says which of the maker's own files that must equal.
Read = Callable[[Sample], tuple[lath.Table, Variant]]


def read_file(sample: Sample) -> tuple[lath.Table, Variant]:
    return sample.table("whole"), "whole"


def read_columns(sample: Sample) -> tuple[lath.Table, Variant]:
    return sample.table("first", columns=sample.selection()), "selected"


def read_dataset(sample: Sample) -> tuple[lath.Table, Variant]:
    return sample.dataset().read(), "whole"


READS: list[Read] = [read_file, read_columns, read_dataset]


def check(sample: Sample, operation: Operation, folder: Path) -> None:
    """The maker opens what the operation wrote by its path, and sees what it sees in its own file."""
    out = folder / ("out" if "folder" in operation.__name__ else "out.parquet")
    variant = operation(sample, out)
    sample.maker.assert_same(sample.maker.read(out), sample.expected(variant))
    for path in out.glob("*.parquet") if out.is_dir() else [out]:
        assert lath.validate(path, deep=True).errors == []
