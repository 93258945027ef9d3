"""Classification data sets, encoded and scaled for learners with linear models."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import ArrayLike

from jbandit.core.files import PathLike
from jbandit.data.arff import read_arff
from jbandit.data.column import Column, Key, Keys, find, without
from jbandit.data.encoding import encode_feature, encode_labels
from jbandit.data.files import read_lines
from jbandit.data.libsvm import read_libsvm
from jbandit.data.table import read_table
from jbandit.errors import InputError, unknown

FORMATS = ("delimited", "csv", "tsv", "arff", "libsvm")
_LIBSVM_ROW = re.compile(r"\s*[-+]?[\d.]+\s+(qid|\d+):[^\s,;:]+(\s|$)")


@dataclass(frozen=True, eq=False)
class Dataset:
    features: np.ndarray  # float64, rows by encoded features
    labels: np.ndarray  # int32 indices into `classes`
    classes: tuple[str, ...]
    raw_features: int  # the number of feature columns before encoding

    def __str__(self) -> str:
        rows, encoded = self.features.shape
        features = f"{self.raw_features} feature{'s' if self.raw_features > 1 else ''}"
        if encoded != self.raw_features:
            features += f" ({encoded} encoded)"
        return f"{rows} rows, {features}, {len(self.classes)} classes"


def read_dataset(
    path: PathLike,
    *,
    label: Key | None = None,
    ignore: Keys = (),
    format: str | None = None,
    sep: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
) -> Dataset:
    """A data set from a delimited, ARFF or LIBSVM file.

    `label` is a name, which implies a header, or an index from 0; by default the last column.
    `ignore` lists columns to leave out, in the same terms.
    """
    format = _find_format(path) if format is None else format
    if format not in FORMATS:
        raise unknown("`format`", format, FORMATS)
    if format == "arff":
        columns = read_arff(path)
    elif format == "libsvm":
        if label is not None:
            raise InputError(f"{path} is a LIBSVM file, whose lines start with the label. Remove `label`.")
        columns = read_libsvm(path)
    else:
        header = True if header is None and isinstance(label, str) else header
        columns = read_table(path, sep=sep, header=header, decimal=decimal)
    kept = without(columns, ignore)
    target = kept[-1] if label is None else find(columns, label, "label")
    features = [column for column in kept if column is not target]
    return _encode([column for column in features if not column.is_row_index] or features, target)


def as_dataset(
    features: ArrayLike | pd.DataFrame, labels: ArrayLike | None = None, *, label: Key | None = None, ignore: Keys = ()
) -> Dataset:
    """A data set from an array or DataFrame. Without `labels`, column `label` or the last holds them."""
    columns = _columns_of(features, "`features`")
    kept = without(columns, ignore)
    if labels is None:
        target = kept[-1] if label is None else find(columns, label, "label")
    elif label is not None:
        raise InputError("Give either `labels` or the `label` column, not both.")
    else:
        target, *extra = _columns_of(labels, "`labels`")
        if extra or len(target.cells) != len(columns[0].cells):
            raise InputError(
                f"`labels` must hold one class for each of the {len(columns[0].cells)} rows of `features`, "
                f"but its shape is {np.shape(labels)}."
            )
    return _encode([column for column in kept if column is not target], target)


def _find_format(path: PathLike) -> str:
    top = [text for _, text in read_lines(path) if not text.lstrip().startswith(("%", "#"))][:20]
    if Path(path).suffix.lower() == ".arff" or (top and top[0].lstrip().lower().startswith("@relation")):
        return "arff"
    return "libsvm" if any(map(_LIBSVM_ROW.match, top)) else "delimited"


def _encode(features: Sequence[Column], target: Column) -> Dataset:
    if not features:
        raise InputError(f"{target.source} has no column besides the label. Check `sep` and `ignore`.")
    labels, classes = encode_labels(target)
    return Dataset(np.hstack([encode_feature(column) for column in features]), labels, classes, len(features))


def _columns_of(data: ArrayLike | pd.DataFrame, source: str) -> list[Column]:
    if scipy.sparse.issparse(data):
        data = scipy.sparse.csr_array(data).toarray()
    try:
        if not isinstance(data, pd.DataFrame | pd.Series):
            np.shape(data)  # Refuses ragged rows, which pandas would pad.
            data = data if isinstance(data, list | tuple | dict) else np.asarray(data)
        frame = pd.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} must be a DataFrame, or an array with rows of one length.") from error
    if frame.empty:
        raise InputError(f"{source} has no data: its shape is {frame.shape}.")
    columns = []
    for position, (name, values) in enumerate(frame.items()):
        if values.dtype.kind in "iuf":
            cells = values.to_numpy(np.float64, na_value=np.nan)
        else:
            cells = np.where(values.isna(), "", [str(value).strip() for value in values]).astype(object)
        categorical = isinstance(values.dtype, pd.CategoricalDtype)
        text_name = name if isinstance(name, str) else None
        columns.append(Column(source, position, text_name, cells, categorical=categorical))
    return columns
