"""Time grid searches on a GPU beside textbook JAX loops, and check their results against the CPU's.

Usage: python benchmarks/gpu.py [--rehearse | --compile-only | --host]

--rehearse      runs a small version on the CPU, with the kernel interpreted. Its times mean nothing.
--compile-only  compiles both paths for an H100, and large studies for a T4 too. No card need be there: see
                absent_gpu.py for what that needs.
--host          times the host's own work for each lane. It needs no GPU.

It exits with 1 if results differ, the kernel is not used, a kernel spills or waits, a study does not fit, or the host
is too slow.
"""

import dataclasses
import functools
import itertools
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

if {"--rehearse", "--compile-only", "--host"} & set(sys.argv):
    os.environ["JAX_PLATFORMS"] = "cpu"
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np

import jbandit as jb
from jbandit.core import cards, compiling, machine
from jbandit.schedule.runner import Runner

import absent_gpu
import gpu_listings
from measuring import timed
from workloads import ETA, WORKLOADS

TARGETS = {"two-point FKM, ball": 3e10, "Exp3": 3e10, "two-point SCRiBLe, polytope": 5e9}  # at a million lanes
TIMES_TEXTBOOK = 10  # at 1,024 lanes
MILLION, THOUSAND = (16, 2**16), (1, 1024)  # grid points by seeds
ROUNDS, LOOP_ROUNDS = 2**15, {MILLION: 2**9, THOUSAND: 2**12}  # the textbook's keys alone take 8 bytes a round
MOST_HOST_SECONDS = 1e-7


def study_of(name: str, points: int) -> tuple[jb.Learner, jb.Environment, np.ndarray]:
    etas = np.linspace(0.005, 0.02, points) if points > 1 else np.array([ETA])
    return dataclasses.replace(WORKLOADS[name].learner, eta=jb.grid(*etas)), WORKLOADS[name].env, etas


def simulate(name: str, points: int, seeds: int, rounds: int, kernel: str) -> jb.Result:
    study = {"horizon": rounds, "seeds": seeds, "precision": "float32", "progress": False}
    with mock.patch.dict(os.environ, JBANDIT_KERNEL=kernel), jax.default_device(machine.devices()[0]):
        return jb.simulate(*study_of(name, points)[:2], **study)


def gap(found: jb.Result, expected: jb.Result) -> float:
    """The largest gap between the rows' mean regrets over the runs that both played, in standard errors."""
    theirs = expected.data.final_regret.values
    ours = found.data.final_regret.values[:, : theirs.shape[1]]
    errors = np.sqrt((ours.var(axis=1) + theirs.var(axis=1)) / theirs.shape[1])
    return float(np.max(np.abs(ours.mean(axis=1) - theirs.mean(axis=1)) / errors))


def time_the_table(*, rehearsal: bool) -> bool:
    if machine.on_cpu() and not rehearsal:
        sys.exit("JAX finds no GPU. Without one, use --compile-only, --host or --rehearse.")
    print(f"JAX {jax.__version__} on {machine.description()[0]}. Rates are rounds a second, over a whole call.")
    print("The gap is to the CPU's mean regret, in standard errors, and may be 4 at most.")
    print(f"{'':28}{'lanes':>9}{'kernel':>9}{'loop':>9}{'textbook':>9}{'target':>9}{'first s':>8}{'gap':>6}")
    passed = True
    for name in TARGETS:
        for size in [(2, 64)] if rehearsal else [MILLION, THOUSAND]:
            passed &= time_a_row(name, *size, rehearsal=rehearsal)
    return passed


def time_a_row(name: str, points: int, seeds: int, *, rehearsal: bool = False) -> bool:
    lanes, (rounds, fewer) = points * seeds, (32, 32) if rehearsal else (ROUNDS, LOOP_ROUNDS[points, seeds])
    by_kernel, first, kernel = timed(
        lambda: simulate(name, points, seeds, rounds, "interpret" if rehearsal else "auto"), 2
    )
    by_loop, _, loop = timed(lambda: simulate(name, points, seeds, fewer, "off"), 1)
    with jax.default_device("cpu"):
        expected = [simulate(name, points, min(seeds, 256), each, "off") for each in (rounds, fewer)]
    textbook, worst = textbook_rate(name, points, seeds, fewer), np.max([*map(gap, (by_kernel, by_loop), expected)])
    target = TARGETS[name] if (points, seeds) == MILLION else TIMES_TEXTBOOK * textbook
    figures = "".join(f"{rate:9.1e}" for rate in (lanes * rounds / kernel, lanes * fewer / loop, textbook, target))
    played_by = set(by_kernel.data.played_by.values)
    print(f"{name:28}{lanes:9}{figures}{first:8.1f}{worst:6.2f}", *played_by - {"kernel"}, flush=True)
    return bool(worst <= 4) and played_by == {"kernel"}


def textbook_rate(name: str, points: int, seeds: int, rounds: int) -> float:
    loop, etas = WORKLOADS[name].loop.compiled(rounds), study_of(name, points)[2]
    keys = jax.random.split(jax.random.key(0), seeds)
    return points * seeds * rounds / timed(lambda: np.asarray(loop(etas, keys)), 1)[2]


