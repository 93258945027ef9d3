"""What this machine offers."""

import contextlib
import functools
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar

import jax
import psutil

from jbandit.core import compiling

P = ParamSpec("P")
R = TypeVar("R")

_ROOT = Path("/")
_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_pieces_on: Counter[Any] = Counter()
_choosing = threading.Lock()


class Machine(NamedTuple):
    """What pieces are cut for."""

    on_cpu: bool
    players: int  # cores or accelerators, each of which needs a piece of its own
    memory: int  # bytes for each player


def here() -> Machine:
    if on_cpu():
        return Machine(True, cores(), host_memory() // cores())
    each = (devices()[0].memory_stats() or {}).get("bytes_limit", 2**33)
    # A snapshot passes through main memory.
    return Machine(False, len(devices()), min(each, host_memory() // len(devices())))


def devices() -> list[Any]:
    """All the local devices, unless `jax.default_device` names one."""
    chosen = jax.default_device.value
    return jax.local_devices(backend=chosen) if isinstance(chosen, str | None) else [chosen]


def on_cpu() -> bool:
    return devices()[0].platform == "cpu"


@contextlib.contextmanager
def least_busy(among: Sequence[Any]) -> Iterator[None]:
    """Compute, in this thread, on whichever of these devices has the fewest pieces."""
    with _choosing:
        device = min(among, key=_pieces_on.__getitem__)
        _pieces_on[device] += 1
    try:
        with contextlib.nullcontext() if devices() == [device] else jax.default_device(device):
            yield
    finally:
        with _choosing:
            _pieces_on[device] -= 1


@contextlib.contextmanager
def sparing_accelerators() -> Iterator[None]:
    """Compute on the CPU in this thread, and reserve none of a card's memory: a worker beside us will need it."""
    with contextlib.ExitStack() as stack:
        if _PREALLOCATE not in os.environ:  # JAX reads it as it starts
            os.environ[_PREALLOCATE] = "false"
            stack.callback(os.environ.pop, _PREALLOCATE, None)
        with contextlib.suppress(RuntimeError):  # JAX was told not to use the CPU
            if not on_cpu():
                stack.enter_context(jax.default_device(jax.local_devices(backend="cpu")[0]))
        yield


def beside_the_arrays(*static: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For a function that takes NumPy's or JAX's arrays: it runs in NumPy, or compiled on an accelerator in float64."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        compiled = functools.cache(lambda: compiling.jit(function, static_argnames=static))

        def call(*args: P.args, **options: P.kwargs) -> R:
            if on_cpu():
                return function(*args, **options)
            with compiling.precision("float64"):
                return compiled()(*jax.tree.map(compiling.unseen, args), **options)

        return call

    return decorate


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def workers() -> int:
    """How many pieces run at once. An accelerator takes a second, to stay busy while the host reads the first."""
    return cores() if on_cpu() else 2 * len(devices())


def host_memory() -> int:
    """The bytes of main memory that this process may use: the machine's, or less in a container or a Slurm job."""
    return min([psutil.virtual_memory().total, *_control_group_limits(), *_slurm_limits()])


def _control_group_limits() -> Iterator[int]:
    """The limits of this process's control groups and of their parents, in either version of the interface."""
    groups = ["/"]
    with contextlib.suppress(OSError):
        groups += [line.split(":", 2)[-1] for line in (_ROOT / "proc/self/cgroup").read_text().splitlines()]
    for group in {part.relative_to("/") for each in groups for part in (Path("/", each), *Path("/", each).parents)}:
        for limit in group / "memory.max", "memory" / group / "memory.limit_in_bytes":
            with contextlib.suppress(OSError, ValueError):  # there is no such file, or it says "max"
                yield int((_ROOT / "sys/fs/cgroup" / limit).read_text())


def _slurm_limits() -> Iterator[int]:
    names = "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"
    per_node, per_cpu, cpus = (int(value) if (value := os.environ.get(name, "")).isdigit() else 0 for name in names)
    return (megabytes * 2**20 for megabytes in (per_node, per_cpu * (cpus or cores())) if megabytes)


def description() -> tuple[str, str]:
    """The device, and the version of JAX."""
    return devices()[0].device_kind, jax.__version__
