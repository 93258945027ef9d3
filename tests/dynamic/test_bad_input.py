import numpy as np
import pytest

import jbandit as jb
from jbandit.domains import Ball, Box, Simplex
from jbandit.study.expand import plan

L, E = jb.learners, jb.envs
SHAKY = E.Quadratic([0, 0], Ball(2), spread=0.1)
DISC = E.RotatingTarget(angle=0.1)


def study(learner, env, regret="dynamic"):
    return lambda: plan(learner, env, horizon=10, seeds=1, regret=regret)


def referring(reference):
    return study(L.OGD(0.1), E.Linear(1, Box(-1, 1), reference=reference), "reference")


CASES = {
    "regret must be one of": study(L.OGD(), DISC, "moving"),
    "give the environment .* a `reference`": referring(None),
    "outside the domain, or not finite, in round 5": referring(lambda t: t / 4),
    "outside the domain, or not finite, in round 1": referring(np.full(10, 2.0)),
    "a row for each of the 10 rounds": referring(np.zeros(9)),
    "reference must return an array of shape": referring(lambda t: np.zeros(2)),
    "reference cannot be read.*absent.csv": lambda: E.CoinFlips(reference="absent.csv"),
    "switching_cost must be": lambda: E.CoinFlips(switching_cost=-1),
    "switching_norm must be": lambda: E.CoinFlips(switching_norm="l3"),
    "declares no P": study(L.OGD(), SHAKY),
    "declares no V.* sets the period": study(L.RestartingOGD(), SHAKY),
    "needs a bound for egs.*Set period": study(L.Restart(L.EGS()), DISC),
    "for a comparator that moves": study(L.Restart(L.OGD()), DISC, "static"),
    "period must be a whole number": lambda: L.Restart(L.OGD(), 0),
    "differ in shape": study(L.Doubling(L.MovingAverage()), E.Signal(noise=1)),
    "aggregate: base must be a learner with gradient feedback": lambda: L.Aggregate(L.FKM()),
    "sets the base's eta": lambda: L.Aggregate(L.OGD(0.1)),
    "Unknown ons parameter 'eta'": lambda: L.Aggregate(L.ONS()),
    "model_path_length is unknown": study(L.DMD(None, np.eye(2)), SHAKY),
    "model_path_length is unknown.*Set eta": study(L.DMD(None, lambda x: -x), DISC, "static"),
    "dynamics has shape": study(L.DMD(0.1, np.eye(3)), DISC),
    "each column summing to 1": study(L.DMD(0.1, [[1, 1], [1, 0]], geometry="entropic"), E.Linear([1, 0], Simplex(2))),
    "two or more matrices": lambda: L.DynamicFixedShare([np.eye(2)]),
    "needs forecasts of the target": study(L.RHC(), DISC),
    "lookahead is 8": study(L.AFHC(9), E.ForecastTracking()),
    "independent columns": lambda: E.ForecastTracking(matrix=[[1, 2], [2, 4]]),
    "matrix must have independent": lambda: E.ForecastTracking(matrix=[[1, 2]]),
    "dim is 3, but matrix has 2 rows": lambda: E.ForecastTracking(dim=3, matrix=np.eye(2)),
    "matrix has 2 columns, but the domain needs 3": lambda: E.ForecastTracking(matrix=np.eye(2), domain=Ball(3)),
    "gradient of a quadratic loss": study(L.ARROWS(), E.SineBlocks(variation=1, noise=1)),
    "base needs a bounded": lambda: E.Penalized(E.Signal(), 0.1),
    "base must be an environment with convex losses": lambda: E.Penalized(E.Arms([0, 1]), 0.1),
    "has a regulariser already": lambda: E.Penalized(E.Penalized(DISC, 0.1), 0.1),
    "declares no positive G": study(L.DMD(), E.Penalized(DISC, function=lambda x: x @ x), "static"),
    "exact curvature": study(L.AFHC(), E.ForecastTracking(constants={"alpha": 0.5})),
    "steps must be a list of numbers above 0": lambda: L.Ader([0, 1]),
    "forecasts one number": study(L.ARROWS(), DISC),
    "risk sets beta": lambda: L.ARROWS(beta=2, risk=0.1),
    "Set window": study(L.MovingAverage(), E.Series(np.arange(10.0)), "static"),
    "Set eta, or give the environment a `domain`": study(L.OGD(), E.Signal()),
    "needs a bounded convex domain": study(L.Ader(), E.Signal()),
    "domain must have one dimension": lambda: E.Signal(domain=Ball(2)),
    "give slope and block": lambda: E.SignBlocks(1.0),
    "Set noise above 0": lambda: E.SineBlocks(variation=1),
    "variation sets epsilon and block": lambda: E.QuadraticBlocks(0.1, variation=1, noise=1),
    "either angle or path_length": lambda: E.RotatingTarget(),
    "can travel at most 7.2": study(L.OGD(), E.DriftingTarget(path_length=8)),
    "^restart: restarting_egs: it has no default tuning here": study(L.Restart(L.RestartingEGS(), 5), E.CoinFlips()),
    "optax has no constant default eta to double": study(L.Aggregate(L.Optax("adam")), DISC),
    "^dmd: the geometry .* simplex only": study(L.DMD(0.1, geometry="entropic"), DISC),
    "^series: skip_gaps is only for a file": lambda: E.Series([1.0, 2.0], skip_gaps=True),
    "^loss_vectors: ignore is only for a file": lambda: E.LossVectors(np.eye(3), ignore=0),
    "^portfolio: ignore is only for a file": lambda: E.Portfolio(np.ones((3, 3)), ignore=0),
    "^loss_sequence: header is only for a file": lambda: E.LossSequence(np.eye(3), header=True),
    "Unknown study key 'out'": lambda: jb.replay(L.OGD(), DISC, horizon=5, run=0, out="folder"),
    "Did you mean 'horizon'": lambda: jb.tune(L.OGD(jb.grid(0.1, 1)), DISC, seeds=4, horizn=5),
    "either values or path": lambda: E.Series(),
    "variation sets the period": lambda: E.SwitchingArms([0.1, 0.9], 5, 1.0),
}


@pytest.mark.parametrize("message", CASES)
def test_bad_input_names_its_cause(message):
    with pytest.raises(jb.InputError, match=message):
        CASES[message]()
