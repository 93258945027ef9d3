"""The GPU kernel, interpreted on the CPU. The contract suite holds it against the loop for every built-in learner."""

import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import jbandit as jb
from jbandit.compiler import arithmetic
from jbandit.compiler.splitting import Splitter, shaped
from jbandit.engine.kernel import launch, trial
from jbandit.schedule import jobs, snapshots
from jbandit.study import execute

from support import OwnDescent

ENV = jb.envs.Quadratic([0.5, 0.0], jb.domains.Ball(2), noise=0.1)
ODD = np.array([0, -0.0, 1, -1, 0.5, -0.5, 2, -3, 2.5, 1e-9, -1e-9, 1 - 1e-7, 40, -40, np.inf, -np.inf, np.nan])


@pytest.fixture
def kernel(monkeypatch):
    monkeypatch.setenv("JBANDIT_KERNEL", "interpret")
    monkeypatch.setattr(trial, "_verdicts", type(trial._verdicts)())


def by_loop(*args, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JBANDIT_KERNEL", "off")
        return jb.simulate(*args, **options).data


def assert_same_runs(found, expected, tolerance=1e-6):
    for name, values in expected.data_vars.items():
        if values.dtype.kind in "fi" and name != "seconds":
            np.testing.assert_allclose(found[name], values, rtol=tolerance, atol=tolerance, err_msg=name)


def split(function, *columns):
    """`vmap(function)` by way of single numbers."""
    types = [jax.ShapeDtypeStruct(each.shape[1:], each.dtype) for each in columns]
    jaxpr, like = jax.make_jaxpr(function, return_shape=True)(*types)
    lanes = len(columns[0])
    splitter = Splitter(lambda number: lax.broadcast(number, (lanes,)))
    numbers = [jnp.asarray(entry) for each in columns for entry in each.reshape(lanes, -1).T]
    outputs = splitter.evaluate(jaxpr, shaped(numbers, types))
    return [
        np.stack(splitter.vectors([each]), axis=-1).reshape(lanes, *shape.shape)
        for each, shape in zip(outputs, jax.tree.leaves(like), strict=True)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_restated_arithmetic_gives_xlas_results(dtype, float64):
    def everything(x, y):
        whole, bits = jnp.int32(-77) * (x > 0), jnp.clip(jnp.nan_to_num(y), -3, 40).astype(jnp.int32)
        unary = jnp.floor, jnp.ceil, jnp.log1p, jnp.expm1, jnp.sign, jnp.isfinite, lax.erf_inv, lax.logistic, jnp.tan
        shifts = lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic
        flags = lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge, lax.max, lax.min
        powers = [lax.integer_pow(x, n) for n in (-3, -1, 0, 2, 5)] + [jnp.where(jnp.isfinite(x * y), abs(x) ** y, 0)]
        return [
            *(each(x) for each in unary),
            *(each(whole, bits) for each in shifts),
            *(each(x > 0, y > 0) for each in flags),
            *powers,
            lax.pow(x, jnp.asarray(3.0, x.dtype)),
            lax.clamp(y, x, y + 1),
            x.astype(bool),
        ]

    pairs = np.array(np.meshgrid(ODD, ODD)).reshape(2, -1)
    x, y = np.hstack([pairs, np.random.default_rng(0).uniform(-1, 1, (2, 500))]).astype(dtype)
    for place, (found, expected) in enumerate(zip(split(everything, x, y), jax.vmap(everything)(x, y), strict=True)):
        np.testing.assert_allclose(
            found, expected, rtol={"float32": 3e-5, "float64": 1e-9}[dtype], atol=1e-37, err_msg=place
        )


def _slowly_halved(x):
    return lax.while_loop(lambda each: abs(each) > 0.1, lambda each: each / 2, x)


IDIOMS = {
    "moves": lambda x, i: (
        jnp.tile(x.T, 2)[::-1],
        jnp.pad(x, 1, constant_values=7),
        jnp.split(x, 2, 1),
        jnp.roll(x, 1),
    ),
    "known indices": lambda x, i: (x[np.array([2, 0])], x.at[1:, 0].add(x[0, :2]), x.at[np.array([0, 0])].max(x[1:])),
    "own indices": lambda x, i: (x[i], x[i, i], x.at[i].set(0), x.at[i, 1].add(2), x.at[i + 2].get(mode="fill")),
    "reductions": lambda x, i: (x.sum(0), x.max(), x.prod(1), x.argmin(1), (x > 0).argmax(), (x > 0).any(0)),
    "running": lambda x, i: (x.cumsum(1), lax.cummax(x, 0, reverse=True)),
    "sorting": lambda x, i: (jnp.sort(x), jnp.argsort(jnp.round(x), axis=0), jnp.searchsorted(jnp.sort(x[0]), x[1, 0])),
    "algebra": lambda x, i: (x @ x.T, jnp.linalg.solve(x[:, :3], x[:, 3]), jnp.linalg.cholesky(x @ x.T)),
    "branches": lambda x, i: lax.switch(i, [jnp.sin, jnp.cos, jnp.abs], x[0]),
    "loops": lambda x, i: (jax.vmap(_slowly_halved)(x[0]), lax.scan(lambda a, b: (a + b, a), x[0], x, reverse=True)),
    "draws": lambda x, i: jax.random.normal(jax.random.split(jax.random.fold_in(jax.random.key(1), i))[1], (2,)),
}


@pytest.mark.parametrize("function", IDIOMS.values(), ids=IDIOMS)
@pytest.mark.slow
def test_split_code_gives_vmaps_values(function, float64):
    rng = np.random.default_rng(0)
    x, i = rng.normal(size=(16, 3, 4)), rng.integers(0, 3, 16)
    for found, expected in zip(split(function, x, i), jax.tree.leaves(jax.vmap(function)(x, i)), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


class Wanderer(jb.Learner):
    """It keeps a key and a flag, loops for as long as it needs, and does something else in every fifth round."""

    feedback = jb.Feedback.GRADIENT
    eta: float

    def init(self, round):
        return self.domain.center, round.key, False

    def act(self, state, round):
        return state[0], None

    def update(self, state, memo, gradient, round):
        x, key, was_uphill = state
        key, own = jax.random.split(key)
        x = x - self.eta * jnp.where(was_uphill, 1, 2) * gradient * jax.random.uniform(own)
        x = lax.while_loop(lambda x: x @ x > 0.2, lambda x: 0.9 * x, x)
        return lax.cond(round.t % 5 == 0, lambda: x[::-1], lambda: x), key, gradient[0] > 0


STUDY = {"horizon": 60, "seeds": 70, "checkpoints": [1, 7, 8, 33], "record": "play"}


def test_a_users_learner_is_interrupted_and_resumed_in_the_kernel(kernel, tmp_path, monkeypatch, no_plots):
    learner, starts, restore = Wanderer(jb.grid(0.1, 0.3, 0.5)), [], snapshots.Snapshots.restore

    def interrupt(amount):
        if amount:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "_FIRST_CALL_ROUNDS", 20)
        patch.setattr(execute, "progress_bar", lambda *_: contextlib.nullcontext(interrupt))
        with pytest.raises(KeyboardInterrupt):
            jb.simulate(learner, ENV, **STUDY, out=tmp_path)
    monkeypatch.setattr(snapshots.Snapshots, "restore", lambda *args: starts.append(restore(*args)) or starts[-1])
    resumed = jb.simulate(learner, ENV, **STUDY, out=tmp_path).data
    assert 20 in [played for played, *_ in starts]
    assert set(resumed.played_by.values) == set(jb.load(tmp_path).data.played_by.values) == {"kernel"}
    assert_same_runs(resumed, by_loop(learner, ENV, **STUDY))


class Reckless(OwnDescent):
    def update(self, x, memo, gradient, round):
        return jnp.where(gradient[1] > 0.25, jnp.nan, x - self.eta * gradient)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_runs_fail_alike(kernel):
    learner = Reckless(jb.grid(0.01, 1.1))
    found, expected = jb.simulate(learner, ENV, **STUDY).data, by_loop(learner, ENV, **STUDY)
    assert set(found.played_by.values) == {"kernel"} and 0 < np.mean(expected.final_status > 0) < 1
    assert_same_runs(found, expected)
    assert list(found.first_nan.values) == list(expected.first_nan.values)


class Hoarder(OwnDescent):
    def init(self):
        return jnp.zeros((200, 2))

    def act(self, x, round):
        return x[0], None

    def update(self, x, memo, gradient, round):
        return x * gradient


class Spectral(OwnDescent):
    def update(self, x, memo, gradient, round):
        return jnp.linalg.eigvalsh(jnp.diag(gradient)) / 10


@pytest.mark.parametrize(("learner", "reason"), [(Hoarder(0.1), "room for 192"), (Spectral(0.1), "`eigh`")])
def test_a_round_that_cannot_be_split_plays_in_the_loop(kernel, learner, reason):
    result = jb.simulate(learner, ENV, **STUDY).data
    assert result.played_by.item().startswith("loop, as") and reason in result.played_by.item()
    assert_same_runs(result, by_loop(learner, ENV, **STUDY), 0)


class LateBloomer(OwnDescent):
    def update(self, x, memo, gradient, round):
        return self.domain.project(x - self.eta * jnp.where(round.t > 50, jnp.expm1(gradient), gradient))


def test_a_kernel_that_goes_wrong_only_in_late_rounds_is_not_used(kernel, monkeypatch):
    monkeypatch.setitem(arithmetic._RESTATED, "expm1", lambda x: 1.001 * jnp.expm1(x))
    result = jb.simulate(LateBloomer(0.1), ENV, **STUDY).data
    assert "the kernel differed" in result.played_by.item()
    assert_same_runs(result, by_loop(LateBloomer(0.1), ENV, **STUDY), 0)


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="this device can")
def test_a_device_that_cannot_run_mosaic_plays_the_loop(kernel, monkeypatch):
    monkeypatch.setattr(trial, "Kernel", lambda *args, interpret: launch.Kernel(*args, interpret=False))
    result = jb.simulate(LateBloomer(0.1), ENV, **STUDY).data
    assert "cannot run the kernel" in result.played_by.item()
    assert_same_runs(result, by_loop(LateBloomer(0.1), ENV, **STUDY), 0)


@pytest.mark.slow
def test_other_shared_values_never_meet_an_old_kernel(kernel):
    for means in [0.2, 0.8], [0.8, 0.2]:
        study = jb.learners.Exp3(0.1), jb.envs.Arms(means)
        found = jb.simulate(*study, horizon=30, seeds=16).data
        assert found.played_by.item() == "kernel" and found.precision.item() == "float32"
        assert_same_runs(found, by_loop(*study, horizon=30, seeds=16), 1e-5)


def test_an_unknown_mode_is_refused(monkeypatch):
    monkeypatch.setenv("JBANDIT_KERNEL", "fast")
    with pytest.raises(jb.InputError, match="JBANDIT_KERNEL"):
        jb.simulate(jb.learners.OGD(), ENV, horizon=2, seeds=2)
