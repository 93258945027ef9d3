"""Run learners on an environment: a whole study, one shard of it, or one run in full."""

from __future__ import annotations

import dataclasses
import warnings
from typing import TYPE_CHECKING, Unpack

from jbandit.core import checks
from jbandit.engine.records import as_records
from jbandit.schedule.remote import as_client
from jbandit.study.checkpoints import choose_checkpoints
from jbandit.study.expand import Environments, Learners, plan
from jbandit.study.options import STUDY_KEYS, Options, require_keys

if TYPE_CHECKING:  # results need xarray, which is slow to import
    from jbandit.analysis.result import Result


def simulate(learners: Learners, env: Environments, **options: Unpack[Options]) -> Result:
    """Run every learner, at every grid point and horizon, on the same random sequences.

    Args:
        learners: A learner, a list of them, or a dict from labels to learners.
        env: The environment, a dict from names to environments, or a list where several settings change together.
        options: `horizon`, `seeds`, `regret`, `out` and the rest of `jb.Options`. With `out`, a later call may also add
            seeds, grid points and learners.

    Raises:
        InputError: If a setting is wrong. The message names it.
    """
    from jbandit.study.execute import execute

    with as_client(options.get("executor")):
        return _with_warnings(execute(plan(learners, env, **options), **options))


def simulate_shard(
    learners: Learners, env: Environments, *, shard: tuple[int, int], **options: Unpack[Options]
) -> Result | None:
    """Play share I of N of a study, for I from 1, into the folder `out`, which all shards share.

    The shard that ends last writes the outputs and returns the result. The others return None.
    """
    from jbandit.study.execute import execute_shard

    with as_client(options.get("executor")):
        result = execute_shard(plan(learners, env, **options), shard, **options)
    return result and _with_warnings(result)


def replay(learners: Learners, env: Environments, *, run: int, **options: Unpack[Options]) -> Result:
    """One run of a study, counted from 0, with its play and loss in every round. The draws are the study's.

    Where the comparator needs a solve for each prefix, regret is given at the study's checkpoints only.
    """
    from jbandit.study.execute import execute

    require_keys(options, [*STUDY_KEYS, "executor", "progress"])  # a folder holds runs from the first
    first = checks.checked("run", checks.integer(0), run)
    record = {"play": "play", "round_loss": "round_loss", **dict(as_records(options.get("record", ())))}
    in_full = options | {"record": record, "seeds": 1, "checkpoints": "all", "curves": 1}
    planned, rows = plan(learners, env, **in_full), []
    for row in planned.rows:
        if row.arena.comparator.solves_each_prefix:
            solved_at = choose_checkpoints(options.get("checkpoints"), row.horizon, row.arena.comparator)
            row = dataclasses.replace(row, arena=dataclasses.replace(row.arena, solved_at=solved_at))
        rows.append(row)
    return _with_warnings(execute(planned._replace(rows=rows, runs=range(first, first + 1)), **options))


def _with_warnings(result: Result) -> Result:
    for message in result.failures():
        warnings.warn(message, stacklevel=3)
    return result
