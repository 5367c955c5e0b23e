import re
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

import crsom
from crsom.views import sheet
from crsom.views.fonts import find_fonts


def written(ax):
    return "\n".join(text.get_text() for text in ax.texts)


def dots(ax):
    return [drawn.get_offsets() for drawn in ax.collections if isinstance(drawn, PathCollection)]


@pytest.mark.parametrize(
    "kind", ["territories", "markers", "columns", "u_matrix", "hits", "learning", "relevance"]
)
def test_each_figure_draws_on_the_given_axes_whatever_the_text(report, kind):
    ax = Figure().subplots()
    assert report.plot(kind, ax=ax) is ax
    ax.figure.draw_without_rendering()  # "$x^$" would not parse as mathematics
    assert ax.has_data()


def test_territories_are_named_and_hold_the_held_out_rows(report):
    ax = report.plot(ax=Figure().subplots())
    assert sum(map(len, dots(ax))) == 150
    assert {r"\$x^\$", "_plain"} < {text.get_text() for text in ax.get_legend().get_texts()}
    assert all(name in written(ax) for name in [r"\$x^\$", "_plain"])


def test_a_map_of_two_classes_shows_the_risk_and_names_every_cluster(churn):
    ax = churn.plot(ax=Figure().subplots())
    (bar,) = [*ax.figure.axes[1:], *ax.child_axes]
    assert "probability of “yes”" in bar.get_ylabel() + bar.get_xlabel()
    tiles = ax.collections[0].get_array()
    assert ax.collections[0].get_alpha() is None  # or the colour bar would be another scale
    np.testing.assert_allclose(tiles, churn.model.unit_proba_[:, 1], atol=1e-3)
    for number, cluster in churn.clusters.iterrows():
        assert re.search(rf"\[{number}\] \S+% yes · {cluster['rows']} rows", written(ax))
    assert all(cause in written(ax) for cause in ["support_calls", "days_since_login", "bill"])


def test_a_rows_reasons_run_from_the_base_value_to_its_risk(churn):
    row = churn.probabilities["yes"].idxmax()
    bars = churn.plot("reasons", row=row, ax=(ax := Figure().subplots())).patches
    parts = churn.explain(row)["contribution"]
    assert ax.get_yticklabels()[0].get_text().startswith(parts.idxmax())
    assert bars[0].get_width() == pytest.approx(parts.max())
    assert bars[0].get_x() == pytest.approx(churn.model.base_value_[1])
    end = bars[-1].get_x() + bars[-1].get_width()
    assert end == pytest.approx(churn.probabilities["yes"][row], abs=1e-4)
    safest = churn.probabilities["yes"].idxmin()
    ax = churn.plot("reasons", row=safest, ax=Figure().subplots())
    amounts, widths = written(ax).replace("−", "-").split(), [bar.get_width() for bar in ax.patches]
    np.testing.assert_allclose(np.array(amounts, float), widths, atol=np.abs(widths).max() / 100)
    with pytest.raises(crsom.InputError, match="row="):
        churn.plot("reasons")


def test_text_falls_back_on_a_font_that_has_it_or_else_the_user_is_told():
    figure = Figure()
    text = figure.text(0, 0, "\N{MATHEMATICAL SCRIPT CAPITAL A}")  # in matplotlib's STIX fonts
    find_fonts(figure)
    with warnings.catch_warnings(action="error"):
        figure.draw_without_rendering()
    assert len(text.get_fontfamily()) == 2
    text.set_text("\U000e0fff")  # not assigned to any character
    with pytest.warns(crsom.DataWarning, match="No installed font"):
        find_fonts(figure)


def test_markers_cross_the_shared_units(report, model, held_out):
    crosses = dots(report.plot("markers", ax=Figure().subplots()))[-1]
    kinds = held_out.groupby("unit")["label"].nunique()
    np.testing.assert_array_equal(crosses, model.geometry_.coordinates[kinds.index[kinds > 1]])


