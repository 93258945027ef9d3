"""What plays a job's rounds: the kernel where it is known to be right, and otherwise the ordinary loop."""

import functools
import os
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from jbandit.core import checks, machine
from jbandit.engine.loop import Lanes, Loop, Progress


class Player(NamedTuple):
    name: str  # which results record
    advance: Callable[..., Progress]  # takes `Lanes`, the progress, the checkpoints and a span of rounds


def kernel_mode() -> str:
    """The machine's setting. To "interpret" the kernel is slow, and tries it without a GPU."""
    mode = os.environ.get("JBANDIT_KERNEL", "auto")
    return checks.checked("JBANDIT_KERNEL", checks.choice("auto", "off", "interpret"), mode)


def choose_player(loop: Loop, lanes: Lanes, checkpoints: np.ndarray, horizon: int) -> Player:
    """A player that has been compiled, in the precision and on the device in use."""
    on_cpu, mode = machine.on_cpu(), kernel_mode()
    ordinary = Player("loop", lambda *args: loop.advance(*args, on_cpu))
    start = functools.partial(loop.start, *lanes, len(checkpoints))
    player = ordinary
    if mode == "interpret" or (mode == "auto" and machine.devices()[0].platform == "gpu"):
        from jbandit.engine.kernel import proven_kernel  # Pallas is slow to import

        found = proven_kernel(loop, lanes, checkpoints, horizon, ordinary.advance, interpret=mode == "interpret")
        player = ordinary._replace(name=f"loop, as {found}") if isinstance(found, str) else Player("kernel", found)
    jax.block_until_ready(player.advance(*lanes, start(), checkpoints, np.zeros(2, np.int32)))
    return player
