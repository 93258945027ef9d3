"""Make an environment ready for one horizon: its instance, what learners may know, and the comparator."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np

from jbandit.comparators.answered import PolicyRegret
from jbandit.comparators.nothing import NoComparator
from jbandit.core import checks, compiling
from jbandit.core.module import Module, is_built_in
from jbandit.core.streams import Address, Stream
from jbandit.core.sweep import split_names, with_values
from jbandit.engine.fingerprints import Fingerprints
from jbandit.engine.processes import Survey
from jbandit.engine.program import Programs
from jbandit.envs.audit.scenes import LOWER_BOUNDS
from jbandit.errors import InputError, concerning
from jbandit.protocol import Comparator, Environment, Problem
from jbandit.protocol.drawn import Drawn, Instances
from jbandit.protocol.problem import REGRETS

Regret = str | Comparator

_EXAMPLES, _COMPARED, _AUDITED = 64, 8, 3
_ESTIMATED = (
    f"its constants are the largest of {_EXAMPLES} drawn instances, and may not hold for all. Declare `constants`"
)


class Stage(NamedTuple):
    env: Environment
    problem: Problem
    comparator: Comparator


def staged(env: Environment, horizon: int | None, regret: Regret, *, audit: bool = True) -> Stage:
    if not isinstance(regret, Comparator):
        checks.checked("regret", checks.choice(*REGRETS, "expected", "policy", "none"), regret)
    if regret == "policy" and not env.reacting:
        regret = "static"
    if priors := env.drawn_parameters():
        with concerning(f"{env.title()} with drawn {' and '.join(priors)}"):
            return _with_instances(env, Instances(priors), horizon, regret, audit=audit)
    env = env.for_horizon(rounds := horizon_for(env, horizon))
    problem = _problem(env, rounds, regret)
    if not _is_the_environments(regret):
        return _with_another_comparator(env, problem, regret)
    if audit:
        env.audit(problem)
    return Stage(env, problem, _checked(env.comparator(problem)).against(env, problem))


def horizon_for(env: Environment, horizon: int | None) -> int:
    length = env.length()
    if horizon is None and length is None:
        raise InputError(f"horizon is missing. Give the number of rounds to play {env.title()} for.")
    if horizon and length and horizon > length:
        raise InputError(f"horizon is {horizon:,}, but the data hold {length:,} rounds. Lower it, or leave it out.")
    return horizon or length or 0


def _is_the_environments(regret: Regret) -> bool:
    return isinstance(regret, str) and regret not in ("policy", "none")


def _problem(env: Environment, horizon: int, regret: Regret) -> Problem:
    """Against any other comparator, learners are tuned for static regret."""
    tuned_for = cast(str, regret) if _is_the_environments(regret) else "static"
    problem = checks.checked(f"{env.title()}'s `problem`", checks.Part(Problem), env.problem(horizon, tuned_for))
    return problem.evolve(reacting=env.reacting, regret=problem.regret if tuned_for == "expected" else tuned_for)


def _checked(comparator: Comparator) -> Comparator:
    checks.checked("An environment's `comparator`", checks.Part(Comparator), comparator)
    if not isinstance(getattr(comparator, "description", None), str):
        raise InputError(f"{comparator.title()} must give a `description`, which is its name in results.")
    return comparator


def _with_another_comparator(env: Environment, problem: Problem, regret: Regret) -> Stage:
    if regret == "none":
        return Stage(env, problem.hinting(no_bounds="the study has no comparator"), NoComparator())
    given = PolicyRegret.of(env, problem) if isinstance(regret, str) else _checked(regret)
    problem = problem.hinting(no_bounds="its theorem is about another comparator")
    return Stage(env, problem, given.against(env, problem).evolve(given_as=given.description))


def _with_instances(
    env: Environment, instances: Instances, horizon: int | None, regret: Regret, *, audit: bool
) -> Stage:
    """Learners know only what holds for every instance, and the comparator only what it sees in the scenes."""
    with compiling.precision("float64"):
        sampled = _sampled(instances)
        examples = [with_values(env, values) for values in sampled]  # which checks each
    rounds = horizon_for(examples[0], horizon)
    examples = [each.for_horizon(rounds) for each in examples]
    boxes = {key: (each.low, each.high) for key, each in instances.priors.items()}
    cover = None if any(each.function for each in instances.priors.values()) else examples[0].covering(boxes)
    problems = [_problem(each, rounds, regret) for each in examples]
    if not cover:
        problems = _without_extras(problems)
    problem = _widest("", problems + ([cover.problem(rounds, problems[0].regret)] if cover else []))
    if not cover and not all(_are_equal(each.premises(), problem.premises()) for each in problems):
        problem = problem.hinting(no_bounds=_ESTIMATED)
    playable = _playable(examples[:_COMPARED], sampled[:_COMPARED], instances)
    if not _is_the_environments(regret):
        return _with_another_comparator(playable, problem, regret)
    for each, own in zip(examples[: _AUDITED * audit], problems, strict=False):
        each.audit(own)
    (problem, comparator), *others = (each.for_any_instance(problem) for each in examples[:_COMPARED])
    if not _compute_alike(playable, [_checked(comparator), *(other for _, other in others)]):
        raise InputError(
            "its comparator would need the drawn values. Draw only what reaches the loss through the scene, or use "
            'regret = "none".'
        )
    return Stage(playable, problem, comparator.against(playable, problem))


def _compute_alike(env: Environment, comparators: Sequence[Comparator]) -> bool:
    """A user's `comparator` may make new functions each time, so their traces are compared."""
    if all(_are_equal(each, comparators[0]) for each in comparators):
        return True
    surveys = (Survey(env, each) for each in comparators[:_AUDITED])
    found = {Fingerprints(Programs()).of_process(survey, "float64") for survey in surveys}
    return compiling.holds_user_code(comparators[0]) and len(found) == 1


