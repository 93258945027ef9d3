"""How large a job's pieces are, on CPU cores and on accelerators."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from jbandit.core.machine import Machine
from jbandit.engine.parts import Cost
from jbandit.engine.players import kernel_mode
from jbandit.engine.program import Program
from jbandit.errors import InputError

_LOG_ROUNDING = 64  # logs are padded to a multiple of this, so that horizons share a compilation
_CPU_RUNS, _CPU_POINTS = 256, 16  # a piece with fewer runs has more points
_CPU_CACHE_BYTES = 2**20  # the states of one grid point's runs should stay in cache
_LARGEST_LANED_STATE = 2**15  # a run with a larger state vectorises better by itself
_VECTOR_RUNS = 16
_LARGEST_LANED_MATRICES, _BULKY, _BULKY_CACHE_BYTES = 2**13, 64, 3 * 2**17
_MID_SIZED_STATE, _MID_SIZED_RUNS, _LONG_ROUND = 2**11, 64, 1000
# A core does about ten operations in a nanosecond, and compiles a program in about half a second.
_BRIEF_OPERATIONS, _SPARE_OPERATIONS, _OPERATIONS_FOR_A_DRAW = 2e9, 5e8, 60
_STANDARD_RUNS, _FEW_PIECES = (64, 16), 32
_ACCELERATOR_LANES, _LANES_WORTH_A_POINT = 2**20, 32
# Operations a second: of a core, and of an H200 in the kernel and in the loop.
_CORE_RATE, _KERNEL_RATE, _LOOP_RATE = 5e9, 1.5e13, 1e12
_THREAD_SECONDS, _EQUATION_SECONDS = 1e-9, 1.2e-7  # however few the lanes: an operation in the kernel, or in the loop
_INNER_LOOP_SECONDS = 1e-4  # in a round of the loop, whose turns wait for the host
_COMPILING_SECONDS = 3.0  # that a card takes longer than a core
_KERNEL_BYTES, _KERNEL_OPERATIONS = 1200, 30_000  # a larger state or round is likely to play in the loop
_WORKING_COPIES = 3  # of a round's largest value. The compiled program's own needs are checked before it plays.


class Cut(NamedTuple):
    """The size of a job's pieces, which fixes their rounding."""

    points: int
    runs: int
    together: bool  # vectorise across points too, rather than take them in turn
    bulky: int = 0  # values of this many numbers or more have their runs first, unless it is 0
    brief: bool = False  # whether to compile in haste
    watching: bool = False  # whether the games carry their comparators, which spares a second pass over the scenes
    on_host: bool = False  # whether it is left to the CPU, though there is an accelerator


