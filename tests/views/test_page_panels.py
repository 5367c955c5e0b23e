"""The findings beside the page's map, and the selections that they make."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import crsom
from crsom.views import page as page_module


def differences(page):
    """Each line of the selection's contrast, with the effect that its bar draws."""
    lines = page.locator(".difference").evaluate_all(
        """(lines) => lines.map((line) => {
          const { left, width } = line.querySelector("i").style;
          return [line.firstChild.textContent, (left === "50%" ? 1 : -1) * parseFloat(width) / 50];
        })"""
    )
    return {name.split(" (")[0]: effect for name, effect in lines}


def test_a_lasso_selects_and_explains_as_python_does(page, report, held_out):
    page.drag((-0.5, -0.5), (3.5, -0.5), (3.5, 7.5), (-0.5, 7.5))
    assert page.selected() == held_out.index[held_out["unit"] % 8 < 4].tolist()
    expected = report.explain(page.selected())
    rival = page.locator("#selection .segments button").last
    expect(rival).to_contain_text(expected["rival"].iloc[0][:12])
    for measure in ["effect", "rival_effect"]:
        shown, wanted = differences(page), expected.loc[["length", "$x^$"], measure]
        assert next(iter(shown)) == wanted.abs().idxmax()
        for column, effect in wanted[wanted.abs() > 0.15].items():
            assert shown[column] == pytest.approx(effect, abs=0.01)
        rival.click()


def test_a_contrast_reports_empty_cells_and_a_level_that_is_lacking(show, shop):
    X, report = shop
    page = show(report.to_html())
    page.click("#legend >> text=left")
    stayed = X[:180].dropna()
    assert list(differences(page).items())[:2] == [
        ("rating is missing", 1),
        ("plan: a", pytest.approx(-(stayed["plan"] == "a").mean(), abs=1e-3)),
    ]
    expect(page.locator(".difference").first).to_contain_text("100% vs 0%")


def test_one_row_shows_its_label_and_prediction_marked_and_all_its_cells(show, shop):
    X, report = shop
    page = show(report.to_html())
    page.fill("#search", "0")
    expect(page.locator("#selection h2")).to_have_text("row 0 · held-out")
    page.click("#selection >> text=Show more")
    shown = page.pairs("#selection")
    assert list(shown)[:2] == ["actual fate", "predicted"]
    assert [float(shown[name]) for name in X.select_dtypes("number")] == (
        X.select_dtypes("number").iloc[0].tolist()
    )


def test_the_download_holds_exact_values_and_no_formula(page, table):
    page.click("#territories .entry")
    with page.expect_download() as download:
        page.click("#download")
    saved = pd.read_csv(download.value.path(), index_col="case")
    assert saved.index.tolist() == page.selected()
    original = table[0].loc[saved.index]
    np.testing.assert_allclose(saved[["length", "$x^$"]], original[["length", "$x^$"]], 1e-12)
    assert saved["'=1+1"].tolist() == original["=1+1"].replace("=2+2", "'=2+2").tolist()
    assert saved["owner"].str.startswith("'@").all()


def test_a_download_from_a_file_reads_back_as_its_rows_were_written(show, tmp_path):
    rng = np.random.default_rng(0)
    size = rng.uniform(1, 9, 320)
    source = pd.DataFrame(
        {
            "code": [f"{row:05}" for row in range(320)],
            "size": [f"{value:.2f}" for value in size],
            "price": rng.choice(["45.50", "207931.51", "3.00", "1e3", ""], 320),
            "lead": ["<0.1" if row % 40 == 0 else f"{row / 100:.2f}" for row in range(320)],
            "blood": rng.choice(["A+", "O-", "NA", "b, or ab"], 320),
            "phone": [f"+44 20 7946 {row:04}" for row in range(320)],
            "seen": [f"2024-03-{row % 28 + 1:02}T09:30:00+02:00" for row in range(320)],
            "large": np.where(size > 5, "TRUE", "FALSE"),
        }
    )
    source.to_csv(tmp_path / "source.csv", index=False)
    report = crsom.map_table(
        tmp_path / "source.csv", target="large", id="code", grid=(4, 4), epochs=5
    )
    page = show(report.to_html())
    page.fill("#search", "+44")
    with page.expect_download() as download:
        page.click("#download")
    saved = pd.read_csv(download.value.path(), dtype=str, keep_default_na=False)
    assert saved.sort_values("code")[source.columns].to_dict("list") == source.to_dict("list")


def test_select_all_takes_hundreds_of_suspects_in_order(show, table, model):
    X, y = (pd.concat([part] * 5, ignore_index=True) for part in table)
    y[:400] = np.roll(y[:400], 1)
    report = crsom.explore(model, X, y)
    page = show(report.to_html())
    page.click("text=Select all")
    chosen = report.rows.loc[page.selected()]
    assert len(chosen) == report.rows["suspect"].sum() > 200
    assert chosen["suspicion"].is_monotonic_decreasing


