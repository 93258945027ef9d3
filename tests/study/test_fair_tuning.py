"""Parameters that follow the problem, what rankings say of tuning, and searches of one size."""

import math
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jbandit as jb
from jbandit.cli import app
from jbandit.core.sweep import ranges_of
from jbandit.study import suites
from jbandit.study.expand import plan
from jbandit.study.provenance import told, tuning_of

L, E = jb.learners, jb.envs
ARMS, DISC = E.Arms([0.3, 0.5, 0.7]), jb.domains.Ball(2)
KINK, PAYOFFS = E.Distance([0.5, 0], DISC), E.LinearPayoffs([0.3, -0.2], actions=4)
LINE = jb.domains.Box(-1, 1)


class Stands(jb.Learner):
    feedback = jb.Feedback.GRADIENT
    at: float = 0.02

    def init(self):
        return None

    def act(self, state, round):
        return jnp.full(1, self.at), None

    def update(self, state, memo, gradient, round):
        return None


def tuned(learner, env=ARMS, horizon=400):
    return learner.tuned(env.for_horizon(horizon).problem(horizon))


def test_times_multiplies_each_kind_of_default():
    assert tuned(L.Exp3(jb.times(3))).eta == pytest.approx(3 * math.sqrt(2 * math.log(3) / 1200))
    plain, scaled = (tuned(L.SlidingWindowUCB(**each)) for each in ({}, {"window": jb.times(0.31), "xi": jb.times(2)}))
    assert (scaled.window, scaled.xi) == (round(0.31 * plain.window), 1.2)
    np.testing.assert_allclose(tuned(L.Ader(jb.times(2)), KINK).steps, 2 * tuned(L.Ader(), KINK).steps)
    bowl = E.Quadratic([0.5, 0], DISC)
    assert tuned(L.OGD(jb.times(2)), bowl).eta.at(7) == pytest.approx(2 * tuned(L.OGD(), bowl).eta.at(7))
    assert tuned(Stands(jb.times(5)), KINK).at == pytest.approx(0.1)
    # FKM's default step follows its radius, but each multiple is of the default with neither scaled.
    plain, scaled = tuned(L.FKM(), KINK), tuned(L.FKM(jb.times(2), jb.times(0.5)), KINK)
    assert (scaled.eta, scaled.delta) == pytest.approx((2 * plain.eta, plain.delta / 2))


def test_a_formula_follows_the_problem_and_each_epoch():
    assert tuned(L.OGD(jb.of_problem("D / (G * sqrt(d * T))")), KINK).eta == pytest.approx(2 / 800**0.5)
    assert tuned(L.ExploreThenExploit(jb.of_problem("K * T^(1/2) - 0.2"))).explore == 60
    epochs = tuned(L.Doubling(L.Exp3(jb.of_problem(lambda problem: 1 / problem.horizon)), 100)).bases()
    assert [each.eta for each in epochs] == [1 / 100, 1 / 200, 1 / 400]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: jb.times(0), "above 0"),
        (lambda: E.Arms([0, 1], noise=jb.times(2)), "noise must be"),
        (lambda: L.OnePoint(L.OGD(), jb.times(2)), "delta has no default"),
        (lambda: tuned(L.EpsilonGreedy(jb.times(100))), "epsilon_greedy: epsilon must be"),
        (lambda: tuned(L.OptimisticOGD(jb.times(2)), KINK), "eta has no number as its default"),
        (lambda: tuned(L.Exp3(jb.of_problem("1 / d"))), "needs d"),
        (lambda: tuned(L.Exp3(jb.of_problem("9^9^9"))), "has no value"),
        (lambda: jb.of_problem("sqr(T)"), "Did you mean 'sqrt'"),
        (lambda: jb.of_problem("T.real"), "Write arithmetic"),
    ],
)
def test_bad_relative_values_are_refused(make, message):
    with pytest.raises(jb.InputError, match=message):
        make()


def test_paper_tunings_by_hand():
    glr = tuned(L.GLRKLUCB(tuning="paper"))
    assert (glr.explore, 3 / glr.delta) == pytest.approx((3**0.5, 20))
    assert tuned(L.DiscountedUCB(tuning="paper")).xi == 2
    assert tuned(L.DiscountedUCB(memory=50)).discount == 0.98
    table = E.Table([[0.2, 0.8], [0.8, 0.2]])
    assert tuned(L.LinUCB(tuning="paper"), table).radius == pytest.approx(2.358, abs=1e-3)
    assert tuned(L.LinUCB(tuning="paper"), PAYOFFS).radius == tuned(L.LinUCB("theory", ridge=1), PAYOFFS).radius
    assert tuned(L.LinTS(tuning="paper"), table).scale == pytest.approx(0.5 * math.sqrt(27 * math.log(8000)))
    square = tuned(L.SquareCB(tuning="paper"), table)
    assert (square.gamma, square.power) == pytest.approx((math.sqrt(800 / (3 * math.log(401))), 0))
    assert tuned(L.FALCON(tuning="paper"), table).gamma == 1 / 30
    assert tuned(L.ARROWS(tuning="paper"), E.Signal(noise=1.0)).beta == pytest.approx(24 + 8 * math.log(160, 400))


def test_how_a_learner_was_tuned():
    class Cited(L.Exp3):
        def defaults_from(self, problem):
            return "paper"

    for learner, expected in [
        (L.UCB1(), "paper"),
        (L.Exp3(jb.times(2)), "given"),
        (L.LinUCB(), "practical"),
        (L.LinUCB(tuning="paper"), "paper"),
        (L.EG(), "paper"),
        (L.Delayed(L.GLRKLUCB(), 5), "practical"),
        (L.Doubling(L.Exp3(0.1)), "given"),
        (L.Team([L.Exp3(), L.DiscountedUCB()]), "practical"),
        (Stands(), "given"),
        (Cited(), "paper"),
    ]:
        assert tuning_of(learner, ARMS.problem(10)) == expected, learner
    assert Cited.keeps("bound")