def choose_cut(
    program: Program, rounds: np.ndarray, points: int, runs: int, machine: Machine, *, spares: bool = False
) -> Cut:
    """A cut that suits the machine, and gives each of its players a piece if there is work enough.

    It follows from the trace and these sizes, never from a clock. With `spares`, a short job may play more runs than it
    needs, so that its program serves any number of seeds.
    """
    state_bytes, log_bytes = program.sizes
    lane_bytes = 4 * state_bytes + 3 * log_bytes * log_slots(rounds)
    operations = program.loop.parts.cost.operations + _OPERATIONS_FOR_A_DRAW * program.loop.draws_a_round
    if not machine.on_cpu:
        working = _WORKING_COPIES * program.loop.parts.largest_bytes
        lanes = min(machine.memory // max(8 * lane_bytes, 2 * (lane_bytes + working)), _ACCELERATOR_LANES)
        cut = _for_accelerators(max(lanes, 1), points, runs, machine)
        if machine.host and not (lanes and _repays(program, operations, int(rounds[-1]), points, runs, cut, machine)):
            return choose_cut(program, rounds, points, runs, machine.host, spares=spares)._replace(on_host=True)
    if lane_bytes > machine.memory:
        raise InputError(
            f"One run needs about {lane_bytes / 2**30:.3g} GB, which is too much for this machine's memory. "
            "Use fewer checkpoints or records, a shorter horizon, or a smaller problem."
        )
    if not machine.on_cpu:
        return cut
    lanes, cost = max(min(2**27, machine.memory // 8) // lane_bytes, 1), program.loop.parts.cost
    cached, bulky = _layout(state_bytes, cost)
    for_a_run = operations * int(rounds[-1]) * points
    brief = for_a_run * runs <= _BRIEF_OPERATIONS
    for width in _STANDARD_RUNS if brief and spares and not cost.effects else ():
        is_cheap = for_a_run * (-runs % width) <= _SPARE_OPERATIONS and points * math.ceil(runs / width) <= _FEW_PIECES
        if is_cheap and width <= min(lanes, cached):
            return Cut(1, width, False, bulky, brief)
    most = 1 if state_bytes > _LARGEST_LANED_STATE else points  # taking points in turn would copy their states
    cut = _for_cores(cached, lanes, most, runs)
    return _shared_out(cut, points, runs, machine.players)._replace(bulky=bulky, brief=brief)


def _layout(state_bytes: int, cost: Cost) -> tuple[int, int]:
    """The runs whose working values stay in cache together, and the size from which a value is bulky."""
    touched = max(state_bytes - cost.buffer_bytes, 1)
    if touched <= (_LARGEST_LANED_STATE if cost.products == "none" or cost.branches else _LARGEST_LANED_MATRICES):
        most = _CPU_RUNS // (1 + (cost.operations > _LONG_ROUND))  # its working values take room too
        most = most if state_bytes <= _MID_SIZED_STATE else _MID_SIZED_RUNS
        return min(most, _CPU_CACHE_BYTES // touched), cost.least_apart
    if cost.branches or cost.products == "by vectors":  # a lone run skips branches, and has XLA's best such product
        return 1, _BULKY
    return 2 ** int(math.log2(max(_BULKY_CACHE_BYTES // touched, 2))), _BULKY  # XLA would copy a lone run's matrices


def _for_cores(cached: int, lanes: int, points: int, runs: int) -> Cut:
    """`points` is the most that a piece may hold."""
    width = min(lanes, cached)
    together = runs < _VECTOR_RUNS and points > 1 and cached > 1
    own_runs = _even_share(runs, width)
    most_points = (
        max(width // own_runs, 1) if together else min(_CPU_POINTS * max(cached // own_runs, 1), lanes // own_runs)
    )
    return Cut(_even_share(points, most_points), own_runs, together)


def _shared_out(cut: Cut, points: int, runs: int, cores: int) -> Cut:
    """Halved until every core has a piece, and with whole vectors of runs."""
    own_points, own_runs = cut[:2]
    while math.ceil(points / own_points) * math.ceil(runs / own_runs) < cores:
        if own_runs >= 2 * _VECTOR_RUNS:
            own_runs = math.ceil(own_runs / 2)
        elif own_points > 1:
            own_points = math.ceil(own_points / 2)
        else:
            break
    if own_runs > _VECTOR_RUNS:
        own_runs = math.ceil(own_runs / 8) * 8
    return cut._replace(points=own_points, runs=own_runs)


def _repays(
    program: Program, operations: int, horizon: int, points: int, runs: int, cut: Cut, machine: Machine
) -> bool:
    """Whether the accelerators would be done before the cores, by a rough count."""
    assert machine.host is not None
    if not (speed := machine.speeds[program.dtype]):
        return False
    parts, lanes = program.loop.parts, points * runs
    cores = min(machine.host.players, math.ceil(lanes / _VECTOR_RUNS))
    on_cores = horizon * operations * max(lanes, _VECTOR_RUNS // 2) / cores / _CORE_RATE
    is_small = program.sizes[0] <= _KERNEL_BYTES and operations <= _KERNEL_OPERATIONS
    if is_small and machine.has_kernel and kernel_mode() != "off":
        least, rate = operations * _THREAD_SECONDS, _KERNEL_RATE
    else:
        least, rate = parts.equations * _EQUATION_SECONDS + parts.cost.branches * _INNER_LOOP_SECONDS, _LOOP_RATE
    a_round = max(least, operations * cut.points * cut.runs / rate / speed)
    turns = math.ceil(lanes / (cut.points * cut.runs) / machine.players)
    return _COMPILING_SECONDS + turns * horizon * a_round < on_cores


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
    best = min(fitting, key=cost)
    return best._replace(together=best.points > 1, bulky=_BULKY)  # an axis of one would keep transposes from merging


def _even_share(total: int, most: int) -> int:
    return math.ceil(total / math.ceil(total / most))


def log_slots(rounds: np.ndarray) -> int:
    return math.ceil(len(rounds) / _LOG_ROUNDING) * _LOG_ROUNDING
