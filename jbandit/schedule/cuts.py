"""How large a job's pieces are, on CPU cores and on accelerators."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from jbandit.core.machine import Machine
from jbandit.engine.program import Program
from jbandit.errors import InputError

_LOG_ROUNDING = 64  # logs are padded to a multiple of this, so that horizons share a compilation
_CPU_RUNS, _CPU_POINTS = 256, 16  # a piece with fewer runs has more points
_CPU_CACHE_BYTES = 2**20  # the states of one grid point's runs should stay in cache
_LARGEST_LANED_STATE = 2**15  # a run with a larger state vectorises better by itself
_VECTOR_RUNS = 16
_ACCELERATOR_LANES, _LANES_WORTH_A_POINT = 2**20, 32


class Cut(NamedTuple):
    """The size of a job's pieces, which fixes their rounding."""

    points: int
    runs: int
    together: bool  # vectorise across points too, rather than take them in turn


def choose_cut(program: Program, rounds: np.ndarray, points: int, runs: int, machine: Machine) -> Cut:
    """A cut that suits the machine, and gives each of its players a piece if there is work enough."""
    state_bytes, log_bytes = program.sizes
    lane_bytes = 4 * state_bytes + 3 * log_bytes * log_slots(rounds)
    if lane_bytes > machine.memory:
        raise InputError(
            f"One run needs about {lane_bytes / 2**30:.3g} GB, which is too much for this machine's memory. "
            "Use fewer checkpoints or records, a shorter horizon, or a smaller problem."
        )
    if machine.on_cpu:
        return _for_cores(state_bytes, max(min(2**27, machine.memory // 8) // lane_bytes, 1), points, runs, machine)
    return _for_accelerators(min(max(machine.memory // 8 // lane_bytes, 1), _ACCELERATOR_LANES), points, runs, machine)


def _for_cores(state_bytes: int, lanes: int, points: int, runs: int, machine: Machine) -> Cut:
    cached = min(_CPU_RUNS, _CPU_CACHE_BYTES // state_bytes) if state_bytes <= _LARGEST_LANED_STATE else 1
    width = min(lanes, cached)
    together = runs < _VECTOR_RUNS and points > 1 and cached > 1
    own_runs = _even_share(runs, width)
    most_points = (
        max(width // own_runs, 1) if together else min(_CPU_POINTS * max(cached // own_runs, 1), lanes // own_runs)
    )
    own_points = _even_share(points, most_points)
    while math.ceil(points / own_points) * math.ceil(runs / own_runs) < machine.players:
        if own_runs >= 2 * _VECTOR_RUNS:
            own_runs = math.ceil(own_runs / 2)
        elif own_points > 1:
            own_points = math.ceil(own_points / 2)
        else:
            break
    if own_runs > _VECTOR_RUNS:
        own_runs = math.ceil(own_runs / 8) * 8
    return Cut(own_points, own_runs, together)


def _for_accelerators(lanes: int, points: int, runs: int, machine: Machine) -> Cut:
    """As few pieces as fit, in equal numbers for each player."""

    def cost(cut: Cut) -> float:
        """In lanes. The host handles each point by itself, and the points share their draws and comparator."""
        return (cut.points + 0.5) * (cut.runs + _LANES_WORTH_A_POINT)

    least = math.ceil(points * runs / lanes / machine.players) * machine.players
    for pieces in itertools.count(least, machine.players):
        divisors = [each for each in range(1, math.isqrt(pieces) + 1) if pieces % each == 0]
        shapes = [shape for each in divisors for shape in ((each, pieces // each), (pieces // each, each))]
        cuts = [Cut(math.ceil(points / across), math.ceil(runs / along), together=True) for across, along in shapes]
        if fitting := [cut for cut in cuts if cut.points * cut.runs <= lanes]:
            break
    return min(fitting, key=cost)


def _even_share(total: int, most: int) -> int:
    return math.ceil(total / math.ceil(total / most))


def log_slots(rounds: np.ndarray) -> int:
    return math.ceil(len(rounds) / _LOG_ROUNDING) * _LOG_ROUNDING
