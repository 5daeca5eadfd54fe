"""Output bytes change only on purpose. Other tests compare their content with references."""

import json

import pytest

from tests.golden.cases import CASES, DIGESTS, digests
from tests.support.commands import run, run_in_a_loop


@pytest.mark.parametrize("runner", [run_in_a_loop, pytest.param(run, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_bytes(case, runner):
    assert digests(case, runner) == json.loads(DIGESTS.read_text())[case]
