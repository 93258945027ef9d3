"""Each recipe of the manual against a NumPy version. The two share only their draws."""

import re
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import pytest
from scipy.optimize import minimize

import jbandit as jb

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text(encoding="utf-8")
IMPORTS, *BLOCKS = re.findall(r"^```python\n(.*?)^```", PAGE, re.M | re.S)
T = 60


def recipe(word, **record):
    """Run 0 of the recipe's last row over a short horizon: its final values, and its records in each round."""
    (block,) = (each for each in BLOCKS if word in each)
    calls = mock.MagicMock()
    with mock.patch.multiple(jb, simulate=calls, tune=calls):
        exec(IMPORTS + block, {"__name__": "recipe"})
    (learners, env), regret = calls.call_args.args, calls.call_args.kwargs.get("regret", "static")
    record = {"play": "play"} | record
    data = jb.simulate(learners, env, horizon=T, seeds=2, regret=regret, checkpoints="all", record=record).data
    return data.isel(run=0, curve=0)


def test_recipes_are_short_and_public():
    assert len(BLOCKS) == len(re.findall(r"\]\(images/", PAGE)) == 8
    for block in BLOCKS:
        assert sum(bool(line.strip()) for line in block.splitlines()) <= 30
        assert not re.search(r"import |\._(?!replace)", block)


def test_constraints():
    found = recipe("Budgeted", target=lambda step: step.scene).isel(row=0)
    targets, eta = found.target_curves.values, T**-0.5
    x, price, loss, violation = np.full(2, 0.5), 0.0, 0.0, 0.0
    for target in targets:
        loss, excess = loss + np.sum((x - target) ** 2), x.sum() - 0.5
        x, violation = np.clip(x - eta * (2 * (x - target) + price), 0, 1), violation + excess
        price = max(price + eta * (excess - eta * price), 0)
    best = targets.mean(axis=0) - (targets.mean(axis=0).sum() - 0.5) / 2
    assert (best > 0).all()
    assert (found.final_violation, found.final_regret) == pytest.approx(
        (violation, loss - np.sum((best - targets) ** 2))
    )


@pytest.mark.slow
def test_control():
    found = recipe("Plant", newest=lambda step: step.scene[1][0]).isel(row=1)
    w = np.r_[np.zeros(23), found.newest_curves.values]
    histories = [w[t + 1 : t + 24][::-1] for t in range(T)]
    fading = 0.8 ** np.arange(20)

    def total(m, eta=0.0):
        x, cost = 0.0, 0.0
        for now, later in zip(histories, [*histories[1:], [0]], strict=True):
            u, lags = m @ now[:3], np.array([now[i + 1 : i + 4] for i in range(20)])
            cost, x = cost + x**2 + u**2, 0.8 * x + u + later[0]
            m = m - eta * 2 * ((fading @ (now[:20] + lags @ m)) * (fading @ lags) + u * now[:3])
            m = m / max(np.linalg.norm(m), 1) if eta else m
        return cost

    best = minimize(total, np.zeros(3), tol=1e-10)
    assert np.linalg.norm(best.x) < 1
    assert found.final_regret == pytest.approx(total(np.zeros(3), 0.02) - best.fun, rel=1e-6)


@pytest.mark.slow
def test_frank_wolfe():
    found = recipe("Nuclear", target=lambda step: step.scene).isel(row=1)
    targets, X, total, loss = found.target_curves.values, np.zeros((4, 4)), 0, 0
    for t, target in enumerate(targets, 1):
        loss, total = loss + np.sum((X - target) ** 2), total + 2 * (X - target)
        U, _, V = np.linalg.svd(0.03 * total + 2 * X)
        X = X + min(1, 2 / t**0.5) * (-np.outer(U[:, 0], V[0]) - X)
    U, values, V = np.linalg.svd(targets.mean(axis=0))
    best = U * np.maximum(values - np.max((np.cumsum(values) - 1) / np.arange(1, 5)), 0) @ V
    assert found.final_status == 0
    assert found.final_regret == pytest.approx(loss - np.sum((best - targets) ** 2), rel=1e-5)


