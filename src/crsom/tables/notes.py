"""What reading a file skipped, blanked or repaired, and where."""

from collections.abc import Sequence

LINES_NAMED = 5


class Notes:
    """Notes by topic, so that a fault on a million lines takes no more room than one."""

    def __init__(self) -> None:
        self._topics: dict[str, tuple[str, bool, int, list[int]]] = {}

    def add(self, topic: str, lines: Sequence[int] = (), cell: str = "", warn: bool = True) -> None:
        """`cell` is an example. `warn` means that values were changed or lost."""
        text = f"{topic}, such as {cell[:40]!r}" if cell else topic
        text, warn, count, named = self._topics.get(topic, (text, warn, 0, []))
        self._topics[topic] = text, warn, count + len(lines), [*named, *lines][:LINES_NAMED]

    def sentences(self, only_warnings: bool = False) -> list[str]:
        return [
            text
            + f": line{'s' * (count > 1)} {', '.join(map(str, named))}" * bool(named)
            + f" and {count - len(named):,} more" * (count > len(named))
            + "."
            for text, warn, count, named in self._topics.values()
            if warn or not only_warnings
        ]
