import numpy as np
import pytest
from typer.testing import CliRunner

from jbandit.cli import app
from jbandit.core import machine
from jbandit.verification import doctor

REGRETS = np.random.default_rng(0).normal(100, 16, (1, 256))
RIGHT = {"early": np.ones((1, 256, 12)), "regret": REGRETS, "by": "kernel"}


@pytest.mark.slow
def test_it_passes_on_this_machine():
    done = CliRunner().invoke(app, ["doctor"], catch_exceptions=False)
    assert done.exit_code == 0 and "jax 0." in done.output and "Exp3" in done.output, done.output


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"regret": REGRETS + 3}, ""),
        ({"regret": REGRETS + 8}, "mean regret"),
        ({"regret": REGRETS * np.nan}, "mean regret"),
        ({"early": 1.001 * RIGHT["early"]}, "first plays"),
        ({"by": "loop, as the kernel differed from it"}, "fall back"),
        ({"error": "its process ended with status -6."}, "status -6"),
    ],
)
def test_any_disagreement_gives_status_1(change, said, monkeypatch):
    def apart(task, place, *_, settings):
        by_hand = {"regret": [[doctor.REGRET_BY_HAND] * 256]} if place == 0 else {}
        return RIGHT | {"text": ""} | by_hand | (change if place == 2 and not settings else {})

    monkeypatch.setattr(machine, "on_cpu", lambda: False)
    monkeypatch.setattr(doctor, "_apart", apart)
    done = CliRunner().invoke(app, ["doctor"], catch_exceptions=False)
    assert done.exit_code == done.output.count("DIFFERS") == bool(said) and said in done.output


@pytest.mark.slow
def test_a_process_gives_its_result_or_its_error():
    assert doctor._apart("played", 0, settings={})["regret"] == [[doctor.REGRET_BY_HAND] * 256]
    assert "JBANDIT_KERNEL" in doctor._apart("played", 0, settings={"JBANDIT_KERNEL": "fast"})["error"]
