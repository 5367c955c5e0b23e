"""What is on the screen, worked out again from the table, for each kind of target."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import LinearRegression

import crsom
from crsom import wording
from crsom.views import static

WORDS = {"refund": 3.0, "urgent": 2.0, "broken": 1.5, "thanks": -1.5}
COUNT, HELD_OUT = 1_500, 500


def generated(seed):
    """A table with gaps, a text, a date, many levels and two related columns, and its score."""
    rng, filler = np.random.default_rng(seed), [f"word{at}" for at in range(25)]
    has = pd.DataFrame(rng.random((COUNT, 4)) < 0.25, columns=list(WORDS))
    days, size = rng.integers(0, 700, COUNT), rng.uniform(1, 9, COUNT).round(2)
    store, words = (
        rng.integers(0, 40, COUNT),
        [[*rng.choice(filler, 5), *has.columns[x]] for x in has.values],
    )
    X = pd.DataFrame({"size": size, "weight": (size**2 + rng.normal(0, 0.5, COUNT)).round(1)})
    X["age"] = np.where(rng.random(COUNT) < 0.2, np.nan, rng.integers(18, 80, COUNT))
    X["promo"] = rng.choice(["summer", "winter", None], COUNT, p=[0.03, 0.07, 0.9])
    X["store"] = [f"shop {chr(97 + code // 8)}{chr(97 + code % 8)}" for code in store]
    X["opened"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D")
    X["note"] = [" ".join(rng.permutation(row)) for row in words]
    score = has.to_numpy() @ list(WORDS.values()) + 0.6 * size + rng.normal(0, 0.7, 40)[store]
    score += days / 200 + 2.5 * (X["opened"].dt.day_of_week > 4) + 1.5 * X["age"].isna()
    return X, score + rng.normal(0, 0.3, COUNT)


@pytest.fixture(scope="module", params=["values", "two classes", "three classes"])
def case(request):
    X, score = generated(len(request.param))
    y = written = (1005 + score / 2).round(2).rename("pressure")
    if request.param == "values":
        written = y.map("{} hPa".format)
    else:
        cuts = {"two classes": [0, 0.75, 1], "three classes": [0, 0.3, 0.7, 1]}[request.param]
        names = ["low", "middling", "high"][:: 1 + (len(cuts) == 3)]
        y = written = pd.qcut(score, cuts, names).astype(str).rename("demand")
    kind = crsom.MapRegressor if request.param == "values" else crsom.MapClassifier
    model = kind(grid=(8, 8), epochs=20, random_state=0, kinds={"note": "text"})
    model.fit(X[HELD_OUT:], written[HELD_OUT:])
    X, y, written = X[:HELD_OUT], y[:HELD_OUT], written[:HELD_OUT]
    report = crsom.explore(model, X, written)
    return SimpleNamespace(task=request.param, X=X, y=y, report=report, html=report.to_html())


def agrees(text, value):
    """Whether the number in a text is `value`, to the digits that it has."""
    if isinstance(value, pd.Timestamp):
        return text == str(value.date())
    number = re.search(r"-?[\d,]+(\.\d+)?", text.replace("−", "-"))
    shown, scale = float(number[0].replace(",", "")), 100 if "%" in text else 1
    return abs(shown - scale * value) <= 0.5001 * 10.0 ** -len((number[1] or ".")[1:])


def mentions(X, word):
    return X["note"].str.contains(rf"\b{word}\b")


def assert_outcome(text, y):
    if y.dtype.kind == "f":
        assert re.fullmatch(r"mean 1,0\d\d\.\d+ hPa", text)
        assert agrees(text, y.mean())
    else:
        assert agrees(text, (y == text.split()[-1]).mean())


def assert_differences(page, X, chosen):
    """Check each line of the selection's contrast, and return their names."""
    lines = page.table(".difference", "> span:not(.track)")
    for name, figures in lines:
        column, level = re.match(r"(\w+):? ?(.*)", name).groups()
        cells = X[column]
        if word := re.search("“(.*)”", level):
            cells = mentions(X, word[1]) != ("does not" in level)
        elif level == "is missing":
            cells = cells.isna()
        elif ":" in name:
            cells = (cells.dt.day_name() if column == "opened" else cells) == level
        average = "mean" if cells.dtype == bool or "mean" in level else "median"
        for text, rows in zip(figures.split(" vs "), (chosen, ~chosen), strict=True):
            assert agrees(text, cells[rows].agg(average)), (name, figures)
        if filled := re.search(r"(\d+) rows? filled", level):
            assert int(filled[1]) == cells[chosen].count()
    return [name for name, _ in lines]


