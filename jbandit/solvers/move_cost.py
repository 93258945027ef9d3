"""The price of moving from one play to the next."""

import jax.numpy as jnp
from jax import Array

from jbandit.core import checks
from jbandit.core.module import Module, param
from jbandit.solvers.linalg import unit

check_norm = checks.choice("l1", "l2")


class SwitchingCost(Module):
    """price·‖move‖. Moves may be stacked on leading axes."""

    price: float = param(checks.non_negative)
    norm: str = param(check_norm)

    def of(self, move: Array) -> Array:
        size = jnp.sum(jnp.abs(move), axis=-1) if self.norm == "l1" else jnp.linalg.norm(move, axis=-1)
        return self.price * size

    def gradient(self, move: Array) -> Array:
        """A subgradient at one move."""
        return self.price * (jnp.sign(move) if self.norm == "l1" else unit(move))

    def project_dual(self, z: Array) -> Array:
        """The nearest point whose dual norm is at most the price."""
        if self.norm == "l1":
            return jnp.clip(z, -self.price, self.price)
        size = jnp.linalg.norm(z, axis=-1, keepdims=True)
        return z * jnp.where(size > self.price, self.price / size, 1)
