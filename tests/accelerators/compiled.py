"""Kernels as a card runs them: on the card if there is one, or else compiled for an H100 and run by `ptx_machine`."""

import importlib.util
import re
import tempfile
from pathlib import Path

import jax
import numpy as np
import pytest

from benchmarks import absent_gpu
from jbandit.engine.kernel import launch
from jbandit.engine.kernel.threads import OnCard

from accelerators.ptx_machine import Program

HAS_CARD = jax.default_backend() == "gpu"
needs_a_compiler = pytest.mark.skipif(
    not (HAS_CARD or importlib.util.find_spec("jax_cuda13_plugin")), reason="it needs a GPU, or JAX's CUDA plugin"
)


class Imitated:
    def launch(self, body, blocks, inputs, like):
        card = absent_gpu.H100
        with card.assumed(), tempfile.TemporaryDirectory() as folder:
            lowered = jax.jit(lambda *own: OnCard().launch(body, blocks, own, like)).lower(*card.shapes(inputs))
            absent_gpu.compiled_into(Path(folder), lowered)
            program = Program(next(Path(folder).glob("*.ptx")).read_text())
            order = _order_of_buffers(next(Path(folder).glob("*.log")).read_text())
        outputs = [jax.ShapeDtypeStruct((*each.shape, each.dtype.itemsize), np.uint8) for each in like]

        def call(*given):
            buffers = [np.array(each) for each in given] + [np.full(each.shape, 0xFF, np.uint8) for each in outputs]
            program.launch(blocks, [buffers[place].reshape(-1) for place in order])
            return buffers[len(given) :]

        # As bytes, since a callback's thread may not have 64-bit types.
        found = jax.pure_callback(call, outputs, *(jax.lax.bitcast_convert_type(each, np.uint8) for each in inputs))
        return [jax.lax.bitcast_convert_type(each, own.dtype) for each, own in zip(found, like, strict=True)]


def _order_of_buffers(passes):
    """Which of the inputs and outputs each of the kernel's parameters is, by the last form of its launch."""
    before, _, launched = passes.rpartition("gpu.launch_func")
    host, arguments = before.rpartition("IR Dump")[2], launched.partition("args(")[2].partition(")")[0]
    places = dict(re.findall(r"(%\w+) = llvm.getelementptr %\w+\[(\d+)\]", host))
    loaded = dict(re.findall(r"(%\w+) = llvm.load (%\w+) ", host))
    return [int(places.get(loaded[name], 0)) for name in re.findall(r"(%\w+) : !llvm.ptr", arguments)]


def threads():
    return OnCard() if HAS_CARD else Imitated()


def play_compiled_kernels(monkeypatch):
    monkeypatch.setenv("JBANDIT_KERNEL", "interpret")
    monkeypatch.setattr(launch, "Interpreted", threads)
