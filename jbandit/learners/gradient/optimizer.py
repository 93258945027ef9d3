"""Any optax optimiser as a learner."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp

from jbandit.core import checks
from jbandit.core.module import Array, Tree, param
from jbandit.errors import InputError
from jbandit.learners.gradient.base import GradientLearner
from jbandit.learners.parts.schedules import step_at, step_size
from jbandit.protocol import Problem, Round


class OptaxState(NamedTuple):
    x: Array
    optimizer: Tree


def _optimizer(value: Any) -> Any:
    import optax  # slow to import, and only needed here

    found = getattr(optax, value, None) if isinstance(value, str) else value
    if not callable(found) and not isinstance(found, optax.GradientTransformation):
        raise checks.refusal('an optax optimiser, its factory, or a name such as "adam"', value)
    return found


class Optax(GradientLearner):
    """Any optax optimiser, projected onto the domain after each step, from the centre.

    Give a name or factory with `eta`, as in `Optax("adam", eta=0.1)`, to sweep the step in one compilation.
    Or give a finished optimiser, such as `optax.chain(...)`, and no `eta`.
    """

    name = "optax"
    optimizer: Any = param(_optimizer, 'a name such as "adam", a factory, or an optimiser', static=True)
    eta: Any = param(step_size, "the learning rate: a number or a schedule", default=None)
    options: Any = param(
        checks.satisfying("a table", lambda value: isinstance(value, dict)),
        "the factory's other arguments",
        default=None,
    )

    def prepare(self) -> dict[str, Any]:
        if not callable(self.optimizer):
            if self.eta is not None or self.options:
                raise InputError("a finished optimiser takes no eta or options. Pass its factory instead.")
            return {}
        # Factories branch on their options, so these are compiled in.
        factory = functools.partial(self.optimizer, **self.options) if self.options else self.optimizer
        try:
            factory(learning_rate=1.0)
        except TypeError as error:
            raise InputError(f"the optimizer cannot be built from eta and these options: {error}") from None
        return {"optimizer": factory, "options": None}

    def require(self, problem: Problem) -> None:
        problem.convex_domain()
        if self.eta is None and callable(self.optimizer):
            raise InputError("give eta, the learning rate.")

    def init(self) -> OptaxState:
        x = jnp.asarray(self.domain.center)
        return OptaxState(x, self._built().init(x))

    def point(self, state: OptaxState) -> Array:
        return state.x

    def update(self, state: OptaxState, memo: None, gradient: Array, round: Round) -> OptaxState:
        step, inner = self._built().update(self.domain.tangent(gradient), state.optimizer, state.x)
        return OptaxState(self.domain.project(state.x + step), inner)

    def _built(self) -> Any:
        if not callable(self.optimizer):
            return self.optimizer
        return self.optimizer(learning_rate=lambda count: step_at(self.eta, count + 1))
