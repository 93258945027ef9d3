"""An oracle made from a user's training function."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jbandit.core import checks
from jbandit.core.module import Tree, param
from jbandit.errors import InputError
from jbandit.policies.oracle import Oracle


class Refit(Oracle):
    """Keeps every example, and on a call returns `fit(contexts, losses, key)`, which is a policy.

    Both arrays have a row for each round of the horizon, so they take memory for each. Rounds to come have zero losses.
    """

    keeps_examples = True
    fit: Callable[[Array, Array, Array], Tree] = param(checks.function, "a jnp function of (contexts, losses, key)")
    exact: bool = param(checks.flag, "whether it finds a true minimiser, as the theorems need", default=False)

    def is_exact(self) -> bool:
        return self.exact

    def require(self, policies: Any) -> None:
        if not policies.contexts.exist or policies.contexts.is_tree:
            raise InputError("the oracle Refit needs contexts that are numbers or features, and these are not.")

    def init(self, policies: Any, rounds: int) -> Tree:
        contexts = jnp.zeros((rounds, *policies.contexts.shape), float if policies.contexts.shape else jnp.int32)
        return contexts, jnp.zeros((rounds, policies.actions))

    def observe(self, policies: Any, summary: Tree, context: Array, losses: Array, t: Array) -> Tree:
        return tuple(
            lax.dynamic_update_index_in_dim(rows, jnp.asarray(row, rows.dtype), t - 1, 0)
            for rows, row in zip(summary, (context, losses), strict=True)
        )

    def best(self, policies: Any, summary: Tree, round: Any) -> Tree:
        return self.fit(summary[0], summary[1], round.key)