def test_rows_of_two_tables_with_one_number_are_told_apart(show, table, model):
    new, old = ([part[at].reset_index(drop=True) for part in table] for at in np.s_[:150, 150:])
    page = show(crsom.explore(model, *new, train=old[0]).to_html())
    page.fill("#search", "5")
    assert page.texts("#selection td:first-child") == ["5", "5 training"]


def test_search_finds_an_id_exactly_and_other_text_in_part(page):
    page.fill("#search", "CASE-21")
    assert page.selected() == ["case-21"]
    page.fill("#search", "owner 39")
    assert page.selected() == ["case-39", *(f"case-39{i}" for i in range(10))]


@pytest.mark.parametrize("clear", ["button", "box", "escape"])
def test_clearing_a_search_restores_the_rows_that_were_shown(page, clear):
    before = page.drawing()
    page.fill("#search", "case-300")
    assert page.texts("#split [aria-pressed=true]") == ["Both"]
    {
        "button": lambda: page.click("#clear"),
        "box": lambda: page.fill("#search", ""),
        "escape": lambda: page.keyboard.press("Escape"),
    }[clear]()
    assert page.texts("#split [aria-pressed=true]") == ["Held-out"]
    assert page.input_value("#search") == ""
    assert page.drawing() == before


def test_rows_that_the_reader_asks_for_outlast_a_selection(page):
    page.fill("#search", "case-300")
    page.click("#split >> text=Training")
    assert page.selected() == ["case-300"]
    page.click("#clear")
    assert page.texts("#split [aria-pressed=true]") == ["Training"]


@pytest.mark.parametrize("phone_sized", [False, True])
@pytest.mark.parametrize("opener", ["#confusion [data-cell='0']", "#suspects tbody button"])
def test_a_list_opens_in_view_and_clear_goes_back(show, html, opener, phone_sized):
    page = show(html, phone=phone_sized)
    button = page.locator(opener).first
    button.evaluate("(button) => button.scrollIntoView({ block: 'center' })")
    before = button.bounding_box()
    button.click()
    expect(page.locator("#selection h2")).to_be_in_viewport(ratio=1)
    expect(page.locator("#frame")).to_be_in_viewport(ratio=0.99)
    page.click("#clear")
    assert button.bounding_box() == pytest.approx(before, abs=1)
    expect(button).to_be_focused()


def test_small_maps_the_confusion_table_and_suspects_lead_to_the_map(page, report, model, held_out):
    page.click("#relevance button")
    expect(page.locator("#layer")).to_have_value(report.relevance.index[0])
    rows, (first, second, _) = held_out, model.classes_
    page.click("#confusion [data-cell='1']")
    assert (
        page.selected()
        == rows.index[(rows["label"] == first) & (rows["predicted"] == second)].tolist()
    )
    page.click("#suspects tbody button")
    assert page.selected() == [report.rows["suspicion"].idxmax()]


def test_suspects_keep_their_order_and_only_the_whole_is_100_percent(show, report, monkeypatch):
    content = page_module.content

    def with_close_suspects(*arguments, **options):
        data = content(*arguments, **options)
        data["rows"]["suspects"] = {"count": 9, "rows": [7, 300, 2, 5]}
        data["rows"]["facts"]["suspicion"]["values"][[7, 300, 2, 5]] = [1, 0.9996, 0.995, 0.994]
        return data

    monkeypatch.setattr(page_module, "content", with_close_suspects)
    page = show(report.to_html())
    assert page.texts("#suspects td:nth-last-child(2)") == ["100%", ">99.9%", "99.5%", "99.4%"]
    page.click("text=Select these 4")
    assert page.texts("#selection tbody button") == ["case-7", "case-300", "case-2", "case-5"]


def test_right_predictions_are_not_called_mistakes(page, model):
    first, second, _ = model.classes_
    for cell, title in [(0, f"{first}, predicted rightly"), (1, f"{first} taken for {second}")]:
        page.click(f"#confusion [data-cell='{cell}']")
        expect(page.locator("#selection h2")).to_contain_text(title)


def test_a_regressors_table_gives_every_count_however_many_bands_it_has(show):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (600, 2))
    y = 4 + 72 * X[:, 0] + rng.normal(0, 2, 600)
    model = crsom.MapRegressor(grid=(5, 5), epochs=20, random_state=0).fit(X[300:], y[300:])
    page = show(crsom.explore(model, X[:300], y[:300]).to_html(), phone=True)
    bands = page.texts(".matrix .across")
    assert page.locator(".cell.right").count() == len(bands) > 14
    assert sum(int(count or 0) for count in page.texts(".cell")) == 300
    page.locator("button.cell:not(.right)").nth(8).click()
    low, high = re.match(r"actual (\d+) to (\d+)", page.inner_text("#selection h2")).groups()
    assert page.selected()
    assert all(int(low) <= y[row] < int(high) for row in page.selected())
