"""Forked helpers and errands."""

import os
import signal
import threading
import time
from functools import partial

import pytest

from transforms.core import progress
from transforms.core.crew import Crew
from transforms.core.errors import LimitError, SimhydrateError
from transforms.core.forks import Errand, can_fork

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


@pytest.fixture
def crew():
    crew = Crew(2, int)
    yield crew
    crew.stop()


def with_a_helper(action, parent, flag, items):
    """The parent holds its first item until a helper has taken one, on which it does `action`."""
    taken = []
    for item in items:
        if os.getpid() != parent:
            flag.touch()
            action()
        while not flag.exists():
            time.sleep(0.001)
        taken.append(item)
    return taken


def share(crew, action, folder):
    return crew.share(partial(with_a_helper, action, os.getpid(), folder / "flag"), range(5))


def test_each_item_of_each_list_is_taken_once_and_in_order(crew):
    for length in [0, 1, 2, 3, 500] * 40:
        items = [(length, n) for n in range(length)]
        shares = crew.share(list, items)
        assert all(own == sorted(own) for own in shares)
        assert sorted(item for own in shares for item in own) == items


def report():
    progress.listener.scratch("a folder")


def test_a_helpers_results_and_reports_come_back(crew, tmp_path):
    class Heard(progress.Listener):
        scratch = (folders := []).append

    with progress.listening(Heard()):
        own, *others = share(crew, report, tmp_path)
    theirs = [item for taken in others for item in taken]
    assert sorted(own + theirs) == [0, 1, 2, 3, 4]
    assert Heard.folders == ["a folder"] * len(theirs) != []


def refuse():
    raise LimitError("too wide")


def fail_unpicklably():
    raise ValueError("held", threading.Lock())


def die():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize(
    ("action", "kind", "text"),
    [
        (refuse, LimitError, "too wide"),
        (fail_unpicklably, RuntimeError, "ValueError.*held"),
        (die, SimhydrateError, "was killed"),
    ],
)
def test_a_helpers_failure_is_raised(action, kind, text, crew, tmp_path):
    with pytest.raises(kind, match=text):
        share(crew, action, tmp_path)


def test_with_no_room_for_helpers_the_parent_does_it_all(monkeypatch):
    def fork():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", fork)
    crew = Crew(2, int)
    assert crew.share(list, "abc") == [["a", "b", "c"]]
    crew.stop()


def test_an_errand_gives_its_value_or_else_nothing():
    assert Errand.start(lambda: bytes(1 << 20)).result() == bytes(1 << 20)
    for work in (refuse, die, threading.Lock):
        assert Errand.start(work).result() is None


def test_a_process_with_threads_does_not_fork():
    ended = threading.Event()
    threading.Thread(target=ended.wait).start()
    try:
        assert not can_fork()
    finally:
        ended.set()
