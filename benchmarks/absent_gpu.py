"""Compile for an H100 that is not there.

This needs `jax-cuda13-plugin` and `jax-cuda13-pjrt` at jaxlib's version, and `ptxas` and libdevice from a CUDA
toolkit. It needs no driver. Set JAX_PLATFORMS=cpu before JAX starts.
"""

import contextlib
import functools
import os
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

NAME = "NVIDIA H100 80GB HBM3"
MACHINE = machine.Machine(on_cpu=False, players=1, memory=60 * 2**30)
_SPECIFICATION = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 79 * 2**30,
    "memory_bandwidth": 3_350_000_000_000,
    "l2_cache_size": 50 * 2**20,
    "threads_per_warp": 32,
    "threads_per_core_limit": 2048,
    **dict.fromkeys(("threads_per_block_limit", "thread_dim_limit_x", "thread_dim_limit_y"), 1024),
    "thread_dim_limit_z": 64,
    "block_dim_limit_x": 2**31 - 1,
    **dict.fromkeys(("block_dim_limit_y", "block_dim_limit_z"), 2**16 - 1),
    **dict.fromkeys(("registers_per_core_limit", "registers_per_block_limit"), 2**16),
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    "shared_memory_per_core": 228 * 2**10,
    "cuda_compute_capability": "{ major: 9 feature_extension: ACCELERATED_FEATURES }",
    **dict.fromkeys(("driver_version", "runtime_version", "compile_time_toolkit_version"), '"13.0.0"'),
}


@functools.cache
def _device() -> Any:
    fields = " ".join(f"{key}: {value}" for key, value in _SPECIFICATION.items())
    target = f'gpu_device_info {{ {fields} }} platform_name: "CUDA" device_description_str: "{NAME}"'
    target += " dnn_version_info { major: 9 minor: 12 }"
    return topologies.get_topology_desc(platform="cuda", target_config=target, topology="1x1x1").devices[0]


@contextlib.contextmanager
def as_accelerator() -> Iterator[None]:
    """Cut, play and reduce as for one H100, though the CPU does the work."""
    with mock.patch.multiple(machine, on_cpu=lambda: False, here=lambda: MACHINE):
        yield


class Lowered(NamedTuple):
    program: Any
    lanes: int
    options: dict[str, Any]

    def compile_into(self, folder: Path) -> Any:
        """The executable. XLA and Mosaic leave what they made of it in the folder."""
        with mock.patch.dict(os.environ, MOSAIC_GPU_DUMP_TO=str(folder)):
            return self.program.compile(self.options | {"xla_dump_to": str(folder)})


def lowered(path: str, learner: jb.Learner, env: jb.Environment, **study: Any) -> Lowered:
    """The call that plays a span of rounds of a study's first piece, by the "loop" or by the "kernel"."""
    planned = plan(learner, env, **study)
    rows = {str(place): row for place, row in enumerate(planned.rows)}
    job = lay_out(rows, planned.programs, dict.fromkeys(rows, planned.runs), 0, MACHINE)[0]
    loop, slots, card = job.program.loop, log_slots(job.rounds), jax.sharding.SingleDeviceSharding(_device())
    kind = jax.sharding.AbstractMesh((), (), abstract_device=jax.sharding.AbstractDevice(NAME, None, "cuda"))
    with compiling.precision(job.program.dtype), as_accelerator():
        lanes = job.points(range(job.cut.points)), np.uint32(0), np.zeros(job.cut.runs, np.uint32)
        checkpoints = np.zeros(slots, np.int32)
        arguments = *lanes, loop.start.eval_shape(*lanes, slots), checkpoints, Span.of(0, 0, checkpoints)
        shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=card), arguments)
        advance: Callable[..., Any] = functools.partial(loop._advance, form=Form())
        if path == "kernel":
            advance = Kernel(loop, compiled_in(lanes[0]), interpret=False)._advance
        with jax.sharding.use_abstract_mesh(kind) if path == "kernel" else contextlib.nullcontext():
            return Lowered(
                jax.jit(advance, donate_argnums=3).lower(*shapes),
                job.cut.points * job.cut.runs,
                compiling.GPU_OPTIONS if path == "loop" else {},
            )
