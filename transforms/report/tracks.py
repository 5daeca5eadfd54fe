"""Entities for the page: the fold's histories, thinned to what a browser can draw."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.entities.current import current
from transforms.fold.document import having
from transforms.fold.order import firsts, lasts
from transforms.fold.state import Sorted, State

MAX_ENTITIES = 2000
MAX_POINTS = 120_000

_FORCES = ("Other", "Friendly", "Opposing", "Neutral")
_MUNITION = 2  # an entity kind


def step_ms(entities: int, observations: int, span_ms: int) -> int:
    """The time between the points that are drawn. At 1, all are."""
    if observations <= MAX_POINTS:
        return 1
    return max(span_ms * min(entities, MAX_ENTITIES) // MAX_POINTS, 1)


def thinned(history: Sorted, step: int) -> Sorted:
    """The first position and health of each step, the last of all, and both sides of each kill."""
    wanted = np.zeros(len(history), bool)
    steps = history.table["time_ms"].to_numpy() // step
    for column in ("latitude", "current_health"):
        rows = history.having(column)
        entity = history.entity[rows]
        wanted[rows[firsts(entity) | lasts(entity) | firsts(steps[rows])]] = True
    dead = history.table["current_health"].cast(pa.float64()).to_numpy()[rows] <= 0
    wanted[rows[firsts(dead) | lasts(dead)]] = True
    return history.where(wanted)


def only(rows: Sorted, ids: list[str]) -> Sorted:
    wanted = pc.is_in(rows.table["id"], pa.array(ids, pa.string()))
    return rows.where(wanted.to_numpy())


def entities(state: State, start_ms: int) -> Iterator[dict[str, Any]]:
    """Times are seconds from the capture's start."""
    count = len(state.keys)
    places = _by_entity(state.history, count, start_ms, "latitude", "longitude")
    healths = _by_entity(state.history, count, start_ms, "current_health")
    rows = current(state.latest, "id").to_pylist()
    for row, (times, latitude, longitude), (when, health) in zip(
        rows, places, healths, strict=True
    ):
        kind = json.loads((row["components"] or {}).get("entity_type") or "{}")
        force, munition = kind.get("force"), kind.get("kind") == _MUNITION
        on_earth, changes = np.abs(latitude) <= 90, firsts(health)
        kills = when[1:][(health[1:] <= 0) & (health[:-1] > 0)]
        yield {
            "id": row["id"],
            "name": row["name"],
            "force": _force(force),
            "type": ".".join(str(value) for key, value in kind.items() if key != "force"),
            "munition": munition,
            "first": (row["first_seen_ms"] - start_ms) / 1000,
            "last": (row["last_seen_ms"] - start_ms) / 1000,
            "t": times[on_earth].tolist(),
            "lat": latitude[on_earth].round(6).tolist(),
            "lon": longitude[on_earth].round(6).tolist(),
            "healthT": when[changes].tolist(),
            "health": health[changes].round(2).tolist(),
            "kills": [] if munition else kills.tolist(),  # A spent missile is no kill.
        }


def _force(number: Any) -> str:
    """DIS numbers further forces in threes: 4 is a second friendly one."""
    if not isinstance(number, int):
        return "Force not given"
    return _FORCES[number and (number - 1) % 3 + 1]


def _by_entity(history: Sorted, count: int, start_ms: int, *names: str) -> Iterator[list[Any]]:
    points = having(history, names[0], ("time_ms", *names))
    times, *values = (c.cast(pa.float64(), safe=False).to_numpy() for c in points.table.columns)
    columns = [(times - start_ms) / 1000, *values]
    for start, stop in pairwise(np.searchsorted(points.entity, np.arange(count + 1))):
        yield [column[start:stop] for column in columns]
