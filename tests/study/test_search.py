"""Ranges, several searches at once, worst cases, and the number of runs."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jbandit as jb
from jbandit.cli import app
from jbandit.study import enough_runs

from support import OwnDescent

E, L = jb.envs, jb.learners
LINE = jb.domains.Box([-1.0], [1.0])
BOWL = E.Quadratic([0.3, -0.6], jb.domains.Ball(2))

pytestmark = pytest.mark.usefixtures("no_plots")


class Sitter(jb.Learner):
    """It plays one point for ever, so its best parameters are the target's coordinates."""

    feedback = jb.Feedback.VALUE
    x: float = 0.0
    tenths: int = -6

    def draws(self):
        return jb.Draws()

    def init(self):
        return None

    def act(self, state, round):
        return jnp.array([self.x, self.tenths / 10]), None

    def update(self, state, memo, value, round):
        return None


def test_ranges_of_numbers_and_of_whole_numbers_are_narrowed_to_the_best():
    found = jb.tune(Sitter(jb.between(0, 0.5), jb.between(-8, 0)), BOWL, horizon=10, seeds=2)
    assert found.values == {"x": pytest.approx(0.3, abs=0.01), "tenths": -6} and type(found.values["tenths"]) is int
    assert found.gain == pytest.approx(10 * 0.3**2, abs=0.01) and found.improved and not found.edges


def test_it_says_when_the_winner_is_on_an_edge_and_worse_than_the_baseline():
    for searched, what in (jb.between(0.7, 0.75, log=True), "range"), (jb.grid(0.7, 0.75), "grid"):
        found = jb.tune(Sitter(searched), BOWL, horizon=10, seeds=2)
        assert found.edges == (f"x = 0.7 is at the lower end of its {what}",)
        assert found.worse and "worse than the baseline" in str(found) and "lower end" in str(found)


def test_lists_of_points_learners_and_horizons_are_each_tuned():
    learners = [Sitter(0.1, -6), Sitter(0.3, -5), Sitter(0.5, 0), L.OGD(jb.grid(0.01, 0.5))]
    found = jb.tune(learners, BOWL, horizon=[5, 50], seeds=2)
    assert found.of("Sitter", horizon=5).values == {"x": 0.3, "tenths": -5}
    assert found.of("ogd", horizon=50).values == {"eta": 0.5} and (found.label, found.problem) == (
        "ogd",
        {"horizon": 50},
    )
    assert len(found.summary()) == 4 and list(found.result.data.run) == [2, 3]
    assert set(found.result.summary().learner) == {"Sitter", "ogd", "Sitter baseline", "ogd baseline"}
    assert found.of("Sitter", horizon=50).gain == pytest.approx(50 * (0.09 - 0.01))
    with pytest.raises(jb.InputError, match="2 choices match"):
        found.of("ogd")


