"""What intervals need to know of a row before they see its runs."""

from collections.abc import Sequence

import jax
import numpy as np

from jbandit.core import jaxprs
from jbandit.engine.arena import Row
from jbandit.engine.program import Program, Programs
from jbandit.protocol import Learner


def traits_of(rows: Sequence[Row], programs: Programs) -> dict[str, np.ndarray]:
    """By their names in a result."""
    kinds = {(row.game.signature, row.dtype): row for row in rows}
    is_random = {kind: _loss_is_random(programs.get(row.game, row.dtype)) for kind, row in kinds.items()}

    def traits(row: Row) -> tuple[float, ...]:
        learner, problem = row.learner, row.learner.problem
        gap = np.nan if row.arena.comparator.given_as else problem.largest_gap()
        worst = row.horizon * gap if is_random[row.game.signature, row.dtype] else 0.0
        is_heavy = bool(problem.hints.noise_tail or problem.hints.stray_noise)
        misled = is_heavy and not _declares(learner, "bounds_heavy_tails")
        return worst, *possible_regret(row), _declares(learner, "recovers"), misled

    names = "worst_regret", "least_regret", "most_regret", "recovers", "heavy_tails"
    return dict(zip(names, np.array(list(map(traits, rows)), float).T, strict=True))


def possible_regret(row: Row) -> np.ndarray:
    """The least and the most that a run can have. They are NaN where the constants or the comparator are in doubt."""
    problem = row.learner.problem
    return row.horizon * np.array((np.nan, np.nan) if problem.hints.no_bounds else problem.regret_range())


def _declares(learner: Learner, trait: str) -> bool:
    return getattr(learner, trait) and learner.keeps(trait) and all(_declares(each, trait) for each in learner.bases())


def _loss_is_random(program: Program) -> bool:
    """Whether any draw can reach the loss. A learner may be offered draws, or told noise, and use neither."""
    leaves, _, rounds = program.inputs
    blank = jax.tree.map(lambda leaf: False, rounds).values()
    drawn = [
        each._replace(normal=True, uniform=True, address=each.address and each.address._replace(run=True))
        for each in blank
    ]
    fixed, random = [frozenset[str]()] * len(leaves), [frozenset(["draw"] * each) for each in jax.tree.leaves(drawn)]
    state, earlier = jaxprs.sources(program.init.jaxpr, fixed + random), None
    while state != earlier:
        later = jaxprs.sources(program.step.jaxpr, fixed + state + random)
        earlier, state = state, [old | new for old, new in zip(state, later, strict=False)]
    return bool(jax.tree.unflatten(jax.tree.structure(program.step.shapes), later)[1].sums["loss"])
