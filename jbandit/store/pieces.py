"""Finished pieces on disk."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from jbandit.core.disk import read_arrays, write_arrays
from jbandit.engine.outcome import Moments, Outcome


def write_piece(path: Path, outcomes: list[Outcome]) -> None:
    ((device, jax_version),) = outcomes[0].machines
    arrays: dict[str, Any] = {"device": device, "jax_version": jax_version, "seconds": outcomes[0].seconds}
    arrays["played_by"] = "; ".join(sorted(frozenset().union(*(each.played_by for each in outcomes))))
    for member, outcome in enumerate(outcomes):
        for group in "finals", "curves":
            arrays |= {f"{member}.{group}.{name}": values for name, values in getattr(outcome, group).items()}
        for name, moments in outcome.moments.items():
            arrays |= {f"{member}.{part}.{name}": values for part, values in moments._asdict().items()}
    write_arrays(path, arrays | {"first_nan": json.dumps([outcome.first_nan for outcome in outcomes])})


def read_piece(path: Path, members: int, runs: int) -> list[Outcome] | None:
    """The piece's outcomes, or None if it has to be played again."""
    arrays = read_arrays(path, counted=False)  # those of format 1 have no count, so they are checked here
    if arrays is None:
        return None
    try:
        machines = frozenset([(str(arrays.pop("device")), str(arrays.pop("jax_version")))])
        first_nans = json.loads(str(arrays.pop("first_nan"))) if "first_nan" in arrays else [""] * members
        seconds, played_by = float(arrays.pop("seconds", np.nan)), frozenset([str(arrays.pop("played_by", "loop"))])
        groups: dict[tuple[int, str], dict[str, np.ndarray]] = defaultdict(dict)
        for key, values in arrays.items():
            member, group, name = key.split(".", 2)
            groups[int(member), group][name] = values

        def outcome(member: int) -> Outcome:
            finals, curves, counts, means, squares = (
                groups[member, group] for group in ("finals", "curves", "runs", "mean", "squares")
            )
            names = [*counts, *means, *squares, "regret"]
            moments = {name: Moments(int(counts[name]), means[name], squares[name]) for name in names}
            finals.setdefault("settled", np.full(runs, np.nan, np.float32))
            wanted = ["loss", "status", *(name for name in moments if means[name].ndim == 1)]
            if any(len(finals[name]) != runs for name in wanted) or moments.keys() - curves.keys():
                raise ValueError
            return Outcome(finals, moments, curves, machines, first_nans[member], seconds, played_by)

        return list(map(outcome, range(members)))
    except (LookupError, ValueError, TypeError):
        return None
