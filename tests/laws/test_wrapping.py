"""A wrapper with neutral settings changes nothing, and every way of playing a run gives the same one."""

import itertools

import jax
import numpy as np

import jbandit as jb

from laws.parts import (
    ENVIRONMENTS,
    HORIZON,
    LEARNERS,
    E,
    L,
    built,
    curves,
    each,
    environment,
    environment_for,
    learner_for,
    seeded,
    tuned,
)


class Same(L.Wrapper):
    pass


NEUTRAL = [Same, L.Delayed, lambda base: L.Restart(base, HORIZON), lambda base: L.Doubling(base, HORIZON)]


@each("name", LEARNERS)
def test_neutral_wrappers_change_no_play(name):
    plain = wrapped = built(LEARNERS[name])
    for place in seeded(name).permutation(len(NEUTRAL)):
        wrapped = NEUTRAL[place](wrapped)
    (plays,) = curves({"plain": plain, "wrapped": wrapped}, environment_for(plain, "neutral"), "play")
    np.testing.assert_allclose(plays[1, :, :12], plays[0, :, :12], atol=1e-8)


def bound_of(learner, env, risk):
    try:
        return tuned(learner, env).guarantee(np.array([HORIZON]), risk)[0]
    except jb.NoBound:
        return np.nan


@each("name", LEARNERS, quick=len(LEARNERS))
def test_no_wait_keeps_the_bounds(name):
    learner = built(LEARNERS[name])
    charged = E.Quadratic([0.5, 0.2], jb.domains.Ball(2), switching_cost=0.1)
    for env, risk in itertools.product((environment_for(learner, "bounds"), charged), (None, 0.05)):
        if tuned(learner, env):
            np.testing.assert_equal(bound_of(L.Delayed(learner), env, risk), bound_of(learner, env, risk))


OPTIONS = [
    {"noise": 0.3, "noise_tail": 1.5},
    {"noise": 0.3, "noise_shared": True, "switching_cost": 0.2, "switching_norm": "l2"},
]
PENALIZABLE = [
    name
    for name in ENVIRONMENTS
    if isinstance(env := environment(name), E.ConvexEnvironment) and env.domain.bounded and name != "penalized"
]


@each("case", list(itertools.product(PENALIZABLE, range(len(OPTIONS)))))
def test_a_penalty_of_nothing_keeps_every_option(case):
    base = built(ENVIRONMENTS[case[0]], **OPTIONS[case[1]])
    base = built(type(base), **OPTIONS[case[1]], reference=np.tile(base.domain.center, (HORIZON, 1)))
    delta = base.domain.inner_radius / 4
    learners = [L.OGD(0.05), L.FKM(1e-3, delta), L.TwoPointFKM(0.01, delta), L.Optax("polyak_sgd", 0.1)]
    record = {
        "told": lambda step: sum(leaf.sum() for leaf in jax.tree.leaves(step.feedback)),
        "shown": lambda step: sum(leaf.sum() for leaf in jax.tree.leaves(step.context)),
    }
    learner, envs = learners[seeded(case).integers(len(learners))], {"base": base, "wrapped": E.Penalized(base)}
    *found, bound = curves(learner, envs, "play", "regret", "told", "shown", "bound", regret="reference", record=record)
    for values in found:
        np.testing.assert_allclose(*values, atol=1e-8)
    assert np.isnan(bound[1]).all() or not np.isnan(bound[0]).any()


@each("name", ENVIRONMENTS)
def test_simulate_rollout_and_steps_play_the_same_run(name, float64):
    env = environment(name)
    learner = learner_for(env, "verbs")
    if tuned(late := L.Delayed(learner, 1, 2), env):
        learner = late
    plays, regret = curves(learner, env, "play", "regret", horizon=8)
    whole = jb.rollout(learner, env, horizon=8, run=3)
    np.testing.assert_allclose(whole.plays, plays[0, 3], atol=1e-7)
    np.testing.assert_allclose(whole.regret, regret[0, 3, -1], atol=1e-5)
    stepped = [step.play for step in jb.steps(learner, env, horizon=8, run=3, first=6)]
    np.testing.assert_allclose(stepped, plays[0, 3, 5:], atol=1e-7)
