"""Observations from DIS Entity State and Entity State Update PDUs."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.columns import binary
from transforms.diagnostics.totals import Diagnostics
from transforms.dis.decode import Decoded, decode_type
from transforms.dis.derived import derive, needed_fields
from transforms.dis.framing import occurrences, pass_over, split_pdus
from transforms.dis.types import ENTITY_STATE, ENTITY_STATE_UPDATE, type_name
from transforms.entities.observations import sightings, with_components
from transforms.packets.batch import DIS, PacketBatch

HEALTH_BY_DAMAGE = (100.0, 66.0, 33.0, 0.0)

_DERIVED = ("entityId", "latitude", "longitude", "altitude", "heading", "damage", "deactivated")
_IDENTITY = ("forceId", "entityType", "marking")
_TYPE_KEYS = ("kind", "domain", "country", "category", "subcategory", "specific", "extra")

COMPONENTS = pa.schema(
    {
        "appearance": pa.struct({"damage": pa.uint8(), "deactivated": pa.bool_()}),
        "entity_type": pa.struct(dict.fromkeys((*_TYPE_KEYS, "force"), pa.uint16())),
        "health_data": pa.struct({"current_health": pa.float64()}),
        "world_position": pa.struct(
            dict.fromkeys(("latitude", "longitude", "heading", "altitude"), pa.float64())
            | dict.fromkeys(("utm_eastings", "utm_northings"), pa.int64())
        ),
    }
)
"""Types that hold the components which PDUs give."""


def observe_pdus(
    batch: PacketBatch,
    diagnostics: Diagnostics,
    entity_key: str = "id",
    exercise_id: int | None = None,
) -> pa.Table | None:
    """A row for each PDU that gives an entity's state, in input order. Other PDUs are counted."""
    if not pc.any(pc.equal(batch.packets["type"], DIS)).as_py():
        return None
    return observe_split(
        split_pdus(batch, diagnostics), batch, diagnostics, entity_key, exercise_id
    )


def observe_split(
    pdus: pa.Table,
    batch: PacketBatch,
    diagnostics: Diagnostics,
    entity_key: str = "id",
    exercise_id: int | None = None,
) -> pa.Table | None:
    """The same, from what split_pdus made of the batch."""
    pdus = _wanted(pdus, exercise_id, diagnostics)
    tables, places = [], []
    for pdu_type in pc.unique(pdus["pdu_type"]).to_pylist():
        wanted = [*needed_fields(pdu_type, _DERIVED), *_IDENTITY]
        decoded = decode_type(pdus["payload"], pdu_type, wanted)
        named = _check(decoded, pdus, batch, diagnostics)
        table = _observations(decoded, pdus, batch, entity_key)
        tables.append(table if named.all() else table.filter(named))
        places.append(decoded.positions[named])
    if not sum(map(len, tables)):
        return None
    table = pa.concat_tables(tables, promote_options="permissive")
    diagnostics.counts["observations"] += len(table)
    # One datagram may hold both types for an entity, and then only their order breaks the tie.
    return table if len(tables) == 1 else table.take(np.argsort(np.concatenate(places)))


def _wanted(pdus: pa.Table, exercise_id: int | None, diagnostics: Diagnostics) -> pa.Table:
    types, exercises = pdus["pdu_type"].to_numpy(), pdus["exercise_id"].to_numpy()
    wanted = (types == ENTITY_STATE) | (types == ENTITY_STATE_UPDATE)
    pass_over(types[~wanted], diagnostics)
    if exercise_id is not None:
        for exercise, count in occurrences(exercises[wanted & (exercises != exercise_id)]):
            diagnostics.passed_over[f"entity PDU of exercise {exercise}"] += count
        wanted &= exercises == exercise_id
    return pdus if wanted.all() else pdus.filter(wanted)


def _check(
    decoded: Decoded, pdus: pa.Table, batch: PacketBatch, diagnostics: Diagnostics
) -> np.ndarray:
    """Which PDUs name their entity. The others are rejects, and other misfits get a warning."""
    name = type_name(decoded.pdu_type)
    named = decoded.column("entityID").is_valid().to_numpy(zero_copy_only=False)
    if not named.all():
        reasons = decoded.warnings.filter(~named).to_pylist()
        nameless = pdus.take(decoded.positions[~named])
        diagnostics.rejects += batch.rejects(
            nameless, (f"{name} PDU with no id: {r}" for r in reasons)
        )
    for found in pc.value_counts(decoded.warnings.filter(named).drop_null()).to_pylist():
        warning = f"{name} PDUs are folded as far as they decode: {found['values']}."
        diagnostics.warnings[warning] += found["counts"]
    return named


def _observations(decoded: Decoded, pdus: pa.Table, batch: PacketBatch, key: str) -> pa.Table:
    derived, rows = derive(decoded, _DERIVED), decoded.positions
    components = _state(derived)
    names = pa.nulls(len(rows), pa.string())
    if decoded.pdu_type == ENTITY_STATE:
        names = pc.struct_field(decoded.column("marking"), "characters")
        kind = decoded.column("entityType")
        members = dict(zip(_TYPE_KEYS, kind.flatten(), strict=True))
        components["entity_type"] = _struct(kind, **members, force=decoded.column("forceId"))
    table = sightings(
        pdus,
        rows,
        batch.pieces,
        key,
        ids=derived["entityId"],
        names=names,
        exercises=binary.whole(pdus["exercise_id"]).take(rows),
    )
    return with_components(table, ((pa.field(n, v.type), v) for n, v in components.items()))


def _state(derived: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """The components that both types have."""
    damage, no_grid = derived["damage"], pa.nulls(len(derived["damage"]), pa.int64())
    place = {name: derived[name] for name in ("latitude", "longitude", "heading", "altitude")}
    return {
        "appearance": _struct(damage, damage=damage, deactivated=derived["deactivated"]),
        "health_data": _struct(damage, current_health=pa.array(HEALTH_BY_DAMAGE).take(damage)),
        "world_position": _struct(
            place["latitude"], **place, utm_eastings=no_grid, utm_northings=no_grid
        ),
    }


def _struct(like: pa.Array, **members: pa.Array) -> pa.StructArray:
    """Null where `like` is."""
    mask = like.is_null() if like.null_count else None
    return pa.StructArray.from_arrays(list(members.values()), list(members), mask=mask)
