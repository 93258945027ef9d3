"""What makes two rows the same: everything that decides their numbers, and not their labels."""

import hashlib
import json
from collections.abc import Hashable, Sequence
from typing import Any

import jax
import numpy as np

from jbandit.core import compiling
from jbandit.core.build import build
from jbandit.core.describe import describe
from jbandit.core.module import Tree
from jbandit.core.stack import signature
from jbandit.engine.cell import Cell
from jbandit.engine.loop import Program
from jbandit.engine.points import alone
from jbandit.engine.processes import Process

Identity = dict[str, Any]


def settings_of(cells: Sequence[Cell]) -> list[dict[str, Any]]:
    """The values that each cell runs with, defaults included."""
    shared = {
        key: {
            "environment": describe(cell.arena.env),
            "regret": cell.learner.problem.regret,
            "constants": describe(cell.learner.problem.quantities()),
        }
        for key, cell in {id(cell.arena): cell for cell in cells}.items()
    }
    return [{"learner": describe(cell.learner)} | shared[id(cell.arena)] for cell in cells]


def identities_of(cells: Sequence[Cell]) -> list[Identity]:
    digests = _Digests()
    return [
        {"horizon": cell.learner.problem.horizon}
        | _comparable(settings)
        | {
            "record": [name for name, _ in cell.records],
            "precision": cell.dtype,
            "checkpoints": digests.of_numbers(cell.arena.checkpoints),
            "data": digests.of_numbers(cell.arena.survey()),
            "code": [digests.of_code(process, cell.dtype) for process in (cell.game(), cell.arena.survey())],
            "tuning": digests.of_numbers(cell.learner),
        }
        for cell, settings in zip(cells, settings_of(cells), strict=True)
    ]


def key_of(identity: Identity, seed: int) -> str:
    return _digest(json.dumps([identity, seed, build()], sort_keys=True).encode())


def changes(old: Any, new: Any, where: str = "") -> list[str]:
    """How an earlier identity differs from a later one, in words."""
    if isinstance(old, dict) and isinstance(new, dict) and "sha256" not in old:
        paths = {key: f"{where}.{key}" if where else key for key in old | new}
        return [found for key, path in paths.items() for found in changes(old.get(key), new.get(key), path)]
    if old == new:
        return []
    opaque = {
        "checkpoints": "other checkpoints",
        "data": "other data",
        "code": "other code for your learner, environment or records (or another version of JAX)",
        "tuning": "other values from the learner's `settings`",
    }
    return [opaque.get(where) or (f"other data in {where}" if isinstance(old, dict) else f"{where} = {old}, not {new}")]


def _comparable(value: Any) -> Any:
    """A description without paths, since a file counts by its contents, or last digits, which vary by machine."""
    if isinstance(value, dict):
        return {key: _comparable(each) for key, each in value.items() if key != "path"}
    if isinstance(value, list):
        return list(map(_comparable, value))
    return float(f"{value:.12g}") if isinstance(value, float) else value


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


class _Digests:
    """Remembers what it has read, since the rows of a study share their large arrays and their code."""

    def __init__(self) -> None:
        self._arrays: dict[int, tuple[Any, str]] = {}
        self._code: dict[Hashable, str] = {}

    def of_numbers(self, tree: Tree) -> str:
        return _digest(repr([self._of_leaf(leaf) for leaf in jax.tree.leaves(tree)]).encode())

    def of_code(self, process: Process, dtype: str) -> str:
        """A digest of what users' code compiles to. It follows globals and helpers, and ignores comments."""
        if not compiling.holds_user_code(process):
            return ""
        key = signature(process), dtype
        if key not in self._code:
            with compiling.precision(dtype):
                self._code[key] = _digest(Program(process.draws()).as_text(alone(process)).encode())
        return self._code[key]

    def _of_leaf(self, leaf: Any) -> Any:
        if np.ndim(leaf) == 0:
            return _comparable(np.asarray(leaf).item())
        if id(leaf) not in self._arrays:
            fraction, exponent = np.frexp(np.asarray(leaf, float))
            rounded = np.ldexp(np.round(fraction * 2.0**40), exponent - 40) + 0.0
            self._arrays[id(leaf)] = leaf, f"{rounded.shape}{_digest(rounded.tobytes())}"
        return self._arrays[id(leaf)][1]
