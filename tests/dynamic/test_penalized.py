"""Losses with a regulariser, and DMD's proximal step on it."""

import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from jbandit.domains import Ball, Box
from jbandit.study.expand import plan

from support import trajectory

L, E = jb.learners, jb.envs
BOWL = E.Quadratic([0.8, 0.1], Box(-1, 1, 2), 0.5)


def test_dmd_soft_thresholds_by_hand():
    # Each step goes half-way to the target, is shrunk by 0.1, and is then turned over by the model.
    plays = trajectory(L.DMD(0.5, [[-1, 0], [0, 1]]), E.Penalized(BOWL, 0.2), 4)[0]
    np.testing.assert_allclose(plays[:, 0], [0, -0.3, -0.15, -0.225])
    assert not plays[:, 1].any()


@pytest.mark.slow
def test_a_function_of_ones_own_gives_the_same_steps_and_regret():
    noisy = E.Quadratic([0.8, 0.1], Ball(2), 0.5, spread=0.3, noise=0.2)
    built_in, own = (
        jb.simulate(L.DMD(0.5), env, horizon=10, seeds=2, record="play", checkpoints=2).data
        for env in (E.Penalized(noisy, 0.2), E.Penalized(noisy, function=lambda x: 0.2 * jnp.abs(x).sum()))
    )
    np.testing.assert_allclose(own.play_curves, built_in.play_curves, atol=1e-4)
    np.testing.assert_allclose(own.regret_curves, built_in.regret_curves, atol=1e-4)


def test_the_comparator_and_the_constants_count_the_regulariser():
    env = E.Penalized(BOWL, 0.2)
    table = jb.simulate(L.StandStill(), env, horizon=10, seeds=1).summary()
    assert (table.loss[0], table.regret[0]) == pytest.approx((10 * 0.325, 10 * (0.325 - 0.145)))
    own, plain = env.problem(10).constants, BOWL.problem(10).constants
    assert own["G"] - plain["G"] == pytest.approx(0.2 * 2**0.5)
    assert own["C"] - plain["C"] == pytest.approx(0.4)
    assert "beta" not in own


def test_a_study_file_can_sweep_the_base(tmp_path):
    (path := tmp_path / "study.toml").write_text("""
        horizon = 10
        seeds = 1
        learner = [{ name = "dmd" }]
        [environment]
        name = "penalized"
        l1 = 0.1
        base = { name = "rotating_target", angle = 0.1, grid = { noise = [0.1, 0.2] } }
    """)
    assert [row.learner.problem.noise for row in plan(**jb.read_study(path)).rows] == [0.1, 0.2]
