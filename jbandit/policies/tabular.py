"""Policies over numbered contexts, written out as tables."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core import checks
from jbandit.core.choice import MOST_CHOICES, least, once, one_hot, pick
from jbandit.core.module import Converted, Values, derived, param
from jbandit.errors import InputError
from jbandit.policies.base import Listed, Policies
from jbandit.policies.examine import check_actions, check_probabilities, clip_M
from jbandit.policies.oracle import ContextSums, Oracle

_MOST_LISTED_CELLS = 2**25

policy_table = checks.array("N by contexts (actions), or N by contexts by K (probabilities)", 2, 3)


class Table(Listed):
    """Each policy's action, or probabilities, in each numbered context. Repeated policies count separately."""

    name = "table"
    table: Converted[np.ndarray] = param(
        policy_table,
        "N by contexts (actions from 0), or N by contexts by K (probabilities)",
        default=None,
        unset="required",
        host=True,
    )
    columns: np.ndarray = derived()  # [context, policy] or [context, action, policy], so that a round reads one row

    def settings(self) -> dict[str, Any]:
        table, wanted = self.table, (_context_count(self), self.actions)
        if table is None or table.shape[1:] != wanted[: table.ndim - 1]:
            raise InputError(
                f"the table has shape {np.shape(table)}. It must be N by {wanted[0]} contexts (actions "
                f"from 0), or N by {wanted[0]} by {wanted[1]} (probabilities)."
            )
        if table.ndim == 2:
            check_actions(table, self.actions)
            distinct = 1 + np.count_nonzero(np.diff(np.sort(table, axis=0), axis=0), axis=0)
            return {"columns": table.T.astype(np.int32, order="C"), "deterministic": True, "M": float(distinct.max())}
        check_probabilities(table)
        table = table / table.sum(axis=-1, keepdims=True)
        M = clip_M(table.max(axis=0).sum(axis=-1).max(), self.actions, len(table))
        return {"columns": np.ascontiguousarray(np.moveaxis(table, 0, -1)), "deterministic": False, "M": M}

    @property
    def size(self) -> int:
        return self.columns.shape[-1]

    def everyone(self, context: Array) -> Array:
        return _read(self.columns, context)

    def advice(self, policy: Array, context: Array) -> Array:
        own = _read(jnp.moveaxis(self.columns, -1, 1), context, policy)
        return one_hot(own, self.actions) if self.deterministic else own

    def chances(self, context: Array, action: Array) -> Array:
        if self.deterministic:
            return super().chances(context, action)
        rows, row = self.columns.reshape(-1, self.size), context * self.actions + action
        return once(_read(rows, once(row) if len(rows) <= MOST_CHOICES else row))

    def best_for(self, totals: Array, round: Any) -> Array:
        """The best policy, given each action's total loss in each context."""
        columns = jnp.asarray(self.columns)
        if self.deterministic:
            columns = columns[:, None] == jnp.arange(self.actions, dtype=jnp.int32)[None, :, None]
        # A sum rather than a matrix product, whose rounding could differ between policies that are tied.
        return least(jnp.sum(columns * totals[..., None], axis=(0, 1)), round.uniform_at(0))


class All(Policies):
    """Every map from numbered contexts to actions.

    A policy is its list of actions. The oracle solves each context by itself, so the class may be of any size.
    """

    name = "all"

    def settings(self) -> dict[str, Any]:
        _context_count(self)
        return {"deterministic": True}

    def advice(self, policy: Array, context: Array) -> Array:
        return one_hot(pick(jnp.asarray(policy), context), self.actions)

    def oracle(self) -> Oracle:
        return ContextSums()

    def best_for(self, totals: Array, round: Any) -> Array:
        return jax.vmap(least)(totals, round.uniform_at(jnp.arange(len(totals))))

    def log_size(self) -> float:
        return self.contexts.count * math.log(self.actions)

    def listed(self) -> Listed:
        K, count = self.actions, self.contexts.count
        if self.log_size() > math.log(_MOST_LISTED_CELLS / count):
            raise InputError(
                f"all {K}^{count} policies are too many to list. Give fewer `policies`, or use a learner that only "
                "calls the class's own oracle, such as lazy_ftl or epsilon_greedy."
            )
        digits = np.arange(K**count)[:, None] // K ** np.arange(count)[None, ::-1] % K
        return Table(digits).over(K, self.contexts)


def _context_count(policies: Policies) -> int:
    if not policies.contexts.count:
        raise InputError(
            f"the class {policies.title()!r} needs numbered contexts. On features use stumps, linear or softmax."
        )
    return policies.contexts.count


def _read(table: Values, *index: Array) -> Array:
    return jnp.asarray(table).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