def test_a_hexagonal_map_is_drawn_as_hexagons_with_a_picture_on_each(pictures):
    ax = pictures.plot("prototypes", ax=Figure().subplots())
    assert [len(path.vertices) for path in ax.collections[0].get_paths()] == [7] * 20
    assert ax.images[0].get_array()[..., 3].max() > 0.5


def test_two_models_stand_side_by_side(report, pictures):
    left, right = report.plot_beside(pictures, ax=Figure().subplots(1, 2))
    assert (sum(map(len, dots(left))), sum(map(len, dots(right)))) == (150, 40)


def test_two_models_reasons_for_one_row_stand_side_by_side(report, values):
    sides = report.plot_beside(values, "reasons", row="case-3", ax=Figure().subplots(1, 2))
    assert all("Reasons for case case-3" in side.get_title("left") for side in sides)


def test_a_control_character_in_a_label_leaves_an_svg_well_formed(tmp_path):
    ax = Figure().subplots()
    sheet.title(ax, "a\x1b[0mb\x00")
    ax.figure.savefig(tmp_path / "figure.svg")
    assert ElementTree.parse(tmp_path / "figure.svg").getroot().tag.endswith("svg")


def test_related_columns_are_one_bar(table):
    X = table[0][["length", "$x^$"]].assign(inches=table[0]["length"] / 2.54)
    report = crsom.explore(
        crsom.MapRegressor(grid=(4, 4), epochs=10, random_state=0).fit(X[99:], X["length"][99:]),
        X[:99],
    )
    for kind, options in ("relevance", {}), ("reasons", {"row": "case-0"}):
        ax = report.plot(kind, ax=Figure().subplots(), **options)
        (name,) = [
            label.get_text()
            for label in ax.get_yticklabels()
            if re.search("length|inches", label.get_text())
        ]
        assert set(re.findall("length|inches", name)) == {"length", "inches"}


def test_column_maps_take_numbers_and_categories_by_name(report):
    axes = report.plot("columns", ax=Figure().subplots(1, 2), columns=["length", "=1+1"])
    assert [ax.get_title("left") for ax in axes] == ["length", "=1+1"]
    assert "=2+2" in [text.get_text() for text in axes[1].get_legend().get_texts()]
    with pytest.raises(crsom.InputError, match="does not read 'width'"):
        report.plot("columns", columns="width")


def test_a_class_that_leads_nowhere_is_still_named_where_it_is_likeliest(table, model, monkeypatch):
    shares = np.tile([0.6, 0.39, 0.01], (64, 1))
    shares[9] = [0.5, 0.3, 0.2]
    monkeypatch.setattr(type(model.model_.network), "unit_outputs", shares)
    ax = crsom.explore(model, table[0], clusters=1).plot(ax=Figure().subplots())
    assert {text.get_text(): text.get_position() for text in ax.texts}["_plain"] == (1, 1)


def test_a_regression_draws_its_errors_and_each_columns_effect(raw_table):
    X = raw_table[0]
    y = X["size"] + 20 * (X["colour"] == "red")
    model = crsom.MapRegressor(random_state=0, quick=True).fit(X[40:], y[40:])
    report, axes = crsom.explore(model, X[:40], y[:40]), Figure().subplots(4)
    predicted = model.predict(X[:40])
    for kind, ax, up in ("predicted", axes[0], y[:40]), ("residuals", axes[1], y[:40] - predicted):
        dots = np.asarray(report.plot(kind, ax=ax).collections[0].get_offsets())
        assert dots == pytest.approx(np.column_stack([predicted, up]), abs=1e-3)
    size, colour = report.plot("effect", ax=axes[2:], columns=["size", "colour"])
    assert np.corrcoef(*np.asarray(size.collections[0].get_offsets()).T)[0, 1] > 0.95
    assert colour.get_yticklabels()[0].get_text() == "red"
