"""95% intervals cover at least 93% of the time.

Small studies are drawn from the runs of one large one, whose mean is then exactly the truth.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from scipy import stats

import jbandit as jb
from jbandit.analysis.stats.rates import fit_exponent
from jbandit.analysis.stats.statistics import interval, standard_error

from support import Lottery

L, Arms = jb.learners, jb.envs.Arms
POOL, HORIZON = 8192, 1000


class Greedy(jb.Learner):
    """Tries each arm `tries` times, then plays the best so far, or any arm with probability `epsilon`."""

    feedback = jb.Feedback.ACTION_LOSS
    tries: int
    epsilon: float

    def init(self):
        return jnp.zeros(self.problem.actions), jnp.zeros(self.problem.actions)

    def act(self, state, round):
        K, (plays, losses) = self.problem.actions, state
        action = jnp.where(round.t <= self.tries * K, round.t % K, jnp.argmin(losses / jnp.maximum(plays, 1)))
        action = jnp.where(round.uniform_at(0) < self.epsilon, (K * round.uniform_at(1)).astype(int) % K, action)
        return action, action

    def update(self, state, action, loss, round):
        return state[0].at[action].add(1), state[1].at[action].add(loss)


class WatchThenCommit(jb.Learner):
    """Sees every loss, but stops looking after 30 rounds of uniform play."""

    feedback = jb.Feedback.ALL_LOSSES

    def init(self):
        return jnp.zeros(2)

    def act(self, losses, round):
        return jnp.where(round.t <= 30, round.uniform_at(0) < 0.5, jnp.argmin(losses)), None

    def update(self, losses, memo, seen, round):
        return losses + seen * (round.t <= 30)


# The learner, its problem, and the most that the median width may be over Student's.
CASES = {
    "explore, then exploit": (L.ExploreThenExploit(), Arms([0.3, 0.7]), np.inf),
    "explore, then exploit, with a near tie": (L.ExploreThenExploit(), Arms([0.3, 0.31, 0.7]), np.inf),
    "a user's greedy": (Greedy(8, 0.0), Arms([0.3, 0.7]), np.inf),
    "a user's epsilon-greedy": (Greedy(8, 0.03), Arms([0.3, 0.7]), np.inf),
    "a user's commitment with full information": (WatchThenCommit(), Arms([0.35, 0.65]), np.inf),
    "ftl": (L.FTL(), Arms([0.4, 0.6]), 3),
    "epsilon-greedy": (L.EpsilonGreedy(), Arms([0.4, 0.6]), 1.8),
    "thompson": (L.Thompson(), Arms([0.3, 0.7]), 1.3),
    "ucb1": (L.UCB1(), Arms([0.4, 0.6]), 1.3),
    "hedge": (L.Hedge(), Arms([0.3, 0.7]), 1.3),
}


@functools.cache
def pool(case):
    learner, env, _ = CASES[case]
    return jb.simulate(learner, env, horizon=HORIZON, seeds=POOL, seed=7, curves=POOL, checkpoints=32).data


def small_studies(data, runs, studies=1000, seed=0):
    """A result with a row for each small study. A study's rows all take the same runs."""
    picks = np.random.default_rng(seed).integers(data.sizes["run"], size=(studies, runs))
    shared = data.drop_dims(["run", "curve"]).isel(row=np.repeat(np.arange(data.sizes["row"]), studies))

    def drawn(name):
        values = data[name].values
        return values[:, picks].reshape(-1, runs, *values.shape[2:])

    curves = drawn("regret_curves")
    finals = {name: (("row", "run"), drawn(name)) for name in data if data[name].dims == ("row", "run")}
    return jb.Result(
        shared.assign(
            **finals,
            regret_curves=(("row", "curve", "checkpoint"), curves),
            regret_mean=(("row", "checkpoint"), curves.mean(axis=1, dtype=float)),
            regret_se=(("row", "checkpoint"), standard_error(curves.swapaxes(1, 2))),
        )
    )


def covered(low, truth, high):
    return np.asarray((low - 1e-5 <= truth) & (truth <= high + 1e-5))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_mean_regret(case):
    for runs in (16, 64, 256):
        table = small_studies(pool(case), runs, 2000 if runs == 16 else 500).summary()
        assert covered(table.regret_low, pool(case).regret_mean.values[0, -1], table.regret_high).mean() >= 0.93
        student = 2 * stats.t.ppf(0.975, runs - 1) * table.regret_se
        assert ((table.regret_high - table.regret_low) / student).median() <= CASES[case][2]


@pytest.mark.parametrize("confidence", [0.5, 0.8, 0.99])
@pytest.mark.parametrize("case", ["explore, then exploit", "ucb1"])
def test_other_levels(case, confidence):
    table = small_studies(pool(case), 16).summary(confidence)
    truth = pool(case).regret_mean.values[0, -1]
    assert covered(table.regret_low, truth, table.regret_high).mean() >= confidence - 0.05 * (1 - confidence**10)