def test_each_clusters_figures_are_those_of_the_rows_that_its_rule_picks(show, case):
    page, X, y = show(case.html), case.X, case.y
    assert page.inner_text("h1") == case.report.verdict_parts[0]
    assert re.fullmatch(
        rf"The map .* {y.name}.*, as tested on {HELD_OUT} rows\.", page.inner_text("h1")
    )
    if page.is_visible("#clusters .more"):
        page.click("#clusters .more")
    listed, phrases = page.table("#clusters .entry", "b, .traits"), 0
    # The terminal has the same clusters, in the same order and the same words.
    lines = [(f"{size.split(' (')[0]}, {outcome}", name) for name, outcome, size in listed]
    assert lines == [line[:2] for line in case.report.main_clusters]
    profile = page.table("#profile tr", "th, td")
    for at, (name, outcome, size) in enumerate(listed):
        page.locator("#clusters .entry").nth(at).dispatch_event("click")
        inside = X.index.isin(X.query(page.inner_text(".query")).index)
        assert page.selected() == X.index[inside].tolist()
        assert size.startswith(f"{inside.sum()} rows ({wording.percent(inside.mean())})")
        assert_outcome(outcome, y[inside])
        assert assert_differences(page, X, inside)
        number = int(page.inner_text("#selection h2").split()[1])
        assert agrees(page.inner_text(".stability b"), case.report.clusters["stability"][number])
        for phrase in page.texts("#selection .step:has-text('note') b"):
            has = np.any([mentions(X[inside], x) for x in re.findall("“(.*?)”", phrase)], axis=0)
            assert agrees(phrase, share := np.mean(has != ("do not" in phrase)))
            assert share > 0.5
            phrases += 1
        for row in (row for row in profile if row[0] == f"{number}{name}"):
            for column, text in zip(profile[0][1:], row[1:], strict=True):
                cells = X.loc[inside, column]
                if 2 * cells.count() < len(cells):
                    assert text == "–"
                elif column in ("promo", "store"):
                    assert text in cells.mode().tolist()
                else:
                    assert agrees(text, cells.median())
        if parts := page.table(".part", ".soft, b"):
            assert sum(int(rows.split()[1]) for rows, _ in parts) == inside.sum()
            page.locator(".part").last.dispatch_event("click")
            assert set(page.selected()) < set(X.index[inside])
            assert agrees(parts[-1][0], len(page.selected()))
            assert_outcome(parts[-1][1], y[page.selected()])
    assert phrases
    assert len(profile) > 3 < len(profile[0])


def test_a_few_rows_are_compared_by_shares_of_all_of_them(show, case):
    page, X = show(case.html), case.X
    rows = [X["promo"].eq("summer").idxmax(), *X.index[X["promo"].isna()][:8]]
    page.choose(rows)
    assert assert_differences(page, X, X.index.isin(rows))
    page.evaluate(
        "store.data.compared = store.data.compared.filter(({ name }) => name === 'promo')"
    )
    page.choose(rows)
    assert page.table(".difference", "> span:first-child, b") == [["promo: summer", "11%"]]
    effect = case.report.explain(rows).loc["promo"]
    assert (effect["level"], effect["selected"]) == ("summer", pytest.approx(1 / 9))


