"""What vehicles send in DIS: Entity State, Fire, Detonation and Electromagnetic Emission."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pipelines.sample import pdu, wire
from pipelines.sample.combat import SHELL_SPEED
from pipelines.sample.earth import Ground
from pipelines.sample.exercise import Exercise, Packets, Window
from pipelines.sample.forces import DESTROYED
from pipelines.sample.pdu import F32, ID, U8, U16, U32, VECTOR, WORLD, Field, padding
from pipelines.sample.scenario import ROLES

_ENTITY_STATE, _FIRE, _DETONATION, _EMISSION = (1, 1), (2, 2), (3, 2), (23, 6)

_TYPES = np.array([role.entity_type for role in ROLES])
_TURRET = np.array([role.turret for role in ROLES])
_RADAR = np.array([role.radar for role in ROLES])

_DAMAGE_SHIFT, _SMOKING, _FLAMING, _ENGINE_ON = 3, 1 << 5, 1 << 15, 1 << 22
_TURRET_AZIMUTH, _GUN_ELEVATION = 4096 + 11, 4416 + 13
_ENTITY_IMPACT, _GROUND_IMPACT = 1, 3
_RADAR_PERIOD_MS = 5000


def vehicle_pdus(exercise: Exercise, window: Window) -> Iterator[Packets]:
    who, ticks = exercise.reports(window, exercise.in_dis)
    when = np.minimum(exercise.tick_ms(ticks) + exercise.lag_ms(who), exercise.duration_ms - 1)
    yield _entity_states(exercise, who, when)
    shots = exercise.shots[exercise.in_dis[exercise.shots["shooter"]]]
    yield _fires(exercise, shots[window.holds(shots["fired_ms"])])
    yield _detonations(exercise, shots[window.holds(shots["impact_ms"])])
    yield _emissions(exercise, window)


def _entity_states(exercise: Exercise, who: np.ndarray, when: np.ndarray) -> Packets:
    forces = exercise.forces
    role, damage = forces.role[who], forces.damage(who, when)
    place, velocity, heading = forces.motion(who, when)
    ground = Ground(place)
    entity_type = pdu.entity_type(1, 1, *_TYPES[role].T)
    condition = np.where(damage == DESTROYED, _SMOKING | _FLAMING, _ENGINE_ON)
    body = [
        (ID, pdu.entity_id(exercise, who)),
        (U8, 1 + forces.red[who]),
        (U8, 2 * _TURRET[role]),  # variable parameters
        *entity_type,
        *entity_type,  # as the other side sees it
        (VECTOR, ground.vector(velocity)),
        (WORLD, ground.geocentric()),
        (VECTOR, ground.euler_angles(heading)),
        (U32, damage << _DAMAGE_SHIFT | condition),
        (U8, 2),  # dead reckoning at constant velocity
        padding(39),
        (U8, 1),  # ASCII
        ("S11", forces.markings[who]),
        (U32, 0),  # capabilities
    ]
    turrets = _turrets(who, np.minimum(when, forces.damaged_at[who, -1]))
    return pdu.build(
        _ENTITY_STATE, when, forces.origin[who], body, wire.where(_TURRET[role], turrets)
    )


def _turrets(who: np.ndarray, when: np.ndarray) -> pa.Array:
    """A turret that scans its arc, and the gun on it."""
    sweep = np.sin(when / 7000 + who)
    fields: list[Field] = []
    for parent, part, angle in (
        (0, _TURRET_AZIMUTH, 0.6 * sweep),
        (1, _GUN_ELEVATION, sweep**2 / 20),
    ):
        fields += [(U8, 0), (U8, when // 1000 % 256), (U16, parent), (U32, part)]
        fields += [(F32, angle), padding(4)]
    return pdu.pack(len(who), fields)


def _flight(exercise: Exercise, shots: np.ndarray) -> tuple[Ground, Ground, np.ndarray]:
    """Where shells start and land, and their velocity."""
    start = exercise.forces.motion(shots["shooter"], shots["fired_ms"])[0]
    end = exercise.forces.motion(shots["target"], shots["impact_ms"])[0] + shots["miss"]
    muzzle = Ground(start)
    return muzzle, Ground(end), muzzle.vector((end - start) / abs(end - start) * SHELL_SPEED)


def _parties(exercise: Exercise, shots: np.ndarray) -> list[Field]:
    origin = exercise.forces.origin[shots["shooter"]]
    return [
        (ID, pdu.entity_id(exercise, shots["shooter"])),
        (ID, pdu.entity_id(exercise, shots["target"])),
        (ID, 0),  # Shells are not entities.
        (ID, pdu.address(origin, (shots["number"] - 1) % 65_535 + 1)),
    ]


def _munition(exercise: Exercise, shots: np.ndarray) -> list[Field]:
    """One ballistic anti-armour round, with high explosive and a contact fuse."""
    country = _TYPES[exercise.forces.role[shots["shooter"]], 0]
    return [*pdu.entity_type(2, 2, country, 2, 13), (U16, 1000), (U16, 1000), (U16, 1), (U16, 0)]


def _fires(exercise: Exercise, shots: np.ndarray) -> Packets:
    muzzle, _, velocity = _flight(exercise, shots)
    body = [
        *_parties(exercise, shots),
        (U32, 0),  # fire mission
        (WORLD, muzzle.geocentric()),
        *_munition(exercise, shots),
        (VECTOR, velocity),
        (F32, shots["range"]),
    ]
    return pdu.build(_FIRE, shots["fired_ms"], exercise.forces.origin[shots["shooter"]], body)


def _detonations(exercise: Exercise, shots: np.ndarray) -> Packets:
    _, impact, velocity = _flight(exercise, shots)
    body = [
        *_parties(exercise, shots),
        (VECTOR, velocity),
        (WORLD, impact.geocentric()),
        *_munition(exercise, shots),
        (VECTOR, 0),  # where on the target
        (U8, np.where(shots["miss"] == 0, _ENTITY_IMPACT, _GROUND_IMPACT)),
        padding(3),
    ]
    origin = exercise.forces.origin[shots["shooter"]]
    return pdu.build(_DETONATION, shots["impact_ms"], origin, body)


def _emissions(exercise: Exercise, window: Window) -> Packets:
    """A search radar: one system with one beam."""
    forces = exercise.forces
    radars = np.flatnonzero(exercise.in_dis & _RADAR[forces.role])
    index, when = window.beats(_RADAR_PERIOD_MS, radars * 131)
    working = forces.damage(radars[index], when) < DESTROYED
    who, when = radars[index][working], when[working]
    origin = forces.origin[who]
    body = [
        (ID, pdu.entity_id(exercise, who)),
        (ID, pdu.address(origin, when // _RADAR_PERIOD_MS % 65_535 + 1)),
        ((U8, 4), (0, 1, 0, 0)),  # heartbeat, systems
        ((U8, 4), (18, 1, 0, 0)),  # the system's 32-bit words, beams
        (U16, 2530),  # emitter name
        ((U8, 2), (2, 1)),  # function, number
        (VECTOR, (0, 0, -2.5)),
        ((U8, 2), (13, 1)),  # the beam's 32-bit words, number
        (U16, 1),  # parameter index
        ((F32, 5), (9.4e9, 2e7, 62, 3000, 0.5)),  # Hz, Hz, dBm, pulses a second, microseconds
        ((F32, 4), (0, 0.8, 0, 0.05)),  # centre and sweep, in azimuth and elevation
        (F32, when // 70 % 100),  # per cent of the scan
        ((U8, 4), (1, 0, 0, 0)),  # searching, with no targets
        (U32, 0),  # jamming technique
    ]
    return pdu.build(_EMISSION, when, origin, body)
