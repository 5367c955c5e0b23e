"""What reading a file skipped, blanked or repaired, and where."""

from collections.abc import Sequence
from dataclasses import dataclass, field

LINES_NAMED = 5


@dataclass
class Note:
    """One thing done to `count` lines, the first few of which are `lines`.

    `warning` is true if values were changed or lost. `str(note)` is a sentence for the user.
    """

    text: str
    warning: bool
    count: int = 0
    lines: list[int] = field(default_factory=list)

    def __str__(self) -> str:
        if not self.lines:
            return f"{self.text}."
        more = f" and {self.count - len(self.lines):,} more" if self.count > len(self.lines) else ""
        return f"{self.text}: line{'s' * (self.count > 1)} {', '.join(map(str, self.lines))}{more}."


class Notes(dict[str, Note]):
    """Notes by topic, so that a fault on a million lines takes no more room than one."""

    def add(
        self, topic: str, lines: Sequence[int] = (), *, example: str = "", warning: bool = True
    ) -> None:
        text = f"{topic}, such as {example[:40]!r}" if example else topic
        note = self.setdefault(topic, Note(text, warning))
        note.count += len(lines)
        note.lines += lines[: LINES_NAMED - len(note.lines)]
