"""The page's template, styles and scripts, as text to put into one file."""

import base64
import hashlib
import posixpath
import re
from functools import cache
from importlib.resources import files

_STYLE_SHEETS = ("base.css", "map.css", "panels.css", "story.css", "selection.css")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async function|function|class|const) (\w+))", re.MULTILINE)


def read(path: str) -> str:
    return files(__name__).joinpath(path).read_text("utf-8")


def styles() -> str:
    return "\n".join(map(read, _STYLE_SHEETS))


@cache
def script() -> str:
    """`main.js` and all that it imports, as one module in which each keeps its own scope.

    An inline module can import only by URL, which the page's policy forbids. So each becomes a
    function that returns its exports. The scripts keep to `import { a, b } from "./c.js"` and to
    `export` before a function, class or const; any other form is a syntax error in the page.
    """
    linked: dict[str, str] = {}

    def link(path: str) -> str:
        """Add a script to `linked` after its imports, and return the name of its exports."""

        def bind(match: re.Match[str]) -> str:
            source = posixpath.normpath(posixpath.join(posixpath.dirname(path), match[2]))
            return f"const {match[1]} = {link(source)};"

        exports = f'modules["{path}"]'
        if path not in linked:
            body = _IMPORT.sub(bind, read(path))
            names, body = ", ".join(_EXPORT.findall(body)), _EXPORT.sub("", body)
            linked[path] = f"{exports} = (() => {{\n{body}return {{{names}}};}})();"
        return exports

    link("main.js")
    return "\n".join(["const modules = {};", *linked.values()])


def policy() -> str:
    """A content security policy that lets `script()` run, and nothing else run or be fetched."""
    digest = base64.b64encode(hashlib.sha256(script().encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
