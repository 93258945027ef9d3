"""One dataset from several. Runs keep their numbers, so rows that shared draws stay paired."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from jbandit.analysis import padding, rows
from jbandit.core.describe import as_text, flattened
from jbandit.errors import InputError
from jbandit.protocol import Environment

_RENAME = "Give the environments different names, with a dict for `env`."
_SAME_LOSS = 1e-3  # of the size of the losses


class _Row(NamedTuple):
    part: int
    keys: dict[str, Any]  # those that it has a value for
    setting: dict[str, Any]  # of its environment, by column name, defaults included
    code: str  # the version of JAX and a digest of the environment's own code, or nothing

    def problem(self) -> frozenset[Any]:
        return frozenset((key, value) for key, value in self.keys.items() if rows.sets_problem(key))

    def environment(self) -> frozenset[Any]:
        return frozenset((key, value) for key, value in self.keys.items() if rows.sets_environment(key))


def concatenated(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    every = [row for index, part in enumerate(parts) for row in _rows(index, part)]
    _share_keys(every)
    _tell_unnamed_apart(every)
    _require_one_setting_for_each_problem(every)
    _require_distinct(every)

    found = dict.fromkeys(key for row in every for key in row.keys if key not in ("learner", "horizon"))
    swept = sorted(found, key=lambda key: key != "environment")
    keys = {
        key: ("row", padding.column([row.keys.get(key) for row in every])) for key in ["learner", "horizon", *swept]
    }
    kept = min(part.sizes["curve"] for part in parts)
    runs = np.unique(np.concatenate([part["run"].values for part in parts]))
    unplayed = {"final_status": np.int8(0)}  # and NaN in every other variable
    parts = [_with_seeds(part).isel(curve=slice(kept)).reindex(run=runs, fill_value=unplayed) for part in parts]
    names = dict.fromkeys(str(name) for part in parts for name in part.data_vars)
    for name in names.keys() & keys.keys():
        raise InputError(f"{name!r} is a swept parameter in one result and a variable in another. Rename the field.")
    data = xr.Dataset(
        {name: _stacked(name, parts) for name in names},
        keys | {"run": runs, "round": _stacked("round", parts)},
        _attributes(parts) | {"swept": json.dumps(swept)},
    )
    _require_same_losses(data)
    return data


def _rows(index: int, part: xr.Dataset) -> list[_Row]:
    catalogue, found = Environment.catalogue(), []
    codes = part["environment_code"].values if "environment_code" in part else [""] * part.sizes["row"]
    for keys, settings, code in zip(rows.records(rows.keys(part)), rows.settings(part), codes, strict=True):
        described = settings["environment"]
        # An earlier version's result lacks the parameters that came later.
        fields = catalogue[described["name"]].parameters() if described["name"] in catalogue else {}
        defaults = {key: each.default for key, each in fields.items() if type(each.default) in (str, bool, int, float)}
        setting = {key: _cell(value) for key, value in flattened(defaults | described, "env.").items()}
        setting.pop("env.path", None)  # a file counts by its contents
        found.append(_Row(index, keys, setting | {"regret": settings["regret"]}, code))
    return found


def _cell(value: Any) -> Any:
    """A setting as a study's columns show it, without the last digits, which vary by machine."""
    if type(value) is float:
        return float(f"{value:.12g}")
    return value if type(value) is int else as_text(value, digits=12)


def _share_keys(every: list[_Row]) -> None:
    """An environment without a name takes the keys of its equal in another result, a named one first."""
    fullest: dict[frozenset[Any], _Row] = {}
    for row in sorted(every, key=lambda row: ("environment" not in row.keys, -len(row.environment()))):
        fullest.setdefault(frozenset(row.setting.items()), row)
    unnamed = [(row, (row.part, row.environment())) for row in every if "environment" not in row.keys]
    equals = ((own, row, fullest[frozenset(row.setting.items())]) for row, own in unnamed)
    taken = {own: equal.environment() for own, row, equal in equals if equal.part != row.part}
    for row, own in unnamed:
        if own in taken:
            for key, _ in row.environment():
                del row.keys[key]
            row.keys.update(sorted(taken[own]))


