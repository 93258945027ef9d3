"""What regret is measured against. Give one as a study's `regret`, or return it from an environment's `comparator`."""

from jbandit.comparators.answered import BestIn
from jbandit.comparators.given import EachRound, OfSums
from jbandit.protocol import Comparator, Hindsight, History

__all__ = ["BestIn", "Comparator", "EachRound", "Hindsight", "History", "OfSums"]