def compile_only() -> bool:
    print(f"JAX {jax.__version__}, compiled for an {absent_gpu.H100.name} at a million lanes. Nothing is run.")
    print("For one round, and after + for each further turn of a loop inside it. Bytes are for each lane.")
    print(f"{'':36}{'launches':>10}{'waits':>8}{'bytes':>14}{'registers':>11}{'spilled':>9}{'instructions':>14}")
    passed = True
    for name in TARGETS:
        for path in "loop", "kernel":
            options = {"horizon": ROUNDS, "seeds": MILLION[1], "precision": "float32"}
            lowered = absent_gpu.lowered(absent_gpu.H100, path, *study_of(name, MILLION[0])[:2], **options)
            with tempfile.TemporaryDirectory() as folder:
                text = lowered.compile_into(Path(folder)).as_text()
                counts = gpu_listings.of_round(path, text, Path(folder), lowered.lanes)
            print(f"{name:28}{path:8}" + "{:>10}{:>8}{:>14}{:>11}{:>9}{:>14}".format(*counts.as_text()), flush=True)
            passed &= path == "loop" or not (counts.spilled or any(counts.waits))
    return passed


def large_studies() -> dict[str, tuple[jb.Learner, jb.Environment, int]]:
    """Each has a small state, and large values within a round."""
    rng = np.random.default_rng(0)
    rows, features = rng.normal(size=(20_000, 5)), rng.normal(size=(2000, 16))
    fit = jb.envs.Function(lambda t, x: jnp.mean(jax.nn.softplus(jnp.cos(t) * rows @ x)), jb.domains.Ball(5))
    weights = rng.normal(size=(1000, 16, 32)), rng.normal(size=(1000, 32, 4))
    networks = jb.policies.Family(lambda own, x: jax.nn.softmax(jnp.tanh(x @ own[0]) @ own[1]), weights)
    labelled, steps = (
        jb.envs.Classification(features, rng.integers(4, size=2000), networks),
        jb.grid(*study_of("Exp3", 16)[2]),
    )
    return {
        "FKM on 20,000 rows, 4,096 seeds": (jb.learners.TwoPointFKM(steps, 0.1), fit, 4096),
        "FKM on 20,000 rows, 65,536 seeds": (jb.learners.TwoPointFKM(steps, 0.1), fit, 65_536),
        "Exp4, 1,000 networks, 4,096 seeds": (jb.learners.Exp4(steps), labelled, 4096),
    }


def large_studies_fit() -> bool:
    print(f"\n{'A piece of 16 grid points':36}{'card':>24}{'lanes':>9}{'GiB':>7}{'of':>6}")
    passed = True
    for (name, (*study, seeds)), card in itertools.product(large_studies().items(), [absent_gpu.T4, absent_gpu.H100]):
        lowered = absent_gpu.lowered(card, "loop", *study, horizon=1000, seeds=seeds)
        with tempfile.TemporaryDirectory() as folder:
            needed, memory = cards.bytes_for(lowered.compile_into(Path(folder))), card.machine.memory
        print(f"{name:36}{card.name:>24}{lowered.lanes:9}{needed / 2**30:7.1f}{memory / 2**30:6.1f}", flush=True)
        passed &= 0 < needed <= cards.SHARE_FOR_PLAYING * memory
    return passed


def time_the_host() -> bool:
    """A whole call's CPU time, less what is spent inside compiled programs, which would be the device's."""
    inside, held, jit = [], [], compiling.jit

    def clocked(function: Any, **options: Any) -> Any:
        compiled = jit(function, **options)

        def call(*args: Any, **named: Any) -> Any:
            began = time.thread_time()
            held.append(jax.block_until_ready(compiled(*args, **named)))  # to free them is the device's work too
            inside.append(time.thread_time() - began)
            return held[-1]

        return mock.Mock(wraps=compiled, side_effect=call)

    def in_this_thread(runner: Runner, pieces: Any, deliver: Any, report: Any) -> None:
        for piece in pieces:
            deliver(piece, runner.play(piece, report))

    def seconds(*study: Any) -> float:
        inside.clear()
        held.clear()
        began = time.thread_time()
        simulate(*study, 64, "off")
        return time.thread_time() - began - sum(inside)

    print("The host's work in a second whole call, in µs a lane.")
    passed, (fkm, exp3, _) = True, TARGETS
    with (
        absent_gpu.as_accelerator(),
        mock.patch.multiple(compiling, jit=clocked, _lasting_jit=functools.cache(clocked)),
        mock.patch.object(Runner, "play_all", in_this_thread),
    ):
        for name, points, seeds in (fkm, *MILLION), (exp3, *MILLION), (exp3, 1, 2**20), (fkm, 256, 4096):
            each = [seconds(name, points, seeds) for _ in range(2)][1] / (points * seeds)
            print(f"{name:28}{points:4} points by {seeds:7} seeds {1e6 * each:7.3f}", flush=True)
            passed &= each < MOST_HOST_SECONDS or points > MILLION[0]  # each row also has a cost of its own
    return passed


if __name__ == "__main__":
    if "--compile-only" in sys.argv or "--host" in sys.argv:
        sys.exit(not (time_the_host() if "--host" in sys.argv else compile_only() & large_studies_fit()))
    sys.exit(not time_the_table(rehearsal="--rehearse" in sys.argv))
