import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

import crsom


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
    for texts in (ax.texts, ax.get_legend().get_texts()):
        assert {r"\$x^\$", "_plain"} < {text.get_text() for text in texts}


def test_markers_cross_the_shared_units_and_train_nothing(table, model, monkeypatch):
    monkeypatch.setattr(type(model), "fit", None)
    report = crsom.explore(model, *table, held_out=False)
    crosses = dots(report.plot("markers", ax=Figure().subplots()))[-1]
    kinds = table[1].groupby(model.winner(table[0])).nunique()
    np.testing.assert_array_equal(crosses, model.geometry_.coordinates[kinds.index[kinds > 1]])


def test_a_hexagonal_map_is_drawn_as_hexagons_with_a_picture_on_each(pictures):
    ax = pictures.plot("prototypes", ax=Figure().subplots())
    assert [len(path.vertices) for path in ax.collections[0].get_paths()] == [7] * 20
    assert ax.images[0].get_array()[..., 3].max() > 0.5


def test_two_models_stand_side_by_side(report, pictures):
    left, right = report.plot_beside(pictures, ax=Figure().subplots(1, 2))
    assert (sum(map(len, dots(left))), sum(map(len, dots(right)))) == (150, 40)


def test_column_maps_take_numbers_and_categories_by_name(report):
    axes = report.plot("columns", ax=Figure().subplots(1, 2), columns=["length", "=1+1"])
    assert [ax.get_title("left") for ax in axes] == ["length", "=1+1"]
    assert "=2+2" in [text.get_text() for text in axes[1].get_legend().get_texts()]
    with pytest.raises(crsom.InputError, match="does not read 'width'"):
        report.plot("columns", columns="width")


def test_a_class_that_leads_nowhere_is_still_named_where_it_is_likeliest(table, model, monkeypatch):
    shares = np.tile([0.6, 0.39, 0.01], (64, 1))
    shares[9] = [0.5, 0.3, 0.2]
    monkeypatch.setattr(type(model), "unit_proba_", shares)
    ax = crsom.explore(model, table[0]).plot(ax=Figure().subplots())
    assert {text.get_text(): text.get_position() for text in ax.texts}["_plain"] == (1, 1)
