"""Take up the jobs that a folder has, and add new ones for any rows and seeds that it lacks."""

from collections.abc import Sequence
from typing import NamedTuple

from jbandit.core.machine import Machine
from jbandit.errors import InputError, unknown
from jbandit.schedule.jobs import Piece
from jbandit.schedule.plan import Plan
from jbandit.schedule.timetable import in_order, job_of
from jbandit.store.allotment import Allotment
from jbandit.store.folder import Folder
from jbandit.store.identity import Identity, proofs
from jbandit.store.manifest import Manifest, Shard, StoredJob
from jbandit.store.resume import Replay, matched


class Claimed(NamedTuple):
    keys: list[str]  # one for each of the study's rows
    pieces: list[Piece]
    own_pieces: list[Piece]  # those of this shard
    manifest: Manifest


def claim(
    folder: Folder,
    study: Plan,
    identities: Sequence[Identity],
    redo: Sequence[str],
    machine: Machine,
    shard: Shard,
    replay: Replay,
) -> Claimed:
    """It tries again if another process changes the folder meanwhile."""
    if shard[1] > 1 and not all(map(proofs, identities)):
        raise InputError("Shards cannot tell whether they run the same code behind a callback. Write it in jnp.")
    while True:
        seen = folder.manifest()
        labels = {row.label for row in study.rows} | {row["label"] for row in (seen.rows.values() if seen else ())}
        if strangers := set(redo) - labels:
            raise unknown("label to redo", min(strangers), labels)
        keys, manifest = matched(folder, seen, study, identities, redo, replay)
        rows, jobs = dict(zip(keys, study.rows, strict=True)), list[StoredJob]()
        allotment = Allotment(rows, study.programs, folder, machine, shard)
        for stored in seen.stored_jobs() if seen else ():
            if live := [key for key in stored.keys if key in manifest.rows]:
                # A retired row keeps its place in the job's pieces. Another stands in, and that result is unused.
                rows.update({key: rows[live[0]] for key in stored.keys if key not in manifest.rows})
                jobs += allotment.again(stored, manifest.rows)
        reached = {key: job.runs.stop for job in sorted(jobs, key=lambda job: job.runs.stop) for key in job.keys}
        missing = {key: range(reached.get(key, study.runs.start), study.runs.stop) for key in manifest.rows}
        jobs += allotment.new({key: runs for key, runs in missing.items() if runs}, study.runs.start + study.kept_runs)
        if folder.claim(seen, manifest := manifest.with_jobs(jobs)):
            break
    owners = {job_of(rows, study.programs, *job[:4]): job.shard for job in jobs}
    pieces = [piece for piece in in_order(list(owners)) if not manifest.rows.keys().isdisjoint(piece.keys)]
    return Claimed(keys, pieces, [piece for piece in pieces if shard in (owners[piece.job], (1, 1))], manifest)
