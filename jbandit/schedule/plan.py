"""A study that has been checked, and is ready to be played."""

from typing import NamedTuple

from jbandit.engine.arena import Row
from jbandit.engine.program import Programs


class Plan(NamedTuple):
    rows: list[Row]
    runs: range  # empty if their number is still to be found
    seed: int
    precision: str
    scaling: str | None
    curves: int | None
    kept_runs: int  # how many runs keep their whole curves, if there are that many
    tail_risk: float | None
    programs: Programs
    interval: str = "auto"  # the kind that the result shows unless another is asked for
