"""Parts written in place give the same file as parts that are joined."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from transforms.core import tapes
from transforms.core.scratch import Scratch
from transforms.core.tapes import Turn
from transforms.store.local import LocalDisk


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(tapes, "_is_local", lambda _: True)
    return Scratch(str(tmp_path), disposable=True)


def write(scratch, tape, number, part):
    with Turn(scratch, tape, number) as turn:
        return turn.write_bytes(part) if part else None


def staged(segments, scratch):
    (path,) = LocalDisk().stage(segments, scratch)
    return Path(path)


def test_parts_from_several_threads_need_no_join(scratch):
    chance = random.Random(0)
    parts = [chance.randbytes(chance.choice((0, 1, 5000))) for _ in range(60)] + [b"last,"]
    tape = tapes.begin(scratch, 4, reread=False)
    with ThreadPoolExecutor(4) as pool:
        spans = list(pool.map(lambda pair: write(scratch, tape, *pair), enumerate(parts)))
    *most, last = filter(None, spans)
    file = staged([b"[", b"..\n", *most, last.slice(0, 4), b"]"], scratch)
    assert str(file) == tape.path
    assert file.read_bytes() == b"[..\n" + b"".join(parts)[:-1] + b"]"


def test_a_task_that_waits_too_long_writes_its_own_file(scratch, monkeypatch):
    monkeypatch.setattr(tapes, "PATIENCE_SECONDS", 0.01)
    tape = tapes.begin(scratch, 0, reread=False)
    spans = {n: write(scratch, tape, n, b"%d" % n * 3) for n in (0, 2, 1, 3)}
    assert [spans[n].path == tape.path for n in range(4)] == [True, True, False, False]
    assert staged([spans[n] for n in range(4)], scratch).read_bytes() == b"000111222333"


@pytest.mark.parametrize(
    ("order", "lead"), [((0, 1, 2), b"long"), ((1, 0, 2), b"ab"), ((0, 2), b"ab"), ((1, 2), b"")]
)
def test_parts_that_are_not_in_their_places_are_copied(order, lead, scratch):
    tape = tapes.begin(scratch, 2, reread=False)
    spans = [write(scratch, tape, n, b"%d" % n) for n in range(3)]
    file = staged([lead, *(spans[n] for n in order)], scratch)
    assert file.read_bytes() == lead + "".join(map(str, order)).encode()
    assert [span.read() for span in spans] == [b"0", b"1", b"2"]


def test_parts_whose_memory_was_freed_are_whole(scratch, monkeypatch):
    monkeypatch.setattr(tapes, "_CACHED_BYTES", 4096)
    tape, parts = tapes.begin(scratch, 0, reread=False), [os.urandom(9999) for _ in range(30)]
    spans = [write(scratch, tape, *pair) for pair in enumerate(parts)]
    assert staged(spans, scratch).read_bytes() == b"".join(parts)


def test_no_tape_where_a_step_may_be_retried_or_the_disk_is_not_plain(tmp_path):
    assert tapes.begin(Scratch(str(tmp_path)), 0, reread=False) is None
    for folder in ("gs://bucket/tmp", "/proc"):
        assert tapes.begin(Scratch(folder, disposable=True), 0, reread=False) is None
