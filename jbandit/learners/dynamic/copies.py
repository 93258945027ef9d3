"""Tuned copies of one learner, for the wrappers that hold several."""

from collections.abc import Sequence

from jbandit.core.stack import Stack, signature
from jbandit.errors import InputError
from jbandit.protocol import Learner


def stacked(copies: Sequence[Learner], cure: str) -> Stack:
    if len(set(map(signature, copies))) > 1:
        raise InputError(f"the copies of {copies[0].title()} differ in shape, not only in numbers. {cure}")
    return Stack.of(copies)
