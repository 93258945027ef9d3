"""Regret against the best policy's expected loss, and the risk of a high-probability bound."""

import math

import jax
import numpy as np
import pytest

import jbandit as jb
from jbandit.study.expand import plan
from jbandit.study.theory import theory_of

L, E = jb.learners, jb.envs
MEANS = [[0.2, 0.8], [0.9, 0.5]]


def test_realised_regret_is_the_losses_seen_less_the_expected_loss():
    record = {"seen": jb.Total(lambda step: step.feedback)}
    study = {"horizon": 50, "seeds": 8, "regret": "expected", "tail_risk": 0.01}
    data = jb.simulate(L.Exp4P(), E.Table(MEANS), record=record, **study).data
    np.testing.assert_allclose(data.final_realised_regret, data.final_seen - 50 * 0.35, atol=1e-5)
    np.testing.assert_allclose(data.final_regret, data.final_loss - 50 * 0.35, atol=1e-5)
    own = L.Exp4P().tuned(E.Table(MEANS).problem(50)).guarantee([50], 0.005)[0]
    assert (data.tail_bound.item(), data.tail_risk.item()) == pytest.approx((own + math.sqrt(25 * math.log(200)), 0.01))


@pytest.mark.parametrize(
    ("env", "least"),
    [
        (lambda: E.Arms([0.4, 0.3]), 0.3),
        (lambda: E.Table(MEANS, [[[0.5, 0.5], [0, 1]], [[0, 1], [0, 1]]]), 0.5),
        (lambda: E.LinearPayoffs([0.3, -0.2], np.eye(2), offset=0.5), 0.3),
        (lambda: E.Classification(np.eye(4), [0, 1, 1, 1], "constant", order="resample"), 0.25),
        (lambda: E.Sampler(lambda key: (None, jax.random.uniform(key, (2,))), least_loss=0.5), 0.5),
    ],
)
def test_the_expected_loss_by_hand(env, least):
    env = env()
    assert env.comparator(env.problem(10, "expected")).mean == pytest.approx(least)


def test_the_risk_sets_the_tail_bound():
    study = plan(L.Hedge(), E.Arms([0.4, 0.3]), horizon=200, seeds=1, tail_risk=math.exp(-4))
    (theory,) = theory_of(study.rows, study.tail_risk)
    assert theory.tail_bound == pytest.approx(theory.bound[-1] + 20)


def test_bad_input():
    for env in E.SwitchingArms([0.1, 0.9]), E.Classification(np.eye(4), [0, 1, 1, 1]):
        with pytest.raises(jb.InputError, match="needs i\\.i\\.d\\. rounds"):
            plan(L.Uniform(), env, horizon=4, seeds=1, regret="expected")
    with pytest.raises(jb.InputError, match="tail_risk must be between 0 and 1"):
        plan(L.Hedge(), E.Arms([0.4, 0.3]), horizon=4, seeds=1, tail_risk=1)
