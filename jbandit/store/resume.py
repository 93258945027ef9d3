"""Which of a folder's rows are those of a study, so that their pieces can be used."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from jbandit.core.build import build
from jbandit.core.describe import hashed
from jbandit.engine.arena import Row
from jbandit.schedule.jobs import piece_name
from jbandit.schedule.plan import Plan
from jbandit.store.folder import Folder
from jbandit.store.identity import Identity, changes, near_values, proofs
from jbandit.store.manifest import Manifest

_FORMAT_1_SETTINGS = "horizon", "learner", "environment", "regret", "record", "precision", "checkpoints"
_COMPARED_RUNS, _COMPARED_ROUNDS = 4, 32  # later, rounding alone can move a run onto another path

Replay = Callable[[Sequence[Row], range], np.ndarray]  # regret as [row, run, checkpoint]


def matched(
    folder: Folder,
    old: Manifest | None,
    study: Plan,
    identities: Sequence[Identity],
    redo: Collection[str],
    replay: Replay,
) -> tuple[list[str], Manifest]:
    """Each row's key, and a manifest of these rows with no jobs yet. A study that would lose work is refused."""
    known: dict[str, list[tuple[str, Identity]]] = defaultdict(list)

    def key_of(identity: Identity) -> str | None:
        alike = (each for proof in proofs(identity) for each in known[proof])
        return next((key for key, other in alike if not near_values(other, identity)), None)

    retired, adopted = list(old.retired) if old else [], {}
    if old is not None:
        require_same_runs(folder, old, study)
        for key, row in old.rows.items():
            for proof in proofs(row["identity"], stored=True):
                known[proof].append((key, row["identity"]))
        if old.format_version == 1:
            adopted = _of_format_1(folder, old, study, identities, replay)
    keys = [adopted.get(index) or key_of(identity) for index, identity in enumerate(identities)]
    new = [(row.label, own) for row, own, key in zip(study.rows, identities, keys, strict=True) if key is None]
    found = set(keys)
    for key, stored in old.rows.items() if old else ():
        if key not in found:
            if stored["label"] not in redo:
                _require_unchanged(folder, stored["label"], stored["identity"], new)
            retired.append(key)

    def fresh_key(own: Identity) -> str:
        """Rows that compute the same share one."""
        key = key_of(own) or hashed(proofs(own)[:1] or uuid.uuid4().hex, own["given"], study.seed, retired)
        for proof in proofs(own)[:1]:
            known[proof].append((key, own))
        return key

    named = [key or fresh_key(own) for key, own in zip(keys, identities, strict=True)]
    rows = {
        key: {"label": row.label, "identity": own} for key, row, own in zip(named, study.rows, identities, strict=True)
    }
    return named, Manifest(build(), study.seed, study.curves, [study.runs.start, study.runs.stop], rows, [], retired)


def require_same_runs(folder: Folder, old: Manifest, study: Plan) -> None:
    for key in "seed", "curves":
        if getattr(old, key) != getattr(study, key):
            raise folder.refusal(f"its study has {key} = {getattr(old, key)}, not {getattr(study, key)}")
    if old.runs[0] != study.runs.start:
        reason = f"its runs start at {old.runs[0]}, not {study.runs.start}. Those of a search start at its `seeds`"
        raise folder.refusal(reason)
    if old.runs[1] > study.runs.stop:
        raise folder.refusal(f"its study has seeds = {old.runs[1] - old.runs[0]}, and seeds can only be added")


def _require_unchanged(folder: Folder, label: str, identity: Identity, new: Sequence[tuple[str, Identity]]) -> None:
    """A stored row that the study lacks may only be one whose code is hidden, which is played again each time."""
    rivals = [changes(identity, own) or near_values(identity, own) for other, own in new if other == label]
    if [] in rivals and not proofs(identity):
        return
    reason = f"has a row of {label!r} that this one lacks, at horizon {identity['horizon']}: {identity['learner']}"
    if rivals:
        reason = f"ran {label!r} with {min(rivals, key=len)[0]}"
    cure = f"To play those rows again and keep the others, pass redo={label!r} (or --redo). Otherwise choose"
    raise folder.refusal(f"its study {reason}", cure)


def _of_format_1(
    folder: Folder, old: Manifest, study: Plan, identities: Sequence[Identity], replay: Replay
) -> dict[int, str]:
    """Keys by the place of the study's row. Format 1 has no digest of built-in code, so first runs are compared."""

    def settings(identity: Identity) -> str:
        return hashed([identity[key] for key in _FORMAT_1_SETTINGS])

    stored = {settings(row["identity"]): key for key, row in old.rows.items() if not any(row["identity"]["code"])}
    keys = {index: stored[own] for index, each in enumerate(identities) if (own := settings(each)) in stored}
    evidence: dict[str, Any] = {}
    for job in old.stored_jobs():
        for first in range(0, len(job.keys), job.cut.points):
            together = job.keys[first : first + job.cut.points]
            # A piece holds one cut of runs, or all of them where there is no randomness.
            cuts = [job.runs[start : start + job.cut.runs] for start in range(0, len(job.runs), job.cut.runs)]
            for runs in [*cuts, job.runs]:
                if outcomes := folder.read(piece_name(together, job.kept_runs, runs), len(together), len(runs)):
                    for key, outcome in zip(together, outcomes, strict=True):
                        evidence.setdefault(key, (runs[:_COMPARED_RUNS], outcome))
                    break

    for runs in {runs for runs, _ in evidence.values()}:
        places = [index for index, key in keys.items() if key in evidence and evidence[key][0] == runs]
        for index, now in zip(places, replay([study.rows[i] for i in places], runs) if places else (), strict=True):
            outcome, rounds = evidence[keys[index]][1], study.rows[index].arena.checkpoints
            early = max(np.count_nonzero(rounds <= _COMPARED_ROUNDS), 1)
            then, now = outcome.curves["regret"][: len(runs), :early], now[:, : len(rounds)]
            if len(then) < len(runs):
                then, now = outcome.finals["regret"][: len(runs), None], now[:, -1:]
            if not np.allclose(now[:, :early], then, rtol=1e-3, atol=1e-4 * np.nanmax(np.abs(then)), equal_nan=True):
                del keys[index]
    return keys
