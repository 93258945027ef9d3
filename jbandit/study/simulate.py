"""Run learners on an environment: a whole study, one shard of it, or one run in full."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from jbandit.core import checks
from jbandit.core.disk import PathLike
from jbandit.engine.records import Statistic, as_records
from jbandit.schedule.remote import as_client
from jbandit.study.checkpoints import choose_checkpoints
from jbandit.study.expand import Environments, Learners, plan, require_study_keys

if TYPE_CHECKING:  # results need xarray, which is slow to import
    from jbandit.analysis.result import Result


def simulate(
    learners: Learners,
    env: Environments,
    *,
    horizon: int | Sequence[int] | None = None,
    seeds: int | None = None,
    seed: int = 0,
    regret: str = "static",
    checkpoints: int | Sequence[int] | str | None = None,
    record: Sequence[str] | Mapping[str, Statistic | str] = (),
    precision: str = "auto",
    curves: int | None = None,
    scaling: str | None = None,
    tail_risk: float | None = None,
    out: PathLike | None = None,
    redo: str | Sequence[str] = (),
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Result:
    """Run every learner, at every grid point and horizon, on the same random sequences.

    Args:
        learners: A learner, a list of them, or a dict from labels to learners.
        env: The environment, a dict from names to environments, or a list where several settings change together.
        horizon: The number of rounds, or a list of them, each tuned for itself. Data give their own length.
        seeds: The number of independent runs. If it is left out, there are enough for tight intervals.
        seed: Picks the random streams. Studies with different seeds share no run.
        regret: The comparator: "static", "dynamic", "reference", "offline" or "expected".
        checkpoints: Where to record: a count, a list of rounds, or "all". The horizon is always one.
        record: More to record: "play", "round_loss", "target", "ellipsoid", or jnp functions of a `Step` by name.
        precision: "auto" uses float32 where that is known to be right, and otherwise float64.
        curves: How many runs keep their whole curves. Means and intervals always use every run.
        scaling: What to fit rates over, if not the horizon: a swept column, "dim", "K", "N", "M", "V" or "P".
        tail_risk: How often a high-probability bound may fail. By default it is 0.05.
        out: A folder for the outputs and for work as it ends. The same call then resumes or extends the study.
        redo: Labels whose rows in `out` may be replaced if they have changed, as after mending a learner.
        executor: Where to play the pieces, such as a Dask client's `get_executor()`. By default, here.
        progress: Whether to show a progress bar. By default it shows in a terminal or notebook.

    Raises:
        InputError: If a setting is wrong. The message names it.
    """
    from jbandit.study.execute import execute

    with as_client(executor):
        study = plan(
            learners,
            env,
            progress,
            horizon=horizon,
            seeds=seeds,
            seed=seed,
            regret=regret,
            checkpoints=checkpoints,
            record=record,
            precision=precision,
            curves=curves,
            scaling=scaling,
            tail_risk=tail_risk,
        )
        return _with_warnings(execute(study, out=out, redo=redo, executor=executor, progress=progress))


def simulate_shard(
    learners: Learners,
    env: Environments,
    *,
    shard: tuple[int, int],
    out: PathLike,
    redo: str | Sequence[str] = (),
    executor: Executor | None = None,
    progress: bool | None = None,
    **study: Any,
) -> Result | None:
    """Play share I of N of a study, for I from 1, into a shared folder. `study` holds a study file's keys.

    The shard that ends last writes the outputs and returns the result. The others return None.
    """
    from jbandit.study.execute import execute_shard

    require_study_keys(study)
    with as_client(executor):
        result = execute_shard(
            plan(learners, env, progress, **study), shard, out=out, redo=redo, executor=executor, progress=progress
        )
    return result and _with_warnings(result)


def replay(learners: Learners, env: Environments, *, run: int, **study: Any) -> Result:
    """One run of a study, counted from 0, with its play and loss in every round. The draws are the study's.

    `study` holds the keys of a study file. Where the comparator needs a solve for each prefix, regret is given
    at the study's checkpoints only.
    """
    from jbandit.study.execute import execute

    require_study_keys(study)
    first = checks.checked("run", checks.integer(0), run)
    record = {"play": "play", "round_loss": "round_loss", **dict(as_records(study.get("record", ())))}
    options: dict[str, Any] = {**study, "record": record, "seeds": 1, "checkpoints": "all", "curves": 1}
    planned, rows = plan(learners, env, **options), []
    for row in planned.rows:
        if row.arena.comparator.solves_each_prefix:
            solved_at = choose_checkpoints(study.get("checkpoints"), row.horizon, row.arena.comparator)
            row = dataclasses.replace(row, arena=dataclasses.replace(row.arena, solved_at=solved_at))
        rows.append(row)
    return _with_warnings(execute(planned._replace(rows=rows, runs=range(first, first + 1))))


def _with_warnings(result: Result) -> Result:
    for message in result.failures():
        warnings.warn(message, stacklevel=3)
    return result
