"""What kind of context an environment shows."""

import numpy as np
from jax import Array

from jbandit.core.choice import one_hot
from jbandit.core.module import Converted, Module, param


class Contexts(Module):
    """A context is a number below `count`, or features of some `shape`, or another tree of arrays, or None.

    Features of shape (d,) describe the round, and features of shape (K, d) each action.
    """

    count: int = param(default=0, static=True)
    shape: tuple[int, ...] = param(default=(), static=True)
    recurring: bool = True  # False if the number is only the round's, which tells a linear model nothing
    examples: Converted[np.ndarray] = param(doc="some contexts, stacked", default=None, host=True)
    complete: bool = param(doc="whether no other context can occur", default=False, host=True)
    is_tree: bool = False  # only a user's code can read such a context

    @classmethod
    def numbered(cls, count: int, *, recurring: bool = True) -> "Contexts":
        return cls(count, (), recurring, np.arange(count), complete=True)

    @classmethod
    def like(cls, examples: np.ndarray, *, complete: bool) -> "Contexts":
        """Features such as these."""
        return cls(0, examples.shape[1:], True, examples, complete)

    @property
    def exist(self) -> bool:
        return bool(self.count or self.shape or self.is_tree)

    @property
    def feature_shape(self) -> tuple[int, ...]:
        return self.shape or ((self.count,) if self.count and self.recurring else ())

    def features(self, context: Array) -> Array:
        """The context as features. A numbered one becomes an indicator vector."""
        return one_hot(context, self.count) if self.count else context
