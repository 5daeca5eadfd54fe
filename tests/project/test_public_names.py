"""The source uses no private name of Beam's or of another library, and patches none."""

import ast
import re

import pytest

from tests.support.source import modules

OURS = ("transforms", "pipelines", "benchmarks", "protos")
# These begin with an underscore only to keep clear of other names.
DOCUMENTED = {"_replace", "_fields", "_make", "_asdict", "_exit"}
PRIVATE = re.compile(r"_(?!_.*__$)\w+")
# Beam's runner packages promise nothing, apart from the runners themselves.
BEAM_INTERNALS = re.compile(r"apache_beam\.(.*\.)?(internal|portability|runners|\w+_impl)\b")
RUNNER = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"


def imported(tree):
    """What each imported name stands for."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((a.asname or a.name.split(".")[0], a.name) for a in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((a.asname or a.name, f"{node.module}.{a.name}") for a in node.names)


def is_private(name):
    return bool(PRIVATE.fullmatch(name)) and name not in DOCUMENTED


def offences(tree):
    libraries = [pair for pair in imported(tree) if not pair[1].startswith(OURS)]
    meaning = dict(libraries)
    own = {n.name for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self":
            own |= {node.attr} if isinstance(node.ctx, ast.Store) else set()
    for _, name in libraries:
        if any(map(is_private, name.split("."))) or (BEAM_INTERNALS.match(name) and name != RUNNER):
            yield name
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            text = ast.unparse(node)
            root, _, rest = text.partition(".")
            inherited = ast.unparse(node.value) in ("self", "cls") and "beam" not in meaning
            if (
                (is_private(node.attr) and (root in meaning or not (node.attr in own or inherited)))
                or (root in meaning and not isinstance(node.ctx, ast.Load))
                or BEAM_INTERNALS.match(f"{meaning.get(root)}.{rest}")
                or text in ("sys.modules", "sys.meta_path")
            ) and root != "FnApiRunner":
                yield text
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "setattr"):
            target, name = node.args[:2]
            patches = ast.unparse(node.func) == "setattr"
            if is_private(str(getattr(name, "value", ""))) or (
                patches and ast.unparse(target).split(".")[0] in meaning
            ):
                yield ast.unparse(node)


def test_the_source_has_none():
    assert len(modules()) > 200
    assert [(name, text) for name, tree in modules().items() for text in offences(tree)] == []


@pytest.mark.parametrize(
    "line",
    [
        "from apache_beam.transforms.core import _ExceptionHandlingWrapper",
        "from apache_beam.runners.portability.fn_api_runner import execution",
        "from apache_beam.runners.worker import bundle_processor",
        "import apache_beam.internal.pickler",
        "from apache_beam.coders import coder_impl",
        "beam.runners.common.DoFnRunner",
        "beam.pvalue._InvalidUnpickledPValue",
        "pipeline._options",
        "self._type_hints",
        "getattr(pipeline, '_options')",
        "beam.transforms.core.get_function_arguments = print",
        "setattr(beam.DoFn, 'process', print)",
        "import sys; sys.modules['pandas'] = None",
    ],
)
def test_each_kind_is_found(line):
    assert list(offences(ast.parse(f"import apache_beam as beam\n{line}")))
