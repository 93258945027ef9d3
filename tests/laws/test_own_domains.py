"""On a user's domain, a learner plays as it does on the same built-in one, or names what the domain lacks."""

import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb

from laws.parts import HORIZON, LEARNERS, D, E, L, built, curves, each, playing, seeded

TARGET = np.array([0.9, -0.7, 0.2, 0.4])


class OnlyAnOracle(D.Domain):
    center, diameter = np.zeros(4), 2.0

    def excess(self, x):
        return jnp.sqrt(jnp.sum(x * x)) - 1

    def minimize_linear(self, slope):
        return -slope / jnp.sqrt(jnp.sum(slope * slope) + 1e-300)


class Projecting(OnlyAnOracle):
    def project(self, z):
        return z / jnp.maximum(jnp.sqrt(jnp.sum(z * z)), 1)


class OfMatrices(Projecting):
    center, inner_radius, outer_radius = np.zeros((2, 2)), 1.0, 1.0


def bowl(domain, **options):
    constants = {"G": 6.0, "C": 9.0, "exp_concavity": 0.05}
    return E.Quadratic(TARGET.reshape(domain.shape), domain, spread=0.1, noise=0.1, constants=constants, **options)


@pytest.mark.parametrize("domain", [OnlyAnOracle, Projecting, OfMatrices])
@each("name", playing(bowl(D.Ball(4))))
def test_a_learner_plays_alike_or_is_refused(name, domain):
    try:
        found = curves(built(LEARNERS[name]), bowl(domain()), "play", "regret", horizon=8, seeds=2)
    except jb.InputError as error:
        assert any(word in str(error) for word in ("`project`", "`inner_radius`", "plays vectors", "no barrier"))
        assert name not in ("ogd", "fkm", "stand_still") or domain is not OfMatrices
        return
    if domain is OfMatrices or name in ("ogd", "stand_still", "optax", "ons"):  # others tune by the outer radius
        wanted = curves(built(LEARNERS[name]), bowl(D.Ball(4)), "play", "regret", horizon=8, seeds=2)
        for one, other in zip(found, wanted, strict=True):
            np.testing.assert_allclose(one.ravel(), other.ravel(), atol=1e-4)


@pytest.mark.parametrize("domain", [OnlyAnOracle, OfMatrices])
@each("case", [("static", 0), ("dynamic", 0), ("reference", 0), ("static", 0.3), ("dynamic", 0.3), ("offline", 0.3)])
def test_a_comparator_pays_alike_or_is_flagged(case, domain, recwarn):
    reference = 0.3 * seeded("reference").random((HORIZON, 4))
    study = {"horizon": 6, "seeds": 2, "regret": case[0], "checkpoints": 2}
    found, wanted = (
        jb.simulate(L.StandStill(), bowl(own, switching_cost=case[1], reference=reference), **study)
        for own in (domain(), D.Ball(4))
    )
    if not (found.failures() and case[1] and domain is OnlyAnOracle):  # a kink needs a projection
        np.testing.assert_allclose(found.summary().regret, wanted.summary().regret, atol=1e-4)


def test_what_a_domain_lacks_is_named_when_it_is_built():
    parts = {key: vars(OnlyAnOracle)[key] for key in ("center", "diameter", "excess", "minimize_linear")}
    for lacking in parts:
        with pytest.raises(jb.InputError, match=f"`{lacking}`"):
            type("Partial", (D.Domain,), {key: value for key, value in parts.items() if key != lacking})()