def _sampled(instances: Instances) -> list[dict[str, np.ndarray]]:
    """Values from a seed of their own, and the two ends of any ranges."""
    values = jax.device_get(compiling.jit_for(_for_runs, instances)(instances, jnp.arange(_EXAMPLES, dtype=np.uint32)))
    sampled = [{key: each[run] for key, each in values.items()} for run in range(_EXAMPLES)]
    for place, end in (1, "low"), (2, "high"):
        sampled[place] |= {key: getattr(each, end) for key, each in instances.priors.items() if not each.function}
    return sampled


def _for_runs(instances: Instances, runs: jax.Array) -> dict[str, jax.Array]:
    return jax.vmap(lambda run: instances.at(Address(np.uint32(2**32 - 1), int(Stream.SCENE), run, 0)))(runs)  # type: ignore[arg-type]


def _playable(examples: Sequence[Environment], values: Sequence[dict[str, Any]], instances: Instances) -> Environment:
    """An example that turns into any other instance when `given` its values, as compiled code must do."""
    for prepares in True, False:
        wanted = [_drawing(each, instances.priors, prepares=prepares) for each in examples]
        env = wanted[0]
        try:
            with compiling.precision("float64"):
                compiling.Traced(lambda own, env=env: jax.tree.leaves(env.given(own)), values[0])
                found = list(map(env.given, values))
        except TypeError:  # as JAX's errors for NumPy's work on traced values are
            continue
        if all(map(_are_equal, found, wanted)):
            return env
    raise InputError(
        "other values are worked out from that before the runs start, so a run cannot draw it. If the environment is "
        "yours, write its `prepare` in jnp."
    )


def _drawing(env: Environment, priors: dict[str, Drawn], *, prepares: bool) -> Environment:
    """With what each run draws, at every depth. A user's own `prepare` follows each draw if it `prepares`."""
    parts = {key: _drawing(getattr(env, key), own, prepares=prepares) for key, own in split_names(priors)[1].items()}
    return env.evolve(drawn_per_run=Instances(priors, prepares and not is_built_in(type(env).prepare)), **parts)


def _without_extras(problems: list[Problem]) -> list[Problem]:
    """Less two facts that differ between instances, and that constants which the user declares can stand in for."""

    def plain(problem: Problem) -> Problem:
        known = problem.constants
        implied = {"exp_concavity": known["alpha"] / known["G"] ** 2} if known.get("alpha") and known.get("G") else {}
        return problem.evolve(constants=known | implied).hinting(loss_range=None)

    is_fixed = all(_are_equal(each.premises(), problems[0].premises()) for each in problems)
    return problems if is_fixed else list(map(plain, problems))


def _widest(name: str, values: Sequence[Any]) -> Any:
    """A problem, or a part of one, that holds for all these. What has no such form is left unknown."""
    first = values[0]
    if isinstance(first, Problem):
        return first.evolve(
            **{key: _widest(key, [getattr(each, key) for each in values]) for key in first.parameters()}
        )
    if isinstance(first, dict):
        return {key: _widest(key, [each[key] for each in values if key in each]) for key in first}
    if hasattr(first, "_fields") and name != "prior":
        return type(first)(*map(_widest, first._fields, zip(*values, strict=True)))
    if name == "path" or all(each is first or _are_equal(each, first) for each in values):
        return None if name == "path" and getattr(first, "env", None) is not None else first
    if isinstance(first, Module):
        raise InputError(f"that changes its {name}, which learners are told. Draw another parameter.")
    if name == "loss_range":
        return min(low for low, _ in values), max(high for _, high in values)
    return (min if name in LOWER_BOUNDS else max)(values) if isinstance(first, float) else None


def _are_equal(one: Any, other: Any) -> bool:
    """In all that compiled code can see."""
    (ours, structure), (theirs, rival) = jax.tree.flatten(one), jax.tree.flatten(other)
    return structure == rival and all(  # type: ignore[operator]
        a is b or (np.shape(a) == np.shape(b) and (np.array_equal(a, b) or np.allclose(a, b, rtol=1e-12, atol=0)))
        for a, b in zip(ours, theirs, strict=True)
    )
