"""Whatever stops a study, the same call finishes it with the result of an unbroken run."""

import contextlib
import errno
import json
import os
import signal
import subprocess
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr

import jbandit as jb
from jbandit.learners import FKM, TwoPointFKM
from jbandit.schedule import jobs, snapshots
from jbandit.store import folder
from jbandit.study import execute

from support import contents, relatives, untimed

ENV = jb.envs.Linear([1, 0], jb.domains.Ball(2), spread=0.5, noise=0.1)
OPTIONS = {"horizon": 300, "seeds": 600}
GRID = FKM(jb.grid(0.003, 0.01), 0.2)
SCALE = {"value": 1.0}


pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture(scope="module")
def unbroken():
    return untimed(jb.simulate(GRID, ENV, **OPTIONS))


def test_a_finished_study_is_not_played_again(tmp_path, played, unbroken):
    jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)
    played.clear()
    xr.testing.assert_identical(untimed(jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)), unbroken)
    xr.testing.assert_identical(untimed(jb.load(tmp_path)), unbroken)
    assert played == []


@pytest.mark.parametrize(
    "damage", [lambda raw: raw[: len(raw) // 2], lambda raw: b"", lambda raw: raw[:900] + b"oops" + raw[904:]]
)
def test_a_damaged_piece_is_played_again(tmp_path, played, unbroken, damage):
    jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)
    piece = min(tmp_path.glob("pieces/*.npz"))
    piece.write_bytes(damage(piece.read_bytes()))
    played.clear()
    xr.testing.assert_identical(untimed(jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)), unbroken)
    assert len(played) == 1


def test_a_full_disk_loses_only_what_it_could_not_take(tmp_path, played, unbroken, monkeypatch):
    write, room = folder.write_piece, iter([True])

    def filling(path, piece):
        if not next(room, False):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, piece)

    with monkeypatch.context() as patch:
        patch.setattr(folder, "write_piece", filling)
        with pytest.raises(jb.InputError, match=r"No space left.*run the same study again"):
            jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)
    played.clear()
    xr.testing.assert_identical(untimed(jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)), unbroken)
    assert 0 < sum(played) < 1200


class KeepsAKey(jb.Learner):
    feedback = jb.Feedback.VALUE

    def init(self, round):
        return round.key

    def act(self, key, round):
        return SCALE["value"] * jax.random.uniform(key, (2,)) / 2, None

    def update(self, key, memo, value, round):
        return jax.random.fold_in(key, value > 0)


@pytest.mark.parametrize(("learner", "damaged"), [(GRID, False), (GRID, True), (KeepsAKey(), False)])
def test_an_interrupted_piece_goes_on_from_mid_horizon(tmp_path, monkeypatch, learner, damaged):
    options = {"horizon": 300, "seeds": 16}
    starts, restore = [], snapshots.Snapshots.restore

    def interrupt(amount):
        if amount:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "_FIRST_CALL_ROUNDS", 37)
        patch.setattr(execute, "progress_bar", lambda *_: contextlib.nullcontext(interrupt))
        with pytest.raises(KeyboardInterrupt):
            jb.simulate(learner, ENV, **options, out=tmp_path)
    if damaged:
        for state in tmp_path.glob("states/*.npz"):
            state.write_bytes(state.read_bytes()[:100])
    monkeypatch.setattr(snapshots.Snapshots, "restore", lambda *args: starts.append(restore(*args)) or starts[-1])
    resumed = jb.simulate(learner, ENV, **options, out=tmp_path)
    assert (37 in [played for played, *_ in starts]) != damaged
    xr.testing.assert_identical(untimed(resumed), untimed(jb.simulate(learner, ENV, **options)))
    assert list(tmp_path.glob("states/*")) == list(tmp_path.glob("states/comparator-*"))


@pytest.mark.slow
def test_more_seeds_points_and_learners_play_only_what_is_new(tmp_path, played):
    options = {"horizon": 20, "precision": "float64"}
    jb.simulate(FKM(0.01, 0.2), ENV, seeds=40, **options, out=tmp_path)
    played.clear()
    larger = {"renamed": GRID, "new": TwoPointFKM()}
    extended = jb.simulate(larger, ENV, seeds=100, **options, out=tmp_path)
    assert sum(played) == 3 * 100 - 40
    xr.testing.assert_allclose(untimed(extended), untimed(jb.simulate(larger, ENV, seeds=100, **options)), atol=1e-9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learners": FKM(0.01, 0.3)}, "learner.delta = 0.2, not 0.3"),
        ({"learners": TwoPointFKM()}, "a row of 'fkm' that this one lacks"),
        ({"env": ENV.evolve(noise=0.2)}, "environment.noise = 0.1, not 0.2"),
        ({"seeds": 8}, "seeds can only be added"),
        ({"regret": "dynamic"}, "regret = static, not dynamic"),
        ({"precision": "float64"}, "precision = float32, not float64"),
        ({"checkpoints": 5}, "other checkpoints"),
        ({"record": "play"}, "record = "),
    ],
)
def test_any_other_change_is_refused_by_name(tmp_path, change, message):
    study = {"learners": FKM(0.01, 0.2), "env": ENV, "horizon": 20, "seeds": 16, "out": tmp_path}
    jb.simulate(**study)
    before = contents(tmp_path)
    with pytest.raises(jb.InputError, match=message):
        jb.simulate(**study | change)
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_a_data_file_counts_by_its_contents(tmp_path):
    def run(name, days):
        np.save(tmp_path / name, days)
        return jb.simulate(jb.learners.EG(), jb.envs.Portfolio(path=tmp_path / name), seeds=1, out=tmp_path / "out")

    days = relatives()
    assert run("a.npy", days).summary().equals(run("moved.npy", days).summary())
    days[50, 1] += 1e-6
    with pytest.raises(jb.InputError, match="other data"):
        run("a.npy", days)


