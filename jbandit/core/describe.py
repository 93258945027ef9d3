"""Plain-data descriptions of modules, which results keep as the record of what was run."""

import functools
import hashlib
from typing import Any

import jax
import numpy as np

from jbandit.core.module import Grid, Module

_LARGEST_LISTED_ARRAY = 256


def describe(value: Any) -> Any:
    """`value` as JSON data. Large arrays become a shape and a digest, and functions their names."""
    if isinstance(value, Module):
        given = {key: getattr(value, key) for key in value.parameters()}
        return {"name": value.title()} | {k: describe(v) for k, v in given.items() if v is not None}
    if isinstance(value, Grid):
        return describe(value.values)
    if isinstance(value, dict):
        return {str(key): describe(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [describe(each) for each in value]
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        array = np.asarray(value)
        if array.size <= _LARGEST_LISTED_ARRAY:
            return array.tolist()
        return {"shape": list(array.shape), "sha256": hashlib.sha256(array.tobytes()).hexdigest()}
    if isinstance(value, functools.partial):
        return describe([value.func, value.args, value.keywords])
    if value is None or isinstance(value, str | int | float):
        return value
    return getattr(value, "__qualname__", type(value).__qualname__)


def flattened(description: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A module's description with dotted keys, such as "domain.radius", in place of nested modules."""
    flat: dict[str, Any] = {}
    for key, value in description.items():
        is_module = isinstance(value, dict) and "name" in value
        flat |= flattened(value, f"{prefix}{key}.") if is_module else {prefix + key: value}
    return flat


def hashed(*parts: object) -> str:
    """A short digest of plain values. Folders store these, so its form is fixed."""
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:24]


def as_text(description: Any, digits: int = 6) -> str:
    """A description on one line, such as `ball(dim=2, radius=1)`."""
    if isinstance(description, dict):
        pairs = ", ".join(f"{key}={as_text(each, digits)}" for key, each in description.items() if key != "name")
        return f"{description.get('name', '')}({pairs})"
    if isinstance(description, list):
        return f"[{', '.join(as_text(each, digits) for each in description)}]"
    return f"{description:.{digits}g}" if isinstance(description, float) else str(description)
