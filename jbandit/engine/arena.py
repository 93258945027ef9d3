"""A row: one tuned learner on one environment over one horizon."""

import dataclasses
import functools
from typing import Any

import numpy as np

from jbandit.engine.processes import Game, Survey
from jbandit.engine.records import Records
from jbandit.protocol import Comparator, Environment, Learner

# Intervals need to know whether a run's regret still moved over these last shares of the horizon.
LAST_SHARES = (1 / 2, 1 / 4, 1 / 8)


@dataclasses.dataclass(frozen=True, eq=False)
class Arena:
    """What the rows of one environment and horizon share."""

    env: Environment
    comparator: Comparator
    checkpoints: np.ndarray  # the rounds that the result shows
    solved_at: np.ndarray | None = None  # those that get a regret, if not all do

    def game(self, learner: Learner, records: Records) -> Game:
        return Game(learner, self.survey.env, self.comparator if self.rides_along else None, records)

    @property
    def rides_along(self) -> bool:
        """Whether the comparator must watch each learner's own game."""
        return self.env.reacting and not self.comparator.redraws

    @functools.cached_property
    def survey(self) -> Survey:
        return Survey(self.env.padded(), self.comparator)

    @functools.cached_property
    def late_rounds(self) -> np.ndarray:
        """Where each of `LAST_SHARES` begins, unless each would cost a solve."""
        shares = () if self.comparator.solves_each_prefix else LAST_SHARES
        return np.ceil(self.checkpoints[-1] * (1 - np.array(shares))).astype(int)

    @functools.cached_property
    def rounds(self) -> np.ndarray:
        """The rounds at which regret is worked out."""
        return np.union1d(self.checkpoints, self.late_rounds)

    @property
    def watched_rounds(self) -> np.ndarray:
        """The rounds at which whoever carries the comparator is logged."""
        return np.arange(1, self.checkpoints[-1] + 1) if self.comparator.replays else self.rounds


@dataclasses.dataclass(frozen=True, eq=False)
class Row:
    label: str
    swept: dict[str, Any]
    arena: Arena
    game: Game
    dtype: str
    survey_dtype: str = "float64"  # of the comparator's own pass over the scenes
    given: Learner | None = None  # before it was tuned

    @property
    def horizon(self) -> int:
        return self.learner.problem.horizon

    @property
    def learner(self) -> Learner:
        return self.game.learner

    @property
    def records(self) -> Records:
        return self.game.records

    @property
    def is_watching(self) -> bool:
        """Whether its game carries a comparator that could make a pass of its own."""
        return self.game.comparator is not None and not self.arena.rides_along

    def played(self, *, watching: bool) -> Game:
        if watching == self.is_watching:
            return self.game
        return Game(self.learner, self.game.env, self.arena.comparator if watching else None, self.records)

    def alone(self) -> "Row":
        """As the only row of its arena. Its game then carries a quick comparator, and the scenes are drawn once."""
        arena, comparator = self.arena, self.arena.comparator
        is_slow = comparator.replays or comparator.redraws or comparator.solves_each_prefix
        if is_slow or arena.rides_along or not comparator.watches or self.dtype != self.survey_dtype:
            return self
        return dataclasses.replace(self, game=self.played(watching=True)) if arena.survey.is_random() else self

    @property
    def logged_rounds(self) -> np.ndarray:
        return self.arena.watched_rounds if self.arena.rides_along else self.arena.rounds
