"""Output bytes change only on purpose. Other tests compare their content with references."""

import json

import pytest

from tests.golden.cases import CASES, DIGESTS, digests


@pytest.mark.parametrize("case", CASES)
def test_bytes(case):
    assert digests(case) == json.loads(DIGESTS.read_text())[case]
