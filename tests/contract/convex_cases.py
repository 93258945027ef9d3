import jbandit as jb
from jbandit.domains import Ball, Box, Ellipsoid, Simplex
from jbandit.envs import Contrarian, Distance, Linear, Portfolio, Quadratic

from support import Case, relatives

L = jb.learners
ETA = jb.grid(0.02, 0.1)
thin_box = Box([1, 2, -0.1], [2, 3, 0.1])
ellipse = Ellipsoid([[2, 0.5], [0.5, 1]], center=[1, -1])

CASES = [
    Case(L.FKM(ETA, 0.05), Linear([0.5, -0.3, 1], thin_box, noise=0.1)),
    Case(L.Scrible(ETA, 1.0), Linear([1, 0.5], ellipse, spread=0.3)),
    Case(L.HazanLevy(ETA), Quadratic([0.9, 0.1, 0], Simplex(3))),
    Case(L.OnePoint(L.Optax("adam", ETA), 0.2), Contrarian(Ball(2, center=[3, 0]))),
    Case(L.TwoPoint(L.ONS(jb.grid(0.5, 2.0)), 0.05), Quadratic([0, 0, 0], thin_box)),
    Case(L.OGD(L.Decay(ETA)), Quadratic([3, 0], ellipse, spread=0.5)),
    Case(L.BarrierFTRL(ETA), Linear([1, -1, 2], thin_box, noise=0.5)),
    Case(L.EG(ETA), Linear([1, 0, 0.5], Simplex(3), spread=1)),
    Case(L.ONS(jb.grid(0.1, 1.0)), Quadratic([2, 0], Ball(2), spread=0.5)),
    Case(L.ONSPortfolio(jb.grid(0.125, 0.3)), Portfolio(relatives())),
    Case(L.StandStill(), Linear([1, -1, 2], thin_box)),
    Case(L.Optax("rmsprop", ETA), Distance([1, 0, 0], Simplex(3), noise=0.2)),
    Case(L.AdaGrad(ETA, diagonal=True), Linear([1, -1, 2], thin_box, noise=0.5)),
    Case(L.OptimisticOGD(), Quadratic([1, 0, 0], Simplex(3), noise=0.2)),
]
