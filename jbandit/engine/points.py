"""A job's grid points, stacked on the device for compiled calls."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jbandit.core.compiling import unseen
from jbandit.core.module import Array
from jbandit.core.stack import Stack
from jbandit.engine.processes import Process


def in_chunks(processes: Sequence[Process], size: int, *, together: bool) -> list[Stack]:
    """The processes, `size` at a time. The last chunk is padded with repeats."""
    whole = Stack.of(processes)
    shared = whole.evolve(first=jax.tree.map(_placed, whole.first), count=size, together=together)

    def chunk(start: int) -> Stack:
        members = np.minimum(start + np.arange(size), len(processes) - 1)
        return shared.evolve(varied={place: _placed(leaves[members]) for place, leaves in whole.varied.items()})

    return [chunk(start) for start in range(0, len(processes), size)]


def alone(process: Process) -> Stack:
    return in_chunks([process], 1, together=False)[0]


@np.errstate(over="ignore")  # a value too large for forced float32 fails its runs
def _placed(leaf: Any) -> Array:
    array = np.asarray(leaf)
    kinds: dict[str, Any] = {"f": jax.dtypes.canonicalize_dtype(float), "i": np.int32}
    return jax.device_put(unseen(array.astype(kinds.get(array.dtype.kind, array.dtype), copy=False)))
