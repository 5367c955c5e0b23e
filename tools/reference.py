"""A MkDocs hook that writes one reference page for each public name.

A page is whole: it gathers the settings, attributes and methods that a class inherits. A setting
that no docstring describes fails the build.
"""

import inspect
import logging
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from griffe import Docstring, DocstringSectionKind
from mkdocs.structure.files import File

import crsom

log = logging.getLogger("mkdocs.reference")
OUTSIDE_THE_TOP = ["tables", "torch.MapLayer", "rrbf.floating_teacher"]
NAMES = sorted([*crsom.__all__, *OUTSIDE_THE_TOP], key=str.lower)
LISTS = DocstringSectionKind.parameters, DocstringSectionKind.attributes


def on_config(config):
    config.nav.append({"Reference": [{name: f"reference/{name}.md"} for name in NAMES]})


def on_files(files, config):
    for name in NAMES:
        text = "\n\n".join(page(f"crsom.{name}", find(name)))
        files.append(File.generated(config, f"reference/{name}.md", content=text))
    return files


def find(name: str) -> object:
    module, _, last = f"crsom.{name}".rpartition(".")
    return getattr(import_module(module), last)


def page(name: str, thing, depth: int = 1) -> Iterator[str]:
    yield f"{'#' * depth} {name}"
    if isinstance(thing, ModuleType):
        yield inspect.getdoc(thing)
        for own in thing.__all__:
            yield from page(own, getattr(thing, own), depth + 1)
    elif inspect.isclass(thing):
        yield from class_page(name, thing, depth)
    else:
        yield signature(name, thing)
        for section in sections(inspect.getdoc(thing)):
            yield listing(section.value) if section.kind in LISTS else prose(section)


def class_page(name: str, kind: type, depth: int) -> Iterator[str]:
    family = [base for base in kind.__mro__ if base.__module__.startswith("crsom.")]
    described = {which: {} for which in LISTS}
    for section in (s for base in reversed(family) for s in sections(base.__doc__)):
        if section.kind in LISTS:
            described[section.kind] |= {entry.name: entry for entry in section.value}
    settings, attributes = described.values()
    if hasattr(kind, "get_params"):
        yield signature(name, kind)
        taken = inspect.signature(kind).parameters
        settings = {names: e for names, e in settings.items() if names.split(", ")[0] in taken}
        for missing in set(taken) - {own for names in settings for own in names.split(", ")}:
            log.warning("%s does not describe its setting %s", name, missing)
    yield from (prose(s) for s in sections(kind.__doc__) if s.kind not in LISTS)
    for title, entries in ("Settings", settings), ("Attributes", attributes):
        if entries:
            yield from (f"{'#' * (depth + 1)} {title}", listing(entries.values()))
    members = {own: member for base in reversed(family) for own, member in vars(base).items()}
    for own, member in sorted(members.items()):
        # scikit-learn adds set_fit_request and its like to each class, and documents them itself.
        if own.startswith("_") or own.endswith("_request") or not (told := inspect.getdoc(member)):
            continue
        if inspect.isfunction(member):
            yield from page(own, member, depth + 1)
        elif inspect.isdatadescriptor(member) or inspect.ismethoddescriptor(member):
            yield from (f"{'#' * (depth + 1)} {own}", told)


def sections(text: str | None) -> list:
    return Docstring(text or "").parse("numpy", warnings=False)


def signature(name: str, function) -> str:
    shown = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"```python\n{name}{inspect.Signature(shown)}\n```"


def listing(entries) -> str:
    return "\n".join(
        f"- **`{entry.name}`**"
        + (f" (*{entry.annotation}*)" if entry.annotation else "")
        + f" {' '.join(entry.description.split())}"
        for entry in entries
    )


def prose(section) -> str:
    if section.kind is DocstringSectionKind.text:
        return section.value
    if section.kind is DocstringSectionKind.examples:
        return "\n\n".join(f"```pycon\n{code}\n```" for _, code in section.value)
    if section.kind is DocstringSectionKind.admonition:
        return section.value.description
    told = "; ".join(f"{e.annotation or ''} {e.description}".strip() for e in section.value)
    return f"**{section.kind.value.capitalize()}:** {told}"
