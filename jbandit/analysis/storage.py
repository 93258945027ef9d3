"""Results on disk: NetCDF."""

import io
import json
import threading
from pathlib import Path

import numpy as np
import xarray as xr

from jbandit.core.disk import PathLike, replacing
from jbandit.errors import InputError
from jbandit.protocol import Feedback

FORMAT_VERSION = 2

OUTPUTS = ("result.nc", "summary.csv", "regret.png", "report.html", "leaderboard.csv", "rates.csv", "scaling.png")


def write_dataset(path: PathLike, data: xr.Dataset) -> None:
    """HDF5 writes to memory, since a write that fails inside it can end the interpreter."""
    content = io.BytesIO()
    with xr.backends.H5NetCDFStore.open(content, mode="w", lock=threading.Lock()) as store:  # not a Dask cluster's lock
        data.dump_to_store(store)
    with replacing(path) as scratch:
        scratch.write_bytes(content.getbuffer())


def read_dataset(path: PathLike) -> xr.Dataset:
    """HDF5 reads through Python's file, so that it neither takes a lock nor minds another program's."""
    file = Path(path, "result.nc") if Path(path).is_dir() else Path(path)
    if not file.exists():
        raise InputError(f"There is no result at {file}.")
    try:
        opened = file.open("rb")
    except OSError as error:
        raise InputError(f"Cannot open {file}: {error.strerror}. Does another program hold it?") from None
    with opened:
        try:
            data = xr.load_dataset(opened, engine="h5netcdf").drop_encoding()
        except (OSError, ValueError, KeyError, RuntimeError):
            raise InputError(f"{file} is damaged, or is not a jbandit result.") from None
    if "jbandit_version" not in data.attrs:
        raise InputError(f"{file} is not a jbandit result.")
    if data.attrs["format_version"] > FORMAT_VERSION:
        raise InputError(f"{file} was written by jbandit {data.attrs['jbandit_version']}. Upgrade jbandit to open it.")
    data = _from_format_1(data) if data.attrs["format_version"] == 1 else data
    return data if "sees_all" in data else _with_traits_of_feedback(data)


def _with_traits_of_feedback(data: xr.Dataset) -> xr.Dataset:
    """Earlier results name a built-in kind. Those of format 1 tell only the learner's name and the kind of problem."""
    sees_all, discrete = [], []
    for name, text in zip(data["feedback"].values, data["settings"].values, strict=True):
        settings = json.loads(text)
        discrete.append(float("K" in settings["constants"]))
        is_leader = discrete[-1] and settings["learner"]["name"] in ("ftl", "lazy_ftl", "hedge")
        sees_all.append(float(getattr(Feedback, name).sees_all if name else is_leader))
    return data.assign(sees_all=("row", sees_all), discrete=("row", discrete))


def _from_format_1(data: xr.Dataset) -> xr.Dataset:
    """What format 2 added is marked as not known."""
    rows, runs = data.sizes["row"], data.sizes["run"]
    return data.assign(
        final_settled=(("row", "run"), np.full((rows, runs), np.nan, np.float32)),
        worst_regret=("row", np.full(rows, np.nan)),
        feedback=("row", np.full(rows, "", object)),
        first_nan=("row", np.full(rows, "", object)),
        seconds=("row", np.full(rows, np.nan)),
        played_by=("row", np.full(rows, "loop", object)),
        reacting=("row", np.full(rows, np.nan)),
    ).assign_attrs(format_version=2, recorded="[]")
