"""Runs our commands as a user would, in this process or in a new one."""

import contextlib
import io
import os
import subprocess
import sys
from importlib import import_module
from typing import NamedTuple
from unittest import mock

from tests.support.outside import ROOT


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def ok(self):
        assert self.code == 0, self.err
        return self


def run(command, *arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            code = import_module(f"pipelines.{command}").COMMAND.main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
    return Result(code, out.getvalue(), err.getvalue())


def run_in_a_loop(command, *arguments):
    """A node's command with its steps in a plain loop, as under --watch."""
    from transforms.steps.inline import run_nodes

    with mock.patch("pipelines.cli.node._on_beam", lambda _, *capture: run_nodes(*capture)):
        return run(command, *arguments)


OFFLINE = ROOT / "tests" / "support" / "offline"


def offline(package=ROOT):
    return environment(PYTHONPATH=os.pathsep.join(map(str, (OFFLINE, package))))


def environment(**more):
    return {**os.environ, "PYTHONPATH": str(ROOT), **more}


def spawn(command, *arguments, cwd=None, prefix=()):
    line = [*prefix, sys.executable, "-m", f"pipelines.{command}", *arguments]
    done = subprocess.run(
        list(map(str, line)), capture_output=True, text=True, cwd=cwd, env=offline()
    )
    return Result(done.returncode, done.stdout, done.stderr)
