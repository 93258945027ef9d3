"""One study, with a learner defined in `__main__`, run in the way that the first argument names."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import jax
import jax.numpy as jnp

import jbandit as jb
from jbandit.core import machine
from jbandit.schedule import cuts
from jbandit.schedule.jobs import Job


class SignDescent(jb.Learner):
    feedback = jb.Feedback.GRADIENT
    eta: float

    def init(self):
        return self.domain.center

    def act(self, x, round):
        return x, None

    def update(self, x, memo, gradient, round):
        return self.domain.project(x - self.eta * jnp.sign(gradient) * jax.random.uniform(round.key))


LEARNERS = [SignDescent(jb.grid(0.1, 0.2)), jb.learners.TwoPointScrible(0.1, 0.5)]
ENV = jb.envs.Quadratic([1, 1], jb.domains.Polytope([[-1, 0], [0, -1], [1, 2]], [1, 1, 1]), spread=1, noise=0.1)
STUDY = {"horizon": 15, "seeds": 1501, "precision": "float64"}


def on_dask(out):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, local_directory=out.parent) as cluster, Client(cluster) as client:
        workers, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            while not (busy := [address for address, tasks in client.processing().items() if tasks]):
                time.sleep(0.01)
            os.kill(workers[busy[0]], signal.SIGKILL)
            killed.append(busy[0])

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        jb.simulate(LEARNERS, ENV, **STUDY, out=out, executor=client.get_executor())
        assert killed
        command = ["run", "second-query", "--out", out / "cli", "--scheduler", cluster.scheduler_address]
        subprocess.run([sys.executable, "-m", "jbandit", *command], check=True)


if __name__ == "__main__":
    if sys.argv[1] == "dask":
        on_dask(Path(sys.argv[2]))
    else:
        # The first device stands for the CPU and three for cards. Only one of the learners repays a card.
        jax.config.update("jax_num_cpu_devices", 4)
        used, start = set(), Job.points
        machine.on_cpu = lambda: jax.default_device.value == jax.devices()[0]
        machine.devices = lambda: [jax.default_device.value] if jax.default_device.value else jax.devices()[1:]
        cuts._repays = lambda program, operations, horizon, points, *_: points > 1
        Job.points = lambda job, *args: used.add((job.cut.on_host, jnp.zeros(()).device.id)) or start(job, *args)
        jb.simulate(LEARNERS, ENV, **STUDY, out=sys.argv[2])
        assert used - {(False, 0)} == {(True, 0), (False, 1), (False, 2), (False, 3)}, used
