"""Steps that say when something happens."""

from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
from jax import Array

from jbandit.core import checks
from jbandit.core.module import Tree
from jbandit.errors import InputError, unknown
from jbandit.policies import Oracle
from jbandit.protocol import Learner
from jbandit.study.expand import tuned_on
from jbandit.verification.check import ProofStep, require
from jbandit.verification.proof.rules import ROUNDING
from jbandit.verification.transcript import Transcript

When = Iterable[int] | Callable[[Transcript], Iterable[int]]


def counts(event: str, rounds: When) -> ProofStep:
    """It reports this event, as results count it, once in each of these rounds and in no other."""
    due = _as_function(rounds)

    def count(run: Transcript) -> None:
        if event not in run.turns.events:
            raise unknown("event", event, run.turns.events)
        _require_times(f"its count of {event}", run.turns.events[event], due(run), run)

    return count


def restarts(rounds: When, base: Learner | None = None) -> ProofStep:
    """From each of these rounds to the next, it plays as a new `base` that is tuned for that many rounds would.

    So it keeps neither its state nor its step's schedule. By default the base is the learner itself, as in round 1.
    """
    due = _as_function(rounds)

    def restart_times(run: Transcript) -> None:
        starts, T = sorted({1, *due(run)}), len(run.t)
        if len(starts) < 2 or starts[1] > T:
            raise InputError(f"no restart is due within the horizon of {T}. Raise it, or shorten the period.")
        if "restarts" in run.turns.events:
            counts("restarts", starts[1:])(run)
        lengths, fresh = np.diff(starts).tolist(), np.array(run.plays, float)
        for start, length in zip(starts, [*lengths, max(lengths[-1], T + 1 - starts[-1])], strict=True):
            if start <= T:
                epoch = run.learner.problem.epoch(length, "static")
                anew = run.learner if base is None else tuned_on(base, run.env, epoch)
                fresh[start - 1 :] = run.echo(anew, start)
        is_same = np.abs(run.plays - fresh) <= ROUNDING * np.abs(run.plays).max()
        require(is_same, "it plays {}, and after a restart it would play {}", run.plays, fresh)

    return restart_times


def oracle_calls(rounds: When) -> ProofStep:
    """Its `oracle` is really called once in each of these rounds and in no other, and it reports just those calls."""
    due = _as_function(rounds)

    def oracle_call_times(run: Transcript) -> None:
        if not isinstance(getattr(run.learner, "oracle", None), Oracle):
            raise InputError(f"{run.learner.title()} has no `oracle` to watch. Use counts('oracle_calls', rounds).")
        calls: list[int] = []
        run.echo(run.learner.evolve(oracle=_Watched(run.learner.oracle, lambda t: calls.append(int(t)))))
        jax.effects_barrier()
        _require_times("the number of calls", np.sum(np.array(calls, int)[:, None] == run.t, axis=0), due(run), run)
        counts("oracle_calls", due)(run)

    return oracle_call_times


class _Watched(Oracle):
    oracle: Oracle
    note: Callable[[Array], None]

    def init(self, policies: Any, rounds: int) -> Tree:
        return self.oracle.init(policies, rounds)

    def observe(self, policies: Any, summary: Tree, context: Tree, losses: Array, t: Array) -> Tree:
        return self.oracle.observe(policies, summary, context, losses, t)

    def best(self, policies: Any, summary: Tree, round: Any) -> Tree:
        jax.debug.callback(self.note, round.t)
        return self.oracle.best(policies, summary, round)


def _as_function(rounds: When) -> Callable[[Transcript], list[int]]:
    if callable(rounds):
        return lambda run: list(rounds(run))
    if not isinstance(rounds, Iterable):
        raise InputError(f"rounds {checks.refusal('a list of rounds, or a function of the run', rounds)}")
    listed = [checks.checked("each round", checks.count, t) for t in rounds]
    return lambda run: listed


def _require_times(subject: str, found: Any, due: list[int], run: Transcript) -> None:
    found, wanted = np.asarray(found, int), np.isin(run.t, due).astype(int)
    require(found == wanted, subject + " is {}, and should be {}", found, wanted)
