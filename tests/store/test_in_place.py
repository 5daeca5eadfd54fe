"""Whatever the order of the tasks, and however often one runs, the joined file is the same."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from transforms.io.scratch import Scratch
from transforms.store import in_place
from transforms.store.local import LocalDisk

PARTS = [b"one,", b"", b"three,", b"four,"]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(in_place, "_is_local", lambda _: True)
    scratch = Scratch(str(tmp_path))
    in_place.begin(scratch, len(PARTS), len(b"head:"), reread=False)
    return scratch


def render(scratch, number):
    with in_place.scratch_of_part(scratch, number) as own:
        return [own.write([PARTS[number]])] if PARTS[number] else []


def joined(scratch, parts, head=b"head:"):
    """Like wrapped JSON, it drops the last comma. A commit may be tried twice."""
    *others, last = itertools.chain(*parts)
    segments = [head, *others, last.slice(0, last.length - 1), b"."]
    for _ in range(2):
        (path,) = LocalDisk().stage(segments, scratch)
        with open(path, "rb") as file:
            assert file.read() == head + b"one,three,four."
    return path


def test_threads_leave_nothing_to_copy(scratch):
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda number: render(scratch, number), range(4)))
    assert os.path.samefile(joined(scratch, parts), parts[0][0].path)
    assert len({span.path for part in parts for span in part}) == 1


@pytest.mark.parametrize("order", ["3210", "0213", "0132", "01230", "00123", "01223", "01233"])
def test_tasks_out_of_order_or_retried(order, scratch, monkeypatch):
    monkeypatch.setattr(in_place, "PATIENCE_SECONDS", 0.001)
    parts = {number: render(scratch, number) for number in map(int, order)}
    joined(scratch, [parts[number] for number in range(4)])


def test_a_task_that_fails_as_it_writes(scratch):
    def failing():
        yield b"a long part that never ends"
        raise OSError

    first = render(scratch, 0), render(scratch, 1)
    with pytest.raises(OSError), in_place.scratch_of_part(scratch, 2) as own:
        own.write(failing())
    last = render(scratch, 3)
    joined(scratch, [*first, render(scratch, 2), last])


def test_a_head_of_another_length(scratch):
    joined(scratch, [render(scratch, number) for number in range(4)], b"a longer head:")
