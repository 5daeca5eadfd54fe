import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from transforms.columns import binary


def two_letters(**sizes):
    return st.text("ab", **sizes).map(str.encode)


@given(two_letters(max_size=90), two_letters(min_size=1, max_size=3), st.integers(0, 40))
def test_find_agrees_with_a_plain_search(data, text, limit):
    expected = [n for n in range(len(data)) if data.startswith(text, n)]
    array = np.frombuffer(data, np.uint8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(binary, "_CACHED_BYTES", 16)
        assert binary.find(array, text).tolist() == expected
        assert binary.find(array, text, limit).tolist() == expected * (len(expected) <= limit)
