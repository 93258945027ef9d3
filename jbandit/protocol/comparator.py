"""The interface of a comparator: whatever regret is measured against."""

import abc
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from jax import Array

from jbandit.core.module import Module, Tree, Values
from jbandit.protocol.round import Round


class History(NamedTuple):
    """What a comparator gathered over some runs, in float64."""

    checkpoints: Array
    sums: dict[str, Array]  # each [run, checkpoint, ...]
    scenes: Tree = None  # each leaf [run, round, ...], for a comparator that replays


class Hindsight(NamedTuple):
    """A comparator's results. An axis of one run stands for all runs."""

    loss: Values  # [run, checkpoint]: its total loss over each prefix
    details: Mapping[str, Values]  # each [run, ...], at the horizon; kept in the result under these names
    solved: Values | None = None  # [run]: whether a solver's certificate is good enough
    realised: Values | None = None  # as `loss`, with the noise that `Answer.realised` has
    convex: Values | None = None  # [run]: False if the losses were seen not to be, so that no certificate holds
    doubt: Values | None = None  # [run]: a solver's gap, or 0 if it is negligible. It must be small beside the regret.


class Comparator(Module):
    """Watches the scenes go by, then scores each prefix.

    Unless the environment reacts, this happens once for all learners.
    """

    watches: ClassVar[bool] = True  # False if `solve` needs only the checkpoints
    replays: ClassVar[bool] = False  # True if it needs every scene, which takes memory for each round
    compiles: ClassVar[bool] = True  # False if `solve` only picks from the sums, which NumPy does sooner
    solves_each_prefix: ClassVar[bool] = False  # True if each checkpoint costs an iterative solve

    @abc.abstractmethod
    def description(self) -> str:
        """Its name in results, such as "the best fixed point in hindsight"."""

    def init(self) -> Tree:
        return None

    def observe(self, state: Tree, scene: Tree, round: Round) -> tuple[Tree, dict[str, Array]]:
        """The next state, and this round's terms of the sums in `History`."""
        return state, {}

    @abc.abstractmethod
    def solve(self, history: History) -> Hindsight:
        """Pure jnp, as the other methods are, but for many runs."""
