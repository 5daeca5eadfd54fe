"""From `--input` arguments to files in input order."""

from __future__ import annotations

import fnmatch
import os
import re
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from transforms.diagnostics.rejects import REJECTS
from transforms.errors import ConfigError, SimhydrateError
from transforms.io import files
from transforms.packets.sources import Source, natural_key

_NAMED = re.compile(r"([^/\\=*?\[]+)=(.*)", re.DOTALL)
_WILDCARD = re.compile(r"[*?\[]")


class _Found(NamedTuple):
    path: str
    size: int
    modified_ns: int
    identity: str
    """The same for every path to one file."""
    changed_ns: int = 0
    checksum: str = ""


def parse_input(argument: str) -> tuple[str | None, str]:
    """The NAME and PATH of `NAME=PATH`. A path that exists, such as `day=3/`, is never cut."""
    named = _NAMED.fullmatch(argument)
    if named and not os.path.lexists(argument.partition("/")[0]):
        name, path = named.groups()
    else:
        name, path = None, argument
    if not path:
        raise ConfigError(f"--input {argument!r} has no path. Give a file, a folder or a glob.")
    return name, path if os.path.lexists(path) else os.path.expanduser(path)


def list_sources(
    inputs: Iterable[str],
    may_be_empty: Callable[[str], bool] = lambda _: False,
    is_output: Callable[[str, Source], bool] = lambda *_: False,
) -> list[Source]:
    """Every input file once, in input order.

    `may_be_empty` says whether a path need not match a file, as in a capture that is yet to begin.
    `is_output` is given each file's identity, and says whether the file is to be left out.
    """
    paths: list[str] = []
    matches: dict[str, Source] = {}
    for place, argument in enumerate(map(os.fspath, inputs)):
        parent, path = parse_input(argument)
        folder, found = _match(path)
        # A shell turns `folder/*` into one argument a file, unfinished ones among them.
        if not (found or may_be_empty(path) or (_is_unfinished(path) and os.path.isfile(path))):
            raise SimhydrateError(_nothing_in(path))
        paths.append(path)
        for file in sorted(found, key=lambda file: natural_key(file.path)):
            name = file.path.removeprefix(folder).lstrip("/")
            source = Source(*file[:3], parent or argument, place, 0, False, name, *file[4:])
            if file.identity not in matches and not is_output(file.identity, source):
                matches[file.identity] = source
    if paths and not (matches or any(map(may_be_empty, paths))):
        raise SimhydrateError(_nothing_in(paths[0]))
    return numbered(list(matches.values()))


def numbered(sources: Sequence[Source]) -> list[Source]:
    """With each one's place among its parent's files."""
    totals = Counter(source.parent for source in sources)
    seen = dict.fromkeys(totals, 0)
    result = []
    for source in sources:
        number = seen[source.parent]
        seen[source.parent] += 1
        result.append(Source(*source[:5], number, number + 1 == totals[source.parent], *source[7:]))
    return result


def identity_of(path: str) -> str:
    """The same for every path to one file."""
    return path if files.is_url(path) else os.path.realpath(path)


def is_collection(path: str) -> bool:
    """Whether the path is a local folder, or a glob in one: a place where files come and go."""
    return os.path.isdir((_fixed_folder(path) or ".") if _is_glob(path) else path)


def _is_glob(path: str) -> bool:
    return bool(_WILDCARD.search(path)) and not os.path.exists(path)


def would_list(inputs: Iterable[str], file: str) -> bool:
    """Whether a folder or glob among the arguments would find the file, once it is there."""
    for path in (parse_input(argument)[1] for argument in inputs):
        folder = _fixed_folder(path) if _is_glob(path) else path
        parts = [part for part in path.removeprefix(folder).split("/") if part]
        rest = identity_of(file).removeprefix(identity_of(folder or ".").rstrip("/") + "/")
        if rest != identity_of(file) and _fits(rest.split("/"), parts):
            return True
    return False


def _nothing_in(path: str) -> str:
    if os.path.exists(path):
        return f"{path} has no file to read. Hidden, .tmp, rejects and output files do not count."
    return f"No file matches {path}. Check the path given to --input."


def _is_unfinished(path: str) -> bool:
    name = os.path.basename(path)
    return name.startswith(".") or name.lower().endswith(".tmp")


def _is_passed_over(name: str) -> bool:
    return name.startswith(".") or name[-4:].lower() == ".tmp" or name.endswith(REJECTS)


def _fixed_folder(pattern: str) -> str:
    """The folders before the first wildcard, with their slash."""
    fixed = _WILDCARD.split(pattern, maxsplit=1)[0]
    return fixed[: fixed.rfind("/") + 1]


