"""Time every learner, environment and comparator on one core, small and large, to find what is slow for its work.

Usage: python benchmarks/survey.py [SECTION or NAME ...]
The sections are learners, own, environments, comparators and seeds.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from measuring import use_cores

use_cores(1)
os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402

import jbandit as jb  # noqa: E402
from jbandit.engine import loop  # noqa: E402

import own_learners as own  # noqa: E402

L, E, D = jb.learners, jb.envs, jb.domains
rng = np.random.default_rng(0)
ENOUGH_SECONDS, MOST_ROUNDS = 0.15, 20_000


class Case(NamedTuple):
    name: str
    learner: jb.Learner
    env: jb.Environment
    work: float  # the order of a round's arithmetic, such as d or K·d²
    regret: str = "static"
    seeds: int = 256


def bowl(domain, loss=E.Quadratic, **options):
    d = domain.shape[0]
    return loss(domain.center + np.linspace(-0.5, 0.7, d) / d**0.5, domain, **options)


def polytope(d):
    faces = np.r_[np.eye(d), -np.eye(d), rng.normal(size=(2 * d, d))]
    return D.Polytope(faces / np.linalg.norm(faces, axis=1, keepdims=True), np.ones(4 * d))


def arms(K):
    return E.Arms(np.linspace(0.2, 0.8, K))


def labelled(d, policies=None):
    features = rng.normal(size=(2000, d))
    return E.Classification(features, features[:, :4].argmax(axis=1), policies, order="resample")


def learners() -> Iterator[Case]:
    for d, seeds in (5, 256), (100, 32):
        ball, simplex = bowl(D.Ball(d), noise=0.1), bowl(D.Simplex(d), noise=0.1)
        moving, turn = E.JumpingTarget(path_length=3, dim=d, noise=0.1), np.roll(np.eye(d), 1, 0)
        plain = [L.FKM(), L.TwoPointFKM(), L.Scrible(), L.TwoPointScrible(), L.HazanLevy(), L.EGS(), L.OGD()]
        plain += [L.BarrierFTRL(), L.Optax("adam", 0.01), L.OnePoint(L.OGD(), 0.1), L.TwoPoint(L.OGD(), 0.1)]
        plain += [L.Restart(L.OGD(), 50), L.Doubling(L.OGD(), 8), L.OptimisticOGD(), L.AdaGrad()]
        cases = [(each, ball, d) for each in plain] + [(L.EG(), simplex, d), (L.ONS(), ball, d**3 / 6)]
        cases += [(each, moving, d) for each in (L.RestartingOGD(), L.RestartingFKM(), L.RestartingEGS())]
        cases += [(each, moving, 8 * d) for each in (L.Ader(), L.ParameterFreeBGD(), L.TwoPointParameterFreeBGD())]
        cases += [(each, moving, 8 * d) for each in (L.SwordPP(), L.Scream(1.0), L.AFLH())]
        cases += [(L.Aggregate(L.OGD()), ball, 8 * d), (L.DMD(0.1, turn), moving, d**2)]
        cases += [(L.DynamicFixedShare([turn, turn.T], 0.1), moving, 2 * d**2)]
        cases += [(L.BanditNewton(), E.Distance(0.1, D.Unbounded(d), noise=0.1), d**2)]
        cases += [(L.BanditNewton(), ball, d**2), (L.DMD(0.1), E.Penalized(ball, 0.1), d)]
        for learner, env, work in cases:
            where = f", {env.title()}" if isinstance(env, E.Penalized) else "" if env.domain.bounded else ", unbounded"
            yield Case(f"{learner.title()}{where}, d = {d}", learner, env, work, seeds=seeds)
    for d, seeds in (5, 256), (30, 32):
        yield Case(f"fkm, polytope, d = {d}", L.FKM(), bowl(polytope(d)), 4 * d**2, seeds=seeds)
        yield Case(f"scrible, polytope, d = {d}", L.Scrible(), bowl(polytope(d)), 4 * d**3, seeds=seeds)
    for K, seeds in (10, 256), (10_000, 16):
        for learner in L.UCB1(), L.KLUCB(), L.Thompson(), L.Exp3(), L.Exp3IX(), L.TsallisINF(), L.LogBarrierOMD():
            yield Case(f"{learner.title()}, K = {K}", learner, arms(K), K, seeds=seeds)
        for learner in L.SlidingWindowUCB(2000), L.DiscountedUCB(), L.Exp3S(), L.GLRKLUCB():
            yield Case(f"{learner.title()}, K = {K}", learner, arms(K), K, seeds=seeds)
        table = E.Table(rng.random((8, 4)), rng.integers(4, size=(K, 8)))
        for learner in L.Exp4(), L.Hedge(), L.FTL(), L.LazyFTL(), L.EpsilonGreedy(0.1), L.ExploreThenExploit(10):
            yield Case(f"{learner.title()}, N = {K}", learner, table, K, seeds=seeds)
        for learner, work in (L.AdaHedge(), K), (L.Exp4P(), 4 * K):
            yield Case(f"{learner.title()}, N = {K}", learner, table, work, seeds=seeds)
    for d, seeds in (5, 256), (100, 4):
        for learner in L.LinUCB(), L.LinTS(), L.SquareCB(), L.FALCON():
            yield Case(f"{learner.title()}, d = {d}", learner, labelled(d), 4 * d**2, seeds=seeds)
    yield Case("square_cb, diagonal, d = 300", L.SquareCB(diagonal=True), labelled(300), 4 * 300, seeds=32)
    signal, forecasts = E.Signal("doppler", 30, noise=0.3), E.ForecastTracking(lookahead=4)
    for learner, env, work in [
        (L.KernelWeights(points=100), bowl(D.Box(0, 1), noise=0.1), 100),
        (L.ModifiedThompson(), E.FinitePrior(tips=9), 81),
        (L.ONSPortfolio(), E.Portfolio(np.exp(rng.normal(0, 0.01, (2000, 30)))), 30**3 / 6),
        (L.ARROWS(), signal, 15),
        (L.MovingAverage(10), signal, 10),
        (L.RestartedMean(10), signal, 1),
        (L.RHC(4), forecasts, 25),
        (L.FHC(4), forecasts, 25),
        (L.AFHC(4), forecasts, 25),
    ]:
        yield Case(learner.title(), learner, env, work, seeds=256 if env.length() is None else 1)
    yield Case("rhc, 3 by 2 matrix", L.RHC(4), E.ForecastTracking(matrix=rng.normal(size=(3, 2))), 1000, seeds=32)


def own_code() -> Iterator[Case]:
    for d, seeds in (5, 256), (100, 32):
        yield Case(f"OwnDescent, d = {d}", own.OwnDescent(), bowl(D.Ball(d)), d, seeds=seeds)
    yield Case("OwnNewton, d = 5", own.OwnNewton(), bowl(D.Ball(5), noise=0.1), 5**3 / 3)
    for K, seeds in (10, 256), (1000, 32):
        for learner in own.OwnExp3(), own.OwnChoice(), own.OwnGreedy(), own.OwnThompson():
            yield Case(f"{learner.title()}, K = {K}", learner, arms(K), K, seeds=seeds)


def environments() -> Iterator[Case]:
    convex = [E.CoinFlips(), E.SignBlocks(variation=1, noise=0.5), E.SineBlocks(variation=1, noise=0.3), E.Hypercube(5)]
    convex += [E.QuadraticBlocks(0.5, block=9), E.FlippingSlope(), E.HiddenBowl(5), E.RotatingTarget(angle=0.3)]
    convex += [E.DriftingTarget(path_length=3), E.Contrarian(D.Ball(5)), E.LossVectors(rng.random((20_000, 5)))]
    convex += [E.Linear(0.3, D.Box(-1, 1, 5), spread=0.5), E.Series(np.sin(np.arange(20_000.0)), domain=D.Box(-1, 1))]
    for env in convex:
        yield Case(env.title(), L.FKM(0.01, 0.1), env, 5)
    contextual = [E.FTLTrap(), E.SwitchingArms([0.1, 0.9, 0.5]), E.LossSequence(rng.random((20_000, 5)))]
    contextual += [E.LinearPayoffs([0.3, -0.2], 4), E.Sampler(lambda key: (None, jax.random.uniform(key, (5,))))]
    for env in contextual:
        yield Case(env.title(), L.Uniform(), env, 5)


def comparators() -> Iterator[Case]:
    learner = L.TwoPointFKM(0.01, 0.1)
    for d, seeds in (5, 32), (100, 4):
        kinked = bowl(D.Ball(d), E.Distance, spread=0.2)
        yield Case(f"running sums, d = {d}", learner, bowl(D.Ball(d), spread=0.2), d)
        yield Case(f"each round's best, d = {d}", learner, kinked, d, "dynamic")
        yield Case(f"replay, d = {d}", learner, kinked, d, seeds=seeds)
    hinge = E.Function(lambda t, x: jnp.abs(x - 0.3 * jnp.sin(t + jnp.arange(5))).sum(), D.Ball(5))
    yield Case("replay of own kinks, d = 5", learner, hinge, 5)
    yield Case("offline optimum", L.RHC(2), E.ForecastTracking(), 1, "offline", 16)
    yield Case("best of 100 stumps", L.Uniform(), labelled(5, jb.policies.Stumps(100)), 100)


def seed_counts() -> Iterator[Case]:
    for count in 1, 16, 1000, 1_000_000:
        yield Case(f"two_point_fkm, {count:,} seeds", L.TwoPointFKM(0.01, 0.1), bowl(D.Ball(5)), 5, seeds=count)


def measure(case: Case) -> tuple[float, float]:
    """Nanoseconds a round in a whole call that is long enough, and the seconds that the first call took."""

    def seconds(horizon: int) -> float:
        began = time.process_time()
        jb.simulate(case.learner, case.env, horizon=horizon, seeds=case.seeds, regret=case.regret, progress=False)
        return time.process_time() - began

    horizon, most = 64, case.env.length() or MOST_ROUNDS * max(256 // case.seeds, 1)
    first, spent = seconds(horizon), seconds(horizon)
    while spent < ENOUGH_SECONDS and horizon < most:
        horizon = min(int(horizon * min(2 * ENOUGH_SECONDS / spent, 16)), most)
        spent = min(seconds(horizon), seconds(horizon))
    return spent / (horizon * case.seeds) * 1e9, first


def under_vmap(case: Case) -> float:
    with (
        mock.patch.object(loop, "over_lanes", lambda function, *args, bulky=0: jax.vmap(function, -1, -1)(*args)),
        mock.patch("jbandit.core.compiling._kept", type(jb.core.compiling._kept)()),
    ):
        return measure(case)[0]


def through_the_command() -> None:
    study = '[environment]\nname = "arms"\nlosses = [0.2, 0.5, 0.8]\n[[learner]]\nname = "ucb1"\n'
    with tempfile.TemporaryDirectory() as folder:
        for seeds in 1, 1_000_000:
            Path(folder, "study.toml").write_text(f"horizon = 100\nseeds = {seeds}\n{study}")
            command, began = [sys.executable, "-m", "jbandit", "run", "study.toml", "--out", str(seeds)], time.time()
            subprocess.run(
                command, cwd=folder, env=os.environ | {"XDG_CACHE_HOME": folder}, capture_output=True, check=True
            )
            print(f"jbandit run, UCB1, T = 100, {seeds:,} seeds: {time.time() - began:.1f} s")


SECTIONS = {
    "learners": learners,
    "own": own_code,
    "environments": environments,
    "comparators": comparators,
    "seeds": seed_counts,
}


def main(wanted: list[str]) -> None:
    print(f"JAX {jax.__version__}\n{'':40}{'ns a round':>12}{'per work':>10}{'first call s':>14}{'under vmap':>12}")
    for section, cases in SECTIONS.items():
        for case in cases():
            if not wanted or section in wanted or any(case.name.startswith(word) for word in wanted):
                pace, first = measure(case)
                slower = f"{under_vmap(case) / pace:11.1f}×" if section == "own" else ""
                print(f"{case.name:40}{pace:12,.1f}{pace / case.work:10.2f}{first:14.1f}{slower}", flush=True)
    if not wanted or "seeds" in wanted:
        through_the_command()


if __name__ == "__main__":
    main(sys.argv[1:])
