import math

import jax
import numpy as np
import pytest

import jbandit as jb
from jbandit.domains import Ball, Box, Domain, Ellipsoid, Simplex, Unbounded
from jbandit.envs import Distance, Quadratic
from jbandit.learners import OGD, BanditNewton
from jbandit.study.expand import plan

from support import fixed_round, trajectory, triangle

NORMALS = np.array([[0.3, -1.0, 0.5], [2.0, 0.4, 1.0], [-0.6, 0.1, -0.8], [1.5, 1.5, 2.0]])


@pytest.mark.parametrize(
    ("values", "moves"),
    [([1.0, 1.5, 0.7, 0.9], [True, True, True]), ([1.0, 4.0, 3.0, 2.0], [False, True, False])],
    ids=["plain", "each half of the guard"],
)
def test_rounds_by_hand(values, moves, float64):
    lam = 2.0
    learner = BanditNewton(0.4, lam, radius=2, tuning="paper").tuned(Distance(0, Unbounded(3)).problem(100))
    state, mean, P, last, moved = learner.init(), np.zeros(3), 2.25 * np.eye(3), None, []
    for t, (z, value) in enumerate(zip(NORMALS, values, strict=True), 1):
        play, memo = learner.act(state, fixed_round(t, z))
        away = np.asarray(play) - mean
        assert away @ P @ away == pytest.approx(z @ z)
        if last is not None:
            v, k = P @ away, 0.4 * lam * (value - last) / 4
            moved.append(1 - k > 0.5 and 1 + k * (away @ v - 1) > 0.5)
            P = P + moved[-1] * k * (np.outer(v, v) - P)
            mean = mean - 0.4 * (value - last) * np.linalg.solve(P, v)
        state, last = learner.update(state, memo, value, fixed_round(t, z)), value
        np.testing.assert_allclose(state.mean, mean)
        np.testing.assert_allclose(state.root @ state.root.T @ P, np.eye(3), atol=1e-12)
    assert moved == moves


def test_the_precision_stays_positive_definite_under_violent_updates():
    record = {"root": lambda step: step.state.root}
    env, learner = Distance([0.5, 0], Unbounded(2), noise=3.0), BanditNewton(0.02, lam=20, tuning="paper")
    result = jb.simulate(learner, env, horizon=60, seeds=16, checkpoints="all", record=record)
    determinants = np.linalg.det(result.data.root_curves.values[0])
    assert np.all(determinants > 0)
    assert np.all(determinants[:, 1:] < 2 * determinants[:, :-1])


def test_rounds_on_a_ball_by_hand(float64):
    learner = BanditNewton(lam=2, gain=3).tuned(Distance(0, Ball(3, 0.5, center=1), 2, noise=0.5).problem(25))
    state, mean, level, square, stretched = learner.init(), np.zeros(3), 1.0, 1 + 0.25, []  # GR = 1
    P = np.linalg.inv(state.root @ state.root.T)
    np.testing.assert_allclose(P, 48 * np.eye(3), rtol=0.15, atol=1e-12)
    for t, (z, value) in enumerate(zip(1.5 * NORMALS, [1.0, 1.5, 0.7, 0.9], strict=True), 1):
        play, memo = learner.act(state, fixed_round(t, z))
        away = np.asarray(state.root @ z)
        p = max(2 * np.linalg.norm(mean + away), 1)
        np.testing.assert_allclose(play, 1 + (mean + away) / p)
        change = (p * (value - level) + p - 1) * (t > 1)
        level, square = level + change / t, square + (change**2 - square) / (t + 1)
        step, v = 3 / math.sqrt(25 * (square + 1e-6)) * change, P @ away
        if 1 - step / 2 > 0.5 and 1 + step / 2 * (z @ z - 1) > 0.5:
            P = P + step / 2 * (np.outer(v, v) - P)
        mean = mean - step * np.linalg.solve(P, v)
        state = learner.update(state, memo, value, fixed_round(t, z))
        np.testing.assert_allclose(state.mean, mean)
        np.testing.assert_allclose(state.root @ state.root.T @ P, np.eye(3), atol=1e-12)
        stretched.append(p > 1)
    assert 0 < sum(stretched) < 4