def test_any_recorded_statistic_can_be_made_least_or_greatest():
    study = {"horizon": 10, "seeds": 2, "record": {"reach": jb.Total(lambda step: step.play[0])}, "statistic": "reach"}
    learner = Sitter(jb.grid(-0.2, 0.3, 0.5))
    assert jb.tune(learner, BOWL, **study).values == {"x": -0.2}
    found = jb.tune(learner, BOWL, **study, highest=True)
    assert (found.values, found.gain) == ({"x": 0.5}, pytest.approx(5))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jb.between(2, 1), "range is empty: low is 2 and high is 1"),
        (lambda: jb.between([0, 1], [1, 0]), r"at index \[1\]"),
        (lambda: jb.between(1, 1), "range is empty"),
        (lambda: jb.between([0, 0], [1, 1, 1]), "do not fit together"),
        (lambda: jb.between(0, 1, log=True), "above 0"),
        (lambda: jb.between(0, np.inf), "high must be finite"),
        (lambda: L.FKM(jb.between(-1, 1)), "eta must be"),
        (lambda: jb.simulate(L.FKM(jb.between(0.1, 1)), BOWL, horizon=5, seeds=2), "eta is a range"),
        (lambda: jb.worst_case(L.OGD(), BOWL, horizon=5), "one environment with a range"),
        (lambda: jb.worst_case(L.OGD(jb.grid(1, 2)), E.Linear(jb.between(0, 1), LINE), horizon=5), "one learner"),
        (lambda: jb.tune(Sitter(jb.grid(0, 0.1)), BOWL, horizon=5, seeds=2, statistic="luck"), "luck"),
        (lambda: jb.tune(Sitter(jb.grid(0.1, 0.1)), BOWL, horizon=5, seeds=2), "look alike"),
        (lambda: jb.simulate_shard(L.OGD(), BOWL, horizon=5, shard=(1, 2), out="unused"), "give `seeds`"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(jb.InputError, match=message):
        call()


def test_the_worst_target_is_the_far_corner_and_its_share_of_the_bound_is_told():
    env = E.Quadratic(jb.between([-0.2, 0.0], [0.1, 0.5]), jb.domains.Ball(2))
    found = jb.worst_case(L.OGD(0.5), env, horizon=20, seeds=1)  # its first step lands on the target
    np.testing.assert_allclose(found.env.target, [-0.2, 0.5])
    assert found.regret == pytest.approx(0.29)
    assert found.share_of_bound == pytest.approx(0.29 / found.result.summary().bound[0])


@pytest.mark.slow
@pytest.mark.parametrize("learner", [L.OGD(0.125), OwnDescent(0.1)], ids=["built-in", "own"])
def test_the_climb_finds_descents_exact_worst_sequence(learner):
    """From the centre of [−1, 1], with slopes of size 1 at most, that is 1/(2η) + ηT/2 if T − 1/η is even."""
    ones = np.ones((60, 1))
    found = jb.worst_case(learner, E.LossVectors(jb.between(-ones, ones), LINE), seeds=1)
    assert 0.99 < found.regret / (0.5 / learner.eta + 30 * learner.eta) <= 1 + 1e-9


def test_the_commands_search_a_study_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = 'horizon = 20\nseeds = 2\n[environment]\nname = "quadratic"\ndomain = { name = "ball", dim = 2 }\n'
    ranged = '{ name = "between", low = %s, high = %s }'
    (tmp_path / "a.toml").write_text(f'{text}target = 0.5\n[[learner]]\nname = "ogd"\neta = {ranged % (0.1, 0.9)}')
    (tmp_path / "b.toml").write_text(f'{text}target = {ranged % ([0, 0], 0.5)}\n[[learner]]\nname = "ogd"\neta = 0.5')
    for command in ["tune", "a.toml"], ["tune", "a.toml"], ["worst-case", "b.toml"]:
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    assert pd.read_csv("results/a-tuned-2/choices.csv").eta.item() == pytest.approx(0.5, abs=0.01)
    assert pd.read_csv("results/b-worst/worst-target.csv").x0.tolist() == [0.5, 0.5]
    refused = CliRunner().invoke(app, ["tune", "a.toml", "--out", "results/b-worst"])
    assert refused.exit_code == 2 and "was left as it is" in refused.output


NOISY = {"learners": L.StandStill(), "env": E.Linear(1.0, LINE, spread=9.0, offset=0.0), "horizon": 4}


def test_without_seeds_the_intervals_are_tight_and_the_runs_are_the_usual_ones():
    result = jb.simulate(**NOISY)
    row = result.summary().iloc[0]
    assert 0.02 < (row.regret_high - row.regret_low) / row.regret < 0.05
    np.testing.assert_array_equal(result.data.final_regret, jb.simulate(**NOISY, seeds=result.seeds).data.final_regret)


def test_a_budget_that_is_spent_is_told(monkeypatch):
    monkeypatch.setattr(enough_runs, "_MOST", 128)
    with pytest.warns(UserWarning, match="the budget allows 128"):
        assert jb.simulate(**NOISY).seeds == 128


@pytest.mark.slow
def test_intervals_still_cover_when_the_runs_are_chosen(monkeypatch):
    monkeypatch.setattr(enough_runs, "_WIDTH", 0.2)
    truth = np.abs(np.random.default_rng(0).uniform(-8, 10, (4, 10**6)).sum(axis=0)).mean()
    rows = pd.concat([jb.simulate(**NOISY, seed=seed).summary() for seed in range(200)])
    assert rows.seeds.nunique() > 1 and np.mean((rows.regret_low <= truth) & (truth <= rows.regret_high)) >= 0.92
