"""Which leaves of a state need not be read for NaN in every round."""

from typing import NamedTuple

import jax.numpy as jnp

from jbandit.core.graph import WRITES, Graph, Node

# NaN in any operand of these gives NaN: in the same place, or somewhere.
_IN_PLACE = """abs add add_any clamp convert_element_type cos div exp expm1 log log1p logistic max min mul neg rsqrt
sin sqrt square sub tanh"""
_SOMEWHERE = "broadcast_in_dim concatenate cumsum dot_general reduce_sum reshape rev squeeze transpose"
_KEEPING = dict.fromkeys(_IN_PLACE.split(), 2) | dict.fromkeys(_SOMEWHERE.split(), 1)


class Lasting(NamedTuple):
    """NaN in such a leaf stays to the end, unless it came in one of the `written` parts, which are watched."""

    written: tuple[int, ...]


def lasting(graph: Graph, before: int, after: int) -> Lasting | None:
    """For a leaf that a round turns from one value into another, if NaN cannot pass through it unseen."""
    kept = {before: 2}
    for node in graph.nodes:
        if level := _level(graph, node, kept):
            kept[node.outputs[0]] = level
    if after in kept:
        return Lasting(())
    written = []
    while (node_before := graph.makers.get(after)) and node_before.name in ("dynamic_update_slice", "scatter"):
        written.append(node_before.inputs[1 if node_before.name == "dynamic_update_slice" else 2])
        after = node_before.inputs[0]
    return Lasting(tuple(written)) if after == before else None


def _level(graph: Graph, node: Node, kept: dict[int, int]) -> int:
    """2 if the output has NaN wherever the leaf had, 1 if it has some whenever the leaf had, or else 0."""
    levels = [kept.get(each, 0) for each in node.inputs]
    if not any(levels) or len(node.outputs) != 1 or not graph.size(node.outputs[0]):
        return 0
    if not jnp.issubdtype(graph.types[node.outputs[0]].dtype, jnp.floating):
        return 0
    if node.name == "select_n":
        return min(levels[1:]) if min(levels[1:]) == 2 or graph.size(node.inputs[0]) == 1 else 0
    if node.name in WRITES - {"dynamic_update_slice", "scatter"}:
        return levels[0]
    return min(max(levels), _KEEPING.get(node.name, 0))