@pytest.mark.parametrize("case", ["explore, then exploit", "a user's greedy", "ftl", "ucb1"])
def test_kept_curves_stand_in_where_a_result_does_not_say_how_runs_settled(case):
    known = small_studies(pool(case), 16, 100)
    unknown = {"final_settled": np.nan, "worst_regret": np.nan, "feedback": ""}
    older = jb.Result(
        known.data.assign({name: xr.full_like(known.data[name], blank) for name, blank in unknown.items()})
    )
    np.testing.assert_allclose(older.summary().regret_high, known.summary().regret_high, rtol=1e-3)


@pytest.mark.parametrize("case", ["explore, then exploit", "a user's greedy", "ftl", "thompson", "ucb1"])
def test_a_simultaneous_band_covers_the_whole_curve(case):
    truth = pool(case).regret_mean.values[0]
    for runs in (16, 64):
        band = small_studies(pool(case), runs, 500).curves(simultaneous=True)
        low, high = (band[end].to_numpy().reshape(500, -1) for end in ("low", "high"))
        assert covered(low, truth, high).all(axis=1).mean() >= 0.93


def against(first, second, runs, studies):
    """Tables of differences between two cases' runs, each study being a problem of its own."""
    both = [small_studies(pool(case), runs, studies).data for case in (first, second)]
    both = [
        each.assign_coords({"learner": ("row", [label] * studies), "env.study": ("row", np.arange(studies))})
        for label, each in zip("ab", both, strict=True)
    ]
    data = xr.concat(both, "row").assign_attrs(swept='["env.study"]')
    return jb.Result(data).differences("b", simultaneous=False)


@pytest.mark.parametrize(
    ("first", "second", "widest"),
    [
        ("explore, then exploit", "thompson", np.inf),
        ("hedge", "a user's greedy", np.inf),
        ("hedge", "thompson", 1.3),
    ],
)
@pytest.mark.slow
def test_paired_differences(first, second, widest):
    truth = pool(first).regret_mean.values[0, -1] - pool(second).regret_mean.values[0, -1]
    for runs in (16, 64):
        table = against(first, second, runs, 500)
        assert covered(table.difference_low, truth, table.difference_high).mean() >= 0.93
        student = 2 * stats.t.ppf(0.975, runs - 1) * table.difference_se
        assert ((table.difference_high - table.difference_low) / student).median() <= widest


@pytest.mark.slow
def test_twenty_equal_rows_rarely_show_a_difference():
    env = jb.envs.Distance(0, jb.domains.Box(-1, 1))
    data = jb.simulate(Lottery(jb.grid(*range(20))), env, horizon=4, seeds=64 * 100, curves=1).data
    false = {True: 0, False: 0}
    for study in range(100):
        result = jb.Result(data.isel(run=slice(64 * study, 64 * study + 64)))
        for simultaneous in false:
            table = result.differences(data.learner.values[0], ticket=0, simultaneous=simultaneous)
            false[simultaneous] += not covered(table.difference_low, 0, table.difference_high).all()
    assert false[True] <= 7 < 20 <= false[False]


@pytest.mark.slow
def test_exponents():
    horizons, runs, studies = np.array([25, 100, 400]), 40, 1000
    result = jb.simulate(L.Uniform(), Arms([0.4, 0.5]), horizon=horizons, seeds=studies * runs, checkpoints=1)
    regret = result.data.final_regret.values.reshape(3, studies, runs)
    exponents, errors = np.transpose([fit_exponent(horizons, regret[:, study]) for study in range(studies)])
    low, high = interval(exponents, errors, runs)
    assert 0.93 <= covered(low, 1, high).mean() <= 0.97


def test_exponents_of_a_learner_that_commits():
    data = jb.simulate(L.ExploreThenExploit(), Arms([0.3, 0.7]), horizon=[250, 1000], seeds=64 * 60).data
    truth = jb.Result(data).rates().exponent[0]
    fits = [jb.Result(data.isel(run=slice(64 * study, 64 * study + 64))).rates().iloc[0] for study in range(60)]
    assert np.mean([fit.exponent_low <= truth <= fit.exponent_high for fit in fits]) >= 0.93


class RarelyLost(jb.Learner):
    """One run in a hundred settles on the worst point."""

    feedback = jb.Feedback.VALUE

    def init(self):
        return jnp.zeros(1)

    def act(self, x, round):
        first = jax.random.uniform(round.key, (1,))
        x = jnp.where(round.t == 1, jnp.where(first < 0.01, 1, 0.01 * first), x)
        return x, x

    def update(self, x, played, value, round):
        return played


def test_a_heavy_tail_is_flagged():
    result = jb.simulate(RarelyLost(), jb.envs.Distance(0, jb.domains.Box(-1, 1)), horizon=10, seeds=500)
    assert any("a few runs carry most of the variance" in note for note in result.notes())
