"""The interactive report as one HTML document that needs no network."""

from html import escape
from string import Template

import numpy as np

from crsom.data.privacy import FEWEST_POOLED
from crsom.evaluate.baseline import baseline_rows
from crsom.study.findings import Study
from crsom.study.verdict import cluster_key, verdict
from crsom.views import static
from crsom.views.content import content
from crsom.views.extract import Extract
from crsom.views.framing import Framing
from crsom.views.packing import pack
from crsom.wording import counted, percent


def page(study: Study, framing: Framing, extract: Extract, *, with_rows: bool) -> str:
    """Build the document. Its sentences about the result can be read without scripts."""
    data, caveats = content(study, framing, extract, with_rows=with_rows)
    headline, detail = verdict(study)
    holds = (
        "This file holds the table's rows. Share it only as you would share the table."
        if with_rows
        else f"This file holds no rows, only counts, and means of at least {FEWEST_POOLED} rows."
    )
    # The caller's notes may quote cells, so a page without rows leaves them out.
    notes = [*framing.guesses, *framing.notes * with_rows, *caveats, *_method(study, with_rows)]
    words = {
        "title": framing.title,
        "headline": headline,
        "detail": detail,
        "holds": holds,
        "holding": "holds the table's rows" if with_rows else "aggregates only",
        "target": study.target.output_names[0] if study.predicts else "the rows",
    }
    code = {"css": static.styles(), "js": static.script(), "policy": static.policy()}
    return Template(static.read("page.html")).substitute(
        {key: escape(text) for key, text in words.items()} | code,
        notes="".join(f"<li>{escape(note)}</li>" for note in notes),
        scores=_scoreboard(study),
        data=pack(data),
    )


def _scoreboard(study: Study) -> str:
    """Bars for the main score beside its baselines or, if there is no score, for drift."""
    if (scores := study.evaluation.scores) is None:
        if not study.rows.held_out:
            return ""
        novel = study.novel_share
        bars = _bar("Drift", study.drift, f"{study.drift:.2f}", "main")
        bars += _bar("Novel rows", novel, percent(novel)) + _bar("In training", 0.05, "5%")
        return f"<h2>Beside the training rows</h2>{bars}"
    main = scores.main.dropna()
    interval = _span("interval", main["low"], main["high"]) if "low" in main else ""
    bars = ""
    for key, name in {"model": "This map", "linear": "Linear model", "chance": "Chance"}.items():
        if key in main:
            kind, overlay = ("main", interval) if key == "model" else ("", "")
            bars += _bar(name, main[key], scores.spell(main[key]), kind, overlay)
    return f"<h2>{scores.how.capitalize()} {scores.measure_name}</h2>{bars}"


def _span(kind: str, start: float, end: float) -> str:
    start, end = np.clip([start, end], 0, 1)
    return f'<i class="{kind}" style="left:{start:.1%};width:{end - start:.1%}"></i>'


def _bar(name: str, share: float, label: str, kind: str = "", overlay: str = "") -> str:
    track = f'<span class="track">{_span("fill", 0, share)}{overlay}</span>'
    return f'<p class="score {kind}"><span>{name}</span>{track}<b>{escape(label)}</b></p>'


def _method(study: Study, with_rows: bool) -> list[str]:
    """Notes on how the map and its scores were made."""
    evaluation, rows, grid = study.evaluation, study.rows, study.grid
    scores, shape = evaluation.scores, f"wrapped {grid.topology}" if grid.wrap else grid.topology
    notes = [
        f"{evaluation.estimator_name} on a {shape} grid of "
        f"{grid.rows} × {grid.columns} units. Rows are placed by their columns alone, never by "
        "their labels. Near rows are alike; the axes and long distances mean nothing."
    ]
    if scores and rows.held_out:
        notes.append(
            f"{counted(rows.count, 'row')} were held out. Their scores are fair only if the model "
            "never saw them, or other rows of the same subjects."
        )
    if (folds := evaluation.out_of_fold) and evaluation.unseen[rows.trained].any():
        notes.append(
            "Each training row is predicted by copies of the model that never saw it, in "
            f"{folds.plan.folds} folds. It is drawn among the rows that they took it to be like, "
            "on a unit that predicts the same. Relevance and typical values are the final model's."
        )
    if not study.at_chance and len(study.clusters) > 1:
        notes.append(cluster_key(study).replace("Figures", "The clusters' figures"))
    if evaluation.class_weights is not None:
        notes.append(
            "A weighted score is what the probability would be if the classes had their weighted "
            "shares. It ranks rows, but is not their chance."
        )
    if scores and study.classifies:
        loss = scores.table.loc["log_loss"].dropna()
        names = {"model": "this map", "linear": "the linear model", "chance": "the class shares"}
        losses = (f"{loss[key]:z.3f} for {name}" for key, name in names.items() if key in loss)
        notes.append(f"Log loss, where lower is better: {', '.join(losses)}.")
    if scores and rows.held_out and rows.trained.sum() > (n := baseline_rows(study.model.encoding)):
        notes.append(f"The linear model learned from a sample of {n:,} training rows.")
    if with_rows:
        notes.append("Rows that would hide one another are spread out within their unit.")
    return notes
