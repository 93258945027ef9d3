from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jbandit as jb
from jbandit.analysis.stats import intervals

DISC = jb.domains.Ball(2)


def play(label="a", env=None, **study):
    env = env or jb.envs.Distance([0.9, 0], DISC)
    return jb.simulate({label: jb.learners.FKM(0.002, 0.3)}, env, **{"horizon": 200, "seeds": 64} | study)


def test_parts_join_into_the_whole(benchmark, tmp_path):
    joined = jb.concat(benchmark.sel(learner=label) for label in ("grid", "plain"))
    xr.testing.assert_identical(joined.data.drop_vars("study_seed"), benchmark.data)
    joined.save(tmp_path / "result.nc")
    xr.testing.assert_identical(jb.load(tmp_path).data, joined.data)


def test_an_unnamed_environment_takes_the_name_of_its_equal_and_stays_paired(benchmark):
    gap = jb.concat([benchmark, play("again")]).differences("plain").query("learner == 'again'")
    assert gap.environment.tolist() == ["far"]
    assert gap.difference_se.item() < 1e-4


def test_unnamed_environments_are_told_apart_by_their_settings(result):
    envs = [jb.envs.Distance([0.5, 0], DISC, noise=0.1), jb.envs.Distance([0.9, 0], DISC)]
    joined = jb.concat([result, *(play(env=env) for env in envs)])
    assert joined.sel(learner="a").summary()["env.noise"].tolist() == [0.1, 0]
    assert set(joined.differences("a")["env.noise"]) == {0.1}
    assert np.isnan(joined.summary().round_loss).tolist() == [False] * 14 + [True] * 2


def test_horizons_and_kept_curves_may_differ():
    parts = [play(horizon=20, curves=3), play()]
    joined = jb.concat(parts)
    pd.testing.assert_frame_equal(joined.summary(), pd.concat([part.summary() for part in parts], ignore_index=True))
    assert len(joined.curves()) == sum(len(part.curves()) for part in parts)
    assert joined.data.sizes["curve"] == 3
    assert len(joined.rates()) == 1


def test_rows_of_another_seed_are_not_paired_and_a_note_says_so():
    joined = jb.concat([play(), play("b", seed=1)])
    assert joined.differences("a").difference_se[0] > joined.summary().regret_se.max()
    assert "seeds 0, 1" in joined.notes()[-1]


def test_unequal_runs_are_all_kept_and_paired_where_they_are_shared(tmp_path):
    long, short = play(), play("b", seeds=16)
    later = jb.Result(play("c", seed=1).data.assign_coords(run=np.arange(64, 128)))
    jb.concat([long, short, later]).save(tmp_path / "result.nc")
    joined = jb.load(tmp_path)
    for table in jb.Result.summary, jb.Result.quantiles:
        pd.testing.assert_frame_equal(table(joined), pd.concat(map(table, (long, short, later)), ignore_index=True))
    means, errors = joined.summary()[["regret", "regret_se"]].to_numpy().T
    gaps = joined.differences("a")
    np.testing.assert_allclose(gaps.difference, means[1:] - means[0], rtol=1e-4)
    # "b" repeats the first 16 runs of "a", so the gap has the variance σ²(1/16 − 1/64). "c" shares none.
    assert gaps.difference_se[0] == pytest.approx(8 * errors[0] * (1 / 16 - 1 / 64) ** 0.5, rel=0.25)
    assert gaps.difference_se[1] == pytest.approx(np.hypot(errors[0], errors[2]))
    joined.report(tmp_path / "report.html")
    assert "16 to 64 runs" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_differences_of_unequal_runs_cover():
    rng, studies = np.random.default_rng(0), 2000
    luck = rng.normal(size=(studies, 64))
    values = np.vstack([luck + rng.normal(size=luck.shape) / 2, np.where(np.arange(64) < 16, luck, np.nan)])
    gaps = intervals.gaps(
        intervals.Sample.of(values, "student"), np.arange(studies), studies + np.arange(studies), 0.05
    )
    assert 0.935 <= np.mean((gaps.low <= 0) & (gaps.high >= 0)) <= 0.975


def test_results_that_cannot_be_joined_are_refused(problems):
    one, named = play(), play(env={"mine": problems["far"]})
    for parts, message in [
        ([], "one or more results"),
        (one, "one or more results"),
        ([one, one], "Results 1 and 2 both have the row a"),
        ([named, play("b", {"mine": problems["near"]})], r"'mine' has (target|scale) = .* in result 1"),
        ([one, play("b", regret="dynamic")], "regret = static in result 1, and dynamic in result 2"),
    ]:
        with pytest.raises(jb.InputError, match=message):
            jb.concat(parts)
    with pytest.raises(jb.InputError, match="No learner has played every problem"):
        jb.concat([one, play("b", horizon=20)]).leaderboard()


@pytest.mark.slow
def test_functions_of_one_name_are_told_apart_by_their_losses():
    envs = [jb.envs.Function(lambda t, x: x[0], DISC), jb.envs.Function(lambda t, x: x[0] + x[1], DISC)]
    parts = [play(label, env, horizon=5, seeds=2) for label, env in zip("ab", envs, strict=True)]
    with pytest.raises(jb.InputError, match="has other code"):
        jb.concat(parts)
    parts = [jb.Result(part.data.drop_vars("environment_code")) for part in parts]  # as earlier versions wrote them
    with pytest.raises(jb.InputError, match="a and b met other losses"):
        jb.concat(parts)


def test_a_result_of_format_1_joins_a_new_one():
    stored = jb.load(Path(__file__).with_name("format-1.nc"))
    described = stored.settings()[0]["environment"]
    env = jb.envs.Distance(described["target"], jb.domains.Ball(described["domain"]["dim"]), scale=jb.grid(1, 2))
    joined = jb.concat([stored, jb.simulate(jb.learners.OGD(), env, horizon=[4, 8], seeds=stored.seeds)])
    assert joined.leaderboard()[["learner", "problems"]].values.tolist() == [["ogd", 4], ["stand_still", 4]]
    assert joined.differences("ogd").difference[0] == pytest.approx(0)  # both lose 2 in 4 rounds
