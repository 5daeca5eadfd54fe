"""The project's own source, parsed."""

import ast
from functools import cache

from tests.support.outside import ROOT


@cache
def modules():
    paths = (
        p for top in ("transforms", "pipelines", "benchmarks") for p in (ROOT / top).rglob("*.py")
    )
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text())
        for path in paths
    }
