"""Fonts for a user's text. matplotlib's default font has no Chinese, Japanese or Korean."""

import warnings
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from crsom.errors import DataWarning


def find_fonts(artist: Any) -> None:
    """Let each text in a figure fall back on installed fonts that have its characters."""
    lacking: dict[str, None] = {}
    for text in artist.findobj(Text):
        if (written := text.get_text()).isascii():
            continue
        covered = _characters(font_manager.findfont(text.get_fontproperties()))
        fallback = {c: _font_with(c) for c in written if ord(c) not in covered and not c.isspace()}
        lacking |= {character: None for character, font in fallback.items() if font is None}
        if fonts := dict.fromkeys(filter(None, fallback.values())):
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
    """The name of an installed font that has `character`, preferably upright and sans-serif."""
    # "Last Resort" has every character, and draws each as a box.
    fonts = [font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name]
    fonts.sort(key=lambda font: (font.style != "normal", "Sans" not in font.name, font.name))
    return next((font.name for font in fonts if ord(character) in _characters(font.fname)), None)
