"""Time grid searches on a GPU beside textbook JAX loops, and check their results against the CPU's.

Usage: python benchmarks/gpu.py [--rehearse | --compile-only | --host]

--rehearse      runs a small version on the CPU, with the kernel interpreted. Its times mean nothing.
--compile-only  compiles both paths for an H100 that need not be there: see absent_gpu.py for what that needs.
--host          times the host's own work for each lane. It needs no GPU.

It exits with 1 if results differ, the kernel is not used, a kernel spills or waits, or the host is too slow.
"""

import dataclasses
import functools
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
import numpy as np

import jbandit as jb
from jbandit.core import compiling, machine
from jbandit.schedule.runner import Runner

import absent_gpu
import gpu_listings
from measuring import timed
from workloads import ETA, WORKLOADS

TARGETS = {"two-point FKM, ball": 3e10, "Exp3": 3e10, "two-point SCRiBLe, polytope": 5e9}  # at a million lanes
TIMES_TEXTBOOK = 10  # at 1,024 lanes
MILLION, THOUSAND = (16, 2**16), (1, 1024)  # grid points by seeds
ROUNDS, TEXTBOOK_ROUNDS = 2**15, 2**8  # the second at a million lanes, where its keys alone take 8 bytes a round
MOST_HOST_SECONDS = 1e-7


def study_of(name: str, points: int) -> tuple[jb.Learner, jb.Environment, np.ndarray]:
    etas = np.linspace(0.005, 0.02, points) if points > 1 else np.array([ETA])
    return dataclasses.replace(WORKLOADS[name].learner, eta=jb.grid(*etas)), WORKLOADS[name].env, etas


def simulate(name: str, points: int, seeds: int, rounds: int, kernel: str) -> jb.Result:
    with mock.patch.dict(os.environ, JBANDIT_KERNEL=kernel):
        return jb.simulate(
            *study_of(name, points)[:2], horizon=rounds, seeds=seeds, precision="float32", progress=False
        )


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
    for name, target in TARGETS.items():
        for points, seeds in [(2, 64)] if rehearsal else [MILLION, THOUSAND]:
            lanes, rounds, is_large = points * seeds, 32 if rehearsal else ROUNDS, (points, seeds) == MILLION
            with jax.default_device(jax.devices("cpu")[0]):
                expected = simulate(name, points, min(seeds, 256), rounds, "off")
            (by_kernel, first, kernel), (by_loop, _, loop) = (
                timed(lambda mode=mode: simulate(name, points, seeds, rounds, mode), repeats)  # noqa: B023
                for mode, repeats in (("interpret" if rehearsal else "auto", 3), ("off", 1))
            )
            textbook = textbook_rate(name, points, seeds, TEXTBOOK_ROUNDS if is_large else rounds)
            rates = lanes * rounds / kernel, lanes * rounds / loop, textbook
            worst = np.max([gap(by_kernel, expected), gap(by_loop, expected)])
            figures = "".join(f"{rate:9.1e}" for rate in (*rates, target if is_large else TIMES_TEXTBOOK * textbook))
            played_by = set(by_kernel.data.played_by.values)
            print(f"{name:28}{lanes:9}{figures}{first:8.1f}{worst:6.2f}", *played_by - {"kernel"}, flush=True)
            passed &= bool(worst <= 4) and played_by == {"kernel"}
    return passed


def textbook_rate(name: str, points: int, seeds: int, rounds: int) -> float:
    loop, etas = WORKLOADS[name].loop.compiled(rounds), study_of(name, points)[2]
    keys = jax.random.split(jax.random.key(0), seeds)
    return points * seeds * rounds / timed(lambda: np.asarray(loop(etas, keys)), 1)[2]


def compile_only() -> bool:
    print(f"JAX {jax.__version__}, compiled for an {absent_gpu.NAME} at a million lanes. Nothing is run.")
    print("For one round, and after + for each further turn of a loop inside it. Bytes are for each lane.")
    print(f"{'':36}{'launches':>10}{'waits':>8}{'bytes':>14}{'registers':>11}{'spilled':>9}{'instructions':>14}")
    passed = True
    for name in TARGETS:
        for path in "loop", "kernel":
            options = {"horizon": ROUNDS, "seeds": MILLION[1], "precision": "float32"}
            lowered = absent_gpu.lowered(path, *study_of(name, MILLION[0])[:2], **options)
            with tempfile.TemporaryDirectory() as folder:
                text = lowered.compile_into(Path(folder)).as_text()
                counts = gpu_listings.of_round(path, text, Path(folder), lowered.lanes)
            print(f"{name:28}{path:8}" + "{:>10}{:>8}{:>14}{:>11}{:>9}{:>14}".format(*counts.as_text()), flush=True)
            passed &= path == "loop" or not (counts.spilled or any(counts.waits))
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

        return call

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
        sys.exit(not (time_the_host() if "--host" in sys.argv else compile_only()))
    sys.exit(not time_the_table(rehearsal="--rehearse" in sys.argv))