def test_effects_have_every_word_and_level_and_both_aspects_of_a_date(show, case):
    page, X, model = show(case.html), case.X, case.report.model
    towards = None if case.task == "values" else "high"
    parts = model.contributions(X, towards=towards) * (100 if towards else 1)
    if case.task == "three classes":
        page.select_option("#effect [aria-label=Class]", "high")
    elif towards and "“low”" in page.inner_text("#effect"):
        parts = -parts

    def assert_bars(column, holds):
        page.select_option("#effect [aria-label=Column]", column)
        if page.is_visible("#effect >> text=Show all"):
            page.click("#effect >> text=Show all")
        bars = {line[0]: line[1:] for line in page.table("#effect .step", ".name > *, .amount")}
        for level, (rows, amount) in bars.items():
            assert agrees(rows, holds(level).sum())
            amount = float(amount.replace("−", "-").removesuffix(" hPa"))
            assert amount == pytest.approx(
                parts[column][holds(level)].mean(), abs=0.05 * parts[column].std()
            )
        return bars

    # Two classes say too little for the model to learn the weakest word from.
    has = pd.DataFrame({word: mentions(X, word) for word in WORDS})
    weights = LinearRegression().fit(has, parts["note"]).coef_
    learned = has.columns[np.abs(weights) > 0.2 * parts["note"].std()]
    assert len(learned) >= 4 - (case.task == "two classes")
    assert set(learned) <= set(assert_bars("note", lambda word: mentions(X, word)))
    shops = assert_bars("store", lambda shop: X["store"] == shop)
    assert len(shops) == (X["store"].value_counts() >= 5).sum() > 30
    assert len(assert_bars("opened", lambda day: X["opened"].dt.day_name() == day)) == 7
    heights = np.array(re.findall(r" ([\d.]+)", page.get_attribute("#effect .line", "d")), float)
    assert abs(np.corrcoef(heights, np.arange(len(heights)))[0, 1]) > 0.7


def test_scores_by_group_and_related_columns_are_pythons(show, case):
    page, X, y, report = show(case.html), case.X, case.y, case.report
    page.select_option("#groups select", "size")
    expected, (_, *lines) = report.scores_by("size"), page.table("#groups tr", "th, td")
    assert [line[0] for line in lines] == expected.index.tolist()
    for (band, rows, actual, predicted, *_), mean in zip(lines, expected["predicted"], strict=True):
        ends = re.fullmatch(r"(?:≥ )?([\d.]+)?(?: to )?(?:< ([\d.]+))?", band).groups()
        inside = X["size"].between(float(ends[0] or "-inf"), float(ends[1] or "inf"), "left")
        truth = (
            y
            if case.task == "values"
            else y == report.summary.get("positive", report.rows["predicted"])
        )
        assert (agrees(rows, inside.sum()), agrees(actual, truth[inside].mean())) == (True, True)
        assert agrees(predicted, mean)

    assert report.model.related_columns_ == [["size", "weight"]]
    row = int(X["size"].idxmax())
    page.fill("#search", f"row {row}")
    steps = dict(page.table("#selection .step", ".name, .amount"))
    (name,) = [name for name in steps if re.match("size|weight", name)]
    assert re.fullmatch(r"size [\d.]+ with weight|weight [\d.]+ with size", name)
    parts = report.model.contributions(X.loc[[row]], towards=report.summary.get("positive"))
    both = parts[["size", "weight"]].to_numpy().sum()
    assert agrees(steps[name], both * (1 if case.task == "values" else 100))
    expect(page.locator("#relevance .name", has_text=re.compile("size|weight"))).to_have_count(1)


def test_numbers_are_written_as_python_writes_them(browser):
    rng = np.random.default_rng(0)
    shares = [*np.arange(401) / 400, *rng.random(200) ** 6, 0.9996, 0.99949, 1 / 3]
    spans = [
        (rng.normal(size=4) * 10.0 ** rng.integers(-2, 7) + rng.choice([0, 1975, 1e6])).tolist()
        for _ in range(200)
    ]
    spans += [[0.125, 0.375, 2.5, 9.0], [-0.001, 0.5, 100.5, 301.5]]
    modules = static.script().rpartition('modules["main.js"]')[0]  # All but the one that starts.
    with browser.new_page() as tab:
        written = tab.evaluate(
            f"([shares, spans]) => {{ {modules}"
            """
              const { percent } = modules["base/words.js"];
              const { roughly } = modules["data/spelling.js"];
              const field = (all) => ({ form: "{}", range: [Math.min(...all), Math.max(...all)] });
              const numbers = spans.map((span) => span.map((value) => roughly(field(span), value)));
              return [shares.map((share) => percent(share)), numbers];
            }""",
            [list(map(float, shares)), spans],
        )
    assert written == [
        list(map(wording.percent, shares)),
        list(map(wording.distinguishable, spans)),
    ]
