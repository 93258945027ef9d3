"""Optimism from Chernoff's inequality."""

import jax.numpy as jnp
import numpy as np
from jax import lax

from jbandit.core import checks
from jbandit.core.module import Array, param
from jbandit.errors import NoBound
from jbandit.geometry.linalg import machine_epsilon
from jbandit.learners.contextual.counting import IndexLearner, log_round
from jbandit.protocol import Round

_MOST_STEPS = 50


class KLUCB(IndexLearner):
    """KL-UCB (Garivier and Cappé 2011): play the arm with the least q for which n·kl(mean loss, q) ≤ ln t + c·ln ln t.

    On Bernoulli arms regret/ln T tends to the Lai–Robbins limit ΣΔ/kl(μ, μ*). The theorem has c = 3, and its authors
    advise c = 0. For Gaussian noise, kl is the Gaussian divergence.
    """

    name = "kl_ucb"
    c: float = param(checks.non_negative, "the weight of ln ln t", default=0.0)

    def index(self, means: Array, plays: Array, round: Round) -> Array:
        log_t = log_round(round)
        radius = (log_t + self.c * jnp.log(jnp.maximum(log_t, 1))) / plays
        if self.problem.bounded:
            return lower_confidence(means, radius)
        return means - self.problem.noise * jnp.sqrt(2 * radius)

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        raise NoBound("its theorem is asymptotic, with no explicit constant")


def lower_confidence(means: Array, radius: Array) -> Array:
    """The least q with kl(mean, q) ≤ radius, for Bernoulli distributions.

    With q = mean·exp(−s), kl is convex and increasing in s. So Newton's steps fall to the root from any s above it.
    """
    small = machine_epsilon()
    mean, radius = jnp.clip(means, small**2, 1), jnp.maximum(radius, small)
    rest = jnp.maximum(1 - mean, small**2)

    def step(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        steps, s, _ = carry
        drop = -mean * jnp.expm1(-s)
        divergence = mean * s - rest * jnp.log1p(drop / rest)
        fall = (divergence - radius) * (rest + drop) / drop
        return steps + 1, s - fall, jnp.max(fall / s)

    # Two values of s above the root, from kl ≥ mean·(s − 1) and from kl ≥ (mean − q)²/(2·mean).
    share = jnp.sqrt(2 * radius / mean)
    start = jnp.minimum(1 + radius / mean, jnp.where(share < 1, -jnp.log1p(-share), jnp.inf))
    carry = 0, start, jnp.ones((), means.dtype)
    s = lax.while_loop(lambda carry: (carry[2] > small**0.5) & (carry[0] < _MOST_STEPS), step, carry)[1]
    return means * jnp.exp(-s)
