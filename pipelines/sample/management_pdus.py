"""Exercise control in DIS: the first origin starts and stops the others, which report to it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pipelines.sample import pdu
from pipelines.sample.exercise import START_UNIX_MS, Exercise, Packets, Window
from pipelines.sample.pdu import HOUR_MS, ID, U8, U16, U32, Field, padding

_START, _STOP, _ACKNOWLEDGE, _DATA, _COMMENT = ((kind, 5) for kind in (13, 14, 15, 20, 22))

_EVERYONE = (ID, 0xFFFF)
_STATUS_PERIOD_MS = 30_000
_ENTITY_COUNT, _UPTIME, _REMARK = 500_001, 500_002, 500_003  # datum ids of our own


def management_pdus(exercise: Exercise, window: Window) -> Iterator[Packets]:
    if window.start_ms == 0:
        yield _order(_START, 0, [*_clock(0), *_clock(0), (U32, 1)])
        yield _acknowledgements(exercise.origins[1:], window)
    contact = exercise.shots["fired_ms"][:1]
    for time_ms in contact[window.holds(contact)].tolist():
        yield _order(_COMMENT, time_ms, _remark(b"Contact, wait out."))
    yield _statuses(exercise, window)
    if window.end_ms == exercise.duration_ms:
        end = window.end_ms - 1
        yield _order(_STOP, end, [*_clock(end), (U8, 2), padding(3), (U32, 2)])  # termination


def _clock(time_ms: int) -> list[Field]:
    return [(U32, (START_UNIX_MS + time_ms) // HOUR_MS), (U32, pdu.timestamp(np.array(time_ms)))]


def _order(kind: tuple[int, int], time_ms: int, body: list[Field]) -> Packets:
    control = np.zeros(1, np.int64)
    parties = [(ID, pdu.address(control)), _EVERYONE]
    return pdu.build(kind, np.array([time_ms]), control, parties + body)


def _to_control(origin: np.ndarray) -> list[Field]:
    return [(ID, pdu.address(origin)), (ID, pdu.address(np.zeros_like(origin)))]


def _remark(text: bytes) -> list[Field]:
    """No fixed datums and one variable one, padded to 64 bits."""
    size = len(text) + -len(text) % 8
    return [(U32, 0), (U32, 1), (U32, _REMARK), (U32, 8 * len(text)), (f"S{size}", text)]


def _acknowledgements(origin: np.ndarray, window: Window) -> Packets:
    body = [*_to_control(origin), (U16, 3), (U16, 1), (U32, 1)]  # of Start, able to comply
    return pdu.build(_ACKNOWLEDGE, np.minimum(origin + 2, window.end_ms - 1), origin, body)


def _statuses(exercise: Exercise, window: Window) -> Packets:
    origin, when = window.beats(_STATUS_PERIOD_MS, 500 + exercise.origins * 101)
    entities = np.bincount(exercise.forces.origin, minlength=len(exercise.origins))
    body = [
        *_to_control(origin),
        (U32, when // _STATUS_PERIOD_MS),  # request
        padding(4),
        ((U32, 2), (2, 0)),  # fixed and variable datums
        (U32, _ENTITY_COUNT),
        (U32, entities[origin]),
        (U32, _UPTIME),
        (U32, when // 1000),
    ]
    return pdu.build(_DATA, when, origin, body)