def test_a_change_to_a_users_code_is_refused_even_through_a_global(tmp_path, monkeypatch, played):
    jb.simulate(KeepsAKey(), ENV, horizon=5, seeds=2, out=tmp_path)
    played.clear()
    jb.simulate(KeepsAKey(), ENV, horizon=5, seeds=2, out=tmp_path)
    assert played == []
    monkeypatch.setitem(SCALE, "value", 0.5)
    with pytest.raises(jb.InputError, match="other code"):
        jb.simulate(KeepsAKey(), ENV, horizon=5, seeds=2, out=tmp_path)


@pytest.mark.slow
def test_a_study_that_was_refused_while_running_leaves_the_folder_free(tmp_path):
    def run(f):
        return jb.simulate(FKM(0.01, 0.2), jb.envs.Function(f, ENV.domain), horizon=5, seeds=1, out=tmp_path)

    with pytest.raises(jb.InputError, match="not convex"):
        run(lambda t, x: jnp.cos(4 * x).sum())
    assert not run(lambda t, x: x.sum()).failures()


def test_a_later_format_or_a_damaged_list_of_rows_is_refused(tmp_path):
    jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)
    manifest = tmp_path / "study.json"
    for text, message in [
        (json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}), "a later jbandit"),
        ("{", "damaged"),
    ]:
        manifest.write_text(text)
        with pytest.raises(jb.InputError, match=message):
            jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)


def test_pieces_left_behind_never_answer_for_another_seed(tmp_path, unbroken):
    jb.simulate(GRID, ENV, **OPTIONS, seed=1, out=tmp_path)
    for name in "study.json", "result.nc":
        (tmp_path / name).unlink()
    xr.testing.assert_identical(untimed(jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)), unbroken)


def test_a_smaller_study_that_ends_late_does_not_overwrite_a_larger_one(tmp_path, monkeypatch):
    publish = folder.Folder.publish

    def overtaken(*args):
        monkeypatch.setattr(folder.Folder, "publish", publish)
        jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)
        publish(*args)

    monkeypatch.setattr(folder.Folder, "publish", overtaken)
    jb.simulate(GRID, ENV, horizon=300, seeds=16, out=tmp_path)
    assert jb.load(tmp_path).seeds == 600


LONG = """
horizon = 40000
seeds = 2048
environment = { name = "distance", target = [0.5, 0.0], domain = { name = "ball", dim = 2 } }
learner = [{ name = "fkm", grid = { eta = [0.001, 0.003] } }]
"""
# The command, saving its states at every chance. A background job would inherit a deaf ear for Ctrl-C.
EAGER = """
import signal
from jbandit import cli
from jbandit.schedule import snapshots
signal.signal(signal.SIGINT, signal.default_int_handler)
snapshots.SECONDS_BETWEEN_SNAPSHOTS = 0
cli.app()
"""


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
@pytest.mark.slow
def test_ctrl_c_then_sigterm_then_kill_then_two_processes_at_once(tmp_path):
    (tmp_path / "study.toml").write_text(LONG)
    out = tmp_path / "out"

    def launch():
        command = [sys.executable, "-c", EAGER, "run", tmp_path / "study.toml", "--out", out]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    def stop_once(pattern, how):
        process, seen = launch(), set(out.glob(pattern))
        while process.poll() is None and not set(out.glob(pattern)) - seen:
            time.sleep(0.002)
        process.send_signal(how)
        return process.communicate()[1], process.returncode

    message, status = stop_once("states/[!.]*.npz", signal.SIGINT)
    assert (status, "same command goes on" in message, "Traceback" in message) == (130, True, False)
    message, status = stop_once("states/[0-9a-f]*-*.npz", signal.SIGTERM)
    assert (status, "same command goes on" in message) == (143, True)
    assert stop_once("pieces/[!.]*.npz", signal.SIGKILL)[1] == -signal.SIGKILL
    assert not (out / "result.nc").exists()
    for process in [launch(), launch()]:
        assert (process.communicate()[1], process.returncode) == ("", 0)
    xr.testing.assert_identical(untimed(jb.load(out)), untimed(jb.simulate(**jb.read_study(tmp_path / "study.toml"))))


def test_only_scratch_files_that_were_abandoned_are_removed(tmp_path):
    (tmp_path / "states").mkdir()
    abandoned, recent, users = (tmp_path / "states" / f".partial-{x}.npz" for x in ("a" * 32, "b" * 32, "mine"))
    for path, age in (abandoned, 7200), (recent, 60), (users, 7200):
        path.touch()
        os.utime(path, (time.time() - age,) * 2)
    jb.simulate(GRID, ENV, **OPTIONS, out=tmp_path)
    assert set(tmp_path.glob("states/.*")) == {recent, users}
