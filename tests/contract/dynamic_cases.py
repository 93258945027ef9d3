import jax.numpy as jnp
import numpy as np

import jbandit as jb
from jbandit.domains import Ball, Box, Simplex

from support import Case

L, E = jb.learners, jb.envs
ETA = jb.grid(0.05, 0.2)
PERIOD = jb.grid(5, 37)  # the split after round 37 falls on a restart, and inside a period
TURN = np.array([[np.cos(0.3), -np.sin(0.3)], [np.sin(0.3), np.cos(0.3)]])
MIXING = 0.7 * np.roll(np.eye(3), 1, axis=0) + 0.1

rotating = E.RotatingTarget(angle=0.3, reverse_at=0.5, noise=0.2)
forecasts = E.ForecastTracking(lookahead=3, dim=2, domain=Box(-1.5, 1.5, dim=2), switching_cost=0.4)

CASES = [
    Case(L.Restart(L.Scrible(0.02, 1.0), PERIOD), E.JumpingTarget(path_length=3), "dynamic"),
    Case(L.Doubling(L.Ader(), first=jb.grid(4, 5)), E.DriftingTarget(path_length=5, loss="distance"), "dynamic"),
    Case(L.Aggregate(L.EG(), rate=jb.grid(0.3, 3.0)), E.Linear([1, 0, 0.5], Simplex(3), spread=1)),
    Case(L.Ader(rate=jb.grid(0.3, 3.0)), E.Contrarian(Ball(2)), "dynamic"),
    Case(L.ParameterFreeBGD(jb.grid(0.2, 0.4)), E.QuadraticBlocks(0.5, block=9, noise=0.1), "dynamic"),
    Case(L.TwoPointParameterFreeBGD(jb.grid(0.2, 0.4)), rotating, "dynamic"),
    Case(L.RestartingOGD(period=PERIOD), E.SignBlocks(variation=1, noise=0.5, switching_cost=0.1), "dynamic"),
    Case(L.RestartingFKM(period=PERIOD), E.FlippingSlope(), "dynamic"),
    Case(L.EGS(jb.grid(2.0, 8.0)), E.Quadratic([0.5, 0.3, 0.2], Simplex(3), noise=0.1)),
    Case(L.RestartingEGS(period=PERIOD), E.SineBlocks(against="value", variation=1, noise=0.3), "dynamic"),
    Case(L.DMD(ETA, TURN), rotating, "dynamic"),
    Case(L.DMD(ETA, MIXING, geometry="entropic"), E.Linear([1, 0, 0.5], Simplex(3), spread=1)),
    Case(L.DynamicFixedShare([TURN, lambda t, x: jnp.asarray(TURN).T @ x], ETA), rotating, "dynamic"),
    Case(L.RHC(3), forecasts, "dynamic"),
    Case(L.FHC(2, phase=jb.grid(0, 1)), forecasts, "dynamic"),
    Case(L.AFHC(3), forecasts, "offline"),
    Case(L.ARROWS(beta=jb.grid(0.2, 2.0)), E.Signal("doppler", 30, noise=0.3), "dynamic"),
    Case(L.MovingAverage(4), E.Signal("steps", 5, noise=0.3), "dynamic"),
    Case(L.RestartedMean(PERIOD), E.Series(np.sin(np.arange(100.0)), noise=0.1)),
    Case(L.DMD(ETA, TURN), E.Penalized(rotating, 0.3), "dynamic"),
    Case(L.SwordPP(rate=jb.grid(0.01, 1.0)), rotating, "dynamic"),
    Case(L.Scream(jb.grid(0.2, 2.0)), E.JumpingTarget(path_length=3, noise=0.3, switching_cost=0.1), "dynamic"),
    Case(L.AFLH(jb.grid(0.1, 1.0)), rotating),
]
