"""Parameters that are worked out when a learner is tuned: multiples of a default, and formulas in the problem."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jbandit.core import checks
from jbandit.core.module import Module, param
from jbandit.errors import InputError, unknown
from jbandit.protocol.problem import CONSTANTS, Problem

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_FUNCTIONS: dict[str, Any] = {"min": min, "max": max, "ln": math.log} | {
    name: getattr(math, name) for name in ("sqrt", "log", "log2", "exp", "ceil", "floor")
}
_NAMES = ("T", "d", "D", "K", "N", "M", "sigma", *CONSTANTS)
_FACTOR_SUFFIX = ".times_default"  # of a swept factor's dotted name. Tables leave it off.


class Relative(Module):
    """What a learner's parameter may be in place of a value."""


class Times(Relative):
    name = "times"
    times_default: float = param(checks.positive, "the factor")
    of: Any = None  # what to multiply, if not the default

    def applied(self, value: Any) -> Any:
        if not is_multipliable(value):
            raise InputError("has no number as its default here, so `times` has nothing to multiply. Give a value.")
        if isinstance(value, Module):  # a schedule of steps
            return value.evolve(scale=self.times_default * value.scale)  # type: ignore[attr-defined]
        return self.times_default * value


class OfProblem(Relative):
    name = "of_problem"
    formula: Any = param(doc="a function of the problem, or a formula as text")

    def prepare(self) -> dict[str, object]:
        if not callable(self.formula):
            _compiled(checks.checked("formula", checks.text, self.formula))
        return {}

    def on(self, problem: Problem) -> Any:
        if callable(self.formula):
            return self.formula(problem)
        known = problem.quantities() | {"T": problem.horizon, "sigma": problem.noise}
        if "dim" in known:
            known |= {"d": known["dim"], "D": problem.domain.diameter}  # type: ignore[attr-defined]
        try:
            return _compiled(self.formula)(known)
        except KeyError as error:
            raise InputError(f"= {self.formula} needs {error.args[0]}, which this problem does not have.") from None
        except (ArithmeticError, TypeError, ValueError) as error:
            raise InputError(f"= {self.formula} has no value here: {error}.") from None


def times(factor: Any) -> Any:
    """That multiple of a parameter's default on each problem: `Exp3(eta=times(3))`.

    The factor may be a grid or a range, and is what tables show. A parameter that counts is rounded.
    """
    return Times(factor)


def of_problem(function: Callable[[Any], Any] | str) -> Any:
    """A parameter that is worked out from each `Problem`: `Exp3(eta=of_problem(lambda p: p.horizon**-0.5))`.

    It may also be a formula as text, such as "sqrt(ln(K) / T)", in T, d, D, K, N, M, sigma and the problem's constants.
    """
    return OfProblem(function)


def is_multipliable(value: Any) -> bool:
    if isinstance(value, Module):
        return "scale" in value.parameters()
    return not isinstance(value, bool) and isinstance(value, int | float | np.number | np.ndarray | jax.Array)


def as_shown(values: dict[str, Any]) -> dict[str, Any]:
    """Swept values by dotted name, with each multiple as its factor, and each formula as its text."""

    def shown(value: Any) -> Any:
        return value.formula if isinstance(value, OfProblem) else getattr(value, "times_default", value)

    return {key.removesuffix(_FACTOR_SUFFIX): shown(value) for key, value in values.items()}


def _compiled(formula: str) -> Callable[[dict[str, float]], float]:
    """Arithmetic only, so that a study file runs no code."""

    def of(node: ast.expr) -> Callable[[dict[str, float]], float]:
        match node:
            case ast.Constant(int() | float() as number):
                return lambda known: float(number)
            case ast.Name(name) if name in _NAMES:
                return lambda known: float(known[name])
            case ast.Call(ast.Name(name), [*arguments], []) if name in _FUNCTIONS:
                function = _FUNCTIONS[name]
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                function, arguments = _OPERATORS[type(sign)], [left, right]
            case ast.UnaryOp(ast.USub(), operand):
                function, arguments = operator.neg, [operand]
            case ast.Name(name) | ast.Call(ast.Name(name), _, []):
                raise unknown("name in a formula", name, [*_NAMES, *_FUNCTIONS])
            case _:
                raise SyntaxError
        parts = list(map(of, arguments))
        return lambda known: function(*(part(known) for part in parts))

    try:
        return of(ast.parse(formula.strip().replace("^", "**"), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f'cannot read {formula[:80]!r}. Write arithmetic, such as "2 * sqrt(d / T)".') from None
