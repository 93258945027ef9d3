"""Mid-horizon states. They are a cache: one that is missing, damaged or of another shape is ignored."""

import contextlib
import time
from pathlib import Path

import jax
import numpy as np
from jax import Array

from jbandit.core.disk import read_arrays, write_arrays
from jbandit.core.jaxprs import is_key
from jbandit.engine.loop import Progress

SECONDS_BETWEEN_SNAPSHOTS = 30.0


class Snapshots:
    """The saved progress of one piece."""

    def __init__(self, path: Path) -> None:
        self._path, self._last = path, time.monotonic()

    def is_due(self) -> bool:
        return time.monotonic() - self._last >= SECONDS_BETWEEN_SNAPSHOTS

    def save(self, played: int, seconds: float, progress: Progress, bulky: int) -> None:
        leaves = {str(index): _raw(leaf) for index, leaf in enumerate(jax.tree.leaves(progress))}
        with contextlib.suppress(OSError):  # on a full disk the piece can still finish
            facts = {"played": played, "seconds": seconds, "layout": _layout(progress), "bulky": bulky}
            write_arrays(self._path, facts | leaves)
        self._last = time.monotonic()

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def restore(self, fresh: Progress, bulky: int) -> tuple[int, float, Progress]:
        """The rounds played, the seconds that they took and the progress after them, or else zeros and `fresh`."""
        saved = read_arrays(self._path)
        leaves, structure = jax.tree.flatten(fresh)
        if saved is None or saved.get("layout") != _layout(fresh) or saved.get("bulky", 0) != bulky:
            return 0, 0.0, fresh
        restored = [_like(leaf, saved[str(index)]) for index, leaf in enumerate(leaves)]
        return int(saved["played"]), float(saved.get("seconds", np.nan)), jax.tree.unflatten(structure, restored)


def _layout(progress: Progress) -> str:
    leaves = jax.tree.leaves_with_path(progress)
    return str([jax.__version__, [(jax.tree_util.keystr(path), leaf.shape, str(leaf.dtype)) for path, leaf in leaves]])


def _raw(leaf: Array) -> np.ndarray:
    """NumPy stores a type that it lacks, such as bfloat16, as its bits."""
    array = np.asarray(jax.random.key_data(leaf) if is_key(leaf) else leaf)
    return array if array.dtype.isbuiltin == 1 else array.view(f"u{array.itemsize}")


def _like(fresh: Array, saved: np.ndarray) -> Array:
    if is_key(fresh):
        return jax.random.wrap_key_data(jax.device_put(saved).copy(), impl=jax.random.key_impl(fresh))
    # The copy is JAX's own memory, which the next call may overwrite.
    return jax.device_put(saved.view(fresh.dtype)).copy()