def _tell_unnamed_apart(every: list[_Row]) -> None:
    """Give environments without names a column for each setting in which they differ, as a list of them has."""
    unnamed = [row for row in every if "environment" not in row.keys]
    for row in unnamed if len(unnamed) < len(every) else ():
        row.keys["environment"] = row.setting["env.name"]

    def fill(columns: Sequence[str]) -> None:
        for row in unnamed:
            row.keys.update({key: row.setting[key] for key in columns if key in row.setting and key not in row.keys})

    def differing(*, within_parts: bool) -> list[str]:
        first: dict[Any, _Row] = {}
        found: list[str] = []
        for row in unnamed:
            found += _differences(first.setdefault((within_parts and row.part, row.environment()), row), row)
        return list(dict.fromkeys(found))

    fill(list(dict.fromkeys(key for row in unnamed for key in row.keys if key.startswith("env."))))
    follow_the_horizon = {*differing(within_parts=True), "regret"}
    fill([key for key in differing(within_parts=False) if key not in follow_the_horizon])


def _differences(one: _Row, other: _Row) -> list[str]:
    return [key for key in one.setting | other.setting if one.setting.get(key) != other.setting.get(key)]


def _require_one_setting_for_each_problem(every: list[_Row]) -> None:
    first: dict[frozenset[Any], _Row] = {}
    coded: dict[tuple[frozenset[Any], str], _Row] = {}
    for row in every:
        earlier, name = first.setdefault(row.problem(), row), row.keys.get("environment", row.setting["env.name"])
        for key in _differences(earlier, row):
            one, other = (rows.clipped(as_text(each.setting.get(key)), 60) for each in (earlier, row))
            raise InputError(
                f"The environment {name!r} has {key.removeprefix('env.')} = {one} in result {earlier.part + 1}, and "
                f"{other} in result {row.part + 1}, so their regrets cannot be compared. {_RENAME}"
            )
        earlier = coded.setdefault((row.problem(), row.code.partition(" ")[0]), row)  # each JAX traces in its own way
        if earlier.code != row.code:
            raise InputError(
                f"The environment {name!r} has other code in result {earlier.part + 1} than in result {row.part + 1}, "
                f"so their regrets cannot be compared. {_RENAME}"
            )


def _require_distinct(every: list[_Row]) -> None:
    holders = defaultdict(list)
    for row in every:
        holders[frozenset(row.keys.items())].append(row.part + 1)
        if len(both := holders[frozenset(row.keys.items())]) > 1:
            raise InputError(
                f"Results {both[0]} and {both[1]} both have the row {rows.name_of(row.keys)}. Give the learners "
                "different labels, or leave one out with `sel`. To add runs, raise `seeds` in one study."
            )


def _require_same_losses(data: xr.Dataset) -> None:
    """For code that has no digest to compare: on the same draws, the comparator's loss shows a difference."""
    loss = rows.per_run(data, "loss")
    best, usable = loss - rows.per_run(data, "regret"), (data["reacting"].values == 0) & np.isfinite(loss).any(axis=1)
    kinds = zip(rows.problems(data).codes, data["study_seed"].values, data["precision"].values, strict=True)
    first: dict[Any, int] = {}
    for row, kind in enumerate(kinds):
        earlier = first.setdefault(kind, row) if usable[row] else row
        pair = [earlier, row]
        if (np.ptp(best[pair], axis=0) > _SAME_LOSS * np.fmax.reduce(np.abs([loss[pair], best[pair]]), None)).any():
            names = rows.names(data.isel(row=pair))
            raise InputError(
                f"{names[0]} and {names[1]} met other losses, though their environments look alike. {_RENAME}"
            )


def _with_seeds(part: xr.Dataset) -> xr.Dataset:
    return part if "study_seed" in part else part.assign(study_seed=("row", [part.attrs["seed"]] * part.sizes["row"]))


def _stacked(name: str, parts: Sequence[xr.Dataset]) -> tuple[Any, np.ndarray]:
    dims = max((part[name].dims for part in parts if name in part), key=len)
    values = [row for part in parts for row in (part[name].values if name in part else [None] * part.sizes["row"])]
    return dims, padding.column(values) if len(dims) == 1 else padding.padded(values)


def _attributes(parts: Sequence[xr.Dataset]) -> dict[str, Any]:
    def joined(key: str) -> str:
        return ", ".join(dict.fromkeys(each for part in parts for each in part.attrs[key].split(", ")))

    return (
        parts[0].attrs
        | {key: joined(key) for key in ("jbandit_version", "jax_version", "device")}
        | {"scaling": next(filter(None, (part.attrs["scaling"] for part in parts)), "")}
        | {"recorded": json.dumps(list(dict.fromkeys(name for part in parts for name in rows.recorded(part))))}
    )
