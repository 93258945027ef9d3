"""Any static comparator, started afresh on every interval between some cuts."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.module import Tree
from jbandit.core.states import scan, steady, typed_like
from jbandit.core.streams import Address, Stream
from jbandit.protocol import Comparator, Environment, History, Round


def interval_losses(
    horizon: int, env: Environment, comparator: Comparator, cuts: Array, seed: Array, run: Array, plays: Array | None
) -> Array:
    """Entry [i, j] is its loss on rounds cuts[i] + 1 to cuts[j + 1] of one run, or NaN if j < i or a solve failed.

    `cuts` rise from 0 to the horizon. An environment that reacts needs the learner's `plays`.
    """
    count = len(cuts) - 1

    def round_at(t: Array) -> Round:
        return Round.at(Address(seed, int(Stream.SCENE), run, t), env.draws())

    def advance(state: Tree, t: Array) -> tuple[Tree, Tree]:
        scene, later = env.reveal(state, round_at(t))
        return later if plays is None else env.reacted(later, plays[t - 1], round_at(t)), scene

    def keep(state: Tree, t: Array) -> tuple[Tree, Tree]:
        later, scene = advance(state, t)
        return later, comparator.kept(scene, round_at(t))

    def observe(states: tuple[Tree, Tree], t: Array) -> tuple[tuple[Tree, Tree], Tree]:
        state, scene = advance(states[0], t)
        watched, terms = jax.vmap(lambda own: comparator.observe(own, scene, round_at(t)), axis_size=count)(states[1])
        return (state, watched), terms

    def stretch(states: tuple[Tree, Tree], index: Array) -> tuple[tuple[Tree, Tree], Tree]:
        """The sums over one stretch, for the copy that began at each cut."""

        def step(t: Array, carry: Tree) -> Tree:
            states, terms = observe(carry[0], t)
            return typed_like(carry[0], states), jax.tree.map(jnp.add, carry[1], terms)

        watched = jax.tree.map(lambda each, first: each.at[index].set(first), states[1], comparator.init())
        return lax.fori_loop(cuts[index] + 1, cuts[index + 1] + 1, step, ((states[0], watched), nothing))

    def from_cut(start: Array) -> Array:
        def so_far(each: Array) -> Array:
            begun = (jnp.arange(count) >= start).reshape(-1, *[1] * (each.ndim - 2))
            return jnp.cumsum(jnp.where(begun, each[:, start], 0), axis=0)[None, ends]

        ends = jnp.maximum(jnp.arange(count), start)  # earlier ends repeat the first, to keep one shape
        later = jax.tree.map(lambda each: jnp.roll(each, -cuts[start], axis=0)[None], scenes)
        found = comparator.solve(History(cuts[ends + 1] - cuts[start], jax.tree.map(so_far, sums), later))
        solved = (found.solved is None or found.solved[0]) & (found.doubt is None or found.doubt[0] == 0)
        return jnp.where(solved & (jnp.arange(count) >= start), found.loss[0], jnp.nan)

    copies = jax.tree.map(lambda each: jnp.broadcast_to(each, (count, *jnp.shape(each))), comparator.init())
    first = steady(lambda states: observe(states, cuts[1])[0], (env.init(round_at(cuts[0])), copies))
    nothing = jax.tree.map(jnp.zeros_like, jax.eval_shape(observe, first, cuts[1])[1])
    sums = lax.scan(stretch, first, jnp.arange(count))[1] if nothing else {}
    scenes = scan(keep, first[0], jnp.arange(1, horizon + 1))[1] if comparator.replays else None
    return lax.map(from_cut, jnp.arange(count))
