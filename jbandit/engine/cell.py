"""A cell: one tuned learner on one environment over one horizon, which becomes a row of the result."""

from typing import NamedTuple

import jax
import numpy as np

from jbandit.core.compiling import FLOAT32_EPSILON
from jbandit.engine.processes import Game, Survey
from jbandit.engine.records import Records
from jbandit.errors import MissingConstant
from jbandit.protocol import Comparator, Environment, Learner


class Arena(NamedTuple):
    """What the cells of one environment and horizon share."""

    env: Environment
    comparator: Comparator
    checkpoints: np.ndarray
    scored: np.ndarray | None = None  # the indices of the checkpoints that get a regret, if not all

    def survey(self) -> Survey:
        return Survey(self.env, self.comparator)

    def logged_rounds(self) -> np.ndarray:
        """The rounds at which whoever carries the comparator is logged."""
        return np.arange(1, self.checkpoints[-1] + 1) if self.comparator.replays else self.checkpoints


class Cell(NamedTuple):
    learner: Learner
    arena: Arena
    records: Records
    dtype: str

    def game(self) -> Game:
        env = self.arena.env
        return Game(self.learner, env, self.arena.comparator if env.reacting else None, self.records)

    def logged_rounds(self) -> np.ndarray:
        return self.arena.logged_rounds() if self.arena.env.reacting else self.arena.checkpoints

    def float32_is_safe(self) -> bool:
        """The rule behind `precision="auto"`: both sides vouch for float32, and there are many runs to speed up."""
        game, epsilon = self.game(), FLOAT32_EPSILON
        try:
            vouched = game.is_random() and self.arena.env.tolerates(epsilon) and self.learner.tolerates(epsilon)
        except MissingConstant:
            return False
        # Squares of very large or small settings would overflow, or be flushed to 0 with no sign of it.
        sizes = (abs(leaf) for leaf in jax.tree.leaves(game) if np.ndim(leaf) == 0)
        return vouched and all(size == 0 or 1e-12 < size < 1e12 for size in sizes)
