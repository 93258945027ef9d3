"""A given sequence of linear losses."""

import numpy as np

import jbandit.losses as losses
from jbandit.core import checks
from jbandit.core.module import Converted, param
from jbandit.domains import Domain, Simplex
from jbandit.domains.domain import any_domain
from jbandit.envs.convex.base import RecordedEnvironment
from jbandit.envs.data_file import FromMatrixFile, pandas_or
from jbandit.errors import InputError


class LossVectors(RecordedEnvironment, FromMatrixFile):
    """The loss vectors[t]·x in round t, from an array or a file with a row for each round."""

    name = "loss_vectors"
    vectors: Converted[np.ndarray] = param(
        pandas_or(checks.matrix), "rounds by coordinates", default=None, unset="read from path"
    )
    domain: Domain = param(any_domain, "the set of plays", default=None, unset="the simplex")

    def prepare(self) -> dict[str, object]:
        vectors, found = self.matrix("vectors")
        domain = self.domain or Simplex(vectors.shape[1])
        if domain.shape != vectors.shape[1:]:
            needed = " by ".join(map(str, domain.shape))
            raise InputError(f"each row has {vectors.shape[1]} numbers, but the domain needs {needed}.")
        return {"vectors": vectors, "domain": domain, "found": found}

    def about(self) -> str:
        return "{:,} rounds of {:,} coordinates".format(*self.vectors.shape) + self.found

    def rows(self) -> np.ndarray:
        return self.vectors

    def family(self) -> losses.Linear:
        return losses.Linear()

    def known_constants(self, horizon: int) -> dict[str, float]:
        return self.family().constants(self.vectors[:horizon], self.domain)
