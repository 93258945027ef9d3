"""Gradient estimates from loss values."""

import jax.numpy as jnp
from jax import lax

from jbandit.core.module import Array
from jbandit.geometry.linalg import dot


def sphere(normal: Array) -> Array:
    """Turn d standard normals into a uniform point on the unit sphere of ℝ^d."""
    return normal * lax.rsqrt(dot(normal, normal))


def ellipsoid_gradient(value: Array, matrix: Array, u: Array) -> Array:
    """The estimate d·value·A⁻ᵀu, from value = f(x + Au) with u uniform on the unit sphere.

    For any invertible A, its mean is the gradient at x of f averaged over the solid ellipsoid
    x + A·(unit ball). For two points, pass value = (f(x + Au) − f(x − Au))/2.
    """
    return u.shape[0] * value * jnp.linalg.solve(jnp.transpose(matrix), u)
