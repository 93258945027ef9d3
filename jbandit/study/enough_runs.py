"""How many runs a study needs for tight intervals, found on runs that it then leaves out.

A study that stops when its own interval looks tight stops most readily after a lucky spell, and then covers too
seldom. Here the number of runs is independent of the runs that are reported, so their intervals keep their coverage.
"""

import math
import warnings
from collections.abc import Callable

import numpy as np

from jbandit.analysis.result import Result
from jbandit.analysis.stats.statistics import CONFIDENCE, reach
from jbandit.schedule.plan import Plan
from jbandit.study.expand import most_seeds

_WIDTH = 0.04  # of a 95% interval, as a share of the mean or, if that is larger, of the runs' deviation
_LEAST, _MOST, _BUDGET_SECONDS = 64, 2**16, 300.0
_FIRST_PILOT_RUN = 2**31  # beyond any study's own
_PILOT_SHARE = 1 / 4


def enough_runs(study: Plan, play: Callable[[Plan], Result]) -> int:
    """Pilots grow until one has a quarter of the runs that it calls for, and so can be trusted to tell."""
    pilot, most = _LEAST, min(_MOST, most_seeds(study.rows))
    while True:
        runs = range(_FIRST_PILOT_RUN, _FIRST_PILOT_RUN + pilot)
        table = play(study._replace(runs=runs, kept_runs=min(study.kept_runs, _LEAST))).summary()
        size = np.fmax(table.regret.abs(), table.regret_se * math.sqrt(pilot))
        widths = ((table.regret_high - table.regret_low) / size.where(size > 0)).fillna(0)  # failed rows do not count
        # Student's part of a width narrows as 1/√n, and the allowance for one more run as 1/n.
        student = np.fmin(2 * reach(table.regret_se, pilot, 1 - CONFIDENCE) / size.where(size > 0), widths).fillna(0)
        root = (student + np.sqrt(student**2 + 4 * _WIDTH * (widths - student))) / (2 * _WIDTH)
        needed = _rounded_up(pilot * root.max() ** 2)
        affordable = min(most, max(_rounded_up(pilot * _BUDGET_SECONDS / table.seconds.sum() / 2), _LEAST))
        if pilot >= _PILOT_SHARE * min(needed, affordable):
            break
        pilot *= 4 if 4 * pilot <= _PILOT_SHARE * min(needed, affordable) else 2
    if needed > affordable:
        warnings.warn(
            f"Tight intervals would take about {needed:,} runs, and the budget allows {affordable:,}. "
            "Give `seeds` to choose for yourself.",
            stacklevel=5,
        )
    return min(needed, affordable)


def _rounded_up(runs: float) -> int:
    """To one of a few sizes for each doubling, so that a study that is run again comes to the same."""
    step = 2 ** max(math.floor(math.log2(max(runs, 1))) - 2, 6)
    return max(math.ceil(runs / step), 1) * step
