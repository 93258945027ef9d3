"""What the loop can run, each written for one run: a game, and a comparator's survey of the scenes."""

import functools
from typing import NamedTuple

import jax.numpy as jnp

from jbandit.core.module import Array, Module, Tree, param
from jbandit.core.streams import Stream
from jbandit.engine.records import Records, Step, Total
from jbandit.errors import InputError
from jbandit.protocol import Comparator, Draws, Environment, Feedback, Learner, Round

Rounds = dict[Stream, Round]
StreamDraws = tuple[tuple[Stream, Draws], ...]


class Readings(NamedTuple):
    """What one round reports, by how the loop gathers it."""

    sums: dict[str, Tree]
    latest: dict[str, Tree]
    peaks: dict[str, Array]


class Process(Module):
    def draws(self) -> StreamDraws:
        raise NotImplementedError

    def init(self, rounds: Rounds) -> Tree:
        raise NotImplementedError

    def step(self, state: Tree, rounds: Rounds) -> tuple[Tree, Readings]:
        raise NotImplementedError

    def is_random(self) -> bool:
        """Whether runs can differ at all. If not, one run stands for all."""
        return any(any(draws) for _, draws in self.draws())


class Survey(Process):
    """A comparator watching an environment that does not react."""

    env: Environment
    comparator: Comparator

    def draws(self) -> StreamDraws:
        return ((Stream.SCENE, self.env.draws()),)

    def init(self, rounds: Rounds) -> Tree:
        return self.env.init(rounds[Stream.SCENE]), self.comparator.init()

    def step(self, state: Tree, rounds: Rounds) -> tuple[Tree, Readings]:
        scene, env_state = self.env.reveal(state[0], rounds[Stream.SCENE])
        watched, readings = _watch(self.comparator, state[1], scene, rounds)
        return (env_state, watched), readings


class Game(Process):
    """A learner playing an environment. The comparator comes along only if the environment reacts."""

    learner: Learner
    env: Environment
    comparator: Comparator | None
    records: Records = param(static=True)

    def draws(self) -> StreamDraws:
        return (
            (Stream.LEARNER, self.learner.draws()),
            (Stream.SCENE, self.env.draws()),
            (Stream.NOISE, self.env.noise_draws(self.learner.feedback)),
        )

    def init(self, rounds: Rounds) -> Tree:
        watched = self.comparator and self.comparator.init()
        last_play = self.env.switching() and self.learner.domain.center
        return self.learner.init(), self.env.init(rounds[Stream.SCENE]), watched, last_play

    def step(self, state: Tree, rounds: Rounds) -> tuple[Tree, Readings]:
        learner, env, kind = self.learner, self.env, self.learner.feedback
        before, env_before, watched, last_play = state
        scene, env_state = env.reveal(env_before, rounds[Stream.SCENE])
        round = rounds[Stream.LEARNER]
        context = env.forecasts(env_before, round.t) if kind is Feedback.FORECASTS else env.context(scene)
        round = round._replace(context=context)
        play, memo = self._act(before, round)
        queries = self._queries(play)
        answer = env.answer(scene, play, kind, rounds[Stream.NOISE])
        after = learner.update(before, memo, answer.feedback, round)
        if env.reacting:
            env_state = env.react(env_state, queries[0], rounds[Stream.SCENE])

        watched, readings = _watch(self.comparator, watched, scene, rounds)
        events = learner.events(before, round)
        if (switching := env.switching()) is not None:
            paid, last_play = switching.of(queries[0] - last_play), queries[0]
            answer, events = answer._replace(loss=answer.loss + paid), events | {"switching_loss": paid}
        readings.sums.update(loss=answer.loss, realised=answer.realised, events=events, records={})
        readings.latest.update(records={name: jnp.asarray(each, float) for name, each in learner.details().items()})
        readings.peaks.update(excess=functools.reduce(jnp.maximum, map(learner.domain.excess, queries)))
        step = Step(round.t, queries[0], answer.loss, answer.feedback, before, round.context, scene, env)
        for name, statistic in self.records:
            if isinstance(statistic, Total):
                readings.sums["records"][name] = jnp.asarray(statistic.statistic(step), float)
            else:
                readings.latest["records"][name] = jnp.asarray(statistic(step), float)
        return (after, env_state, watched, last_play), readings

    def _act(self, state: Tree, round: Round) -> tuple[Tree, Tree]:
        acted = self.learner.act(state, round)
        if not isinstance(acted, tuple) or len(acted) != 2:
            raise InputError(f"{self.learner.title()}: `act` must return (play, memo). The memo may be None.")
        return acted

    def _queries(self, play: Tree) -> tuple[Array, ...]:
        queries, wanted = self.learner.feedback.queries(play), self.learner.domain.shape
        for query in queries:
            if isinstance(query, tuple | list) or jnp.shape(query) != wanted:
                raise InputError(f"{self.learner.title()}: a play must be an array of shape {wanted}, not {query}.")
        return queries


def _watch(comparator: Comparator | None, state: Tree, scene: Tree, rounds: Rounds) -> tuple[Tree, Readings]:
    if comparator is None:
        return state, Readings({}, {}, {})
    state, terms = comparator.observe(state, scene, rounds[Stream.SCENE])
    return state, Readings({"comparator": terms}, {"scene": scene} if comparator.replays else {}, {})
