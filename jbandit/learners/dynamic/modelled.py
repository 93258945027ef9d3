"""The base of learners that charge the comparator only for departing from their models."""

import math
from collections.abc import Callable
from typing import Any

from jbandit.core import checks
from jbandit.core.module import Array, param
from jbandit.domains import Domain, Simplex
from jbandit.errors import InputError, NoBound
from jbandit.learners.dynamic.model import Model
from jbandit.protocol import Learner, Problem
from jbandit.protocol.problem import REGRETS


class Modelled(Learner):
    """P_Φ = Σ‖u_{t+1} − Φ(u_t)‖ is given, measured, or else bounded."""

    bounded_regrets = REGRETS
    bounds_reacting = True

    geometry: str = param(
        checks.choice("euclidean", "entropic"), '"euclidean" or "entropic"', default="euclidean", kw_only=True
    )
    model_path_length: Any = param(
        checks.non_negative,
        "P_Φ; it is measured if the comparator is the same in every run",
        default=None,
        kw_only=True,
    )

    def candidates(self) -> tuple[Model, ...]:
        """The models that the comparator may follow."""
        raise NotImplementedError

    @property
    def entropic(self) -> bool:
        return self.geometry == "entropic"

    def require(self, problem: Problem) -> None:
        if self.entropic and not isinstance(problem.domain, Simplex):
            raise InputError('the geometry "entropic" runs on the simplex only. Leave it out on other domains.')
        for model in self.candidates():
            model.require_fit(problem.domain, entropic=self.entropic)

    def details(self) -> dict[str, Array]:
        return {} if self.model_path_length is None else {"model_path_length": self.model_path_length}

    def remarks(self) -> tuple[str, ...]:
        if self.model_path_length is not None or math.isinf(length := self._ceiling()):
            return ()
        return (f"model_path_length cannot be measured here, so a default step and the bound take it as {length:.4g}",)

    def charged_length(self) -> float:
        """P_Φ, or an upper bound on it."""
        length = self._ceiling() if self.model_path_length is None else self.model_path_length
        if math.isinf(length):
            raise NoBound(
                "model_path_length is unknown, as it is measured only for a moving comparator that runs share"
            )
        return length

    def step_or(self, given: Any, default: Callable[[], float]) -> Any:
        try:
            return given or default()
        except NoBound as reason:
            raise InputError(f"it has no default step here: {reason}. Set eta.") from None

    def require_no_expansion(self) -> None:
        if any(model.expands(self.domain, self.problem.horizon, entropic=self.entropic) for model in self.candidates()):
            raise NoBound("its theorem does not cover a model that pulls two points apart")

    def _ceiling(self) -> float:
        """P + (T − 1)·max‖x − Φx‖ for the best model, or infinity."""
        problem = self.problem
        if not isinstance(self.domain, Domain) or (problem.regret != "static" and "P" not in problem.constants):
            return math.inf
        move = min(model.farthest_move(self.domain) for model in self.candidates())
        return move if math.isinf(move) else problem.path_length() + (problem.horizon - 1) * move
