"""study.json: the rows of a folder's study, and the jobs that were laid out for them."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from jbandit.errors import InputError
from jbandit.schedule.cuts import Cut

FORMAT_VERSION = 2

Shard = tuple[int, int]  # I of N, from 1


class StoredJob(NamedTuple):
    keys: Sequence[str]
    runs: range
    cut: Cut
    kept_runs: int
    shard: Shard  # whose it is to play
    on_cpu: bool  # what it was cut for
    players: int  # 0 if that is not known


class Manifest(NamedTuple):
    jbandit: str
    seed: int
    curves: int | None
    runs: list[int]
    rows: dict[str, dict[str, Any]]  # each one's label and identity, by its key
    jobs: list[dict[str, Any]]  # they name rows by their places in `rows` and then in `retired`
    retired: list[str]  # the keys of rows that were replaced. They are never used again.
    format_version: int = FORMAT_VERSION

    @classmethod
    def parse(cls, text: str) -> "Manifest":
        try:
            stored = json.loads(text)
            is_later = stored["format_version"] > FORMAT_VERSION
            if not is_later:
                manifest = cls(**{"retired": []} | stored)
                manifest.stored_jobs()
                if all({"label", "identity"} <= row.keys() for row in manifest.rows.values()):
                    return manifest
        except (ValueError, LookupError, TypeError, AttributeError):
            is_later = False
        raise InputError("a later jbandit wrote it" if is_later else "its study.json is damaged, or is not jbandit's")

    def stored_jobs(self) -> list[StoredJob]:
        keys = [*self.rows, *self.retired]
        return [
            StoredJob(
                [keys[place] for place in job["rows"]],
                range(*job["runs"]),
                Cut(*job["tile"]),
                job["kept_runs"],
                tuple(job.get("shard", (1, 1))),
                *job.get("machine", (True, 0)),
            )
            for job in self.jobs
        ]

    def with_jobs(self, jobs: Sequence[StoredJob]) -> "Manifest":
        places = {key: place for place, key in enumerate([*self.rows, *self.retired])}
        entries = [
            {
                "rows": [places[key] for key in keys],
                "runs": [runs.start, runs.stop],
                "tile": list(cut),
                "kept_runs": kept,
                "shard": list(shard),
                "machine": machine,
            }
            for keys, runs, cut, kept, shard, *machine in jobs
        ]
        return self._replace(jobs=entries)
