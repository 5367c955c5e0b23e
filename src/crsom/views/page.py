"""The interactive report as one HTML document that needs no network."""

from html import escape
from string import Template

from crsom.data.privacy import FEWEST_POOLED
from crsom.evaluate.baseline import baseline_rows
from crsom.schema.guesses import sentences
from crsom.study.verdict import cluster_key, verdict
from crsom.views import static
from crsom.views.content import content
from crsom.views.extract import MAX_COLUMNS, Extract
from crsom.views.packing import pack
from crsom.wording import counted

# What the file holds, without rows and with them.
_HOLDS = (
    f"This file holds no rows, only counts, and means of at least {FEWEST_POOLED} rows.",
    "This file holds the table's rows. Share it only as you would share the table.",
)


def page(extract: Extract) -> str:
    """Build the document. Its sentences about the result can be read without scripts."""
    study, framing, with_rows = extract.study, extract.framing, extract.with_rows
    # The plain words stand under the headline. The figures, and the weak spots, have their panels.
    (headline, detail), scores = verdict(study, with_weak_spots=False), study.evaluation.scores
    lede, plainly, figures = detail.partition(scores.plainly) if scores else (detail, "", "")
    words = {
        "title": framing.title,
        "headline": headline,
        "lede": lede + plainly,
        "doubts": " ".join(sentences(x for x in study.model.encoding.guesses if x.flatters)),
        "detail": figures.strip(),
        "holds": _HOLDS[with_rows],
        "holding": "holds the table's rows" if with_rows else "aggregates only",
        "target": study.target.output_names[0] if study.predicts else "the rows",
    }
    # The caller's notes may quote cells, so a page without rows leaves them out.
    lists = {"notes": framing.guesses + framing.notes * with_rows}
    lists["method"] = _method(extract)
    return Template(static.read("page.html")).substitute(
        {key: escape(text) for key, text in words.items()}
        | {key: "".join(f"<li>{escape(text)}</li>" for text in lists[key]) for key in lists},
        css=static.styles(),
        js=static.script(),
        policy=static.policy(),
        data=pack(content(extract)),
    )


def _method(extract: Extract) -> list[str]:
    """Notes on whatever had to be sampled, and on how the map and its scores were made."""
    study, explained, n_rows, notes = extract.study, extract.explained, len(extract.index), []
    evaluation, rows, grid = study.evaluation, study.rows, study.grid
    if len(study.relevance) > MAX_COLUMNS and not extract.framing.image_shape:
        notes.append(f"The page holds the {MAX_COLUMNS:,} most relevant columns only.")
    if extract.with_rows and n_rows < rows.total:
        notes.append(
            f"To stay small, the page shows a sample: {n_rows:,} of {rows.total:,} rows. Scores "
            "and clusters count them all; selections and downloads hold only the sample."
        )
    if extract.with_rows and explained and len(explained.index) < n_rows:
        notes.append(f"To save time, reasons were worked out for {len(explained.index):,} rows.")
    scores, shape = evaluation.scores, f"wrapped {grid.topology}" if grid.wrap else grid.topology
    notes.append(
        f"The map of {evaluation.estimator_name} is a {shape} grid of "
        f"{grid.rows} × {grid.columns} units. Rows are placed by their columns alone, never by "
        "their labels. Near rows are alike; the axes and long distances mean nothing."
    )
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
        names = {"model": study.subject, "linear": "the linear model", "chance": "the class shares"}
        losses = (f"{loss[key]:z.3f} for {name}" for key, name in names.items() if key in loss)
        notes.append(f"Log loss, where lower is better: {', '.join(losses)}.")
    if scores and rows.held_out and rows.trained.sum() > (n := baseline_rows(study.model.encoding)):
        notes.append(f"The linear model learned from a sample of {n:,} training rows.")
    if extract.with_rows:
        notes.append("Rows that would hide one another are spread out within their unit.")
    return notes
