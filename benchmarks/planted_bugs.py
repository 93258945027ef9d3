"""Plant bugs in a temporary copy of jbandit's source, one at a time, and count those that `jbandit verify` catches.

    python benchmarks/planted_bugs.py           # every bug
    python benchmarks/planted_bugs.py restart   # those whose names hold this text

For each it runs the checks, and if they pass the quick claims, whose names hold the learner's. With no text,
it also runs each check on a learner that never updates. It exits with 1 if a bug or such a learner gets through.
"""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from jbandit.verification.built_in import built_in_checks
from jbandit.verification.check import Check, examine

PACKAGE = Path(__file__).parent.parent / "jbandit"


class Bug(NamedTuple):
    name: str
    learner: str  # as `jbandit verify` names it
    file: str
    right: str
    wrong: str

    def planted(self, source: str) -> str:
        if source.count(self.right) != 1:
            raise ValueError(f"{self.name}: {self.file} must hold {self.right!r} once.")
        return source.replace(self.right, self.wrong)


def bugs_in(file: str, learner: str, *changes: tuple[str, str, str]) -> list[Bug]:
    return [Bug(name, learner, f"{file}.py", right, wrong) for name, right, wrong in changes]


BUGS = [
    *bugs_in(
        "learners/bandit_convex/fkm",
        "FKM",
        ("FKM's estimate lacks its factor d", "self.domain.degrees / self.delta", "1 / self.delta"),
        ("FKM's domain is not shrunk", "self.domain.inset(self.delta).project", "self.domain.project"),
    ),
    *bugs_in(
        "learners/bandit_convex/two_point_fkm",
        "two-point FKM",
        ("two-point FKM's estimate lacks its ½", "(2 * self.delta)", "self.delta"),
    ),
    *bugs_in(
        "learners/bandit_convex/scrible",
        "SCRiBLe",
        ("SCRiBLe's estimate lacks its factor d", "self.domain.degrees / self.delta", "1 / self.delta"),
    ),
    *bugs_in(
        "learners/bandit_convex/two_point_scrible",
        "two-point SCRiBLe",
        ("two-point SCRiBLe's estimate lacks its ½", "(2 * self.delta)", "self.delta"),
        ("two-point SCRiBLe ignores its second value", "(values[0] - values[1])", "2 * values[0]"),
    ),
    *bugs_in(
        "barriers/newton",
        "two-point SCRiBLe",
        ("a Cholesky ellipsoid's estimate has A⁻¹ for A⁻ᵀ", "factor.backward(u))", "factor.forward(u))"),
    ),
    *bugs_in(
        "barriers/radial",
        "SCRiBLe, on a box",
        ("the box's barrier claims ν = 1", "return float(self.center.shape[0])", "return 1.0"),
    ),
    *bugs_in(
        "learners/bandit_convex/hazan_levy",
        "Hazan–Levy",
        ("Hazan–Levy's ellipsoid does not shrink", "normal), ridge=self.eta * self.alpha * round.t)", "normal))"),
    ),
    *bugs_in(
        "learners/bandit_convex/kernel_weights",
        "kernel weights",
        ("kernel weights forget the segments' lengths", "1 / along, 0)", "1.0, 0)"),
    ),
    *bugs_in(
        "learners/gradient/restarting_ogd",
        "restarting OGD",
        ("restarting OGD keeps its point", "s == self.period, self.init()", "False, self.init()"),
        ("restarting OGD keeps its step's schedule", "step_at(self.eta, s)", "step_at(self.eta, round.t)"),
        ("restarting OGD never restarts", "s = place_in(self.period, round.t)", "s = round.t + self.period"),
    ),
    *bugs_in(
        "learners/wrappers/restart",
        "restart",
        ("restarts come a round late", "(t - 1) % period + 1", "(t - 1) % (period + 1) + 1"),
    ),
    *bugs_in(
        "learners/wrappers/epochs",
        "doubling",
        ("doubling and restart keep their base's state", "lax.cond(next_t == 1,", "lax.cond(next_t == 0,"),
    ),
    *bugs_in(
        "learners/bandit_convex/egs",
        "restarting EGS",
        ("restarting EGS keeps its point", "round.t % self.period == 0", "False"),
    ),
    *bugs_in(
        "learners/gradient/ogd",
        "OGD, a moving",
        ("OGD's step ignores the path length", "D**2 + 2 * D * path_length) / problem", "D**2) / problem"),
    ),
    *bugs_in(
        "learners/gradient/ons",
        "ONS",
        ("ONS never updates its matrix", "state.matrix + jnp.outer(gradient, gradient)", "state.matrix"),
    ),
    *bugs_in(
        "learners/gradient/dynamic_fixed_share",
        "Fixed Share",
        ("Fixed Share shares nothing", "self.share / len(weights) + (1 - self.share) * weights", "weights"),
    ),
    *bugs_in(
        "learners/weighting",
        "Ader",
        ("Ader's prior is uniform", "np.log(prior(len(points))) - self.rate", "-self.rate"),
    ),
    *bugs_in(
        "learners/gradient/optimistic_ogd",
        "optimistic OGD",
        ("optimistic OGD ignores its hint", "return state.x, None", "return state.y, None"),
    ),
    *bugs_in(
        "learners/forecasting/planning",
        "HC",
        ("planners ignore the price", "start, self.price,", "start, 0.0,"),
    ),
    *bugs_in(
        "learners/forecasting/arrows",
        "ARROWS",
        ("ARROWS does not centre its bin", "blocks - unmatched * (total / size)", "blocks"),
    ),
    *bugs_in(
        "learners/forecasting/means",
        "restarted mean",
        ("the restarted mean never restarts", "/ place_in(self.period, round.t)", "/ round.t"),
    ),
    *bugs_in(
        "learners/contextual/lazy_ftl",
        "Lazy FTL",
        ("Lazy FTL calls the oracle each round", "call_if(_is_power_of_two(round.t),", "call_if(round.t > 0,"),
    ),
    *bugs_in(
        "learners/contextual/epsilon_greedy",
        "ε-greedy",
        ("ε-greedy does not weight its losses", "loss / memo.probability", "loss"),
    ),
    *bugs_in(
        "learners/contextual/linucb",
        "LinUCB",
        ("LinUCB is greedy", "predicted.losses - self.radius * predicted.widths()", "predicted.losses"),
    ),
    *bugs_in(
        "learners/contextual/exp3_ix",
        "Exp3-IX",
        ("Exp3-IX lacks its γ", "(drawn.probability + self.gamma)", "drawn.probability"),
    ),
    *bugs_in(
        "learners/contextual/exp4",
        "Exp4",
        ("Exp4 is tuned with K for M", "(policies.M * problem.horizon)", "(self.problem.actions * problem.horizon)"),
    ),
    *bugs_in(
        "learners/contextual/hedge",
        "Hedge",
        ("Hedge's bound is twice too large", "self.eta * rounds / 8", "self.eta * rounds * 3 / 8"),
    ),
    *bugs_in(
        "learners/contextual/ucb1",
        "UCB1",
        ("UCB1 explores half as much", "jnp.sqrt(8 *", "jnp.sqrt(4 *"),
    ),
    *bugs_in(
        "learners/contextual/thompson",
        "Thompson",
        ("Thompson counts each loss twice", "beta(1 + counts.losses,", "beta(1 + 2 * counts.losses,"),
    ),
    *bugs_in(
        "learners/contextual/sw_ucb",
        "sliding-window UCB",
        ("sliding-window UCB never forgets", "round.t > self.window)", "round.t < 0)"),
    ),
    *bugs_in(
        "learners/contextual/glr_kl_ucb",
        "GLR-klUCB",
        ("GLR-klUCB keeps its counts after an alarm", "jnp.where(forgotten, 0, each)", "each"),
    ),
]


