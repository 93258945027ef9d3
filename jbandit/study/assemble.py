"""Lay out a study's outcomes as the dataset behind a `Result`."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from jbandit.analysis.result import Result
from jbandit.analysis.statistics import TAIL_RISK
from jbandit.analysis.storage import FORMAT_VERSION
from jbandit.core.build import build
from jbandit.engine.outcome import Outcome
from jbandit.errors import InputError, NoBound
from jbandit.study.identity import settings_of
from jbandit.study.plan import Plan, Row


def assemble(study: Plan, outcomes: Sequence[Outcome], machines: set[tuple[str, str]]) -> Result:
    """`machines` holds the device and the version of JAX of each piece."""
    rows = study.rows
    bounds, reasons = zip(*map(_bound, rows), strict=True)
    variables: dict[str, Any] = {
        "bound": (("row", "checkpoint"), _padded(bounds)),
        "tail_bound": ("row", [_bound(row, TAIL_RISK)[0][-1] for row in rows]),
        "lower_bound": ("row", np.array([_lower_bound(row) for row in rows], float)),
        "data_found": ("row", _texts([row.cell.arena.env.about() for row in rows])),
        "remarks": ("row", _texts(["\n".join(row.cell.learner.remarks()) for row in rows])),
        "no_bound_because": ("row", _texts(reasons)),
        "comparator": ("row", _texts([row.cell.arena.comparator.description() for row in rows])),
        "precision": ("row", _texts([row.cell.dtype for row in rows])),
        "precision_is_safe": ("row", [row.cell.dtype == "float64" or row.cell.float32_is_safe() for row in rows]),
        "settings": ("row", _texts([json.dumps(each) for each in settings_of([row.cell for row in rows])])),
    }
    for name in _names([outcome.finals for outcome in outcomes]):
        variables[f"final_{name}"] = _variable(name, ("row", "run"), [o.finals.get(name) for o in outcomes])
    for name in _names([outcome.moments for outcome in outcomes]):
        means, errors = zip(*(_mean_and_error(outcome, name) for outcome in outcomes), strict=True)
        variables[f"{name}_mean"] = _variable(name, ("row", "checkpoint"), means)
        variables[f"{name}_se"] = _variable(name, ("row", "checkpoint"), errors)
        curves = [outcome.curves.get(name) for outcome in outcomes]
        variables[f"{name}_curves"] = _variable(name, ("row", "curve", "checkpoint"), curves)
    for name in _names([outcome.curves for outcome in outcomes]):
        if f"{name}_curves" not in variables:
            variables[name] = _variable(name, ("row", "curve"), [o.curves.get(name) for o in outcomes])

    swept = _names([row.swept for row in rows])
    coordinates = {
        "learner": ("row", _texts([row.label for row in rows])),
        "horizon": ("row", [row.horizon for row in rows]),
        "run": np.asarray(study.runs),
        "round": (("row", "checkpoint"), _padded([row.cell.arena.checkpoints.astype(float) for row in rows])),
    } | {key: ("row", _column([row.swept.get(key) for row in rows])) for key in swept}
    for key in {*swept} & {*variables, "learner", "horizon", "round", "row", "run", "curve", "checkpoint"}:
        raise InputError(f"A swept parameter cannot be called {key!r}, which results use. Rename the field.")
    attributes = {
        "format_version": FORMAT_VERSION,
        "seed": study.seed,
        "scaling": study.scaling or "",
        "swept": json.dumps(swept),
        "jbandit_version": build(),
        "jax_version": ", ".join(sorted({version for _, version in machines})),
        "device": ", ".join(sorted({device for device, _ in machines})),
    }
    return Result(xr.Dataset(variables, coordinates, attributes))


@np.errstate(over="ignore")
def _bound(row: Row, risk: float | None = None) -> tuple[np.ndarray, str]:
    checkpoints = row.cell.arena.checkpoints
    try:
        return row.cell.learner.guarantee(checkpoints, risk).astype(float), ""
    except OverflowError:
        return np.full(len(checkpoints), np.nan), "it is too large to compute"
    except NoBound as reason:
        return np.full(len(checkpoints), np.nan), str(reason)


def _lower_bound(row: Row) -> float | None:
    learner = row.cell.learner
    return row.cell.arena.env.lower_bound(learner.problem, learner.feedback)


def _mean_and_error(outcome: Outcome, name: str) -> tuple[np.ndarray | None, np.ndarray | None]:
    """A curve's mean and standard error. A row with a failed run has neither."""
    if name not in outcome.moments:
        return None, None
    runs, mean, squares = outcome.moments[name]
    missing = np.full(mean.shape, np.nan)
    if outcome.finals["status"].any():
        return missing, missing
    return mean, np.sqrt(squares / (runs * (runs - 1))) if runs > 1 else missing


def _names(tables: Sequence[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for table in tables for name in table))


def _variable(name: str, dims: tuple[str, ...], arrays: Sequence[np.ndarray | None]) -> tuple[Any, np.ndarray]:
    values = _padded(arrays)
    return (*dims, *(f"{name}_axis{axis}" for axis in range(values.ndim - len(dims)))), values


def _padded(arrays: Sequence[np.ndarray | None]) -> np.ndarray:
    """Arrays stacked on a new first axis, with NaN where one is short or missing."""
    shapes = {None if array is None else array.shape for array in arrays}
    if len(shapes) == 1:
        return np.stack(arrays)  # type: ignore[arg-type]
    known = [shape for shape in shapes if shape is not None]
    rank = max(map(len, known))
    stacked = np.full((len(arrays), *np.max([shape + (1,) * (rank - len(shape)) for shape in known], axis=0)), np.nan)
    for target, array in zip(stacked, arrays, strict=True):
        if array is not None:
            shape = array.shape + (1,) * (rank - array.ndim)
            target[tuple(map(slice, shape))] = array.reshape(shape)
    return stacked


def _texts(values: Sequence[str]) -> np.ndarray:
    return np.array(values, dtype=object)


def _column(values: list[Any]) -> np.ndarray:
    if any(isinstance(value, str) for value in values):
        return _texts(["" if value is None else str(value) for value in values])
    return np.array([np.nan if value is None else value for value in values])
