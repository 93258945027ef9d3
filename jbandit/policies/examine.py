"""Checking a listed class of policies, and measuring its M."""

import functools
from typing import Any

import jax
import numpy as np
from jax import Array

from jbandit.core import compiling
from jbandit.core.batched import rows_of
from jbandit.core.module import Values
from jbandit.errors import InputError

_CELLS_AT_ONCE = 2**21  # of advice, while the class is checked and M is measured


def examine(policies: Any) -> dict[str, Any]:
    """Check the advice on the example contexts, and measure M if those are all that can occur."""
    K, N, contexts = policies.actions, policies.size, policies.contexts
    examples = contexts.examples if contexts.exist else np.zeros(1)
    count = len(jax.tree.leaves(examples)[0])
    step, M = min(max(_CELLS_AT_ONCE // (K * N), 1), count), 1.0
    with compiling.precision("float64"):
        advise = functools.partial(compiling.jit_for(_advice_on, policies), policies)
        for first in range(0, count, step):
            advice = np.asarray(advise(rows_of(examples, slice(first, first + step))))
            if advice.shape[1:] == (N,):
                check_actions(advice, K)
                advice = advice[:, None] == np.arange(K)[:, None]
            elif advice.shape[1:] == (K, N):
                check_probabilities(np.moveaxis(advice, 1, -1))
            else:
                raise InputError(f"a policy must return an action or {K} probabilities, not {advice.shape[1:-1]}.")
            M = max(M, advice.max(axis=2).sum(axis=1).max())
    complete = contexts.complete or not contexts.exist
    return {"deterministic": advice.dtype == bool, "M": clip_M(M if complete else K, K, N)}


def _advice_on(policies: Any, examples: Values) -> Array:
    return jax.vmap(lambda context: policies.everyone(context if policies.contexts.exist else None))(examples)


def clip_M(M: float, K: int, N: int) -> float:
    """M within the range that it has without rounding, from 1 to min(K, N)."""
    return float(np.clip(M, 1, min(K, N)))


def check_actions(actions: np.ndarray, count: int) -> None:
    """Refuse anything but actions from 0 to count − 1, since JAX would clamp a bad index silently."""
    for bad in actions[~((actions >= 0) & (actions < count) & (actions == np.round(actions)))][:1]:
        raise InputError(f"a policy plays {bad:g}, but the actions are the whole numbers from 0 to {count - 1}.")


def check_probabilities(advice: np.ndarray) -> None:
    """Refuse anything but distributions along the last axis."""
    for bad in advice[~((advice >= 0).all(axis=-1) & (np.abs(advice.sum(axis=-1) - 1) <= 1e-5))][:1]:
        raise InputError(f"a policy's probabilities must be 0 or more and sum to 1, not {bad.round(6).tolist()}.")
