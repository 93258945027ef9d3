"""Whole studies by the kernel as it is compiled, and by a card's loop, beside the CPU's loop."""

import jax
import jax.numpy as jnp
import pytest

import jbandit as jb
from jbandit.engine.kernel import trial

from accelerators.compiled import HAS_CARD, needs_a_compiler, play_compiled_kernels
from contract.cases import CASES, assert_kernel_agrees

on_a_card = pytest.mark.skipif(not HAS_CARD, reason="it needs a GPU")
pytestmark = [needs_a_compiler, pytest.mark.parametrize("way", ["kernel", pytest.param("loop", marks=on_a_card)])]


def by_cpu_and_card(way, monkeypatch, *study, **options):
    monkeypatch.setenv("JBANDIT_KERNEL", "off")
    with jax.default_device("cpu"):
        by_cpu = jb.simulate(*study, **options).data
    if way == "kernel":
        play_compiled_kernels(monkeypatch)
    monkeypatch.setattr(trial, "_kernels", type(trial._kernels)())
    with jax.default_device(jax.devices()[0]):
        return by_cpu, jb.simulate(*study, **options).data


class Turning(jb.Learner):
    """Plays +1 at first, and changes sides after each round in which `turns` holds."""

    feedback = jb.Feedback.GRADIENT
    turns: object = jb.param(static=True)
    base: float = 2.0

    def init(self):
        return jnp.ones(1), 3.0

    def act(self, state, round):
        return state[0], None

    def update(self, state, memo, gradient, round):
        turns = self.turns(round.t, state[1], self.base)
        return jnp.where(turns, -state[0], state[0]), state[1] + turns


# What the trial's few rounds cannot see, with the number of rounds at +1 among the first 1,000.
RARE_ROUNDS = {
    "powers of 2": (Turning(lambda t, k, base: t == 25 * base**k), 200 + 400),
    "powers of 3": (Turning(lambda t, k, base: t == 10 * base ** (k - 2), 3.0), 30 + 180 + 190),
    "a guarded division": (Turning(lambda t, k, base: jnp.where(t != 500, 6 // (500 - t), 7) == 7), 500),
}


@pytest.mark.parametrize("name", RARE_ROUNDS)
def test_rare_rounds(name, way, monkeypatch):
    learner, rounds_at_one = RARE_ROUNDS[name]
    env = jb.envs.Linear([1.0], jb.domains.Ball(1))
    by_cpu, by_card = by_cpu_and_card(way, monkeypatch, learner, env, horizon=1000, seeds=2)
    assert by_card.played_by.item() == way
    assert by_card.final_regret[0, 0] == by_cpu.final_regret[0, 0] == pytest.approx(2 * rounds_at_one)


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=[pytest.mark.slow] * bool(index % 23)) for index, case in enumerate(CASES)],
    ids=lambda case: f"{case.learner.title()}-{case.env.title()}",
)
def test_contract_cases(case, way, monkeypatch):
    options = {"horizon": 100, "seeds": 16, "checkpoints": "all", "record": "play", "precision": "float64"}
    by_cpu, by_card = by_cpu_and_card(way, monkeypatch, case.learner, case.env, regret=case.regret, **options)
    assert_kernel_agrees(case, by_card, by_cpu)
