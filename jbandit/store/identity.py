"""What makes two rows the same: everything that decides their numbers, and not their labels."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jbandit.comparators.nothing import NoComparator
from jbandit.core import compiling
from jbandit.core.build import build
from jbandit.core.describe import describe, flattened, hashed
from jbandit.engine.arena import Row
from jbandit.engine.fingerprints import Fingerprints
from jbandit.engine.program import Programs

Identity = dict[str, Any]  # the settings as a user would name them, then "code", "numbers", "given", "jax" and "build"

_LAST_DIGIT = 5e-16  # by which a computed grid may differ between machines
_IN_WORDS = {
    "checkpoints": "other checkpoints",
    "numbers": "other data, or other values from the learner's `settings`",
    "code": "other code for its learner, environment or records (an upgrade that mends one counts: see the changelog)",
}


def settings_of(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """The values that each row runs with, defaults included."""
    shared = {
        arena: {
            "environment": describe(arena.env)
            | describe(arena.env.drawn_per_run.priors if arena.env.drawn_per_run else {}),
            "regret": arena.comparator.given_as
            or ("none" if isinstance(arena.comparator, NoComparator) else row.learner.problem.regret),
            "constants": describe(row.learner.problem.quantities()),
        }
        for arena, row in {row.arena: row for row in rows}.items()
    }
    return [{"learner": describe(row.learner)} | shared[row.arena] for row in rows]


def identities_of(rows: Sequence[Row], programs: Programs) -> list[Identity]:
    fingerprints, built_in = Fingerprints(programs), {}
    checkpoints = functools.cache(lambda arena: hashed(fingerprints.of_array(arena.checkpoints.astype(float))))
    for row in rows:
        if (kind := (row.game.signature, row.arena)) not in built_in:
            built_in[kind] = not compiling.holds_user_code((row.game, row.arena.survey))
    return [
        {"horizon": row.horizon}
        | _comparable(settings)
        | {"record": [name for name, _ in row.records], "precision": row.dtype, "checkpoints": checkpoints(row.arena)}
        | fingerprints.of_row(row)._asdict()
        | {"given": _numbers({"learner": describe(row.given), "environment": settings["environment"]})}
        | {"jax": jax.__version__, "build": build() if built_in[row.game.signature, row.arena] else None}
        for row, settings in zip(rows, settings_of(rows), strict=True)
    ]


def proofs(identity: Identity, *, stored: bool = False) -> list[str]:
    """Two rows have the same numbers if they share one of these. A row with hidden code has none.

    Either their traces are equal, or they are built-in parts of one jbandit, which another JAX may trace otherwise.
    """
    found = [hashed(identity["code"], identity["numbers"])] if identity.get("code") and "numbers" in identity else []
    if identity.get("build") and not (stored and found and identity["jax"] == jax.__version__):
        found.append(
            hashed({key: value for key, value in identity.items() if key != "given"} | {"code": None, "jax": None})
        )
    return found


def near_values(old: Identity, new: Identity) -> list[str]:
    """The numbers that a user gave which differ, if only beyond the digits that a proof counts."""
    before, after = old.get("given", {}), new["given"]
    return [
        f"{key} = {before[key]!r}, not {after[key]!r}"
        for key in before.keys() & after.keys()
        if np.shape(before[key]) == np.shape(after[key]) and not np.allclose(before[key], after[key], _LAST_DIGIT, 0)
    ]


def changes(old: Any, new: Any, where: str = "") -> list[str]:
    """How an earlier identity differs from a later one, in words."""
    if isinstance(old, dict) and isinstance(new, dict) and "sha256" not in old:
        keys = old | new if where else [key for key in new if key in old and key not in ("given", "jax", "build")]
        paths = {key: f"{where}.{key}" if where else key for key in keys}
        return [found for key, path in paths.items() for found in changes(old.get(key), new.get(key), path)]
    if old == new:
        return []
    return [
        _IN_WORDS.get(where) or (f"other data in {where}" if isinstance(old, dict) else f"{where} = {old}, not {new}")
    ]


def _numbers(description: dict[str, Any]) -> dict[str, Any]:
    """The floats of a description in full, and its small arrays of them, by dotted name."""

    def holds_floats(value: Any) -> bool:
        return bool(value) and all(map(holds_floats, value)) if isinstance(value, list) else isinstance(value, float)

    return {
        key: jax.tree.leaves(value) if isinstance(value, list) else value
        for key, value in flattened(description).items()
        if holds_floats(value)
    }


def _comparable(value: Any) -> Any:
    """A description without paths, since a file counts by its contents, or last digits, which vary by machine."""
    if isinstance(value, dict):
        return {key: _comparable(each) for key, each in value.items() if key != "path"}
    if isinstance(value, list):
        return list(map(_comparable, value))
    return float(f"{value:.12g}") if isinstance(value, float) else value
