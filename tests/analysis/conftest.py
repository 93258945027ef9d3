import numpy as np
import pytest

import jbandit as jb

ODD_LABEL = "=_<b>$\\frac{$ & co"


@pytest.fixture(scope="session")
def result():
    learners = {
        "fkm": jb.learners.FKM(jb.grid(0.003, 0.01, 0.03), jb.grid(0.1, 0.3)),
        ODD_LABEL: jb.learners.FKM(0.01, 0.2),
    }
    env = jb.envs.Distance([0.5, 0], jb.domains.Ball(2), noise=jb.grid(0.1, 0.2))
    return jb.simulate(learners, env, horizon=200, seeds=64, record=["play", "round_loss"])


@pytest.fixture(scope="session")
def problems():
    """The best step differs between them, and every regret on "near" is below every one on "far"."""
    disc = jb.domains.Ball(2)
    return {"near": jb.envs.Distance([0.05, 0], disc, scale=0.01), "far": jb.envs.Distance([0.9, 0], disc)}


@pytest.fixture(scope="session")
def benchmark(problems):
    learners = {"grid": jb.learners.FKM(jb.grid(*np.geomspace(1e-3, 1, 13)), 0.2), "plain": jb.learners.FKM(0.002, 0.3)}
    return jb.simulate(learners, problems, horizon=200, seeds=64)


@pytest.fixture(scope="session")
def made_up(result):
    """A result with these final regrets, [learner, problem, run], in which NaN is a failed run."""

    def make(regrets, labels=None):
        learners, problems, runs = np.shape(regrets)
        finals = np.reshape(regrets, (-1, runs)).astype(float)
        data = result.data.isel(row=[0] * len(finals), run=[0] * runs, curve=slice(0), checkpoint=[-1])
        values = {
            "final_regret": (("row", "run"), finals),
            "final_loss": (("row", "run"), finals),
            "final_status": (("row", "run"), np.isnan(finals).astype(np.int8)),
            "final_settled": (("row", "run"), np.zeros(finals.shape)),
            "regret_se": (("row", "checkpoint"), np.zeros((len(finals), 1))),
            "least_regret": ("row", np.full(len(finals), np.nan)),
            "most_regret": ("row", np.full(len(finals), np.nan)),
            "regret_mean": (("row", "checkpoint"), finals.mean(axis=1, keepdims=True)),
        }
        names = np.array(labels or [f"learner {index}" for index in range(learners)], object)
        keys = {
            "learner": ("row", names.repeat(problems)),
            "environment": ("row", np.array([f"problem {index}" for index in range(problems)] * learners, object)),
            "run": np.arange(runs),
        }
        return jb.Result(data.assign(values).assign_coords(keys).assign_attrs(swept='["environment"]', recorded="[]"))

    return make


@pytest.fixture
def odd_label():
    return ODD_LABEL
