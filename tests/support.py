"""Helpers that several test folders share."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

import jbandit as jb


class Case(NamedTuple):
    """A learner for the contract suite. It sweeps one number over two values, if it has any."""

    learner: jb.Learner
    env: jb.Environment
    regret: str = "static"


def fixed_round(t, normal=(), uniform=(), context=None):
    """A round with given draws, for calculations by hand."""
    return jb.Round(jnp.int32(t), jnp.asarray(normal, float), jnp.asarray(uniform, float), context=context)


def trajectory(learner, env, horizon, seeds=1, **options):
    """The plays of a one-row study, as [run, round, ...]."""
    options.setdefault("precision", "float64")
    result = jb.simulate(learner, env, horizon=horizon, seeds=seeds, checkpoints="all", record="play", **options)
    return result.data.play_curves.values[0]


def triangle():
    return jb.domains.Polytope([[-1, 0], [0, -1], [1, 2]], [0.5, 0.5, 1])


def relatives(days=120, assets=4):
    return np.exp(np.random.default_rng(0).normal(0, 0.1, (days, assets)))


def untimed(result):
    """All of a result that playing it again repeats."""
    return result.data.drop_vars("seconds")


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


class OwnDescent(jb.Learner):
    """Gradient descent as a user writes it."""

    feedback = jb.Feedback.GRADIENT
    eta: float | None = None

    def settings(self, problem):
        if self.eta is not None:
            return {}
        return {"eta": self.domain.diameter / (problem.constant("G") * problem.horizon**0.5)}

    def init(self):
        return self.domain.center

    def act(self, x, round):
        return x, None

    def update(self, x, memo, gradient, round):
        return self.domain.project(x - self.eta * gradient)


class Lottery(jb.Learner):
    """Every ticket is as good as any other."""

    feedback = jb.Feedback.VALUE
    ticket: int

    def init(self):
        return None

    def act(self, state, round):
        return jnp.full(self.domain.shape, round.uniform_at(self.ticket) / self.domain.degrees), None

    def update(self, state, memo, value, round):
        return None
