"""A study's folder: it gives back finished work, never the wrong study's, and loses none."""

import contextlib
import hashlib
import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from jbandit.analysis.result import Result
from jbandit.analysis.storage import OUTPUTS
from jbandit.core.disk import PathLike, remove_abandoned, replacing, write_text
from jbandit.engine.outcome import Outcome
from jbandit.errors import InputError
from jbandit.schedule.jobs import Piece
from jbandit.store.manifest import Manifest
from jbandit.store.pieces import read_piece, write_piece


class Folder:
    """`study.json` lists the rows and the jobs laid out for them. `pieces` and `states` hold their progress."""

    def __init__(self, path: PathLike, *, publishes: bool = True) -> None:
        self.path, self._publishes = Path(path), publishes
        self.states, self._pieces = self.path / "states", self.path / "pieces"
        self._manifest_path = self.path / "study.json"

    def manifest(self) -> Manifest | None:
        if not self._manifest_path.is_file():
            for name in OUTPUTS:
                if (self.path / name).exists():
                    raise self.refusal(f"it holds a {name} that no study there made")
            return None
        try:
            return Manifest.parse(self._manifest_path.read_text(encoding="utf-8"))
        except InputError as error:
            raise self.refusal(str(error)) from None

    def claim(self, seen: Manifest | None, wanted: Manifest) -> bool:
        """Write the `wanted` manifest, unless another process has changed the one that was `seen`."""
        with self._writing(), self._lock():
            if self.manifest() != seen:
                return False
            if seen and (seen.format_version < wanted.format_version or seen.rows.keys() - wanted.rows.keys()):
                self._set_aside("result.nc", "study.json")
            if wanted != seen:
                write_text(self._manifest_path, json.dumps(wanted._asdict(), indent=1))
            self.states.mkdir(exist_ok=True)
        return True

    def release_if_empty(self) -> None:
        """Forget a study that went wrong before it saved anything, so that its correction can use the folder."""
        with contextlib.suppress(OSError), self._lock():
            if not any(self._pieces.glob("[!.]*.npz")) and not any((self.path / name).exists() for name in OUTPUTS):
                self._manifest_path.unlink()

    def load(self, piece: Piece) -> list[Outcome] | None:
        return self.read(piece.name, len(piece.members), len(piece.runs))

    def read(self, name: str, members: int, runs: int) -> list[Outcome] | None:
        return read_piece(self._pieces / f"{name}.npz", members, runs)

    def holds(self, piece: Piece) -> bool:
        return (self._pieces / f"{piece.name}.npz").exists()

    def snapshot_of(self, piece: Piece) -> Path:
        return self.states / f"{piece.name}.npz"

    def save(self, piece: Piece, outcomes: list[Outcome]) -> None:
        with self._writing():
            write_piece(self._pieces / f"{piece.name}.npz", outcomes)
            self.snapshot_of(piece).unlink(missing_ok=True)

    def publish(self, result: Result, claimed: Manifest) -> None:
        """Write the outputs, unless another process has since extended the study."""
        with self._writing(), self._lock():
            current = self.manifest() or claimed
            if self._publishes and current.jobs == claimed.jobs and current.rows.keys() == claimed.rows.keys():
                result.save(self.path / "result.nc")
                result.write_views(self.path)
        for folder in self.path, self.states, self._pieces:
            remove_abandoned(folder)

    def refusal(self, reason: str, cure: str = "Choose") -> InputError:
        return InputError(f"{self.path} was left as it is, because {reason}. {cure} another output folder.")

    def _set_aside(self, *names: str) -> None:
        """Copy files that are about to be superseded into `earlier`."""
        for file in (self.path / name for name in names if (self.path / name).exists()):
            with file.open("rb") as opened:
                mark = hashlib.file_digest(opened, "sha256").hexdigest()[:6]
            written = time.strftime("%Y%m%d-%H%M%S", time.localtime(file.stat().st_mtime))
            with replacing(self.path / "earlier" / f"{file.stem}-{written}-{mark}{file.suffix}") as scratch:
                shutil.copyfile(file, scratch)

    def _lock(self) -> FileLock:
        self.path.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / ".lock")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror or error}. Finished pieces are safe. "
                "Put that right and run the same study again, or choose another output folder."
            ) from None


def require_own_views(folder: Path, result: Result) -> None:
    """Refuse to draw a result where that would replace files which were not drawn from it."""
    present = [name for name in OUTPUTS if name != "result.nc" and (folder / name).exists()]
    is_own = (folder / "study.json").exists()
    if "summary.csv" in present:
        own = result.summary()
        try:
            found = pd.read_csv(folder / "summary.csv")
            same = np.allclose(found["regret"], own["regret"], rtol=1e-12, atol=0, equal_nan=True)
            is_own = same and len(found) == len(own) and set(found) <= set(own)
        except (ValueError, KeyError, TypeError):
            is_own = False
        present = ["summary.csv"]
    if present and not is_own:
        raise InputError(
            f"{folder / present[0]} was not drawn from this result. Move it, or give --out another folder."
        )
