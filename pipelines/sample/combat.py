"""Who shoots at whom, and with what result."""

from __future__ import annotations

import numpy as np

from pipelines.sample.forces import DESTROYED, Forces
from pipelines.sample.scenario import PLATOON, ROLES

SHOT = np.dtype(
    [
        ("number", np.int64),
        ("shooter", np.int64),
        ("target", np.int64),
        ("fired_ms", np.int64),
        ("impact_ms", np.int64),
        ("range", np.float64),
        ("miss", np.complex128),  # metres from the target; 0 for a hit
        ("damage", np.int64),  # the target's, afterwards
    ]
)
SHELL_SPEED = 1200  # m/s

_VOLLEYS = 12
_CONTACT = (0.55, 0.93)  # shares of the duration
_HIT_CHANCE = (0.3, 0.22)  # Blue, Red


def fight(forces: Forces, duration_ms: int, random: np.random.Generator) -> np.ndarray:
    """All shots, as SHOT records. Enters the damage that they do in `forces`."""
    edges = (np.linspace(*_CONTACT, _VOLLEYS + 1) * duration_ms).astype(np.int64)
    volleys = []
    for volley in range(_VOLLEYS):
        shots = _aim(forces, volley, edges[volley], edges[volley + 1], random)
        _strike(forces, shots, volley, random)
        volleys.append(shots)
    shots = np.concatenate(volleys)
    shots = shots[np.argsort(shots["fired_ms"], kind="stable")]
    shots["number"] = np.arange(1, len(shots) + 1)
    return shots


def _aim(
    forces: Forces, volley: int, start: int, end: int, random: np.random.Generator
) -> np.ndarray:
    """The sides take turns, each vehicle at a target of its own, so shots never interact."""
    shooter = forces.number[volley % 2 :: 2]
    slot = forces.slot[shooter]
    target = (shooter ^ 1) + ((slot + volley // 2) % PLATOON - slot) * len(ROLES)
    shooter, target = shooter[target < len(forces.number)], target[target < len(forces.number)]

    shots = np.zeros(len(shooter), SHOT)
    shots["shooter"], shots["target"] = shooter, target
    shots["fired_ms"] = fired = random.integers(start, end - (end - start) // 4, len(shots))
    shots["range"] = abs(forces.motion(target, fired)[0] - forces.motion(shooter, fired)[0])
    shots["impact_ms"] = np.minimum(fired + shots["range"] / SHELL_SPEED * 1000, end - 1)
    shots["damage"] = forces.damage(target, fired)
    reach = np.array([role.reach for role in ROLES])[forces.role[shooter]]
    alive = (forces.damage(shooter, fired) < DESTROYED) & (shots["damage"] < DESTROYED)
    return shots[alive & (shots["range"] <= reach)]


def _strike(forces: Forces, shots: np.ndarray, volley: int, random: np.random.Generator) -> None:
    count = len(shots)
    harm = random.integers(1, DESTROYED + 1, count) * (
        random.random(count) < _HIT_CHANCE[volley % 2]
    )
    if volley == _VOLLEYS - 2:
        harm[:1] = DESTROYED  # Even a small exercise has a kill.
    wide = random.uniform(8, 40, count) * np.exp(2j * np.pi * random.random(count))
    shots["miss"] = np.where(harm, 0, wide)
    shots["damage"] = np.minimum(shots["damage"] + harm, DESTROYED)
    for level in range(DESTROYED):
        reached = shots[shots["damage"] > level]
        np.minimum.at(forces.damaged_at[:, level], reached["target"], reached["impact_ms"])
