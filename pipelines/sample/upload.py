"""The folder that is uploaded when the exercise ends: two time series as CSV."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pipelines.sample import wire
from pipelines.sample.exercise import START_UNIX_MS, Exercise, Packets, Window
from pipelines.sample.gaze import HEADSETS, heart_rate
from transforms.columns.binary import concat

_MOST_ROWS = 5000  # A longer exercise is logged less often.


def upload(exercise: Exercise, window: Window) -> Iterator[Packets]:
    if window.end_ms < exercise.duration_ms:
        return
    files = {"sensors/chest_straps.csv": _straps(exercise), "weather.csv": _weather(exercise)}
    payload = concat(
        wire.constant(1, "range-logs"),
        *(
            wire.nested(2, wire.constant(1, path), wire.nested(2, pa.array([text])))
            for path, text in files.items()
        ),
    )
    yield Packets("FolderUploadData", np.array([window.end_ms - 1]), np.array([0]), payload)


def _times(exercise: Exercise, period_ms: int) -> np.ndarray:
    return np.arange(0, exercise.duration_ms, max(period_ms, exercise.duration_ms // _MOST_ROWS))


def _csv(when: np.ndarray, **columns: np.ndarray) -> str:
    stamps = np.datetime_as_string((START_UNIX_MS + when).astype("M8[ms]"), timezone="UTC")
    rows = [("timestamp", *columns), *zip(stamps, *columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def _straps(exercise: Exercise) -> str:
    when = np.repeat(_times(exercise, 5000), HEADSETS)
    wearer = np.arange(len(when)) % HEADSETS
    pulse = heart_rate(exercise, wearer, when).astype(np.int64)
    return _csv(when, strap=np.array(["007", "012"])[wearer], heart_rate_bpm=pulse)


def _weather(exercise: Exercise) -> str:
    when = _times(exercise, 12_000)
    return _csv(
        when,
        temperature_c=np.round(11 + 3 * np.sin(when / 1.4e7), 1),
        wind_m_s=np.round(3 + 2 * exercise.noise("wind", when), 1),
    )