def test_coin_betting():
    wealth, coins, regret = 1.0, 0.0, 0.0
    for t in range(1, T + 1):
        bet = wealth * coins / t
        wealth, coins, regret = wealth + np.sign(100 - bet) * bet, coins + np.sign(100 - bet), regret + abs(bet - 100)
    assert recipe("Bettor").final_regret[0] == pytest.approx(regret)


def test_a_semi_bandit():
    found = recipe("CombUCB", told=lambda step: step.feedback).isel(row=0)
    means, plays, losses, regret = np.linspace(0.1, 0.6, 6), np.zeros(6), np.zeros(6), 0
    for t, told in enumerate(found.told_curves.values, 1):
        index = [
            (s - np.sqrt(1.5 * np.log(t + 1) * n)) / n if n else -np.inf for s, n in zip(losses, plays, strict=True)
        ]
        chosen = sorted(range(6), key=index.__getitem__)[:2]
        assert not np.delete(told, chosen).any()
        plays[chosen] += 1
        losses, regret = losses + told, regret + means[chosen].sum() - 0.3
    assert found.final_regret == pytest.approx(regret)


def test_a_game():
    found = recipe("MatrixGame")
    A = np.array([[0.5, 0.9, 0.0], [0.1, 0.5, 0.8], [1.0, 0.3, 0.5]])

    def projected(z):
        return np.maximum(z - np.max((np.cumsum(np.sort(z)[::-1]) - 1) / np.arange(1, 4)), 0)

    def regrets(xs, ys):
        paid = np.sum(xs @ A * ys)
        return paid - (A @ ys.sum(axis=0)).min(), (xs.sum(axis=0) @ A).max() - paid

    plays = [(np.full(3, 1 / 3),) * 2]
    while len(plays) < T:
        x, y = plays[-1]
        plays.append((projected(x - 0.3 * A @ y), projected(y + 0.3 * x @ A)))
    actions = np.eye(3)[found.play_curves.values[2, :, :2].astype(int)]
    for row, own in (0, np.array(plays)), (2, actions):
        wanted = regrets(own[:, 0], own[:, 1])
        assert (found.final_regret_0[row], found.final_regret_1[row]) == pytest.approx(wanted)
        assert found.final_regret[row] == pytest.approx(sum(wanted))


def test_a_ring():
    found = recipe("Gossip", targets=lambda step: step.scene).isel(row=2)
    targets, x, loss = found.targets_curves.values[0], np.zeros((6, 2)), 0
    mixing = 0.4 * np.eye(6) + 0.3 * (np.roll(np.eye(6), 1, 0) + np.roll(np.eye(6), -1, 0))
    for t in range(1, T + 1):
        with jax.enable_x64():
            normal = np.asarray(jax.random.normal(jb.Round.draw(jb.Draws(on_demand=True), t).key, (6, 2)))
        u = normal / np.linalg.norm(normal, axis=1, keepdims=True)
        plays = x + 0.2 * u
        loss += np.mean([np.sum((play - target) ** 2) for play in plays for target in targets])
        x = mixing @ x - 0.02 * np.sum((plays - targets) ** 2, axis=1, keepdims=True) * u
        x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True) / 0.8, 1)
    assert found.final_regret == pytest.approx(loss - T * np.sum((targets - targets.mean(axis=0)) ** 2) / 6)


def test_a_portfolio_with_fees():
    found = recipe("Market", relatives=lambda step: step.scene[0]).isel(row=-1)
    x = held = np.full(3, 1 / 3)
    loss = fees = 0
    for r in found.relatives_curves.values:
        loss, fees, held = loss - np.log(r @ x), fees + 0.01 * np.abs(x - held).sum(), r * x / (r @ x)
        x = x * np.exp(30 * r / (r @ x))
        x /= x.sum()
    assert (found.final_fees, found.final_net_loss) == pytest.approx((fees, loss + fees))