def test_what_a_learner_is_told():
    learners = [L.OGD(), L.RestartingOGD(), L.Ader(), ("fixed", L.OGD(0.1)), L.FKM()]
    assert told(plan(learners, E.JumpingTarget(path_length=3), horizon=100, seeds=2, regret="dynamic").rows) == [
        "a gradient; the path length",
        "a gradient; the variation",
        "a gradient",
        "a gradient",
        "one loss value",
    ]


def test_a_horizon_caps_data_of_unequal_length():
    envs = {str(length): E.LossSequence(np.full((length, 2), 0.5)) for length in (30, 50, 200)}
    rows = plan(L.Hedge(), envs, horizon=[40, 60, 100], seeds=2).rows
    assert [row.horizon for row in rows] == [30, 40, 50, 40, 60, 100]
    with pytest.raises(jb.InputError, match="the data hold 30 rounds"):
        plan(L.Hedge(), envs["30"], horizon=40, seeds=2)


def test_a_shared_setting_has_the_best_score_and_not_the_least_total():
    # Two small problems want 0.2, and one that is a thousand times as large wants 0.8.
    envs = {"a": E.Distance(0.2, LINE), "b": E.Distance(0.25, LINE), "large": E.Distance(0.8, LINE, scale=1000)}
    learner = Stands(jb.times(jb.grid(10, 25, 40)))
    tuning = jb.tune(learner, envs, horizon=2, seeds=2, shared=True)
    board = jb.simulate(learner, envs, horizon=2, seeds=2).leaderboard().sort_values("at")
    assert [each.values for each in tuning.choices] == [{"at": 10}] * 3
    np.testing.assert_allclose(tuning.selection.score, board.score)
    assert tuning.result.leaderboard().set_index("learner").tuning.to_dict() == {
        "tuned": "searched",
        "baseline": "given",
    }
    assert tuning_of(tuning.learners["Stands"], ARMS.problem(2)) == "searched"


def test_a_tuned_suite_ranges_over_main_parameters():
    class Picky(Stands):
        main_parameters = ("nothing",)

    def searched(learner):
        ((_, ranged),) = suites.as_search({"learners": learner, "env": E.Distance(0.5, LINE), "horizon": 100})[
            "learners"
        ]
        return [key.removesuffix(".times_default") for key in ranges_of(ranged)]

    assert searched(L.Delayed(L.FKM(0.01), 5)) == ["base.eta", "base.delta"]
    assert searched(L.FKM(jb.between(0.01, 0.1))) == ["eta"]
    assert searched(L.Aggregate(L.OGD())) == ["steps", "rate"]
    assert searched(L.BanditNewton()) == ["lam", "gain"]
    with pytest.raises(jb.InputError, match="main_parameters: Unknown parameter 'nothing'"):
        searched(Picky())


@pytest.mark.slow
def test_a_tuned_suite_gives_each_learner_as_many_tries_and_its_winners_play_on(tmp_path, monkeypatch, played):
    monkeypatch.chdir(tmp_path)
    envs = {"near": E.Distance(0.3, LINE), "far": E.Distance(0.3, LINE, scale=2)}
    monkeypatch.setitem(suites.SUITES, "small", suites.Suite("", lambda: envs, "ogd", {"horizon": 20, "seeds": 4}))
    result = jb.suite("small", Stands(), rivals=["stand_still"], tuned=True)
    assert result.leaderboard().tuning.tolist() == ["searched", "paper"]
    assert result.settings()[0]["learner"]["at"] == pytest.approx(0.3, rel=0.1)
    assert result.data.run.values.tolist() == [4, 5, 6, 7]

    def command(line):
        assert CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code == 0

    Path("tuned.toml").write_text('suite = "small"\ntuned = true\n[[learner]]\nname = "fkm"\n')
    command("run tuned.toml --out found")
    tried = pd.read_csv("found/selection.csv")  # of which FKM's wider radii are refused, and replaced
    assert tried.groupby(["learner", "runs"]).size().to_dict() == {("fkm", 4): 48, ("ogd", 4): 48}
    played.clear()
    command("run tuned.toml --out found")
    assert not played

    Path("next.toml").write_text('suite = "small"\nseed = 1\nwinners = "found"\n')
    winners = dict(jb.read_study("next.toml")["learners"][:2])
    assert tuned(winners["fkm"], envs["near"], 20).eta == jb.load("found").settings()[0]["learner"]["eta"]
    assert tuning_of(winners["ogd"], ARMS.problem(2)) == "searched"


def test_a_study_file_takes_multiples_formulas_and_an_interval(tmp_path):
    (tmp_path / "study.toml").write_text(
        'horizon = 100\nseeds = 2\ninterval = "student"\n[environment]\nname = "arms"\nlosses = [0, 1]\n'
        '[[learner]]\nname = "exp3"\neta = { name = "times", grid = { factor = [1, 3] } }\n'
        '[[learner]]\nname = "hedge"\neta = { name = "of_problem", formula = "K / T" }\n'
    )
    planned, default = plan(**jb.read_study(tmp_path / "study.toml")), math.sqrt(math.log(2) / 100)
    assert [row.learner.eta for row in planned.rows] == pytest.approx([default, 3 * default, 0.02])
    assert ([row.swept for row in planned.rows], planned.interval) == ([{"eta": 1}, {"eta": 3}, {}], "student")
