"""The whole of ℝ^d."""

import math

import jax.numpy as jnp
import numpy as np

from jbandit.core.module import Array, derived, param
from jbandit.domains.domain import Space, dimension


class Unbounded(Space):
    """Any `dim` real numbers. It has no diameter, so it serves only learners whose tuning needs none."""

    name = "unbounded"
    dim: int = param(dimension, "the dimension", default=1, static=True)
    center: Array = derived()

    def prepare(self) -> dict[str, Array]:
        return {"center": np.zeros(self.dim)}

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.dim,)

    @property
    def degrees(self) -> int:
        return self.dim

    def excess(self, x: Array) -> Array:
        return jnp.zeros(())

    def farthest(self, point: np.ndarray) -> float:
        return math.inf

    def project(self, z: Array) -> Array:
        return z
