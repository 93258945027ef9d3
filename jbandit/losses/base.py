"""The interface of a family of convex losses, with solvers for whatever has no closed form."""

import abc
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.module import Module, Tree, param
from jbandit.domains import Domain
from jbandit.solvers.linalg import dot, machine_epsilon, norm
from jbandit.solvers.minimize import Minimum, Objective, generic_point, local_size, minimize


class Loss(Module):
    """A convex function of x for each scene."""

    @abc.abstractmethod
    def value(self, scene: Tree, x: Array) -> Array: ...

    def gradient(self, scene: Tree, x: Array) -> Array:
        return jax.grad(self.value, argnums=1)(scene, x)

    def least(self, scene: Tree, domain: Domain) -> Minimum:
        """The minimum of one loss."""
        return self.least_tilted(scene, domain, jnp.zeros(domain.shape))

    def least_tilted(self, scene: Tree, domain: Domain, tilt: Array) -> Minimum:
        """The minimum of f(x) + tilt·x."""
        return self._solve(scene, domain, lambda x: dot(tilt, x))

    def proximal(self, scene: Tree, domain: Domain, anchor: Array, pull: Array) -> Array:
        """The minimiser of f(x) + (pull/2)·‖x − anchor‖²."""
        return self._solve(scene, domain, lambda x: pull / 2 * dot(x - anchor, x - anchor)).x

    def change(self, before: Tree, after: Tree, domain: Domain) -> Array | None:
        """The largest difference between two losses on the domain, in a family that can tell it."""
        return None

    def size(self, scene: Tree, domain: Domain) -> Array:
        """About how far one loss moves over the domain. Solvers' gaps are judged against it."""
        inward = generic_point(domain) - domain.center
        points = domain.center[None] + jnp.array([1.0, 9.0, -9.0])[:, None] * inward[None]  # it may be flat at one

        def at(x: Array) -> Array:
            slope = norm(domain.tangent(self.gradient(scene, x)))
            return slope * domain.outer_radius + 1e-5 * jnp.abs(self.value(scene, x))

        return jnp.nanmax(jax.vmap(at)(points))

    def _solve(self, scene: Tree, domain: Domain, extra: Callable[[Array], Array]) -> Minimum:
        """The certified minimum of f plus a smooth convex term."""

        def first_order(x: Array) -> tuple[Array, Array]:
            return self.value(scene, x) + extra(x), self.gradient(scene, x) + jax.grad(extra)(x)

        start = generic_point(domain)
        size = self.size(scene, domain) + norm(jax.grad(extra)(start)) * domain.outer_radius

        def tolerance(value: Array) -> Array:
            if machine_epsilon() > 1e-11:  # float32 resolves no more
                return 64 * machine_epsilon() * size
            return jnp.minimum(1e-11 * size, 1e-8 * local_size(size, value, 1, domain.outer_radius))

        return minimize(Objective.of(first_order), domain, start, tolerance)


class SolvedLoss(Loss):
    """A family in which the minimiser of one loss has a closed form."""

    @abc.abstractmethod
    def minimizer(self, scene: Tree, domain: Domain) -> Array: ...

    def least(self, scene: Tree, domain: Domain) -> Minimum:
        x = self.minimizer(scene, domain)
        return Minimum(x, self.value(scene, x), jnp.zeros(()))


class SummableLoss(SolvedLoss):
    """A family in which a sum of losses is known from fixed-size sums over their scenes."""

    @abc.abstractmethod
    def summary(self, scene: Tree, domain: Domain) -> dict[str, Array]: ...

    @abc.abstractmethod
    def best(self, sums: dict[str, Array], rounds: Array, domain: Domain) -> tuple[Array, Array]:
        """The minimiser and the minimum of the sum of `rounds` losses."""


class Flattened(Loss):
    """A family as a function of vectors, and with no closed forms, so that the general solvers serve it."""

    family: Loss
    shape: tuple[int, ...] = param(static=True)

    def value(self, scene: Tree, x: Array) -> Array:
        return self.family.value(scene, x.reshape(self.shape))

    def gradient(self, scene: Tree, x: Array) -> Array:
        return self.family.gradient(scene, x.reshape(self.shape)).ravel()
