"""Three rounds of each learner on fixed draws and feedback, against arithmetic done here."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import softmax

import jbandit as jb
from jbandit.domains import Box, Simplex

from support import fixed_round

L = jb.learners
LINE = jb.Problem(Box(-1, 1), 100, {"G": 1.0, "C": 1.0, "P": 3.0, "V": 2.0}, regret="dynamic")

pytestmark = pytest.mark.usefixtures("float64")


def plays(learner, problem, feedbacks, **draws):
    """The scored plays, up to the one that follows the last feedback."""

    @jax.jit
    def one_round(learner, state, feedback, round):
        play, memo = learner.act(state, round)
        return learner.feedback.queries(play)[0], learner.update(state, memo, feedback, round)

    learner, played = learner.tuned(problem), []
    state = learner.init()
    for index, feedback in enumerate([*feedbacks, feedbacks[-1]]):
        round = fixed_round(index + 1, **{key: [each[index]] for key, each in draws.items()})
        play, state = one_round(learner, state, feedback, round)
        played.append(play)
    return np.squeeze(played)


def column(*values):
    return np.array(values, float)[:, None]


def test_ogd_is_tuned_to_the_path_length():
    learner = L.OGD().tuned(LINE)
    assert learner.eta == pytest.approx(np.sqrt((4 + 2 * 2 * 3) / 100))
    assert learner.guarantee([100]) == pytest.approx(np.sqrt(100 * 16))
    assert L.OGD().tuned(LINE.evolve(regret="static")).eta == pytest.approx(0.2)


def test_ogd_keeps_its_shrinking_steps_only_while_the_comparator_rests():
    resting, moving = jb.envs.Quadratic(0.5, Box(-1, 1)), jb.envs.RotatingTarget(angle=0.1)
    assert L.OGD().tuned(resting.problem(100, "dynamic")).assume == "strongly_convex"
    assert L.OGD().tuned(moving.problem(100, "dynamic")).assume == "lipschitz"


def test_restarting_ogd_resets_its_point_and_its_schedule():
    learner = L.RestartingOGD(L.Decay(0.4, 1.0), period=3)
    np.testing.assert_allclose(plays(learner, LINE, column(1, 1, 1, -1, 1)), [0, -0.4, -0.6, 0, 0.4, 0.2])


def test_published_periods_and_bounds():
    convex = L.RestartingOGD().tuned(LINE)
    assert (convex.period, convex.eta) == (9, pytest.approx(2 / 3))
    assert convex.guarantee([99]) == pytest.approx(11 * 2 * 3 + 2 * 9 * 2)
    curved = LINE.evolve(constants=LINE.constants | {"alpha": 0.5})
    strong = L.RestartingOGD().tuned(curved)
    assert strong.period == 16
    assert strong.guarantee([96]) == pytest.approx(6 * (1 + np.log(16)) + 2 * 16 * 2)
    assert L.RestartingFKM().tuned(LINE).period == 23
    assert L.RestartingEGS().tuned(curved).period == 14
    assert L.RestartingOGD().tuned(LINE.evolve(constants=LINE.constants | {"V": 0.0})).period == 100


def test_the_default_period_of_restart_minimises_its_bound():
    chosen = L.Restart(L.OGD()).tuned(LINE).guarantee([100])
    best = min(L.Restart(L.OGD(), period).tuned(LINE).guarantee([100]) for period in range(1, 101))
    assert best <= chosen <= 1.02 * best


def test_restarting_fkm():
    learner = L.RestartingFKM(0.1, 0.5, period=2)
    found = plays(learner, LINE, [1.0, 1.0, 0.5], normal=[2.0, -1.0, -0.3, 1.0])
    np.testing.assert_allclose(found, [0.5, -0.2 - 0.5, -0.5, 0.1 + 0.5])


def test_doubling_retunes_each_epoch():
    static = LINE.evolve(regret="static")
    found = plays(L.Doubling(L.OGD()), static, column(*[0.1] * 8))
    np.testing.assert_allclose(found, [0, 0, -0.1 * 2**0.5, 0, -0.1, -0.2, -0.3, 0, -0.1 * 0.5**0.5])
    assert L.Doubling(L.OGD()).tuned(static).guarantee([7]) == pytest.approx(2 * (1 + 2**0.5 + 2))


def test_doubling_charges_short_epochs_of_scrible_their_whole_range():
    bound = L.Doubling(L.Scrible(assume="lipschitz")).tuned(LINE.evolve(regret="static")).guarantee([3, 100])
    assert bound[0] <= 6 < bound[1] < np.inf


def test_egs():
    found = plays(L.EGS(512.0), LINE, [8.0, -16.0], uniform=[0.2, 0.7, 0.1])
    steps = 2 / (512 * np.arange(1, 4))
    h = steps**0.25
    second = -steps[0] * 8 / h[0]
    np.testing.assert_allclose(found, [h[0], second - h[1], second - steps[1] * 16 / h[1] + h[2]])
    np.testing.assert_allclose(plays(L.EGS(1.0), LINE, [5.0], uniform=[0.2, 0.7]), [0.5, -1.0])


def ader_by_hand(steps, rate, gradients, radius=1.0):
    x, totals, played = np.zeros(len(steps)), np.zeros(len(steps)), []
    prior = 1 / np.array([i * (i + 1) for i in range(1, len(steps) + 1)])
    for t, g in enumerate([*gradients, 0], 1):
        played.append(softmax(np.log(prior) - rate / t**0.5 * totals) @ x)
        totals, x = totals + g * x, np.clip(x - steps * g, -radius, radius)
    return np.array(played)


def test_ader():
    steps = 2 * np.sqrt(7 / 200) * 2.0 ** np.arange(4)
    assert steps[-2] < 2 * np.sqrt(7 / 200 + 2) <= steps[-1]
    gradients = [0.5, 0.2, -1]
    np.testing.assert_allclose(plays(L.Ader(), LINE, column(*gradients)), ader_by_hand(steps, 0.5, gradients))


def test_aggregate_survives_huge_losses():
    gradients = [1e30, 1e30, -800]
    found = plays(L.Aggregate(L.OGD(), [1e-31, 1.0], 1.0), LINE, column(*gradients))
    np.testing.assert_allclose(found, ader_by_hand(np.array([1e-31, 1.0]), 1.0, gradients))


@pytest.mark.parametrize(
    ("learner", "values", "size"),
    [
        (L.ParameterFreeBGD(0.5), [0.2, 0.4, -0.1], 2.0),
        (L.TwoPointParameterFreeBGD(0.5), [(0.5, 0.1), (0.9, 0.1), (0.0, 0.2)], 2**0.5),
    ],
)
def test_parameter_free_bgd(learner, values, size):
    signs = np.array([1.0, -1.0, 1.0, 1.0])
    steps = np.sqrt(7 / 200) / size * 2.0 ** np.arange(4)
    centres = ader_by_hand(steps, 1 / size, np.array([0.4, 0.8, -0.2]) * signs[:3], radius=0.5)
    np.testing.assert_allclose(plays(learner, LINE, values, normal=signs), centres + 0.5 * signs)


def test_dmd_steps_and_then_applies_the_model():
    np.testing.assert_allclose(plays(L.DMD(0.5, [[-0.5]]), LINE, column(1, -4, 1)), [0, 0.25, -0.5, 0.5])
    np.testing.assert_allclose(
        plays(L.DMD(0.5, lambda t, x: x / t), LINE, column(1, 0, 0)), [0, -0.5, -0.25, -0.25 / 3]
    )


def test_entropic_dmd():
    model, gradients = np.array([[0.2, 0.9], [0.8, 0.1]]), np.array([[1.0, 0], [0, 2], [1, -1]])
    expected = [np.full(2, 0.5)]
    for g in gradients:
        expected.append(model @ softmax(np.log(expected[-1]) - 0.5 * g))
    np.testing.assert_allclose(
        plays(L.DMD(0.5, model, geometry="entropic"), jb.Problem(Simplex(2), 9), gradients), expected
    )


def test_dynamic_fixed_share():
    learner = L.DynamicFixedShare([[[1.0]], [[-1.0]]], 0.25, share=0.2, rate=2.0)
    feedbacks = [(np.array(v, float), column(*g)) for v, g in [((0, 0), (1, 1)), ((1, 0), (1, -1)), ((0, 900), (0, 0))]]
    first = 0.1 + 0.8 / (1 + np.exp(2))
    expected = [0, 0, -0.5 * first - 0.5 * (1 - first), 0.9 * -0.5 + 0.1 * 0.5]
    np.testing.assert_allclose(plays(learner, LINE, feedbacks), expected, atol=1e-15)


def test_the_means():
    problem, seen = jb.envs.Signal("ramp", 4, noise=1).problem(1000), column(2, 4, 9, 1)
    np.testing.assert_allclose(plays(L.MovingAverage(2), problem, seen), [0, 2, 3, 6.5, 5])
    np.testing.assert_allclose(plays(L.RestartedMean(3), problem, seen), [0, 2, 3, 5, 1])
    assert (L.MovingAverage().tuned(problem).window, L.RestartedMean().tuned(problem).period) == (8, 21)


def test_models_that_expand_have_no_bound():
    disc = jb.Problem(jb.domains.Ball(2), 100, {"G": 1.0}, regret="dynamic")
    for model in ([[0.5, 2.0], [0.0, 0.5]], lambda x: jnp.sin(3 * x) / 2):
        with pytest.raises(jb.NoBound, match="pulls two points apart"):
            L.DMD(0.1, model, model_path_length=0).tuned(disc).guarantee([100])
    assert L.DMD(None, jnp.tanh, model_path_length=3).tuned(disc).guarantee([100]) == pytest.approx(40)


@pytest.mark.parametrize(("regret", "path_length"), [("static", 0), ("dynamic", 18)])
def test_a_comparator_that_cannot_be_measured_is_charged_the_most_that_the_model_moves_a_point(regret, path_length):
    problem = jb.envs.SignBlocks(1.0, block=10).problem(100, regret)
    dmd, charged = L.DMD(dynamics=[[0.9]]).tuned(problem), path_length + 99 * 0.1
    assert dmd.eta == pytest.approx(np.sqrt((4 + 4 * charged) / 100))
    assert dmd.guarantee(np.array([100])) == pytest.approx(np.sqrt(100 * (4 + 4 * charged)))
    assert dmd.details() == {}
    assert dmd.remarks()[0].endswith(f"take it as {charged:.4g}")
    share = L.DynamicFixedShare([[[-1.0]], [[0.9]]]).tuned(problem)
    assert share.eta == pytest.approx(np.sqrt((8 + 4 * charged) / 100))


def test_restarting_ogd_never_restarts_on_a_fixed_loss():
    for regret in ("static", "dynamic"):
        assert L.RestartingOGD().tuned(jb.envs.Linear(1, Box(-1, 1)).problem(50, regret)).period == 50


def test_fixed_share_plays_an_unbounded_domain_without_a_bound():
    learner = L.DynamicFixedShare([[[1.0]], [[-1.0]]], 0.1, rate=1).tuned(jb.envs.Signal().problem(10, "dynamic"))
    with pytest.raises(jb.errors.NoBound, match="bounded domain"):
        learner.guarantee(np.array([10]))


def test_an_optax_optimiser_can_be_aggregated():
    gradients, steps = np.array([[1.0], [-0.5], [0.8]]), [0.1, 0.4]
    expected = plays(L.Aggregate(L.OGD(), steps), LINE, gradients)
    np.testing.assert_allclose(plays(L.Aggregate(L.Optax("sgd"), steps), LINE, gradients), expected)


def test_fixed_share_on_an_unbounded_domain_takes_its_rate_from_the_bound_on_losses():
    problem = jb.Problem(jb.domains.Unbounded(1), 100, {"C": 3.0, "G": 1.0})
    rate = L.DynamicFixedShare([[[1.0]], [[-1.0]]], eta=0.1).tuned(problem).rate
    assert rate == pytest.approx(np.sqrt(8 * (2 * np.log(2) + np.log(100) + 1) / 100) / 6)


def test_entropic_dmds_default_step_minimises_its_bound():
    problem = jb.Problem(Simplex(2), 100, {"G": 1.0}, regret="dynamic")

    def at(eta):
        return L.DMD(eta, [[0.9, 0.1], [0.1, 0.9]], geometry="entropic", model_path_length=2).tuned(problem)

    best = at(None)
    assert best.eta == pytest.approx(np.sqrt((np.log(2) + np.sqrt(2) * (0.5 + np.log(10)) * 2) / 25))
    assert best.guarantee([100]) < min(at(best.eta * factor).guarantee([100]) for factor in (0.9, 1.1))


def test_without_a_variation_a_restart_is_charged_for_the_path():
    problem = LINE.evolve(constants={"G": 1.0, "P": 3.0})
    assert L.Restart(L.OGD(), 25).tuned(problem).guarantee([100]) == pytest.approx(4 * 2 * 25**0.5 + 25 * 3)


def test_default_windows():
    problem = jb.envs.ForecastTracking(error=1, correlation=1, switching_cost=0.5).problem(100)
    rates = [(0.75 + 0.5 * (w + 1) ** 0.5 + (w + 1) * (w + 2) / 4) / (w + 1) for w in range(9)]  # v_k = k + 1
    assert (L.AFHC().tuned(problem).window, L.RHC().tuned(problem).window) == (np.argmin(rates), 8) == (1, 8)
