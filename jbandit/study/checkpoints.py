"""The rounds at which regret is recorded."""

from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.errors import InputError
from jbandit.protocol import Comparator

_DEFAULT, _DEFAULT_WHEN_COSTLY = 64, 24


def choose_checkpoints(wanted: Any, horizon: int, comparator: Comparator) -> np.ndarray:
    """Increasing rounds that end at the horizon, from a count, a list of rounds, "all" or None.

    A count is spread half evenly and half geometrically, so that curves are smooth on either kind of axis.
    """
    if wanted is None:
        wanted = _DEFAULT_WHEN_COSTLY if comparator.solves_each_prefix else _DEFAULT
    if isinstance(wanted, str):
        checks.checked("checkpoints", checks.choice("all"), wanted)
        wanted = horizon
    if isinstance(wanted, list | tuple | range | np.ndarray):
        listed = np.array([checks.checked("each of checkpoints", checks.count, each) for each in wanted], int)
        return np.union1d(listed[listed <= horizon], [horizon])
    count = min(checks.checked("checkpoints", checks.count, wanted), horizon)
    if count > 10**8:
        raise InputError(f"checkpoints: {count:,} of them are too many for memory. Use at most 100,000,000.")
    if count == horizon:
        return np.arange(1, horizon + 1)
    even = np.linspace(0, horizon, (count + 1) // 2 + 1)[1:]
    return np.unique(np.ceil(np.r_[even, np.geomspace(1, horizon, count // 2, endpoint=False)]).astype(int))
