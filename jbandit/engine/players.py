"""What plays a job's rounds: the kernel where it is known to be right, and otherwise the ordinary loop."""

import os
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from jbandit.core import checks, machine
from jbandit.engine.loop import Form, Lanes, Loop, Progress, Span


class Player(NamedTuple):
    name: str  # which results record
    form: Form
    advance: Callable[..., Progress]  # takes `Lanes`, the progress, the checkpoints and a span of rounds


def kernel_mode() -> str:
    """The machine's setting. To "interpret" the kernel is slow, and tries it without a GPU."""
    mode = os.environ.get("JBANDIT_KERNEL", "auto")
    return checks.checked("JBANDIT_KERNEL", checks.choice("auto", "off", "interpret"), mode)


def tries_kernel() -> bool:
    return kernel_mode() == "interpret" or (kernel_mode() == "auto" and machine.devices()[0].platform == "gpu")


def choose_player(loop: Loop, form: Form, lanes: Lanes, checkpoints: np.ndarray, horizon: int) -> Player:
    """A player that has been compiled, in the precision and on the device in use."""
    mode, has_kernel = kernel_mode(), tries_kernel()
    form = form._replace(bulky=0, watchful=True) if has_kernel else form
    player = Player("loop", form, loop.advancing(form))
    if has_kernel:
        from jbandit.engine.kernel import proven_kernel  # Pallas is slow to import

        found = proven_kernel(loop, lanes, checkpoints, horizon, player.advance, interpret=mode == "interpret")
        player = player._replace(name=f"loop, as {found}") if isinstance(found, str) else Player("kernel", form, found)
    start = loop.start(*lanes, len(checkpoints), form.bulky)
    jax.block_until_ready(player.advance(*lanes, start, checkpoints, Span.of(0, 0, checkpoints)))
    return player
