"""What an accelerator can do, and whose turn it is on each."""

import contextlib
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax

PIECES_IN_HAND = 4  # for a card: one plays, while the others are compiled or read
SHARE_FOR_PLAYING = 0.6  # of a card's memory. The rest is for logs that are being read.
_DRIVER_FILES = "/dev/nvidiactl", "/dev/kfd"
_FULL_IN_FLOAT64 = {"6.0", "7.0", "8.0", "9.0", "10.0"}  # compute capabilities. Others have 1/32 of the rate or less.
_MULTIPROCESSORS_OF_H100 = 132

_pieces_on: Counter[Any] = Counter()
_choosing = threading.Condition()
_turns: defaultdict[Any, threading.Lock] = defaultdict(threading.Lock)


def _capability(device: Any) -> str:
    """That of an NVIDIA card, such as "9.0", or else nothing."""
    return getattr(device, "compute_capability", "") if "cuda" in device.client.platform_version.lower() else ""


def has_float64(device: Any) -> bool:
    """A TPU only imitates it, and Apple's GPUs lack it."""
    return device.platform in ("cpu", "gpu")


def speeds(device: Any) -> dict[str, float]:
    """Roughly, in each precision, as a share of an H100's."""
    single = getattr(device, "core_count", _MULTIPROCESSORS_OF_H100) / _MULTIPROCESSORS_OF_H100
    is_slow = _capability(device) not in ("", *_FULL_IN_FLOAT64)
    return {"float32": single, "float64": single / (16 if is_slow else 1) * has_float64(device)}


def without_kernel(device: Any) -> str:
    """Why this device cannot run the kernel, if that is known without asking the compiler."""
    if float(_capability(device) or 0) < 8:
        return "the kernel needs an NVIDIA card from Ampere on"
    return "the kernel needs JAX 0.11 or newer" if jax.__version_info__ < (0, 11) else ""


def is_one_unused() -> bool:
    return jax.default_backend() == "cpu" and any(Path(each).exists() for each in _DRIVER_FILES)


def bytes_for(compiled: Any) -> int:
    """What a program holds while it runs, temporaries included. It is 0 if the backend cannot say."""
    sizes = compiled.memory_analysis()
    held = [getattr(sizes, f"{part}_size_in_bytes", 0) for part in ("argument", "output", "temp", "alias")]
    return sum(held[:3]) - held[3]


def is_out_of_memory(error: BaseException) -> bool:
    said = str(error).lower() if isinstance(error, jax.errors.JaxRuntimeError | ValueError) else ""
    return isinstance(error, Crowded) or "resource_exhausted" in said or "out of memory" in said


class Crowded(Exception):
    """A compiled program needs some `times` the memory that there is for it."""

    def __init__(self, times: float) -> None:
        self.times = times


@contextlib.contextmanager
def least_busy(among: Sequence[Any]) -> Iterator[None]:
    """Compute, in this thread, on whichever of these cards has the fewest pieces, once one has room for another."""
    with _choosing:
        _choosing.wait_for(lambda: min(_pieces_on[each] for each in among) < PIECES_IN_HAND)
        card = min(among, key=_pieces_on.__getitem__)
        _pieces_on[card] += 1
    try:
        with jax.default_device(card):
            yield
    finally:
        with _choosing:
            _pieces_on[card] -= 1
            _choosing.notify_all()


def turn_on(card: Any) -> threading.Lock:
    """Whoever holds it has the card's memory and time. It must not wait for another lock meanwhile."""
    with _choosing:
        return _turns[card]
