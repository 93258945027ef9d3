"""Primitives that only move entries about. On split arrays they cost the kernel nothing."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax

from jbandit.core import jaxprs, machine

INDEXED = {"dynamic_slice": 1, "dynamic_update_slice": 2, "gather": 1, "pad": 2}  # how many operands hold entries


@contextlib.contextmanager
def at_once() -> Iterator[None]:
    """Work out known values now, and on the CPU, which compiles single operations far sooner than a card."""
    with jax.ensure_compile_time_eval(), machine.on_host():
        yield


def boxed(numbers: Sequence[Any], shape: Sequence[int]) -> np.ndarray:
    return np.fromiter(numbers, object, len(numbers)).reshape(shape)


def _alike(arrays: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
    """All split, if any is. NumPy would turn known entries into Python's numbers, which have no type."""
    is_mixed = any(array.dtype == object for array in arrays)
    return [boxed(list(array.flat), array.shape) for array in arrays] if is_mixed else arrays


def _broadcast(array: np.ndarray, *, shape: Sequence[int], broadcast_dimensions: Sequence[int], **_: Any) -> np.ndarray:
    sizes = dict(zip(broadcast_dimensions, array.shape, strict=True))
    ordered = array.transpose(np.argsort(broadcast_dimensions).tolist())
    return np.broadcast_to(ordered.reshape([sizes.get(axis, 1) for axis in range(len(shape))]), shape)


def _slice(array: np.ndarray, *, start_indices: Any, limit_indices: Any, strides: Any) -> np.ndarray:
    index: Any = *map(slice, start_indices, limit_indices, strides or [1] * array.ndim), ...
    return array[index]


def _reshape(array: np.ndarray, *, new_sizes: Any, dimensions: Any, **_: Any) -> np.ndarray:
    return (array if dimensions is None else array.transpose(dimensions)).reshape(new_sizes)


MOVES: dict[str, Callable[..., Any]] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda *arrays, dimension: np.concatenate(_alike(arrays), dimension),
    "reshape": _reshape,
    "rev": lambda array, dimensions: np.flip(array, dimensions),
    "slice": _slice,
    "split": lambda array, sizes, axis: np.split(array, np.cumsum(sizes)[:-1], axis),
    "squeeze": lambda array, dimensions: np.squeeze(array, dimensions),
    "stack": lambda *arrays, axis: np.stack(_alike(arrays), axis),
    "tile": lambda array, reps: np.tile(array, reps),
    "transpose": lambda array, permutation: array.transpose(permutation),
    "unstack": lambda array, axis: [np.moveaxis(array, axis, 0)[i, ...] for i in range(array.shape[axis])],
}


def moved_by_index(equation: Any, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """One of `INDEXED` with known indices. JAX moves the entries' places, which tells where the entries go."""
    primitive, params, count = equation.primitive, dict(equation.params), INDEXED[equation.primitive.name]
    entries, places = list[Any](), []
    for array in inputs[:count]:
        places.append(np.arange(len(entries), len(entries) + array.size, dtype=np.int32).reshape(array.shape))
        entries += array.flat
    if params.get("fill_value") is not None:
        entries.append(jaxprs.output_type(equation).dtype.type(params["fill_value"]))
        params["fill_value"] = len(entries) - 1
    with at_once():
        found = np.asarray(primitive.bind(*places, *inputs[count:], **params))
    return boxed([entries[place] for place in found.flat], found.shape)


def destinations(equation: Any, indices: np.ndarray) -> np.ndarray:
    """For a scatter with known indices: each update's place, beside that of the entry that it goes to."""
    shape, _, update_shape = jaxprs.argument_shapes(equation)
    options = {key: equation.params[key] for key in ("dimension_numbers", "mode")}
    count = int(np.prod(update_shape))
    with at_once():
        marked = jax.vmap(lambda one: lax.scatter_add(np.zeros(shape, np.int32), indices, one, **options))
        return np.argwhere(
            np.asarray(marked(np.eye(count, dtype=np.int32).reshape(count, *update_shape))).reshape(count, -1)
        )
