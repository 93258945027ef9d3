"""The progress bar."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

from tqdm import tqdm

_FORMAT = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed} elapsed, {remaining} left"


@contextlib.contextmanager
def progress_bar(total: int, wanted: bool | None, doing: str = "Simulating") -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar from any thread.

    By default the bar shows in a terminal or notebook, once a study has taken a few seconds.
    """
    shown = sys.stderr.isatty() or "ipykernel" in sys.modules if wanted is None else wanted
    lock = threading.Lock()
    with tqdm(
        desc=doing,
        total=total,
        disable=not shown,
        leave=False,
        delay=0 if wanted else 2,
        bar_format=_FORMAT,
        smoothing=0.02,
    ) as bar:

        def advance(amount: int) -> None:
            with lock:
                bar.update(amount)

        yield advance
