"""How new rows differ from the training rows, in words. The changed columns come first."""

from crsom.evaluate.scores import FEW_ROWS, Verdict
from crsom.monitoring.detector import REFIT
from crsom.study.findings import Study
from crsom.wording import counted, percent

#: From this `metrics.drift` on, rows have moved on the map; from the second, they are unrelated.
DRIFTED, _UNLIKE = 0.15, 0.5
_NAMED = 3


def of_new_rows(study: Study) -> Verdict:
    """For rows that have no score. They are called alike only as far as that was checked."""
    rows = counted(study.rows.count, "row")
    placed = f"The map has placed {rows}, with no score to go by. {on_the_map(study)}"
    if changed := changes(study):
        return Verdict(changed.headline, f"{changed.detail} {placed}")
    is_detailed, checked = study.model.detector.profile.is_detailed, study.column_drift["checked"]
    found = f"No change was found in the {counted(checked.sum(), 'column')} checked."
    detail = f"{placed} {found if is_detailed else REFIT}"
    if study.drift >= DRIFTED:
        state = "have drifted from" if study.drift < _UNLIKE else "are unlike"
        return Verdict(f"These rows {state} the training rows.", detail)
    if study.rows.count < FEW_ROWS:
        return Verdict(f"The map has placed {rows}, too few to show drift.", _novel(study))
    if not is_detailed:
        return Verdict("These rows land on the map much as the training rows do.", detail)
    return Verdict("These rows look like the training rows.", detail)


def changes(study: Study) -> Verdict | None:
    """Which columns have changed, and how; None if none has."""
    if not len(changed := study.changed_columns):
        return None
    named = changed[:_NAMED]
    names = ", ".join(map(repr, named.index))
    if len(changed) > _NAMED:
        names += f" and {len(changed) - _NAMED:,} more"
    subject = f"Column {names} has" if len(changed) == 1 else f"Columns {names} have"
    reasons = (f"Column {name!r} {reason}." for name, reason in named["reason"].items())
    return Verdict(f"{subject} changed since training.", " ".join(reasons))


def on_the_map(study: Study) -> str:
    if study.rows.count < FEW_ROWS:
        return _novel(study)
    scale = "on a scale from 0 (alike) to 1 (unrelated)"
    return f"Their drift on the map is {study.drift:.2f}, {scale}. {_novel(study)}"


def _novel(study: Study) -> str:
    novel = percent(study.novel_share, study.rows.count)
    return f"Of these rows {novel} are novel, where about 5% would be usual."
