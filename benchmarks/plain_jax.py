"""Time `jb.simulate` beside the `jit(vmap(scan))` that a user would write for the same `init`, `act` and `update`.

Usage: python benchmarks/plain_jax.py [--gpu] [WORD ...]
"gain" is for the rounds, without what "each call" of jbandit spends on tracing. "first call" includes everything.
Both sides use float64 and one core. The networks need `pip install flax equinox`.
With --gpu, plain JAX plays on the card and jbandit where it chooses, with 64 times the seeds over T/4 rounds.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

from measuring import timed, use_cores

if "--gpu" not in sys.argv:
    use_cores(1)

import jax
import jax.numpy as jnp
import numpy as np

import jbandit as jb
from jbandit.core.states import held, released

import real_learners as own


class Sigmoids(jb.envs.ContextualBandit):
    slopes: jax.Array

    def present(self, round):
        features = jax.random.uniform(round.key, self.slopes.shape[1:], minval=-0.5, maxval=0.5)
        return features, jax.nn.sigmoid(self.slopes @ features)


class Case(NamedTuple):
    learner: jb.Learner
    actions: int
    features: int  # 0 for arms
    horizon: int
    seeds: int

    def env(self) -> jb.Environment:
        if not self.features:
            return jb.envs.Arms(np.linspace(0.25, 0.75, self.actions))
        return Sigmoids(np.random.default_rng(1).normal(size=(self.actions, self.features)))


CASES = {
    "MOSS, 10 arms": Case(own.Moss(), 10, 0, 10_000, 512),
    "Tsallis-INF by Newton's method, 32 arms": Case(own.TsallisByNewton(), 32, 0, 4000, 128),
    "Ridge UCB, 4 actions, d = 8": Case(own.RidgeUCB(), 4, 8, 10_000, 256),
    "Ridge UCB, 8 actions, d = 40": Case(own.RidgeUCB(), 8, 40, 2000, 64),
    "Laplace Thompson, 24 weights": Case(own.LaplaceThompson(), 4, 6, 3000, 64),
    "An ensemble of 30, d = 12": Case(own.Ensemble(), 5, 12, 4000, 128),
    "A windowed median, 8 arms": Case(own.WindowedMedian(), 8, 0, 3000, 64),
    "A replay buffer of 20,000 rows": Case(own.Replaying(), 5, 8, 50_000, 64),
    "Langevin steps on 200 rows": Case(own.Langevin(), 4, 10, 500, 32),
    "A Flax network with Adam": Case(own.FlaxGreedy(), 5, 16, 4000, 64),
    "NeuralUCB in Equinox": Case(own.EquinoxUCB(), 5, 16, 1000, 64),
}


class PlainRound(NamedTuple):
    t: jax.Array
    key: jax.Array
    context: jax.Array | None = None


def in_plain_jax(case: Case) -> Callable[[], np.ndarray]:
    """Each run's regret, with no checks and no curves."""
    env = case.env()
    learner = case.learner.tuned(env.problem(case.horizon))

    def scene(key):
        return env.present(PlainRound(0, key)) if case.features else (None, jnp.asarray(env.losses))

    def step(carry, t, key):
        keys, state = jax.random.split(jax.random.fold_in(key, t), 3), released(carry[0])
        context, means = scene(keys[0])
        action, memo = learner.act(state, round := PlainRound(t, keys[1], context))
        loss = 1.0 * (jax.random.uniform(keys[2]) < means[action])
        return (held(learner.update(state, memo, loss, round)), carry[1] + means[action] - means.min()), None

    def run(key):
        first = held(learner.first_state(PlainRound(0, key, scene(key)[0])))
        return jax.lax.scan(lambda *own: step(*own, key), (first, 0.0), jnp.arange(1, case.horizon + 1))[0][1]

    runs = jax.jit(jax.vmap(run))

    def play():
        with jax.enable_x64():
            return np.asarray(runs(jax.random.split(jax.random.key(0), case.seeds)))

    return play


def in_jbandit(case: Case) -> Callable[[], np.ndarray]:
    study = {"horizon": case.horizon, "seeds": case.seeds, "progress": False}
    return lambda: jb.simulate(case.learner, case.env(), **study).data.final_regret.values[0]


def main() -> None:
    jax.config.update("jax_enable_compilation_cache", False)
    jb.simulate(jb.learners.Uniform(), jb.envs.Arms([0.1, 0.2]), horizon=1, seeds=1)  # imports
    print(f"{'':42}{'ns a round':>11}{'gain':>7}{'first call':>12}{'each call':>11}{'gap':>6}")
    gains = []
    for name, case in CASES.items():
        if (words := set(sys.argv[1:]) - {"--gpu"}) and not any(word in name for word in words):
            continue
        if "--gpu" in sys.argv:
            case = case._replace(seeds=64 * case.seeds, horizon=case.horizon // 4)
        first_round = PlainRound(0, jax.random.key(0), jnp.zeros(case.features or 1))
        case.learner.tuned(case.env().problem(1)).first_state(first_round)  # imports
        (ours, first, later), (theirs, their_first, their_later) = (
            timed(side(case), 1) for side in (in_jbandit, in_plain_jax)
        )
        fixed = timed(in_jbandit(case._replace(horizon=1)), 2)[2]  # to trace and check the code
        gap = (ours.mean() - theirs.mean()) / np.sqrt((ours.var() + theirs.var()) / case.seeds)
        gains.append((their_later / (later - fixed), their_first / first))
        each_round = 1e9 * (later - fixed) / case.horizon / case.seeds
        gain, at_first = gains[-1]
        print(f"{name:42}{each_round:11,.0f}{gain:7.1f}{at_first:12.1f}{fixed:9.1f} s{gap:6.1f}", flush=True)
    for title, (later, first) in ("Least", np.min(gains, 0)), ("Geometric mean", np.exp(np.log(gains).mean(0))):
        print(f"{title:53}{later:7.1f}{first:12.1f}")
    print(f"The gap is between the two mean regrets, in standard errors. JAX {jax.__version__}.")


if __name__ == "__main__":
    main()
