"""Blocks of threads in Pallas: on a card by Mosaic GPU, or anywhere in the interpreter."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.experimental import pallas
from jax.experimental.pallas import mosaic_gpu as mosaic
from jaxlib.mlir.dialects import math

THREADS = 128  # of a block: the warp group that Mosaic works in

Body = Callable[..., None]  # takes the threads, the block's number, and references to the inputs and the outputs


class Interpreted:
    def spread(self, number: Any) -> Array:
        return lax.broadcast(number, (THREADS,))

    def library(self, name: str, *numbers: Any) -> Array:
        return getattr(lax, name)(*numbers)

    def launch(self, body: Body, blocks: int, inputs: Sequence[Array], like: Sequence[Any]) -> Sequence[Array]:
        def block(*refs: Any) -> None:
            body(self, pallas.program_id(0), *refs)

        return pallas.pallas_call(block, _types(like), grid=(blocks,), interpret=True)(*inputs)


class OnCard:
    def __init__(self) -> None:
        self._layout = mosaic.Layout.WG_STRIDED((THREADS,), vec_size=1)

    def spread(self, number: Any) -> Array:
        if isinstance(number, np.uint64):  # Mosaic takes constants as signed
            return self.spread(number.view(np.int64)).astype(np.uint64)
        return mosaic.layout_cast(lax.broadcast(number, (THREADS,)), self._layout)

    def library(self, name: str, *numbers: Any) -> Array:
        """CUDA's own function, which XLA calls too. Pallas has no rule for it."""
        operation = getattr(math, "powf" if name == "pow" else name)
        like = jax.typeof(numbers[0])
        layout = self._layout if like.shape else mosaic.Layout.WG_SPLAT(())
        inlined = mosaic.inline_mgpu(
            arg_types=[layout] * len(numbers), return_type=mosaic.ShapeDtypeStruct(like.shape, like.dtype, layout)
        )
        laid_out = (
            each if isinstance(each, jax.core.Tracer) else lax.broadcast(each, (1,)).reshape(()) for each in numbers
        )
        return inlined(lambda _, first, *others: first._pointwise(operation, *others))(*laid_out)

    def launch(self, body: Body, blocks: int, inputs: Sequence[Array], like: Sequence[Any]) -> Sequence[Array]:
        def rounds(*refs: Any) -> None:
            body(self, lax.axis_index("block"), *refs)

        options = mosaic.CompilerParams(lowering_semantics=mosaic.LoweringSemantics.Lane)
        grid: dict[str, Any] = {"grid": (blocks,), "grid_names": ("block",)}
        return mosaic.kernel(rounds, out_type=_types(like), compiler_params=options, **grid)(*inputs)


def _types(arrays: Sequence[Any]) -> list[jax.ShapeDtypeStruct]:
    return [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in arrays]
