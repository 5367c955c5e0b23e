"""Fonts for a user's text. matplotlib's own has no Chinese, Japanese or Korean."""

import warnings
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from crsom.errors import DataWarning


def find_fonts(drawn: Any) -> None:
    """Let each text in a figure fall back on installed fonts that have its characters."""
    lacking: dict[str, None] = {}
    for text in drawn.findobj(Text):
        if (written := text.get_text()).isascii():
            continue
        own = _characters(font_manager.findfont(text.get_fontproperties()))
        found = {c: _font_with(c) for c in written if ord(c) not in own and not c.isspace()}
        lacking |= {character: None for character, font in found.items() if font is None}
        if fonts := dict.fromkeys(filter(None, found.values())):
            text.set_fontfamily([*text.get_fontfamily(), *fonts])
    if lacking:
        warnings.warn(
            f"No installed font has {''.join(lacking)[:20]!r}, so the figure shows boxes for them. "
            "Install one that does, such as Noto Sans CJK, or use the .html page.",
            DataWarning,
            stacklevel=2,
        )


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):  # it was removed after matplotlib listed it
        return frozenset()


@cache
def _font_with(character: str) -> str | None:
    # "Last Resort" has every character, and draws each as a box.
    fonts = (own for own in font_manager.fontManager.ttflist if "Last Resort" not in own.name)
    upright = sorted(
        fonts, key=lambda own: (own.style != "normal", "Sans" not in own.name, own.name)
    )
    return next((own.name for own in upright if ord(character) in _characters(own.fname)), None)
