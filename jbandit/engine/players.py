"""What plays a job's rounds: the kernel where it is known to be right, and otherwise the ordinary loop."""

import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jbandit.core import cards, checks, machine
from jbandit.engine.loop import Form, Lanes, Loop, Progress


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


def choose_player(loop: Loop, form: Form, lanes: Lanes, checkpoints: np.ndarray, horizon: int, fault: str) -> Player:
    """A player that has been compiled, in the precision and on the device in use. After a `fault` it is the plainest.

    Raises:
        Crowded: If it would not fit on an accelerator.
    """
    reason = fault
    if tries_kernel() and not fault:
        found = _kernel(loop, lanes, checkpoints, horizon)
        if not isinstance(found, str):
            return Player("kernel", form._replace(bulky=0, watchful=True), found)
        reason = found
    elif form.on_cpu and cards.is_one_unused():
        reason = "JAX does not use this machine's GPU"
    form = form._replace(graphs=not fault)
    loop.prepare(loop.advancing(form), lanes, checkpoints, form.bulky)
    return Player(f"loop, as {reason}" if reason else "loop", form, loop.advancing(form))


def _kernel(loop: Loop, lanes: Lanes, checkpoints: np.ndarray, horizon: int) -> Callable[..., Progress] | str:
    """The kernel's `advance`, or the reason why there is none."""
    interpret = kernel_mode() == "interpret"
    if reason := "" if interpret else cards.without_kernel(machine.devices()[0]):
        return reason
    try:
        from jbandit.engine.kernel import proven_kernel  # Pallas is slow to import

        return proven_kernel(loop, lanes, checkpoints, horizon, interpret=interpret)
    except Exception as error:  # Pallas and Mosaic change often
        if cards.is_out_of_memory(error):
            raise
        return f"this JAX or this device cannot run the kernel ({type(error).__name__}: {str(error)[:160]})"
