"""`interval_regret`: the worst regret on an interval of rounds, also called adaptive regret."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

import jax
import numpy as np

from jbandit.comparators.stretches import interval_losses
from jbandit.core import checks, compiling, machine
from jbandit.core.module import has_grid
from jbandit.engine.records import Statistic, Step, Total
from jbandit.errors import InputError
from jbandit.protocol import Environment
from jbandit.study.expand import Learners
from jbandit.study.options import Options
from jbandit.study.simulate import simulate
from jbandit.study.staging import horizon_for

if TYPE_CHECKING:
    import pandas as pd

_STRETCHES, _STRETCHES_WHEN_COSTLY, _MOST_STRETCHES = 40, 10, 2000
_NUMBERS_AT_ONCE = 2**18  # intervals times runs


def interval_regret(
    learners: Learners,
    env: Environment,
    *,
    cuts: int | Sequence[int] | None = None,
    longest: int | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """Each learner's worst regret on an interval, against the static comparator of that interval alone.

    A row has `worst_regret`, the mean over runs of each run's own worst interval. It also has the interval from round
    `first` to `last` on which mean regret is highest, and that `regret`, which is what theorems bound.

    Args:
        learners: As in `simulate`, with any grids.
        env: One environment.
        cuts: Where intervals may end: a number of equal stretches, or a list of rounds. By default there are 40
            stretches, or 10 if each interval costs an iterative solve. Give the horizon to try every interval.
        longest: The most rounds that an interval may have.
        options: Those of `simulate`, with one horizon. Here `regret` only says what the learners are tuned for.
    """
    from jbandit.analysis import rows

    checks.checked("env", checks.Part(Environment), env)
    if has_grid(env) or env.drawn_parameters():
        raise InputError("interval_regret takes one environment, with no grid and nothing drawn.")
    if fixed := options.keys() & {"checkpoints", "record", "curves", "precision"}:
        raise InputError(f"interval_regret sets {min(fixed)} itself. Leave it out.")
    horizon = options.get("horizon")
    T = horizon_for(env, None if horizon is None else checks.checked("horizon", checks.count, horizon))
    instance = env.for_horizon(T)
    problem = instance.problem(T)
    comparator = instance.comparator(problem).against(instance, problem)
    ends = _ends((_STRETCHES_WHEN_COSTLY if comparator.solves_each_prefix else _STRETCHES) if cuts is None else cuts, T)
    lengths = ends[None, 1:] - ends[:-1, None]
    allowed = (lengths > 0) & (lengths <= (T if longest is None else checks.checked("longest", checks.count, longest)))
    if not allowed.any():
        raise InputError(f"longest is {longest}, but the closest cuts are {np.diff(ends).min()} apart. Use more cuts.")

    record: dict[str, Statistic | str] = {"paid": Total(_loss)}
    if env.reacting:
        record["play"] = "play"
    shown = np.arange(1, T + 1) if env.reacting else ends[1:]
    needed: Options = {"checkpoints": shown.tolist(), "record": record, "curves": 10**9, "precision": "float64"}
    data = simulate(learners, env, **options | needed).data
    seeds, seed = data.sizes["run"], data.attrs["seed"]
    paid = np.pad(data["paid_curves"].values[..., np.searchsorted(shown, ends[1:])], ((0, 0), (0, 0), (1, 0)))
    paid[data["final_status"].values.any(axis=1)] = np.nan
    many_runs = compiling.jit(jax.vmap(functools.partial(interval_losses, T), (None, None, None, None, 0, 0)))
    shared = jax.tree.map(compiling.unseen, (instance, comparator, ends, np.uint32(seed)))

    worst, totals = np.zeros((len(paid), seeds)), np.zeros((len(paid), *lengths.shape))
    squares, width = np.zeros_like(totals), 1 if comparator.replays else max(_NUMBERS_AT_ONCE // lengths.size, 1)
    for runs in np.array_split(np.arange(seeds), -(-seeds // width)):
        for row, own in enumerate(paid[:, runs]):
            if row == 0 or env.reacting:
                with machine.on_host(), compiling.precision("float64"):
                    plays = data["play_curves"].values[row, runs] if env.reacting else None
                    best = np.asarray(many_runs(*shared, runs.astype(np.uint32), plays))
            regrets = np.where(allowed, own[:, None, 1:] - own[:, :-1, None] - best, 0)
            worst[row, runs] = regrets[:, allowed].max(axis=1)
            totals[row] += regrets.sum(axis=0)
            squares[row] += (regrets**2).sum(axis=0)

    starts, stops = np.nonzero(allowed)
    top = totals[:, allowed].argmax(axis=1)
    mean, square = (each[np.arange(len(top)), starts[top], stops[top]] / seeds for each in (totals, squares))
    degrees = seeds - 1 or np.nan
    table = rows.keys(data).assign(
        worst_regret=worst.mean(axis=1),
        worst_regret_se=np.sqrt(worst.var(axis=1) / degrees),
        first=ends[starts[top]] + 1,
        last=ends[stops[top] + 1],
        regret=mean,
        regret_se=np.sqrt(np.maximum(square - mean**2, 0) / degrees),
    )
    for key in "first", "last":
        table[key] = table[key].where(np.isfinite(mean))
    return table


def _loss(step: Step) -> jax.Array:
    return step.loss


def _ends(cuts: int | Sequence[int], horizon: int) -> np.ndarray:
    """0, and the last round of each stretch."""
    if isinstance(cuts, Sequence | np.ndarray) and not isinstance(cuts, str):
        listed = [checks.checked("each of cuts", checks.integer(0, horizon), each) for each in cuts]
        ends = np.unique([0, *listed, horizon])
    else:
        count = min(checks.checked("cuts", checks.count, cuts), horizon, _MOST_STRETCHES + 1)
        ends = np.arange(count + 1) * horizon // count
    if len(ends) > _MOST_STRETCHES + 1:
        raise InputError(f"cuts makes more than {_MOST_STRETCHES:,} stretches, which is the limit. Use fewer.")
    return ends
