"""The interface of a comparator: whatever regret is measured against."""

from typing import ClassVar, NamedTuple

import numpy as np

from jbandit.core.module import Array, Module, Tree
from jbandit.protocol.round import Round


class History(NamedTuple):
    """What a comparator gathered over some runs, in float64."""

    checkpoints: np.ndarray
    sums: dict[str, np.ndarray]  # each [run, checkpoint, ...]
    scenes: Tree = None  # each leaf [run, round, ...], for a comparator that replays


class Hindsight(NamedTuple):
    """A comparator's results. An axis of one run stands for all runs."""

    loss: np.ndarray  # [run, checkpoint]: its total loss over each prefix
    details: dict[str, np.ndarray]  # each [run, ...], at the horizon; kept in the result under these names
    solved: np.ndarray = np.ones(1, bool)
    realised: np.ndarray | None = None  # as `loss`, with the noise that `Answer.realised` has


class Comparator(Module):
    """Watches the scenes go by, then scores each prefix.

    Unless the environment reacts, this happens once for all learners.
    """

    watches: ClassVar[bool] = True  # False if `solve` needs only the checkpoints
    replays: ClassVar[bool] = False  # True if it needs every scene, which takes memory for each round
    solves_each_prefix: ClassVar[bool] = False  # True if each checkpoint costs an iterative solve

    def description(self) -> str:
        """Its name in results, such as "the best fixed point in hindsight"."""
        raise NotImplementedError

    def init(self) -> Tree:
        return None

    def observe(self, state: Tree, scene: Tree, round: Round) -> tuple[Tree, dict[str, Array]]:
        """The next state, and this round's terms of the sums in `History`."""
        return state, {}

    def solve(self, history: History) -> Hindsight:
        raise NotImplementedError
