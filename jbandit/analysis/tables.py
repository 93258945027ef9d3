"""Tables of a result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jbandit.analysis import rows
from jbandit.analysis.statistics import CONFIDENCE, interval, standard_error
from jbandit.core import checks
from jbandit.errors import InputError, unknown

_DRIFT = ("path_length", "model_path_length", "variation")


def summary(data: xr.Dataset, confidence: float = CONFIDENCE) -> pd.DataFrame:
    table, seeds = rows.keys(data), data.sizes["run"]
    table.insert(2, "seeds", seeds)
    mean, error = rows.at_horizon(data, "regret_mean"), rows.at_horizon(data, "regret_se")
    low, high = interval(mean, error, seeds, confidence)
    failed = np.count_nonzero(data["final_status"].values, axis=1)
    return table.assign(
        loss=rows.per_run(data, "loss").mean(axis=1),
        regret=mean,
        regret_se=error,
        regret_low=low,
        regret_high=high,
        bound=rows.at_horizon(data, "bound"),
        oracle_calls=rows.at_horizon(data, "oracle_calls_mean") if "oracle_calls_mean" in data else np.nan,
        failed=failed,
        comparator=data["comparator"].values,
        **{name: data[name].values for name in ("lower_bound", "tail_bound") if data[name].notnull().any()},
        **{name: rows.per_run(data, name).mean(axis=1) for name in _DRIFT if f"final_{name}" in data},
    )


def curves(data: xr.Dataset, statistic: str, confidence: float = CONFIDENCE) -> pd.DataFrame:
    mean, error = curve_of(data, statistic)
    low, high = interval(mean, error, data.sizes["run"], confidence)
    row, checkpoint = np.nonzero(data["round"].notnull().values)
    columns = {"round": data["round"].values, "mean": mean, "se": error, "low": low, "high": high}
    table = rows.keys(data).iloc[row].reset_index(drop=True)
    return table.assign(**{key: values[row, checkpoint] for key, values in columns.items()}).astype({"round": int})


def trajectory(data: xr.Dataset) -> pd.DataFrame:
    if not data.sizes["curve"]:
        raise InputError("This study kept no curves. Run it with curves above 0.")
    row, checkpoint = np.nonzero(data["round"].notnull().values)
    columns = {"round": data["round"].values[row, checkpoint].astype(int)}
    for name in (str(name) for name in data if str(name).endswith("_curves")):
        values = data[name].values[row, 0, checkpoint]
        for index in np.ndindex(values.shape[1:]):
            columns["_".join([name.removesuffix("_curves"), *map(str, index)])] = values[:, *index]
    return pd.concat([rows.keys(data).iloc[row].reset_index(drop=True), pd.DataFrame(columns)], axis=1)


def curve_of(data: xr.Dataset, statistic: str) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard error of a statistic that is one number a round, as [row, checkpoint]."""
    if f"{statistic}_mean" not in data:
        raise unknown("statistic", statistic, [str(name)[:-5] for name in data if str(name).endswith("_mean")])
    if data[f"{statistic}_mean"].ndim > 2:
        raise InputError(f"{statistic} is not one number a round. Read result.data['{statistic}_mean'] instead.")
    return data[f"{statistic}_mean"].values, data[f"{statistic}_se"].values


def quantiles(data: xr.Dataset, levels: Sequence[float], statistic: str) -> pd.DataFrame:
    levels = [checks.checked("each quantile", checks.probability, level) for level in np.atleast_1d(levels)]
    values = np.quantile(rows.per_run(data, statistic), levels, axis=1)
    return rows.keys(data).assign(**{f"{100 * level:g}%": each for level, each in zip(levels, values, strict=True)})


def differences(data: xr.Dataset, baseline: dict[str, Any], confidence: float = CONFIDENCE) -> pd.DataFrame:
    problems, chosen = rows.problems(data), rows.matching(data, baseline)
    # A row that does not sweep a parameter is meant, where the parameter is not named.
    unnamed = [key for key in rows.swept(data) if key not in baseline and not rows.sets_problem(key)]
    plain = chosen[rows.keys(data).iloc[chosen][unnamed].isna().all(axis=1).to_numpy(bool)]
    chosen = plain if len(plain) else chosen
    if len(set(problems[chosen])) < len(chosen):
        open_keys = [key for key in rows.varying(data.isel(row=chosen)) if not rows.sets_problem(key)]
        raise InputError(
            f"The baseline matches several rows of one problem. Also give its {' and '.join(open_keys) or 'learner'}."
        )
    baseline_of = dict(zip(problems[chosen], chosen, strict=True))
    others = np.setdiff1d(np.flatnonzero(np.isin(problems, problems[chosen])), chosen)
    regret = rows.per_run(data, "regret")
    gaps = regret[others] - regret[[baseline_of[problem] for problem in problems[others]]]
    mean, error = gaps.mean(axis=1), standard_error(gaps)
    low, high = interval(mean, error, data.sizes["run"], confidence)
    table = rows.keys(data).iloc[others].reset_index(drop=True)
    return table.assign(difference=mean, difference_se=error, difference_low=low, difference_high=high)