def faults_found(copy: Path, *arguments: str) -> list[str]:
    """Why `jbandit verify` fails on the copy, if it does."""
    cache = {"JAX_COMPILATION_CACHE_DIR": str(copy / "cache"), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    environment = cache | os.environ | {"PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"}
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "jbandit", "verify", *arguments, "--out", out]
        done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, encoding="utf-8")
        tables = [csv.reader(path.read_text(encoding="utf-8").splitlines()) for path in Path(out).glob("*.csv")]
    if not tables:  # a crash is not a catch
        raise SystemExit(done.stderr)
    return [f"{name}: {why}" for table in tables for name, *_, verdict, why, _ in table if verdict == "FAILS"]


def passed_when_frozen() -> list[str]:
    """The checks that hold although `update` returns the state as it was."""

    def holds(check: Check) -> bool:
        with mock.patch.object(type(check.learner), "update", lambda self, state, *_: state):
            return examine(check, 0).passed

    return [check.name for check in built_in_checks() if holds(check)]


def main(text: str = "") -> None:
    chosen, missed = [bug for bug in BUGS if text.lower() in bug.name.lower()], 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        shutil.copytree(PACKAGE, copy / "jbandit", ignore=shutil.ignore_patterns("__pycache__"))
        if faults := faults_found(copy, "", "--steps"):
            raise SystemExit(f"It fails before any bug is planted. {faults[0]}")
        for bug in chosen:
            path = copy / "jbandit" / bug.file
            source = path.read_text(encoding="utf-8")
            path.write_text(bug.planted(source), encoding="utf-8")
            faults = faults_found(copy, bug.learner, "--steps") or faults_found(copy, bug.learner, "--quick")
            path.write_text(source, encoding="utf-8")
            missed += not faults
            print(f"caught: {bug.name}\n        {faults[0]}" if faults else f"MISSED: {bug.name}", flush=True)
    print(f"{len(chosen) - missed} of {len(chosen)} bugs were caught.")
    idle = [] if text else passed_when_frozen()
    if not text:
        print(f"A learner that never updates passes {len(idle)} of {len(built_in_checks())} checks.", *idle, sep="\n")
    sys.exit(1 if missed or idle else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
