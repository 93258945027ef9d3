"""Every way of placing the work gives the same runs."""

import os
import re
import subprocess
import sys

import jax
import numpy as np
import pytest

import jbandit as jb
from jbandit.core import compiling, machine
from jbandit.engine.loop import Form, Span
from jbandit.engine.program import Programs
from jbandit.schedule.cuts import Cut
from jbandit.schedule.timetable import job_of
from jbandit.study.expand import plan

from contract.cases import CASES
from study import scale_out_script
from study.scale_out_script import ENV, LEARNERS, STUDY


@pytest.fixture(scope="module")
def on_one_device():
    return jb.simulate(LEARNERS, ENV, **STUDY).data.final_regret


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
@pytest.mark.parametrize("way", ["devices", "dask"])
@pytest.mark.slow
def test_several_devices_and_a_dask_cluster_that_loses_a_worker(way, tmp_path, on_one_device):
    command = [sys.executable, scale_out_script.__file__, way, tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"JAX_PLATFORMS": "cpu"})
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(jb.load(tmp_path / "out").data.final_regret, on_one_device, atol=1e-8)


@pytest.mark.slow
def test_shards(tmp_path, on_one_device):
    *early, last = [jb.simulate_shard(LEARNERS, ENV, **STUDY, shard=(i, 3), out=tmp_path) for i in (3, 1, 2)]
    assert early == [None, None]
    np.testing.assert_allclose(last.data.final_regret, on_one_device, atol=1e-8)


@pytest.mark.slow
def test_an_accelerators_tiles_give_the_same_runs(monkeypatch, on_one_device):
    monkeypatch.setattr(machine, "on_cpu", lambda: False)
    with jax.default_device(jax.devices()[0]):
        np.testing.assert_allclose(jb.simulate(LEARNERS, ENV, **STUDY).data.final_regret, on_one_device, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.learner.title()}-{case.env.title()}")
def test_programs_lower_for_accelerators_without_host_callbacks(case):
    rows = plan(case.learner, case.env, horizon=100, seeds=8, regret=case.regret, precision="float32").rows
    job = job_of(dict(enumerate(rows)), Programs(), range(len(rows)), range(8), Cut(len(rows), 8, True), 0)
    runs = np.arange(8, dtype=np.uint32)

    def whole_run(points, seed, rounds):
        begun = job.program.loop._start(points, seed, runs, 2)
        span = Span(rounds[0], rounds[1], rounds[0])
        return job.program.loop._advance(points, seed, runs, begun, rounds, span, Form()).carry.tally.sums["loss"]

    with compiling.precision("float32"):
        points = job.points(range(len(rows)))
        leaves, structure = jax.tree.flatten((points, np.uint32(0), np.zeros(2, np.int32)))
        flat = jax.jit(lambda *leaves: whole_run(*jax.tree.unflatten(structure, leaves)))
        exported = jax.export.export(flat, platforms=["cuda", "tpu"])(*leaves)
    assert "stablehlo.while" in exported.mlir_module()
    assert not re.search(r"custom_call @\S*callback|stablehlo\.(send|recv|infeed|outfeed)", exported.mlir_module())
