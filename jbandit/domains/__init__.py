"""The sets that learners play in."""

from jbandit.domains.ball import Ball
from jbandit.domains.box import Box
from jbandit.domains.domain import Actions, Domain, Space
from jbandit.domains.ellipsoid import Ellipsoid
from jbandit.domains.polytope import Polytope
from jbandit.domains.product import Product
from jbandit.domains.simplex import Simplex
from jbandit.domains.unbounded import Unbounded

__all__ = ["Actions", "Ball", "Box", "Domain", "Ellipsoid", "Polytope", "Product", "Simplex", "Space", "Unbounded"]
