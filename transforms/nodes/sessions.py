"""A template's inputs and outputs, for one capture or for each folder of a backfill."""

from __future__ import annotations

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from transforms.capture.container import ReadSettings
from transforms.capture.listing import parse_input
from transforms.config.commands import BackfillRun
from transforms.config.nodes import FilterConfig
from transforms.config.options import did_you_mean
from transforms.config.template import Template
from transforms.core import files
from transforms.core.errors import ConfigError, SimhydrateError
from transforms.core.faults import caught
from transforms.core.sources import natural_key
from transforms.core.tally import Tally
from transforms.nodes import json_filter
from transforms.nodes.inputs import Capture, Consumer
from transforms.nodes.reading import CURRENT, assess


def store_of(root: str, node: str, capture: str) -> str:
    return os.path.join(root, capture, node)


def session(template: Template, inputs: Sequence[str], root: str, name: str = "") -> Capture:
    consumers = {
        store_of(root, node.name, name): Consumer(node.config, _parents(template, node.parents))
        for node in template.nodes
        if not isinstance(node.config, FilterConfig)
    }
    filters = (node for node in template.nodes if isinstance(node.config, FilterConfig))
    others = tuple(store_of(root, node.name, name) for node in filters)
    return Capture(_named(template, inputs), consumers, name, other_outputs=others)


def _parents(template: Template, parents: Sequence[str]) -> frozenset[str] | None:
    return frozenset(parents or template.inputs) or None


def _named(template: Template, inputs: Sequence[str]) -> tuple[str, ...]:
    """Each argument as NAME=PATH, for an input node of the template."""
    known = (*template.inputs, *template.idle_inputs)
    if not known:
        return tuple(inputs)
    named = []
    for argument in inputs:
        name, path = _split(argument, known)
        if name is None and len(template.inputs) != 1:
            raise ConfigError(
                f"The template has the input nodes {', '.join(known)}. "
                f"Say which {path} feeds: --input {known[0]}={path}."
            )
        if name is not None and name not in known:
            hint = did_you_mean(name, known) or f" It has {', '.join(known)}."
            raise ConfigError(f"The template has no input node {name!r}.{hint}")
        named.append((name or template.inputs[0], path))
    if unfed := [name for name in template.inputs if name not in dict(named)]:
        raise ConfigError(f"Nothing feeds the input node {unfed[0]}. Add --input {unfed[0]}=PATH.")
    return tuple(f"{name}={path}" for name, path in named)


def _split(argument: str, known: Sequence[str]) -> tuple[str | None, str]:
    name, equals, path = argument.partition("=")
    return (name, path) if equals and name in known else parse_input(argument)


def find_captures(template: Template, run: BackfillRun) -> Iterator[Capture]:
    """One for each matching folder. If there is none, one that carries the error."""
    tally, folders = Tally(), []
    with caught(tally, run.sessions):
        folders = _folders(run.sessions, run.output)
    if tally.errors:
        yield replace(_capture(template, run, run.sessions, ""), refusal=tally.errors[0])
    names = Counter(map(os.path.basename, folders))
    for name, folder in {os.path.basename(folder): folder for folder in folders}.items():
        capture = _capture(template, run, folder, name)
        if names[name] > 1:
            problem = f"{names[name]} folders are named {name}, and would share one output."
            capture = replace(capture, refusal=SimhydrateError(f"{problem} Narrow --sessions."))
        yield capture


def _capture(template: Template, run: BackfillRun, folder: str, name: str) -> Capture:
    """With several input nodes, each is fed by the subfolder of its name."""
    inputs = [f"{node}={os.path.join(folder, node)}" for node in template.inputs]
    if len(inputs) < 2:
        inputs = [f"{next(iter(template.inputs), 'input')}={folder}"]
    capture = session(replace(template, idle_inputs=()), inputs, run.output, name)
    return replace(capture, skip_current=True, folder=folder, since=run.since, until=run.until)


def _folders(pattern: str, output: str) -> list[str]:
    pattern = pattern.rstrip("/")
    if files.is_url(pattern):
        found = {f for f in _url_folders(pattern) if not f"{output}/".startswith(f"{f}/")}
    else:
        matches = [pattern] if os.path.isdir(pattern) else glob.glob(os.path.expanduser(pattern))
        own = os.path.realpath(output) + os.sep
        found = {
            os.path.abspath(path) if os.path.basename(path) in (".", "..") else path
            for path in matches
            if os.path.isdir(path) and not own.startswith(os.path.realpath(path) + os.sep)
        }
    if not found:
        raise ConfigError(
            f"--sessions {pattern} matches no folder, other than any that holds the output. "
            "Give a glob in quotes, such as 'captures/*'."
        )
    return sorted(found, key=natural_key)


def _url_folders(pattern: str) -> Iterator[str]:
    from fnmatch import fnmatchcase

    wanted = pattern.split("/")
    fixed = next((n for n, part in enumerate(wanted) if glob.has_magic(part)), len(wanted))
    for path, *_ in files.list_folder("/".join(wanted[:fixed])):
        parts = path.split("/")[:-1][: len(wanted)]
        visible = not any(part.startswith(".") for part in parts[fixed:])
        if len(parts) == len(wanted) and visible and all(map(fnmatchcase, parts, wanted)):
            yield "/".join(parts)


def plan(
    capture: Capture, template: Template, root: str, settings: ReadSettings
) -> dict[str, SimhydrateError | str | None]:
    """By node: None if it would run, or else why not. Nothing is written."""
    declined = assess(capture, settings).declined
    verdicts: dict[str, SimhydrateError | str | None] = {}
    for node in template.nodes:
        output = store_of(root, node.name, capture.name)
        verdicts[node.name] = declined.get(output)
        if isinstance(node.config, FilterConfig):
            parent = store_of(root, node.parents[0], capture.name)
            verdict = verdicts[node.parents[0]]
            stale = verdict == CURRENT and not json_filter.is_current(parent, node.config, output)
            verdicts[node.name] = None if stale else verdict
    return verdicts
