"""What an accelerator changes, tried on the CPU: the cut, where the log is reduced, and folders that move."""

import contextlib
import itertools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jbandit as jb
from jbandit.core import machine
from jbandit.core.machine import Machine
from jbandit.engine.parts import Cost
from jbandit.schedule import remote
from jbandit.schedule.cuts import choose_cut
from jbandit.schedule.runner import Runner

from support import OwnDescent, relatives

E, L, BALL = jb.envs, jb.learners, jb.domains.Ball(2)
GRID = {"learners": L.Exp3(jb.grid(0.1, 0.2, 0.3)), "env": E.Arms([0.5, 0.2]), "horizon": 20, "seeds": 2000}

pytestmark = pytest.mark.usefixtures("no_plots")


@contextlib.contextmanager
def on(kind, players=1):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(machine, "on_cpu", lambda: kind == "cpu")
        patch.setattr(machine, "here", lambda: Machine(kind == "cpu", players, 2**34))
        yield


class Doomed(OwnDescent):
    def update(self, x, memo, gradient, round):
        return jnp.where(gradient[1] > 0.25, jnp.nan, x)


STUDIES = {
    "realised regret": GRID | {"record": "play", "curves": 3},
    "a solve from sums": {"learners": L.FKM(), "env": E.Linear([1, 0], BALL, spread=0.5)},
    "a failing learner": {"learners": Doomed(jb.grid(1, 2)), "env": E.Quadratic([0, 0], BALL, noise=0.1)},
    "dynamic regret": {"learners": L.OGD(), "env": E.DriftingTarget(path_length=2), "regret": "dynamic"},
    "an adversary": {"learners": L.FKM(jb.grid(0.1, 0.2)), "env": E.Contrarian(BALL)},
    "no randomness": {"learners": L.EG(jb.grid(0.1, 0.2)), "env": E.Portfolio(relatives(20))},
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (i > 0)) for i, name in enumerate(STUDIES)]
)
def test_a_log_reduced_on_the_device_gives_the_same_result(name):
    study = {"horizon": 20, "seeds": 50, "precision": "float64"} | STUDIES[name]
    with on("cpu"):
        expected = jb.simulate(**study).data
    with on("gpu", players=2):
        found = jb.simulate(**study).data
    assert list(found) == list(expected) and list(found.first_nan.values) == list(expected.first_nan.values)
    for key, values in expected.data_vars.items():
        if values.dtype.kind in "fi" and key != "seconds":
            np.testing.assert_allclose(found[key], values, atol=1e-8, err_msg=key)


def test_the_host_reads_final_values_and_kept_curves_only(monkeypatch):
    read, get = [], jax.device_get
    monkeypatch.setattr(jax, "device_get", lambda tree: read.extend(jax.tree.leaves(tree)) or get(tree))
    with on("gpu"):
        jb.simulate(**STUDIES["realised regret"], precision="float64")
    assert max(map(np.size, read)) == 3 * 2000


@pytest.mark.parametrize("on_cpu", [True, False])
def test_every_player_gets_a_piece_that_fits(on_cpu):
    parts = SimpleNamespace(cost=Cost(100, 0, 0, branches=False, effects=False, products="none"))
    program = SimpleNamespace(sizes=(64, 16), streams=(), loop=SimpleNamespace(parts=parts))
    sizes = [1, 3, 16, 1000, 100_000], [1, 5, 64, 1024, 10**6], [1, 2, 3, 8, 64]
    for points, runs, players in itertools.product(*sizes):
        cut = choose_cut(program, np.arange(64), points, runs, Machine(on_cpu, players, 2**36))
        pieces = math.ceil(points / cut.points) * math.ceil(runs / cut.runs)
        assert cut.points * cut.runs <= 2**20
        if points * runs >= 1024 * players:
            assert pieces >= players or cut.points * cut.runs <= 1.05 * points * runs / players
        if not on_cpu:
            assert pieces <= 2 * (players + points * runs / 2**20), "and no more of them than it needs"


def stopped_after(pieces, monkeypatch, **study):
    play, calls = Runner.play, itertools.count()

    def limited(*args):
        if next(calls) >= pieces:
            raise KeyboardInterrupt
        return play(*args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Runner, "play", limited)
        patch.setattr(machine, "workers", lambda: 1)
        jb.simulate(**study)


@pytest.fixture(scope="module")
def unmoved():
    return jb.simulate(**GRID).data


def assert_same(found, expected):
    for name in "final_regret", "regret_mean", "regret_se", "regret_curves":
        np.testing.assert_allclose(found.data[name], expected[name], atol=1e-5)


@pytest.mark.parametrize(
    ("before", "after", "pieces"), [(("cpu",), ("gpu", 2), 2), (("gpu", 2), ("cpu",), 4), (("gpu", 2), ("gpu", 8), 8)]
)
def test_a_folder_that_moves_keeps_its_pieces_and_cuts_the_rest_anew(
    before, after, pieces, tmp_path, monkeypatch, played, unmoved
):
    with on(*before):
        stopped_after(1, monkeypatch, **GRID, out=tmp_path)
    with on(*after):
        assert_same(jb.simulate(**GRID, out=tmp_path), unmoved)
    assert (len(played), sum(played)) == (1 + pieces, 3 * 2000)
    with on(*before):
        assert_same(jb.simulate(**GRID, out=tmp_path), unmoved)
    assert sum(played) == 3 * 2000


@pytest.mark.parametrize("kinds", ["gpu gpu gpu", "cpu gpu cpu", "gpu cpu gpu"])
@pytest.mark.slow
def test_shards_on_any_machines_share_the_work_and_leave_no_gap(kinds, tmp_path, played, unmoved):
    shares = []
    for shard, kind in enumerate(kinds.split(), 1):
        with on(kind):
            result = jb.simulate_shard(**GRID, shard=(shard, 3), out=tmp_path)
        shares.append(sum(played) - sum(shares))
    assert_same(result, unmoved)
    assert sum(shares) == 3 * 2000 and max(shares) < sum(shares) / 2


def test_pieces_are_cut_for_the_workers_machines(monkeypatch):
    monkeypatch.setattr(machine, "here", lambda: Machine(False, 2, 2**34))
    with ThreadPoolExecutor(32) as pool:
        assert remote.machine_of(pool).players == 2
        pool._client = SimpleNamespace(nthreads=lambda: {"one": 8, "two": 8, "three": 8})
        assert remote.machine_of(pool).players == 6


def test_a_client_plans_on_the_cpu_and_reserves_no_memory(monkeypatch):
    seen, name = set(), "XLA_PYTHON_CLIENT_PREALLOCATE"

    class Watchful(OwnDescent):
        def settings(self, problem):
            seen.add((os.environ.get(name), str(jax.config.jax_default_device)))
            return {}

    monkeypatch.delenv(name, raising=False)
    with on("gpu"), ThreadPoolExecutor(1) as pool:
        jb.simulate(Watchful(0.1), E.Linear([1, 0], BALL), horizon=3, seeds=1, executor=pool)
    assert seen == {("false", str(jax.devices("cpu")[0]))} and name not in os.environ
