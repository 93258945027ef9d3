"""The ellipse on which a learner's play could have fallen in a round. Acting again with other draws shows it."""

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.module import Tree
from jbandit.domains import Domain
from jbandit.errors import InputError
from jbandit.protocol import Learner, Round

_PROBES = 32
_MOST_MISFIT = 0.02


def sampling_ellipsoid(learner: Learner, state: Tree, t: Array, context: Tree) -> Array:
    """A centre c, and under it the rows of a matrix S. The ellipse is c + S^½·u, over unit vectors u.

    If the plays lie on no ellipse, it is the one whose uniform distribution has their mean and covariance.
    """
    domain = learner.domain
    if not isinstance(domain, Domain) or domain.degrees != 2:
        raise InputError('record: "ellipsoid" needs a domain of two dimensions, such as a disc or Simplex(3).')

    def play(probe: Array) -> Array:
        round = Round.draw(learner.draws(), t, run=probe)._replace(context=context)
        return learner.feedback.queries(learner.act(state, round)[0])[0]

    plays, basis = jax.vmap(play)(jnp.arange(_PROBES)), domain.basis()
    center, shape = _ellipse_through((plays - plays[0]) @ basis)
    return jnp.vstack([plays[0] + basis @ center, basis @ shape @ basis.T])


def _ellipse_through(points: Array) -> tuple[Array, Array]:
    """Fit yᵀQy + b·y = 1 to the points, after whitening them so that a thin ellipse is as easy as a round one."""
    mean, covariance = points.mean(axis=0), jnp.cov(points.T, bias=True)
    root = jnp.linalg.cholesky(covariance)
    y = jax.scipy.linalg.solve_triangular(root, (points - mean).T, lower=True)
    terms = jnp.stack([y[0] ** 2, 2 * y[0] * y[1], y[1] ** 2, *y], axis=1)
    weights = jnp.linalg.solve(terms.T @ terms + 1e-5 * jnp.eye(5), terms.sum(axis=0))
    a, b, c = weights[:3]
    inverse = jnp.array([[c, -b], [-b, a]]) / (a * c - b * b)
    center = -inverse @ weights[3:] / 2
    shape = (1 - center @ weights[3:] / 2) * inverse
    fits = (jnp.abs(terms @ weights - 1).max() < _MOST_MISFIT) & (a > 0) & (a * c > b * b)  # and not if any is NaN
    return jnp.where(fits, mean + root @ center, mean), jnp.where(fits, root @ shape @ root.T, 2 * covariance)
