"""Compile for an H100 that is not there.

This needs `jax-cuda13-plugin` and `jax-cuda13-pjrt` at jaxlib's version, and `ptxas` and libdevice from a CUDA
toolkit. It needs no driver. Set JAX_PLATFORMS=cpu before JAX starts.
"""

import contextlib
import functools
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np
from jax.experimental import topologies

import jbandit as jb
from jbandit.core import compiling, machine
from jbandit.engine.kernel.launch import Kernel, compiled_in
from jbandit.engine.loop import Form, Span
from jbandit.schedule.cuts import log_slots
from jbandit.schedule.timetable import lay_out
from jbandit.study.expand import plan

_COMMON = {
    "threads_per_warp": 32,
    **dict.fromkeys(("threads_per_block_limit", "thread_dim_limit_x", "thread_dim_limit_y"), 1024),
    "thread_dim_limit_z": 64,
    "block_dim_limit_x": 2**31 - 1,
    **dict.fromkeys(("block_dim_limit_y", "block_dim_limit_z"), 2**16 - 1),
    **dict.fromkeys(("registers_per_core_limit", "registers_per_block_limit"), 2**16),
    "shared_memory_per_block": 48 * 2**10,
    **dict.fromkeys(("driver_version", "runtime_version", "compile_time_toolkit_version"), '"13.0.0"'),
}


class Card:
    def __init__(self, name: str, **specification: Any) -> None:
        self.name, self._specification = name, specification | _COMMON
        self.machine = machine.Machine(on_cpu=False, players=1, memory=specification["device_memory_size"] * 3 // 4)

    @functools.cached_property
    def device(self) -> Any:
        fields = " ".join(f"{key}: {value}" for key, value in self._specification.items())
        target = f'gpu_device_info {{ {fields} }} platform_name: "CUDA" device_description_str: "{self.name}"'
        target += " dnn_version_info { major: 9 minor: 12 }"
        return topologies.get_topology_desc(platform="cuda", target_config=target, topology="1x1x1").devices[0]

    def shapes(self, arrays: Any) -> Any:
        on_card = jax.sharding.make_single_device_sharding(self.device)
        return jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=on_card), arrays)

    def assumed(self) -> contextlib.AbstractContextManager[Any]:
        """Mosaic asks which card it traces for."""
        kind = jax.sharding.AbstractDevice(self.name, None, "cuda")
        return jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), (), abstract_device=kind))


H100 = Card(
    "NVIDIA H100 80GB HBM3",
    core_count=132,
    fpus_per_core=128,
    clock_rate_ghz=1.98,
    device_memory_size=79 * 2**30,
    memory_bandwidth=3_350_000_000_000,
    l2_cache_size=50 * 2**20,
    threads_per_core_limit=2048,
    shared_memory_per_block_optin=227 * 2**10,
    shared_memory_per_core=228 * 2**10,
    cuda_compute_capability="{ major: 9 feature_extension: ACCELERATED_FEATURES }",
)
T4 = Card(
    "Tesla T4",
    core_count=40,
    fpus_per_core=64,
    clock_rate_ghz=1.59,
    device_memory_size=14_900 * 2**20,
    memory_bandwidth=320_000_000_000,
    l2_cache_size=4 * 2**20,
    threads_per_core_limit=1024,
    shared_memory_per_block_optin=64 * 2**10,
    shared_memory_per_core=64 * 2**10,
    cuda_compute_capability="{ major: 7 minor: 5 }",
)


def compiled_into(folder: Path, lowered: Any) -> Any:
    """The executable. XLA and Mosaic leave what they made of it in the folder."""
    with mock.patch.dict(os.environ, MOSAIC_GPU_DUMP_TO=str(folder)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Error reading persistent compilation cache")  # which needs a real card
        return lowered.compile({"xla_dump_to": str(folder)})


@contextlib.contextmanager
def as_accelerator() -> Iterator[None]:
    """Cut, play and reduce as for one H100, though the CPU does the work."""
    with mock.patch.multiple(machine, on_cpu=lambda: False, here=lambda: H100.machine):
        yield


class Lowered(NamedTuple):
    program: Any
    lanes: int

    def compile_into(self, folder: Path) -> Any:
        return compiled_into(folder, self.program)


def lowered(card: Card, path: str, learner: jb.Learner, env: jb.Environment, **study: Any) -> Lowered:
    """The call that plays a span of rounds of a study's first piece, by the "loop" or by the "kernel"."""
    planned = plan(learner, env, **study)
    rows = {str(place): row for place, row in enumerate(planned.rows)}
    job = lay_out(rows, planned.programs, dict.fromkeys(rows, planned.runs), 0, card.machine)[0]
    loop, slots = job.program.loop, log_slots(job.rounds)
    form = Form(bulky=job.cut.bulky, watchful=not loop.parts.lasting) if path == "loop" else Form()
    with compiling.precision(job.program.dtype), as_accelerator():
        lanes = job.points(range(job.cut.points)), np.uint32(0), np.zeros(job.cut.runs, np.uint32)
        checkpoints = np.zeros(slots, np.int32)
        arguments = *lanes, loop.start.eval_shape(*lanes, slots, form.bulky), checkpoints, Span.of(0, 0, checkpoints)
        advance: Callable[..., Any] = functools.partial(loop._advance, form=form)
        if path == "kernel":
            advance = Kernel(loop, compiled_in(lanes[0]), interpret=False)._advance
        with card.assumed() if path == "kernel" else contextlib.nullcontext():
            return Lowered(
                jax.jit(advance, donate_argnums=3).lower(*card.shapes(arguments)),
                job.cut.points * job.cut.runs,
            )
