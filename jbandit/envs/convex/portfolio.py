"""Online portfolio selection."""

from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array

import jbandit.losses as losses
from jbandit.core import checks
from jbandit.core.module import Converted, derived, param
from jbandit.domains import Domain, Simplex
from jbandit.envs.convex.base import RecordedEnvironment
from jbandit.envs.data_file import FromMatrixFile, option
from jbandit.protocol import Problem


class Portfolio(RecordedEnvironment, FromMatrixFile):
    """The loss −ln(y_t·x) for weights x and a day's price relatives y_t, so final wealth is exp(−loss).

    Regret is against the best constantly rebalanced portfolio.
    """

    name = "portfolio"
    data: Converted[np.ndarray] = param(doc="days by assets", default=None, unset="read from path")
    kind: str | None = param(
        checks.choice("relatives", "prices", "growth", "returns", "percent"),
        "what the numbers are",
        default=None,
        unset="relatives or prices, where the numbers show which",
    )
    skip_gaps: bool | None = option(checks.flag, "drop the days with a missing price", unset="false")
    domain: Domain = derived()

    def prepare(self) -> dict[str, object]:
        from jbandit.data.prices import load_relatives

        options = self.dated_options("data", for_all=("skip_gaps", "columns"))
        relatives, found = load_relatives(self.source("data"), self.kind, **options)
        return {"data": relatives, "domain": Simplex(relatives.shape[1]), "found": found}

    def given(self, values: dict[str, Array]) -> Self:
        if (data := values.get("data")) is None:
            return super().given(values)
        if self.kind in ("returns", "percent"):
            data = 1 + (data / 100 if self.kind == "percent" else data)
        elif self.kind in ("prices", "growth"):
            data = jnp.vstack([data[: int(self.kind == "growth")], data[1:] / data[:-1]])
        return super().given(values | {"data": data})

    def about(self) -> str:
        days, assets = self.data.shape
        extent = f"from {self.data.min():.4g} to {self.data.max():.4g}"
        return f"{days:,} days of {assets:,} assets, with relatives {extent}{self.found}"

    def rows(self) -> np.ndarray:
        return self.data

    def family(self) -> losses.LogWealth:
        return losses.LogWealth()

    def problem(self, horizon: int, regret: str = "static") -> Problem:
        return super().problem(horizon, regret).hinting(portfolio=True)

    def known_constants(self, horizon: int) -> dict[str, float]:
        days = self.data[:horizon]
        # The gradient is −r/(r·x). Only its part within the simplex's plane matters.
        slopes = np.linalg.norm(self.domain.tangent(days), axis=1) / days.min(axis=1)
        return {"G": slopes.max(), "C": np.abs(np.log(days)).max(), "exp_concavity": 1.0}
