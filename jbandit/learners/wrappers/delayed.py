"""Feedback that comes late, or in batches."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.core import checks, jaxprs
from jbandit.core.module import Tree, is_built_in, param
from jbandit.core.states import steady, typed_like
from jbandit.errors import InputError, NoBound
from jbandit.learners.wrappers.base import Wrapper
from jbandit.protocol import Feedback, Learner, Problem, Round, Settings


class _Pending(NamedTuple):
    """What `update` will need of a round."""

    memo: Tree
    feedback: Tree
    normal: Array
    uniform: Array
    context: Tree


class _State(NamedTuple):
    base: Tree
    pending: _Pending  # a ring, with round t at t modulo its length
    events: dict[str, Array]  # of the states that the last hand-over passed through


class Delayed(Wrapper):
    """Any learner, with each round's feedback held back for `delay` rounds, and handed over `batch` rounds at a time.

    The learner acts in every round on what it has had so far. Its `update` gets the rounds in order, each with its own
    memo, context, draws and number. So a memo must describe its round, and never carry state. The base keeps its own
    tuning, and its theorem does not cover a wait.

    >>> result = jb.simulate(Delayed(jb.learners.UCB1(), delay=50), jb.envs.Arms([0.3, 0.5]), horizon=1000, seeds=64)
    """

    name = "delayed"
    bounds_heavy_tails = bounds_switching = True
    delay: int = param(checks.integer(0), "the rounds before feedback arrives", default=0, static=True)
    batch: int = param(checks.count, "the rounds whose feedback arrives together", default=1, static=True)

    def init(self, round: Round | None = None) -> Tree:
        state = self.base.first_state(round)
        if not self._waits():
            return state
        example = (round or Round.draw(self.draws(), 0))._replace(t=jnp.ones((), int))
        feedback = self._feedback_like(jax.eval_shape(self.base.act, jax.tree.map(jnp.asarray, state), example)[0])
        state = steady(lambda own: self.base.update(own, self.base.act(own, example)[1], feedback, example), state)
        if _has_own_update(self.base):
            _require_no_state_in_memo(self.base, state, feedback, example)
        memo, events = jax.eval_shape(lambda: (self.base.act(state, example)[1], self.base.events(state, example)))
        one = _Pending(memo, feedback, example.normal, example.uniform, example.context)
        rings = jax.tree.map(lambda leaf: jnp.zeros((self._length(), *leaf.shape), leaf.dtype), one)
        return _State(state, rings, {name: jnp.zeros(each.shape) for name, each in events.items()})

    def act(self, state: Tree, round: Round) -> tuple[Tree, Tree]:
        return self.base.act(self._of_base(state), round)

    def update(self, state: Tree, memo: Tree, feedback: Any, round: Round) -> Tree:
        if not self._waits():
            return self.base.update(state, memo, feedback, round)
        now = _Pending(memo, feedback, round.normal, round.uniform, round.context)
        pending = jax.tree.map(lambda ring, leaf: _written(ring, leaf, round.t % self._length()), state.pending, now)

        def learn(place: Array, carry: tuple[Tree, Tree]) -> tuple[Tree, Tree]:
            own, age = carry[0], self.delay + self.batch - 1 - place
            t = round.t - age
            past = jax.tree.map(lambda ring: lax.dynamic_index_in_dim(ring, t % len(ring), keepdims=False), pending)
            address = round.address and round.address._replace(t=round.address.t - age)
            then = Round(t, past.normal, past.uniform, address, past.context, round.before)
            events = jax.tree.map(lambda total, each: total + (place > 0) * each, carry[1], self.base.events(own, then))
            return typed_like(carry, (self.base.update(own, past.memo, past.feedback, then), events))

        waiting = state.base, jax.tree.map(jnp.zeros_like, state.events)
        own, events = lax.cond(
            self._is_due(round.t), lambda: lax.fori_loop(0, self.batch, learn, waiting), lambda: waiting
        )
        return _State(own, pending, events)

    def events(self, state: Tree, round: Round) -> dict[str, Array]:
        """Each state that the base passes through counts once, however many rounds it acts in."""
        if not self._waits():
            return self.base.events(state, round)
        is_new = (round.t == 1) | self._is_due(round.t - 1)
        own = self.base.events(state.base, round._replace(t=jnp.maximum(round.t - self.delay, 1)))
        return jax.tree.map(lambda passed, each: passed + is_new * each, state.events, own)

    def ellipsoid_directions(self, state: Tree, u: Array, round: Round) -> tuple[Array, Array]:
        return super().ellipsoid_directions(self._of_base(state), u, round)

    def settings(self, problem: Problem) -> Settings:
        return super().settings(problem.hinting(late=problem.hints.late or self._waits()))

    def require(self, problem: Problem) -> None:
        if self.feedback is Feedback.FORECASTS and self._waits():
            raise InputError(f"{self.base.title()} sees forecasts before it plays, and has no feedback to hold back.")

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        return self._unless_late(rounds, None)

    def tail_bound(self, rounds: np.ndarray, risk: float) -> np.ndarray:
        return self._unless_late(rounds, risk)

    def _unless_late(self, rounds: np.ndarray, risk: float | None) -> np.ndarray:
        if self._waits():
            raise NoBound(f"the theorem of {self.base.title()} needs feedback in the same round")
        return self.base.guarantee(rounds, risk)

    def _waits(self) -> bool:
        return self._length() > 1

    def _is_due(self, t: Array) -> Array:
        """Whether a batch is handed over at the end of round t."""
        return (t > self.delay) & ((t - self.delay) % self.batch == 0)

    def _length(self) -> int:
        return self.delay + self.batch

    def _of_base(self, state: Tree) -> Tree:
        return state.base if self._waits() else state

    def _feedback_like(self, play: Tree) -> Tree:
        match self.feedback:
            case Feedback.VALUE | Feedback.ACTION_LOSS:
                return jnp.zeros(())
            case Feedback.TWO_VALUES:
                return jnp.zeros(()), jnp.zeros(())
            case Feedback.SEVERAL_POINTS:
                return jnp.zeros(play[1].shape[:1]), jnp.zeros(play[1].shape)
            case Feedback.ALL_LOSSES:
                return jnp.zeros(self.domain.count)  # type: ignore[attr-defined]
        return jnp.zeros(self.domain.shape)


def undelayed(learner: Learner) -> Learner:
    """A tuned learner with every wait inside it taken out."""

    def prompt(part: Tree) -> Tree:
        return part.evolve(base=undelayed(part.base), delay=0, batch=1) if isinstance(part, Delayed) else part

    return jax.tree.map(prompt, learner, is_leaf=lambda part: isinstance(part, Delayed))


def _has_own_update(learner: Learner) -> bool:
    return not is_built_in(learner.update) or (isinstance(learner, Wrapper) and _has_own_update(learner.base))


def _require_no_state_in_memo(base: Learner, state: Tree, feedback: Tree, round: Round) -> None:
    """Refuse a part of the state that reaches the next state only by way of the memo, which is stale by then."""

    def next_state(acting: Tree, learning: Tree) -> Tree:
        return base.update(learning, base.act(acting, round)[1], feedback, round)

    names = [f"state{jax.tree_util.keystr(path)}" for path, _ in jax.tree.leaves_with_path(state)]
    labels = [frozenset([(name, role)]) for role in ("acting", "learning") for name in names]
    for name, reached in zip(names, jaxprs.sources(jax.make_jaxpr(next_state)(state, state), labels), strict=True):
        if (name, "acting") in reached and (name, "learning") not in reached:
            raise InputError(
                f"{base.title()} passes {name} to `update` in its memo, so late feedback would undo what came in "
                "between. Let the memo describe its round, such as the play, and let `update` use its own state."
            )


def _written(ring: Array, value: Any, place: Array) -> Array:
    return lax.dynamic_update_index_in_dim(ring, typed_like(ring, value), place, 0)