@pytest.mark.parametrize(
    "domain",
    [Ball(3, 2, center=1), Box([0, 1], [1, 4]), Ellipsoid([[2, 0.5], [0.5, 1]], center=3), Simplex(4), triangle()],
    ids=lambda domain: domain.name,
)
def test_a_gauge_leads_to_the_boundary_and_equals_bisection(domain, float64):
    offsets = domain.tangent(np.random.default_rng(0).normal(size=(8, *domain.shape)))

    def both(offset):
        return (
            domain.gauge(offset),
            Domain.gauge(domain, offset),
            domain.excess(domain.center + offset / domain.gauge(offset)),
        )

    own, bisected, excess = jax.jit(jax.vmap(both))(offsets)
    np.testing.assert_allclose(own, bisected, rtol=1e-6)
    np.testing.assert_allclose(excess, 0, atol=1e-12)


@pytest.mark.parametrize("bounded", [pytest.param(False, marks=pytest.mark.slow), True])
def test_the_units_of_the_loss_and_the_domain_change_nothing(bounded):
    def plays(scale, offset, size):
        domain = Ball(2, size) if bounded else Unbounded(2)
        env = Distance([2 * size, 0], domain, scale / size, offset, noise=scale / 10)
        return trajectory(BanditNewton(), env, 50, seeds=4) / size

    np.testing.assert_allclose(plays(1, 100, 1), plays(1, 0, 1), atol=1e-9)
    np.testing.assert_allclose(plays(30, 0, 7), plays(1, 0, 1), atol=1e-9)


@pytest.mark.slow
def test_the_defaults_show_root_t_on_a_polytope():
    env = Distance([1, 1], triangle(), noise=0.2)
    table = jb.simulate(BanditNewton(), env, horizon=[1000, 30_000], seeds=16).summary()
    assert math.log(table.regret[1] / table.regret[0]) / math.log(30) < 0.62
    assert table.regret[1] < 800


@pytest.mark.slow
def test_a_reckless_tuning_stays_in_the_domain():
    env = Distance(0.1, Ball(12), noise=1.0)
    assert not jb.simulate(BanditNewton(gain=100, lam=8), env, horizon=3000, seeds=8).failures()


def test_the_authors_tuning_is_a_choice_and_no_bound_is_drawn():
    learner = BanditNewton(tuning="paper").tuned(Distance([3, 4], Unbounded(2)).problem(200))
    assert (learner.radius, learner.lam, learner.eta) == pytest.approx((5, 0.5, math.sqrt(0.01) / 3.5))
    with pytest.raises(jb.NoBound, match="constants"):
        learner.guarantee([200])
    assert "Lipschitz" in BanditNewton(tuning="paper").tuned(Quadratic(1, Unbounded()).problem(200)).remarks()[0]


def test_regret_agrees_with_a_separate_implementation():
    env = Distance([0.5, 0], Unbounded(2), noise=0.1)
    data = jb.simulate(BanditNewton(lam=jb.grid(0.5, 4), tuning="paper"), env, horizon=1000, seeds=128).data
    np.testing.assert_allclose(data.regret_mean[:, -1], [512, 270], rtol=0.025)


@pytest.mark.parametrize(("family", "regret"), [(Distance, "static"), (Quadratic, "dynamic")])
@pytest.mark.slow
def test_comparators_on_the_unbounded_space_are_those_of_a_large_ball(family, regret):
    env = family([3, -1], jb.grid(Unbounded(2), Ball(2, 50.0)), spread=1.0)
    data = jb.simulate(OGD(0.1), env, horizon=20, seeds=2, regret=regret, checkpoints=1).data
    np.testing.assert_allclose(data.final_regret[0], data.final_regret[1], rtol=1e-5)


def test_rates_can_be_fitted_over_the_dimension_of_an_unbounded_domain():
    envs = [jb.envs.Distance(0.5, jb.domains.Unbounded(dim)) for dim in (1, 3)]
    rows = plan(BanditNewton(), envs, horizon=10, seeds=2, scaling="dim").rows
    assert [row.learner.problem.quantities()["dim"] for row in rows] == [1, 3]
