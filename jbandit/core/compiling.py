"""Compilation with jbandit's options, and without stale traces of users' code."""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from jbandit.core.module import Grid, Module, is_built_in

FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
_CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,
    # YNNPACK's reductions over a few rows are several times slower than XLA's fused loops.
    "xla_cpu_experimental_ynn_fusion_type": "",
}


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """A newly traced `jax.jit(function)` with the compiler options that suit this backend."""
    tuning = _CPU_OPTIONS if jax.default_backend() == "cpu" else None
    return jax.jit(functools.partial(function), compiler_options=tuning, **options)


_lasting_jit = functools.cache(jit)


def jit_for(function: Callable[..., Any], subject: Any) -> Callable[..., Any]:
    """`jit(function)`, reused across studies unless `subject` holds a user's code."""
    compiled = jit(function) if holds_user_code(subject) else _lasting_jit(function)
    return lambda *args: compiled(*jax.tree.map(unseen, args))


def unseen(value: Any) -> Any:
    """A NumPy array as a new object.

    While any trace holds an array, JAX reuses its conversion, even under the other precision. The result is an
    error, or float32 digits in a float64 run.
    """
    return value.view() if isinstance(value, np.ndarray) else value


def forget_arrays_of(subject: Any) -> None:
    """Drop JAX's traces if `subject` holds a user's code, whose closures `unseen` cannot reach."""
    if holds_user_code(subject):
        jax.clear_caches()
        gc.collect()


def holds_user_code(value: Any) -> bool:
    """Whether a trace of `value` could go stale: users' code may read globals that have since changed."""
    if isinstance(value, Module):
        return not is_built_in(type(value)) or holds_user_code(vars(value))
    if isinstance(value, Grid):
        return holds_user_code(value.values)
    if isinstance(value, dict):
        return holds_user_code(list(value.values()))
    if isinstance(value, list | tuple):
        return any(map(holds_user_code, value))
    return callable(value) and not is_built_in(value)


@contextlib.contextmanager
def precision(dtype: str) -> Iterator[None]:
    """Make `dtype` jnp's float in this thread, with matrix products at that full precision."""
    with jax.enable_x64(dtype == "float64"), jax.default_matmul_precision("highest"):
        yield
