"""A contextual bandit of one's own, and the tools for debugging on it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb

from support import OwnDescent

L = jb.learners


class Doors(jb.envs.ContextualBandit):
    """The context tells which of two doors is the cheap one."""

    cheap: float = 0.2

    def present(self, round):
        door = (round.uniform_at(0) < 0.5).astype(int)
        return door, jnp.where(jnp.arange(2) == door, self.cheap, 0.6)


def test_sizes_are_inferred_and_the_noise_is_independent_of_the_users_draws():
    record = {"door": lambda step: step.context, "seen": lambda step: step.scene.losses.at(0)}
    result = jb.simulate(L.Uniform(), Doors(contexts=2), horizon=50, seeds=256, checkpoints="all", record=record)
    doors, seen = (result.data[f"{name}_curves"].values for name in record)
    assert [seen[doors == door].mean() for door in (0, 1)] == pytest.approx([0.2, 0.6], abs=0.025)
    assert result.summary().regret[0] == pytest.approx(50 * 0.2, rel=0.03)
    assert Doors(contexts=2, policies=[[0, 1], [1, 1]]).problem(10).quantities() == {"K": 2, "N": 2, "M": 2}


class Flat(jb.envs.ContextualBandit):
    def present(self, round):
        return jnp.ones(3)


@pytest.mark.parametrize(
    ("env", "message"),
    [(Doors(), "so give `contexts`"), (Doors(1.5, contexts=2), "from 0 to 1"), (Flat(), "must return")],
)
def test_bad_input(env, message):
    with pytest.raises(jb.InputError, match=message):
        jb.simulate(L.Uniform(), env, horizon=5, seeds=2)


def test_steps_are_the_studys_rounds_with_real_numbers_in_them():
    seen = []

    class Nosy(OwnDescent):
        def update(self, x, memo, gradient, round):
            if not isinstance(round.t, jax.core.Tracer) and round.t == 5:
                seen.append(float(gradient[0]))
            return super().update(x, memo, gradient, round)

    study = Nosy(), jb.envs.Quadratic(jb.drawn(0, 0.5, 2), jb.domains.Ball(2), noise=0.3)
    plays = jb.simulate(*study, horizon=6, seeds=4, seed=9, record="play").data.play_curves.values[0, 3]
    steps = list(jb.steps(*study, horizon=6, seed=9, run=3, first=3))
    np.testing.assert_allclose([step.play for step in steps], plays[2:], atol=1e-12)
    assert seen == [np.asarray(steps[2].feedback)[0]] and not jax.enable_x64.value


def test_a_record_can_apply_to_one_learner_only():
    record = {"pulls": lambda step: step.state.plays.sum() if isinstance(step.learner, L.UCB1) else None}
    table = jb.simulate([L.Uniform(), L.UCB1()], jb.envs.Arms([0.2, 0.8]), horizon=9, seeds=2, record=record).summary()
    np.testing.assert_array_equal(table.pulls, [np.nan, 8])


@pytest.mark.parametrize(
    ("env", "context", "expected"),
    [
        (jb.envs.Arms([0.1, 0.2]), None, [[1, 0], [0, 1]]),
        (jb.envs.Table([[0.1, 0.2], [0.3, 0.4]]), 1, [[0, 1, 1, 0, 0, 0], [0, 0, 0, 0, 1, 1]]),
        (jb.envs.LinearPayoffs([0.1], 2), np.array([[3.0], [4.0]]), [[3, 1], [4, 1]]),
    ],
)
def test_any_context_gives_each_action_its_features(env, context, expected):
    np.testing.assert_array_equal(env.problem(5).action_features(context), expected)
