"""`verify`: run claims, and say which hold."""

import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from jbandit.analysis import formats
from jbandit.core import checks
from jbandit.core.files import PathLike, write_text
from jbandit.engine import machine
from jbandit.errors import InputError
from jbandit.study.progress import progress_bar
from jbandit.verification.claim import Claim
from jbandit.verification.measure import Measurement, measure
from jbandit.verification.verdict import Verdict, judge


@dataclasses.dataclass(frozen=True, repr=False)
class Verification:
    """A verdict on each claim, and the measurements behind it."""

    verdicts: list[Verdict]
    measurements: list[Measurement]

    @property
    def passed(self) -> bool:
        """Whether every claim holds, and every control was caught."""
        return all(verdict.passed for verdict in self.verdicts)

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.verdicts)

    def write(self, folder: PathLike) -> None:
        """Write verdicts.csv, verdicts.md, verdicts.png and claims.png."""
        from jbandit.analysis.figures import save
        from jbandit.verification import figure

        write_text(Path(folder, "verdicts.csv"), formats.as_csv(self.table()))
        write_text(Path(folder, "verdicts.md"), formats.as_markdown(self._brief()))
        save(figure.overview(self.verdicts), Path(folder, "verdicts.png"))
        save(figure.panels(self.verdicts, self.measurements), Path(folder, "claims.png"))

    def __repr__(self) -> str:
        reasons = [f"{verdict.claim}: {verdict.why}." for verdict in self.verdicts if verdict.why]
        failed = sum(not verdict.passed for verdict in self.verdicts)
        tally = f"{len(self.verdicts) - failed} of {len(self.verdicts)} claims came out as they should."
        return "\n".join([self._brief().to_string(index=False), "", *reasons, "", tally])

    def _repr_html_(self) -> str:
        return self._brief().assign(why=self.table().why).to_html(index=False, border=0)

    def _brief(self) -> pd.DataFrame:
        table = self.table()
        table["± (95%)"] = table.measured_high - table.measured
        names = {
            "bound_slope": "bound's slope",
            "regret_over_bound": "regret/bound",
            "quantile_over_tail_bound": "tail/bound",
            "regret_over_lower_bound": "regret/lower",
        }
        numbers = table[["claimed", "measured", "± (95%)", *names]].rename(columns=names).dropna(axis=1, how="all")
        cells = numbers.map(lambda value: "" if pd.isna(value) else f"{value:.2f}")
        return pd.concat([table.claim, cells, table.verdict], axis=1)


def verify(
    claims: Claim | Sequence[Claim] | None = None, *, quick: bool = False, seed: int = 0, progress: bool | None = None
) -> Verification:
    """Run claims, by default the built-in ones. `quick` uses fewer runs, and drops the last of four horizons."""
    if claims is None:
        from jbandit.verification.built_in import built_in_claims

        claims = built_in_claims()
    given = [claims] if isinstance(claims, Claim) else claims
    listed = [checks.checked("each claim", checks.Part(Claim), claim) for claim in given]
    if not listed:
        raise InputError("There are no claims to verify.")
    listed = [claim.shortened() if quick else claim for claim in listed]
    # Small claims spend their time compiling, on one core each, so several run at once.
    pool = ThreadPoolExecutor(min(machine.workers(), 4))
    try:
        with progress_bar(len(listed), progress) as advance:
            measurements = []
            for measured in pool.map(lambda claim: measure(claim, seed), listed):
                measurements.append(measured)
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)
    return Verification(list(map(judge, listed, measurements)), measurements)
