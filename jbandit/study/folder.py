"""A study's folder: it gives back finished work, never the wrong study's, and loses none."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from jbandit.analysis.result import Result
from jbandit.analysis.storage import OUTPUTS
from jbandit.core.build import build
from jbandit.core.files import PathLike, remove_abandoned, write_text
from jbandit.engine.pieces import Job, Piece
from jbandit.engine.runner import Played
from jbandit.engine.tiling import Tile
from jbandit.errors import InputError
from jbandit.study.identity import Identity, changes
from jbandit.study.piece_files import read_piece, write_piece
from jbandit.study.plan import Plan

_FORMAT_VERSION = 1


class Folder:
    """`study.json` lists the rows and the jobs laid out for them. `pieces` and `states` hold their progress."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.states, self._pieces = self.path / "states", self.path / "pieces"
        self._manifest_path = self.path / "study.json"
        self._claimed: dict[str, Any] = {}

    def claim(
        self, study: Plan, rows: Mapping[str, tuple[str, Identity]], lay_out: Callable[[dict[str, range]], list[Job]]
    ) -> list[Job]:
        """The study's jobs: those that the folder has, and new ones for any rows and seeds that it lacks.

        `rows` has each row's label and identity by its key.
        """
        whole = {"jbandit": build(), "seed": study.seed, "curves": study.curves, "runs": _pair(study.runs)}

        def extended(old: dict[str, Any] | None) -> tuple[list[Job], dict[str, Any]]:
            if old is not None and (conflict := _conflict(old, whole, rows)):
                raise self._refusal(f"its study {conflict}")
            keys = list(old["rows"]) if old else []
            jobs = [_job_from(entry, keys) for entry in old["jobs"]] if old else []
            reached = {key: job.runs.stop for job in jobs for key in job.keys}
            missing = {key: range(reached.get(key, study.runs.start), study.runs.stop) for key in rows}
            jobs += lay_out({key: runs for key, runs in missing.items() if runs})
            described = {key: {"label": label, "identity": identity} for key, (label, identity) in rows.items()}
            places = {key: place for place, key in enumerate(rows)}
            entries = [_entry_of(job, places) for job in jobs]
            return jobs, {"format_version": _FORMAT_VERSION, **whole, "rows": described, "jobs": entries}

        # Everything that can refuse the study comes before anything is written.
        seen = self._read_manifest()
        jobs, self._claimed = extended(seen)
        with self._writing(), self._lock():
            if (current := self._read_manifest()) != seen:
                jobs, self._claimed = extended(current)
            if self._claimed != current:
                write_text(self._manifest_path, json.dumps(self._claimed, indent=1))
            self.states.mkdir(exist_ok=True)
        return jobs

    def release_if_empty(self) -> None:
        """Forget a study that went wrong before it saved anything, so that its correction can use the folder."""
        with contextlib.suppress(OSError), self._lock():
            if not any(self._pieces.glob("[!.]*.npz")) and not any((self.path / name).exists() for name in OUTPUTS):
                self._manifest_path.unlink()

    def load(self, piece: Piece) -> Played | None:
        played = read_piece(self._file(piece))
        return played if played and len(played.outcomes) == len(piece.members) else None

    def holds(self, piece: Piece) -> bool:
        return self._file(piece).exists()

    def save(self, piece: Piece, played: Played) -> None:
        with self._writing():
            write_piece(self._file(piece), played)
            (self.states / f"{piece.name}.npz").unlink(missing_ok=True)

    def publish(self, result: Result) -> None:
        """Write the outputs, unless another process has since extended the study."""
        with self._writing(), self._lock():
            current = self._read_manifest() or self._claimed
            if current["jobs"] == self._claimed["jobs"] and current["rows"].keys() == self._claimed["rows"].keys():
                result.save(self.path / "result.nc")
                result.write_views(self.path)
        for folder in self.path, self.states, self._pieces:
            remove_abandoned(folder)

    def _file(self, piece: Piece) -> Path:
        return self._pieces / f"{piece.name}.npz"

    def _lock(self) -> FileLock:
        self.path.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / ".lock")

    def _read_manifest(self) -> dict[str, Any] | None:
        if not self._manifest_path.is_file():
            for name in OUTPUTS:
                if (self.path / name).exists():
                    raise self._refusal(f"it holds a {name} that no study there made")
            return None
        try:
            manifest = json.loads(self._manifest_path.read_text(encoding="utf-8"))
        except (OSError, ValueError):
            manifest = None
        if not isinstance(manifest, dict) or not {"jbandit", "rows", "jobs"} <= manifest.keys():
            raise self._refusal("its study.json is damaged, or is not jbandit's")
        return manifest

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"{self.path} was left as it is, because {reason}. Choose another output folder.")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror or error}. Finished pieces are safe. "
                "Put that right and run the same study again, or choose another output folder."
            ) from None


def _conflict(old: dict[str, Any], whole: dict[str, Any], rows: Mapping[str, tuple[str, Identity]]) -> str:
    """What the folder's study has that this one would not reproduce, if anything."""
    for key in "jbandit", "seed", "curves":
        if old[key] != whole[key]:
            return f"has {key} = {old[key]}, not {whole[key]}"
    if old["runs"][0] != whole["runs"][0] or old["runs"][1] > whole["runs"][1]:
        return f"has seeds = {old['runs'][1] - old['runs'][0]}, and seeds can only be added"
    for key in old["rows"].keys() - rows.keys():
        label, identity = old["rows"][key]["label"], old["rows"][key]["identity"]
        rivals = [
            changes(identity, new) for each, (own, new) in rows.items() if each not in old["rows"] and own == label
        ]
        if rivals:
            return f"ran {label!r} with {min(rivals, key=len)[0]}"
        return f"has a row of {label!r} that this one lacks, at horizon {identity['horizon']}: {identity['learner']}"
    return ""


def _pair(runs: range) -> list[int]:
    return [runs.start, runs.stop]


def _entry_of(job: Job, places: dict[str, int]) -> dict[str, Any]:
    return {
        "rows": [places[key] for key in job.keys],
        "runs": _pair(job.runs),
        "tile": list(job.tile),
        "kept_runs": job.kept_runs,
    }


def _job_from(entry: dict[str, Any], keys: list[str]) -> Job:
    return Job(
        tuple(keys[place] for place in entry["rows"]), range(*entry["runs"]), Tile(*entry["tile"]), entry["kept_runs"]
    )
