"""The best fixed point in hindsight, where it has a closed form."""

import jax
import numpy as np

from jbandit.core.compiling import jit_for
from jbandit.core.module import Array, Tree
from jbandit.domains import Domain
from jbandit.envs.losses import Loss, SolvedLoss, SummableLoss
from jbandit.protocol import Comparator, Hindsight, History, Round


class BestFixedPoint(Comparator):
    family: Loss
    domain: Domain

    def description(self) -> str:
        return "the best fixed point in hindsight"


class BestOfOneLoss(BestFixedPoint):
    """The loss is the same in every round."""

    watches = False
    family: SolvedLoss
    scene: Tree

    def solve(self, history: History) -> Hindsight:
        x, least = jax.device_get(jit_for(BestOfOneLoss._minimum, self)(self))
        return Hindsight(least * history.checkpoints[None], {"best_point": x[None]})

    def _minimum(self) -> tuple[Array, Array]:
        x = self.family.minimizer(self.scene, self.domain)
        return x, self.family.value(self.scene, x)


class BestFromSums(BestFixedPoint):
    """The sum of the losses is known from running sums over the scenes."""

    family: SummableLoss

    def observe(self, state: None, scene: Tree, round: Round) -> tuple[None, dict[str, Array]]:
        return None, self.family.summary(scene, self.domain)

    def solve(self, history: History) -> Hindsight:
        minima = jit_for(BestFromSums._minima, self)
        x, least = jax.device_get(minima(self, history.sums, history.checkpoints.astype(np.float64)))
        return Hindsight(least, {"best_point": x[:, -1]})

    def _minima(self, sums: dict[str, Array], rounds: Array) -> tuple[Array, Array]:
        of_prefixes = jax.vmap(lambda sums, t: self.family.best(sums, t, self.domain))
        return jax.lax.map(lambda run: of_prefixes(run, rounds), sums)
