"""The manual's examples run, its links lead somewhere, and its generated files are current."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from pipelines.cli.reference import generated
from tests.support.commands import offline, run
from tests.support.outside import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
@pytest.mark.slow
def test_examples(page, sample, tmp_path):
    """Each page starts with what the README's commands leave in out/."""
    shutil.copytree(sample, tmp_path / "out" / "sample")
    run("sample", "--output", tmp_path / "out" / "exercise.pcap", "--duration=60").ok()
    (tmp_path / "templates").symlink_to(ROOT / "templates")
    path = os.pathsep.join((os.path.dirname(sys.executable), os.environ["PATH"]))
    for language, text in examples(page):
        line = ["bash", "-ec", text] if language == "sh" else [sys.executable, "-c", text]
        done = subprocess.run(
            line, cwd=tmp_path, env=offline() | {"PATH": path}, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert heading in [title.lower().replace(" ", "-") for title in titles]


def test_generated_files_are_current():
    stale = [path for path, text in generated().items() if (ROOT / path).read_text() != text]
    assert stale == [], "run `make generated`"
