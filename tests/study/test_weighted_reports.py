"""Reports on weighted rows, on rates and on durations, checked against the table itself."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import CensoredData, ecdf
from sklearn import metrics

import crsom
from crsom import InputError, MapClassifier, MapRegressor
from crsom.cli import main
from crsom.evaluate.chance import beats_chance
from crsom.evaluate.curves import auc
from crsom.evaluate.rate_scores import SurvivalScores
from crsom.evaluate.uncertainty import Sampling
from crsom.tasks import Hazards


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(20, 80, 1600), "sex": rng.choice(["f", "m"], 1600)})
    hazard = 0.1 * np.where(table.age > 60, 4, 1) * np.where(table.sex == "m", 2, 1)
    lifetime, followed = rng.exponential(1 / hazard), rng.uniform(1, 8, 1600)
    return table.assign(
        years=np.minimum(lifetime, followed).round(3),
        died=np.where(lifetime < followed, "dead", "alive"),
        cost=10 * hazard + rng.normal(size=1600),
        w=rng.exponential(size=1600) * np.where(lifetime < followed, 0.3, 1),
    )


def mapped(table, target, **options):
    unused = {"years", "died", "cost", "w"} - {target, *options.values()}
    report = crsom.map_table(table, target, drop=sorted(unused), **options)
    rows = report.rows.join(table.drop(columns=report.rows.columns, errors="ignore"))
    return report, rows, rows[rows.split == "held-out"]


def test_a_classifiers_scores_and_outcomes_are_weighted(table):
    report, rows, test = mapped(table, "died", weight="w", positive="dead")
    risk, dead = report.probabilities.loc[test.index, "dead"], test.died == "dead"
    expected = {
        "auc": metrics.roc_auc_score(dead, risk, sample_weight=test.w),
        "log_loss": metrics.log_loss(dead, risk, sample_weight=test.w),
        "accuracy": metrics.accuracy_score(dead, risk >= 0.5, sample_weight=test.w),
        "recall": metrics.recall_score(dead, risk >= 0.5, sample_weight=test.w),
    }
    assert_allclose(report.scores.loc[list(expected), "model"], list(expected.values()), atol=1e-5)
    for cluster in report.clusters.itertuples():
        chosen = table.query(cluster.rule)
        assert cluster.outcome == pytest.approx(np.average(chosen.died == "dead", weights=chosen.w))
    # The copies that predict the training rows, and the baseline, aim at the weighted share too.
    share = np.average(rows.died == "dead", weights=rows.w)
    assert np.average(report.probabilities["dead"], weights=rows.w) == pytest.approx(
        share, abs=0.03
    )
    assert report.scores.loc["log_loss", "linear"] < report.scores.loc["log_loss", "chance"]
    assert f"worth {round(test.w.sum() ** 2 / (test.w**2).sum())} equal rows" in report.verdict
    women = test[test.sex == "f"]
    actual = np.average(women.died == "dead", weights=women.w)
    assert report.scores_by("sex").loc["f", "actual"] == pytest.approx(actual)


def test_a_regressions_scores_are_weighted_and_its_verdict_gives_the_coverage(table):
    report, _, test = mapped(table, "cost", weight="w")
    covered = np.average(test.cost.between(test.low, test.high), weights=test.w)
    r2 = metrics.r2_score(test.cost, test.predicted, sample_weight=test.w)
    assert_allclose(report.scores.loc[["r2", "coverage"], "model"], [r2, covered])
    assert f"ranges hold the true value in {covered:.0%} of the rows" in report.verdict


def test_a_weighted_model_is_not_explored_without_its_weights(table):
    X, y, w = table[["age", "sex"]], table.died, table.w
    model = MapClassifier(random_state=0).fit(X[:800], y[:800], w[:800])
    with pytest.raises(InputError, match="sample_weight"):
        crsom.explore(model, X[800:], y[800:], train=(X[:800], y[:800]))
    report = crsom.explore(
        model, X[800:], y[800:], sample_weight=w[800:], train=(X[:800], y[:800], w[:800])
    )
    assert report.summary["accuracy"] == pytest.approx(model.score(X[800:], y[800:], w[800:]))
    assert "every row counts as one" in crsom.explore(model, X[800:], y[800:]).notes[-1]


def test_counts_make_a_report_of_the_cases():
    counts = pd.DataFrame({"ward": list("aabb"), "died": [0, 1] * 2, "n": [900, 100, 400, 600]})
    report = crsom.map_table(counts, "died", count="n")
    assert report.clusters.set_index("rows").loc[1000, "outcome"].sort_values().tolist() == [
        0.1,
        0.6,
    ]
    model = MapClassifier(random_state=0).fit(X := counts[["ward"]], counts.died, counts=counts.n)
    assert (
        crsom.explore(model, X, counts.died, counts=counts.n, held_out=False).summary["rows"]
        == 2000
    )


def test_clusters_of_an_exposure_show_rates(table):
    table = table.assign(died=(table.died == "dead") * 1)
    report, _, test = mapped(table, "died", exposure="years")
    assert len(report.clusters) > 1
    for cluster in report.clusters.itertuples():
        chosen = table.query(cluster.rule)
        assert cluster.outcome == pytest.approx(chosen.died.sum() / chosen.years.sum(), rel=1e-3)
    expected = test.predicted * test.years
    deviance = metrics.mean_poisson_deviance(test.died, expected)
    scores = report.scores.loc[["deviance", "total"], "model"]
    assert_allclose(scores, [deviance, expected.sum() / test.died.sum()])
    assert "suspect" not in report.rows
    assert report.weak_spots.empty


def test_a_duration_gives_the_concordance_and_each_clusters_curve(table):
    report, _, test = mapped(table, "died", duration="years")
    score = report.model.score(test, test.died == "dead", duration=test.years)
    assert report.summary["concordance"] == pytest.approx(score)
    assert f"concordance is {score:.2f} (95% interval" in report.verdict
    assert report.summary["linear"] == pytest.approx(score, abs=0.04)
    for cluster in report.clusters.itertuples():
        chosen, curve = table.query(cluster.rule), report.survival[cluster.Index].dropna()
        censored = CensoredData.right_censored(chosen.years, chosen.died == "alive")
        assert_allclose(curve, ecdf(censored).sf.evaluate(curve.index))
    assert len(report.plot("survival").lines) == len(report.clusters) + 1


def test_a_duration_is_suggested_and_an_unclear_event_is_asked_for(table):
    notes = crsom.map_table(table[:400], "died", drop=["cost", "w"]).notes
    assert any("--duration years" in note for note in notes)
    with pytest.raises(InputError, match="Give --positive the value of 'sex' that means the event"):
        crsom.map_table(table, "sex", duration="years")


@pytest.mark.parametrize("option", ["weight", "count", "exposure", "duration"])
def test_a_bad_cell_is_refused_with_its_column_and_line(option, tmp_path):
    (path := tmp_path / "t.csv").write_text("A title\n\nx,n,y\n1,2,0\n2,3,1\n\n3,-4,1\n4,5,0\n")
    with pytest.raises(InputError, match=f"The {option} in column 'n' is negative in line 7"):
        crsom.map_table(path, "y", **{option: "n"})


def test_predict_adds_ranges_and_scores_rates(table, tmp_path, capsys):
    table.assign(died=table.died == "dead").to_csv(path := tmp_path / "t.csv", index=False)
    saved, out = tmp_path / "m.crsom", tmp_path / "out.csv"
    X = table[["age", "sex"]]
    (model := MapRegressor(random_state=0).fit(X, table.cost)).save(saved)
    assert not main(["predict", str(saved), str(path), "--interval", "0.8", "--out", str(out)])
    assert_allclose(pd.read_csv(out)[["low", "high"]], model.predict_interval(X, 0.8), atol=1e-5)
    table.assign(died=(table.died == "dead") * 1).to_csv(path, index=False)
    model.fit(X[:800], table.died[:800] == "dead", duration=table.years[:800]).save(saved)
    command = ["predict", str(saved), str(path), "--target", "died", "--out", str(out)]
    assert main(command)
    assert not main([*command, "--duration", "years"])
    assert "give --duration too" in (printed := capsys.readouterr().err)
    assert "concordance" in printed


def test_weighted_intervals_cover_and_noise_seldom_passes():
    """Heavy rows have extreme outputs here, which a plain permutation test would not allow for."""
    rng, covered, passed = np.random.default_rng(0), [], []
    for _ in range(300):
        risk, y = rng.normal(size=400), rng.random(400) < 0.4
        sampling = Sampling(np.arange(400), (), 0.2 + risk**2)
        *_, low, high = sampling.share(*auc(risk, y, sampling.weights), 400)
        covered.append(low < 0.5 < high)
        passed.append(beats_chance(y[:, None] * 1.0, risk[:, None], sampling))
    assert 0.92 < np.mean(covered) < 0.99
    assert np.mean(passed) < 0.05


def test_the_concordances_interval_matches_its_spread():
    rng, scores = np.random.default_rng(0), []
    for _ in range(200):
        hazard = np.exp(rng.normal(size=(300, 1)))
        lifetime, followed = rng.exponential(1 / hazard), rng.exponential(size=(300, 1))
        time = np.minimum(lifetime, followed)[:, 0]
        events, sampling = (lifetime < followed) * 1.0, Sampling(np.arange(300))
        scores.append(SurvivalScores(Hazards([]), events, hazard, None, sampling, time=time).main)
    scores = pd.DataFrame(scores)
    assert (scores.high - scores.low).mean() == pytest.approx(
        2 * 1.96 * scores.model.std(), rel=0.15
    )


@pytest.mark.parametrize(("event", "censored"), [("0", "1"), ("D", "A"), ("2", "1")])
def test_a_saved_model_knows_which_label_is_the_event(table, event, censored, tmp_path, capsys):
    path, saved, out = (str(tmp_path / name) for name in ("t.csv", "m.crsom", "out.csv"))
    rows = table[["age", "sex", "years"]].assign(
        end=np.where(table.died == "dead", event, censored)
    )
    crsom.map_table(rows[:600], "end", duration="years", positive=event, save=saved)
    rows[600:].to_csv(path, index=False)
    assert not main(
        ["predict", saved, path, "--target", "end", "--duration", "years", "--out", out]
    )
    score = crsom.load(saved).score(rows[600:], rows.end[600:] == event, duration=rows.years[600:])
    assert score > 0.6
    assert f"concordance is {score:.2f}" in capsys.readouterr().err


def test_no_time_at_risk_is_noted_and_a_negative_amount_is_refused(table):
    table = table[["age", "years"]].assign(claims=(table.died == "dead") * 1)[:300]
    table.loc[:2, "years"] = 0
    notes = crsom.map_table(table, "claims", exposure="years").notes
    assert any("The time at risk is zero in" in note for note in notes)
    table.loc[7, "claims"] = -1
    with pytest.raises(InputError, match="negative, as 'claims' is in row 7"):
        crsom.map_table(table, "claims", exposure="years")


def test_a_counter_down_a_file_with_the_events_last_is_left_out(table):
    order = np.argsort((table.died == "dead") + np.random.default_rng(0).normal(0, 0.5, len(table)))
    rows = table.iloc[order][["age", "years", "died"]].assign(pid=np.arange(len(table)) + 1)
    assert crsom.map_table(rows, "died", duration="years").table["columns"]["pid"] == "ignored"
