"""The interface of a learner."""

import abc
import dataclasses
import inspect
import re
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jbandit.core import checks
from jbandit.core.module import Module, derived, has_grid, is_built_in
from jbandit.domains import Domain
from jbandit.errors import InputError, MissingConstant, NoBound, TuningError
from jbandit.protocol.feedback import Feedback
from jbandit.protocol.problem import Problem
from jbandit.protocol.relative import Relative, Times
from jbandit.protocol.round import Draws, Round

State = TypeVar("State")
Memo = TypeVar("Memo")
Settings = dict[str, object]
TAIL_RISK = 0.05  # by default, results hold the high-probability bound that fails at most this often
TUNINGS = ("paper", "practical", "given", "searched")
TUNING_DOC = "whose defaults to take, jbandit's or the paper's"
check_tuning = checks.choice("practical", "paper")


class Learner(Module, Generic[State, Memo]):
    """An online learner: a frozen pytree of hyperparameters, whose state is a separate value.

    A subclass sets `feedback` and writes `init`, `act` and `update`, as pure jnp for one run. They are
    called on the copy that `tuned` returns, so they can use `self.problem` and `self.domain`.
    """

    feedback: ClassVar[Feedback]  # which fixes the types of a play and of what `update` is told
    # Where `bound` holds: for which comparators, and whether against an adversary that reacts.
    bounded_regrets: ClassVar[tuple[str, ...]] = ("static",)
    bounds_reacting: ClassVar[bool] = False
    bounds_switching: ClassVar[bool] = False  # whether it counts switching costs
    bounds_heavy_tails: ClassVar[bool] = False  # whether all that it needs of the noise is its variance
    plays_any_shape: ClassVar[bool] = False  # of a built-in learner: whether its plays may be matrices
    recovers: ClassVar[bool] = (
        False  # whether no run can be stuck on a wrong choice, so intervals need not allow for it
    )
    main_parameters: ClassVar[tuple[str, ...] | None] = None  # for a tuned suite; by default its positive numbers

    problem: Problem = derived()
    was_searched: bool = derived(host=True)

    @abc.abstractmethod
    def init(self) -> State:
        """The state before round 1. Write `init(self, round)` to get the run's own draws, as a round 0."""

    @abc.abstractmethod
    def act(self, state: State, round: Round, /) -> tuple[Any, Memo]:
        """This round's play, and a memo for `update`. A memo describes its round, and never carries state."""

    @abc.abstractmethod
    def update(self, state: State, memo: Memo, feedback: Any, round: Round, /) -> State:
        """The state for the next round. Under `Delayed`, `state` has moved on since this round's `act`."""

    def draws(self) -> Draws:
        """The randomness that a round needs. By default it is `round.key`."""
        return Draws(on_demand=True)

    def facing(self, served: tuple[Feedback, ...]) -> Self:
        """For a learner that can work from several kinds of feedback: a copy that takes one of those `served`."""
        return self

    def require(self, problem: Problem) -> None:
        """Raise `InputError` if it cannot play this kind of problem."""

    def settings(self, problem: Problem) -> Settings:
        """The fields to fill in for this problem: defaults from theory, and derived parts."""
        return {}

    def defaults_from(self, problem: Problem) -> str:
        """What rankings say of its default parameters here: "paper", "practical" or, for your own learner, "given"."""
        if "tuning" in self.parameters() and (chosen := self.tuning) in TUNINGS:  # type: ignore[attr-defined]
            return chosen
        return "paper" if is_built_in(type(self)) else "given"

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        """The theorem's bound on expected regret after each number of `rounds`, or raise `NoBound`."""
        raise NoBound("no theorem is attached to this learner")

    def tail_bound(self, rounds: np.ndarray, risk: float) -> np.ndarray:
        """As `bound`, for realised regret, holding with probability at least 1 − `risk`."""
        raise NoBound("no high-probability theorem is attached to this learner")

    def remarks(self) -> tuple[str, ...]:
        """What a reader should know about how it was tuned, such as an estimated value. Each is a clause."""
        return ()

    def details(self) -> dict[str, ArrayLike]:
        """Numbers found in tuning that results keep for its row, such as "model_path_length"."""
        return {}

    def events(self, state: State, round: Round, /) -> dict[str, Array]:
        """Counts to sum over the rounds, read from the state that acts. Any "unconverged" fails the run."""
        return {}

    def tolerates(self, epsilon: float) -> bool:
        """For a learner of your own: whether rounding at this machine epsilon is known to leave the regret right."""
        return False

    @property
    def domain(self) -> Domain:
        """The set of plays. Among finitely many actions, it has only their `count`."""
        if self.problem is None:
            raise InputError(f"{self.title()} has no problem yet. Call `.tuned(env.problem(horizon))` first.")
        return cast(Domain, self.problem.domain)

    def bases(self) -> tuple["Learner[Any, Any]", ...]:
        """The tuned learners inside it, with all that their bounds need."""
        return ()

    def takes_first_round(self) -> bool:
        return bool(inspect.signature(self.init).parameters)

    def first_state(self, round: Round | None = None) -> State:
        """`init`, in whichever form it is written."""
        init: Callable[..., State] = self.init
        if not self.takes_first_round():
            return init()
        return init(Round.draw(self.draws(), 0) if round is None else round)

    def tuned(self, problem: Problem) -> Self:
        """A copy that is ready to play `problem`, with its defaults filled in."""
        if has_grid(self):
            raise InputError(f"{self.title()} holds a grid, which only `simulate` can run.")
        problem = problem.facing(getattr(self, "feedback", None))
        try:
            placed = self._with_values(problem).evolve(problem=problem)
            if len(problem.domain.shape) > 1 and is_built_in(self.act) and not self.plays_any_shape:
                raise InputError(f"it plays vectors, and a play here has the shape {problem.domain.shape}.")
            placed.require(problem)
            return placed.evolve(**placed.settings(problem))
        except TuningError as error:
            reason = error.reason
            # Learners inside it are named only if the user put them there.
            told = str(error) if any(isinstance(each, Learner) for each in vars(self).values()) else reason
        except MissingConstant as error:
            told = reason = (
                f"it has no default tuning here: {error}. Declare it in the environment's `constants`, or set the "
                "learner's parameters yourself."
            )
        except OverflowError:
            told = reason = "its tuning overflows. Bring the losses and parameters nearer to 1."
        except jax.errors.TracerBoolConversionError:
            told = reason = (
                "its tuning asks whether a traced parameter is true, as `self.eta or default` does. Write "
                "`default if self.eta is None else self.eta`, or use `jnp.where`."
            )
        except jax.errors.ConcretizationTypeError:
            told = reason = "its tuning needs the value of a traced parameter. Set the others too, or make it a number."
        except InputError as error:
            told = reason = str(error)
        refusal = TuningError(f"{self.title()}: {told}")
        refusal.reason = reason
        raise refusal

    def has_default(self, key: str) -> bool:
        value, default = getattr(self, key), self.parameters()[key].default
        return value is default or (isinstance(value, int | float | str | tuple) and value == default)

    def __post_init__(self) -> None:
        if self._relatives():  # `prepare` must wait for their values
            self._set(**{key: self._checked(field, getattr(self, key)) for key, field in self.parameters().items()})
        else:
            super().__post_init__()

    def _checked(self, field: dataclasses.Field[Any], value: Any) -> Any:
        if isinstance(value, Times) and value.of is None and field.default is dataclasses.MISSING:
            raise InputError(f"{self.title()}: {field.name} has no default for `times` to multiply. Give a value.")
        return value if isinstance(value, Relative) else super()._checked(field, value)

    def _relatives(self) -> dict[str, Any]:
        return {key: value for key in self.parameters() if isinstance(value := getattr(self, key), Relative)}

    def _with_values(self, problem: Problem) -> Self:
        """Multiples are of what it would be tuned to without any of them."""
        if not (relatives := self._relatives()):
            return self
        fields, values = self.parameters(), dict[str, Any]()
        multiples = {key: each for key, each in relatives.items() if isinstance(each, Times)}
        unscaled: Any = {key: fields[key].default if each.of is None else each.of for key, each in multiples.items()}
        plain = dataclasses.replace(self, **unscaled).tuned(problem) if multiples else None
        for key, each in relatives.items():
            try:
                value = each.applied(getattr(plain, key)) if key in multiples else each.on(problem)
            except InputError as error:
                raise InputError(f"{key} {error}") from None
            counts = re.search(r"\bint\b", str(fields[key].type)) and "float" not in str(fields[key].type)
            values[key] = max(round(value), int(value > 0)) if counts and isinstance(value, float) else value
        try:
            return dataclasses.replace(self, **values)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{self.title()}: ")) from None

    def guarantee(self, rounds: np.ndarray, risk: float | None = None) -> np.ndarray:
        """`bound`, or `tail_bound` at a `risk`, if the theorem covers this rule, comparator and adversary."""
        theorem = "bound" if risk is None else "tail_bound"
        if getattr(type(self), theorem) is getattr(Learner, theorem):
            return self.bound(rounds) if risk is None else self.tail_bound(rounds, risk)  # which say that there is none
        if not self.keeps(theorem):
            raise NoBound(f"{self.title()} changes the rule that its parent's theorem is about")
        if self.problem.regret not in self.bounded_regrets:
            raise NoBound(f"its theorem is not about {self.problem.regret} regret")
        if self.problem.reacting and not (self.bounds_reacting and self.problem.noise == 0):
            raise NoBound("its theorem does not cover an adversary that reacts to the plays")
        if self.problem.hints.switching is not None and not self.bounds_switching:
            raise NoBound("its theorem does not count switching costs")
        if (tail := self.problem.hints.noise_tail) and not (self.bounds_heavy_tails and tail > 2 and risk is None):
            raise NoBound(f"its theorem does not cover noise with {'heavy tails' if tail > 2 else 'no variance'}")
        rounds = np.asarray(rounds, float)
        return np.broadcast_to(self.bound(rounds) if risk is None else self.tail_bound(rounds, risk), rounds.shape)