def _match(path: str) -> tuple[str, list[_Found]]:
    """The folder that names count from, and the files."""
    try:
        return _match_url(path) if files.is_url(path) else _match_local(path)
    except (OSError, ValueError) as error:
        where = getattr(error, "filename", None) or path
        reason = getattr(error, "strerror", None) or error
        raise SimhydrateError(f"Cannot list {where}: {reason}. Check --input.") from None


def _match_local(path: str) -> tuple[str, list[_Found]]:
    if os.path.isdir(path):
        return path, list(_under(path, set()))
    if not os.path.exists(path):
        return _match_glob(path)
    if not os.path.isfile(path):
        raise SimhydrateError(f"{path} is a pipe or a device. Save it to a file, and give that.")
    found = [] if _is_unfinished(path) else _stat(path, os.path.realpath(path))
    return os.path.dirname(path), found


def _match_glob(pattern: str) -> tuple[str, list[_Found]]:
    folder = os.path.dirname(pattern)
    while folder and not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    # The part that exists is taken literally: a folder may well be called "run [2]".
    rest = pattern.removeprefix(folder).lstrip("/")
    found: list[_Found] = []
    _expand(folder, [part for part in rest.split("/") if part], found, set(), set())
    return folder, found


def _expand(
    folder: str, parts: list[str], found: list[_Found], taken: set[str], searched: set[object]
) -> None:
    """Adds what a glob's parts match. Unlike `glob`, it fails on a folder that cannot be listed."""
    if not parts or parts == ["**"]:
        found += _under(folder, taken)
        return
    real, (part, *rest) = os.path.realpath(folder), parts
    if (real, len(parts)) in searched:  # Links may form a circle.
        return
    searched.add((real, len(parts)))
    if part == "**":
        _expand(folder, rest, found, taken, searched)
    for name in _names(folder, part):
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            _expand(path, parts if part == "**" else rest, found, taken, searched)
        elif not rest:
            linked = os.path.islink(path)
            found += _stat(path, os.path.realpath(path) if linked else os.path.join(real, name))


def _names(folder: str, part: str) -> list[str]:
    try:
        if _WILDCARD.search(part):
            names = sorted(fnmatch.filter(os.listdir(folder or "."), part))
            return [name for name in names if not _is_passed_over(name)]
        os.lstat(os.path.join(folder, part))
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [] if _is_passed_over(part) else [part]


def _under(folder: str, visited: set[str]) -> Iterator[_Found]:
    real = os.path.realpath(folder)
    if real in visited:
        return
    visited.add(real)
    try:
        with os.scandir(folder or ".") as listing:
            entries = [entry for entry in listing if not _is_passed_over(entry.name)]
    except FileNotFoundError:
        return
    prefix, folders = os.path.join(real, ""), []
    for entry in entries:
        path = os.path.join(folder, entry.name)
        if entry.is_dir():
            folders.append(path)
        else:
            linked = entry.is_symlink()
            identity = os.path.realpath(path) if linked else prefix + entry.name
            yield from _stat(path, identity)
    for inner in sorted(folders, key=natural_key):
        yield from _under(inner, visited)


def _stat(path: str, identity: str) -> list[_Found]:
    """The file, unless it is a pipe or was deleted just now, as a ring buffer's are."""
    try:
        status = os.stat(path)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not os.path.islink(path):
            return []
        return [_Found(path, 0, 0, identity)]  # Reading it will say what is wrong.
    if not stat.S_ISREG(status.st_mode):
        return []
    return [_Found(path, status.st_size, status.st_mtime_ns, identity, status.st_ctime_ns)]


def _match_url(url: str) -> tuple[str, list[_Found]]:
    folder = url.rstrip("/") + "/"
    listed = _objects(url)
    if exact := [file for file in listed if file.path == url]:
        return url[: url.rfind("/")], [] if _is_unfinished(url) else exact
    parts: list[str] = []
    if not any(file.path.startswith(folder) for file in listed) and _WILDCARD.search(url):
        folder = _fixed_folder(url)
        parts = url.removeprefix(folder).rstrip("/").split("/")
        listed = _objects(_WILDCARD.split(url, maxsplit=1)[0])
    under = [file for file in listed if file.path.startswith(folder)]
    return folder, [f for f in under if _fits(f.path.removeprefix(folder).split("/"), parts)]


def _objects(prefix: str) -> list[_Found]:
    listed = files.list_prefix(prefix if prefix.count("/") > 2 else f"{prefix}/")
    return [_Found(*f[:3], f.path, 0, f.checksum) for f in listed if not f.path.endswith("/")]


def _fits(names: Sequence[str], parts: Sequence[str]) -> bool:
    """Whether a glob's parts match the object or a folder above it, as they would on disk."""
    if not parts:
        return not any(map(_is_passed_over, names))
    if not names or _is_passed_over(names[0]):
        return False
    if parts[0] == "**":
        return _fits(names, parts[1:]) or _fits(names[1:], parts)
    return fnmatch.fnmatchcase(names[0], parts[0]) and _fits(names[1:], parts[1:])
