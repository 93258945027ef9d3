"""Classification data sets, encoded and scaled for learners with linear models."""

import io
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import ArrayLike

from jbandit.core.disk import PathLike
from jbandit.data.arff import read_arff
from jbandit.data.cells import words_of
from jbandit.data.delimited import read_delimited
from jbandit.data.encoding import encode_feature, encode_labels, encode_numbers
from jbandit.data.files import opened
from jbandit.data.frame import Key, Keys, Options, Table, as_table, is_row_index, listing
from jbandit.errors import InputError, concerning, unknown

FORMATS = ("delimited", "csv", "tsv", "arff", "libsvm")
_ARFF = re.compile(rb"^\s*@relation", re.IGNORECASE | re.MULTILINE)
_LABEL = re.compile(r"(class|label|target) ?(\d+|name|id)?")
_LIBSVM = re.compile(rb"^ *[-+]?[\d.]+(,\d+)*[ \t]+(qid|\d+):[^\s,;:]+(\s|$)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A data set, as the environments read it."""

    features: np.ndarray  # float64, rows by encoded features
    labels: np.ndarray  # int32 indices into `classes`, or scaled numbers if they were read as `numeric`
    classes: tuple[str, ...]  # their names
    raw_features: int  # the number of feature columns before encoding
    account: str = ""  # which column is the label, and which were left out

    def __str__(self) -> str:
        rows, encoded = self.features.shape
        features = f"{self.raw_features} feature{'s' if self.raw_features > 1 else ''}"
        if encoded != self.raw_features:
            features += f" ({encoded} encoded)"
        return f"{rows} rows, {features}, {len(self.classes)} classes"


def read_dataset(
    path: PathLike, *, label: Key | None = None, format: str | None = None, numeric: bool = False, **options: Any
) -> Dataset:
    """A data set from a table, ARFF or LIBSVM. `label` is a name, which implies a header, or an index from 0."""
    if format not in (None, *FORMATS):
        raise unknown("`format`", format, FORMATS)
    for key in options.keys() & {"columns", "date_column", "date_format"}:
        raise InputError(f"`{key}` does not apply to classification.")
    if isinstance(label, str) and options.get("header") is None:
        options["header"] = True

    def read_text(data: bytes, options: Options) -> Table:
        top = b"" if format else data[:100_000]
        if format == "arff" or _ARFF.search(top):
            return read_arff(data.decode(), options, is_label_given=label is not None)
        if format != "libsvm" and not _LIBSVM.search(top):
            return read_delimited(data, options)
        if label is not None:
            raise InputError("the lines of a LIBSVM file start with the label. Remove `label`.")
        return as_table(_read_libsvm(data), options)

    with opened(path, Options(**options), read_text) as table:
        return _encode(table, label, numeric)


def as_dataset(
    features: ArrayLike | pd.DataFrame,
    labels: ArrayLike | None = None,
    *,
    label: Key | None = None,
    ignore: Keys = (),
    numeric: bool = False,
) -> Dataset:
    """A data set from an array or DataFrame. Without `labels`, column `label` or the last holds them."""
    table = as_table(features, Options(ignore=ignore))
    if labels is None:
        return _encode(table, label, numeric)
    if label is not None:
        raise InputError("give `labels` or `label`, not both.")
    return _encode(table, None, numeric, target=_label_column(labels, len(table.frame)))


def classes_of(labels: ArrayLike) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each label's class from 0, and the names of the classes, checked as a file's are."""
    return encode_labels(_label_column(labels, np.shape(labels)[0]))


def _label_column(labels: ArrayLike, rows: int) -> pd.Series:
    with concerning("`labels`"):
        given = as_table(labels, Options())
        if len(given.keys) > 1 or len(given.frame) != rows:
            raise InputError(f"give one for each of {rows} rows, not multi-label data.")
    return given.frame[given.keys[0]].rename("labels")


def _read_libsvm(data: bytes) -> scipy.sparse.coo_matrix:
    """The features, and then the labels."""
    from sklearn.datasets import load_svmlight_file  # slow to import

    try:
        features, labels = load_svmlight_file(stream := io.BytesIO(data))
    except (ValueError, OverflowError) as error:
        read = data[: stream.tell()].rstrip().split(b"\n")
        reason = "multi-label data is not read" if re.match(rb"\s*\d+,\d", read[-1]) else str(error).rstrip(".")
        raise InputError(f"line {len(read)}: {reason}. Mend the line, or check `format`.") from error
    if features.shape[1] > 100_000:
        raise InputError(f"{features.shape[1]:,} features are too many to hold. The limit is 100,000.")
    return scipy.sparse.hstack([features, labels[:, None]])


def _encode(table: Table, label: Key | None, numeric: bool, target: pd.Series | None = None) -> Dataset:
    taken = [] if target is not None else table.find(label, "label")[:1] or table.kept[-1:]
    keys = [key for key in table.kept if key not in taken]
    keys = [key for key in keys if not is_row_index(table.frame[key])] or keys
    if not keys:
        raise InputError("there is no column besides the label. Check `sep` and `ignore`.")
    if taken and label is None and (rivals := [key for key in keys if _LABEL.fullmatch(words_of(key))]):
        doubt = f"{listing(rivals + taken)} may each be the label, or be multi-label data."
        raise InputError(f"{doubt} Set `label` to one, and `ignore` any other that is no feature.")
    labels, classes = (encode_numbers if numeric else encode_labels)(table.frame[taken[0]] if taken else target)
    account = "".join(f"; the label is column {key!r}" for key in taken) + table.account(keys + taken)
    encoded = (each for key in keys for each in encode_feature(table.frame[key]))
    features = np.fromiter(encoded, (np.float64, (len(labels),))).T  # Stacking would hold them all twice.
    return Dataset(features, labels, classes, len(keys), account)
