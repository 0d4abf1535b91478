"""Hugging Face datasets sees its own features after every operation, and two lists of labels never mix."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import datasets
import pyarrow as pa
import pytest
from datasets import Array2D, ClassLabel, Dataset, Features, Image, LargeList, List, Translation, Value

from interop import cli
from interop.meaning.makers import Maker
from interop.meaning.matrix import OPERATIONS, READS, Operation, Read, Sample, check
from interop.meaning.refusals import APPENDS, JOINS, Combine, assert_refused


class HuggingFace(Maker):
    def write(self, data: Dataset, path: Path) -> None:
        data.to_parquet(path)

    def read(self, path: Path) -> Dataset:
        # With a shared cache, a file that was rewritten could be answered from its old contents.
        with TemporaryDirectory() as cache:
            files = f"{path}/*.parquet" if path.is_dir() else str(path)
            return Dataset.from_parquet(files, cache_dir=cache, keep_in_memory=True)

    def halves(self, data: Dataset) -> tuple[Dataset, Dataset]:
        return data.select(range(2)), data.select(range(2, 4))

    def select(self, data: Dataset) -> Dataset:
        return data.select_columns([*data.column_names[2:], data.column_names[0]])

    def widen(self, data: Dataset) -> Dataset:
        return data.cast_column(data.column_names[0], Value("int64"))

    def assert_same(self, actual: Dataset, expected: Dataset) -> None:
        assert list(actual.features.items()) == list(expected.features.items())
        assert actual.data.to_pydict() == expected.data.to_pydict()

    def for_lath(self, data: Dataset) -> pa.Table:
        return data.data.table


HUGGING_FACE = HuggingFace()
ANIMAL = ClassLabel(names=["dog", "cat", "unused", "émeu"])
PICTURE = {"bytes": b"\x89PNG", "path": "a.png"}
FEATURES: dict[str, dict[str, tuple[Any, list[Any]]]] = {
    "labels": {"label": (ANIMAL, [1, 0, None, 3]), "took": (Value("duration[ms]"), [1, 2, None, 4])},
    "nested": {
        "tags": (List(ANIMAL), [[0, 1], [], None, [3]]),
        "answer": ({"text": Value("large_string"), "kind": ANIMAL}, [{"text": "a", "kind": 1}] * 4),
        "spans": (LargeList({"start": Value("int32"), "kind": ANIMAL}), [[{"start": 1, "kind": 3}], []] * 2),
        "pair": (Translation(languages=["en", "fr"]), [{"en": "cat", "fr": "chat"}] * 4),
    },
    "arrays": {
        "matrix": (Array2D((2, 2), "float32"), [[[1, 2], [3, row]] for row in range(4)]),
        "embedding": (List(Value("float32"), length=3), [[1, 2, row] for row in range(4)]),
    },
    # Decoding needs Pillow, and has no bearing on what is stored.
    "images": {
        "image": (Image(mode="RGB", decode=False), [PICTURE, None, PICTURE, PICTURE]),
        "pages": (List(Image(decode=False)), [[PICTURE], [], None, [PICTURE] * 2]),
    },
}


def dataset(columns: dict[str, tuple[Any, list[Any]]]) -> Dataset:
    features = Features({name: feature for name, (feature, _) in columns.items()})
    return Dataset.from_dict({name: values for name, (_, values) in columns.items()}).cast(features)


@pytest.fixture(scope="module", params=FEATURES)
def sample(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Sample:
    columns = {"id": (Value("int32"), [0, 1, 2, 3]), "spare": (ANIMAL, [0, 1, 0, 1])} | FEATURES[request.param]
    return Sample(HUGGING_FACE, dataset(columns), tmp_path_factory.mktemp("hugging-face"))


@pytest.mark.parametrize("read", READS)
def test_a_read_gives_datasets_its_own_features(sample: Sample, read: Read) -> None:
    table, variant = read(sample)
    HUGGING_FACE.assert_same(Dataset(pa.table(table)), sample.expected(variant))


@pytest.mark.parametrize("operation", OPERATIONS)
def test_datasets_reads_its_own_features(sample: Sample, operation: Operation, tmp_path: Path) -> None:
    check(sample, operation, tmp_path)


def labelled(path: Path, names: list[str]) -> Path:
    dataset({"animal": (ClassLabel(names=names), [0, 1])}).to_parquet(path)
    return path


def test_a_folder_of_joined_files_loads_with_its_labels(tmp_path: Path) -> None:
    inputs = [labelled(tmp_path / f"{name}.parquet", ["dog", "cat"]) for name in "ab"]
    cli.lath("convert", *inputs, f"{tmp_path}/pets/")
    found = datasets.load_dataset(str(tmp_path / "pets"), split="train", cache_dir=str(tmp_path / "cache"))
    assert found.features["animal"].int2str(list(found["animal"])) == ["dog", "cat", "dog", "cat"]


@pytest.mark.parametrize("combine", JOINS + APPENDS)
def test_two_lists_of_labels_are_refused(combine: Combine, tmp_path: Path, out: Path) -> None:
    first, second = labelled(tmp_path / "a.parquet", ["dog", "cat"]), labelled(tmp_path / "b.parquet", ["emu", "dog"])
    assert_refused(combine, first, second, out, "animal", "cat", "emu")
