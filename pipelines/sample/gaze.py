"""GazeComponent payloads from two headsets, which report under one entity id."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pipelines.sample import wire
from pipelines.sample.exercise import Exercise, Packets, Window
from transforms.columns.binary import concat

HEADSETS = 2

_FIXATION_MS = 450
_BLINK_PERIOD_MS, _BLINK_MS = 4000, 180
_EYES = ((3, -0.032), (4, 0.032), (5, 0.0))  # field number, and metres right of the nose
_FOCUS = 2.0  # metres


def heart_rate(exercise: Exercise, headset: np.ndarray, when: np.ndarray) -> np.ndarray:
    """Beats a minute. It peaks during the fight."""
    stress = np.exp(-(((when / exercise.duration_ms - 0.72) / 0.18) ** 2))
    return np.rint(68 + 7 * headset + 45 * stress + 2 * np.sin(when / 4000 + headset))


def gaze(exercise: Exercise, window: Window) -> Iterator[Packets]:
    period_ms = 1000 / exercise.options.gaze_rate
    samples = np.arange(int(window.start_ms / period_ms), int(window.end_ms / period_ms) + 1)
    times = (samples * period_ms).astype(np.int64)
    when = np.repeat(times[window.holds(times)], HEADSETS)
    headset = np.arange(len(when)) % HEADSETS

    period, within = np.divmod(when, _BLINK_PERIOD_MS)
    blink = exercise.noise("blink", headset, period) * (_BLINK_PERIOD_MS - _BLINK_MS)
    eyes_open = (within < blink) | (within >= blink + _BLINK_MS)
    payload = concat(
        wire.constant(1, "trainee"),
        wire.integer(2, (when + 90_000 * (1 + headset)) * 1000),  # since the headset was turned on
        wire.where(eyes_open, _eyes(exercise, headset, when)),
        wire.single(6, heart_rate(exercise, headset, when), optional=True),
    )
    yield Packets("GazeComponent", when, headset % exercise.options.origins, payload)


def _eyes(exercise: Exercise, headset: np.ndarray, when: np.ndarray) -> pa.Array:
    """Both eyes rest on one point, with a tremor, and then jump to the next."""

    def aim(axis: str, spread: float) -> np.ndarray:
        point = exercise.noise(axis, headset, when // _FIXATION_MS) - 0.5
        return spread * point + 0.01 * exercise.noise(axis, when, headset)

    x, y = aim("across", 1.6), aim("up", 0.8)
    eyes = []
    for field, offset in _EYES:
        distance = np.sqrt((x - offset) ** 2 + y**2 + _FOCUS**2)
        flutter = exercise.noise("pupil", headset + field, when)
        eye = wire.nested(
            field,
            wire.nested(1, wire.single(1, np.full(len(when), offset))),
            wire.nested(
                2,
                wire.single(1, (x - offset) / distance),
                wire.single(2, y / distance),
                wire.single(3, _FOCUS / distance),
            ),
            wire.single(3, 3.6 + 0.5 * np.sin(when / 9000) + 0.1 * flutter, optional=True),
            wire.single(4, 1 - 0.1 * flutter, optional=True),
        )
        eyes.append(eye)
    return concat(*eyes)
